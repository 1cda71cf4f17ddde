"""The cables that GSCs call for, and which of them a change moves, adds or removes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from itertools import filterfalse
from operator import attrgetter

from netwright_compiler.cabling import Run
from netwright_compiler.gsc import ABSENT, BETWEEN_SWITCHES, Gsc, Port

End = tuple[str, str]  # switch and port
Edit = tuple[Run | None, Run | None]  # a cable before and after
_cabling = attrgetter("name", "speed", "peer", "peer_port")
# Of parallel links, those that keep an end are taken to be the same first.
_SAME_LINK = (attrgetter("a", "b", "a_port"), attrgetter("a", "b", "b_port"), attrgetter("a", "b"))
_SAME_NIC = attrgetter("a", "b", "b_port")


class Cables:
    """The cables of one state of the network, which may change between calls.

    A cable between two switches counts once both of them name each other at one speed.
    """

    def __init__(self, state: Mapping[str, Gsc]) -> None:
        self._state = state
        self._known: dict[str, tuple[Gsc, dict[str, Port]]] = {}

    def port(self, switch: str, name: str) -> Port | None:
        gsc = self._state.get(switch)
        if gsc is None or gsc.state in ABSENT:
            return None
        if switch not in self._known or self._known[switch][0] is not gsc:
            self._known[switch] = gsc, {port.name: port for port in gsc.ports}
        return self._known[switch][1].get(name)

    def of(self, switches: Iterable[str]) -> dict[Run, None]:
        """In order. A cable to a host or an external peer has its switch as `a`."""
        found: dict[Run, None] = {}
        for gsc in (self._state[name] for name in switches if name in self._state):
            for port in gsc.ports:
                near, far = (gsc.name, port.name), (port.peer, port.peer_port)
                if port.kind in BETWEEN_SWITCHES and far < near:
                    near, far = far, near
                if port.peer and self.ports(run := Run(*near, *far, port.speed)):
                    found[run] = None
        return found

    def ports(self, run: Run) -> dict[End, Port]:
        """The switches' ports that it is in. There are none if this state has no such cable."""
        near = self.port(run.a, run.a_port)
        if near is None or (near.peer, near.peer_port, near.speed) != (run.b, run.b_port, run.speed):
            return {}
        if near.kind not in BETWEEN_SWITCHES:
            return {(run.a, run.a_port): near}
        far = self.port(run.b, run.b_port)
        if far is None or (far.peer, far.peer_port, far.speed) != (run.a, run.a_port, run.speed):
            return {}
        return {(run.a, run.a_port): near, (run.b, run.b_port): far}

    def joins_switches(self, run: Run) -> bool:
        return len(self.ports(run)) == 2

    def is_enabled(self, run: Run) -> bool:
        ports = self.ports(run).values()
        return bool(ports) and all(port.enabled for port in ports)


def ends_of(run: Run) -> tuple[End, End]:
    return (run.a, run.a_port), (run.b, run.b_port)


def edits(before: Mapping[str, Gsc], after: Mapping[str, Gsc], ignored: Collection[str] = ()) -> list[Edit]:
    """The cables that differ, apart from those of the `ignored` switches.

    Hosts and external peers may be plugged in and out at any time, so only their moves count.
    """
    altered = [name for name in {**before, **after} if _differ(before.get(name), after.get(name))]
    was, will = Cables(before), Cables(after)
    old, new = was.of(altered), will.of(altered)
    gone, come = (
        [run for run in ours if run not in theirs and run.a not in ignored and run.b not in ignored]
        for ours, theirs in ((old, new), (new, old))
    )
    sides = (gone, was), (come, will)
    links = [dict.fromkeys(filter(side.joins_switches, runs)) for runs, side in sides]
    others = [dict.fromkeys(filterfalse(side.joins_switches, runs)) for runs, side in sides]
    found = [pair for key in _SAME_LINK for pair in _paired(links[0], links[1], key)]
    found += _paired(others[0], others[1], _SAME_NIC)
    return [*found, *((run, None) for run in links[0]), *((None, run) for run in links[1])]


def new_ports(before: Mapping[str, Gsc], after: Mapping[str, Gsc]) -> dict[End, str]:
    """For each end of a link that moves to a port which is free now, that port."""
    was, found = Cables(before), {}
    for old, new in edits(before, after):
        if old and new and was.joins_switches(old):
            moving = zip(ends_of(old), ends_of(new), strict=True)
            found.update({start: end[1] for start, end in moving if was.port(*end) is None})
    return found


def _paired(gone: dict[Run, None], come: dict[Run, None], key: Callable[[Run], Hashable]) -> Iterator[Edit]:
    """Takes each pair that it finds out of `gone` and `come`."""
    waiting: dict[Hashable, list[Run]] = defaultdict(list)
    for run in reversed(come):
        waiting[key(run)].append(run)
    for old in list(gone):
        if candidates := waiting.get(key(old)):
            del gone[old], come[new := candidates.pop()]
            yield old, new


def _differ(old: Gsc | None, new: Gsc | None) -> bool:
    if old is None or new is None or (old.state in ABSENT) != (new.state in ABSENT):
        return True
    return old.ports != new.ports and list(map(_cabling, old.ports)) != list(map(_cabling, new.ports))
