"""The speed of a switch's next hops, and the floors that the intent sets under it."""

from collections.abc import Iterable, Iterator

from netwright_twin.engine.forwarding import Fib
from netwright_twin.engine.prefixes import Bits, union, within

Speeds = list[tuple[float, Bits]]
"""Destinations by the Gb/s towards them."""


def speeds(fib: Fib, wanted: Bits) -> Speeds:
    """A destination that the switch does not forward is left out."""
    return [(speed, bits) for _, speed, bits in fib.widths(wanted)]


def share(full: Speeds, percent: int) -> Speeds:
    return [(speed * percent / 100, bits) for speed, bits in full]


def lowest(first: Speeds, *others: Speeds) -> Speeds:
    """For the destinations that all of them have."""
    for other in others:
        first = [(min(a, b), within(x, y)) for a, x in first for b, y in other if x.intersect(y)]
    return first


def shortfalls(fib: Fib, floors: Speeds) -> Iterator[tuple[float, float, Bits]]:
    """The Gb/s that there are and that there should be, and towards which destinations."""
    actual = speeds(fib, _all(floors))
    for floor, wanted in floors:
        if floor and (unrouted := wanted - _all(actual) - fib.delivered):
            yield 0, floor, unrouted
        yield from (
            (have, floor, bits & wanted) for have, bits in actual if have < floor and bits.intersect(wanted)
        )


def _all(groups: Iterable[tuple[float, Bits]]) -> Bits:
    return union([bits for _, bits in groups])
