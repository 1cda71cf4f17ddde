"""The routes and rules that keep a tenant's lookups inside its VRF, spelled as `post-up` commands."""

from __future__ import annotations

import re
from collections.abc import Iterator

from netwright_vendors.onbox.system import attempt, run_json

FIRST_TABLE = 10_000  # a tenant's table is this and the VLAN that is kept for its VRF
TABLES = range(FIRST_TABLE, FIRST_TABLE + 4096)
_FAMILIES = ("-4", "-6")
# Without a default route a lookup goes on to the main table. zebra prefers any other route to this one.
_METRIC = 4278198272
_UNREACHABLE = f"post-up ip {{}} route replace unreachable default metric {_METRIC} table {{}}"
# The switch's own addresses are looked up after the VRF's table, whose rule has the preference 1000.
# Otherwise a tenant would reach them, and could not use the same addresses itself.
_LOCAL = "post-up ip {} rule add pref 1001 table local"
_NOT_FIRST = "post-up ip {} rule delete pref 0"
RULE_LINES = tuple(line.format(family) for family in _FAMILIES for line in (_LOCAL, _NOT_FIRST))
LINE = re.compile("|".join([*RULE_LINES, _UNREACHABLE.format("-[46]", r"\d+")]))


def route_lines(table: int) -> list[str]:
    return [_UNREACHABLE.format(family, table) for family in _FAMILIES]


def installed_routes() -> set[str]:
    listing = ["route", "show", "table", "all", "protocol", "boot", "type", "unreachable"]
    return {
        _UNREACHABLE.format(family, route.get("table"))
        for family in _FAMILIES
        for route in run_json(["ip", "-json", family, *listing])
        if route["dst"] == "default" and route.get("metric") == _METRIC
    }


def installed_rules() -> Iterator[str]:
    for family in _FAMILIES:
        rules = attempt(["ip", family, "rule", "show", "table", "local"]).stdout
        if re.search(r"(?m)^1001:", rules):
            yield _LOCAL.format(family)
            if not re.search(r"(?m)^0:", rules):
                yield _NOT_FIRST.format(family)


def command(line: str) -> list[str]:
    return line.split()[1:]


def undoing(line: str) -> list[str]:
    ip, family, kind, verb, *rest = command(line)
    if verb == "delete":
        return [ip, family, kind, "add", *rest, "table", "local"]
    return [ip, family, kind, "delete", *rest]
