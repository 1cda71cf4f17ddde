"""Carries a started rollout to an end: completed, rolled back, or paused with no commit of ours pending."""

from collections.abc import Collection

from msgspec.structs import replace

from netwright_compiler.base.errors import NetwrightError
from netwright_compiler.base.listing import some
from netwright_controller.deployments import LeaseLost, events, write_records
from netwright_controller.deployments.events import Deployment
from netwright_controller.rollout import technician
from netwright_controller.rollout.execute import recovery
from netwright_controller.rollout.execute.batch import Batch, save
from netwright_controller.rollout.execute.rollback import waves_to_undo
from netwright_controller.rollout.execute.run import RollBack, Run, Stop
from netwright_controller.rollout.execute.steps import check_all_switches
from netwright_controller.rollout.execute.waves import Waves
from netwright_controller.store import Corrupt, StoreError

_RESTORES = 2  # tries at undoing one wave


def execute(run: Run) -> None:
    with run.switches:
        executor = _Executor(run)
        while (stop := executor.attempt()) and not executor.pause(stop):
            pass


class _Executor:
    def __init__(self, run: Run) -> None:
        self._run, self._progress, self._positions = run, run.progress, run.positions
        self._waves = Waves(run)

    def attempt(self) -> Stop | None:
        """Runs the rollout to its end, or returns what stopped it."""
        run = self._run
        try:
            if not run.progress.rollback:
                try:
                    self._forward()
                    return None
                except RollBack as why:
                    run.record(events.RollbackStarted(*run.about, why.code, run.switches.redact(why.reason)))
            self._roll_back()
        except Stop as stop:
            return stop
        except (LeaseLost, StoreError, Corrupt):
            # Nothing more can be announced, so nothing more is done: the switches' timers take over.
            raise
        except NetwrightError as error:
            return Stop(error.code, run.switches.redact(error.message), error.help)
        return None

    def pause(self, stop: Stop) -> bool:
        """False if an abort was requested meanwhile. We carry it out, since the requester may have left."""
        run, progress, reason = self._run, self._progress, stop.reason
        recovery.settle(run, list(progress.in_flight), wait=False)
        if not (progress.touched or progress.ordered) and stop.code != "paused" and not stop.before_wave:
            try:
                self._waves.scheduler.release_all()
            except (Stop, RollBack) as error:
                reason += f"; hosts may still be held, as {error.reason}"
            run.record(events.Withdrawn(*run.about, progress.started.before, stop.code, reason, stop.help))
            return True
        if unsure := list(progress.in_flight):
            reason += f"; a commit may still be pending on {some(unsure)}"
        target = f"--target {run.context.name}"
        rest = " undoing it" if progress.rollback else f", and `netwright abort {target}` goes back"
        help = stop.help or f"`netwright resume {target}` goes on{rest}"
        while progress.rollback or not progress.abort_asked_by:
            if run.try_record(events.Paused(*run.about, stop.code, reason, help, stop.before_wave)):
                return True
        return False

    def _forward(self) -> None:
        run, sequence, progress = self._run, self._run.sequence, self._progress
        run.tick()
        wanted = run.context.changes.snapshot(run.change).gscs.digests
        away = sequence.quarantined | sequence.outgoing.keys()
        finals = {switch: run.gsc(switch, -1) for switch in wanted if switch not in away}
        run.context.report("preparing the target", 0, 1)
        technician.prepare(run.context, sequence, finals)
        run.context.target.set_up_hosts(run.context.changes.snapshot(run.change))
        known = {s for s, at in self._positions.items() if at.touched or at.seen.switch} | progress.repair
        self._read_back(sorted(known - away))
        check_all_switches(run)
        while number := self._next_wave():
            self._require_clearance(number)
            self._waves.forward(number)
        everyone = [switch for switch in sequence.versions if switch not in sequence.quarantined]
        self._read_back(everyone)
        if behind := [switch for switch in everyone if not self._positions[switch].at(sequence.last(switch))]:
            raise Stop("switch-changed", f"{some(behind)} went back to an earlier config")
        self._waves.scheduler.release_all()

        parts: dict[str, bytes] = {}
        records = sequence.if_completed(run.context.gscs, set(wanted))
        quarantined = (record for record in records.values() if record.quarantined)
        stale = {v.change for each in quarantined for v in (each.runs, *each.unfinished_steps)} - {0}
        deployment = Deployment(
            run.change,
            write_records(records, parts),
            tuple(sorted({run.change, *stale})),
            tuple(n for n in progress.started.before.rolled_back if n not in sequence.proposal.carries),
        )
        run.announce(events.Completed(*run.about, deployment), parts)

    def _read_back(self, switches: Collection[str]) -> None:
        """The rollout goes on only if each of these switches is on a known step, and has saved it."""
        recovery.settle(self._run, switches, wait=True)
        if broken := [s for s in switches if self._positions[s].seen.state == "half-applied"]:
            raise RollBack("half-applied", f"{some(broken)} applied part of a config")
        if any(self._positions[s].seen.state == "edited" for s in self._progress.repair):
            self._require_open()
        self._repair(switches)
        if unknown := [switch for switch in switches if not self._positions[switch].is_known]:
            raise recovery.stop_for(self._run, unknown)
        self._save(switches)

    def _next_wave(self) -> int:
        """A switch that has rebooted into an earlier config makes a wave due again."""
        for number, steps in self._run.sequence.step_numbers.items():
            behind = (self._positions[switch].seen.step < step for switch, step in steps.items())
            if number not in self._progress.passed or any(behind):
                return number
        return 0

    def _require_clearance(self, number: int) -> None:
        """A closed window stops the rollout before a wave, and so may the first wave in another building."""
        run, waves = self._run, self._run.sequence.waves
        self._require_open()
        here = waves[number].building
        last = next(filter(None, (waves[n].building for n in range(number - 1, 0, -1))), here)
        asks = run.rules.pause_between_buildings and not run.progress.started.emergency
        if asks and here not in ("", last) and number not in run.progress.cleared:
            raise Stop("next-building", f"wave {number} goes on from {last} to {here}", before_wave=number)

    def _require_open(self) -> None:
        if not self._progress.started.emergency and (shut := self._run.context.closed()):
            raise Stop(*shut)

    def _roll_back(self) -> None:
        run, sequence, progress = self._run, self._run.sequence, self._progress
        touched = progress.touched
        run.context.target.set_up_hosts(run.context.changes.snapshot(progress.started.before.change))
        recovery.settle(run, touched, wait=True)
        self._repair(touched)
        if progress.wave and any(self._positions[switch].seen.step for switch in touched):
            self._waves.await_recovery(progress.wave)
        for number in waves_to_undo(run):
            for _ in range(_RESTORES):
                numbers = sequence.step_numbers[number].items()
                if steps := {s: step - 1 for s, step in numbers if self._positions[s].at(step)}:
                    self._waves.back(number, steps)
                    self._repair(steps)
            self._waves.undo_work(number)
        touched = [switch for switch in touched if self._positions[switch].touched]
        recovery.settle(run, touched, wait=True)
        if stuck := [switch for switch in touched if not self._positions[switch].at(0)]:
            raise self._stuck(stuck)
        self._save(touched)
        self._waves.scheduler.release_all()

        before, parts = progress.started.before, dict[str, bytes]()
        failed = sequence.proposal.carries if touched or progress.ordered else ()
        deployment = replace(
            before,
            switches=write_records(sequence.if_undone(run.store), parts),
            rolled_back=tuple(sorted({*before.rolled_back, *failed})),
        )
        run.record(events.RolledBack(*run.about, deployment), parts)

    def _repair(self, switches: Collection[str]) -> None:
        """Restores the last known step where our commit broke off, or the operator agreed to lose an edit."""
        for seen in [self._positions[s].seen for s in switches if not self._positions[s].flight]:
            agreed = seen.state == "edited" and seen.switch in self._progress.repair
            if agreed or seen.state == "half-applied":
                Batch(self._run, {seen.switch: seen.step}, restoring=True).apply(lambda *_: None)

    def _save(self, switches: Collection[str]) -> None:
        run, positions = self._run, self._positions
        ours = (s for s in switches if positions[s].touched or run.sequence.initial[s].kind == "ours")
        if not (unsaved := tuple(s for s in ours if positions[s].seen.unsaved)):
            return

        def keep(switch: str) -> events.Observation:
            seen = recovery.read_switch(run, switch, reading := run.read(switch))
            return replace(seen, unsaved=seen.state != "known" or not save(run, switch, reading.config))

        run.announce(events.SaveAnnounced(*run.about, unsaved))
        seen, _ = run.switches.each("saving", unsaved, keep, run.keep_lease)
        recovery.record_observations(run, seen.values(), {})
        if failed := [switch for switch in unsaved if positions[switch].seen.unsaved]:
            raise Stop("not-saved", f"the startup config could not be saved on {some(failed)}")

    def _stuck(self, switches: Collection[str]) -> Stop:
        seen = {s: self._positions[s].seen for s in switches}
        on = {s: self._run.sequence.versions[s][seen[s].step].step or "its old config" for s in seen}
        reasons = [seen[s].detail or f"{s} is still on {on[s]}" for s in seen]
        target, deployed = f"--target {self._run.context.name}", self._progress.started.before.change
        return Stop(
            "rollback-failed",
            f"not every switch could be restored: {some(reasons, '; ')}",
            f"mend the cause, then `netwright resume {target}` (--repair SWITCH overwrites a hand edit); "
            f"to go on without a switch, `netwright rollout {deployed or 'CHANGE'} {target} "
            "--quarantine SWITCH --adopt '*'`",
        )
