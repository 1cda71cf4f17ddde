"""Whether any packet of a tenant, to any address, gets to another tenant or into the underlay.

The search follows ranges of addresses along every route that could ever be chosen: it takes every switch to
hear every other, and lets only a discard route hide a shorter one. If it finds nothing, the tenant is
isolated under any failures and whatever the peers announce. What it does find is only a suspicion, until a
packet in a real state confirms it. ACLs play no part: isolation must not rest on them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from heapq import heappop, heappush
from itertools import count, pairwise
from typing import NamedTuple

from netwright_twin.engine.prefixes import Key, contains, parse, text_of
from netwright_twin.overlay import Branch, Endpoint, Overlay
from netwright_twin.overlay.leaves import Leaves
from netwright_twin.overlay.packets import Walk
from netwright_twin.overlay.parts import Access, Bridge, Table
from netwright_twin.overlay.prefix_map import last_of

Span = tuple[int, int, int]
"""The width of some addresses, the first and the last."""

_EVERYTHING: tuple[Span, ...] = ((32, 0, 2**32 - 1), (128, 0, 2**128 - 1))
_UNUSED = " "  # stands for the tenant of hosts that are in none and are kept out of the underlay


class Leak(NamedTuple):
    source: Access
    reached: Access | None  # None for the underlay
    address: str  # to which the packet is sent
    branch: Branch


class Suspicion(NamedTuple):
    """Addresses to which a tenant's packets might leak."""

    entries: list[Access]
    addresses: list[Key]  # one of each range that all tables treat alike
    allowed: Collection[str]  # the tenant and its partners

    def confirmed(self, state: Overlay) -> Iterator[Leak]:
        """At most one leak to each other tenant."""
        entries = {each.bridge or (each.switch, each.vrf): each for each in self.entries if state.is_up(each)}
        found = set()
        for address in self.addresses:
            text = text_of(address).partition("/")[0]
            for access in entries.values():
                source = Endpoint(access.peer, access.owner or "", text, address, (), ())
                for branch in Walk(state, source, address).entering(access):
                    for at, step in enumerate(branch.steps):
                        if isinstance(step, Access | Table) and _is_foreign(step, self.allowed):
                            reached = step if isinstance(step, Access) else None
                            if (owner := reached and _owner(reached)) not in found:
                                found.add(owner)
                                yield Leak(access, reached, text, Branch(branch.steps[: at + 1], "delivered"))
                            break


def leaks(overlay: Overlay) -> Iterator[Leak]:
    """In this one state."""
    for suspicion in suspicions(overlay):
        yield from suspicion.confirmed(overlay)


def suspicions(overlay: Overlay) -> Iterator[Suspicion]:
    entries: dict[str, list[Access]] = defaultdict(list)
    cabled = (switch for switch, _ in (*overlay.hosts.on, *overlay.hosts.peer_cables))
    for switch in dict.fromkeys([*overlay.leaves.speaking, *sorted(cabled)]):
        for access in overlay.leaves[switch].accesses.values() if switch in overlay.network.gscs else ():
            if access.enabled and access.owner is not None:
                entries[_owner(access)].append(access)
    for tenant, own in entries.items():
        spread = _Spread(overlay.leaves, set(overlay.hosts.circle(tenant)))
        spread.start(own)
        if spread.crossings:
            yield Suspicion(own, spread.witnesses(), spread.allowed)


def _is_foreign(place: Access | Table, allowed: Collection[str]) -> bool:
    if isinstance(place, Table):
        return place.vrf is None and "" not in allowed
    return place.owner is not None and _owner(place) not in allowed


def _owner(access: Access) -> str:
    return _UNUSED if access.nic and access.nic.unused else access.owner or ""


