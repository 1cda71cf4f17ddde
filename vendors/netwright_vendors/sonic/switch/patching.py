"""The JSON patch that makes SONiC's config database hold a config, and keeps what is the image's."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from netwright_vendors.onbox.system import Failure
from netwright_vendors.sonic.switch import tables
from netwright_vendors.sonic.switch.tables import Tables

Ports = dict[str, dict[str, Any]]


def patch(running: Tables, wanted: Tables, cages: Mapping[str, Any]) -> list[dict[str, Any]]:
    """`cages` is the `interfaces` section of the hardware's platform.json."""
    return list(_operations("", running, target(running, wanted, cages)))


def target(running: Tables, wanted: Tables, cages: Mapping[str, Any]) -> Tables:
    result = {name: copy.deepcopy(table) for name, table in running.items() if tables.is_image(name)}
    for name, key, field in tables.OURS_IN_IMAGE_TABLES:
        value = wanted.get(name, {}).get(key, {}).get(field)
        if value is not None and key in result.get(name, {}):
            result[name][key][field] = value
    for name in {*wanted, *tables.SETTINGS}:
        if not tables.is_image(name):
            old = running.get(name, {})
            entries = {**{key: {} for key in old if name in tables.SETTINGS}, **wanted.get(name, {})}
            result[name] = {key: _entry(name, old.get(key), entry) for key, entry in entries.items()}
    before = running.get("PORT", {})
    result["PORT"] = _wired(before, result.get("PORT", {}), wanted.get("PORT", {}), cages)
    for name, port in result["PORT"].items():
        if name in result.get("BREAKOUT_CFG", {}) and port["lanes"] != before.get(name, {}).get("lanes"):
            whole = {"brkout_mode": f"1x{int(port['speed']) // 1000}G"}
            result["BREAKOUT_CFG"][name] = wanted.get("BREAKOUT_CFG", {}).get(name, whole)
    # SONiC refuses a patch that leaves a table empty.
    return {name: table for name, table in result.items() if table}


def _entry(table: str, old: dict[str, Any] | None, new: dict[str, Any]) -> dict[str, Any]:
    """Daemons act on a field that changes and not on one that goes, so a default is spelled out."""
    if old is None:
        return dict(new)
    if tables.significant(table, old) == tables.significant(table, new):
        return dict(old)
    changed = tables.significant(table, old)
    defaults = tables.DEFAULTS.get(table, {})
    kept = {field: defaults[field] if field in changed else old[field] for field in old if field in defaults}
    return {**kept, **new}


def _wired(running: Ports, target: Ports, wanted: Ports, cages: Mapping[str, Any]) -> Ports:
    """Gives each wanted port the switch's own lanes. Other ports are shut, or go if their lanes are taken."""
    lanes: dict[int, tuple[str, str]] = {}
    for name, port in (*running.items(), *cages.items()):
        index = str(port.get("index", "")).split(",")[0]
        for offset, lane in enumerate(port["lanes"].split(","), _span(name, port)[0]):
            lanes[offset] = lane, index
    firsts = {_span(name, port)[0] for name, port in wanted.items()}
    ports: Ports = {}
    for name, port in wanted.items():
        needed, had = _span(name, port), _span(name, running.get(name, {}))
        entry = {field: value for field, value in target[name].items() if field not in tables.WIRING}
        if name in running and len(had) >= len(needed) and not firsts.intersection(had[1:]):
            entry.update({field: running[name][field] for field in tables.WIRING if field in running[name]})
        elif all(offset in lanes for offset in needed):
            entry["lanes"] = ",".join(lanes[offset][0] for offset in needed)
            wiring = {"index": lanes[needed[0]][1], "subport": port.get("subport")}
            entry.update({field: value for field, value in wiring.items() if value})
        else:
            raise Failure("rejected", f"there is no port {name}, and there are no lanes to make it from")
        ports[name] = entry
    taken = {lane for port in ports.values() for lane in port["lanes"].split(",")}
    for name, port in running.items():
        if name not in ports and taken.isdisjoint(port["lanes"].split(",")):
            ports[name] = {field: value for field, value in port.items() if field != "description"}
            if port.get("admin_status") == "up":
                ports[name]["admin_status"] = "down"
    return ports


def _span(name: str, port: Mapping[str, Any]) -> range:
    """A port's lanes, counted across the front panel as its name counts them."""
    number = name.removeprefix("Ethernet")
    if not number.isdigit():
        raise Failure("unsupported", f"the port {name} is not named after its first lane")
    return range(int(number), int(number) + str(port.get("lanes", "")).count(",") + 1)


def _operations(path: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for key in sorted({*old, *new}):
        place = f"{path}/{pointer(key)}"
        if key not in new:
            yield {"op": "remove", "path": place}
        elif key not in old:
            yield {"op": "add", "path": place, "value": new[key]}
        elif isinstance(old[key], dict) and isinstance(new[key], dict):
            yield from _operations(place, old[key], new[key])
        elif old[key] != new[key]:
            yield {"op": "replace", "path": place, "value": new[key]}


def pointer(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")
