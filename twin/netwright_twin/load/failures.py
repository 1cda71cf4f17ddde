"""The load under each single failure, for one of each class where a symmetry keeps the traffic too."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from netwright_twin.analysis import failures
from netwright_twin.analysis.failures import Case, Kind
from netwright_twin.analysis.symmetry import tie_breaks
from netwright_twin.analysis.symmetry.classes import Symmetry
from netwright_twin.analysis.symmetry.tie_breaks import Cut
from netwright_twin.load.drawing import Drawing
from netwright_twin.load.meter import LoadMeter, Loads
from netwright_twin.overlay import Overlay


class Trial(NamedTuple):
    case: Case
    loads: Loads
    stands_for: int  # how many failures give the same loads, on links that a symmetry takes to these


class SingleFailures:
    def __init__(self, intact: Overlay, meter: LoadMeter) -> None:
        self._meter = meter
        self._base = intact.on(intact.network.towards(meter.wanted(intact)))
        self._loads = meter.measure(self._base)

    def cases(self, kind: Kind) -> list[Case]:
        """A member's only cable is left out. Its failure takes traffic away, and moves none."""
        base = self._base
        found = failures.every(kind, base.hosts.model, base.network.nodes)
        members = (member for demand in self._meter.demands for member in demand.members)
        spare = (m.endpoint for m in members if kind == "one-link" and m.endpoint and m.endpoint.uplinks[1:])
        cables = (Case((switch, each.host), port) for each in spare for switch, port, _ in each.uplinks)
        return [*found, *(case for case in dict.fromkeys(cables) if base.is_running(case.switches[0]))]

    def every(self, cases: list[Case]) -> Iterator[Trial]:
        return (Trial(case, self._meter.measure(self._with(case)), 1) for case in cases)

    def by_symmetry(self, cases: list[Case]) -> Iterator[Trial]:
        # The graph holds neither what hosts announce in the underlay, nor which paths `max_paths` keeps.
        if self._base.underlay is not self._base.network or self._loads.capped:
            yield from self.every(cases)
            return
        loads: dict[Case, Loads] = {}

        def attempt(case: Case, alone: bool) -> set[Cut]:
            loads[case] = self._meter.measure(state := self._with(case))
            return set() if alone else self._cuts(state, self._base)

        for alike in self._by_speed(cases):
            for leader, members in self._symmetry.settled(alike, self._base_cuts, attempt, {}):
                yield Trial(leader, found := loads.pop(leader), 1 if found.capped else len(members))
                if found.capped:
                    yield from self.every([case for case in members if case != leader])

    def _with(self, case: Case) -> Overlay:
        return self._base.on(self._base.network.changed(failures=case.failures))

    def _by_speed(self, cases: list[Case]) -> list[list[Case]]:
        """An edge of the graph stands for all links between two switches, and they may differ in speed."""
        found: dict[int, list[Case]] = defaultdict(list)
        for case in cases:
            end = case.switches[0], case.port
            if end in self._base.hosts.on:
                vertex = self._drawing.cables.get(end)
                found[0].append(case._replace(block=vertex) if vertex else case)
            else:
                port = self._base.network.nodes[end[0]].ports.get(case.port)
                found[port.speed if port else 0].append(case)
        return list(found.values())

    @cached_property
    def _drawing(self) -> Drawing:
        return Drawing(self._base, self._meter)

    @cached_property
    def _symmetry(self) -> Symmetry:
        return Symmetry(self._base.network, self._drawing.marks, {}, self._drawing.extras)

    @cached_property
    def _base_cuts(self) -> set[Cut]:
        return self._cuts(self._base, None)

    def _cuts(self, state: Overlay, base: Overlay | None) -> set[Cut]:
        earlier = base.transport.routing if base else None
        evpn = tie_breaks.cuts(state.network, state.transport.routing, earlier, meds=False)
        return evpn | self._symmetry.cuts(state.network, base.network if base else None)
