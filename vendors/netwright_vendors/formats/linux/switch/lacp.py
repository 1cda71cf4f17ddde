"""Takes the ports of multihomed bonds out of use, and back into it, without losing a packet.

A host that merely loses a link has packets on it. So while a port is "held", its LACP frames say that it is
out of sync: the host sends by its other links, and the switch can still send to the host.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from netwright_vendors.formats.linux.switch import devices, nftables, syntax
from netwright_vendors.onbox.outlines import Tree, values
from netwright_vendors.onbox.system import run, run_json

_TABLE = "netdev netwright-lacp"
_COLLECTING, _DISTRIBUTING = 0x10, 0x20
# The 33rd byte of a frame is the sender's state. This clears its bits for sync, collecting and distributing.
_OUT_OF_SYNC = "ether type 0x8809 @ll,112,8 1 @ll,256,8 set @ll,256,8 & 0xc7"
_ONLY_LACP_AND_LLDP = "ether type != { 0x8809, 0x88cc } drop"
_SETTLE_SECONDS = 4  # for the other switches to act on the withdrawn routes
_ANSWER_SECONDS = 5  # for a host to act on a frame, of which one is sent each second
_LINK_SECONDS = 10  # for a link to come up and LACP to agree
_ZEBRA_SECONDS = 1  # for zebra to point the hosts' addresses at a bond that has come up


def multihomed(stanzas: Tree) -> set[str]:
    bonds = (stanza for stanza in stanzas.values() if values(stanza, "es-sys-mac"))
    return {port for stanza in bonds for port in values(stanza, "bond-slaves")}


def holding(ports: Collection[str], *, silent: bool = False) -> list[str]:
    """The nftables chains that hold `ports`. With `silent`, the switch does not send to the hosts either."""
    rules = [_OUT_OF_SYNC, _ONLY_LACP_AND_LLDP] if silent else [_OUT_OF_SYNC]
    return [nftables.chain("egress", rules, port) for port in sorted(ports)]


@contextlib.contextmanager
def returning(ports: Collection[str]) -> Iterator[None]:
    """Surrounds the opening of `ports`. Hosts send by them only when the switch can reach all those hosts."""
    if not ports:
        yield
        return
    with _held(ports):
        yield
        _await(ports, lambda port: port["ad_actor_oper_port_state"] & _DISTRIBUTING, _LINK_SECONDS)
        time.sleep(_ZEBRA_SECONDS)
    _await(ports, lambda port: port["mii_status"] != "UP" or _host_sends(port), _ANSWER_SECONDS)


def finish(config: Mapping[str, str]) -> None:
    """Follows a change of routing: shuts the ports that it has drained, and opens those of new bonds."""
    stanzas = syntax.stanzas(config)
    if not (ports := multihomed(stanzas)):
        return
    links = _members(ports)
    up = {name for name, link in links.items() if "UP" in link["flags"]}
    wanted = {name for name in links if syntax.SHUT not in stanzas.get(name, {})}
    in_use = [name for name in up - wanted if _host_sends(_state(links[name]))]
    if in_use:
        time.sleep(_SETTLE_SECONDS)
    # Even with no port to hold, this clears what an agent that was killed may have left.
    with _held(in_use):
        _await(in_use, lambda port: not _host_sends(port), _ANSWER_SECONDS)
        if commands := [
            f"link set dev {name} {'up' if name in wanted else 'down'}\n" for name in up ^ wanted
        ]:
            run(["ip", "-force", "-batch", "-"], "".join(commands))


def bonds() -> dict[int, list[str]]:
    """Each bond by its number, with the ports that carry traffic in both directions."""
    links = run_json(["ip", "-json", "-details", "link", "show"])
    found: dict[str, list[str]] = {
        link["ifname"]: [] for link in links if devices.kind_of_link(link) == "bond" and devices.is_ours(link)
    }
    for link in links:
        if link.get("master") in found:
            port = _state(link)
            agreed = port.get("ad_actor_oper_port_state", 0) & _DISTRIBUTING and _host_sends(port)
            if agreed and port["ad_partner_oper_port_state"] & _COLLECTING:
                found[link["master"]].append(link["ifname"])
    return {int(name[len("bond") :]): ports for name, ports in found.items()}


@contextlib.contextmanager
def _held(ports: Collection[str]) -> Iterator[None]:
    if ports:
        nftables.replace([_TABLE], nftables.table(_TABLE, holding(ports)))
    try:
        yield
    finally:
        nftables.replace([_TABLE], "")


def _await(ports: Collection[str], done: Callable[[dict[str, Any]], object], seconds: float) -> None:
    """A host that is off, or that does not answer, is no reason to fail."""
    deadline = time.monotonic() + seconds
    while ports and time.monotonic() < deadline:
        if all(done(_state(link)) for link in _members(ports).values()):
            return
        time.sleep(0.25)


def _members(ports: Collection[str]) -> dict[str, Any]:
    links = run_json(["ip", "-json", "-details", "link", "show", "type", "bond_slave"])
    return {link["ifname"]: link for link in links if link.get("ifname") in ports}


def _state(link: dict[str, Any]) -> dict[str, Any]:
    return dict(link["linkinfo"]["info_slave_data"])


def _host_sends(port: dict[str, Any]) -> bool:
    return port["mii_status"] == "UP" and bool(port.get("ad_partner_oper_port_state", 0) & _DISTRIBUTING)
