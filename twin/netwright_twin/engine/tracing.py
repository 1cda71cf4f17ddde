"""The way that packets take to one destination."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from netwright_compiler.gsc import Frozen
from netwright_twin.engine.forwarding import Fib, Forwarding

Outcome = Literal["delivered", "no-route", "discarded", "loop", "mtu-mismatch"]


class Branch(Frozen):
    switches: tuple[str, ...]
    outcome: Outcome


class Trace(Frozen):
    source: str
    destination: str  # the longest known prefix around the address
    delivered: bool  # on every branch, listed or not
    branches: tuple[Branch, ...]  # a failing one comes first
    complete: bool  # false when there are more branches than were asked for


def _ending(fib: Fib, destination: int) -> Outcome:
    if destination in fib.delivered:
        return "delivered"
    return "discarded" if destination in fib.discarded else "no-route"


def failing_branch(forwarding: Forwarding, source: str, destination: int, *, loop: bool = False) -> Branch:
    """One branch that is not delivered, or one that loops. There must be one."""
    good = forwarding.answers("ends" if loop else "always")
    path = [source]
    while hops := forwarding.fibs[path[-1]].next_hops(destination):
        hop = next(
            name for name, lossy in hops.items() if destination not in good[name] or (lossy and not loop)
        )
        if hop in path:
            return Branch((*path, hop), "loop")
        path.append(hop)
        if hops[hop] and not loop:
            return Branch(tuple(path), "mtu-mismatch")
    return Branch(tuple(path), _ending(forwarding.fibs[path[-1]], destination))


def delivering_branch(forwarding: Forwarding, source: str, destination: int) -> Branch:
    """A shortest branch that is delivered. There must be one."""
    paths: dict[str, tuple[str, ...]] = {source: (source,)}
    pending = deque([source])
    while destination not in forwarding.fibs[name := pending.popleft()].delivered:
        for hop in forwarding.fibs[name].next_hops(destination):
            if hop not in paths:
                paths[hop] = (*paths[name], hop)
                pending.append(hop)
    return Branch(paths[name], "delivered")


def _branches(forwarding: Forwarding, source: str, destination: int) -> Iterator[Branch]:
    pending: list[tuple[tuple[str, ...], bool]] = [((source,), False)]
    while pending:
        path, lossy = pending.pop()
        fib = forwarding.fibs[path[-1]]
        if path[-1] in path[:-1]:
            yield Branch(path, "loop")
        elif lossy:
            yield Branch(path, "mtu-mismatch")
        elif hops := fib.next_hops(destination):
            pending += [((*path, hop), hops[hop]) for hop in reversed(hops)]
        else:
            yield Branch(path, _ending(fib, destination))


def trace(forwarding: Forwarding, source: str, destination: int, text: str, limit: int) -> Trace:
    delivered = destination in forwarding.answers("always")[source]
    first = [] if delivered else [failing_branch(forwarding, source, destination)]
    found = list(dict.fromkeys([*first, *islice(_branches(forwarding, source, destination), limit + 1)]))
    return Trace(source, text, delivered, tuple(found[:limit]), len(found) <= limit)
