"""Applies or undoes one wave: a check against the network as it is now, its batches, and health checks."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial

import msgspec
from msgspec.structs import replace

from netwright_compiler.base.listing import some
from netwright_controller.deployments import add_part, events
from netwright_controller.deployments.events import Check
from netwright_controller.planning import PreflightCheck, Unsafe, ends_of
from netwright_controller.planning.plan import PushConfig, Wave
from netwright_controller.rollout import health
from netwright_controller.rollout.execute import recovery
from netwright_controller.rollout.execute.batch import Batch
from netwright_controller.rollout.execute.hands import Hands
from netwright_controller.rollout.execute.monitor import Batches, Monitor
from netwright_controller.rollout.execute.run import RollBack, Run, Stop
from netwright_controller.rollout.execute.scheduler import Scheduler
from netwright_controller.rollout.health import Baseline
from netwright_twin.engine import Failures
from netwright_twin.transitions import Declared

_RETRY_SECONDS = 2.0


class Waves:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._model = cache(lambda change: run.context.changes.snapshot(change).model)
        self._checks: dict[int, PreflightCheck] = {}
        self._parts: dict[int, list[Wave]] = {}  # by wave, where the preflight check has split it again
        self.scheduler = Scheduler(run, lambda: (self._monitor.network(), self._model(run.change)))

    def forward(self, number: int) -> None:
        run, positions, numbers = self._run, self._run.positions, self._run.sequence.step_numbers[number]
        steps = {switch: max(step, positions[switch].seen.step) for switch, step in numbers.items()}
        left = {switch: step for switch, step in steps.items() if positions[switch].seen.step < step}
        down = self._get_ready(number, left, back=False)
        hands = Hands(run, number, back=False)
        if hands.replace_switches():
            down = self._await_safe(number, left, back=False)
        if len(left) < len(steps) and number in run.progress.baselines:
            # A new baseline would excuse whatever the part that is already applied has broken.
            baseline = self._recorded_baseline(number)
        elif failing := _failed(self._monitor.commands("before", number, steps)):
            raise Stop("failing-before", f"before wave {number}, {some(failing, '; ')}", "mend that first")
        else:
            baseline = self._begin(number, left, down)

        judge = partial(self._judge, number, baseline, "committed")
        if hands.is_due:
            judge = partial(self._judge_before_recabling, number, baseline, hands)
        for batch in self._batches(number, left):
            Batch(run, batch, restoring=False).apply(judge)
        if work := run.sequence.waves[number].work:
            baseline = self._recable(number, baseline, hands, resumed=not left)
        bake = 0 if run.progress.started.emergency else run.rules.bake
        if bake or work or len(left) < len(steps):
            run.context.report("baking", 0, 1)
            run.wait(bake)
            self._parts.pop(number, None)
            self._judge(number, baseline, "baked", self._batches(number, steps), float("inf"))
        self.scheduler.release_after(number, number + 1)
        run.record(events.WavePassed(*run.about, number))

    def back(self, number: int, steps: Mapping[str, int]) -> None:
        """Waits for routing to follow, but confirms whatever it finds: there is no better state to go to."""
        run, wave = self._run, self._run.sequence.waves[number]
        baseline = self._begin(number, steps, self._get_ready(number, steps, back=True))
        hands = Hands(run, number, back=True)

        def converge(committed: Batches, until: float) -> None:
            state = self._monitor.state({s: step for batch in committed for s, step in batch.items()})
            expected = health.awaiting(baseline, hands.cables(state), state) if hands.is_due else baseline
            checks, _ = self._monitor.check(wave, committed, expected, until)
            run.record(events.HealthChecked(*run.about, number, tuple(checks)))

        for batch in self._batches(number, steps):
            Batch(run, batch, restoring=True).apply(converge)
        if all(run.positions[switch].at(step) for switch, step in steps.items()) and not hands.is_due:
            self.scheduler.release_after(number, number - 1)

    def undo_work(self, number: int) -> None:
        """Once a wave's configs are restored, waits for its switches and cables to be put back."""
        run, sequence, hands = self._run, self._run.sequence, Hands(self._run, number, back=True)
        # A new switch that cannot be restored is taken out as it is.
        staying = {s: step for s, step in sequence.step_numbers[number].items() if s not in sequence.swapped}
        at = run.positions
        if hands.is_due and all(at[s].is_known and at[s].seen.step < step for s, step in staying.items()):
            self.scheduler.clear(number)
            hands.replace_switches()
            hands.await_cables(self._monitor.state())
            self.scheduler.release_after(number, number - 1)

    def await_recovery(self, number: int) -> None:
        """After timers have undone a wave that reset sessions, those need time before traffic returns."""
        run, wave = self._run, self._run.sequence.waves[number]
        if (wave.links or wave.restarts) and number in run.progress.baselines:
            present = (switch for switch in wave.switches if switch not in run.sequence.outgoing)
            steps = {s: seen.step for s in present if (seen := run.positions[s].seen).state == "known"}
            baseline, state = self._recorded_baseline(number), self._monitor.state()
            cables = [
                *Hands(run, number, back=False).cables(state),
                *Hands(run, number, back=True).cables(state),
            ]
            self._monitor.check(wave, [steps], health.awaiting(baseline, cables, state), float("inf"))

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(self._run, self._model(self._run.change))

    def _get_ready(self, number: int, steps: Mapping[str, int], *, back: bool) -> Failures:
        """Clearing hosts may take an hour, so the network is looked at once more afterwards."""
        down = self._await_safe(number, steps, back=back)
        return self._await_safe(number, steps, back=back) if self.scheduler.clear(number) else down

    def _judge_before_recabling(
        self, number: int, baseline: Baseline, hands: Hands, batches: Batches, until: float
    ) -> None:
        """Judges commits whose cables may be missing. They are confirmed only if that loses no traffic."""
        run, wave = self._run, self._run.sequence.waves[number]
        steps = {switch: step for batch in batches for switch, step in batch.items()}
        cables = hands.cables(state := self._monitor.state(steps))
        # The planner has checked the wave without the links that it disturbs, and with all that it adds.
        disturbed = {*wave.links}
        added = [
            cable
            for cable in cables
            if disturbed.isdisjoint(ends_of(cable)) and {cable.a, cable.b}.isdisjoint(wave.restarts)
            if cable.b in state
        ]
        if missing := hands.inspect(added, state, 0).faults:
            dark = health.awaiting(baseline, missing, state).down
            if self._objection(number, steps, dark, back=False):
                report = hands.inspect(added, state, min(until, run.clock.now() + run.rules.settle))
                if report.faults:
                    hands.order()
                    raise hands.cables_awaited(report)
        self._judge(number, health.awaiting(baseline, cables, state), "committed", batches, until)

    def _recable(self, number: int, baseline: Baseline, hands: Hands, *, resumed: bool) -> Baseline:
        """Waits for the wave's cables. Returns the baseline against which they are to be judged."""
        state, progress = self._monitor.state(), self._run.progress
        cables = hands.await_cables(state) if hands.is_due else hands.cables(state)
        if not (resumed or progress.missing):
            return baseline
        down, _ = self._monitor.survey()
        now, _ = self._monitor.baseline(self._batches(number, self._run.sequence.step_numbers[number]), down)
        due = (cable for cable in cables if progress.missing.isdisjoint(ends_of(cable)))
        return health.after_waiting(baseline, now, due, state)

    def _await_safe(self, number: int, steps: Mapping[str, int], *, back: bool) -> Failures:
        """What is down now. Raises `Stop` if the wave is not safe with that."""
        run, clock = self._run, self._run.clock
        until = clock.now() + run.rules.settle
        while True:
            down, silent = self._monitor.survey()
            if silent and not back:
                recovery.record_observations(run, (), silent)
                raise recovery.stop_for(run, list(silent))
            objection = self._objection(number, steps, down, back=back)
            if objection is None:
                return down
            if clock.now() >= until:
                faults = self._monitor.describe(down)
                causes = f" Down now: {some(faults, '; ')}" if down != Failures() else ""
                raise Stop(
                    "rollback-unsafe" if back else "unsafe-now",
                    f"{'undoing ' if back else ''}wave {number} is not safe now. {objection}.{causes}",
                    f"mend what is down, then `netwright resume --target {run.context.name}`",
                )
            run.wait(_RETRY_SECONDS)

    def _objection(self, number: int, steps: Mapping[str, int], down: Failures, *, back: bool) -> str | None:
        run, sequence = self._run, self._run.sequence
        self._parts.pop(number, None)
        # Only plans of format 1 have waves whose partial states were sampled.
        covered = "sampled" not in sequence.waves[number].checked
        if not steps or (covered and down == sequence.proposal.failures and sequence.is_within(number)):
            return None  # the planner has checked this very state
        goal = 0 if back else -1
        if goal not in self._checks:
            change = (back and sequence.proposal.before.change) or run.change
            deployed = sequence.proposal.before.change
            declared = Declared(self._model(run.change), self._model(deployed) if deployed else None, back)
            self._checks[goal] = PreflightCheck(run.gscs(goal), self._model(change), declared)
        # The twin sees only configs, so a step of any kind is checked as the config that it leaves.
        pushes = tuple(PushConfig(s, sequence.versions[s][step].gsc) for s, step in steps.items())
        parts, state = [replace(sequence.waves[number], steps=pushes)], self._monitor.state()
        # A switch that does not answer may be dead, and may just as well be forwarding.
        for dead in dict.fromkeys((down.switches | sequence.quarantined, sequence.quarantined)):
            try:
                parts = self._checks[goal].check(parts, state, run.context.gscs, replace(down, switches=dead))
            except Unsafe as unsafe:
                return str(unsafe)
        self._parts[number] = parts
        return None

    def _begin(self, number: int, steps: Mapping[str, int], down: Failures) -> Baseline:
        run = self._run
        baseline, faults = self._monitor.baseline(self._batches(number, steps), down)
        parts: dict[str, bytes] = {}
        digest = add_part(msgspec.json.encode(baseline, order="deterministic"), parts)
        news = () if run.progress.rollback else tuple(f for f in faults if f not in run.progress.faults)
        run.announce(events.WaveStarted(*run.about, number, digest, news, bool(run.progress.rollback)), parts)
        return baseline

    def _recorded_baseline(self, number: int) -> Baseline:
        return msgspec.json.decode(self._run.store.get(self._run.progress.baselines[number]), type=Baseline)

    def _batches(self, number: int, steps: Mapping[str, int]) -> list[dict[str, int]]:
        wave, batches = self._run.sequence.waves[number], list[dict[str, int]]()
        size = (len(steps) if wave.together else self._run.rules.batch) or 1
        for part in self._parts.get(number, [wave]):
            names = [switch for switch in part.switches if switch in steps]
            batches += ({s: steps[s] for s in names[at : at + size]} for at in range(0, len(names), size))
        return batches

    def _judge(self, number: int, baseline: Baseline, phase: str, batches: Batches, until: float) -> None:
        run = self._run
        checks, healthy = self._monitor.check(run.sequence.waves[number], batches, baseline, until)
        reasons = [] if healthy else _failed([c for c in checks if c.result == "fail"] or checks)
        if healthy:
            switches = [switch for batch in batches for switch in batch]
            own = self._monitor.commands(phase, number, switches, until - run.clock.now())
            checks, reasons = checks + own, _failed(own)
        run.record(events.HealthChecked(*run.about, number, tuple(checks)))
        if reasons:
            raise RollBack("unhealthy", f"wave {number} failed its health check: {some(reasons, '; ')}")


def _failed(checks: Sequence[Check]) -> list[str]:
    return [
        f"{check.name}{' was not run' if check.result == 'not-run' else ''}: {check.detail}"
        for check in checks
        if check.result != "pass"
    ]
