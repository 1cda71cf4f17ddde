"""A few states that stand for every subset of a wave. `docs/planning.md` has the argument.

The wave's switches are sorted into groups, such that no two of one group bear on the same guarded traffic.
Any subset then looks, to each flow, like some combination of whole groups.

Loads add up where flows do not meet otherwise, so under a utilization limit all declared traffic is one flow.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from netwright_compiler.gsc import ABSENT, BETWEEN_SWITCHES, Gsc, Neighbor, PeerGroup
from netwright_compiler.gsc.interfaces import without_descriptions
from netwright_twin.analysis import static_routes
from netwright_twin.engine import Network, is_plain
from netwright_twin.engine.influence import Influence, influences
from netwright_twin.engine.node import delivered_at
from netwright_twin.engine.prefixes import NOTHING, Bits, packed, union
from netwright_twin.transitions.invariant import Invariant
from netwright_twin.transitions.tenant_scope import UNREAD

MOST_GROUPS = 4
_ROUNDS = 3

# A change to any other field of the GSC is taken to bear on all traffic, so a new field is safe by default.
_MEASURED = (
    "name role platform hardware state loopbacks virtual_ips ports vlans services discards static_routes bgp "
    "prefix_lists community_lists as_path_lists policies openr roce dsf format"
)
_UNMEASURED = set(Gsc.__struct_fields__).difference(_MEASURED.split(), UNREAD)

Groups = list[list[str]]


class NotIndependent(Exception):
    """Too many of the switches bear on the same traffic."""

    def __init__(self, fitting: int) -> None:
        self.fitting = fitting  # how many of the first switches did fit into the groups


def combinations(
    start: Network, done: Network, switches: Sequence[str], invariant: Invariant
) -> Iterator[tuple[list[str], Network]]:
    """The partial states to check, each after the switches that are done in it. Raises `NotIndependent`."""
    groups, states = [[name] for name in switches], dict[int, Network]()
    if len(switches) > MOST_GROUPS:
        groups, states = _Sorter(start, done, switches, invariant).settle()
    for mask in range(1, 2 ** len(groups) - 1):
        chosen = _chosen(groups, mask)
        yield chosen, states.get(mask) or start.changed({name: done.gscs[name] for name in chosen})


def _chosen(groups: Groups, mask: int) -> list[str]:
    """Each bit of a mask says whether one group is on its new configs."""
    return [name for index, group in enumerate(groups) if mask >> index & 1 for name in group]


@dataclass
class _Group:
    members: list[str] = field(default_factory=list)
    free: bool = True  # no member changes anything that the twin reads
    closed: bool = False  # a member bears on everything
    shared: Bits = NOTHING  # destinations for which a member may affect others' traffic
    private: Bits = NOTHING  # and those for which one affects only its own
    tenants: frozenset[str] = frozenset()  # those that a member affects, if it leaves the underlay alone
    loaded: bool = False  # a member affects the declared traffic

    def take(
        self,
        name: str,
        claims: tuple[Bits, Bits] | None,
        tenants: frozenset[str],
        *,
        pivot: bool,
        loaded: bool,
    ) -> bool:
        """Adds a switch unless a member affects its tenants, or the destinations that it `claims`."""
        if loaded and (self.loaded or self.closed):
            return False
        if tenants:
            if self.closed or self.tenants & tenants:
                return False
            self.free, self.tenants = False, self.tenants | tenants
        elif pivot:
            if not self.free:
                return False
            self.free, self.closed = False, True
        elif claims:
            shared, private = claims
            if self.closed or self.shared.intersect(shared | private) or self.private.intersect(shared):
                return False
            self.free, self.shared, self.private = False, self.shared | shared, self.private | private
        self.members.append(name)
        if loaded:
            self.free, self.loaded = False, True
        return True


class _Sorter:
    """Sorts a wave's switches into groups whose members affect different traffic."""

    def __init__(self, start: Network, done: Network, switches: Sequence[str], invariant: Invariant) -> None:
        self._switches, self._views, self._done = switches, invariant.views, done
        self._guarded = guarded = invariant.guarded
        self._layout = layout = done.space.layout
        self._start = start
        if start.routings["bgp"].watched != done.routings["bgp"].watched:
            # Routes can be compared only between networks that spell out the same AS numbers in paths.
            self._start = done.changed({name: start.gscs.get(name) for name in switches})
        self._routed = layout.matching_any(guarded.destinations)
        self._sides = {name: (start.gscs.get(name), done.gscs[name]) for name in switches}
        moving = [name for name in switches if not _routes_alike(*self._sides[name])]
        hosts = invariant.hosts
        with_tenants = (name for name in moving if any(gsc and gsc.vrfs for gsc in self._sides[name]))
        edits = {name: hosts.scope.of_edit(*self._sides[name]) for name in with_tenants}
        self._tenants = {
            name: tenants & hosts.tenants for name, tenants in edits.items() if tenants is not None
        }
        load = invariant.load
        self._traffic = union([bits for _, bits in load.pairs()])
        self._loaded = {name for name, tenants in edits.items() if tenants and tenants & load.tenants}
        moving = [name for name in moving if name not in self._tenants]
        self._loaded.update(name for name in moving if load.changes_members(*self._sides[name]))
        # Any route may be the one that keeps a multihop session up, or that a tunnel takes.
        is_entangled = start.multihop or done.multihop or hosts.tenants or load.tenants
        self._unmeasured = {name for name in moving if is_entangled or _is_unmeasured(*self._sides[name])}
        self._mute = {name for name in moving if name not in self._unmeasured and self._is_mute(name)}
        self._pivots = self._find_pivots([name for name in moving if name not in self._mute])
        self._found = {name: Influence(self._local(name)) for name in moving if name not in self._pivots}

    def settle(self) -> tuple[Groups, dict[int, Network]]:
        """Groups that hold in every combination of themselves, and those combinations."""
        groups = self._sorted(self._found)
        for _ in range(_ROUNDS):
            states = self._states(groups)
            found = self._measured(groups, states) if self._found else {}
            if self._holds(groups, found):
                return groups, states
            groups = self._sorted(found)
        raise NotIndependent(len(self._switches) // 2)

    def _is_mute(self, name: str) -> bool:
        """Whether it is drained on both configs, and neither attracts nor sends any guarded traffic."""
        running = [gsc for gsc in self._sides[name] if gsc and gsc.state not in ABSENT]
        if self._guarded.of(name) or self._static_through(name):
            return False
        return not any(self._may_announce(gsc) for gsc in running)

    def _static_through(self, name: str) -> Bits:
        """The prefixes that static routes bring to a switch, whatever it announces."""
        ends = (end for end in (self._start, self._done) if end.static.tables and name in end.nodes)
        return self._done.space.bits(prefix for end in ends for prefix in static_routes.through(end, name))

    def _may_announce(self, gsc: Gsc) -> bool:
        loopbacks = self._done.space.bits(gsc.loopbacks)
        if gsc.state not in ("drained", "provisioning") or loopbacks.intersect(self._routed):
            return True
        if (gsc.openr and not gsc.openr.overloaded) or (gsc.dsf and not gsc.dsf.drained):
            return True
        users: tuple[PeerGroup | Neighbor, ...] = (*gsc.bgp.groups, *gsc.bgp.neighbors) if gsc.bgp else ()
        exports, lists = {user.export_policy for user in users}, {p.name: p.rules for p in gsc.prefix_lists}
        terms = (t for p in gsc.policies if p.name in exports for t in p.terms if t.action == "permit")
        return not all(
            term.prefixes and all(self._layout.matching(rule) <= loopbacks for rule in lists[term.prefixes])
            for term in terms
        )

    def _find_pivots(self, switches: Sequence[str]) -> set[str]:
        """The switches that are assumed to affect all traffic. One end of each link in the wave is one."""
        pivots = {
            name for name in switches if name in self._unmeasured or _has_side_effects(*self._sides[name])
        }
        moving, near = set(switches), {}
        for name in switches:
            ports = (port for gsc in self._sides[name] if gsc for port in gsc.ports)
            near[name] = {port.peer for port in ports if port.kind in BETWEEN_SWITCHES} & moving
        for name in sorted(switches, key=lambda name: -len(near[name])):
            if not near[name] <= pivots:
                pivots.add(name)
        return pivots

    def _local(self, name: str) -> Bits:
        """The prefixes that it has a route to, without any protocol, on only one of its configs."""
        space, (old, new) = self._done.space, self._sides[name]
        ends = [gsc if gsc and gsc.state not in ABSENT else None for gsc in (old, new)]
        delivered = [space.bits(delivered_at(gsc) if gsc else ()) for gsc in ends]
        discarded = [space.bits(gsc.discards if gsc else ()) for gsc in ends]
        fibs = (side.forwarding.fibs.get(name) for side in (self._start, self._done))
        subnets = [fib.connected for fib in fibs if fib] if old is None or old.ports != new.ports else []
        kept = space.bits(new.loopbacks if name in self._mute else ())  # as its links are not looked at
        routes = [set(gsc.static_routes if gsc else ()) for gsc in ends]
        # Next hops resolve through the switch's interfaces, so with other interfaces any route may change.
        same = ends[0] and ends[1] and (ends[0].ports, ends[0].vlans) == (ends[1].ports, ends[1].vlans)
        static = space.bits(r.prefix for r in (routes[0] ^ routes[1] if same else routes[0] | routes[1]))
        changed = (delivered[0] ^ delivered[1]) | (discarded[0] ^ discarded[1])
        return union([kept, static, self._static_through(name), changed, *subnets])

    def _states(self, groups: Groups) -> dict[int, Network]:
        states = {0: self._start, 2 ** len(groups) - 1: self._done}
        for mask in range(1, 2 ** len(groups) - 1):
            done = {name: self._done.gscs[name] for name in _chosen(groups, mask)}
            states[mask] = self._start.changed(done)
        return states

    def _measured(self, groups: Groups, states: Mapping[int, Network]) -> dict[str, Influence]:
        """Each switch's influence in any state that has been tried."""
        gscs = (*self._start.gscs.values(), *self._done.gscs.values())
        lists = {each for gsc in gscs for each in gsc.community_lists}
        read = frozenset(community for each in lists for community in each.communities)
        views = {mask: self._views(state) for mask, state in states.items()}
        if not all(view.converged for each in views.values() for view in each):
            raise NotIndependent(0)
        for index, group in enumerate(groups):
            judged = [name for name in group if name in self._found and name not in self._mute]
            for mask in views if judged else ():
                for state, other in zip(views[mask], views[mask ^ 1 << index], strict=True):
                    for name, found in influences(state, other, judged, self._mute, read).items():
                        self._found[name] = self._found[name].joined(found)
        return self._with_aggregates([view for each in views.values() for view in each])

    def _with_aggregates(self, states: Collection[Network]) -> dict[str, Influence]:
        """An aggregate that may come and go is affected by whatever affects a route inside it."""
        layout, found = self._layout, dict(self._found)
        held: dict[tuple[str, int], Bits] = {}
        for routing in (state.routings["bgp"] for state in states):
            for name, router in routing.routers.items():
                if router.speaker.aggregates and name not in self._mute:
                    routes = packed(union(routing.ribs[name].held()) & self._routed)
                    for prefix in router.speaker.aggregates:
                        held[name, prefix] = held.get((name, prefix), layout.inside(prefix)) & routes
        unsteady = {prefix for (_, prefix), always in held.items() if not always and prefix in self._routed}
        for prefix in sorted(unsteady, key=lambda prefix: len(layout.inside(prefix))):
            inside = layout.inside(prefix)
            for name, each in found.items():
                if each.others.intersect(inside):
                    found[name] = each._replace(others=each.others | Bits([prefix]))
        return found

    def _claims(self, name: str, found: Mapping[str, Influence]) -> tuple[Bits, Bits] | None:
        if name not in found:
            return None
        layout, guarded, each = self._layout, self._guarded, found[name]
        aggregates = any(gsc and gsc.bgp and gsc.bgp.aggregates for gsc in self._sides[name])
        sourced = guarded.destinations if aggregates else guarded.of(name)
        return layout.under(each.others) & guarded.destinations, layout.under(each.own) & sourced

    def _place(self, name: str, found: Mapping[str, Influence], groups: Sequence[_Group]) -> bool:
        claims = self._claims(name, found)
        tenants = self._tenants.get(name, frozenset())
        loaded = name in self._loaded or any(bits.intersect(self._traffic) for bits in claims or ())
        pivot = name in self._pivots
        return any(group.take(name, claims, tenants, pivot=pivot, loaded=loaded) for group in groups)

    def _sorted(self, found: Mapping[str, Influence]) -> Groups:
        groups = [_Group() for _ in range(MOST_GROUPS)]
        for count, name in enumerate(self._switches):
            if not self._place(name, found, groups):
                raise NotIndependent(count)
        return [group.members for group in groups if group.members]

    def _holds(self, groups: Groups, found: Mapping[str, Influence]) -> bool:
        trials = ((members, [_Group()]) for members in groups)
        return all(self._place(name, found, trial) for members, trial in trials for name in members)


def _routes_alike(old: Gsc | None, new: Gsc) -> bool:
    """Whether two configs differ only in what the twin does not read."""
    if old is None:
        return False
    old, new = replace(old, **UNREAD), replace(new, **UNREAD)
    if old == new or old.policies != new.policies:  # The usual cases need no copy of every port.
        return old == new
    return without_descriptions(old) == without_descriptions(new)


def _is_unmeasured(old: Gsc | None, new: Gsc) -> bool:
    """Whether a change involves something whose influence is not measured."""
    if not (is_plain(new) and is_plain(old or new)):
        return True
    return old is not None and any(getattr(old, name) != getattr(new, name) for name in _UNMEASURED)


def _has_side_effects(old: Gsc | None, new: Gsc) -> bool:
    """Whether a change can reach switches, or traffic, other than through what the switch announces."""
    running = [gsc for gsc in (old, new) if gsc and gsc.state not in ABSENT]
    identities = {gsc.bgp and (gsc.bgp.asn, gsc.bgp.router_id, gsc.bgp.confederation) for gsc in running}
    return (
        len(identities) > 1
        or (old and old.dsf) != new.dsf
        or any(port.kind == "external" for gsc in running for port in gsc.ports)
    )
