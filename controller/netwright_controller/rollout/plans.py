"""A plan as it is stored, approved and carried out: bound to a change, a target and what its switches ran."""

from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any, Literal, get_args

import msgspec

from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.errors import BadInput, NetwrightError
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.listing import some
from netwright_compiler.cabling import replacement
from netwright_controller.deployments import SwitchRecord, read_records
from netwright_controller.deployments.events import PLANS, Deployment, PlanPrepared
from netwright_controller.planning.plan import STEP_KINDS, Plan, Step
from netwright_controller.store import Filter, Store
from netwright_twin.engine import Failures

FORMAT = 3
_WITHOUT_WORK = 2  # the format of a plan that has no work orders, which earlier releases can still run
Risk = Literal["outage", "no-timer", "untried-timer", "shut-ports", "unchecked", "deletion", "retry", "undo"]
RISKS: tuple[str, ...] = get_args(Risk)
_SEARCHED = 200


class Refusal(NetwrightError):
    """A rollout may not start, or go on. Nothing has been written because of it."""


class Decisions(Frozen):
    """What to do about switches that do not run what is on record. Each entry is a name or a pattern."""

    repair: tuple[str, ...] = ()  # overwrite what it runs; also ends a quarantine
    adopt: tuple[str, ...] = ()  # accept what it runs as the starting point
    quarantine: tuple[str, ...] = ()  # leave it alone, and route around it
    emergency: str = ""  # the reason for taking over a paused rollout, and for skipping its gates
    replace: tuple[str, ...] = ()  # swap it for another switch of the same kind

    def resolved(self, names: Collection[str]) -> "Decisions":
        """Expands patterns. A quarantine wins over the others, so that `--repair '*'` can go with one."""
        quarantine = matching(self.quarantine, names)
        repair, adopt = (
            tuple(name for name in matching(patterns, names) if name not in quarantine)
            for patterns in (self.repair, self.adopt)
        )
        if both := sorted({*repair} & {*adopt}):
            raise BadInput("usage", f"{some(both)} cannot be both repaired and adopted")
        replace = matching(self.replace, names)
        if both := sorted({*replace} & {*repair, *adopt, *quarantine}):
            raise BadInput(
                "usage", f"{some(both)} cannot be replaced, and be repaired, adopted or quarantined"
            )
        return Decisions(repair, adopt, quarantine, self.emergency, replace)


def matching(patterns: Collection[str], names: Collection[str]) -> tuple[str, ...]:
    found: set[str] = set()
    for pattern in (part.strip().lower() for each in patterns for part in each.split(",")):
        matched = [name for name in names if fnmatchcase(name, pattern.replace("/", "-"))]
        if not matched:
            raise BadInput("unknown-switch", f"no switch matches {pattern!r}", help=suggest(pattern, names))
        found.update(matched)
    return tuple(sorted(found))


class Need(Frozen):
    """A risk that takes the operator's consent."""

    risk: Risk
    detail: str


class Rendered(Frozen):
    config: str  # digest of the stored native config
    digest: str  # of its canonical form
    form: str = ""  # names the canonical form that `digest` was computed with


class Overwrite(Frozen):
    """What the plan does to a config that Netwright did not write. Secrets are masked."""

    switch: str
    diff: str
    removed: int


