"""A diagram as SVG. It is built as a tree, so no name can become markup, and it needs no style sheet."""

import math
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, tostring

from netwright_compiler.base.listing import counted
from netwright_controller.drawing.diagram import Diagram, Node
from netwright_controller.drawing.layout import NODE_HEIGHT, PADDING, PAGE, Layout, Rectangle, lay_out, title

MOST_LINES = 300
INK, FAINT, _LINE = "#1c2733", "#66768a", "#5b7ca3"
_TITLE = {
    "fill": FAINT,
    "font-weight": "bold",
    "stroke": "#f8fafc",
    "stroke-width": 5,
    "paint-order": "stroke",
}
PLAIN = {"fill": "#e3edf9", "stroke": "#7d9cc4"}
_LIT = {"fill": "#ffd98a", "stroke": "#b87400"}
IDLE = {"fill": "#f1f2f4", "stroke": "#9aa3ad", "stroke-dasharray": "3 2"}


def add(parent: Element, tag: str, text: str = "", /, **attributes: object) -> Element:
    values = {
        k.replace("_", "-"): f"{v:.6g}" if isinstance(v, float) else str(v) for k, v in attributes.items()
    }
    element = SubElement(parent, tag, values)
    element.text = text or None
    return element


def page(heading: str, width: float, height: float) -> Element:
    svg = Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "viewBox": f"0 0 {width:g} {height:g}",
            "font-family": "ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace",
            "font-size": "11.5",
        },
    )
    add(svg, "title", heading)
    add(svg, "rect", width="100%", height="100%", fill="#ffffff")
    return svg


def text_of(svg: Element) -> str:
    return tostring(svg, encoding="unicode") + "\n"


def to_svg(diagram: Diagram) -> str:
    layout = lay_out(diagram)
    height = layout.height + NODE_HEIGHT
    svg = page(f"{diagram.network} {diagram.path}".strip(), PAGE, height)
    for box, at in layout.boxes:
        group = add(svg, "g") if box.place == "own" else add(svg, "g", data_block=box.path)
        dashes = "5 4" if box.place == "outside" else "none"
        add(group, "rect", **at._asdict(), rx=8, fill="#f8fafc", stroke="#c3ccd8", stroke_dasharray=dashes)
        add(group, "title", f"{box.path} ({box.kind})" + (", outside" if box.place == "outside" else ""))
    each_drawn = _draw_links(svg, diagram, layout)
    for box, at in layout.boxes:
        group = add(svg, "g") if box.place == "own" else add(svg, "g", data_block=box.path)
        add(group, "text", title(box), x=at.x + PADDING, y=at.y + 18, **_TITLE)
        for node in box.nodes:
            _draw_node(group, node, layout.nodes[node], layout.labels[node])
    caption = f"{counted(diagram.switches, 'switch')}, {counted(diagram.links.total(), 'link')}"
    caption += "" if each_drawn else "; too many to draw, so lines stand for whole roles"
    add(svg, "text", caption, x=PADDING, y=height - 8, fill=FAINT)
    return text_of(svg)


def _draw_node(parent: Element, node: Node, at: Rectangle, label: str) -> None:
    first, alone = node.switches[0], len(node.switches) == 1
    group = add(parent, "g", data_switch=first.name) if alone else add(parent, "g")
    if node.lit:
        group.set("data-lit", str(node.lit))
    resting = all(switch.state != "live" for switch in node.switches)
    add(group, "rect", **at._asdict(), rx=4, **(_LIT if node.lit else IDLE if resting else PLAIN))
    add(group, "text", label, x=at.x + at.width / 2, y=at.y + 16, text_anchor="middle", fill=INK)
    about = f"{first.name}: {first.role}, {first.platform}, {first.hardware}, {first.state}"
    add(group, "title", about if alone else f"{len(node.switches):,} {node.role}, {node.lit:,} highlighted")


def _draw_links(svg: Element, diagram: Diagram, layout: Layout) -> bool:
    """Returns whether each pair of linked nodes got a line of its own."""
    ends = [(layout.nodes[one], layout.nodes[other], count) for (one, other), count in diagram.links.items()]
    whole = len(ends) <= MOST_LINES
    if not whole:
        group = {node: (box.path, box.place, node.role) for box in diagram.boxes for node in box.nodes}
        spans: dict[tuple[str, str, str], Rectangle] = {}
        for node, at in layout.nodes.items():
            spans[group[node]] = _around(spans.get(group[node], at), at)
        bundles = Counter[tuple[tuple[str, str, str], ...]]()
        for pair, count in diagram.links.items():
            bundles[tuple(sorted(group[node] for node in pair))] += count
        ends = [(spans[one], spans[other], count) for (one, other), count in bundles.items()]
    opacity = max(0.12, min(0.75, 3.5 / math.sqrt(len(ends) or 1)))
    lines = add(svg, "g", fill="none", stroke=_LINE, stroke_opacity=opacity, pointer_events="none")
    for one, other, count in ends:
        upper, lower = sorted((one, other), key=lambda at: at.y)
        x1, x2 = upper.x + upper.width / 2, lower.x + lower.width / 2
        if upper.y == lower.y:
            rise = min(40, 14 + abs(x2 - x1) / 12)
            path = f"M{x1 - 4:g} {upper.y:g}Q{(x1 + x2) / 2:g} {upper.y - rise:g} {x2 + 4:g} {lower.y:g}"
        else:
            path = f"M{x1:g} {upper.y + upper.height:g}L{x2:g} {lower.y:g}"
        add(lines, "path", d=path, stroke_width=round(1 + math.log10(count) * 0.6, 1))
    return whole


def _around(one: Rectangle, other: Rectangle) -> Rectangle:
    x, y = min(one.x, other.x), min(one.y, other.y)
    right = max(one.x + one.width, other.x + other.width)
    bottom = max(one.y + one.height, other.y + other.height)
    return Rectangle(x, y, right - x, bottom - y)
