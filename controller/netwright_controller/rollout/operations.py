"""The operations on a target: plan, approve, roll out, pause, resume and abort.

Whatever reaches switches takes a `RolloutContext`, which holds the actor and the progress callbacks.
A rollout runs in the calling thread, and any other thread or process may pause or abort it.
"""

from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.cabling import WorkItem
from netwright_controller.changes import ChangeRejected, checked_message
from netwright_controller.deployments import Journal, Progress, events, read_records
from netwright_controller.planning.plan import NoSafeOrder
from netwright_controller.rollout import execute, policy, technician
from netwright_controller.rollout.context import RolloutContext
from netwright_controller.rollout.devices import TICK
from netwright_controller.rollout.plans import Decisions, Refusal, StoredPlan, find_plan, matching
from netwright_controller.rollout.prepare import PlanInputs, needs_of, plan_for, read_plan_inputs
from netwright_controller.rollout.sequence import StepSequence
from netwright_controller.rollout.status import PlanView, RolloutView, plan_view, read_status
from netwright_controller.store import Actor, Store
from netwright_controller.targets.rules import Rules


class RolloutSelector(Frozen):
    """The rollout that an operator means to pause, resume or abort. What is left out matches any."""

    plan: str = ""  # the start of its digest
    change: int | None = None


_UNDECIDED = Decisions()
_ANY = RolloutSelector()


def prepare_plan(context: RolloutContext, change: int, decisions: Decisions = _UNDECIDED) -> StoredPlan:
    """Reads the switches, and plans from what they run. Raises `Refusal` or `NoSafeOrder`."""
    return plan_for(read_plan_inputs(context, context.journal().state, change, _checked(decisions)))


def approve(store: Store, rules: Rules, target: str, change: int, actor: Actor, plan: str = "") -> PlanView:
    """Approves the plan whose digest starts with `plan`; by default the only one that could be meant."""
    stored = find_plan(store, target, change, plan)
    if not plan:
        policy.require_unambiguous(store, stored)
    policy.approve(store, stored, actor)
    return plan_view(store, stored, rules)


def roll_out(
    context: RolloutContext,
    change: int,
    decisions: Decisions = _UNDECIDED,
    *,
    accept: Collection[str] = (),
    plan: str = "",
) -> RolloutView:
    """Returns when the rollout has ended or paused. A refusal is recorded and returned, not raised.

    With `plan`, it runs the stored plan whose digest starts so, with that plan's decisions, or none at all.
    """
    accepted, decisions = policy.check_risks(accept), _checked(decisions)
    try:
        return _roll_out(context, change, decisions, accepted, plan)
    except (Refusal, NoSafeOrder) as error:
        refused = events.Refused(context.name, change, error.code, error.message)
        context.store.add(events.PLANS + context.name, refused, context.actor)
        deployed = context.journal().state.deployment.change
        return RolloutView(
            "refused", context.name, change, deployed, code=error.code, reason=error.message, help=error.help
        )


def resume(
    context: RolloutContext,
    *,
    repair: Collection[str] = (),
    missing: Collection[str] = (),
    selector: RolloutSelector = _ANY,
) -> RolloutView:
    """Continues the rollout, or its rollback. Hand edits on the switches in `repair` may be overwritten.

    `missing` names cables of the work order that it need not wait for, each as `SWITCH:PORT`.
    """
    journal = context.journal()
    while True:
        rollout = _open_rollout(context, journal, selector)
        if context.is_running(journal.state):
            raise Refusal(
                "rollout-running",
                f"the rollout of change {rollout.started.change} is running, as process {rollout.holder.pid}",
                help=f"`netwright pause --target {context.name}` stops it",
            )
        if not (rollout.rollback or rollout.abort_asked_by):
            policy.require_engines(context.store, context.rules, context.name, rollout.started.change)
        switches = _switches_named(context, rollout, repair)
        cables = technician.cables_named(
            missing, StepSequence(context.store, rollout).awaited if missing else ()
        )
        ends = [(cable.a, cable.a_port) for cable in cables]
        if outcome := execute.take_over(context, journal, repair=switches, missing=ends):
            return outcome


def recable(context: RolloutContext, skip: Collection[str] = ()) -> tuple[WorkItem, ...]:
    """Does and returns the work that a rollout to `sim` or `lab` waits for, less the cables in `skip`."""
    journal = context.journal()
    rollout = _open_rollout(context, journal, _ANY)
    sequence = StepSequence(context.store, rollout)
    if (order := rollout.order) is None:
        raise BadInput("no-work-order", f"the rollout to {context.name} is not waiting for hands")
    skipped = technician.cables_named(skip, sequence.awaited)
    if order.back:
        names = list(technician.old_switches_missing(context, sequence, order.switches))
    else:
        names = [name for name in order.switches if name in sequence.outgoing]
    technician.swap(context, sequence, names, back=order.back)
    technician.recable(context, sequence, order.wave, back=order.back, skipped=skipped)
    return tuple(item for item in sequence.awaited if item.after not in skipped)


