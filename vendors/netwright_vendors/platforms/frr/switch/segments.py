"""The part of EVPN multihoming that FRR leaves to a switch chip's driver, done with nftables.

zebra elects each segment's designated forwarder, knows its other switches and tracks the uplinks, but Linux
acts on none of that. A small process follows zebra and keeps rules in step with it.
"""

from __future__ import annotations

import contextlib
import fcntl
import math
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from netwright_vendors.formats.linux.switch import devices, lacp, neighbors, nftables, syntax
from netwright_vendors.onbox.followers import Follower
from netwright_vendors.onbox.outlines import Tree, values
from netwright_vendors.onbox.system import Failure, run
from netwright_vendors.onbox.transaction import STATE
from netwright_vendors.platforms.frr.switch import known_macs, vty

FOLLOWER = Follower("segments", "filters multihomed bonds")
_TABLES = _IP, _BRIDGE, _NETDEV = [f"{each} netwright-segments" for each in ("ip", "bridge", "netdev")]
_ANSWER_MARK = 0x4E570000  # and after it, one for each other switch
# Without `meta protocol`, nft would look for the type in the frame, and find a VLAN's tag there.
_ANSWERS = ("meta protocol arp arp operation reply", "meta protocol ip6 icmpv6 type nd-neighbor-advert")
# An election follows a change of a link, or of the next hops that zebra keeps for a segment's switches. So
# zebra is asked often for a while after one of those, and while the hosts are held off, and otherwise seldom.
_OFTEN_SECONDS, _WHILE_SECONDS, _SELDOM_SECONDS = 0.5, 5, 5
_STEP_SECONDS = 1
_REFRESH_SECONDS = 30  # after which rules that someone has removed are back


class Election(NamedTuple):
    peers: dict[str, list[str]]  # each bond's other switches
    others_forward: set[str]  # the bonds that one of those floods to
    held: bool  # hosts are told not to send to this switch
    cut_off: bool  # it has no uplink, and sends them nothing either


class Segments:
    """The multihomed bonds of an `interfaces` file, whose `stanzas` are by name."""

    def __init__(self, stanzas: Tree) -> None:
        self.ports = lacp.multihomed(stanzas)
        self._bonds = [name for name, stanza in stanzas.items() if values(stanza, "es-sys-mac")]
        vlans = {vlan for name in self._bonds for vlan in devices.vlans(stanzas[name])}
        self.tunnels = {
            int(vlan): name
            for name, stanza in stanzas.items()
            for vlan in values(stanza, "bridge-access")
            if vlan in vlans and values(stanza, "vxlan-id")
        }
        self._gateway = "".join(values(stanzas.get(devices.BRIDGE, {}), "hwaddress"))

    def rules(self, state: Election, known: Collection[str] = ()) -> str:
        """`known` are the elements of `KnownMacs`."""
        peers, others_forward, held, cut_off = state
        everyone = sorted({peer for each in peers.values() for peer in each})
        # A packet keeps its mark when it leaves the tunnel, which tells the bridge where it came from.
        marks = {peer: _ANSWER_MARK + index for index, peer in enumerate(everyone, 1)}
        marking = [f"udp dport 4789 ip saddr {peer} meta mark set {mark}" for peer, mark in marks.items()]
        # The list of watched tunnels expires, because a stale list of addresses would drop new hosts' frames.
        watched = [f'"{name}" timeout {3 * _REFRESH_SECONDS}s' for name in self.tunnels.values()]
        sets = [
            nftables.named_set(known_macs.SET, "ifname . ether_addr", known),
            nftables.named_set("watched", "ifname; flags timeout", watched),
        ]
        flooding = [
            f"iifname . ether daddr @{known_macs.SET} accept",
            "meta pkttype != { broadcast, multicast } iifname != @watched accept",
        ]
        # Of the frames flooded over VXLAN a host gets one copy, and none from a switch that it is also on.
        for bond, others in peers.items():
            flooded = f'iifname "vni*" oifname "{bond}"'
            sources = [""] if bond in others_forward else [f" meta mark {marks[peer]}" for peer in others]
            flooding += [f"{flooded}{source} drop" for source in sources]
        bridge = [*sets, nftables.chain("forward", flooding), nftables.chain("input", self._answers())]
        copy = f"meta mark {_ANSWER_MARK} dup to"
        netdev = [
            nftables.chain("ingress", [f'{copy} "{vni}"'], f"vlan{vlan}")
            for vlan, vni in self.tunnels.items()
        ]
        return (
            nftables.table(_IP, [nftables.chain("input", marking)])
            + nftables.table(_BRIDGE, bridge)
            + nftables.table(_NETDEV, [*netdev, *lacp.holding(self.ports if held else (), silent=cut_off)])
        )

    def _answers(self) -> Iterator[str]:
        """A host answers the anycast gateway by any link, so the switch that gets the answer shares it.

        zebra does tell the others of the neighbor, but their kernels probe it, and give up with no answer.
        """
        bonds = ", ".join(f'"{name}"' for name in self._bonds)
        for answer in _ANSWERS if self.tunnels else ():
            yield f"meta pkttype host {answer} iifname {{ {bonds} }} meta mark set {_ANSWER_MARK}"

    def share_answers_with(self, peers: set[str]) -> None:
        """Without this, a tunnel floods them. A peer stays, since it still needs them when it is drained."""
        entries = (f"{self._gateway} dev {vni} dst {peer}" for vni in self.tunnels.values() for peer in peers)
        if text := "".join(f"fdb append {entry} self permanent\n" for entry in entries):
            run(["bridge", "-force", "-batch", "-"], text)


