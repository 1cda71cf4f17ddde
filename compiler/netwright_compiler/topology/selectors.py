"""Selectors: `rack`, `pod2/rack[1-4]`, `pod/fabric1`, a hostname, or several joined by `|`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.values import spans
from netwright_compiler.topology.parts import Block, Device

T = TypeVar("T")
_STEP = re.compile(r"(\*|[a-z0-9-]*[a-z])(?:([0-9]{1,12})|\[([0-9, -]+)\]|\*)?")


@dataclass(frozen=True)
class Step:
    group: str  # `*` for any
    indices: tuple[range, ...] | None

    def takes(self, group: str, index: int) -> bool:
        return self.group in ("*", group) and (not self.indices or any(index in s for s in self.indices))

    def among(self, groups: Mapping[str, Mapping[int, T]]) -> Iterator[T]:
        for name in groups if self.group == "*" else groups.keys() & {self.group}:
            members = groups[name]
            if self.indices and len(self.indices) == 1 and len(self.indices[0]) == 1:
                yield from (members[index] for index in self.indices[0] if index in members)
            else:
                yield from (member for index, member in members.items() if self.takes(name, index))


@lru_cache(maxsize=4096)
def steps(text: str) -> tuple[Step, ...]:
    """Empty when the text is not a path."""
    found = []
    for part in text.strip().strip("/").split("/"):
        if not (match := _STEP.fullmatch(part.strip())):
            return ()
        try:
            found.append(Step(match[1], spans(listed) if (listed := match[2] or match[3]) else None))
        except ValueError:
            return ()
    return tuple(found)


def specificity(selector: str) -> tuple[int, int]:
    """Broad selectors come first, so that narrow ones win wherever they stand in the file."""
    path = steps(selector.partition("|")[0])
    return sum(len(step.indices[0]) == 1 for step in path if step.indices), len(path)


def descend(start: Block, path: Iterable[Step]) -> list[Block]:
    blocks = [start]
    for step in path:
        blocks = [child for block in blocks for child in step.among(block.blocks)]
    return blocks


class Selectors:
    def __init__(self, root: Block, devices: Iterable[Device], roles: Iterable[str], problems: Problems):
        self._root = root
        self._roles = set(roles)
        self._problems = problems
        self.by_name = {device.name: device for device in devices}

    def devices(self, text: str, at: Location, start: Block | None = None) -> list[Device]:
        """In order of rank. A group with no members selects nothing; a name that nothing has is an error."""
        found: dict[Device, None] = {}
        for part in map(str.strip, text.split("|")):
            selected = self._resolve(part, start or self._root)
            if selected is None:
                where = f" in {start.path}" if start and start.path else ""
                help = suggest(part, self._spellings(start or self._root))
                self._problems.add("unknown-name", f"`{part}` selects no switch or block{where}", at, help)
            found |= dict.fromkeys(selected or ())
        return sorted(found, key=lambda device: device.rank)

    def selects(self, text: str, start: Block) -> bool:
        """Whether one part of a selector names switches."""
        return self._resolve(text, start) is not None

    def blocks(self, text: str) -> list[Block]:
        return [
            block for part in text.split("|") if steps(part) for block in descend(self._root, steps(part))
        ]

    def _resolve(self, text: str, start: Block) -> list[Device] | None:
        path = steps(text)
        blocks = [start]
        for step in path[:-1]:
            inner = [child for block in blocks for child in step.among(block.blocks)]
            if not inner:
                return [] if _declared(step, blocks) else None
            blocks = inner
        if path:
            last = path[-1]
            found = [device for block in blocks for device in last.among(block.devices)]
            children = [child for block in blocks for child in last.among(block.blocks)]
            found += [device for child in children for device in child.all_devices()]
            if last.group in self._roles and not last.indices and not children:
                return found + [d for b in blocks for d in b.all_devices() if d.role_name == last.group]
            if found or children or _declared(last, blocks):
                return found
        named = self.by_name.get(text)
        return [named] if named and start in named.block.lineage() else None

    def _spellings(self, start: Block) -> set[str]:
        found = set(self._roles)
        for _, device in zip(range(2000), start.all_devices(), strict=False):
            path = device.path.removeprefix(start.holder)
            found |= {path, re.sub(r"[0-9]+(?=/|$)", "", path), path.rpartition("/")[0] or path}
        return found


def _declared(step: Step, blocks: list[Block]) -> bool:
    return not step.indices and any(step.group in b.blocks or step.group in b.devices for b in blocks)
