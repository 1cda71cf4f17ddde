"""What the intent says of where each switch and host stands: its row, and the rack that it belongs in."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.listing import natural
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.places import Placing
from netwright_compiler.intent.sections import Document
from netwright_compiler.topology.parts import Block, Device, Server, Topology, pair_of

MAIN_ROW = "main"  # of what lies in no block that is a row


class Row(NamedTuple):
    building: str
    name: str


@dataclass(frozen=True, eq=False)
class Home:
    """A rack that the design gives: a block that is one, or that of a switch or a pair with its hosts."""

    path: str
    row: Row
    settings: Placing  # which may pin its number
    index: int  # the number that it would like, or 0
    at: Location


@dataclass(slots=True, eq=False)
class Chassis:
    """A switch or a host, as far as racks are concerned."""

    owner: Device | Server
    row: Row
    home: Home | None  # without one, it shares racks with the rest of its block
    height: int
    rack: int = 0
    unit: int = 0

    @property
    def settings(self) -> Placing:
        return self.owner.settings


def has_racks(topology: Topology, document: Document, problems: Problems) -> bool:
    if document.racks or any(block.type.place == "rack" for block in topology.blocks):
        return True
    written: list[Placing] = [*{each.settings: None for each in topology.devices}]
    written += {each.settings: None for each in topology.servers.values()}
    for settings in written:
        for key in (key for key in ("rack", "unit", "per_rack") if key in settings.given):
            help = "add `racks: {units: 42}` at the top level, which gives everything a place"
            problems.add(
                "bad-pin", f"`{key}` is set, and the network has no racks", settings.where(key), help
            )
    return False


def chassis_of(topology: Topology, document: Document) -> Iterator[Chassis]:
    """The switches and then the hosts, each in the order of their paths."""
    homes = _Homes(document)
    for device in topology.devices:
        row, home = homes.row_of(device.settings, device.block), homes.of_switch(device)
        height = device.settings.height or document.hardware[device.settings.hardware].height or 1
        yield Chassis(device, row, home if home and home.row == row else None, height)
    for server in sorted(topology.servers.values(), key=lambda each: natural(each.path)):
        settings = server.settings
        home = homes.of_switch(server.top) if server.top else homes.of_block(server.block)
        around = home.row if home else homes.row_of(settings, server.block)
        row = Row(settings.building or around.building, settings.row or around.name)
        yield Chassis(server, row, home if home and home.row == row else None, settings.height or 1)


class _Homes:
    def __init__(self, document: Document) -> None:
        self._defaults = document.defaults
        self._made: dict[tuple[str, str], Home] = {}

    def row_of(self, settings: Placing, block: Block) -> Row:
        building = settings.building or self._defaults.building or block.building
        return Row(building, settings.row or self._defaults.row or block.row or MAIN_ROW)

    def of_block(self, block: Block) -> Home | None:
        if not (rack := block.rack):
            return None
        index = list(rack.indices.values())[-1] if rack.parent and _fills_row(rack.parent) else 0
        row = self.row_of(rack.placing, rack)
        return self._home(rack.path or rack.kind, "", row, rack.placing, index, rack.type.where("place"))

    def of_switch(self, device: Device) -> Home | None:
        """The rack of a pair is where its first switch is."""
        block = device.block
        below = [each for each in block.type.hosts.values() if device.group in (each.per, each.per_pair)]
        if block.rack or not below:
            return self.of_block(block)
        path, index, first = device.path, device.index, device
        if any(each.per_pair for each in below):
            path, index = pair_of(path), (index + 1) // 2
            first = min(device, device.partner or device, key=lambda each: each.index)
        row, index = self.row_of(first.settings, block), index if _fills_row(block) else 0
        return self._home(path, device.group, row, first.settings, index, below[0].at)

    def _home(self, path: str, group: str, row: Row, settings: Placing, index: int, at: Location) -> Home:
        return self._made.setdefault((path, group), Home(path, row, settings, index, at))


def _fills_row(block: Block) -> bool:
    """Whether the indices of its racks can be their numbers along the row."""
    return block.type.place in ("row", "building") or not block.parent
