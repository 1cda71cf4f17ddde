"""Planning, approving, running and stopping rollouts, and all else that reads a target's switches."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from netwright_compiler.base.errors import BadInput
from netwright_compiler.cabling import WorkItem
from netwright_controller import rollout
from netwright_controller.base.progress import Reporter, silent
from netwright_controller.deployments import deployment
from netwright_controller.rollout import Decisions, Drift, PlanView, RolloutSelector, RolloutView
from netwright_controller.store import Actor, Record
from netwright_controller.targets import check_name, rules_of
from netwright_controller.workspace import BUILT_IN, Workspace

_NO_DECISIONS = Decisions()


class Planned(NamedTuple):
    view: PlanView
    dry_run: rollout.DryRun | None = None
    rehearsal: rollout.Rehearsal | None = None


@dataclass
class Session:
    """One actor's requests to one target. Each call uses the target's rules as they are written by then.

    For `pause`, `resume` and `abort`, a `plan` or a `change` names the only rollout that may be affected.
    """

    workspace: Workspace
    target: str
    actor: Actor
    progress: Reporter = silent
    narrate: Callable[[str], None] | None = None  # receives the rollout's events in words, line by line
    on_start: Callable[[], None] = lambda: None  # is called once there is work that `interrupt` can stop
    interrupt: threading.Event = field(default_factory=threading.Event)  # set it to pause the rollout

    @contextmanager
    def open(self) -> Iterator[rollout.RolloutContext]:
        with rollout.open_context(self.workspace.reread(), self.target, self.actor, self.progress) as context:
            context.watch = partial(self._notify, rollout.Narrator(context.store, self.target))
            context.interrupt = self.interrupt
            yield context

    def approve(self, change: int | str, plan: str) -> PlanView:
        rules = rules_of(self.workspace.reread(), self.target)
        number = self.workspace.changes.resolve(change)
        return rollout.approve(self.workspace.store, rules, self.target, number, self.actor, plan)

    def roll_out(
        self,
        change: int | str,
        decisions: Decisions = _NO_DECISIONS,
        *,
        accept: Collection[str],
        plan: str = "",
    ) -> RolloutView:
        with self.open() as context:
            number = self.workspace.changes.resolve(change)
            return rollout.roll_out(context, number, decisions, accept=accept, plan=plan)

    def pause(self, plan: str, change: int | str | None, *, wait: bool = True) -> RolloutView:
        with self.open() as context:
            return rollout.pause(context, wait=wait, selector=self._selector(plan, change))

    def resume(
        self, plan: str, change: int | str | None, repair: Collection[str] = (), missing: Collection[str] = ()
    ) -> RolloutView:
        with self.open() as context:
            return rollout.resume(
                context, repair=repair, missing=missing, selector=self._selector(plan, change)
            )

    def recable(self, skip: Collection[str] = ()) -> tuple[WorkItem, ...]:
        with self.open() as context:
            return rollout.recable(context, skip)

    def abort(
        self, plan: str, change: int | str | None, repair: Collection[str] = (), *, wait: bool = True
    ) -> RolloutView:
        with self.open() as context:
            return rollout.abort(context, repair=repair, wait=wait, selector=self._selector(plan, change))

    def status(self) -> rollout.Status:
        with self.open() as context:
            return rollout.read_status(context)

    def drift(self) -> Drift:
        with self.open() as context:
            return rollout.drift(context)

    def repair(self, drift: Drift, accept: Collection[str]) -> RolloutView | None:
        """Rolls the deployed change out over the hand edits and unsaved configs, if there are any."""
        if not (drift.deployed and (drift.drifted or drift.unsaved)):
            return None
        return self.roll_out(drift.deployed, Decisions(repair=tuple(drift.drifted)), accept=accept)

    def _selector(self, plan: str, change: int | str | None) -> RolloutSelector:
        return RolloutSelector(plan, None if change is None else self.workspace.changes.resolve(change))

    def _notify(self, narrator: rollout.Narrator, record: Record) -> None:
        if record.topic in ("rollout.started", "rollout.resumed"):
            self.on_start()
        if self.narrate:
            for line in narrator.lines(record):
                self.narrate(line)


def plan(
    workspace: Workspace,
    change: int | str,
    target: str | None,
    actor: Actor,
    decisions: Decisions,
    *,
    dry_run: bool = False,
    rehearse: bool = False,
    faults: Sequence[str] = (),
    progress: Reporter = silent,
) -> Planned:
    """Plans from what `target` runs, and stores the plan. Without a target, it previews from the parent."""
    injected = [rollout.parse_fault(text) for text in faults]
    if target is None and (dry_run or rehearse or faults or decisions != _NO_DECISIONS):
        raise BadInput("usage", "those options are about a target's switches", help="add --target")
    number = workspace.changes.resolve(change)
    if target is None:
        progress("planning", 0, 1)
        return Planned(rollout.preview(workspace.changes, number))
    with Session(workspace, target, actor, progress).open() as context:
        stored = rollout.prepare_plan(context, number, decisions)
        return Planned(
            rollout.plan_view(context.store, stored, context.rules),
            rollout.dry_run(context, stored) if dry_run else None,
            rollout.rehearse(context, stored, injected) if rehearse or faults else None,
        )


def stored_plan(workspace: Workspace, target: str, change: int, prefix: str) -> PlanView:
    stored = rollout.find_plan(workspace.store, target, change, prefix)
    return rollout.plan_view(workspace.store, stored, rules_of(workspace, target))


def awaiting_hands(workspace: Workspace, target: str) -> RolloutView:
    view = rollout.last_rollout(workspace.store, check_name(workspace, target))
    if not view.work:
        help = "`netwright plan` shows the work of each wave, and `netwright work-order` that of a change"
        raise BadInput("no-work-order", f"no rollout to {target} is waiting for hands", help=help)
    return view


def targets(workspace: Workspace) -> dict[str, int]:
    """Every target, with its deployed change; 0 before the first rollout."""
    from netwright_controller.inventory import inventory_names

    names = (*inventory_names(workspace.root), *BUILT_IN)
    return {name: deployment(workspace.store, name).change for name in names}
