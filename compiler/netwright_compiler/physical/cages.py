"""Which of a model's cages a cable may take, and in which order."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from netwright_compiler.base.listing import counted, ranges
from netwright_compiler.intent.hardware import CageGroup, HardwareModel
from netwright_compiler.intent.sections import Document, Medium, PortRange
from netwright_compiler.topology.parts import End


class Options(NamedTuple):
    """Where ends of one speed and medium that face one role may go."""

    splits: Mapping[int, int]  # each cage that will do, the best first, with its number of ports
    offered: tuple[CageGroup, ...]  # the groups of all cages that the port map leaves to them
    breakout: tuple[int, int] | None  # the one that the port map asks for


def choose(document: Document, hardware: str, map_name: str, faces: str, speed: int, medium: str) -> Options:
    """Whole cages come before breakouts, and slow cages before those that a faster cable could need."""
    model, port_map = document.hardware[hardware], document.port_maps.get(map_name, {})
    breakout = mapped.breakout if (mapped := port_map.get(faces)) else None
    cages = _offered(model, port_map, faces)
    ranked = []
    for numbers, group in model.numbered():
        split = split_for(group, speed, breakout)
        if split and (not medium or takes(group.connector, document.media[medium])):
            ranked.append(((split > 1, max(group.speeds)), numbers, split))
    usable = {cage: (rank, split) for rank, numbers, split in ranked for cage in numbers}
    best = sorted((cage for cage in cages if cage in usable), key=lambda cage: usable[cage][0])
    return Options({cage: usable[cage][1] for cage in best}, _groups(model, cages), breakout)


def usual_speeds(document: Document, hardware: str, map_name: str, faces: str, pinned: int) -> set[int]:
    """Those among which a cable without a `speed` chooses. `pinned` is its cage, or 0."""
    model, port_map = document.hardware[hardware], document.port_maps.get(map_name, {})
    if pinned and (group := model.group_of(pinned)):
        return set(group.speeds)
    groups = _groups(model, _offered(model, port_map, faces)) or model.groups[:1]
    if faces == "hosts":  # The few fast cages beside many slow ones are meant for uplinks.
        groups = (max(groups, key=lambda group: group.count),)
    return {speed for group in groups for speed in group.speeds}


def takes(connector: str | None, medium: Medium) -> bool:
    """Twisted pair needs an RJ45 port, or a module that is made only for SFP cages."""
    if not connector:
        return True
    if medium.fits:
        return connector in medium.fits
    if medium.connector == "rj45":
        return connector == "rj45" or connector.startswith("sfp")
    return connector != "rj45"


def connectors(end: End, document: Document) -> Iterator[str]:
    """Of the cages at a cable's ends, where they are known. A management port is RJ45."""
    for each in (end, end.far):
        group = each and each.cage and document.hardware[each.device.settings.hardware].group_of(each.cage)
        if group and group.connector:
            yield group.connector
    if end.managed:
        yield "rj45"


def described(model: HardwareModel) -> str:
    """Such as `it has 48 cages of 25G, 10G (sfp28, 1-48); 8 cages of 100G, 4x25G (qsfp28, 49-56)`."""
    parts = []
    for numbers, group in model.numbered():
        notes = ", ".join(filter(None, (group.connector, ranges(numbers) if model.groups[1:] else "")))
        which = counted(group.count, "side port" if group.side else "cage")
        parts.append(f"{which} of {group.modes}" + (f" ({notes})" if notes else ""))
    return "it has " + "; ".join(parts)


def split_for(group: CageGroup, speed: int, breakout: tuple[int, int] | None) -> int:
    """0 if the group cannot run at that speed."""
    if breakout:
        return breakout[0] if breakout in group.breakouts and breakout[1] == speed else 0
    return 1 if speed in group.speeds else max((n for n, each in group.breakouts if each == speed), default=0)


def _offered(model: HardwareModel, port_map: Mapping[str, PortRange], faces: str) -> list[int]:
    """A role that the port map leaves out takes the cages that it gives to no one."""
    main, total = model.main_cages, sum(group.count for group in model.groups)

    def listed(ports: PortRange) -> list[int]:
        # One map serves models of several sizes, so a range that overshoots must not reach the side ports.
        return [
            cage
            for spans in ports.cages
            for span in spans
            for cage in range(span.start, min(span.stop, (main if span.start <= main else total) + 1))
        ]

    if mapped := port_map.get(faces):
        return listed(mapped)
    reserved = {cage for ports in port_map.values() for cage in listed(ports)}
    return [cage for cage in range(1, main + 1) if cage not in reserved]


def _groups(model: HardwareModel, cages: list[int]) -> tuple[CageGroup, ...]:
    return tuple(group for numbers, group in model.numbered() if any(cage in numbers for cage in cages))
