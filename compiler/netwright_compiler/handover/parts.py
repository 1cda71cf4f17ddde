"""What each cable is made of, as it is bought."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Hardware
from netwright_compiler.handover.groups import Groups
from netwright_compiler.model import Cable, Link, Model

PATCH_CORD = 3  # metres, from a device to a patch panel, or between two panels
_NIC, _THEIRS = "nic", "theirs"  # in place of a form factor, at a host and at an external router
_FAR_ENDS = {"host": _NIC, "external": _THEIRS, "management": "rj45"}
_WAVELENGTHS = re.compile(r"(fr|lr|er|cwdm)4$")  # a medium whose lanes share one pair of fibers

Cage = tuple[str, str]  # a switch, and the cage's number


class Part(Frozen, order=True, cache_hash=True):
    kind: str
    item: str
    length: int = 0  # metres
    speed: int = 0  # Gb/s
    form_factor: str = ""
    description: str = ""
    fiber: str = ""  # single-mode or multimode, or else the medium that it must suit


class Kit(Frozen, cache_hash=True):
    """The parts of one cable. Those of an end are bought once for a cage, however many legs it has."""

    cable: Cable
    line: Part  # what runs from end to end
    a: tuple[Part, ...] = ()  # the transceiver comes first
    b: tuple[Part, ...] = ()
    on_the_way: tuple[Part, ...] = ()
    is_leg: bool = False  # the line is one part for all the legs


class Run(Frozen):
    """A cable of any kind as a link, whose `b` may be a host or an external router."""

    kind: str
    link: Link
    kit: Kit
    bundle: Cage | None  # the same for all cables that broken-out cages hold together


class _End(Frozen, order=True, cache_hash=True):
    form_factor: str
    split: int = 1


def cables_of(model: Model) -> list[tuple[str, Link]]:
    """The model's links, and then its other cables, each with its kind."""
    kinds = ["link"] * len(model.links) + [each.kind for each in model.attachments]
    links = [*model.links] + [
        Link(
            e.switch,
            e.port,
            e.peer,
            e.peer_port,
            e.speed,
            0,
            e.addresses,
            e.peer_addresses,
            e.state,
            e.cable,
            e.split,
        )
        for e in model.attachments
    ]
    return list(zip(kinds, links, strict=True))


def runs_of(model: Model) -> list[Run]:
    cables = cables_of(model)
    models = {each.model: each for each in model.hardware}
    of_model = {
        name: cache(lambda port, split, h=each: _end(h, port, split)) for name, each in models.items()
    }
    end_of = {switch.name: of_model[switch.hardware] for switch in model.switches}
    far_ends = {kind: _End(form_factor) for kind, form_factor in _FAR_ENDS.items()}
    bundles = _Bundles([link for _, link in cables if link.a_split > 1 or link.b_split > 1])

    @cache
    def kit(kind: str, cable: Cable, speed: int, a: _End, b: _End, cages: int) -> Kit:
        return _kit(cable, model.is_copper(cable), speed, a, b, cages, kind == "management")

    found = []
    for kind, link in cables:
        cable, bundle, cages = link.cable or Cable("", 0), None, 0
        if link.a_split > 1 or link.b_split > 1:
            bundle, cable, cages = bundles.of(link, cable)
        a = end_of[link.a](link.a_port, link.a_split)
        b = end_of[link.b](link.b_port, link.b_split) if kind == "link" else far_ends[kind]
        found.append(Run(kind, link, kit(kind, cable, link.speed, a, b, cages), bundle))
    return found


def _end(hardware: Hardware, port: str, split: int) -> _End:
    return _End(hardware.group(int(port.partition("/")[0])).connector, split)


def _split_cages(link: Link) -> Iterator[Cage]:
    if link.a_split > 1:
        yield link.a, link.a_port.partition("/")[0]
    if link.b_split > 1:
        yield link.b, link.b_port.partition("/")[0]


class _Bundles:
    """A cage holds one plug, so all its legs are of one medium: that of the leg which must reach farthest."""

    def __init__(self, legs: Sequence[Link]) -> None:
        ends = [(leg.cable, [*_split_cages(leg)]) for leg in legs if leg.state != "decommissioned"]
        self._groups = Groups((cages[0], cages[-1]) for _, cages in ends)
        self._cages: dict[Cage, set[Cage]] = defaultdict(set)
        cables: dict[Cage, set[Cable]] = defaultdict(set)
        for cable, cages in ends:
            self._cages[bundle := self._groups.of(cages[0])].update(cages)
            cables[bundle].add(cable or Cable("", 0))
        self._farthest = {
            bundle: max(each, key=lambda c: (bool(c.connector), c.length, c.panels, c.medium))
            for bundle, each in cables.items()
        }

    def of(self, leg: Link, own: Cable) -> tuple[Cage, Cable, int]:
        """Its bundle, the cable that it then is, and how many broken-out cages the bundle joins."""
        bundle = self._groups.of(next(_split_cages(leg)))
        cable = self._farthest.get(bundle, own)
        if cable.connector and cable != own and (own.panels or _own_sockets(cable, leg.speed)):
            cable = replace(cable, length=own.length, panels=own.panels)
        elif cable.panels != own.panels:
            cable = replace(cable, panels=own.panels)
        return bundle, cable, len(self._cages[bundle])


