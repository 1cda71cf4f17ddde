"""Values by prefix, with the longest match first."""

from bisect import bisect_right, insort
from collections.abc import Iterator
from typing import Generic, TypeVar

from netwright_twin.engine.prefixes import Key

T = TypeVar("T")


def last_of(prefix: Key) -> int:
    """Its highest address."""
    return prefix[1] + (1 << (prefix[0] - prefix[2])) - 1


class PrefixMap(Generic[T]):
    __slots__ = ("_lengths", "_sorted", "exact")

    def __init__(self) -> None:
        self.exact: dict[Key, list[T]] = {}
        self._lengths: dict[int, list[int]] = {32: [], 128: []}
        self._sorted: list[Key] = []

    def add(self, prefix: Key, value: T) -> None:
        self.exact.setdefault(prefix, []).append(value)
        if prefix[2] not in (lengths := self._lengths[prefix[0]]):
            insort(lengths, prefix[2])

    def covering(self, address: Key) -> list[Key]:
        """The prefixes that hold an address, longest first."""
        width, number, _ = address
        around = [(width, number >> (width - n) << (width - n), n) for n in reversed(self._lengths[width])]
        return [prefix for prefix in around if prefix in self.exact]

    def overlapping(self, width: int, first: int, last: int) -> Iterator[Key]:
        """The prefixes that hold any address of a range."""
        yield from self.covering((width, first, width))
        if first < last:
            if len(self._sorted) != len(self.exact):
                self._sorted = sorted(self.exact)
            start, end = (bisect_right(self._sorted, (width, each, width)) for each in (first, last))
            yield from self._sorted[start:end]
