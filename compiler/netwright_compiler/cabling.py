"""A change's work order: the cables to remove, move and add."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.spreadsheets import csv_text
from netwright_compiler.gsc import ABSENT
from netwright_compiler.handover.cable_ids import ids_by_port
from netwright_compiler.handover.sheets import Interfaces
from netwright_compiler.model import Cable, Model
from netwright_compiler.topology.parts import pair_of

_WORK_COLUMNS = "action,a_switch,a_port,b_switch,b_port,speed,medium,length,old_a_port,old_b_port,"
_WORK_COLUMNS += "a_interface,b_interface,old_a_interface,old_b_interface,hardware,old_hardware,id"
_UNKNOWN = Cable("", 0)


class Run(Frozen):
    """One cable. `b` may be a host or an external router."""

    a: str
    a_port: str
    b: str
    b_port: str
    speed: int
    cable: Cable | None = None
    a_interface: str = ""  # the platform's name for the port, where the caller gave it
    b_interface: str = ""
    id: str = ""  # as on its labels


_NO_RUN = Run("", "", "", "", 0)


class WorkItem(Frozen):
    """A move has both runs. It also stands for a cable that stays where it is and needs other optics.

    A replacement is of a switch, which its runs name as `a`.
    """

    action: Literal["remove", "replace", "move", "add"]
    before: Run | None = None
    after: Run | None = None
    hardware: str = ""  # of a replacement: the model and its platform
    old_hardware: str = ""


def work_order(
    before: Model | None,
    after: Model,
    old_interfaces: Interfaces | None = None,
    new_interfaces: Interfaces | None = None,
) -> list[WorkItem]:
    """Removals first, as they free the ports that the rest may need. A rename alone is no work.

    Each model's interfaces are keyed by the hostnames that it has itself.
    """
    names = _followed(before, after) if before else {}
    old = dict(_runs(before, names, old_interfaces or {})) if before else {}
    new = dict(_runs(after, {}, new_interfaces or {}))
    items = [WorkItem("remove", run) for key, run in old.items() if key not in new]
    items += _replacements(before, after, names) if before else ()
    items += [WorkItem("move", old[key], run) for key, run in new.items() if _moved(old.get(key, run), run)]
    return items + [WorkItem("add", None, run) for key, run in new.items() if key not in old]


def _replacements(before: Model, after: Model, names: Mapping[str, str]) -> Iterator[WorkItem]:
    old = {names.get(each.name, each.name): each for each in before.switches if each.state not in ABSENT}
    for new in after.switches:
        was, now = (f"{each.hardware} {each.platform}" for each in (old.get(new.name, new), new))
        if was != now and new.state not in ABSENT:
            yield replacement(new.name, was, now)


def replacement(name: str, old_hardware: str, hardware: str) -> WorkItem:
    switch = replace(_NO_RUN, a=name)
    return WorkItem("replace", switch, switch, hardware, old_hardware)


def _moved(old: Run, new: Run) -> bool:
    """Another platform has other names for the same ports, and needs no recabling."""
    return (
        old != new
        and replace(old, a_interface=new.a_interface, b_interface=new.b_interface, id=new.id) != new
    )


def in_words(item: WorkItem) -> str:
    """One line of a work order, for a technician to read."""
    run, old = item.after or item.before or _NO_RUN, item.before or _NO_RUN
    if item.action == "replace":
        other = f"({item.old_hardware}) with {item.hardware}" if item.hardware != item.old_hardware else ""
        return f"replace {run.a} {other}".strip()
    ends, old_ends = (" to ".join(named_ends(each)) for each in (run, old))
    if item.action != "move":
        return f"{item.action} {ends} ({_medium(run)})"
    if ends != old_ends:
        return f"move {old_ends} ({_medium(old)}), so that it joins {ends} ({_medium(run)})"
    if _medium(old) != _medium(run):
        return f"change {ends} from {_medium(old)} to {_medium(run)}"
    return f"reconnect {ends} ({_medium(run)})"


def named_ends(run: Run) -> tuple[str, str]:
    return f"{run.a} {run.a_interface or run.a_port}", f"{run.b} {run.b_interface or run.b_port}".strip()


def _medium(run: Run) -> str:
    return f"{run.speed}G" + (f", {run.cable.medium}, {run.cable.length} m" if run.cable else "")


def work_order_csv(items: Iterable[WorkItem]) -> str:
    rows = []
    for item in items:
        run = item.after or item.before or _NO_RUN
        old, cable = (item.after and item.before) or _NO_RUN, run.cable or _UNKNOWN
        ends = run.a, run.a_port, run.b, run.b_port
        medium = (f"{run.speed}G", cable.medium, cable.length) if run.b else ("", "", "")
        ports = old.a_port, old.b_port, run.a_interface, run.b_interface, old.a_interface, old.b_interface
        rows.append((item.action, *ends, *medium, *ports, item.hardware, item.old_hardware, run.id))
    return csv_text(_WORK_COLUMNS.split(","), rows)


def _runs(
    model: Model, names: Mapping[str, str], interfaces: Interfaces
) -> Iterator[tuple[tuple[str, str, str], Run]]:
    """The cables that are to be in place, by identity. A planned one is not yet work."""
    ids = ids_by_port(model)

    def side(switch: str, port: str) -> tuple[str, str, str]:
        return names.get(switch, switch), port, interfaces.get(switch, {}).get(port, "")

    for link in model.links:
        if link.state not in ABSENT:
            (a, a_port, a_interface), (b, b_port, b_interface) = sorted(
                (side(link.a, link.a_port), side(link.b, link.b_port))
            )
            run = Run(
                a,
                a_port,
                b,
                b_port,
                link.speed,
                link.cable,
                a_interface,
                b_interface,
                ids[link.a, link.a_port],
            )
            yield (a, b, str(link.ordinal)), run
    for each in model.attachments:
        if each.state not in ABSENT:
            (switch, port, interface), peer = side(each.switch, each.port), each.peer
            peer = names.get(peer, peer if each.kind == "management" else _host_now(peer, names))
            run = Run(
                switch,
                port,
                peer,
                each.peer_port,
                each.speed,
                each.cable,
                interface,
                id=ids[each.switch, each.port],
            )
            yield (switch, peer, each.peer_port or port), run


def _followed(before: Model, after: Model) -> dict[str, str]:
    """Old hostnames with their new ones, and (ending in a hyphen) the old and new starts of hosts' names."""
    had = {each.path for each in before.switches} | {each.path for each in before.blocks}
    moves = {old: new for old, new in after.renames if new not in had}
    moves |= {new: old for old, new in before.renames if (old, new) not in after.renames and old not in had}
    names = {each.path: each.name for each in after.switches}
    found = {f"{old.replace('/', '-')}-": f"{new.replace('/', '-')}-" for old, new in moves.items()}
    for switch in before.switches:
        path = start = switch.path
        while start and start not in moves:
            start = start.rpartition("/")[0]
        moved = moves[start] + path[len(start) :] if start else path
        if (name := names.get(moved) or names.get(path) or switch.name) != switch.name:
            found[switch.name] = name
    # A pair's hosts are named after its switches' indices, so they follow two that get other indices.
    plain = {each.name: each.path.replace("/", "-") for each in after.hosts}
    racks = {plain.get(e.peer, e.peer).rpartition("-")[0] for e in after.attachments} if moves else set()
    for old, new in moves.items():
        was, now = (pair_of(path).replace("/", "-") for path in (old, new))
        if new in names and was not in racks and now in racks:
            found[f"{was}-"] = f"{now}-"
    return found | _hosts_followed(before, after, found)


def _hosts_followed(before: Model, after: Model, names: Mapping[str, str]) -> dict[str, str]:
    """A host is known by its path, whatever a template or a pin calls it."""
    old = {each.name: each.path.replace("/", "-") for each in before.hosts}
    new = {each.path.replace("/", "-"): each.name for each in after.hosts}
    hosts = {each.peer for each in before.attachments if each.kind == "host"} if old or new else ()
    return {name: new.get(now, now) for name in hosts for now in [_host_now(old.get(name, name), names)]}


def _host_now(name: str, names: Mapping[str, str]) -> str:
    start = name
    while names and (start := start.rpartition("-")[0]):
        if f"{start}-" in names:
            return names[f"{start}-"] + name[len(start) + 1 :]
    return name
