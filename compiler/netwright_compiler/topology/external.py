"""The cables to external routers. Several peers may share one, each with a tag of its own."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.features.external import External
from netwright_compiler.gsc import ABSENT
from netwright_compiler.intent.sections import Linking
from netwright_compiler.topology.parts import Device, End, Pins
from netwright_compiler.topology.selectors import Selectors

_OF_THE_CABLE = (
    "router",
    "port",
    "peer_port",
    "speed",
    "length",
    "panels",
    "medium",
    "lossless",
    "description",
)


def external_cables(
    entries: Mapping[str, External],
    spec_of: Callable[[External], Linking],
    selectors: Selectors,
    problems: Problems,
) -> Iterator[End]:
    cables: dict[str, dict[str, External]] = defaultdict(dict)
    for name, peer in sorted(entries.items()):
        cables[peer.cable or name][name] = peer
    for label, peers in sorted(cables.items()):
        if (device := _switch(label, peers, selectors, problems)) is None:
            continue
        cable = _merged(label, peers, problems)
        end = End(device, f"@{label}", "external", spec_of(cable), external=cable)
        end.peer, end.peer_port, end.pins = cable.router or label, cable.peer_port, Pins(cable.at, cable.port)
        if end.peer in selectors.by_name:
            message = f"the external router {end.peer} has the name of a switch"
            problems.add("duplicate-name", message, cable.at, "give it another `router` name")
        for name, peer in sorted(peers.items(), key=lambda each: each[1].vlan):
            if peer.vlan or peer.tenant:
                own = End(device, f"@{name}#peer", "external", end.spec, peer=end.peer, external=peer)
                own.pins, own.entry, own.parent = Pins(peer.at, None, peer.addresses), name, end
                end.children += (own,)
            else:
                end.pins.addresses, end.entry = peer.addresses, name
        yield end


def _switch(
    label: str, peers: Mapping[str, External], selectors: Selectors, problems: Problems
) -> Device | None:
    known, found = problems.count(), None
    for peer in peers.values():
        before, at = problems.count(), peer.where("switch")
        devices = selectors.devices(peer.switch, at)
        if problems.count() > before:
            continue
        if len(devices) != 1:
            message = f"`{peer.switch}` selects {len(devices)} switches, and an external peer has one cable"
            problems.add("bad-pattern", message, at, "write an entry for each cable")
        elif (found := found or devices[0]) is not devices[0]:
            message = f"the cable `{label}` is on both {found.path} and {devices[0].path}"
            problems.add("bad-pattern", message, at, "give each cable a name of its own")
    return None if problems.count() > known else found


def _merged(label: str, peers: Mapping[str, External], problems: Problems) -> External:
    """What the entries say of their cable. An untagged peer's MTU and state are those of the port."""
    cable, *others = ordered = sorted(peers.values(), key=lambda peer: peer.vlan)
    for earlier, peer in zip(ordered, others, strict=False):
        if peer.vlan == earlier.vlan:
            tag = f"VLAN {peer.vlan}" if peer.vlan else "no `vlan`"
            message = f"the peer at {earlier.at} also has {tag} on the cable `{label}`"
            problems.add("duplicate-vlan", message, peer.where("vlan"), "give each a `vlan` of its own")
        for name in (name for name in _OF_THE_CABLE if name in peer.given):
            if name in cable.given and getattr(cable, name) != getattr(peer, name):
                message = f"another peer on the cable `{label}` gives it another `{name}`"
                problems.add("link-mismatch", message, peer.where(name), "set it in just one of the entries")
            cable = dataclasses.replace(cable, given=(*cable.given, name), **{name: getattr(peer, name)})
    if not (cable.vlan and others):
        return cable
    states = {peer.state for peer in ordered}
    state = cable.state if len(states) == 1 else "planned" if states <= {*ABSENT} else "live"
    mtu = max(peer.mtu or 0 for peer in ordered)
    return dataclasses.replace(cable, given=(*cable.given, "state", "mtu"), state=state, mtu=mtu or None)