def pause(context: RolloutContext, *, wait: bool = True, selector: RolloutSelector = _ANY) -> RolloutView:
    """Stops the rollout, and undoes what is not confirmed. Without `wait`, a running one is only told to."""
    return _stop(context, events.PauseRequested, (), selector, wait=wait)


def abort(
    context: RolloutContext,
    *,
    repair: Collection[str] = (),
    wait: bool = True,
    selector: RolloutSelector = _ANY,
) -> RolloutView:
    """Undoes the rollout. One that is not running is undone by this call, whatever `wait` says."""
    return _stop(context, events.AbortRequested, repair, selector, wait=wait)


def _stop(
    context: RolloutContext,
    kind: type[events.PauseRequested | events.AbortRequested],
    repair: Collection[str],
    selector: RolloutSelector,
    *,
    wait: bool,
) -> RolloutView:
    journal = context.journal()
    rollout = _open_rollout(context, journal, selector)
    request, repair = kind(context.name, rollout.started.change), _switches_named(context, rollout, repair)
    asked = False
    while journal.state.open is rollout and not context.interrupt.is_set():
        if not context.is_running(journal.state):
            if kind is events.PauseRequested:
                done = bool(rollout.paused and (asked or not rollout.in_flight))
            else:
                done = bool(asked and rollout.paused and rollout.rollback and not repair)
            if done:
                break
            if outcome := execute.take_over(context, journal, request, repair):
                return outcome
        elif not asked:
            asked = journal.try_append([request], context.actor)
        elif wait:
            context.clock.sleep(TICK)
            journal.refresh()
        else:
            break
    return execute.view(context, journal)


def _roll_out(
    context: RolloutContext, change: int, decisions: Decisions, accepted: Collection[str], plan: str
) -> RolloutView:
    if isinstance(context.changes.event(change), ChangeRejected):
        raise Refusal(
            "rejected-change", f"change {change} was rejected", help=f"`netwright show {change}` says why"
        )
    chosen = find_plan(context.store, context.name, change, plan) if plan else None
    if chosen and decisions != _UNDECIDED:
        raise BadInput(
            "usage", "a stored plan has its own --repair, --adopt, --quarantine, --replace and --emergency"
        )
    decisions = chosen.proposal.decisions if chosen else decisions
    policy.require_engines(context.store, context.rules, context.name, change)
    journal = context.journal()
    if decisions.emergency and journal.state.open and not context.is_running(journal.state):
        _clear_for_emergency(context, journal)
        journal = context.journal()
    inputs = read_plan_inputs(context, journal.state, change, decisions)
    if chosen and chosen.proposal.observed != inputs.observed:
        raise Refusal(
            "stale-plan",
            f"{context.name} has changed since plan {chosen.digest[:12]} was made",
            help=f"`netwright plan {change} --target {context.name}` makes a new one",
        )
    stored = chosen or _unnamed_plan(inputs)
    policy.require_consent(needs_of(inputs, stored.proposal), accepted)
    refusals = list(policy.waivable(context.store, context.rules, stored, context.actor, context.clock.now()))
    if refusals and not decisions.emergency:
        raise refusals[0]
    if refusals and chosen:
        policy.require_own_emergency(context.store, chosen, context.actor, refusals[0])
    waived = [gate.code for gate in refusals]
    if decisions.emergency and context.rules.bake:
        waived.append("bake")
    return execute.start(context, journal, stored, sorted(accepted), waived)


def _clear_for_emergency(context: RolloutContext, journal: Journal) -> None:
    """Pauses the open rollout. Undoing its commits takes a lease that the switches accept."""
    rollout = _open_rollout(context, journal, _ANY)
    if rollout.in_flight:
        read_status(context)  # reading the switches tells `context` their leases
        request = events.PauseRequested(context.name, rollout.started.change)
        if execute.take_over(context, journal, request, emergency=True):
            return
    pause(context)


def _unnamed_plan(inputs: PlanInputs) -> StoredPlan:
    """Refuses if the plan now differs from one that someone has read. An emergency skips that check."""
    plans = inputs.waiting
    waiting = plans.get(inputs.context.actor.name) or next(iter(plans.values()), None)
    if waiting is None or inputs.start.decisions.emergency:
        return plan_for(inputs)
    return plan_for(inputs, partial(policy.require_same_effects, waiting))


def _open_rollout(context: RolloutContext, journal: Journal, selector: RolloutSelector) -> Progress:
    if journal.state.open is None:
        raise BadInput("no-rollout", f"no rollout to {context.name} is under way")
    started = journal.state.open.started
    if not started.plan.startswith(selector.plan.lower()) or selector.change not in (None, started.change):
        raise Refusal(
            "other-rollout",
            f"the rollout to {context.name} is of change {started.change} and plan {started.plan[:12]}, "
            "which is not the one that was named",
            help=f"nothing was done; see `netwright status --target {context.name}`",
        )
    return journal.state.open


def _switches_named(context: RolloutContext, rollout: Progress, patterns: Collection[str]) -> tuple[str, ...]:
    return matching(patterns, read_records(context.store, rollout.started.origin)) if patterns else ()


def _checked(decisions: Decisions) -> Decisions:
    if not decisions.emergency:
        return decisions
    return replace(decisions, emergency=checked_message(decisions.emergency, "reason"))
