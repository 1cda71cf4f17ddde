"""PFC's headroom and watchdog, which live in tables that Netwright shares with the SONiC image."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from netwright_vendors.platforms.sonic.switch.tables import OUR_CABLES, Tables, sets_timers, watched

_POOL = "ingress_lossless_pool"  # the buffer manager knows it by this name
_QUEUE_PROFILE = "egress_lossless_profile"
_IMAGE_CABLES = "AZURE"


def fit(result: Tables, running: Tables, wanted: Tables) -> None:
    """Gives the lossless ports of `result`, which holds the image's tables, what `wanted` asks for them."""
    _fit_cables(result, wanted)
    _fit_watchdogs(result, running, wanted)
    for port, priority in _new_priorities(running, result):
        # The traditional buffer manager makes a priority group itself. The dynamic one needs to find it.
        if _is_dynamic(running) and not _covering(result, "BUFFER_PG", port, priority):
            result.setdefault("BUFFER_PG", {})[f"{port}|{priority}"] = {"profile": "NULL"}
        if _QUEUE_PROFILE in running.get("BUFFER_PROFILE", {}) and not _covering(
            result, "BUFFER_QUEUE", port, priority
        ):
            result.setdefault("BUFFER_QUEUE", {})[f"{port}|{priority}"] = {"profile": _QUEUE_PROFILE}


def obstacles(running: Tables, result: Tables, lookup: str) -> Iterator[str]:
    """Why a port would get no headroom. `lookup` is the text of the hardware's pg_profile_lookup.ini."""
    rows = {tuple(line.split()[:2]) for line in lookup.splitlines()}
    for port, priority in _new_priorities(running, result):
        speed, length = result["PORT"][port].get("speed", ""), _length(result, port)
        if _POOL not in running.get("BUFFER_POOL", {}):
            yield (
                f"{port} is lossless, and the switch has no buffer pool {_POOL} to take its headroom from; "
                "`sudo config qos reload && sudo config save -y` makes the hardware's own"
            )
        if not _is_dynamic(running) and (speed, length) not in rows:
            yield (
                f"{port} is lossless, and the hardware's pg_profile_lookup.ini has no headroom for the speed "
                f"{speed} with a cable of {length}; add that row, or use SONiC's dynamic buffer model"
            )
        for table in ("BUFFER_PG", "BUFFER_QUEUE"):
            for key, entry in _covering(result, table, port, priority).items():
                if "lossy" in entry.get("profile", ""):
                    yield (
                        f"priority {priority} is lossless, and {table}|{key} gives it {entry['profile']}; "
                        "choose a priority that the image keeps lossless, usually 3 or 4"
                    )


def awaited(before: Tables, now: Tables) -> Iterator[tuple[str, str, dict[str, dict[str, Any]]]]:
    """Each port that the traditional buffer manager has to size, its profile and its priority groups."""
    if _is_dynamic(now):
        return
    for port, priority in _new_priorities(before, now):
        settings = now["PORT"][port]
        if settings.get("admin_status") == "up" and _sizing(before, port) != _sizing(now, port):
            profile = f"pg_lossless_{settings['speed']}_{_length(now, port)}_profile"
            yield port, profile, _covering(now, "BUFFER_PG", port, priority)


def _fit_cables(result: Tables, wanted: Tables) -> None:
    """A port has one length. Ours takes the place of the image's, and any other only fills a gap."""
    table, asked = result.setdefault("CABLE_LENGTH", {}), wanted.get("CABLE_LENGTH", {})
    ours, former = asked.get(OUR_CABLES, {}), table.pop(OUR_CABLES, {})
    for port in sorted({*ours, *former, *watched(result)}):
        if port in ours or _length(result, port) == "0m":
            for lengths in table.values():
                lengths.pop(port, None)
        length = _length(wanted, port) or former.get(port)
        if length and port not in ours and not _length(result, port):
            table.setdefault(next(iter(table), _IMAGE_CABLES), {})[port] = length
    table[OUR_CABLES] = dict(ours)
    result["CABLE_LENGTH"] = {key: lengths for key, lengths in table.items() if lengths}


def _fit_watchdogs(result: Tables, running: Tables, wanted: Tables) -> None:
    """A watchdog that the switch already has keeps its settings, unless the intent sets or did set them."""
    table, asked = result.setdefault("PFC_WD", {}), wanted.get("PFC_WD", {})
    ports = watched(result)
    ours = wanted.get("CABLE_LENGTH", {}).get(OUR_CABLES, {})
    for port in {*(watched(running).keys() - ports), *ours} - asked.keys():
        table.pop(port, None)
    if sets_timers(wanted) or sets_timers(running):
        table.update({key: dict(asked[key]) for key in ("GLOBAL", *ports) if key in asked})
    starting = [port for port in ports if port in asked and port not in table]
    if starting and "GLOBAL" in asked:
        table.setdefault("GLOBAL", dict(asked["GLOBAL"]))
    # SONiC's models refuse a timer that is shorter than the interval at which the queues are polled.
    least = int(table.get("GLOBAL", {}).get("POLL_INTERVAL", 0))
    for port in starting:
        table[port] = {
            field: str(max(int(value), least)) if field.endswith("_time") else value
            for field, value in asked[port].items()
        }


def _new_priorities(before: Tables, after: Tables) -> Iterator[tuple[str, str]]:
    """The lossless priorities of each port that is new to them, or whose headroom is to change."""
    known = watched(before)
    for port in watched(after):
        if port in after["PORT"] and (port not in known or _sizing(before, port) != _sizing(after, port)):
            priorities = after["PORT_QOS_MAP"][port].get("pfc_enable", "")
            yield from ((port, priority) for priority in priorities.split(",") if priority)


def _sizing(database: Tables, port: str) -> tuple[str, str, str]:
    speed = database.get("PORT", {}).get(port, {}).get("speed", "")
    return (
        speed,
        _length(database, port),
        database.get("PORT_QOS_MAP", {}).get(port, {}).get("pfc_enable", ""),
    )


def _length(database: Tables, port: str) -> str:
    return next((each[port] for each in database.get("CABLE_LENGTH", {}).values() if port in each), "")


def _covering(database: Tables, table: str, port: str, priority: str) -> dict[str, dict[str, Any]]:
    """The entries for a priority, which may be one of a range: `Ethernet0|3-4`."""
    entries: Mapping[str, dict[str, Any]] = database.get(table, {})
    number = int(priority)
    spans = (priority, *(f"{low}-{high}" for low in range(number + 1) for high in range(number, 8)))
    return {key: entries[key] for span in spans if (key := f"{port}|{span}") in entries}


def _is_dynamic(database: Tables) -> bool:
    return database.get("DEVICE_METADATA", {}).get("localhost", {}).get("buffer_model") == "dynamic"
