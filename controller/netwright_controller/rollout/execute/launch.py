"""Starts a rollout or takes one over, and holds the target's lease until it ends or pauses."""

from collections.abc import Sequence

from netwright_controller.deployments import Journal, events, lease
from netwright_controller.rollout.context import RolloutContext
from netwright_controller.rollout.execute.executor import execute
from netwright_controller.rollout.execute.run import Run
from netwright_controller.rollout.execute.scheduler import unrecorded
from netwright_controller.rollout.plans import Refusal, StoredPlan
from netwright_controller.rollout.sequence import StepSequence
from netwright_controller.rollout.status import RolloutView, rollout_view


def start(
    context: RolloutContext,
    journal: Journal,
    stored: StoredPlan,
    accepted: Sequence[str] = (),
    waived: Sequence[str] = (),
) -> RolloutView:
    """`journal` was read before the switches were, so the append fails if anyone else has started since."""
    proposal, superseded, last = stored.proposal, journal.state.open, journal.state.rollout
    number, displaced = context.lease_number(journal, emergency=bool(proposal.decisions.emergency))
    doubtful = unrecorded(StepSequence(context.store, superseded)) if superseded else {}
    with lease.holding() as holder:
        started = events.Started(
            context.name,
            proposal.change,
            plan=stored.digest,
            lease=number,
            holder=holder,
            before=proposal.before,
            origin=proposal.origin,
            accepted=tuple(accepted),
            emergency=proposal.decisions.emergency,
            waived=(*waived, "stale-lease") if displaced else tuple(waived),
            supersedes=superseded.started.change if superseded else 0,
            held=tuple(last.held.items()) if last else (),
            clearing=tuple((doubtful | last.clearing).items()) if last else (),
            renamed=tuple(last.renamed.items()) if last else (),
            displaces=displaced,
        )
        if not journal.try_append([started], context.actor):
            raise Refusal(
                "rollout-running",
                f"someone else began to work on {context.name} while this plan was being checked",
                help=f"see `netwright status --target {context.name}`",
            )
        return _execute(context, journal, started.lease)


def take_over(
    context: RolloutContext,
    journal: Journal,
    request: events.OfChange | None = None,
    repair: Sequence[str] = (),
    *,
    emergency: bool = False,
    missing: Sequence[tuple[str, str]] = (),
) -> RolloutView | None:
    """None if the stream has grown since `journal` read it. `request` is a pause or an abort to obey."""
    rollout = journal.state.open
    assert rollout is not None
    with lease.holding() as holder:
        number, displaced = journal.next_lease(context.clock.now()), 0
        if emergency:
            number, displaced = context.lease_number(journal, emergency=True)
        resumed = events.Resumed(
            context.name, rollout.started.change, number, holder, tuple(repair), displaced, tuple(missing)
        )
        if not journal.try_append([resumed, *filter(None, [request])], context.actor):
            return None
        return _execute(context, journal, number)


def view(context: RolloutContext, journal: Journal) -> RolloutView:
    return rollout_view(context.store, context.name, journal.state, at_work=context.is_running(journal.state))


def _execute(context: RolloutContext, journal: Journal, number: int) -> RolloutView:
    journal.require_lease(number)
    rollout = journal.state.rollout
    assert rollout is not None
    execute(Run(context, journal, rollout, number))
    return view(context, journal)
