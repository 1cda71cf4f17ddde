"""Reads all that a plan is made from: the change, the record, what the switches run and what is down."""

from dataclasses import dataclass
from functools import cached_property

import msgspec

from netwright_compiler.base.listing import some
from netwright_controller import planning
from netwright_controller.changes import Snapshot
from netwright_controller.deployments import SwitchRecord, TargetState, read_records, write_records
from netwright_controller.deployments.events import Deployment
from netwright_controller.planning import in_service, with_switch_names
from netwright_controller.rollout.context import RolloutContext
from netwright_controller.rollout.devices import Configs, Switches
from netwright_controller.rollout.health import survey
from netwright_controller.rollout.plans import Decisions, Refusal, StoredPlan, waiting_plans
from netwright_controller.rollout.prepare.reconcile import Reconciler, StartingPoint
from netwright_controller.rollout.prepare.unmodelled import lab_ran_snippets
from netwright_controller.rollout.sequence import StepSequence
from netwright_controller.store import digest_of
from netwright_twin.engine import Failures, Network


@dataclass
class PlanInputs:
    context: RolloutContext
    snapshot: Snapshot
    before: Deployment
    start: StartingPoint
    failures: Failures
    switches: Switches
    configs: Configs
    observed: str  # a digest of the reading; two readings with the same one call for the same plan

    @cached_property
    def waiting(self) -> dict[str, StoredPlan]:
        """Each actor's last plan for this change and these decisions that has not run, newest first."""
        terms = (self.snapshot.number, self.before.change, self.start.decisions)
        return waiting_plans(self.context.store, self.context.name, *terms)


def read_plan_inputs(
    context: RolloutContext, state: TargetState, change: int, decisions: Decisions
) -> PlanInputs:
    snapshot = context.changes.snapshot(context.changes.accepted(change).change)
    parts: dict[str, bytes] = {}
    before, records = _on_record(context, state, decisions, parts)
    wanted = context.gscs_of(snapshot.gscs.digests)
    recorded = context.gscs_of({name: record.runs.gsc for name, record in records.items()})
    renamed = planning.renames(recorded, wanted)
    records = {renamed.get(name, name): record for name, record in records.items()}
    leaving = {name: gsc for name, gsc in recorded.items() if name not in wanted and name not in renamed}
    gscs = wanted | leaving
    decisions = decisions.resolved(gscs)

    with Switches(context, gscs, {new: old for old, new in renamed.items()}) as switches:
        configs = Configs(switches, snapshot)
        configs.parts.update(parts)
        start = Reconciler(configs, snapshot, decisions).reconcile(gscs, records)
        running = context.gscs_of(start.running())
        if renamed:
            running = {name: with_switch_names(gsc, renamed) for name, gsc in running.items()}
        unread = {*start.quarantined(), *start.swapped}
        asked = [gsc for name, gsc in running.items() if in_service(gsc) and name not in unread]
        failures, silent = survey(switches, asked, lambda: Network(running))
    if silent:
        reasons = some(list(silent.values()), "; ")
        raise Refusal("unreachable", reasons, help="try again, or use --quarantine SWITCH")
    facts = (
        before,
        start.stable_records(),
        decisions,
        failures,
        context.rules.max_deletion,
        bool(context.rules.scheduler),
        *(["lab"] if lab_ran_snippets(context.store, change) else []),
    )
    observed = digest_of(msgspec.json.encode(facts, order="deterministic"))
    return PlanInputs(context, snapshot, before, start, failures, switches, configs, observed)


def _on_record(
    context: RolloutContext, state: TargetState, decisions: Decisions, parts: dict[str, bytes]
) -> tuple[Deployment, dict[str, SwitchRecord]]:
    """The deployment and its switches. If a rollout is paused, they are as giving it up would leave them."""
    context.require_no_qualification(state)
    rollout = state.open
    if rollout is None:
        return state.deployment, read_records(context.store, state.deployment.switches)
    change, target = rollout.started.change, f"--target {context.name}"
    if context.is_running(state):
        message = f"{rollout.record.actor.name} is rolling out change {change}"
        raise Refusal("rollout-running", message, help=f"see `netwright status {target}`")
    if not rollout.paused or decisions == Decisions():
        raise Refusal(
            "rollout-open",
            f"the rollout of change {change} {'is paused' if rollout.paused else 'was interrupted'}",
            help=f"`netwright resume {target}` goes on and `netwright abort {target}` goes back; "
            "once it is paused, a new rollout takes over if given --emergency REASON, "
            "or --repair, --adopt or --quarantine for each switch that is between versions",
        )
    records = StepSequence(context.store, rollout).if_abandoned(context.store)
    quarantine = decisions.resolved([*records, *context.changes.snapshot(change).gscs]).quarantine
    if unsure := sorted(rollout.in_flight.keys() - {*quarantine}):
        left = max(rollout.in_flight[switch].expires for switch in unsure) - context.target.clock.now()
        wait = f"one may still land for {left:.0f} s; after that, " if left > 0 else "once it answers, "
        raise Refusal(
            "commit-pending",
            f"the outcome of a commit to {some(unsure)} is not known yet",
            help=f"{wait}`netwright pause {target}` reads the switches again. `netwright abort {target}` "
            "waits for it and goes back, and --quarantine SWITCH routes around a switch now",
        )
    before = rollout.started.before
    failed = context.changes.between(before.change, change).carried if rollout.rollback else ()
    return Deployment(
        before.change,
        write_records(records, parts),
        tuple(sorted({*before.may_run, change})),
        tuple(sorted({*before.rolled_back, *(each.number for each in failed)})),
    ), records
