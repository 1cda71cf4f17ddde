"""Hostname templates, such as `ams1-p{pod:02}-lf{rack:02}{index:a}`. A field holds an expression."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Annotated, NamedTuple

from netwright_compiler.base.sources import Location
from netwright_compiler.intent.expressions import Scope
from netwright_compiler.intent.reader import Node
from netwright_compiler.intent.values import Kind, Misread

NUMBER = "number"
_LONGEST = 400
_EXAMPLE = '"ams1-p{pod:02}-lf{rack:02}{index:a}"'
_FIELD = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")
_NOWHERE = Location("", 1)

Fields = Mapping[str, int | str]


class _Field(NamedTuple):
    expression: str
    format: str  # a width such as `02`, `a` for letters, or empty
    is_running: bool  # it depends on the running number

    def filled(self, fields: Fields, params: Scope) -> str:
        if self.expression in fields:
            text = str(fields[self.expression])
        else:
            scope = Scope({name: (Node(str(each), _NOWHERE), None) for name, each in fields.items()}, params)
            text = scope.evaluate(self.expression)
        if not self.format:
            return text
        if not text.isdecimal() or (self.format == "a" and not int(text)):
            cause = f"`{self.expression}` is `{text}`, which cannot be written as `:{self.format}`"
            raise Misread(cause, "pad only whole numbers, and count letters from 1")
        return _letters(int(text)) if self.format == "a" else text.zfill(int(self.format))


@dataclass(frozen=True)
class Template:
    parts: tuple[str | _Field, ...]

    @property
    def is_numbered(self) -> bool:
        return any(isinstance(part, _Field) and part.is_running for part in self.parts)

    def filled(self, fields: Fields, params: Scope) -> str:
        """Raises `Misread`. Without a running number in `fields`, a `*` stands where it would be."""
        return "".join(
            part
            if isinstance(part, str)
            else "*"
            if part.is_running and NUMBER not in fields
            else part.filled(fields, params)
            for part in self.parts
        ).lower()


def _parse(text: str) -> Template:
    if len(text) > _LONGEST:
        raise Misread(f"it is over {_LONGEST} characters long", "shorten it", "limit")
    pieces = _FIELD.split(text)
    parts: list[str | _Field] = []
    for start in range(0, len(pieces), 3):
        literal, *field = pieces[start : start + 3]
        if stray := re.search(r"[^A-Za-z0-9-]", literal):
            help = f"use letters, digits, hyphens and whole fields, as in {_EXAMPLE}"
            raise Misread(f"a hostname cannot hold `{stray[0]}`", help)
        parts += [literal, _field(field[0].strip(), (field[1] or "").strip())] if field else [literal]
    return Template(tuple(filter(None, parts)))


def _field(expression: str, format: str) -> _Field:
    if not expression:
        raise Misread("a field is empty", "name what goes there, such as {index}")
    if not re.fullmatch(r"(0?[1-9]d?|a)?", format):
        raise Misread(f"`:{format}` is not a format", "write `:02` to pad with zeros, or `:a` for letters")
    return _Field(expression, format.removesuffix("d"), bool(re.search(rf"\b{NUMBER}\b", expression)))


def _letters(number: int) -> str:
    """From 1: a to z, then aa."""
    rest, last = divmod(number - 1, len(ascii_lowercase))
    return (_letters(rest) if rest else "") + ascii_lowercase[last]


HostnameTemplate = Annotated[Template, Kind("a hostname template in quotes", _EXAMPLE, _parse)]
