"""All that is asked about one network's load, each part computed when it is first needed."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from netwright_compiler.base.listing import counted
from netwright_compiler.base.sources import Sources
from netwright_twin.analysis.failures import EVERY_FAILURE_UP_TO, Kind
from netwright_twin.load import reporting
from netwright_twin.load.failures import SingleFailures
from netwright_twin.load.meter import LoadMeter, Loads
from netwright_twin.overlay import Overlay
from netwright_twin.report import Counterexample
from netwright_twin.report.load import FailureLoad, FailureSweep, LoadReport

KINDS: tuple[Kind, ...] = ("one-link", "one-switch")


class Sweep(NamedTuple):
    scope: str
    failures: list[FailureLoad]  # the one with the fullest link first
    overloads: list[Counterexample]  # the worst first


class LoadStudy:
    def __init__(self, actual: Overlay, design: Callable[[], Overlay], sources: Sources, *, exhaustive: bool):
        """Failures are tried on the `design`, in which drains are lifted."""
        assert actual.hosts.model.traffic
        self.traffic, self._sources = actual.hosts.model.traffic, sources
        self._actual, self._design, self._exhaustive = actual, design, exhaustive
        self._meter = LoadMeter(actual.hosts)
        self._sweeps: dict[Kind, Sweep] = {}

    @cached_property
    def loads(self) -> Loads:
        return self._meter.measure(self._actual)

    def faults(self) -> Iterator[Counterexample]:
        """Traffic that is lost, and then the links that are over the limit."""
        yield from reporting.undelivered(self.loads, self._sources)
        traffic = self.traffic
        for hop, _, limit in self.loads.above(traffic.limit, traffic.host_cables) if traffic.limit else ():
            yield reporting.overload(self.loads, hop, limit, self._sources)

    def limit_after(self, kind: Kind) -> int:
        return self.traffic.one_link if kind == "one-link" else self.traffic.one_switch

    @cached_property
    def _failures(self) -> SingleFailures:
        return SingleFailures(self._design(), self._meter)

    def sweep(self, kind: Kind) -> Sweep:
        if kind not in self._sweeps:
            self._sweeps[kind] = self._swept(kind)
        return self._sweeps[kind]

    def _swept(self, kind: Kind) -> Sweep:
        cases, limit = self._failures.cases(kind), self.limit_after(kind)
        few = len(cases) * len(self._design().network.nodes) <= EVERY_FAILURE_UP_TO
        found, overloads = [], []
        for trial in (self._failures.every if few or self._exhaustive else self._failures.by_symmetry)(cases):
            found.append(reporting.failure_load(trial, self.traffic))
            over = trial.loads.above(limit, max(limit, self.traffic.host_cables))
            for hop, percent, most in islice(over, 1 if limit else 0):
                fault = reporting.overload(trial.loads, hop, most, self._sources, trial.case.label)
                overloads.append((percent, fault))
        total = counted(len(cases), "failure")
        scope = (
            f"by symmetry, {len(found):,} of {total}: one of each class"
            if len(found) < len(cases)
            else f"all {total}"
        )
        found.sort(key=lambda each: -each.link.utilization if each.link else 0)
        return Sweep(scope, found, [fault for _, fault in sorted(overloads, key=lambda each: -each[0])])

    def report(self, most: int | None, *, failures: bool) -> LoadReport:
        """With at `most` so many links, cables and failures in each list."""
        sweeps = [(kind, self.sweep(kind)) for kind in KINDS if failures and self._design().network.converged]
        return LoadReport(
            self.traffic.limit or None,
            reporting.fullest(self.loads, most, of_hosts=False),
            reporting.fullest(self.loads, most, of_hosts=True),
            reporting.job_rates(self.loads, self.traffic),
            tuple(FailureSweep(kind, each.scope, _worst(each.failures, most)) for kind, each in sweeps),
        )


def _worst(failures: list[FailureLoad], most: int | None) -> tuple[FailureLoad, ...]:
    """The first few, that with the fullest cable, and each job's worst with and without members cut off."""
    if most is None:
        return tuple(failures)
    failures = _merged(failures)
    chosen = set(range(len(failures))[:most])
    lowest: dict[object, tuple[float, int]] = {}
    for at, failure in enumerate(failures):
        figures: dict[object, float] = {
            (job, job in failure.cut_off): share for job, share in failure.shares.items()
        }
        figures["cable"] = -failure.host_cable.utilization if failure.host_cable else 0
        for key, figure in figures.items():
            lowest[key] = min(lowest.get(key, (figure, at)), (figure, at))
    return tuple(failures[at] for at in sorted(chosen.union(at for _, at in lowest.values())))


def _merged(failures: list[FailureLoad]) -> list[FailureLoad]:
    """One for all that have the same figures, so that a short list shows more than one kind."""
    found: dict[object, FailureLoad] = {}
    for each in failures:
        fullest = (link and link.utilization for link in (each.link, each.host_cable))
        key = *fullest, *each.shares.items(), *each.cut_off.items()
        first = found.get(key)
        found[key] = replace(first, stands_for=first.stands_for + each.stands_for) if first else each
    return list(found.values())
