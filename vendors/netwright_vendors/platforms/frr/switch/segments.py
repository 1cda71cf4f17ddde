"""The part of EVPN multihoming that FRR leaves to a switch chip's driver, done with nftables.

zebra elects each segment's designated forwarder, knows its other switches and tracks the uplinks, but Linux
acts on none of that. A small process follows zebra and keeps rules in step with it.
"""

from __future__ import annotations

import contextlib
import os
import syslog
import time
from collections.abc import Iterator, Mapping
from typing import Any

from netwright_vendors.formats.linux.switch import devices, lacp, nftables, syntax
from netwright_vendors.onbox.outlines import Tree, values
from netwright_vendors.onbox.system import Failure, detach, run, write
from netwright_vendors.onbox.transaction import STATE
from netwright_vendors.platforms.frr.switch import vty

_OWNER = STATE / "segments"  # names the one process that may write the rules
_TABLES = _IP, _BRIDGE, _NETDEV = [f"{each} netwright-segments" for each in ("ip", "bridge", "netdev")]
_ANSWER_MARK = 0x4E570000  # and after it, one for each other switch
# Without `meta protocol`, nft would look for the type in the frame, and find a VLAN's tag there.
_ANSWERS = ("meta protocol arp arp operation reply", "meta protocol ip6 icmpv6 type nd-neighbor-advert")
_POLL_SECONDS = 0.5
_REFRESH_SECONDS = 30  # after which rules that someone has removed are back


class Segments:
    """The multihomed bonds of an `interfaces` file, whose `stanzas` are by name."""

    def __init__(self, stanzas: Tree) -> None:
        self.ports = lacp.multihomed(stanzas)
        self._bonds = [name for name, stanza in stanzas.items() if values(stanza, "es-sys-mac")]
        vlans = {vlan for name in self._bonds for vlan in devices.vlans(stanzas[name])}
        self._tunnels = {
            f"vlan{vlan}": name
            for name, stanza in stanzas.items()
            for vlan in values(stanza, "bridge-access")
            if vlan in vlans and values(stanza, "vxlan-id")
        }
        self._gateway = "".join(values(stanzas.get(devices.BRIDGE, {}), "hwaddress"))

    def rules(self, peers: Mapping[str, list[str]], others_forward: set[str], held: bool) -> str:
        """`peers` are each bond's other switches. With `held`, hosts are told not to send to this one."""
        everyone = sorted({peer for each in peers.values() for peer in each})
        # A packet keeps its mark when it leaves the tunnel, which tells the bridge where it came from.
        marks = {peer: _ANSWER_MARK + index for index, peer in enumerate(everyone, 1)}
        marking = [f"udp dport 4789 ip saddr {peer} meta mark set {mark}" for peer, mark in marks.items()]
        flooding = []
        # Of the frames flooded over VXLAN a host gets one copy, and none from a switch that it is also on.
        for bond, others in peers.items():
            flooded = f'meta pkttype {{ broadcast, multicast }} iifname "vni*" oifname "{bond}"'
            sources = [""] if bond in others_forward else [f" meta mark {marks[peer]}" for peer in others]
            flooding += [f"{flooded}{source} drop" for source in sources]
        bridge = [nftables.chain("forward", flooding), nftables.chain("input", self._answers())]
        copy = f"meta mark {_ANSWER_MARK} dup to"
        netdev = [nftables.chain("ingress", [f'{copy} "{vni}"'], vlan) for vlan, vni in self._tunnels.items()]
        return (
            nftables.table(_IP, [nftables.chain("input", marking)])
            + nftables.table(_BRIDGE, bridge)
            + nftables.table(_NETDEV, [*netdev, *lacp.holding(self.ports if held else ())])
        )

    def _answers(self) -> Iterator[str]:
        """A host answers the anycast gateway by any link, so the switch that gets the answer shares it.

        zebra does tell the others of the neighbor, but their kernels probe it, and give up with no answer.
        """
        bonds = ", ".join(f'"{name}"' for name in self._bonds)
        for answer in _ANSWERS if self._tunnels else ():
            yield f"meta pkttype host {answer} iifname {{ {bonds} }} meta mark set {_ANSWER_MARK}"

    def share_answers_with(self, peers: set[str]) -> None:
        """Without this, a tunnel floods them. A peer stays, since it still needs them when it is drained."""
        entries = (
            f"{self._gateway} dev {vni} dst {peer}" for vni in self._tunnels.values() for peer in peers
        )
        if text := "".join(f"fdb append {entry} self permanent\n" for entry in entries):
            run(["bridge", "-force", "-batch", "-"], text)


def follow(config: Mapping[str, str]) -> None:
    """Starts the process, in place of any earlier one, or ends it when `config` has no segment."""
    segments = Segments(syntax.stanzas(config))
    if not segments.ports:
        _OWNER.unlink(missing_ok=True)
        return
    name = os.urandom(8).hex()
    write(_OWNER, name)
    if not detach(lambda: _run(name, segments)):
        raise Failure("rejected", "the process that filters multihomed bonds could not be started")


def _run(name: str, segments: Segments) -> None:
    written, due = None, 0.0
    try:
        while _OWNER.read_text() == name:
            # While zebra restarts, the kernel forwards as before, and so the rules stay too.
            with contextlib.suppress(Failure):
                state = election(vty.show("zebra", "evpn es"), vty.show("zebra", "evpn"))
                if state != written or time.monotonic() > due:
                    nftables.replace(_TABLES, segments.rules(*state))
                    segments.share_answers_with({peer for each in state[0].values() for peer in each})
                    written, due = state, time.monotonic() + _REFRESH_SECONDS
            time.sleep(_POLL_SECONDS)
    except Exception as error:
        if not isinstance(error, FileNotFoundError):
            syslog.syslog(syslog.LOG_ERR, f"netwright: multihomed bonds are no longer filtered: {error!r}")
        # Rules that nobody keeps up would drop frames, where having none only repeats some.
        nftables.replace(_TABLES, "")


def election(segments: list[Any], evpn: Mapping[str, Any]) -> tuple[dict[str, list[str]], set[str], bool]:
    """The arguments of `Segments.rules`, from zebra's replies."""
    local = {each["accessPort"]: each for each in segments if "accessPort" in each}
    peers = {bond: [peer["vtep"] for peer in each.get("vteps", ())] for bond, each in local.items()}
    others_forward = {bond for bond, each in local.items() if "nonDF" in each.get("flags", ())}
    # zebra would set the ports "protodown" for these two reasons, which few drivers can do.
    cut_off = bool(evpn.get("uplinkConfigCount")) and not evpn.get("uplinkActiveCount")
    starting = evpn.get("startupDelayTimer", "-")[0].isdigit()
    return peers, others_forward, cut_off or starting
