"""What stands in each rack."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from string import digits
from typing import Literal, NamedTuple

from netwright_compiler.base.listing import natural
from netwright_compiler.base.spreadsheets import csv_text
from netwright_compiler.gsc import ABSENT, State
from netwright_compiler.model import Model, Position

COLUMNS = "building,row,rack,unit,height,name,kind,role,hardware,state"


class Mounted(NamedTuple):
    position: Position
    name: str
    kind: Literal["switch", "host"]
    role: str  # of a host, its group
    hardware: str
    state: State


def racks_of(model: Model) -> dict[str, list[Mounted]]:
    """By the rack's name, along each row, and from the top of each rack."""
    found = [
        Mounted(each.position, each.name, "switch", each.role, each.hardware, each.state)
        for each in model.switches
        if each.position
    ]
    states: dict[str, set[State]] = defaultdict(set)
    for cable in model.attachments if model.hosts else ():
        states[cable.peer].add(cable.state)
    for host in model.hosts:
        if host.position:
            group = host.path.rpartition("/")[2].rstrip(digits)
            found.append(Mounted(host.position, host.name, "host", group, "", _state(states[host.name])))
    racks: dict[str, list[Mounted]] = defaultdict(list)
    for each in sorted(found, key=lambda each: (-each.position.unit, each.name)):
        racks[each.position.rack_name].append(each)
    return {name: racks[name] for name in sorted(racks, key=natural)}


def _state(of_cables: set[State]) -> State:
    """A host has no state of its own."""
    if not of_cables or not of_cables.issubset(ABSENT):
        return "live"
    return "planned" if "planned" in of_cables else "decommissioned"


def racks_csv(racks: Mapping[str, Sequence[Mounted]]) -> str:
    rows = (
        (at.building, at.row, rack, at.unit, at.height, *rest)
        for rack, mounted in racks.items()
        for at, *rest in mounted
    )
    return csv_text(COLUMNS.split(","), rows)
