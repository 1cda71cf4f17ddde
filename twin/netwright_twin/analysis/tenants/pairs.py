"""Judges every pair of a source and a target without following a packet for each.

Sources are grouped by all that their first switch decides by: its imports, its VNIs, its MTUs and ACLs, and
what it hears and reaches through the underlay. For one target, the switches of a group then choose the same
routes and tunnels, except those that have a route of their own for it. One packet is followed from each of
those, and one for all the rest.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from netwright_compiler.model import HostRequirement
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.engine import acls
from netwright_twin.engine.prefixes import Key, contains, parse
from netwright_twin.overlay import Branch, Endpoint, Flow, Overlay
from netwright_twin.overlay.packets import Walk, gateway_of, on_link
from netwright_twin.overlay.parts import Access, Route, Table
from netwright_twin.overlay.prefix_map import PrefixMap

Entry = tuple[Endpoint, Access]
Part = tuple[str, str]
"""A switch and one of its ports; without a port, the whole switch."""


class Claim(NamedTuple):
    """Each source reaches each target, unless the requirement is that none does."""

    sources: Sequence[Endpoint]
    targets: Sequence[Endpoint]
    requirement: HostRequirement | None = None
    flow: Flow | None = None  # what must get through the ACLs; without one, they are ignored

    @property
    def forbids(self) -> bool:
        return self.requirement is not None and self.requirement.kind == "isolated"


class Loss(NamedTuple):
    """A pair for which a claim is false. The branch is one that is not delivered, or one that must not be."""

    source: Endpoint
    target: Endpoint
    branch: Branch
    requirement: HostRequirement | None = None


class _Group:
    def __init__(self, subnet: Key | None, islands: frozenset[str]) -> None:
        self.subnet, self.islands = subnet, islands
        self.members: dict[str, list[Entry]] = defaultdict(list)  # by switch
        self.tables: dict[str, Table] = {}

    @cached_property
    def own_routes(self) -> PrefixMap[str]:
        found = PrefixMap[str]()
        for switch, table in self.tables.items():
            for prefix in table.routes.exact:
                found.add(prefix, switch)
        return found

    @cached_property
    def own_neighbors(self) -> dict[Key, list[str]]:
        found: dict[Key, list[str]] = defaultdict(list)
        for switch, ((_, access), *_) in self.members.items():
            for address in access.bridge.neighbors if access.bridge else ():
                found[address].append(switch)
        return found

    def entry(self, state: Overlay, switch: str) -> Entry | None:
        return next((each for each in self.members[switch] if state.is_up(each[1])), None)

    def any_entry(self, state: Overlay, besides: set[str]) -> Entry | None:
        return next(filter(None, (self.entry(state, s) for s in self.members if s not in besides)), None)


class Pairs:
    """One claim in one state. It also serves for a state that has more down, and the same tunnels."""

    def __init__(self, overlay: Overlay, claim: Claim, cabling: Cabling) -> None:
        self.claim, self._overlay, self._cabling = claim, overlay, cabling
        self.groups: dict[int, dict[Hashable, _Group]] = {32: {}, 128: {}}  # by the width of the addresses
        self.through_underlay = False
        self._unconnected: list[Endpoint] = []
        self._with_acls = bool(claim.flow or claim.forbids)
        self._filtered = self._filtered_sources(overlay) if self._with_acls else PrefixMap[None]()
        for source in claim.sources:
            islands, uplinks = cabling.islands(source), overlay.uplinks(source)
            if islands and not uplinks:
                self._unconnected.append(source)
            for access in uplinks if islands or claim.forbids else ():
                self._enter(overlay, source, access, islands)

    def _filtered_sources(self, overlay: Overlay) -> PrefixMap[None]:
        found = PrefixMap[None]()
        for acl in {acl for gsc in overlay.network.gscs.values() for acl in gsc.acls}:
            for prefix in (prefix for rule in acl.rules for prefix in rule.sources):
                found.add(parse(prefix), None)
        return found

    def _enter(self, overlay: Overlay, source: Endpoint, access: Access, islands: frozenset[str]) -> None:
        switch, bridge, width = access.switch, access.bridge, source.key[0]
        table, subnet = overlay.leaves[switch].tables.get(access.vrf), on_link(source) if bridge else None
        gateway = gateway_of(access, width)
        self.through_underlay |= not access.vrf
        key = (
            (table.imports, overlay.transport.class_of(switch))
            if table and table.vrf
            else (switch, access.vrf),
            bridge and (bridge.vlan.vni and bridge.vlan.vni.id, bridge.targets, bridge.vlan.mtu),
            # Two bridges of one switch have different neighbors, and a group holds one for each switch.
            bridge and bridge.vlan.id,
            (subnet, islands, source.mtu, access.mtu, not gateway or gateway in access.addresses),
            access.nic and overlay.leaves.bond_fault(access.nic),
            self._with_acls
            and (access.acl_in, bridge and bridge.acl_in, *self._filtered.covering(source.key)),
        )
        if (group := self.groups[width].get(key)) is None:
            group = self.groups[width][key] = _Group(subnet, islands)
        group.members[switch].append((source, access))
        if table:
            group.tables[switch] = table

    def losses(self) -> Iterator[Loss]:
        """In the state that it was made for."""
        for source in () if self.claim.forbids else self._unconnected:
            yield from self.stranded(source, self._cabling)
        for target in self.claim.targets:
            yield from self.towards(self._overlay, target, self._cabling)

    def stranded(self, source: Endpoint, cabling: Cabling) -> Iterator[Loss]:
        """Those of a source that cannot send at all."""
        for target in self.claim.targets:
            if (
                target.key[0] == source.key[0]
                and target.host != source.host
                and cabling.joins(source, target)
            ):
                yield Loss(source, target, Branch((), "cut-off"), self.claim.requirement)

    def towards(
        self, state: Overlay, target: Endpoint, cabling: Cabling, used: set[Part] | None = None
    ) -> Iterator[Loss]:
        """`cabling` excuses pairs. `used` gains each part whose failure could change the answer."""
        forbids = self.claim.forbids
        if not (forbids or cabling.switches(target)):
            return
        islands = self._cabling.islands(target)
        for group in self.groups[target.key[0]].values():
            if group.islands.isdisjoint(islands) and not forbids:
                continue
            apart, routes = self._apart(state, group, target)
            if used is not None:
                used.update((route.switch, "") for route in routes)
                used.update(route.access.jack[:2] for route in routes if route.access)
            own = [(group.entry(state, switch), switch) for switch in sorted(apart & group.members.keys())]
            for entry, switch in (*own, (group.any_entry(state, apart), "")):
                if entry and self._fault(state, entry, target, used):
                    alike = [switch] if switch else [each for each in group.members if each not in apart]
                    entries = (each for name in alike for each in group.members[name] if state.is_up(each[1]))
                    yield from self._each(state, entries, target, cabling)

    def _each(
        self, state: Overlay, entries: Iterable[Entry], target: Endpoint, cabling: Cabling
    ) -> Iterator[Loss]:
        for source, access in entries:
            judged = source.host != target.host and (self.claim.forbids or cabling.joins(source, target))
            if judged and (branch := self._fault(state, (source, access), target, None)):
                yield Loss(source, target, branch, self.claim.requirement)

    def _apart(self, state: Overlay, group: _Group, target: Endpoint) -> tuple[set[str], list[Route]]:
        """The switches that may treat a target unlike the rest of a group, and the routes that decide."""
        address, leaves = target.key, state.leaves
        _, access = next(iter(group.members.values()))[0]
        if access.bridge and group.subnet and contains(group.subnet, address):
            routes = leaves.macs(access.bridge).get(address, [])
            return {*group.own_neighbors.get(address, ()), *(route.switch for route in routes)}, routes
        apart: set[str] = set()
        routes = []
        if (table := group.tables.get(access.switch)) is None:
            return apart, routes
        imported, own = leaves.imported(table), group.own_routes
        for prefix in sorted({*imported.covering(address), *own.covering(address)}, key=lambda p: -p[2]):
            offers = imported.exact.get(prefix, ())
            apart.update(own.exact.get(prefix, ()))
            for route, _ in offers:
                routes.append(route)
                apart.add(route.switch)
                if route.access and route.access.segment:
                    apart.update(leaves.on_segment(route.access.segment.esi))
            entry = group.any_entry(state, apart)
            if entry is None or any(state.heard(group.tables[entry[1].switch], offers)):
                break
        return apart, routes

    def _fault(self, state: Overlay, entry: Entry, target: Endpoint, used: set[Part] | None) -> Branch | None:
        (source, access), claim = entry, self.claim
        for branch in Walk(state, source, target.key, target, claim.flow, small=claim.forbids).entering(
            access
        ):
            if used is not None:
                used.update([(step.switch, "") for step in branch.steps])
                if isinstance(last := branch.steps[-1], Access):
                    used.add(last.jack[:2])
            if branch.outcome != "delivered":
                if not claim.forbids:
                    return branch
            elif claim.forbids and acls.passes_some(branch.acls, source.address, target.address):
                return branch
        return None