class _Spread:
    def __init__(self, leaves: Leaves, allowed: Collection[str]) -> None:
        self._leaves, self.allowed = leaves, allowed
        self.crossings: dict[tuple[Span, Access | Table], None] = {}
        self._prefixes: set[Key] = set()
        self._seen: set[object] = set()
        self._wide: dict[object, list[Span]] = defaultdict(list)
        self._pending: list[tuple[int, int, Table, Span]] = []  # a heap, with the widest span first
        self._order = count()

    def start(self, entries: list[Access]) -> None:
        for access in entries:
            table = self._leaves[access.switch].tables.get(access.vrf)
            for span in _EVERYTHING:
                if access.bridge:
                    self._bridge(access.bridge, span)
                if table:
                    self._arrive(table, span)
        while self._pending:
            _, _, table, span = heappop(self._pending)
            if self._adds_to(table, span):
                self._table(table, span)

    def witnesses(self) -> list[Key]:
        """The addresses of the hosts that are reached come first, as they make the clearest examples."""
        edges = {(p[0], number) for p in self._prefixes for number in (p[1], last_of(p) + 1)}
        own, rest = [], set[Key]()
        for (width, first, last), place in self.crossings:
            texts = place.nic.addresses if isinstance(place, Access) and place.nic else ()
            keys = (parse(each.partition("/")[0]) for each in texts)
            own += [key for key in keys if key[0] == width and first <= key[1] <= last]
        for width, first, last in {span for span, _ in self.crossings}:
            rest.add((width, first, width))
            rest.update((w, number, w) for w, number in edges if w == width and first < number <= last)
        return list(dict.fromkeys([*own, *sorted(rest)]))

    def _is_new(self, step: object) -> bool:
        known = len(self._seen)
        self._seen.add(step)
        return len(self._seen) > known

    def _adds_to(self, place: object, span: Span) -> bool:
        """Whether a span is new to a place. Without this, each host's address would go to every leaf."""
        width, first, last = span
        wide = self._wide[place, width]
        if any(each[1] <= first and last <= each[2] for each in wide):
            return False
        if last - first > 1:
            wide.append(span)
        return self._is_new((place, span))

    def _arrive(self, table: Table, span: Span) -> None:
        heappush(self._pending, (span[1] - span[2], next(self._order), table, span))

    def _leave(self, access: Access, span: Span) -> None:
        if access.enabled and _is_foreign(access, self.allowed):
            self.crossings[span, access] = None

    def _table(self, table: Table, span: Span) -> None:
        if _is_foreign(table, self.allowed):
            self.crossings[span, table] = None
        if table.vrf is None:
            return
        routes, imported = table.routes, self._leaves.imported(table)
        for piece, hidden in self._pieces(table, span):
            for prefix in (each for each in routes.overlapping(*piece) if each[2] >= hidden):
                self._prefixes.add(prefix)
                for route in routes.exact[prefix]:
                    if route.bridge:
                        self._bridge(route.bridge, _clipped(piece, prefix))
                    elif route.access:
                        self._leave(route.access, _clipped(piece, prefix))
            if self._adds_to((table.imports, hidden), piece):
                for prefix in (each for each in imported.overlapping(*piece) if each[2] > hidden):
                    self._prefixes.add(prefix)
                    for route, importer in imported.exact[prefix]:
                        assert route.table.vrf
                        vnis = {route.table.vrf.vni.id, importer.vni.id}
                        self._tunnel(route.switch, vnis, _clipped(piece, prefix))

    def _pieces(self, table: Table, span: Span) -> Iterator[tuple[Span, int]]:
        """The parts of a span, each with the length of the longest discard route that holds it, or -1."""
        width, first, last = span
        discards = [
            prefix
            for prefix in table.routes.overlapping(*span)
            if any(route.discards and route.table is table for route in table.routes.exact[prefix])
        ]
        cuts = {number for prefix in discards for number in (prefix[1], last_of(prefix) + 1)}
        for start, end in pairwise(sorted({first, last + 1, *(n for n in cuts if first < n <= last)})):
            around = (prefix[2] for prefix in discards if contains(prefix, (width, start, width)))
            yield (width, start, end - 1), max(around, default=-1)

    def _bridge(self, bridge: Bridge, span: Span, *, tunnelled: bool = False) -> None:
        """A frame in a bridge can be addressed to any of its hosts, whatever the packet in it says."""
        # Taking every address in place of the span means that each bridge is searched once.
        span = _EVERYTHING[span[0] == 128]
        if not self._is_new((bridge, tunnelled, span)):
            return
        for access in bridge.accesses:
            self._leave(access, span)
        vni = bridge.vlan.vni
        if vni and not tunnelled and self._is_new((vni.id, vni.import_targets, span)):
            macs = (route.bridge for routes in self._leaves.macs(bridge).values() for route in routes)
            for other in dict.fromkeys([*self._leaves.flooded(bridge), *macs]):
                assert other and other.vlan.vni
                self._tunnel(other.switch, {vni.id, other.vlan.vni.id}, span)

    def _tunnel(self, switch: str, vnis: set[int], span: Span) -> None:
        for place in (each for vni in vnis for each in self._leaves[switch].by_vni.get(vni, ())):
            if isinstance(place, Table):
                self._arrive(place, span)
            else:
                self._bridge(place, span, tunnelled=True)


def _clipped(span: Span, prefix: Key) -> Span:
    return span[0], max(span[1], prefix[1]), min(span[2], last_of(prefix))
