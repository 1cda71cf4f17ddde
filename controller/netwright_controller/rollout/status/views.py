"""Plans and rollouts as plain data. Nothing here reaches a switch: it reads the store alone."""

import time
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.cabling import WorkItem, in_words
from netwright_compiler.gsc import Gsc, decode
from netwright_controller.changes import Changes, checks
from netwright_controller.deployments import (
    Journal,
    Progress,
    TargetState,
    cautions,
    events,
    lease,
    read_records,
)
from netwright_controller.planning.plan import Outage, Plan
from netwright_controller.rollout import policy
from netwright_controller.rollout.devices import LosslessTotals
from netwright_controller.rollout.plans import Need, Overwrite, StoredPlan
from netwright_controller.rollout.sequence import StepSequence
from netwright_controller.store import Store
from netwright_controller.targets.rules import Rules

State = Literal["none", "running", "interrupted", "paused", "completed", "rolled-back", "refused"]
SwitchState = Literal["current", "previous", "other", "unreachable"]
WaveState = Literal["waiting", "running", "passed", "failed", "undone"]


class Carried(Frozen, omit_defaults=False):
    change: int
    author: str
    message: str


class WaveView(Frozen, omit_defaults=False):
    number: int
    action: str
    switches: tuple[str, ...]
    domain: str
    building: str
    canary: bool
    outage: tuple[str, ...]
    checked: str  # the states that the twin checked
    state: WaveState = "waiting"
    checks: tuple[events.Check, ...] = ()
    work_order: tuple[str, ...] = ()  # what people must do for it, line by line


class PlanView(Frozen, omit_defaults=False):
    plan: str  # its digest
    target: str
    change: int
    deployed: int
    carries: tuple[Carried, ...]
    drops: tuple[Carried, ...]
    waves: tuple[WaveView, ...]
    states_checked: int
    outages: tuple[Outage, ...]
    needs: tuple[Need, ...] = ()  # each takes `--accept RISK`
    overwrites: tuple[Overwrite, ...] = ()
    repaired: tuple[str, ...] = ()
    adopted: tuple[str, ...] = ()
    quarantined: tuple[str, ...] = ()
    emergency: str = ""
    approvers: tuple[str, ...] = ()
    unapproved: tuple[int, ...] = ()  # empty too where the target asks for no approval
    engines_missing: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()  # a sentence for each thing that the twin does not model
    cautions: tuple[str, ...] = ()  # about releases that are outside what was tested


class SwitchView(Frozen, omit_defaults=False):
    state: SwitchState
    change: int | None = None  # the one whose config it runs, if that is known; 0 for none of ours
    step: str = ""  # the wave that put it on a config between two changes
    detail: str = ""
    unsaved: bool = False
    pending: bool = False  # a revert timer is running
    quarantined: bool = False
    release: str = ""  # of its software; this and `caution` come only from reading the switch
    caution: str = ""
    lossless: LosslessTotals | None = None  # likewise, of a switch that has lossless ports


class RolloutView(Frozen, omit_defaults=False):
    """`interrupted` is a rollout whose controller has gone."""

    state: State
    target: str
    change: int = 0
    deployed: int = 0
    plan: str = ""
    actor: str = ""
    started: datetime | None = None
    undoing: bool = False
    code: str = ""
    reason: str = ""
    help: str = ""
    faults: tuple[str, ...] = ()  # that were there before, and are not blamed on the change
    waves: tuple[WaveView, ...] = ()
    switches: dict[str, SwitchView] = {}  # noqa: RUF012 (msgspec copies defaults)
    held: tuple[str, ...] = ()  # hosts that the scheduler has cleared, and that are not released yet
    cautions: tuple[str, ...] = ()
    work: tuple[WorkItem, ...] = ()  # what it is waiting for people to do
    work_order: tuple[str, ...] = ()  # the same, line by line

    @property
    def status(self) -> int:
        """The exit status of a command that was to carry the rollout through."""
        return {"completed": 0, "rolled-back": 1, "refused": 1}.get(self.state, 3)


def plan_view(store: Store, stored: StoredPlan, rules: Rules) -> PlanView:
    proposal, changes = stored.proposal, Changes(store)
    carries, drops = (
        tuple(Carried(each.number, each.author.name, each.message) for each in map(changes.change, numbers))
        for numbers in (proposal.carries, proposal.drops)
    )
    given, decisions = policy.approvals(store, stored), proposal.decisions
    return PlanView(
        plan=stored.digest,
        target=proposal.target,
        change=proposal.change,
        deployed=proposal.before.change,
        carries=carries,
        drops=drops,
        waves=wave_views(proposal.plan),
        states_checked=proposal.plan.states_checked,
        outages=proposal.plan.outages,
        needs=proposal.needs,
        unseen=proposal.unseen,
        overwrites=proposal.overwrites,
        repaired=decisions.repair,
        adopted=decisions.adopt,
        quarantined=proposal.quarantined,
        emergency=decisions.emergency,
        approvers=tuple(sorted(given)),
        unapproved=tuple(policy.unapproved(stored, given)) if rules.approval else (),
        engines_missing=tuple(checks.unmet(store, proposal.change, proposal.target, rules.engines)),
        cautions=cautions(read_records(store, proposal.origin)),
    )


