"""What is wrong with an intent: file, line, cause and fix, for all independent errors at once."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NoReturn

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.secret_text import without_secrets
from netwright_compiler.base.sources import Location
from netwright_compiler.base.spelling import closest

LITERAL_SECRET = "literal-secret"
_MOST_SHOWN = 50
_MOST_CHOICES = 64  # no section has more keys
_WIDEST_EXCERPT = 160

Excused = Callable[[str], bool]
"""Says, of an error's message, whether the intent was accepted with that fault by an earlier release."""


class Diagnostic(Frozen):
    code: str
    message: str
    location: Location | None = None
    help: str = ""
    excerpt: str = ""  # the line that `location` points at
    repeats: int = 0  # further errors of this code that the same place causes

    def render(self) -> str:
        lines = [f"error[{self.code}]: {self.message}"]
        if at := self.location:
            lines.append(f"  --> {at}")
            if self.excerpt:
                start = max(0, at.column - _WIDEST_EXCERPT // 2) if len(self.excerpt) > _WIDEST_EXCERPT else 0
                shown = self.excerpt[start : start + _WIDEST_EXCERPT]
                indent = at.column - 1 - start
                carets = "^" * max(1, min(at.width, len(shown) - indent))
                gutter = " " * len(str(at.line))
                lines += [f"{gutter} |", f"{at.line} | {shown}", f"{gutter} | {' ' * indent}{carets}"]
        if self.help:
            lines.append(f"  help: {self.help}")
        if self.repeats:
            lead = "the same line causes " if self.location else ""
            lines.append(f"  note: {lead}{self.repeats} more like this")
        # The text quotes the user's file, which must not be able to steer a terminal.
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


class IntentError(BadInput):
    """All that one gate found. `code`, `message` and `help` are those of the first diagnostic."""

    def __init__(self, diagnostics: Sequence[Diagnostic], gate: str = "schema") -> None:
        first = diagnostics[0]
        where = f"{first.location}: " if first.location else ""
        super().__init__(first.code, where + first.message, help=first.help)
        self.diagnostics = tuple(diagnostics)
        self.gate = gate

    def render(self) -> str:
        shown = [diagnostic.render() for diagnostic in self.diagnostics[:_MOST_SHOWN]]
        if len(self.diagnostics) > _MOST_SHOWN:
            shown.append(f"and {len(self.diagnostics) - _MOST_SHOWN} more errors")
        return "\n\n".join(shown)


class Problems:
    """Gathers one gate's errors. Those that share a code and a place count as one."""

    def __init__(self, files: Mapping[str, str], excused: Excused | None = None) -> None:
        self._excused = excused
        self.gate = "schema"
        self.unreadable: set[str] = set()  # names whose definitions have errors of their own
        self._files = files
        self._found: dict[tuple[str, Location | str], Diagnostic] = {}
        self._seen: set[tuple[str, Location | None]] = set()

    def add(self, code: str, message: str, at: Location | None, help: str = "") -> None:
        if (message, at) in self._seen:
            return
        self._seen.add((message, at))
        key = (code, at or message)
        if first := self._found.get(key):
            self._found[key] = replace(first, repeats=first.repeats + 1)
        else:
            self._found[key] = Diagnostic(code, message, at, help)

    def add_unless_excused(
        self, code: str, message: str, at: Location | None, help: str = "", *, identity: str = ""
    ) -> None:
        """For what an earlier release accepted, as a revert or an emergency must still build that.

        A fault is known by its message and `identity`. Neither names a line, as other edits move lines.
        """
        if not (self._excused and self._excused(message + identity)):
            self.add(code, message, at, help)

    def unknown(self, kind: str, name: str, known: Iterable[str], at: Location | None) -> None:
        if name not in self.unreadable:
            self.add("unknown-name", f"there is no {kind} named `{name}`", at, suggest(name, known))

    def stop(self, code: str, message: str, at: Location | None, help: str = "") -> NoReturn:
        """For an error that leaves nothing further to check."""
        self.add(code, message, at, help)
        raise self._error()

    def limit(self, count: int, most: int, noun: str, at: Location, help: str) -> None:
        if count > most:
            self.stop("limit", f"this makes {count:,} {noun} or more, and the limit is {most:,}", at, help)

    def count(self) -> int:
        return len(self._seen)

    def check(self) -> None:
        if self._found:
            raise self._error()

    def _error(self) -> IntentError:
        @functools.cache
        def lines(file: str) -> list[tuple[str, str]]:
            """Each as it is written, and with secrets masked."""
            text = self._files.get(file, "")
            return list(zip(text.split("\n"), without_secrets(text).split("\n"), strict=True))

        def with_excerpt(diagnostic: Diagnostic) -> Diagnostic:
            at = diagnostic.location
            if at is None or diagnostic.code == LITERAL_SECRET or not 0 < at.line <= len(lines(at.file)):
                return diagnostic
            return _quoting(diagnostic, *lines(at.file)[at.line - 1])

        ordered = sorted(
            self._found.values(),
            key=lambda d: (d.location.file, d.location.line, d.location.column) if d.location else ("", 0, 0),
        )
        # Another error might quote the secret.
        ordered = [each for each in ordered if each.code == LITERAL_SECRET] or ordered
        return IntentError([with_excerpt(diagnostic) for diagnostic in ordered], self.gate)


def _quoting(diagnostic: Diagnostic, line: str, shown: str) -> Diagnostic:
    """What is masked in the excerpt is masked in the message too."""
    message = diagnostic.message
    for run in re.finditer(r"\*{4,}", shown) if shown != line else ():
        secret = line[run.start() : run.end()].strip("\"',;}]")
        message = message.replace(secret, run[0]) if secret else message
    return replace(diagnostic, message=message, excerpt=shown)


def suggest(word: str, known: Iterable[str]) -> str:
    names = sorted(set(known))
    if close := closest(word, names):
        return f"did you mean `{close}`?"
    if not names:
        return "none is defined"
    return "choose from " + ", ".join(names[:_MOST_CHOICES]) + (", ..." if len(names) > _MOST_CHOICES else "")