def _own_sockets(cable: Cable, speed: int) -> bool:
    """Whether a broken-out transceiver has a socket for each leg, as a twin-port one does, or one for all."""
    return speed >= 400 or bool(_WAVELENGTHS.search(cable.medium))


def _kit(cable: Cable, copper: bool, speed: int, a: _End, b: _End, cages: int, management: bool) -> Kit:
    if not cable.connector:
        what = "direct-attach copper" if copper else "active optical"
        return Kit(cable, _joining(cable.medium, cable.length, speed, a, b, cages, what), is_leg=bool(cages))
    name, fiber = (cable.medium, "") if copper else (cable.connector, _fiber(cable.medium))
    ends = [(_copper_module if copper else _transceiver)(cable, speed, end) for end in (a, b)]
    fans_out = bool(cages) and not copper and not _own_sockets(cable, speed)
    if fans_out and not cable.panels:
        line = _joining(name, cable.length, 0, _End("", a.split), _End("", b.split), cages, "passive fiber")
        line = replace(line, kind="fiber" if line.kind == "cable" else line.kind, fiber=fiber)
        return Kit(cable, line, ends[0], ends[1], is_leg=True)

    def part(kind: str, item: str, length: int, what: str) -> Part:
        return Part(kind, item, length, description=what + " (management)" * management, fiber=fiber)

    what = "trunk between patch panels" if cable.panels else "cord from end to end"
    line = part("cable" if copper else "fiber", name, cable.length, what)
    # Panels come in pairs, with a trunk between the two and a cord on either side.
    cords = cable.panels // 2 + 1 if cable.panels else 0
    for side, end in enumerate((a, b)):
        if fans_out and end.split > 1:
            what = "splitter from a transceiver to a patch panel"
            ends[side] += (part("splitter", f"{end.split}x{name}", PATCH_CORD, what),)
            cords -= 1
    cord = part("patch-cord", name, PATCH_CORD, "cord to a patch panel")
    port = part("panel-port", cable.connector, 0, "one connection in a patch panel")
    return Kit(cable, line, ends[0], ends[1], (cord,) * cords + (port,) * cable.panels)


def _fiber(medium: str) -> str:
    if re.search(r"-\d*(sr|vr|sx)\d*$", medium):
        return "multimode"
    return "single-mode" if re.search(r"-\d*(dr|fr|lr|er|zr|lx|psm|cwdm)\d*$", medium) else f"for {medium}"


def _joining(name: str, length: int, speed: int, a: _End, b: _End, cages: int, what: str) -> Part:
    """A cable that is one part with all its ends."""
    head, leg = sorted((a, b), key=lambda end: (-end.split, end.form_factor in (_NIC, _THEIRS), end))
    forms = [end.form_factor or "unknown" for end in (head, leg)]
    form_factor = " to ".join(forms) if head.form_factor or leg.form_factor not in ("", _NIC, _THEIRS) else ""
    if not cages:
        return Part("cable", name, length, speed, form_factor, what)
    kind, shape = "splitter", f"splitter from one cage to {head.split // leg.split} ends"
    if head.split == leg.split:
        kind, shape = ("cable", "cage to cage") if cages == 2 else (kind, "crossed among several cages")
    return Part(kind, f"{head.split}x{name}", length, head.split * speed, form_factor, f"{shape}: {what}")


def _copper_module(cable: Cable, speed: int, end: _End) -> tuple[Part, ...]:
    if end.form_factor in ("", cable.connector, _NIC, _THEIRS):
        return ()
    what = f"gives a cage one {cable.connector} socket"
    return (Part("copper-module", f"{speed}g-{cable.connector}", 0, speed, end.form_factor, what),)


def _transceiver(cable: Cable, speed: int, end: _End) -> tuple[Part, ...]:
    if end.form_factor == _THEIRS:
        return ()
    if end.split == 1:
        return (
            Part("transceiver", cable.medium, 0, speed, end.form_factor, f"one {cable.connector} socket"),
        )
    sockets = f"{end.split} {cable.connector} sockets" if _own_sockets(cable, speed) else "one mpo socket"
    item = f"{end.split}x{cable.medium}"
    return (Part("transceiver", item, 0, end.split * speed, end.form_factor, f"broken out: {sockets}"),)
