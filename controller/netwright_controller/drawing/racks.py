"""Rack elevations as SVG: the racks of one row, seen from the front."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from netwright_compiler.gsc import ABSENT
from netwright_compiler.handover.elevations import Mounted
from netwright_controller.drawing.svg import FAINT, IDLE, INK, PLAIN, add, page, text_of

Racks = Mapping[str, Sequence[Mounted]]

_ABREAST = 8  # a longer row continues below
_UNIT = 15  # pixels, like the rest
_LETTER = 7
_MARGIN = 20
_SCALE = 24  # for the units' numbers
_HEADING = 30
_HOST = {"fill": "#e6f3e4", "stroke": "#7fae78"}


def draw_rows(network: str, racks: Racks) -> Iterator[tuple[str, str]]:
    """Each row's name and its drawing."""
    rows: dict[str, dict[str, Sequence[Mounted]]] = defaultdict(dict)
    for name, mounted in racks.items():
        rows[name.rpartition("-")[0]][name] = mounted
    return ((row, _row(f"{network}: row {row}", each)) for row, each in rows.items())


def _row(title: str, racks: Racks) -> str:
    everything = [each for mounted in racks.values() for each in mounted]
    inside = _LETTER * (2 + max(len(text) for text in (*racks, *map(_caption, everything))))
    units = max(each.position.rack_units for each in everything)
    across, down = _SCALE + inside + _MARGIN, _HEADING + units * _UNIT + _MARGIN
    width = _MARGIN + max(min(len(racks), _ABREAST) * across, _LETTER * len(title) + _MARGIN)
    height = _HEADING + -(-len(racks) // _ABREAST) * down
    svg = page(title, width, height)
    svg.attrib |= {"width": str(width), "height": str(height)}
    add(svg, "text", title, x=_MARGIN, y=_MARGIN, fill=INK, font_weight="bold")
    for index, (name, mounted) in enumerate(racks.items()):
        line, column = divmod(index, _ABREAST)
        left, floor = _MARGIN + _SCALE + column * across, _HEADING + (line + 1) * down - _MARGIN
        _rack(add(svg, "g", data_rack=name, transform=f"translate({left} {floor})"), name, mounted, inside)
    return text_of(svg)


def _rack(group: Element, name: str, mounted: Sequence[Mounted], width: int) -> None:
    """The origin is the rack's lower left corner."""
    units = mounted[0].position.rack_units
    top = -units * _UNIT
    add(group, "text", name, x=width / 2, y=top - 8, text_anchor="middle", fill=INK, font_weight="bold")
    add(group, "rect", y=top, width=width, height=-top, fill="#f8fafc", stroke=FAINT)
    scale = add(group, "g", fill=FAINT, font_size=9, text_anchor="end")
    for unit in range(1, units + 1):
        add(scale, "text", str(unit), x=-4, y=11 - unit * _UNIT)
    for each in mounted:
        height = each.position.height * _UNIT
        y = (1 - each.position.unit) * _UNIT - height
        colors = IDLE if each.state in ABSENT else PLAIN if each.kind == "switch" else _HOST
        device = add(group, "g", data_device=each.name)
        add(device, "rect", x=1, y=y + 1, width=width - 2, height=height - 2, **colors)
        add(device, "text", _caption(each), x=_LETTER, y=y + height / 2 + 4, fill=INK)


def _caption(each: Mounted) -> str:
    remarks = [each.hardware] * bool(each.hardware) + [each.state] * (each.state in ABSENT)
    return f"{each.name} ({', '.join(remarks)})" if remarks else each.name
