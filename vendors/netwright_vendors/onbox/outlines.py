"""Config files that are lines of text, nested by indentation."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Tree = dict[str, "Tree"]


class SecretLines(NamedTuple):
    """The lines of one kind of file that hold a secret."""

    pattern: re.Pattern[str]  # each alternative has two groups: the line up to the secret, and the secret
    hints: tuple[str, ...]  # every match holds one of these, which are much quicker to look for

    def may_be_in(self, text: str) -> bool:
        return any(hint in text for hint in self.hints)

    def values(self, lines: str) -> tuple[str, ...]:
        return tuple(found[found.lastindex or 0] for found in self.pattern.finditer(lines))

    def hidden(self, lines: str) -> str:
        return self.pattern.sub(lambda found: f"{found[(found.lastindex or 1) - 1]}<secret>", lines)


def parse(text: str, noise: re.Pattern[str], listings: tuple[str, ...]) -> Tree:
    """A line that starts with one of `listings` holds several values, and becomes one line for each."""
    root: Tree = {}
    open_sections = [(-1, root)]
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if not line or noise.fullmatch(line):
            continue
        indent = len(raw) - len(raw.lstrip())
        while open_sections[-1][0] >= indent:
            open_sections.pop()
        section = open_sections[-1][1]
        if line.startswith(listings):
            listing = next(filter(line.startswith, listings))
            section.update({listing + item: {} for item in line[len(listing) :].split()})
        else:
            open_sections.append((indent, section.setdefault(line, {})))
    return root


def plain(text: str) -> list[str]:
    """The lines of a file whose order matters."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def values(section: Tree, keyword: str) -> list[str]:
    return [line[len(keyword) + 1 :] for line in section if line.startswith(keyword + " ")]


def starts_with_any(line: str, starts: Iterable[str]) -> bool:
    """By whole words."""
    return any(f"{line} ".startswith(f"{start} ") for start in starts)


def paths(tree: Tree, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Each line, after the headers of the sections that hold it."""
    for line, below in tree.items():
        path = (*above, line)
        yield path
        if below:
            yield from paths(below, path)


def text(tree: Tree, step: str = " ") -> str:
    return "".join(step * (len(path) - 1) + path[-1] + "\n" for path in paths(tree))
