"""Compares two structs field by field, matching the members of lists by name and not by position."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from netwright_compiler.gsc import AclRule

Action = Literal["added", "removed", "changed"]
_IDENTITIES = (
    ("name", "family"),
    ("port", "address"),
    ("prefix", "vrf"),
    ("subnet", "tenant"),
    ("interface", "direction"),
    ("id",),
    ("model",),
    ("key",),
    ("text",),
)
_ORDER_MATTERS = (".terms", "snippets", ".aaa")


def action_of(was: object, now: object) -> Action:
    return "added" if was is None else "removed" if now is None else "changed"


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """One line for each value that was added (+), removed (-) or changed (~)."""
    if old == new:
        return
    if isinstance(old, msgspec.Struct) and isinstance(new, msgspec.Struct):
        for name in old.__struct_fields__:
            yield from differences(getattr(old, name), getattr(new, name), f"{path}.{name}".lstrip("."))
    elif isinstance(old, tuple) and isinstance(new, tuple) and (keyed := _both_keyed(old, new)):
        before, after = keyed
        for key in before | after:
            if key in before and key in after:
                yield from differences(before[key], after[key], f"{path}[{key}]")
            elif key in after:
                yield f"+ {path}[{key}]: {compact(after[key])}"
            else:
                yield f"- {path}[{key}]: {compact(before[key])}"
        # Where a new member goes matters as much as a swap of two old ones.
        is_ordered = path.endswith(_ORDER_MATTERS) or isinstance((old or new)[0], AclRule)
        if is_ordered and list(after) != [key for key in before if key in after]:
            yield f"~ {path} order: {', '.join(before)} -> {', '.join(after)}"
    else:
        yield f"~ {path}: {compact(old)} -> {compact(new)}"


def compact(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _both_keyed(old: tuple[Any, ...], new: tuple[Any, ...]) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """None when the members have no names, or share one."""
    sample = (old or new)[0]
    for identity in _IDENTITIES:
        if hasattr(sample, identity[0]):
            before, after = (
                {" ".join(str(getattr(item, name, "")) for name in identity).strip(): item for item in side}
                for side in (old, new)
            )
            return (before, after) if (len(before), len(after)) == (len(old), len(new)) else None
    return None
