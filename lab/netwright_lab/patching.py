"""Lays, moves and tests cables without disturbing the configuration of the ports at their ends."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from netwright_lab.backend import Backend
from netwright_lab.processes import in_parallel, run
from netwright_lab.standin import CONTROLLER
from netwright_lab.wiring import EDGE, MANAGEMENT, Cable, End

# Each ping repeats once a second until it is answered.
_ASK = 'for port; do ping -6 -n -L -c 1 -w 10 -I "$port" ff02::1 2>&1 & done; wait'


def ip(backend: Backend, node: str, commands: Sequence[str]) -> None:
    if commands:
        batch = "\n".join(commands) + "\n"
        run([*backend.enter(node), "ip", "-batch", "-"], stdin=batch, what=f"setting the ports of {node}")


def make_management_network(backend: Backend) -> None:
    # A bridge otherwise takes its lowest port's MAC address, which would change as the lab grows.
    bridge = "link add switches address 02:00:00:00:00:01 up type bridge mcast_snooping 0"
    if backend.uplink:
        ip(backend, MANAGEMENT, [bridge, f"link set {backend.uplink} master switches up"])
    else:
        ip(backend, MANAGEMENT, [bridge, f"address add {CONTROLLER}/64 dev switches nodad"])


def bring_up_far_ends(backend: Backend, cables: Sequence[Cable]) -> None:
    for node, settings in ((MANAGEMENT, "master switches"), (EDGE, "mtu 9500")):
        ip(backend, node, [f"link set {port} {settings} up" for _, (far, port) in cables if far == node])


@contextmanager
def unplugged(backend: Backend, cables: Collection[Cable], hosts: Collection[str] = ()) -> Iterator[None]:
    """Removes `cables`. The body plugs their ports in again, and they then get their settings back.

    A veth pair is both the cable and its two ports, so the ports cannot stay while the cable goes.
    """
    kept = (end for cable in cables for end in cable if end[0] != EDGE and end[0] not in hosts)
    settings = {end: _settings(backend, end) for end in kept}
    for (node, interface), _ in cables:
        ip(backend, node, [f"link delete {interface}"])
    yield
    for (node, _), commands in settings.items():
        ip(backend, node, commands)


def _settings(backend: Backend, end: End) -> list[str]:
    node, name = end
    shown = run([*backend.enter(node), "ip", "-json", "-details", "address", "show", "dev", name]).stdout
    (port,) = json.loads(shown)
    commands = [f"link set {name} mtu {port['mtu']}"]
    if "ifalias" in port:
        commands.append(f"link set {name} alias {shlex.quote(port['ifalias'])}")
    if "master" in port:
        commands.append(f"link set {name} master {port['master']}")
    if "UP" in port["flags"]:
        commands.append(f"link set {name} up")
    for address in port["addr_info"]:
        if address["scope"] == "global":
            commands.append(f"address add {address['local']}/{address['prefixlen']} dev {name}")
    return commands


def miswired(backend: Backend, cables: Sequence[Cable], with_images: Collection[str] = ()) -> list[str]:
    """Pings over each cable, because an emulator may report a link that it never made.

    Every port must exist. A cable is tested when it joins two FRR switches and both its ends are up.
    """
    ends = [end for cable in cables for end in cable if end[0] not in with_images]
    nodes = list(dict.fromkeys(node for node, _ in ends))
    seen = dict(zip(nodes, in_parallel(lambda node: _link_locals(backend, node), nodes), strict=True))
    owners = {address: f"{node} {port}" for node in seen for port, address in seen[node].items() if address}
    asked: dict[str, dict[str, str]] = defaultdict(dict)
    for near, far in cables:
        if far[0] not in (EDGE, MANAGEMENT) and all(
            seen.get(node, {}).get(port) for node, port in (near, far)
        ):
            asked[near[0]][near[1]] = " ".join(far)

    def wrong(node: str) -> list[str]:
        output = run([*backend.enter(node), "sh", "-c", _ASK, "-", *asked[node]]).stdout
        answers = {port: address for address, port in re.findall(r"bytes from (fe80\S*)%(\w+):", output)}
        return [
            f"{node} {port} leads to {actual}, not to {wanted}"
            for port, wanted in asked[node].items()
            if (actual := owners.get(answers.get(port, ""), "nothing")) != wanted
        ]

    absent = [f"{node} has no port {port}" for node, port in ends if port not in seen[node]]
    return absent + [fault for found in in_parallel(wrong, asked) for fault in found]


def _link_locals(backend: Backend, node: str) -> dict[str, str]:
    """Every interface, with its link-local address if it is up, and else with an empty string."""
    found = {}
    shown = run([*backend.enter(node), "ip", "-json", "address"], what=f"reading the ports of {node}")
    for port in json.loads(shown.stdout):
        addresses = [entry["local"] for entry in port["addr_info"] if entry["scope"] == "link"]
        up = "UP" in port["flags"] and port["operstate"] != "DORMANT"
        found[port["ifname"]] = addresses[0] if addresses and up else ""
    return found
