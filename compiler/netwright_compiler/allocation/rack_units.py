"""Fills the racks of one row: switches from the top down, and hosts from the bottom up."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from netwright_compiler.allocation.ledger import Ledger
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.listing import counted
from netwright_compiler.model import Position
from netwright_compiler.topology.mounting import Chassis, Home, Row
from netwright_compiler.topology.parts import Block, Device

TABLE = "positions"


class Record(NamedTuple):
    """A position in an earlier compile."""

    rack: int
    unit: int
    height: int


@dataclass(slots=True)
class _Rack:
    units: dict[int, Chassis] = field(default_factory=dict)
    held: set[int] = field(default_factory=set)  # by what the intent has dropped, and a target may still have
    groups: Counter[str] = field(default_factory=Counter)


class RowOfRacks:
    def __init__(self, row: Row, units: int, ledger: Ledger, problems: Problems, displace: bool) -> None:
        self._row = row
        self._units = units
        self._ledger = ledger
        self._problems = problems
        self._displace = displace
        self._racks: dict[int, _Rack] = defaultdict(_Rack)
        self._homes: dict[Home, int] = {}
        self._pinned_racks: set[int] = set()
        self._last = 0  # the highest number of a rack that is not there for a pin alone

    def fill(
        self,
        members: Sequence[Chassis],
        kept: Sequence[Mapping[str, Record]],
        restored: Mapping[str, Record],
        leaving: Iterable[Record],
    ) -> None:
        """Pins come first, then what has a position, then what a revert gives back, then free units."""
        members = [each for each in members if self._is_possible(each)]
        for number, unit, height in leaving:
            self._racks[number].held.update(_span(unit, height))
        records = {
            each: record
            for table in (restored, *reversed(kept))
            for each in members
            if (record := table.get(each.owner.path))
        }
        self._number_homes(members, records)
        for chassis in members:
            if chassis.settings.rack or chassis.settings.unit:
                self._ledger.mark_pinned(chassis.owner.holder, TABLE, f"{chassis.owner.path}#")
            if chassis.settings.unit:
                self._pin(chassis, self._fixed_rack(chassis), chassis.settings.unit)
        members = [each for each in members if not each.settings.unit]
        for table in (*kept, restored):
            self._keep(members, table, reports=table is kept[0], spares_held=table is restored)
        for chassis in members:
            if not chassis.rack and (rack := self._fixed_rack(chassis)) and not self._put_in(chassis, rack):
                self._refuse_full(chassis, rack)
        self._fill_shared_racks([each for each in members if not self._fixed_rack(each)], records)

    def _is_possible(self, chassis: Chassis) -> bool:
        settings, top = chassis.settings, (chassis.settings.unit or 1) + chassis.height - 1
        if top > self._units:
            message = f"{chassis.owner.path} would reach unit {top}, and a rack has {self._units}"
            key = "unit" if settings.unit else "height"
            at = settings.where(key) if key in settings.given else chassis.owner.at
            self._problems.add("rack-full", message, at, f"lower its `{key}`, or raise `racks.units`")
        return top <= self._units

    def _fixed_rack(self, chassis: Chassis) -> int:
        return chassis.settings.rack or (self._homes[chassis.home] if chassis.home else 0)

    def _number_homes(self, members: Sequence[Chassis], records: Mapping[Chassis, Record]) -> None:
        homes = list({each.home: None for each in members if each.home})
        pinned = {home.settings.rack: home for home in homes if home.settings.rack}
        self._homes = numbers = {home: home.settings.rack for home in homes if home.settings.rack}
        unpinned = [each for each in members if each in records and not each.settings.rack]
        # What was pinned until now may have stood elsewhere than the rest of its rack.
        for chassis in sorted(unpinned, key=self._was_pinned):
            if (home := chassis.home) and home not in numbers:
                if not (other := pinned.get(records[chassis].rack)):
                    numbers[home] = records[chassis].rack
                elif not self._displace:
                    name = self._name(records[chassis].rack)
                    message = f"{other.path} is pinned to the rack {name}, which is that of {home.path}"
                    help = "pin another rack, or set `displace: true` to move what is there"
                    self._problems.add("duplicate-place", message, other.settings.where("rack"), help)
        used = {*numbers.values(), *self._racks, *(records[each].rack for each in unpinned if not each.home)}
        for home in homes:
            if home not in numbers and home.index and home.index not in used:
                numbers[home] = home.index
                used.add(home.index)
        self._last = max([0, *used])
        self._pinned_racks = {each.settings.rack for each in members if each.settings.rack}
        for home in homes:
            if home not in numbers:
                numbers[home] = self._new_rack()

    def _new_rack(self) -> int:
        self._last += 1
        while self._last in self._pinned_racks:
            self._last += 1
        return self._last

    def _was_pinned(self, chassis: Chassis) -> bool:
        return self._ledger.was_pinned(chassis.owner.holder, TABLE, f"{chassis.owner.path}#")

    def _pin(self, chassis: Chassis, rack: int, unit: int) -> None:
        if not rack:
            message = f"{chassis.owner.path} has a `unit`, and nothing says in which rack"
            self._problems.add("bad-pin", message, chassis.settings.where("unit"), "pin its `rack` too")
        elif other := self._occupant(rack, unit, chassis.height):
            where = f"unit {max(unit, other.unit)} of the rack {self._name(rack)}"
            message = f"{other.owner.path} and {chassis.owner.path} are both in {where}"
            help = f"{other.owner.path} takes {_units(other)} ({other.settings.where('unit')}): "
            help += "pin another `unit` or `rack` for one"
            self._problems.add("duplicate-place", message, chassis.settings.where("unit"), help)
        elif self._has_its_share(chassis, rack):
            self._refuse_share(chassis, rack)
        else:
            self._put(chassis, rack, unit)

    def _keep(
        self, members: Sequence[Chassis], table: Mapping[str, Record], *, reports: bool, spares_held: bool
    ) -> None:
        """What has grown comes last, so that it moves and its neighbors stay."""
        waiting = [(each, table[each.owner.path]) for each in members if each.owner.path in table]
        for chassis, (rack, unit, height) in sorted(
            waiting, key=lambda each: each[0].height > each[1].height
        ):
            is_allowed = self._fixed_rack(chassis) in (0, rack)
            if chassis.rack or not is_allowed or unit + chassis.height - 1 > self._units:
                continue
            if not (other := self._occupant(rack, unit, chassis.height)):
                if self._fits(chassis, rack, unit, spares_held=spares_held):
                    self._put(chassis, rack, unit)
            elif reports and other.settings.unit and chassis.height <= height and not self._displace:
                where = f"unit {max(unit, other.unit)} of the rack {self._name(rack)}"
                message = f"{other.owner.path} is pinned to {where}, where {chassis.owner.path} is"
                help = "pin another `unit`, or set `displace: true` to move what is there"
                self._problems.add("duplicate-place", message, other.settings.where("unit"), help)

    def _fill_shared_racks(self, members: Sequence[Chassis], records: Mapping[Chassis, Record]) -> None:
        """Each block has racks of its own for what belongs in no other, and gets more as they fill."""
        homes = set(self._homes.values())
        found: dict[Block, set[int]] = defaultdict(set)
        for chassis in members:
            if rack := chassis.rack or (chassis in records and records[chassis].rack):
                found[chassis.owner.block].add(rack)
        shared = defaultdict(list, {block: sorted(racks - homes) for block, racks in found.items()})
        passed: Counter[object] = Counter()  # the racks that have no room for one more of a kind
        for chassis in members:
            if chassis.rack or (chassis in records and self._put_in(chassis, records[chassis].rack)):
                continue
            owner, settings = chassis.owner, chassis.settings
            racks = shared[owner.block]
            kind = owner.block, owner.group, chassis.height, settings.per_rack
            while not chassis.rack:
                if passed[kind] == len(racks):
                    racks.append(self._new_rack())
                passed[kind] += not self._put_in(chassis, racks[passed[kind]])

    def _put_in(self, chassis: Chassis, rack: int) -> bool:
        units = range(1, self._units - chassis.height + 2)
        for unit in reversed(units) if isinstance(chassis.owner, Device) else units:
            if self._fits(chassis, rack, unit, spares_held=True):
                self._put(chassis, rack, unit)
                return True
        return False

    def _fits(self, chassis: Chassis, number: int, unit: int, *, spares_held: bool) -> bool:
        rack, span = self._racks[number], _span(unit, chassis.height)
        is_free = rack.units.keys().isdisjoint(span) and (not spares_held or rack.held.isdisjoint(span))
        return is_free and not self._has_its_share(chassis, number)

    def _has_its_share(self, chassis: Chassis, rack: int) -> bool:
        return self._racks[rack].groups[chassis.owner.group] >= (chassis.settings.per_rack or self._units)

    def _occupant(self, rack: int, unit: int, height: int) -> Chassis | None:
        return next(filter(None, map(self._racks[rack].units.get, _span(unit, height))), None)

    def _put(self, chassis: Chassis, rack: int, unit: int) -> None:
        chassis.rack, chassis.unit = rack, unit
        self._racks[rack].units |= dict.fromkeys(_span(unit, chassis.height), chassis)
        self._racks[rack].groups[chassis.owner.group] += 1
        chassis.owner.position = self._position(rack, unit, chassis.height)

    def _position(self, rack: int, unit: int, height: int) -> Position:
        return Position(self._row.name, rack, unit, height, self._units, self._row.building)

    def _name(self, rack: int) -> str:
        return self._position(rack, 1, 1).rack_name

    def _refuse_share(self, chassis: Chassis, rack: int) -> None:
        owner, most = chassis.owner, chassis.settings.per_rack
        message = (
            f"the rack {self._name(rack)} may hold {most} of `{owner.group}`, and {owner.path} is one more"
        )
        help = "raise `per_rack`, lower the count, or pin another `rack` for some"
        self._problems.add("rack-full", message, chassis.settings.where("per_rack"), help)

    def _refuse_full(self, chassis: Chassis, number: int) -> None:
        if chassis.settings.per_rack and self._has_its_share(chassis, number):
            self._refuse_share(chassis, number)
            return
        rack = self._racks[number]
        held = rack.held - rack.units.keys()
        free = self._units - len(rack.units) - len(held)
        message = (
            f"the rack {self._name(number)} is full: {chassis.owner.path} needs "
            f"{counted(chassis.height, 'unit')}, and {free} of its {self._units} are free"
        )
        message += ", but not together" if free >= chassis.height else ""
        help = "lower a count or a `height`, raise `racks.units`, or pin another `rack` for some"
        help += f"; {len(held)} more are free once a removal is rolled out" if held else ""
        is_pinned = chassis.settings.rack and not (chassis.home and chassis.home.settings.rack)
        at = chassis.settings.where("rack") if is_pinned else chassis.owner.at
        self._problems.add("rack-full", message, at, help)


def _span(unit: int, height: int) -> range:
    return range(unit, unit + height)


def _units(chassis: Chassis) -> str:
    top = chassis.unit + chassis.height - 1
    return f"units {chassis.unit} to {top}" if top > chassis.unit else f"unit {top}"
