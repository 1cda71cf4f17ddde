"""What must stay true in every state on the way from one network to another."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.sources import Sources
from netwright_compiler.model import Model, Requirement
from netwright_twin.analysis import capacity, outside, static_routes
from netwright_twin.analysis.capacity import CapacityMeter
from netwright_twin.analysis.exchanges import Exchange, combined, exchanges, only_through
from netwright_twin.analysis.expectations import Expectations, leaking
from netwright_twin.analysis.undrain import undrained
from netwright_twin.engine import Failures, Fib, Network
from netwright_twin.engine.prefixes import NOTHING, Bits, packed, union, within
from netwright_twin.explain.causes import Causes
from netwright_twin.report import Counterexample
from netwright_twin.transitions.hosts import KeptHosts
from netwright_twin.transitions.load import Declared, KeptLoad
from netwright_twin.transitions.separation import Separation


class Guarded:
    """The destinations whose fate the invariant depends on, in all and for each source."""

    def __init__(self, pairs: Collection[tuple[str, Bits]]) -> None:
        self._of: dict[str, list[Bits]] = defaultdict(list)
        for source, destinations in pairs:
            self._of[source].append(destinations)
        self.destinations = packed(union({id(bits): bits for _, bits in pairs}.values()))

    def of(self, source: str) -> Bits:
        return union(self._of.get(source, ()))


class Invariant:
    """Whatever holds at both ends must hold between them: delivery, isolation, capacity floors, no loop.

    A fault that `before` already has is not blamed on a later state. It is quickest when all the networks
    derive from one another through `changed`.
    """

    def __init__(
        self,
        before: Network,
        after: Network,
        model: Model,
        steady: Collection[str] = (),
        declared: Declared | None = None,
    ) -> None:
        """The `steady` switches must also keep as many next hops to each service as both ends give them.

        The traffic is that of `model`, unless it is `declared`.
        """
        self._before, self._model, self._steady = before, model, steady
        self._after = self._related(after)
        if vrfs := before.vrfs or self._after.vrfs:  # those that are no tenant's
            raise BadInput("not-modelled", f"the twin does not model a rollout's states in VRF {vrfs[0]}")
        self.separation = Separation(before.gscs, after.gscs)
        self.hosts = KeptHosts(before, self._after, model, self.separation)
        self.load = KeptLoad(before, self._after, declared or Declared(model))
        self._scenarios = _scenarios(self._before, self._after, model)
        self._with_peers: WeakKeyDictionary[Network, list[Network]] = WeakKeyDictionary()
        self._conditions: list[_Conditions] = []
        self._guarded: Guarded | None = None

    @property
    def sampled_peers(self) -> int:
        """How many overlapping peers there are if their combinations matter and only some are tried."""
        return outside.sampled(self._before, self._after) if len(self._scenarios) > 2 else 0

    def _related(self, network: Network) -> Network:
        if network.space is self._before.space:
            return network
        return self._before.becoming(network.gscs, network.failures)

    def views(self, state: Network) -> list[Network]:
        """The state with external peers silent, and then with those that matter announcing."""
        if state not in self._with_peers:
            self._with_peers[state] = [state.with_peers(scenario) for scenario in self._scenarios[1:]]
        return [state, *self._with_peers[state]]

    def _current_conditions(self) -> list["_Conditions"]:
        while not self._conditions or self._conditions[0].expected.layout is not self._before.space.layout:
            self._with_peers.clear()
            self._guarded = None
            ends = list(zip(self.views(self._before), self.views(self._after), strict=True))
            self._conditions = [
                _Conditions(*each, self._model, self._steady, outbound=each is ends[-1]) for each in ends
            ]
        return self._conditions

    @property
    def guarded(self) -> Guarded:
        conditions = self._current_conditions()
        pairs = chain(*(each.pairs() for each in conditions), self.load.pairs())
        self._guarded = self._guarded or Guarded(list(pairs))
        return self._guarded

    def check(self, state: Network, excused: Collection[str] = ()) -> Counterexample | None:
        """Traffic from and to switches that have failed in `state`, or are `excused`, is not demanded."""
        with collector_paused():
            state = self._related(state)
            pairs = zip(self._current_conditions(), self.views(state), strict=True)
            underlay = (found for each, view in pairs for found in each.breaches(view, excused))
            return next(chain(underlay, self.hosts.breaches(state, excused)), None)

    def overload(self, state: Network) -> Counterexample | None:
        """A link that the declared traffic fills beyond the declared utilization."""
        with collector_paused():
            return next(self.load.breaches(self._related(state)), None)


def _scenarios(before: Network, after: Network, model: Model) -> list[outside.Scenario]:
    """Silence first, and all peers last. Some alone can do new harm only by carrying our own traffic."""
    every = outside.scenarios(before, after)
    isolates = any(requirement.kind == "isolated" for requirement in model.requirements)
    if len(every) <= 2 or isolates or any(map(outside.rivals, (before, after))):
        return every
    return [every[0], every[-1]]


class _Conditions:
    """The invariant as sets of destinations, under one layout of prefixes and one behavior of the peers.

    The way out is demanded only with `outbound`, when all peers announce: one may stand in for another.
    """

    def __init__(
        self, before: Network, after: Network, model: Model, steady: Collection[str], *, outbound: bool
    ) -> None:
        self.expected = expected = Expectations(model, after)
        self._ends = before, after
        self._settled = before.converged and after.converged
        was, will = (end.forwarding.answers("always") for end in self._ends)

        self._exchanges = exchanges(before)
        first, last = combined(self._exchanges.values()), combined(exchanges(after).values())
        self._announced = first.delivered & last.delivered
        self._inbound = self._announced - first.dropped - last.dropped
        self._offered = first.offered & last.offered if outbound else NOTHING
        beyond = outside.destinations(before) if outbound else NOTHING

        self._static = static_routes.prefixes(before) | static_routes.prefixes(after)
        # Our own prefixes and those of peers are demanded on their own terms.
        static = self._static and self._static - expected.layout.ours - outside.offered(before)
        owners = before.static.tables.keys() | after.static.tables.keys()

        self._delivered: dict[str, Bits] = {}
        # Not only the pairs that the checks demand: any that works at both ends may be in use.
        for wanted in (
            dict.fromkeys(expected.edge, packed(expected.services | expected.virtual | beyond | static)),
            dict.fromkeys(sorted(owners), static),
            *(demand.wanted for demand in expected.declared("reachable")),
        ):
            for name, bits in wanted.items():
                if name in was and name in will:
                    kept, earlier = within(within(bits, was[name]), will[name]), self._delivered.get(name)
                    self._delivered[name] = kept if earlier is None or earlier <= kept else kept | earlier

        # Without services only its loopback is asked for, and that matters only while it carries traffic.
        has_services = any(gsc.services for gsc in after.gscs.values())
        self._bare = [
            name
            for name, gsc in after.gscs.items()
            if not (gsc.services or gsc.virtual_ips or name in owners) and (gsc.tunnel or not has_services)
        ]
        self._enough = dict(self._delivered)  # the last answer that covered it

        self._isolated: list[tuple[str, Bits, Requirement | None]] = []
        for wanted, requirement in expected.declared("isolated"):
            for name, bits in wanted.items():
                leaks = union([leaking(end, name, bits) for end in self._ends])
                self._isolated.append((name, bits - leaks if leaks else bits, requirement))

        self._floors = list(self._find_floors(model))
        self._widths: dict[str, capacity.Speeds] = {}
        for name in (name for name in steady if name in was and name in will):
            fibs = (end.forwarding.fibs[name] for end in self._ends)
            self._widths[name] = capacity.lowest(*(capacity.speeds(fib, expected.services) for fib in fibs))

        # The last table that each isolation and each width was found to hold in, whatever lies beyond it.
        self._unrouted: list[Fib | None] = [None] * len(self._isolated)
        self._wide_enough: dict[str, Fib] = {}

    def _find_floors(
        self, model: Model
    ) -> Iterator[tuple[CapacityMeter, dict[str, capacity.Speeds], Requirement]]:
        """A floor that either end is under already may not sink further."""
        demands = self.expected.declared("capacity")
        designs = [end.changed(undrained(model, end.gscs), Failures()) for end in self._ends if demands]
        for wanted, requirement in demands:
            assert requirement
            meter = CapacityMeter(designs, wanted, dict(model.tiers))
            was, will = map(meter.measure, self._ends)
            floors = {}
            for name in filter(was.__contains__, will):
                declared = capacity.share(meter.full(name), requirement.minimum)
                floors[name] = capacity.lowest(declared, was[name], will[name])
            yield meter, floors, requirement

    def pairs(self) -> Iterator[tuple[str, Bits]]:
        """Each source, with destinations that something is demanded of. External peers have no name here."""
        yield from self._delivered.items()
        yield from ((name, bits) for name, bits, _ in self._isolated)
        for floors in (self._widths, *(floors for _, floors, _ in self._floors)):
            yield from ((name, bits) for name, speeds in floors.items() for _, bits in speeds)
        yield "", self._announced | self._static

    def breaches(self, state: Network, excused: Collection[str]) -> Iterator[Counterexample]:
        away, layout = {*excused, *state.failures.switches}, self.expected.layout
        away.update(name for name in self._bare if name in state.gscs and state.gscs[name].state == "drained")
        if self._settled and not state.converged:
            yield Counterexample("routing does not converge", source=min(state.unstable))
        causes = Causes(state, self.expected, Sources())
        spared = only_through(excused, self._exchanges)
        gone = self.expected.gone_with(away) | (layout.under(spared.offered) - layout.ours)
        if self._static:
            gone |= union([static_routes.gone_with(end, away) for end in self._ends]) - layout.ours
        always = state.forwarding.answers("always")
        for name, wanted in self._delivered.items():
            if always.get(name) is self._enough[name] or name in away:
                continue
            if name not in always:
                yield Counterexample(f"{name} is not running", source=name)
            elif wanted <= always[name]:
                self._enough[name] = always[name]
            elif lost := wanted - always[name] - gone:
                yield causes.lost(name, lost.min())
        yield from self._cut_peers(state, away, gone, spared, causes)
        yield from self._loops(state, causes)
        yield from self._leaks(state, causes)
        yield from self._shortfalls(state, away, gone, causes)
        yield from self._narrowings(state, causes)

    def _cut_peers(
        self, state: Network, away: set[str], gone: Bits, spared: Exchange, causes: Causes
    ) -> Iterator[Counterexample]:
        now = exchanges(state)
        for (name, _), each in now.items():
            if name not in away and (dropped := (each.dropped & self._inbound) - gone):
                fault = causes.lost(name, dropped.min())
                yield replace(fault, summary=f"an external peer sends to {name}, and {fault.summary}")
        left = combined(now.values())
        for lost in self._announced - left.delivered - gone - spared.delivered:
            yield Counterexample(f"no external peer has a way to {causes.named(lost)}")
        for lost in self._offered - left.offered - spared.offered:
            yield Counterexample(f"no external peer that may announce {state.space.text(lost)} is in use")

    def _leaks(self, state: Network, causes: Causes) -> Iterator[Counterexample]:
        fibs = state.forwarding.fibs
        for index, (name, forbidden, requirement) in enumerate(self._isolated):
            if (fib := fibs.get(name)) is self._unrouted[index] or fib is None:
                continue
            if not fib.forwards(forbidden):
                self._unrouted[index] = fib
            elif leaks := leaking(state, name, forbidden):
                yield causes.breached(name, leaks.min(), requirement)

    def _loops(self, state: Network, causes: Causes) -> Iterator[Counterexample]:
        everything = self.expected.layout.everything
        total = len(everything)
        looping = {
            n: everything - ok for n, ok in state.forwarding.answers("ends").items() if len(ok) < total
        }
        if looping:
            known = [everything - ok for end in self._ends for ok in end.forwarding.answers("ends").values()]
            old = union(known)
            for name, destinations in looping.items():
                if fresh := destinations - old:
                    yield causes.lost(name, fresh.min(), loop=True)

    def _shortfalls(
        self, state: Network, away: set[str], gone: Bits, causes: Causes
    ) -> Iterator[Counterexample]:
        for meter, floors, requirement in self._floors:
            for name, speeds in meter.measure(state).items():
                for have, floor, destinations in capacity.short_of(speeds, floors.get(name, [])):
                    if name not in away and (short := destinations - gone):
                        yield causes.short(name, short.min(), have, floor, requirement, meter)

    def _narrowings(self, state: Network, causes: Causes) -> Iterator[Counterexample]:
        for name, widths in self._widths.items():
            if (fib := state.forwarding.fibs.get(name)) and fib is not self._wide_enough.get(name):
                for _, _, destinations in capacity.shortfalls(fib, widths):
                    yield Counterexample(f"{name} loses a path to {causes.named(destinations.min())}", name)
                    return
                self._wide_enough[name] = fib
