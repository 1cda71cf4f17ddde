"""Judges every pair of a source and a target without following a packet for each.

Sources are grouped by all that their first switch decides by: its imports, its VNIs, its MTUs and ACLs, and
what it hears and reaches through the underlay. For one target, the switches of a group then choose the same
routes and tunnels, except those that have a route of their own for it. One packet is followed from each of
those, and one for all the rest.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from netwright_compiler.model import HostRequirement
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.engine import acls
from netwright_twin.engine.prefixes import Key, contains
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


class SourceGroup:
    """Sources whose packets are routed alike or, if it is `bridged`, stay alike inside one subnet."""

    def __init__(self, islands: frozenset[str], *, bridged: bool) -> None:
        self.islands, self.bridged = islands, bridged
        self.members: dict[str, list[Entry]] = defaultdict(list)  # by switch
        self.tables: dict[str, Table] = {}
        self.subnets: set[Key | None] = set()  # in which its members need no gateway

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

    def apart(self, state: Overlay, address: Key) -> tuple[set[str], list[Route]]:
        """The switches that may treat an address unlike the rest of the group, and the routes that decide."""
        leaves, (_, access) = state.leaves, next(iter(self.members.values()))[0]
        if self.bridged and access.bridge:
            routes = leaves.macs(access.bridge).get(address, [])
            return {*self.own_neighbors.get(address, ()), *(route.switch for route in routes)}, routes
        apart: set[str] = set()
        routes = []
        if (table := self.tables.get(access.switch)) is None:
            return apart, routes
        imported, own = leaves.imported(table), self.own_routes
        for prefix in sorted({*imported.covering(address), *own.covering(address)}, key=lambda p: -p[2]):
            offers = imported.exact.get(prefix, ())
            apart.update(own.exact.get(prefix, ()))
            for route, _ in offers:
                routes.append(route)
                apart.add(route.switch)
                if route.access and route.access.segment:
                    apart.update(leaves.on_segment(route.access.segment.esi))
            entry = self.any_entry(state, apart)
            if entry is None or any(state.heard(self.tables[entry[1].switch], offers)):
                break
        return apart, routes


class Pairs:
    """One claim in one state. It also serves for a state that has more down, and the same tunnels."""

    def __init__(self, overlay: Overlay, claim: Claim, cabling: Cabling) -> None:
        self.claim, self._overlay, self._cabling = claim, overlay, cabling
        self.through_underlay = False
        self._groups: dict[Hashable, SourceGroup] = {}
        self._routed: dict[int, list[SourceGroup]] = {32: [], 128: []}  # by the width of the addresses
        self._bridged = PrefixMap[SourceGroup]()
        self._unconnected: list[Endpoint] = []
        self._with_acls = bool(claim.flow or claim.forbids)
        for source in claim.sources:
            islands, uplinks = cabling.islands(source), overlay.uplinks(source)
            if islands and not uplinks:
                self._unconnected.append(source)
            for access in uplinks if islands or claim.forbids else ():
                self._enter(source, access, islands)

    @property
    def groups(self) -> list[SourceGroup]:
        return list(self._groups.values())

    def _enter(self, source: Endpoint, access: Access, islands: frozenset[str]) -> None:
        overlay, switch, bridge, width = self._overlay, access.switch, access.bridge, source.key[0]
        table, subnet = overlay.leaves[switch].tables.get(access.vrf), on_link(source) if bridge else None
        self.through_underlay |= not access.vrf
        first = overlay.transport.class_of(switch) if table and table.vrf else (switch, access.vrf)
        filters = self._with_acls and (access.acl_in, *overlay.leaves.filtered_sources.covering(source.key))
        fault = access.nic and overlay.leaves.bond_fault(access.nic)
        common = width, first, islands, source.mtu, access.mtu, filters, fault, access.exports.get(width)

        gateway = gateway_of(access, width)
        vlan = bridge and (bridge.vlan.mtu, self._with_acls and bridge.acl_in)
        routed = common, table and table.imports, vlan, not gateway or gateway in access.addresses
        if routed not in self._groups:
            self._groups[routed] = SourceGroup(islands, bridged=False)
            self._routed[width].append(self._groups[routed])
        self._groups[routed].members[switch].append((source, access))
        self._groups[routed].subnets.add(subnet)
        if table:
            self._groups[routed].tables[switch] = table

        if bridge and subnet:
            bridged = common, subnet, bridge.vlan.id, bridge.vlan.vni and bridge.vlan.vni.id, bridge.targets
            if bridged not in self._groups:
                self._groups[bridged] = SourceGroup(islands, bridged=True)
                self._bridged.add(subnet, self._groups[bridged])
            self._groups[bridged].members[switch].append((source, access))

    def losses(self) -> Iterator[Loss]:
        """In the state that it was made for. A pair is named once for each uplink that loses it."""
        for source in () if self.claim.forbids else self._unconnected:
            yield from self.stranded(source, self._cabling)
        for target in self.claim.targets:
            yield from self.towards(self._overlay, target, self._cabling)

    def stranded(self, source: Endpoint, cabling: Cabling) -> Iterator[Loss]:
        """Those of a source that cannot send at all."""
        for target in self.claim.targets:
            other = target.key[0] == source.key[0] and target.host != source.host
            if other and cabling.joins(source, target):
                yield Loss(source, target, Branch((), "cut-off"), self.claim.requirement)

    def towards(
        self, state: Overlay, target: Endpoint, cabling: Cabling, used: set[Part] | None = None
    ) -> Iterator[Loss]:
        """`cabling` excuses pairs. `used` gains each part whose failure could change the answer."""
        forbids = self.claim.forbids
        if not (forbids or cabling.switches(target)):
            return
        islands, subnets = self._cabling.islands(target), self._bridged.covering(target.key)
        groups = [group for subnet in subnets for group in self._bridged.exact[subnet]]
        groups += [group for group in self._routed[target.key[0]] if not group.subnets <= set(subnets)]
        for group in (each for each in groups if forbids or not each.islands.isdisjoint(islands)):
            apart, routes = group.apart(state, target.key)
            if used is not None:
                used.update((route.switch, "") for route in routes)
                used.update(route.access.jack[:2] for route in routes if route.access)
            own = [(group.entry(state, switch), switch) for switch in sorted(apart & group.members.keys())]
            for entry, switch in (*own, (group.any_entry(state, apart), "")):
                if entry and self._fault(state, group, entry, target, used):
                    alike = [switch] if switch else [each for each in group.members if each not in apart]
                    yield from self._each(state, group, alike, target, cabling, used)

    def _each(
        self,
        state: Overlay,
        group: SourceGroup,
        switches: list[str],
        target: Endpoint,
        cabling: Cabling,
        used: set[Part] | None,
    ) -> Iterator[Loss]:
        for source, access in (entry for name in switches for entry in group.members[name]):
            if source.host == target.host or not state.is_up(access):
                continue
            if access not in self._walk(state, source, target).uplinks():
                # It has a better route by another cable, for as long as that cable works.
                if used is not None:
                    used.update(
                        part for name, port, _ in source.uplinks for part in ((name, port), (name, ""))
                    )
                continue
            subnet = on_link(source) if access.bridge else None
            own = group.bridged == bool(subnet and contains(subnet, target.key))
            judged = own and (self.claim.forbids or cabling.joins(source, target))
            if judged and (branch := self._fault(state, group, (source, access), target, None)):
                yield Loss(source, target, branch, self.claim.requirement)

    def _walk(self, state: Overlay, source: Endpoint, target: Endpoint) -> Walk:
        return Walk(state, source, target.key, target, self.claim.flow, determined=self.claim.forbids)

    def _fault(
        self, state: Overlay, group: SourceGroup, entry: Entry, target: Endpoint, used: set[Part] | None
    ) -> Branch | None:
        (source, access), claim = entry, self.claim
        for branch in self._walk(state, source, target).entering(access, routed=not group.bridged):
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
