"""The bill of materials."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from netwright_compiler.base.spreadsheets import csv_text
from netwright_compiler.handover.elevations import racks_of
from netwright_compiler.handover.parts import Kit, Part, Run
from netwright_compiler.model import Model

COLUMNS = "kind,item,length,quantity,planned,speed,form_factor,fiber,description"


def materials_csv(model: Model, runs: Sequence[Run]) -> str:
    """Counts all that is not decommissioned. `planned` is how many of those only planned things need."""
    counts = _cable_parts(run for run in runs if run.link.state != "decommissioned")
    for switch in model.switches:
        if switch.state != "decommissioned":
            counts[Part("switch", switch.hardware), switch.state == "planned"] += 1
    for mounted in racks_of(model).values():
        if states := {each.state for each in mounted} - {"decommissioned"}:
            counts[Part("rack", f"{mounted[0].position.rack_units}u"), states == {"planned"}] += 1
    rows = []
    for part in sorted({part for part, _ in counts}):
        planned, speed = counts[part, True], f"{part.speed}G" if part.speed else ""
        amounts = part.length or "", counts[part, False] + planned, planned
        rows.append((part.kind, part.item, *amounts, speed, part.form_factor, part.fiber, part.description))
    return csv_text(COLUMNS.split(","), rows)


def _cable_parts(runs: Iterable[Run]) -> Counter[tuple[Part, bool]]:
    """By the part, and whether it is planned."""
    whole: Counter[tuple[Kit, bool]] = Counter()
    counts: Counter[tuple[Part, bool]] = Counter()
    shared: dict[Hashable, tuple[Part, bool]] = {}

    def add(part: Part, planned: bool, owner: Hashable) -> None:
        """A part that several legs share is planned only if they all are."""
        if owner is None:
            counts[part, planned] += 1
        else:
            other, only_planned = shared.get(owner, (part, True))
            shared[owner] = max(part, other), planned and only_planned

    for run in runs:
        link, kit, bundle = run.link, run.kit, run.bundle
        planned = link.state == "planned"
        if bundle is None:
            whole[kit, planned] += 1
            continue
        add(kit.line, planned, bundle if kit.is_leg else None)
        counts.update((part, planned) for part in kit.on_the_way)
        for parts, switch, port in ((kit.a, link.a, link.a_port), (kit.b, link.b, link.b_port)):
            cage, is_leg, _ = port.partition("/")
            for part in parts:
                add(part, planned, (switch, cage, part.kind) if is_leg else None)
    for (kit, planned), count in whole.items():
        for part in (kit.line, *kit.a, *kit.b, *kit.on_the_way):
            counts[part, planned] += count
    counts.update(shared.values())
    return counts