class Proposal(Frozen, omit_defaults=False):
    format: int
    network: str
    target: str
    change: int
    before: Deployment
    carries: tuple[int, ...]
    drops: tuple[int, ...]  # deployed changes that it undoes
    observed: str  # digest of all that it was made from; when that changes, the plan is stale
    origin: str  # root of the digest tree of each switch's record, as read
    failures: Failures  # what was seen down
    decisions: Decisions  # with patterns resolved to names
    quarantined: tuple[str, ...]  # by this plan or an earlier one
    needs: tuple[Need, ...]
    overwrites: tuple[Overwrite, ...]
    plan: Plan
    configs: dict[str, Rendered]  # by the digest of each GSC that a step pushes
    unseen: tuple[str, ...] = ()  # a sentence for each piece of native text that the twin cannot judge

    def encode(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")

    @property
    def is_idle(self) -> bool:
        """Whether it would change nothing, on the switches or in the record."""
        return not (self.plan.waves or self.carries or self.drops) and self.decisions == Decisions()

    @property
    def switches(self) -> list[str]:
        return list(dict.fromkeys(switch for wave in self.plan.waves for switch in wave.switches))


@dataclass(frozen=True)
class StoredPlan:
    digest: str
    proposal: Proposal


def load_proposal(store: Store, digest: str) -> Proposal:
    """An older format is converted in memory, and keeps its number. The stored bytes never change."""
    stored = msgspec.json.decode(store.get(digest))
    waves = stored["plan"].get("waves", ()) if stored["format"] <= FORMAT else None
    if waves and stored["format"] == 1:
        _convert_format_1(stored["plan"])
    if waves is None or any(step["kind"] not in STEP_KINDS for wave in waves for step in wave["steps"]):
        raise NetwrightError(
            "store-newer", f"plan {digest[:12]} is from a later release", help="upgrade Netwright"
        )
    if stored["format"] < FORMAT:
        _add_replacements(stored["plan"])
    return msgspec.convert(stored, Proposal, dec_hook=_decode_step)


def format_of(plan: Plan) -> int:
    return FORMAT if any(wave.work for wave in plan.waves) else _WITHOUT_WORK


def _add_replacements(plan: dict[str, Any]) -> None:
    """Earlier formats listed the switches to be replaced, each of which was due before its first step."""
    for name in (old["switch"] for old in plan.get("swapped", ())):
        wave = next(w for w in plan["waves"] if any(step["switch"] == name for step in w["steps"]))
        for order in ("work", "undo_work"):
            wave.setdefault(order, []).append(msgspec.to_builtins(replacement(name, "", "")))


def _decode_step(_: type[Step], step: dict[str, Any]) -> Step:
    return msgspec.convert(step, STEP_KINDS[step["kind"]])


def _convert_format_1(plan: dict[str, Any]) -> None:
    """Its steps were all config pushes, and it stored no undo groups.

    A group is a run of waves that change both ends of links, with the drains before and the undrains after.
    """
    waves, groups, last = plan["waves"], plan.setdefault("undo_groups", []), 0
    for wave in waves:
        wave["steps"] = [{"kind": "push-config", **step} for step in wave.pop("moves")]
    roles = ["link" if wave.get("together") else wave["action"].replace("warm", "drain") for wave in waves]
    runs = [(role, len(list(run))) for role, run in groupby(["", *roles, ""])]
    for before, (role, count), after in zip(runs, runs[1:], runs[2:], strict=False):
        first, last = last + 1, last + count
        if role == "link":
            drains, undrains = before[1] * (before[0] == "drain"), after[1] * (after[0] == "undrain")
            groups.append({"first": first - drains, "last": last + undrains})


def plans_of(store: Store, target: str, change: int | None, *, by: str | None = None) -> list[str]:
    """The digests of the plans that were made for a change, newest first. `by` names one actor."""
    found = store.search(Filter(topic="plan.prepared", target=target, change=change), _SEARCHED)
    return [
        r.event.plan
        for r in found
        if isinstance(r.event, PlanPrepared) and r.stream == PLANS + target and by in (None, r.actor.name)
    ]


def last_planned_records(store: Store, target: str, change: int | None = None) -> dict[str, SwitchRecord]:
    """The switches as they were read for the newest plan of that change, or of any change."""
    plans = plans_of(store, target, change)
    return read_records(store, load_proposal(store, plans[0]).origin) if plans else {}


def waiting_plans(
    store: Store, target: str, change: int, deployed: int, decisions: Decisions
) -> dict[str, StoredPlan]:
    """Each actor's last plan from `deployed` with these decisions that has not run, newest first."""
    starts = store.search(Filter(topic="rollout.started", target=target, change=change), 1)
    since = starts[0].position if starts else None
    made = store.search(Filter(topic="plan.prepared", target=target, change=change, after=since), _SEARCHED)
    makers = [(r.actor.name, r.event.plan) for r in made if isinstance(r.event, PlanPrepared)]
    proposals = {digest: load_proposal(store, digest) for digest in {digest for _, digest in makers}}
    found: dict[str, StoredPlan] = {}
    for maker, digest in makers:
        if (proposals[digest].before.change, proposals[digest].decisions) == (deployed, decisions):
            found.setdefault(maker, StoredPlan(digest, proposals[digest]))
    return found


def find_plan(store: Store, target: str, change: int, prefix: str) -> StoredPlan:
    """The plan whose digest starts with `prefix`; the newest, if that is empty."""
    found = list(dict.fromkeys(d for d in plans_of(store, target, change) if d.startswith(prefix.lower())))
    if not found or (prefix and len(found) > 1):
        which = f"{'more than one' if found else 'no'} plan{f' {prefix}' if prefix else ''}"
        raise BadInput(
            "unknown-plan",
            f"change {change} has {which} for {target}",
            help=f"`netwright plan {change} --target {target}` makes one and prints its digest",
        )
    return StoredPlan(found[0], load_proposal(store, found[0]))
