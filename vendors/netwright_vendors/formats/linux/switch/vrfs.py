"""The routes and rules that keep a tenant's lookups inside its VRF, spelled as `post-up` commands."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from netwright_vendors.formats.linux.switch import devices, lookups
from netwright_vendors.onbox.outlines import Tree
from netwright_vendors.onbox.system import run

FIRST_TABLE = 10_000  # a tenant's table is this and the VLAN that is kept for its VRF
# Without a default route a lookup goes on to the main table. zebra prefers any other route to this one.
_METRIC = 4278198272
_UNREACHABLE = f"post-up ip {{}} route replace unreachable default metric {_METRIC} table {{}}"
# The switch's own addresses are looked up after the VRF's table, whose rule has the preference 1000.
# Otherwise a tenant would reach them, and could not use the same addresses itself.
_LOCAL = "post-up ip {} rule add pref 1001 table local"
_NOT_FIRST = "post-up ip {} rule delete pref 0"
RULE_LINES = tuple(line.format(family) for family in lookups.FAMILIES for line in (_LOCAL, _NOT_FIRST))
LINE = re.compile("|".join([*RULE_LINES, _UNREACHABLE.format("-[46]", r"\d+")]))


def tenants() -> dict[int, str]:
    """The name of each tenant's VRF, by its table."""
    return {link["linkinfo"]["info_data"]["table"]: link["ifname"] for link in devices.ours("vrf")}


def route_lines(table: int) -> list[str]:
    return [_UNREACHABLE.format(family, table) for family in lookups.FAMILIES]


def installed_routes() -> set[str]:
    return {
        _UNREACHABLE.format(lookups.family(route), route.get("table"))
        for route in lookups.routes("protocol", "boot", "type", "unreachable")
        if route["dst"] == "default" and route.get("metric") == _METRIC
    }


def installed_rules(rules: Mapping[str, str]) -> Iterator[str]:
    for family, text in rules.items():
        preferences = re.findall(r"(?m)^(\d+):.* lookup local\b", text)
        if "1001" in preferences:
            yield _LOCAL.format(family)
            if "0" not in preferences:
                yield _NOT_FIRST.format(family)


def remove(before: Tree, after: Tree) -> None:
    """Takes away what only `before` has. Both are stanzas by name."""
    _run([_undoing(*line.split()[2:]) for line in reversed(_only(before, after))])


def add(before: Tree, after: Tree) -> None:
    _run([line.split()[2:] for line in _only(after, before)])


def _only(first: Tree, second: Tree) -> list[str]:
    lines = (line for name, stanza in first.items() for line in stanza if line not in second.get(name, {}))
    return sorted(filter(LINE.fullmatch, lines))


def _run(commands: list[list[str]]) -> None:
    for family in lookups.FAMILIES:
        if text := "".join(" ".join(words[1:]) + "\n" for words in commands if words[0] == family):
            run(["ip", family, "-batch", "-"], text)


def _undoing(family: str, kind: str, verb: str, *rest: str) -> list[str]:
    if verb == "delete":
        return [family, kind, "add", *rest, "table", "local"]
    return [family, kind, "delete", *rest]
