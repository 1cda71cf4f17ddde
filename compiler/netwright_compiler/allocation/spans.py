"""Sets of integers as sorted spans, and the text that addresses and numbers are stored as."""

import socket
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from netwright_compiler.gsc import Family
from netwright_compiler.intent.values import Network

Span = tuple[int, int]  # the first value, and the one after the last
_DIGIT_BEFORE = dict(zip("13579bdf", "02468ace", strict=True))


def merged(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    first = last = -1
    for start, end in sorted(spans):
        if start > last:
            if last >= 0:
                found.append((first, last))
            first, last = start, end
        elif end > last:
            last = end
    return [*found, (first, last)] if last >= 0 else found


def overlaps(spans: Sequence[Span], start: int, end: int) -> bool:
    """Here and below, `spans` must be sorted and must not overlap."""
    index = bisect_right(spans, (end, -1))
    return index > 0 and spans[index - 1][1] > start


def covers(spans: Sequence[Span], start: int, end: int) -> bool:
    index = bisect_right(spans, (start + 1, -1))
    return index > 0 and spans[index - 1][1] >= end


def without(spans: Iterable[Span], holes: Sequence[Span]) -> list[Span]:
    found = []
    for start, end in spans:
        index = max(0, bisect_right(holes, (start, -1)) - 1)
        while index < len(holes) and holes[index][0] < end:
            if holes[index][0] > start:
                found.append((start, holes[index][0]))
            start = max(start, holes[index][1])
            index += 1
        if start < end:
            found.append((start, end))
    return found


def span_of(prefix: Network) -> Span:
    return int(prefix.network_address), int(prefix.network_address) + prefix.num_addresses


def span_around(value: int, size: int) -> Span:
    start = value - value % size
    return start, start + size


class Numbers:
    number = staticmethod(str)
    value = staticmethod(int)

    def write(self, value: int, size: int) -> str:
        return str(value) if size == 1 else f"{value}+{size}"

    def read(self, text: str) -> tuple[int, int]:
        """A value, and the size of the aligned span that it lies in."""
        value, _, size = text.partition("+")
        return int(value), int(size or 1)


class Prefixes:
    """The socket module gives the same text as `ipaddress` for unicast addresses, ten times as fast."""

    def __init__(self, family: Family) -> None:
        self.bits = 32 if family == 4 else 128
        self._bytes = self.bits // 8
        self._pair_length = f"/{self.bits - 1}"
        self._family = socket.AF_INET if family == 4 else socket.AF_INET6

    def number(self, value: int) -> str:
        return socket.inet_ntop(self._family, value.to_bytes(self._bytes))

    def value(self, number: str) -> int:
        try:
            return int.from_bytes(socket.inet_pton(self._family, number))
        except OSError:
            raise ValueError(f"{number!r} is not an address") from None

    def write(self, value: int, size: int) -> str:
        address = socket.inet_ntop(self._family, value.to_bytes(self._bytes))
        return f"{address}/{self.bits + 1 - size.bit_length()}"

    def prefix(self, span: Span) -> str:
        return self.write(span[0], span[1] - span[0])

    def pair(self, value: int) -> tuple[str, str]:
        """`value` and the other address of its /31 or /127, whose text differs only in the last digit."""
        address = socket.inet_ntop(self._family, (value | 1).to_bytes(self._bytes))
        odd = f"{address}{self._pair_length}"
        if value & 0xFFFE:
            even = f"{address[:-1]}{_DIGIT_BEFORE[address[-1]]}{self._pair_length}"
        else:
            even = self.write(value & -2, 2)
        return (odd, even) if value & 1 else (even, odd)

    def read(self, text: str) -> tuple[int, int]:
        address, _, length = text.partition("/")
        if not 0 <= int(length) <= self.bits:
            raise ValueError(f"{text!r} is not a prefix")
        return self.value(address), 1 << self.bits - int(length)


Notation = Numbers | Prefixes
NOTATIONS: dict[Family, Prefixes] = {4: Prefixes(4), 6: Prefixes(6)}
