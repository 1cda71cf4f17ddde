"""The two tables that `adopt` keeps beside the intent, and the lines of the intent that name them."""

import csv
import io
import json
from collections.abc import Collection, Mapping, Sequence
from typing import cast

import yaml

from netwright_compiler.errors import BadInput
from netwright_controller.inventory.pins import Pins, Row

SWITCHES = "pins/adopted-switches.csv"
CABLES = "pins/adopted-cables.csv"
_COLUMNS = {
    SWITCHES: ("switch", "asn", "loopbacks", "services", "management", "serial"),
    CABLES: ("a_switch", "a_port", "a_addresses", "b_switch", "b_port", "b_addresses", "ordinal"),
}


def tables(old: Mapping[str, str], pins: Pins, read: Collection[str]) -> dict[str, str]:
    """Rows about the switches that were `read` give way to the new ones. Other rows stay."""
    switches = [row for row in _rows(SWITCHES, old) if row["switch"] not in read]
    again = {(row["a_switch"], row["b_switch"]) for row in pins.cables}
    cables = [row for row in _rows(CABLES, old) if (row["a_switch"], row["b_switch"]) not in again]
    return {SWITCHES: _text(SWITCHES, switches + pins.switches), CABLES: _text(CABLES, cables + pins.cables)}


def naming_tables(intent: str, *, displace: bool) -> str:
    """The intent with both tables under `pins`. No other character moves, so its comments stay."""
    root, entries = _parsed(intent)
    listed = entries.get("pins")
    if listed is None:
        intent = _with_entry(intent, root, "pins", json.dumps([SWITCHES, CABLES]))
    else:
        items = listed.value if isinstance(listed, yaml.SequenceNode) else [listed]
        absent = [name for name in _COLUMNS if name not in [item.value for item in items]]
        start, end = listed.start_mark.index, listed.end_mark.index
        if absent and isinstance(listed, yaml.SequenceNode) and not listed.flow_style:
            indent = " " * listed.start_mark.column
            intent = intent[:start] + "".join(f"- {name}\n{indent}" for name in absent) + intent[start:]
        elif absent:
            names = [item.value for item in items if item.value not in ("", "~", "null")]
            intent = intent[:start] + " " * (start == end) + json.dumps(names + absent) + intent[end:]
    root, entries = _parsed(intent)
    return _with_entry(intent, root, "displace", "true") if displace and "displace" not in entries else intent


def _parsed(intent: str) -> tuple[yaml.MappingNode, dict[str, yaml.Node]]:
    root = cast(yaml.MappingNode, yaml.compose(intent, yaml.BaseLoader))
    return root, {key.value: value for key, value in root.value}


def _with_entry(intent: str, root: yaml.MappingNode, key: str, value: str) -> str:
    if root.flow_style:
        at = root.value[0][0].start_mark.index
        return f'{intent[:at]}"{key}": {value}, {intent[at:]}'
    head, tail = intent[: root.end_mark.index].rstrip(" "), intent[root.end_mark.index :]
    start = "" if head.endswith("\n") else "\n"
    return f"{head}{start}{' ' * root.start_mark.column}{key}: {value}\n{tail}"


def _rows(name: str, files: Mapping[str, str]) -> list[Row]:
    table = csv.DictReader(io.StringIO(files.get(name, "")), restval="")
    rows = list(table)
    if tuple(table.fieldnames or _COLUMNS[name]) != _COLUMNS[name] or any(None in row for row in rows):
        raise BadInput(
            "bad-csv",
            f"{name} no longer has just the columns {','.join(_COLUMNS[name])}",
            help="give it another name, also under `pins` in the intent; `adopt` then starts a new one",
        )
    return rows


def _text(name: str, rows: Sequence[Row]) -> str:
    text = io.StringIO()
    table = csv.DictWriter(text, _COLUMNS[name], lineterminator="\n")
    table.writeheader()
    key = ("switch",) if name == SWITCHES else ("a_switch", "b_switch")
    table.writerows(sorted(rows, key=lambda row: [row[column] for column in key]))
    return text.getvalue()