def follow(config: Mapping[str, str]) -> None:
    """Starts the process, in place of any earlier one, or ends it when `config` has no segment."""
    segments = Segments(syntax.stanzas(config))
    if segments.ports:
        FOLLOWER.start(lambda: _steps(segments))
    elif FOLLOWER.stop():
        with _sole_writer():
            nftables.replace(_TABLES, "")


@contextlib.contextmanager
def _sole_writer() -> Iterator[None]:
    """Waits for the process that has been told to end."""
    with (STATE / "segments.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _steps(segments: Segments) -> Iterator[None]:
    state = written = None
    zebra, asked, refresh = vty.Session("zebra"), -math.inf, 0.0
    with _sole_writer():
        kernel = neighbors.Neighbors(with_links=True)
        macs = known_macs.KnownMacs(kernel, segments.tunnels)

        def next_question() -> float:
            unsettled = not state or state.held or asked < kernel.last_link_change + _WHILE_SECONDS
            return asked + (_OFTEN_SECONDS if unsettled else _SELDOM_SECONDS)

        while True:
            if time.monotonic() >= next_question():
                # While zebra restarts, the kernel forwards as before, and so the rules stay too.
                with contextlib.suppress(Failure, OSError):
                    state = election(zebra.show("evpn es"), zebra.show("evpn"))
                asked = time.monotonic()
            if state and (state != written or time.monotonic() > refresh):
                nftables.replace(_TABLES, segments.rules(state, macs.elements))
                segments.share_answers_with({peer for each in state.peers.values() for peer in each})
                written, refresh = state, time.monotonic() + _REFRESH_SECONDS
            yield
            added, removed = macs.update(min(next_question() - time.monotonic(), _STEP_SECONDS))
            if written:
                nftables.change_set(f"{_BRIDGE} {known_macs.SET}", added, removed)


def election(segments: list[Any], evpn: Mapping[str, Any]) -> Election:
    """From zebra's replies."""
    local = {each["accessPort"]: each for each in segments if "accessPort" in each}
    peers = {bond: [peer["vtep"] for peer in each.get("vteps", ())] for bond, each in local.items()}
    others_forward = {bond for bond, each in local.items() if "nonDF" in each.get("flags", ())}
    # zebra would set the ports "protodown" for these two reasons, which few drivers can do.
    cut_off = bool(evpn.get("uplinkConfigCount")) and not evpn.get("uplinkActiveCount")
    starting = evpn.get("startupDelayTimer", "-")[0].isdigit()
    return Election(peers, others_forward, cut_off or starting, cut_off)
