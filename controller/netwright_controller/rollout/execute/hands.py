"""The part of a wave that people do: orders the work, and reads the switches to see whether it is done.

A switch is replaced before the wave's configs are written. Cables are checked afterwards, on the way back
too, because a port has no link until its config agrees with its cable. Neither is ever taken on trust.
"""

from collections.abc import Collection, Mapping
from itertools import filterfalse

import msgspec

from netwright_compiler import cabling
from netwright_compiler.base.listing import counted, some
from netwright_compiler.gsc import Gsc
from netwright_controller.deployments import events
from netwright_controller.deployments.events import Check
from netwright_controller.planning import Cables, End, ends_of
from netwright_controller.rollout import technician
from netwright_controller.rollout.execute import recovery
from netwright_controller.rollout.execute.run import Run, Stop
from netwright_controller.rollout.health import Baseline, CableInspector, CableReport
from netwright_controller.targets import Technician

_POLL = 1.0
_NAMED = 20  # faults in the reason for a pause


class Hands:
    """The work of one wave, or with `back` the undoing of it."""

    def __init__(self, run: Run, number: int, *, back: bool) -> None:
        self._run, self._number, self._back = run, number, back
        self._items = run.sequence.work(number, back=back)
        self._target = f"--target {run.context.name}"

    @property
    def is_due(self) -> bool:
        """Nothing needs undoing unless work was ordered. A cable may be shut some waves before it moves."""
        progress, number = self._run.progress, self._number
        if not self._items or (number, self._back) in progress.done:
            return False
        # Earlier releases recorded a replacement only by pausing before its wave, or by starting that.
        unrecorded = self._run.sequence.proposal.format < 3 and number in {
            *progress.cleared,
            *progress.baselines,
        }
        return not self._back or unrecorded or any(wave >= number for wave, _ in progress.ordered)

    def replace_switches(self) -> bool:
        """False if there was none to replace. Raises `Stop` until the right switches answer."""
        run, back = self._run, self._back
        names = [
            name for name in run.sequence.to_replace(self._number) if back or name in run.sequence.outgoing
        ]
        if not names:
            return False
        self.order()
        if (wrong := self._wrong_switches(names)) and self._is_automatic():
            technician.swap(run.context, run.sequence, wrong, back=back)
            wrong = self._wrong_switches(names)
        if wrong:
            raise self._swap_awaited(wrong)
        if not back:
            run.record(events.SwitchesReplaced(*run.about, tuple(names)))
        return True

    def cables(self, state: Mapping[str, Gsc]) -> list[cabling.Run]:
        """Those that the work puts in, and that should have a link in `state`."""
        run, cables = self._run, Cables(state)
        items = [item for item in self._items if item.after and cables.is_enabled(item.after)]
        # A host that is off holds nothing up, and going back does not mend what was broken before.
        edge = [item for item in items if item.after and not cables.joins_switches(item.after)]
        # A switch that is replaced was never read, so all of its hosts are taken to have been on.
        edge = [item for item in edge if item.after and item.after.a not in run.sequence.swapped]
        working = self._edge_ports_up() if edge else set()
        idle = {
            item for item in edge if working.isdisjoint(ends_of(r)[0] for r in (item.before, item.after) if r)
        }
        broken = run.sequence.proposal.failures.links if self._back else frozenset()
        return [
            cable
            for item in items
            if (cable := item.after) and item not in idle and broken.isdisjoint(ends_of(cable))
            if run.sequence.quarantined.isdisjoint((cable.a, cable.b))
        ]

    def order(self) -> None:
        run, order = self._run, self._run.progress.order
        if order is None or (order.wave, order.back) != (self._number, self._back):
            switches = run.sequence.to_replace(self._number)
            run.announce(events.WorkOrdered(*run.about, self._number, self._back, switches))

    def await_cables(self, state: Mapping[str, Gsc]) -> list[cabling.Run]:
        """Returns those that were found in place. Raises `Stop` if some are not."""
        run, cables = self._run, self.cables(state)
        self.order()
        if self._is_automatic():
            technician.recable(run.context, run.sequence, self._number, back=self._back)
        report = self.inspect(cables, state, run.clock.now() + run.rules.settle)
        if report.faults:
            raise self.cables_awaited(report)
        found = [cable for cable in cables if cable not in report.down]
        _, put_in = technician.cables_of(self._items)
        shut = [] if self._back else list(filterfalse(Cables(state).is_enabled, put_in))
        run.record(events.WorkDone(*run.about, self._number, self._back, _verdict(found, shut, report)))
        return found

    def inspect(self, cables: Collection[cabling.Run], state: Mapping[str, Gsc], until: float) -> CableReport:
        """Polls until all are in place, or the switches' clock reaches `until`."""
        run, sequence = self._run, self._run.sequence
        inspector = CableInspector(
            run.switches, state, sequence.outgoing, dict(sequence.proposal.plan.renamed)
        )
        while True:
            last_look = run.clock.now() >= until
            report = inspector.inspect(cables, run.tick, last_look=last_look)
            for cable in report.down:
                if not run.progress.missing.isdisjoint(ends_of(cable)):
                    del report.faults[cable]
            if last_look or not report.faults:
                return report
            run.wait(min(_POLL, until - run.clock.now()))

    def cables_awaited(self, report: CableReport) -> Stop:
        faults = some(list(report.faults.values()), "; ", _NAMED)
        without = "; --missing SWITCH:PORT goes on without a cable that has no link" if report.down else ""
        return Stop(
            "recable",
            f"{'undoing ' if self._back else ''}wave {self._number} waits for "
            f"{counted(len(report.faults), 'cable')}: {faults}",
            f"carry out the work order{self._by_command()}, then `netwright resume {self._target}`{without}",
        )

    def _swap_awaited(self, wrong: Mapping[str, str]) -> Stop:
        names, found = some(list(wrong)), some(list(wrong.values()), "; ")
        record = self._by_command() or ", and record each switch with `netwright replace-switch`"
        then = f"{record}; then `netwright resume {self._target}`"
        if self._back:
            deployed = self._run.progress.started.before.change
            other = f"`netwright rollout {deployed} {self._target} --quarantine SWITCH --adopt '*'`"
            help = f"put the old switch back{then}. To go on without it, {other}"
            return Stop("swap-hardware", f"the old {names} must be put back: {found}", help)
        help = f"carry out the work order, with the config from `netwright bootstrap`{then}"
        return Stop("swap-hardware", f"{names} can be replaced now: {found}", help, self._number)

    def _by_command(self) -> str:
        is_emulated = isinstance(self._run.context.target, Technician)
        return f" (`netwright recable {self._target}` does it)" if is_emulated else ""

    def _is_automatic(self) -> bool:
        run = self._run
        # A controller that has been replaced would pull cables behind its successor's back.
        run.journal.refresh()
        run.journal.require_lease(run.lease)
        return run.rules.hands == "auto" and isinstance(run.context.target, Technician)

    def _wrong_switches(self, names: Collection[str]) -> dict[str, str]:
        run = self._run
        if self._back:
            return technician.old_switches_missing(run.context, run.sequence, names)

        def is_blank(name: str) -> bool:
            reading = run.switches.use(name, lambda device: run.switches.read(name, device), fresh=True)
            return recovery.read_switch(run, name, reading).state == "known"

        found, errors = run.switches.each("reading", names, is_blank, run.tick)
        others = {name: f"{name} has more than its management config" for name in found if not found[name]}
        return others | {name: error.message for name, error in errors.items()}

    def _edge_ports_up(self) -> set[End]:
        """The ports to hosts and external peers that have had a link before some wave."""
        stored = self._run.store.get_many(self._run.progress.baselines.values()).values()
        baselines = (msgspec.json.decode(data, type=Baseline) for data in stored)
        return {
            (name, port) for each in baselines for name, was in each.switches.items() for port in was.ports_up
        }


def _verdict(
    found: Collection[cabling.Run], shut: Collection[cabling.Run], report: CableReport
) -> Check | None:
    if not (report.unconfirmed or report.down or shut):
        return Check("cabling", "pass", f"LLDP confirms {counted(len(found), 'cable')}") if found else None
    notes = (
        f"{text}: {some(sorted(' to '.join(cabling.named_ends(cable)) for cable in cables))}"
        for text, cables in (
            ("up, and not confirmed by LLDP", report.unconfirmed),
            ("left out", report.down),
            ("shut, so not checked", shut),
        )
        if cables
    )
    return Check("cabling", "not-run", "; ".join(notes))
