"""Chooses each cable's medium and length from its speed, its run and the patch panels on its way."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.intent.sections import Document, Linking, Medium, Run
from netwright_compiler.model import Cable
from netwright_compiler.physical.cages import connectors, takes
from netwright_compiler.physical.runs import Measured, Runs
from netwright_compiler.topology.parts import Device, End, Topology

_USUAL_LENGTHS = (1, 2, 3, 5, 7, 10, 15, 20, 25, 30, 40, 50)  # and beyond these, every ten metres
Cage = tuple[Device, int]


class _Need(NamedTuple):
    """What a cable must be. The longest is the greatest."""

    length: int
    is_measured: bool  # a length that the intent states is not rounded
    panels: int
    speed: int
    medium: str
    connectors: tuple[str, ...]  # of the cages that it must fit
    has_cords: bool = False  # no cable with built-in transceivers has its shape


def choose_cables(topology: Topology, document: Document, problems: Problems) -> None:
    runs = Runs(topology, document, problems)
    ends = [*(near for near, _ in topology.links), *topology.attachments]
    chosen: dict[object, Cable | None] = {}
    models = {device.settings.hardware for device in topology.devices}
    knows_cages = any(group.connector for model in models for group in document.hardware[model].groups)
    # Without racks no length is known, so the legs of a splitter keep those that `distances` gives.
    for legs, has_cords in _splitters(ends) if topology.racks else ():
        ways = [runs.of(end) for end in legs]
        needs = [_need(end, way, document) for end, way in zip(legs, ways, strict=True)]
        longest = needs.index(max(needs))
        need = _for_all(legs, needs, problems)._replace(has_cords=has_cords)
        if (wanted := (legs[longest].spec, need)) not in chosen:
            chosen[wanted] = _cable(need, legs[longest], ways[longest], document, problems)
        for end in legs:
            end.cable = (end.far or end).cable = chosen[wanted]
    for end in ends:
        if not (topology.racks and _split_cages(end)):
            way = runs.of(end)
            cages = tuple(connectors(end, document)) if knows_cages else ()
            alike: tuple[Linking, int, Run, object] = end.spec, end.speed, way, cages
            if alike not in chosen:
                chosen[alike] = _cable(_need(end, way, document), end, way, document, problems)
            end.cable = (end.far or end).cable = chosen[alike]


def _need(end: End, way: Run, document: Document) -> _Need:
    spec = end.spec
    panels = spec.panels if spec.panels is not None else 0 if spec.length else way.panels
    is_measured = isinstance(way, Measured) and not spec.length
    cages = tuple(sorted(set(connectors(end, document))))
    return _Need(spec.length or way.length, is_measured, panels, end.speed, spec.medium, cages)


def _split_cages(end: End) -> list[Cage]:
    return [(each.device, each.cage) for each in (end, end.far) if each and each.split > 1]


def _splitters(ends: Sequence[End]) -> Iterator[tuple[list[End], bool]]:
    """The cables that share a broken-out cage at either end, and whether they join more than two such."""
    legs_of: dict[Cage, list[End]] = defaultdict(list)
    for end in ends:
        for cage in _split_cages(end):
            legs_of[cage].append(end)
    seen: set[Cage] = set()
    for first in (cage for cage in legs_of if cage not in seen):
        cages, legs = [first], dict[End, None]()
        seen.add(first)
        for cage in cages:
            legs |= dict.fromkeys(legs_of[cage])
            further = dict.fromkeys(each for end in legs_of[cage] for each in _split_cages(end))
            cages += [each for each in further if each not in seen]
            seen.update(further)
        yield list(legs), len(cages) > 2 or len({len(_split_cages(end)) for end in legs}) > 1


def _for_all(legs: Sequence[End], needs: Sequence[_Need], problems: Problems) -> _Need:
    named = [end for end in legs if end.spec.medium]
    for end in (end for end in named if end.spec.medium != named[0].spec.medium):
        message = (
            f"the cables from {named[0].device.path} to {named[0].leads_to} and from {end.device.path} to "
            f"{end.leads_to} are legs of one splitter, and have the media {named[0].spec.medium} and "
            f"{end.spec.medium}"
        )
        help = "give them one `medium`, or give them cages of their own"
        problems.add("cable-medium", message, end.spec.where("medium"), help)
    medium = named[0].spec.medium if named else ""
    cages = tuple(sorted({connector for need in needs for connector in need.connectors}))
    return max(needs)._replace(medium=medium, panels=max(need.panels for need in needs), connectors=cages)


def _cable(need: _Need, end: End, way: Run, document: Document, problems: Problems) -> Cable | None:
    media = sorted(
        (medium.fallback, medium.reach, name, medium)
        for name, medium in document.media.items()
        if medium.speed == need.speed and need.medium in ("", name) and _has_shape(medium, need)
    )
    for _, reach, name, medium in media:
        length = _bought(need.length, medium) if need.is_measured else need.length
        if need.length <= length <= reach and medium.panels >= need.panels:
            return Cable(name, length, medium.connector, medium.fec, need.panels)
    spec, ends = end.spec, f"from {end.device.path} to {end.leads_to}"
    if need.medium and (speed := document.media[need.medium].speed) != need.speed:
        message = f"{need.medium} is a {speed}G medium, and cannot carry the {need.speed}G cable {ends}"
        fitting = (name for name, each in document.media.items() if _has_shape(each, need))
        alike = ", ".join(name for name in fitting if document.media[name].speed == need.speed)
        help = f"choose from {alike}, or change" if alike else "add a medium to `media`, or change"
        problems.add("cable-medium", message, spec.where("medium"), f"{help} the cable's `speed`")
        return None
    if not media:
        message = f"{need.medium or 'the catalog'} cannot carry the {end.speed}G cable {ends}"
        others = " and ".join(each for each in need.connectors if each != "rj45")
        message += ", which ends in an RJ45 port" if "rj45" in need.connectors else ""
        message += f", and must fit {others} cages" if others else ""
        message += ", whose broken-out cages need transceivers and cords" if need.has_cords else ""
        problems.add("cable-medium", message, spec.at, "choose another `medium`, or add one to `media`")
        return None
    _, reach, name, medium = max(media, key=lambda each: each[1:3])
    reach = min(reach, max(medium.lengths)) if need.is_measured and medium.lengths else reach
    message = (
        f"the {end.speed}G cable {ends} runs {need.length} m through {need.panels} patch panels, "
        f"and {name} reaches {reach} m through {medium.panels}"
    )
    at = spec.where("length") if spec.length else way.at if way.given else spec.at
    problems.add("cable-reach", message, at, "shorten the run, or use or add a medium of longer reach")
    return None


def _has_shape(medium: Medium, need: _Need) -> bool:
    return all(takes(each, medium) for each in need.connectors) and bool(
        medium.connector or not need.has_cords
    )


def _bought(length: int, medium: Medium) -> int:
    """The shortest cable of the medium that covers the run, or 0 if it has none."""
    usual = (*_USUAL_LENGTHS, -(-length // 10) * 10, medium.reach)
    return min((each for each in medium.lengths or usual if each >= length), default=0)
