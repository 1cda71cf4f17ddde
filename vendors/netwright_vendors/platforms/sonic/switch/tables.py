"""Which parts of a SONiC config are Netwright's, and those parts in a form in which equal ones are equal."""

from __future__ import annotations

import re
from typing import Any

from netwright_vendors.onbox import documents

FILE = "config_db.json"
Tables = dict[str, dict[str, dict[str, Any]]]

# Written by the image, its daemons or its hardware profile. They are neither compared nor changed.
_IMAGE_TABLES = re.compile(
    r"ASIC_SENSORS|ASIC_TABLE|AUTO_TECHSUPPORT\w*|BANNER_MESSAGE|BGP_BBR|BGP_DEVICE_GLOBAL|BMP|BREAKOUT_CFG"
    r"|BUFFER_\w+|CABLE_LENGTH|CONSOLE_SWITCH|CRM|DEFAULT_LOSSLESS_BUFFER_PARAMETER|DEVICE_METADATA|FEATURE|FIPS"
    r"|FLEX_COUNTER_TABLE|GNMI|KDUMP|LOGGER|LOSSLESS_TRAFFIC_PATTERN|MEMORY_STATISTICS|PASSW_HARDENING"
    r"|PERIPHERAL_TABLE|PFC_WD|RESTAPI|SERIAL_CONSOLE|SSH_SERVER|STORMOND_CONFIG|SYSLOG_CONFIG\w*"
    r"|SYSTEM_DEFAULTS|TELEMETRY|VERSIONS|WARM_RESTART|XCVRD_LOG|ZTP"
    # Vendors' own builds come with these. USER holds the accounts that they log in with.
    r"|COREDUMP|ECMP_LOADSHARE_TABLE_IPV[46]|HARDWARE|SWITCH|USER"
)
OUR_CABLES = "NETWRIGHT"
"""The entry of CABLE_LENGTH that holds the lengths from the intent. Its other entries are the image's."""
OUR_TIMERS = "NETWRIGHT_WATCHDOG"
"""A WRED profile that nothing uses. It says that the intent sets the watchdog, which PFC_WD cannot."""
WATCHED = "pfcwd_sw_enable"
"""The field of PORT_QOS_MAP that lists the queues for the PFC watchdog."""
_TIMERS = ("POLL_INTERVAL", "action", "detection_time", "restoration_time")
OURS_IN_IMAGE_TABLES = (
    ("DEVICE_METADATA", "localhost", "hostname"),
    ("DEVICE_METADATA", "localhost", "docker_routing_config_mode"),
    ("FEATURE", "lldp", "state"),
    ("FEATURE", "dhcp_relay", "state"),
)
VRF_PREFIX = "Vrf"
"""SONiC requires it of a VRF's name. The tenant's name follows."""
FILTER_PREFIX = "NW_"
"""Of the ACL tables that hold the intent's ACLs."""
INTERFACES = (
    "INTERFACE",
    "LOOPBACK_INTERFACE",
    "PORTCHANNEL_INTERFACE",
    "VLAN_INTERFACE",
    "VLAN_SUB_INTERFACE",
)
"""The tables that have an entry for each routed interface, and one for each of its addresses."""
WIRING = ("lanes", "index", "subport")
"""The fields of a port that only the switch knows."""

# Lines that the image puts into FRR's config. Without the `fpm` ones no route reaches the ASIC.
IMAGE_ROUTING = re.compile(
    r"(no )?(fpm|zebra nexthop|zebra nexthop-group|ip nht|ipv6 nht) .*|agentx|hostname .*|log facility local4"
    r"|(ip|ipv6) protocol bgp route-map RM_SET_SRC6?|route-map RM_SET_SRC6? .*"
)

DEFAULTS: dict[str, dict[str, str]] = {
    "PORT": {
        "admin_status": "down",
        "autoneg": "off",
        "description": "",
        "dhcp_rate_limit": "300",
        "fast_linkup": "false",
        "mode": "routed",
        "mtu": "9100",
        "pfc_asym": "off",
        "role": "Ext",
        "tpid": "0x8100",
    },
    "INTERFACE": {"ipv6_use_link_local_only": "disable", "nat_zone": "0"},
    "LOOPBACK_INTERFACE": {"admin_status": "up", "nat_zone": "0"},
    "VLAN_INTERFACE": {"ipv6_use_link_local_only": "disable", "nat_zone": "0"},
    "MGMT_PORT": {"admin_status": "up", "alias": "eth0", "mtu": "1500"},
    "MGMT_VRF_CONFIG": {"mgmtVrfEnabled": "false"},
    "NTP": {
        "admin_state": "enabled",
        "authentication": "disabled",
        "dhcp": "enabled",
        "server_role": "disabled",
        "src_intf": "eth0",
        "vrf": "default",
    },
    "NTP_SERVER": {"admin_state": "enabled", "association_type": "server", "iburst": "on", "version": "4"},
}
SETTINGS = ("MGMT_VRF_CONFIG", "NTP")  # an entry with nothing but defaults is as good as none
_SECRET_FIELD = re.compile(r"passkey|.*(?:password|_cak)|key", re.IGNORECASE)


