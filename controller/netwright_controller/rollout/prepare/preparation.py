"""Asks the planner for a plan, checks that it is safe to offer, and stores it."""

from collections.abc import Callable

from msgspec.structs import replace

from netwright_compiler.base.listing import some
from netwright_controller import planning
from netwright_controller.changes import Changes
from netwright_controller.deployments import write_records
from netwright_controller.deployments.events import PLANS, PlanPrepared
from netwright_controller.planning import platform_impact
from netwright_controller.planning.plan import Planned, Request
from netwright_controller.rollout import plans
from netwright_controller.rollout.plans import Need, Overwrite, Proposal, Refusal, StoredPlan
from netwright_controller.rollout.prepare import gateways, lockout, releases
from netwright_controller.rollout.prepare.inputs import PlanInputs
from netwright_controller.rollout.prepare.risks import risks
from netwright_controller.rollout.prepare.unmodelled import lab_ran_snippets, unmodelled_text
from netwright_controller.rollout.status import Carried, PlanView, wave_views
from netwright_controller.store import digest_of


def plan_for(inputs: PlanInputs, check: Callable[[Proposal], None] | None = None) -> StoredPlan:
    """The last plan, if nothing has changed since it was made, and otherwise a new one.

    Either way it is recorded under the actor's name, as the plan that they have read and whose emergency they
    have declared. That is why a plan that `check` refuses is not recorded.
    """
    context, change = inputs.context, inputs.snapshot.number
    if (own := inputs.waiting.get(context.actor.name)) and own.proposal.observed == inputs.observed:
        return own
    newest = plans.plans_of(context.store, context.name, change)[:1]
    last = [plans.load_proposal(context.store, digest) for digest in newest]
    is_current = bool(last) and last[0].observed == inputs.observed
    proposal, parts = (last[0], {}) if is_current else (_propose(inputs), inputs.configs.parts)
    if check:
        check(proposal)
    # An older format would encode to other bytes, and approvals name the digest of the stored ones.
    data = context.store.get(newest[0]) if is_current else proposal.encode()
    digest = digest_of(data)
    prepared = PlanPrepared(context.name, change, digest, len(proposal.plan.waves), len(proposal.switches))
    context.store.add(PLANS + context.name, prepared, context.actor, [data], parts=parts)
    return StoredPlan(digest, proposal)


def preview(changes: Changes, number: int) -> PlanView:
    """A plan from a change's parent, for review before any target is chosen. It is not stored."""
    after, before = changes.snapshot(number), changes.snapshot(changes.accepted(number).parent)
    wanted = after.gscs.select(after.gscs)
    # An unchanged switch is one object on both sides, which saves decoding and comparing it.
    altered = [name for name, digest in before.gscs.digests.items() if after.gscs.digests.get(name) != digest]
    running = {name: wanted[name] for name in before.gscs if name in wanted} | before.gscs.select(altered)
    plan = planning.make_plan(Request(running, wanted, after.model, platform_impact, before.model)).plan
    change = changes.change(number)
    return PlanView(
        plan="",
        target="",
        change=number,
        deployed=before.number,
        carries=(Carried(number, change.author.name, change.message),),
        drops=(),
        waves=wave_views(plan),
        states_checked=plan.states_checked,
        outages=plan.outages,
        unseen=unmodelled_text(running, wanted).sentences(lab_ran_snippets(changes.store, number)),
    )


def needs_of(inputs: PlanInputs, proposal: Proposal) -> tuple[Need, ...]:
    """A plan from release 0.1.0 may not list all that needs consent, or all that is refused."""
    return proposal.needs if proposal.format > 1 else _propose(inputs).needs


def _propose(inputs: PlanInputs) -> Proposal:
    context, start, configs = inputs.context, inputs.start, inputs.configs
    planned = _plan(inputs)
    releases.require_same_release(inputs, planned.gscs.values())
    for gsc in planned.gscs.values():
        configs.add_gsc(gsc)
    records = dict(start.records)
    for name, gsc in planned.start.items() if planned.plan.renamed else ():
        digest = configs.add_gsc(gsc)
        if name not in start.swapped:
            records[name] = replace(records[name], runs=replace(records[name].runs, gsc=digest))

    rendered = configs.rendered(planned.gscs)
    finals = planned.plan.final_gscs()
    overwrites = []
    for name in sorted(finals.keys() & start.foreign.keys()):
        diff = configs.diff(planned.gscs[finals[name]], start.foreign[name])
        overwrites.append(Overwrite(name, diff.text, diff.removed))
    passage = context.changes.between(inputs.before.change, inputs.snapshot.number)
    proposal = Proposal(
        format=plans.format_of(planned.plan),
        network=context.store.network,
        target=context.name,
        change=inputs.snapshot.number,
        before=inputs.before,
        carries=tuple(change.number for change in passage.carried),
        drops=tuple(change.number for change in passage.dropped),
        observed=inputs.observed,
        origin=write_records(records, configs.parts),
        failures=inputs.failures,
        decisions=start.decisions,
        quarantined=tuple(start.quarantined()),
        needs=(),
        overwrites=tuple(overwrites),
        plan=planned.plan,
        configs=rendered,
    )
    lockout.require_management(inputs, proposal)
    lockout.require_logins(inputs, proposal)
    if not start.decisions.emergency:
        new_intent = any(change.kind == "intent" for change in passage.carried)
        gateways.require_separate_routes(inputs, finals, new_intent=new_intent)
    native = unmodelled_text(planned.start, {name: planned.gscs[digest] for name, digest in finals.items()})
    lab_ran = lab_ran_snippets(context.store, proposal.change)
    needs = (*risks(inputs, proposal), *native.needs(lab_ran))
    if planned.sampled_peers:
        sample = f"only a sample of the combinations of {planned.sampled_peers} overlapping external peers"
        needs += (Need("unchecked", f"its waves were checked with {sample}"),)
    return replace(proposal, needs=needs, unseen=native.sentences(lab_ran))


def _plan(inputs: PlanInputs) -> Planned:
    context, start, snapshot = inputs.context, inputs.start, inputs.snapshot
    running = {gsc.name: gsc for gsc in context.gscs_of(start.running()).values() if gsc.state != "planned"}
    wanted = context.gscs_of(snapshot.gscs.digests)
    deployed = context.changes.snapshot(inputs.before.change).model if inputs.before.change else None
    out = frozenset(start.quarantined())
    rewrite, swapped = dict(start.rewrite), frozenset(start.swapped)
    context.report("planning", 0, 1)
    while True:
        request = Request(running, wanted, snapshot.model, platform_impact, deployed, rewrite, out, swapped)
        planned = planning.make_plan(request, inputs.failures)
        moved = {switch for wave in planned.plan.waves for switch in wave.switches}
        # Any write replaces the whole config, so it also undoes a hand edit that was to be kept.
        undone = sorted((moved & start.edits.keys()) - rewrite.keys())
        if not undone:
            return planned
        if unnamed := [name for name in undone if name not in start.decisions.adopt]:
            raise Refusal(
                "hand-edit",
                f"the change would overwrite the hand edits on {some(unnamed)}",
                help="move them into the intent, or agree to lose them with --repair SWITCH",
            )
        rewrite.update({name: start.edits[name] for name in undone})
