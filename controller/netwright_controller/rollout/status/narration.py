"""A rollout's events in words, as they happen."""

from netwright_compiler.base.listing import counted, some
from netwright_compiler.cabling import in_words
from netwright_controller.deployments import cautions, events, last_start, read_records
from netwright_controller.planning.plan import Wave
from netwright_controller.rollout.plans import Proposal, load_proposal
from netwright_controller.store import Record, Store

_LINES = 10  # of a work order; a rollout that pauses for it prints it whole


class Narrator:
    def __init__(self, store: Store, target: str) -> None:
        self._store = store
        self._target = target
        self._loaded: Proposal | None = None
        self._confirmed = False  # so that the next health check is the one after baking

    def lines(self, record: Record) -> list[str]:
        """Empty for an event that is of no interest to an operator."""
        match happened := record.event:
            case events.Started():
                plan = self._loaded = load_proposal(self._store, happened.plan)
                size = f"{counted(len(plan.switches), 'switch')} in {counted(len(plan.plan.waves), 'wave')}"
                digest, records = happened.plan[:12], read_records(self._store, happened.origin)
                title = f"Rolling out change {happened.change} to {self._target}: {size} (plan {digest})"
                return [title, *(f"  caution: {each}" for each in cautions(records))]
            case events.Resumed():
                return [
                    f"{record.actor.name} took over the rollout of change {happened.change} to {self._target}"
                ]
            case events.WaveStarted():
                return [
                    self._wave(happened),
                    *(f"  fault from before: {fault}" for fault in happened.faults[:5]),
                ]
            case events.ClearAsked():
                return [f"Asking the scheduler to clear {some(list(happened.hosts))}"]
            case events.HostsReleased():
                return [f"The scheduler has released {some(happened.hosts)}"]
            case events.WorkOrdered():
                wave = self._waves()[happened.wave - 1]
                items = wave.undo_work if happened.back else wave.work
                more = [f"  and {len(items) - _LINES:,} more"] if len(items) > _LINES else []
                title = f"Work order for {'undoing ' if happened.back else ''}wave {happened.wave}:"
                return [title, *(f"  {in_words(item)}" for item in items[:_LINES]), *more]
            case events.WorkDone(check=events.Check() as check):
                return [f"  {check.name}: {check.result}: {check.detail}"]
            case events.ConfirmAnnounced():
                self._confirmed = True
            case events.CommitAnswered():
                self._confirmed = False
                return [f"  {error}" for error in happened.errors[:5]]
            case events.HealthChecked():
                passed = [check.name for check in happened.checks if check.result == "pass"]
                others = [
                    f"  {c.name}: {c.result}: {c.detail}" for c in happened.checks if c.result != "pass"
                ]
                when = " after baking" if self._confirmed else ""
                return [*([f"  passed{when}: {', '.join(passed)}"] if passed else []), *others]
            case events.RollbackStarted():
                return ["Turning back"]
        return []

    def _waves(self) -> tuple[Wave, ...]:
        if self._loaded is None:
            start = last_start(self._store, self._target)
            assert start is not None and isinstance(start.event, events.Started)
            self._loaded = load_proposal(self._store, start.event.plan)
        return self._loaded.plan.waves

    def _wave(self, started: events.WaveStarted) -> str:
        waves = self._waves()
        wave = waves[started.wave - 1]
        what = f"{wave.action}{' canary' if wave.canary else ''} {some(wave.switches)}"
        return f"{'Undoing wave' if started.back else 'Wave'} {started.wave}/{len(waves)}: {what}"
