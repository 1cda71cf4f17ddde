"""Canonical text and diffs for platforms whose config is a set of statements spread over several files."""

from collections.abc import Callable, Iterable, Mapping

from netwright_vendors.platform import ConfigDiff, Impact

Statement = tuple[str, ...]
"""The file, the enclosing sections, then the line. Whatever has an order that matters is one statement."""

Masked = Mapping[Statement, tuple[str, ...]]
"""Each statement with its secrets masked, and the values that were."""


def canonical(statements: Iterable[Statement]) -> str:
    return "".join(" | ".join(statement) + "\n" for statement in sorted(statements))


def secret_values(masked: Masked) -> list[str]:
    return [value for _, values in sorted(item for item in masked.items() if item[1]) for value in values]


def diff(old: Masked, new: Masked, impact_of: Callable[[Statement, bool], Impact]) -> ConfigDiff:
    """`impact_of` is asked about each statement that is added (True) or removed (False)."""
    rotated = {each for each, values in new.items() if values and _differ(old.get(each, values), values)}
    removed = (old.keys() - new.keys()) | rotated
    added = (new.keys() - old.keys()) | rotated
    changes = sorted([(each, False) for each in removed] + [(each, True) for each in added])
    lines: list[str] = []
    shown: Statement = ()
    for statement, is_added in changes:
        for depth, header in enumerate(statement[:-1]):
            if statement[: depth + 1] != shown[: depth + 1]:
                lines.append(f"  {' ' * depth}{header}")
        start = f"{'+' if is_added else '-'} {' ' * (len(statement) - 1)}"
        lines += [start + line for line in statement[-1].split("\n")]
        shown = statement
    return ConfigDiff(
        "".join(line + "\n" for line in lines),
        max((impact_of(*change) for change in changes), default=Impact.NONE),
        added=sum(line[0] == "+" for line in lines),
        removed=sum(line[0] == "-" for line in lines),
    )


def _differ(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """A placeholder and a value cannot be compared, and count as equal."""
    return any(
        before != after and before.startswith("<secret") == after.startswith("<secret")
        for before, after in zip(old, new, strict=True)
    )