def last_rollout(store: Store, target: str) -> RolloutView:
    """The target's last rollout, with each switch as that rollout last saw it."""
    state = Journal(store, target).state
    at_work = bool(state.open and lease.at_work(state.open.holder, time.time() - state.last_heard))
    return rollout_view(store, target, state, at_work=at_work)


def hardware_awaited(store: Store, target: str, switch: str) -> Gsc | None:
    """The switch that the target's open rollout is waiting for: the new one or, going back, the old one."""
    rollout = Journal(store, target).state.open
    if not (rollout and rollout.order and switch in rollout.order.switches):
        return None
    sequence = StepSequence(store, rollout)
    digest = sequence.swapped[switch] if rollout.order.back else sequence.versions[switch][-1].gsc
    return decode(store.get(digest))


def state_of(state: TargetState, *, at_work: bool) -> State:
    if state.rollout is None:
        return "none"
    match state.rollout.ended:
        case events.Completed():
            return "completed"
        case events.RolledBack():
            return "rolled-back"
        case events.Withdrawn():
            return "refused"
    return "paused" if state.rollout.paused else "running" if at_work else "interrupted"


def rollout_view(store: Store, target: str, state: TargetState, *, at_work: bool) -> RolloutView:
    rollout = state.rollout
    if rollout is None:
        return RolloutView("none", target, deployed=state.deployment.change)
    sequence = StepSequence(store, rollout)
    stop = rollout.ended if isinstance(rollout.ended, events.Withdrawn) else rollout.paused
    causes = [cause for cause in (rollout.rollback, stop) if cause]
    return RolloutView(
        state=state_of(state, at_work=at_work),
        target=target,
        change=rollout.started.change,
        deployed=state.deployment.change,
        plan=rollout.started.plan,
        actor=rollout.record.actor.name,
        started=rollout.record.time,
        undoing=bool(rollout.rollback and not rollout.ended),
        code=causes[-1].code if causes else "",
        reason="; then ".join(cause.reason for cause in causes),
        help=stop.help if stop else "",
        faults=tuple(rollout.faults),
        waves=tuple(
            replace(wave, state=_wave_state(rollout, sequence, number), checks=_checks(rollout, number))
            for number, wave in enumerate(wave_views(sequence.proposal.plan), 1)
        ),
        switches={switch: _last_seen(rollout, sequence, switch) for switch in sequence.versions},
        held=tuple(rollout.held | rollout.clearing),
        cautions=cautions(sequence.initial),
        work=sequence.awaited,
        work_order=tuple(map(in_words, sequence.awaited)),
    )


def _checks(rollout: Progress, number: int) -> tuple[events.Check, ...]:
    return (*filter(None, [rollout.done.get((number, False))]), *rollout.checks.get(number, ()))


def on_step(sequence: StepSequence, switch: str, step: int) -> SwitchView:
    """A drained variant of the old config counts as previous, and one of the new config as current."""
    version = sequence.versions[switch][step]
    if switch in sequence.quarantined:
        return SwitchView("previous", version.change, quarantined=True)
    if switch in sequence.outgoing:
        return SwitchView("previous", sequence.proposal.before.change, detail="to be replaced")
    if step == sequence.last(switch):
        return SwitchView("current", sequence.proposal.change)
    if not step and sequence.initial[switch].kind == "edited":
        return SwitchView("other", detail="edited")
    if step and step >= sequence.changed_at.get(switch, sequence.last(switch)):
        return SwitchView("current", sequence.proposal.change, version.step)
    return SwitchView("previous", sequence.versions[switch][0].change, version.step)


def _last_seen(rollout: Progress, sequence: StepSequence, switch: str) -> SwitchView:
    position = rollout.positions[switch]
    seen, pending = position.seen, position.flight is not None
    if seen.state != "known":
        state: SwitchState = "unreachable" if seen.state == "unreachable" else "other"
        return SwitchView(state, detail=seen.detail, pending=pending)
    return replace(on_step(sequence, switch, seen.step), unsaved=seen.unsaved, pending=pending)


def _wave_state(rollout: Progress, sequence: StepSequence, number: int) -> WaveState:
    if number not in rollout.baselines and (number, False) not in rollout.ordered:
        return "waiting"
    if not rollout.rollback:
        return "passed" if number in rollout.passed else "running"
    if number not in rollout.passed:
        return "undone" if rollout.rollback.code == "aborted" and rollout.ended else "failed"
    steps = sequence.step_numbers[number].items()
    return "undone" if all(rollout.positions[s].seen.step < step for s, step in steps) else "passed"


def wave_views(plan: Plan) -> tuple[WaveView, ...]:
    """A wave's `outage` also names the switches that it writes to while something behind them is cut off."""
    spans: dict[str, list[range]] = {}
    for each in plan.outages:
        spans.setdefault(each.switch, []).append(range(each.first, each.last + 1))
    views = []
    for number, wave in enumerate(plan.waves, 1):
        losing = (name for name in wave.switches if any(number in span for span in spans.get(name, ())))
        place = wave.domain, wave.building, wave.canary
        outage = tuple(dict.fromkeys((*wave.outage, *losing)))
        order = tuple(map(in_words, wave.work))
        views.append(
            WaveView(number, wave.action, wave.switches, *place, outage, wave.checked, work_order=order)
        )
    return tuple(views)
