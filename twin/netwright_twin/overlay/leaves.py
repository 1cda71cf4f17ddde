"""All leaves, and the EVPN routes that each route target selects among theirs."""

import copy
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from netwright_compiler.gsc import ABSENT, Gsc, Vrf
from netwright_compiler.hosts import HostInterface
from netwright_twin.engine.prefixes import Key, parse
from netwright_twin.overlay.hosts import Hosts, Jack, jacks_of
from netwright_twin.overlay.leaf import Leaf, carries
from netwright_twin.overlay.parts import Access, Bridge, Route, Table
from netwright_twin.overlay.prefix_map import PrefixMap


class Imported(NamedTuple):
    route: Route
    importer: Vrf  # the VRF whose targets match it


class Leaves:
    """Depends on the GSCs alone, so all states with the same GSCs share one, whatever has failed.

    Tables that import alike share one map of the routes that they may import. No table is ever written out,
    so a tenant costs its hosts plus its leaves, and not their product.
    """

    def __init__(self, hosts: Hosts) -> None:
        self.hosts = hosts
        self.gscs: Mapping[str, Gsc] = {}
        self.speaking: dict[str, Leaf] = {}  # those with a tunnel, a VRF or dynamic neighbors
        self._others: dict[str, Leaf] = {}  # built when first asked for
        self._numbers: dict[object, int] = {(): 0}
        self._exporters: dict[str, dict[str, Leaf]] = {}  # by route target
        self._segments: dict[str, dict[str, Leaf]] = {}  # by ESI
        self._imported: dict[int, tuple[set[str], PrefixMap[Imported]]] = {}
        self._macs: dict[tuple[str, ...], dict[Key, list[Route]]] = {}
        self._bond_faults: dict[tuple[str, str], str] = {}

    def becoming(self, gscs: Mapping[str, Gsc]) -> "Leaves":
        if gscs is self.gscs:
            return self
        new = copy.copy(self)
        changed = [name for name in {**self.gscs, **gscs} if self.gscs.get(name) is not gscs.get(name)]
        new.gscs, new.speaking, new._others = gscs, dict(self.speaking), dict(self._others)
        gone = [new.speaking.pop(name) for name in changed if name in new.speaking]
        come = []
        for name in changed:
            new._others.pop(name, None)
            if (gsc := gscs.get(name)) and gsc.state not in ABSENT and has_overlay(gsc):
                come.append(Leaf(gsc, self.hosts, self._numbers))
                new.speaking[name] = come[-1]
        new._exporters, targets = _reindexed(self._exporters, gone, come, "announced")
        new._segments, _ = _reindexed(self._segments, gone, come, "segments")
        new._imported = {key: each for key, each in self._imported.items() if targets.isdisjoint(each[0])}
        new._macs = {key: each for key, each in self._macs.items() if targets.isdisjoint(key)}
        new._bond_faults = {}
        new.__dict__.pop("filtered_sources", None)
        return new

    def __getitem__(self, switch: str) -> Leaf:
        if leaf := self.speaking.get(switch) or self._others.get(switch):
            return leaf
        return self._others.setdefault(switch, Leaf(self.gscs[switch], self.hosts, self._numbers))

    def accesses(self, jacks: tuple[Jack, ...]) -> list[Access]:
        """Those that are configured, whether or not they are up."""
        found = [self[jack[0]].accesses.get(jack) for jack in jacks if jack[0] in self.gscs]
        return [access for access in found if access]

    @cached_property
    def filtered_sources(self) -> PrefixMap[None]:
        """The prefixes by which ACLs tell sources apart."""
        found, rules = (
            PrefixMap[None](),
            {rule for g in self.gscs.values() for a in g.acls for rule in a.rules},
        )
        for prefix in {prefix for rule in rules for prefix in rule.sources}:
            found.add(parse(prefix), None)
        return found

    def on_segment(self, esi: str) -> Mapping[str, Leaf]:
        return self._segments.get(esi, {})

    def _routes(self, targets: tuple[str, ...]) -> dict[Route, None]:
        leaves = ((target, leaf) for target in targets for leaf in self._exporters.get(target, {}).values())
        return dict.fromkeys(route for target, leaf in leaves for route in leaf.announced[target])

    def imported(self, table: Table) -> PrefixMap[Imported]:
        """The routes of types 2 and 5 that a table takes if it hears them. Its own are among them."""
        if table.imports not in self._imported:
            found = PrefixMap[Imported]()
            for vrf in table.importers:
                families = tuple(each for each in vrf.families if each in table.importers[0].families)
                for route in self._routes(vrf.vni.import_targets):
                    if route.table.vrf and carries(families, route.prefix[0]):
                        found.add(route.prefix, Imported(route, vrf))
            targets = {target for vrf in table.importers for target in vrf.vni.import_targets}
            self._imported[table.imports] = targets, found
        return self._imported[table.imports][1]

    def macs(self, bridge: Bridge) -> Mapping[Key, list[Route]]:
        """The same for a bridge, by the hosts' addresses."""
        if (targets := bridge.targets) not in self._macs:
            found: dict[Key, list[Route]] = {}
            for route in self._routes(targets):
                if route.kind == "host":
                    found.setdefault(route.prefix, []).append(route)
            self._macs[targets] = found
        return self._macs[targets]

    def flooded(self, bridge: Bridge) -> Iterator[Bridge]:
        """The bridges whose routes of type 3 it takes."""
        for target in bridge.targets:
            for leaf in self._exporters.get(target, {}).values():
                yield from leaf.flooded.get(target, ())

    def bond_fault(self, nic: HostInterface) -> str:
        """Why the ends of a bond do not act as one. It then loses frames, or gets its own back."""
        if (key := (nic.host, nic.name)) not in self._bond_faults:
            ends = [each for each in self.accesses(jacks_of(nic)) if each.enabled and not each.fault]
            self._bond_faults[key] = next(self._disagreements(nic, ends), "") if nic.bonded else ""
        return self._bond_faults[key]

    def _disagreements(self, nic: HostInterface, ends: list[Access]) -> Iterator[str]:
        bond, cabled = f"{nic.link} of {nic.host}", {cable.switch for cable in nic.cables}
        for one, other in ((one, other) for one in ends for other in ends if one is not other):
            if one.switch == other.switch:
                if one.interface != other.interface:
                    yield f"{bond} ends on both {one.interface} and {other.interface} of {one.switch}"
                continue
            ours, theirs = (self.gscs[each.switch].tunnel for each in (one, other))
            if not (one.segment and ours):
                yield f"{bond} leads to two switches, and {one} is in no Ethernet segment"
            elif not (other.segment and theirs):
                continue
            elif one.segment.esi != other.segment.esi:
                yield f"{bond} has the ESI {one.segment.esi} on {one}, and {other.segment.esi} on {other}"
            elif one.segment.system_id != other.segment.system_id:
                yield f"{one} and {other} show {bond} different LACP system ids"
            elif theirs.source not in one.segment.peers:
                yield f"{one} does not list {other.switch} ({theirs.source}) as a peer on its segment"
            elif ours.gateway_mac != theirs.gateway_mac:
                yield f"{one.switch} and {other.switch} have different MAC addresses for the anycast gateway"
        for end, segment in ((end, end.segment) for end in ends if end.segment):
            for leaf in self.on_segment(segment.esi).values():
                users = [lag for lag in leaf.gsc.lags if lag.segment and lag.segment.esi == segment.esi]
                if leaf.name not in cabled or users[1:]:
                    yield f"{end} has the ESI {segment.esi}, which {leaf.name} also gives to another bond"


def has_overlay(gsc: Gsc) -> bool:
    return bool(gsc.tunnel or gsc.vrfs or (gsc.bgp and gsc.bgp.listen_ranges))


def _reindexed(
    index: Mapping[str, dict[str, Leaf]], gone: list[Leaf], come: list[Leaf], field: str
) -> tuple[dict[str, dict[str, Leaf]], set[str]]:
    """A copy of an index of the leaves by the members of one of their fields, and the keys that changed."""
    keys = {key for leaf in (*gone, *come) for key in getattr(leaf, field)}
    result = {**index, **{key: dict(index.get(key, {})) for key in keys}}
    for leaf in gone:
        for key in getattr(leaf, field):
            del result[key][leaf.name]
    for leaf in come:
        for key in getattr(leaf, field):
            result[key][leaf.name] = leaf
    return result, keys