def is_image(table: str) -> bool:
    return bool(_IMAGE_TABLES.fullmatch(table))


def long_name(interface: str) -> str:
    """`Ethernet24.100` for `Eth24.100`, and `PortChannel1.100` for `Po1.100`."""
    return re.sub(r"^Po(?=\d)", "PortChannel", re.sub(r"^Eth(?=\d)", "Ethernet", interface))


def metadata(tables: Tables, field: str) -> str:
    return str(tables.get("DEVICE_METADATA", {}).get("localhost", {}).get(field, ""))


def watched(tables: Tables) -> dict[str, str]:
    """Each port that names queues for the PFC watchdog, and those queues."""
    return {port: each[WATCHED] for port, each in tables.get("PORT_QOS_MAP", {}).items() if WATCHED in each}


def sets_timers(tables: Tables) -> bool:
    return OUR_TIMERS in tables.get("WRED_PROFILE", {})


def parse(text: str) -> Tables:
    tables = documents.parse(text)
    for name, table in tables.items():
        if not isinstance(table, dict) or not all(isinstance(entry, dict) for entry in table.values()):
            raise ValueError(f"its table {name} is not an object of objects")
    return tables


def ours(tables: Tables) -> Tables:
    """Without the image's part, defaults, and ports that are out of use."""
    result: Tables = {}
    for name, table in tables.items():
        if not is_image(name):
            entries = {key: significant(name, entry) for key, entry in table.items()}
            result[name] = {key: entry for key, entry in entries.items() if entry or name not in SETTINGS}
    ports = result.get("PORT", {})
    result["PORT"] = {
        name: port for name, port in ports.items() if {"admin_status", "description"} & set(port)
    }
    for name, key, field in OURS_IN_IMAGE_TABLES:
        value = tables.get(name, {}).get(key, {}).get(field)
        if value is not None and (key, value) != ("dhcp_relay", "disabled"):  # not every image has it
            result.setdefault(name, {}).setdefault(key, {})[field] = value
    if cables := tables.get("CABLE_LENGTH", {}).get(OUR_CABLES):
        result["CABLE_LENGTH"] = {OUR_CABLES: cables}
        # Unless the intent sets them, the timers are the operator's, and only a missing watchdog differs.
        stopped = (cables.keys() & watched(tables)) - tables.get("PFC_WD", {}).keys()
        result["PFC_WD"] = {port: {"watchdog": "stopped"} for port in stopped}
    if sets_timers(tables) and (watchdogs := tables.get("PFC_WD", {})).keys() & watched(tables):
        entries = {key: watchdogs[key] for key in ("GLOBAL", *watched(tables)) if key in watchdogs}
        settings = {key: {f: each[f] for f in _TIMERS if f in each} for key, each in entries.items()}
        result["PFC_WD"] = {**result.get("PFC_WD", {}), **settings}
    return {name: table for name, table in result.items() if table}


def significant(table: str, entry: dict[str, Any]) -> dict[str, Any]:
    defaults = DEFAULTS.get(table, {})
    return {
        field: value
        for field, value in entry.items()
        # Redis cannot hold an empty entry, so SONiC gives it the field NULL.
        if field != "NULL"
        and defaults.get(field) != (value[0] if value == ["eth0"] else value)
        and not (table == "PORT" and field in WIRING)
    }


def statements(text: str) -> dict[tuple[str, ...], tuple[str, ...]]:
    """Each entry and each field with its secrets masked, and the values that were."""
    try:
        tables = ours(parse(text))
    except ValueError:
        return {(FILE, documents.unreadable(text)): ()}
    found: dict[tuple[str, ...], tuple[str, ...]] = {}
    for community, entry in sorted(tables.pop("SNMP_COMMUNITY", {}).items()):
        # Here the key is the secret. Numbering keeps a second community from hiding behind the first.
        line = f"<secret>: {documents.compact(entry)}"
        number = 1 + sum(each[-1].startswith(line) for each in found)
        found[FILE, "SNMP_COMMUNITY", line if number == 1 else f"{line} ({number})"] = (community,)
    for name, table in tables.items():
        for key, entry in table.items():
            found[FILE, name, key] = ()
            for field, value in entry.items():
                shown = value if isinstance(value, str) and value.isprintable() else documents.compact(value)
                if is_secret(name, field):
                    found[FILE, name, key, f"{field}: <secret>"] = (shown,)
                else:
                    found[FILE, name, key, f"{field}: {shown}"] = ()
    return found


def is_secret(table: str, field: str) -> bool:
    if table.startswith("NTP"):
        return field == "value"
    return table != "PORT" and bool(_SECRET_FIELD.fullmatch(field))
