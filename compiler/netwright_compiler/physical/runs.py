"""How far a cable runs: from where its ends are mounted or, without racks, from `distances`."""

import math
from functools import cache

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.intent.sections import Document, Run
from netwright_compiler.model import Position
from netwright_compiler.topology.parts import Device, End, Topology

_UNIT = 4.445  # the centimetres of a rack unit


class Measured(Run):
    """A run between two positions, whose cable is rounded up to a length that can be bought."""


class Runs:
    def __init__(self, topology: Topology, document: Document, problems: Problems) -> None:
        self._topology = topology
        self._distances = distances = document.distances
        self._places = {
            each: (each.building, each.settings.row or each.block.row) for each in topology.devices
        }
        self._measured = cache(lambda length, panels: Measured(length=length, panels=panels))
        buildings = {building for building, _ in (*self._places.values(), *topology.rows)}
        self._between: dict[frozenset[str], Run] = {}
        for named in distances.between:
            self._between[frozenset(named.buildings)] = named
            for index, building in enumerate(named.buildings):
                if building not in buildings:
                    problems.unknown("building", building, buildings - {""}, named.where("buildings", index))

    def of(self, end: End) -> Run:
        if far := end.far.device if end.far else end.managed:
            return self._of_switches(end.device, far)
        if end.external:
            return self._distances.building
        if here := end.device.position:
            there = self._topology.servers[end.key.partition("#")[0]].position
            return self._of_positions(here, there or here)
        return self._distances.host

    def _of_switches(self, a: Device, b: Device) -> Run:
        if a.position and b.position:
            return self._of_positions(a.position, b.position)
        (here, row), (there, other_row) = self._places[a], self._places[b]
        if here != there:
            return self._of_buildings(here, there)
        return self._distances.row if row and row == other_row else self._distances.building

    def _of_buildings(self, one: str, other: str) -> Run:
        return self._between.get(frozenset((one, other)), self._distances.campus)

    def _of_positions(self, a: Position, b: Position) -> Run:
        assert self._topology.racks
        if a.building != b.building:
            return self._of_buildings(a.building, b.building)
        length = math.ceil(round(centimetres(a, b, self._topology)) / 100)
        return self._measured(max(1, length), self._topology.racks.panels if a.row != b.row else 0)


def centimetres(a: Position, b: Position, topology: Topology) -> float:
    """Within one building. A tray runs above each row, and one across the hall joins them at their start."""
    racks = topology.racks
    assert racks
    heights = [(each.unit - 1 + each.height / 2) * _UNIT for each in (a, b)]
    if (a.row, a.rack) == (b.row, b.rack):
        return abs(heights[0] - heights[1]) + racks.slack
    up_and_down = 2 * (racks.units * _UNIT + racks.tray) - sum(heights)
    if a.row == b.row:
        return up_and_down + abs(a.rack - b.rack) * racks.width + racks.slack
    rows = abs(topology.rows[a.building, a.row] - topology.rows[b.building, b.row])
    return up_and_down + (a.rack + b.rack - 1) * racks.width + rows * racks.row_spacing + racks.slack
