"""The order in which a change to tenants, bonds or ACLs reaches SONiC: a series of whole databases.

SONiC orders a patch only by the references in its models. Its daemons need more. They ignore a new VRF on an
interface, a new VNI on a VRF, and a second VNI for a VLAN, so the old entry must have gone first. And a host
must leave one tenant before it joins another, and have its ACL before its port comes up.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator

from netwright_vendors.platforms.sonic.switch.tables import FILTER_PREFIX, INTERFACES, Tables

_MEMBERS = ("VLAN_MEMBER", "PORTCHANNEL_MEMBER")
_TUNNEL = ("VXLAN_TUNNEL", "VXLAN_EVPN_NVO")
# Each group rests on those before it.
_LAYERS = (("VXLAN_TUNNEL_MAP",), ("VRF",), (*INTERFACES, *_MEMBERS))
_FILTERS = ("ACL_TABLE_TYPE", "ACL_TABLE", "ACL_RULE")


def is_needed(*databases: Tables) -> bool:
    return any(
        database.keys() & {"VRF", "PORTCHANNEL", "VLAN_SUB_INTERFACE"} or any(_filters(database).values())
        for database in databases
    )


def steps(start: Tables, end: Tables) -> list[Tables]:
    """Each database after `start`, up to `end`. No two in a row are equal."""
    found = [start]
    for step in _steps(start, end) if is_needed(start, end) else [end]:
        # SONiC refuses a patch that leaves a table empty.
        if (whole := {name: table for name, table in step.items() if table}) != found[-1]:
            found.append(copy.deepcopy(whole))
    return found[1:]


def _steps(start: Tables, end: Tables) -> Iterator[Tables]:
    now = copy.deepcopy(start)
    # A new ACL gets its rules before any port, or its last rule might be the first to act.
    for name, table in _filters(end).items():
        for key, entry in table.items():
            now.setdefault(name, {}).setdefault(key, {k: v for k, v in entry.items() if k != "ports"})
    for name, port in now.get("PORT", {}).items():
        if _is_up(now, name) and not _is_up(end, name):
            port["admin_status"] = "down"
    yield now
    stale = _stale(start, end)
    for layer in (*reversed(_LAYERS), _TUNNEL):
        for name in layer:
            now[name] = {key: entry for key, entry in now.get(name, {}).items() if (name, key) not in stale}
        yield now
    before, now = now, copy.deepcopy(end)
    now.update({name: before[name] for layer in _LAYERS for name in layer})
    for name, port in now.get("PORT", {}).items():
        if _is_up(end, name) and not _is_up(before, name):
            port["admin_status"] = "down"
    _keep_filters(now, before, end)
    yield now
    for layer in _LAYERS:
        now.update({name: end.get(name, {}) for name in layer})
        yield now
    yield end


def _stale(start: Tables, end: Tables) -> set[tuple[str, str]]:
    """The entries that go, and those that can change only by going and coming back."""
    moved = start.get("VXLAN_TUNNEL") != end.get("VXLAN_TUNNEL")
    stale = {
        (name, key)
        for name in (*_TUNNEL, "VXLAN_TUNNEL_MAP", "VRF", *_MEMBERS)
        for key, entry in start.get(name, {}).items()
        if entry != end.get(name, {}).get(key)
        or (moved and (name.startswith("VXLAN") or (name == "VRF" and "vni" in entry)))
    }
    for name in INTERFACES:
        old, new = start.get(name, {}), end.get(name, {})
        for key in old:
            interface = key.partition("|")[0]
            vrf = old.get(interface, {}).get("vrf_name")
            if key not in new or vrf != new.get(interface, {}).get("vrf_name") or ("VRF", vrf) in stale:
                stale.add((name, key))
    return stale


def _keep_filters(now: Tables, before: Tables, end: Tables) -> None:
    """A port keeps its old ACL until it has the new one."""
    members = {key.partition("|")[2] for key in end.get("PORTCHANNEL_MEMBER", {})}
    bindable = {*end.get("PORT", {}), *end.get("PORTCHANNEL", {})} - members
    for name, table in _filters(before).items():
        for key, entry in table.items():
            kept = now.setdefault(name, {}).setdefault(key, {k: v for k, v in entry.items() if k != "ports"})
            ports = kept.get("ports", [])
            if old := [port for port in entry.get("ports", ()) if port in bindable and port not in ports]:
                kept["ports"] = [*ports, *old]


def _filters(database: Tables) -> Tables:
    return {
        name: {key: entry for key, entry in database.get(name, {}).items() if key.startswith(FILTER_PREFIX)}
        for name in _FILTERS
    }


def _is_up(database: Tables, port: str) -> bool:
    return database.get("PORT", {}).get(port, {}).get("admin_status") == "up"
