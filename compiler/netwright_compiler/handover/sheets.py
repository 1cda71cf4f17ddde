"""What the cabling crew works from: the cabling sheet, and a label for each end of each cable.

The schema gate lets no comma, quote or leading sign into a name, so no cell here needs escaping.
"""

from collections.abc import Mapping
from functools import cache

from netwright_compiler.handover.cable_ids import cable_ids
from netwright_compiler.handover.parts import Kit, Part, runs_of
from netwright_compiler.model import Host, Model, Switch

Interfaces = Mapping[str, Mapping[str, str]]
"""For each switch, its platform's name for each port."""

_COLUMNS = (
    "a_switch,a_port,a_addresses,b_switch,b_port,b_addresses,speed,ordinal,kind,state,"
    "medium,length,connector,fec,panels,a_interface,b_interface,"
    "id,part,a_part,b_part,a_row,a_rack,a_unit,b_row,b_rack,b_unit"
)
LABEL_COLUMNS = "id,device,interface,place,far_device,far_interface,far_place,state"


class Sheets:
    def __init__(self, model: Model, interfaces: Interfaces | None = None) -> None:
        self.runs = runs_of(model)
        native, none = interfaces or {}, dict[str, str]()
        self._ids = cable_ids(model, ((run.kind, run.link) for run in self.runs))
        self._links = [run.link for run in self.runs]
        self._a = [native.get(link.a, none).get(link.a_port, "") for link in self._links]
        self._b = [
            link.b_port if run.kind in ("host", "external") else native.get(link.b, none).get(link.b_port, "")
            for run, link in zip(self.runs, self._links, strict=True)
        ]
        devices: list[Switch | Host] = [*model.switches, *model.hosts]
        self._positions = {each.name: each.position for each in devices if each.position}

    def cabling_csv(self) -> str:
        """One row a cable. The file can be given back to an intent as `pins`."""
        place = {name: f"{at.row},{at.rack_name},{at.unit}" for name, at in self._positions.items()}.get
        cells = cache(_cells)
        rows = [
            f"{k.a},{k.a_port},{' '.join(k.a_addresses)},{k.b},{k.b_port},{' '.join(k.b_addresses)},"
            f"{k.speed}G,{k.ordinal or ''},{run.kind},{k.state},{(made := cells(run.kit))[0]},{a},{b},"
            f"{id},{made[1]},{place(k.a, ',,')},{place(k.b, ',,')}"
            for run, k, id, a, b in zip(self.runs, self._links, self._ids, self._a, self._b, strict=True)
        ]
        return "\n".join([_COLUMNS, *rows, ""])

    def labels_csv(self) -> str:
        """One row a label, with a cable's two next to each other."""
        place = {name: f"{at.rack_name} U{at.unit}" for name, at in self._positions.items()}.get
        rows = [LABEL_COLUMNS]
        for k, id, a, b in zip(self._links, self._ids, self._a, self._b, strict=True):
            if k.state != "decommissioned":
                here, there = f"{k.a},{a},{place(k.a, '')}", f"{k.b},{b},{place(k.b, '')}"
                rows.append(f"{id},{here},{there},{k.state}\n{id},{there},{here},{k.state}")
        return "\n".join([*rows, ""])


def _cells(kit: Kit) -> tuple[str, str]:
    c = kit.cable
    ends = [" and ".join(map(_named, parts)) for parts in (kit.a, kit.b)]
    return f"{c.medium},{c.length},{c.connector},{c.fec},{c.panels}", ",".join([_named(kit.line), *ends])


def _named(part: Part) -> str:
    """Enough to find its row in the bill of materials."""
    detail = part.form_factor or part.fiber
    return f"{part.item} {part.kind}" + (f" ({detail})" if detail else "")
