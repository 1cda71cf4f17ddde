"""Any one link, switch or block may fail. This is redundancy, so it is judged with drains lifted."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat

from msgspec.structs import replace

from netwright_compiler.collector import collector_paused
from netwright_compiler.listing import counted
from netwright_compiler.model import Requirement
from netwright_twin import failures
from netwright_twin.checks.base import EXAMPLES, Check
from netwright_twin.checks.routes import valleys
from netwright_twin.engine.prefixes import Bits
from netwright_twin.expectations import Demand, leaking
from netwright_twin.failures import Case, Kind
from netwright_twin.observer import Subject
from netwright_twin.report import CheckResult, Counterexample
from netwright_twin.scene import Scene, View

# A failure costs about a visit to each switch. Up to this many visits all are tried, then one of a class.
EVERY_FAILURE_UP_TO = 4000
MOST_CLASSES = 48
_JOBS = 32  # each carries the whole network to its worker


class Survival(Check):
    """`despite` demands full delivery. Without it a failure may cut traffic off, but not misroute it."""

    def __init__(self, kind: Kind) -> None:
        self.kind, self.name = kind, f"survives-{kind}"

    def applies(self, subject: Subject) -> bool:
        declared = any(requirement.despite == self.kind for requirement in subject.model.requirements)
        return declared or self.kind != "one-domain" or bool(failures.domains(subject.model))

    def run(self, scene: Scene) -> CheckResult:
        cases, scope = self._choose(scene, scene.design)
        if not cases:
            return self.not_run(scope)
        if scene.executor and not scene.observer:
            subject = Subject(scene.model, dict(scene.design.predicted.gscs), sources=scene.subject.sources)
            size = -(-len(cases) // _JOBS)
            shares = [cases[start : start + size] for start in range(0, len(cases), size)]
            found = scene.executor.map(_sweep_apart, repeat(subject), repeat(self.kind), shares)
            result = self.verdict([fault for faults in found for fault in faults], scope)
        else:
            result = self.verdict(_sweep(scene, scene.design, self.kind, cases), scope)
        if scene.lifted and not scene.observer and result.result == "pass":
            self._report_cost_of_drains(scene)
        return result

    def _choose(self, scene: Scene, base: View) -> tuple[list[Case], str]:
        network, observer = base.predicted, scene.observer
        cases = failures.every(self.kind, scene.model, network.nodes)
        total = counted(len(cases), "failure")
        if not cases:
            return [], "the network has no such part"
        if observer:
            real, most = set(observer.switches), observer.scenarios
            cases = [case for case in cases if real.issuperset(case.switches)]
            if not cases or not most:
                return [], "this engine tries no such failure here"
        elif scene.exhaustive or len(cases) * len(network.nodes) <= EVERY_FAILURE_UP_TO:
            return cases, f"all {total}"
        else:
            most = MOST_CLASSES
        chosen = list(failures.representatives(cases, scene.classes(network), network, set(scene.changed)))
        if observer or len(chosen) > most:
            return chosen[:most], f"a sample of {len(chosen[:most])} of {total}"
        return chosen, f"by symmetry, {len(chosen)} of {total}: one of each class"

    def _report_cost_of_drains(self, scene: Scene) -> None:
        cases, _ = self._choose(scene, scene.actual)
        for fault in islice(_sweep(scene, scene.actual, self.kind, cases, demand_all=True), 1):
            scene.notes.append(f"drains cost redundancy: with {fault.failure} down too, {fault.summary}")


def _sweep_apart(subject: Subject, kind: Kind, cases: list[Case]) -> list[Counterexample]:
    with collector_paused():
        scene = Scene(subject)
        return list(islice(_sweep(scene, scene.actual, kind, cases), EXAMPLES))


def _sweep(
    scene: Scene, base: View, kind: Kind, cases: Iterable[Case], *, demand_all: bool = False
) -> Iterator[Counterexample]:
    """The first fault after each failure. `demand_all` demands whatever the undrained design survives."""
    base = scene.narrowed(base)
    base.predicted.forwarding.answers("always")  # so that each failure has something to start from
    for case in cases:
        view = scene.look(base.predicted.changed(failures=case.failures))
        faults = _drain_costs(scene, base, view, case) if demand_all else _faults(scene, base, view, kind)
        for fault in islice(faults, 1):
            yield replace(fault, failure=case.label)


def _drain_costs(scene: Scene, base: View, view: View, case: Case) -> Iterator[Counterexample]:
    for name, lost, _ in _losses(scene, base, view, scene.expected.reachable):
        undrained = scene.narrowed(scene.design).network.changed(failures=case.failures)
        if lost := lost & undrained.forwarding.answers("always")[name]:
            yield scene.causes(view).lost(name, lost.min())
        return


def _losses(
    scene: Scene, base: View, view: View, demands: Iterable[Demand]
) -> Iterator[tuple[str, Bits, Requirement | None]]:
    """What is demanded and delivered in `base` but not in `view`, between switches that are still there."""
    away = view.away
    gone = scene.expected.gone_with(away)
    was, now = (each.network.forwarding.answers("always") for each in (base, view))
    for wanted, requirement in demands:
        for name, bits in wanted.items():
            if name in away or now[name] is was[name] or bits <= now[name]:
                continue
            if lost := (bits - now[name] - gone) & was[name]:
                yield name, lost, requirement


def _faults(scene: Scene, base: View, view: View, kind: Kind) -> Iterator[Counterexample]:
    """Only what the failure brings: a fault of `base` is for the other checks to report."""
    if base.converged and not view.converged:
        yield Counterexample("routing does not converge")
    expected, causes, forwarding = scene.expected, scene.causes(view), view.network.forwarding
    strict = [d for d in expected.declared("reachable") if d.requirement and d.requirement.despite == kind]
    for name, lost, requirement in _losses(scene, base, view, strict):
        yield causes.lost(name, lost.min(), requirement)
    for name, lost, _ in _losses(scene, base, view, [expected.default]):
        if looping := lost - forwarding.answers("ends")[name]:
            yield causes.lost(name, looping.min(), loop=True)
        if partly := leaking(view.network, name, lost):
            yield causes.lost(name, partly.min())
    for wanted, requirement in expected.fences:
        for name, forbidden in wanted.items():
            if (leaks := leaking(view.network, name, forbidden)) and not leaking(base.network, name, leaks):
                yield causes.breached(name, leaks.min(), requirement)
    if scene.model.tiers:
        old = base.network.forwarding.fibs
        moved = [name for name, fib in forwarding.fibs.items() if fib is not old[name]]
        for fault in valleys(scene, view, moved):
            if not any(valleys(scene, base, [fault.source])):
                yield fault
