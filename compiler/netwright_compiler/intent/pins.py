"""Pins from a spreadsheet: a table of switches, or a table of cables with the columns of cabling.csv."""

import csv
import io
import re
from collections.abc import Iterator

from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.decoding import Decoder
from netwright_compiler.intent.reader import Node
from netwright_compiler.intent.sections import LinkOverride, Override

_SWITCH_COLUMNS = (
    "switch",
    "name",
    "asn",
    "loopbacks",
    "services",
    "management",
    "serial",
    "hardware",
    "platform",
    "release",
    "row",
    "rack",
    "unit",
)
_CABLE_COLUMNS = ("a_switch", "a_port", "a_addresses", "b_switch", "b_port", "b_addresses", "ordinal")
# What cabling.csv reports beside the pins.
_REPORTED = {"speed", "kind", "state", "medium", "length", "connector", "fec", "panels"}
_REPORTED |= {"id", "part"}
_REPORTED |= {f"{end}_{name}" for end in "ab" for name in ("interface", "part", "row", "rack", "unit")}
_REMARKS = {"note", "notes", "comment", "comments"}
_LISTS = {"loopbacks", "services", "management", "a_addresses", "b_addresses"}
_NAMES = ("switch", "a_switch")
_TITLE_ROWS = 50

Row = tuple[Location, list[str]]


def read(
    name: str,
    text: str,
    decoder: Decoder,
    problems: Problems,
    overrides: list[tuple[str, Override, Location]],
    links: list[LinkOverride],
) -> None:
    """Adds the file's pins to `overrides` or `links`."""
    try:
        for at, cells in _records(name, text, problems):
            nodes = {column: _node(column, cell, at) for column, cell in cells.items()}
            if "switch" in nodes:
                del nodes["switch"]
                if "management" in nodes:
                    nodes["management"] = _mapping({"addresses": nodes["management"]}, at)
                if override := decoder.section(_mapping(nodes, at), Override):
                    overrides.append((cells["switch"].lower(), override, at))
            else:
                if cells.get("b_port", "0")[0].isalpha() and not re.search(r"-[0-9]+$", cells["b_port"]):
                    nodes["peer_port"] = nodes.pop("b_port")
                nodes["between"] = Node([nodes.pop("a_switch"), nodes.pop("b_switch")], at)
                if link := decoder.section(_mapping(nodes, at), LinkOverride):
                    links.append(link)
    except csv.Error as error:
        problems.add("bad-csv", f"{name} is not a table: {error}", Location(name, 1), "save it as CSV")


def _records(name: str, text: str, problems: Problems) -> Iterator[tuple[Location, dict[str, str]]]:
    """The cells that hold pins, by column. An empty cell pins nothing."""
    found = _header(name, text)
    if found is None:
        help = "name the columns in one row: switch,name,asn,... or a_switch,a_port,b_switch,b_port,..."
        problems.add("bad-csv", f"{name} has no `switch` or `a_switch` column", Location(name, 1), help)
        return
    at, columns, rows, titles = found
    for place, row in titles:
        # Sorting a sheet can move its column names into the middle.
        first = "".join(cell for column, cell in zip(columns, row, strict=False) if column in _NAMES)
        if sum(map(bool, row)) > 1 and re.fullmatch(r"[a-z][\w/-]*[0-9]", first, re.IGNORECASE):
            message = "a row of pins stands above the column names"
            problems.add_unless_excused("bad-csv", message, place, f"move line {at.line} to the top")
    known, required = (
        (_SWITCH_COLUMNS, ["switch"]) if "switch" in columns else (_CABLE_COLUMNS, ["a_switch", "b_switch"])
    )
    for column in filter(None, columns):
        if column not in {*known, *_REMARKS, *(() if "switch" in columns else _REPORTED)}:
            message = f"`{column}` is not a column here"
            problems.add_unless_excused("unknown-key", message, at, suggest(column, known))
        elif columns.count(column) > 1:
            problems.add("duplicate-key", f"the column `{column}` is there twice", at, "keep one")
    for at, row in rows:
        if not any(row) or [_column(cell) for cell in row] == columns:
            continue
        if row[0].startswith("#"):
            if columns[0] in _REMARKS and any(row[1:]):
                message = "the row's note starts with #, which also marks a row that is left out"
                problems.add_unless_excused("bad-csv", message, at, "remove the #, or delete the row")
            continue
        if any(cell for index, cell in enumerate(row) if not "".join(columns[index : index + 1])):
            problems.add("bad-csv", "the row has a value under no column", at, "quote cells that hold commas")
            continue
        cells = {column: cell for column, cell in zip(columns, row, strict=False) if cell and column in known}
        filled = {column for column, cell in zip(columns, row, strict=False) if cell}
        for side in (side for side in "ab" if f"{side}_interface" in filled and f"{side}_port" not in filled):
            message = f"the row has `{side}_interface`, which pins nothing, and no `{side}_port`"
            problems.add_unless_excused("bad-csv", message, at, "give the port's number, such as 7 or 7/2")
        if missing := [column for column in required if column not in cells]:
            problems.add("bad-csv", f"the row has no `{missing[0]}`", at, "fill it in, or delete the row")
        elif re.fullmatch(r"[0-9]+\.[0-9]+", cells.get("asn", "")):
            # A spreadsheet writes 65001 as 65001.0 or 65.001, and 65000.10 as 65000.1.
            message = f"`{cells['asn']}` may be a dotted AS number, or a plain one that was reformatted"
            problems.add(
                "bad-csv", message, at, f"write the plain number, or AS{cells['asn']} if it is dotted"
            )
        else:
            yield at, cells


def _header(name: str, text: str) -> tuple[Location, list[str], Iterator[Row], list[Row]] | None:
    """Finds the separator and the row of column names together. The title rows above it come last."""
    candidates = []
    for separator in ",;\t|":
        rows = _rows(name, text, separator)
        titles: list[Row] = []
        for _, (at, row) in zip(range(_TITLE_ROWS), rows, strict=False):
            columns = [_column(cell) for cell in row]
            if {*_NAMES} & {*columns} and sum(map(bool, columns)) > 1:
                candidates.append((at, columns, rows, titles))
                break
            titles.append((at, row))
    return max(candidates, key=lambda candidate: len(candidate[1]), default=None)


def _rows(name: str, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        yield Location(name, reader.line_num), [cell.strip() for cell in row]


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.lower())


def _node(column: str, cell: str, at: Location) -> Node:
    if column in _LISTS:
        return Node([Node(item, at, quoted=True) for item in re.split(r"[\s,;]+", cell) if item], at)
    return Node(cell, at, quoted=True)


def _mapping(nodes: dict[str, Node], at: Location) -> Node:
    return Node(nodes, at, dict.fromkeys(nodes, at))
