"""Replacing a config on a switch that has no atomic replace. Only reading back shows that it worked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from netwright_vendors.onbox.system import Failure

Files = Mapping[str, str]
_ROUNDS = 3


class Part(NamedTuple):
    """Some of a switch's files. `apply` gets what `read` gave, and the whole new config."""

    read: Callable[[], dict[str, str]]
    apply: Callable[[Files, Files], None]


def read_all(parts: Sequence[Part]) -> dict[str, str]:
    return {file: text for part in parts for file, text in part.read().items()}


def converge(
    parts: Sequence[Part],
    running: Files | None,
    config: Files,
    statements: Callable[[Files], Mapping[tuple[str, ...], str]],
) -> None:
    """Applies what is missing until the switch runs `config`, or meets the same obstacle twice.

    One command may undo another's work, and a command may fail after doing its own. With no `running`,
    this is a restore: a part that fails, or cannot be read, does not hold up the others, since any of them
    may be the one that gives management access back. `statements` gives each with a text that
    is safe to show.
    """
    wanted = statements(config)
    restoring = running is None
    obstacle: list[str] = []
    first: Failure | None = None
    for _ in range(_ROUNDS):
        failures: list[Failure] = []
        for part in parts:
            try:
                part.apply(part.read() if restoring or running is None else running, config)
            except Failure as failure:
                failures.append(failure)
            except OSError as error:
                failures.append(Failure("rejected", str(error)))
            if failures and not restoring:
                break
        running = read_all(parts)
        actual = statements(running)
        missed = [f"lacks `{text}`" for each, text in wanted.items() if each not in actual]
        missed += [f"also has `{text}`" for each, text in actual.items() if each not in wanted]
        if not missed:
            return
        first = first or next(iter(failures), None)
        last, obstacle = obstacle, [failure.detail for failure in failures] or missed
        if obstacle == last:
            break
    raise first or Failure("rejected", f"read back, the switch {', '.join(missed[:4])}")
