"""Gives each row its number across the hall, and each switch and host a position that it keeps."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from netwright_compiler.allocation.allocations import damaged, stored_number
from netwright_compiler.allocation.ledger import Holders, Ledger, entries, gathered
from netwright_compiler.allocation.rack_units import TABLE, Record, RowOfRacks
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.listing import natural
from netwright_compiler.intent.places import Racks
from netwright_compiler.intent.sections import Document
from netwright_compiler.model import Position
from netwright_compiler.topology.mounting import MAIN_ROW, Chassis, Row, chassis_of, has_racks
from netwright_compiler.topology.parts import Topology

_ROWS = "rows"
Records = dict[str, tuple[Row, Record]]  # by path


def assign_positions(topology: Topology, document: Document, ledger: Ledger, problems: Problems) -> None:
    if not has_racks(topology, document, problems):
        return
    topology.racks = racks = document.racks or Racks()
    everything = list(chassis_of(topology, document))
    rows: dict[Row, list[Chassis]] = defaultdict(list)
    for chassis in everything:
        rows[chassis.row].append(chassis)
    stored = [_records(holders) for holders in ledger.sources()]
    renamed = [_renamed_rows(records, everything) for records in stored]
    by_row: list[dict[Row, dict[str, Record]]] = [defaultdict(dict) for _ in stored]
    for found, records, names in zip(by_row, stored, renamed, strict=True):
        for path, (row, record) in records.items():
            found[names.get(row, row)][path] = record
    paths = {chassis.owner.path for chassis in everything}
    for row, members in rows.items():
        previous, *held, restored = (found[row] for found in by_row)
        leaving = [record for records in held for path, record in records.items() if path not in paths]
        RowOfRacks(row, racks.units, ledger, problems, document.displace).fill(
            members, [previous, *held], restored, leaving
        )
    problems.check()
    _check_rack_names(rows, problems)
    for chassis in everything:
        values = (*chassis.row, chassis.rack, chassis.unit, chassis.height)
        ledger.table(chassis.owner.holder, TABLE)[f"{chassis.owner.path}#"] = "/".join(map(str, values))
    before = {_row(key): stored_number(text) for key, text in entries(ledger.previous, "/", _ROWS).items()}
    before = {renamed[0].get(row, row): number for row, number in before.items()}
    topology.rows = _number_rows(rows, before, racks, document.displace, problems)
    ledger.table("/", _ROWS).update({"/".join(row): str(number) for row, number in topology.rows.items()})


def _check_rack_names(rows: Mapping[Row, Sequence[Chassis]], problems: Problems) -> None:
    """Labels, elevations and the bill of materials would take two racks of one name for one."""
    named: dict[str, Row] = {}
    for row, members in rows.items():
        name = Position(row.name, 1, 1, building=row.building).rack_name
        if (other := named.setdefault(name, row)) != row:
            both = (each.name + (f" in {each.building}" if each.building else "") for each in (other, row))
            message = f"the rows {' and '.join(both)} would both call their first rack {name}"
            own = (each.settings for each in (*members, *rows[other]) if "row" in each.settings.given)
            at = next((settings.where("row") for settings in own), members[0].owner.at)
            problems.add("duplicate-place", message, at, "give one of the rows another name")


def _records(holders: Holders) -> Records:
    found: Records = {}
    for key, text in gathered(holders, TABLE).items():
        row, *numbers = text.rsplit("/", 3)
        if len(numbers) != 3 or not all(0 < stored_number(each) <= 10**6 for each in numbers):
            raise damaged(f"the allocations hold {text[:60]!r} among their positions")
        found[key.removesuffix("#")] = _row(row), Record(*map(int, numbers))
    return found


def _row(text: str) -> Row:
    building, _, name = text.partition("/")
    return Row(building, name)


def _renamed_rows(records: Records, everything: Sequence[Chassis]) -> dict[Row, Row]:
    """A row that is gone, and whose contents are in one that is new, has only changed its name."""
    old, new = {row for row, _ in records.values()}, {chassis.row for chassis in everything}
    found: dict[Row, Row] = {}
    for chassis in (each for each in everything if each.row not in old and each.owner.path in records):
        if (was := records[chassis.owner.path][0]) not in new and was not in found:
            found[was] = chassis.row
            old.add(chassis.row)
    return found


def _number_rows(
    rows: Iterable[Row], before: Mapping[Row, int], racks: Racks, displace: bool, problems: Problems
) -> dict[tuple[str, str], int]:
    """Each building counts for itself, and a new row comes after its last."""
    ordered = sorted(rows, key=lambda row: (row.building, row.name != MAIN_ROW, natural(row.name)))
    racks.check_names("rows", "row", {row.name for row in ordered}, problems)
    numbers: dict[Row, int] = {}
    taken: dict[str, dict[int, str]] = defaultdict(dict)
    for row in sorted(ordered, key=lambda row: (row.name not in racks.rows, row not in before)):
        others, pinned = taken[row.building], row.name in racks.rows
        number = racks.rows.get(row.name) or before.get(row, 0)
        if number in others and (pinned or not displace):
            message = f"the rows {others[number]} and {row.name} would both be row {number} of the hall"
            help = "pin another number for one" + ("" if pinned else ", or set `displace: true`")
            problems.add("duplicate-place", message, racks.where("rows", others[number]), help)
        if number and number not in others:
            numbers[row], others[number] = number, row.name
    last = {building: max(others, default=0) for building, others in taken.items()}
    for row in (row for row in ordered if row not in numbers):
        numbers[row] = last[row.building] = last[row.building] + 1
    return {row: numbers[row] for row in ordered}
