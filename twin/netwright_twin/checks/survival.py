"""Any one link, switch or block may fail. This is redundancy, so it is judged with drains lifted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from itertools import chain, islice, repeat, zip_longest

from msgspec.structs import replace

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.listing import counted
from netwright_compiler.model import Requirement
from netwright_twin.analysis import failures, outside, static_routes
from netwright_twin.analysis.expectations import Demand, leaking
from netwright_twin.analysis.failures import EVERY_FAILURE_UP_TO, Case, Kind
from netwright_twin.analysis.symmetry.tie_breaks import Cut
from netwright_twin.checks.base import EXAMPLES, Check, CheckContext, View
from netwright_twin.checks.delivery import inbound
from netwright_twin.checks.routes import valleys
from netwright_twin.engine import Network, Peer
from netwright_twin.engine.prefixes import Bits, union
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import CheckResult, Counterexample

_TRIED_FOR_A_NOTE = 48
_JOBS = 32  # each carries the whole network to its worker

State = tuple[Network, Network | None]
"""A state that was judged, and the one with nothing down that it came from."""


class Trials:
    """Reports only the faults that a failure causes. The other checks report those that `base` has."""

    def __init__(self, context: CheckContext, base: View, kind: Kind) -> None:
        self.context, self.base = context, context.narrowed(base)
        self.base.predicted.forwarding.answers("always")  # so that each failure has something to start from
        declared = context.expected.declared("reachable")
        self._strict = [d for d in declared if d.requirement and d.requirement.despite == kind]
        self._scenarios = outside.scenarios(self.base.predicted)[1:]
        self._rivals = outside.rivals(self.base.predicted)
        self._steered = static_routes.destinations(self.base.predicted)

    @cached_property
    def _peer_views(self) -> list[View]:
        networks = [self.base.predicted.with_peers(announcing) for announcing in self._scenarios]
        for network in networks:
            network.forwarding.answers("always")
        return [View(network, network) for network in networks]

    def run(self, case: Case) -> tuple[Counterexample | None, list[State]]:
        """The first fault, and the states that were looked at for one."""
        context = self.context
        view = context.look(self.base.predicted.changed(failures=case.failures))
        states: list[State] = [(view.network, self.base.network)]
        fault = next(self._faults(self.base, view), None)
        if fault is None and self._scenarios and not context.observer and self._may_follow_peers(view):
            for base in self._peer_views:
                network = base.network.changed(failures=case.failures)
                states += [(base.network, self.base.network), (network, base.network)]
                if fault := next(self._faults(base, View(network, network)), None):
                    break
        return fault and replace(fault, failure=case.label), states

    def sweep(self, cases: Iterable[Case]) -> Iterator[Counterexample]:
        return filter(None, (self.run(case)[0] for case in cases))

    def _may_follow_peers(self, view: View) -> bool:
        """Traffic that our own routes deliver takes no notice of a shorter route from outside."""
        expected = self.context.expected
        if self._rivals or expected.policy_isolations or self._steered:
            return True
        lost = self._losses(self.base, view, [*self._strict, expected.default])
        return any(True for _ in lost) or bool(self._inbound_lost(self.base, view))

    def cost_of_drains(self, case: Case) -> Counterexample | None:
        """A loss that the undrained design does not have."""
        context, network = self.context, self.base.network.changed(failures=case.failures)
        view = View(network, network)
        for name, lost, _ in self._losses(self.base, view, context.expected.reachable):
            undrained = context.narrowed(context.design).network.changed(failures=case.failures)
            if lost := lost & undrained.forwarding.answers("always")[name]:
                return replace(context.causes(view).lost(name, lost.min()), failure=case.label)
            break
        return None

    def _losses(
        self, base: View, view: View, demands: Iterable[Demand]
    ) -> Iterator[tuple[str, Bits, Requirement | None]]:
        """What is demanded and delivered in `base` but not in `view`, between switches that remain."""
        away = base.away | view.network.failures.switches
        gone = self.context.expected.gone_with(away)
        was, now = (each.network.forwarding.answers("always") for each in (base, view))
        for wanted, requirement in demands:
            for name, bits in wanted.items():
                if name in away or now[name] is was[name] or bits <= now[name]:
                    continue
                if lost := (bits - now[name] - gone) & was[name]:
                    yield name, lost, requirement

    def _inbound_lost(self, base: View, view: View) -> list[tuple[Peer, Bits, Bits]]:
        """What each peer sends and the failure loses, and which of that arrives by another of its cables."""
        was, now = (each.network.forwarding.answers("always") for each in (base, view))
        sent, routers = inbound(self.context, view), defaultdict[str, list[Bits]](list)
        for (name, port), bits in sent.items():
            routers[view.network.nodes[name].ports[port].peer].append(bits & now[name])
        return [
            ((name, port), lost, lost & union(routers[view.network.nodes[name].ports[port].peer]))
            for (name, port), bits in sent.items()
            if (lost := (bits - now[name]) & was[name])
        ]

    def _faults(self, base: View, view: View) -> Iterator[Counterexample]:
        context = self.context
        if base.converged and not view.converged:
            yield Counterexample("routing does not converge")
        expected, causes, forwarding = context.expected, context.causes(view), view.network.forwarding
        for name, lost, requirement in self._losses(base, view, self._strict):
            yield causes.lost(name, lost.min(), requirement)
        dynamic: Network | None = None
        for name, lost, _ in self._losses(base, view, [expected.default]):
            if looping := lost - forwarding.answers("ends")[name]:
                yield causes.lost(name, looping.min(), loop=True)
            if partly := leaking(view.network, name, lost):
                yield causes.lost(name, partly.min())
            if steered := lost & self._steered:
                # The traffic is not cut off if the routing protocols alone would have found a way.
                dynamic = dynamic or static_routes.removed(view.predicted)
                if holes := steered & dynamic.forwarding.answers("always")[name]:
                    yield causes.lost(name, holes.min())
        for name in view.network.static.tables if self._steered else ():
            was, now = (each.network.forwarding.answers("ends")[name] for each in (base, view))
            if looping := (self._steered & was) - now:
                yield causes.lost(name, looping.min(), loop=True)
        for peer, lost, otherwise in self._inbound_lost(base, view):
            looping = lost - forwarding.answers("ends")[peer[0]]
            if misrouted := looping | otherwise | leaking(view.network, peer[0], lost):
                yield causes.inbound_lost(peer, misrouted.min())
        for wanted, requirement in expected.policy_isolations:
            for name, forbidden in wanted.items():
                leaks = leaking(view.network, name, forbidden)
                if leaks and (leaks := leaks - leaking(base.network, name, leaks)):
                    yield causes.breached(name, leaks.min(), requirement)
        too_small = next(context.path_mtu.faults(view.network, base.away), None)
        if too_small and not any(context.path_mtu.faults(base.network, base.away)):
            yield causes.too_small(*too_small)
        if context.model.tiers and not view.network.announcing:
            old = base.network.forwarding.fibs
            moved = [name for name, fib in forwarding.fibs.items() if fib is not old[name]]
            for fault in valleys(context, view, moved):
                if not any(valleys(context, base, [fault.source])):
                    yield fault


class Survival(Check):
    """`despite` demands full delivery. Without it a failure may cut traffic off, but not misroute it."""

    def __init__(self, kind: Kind) -> None:
        self.kind, self.name = kind, f"survives-{kind}"

    def applies(self, subject: Subject) -> bool:
        declared = any(requirement.despite == self.kind for requirement in subject.model.requirements)
        return declared or self.kind != "one-domain" or bool(failures.domains(subject.model))

    def run(self, context: CheckContext) -> CheckResult:
        cases = failures.every(self.kind, context.model, context.design.predicted.nodes)
        if not cases:
            return self.not_run("the network has no such part")
        if not context.design.predicted.converged:
            return self.not_run("routing does not settle even with nothing down")
        if context.observer:
            return self._sample(context, cases)
        result = self._prove(context, cases)
        if context.lifted and context.actual.converged and result.result == "pass":
            self._report_cost_of_drains(context)
        return self.unless_peers_sampled(result, context.narrowed(context.design).network)

    def _prove(self, context: CheckContext, cases: list[Case]) -> CheckResult:
        total = counted(len(cases), "failure")
        if not (context.exhaustive or _few(context, cases)):
            tried: dict[Case, set[Cut]] = {}
            trials = Trials(context, context.design, self.kind)
            examples = tuple(islice(_by_symmetry(trials, cases, tried), EXAMPLES))
            how = "until it failed" if len(examples) == EXAMPLES else "one of each class"
            return self.verdict(examples, f"by symmetry, {len(tried):,} of {total}: {how}")
        if context.executor:
            subject = Subject(
                context.model, dict(context.design.predicted.gscs), sources=context.subject.sources
            )
            size = -(-len(cases) // _JOBS)
            shares = [cases[start : start + size] for start in range(0, len(cases), size)]
            found = context.executor.map(_sweep_apart, repeat(subject), repeat(self.kind), shares)
            return self.verdict([fault for faults in found for fault in faults], f"all {total}")
        return self.verdict(Trials(context, context.design, self.kind).sweep(cases), f"all {total}")

    def _sample(self, context: CheckContext, cases: list[Case]) -> CheckResult:
        """An outside engine has time for a few failures. They can show a fault, but not its absence."""
        assert context.observer
        real, most = set(context.observer.switches), context.observer.scenarios
        chosen = [case for case in cases if real.issuperset(case.switches)]
        if len(chosen) > most:
            chosen = _varied(context.built_in, context.built_in.design, chosen, set(context.changed))[:most]
        total = counted(len(cases), "failure")
        scope = f"all {total}" if len(chosen) == len(cases) else f"a sample of {len(chosen)} of {total}"
        seen = self.verdict(Trials(context, context.design, self.kind).sweep(chosen), scope)
        if seen.result == "fail" or len(chosen) == len(cases):
            return seen
        if found := self._prove(context.built_in, cases).counterexamples:
            return self.verdict(found, f"found by the built-in engine, beyond {scope}")
        return self.not_run(f"only {scope}, with no fault; the built-in engine finds none in any")

    def _report_cost_of_drains(self, context: CheckContext) -> None:
        cases = failures.every(self.kind, context.model, context.actual.network.nodes)
        if not _few(context, cases):
            cases = _varied(context, context.actual, cases, context.lifted.keys())[:_TRIED_FOR_A_NOTE]
        trials = Trials(context, context.actual, self.kind)
        if fault := next(filter(None, map(trials.cost_of_drains, cases)), None):
            context.notes.append(f"drains cost redundancy: with {fault.failure} down too, {fault.summary}")


def _few(context: CheckContext, cases: list[Case]) -> bool:
    return len(cases) * len(context.design.network.nodes) <= EVERY_FAILURE_UP_TO


def _varied(context: CheckContext, view: View, cases: list[Case], first: Set[str]) -> list[Case]:
    """One failure of each class. Any first few cover the switches in `first`, then the most roles."""
    leaders = [
        next((c for c in members if not first.isdisjoint(c.switches)), members[0])
        for members in context.symmetry(view).classes(cases)
    ]
    by_roles: dict[frozenset[str], list[Case]] = defaultdict(list)
    for case in sorted(leaders, key=lambda case: first.isdisjoint(case.switches)):
        by_roles[frozenset(view.network.gscs[name].role for name in case.switches)].append(case)
    return list(filter(None, chain.from_iterable(zip_longest(*by_roles.values()))))


def _by_symmetry(trials: Trials, cases: list[Case], tried: dict[Case, set[Cut]]) -> Iterator[Counterexample]:
    """`tried` gains each failure that is tried, with the cuts under which it stands for its class."""
    symmetry, faults = trials.context.symmetry(trials.context.design), dict[Case, Counterexample]()

    def attempt(case: Case, alone: bool) -> set[Cut]:
        fault, states = trials.run(case)
        if fault:
            faults[case] = fault
        return set() if fault or alone else set().union(*(symmetry.cuts(*each) for each in states))

    classes = symmetry.settled(cases, symmetry.cuts(trials.base.network), attempt, tried)
    return (faults[leader] for leader, _ in classes if leader in faults)


def _sweep_apart(subject: Subject, kind: Kind, cases: list[Case]) -> list[Counterexample]:
    with collector_paused():
        context = CheckContext(subject)
        return list(islice(Trials(context, context.actual, kind).sweep(cases), EXAMPLES))
