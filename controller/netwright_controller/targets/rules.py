"""What a workspace demands of rollouts to one target: an entry of `targets:` in netwright.yaml."""

import re
import shlex
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.spelling import closest
from netwright_twin.report import Engine

Seconds = Annotated[float, Meta(ge=0, le=7 * 86400)]
Count = Annotated[int, Meta(ge=1)]
Command = Annotated[tuple[str, ...], Meta(min_length=1)]
TargetRules = dict[str, Any]  # as written; `rules_for` checks them

_SPAN = re.compile(r"([0-9]{1,6}) ?(s|m|min|h)")
_TRUTH = {"yes": True, "on": True, "no": False, "off": False}


class Freeze(Frozen):
    start: str  # a date, or a date and time, in the target's time zone
    end: str  # a date alone includes that day
    reason: str = ""


class Rules(Frozen):
    """Every rule, at its value for real switches."""

    engines: tuple[Engine, ...] = ("builtin", "batfish", "lab")
    approval: bool = False
    windows: tuple[str, ...] = ()  # "Mon-Fri 22:00-04:00"; none means always
    freezes: tuple[Freeze, ...] = ()
    timezone: str = "UTC"
    pause_between_buildings: bool = True
    bake: Seconds = 60  # between a confirmed wave and its second health check
    timer: Annotated[int, Meta(ge=10, le=86400)] = 300  # after which a switch undoes an unconfirmed commit
    settle: Seconds = 90  # for routing to reach the twin's prediction
    batch: Count = 32  # switches under one timer
    parallel: Count = 32  # switches spoken to at once
    # Switches of a batch, and of its neighbors, whose routes are read; 0 is all.
    sample: Annotated[int, Meta(ge=0)] = 0
    max_deletion: Annotated[int, Meta(ge=0, le=100)] = 50  # percent of the switches, or of one's config
    max_errors: Annotated[int, Meta(ge=0)] = 0  # new errors or lossless drops on a port during a wave
    max_pfc_frames: Annotated[int, Meta(ge=0)] = 100_000
    optional: tuple[Literal["sessions", "routes"], ...] = ()  # checks that a platform may be unable to run
    checks: tuple[Command, ...] = ()  # the operator's own health checks
    scheduler: tuple[str, ...] = ()  # a command that clears hosts before their outage
    hands: Literal["auto", "manual"] = "manual"  # whether `sim` and `lab` carry out work orders by themselves


_LAB = Rules(
    engines=("builtin",),
    pause_between_buildings=False,
    bake=0,
    timer=120,
    settle=60,
    parallel=8,
    hands="auto",
)
# Simulated switches converge at once and share one processor, so waiting and threads gain nothing.
SIM = msgspec.structs.replace(_LAB, timer=3600, settle=0, batch=4096, parallel=1, sample=8)


def rules_for(target: str, written: Mapping[str, TargetRules]) -> Rules:
    """The rules written for `target`, over the defaults for its kind."""
    given = written.get(target, {})
    where = f"netwright.yaml, targets.{target}"
    for key in given:
        if key not in Rules.__struct_fields__:
            known = [close] if (close := closest(key, Rules.__struct_fields__)) else Rules.__struct_fields__
            raise BadInput("target-rules", f"{where}: unknown rule {key}", help=f"try {', '.join(known)}")
    if given.get("hands") == "auto" and target not in ("sim", "lab"):
        raise BadInput(
            "target-rules", f"{where}: only people can recable real switches", help="remove `hands`"
        )
    defaults = msgspec.structs.asdict({"sim": SIM, "lab": _LAB}.get(target, Rules()))
    try:
        spelled = {key: _normalized(key, value) for key, value in given.items()}
        return msgspec.convert(msgspec.to_builtins({**defaults, **spelled}), Rules, strict=False)
    except ValueError as error:
        raise BadInput("target-rules", f"{where}: {error}") from None


def _normalized(key: str, value: Any) -> Any:
    """Accepts `yes`, `5m`, one item in place of a list, and a command written as one line."""
    if key in ("engines", "windows", "freezes", "optional", "checks") and not isinstance(value, list | tuple):
        value = [value]
    if key == "checks":
        return [_normalized("scheduler", command) for command in value]
    if not isinstance(value, str):
        return value
    if key == "scheduler":
        return shlex.split(value)
    if key in ("bake", "timer", "settle") and (span := _SPAN.fullmatch(value)):
        return int(span[1]) * {"s": 1, "m": 60, "h": 3600}[span[2][0]]
    return _TRUTH.get(value.lower(), value) if key in ("approval", "pause_between_buildings") else value
