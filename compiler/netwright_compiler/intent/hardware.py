"""The intent's switch models: their groups of cages, and the limits of their chips."""

import re
from typing import Annotated, Literal, NamedTuple

from netwright_compiler.base import limits
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Section, key

Connector = Literal[
    "rj45", "sfp", "sfp+", "sfp28", "sfp56", "sfp112", "sfp-dd", "dsfp",
    "qsfp+", "qsfp28", "qsfp56", "qsfp112", "qsfp-dd", "osfp",
]  # fmt: skip
_LANES = {"sfp-dd": 2, "dsfp": 2, "qsfp-dd": 8, "osfp": 8}
# Names under one of these would never be used.
_MAKERS = ("arista", "cisco", "dell", "juniper", "mellanox", "nvidia")
_RANGE = re.compile(r"([A-Za-z][\w/:.-]{0,40})\[([0-9]{1,5})-([0-9]{1,5})\]([\w/:.-]{0,10})", re.ASCII)
_SINGLE = re.compile(r"([A-Za-z][\w/:.-]{0,40}?)([0-9]{1,5})()", re.ASCII)


class NameRange(NamedTuple):
    prefix: str
    first: int
    last: int
    suffix: str


def _name_range(text: str) -> NameRange:
    if found := _RANGE.fullmatch(text):
        return NameRange(found[1], int(found[2]), int(found[3]), found[4])
    if found := _SINGLE.fullmatch(text):
        return NameRange(found[1], int(found[2]), int(found[2]), "")
    raise ValueError(text)


def _platform(text: str) -> str:
    """As `CageNames.platform` holds it."""
    name, at, speed = text.lower().partition("@")
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,62}", name) or (
        at and not re.fullmatch(r"[0-9]{1,4}g", speed)
    ):
        raise ValueError(text)
    if name in _MAKERS:
        raise v.Misread("that is a maker, and names go by platform", "write the switch's `platform` here")
    return f"{name}@{int(speed[:-1])}G" if at else name


Names = Annotated[NameRange, v.Kind("a range of port names", '"Ethernet[49-56]/1", in quotes', _name_range)]
Platform = Annotated[str, v.Kind("a platform", "eos, or junos@10G for one speed", _platform)]


class Cages(Section):
    cages: Annotated[int, v.whole(1, limits.CAGES)] | None = key("How many cages there are.", None)
    speeds: tuple[v.Speed, ...] = key("The speeds of a whole cage.", ())
    connector: Connector | None = key("The kind of cage.", None)
    lanes: Annotated[int, v.whole(1, 16)] | None = key(
        "Electrical lanes in a cage; by default its connector's.", None
    )
    breakouts: tuple[v.Breakout, ...] = key("The ways to split a cage, such as `4x25G`.", ())
    breakout_lanes: dict[v.Breakout, Annotated[int, v.whole(1, 8)]] = key(
        "The lanes that each port of a breakout takes, where that is not the usual number.", {}
    )
    names: dict[Platform, Names] = key("What platforms call the whole cages, if not the usual.", {})

    @property
    def count(self) -> int:
        return self.cages or 0

    @property
    def lane_count(self) -> int:
        if self.lanes:
            return self.lanes
        if self.connector:
            return _LANES.get(self.connector, 4 if self.connector.startswith("q") else 1)
        fastest = max(self.speeds, default=0)
        return 1 if fastest <= 25 else 4 if fastest <= 200 else 8

    @property
    def modes(self) -> str:
        """Its speeds and breakouts, for an error to list."""
        whole = (f"{speed}G" for speed in self.speeds)
        return ", ".join([*whole, *(f"{count}x{speed}G" for count, speed in self.breakouts)])


class CageGroup(Cages):
    side: v.Flag = key("Side ports, which a cable takes only by a pin or a port map.", False)


class HardwareModel(Cages):
    """Once the intent is read, `groups` holds the cages of every model, however they were written."""

    groups: tuple[CageGroup, ...] = key("Cages of several kinds, in the order of their numbers.", ())
    like: v.Label = key("Starts from this model, which may be the catalog's of the same name.", "")
    device_type: v.Prose = key("Takes the cages and the height from this NetBox device-type file.", "")
    height: Annotated[int, v.whole(0, 60)] = key("In rack units; 0 when not known.", 0)
    chip: v.Label = key("The switching chip.", "")
    routes: v.Count = key("Forwarding entries; 0 when not known.", 0)
    max_paths: v.Count = key("The widest ECMP group; 0 when not known.", 0)
    buffer_mb: Annotated[int, v.whole(0, 10**6)] = key("The packet buffer; 0 when not known.", 0)
    load_balancing: tuple[Literal["hash", "dynamic", "per-packet"], ...] | None = key(
        "The kinds that the chip has. Without this key, none is refused.", None
    )
    source: v.Prose = key("Where the figures come from.", "")

    def numbered(self) -> list[tuple[range, CageGroup]]:
        """Each group, with the numbers of its cages."""
        found, first = [], 1
        for group in self.groups:
            found.append((range(first, first + group.count), group))
            first += group.count
        return found

    def group_of(self, cage: int) -> CageGroup | None:
        for group in self.groups:
            if (cage := cage - group.count) <= 0:
                return group
        return None

    @property
    def main_cages(self) -> int:
        """How many cages come before the side ports."""
        return sum(group.count for group in self.groups if not group.side)
