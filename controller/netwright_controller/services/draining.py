"""`drain` and `undrain` as recorded changes, which build on what is deployed and ship nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import Level
from netwright_compiler.model import Model
from netwright_controller.changes import Changes, Drain, Kind, Snapshot, checked_message
from netwright_controller.changes.build import recorded_drains
from netwright_controller.changes.build.builder import Builder, Progress
from netwright_controller.changes.submit import recording
from netwright_controller.changes.submit.recording import Candidate, Outcome, Purpose
from netwright_controller.changes.submit.submission import conclude, deployed_on
from netwright_controller.deployments import deployed_changes
from netwright_controller.store import Actor, Store
from netwright_twin.inputs.selectors import End, select


def drain(
    store: Store,
    names: Sequence[str],
    actor: Actor,
    message: str = "",
    *,
    target: str | None = None,
    level: Level | None = "drained",
    progress: Progress = lambda stage: None,
) -> Outcome:
    """Each name is a switch, a block, or `SWITCH:PEER` or `SWITCH:PORT` for cables. No `level` undrains."""
    if not names:
        raise BadInput("unknown-switch", "no switch, block or link was named")
    changes = Changes(store)
    head = changes.snapshot(changes.resolve("head"))
    number = _base(store, target, head.number)
    base = head if number == head.number else changes.snapshot(number)
    ends = sorted({end for name in names for end in select(base.model, base.gscs, name, hosts=True)})
    kind: Kind = "drain" if level else "undrain"
    default = f"{'Warm' if level == 'warm' else kind.title()} {', '.join(names)}"[:200]
    purpose = Purpose(kind, checked_message(message or default), actor)

    def redrained(parent: Snapshot) -> tuple[Drain, ...]:
        here = recorded_drains.follow(
            [Drain(switch, "drained", port) for switch, port in ends], base.model, parent.model
        )
        chosen = {_canonical(parent.model, (each.switch, each.port)) for each in here}
        kept = [d for d in parent.drains if _canonical(parent.model, (d.switch, d.port)) not in chosen]
        return recorded_drains.in_order(
            [*kept, *(Drain(switch, level, port) for switch, port in chosen if level)]
        )

    def candidate(parent: Snapshot) -> Candidate:
        builder = Builder(parent, progress=progress)
        return recording.verified(builder, builder.redrain(redrained(parent)), kind)

    if level:
        _require_in_service(base, ends)
    for parent in dict.fromkeys((base, head)):
        if redrained(parent) != parent.drains:
            outcome = conclude(
                candidate(parent), parent.inputs, purpose, head.number, lambda _: candidate(head)
            )
            if parent is base or outcome.state != "accepted":
                return outcome
            note = (
                f"the deployed change {base.number} is like that already, so there is nothing to roll out; "
                "this alters only the head, and a rollout of it would carry the pending changes too"
            )
            return replace(outcome, notes=(note,))
    if not level:
        _refuse_if_drained_by_intent(base, ends)
    return Outcome(base.number, "unchanged", head.number)


undrain = partial(drain, level=None)


def _base(store: Store, target: str | None, head: int) -> int:
    if target is not None:
        return deployed_on(store, target)
    deployed = deployed_changes(store)
    if len(set(deployed.values())) > 1:
        where = ", ".join(f"{name} runs change {number}" for name, number in sorted(deployed.items()))
        raise BadInput(
            "which-target", f"a drain builds on what is deployed, and {where}", help="give --target"
        )
    return next(iter(deployed.values()), head)


def _canonical(model: Model, end: End) -> End:
    """Names a link by its `a` end, whichever end was given."""
    if end[1]:
        for link in model.links:
            if (link.b, link.b_port) == end:
                return link.a, link.a_port
    return end


def _require_in_service(snapshot: Snapshot, ends: Sequence[End]) -> None:
    for switch, _ in ends:
        if switch not in snapshot.gscs:
            raise BadInput("not-in-service", f"{switch} is planned or decommissioned, and carries no traffic")


def _refuse_if_drained_by_intent(snapshot: Snapshot, ends: Sequence[End]) -> None:
    model = snapshot.model
    states = {(switch.name, ""): switch.state for switch in model.switches}
    states |= {(link.a, link.a_port): link.state for link in model.links}
    states |= {(cable.switch, cable.port): cable.state for cable in model.attachments}
    for end in ends:
        if (state := states[_canonical(model, end)]) != "live":
            raise BadInput(
                "drained-by-intent",
                f"{':'.join(filter(None, end))} is {state} because the intent says so",
                help="change its state in the intent, and submit that",
            )
