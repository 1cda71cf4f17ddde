"""A revert is a new change: an old intent, compiled on the head's allocations."""

from collections.abc import Sequence
from dataclasses import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.listing import natural, some
from netwright_compiler.hosts import tenant_hosts
from netwright_compiler.intent.inputs import Inputs
from netwright_controller.changes.build.builder import Progress
from netwright_controller.changes.errors import MergeConflict
from netwright_controller.changes.events import ChangeAccepted
from netwright_controller.changes.lookup import Changes
from netwright_controller.changes.messages import checked_message
from netwright_controller.changes.submit.merging import merge_inputs
from netwright_controller.changes.submit.recording import Outcome, Purpose
from netwright_controller.changes.submit.submission import record
from netwright_controller.store import Actor, Store


def revert(
    store: Store, change: int, actor: Actor, message: str = "", *, progress: Progress = lambda stage: None
) -> Outcome:
    """Takes back one change's edits, and keeps those made since."""
    changes = Changes(store)
    undone, head = changes.accepted(change), changes.head()
    if undone.kind in ("drain", "undrain"):
        opposite = "undrain" if undone.kind == "drain" else "drain"
        raise BadInput(
            "cannot-revert", f"change {change} edits no intent", help=f"use `netwright {opposite}`"
        )
    if not undone.parent:
        raise BadInput(
            "cannot-revert",
            f"change {change} is the first, and there is no intent before it",
            help=f"`netwright revert --to {change}` takes back all that came after it",
        )
    merged = _without(changes, undone, head)
    if isinstance(merged, list):
        raise MergeConflict(
            f"change {change} cannot be taken back apart from later ones",
            merged,
            f"edit the intent, or take them all back with `netwright revert --to {undone.parent}`",
        )
    message = message or f"Revert change {change}: {undone.message.splitlines()[0][:200]}"
    return _restore(
        store, merged, head, Purpose("revert", checked_message(message), actor, undone.parent), progress
    )


def revert_to(
    store: Store, change: int, actor: Actor, message: str = "", *, progress: Progress = lambda stage: None
) -> Outcome:
    """Brings back the whole intent of an earlier change. Recorded drains stay as they are."""
    changes = Changes(store)
    changes.accepted(change)
    purpose = Purpose("revert", checked_message(message or f"Revert to change {change}"), actor, change)
    return _restore(store, changes.snapshot(change).inputs, changes.head(), purpose, progress)


def unreverted(changes: Changes, carried: Sequence[int]) -> list[int]:
    """Filters consecutive changes, oldest first, to those that no later one among them has reverted."""
    kept: list[ChangeAccepted] = []
    for each in map(changes.accepted, reversed(carried)):
        if not any(_takes_back(changes, later, each) for later in kept if later.kind == "revert"):
            kept.append(each)
    return [each.change for each in reversed(kept)]


def _takes_back(changes: Changes, revert: ChangeAccepted, change: ChangeAccepted) -> bool:
    if change.kind in ("drain", "undrain") or revert.restores >= change.change:
        return False
    if revert.bundle == changes.accepted(revert.restores).bundle:
        return True
    return (
        revert.restores == change.parent
        and _without(changes, change, revert.parent) == changes.snapshot(revert.change).inputs
    )


def _without(changes: Changes, undone: ChangeAccepted, head: int) -> Inputs | list[str]:
    return merge_inputs(*(changes.snapshot(n).inputs for n in (undone.change, head, undone.parent)))


def _restore(store: Store, inputs: Inputs, head: int, purpose: Purpose, progress: Progress) -> Outcome:
    changes = Changes(store)
    restore = changes.snapshot(purpose.restores).allocations
    outcome = record(store, inputs, purpose, head, restore=restore, progress=progress)
    if outcome.state != "accepted":
        return outcome
    if not (gone := sorted(_served(changes, head) - _served(changes, outcome.change), key=natural)):
        return outcome
    return replace(outcome, notes=(f"no longer served: {some(gone)}",))


def _served(changes: Changes, number: int) -> set[str]:
    model = changes.snapshot(number).model
    members = {f"{host} in {tenant}" for tenant, hosts in tenant_hosts(model).items() for host in hosts}
    return members | {each.prefix for each in model.prefixes if each.kind in ("service", "virtual")}
