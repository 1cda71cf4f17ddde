"""The settings that are written straight to the config database, as SONiC's own commands write them.

`config apply-patch` would shut a port while its buffers or its watchdog's queues change, and it refuses to
touch PFC_WD on hardware that it does not list. It also logs its patch to syslog, secrets included.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

from netwright_vendors.platforms.sonic.switch.tables import WATCHED, Tables, is_secret, watched

Write = tuple[str, ...]
"""A Redis command."""


def secret_entries(running: Tables, target: Tables) -> dict[str, dict[str, Any]]:
    """The entries that hold a new secret, and `None` for each community that goes, as its key is a secret."""
    gone = running.get("SNMP_COMMUNITY", {}).keys() - target.get("SNMP_COMMUNITY", {}).keys()
    found: dict[str, dict[str, Any]] = {"SNMP_COMMUNITY": dict.fromkeys(gone)} if gone else {}
    for name, table in target.items():
        for key, entry in table.items():
            changed = (
                field for field in entry if entry[field] != running.get(name, {}).get(key, {}).get(field)
            )
            if any(name == "SNMP_COMMUNITY" or is_secret(name, field) for field in changed):
                found.setdefault(name, {})[key] = entry
    return found


def split(running: Tables, target: Tables) -> tuple[list[Write], Tables, Tables, list[Write]]:
    """The writes that come first, the database before and after the patch, and the writes that follow."""
    start, end = copy.deepcopy(running), copy.deepcopy(target)
    before, after = watched(running), watched(target)
    # A watchdog reads its settings and its port's queues only when it starts, so it stops while they change.
    stopped = [
        port
        for port, settings in running.get("PFC_WD", {}).items()
        if port not in target.get("PFC_WD", {})
        or (port != "GLOBAL" and settings != target["PFC_WD"][port])
        or before.get(port) not in (None, after.get(port))
    ]
    for port in stopped:
        del start["PFC_WD"][port]
    end["PFC_WD"] = start.get("PFC_WD", {})
    for name in ("BUFFER_PG", "BUFFER_QUEUE"):
        end[name] = {key: entry for key, entry in start.get(name, {}).items() if key in end.get(name, {})}
    end["CABLE_LENGTH"] = {
        key: kept
        for key, lengths in start.get("CABLE_LENGTH", {}).items()
        if (kept := {port: length for port, length in lengths.items() if port in end["PORT"]})
    }
    for port, entry in end.get("PORT_QOS_MAP", {}).items():
        entry.pop(WATCHED, None)
        entry.update({WATCHED: before[port]} if port in before else {})
    start, end = ({name: table for name, table in each.items() if table} for each in (start, end))
    return [("DEL", f"PFC_WD|{port}") for port in stopped], start, end, list(_writes(end, target))


def _writes(old: Tables, new: Tables) -> Iterator[Write]:
    for name in ("BUFFER_PG", "BUFFER_QUEUE", "CABLE_LENGTH", "PORT_QOS_MAP", "PFC_WD"):
        was, table = old.get(name, {}), new.get(name, {})
        for key in {**table, **was}:
            before, after = was.get(key, {}), table.get(key, {})
            changed = [word for item in after.items() if before.get(item[0]) != item[1] for word in item]
            if changed:
                yield "HSET", f"{name}|{key}", *changed
            if gone := [field for field in before if field not in after]:
                yield "HDEL", f"{name}|{key}", *gone
