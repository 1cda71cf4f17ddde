"""What a SONiC config says about its addresses, its ports and the ways to manage the switch."""

import json
from collections.abc import Collection, Sequence

from netwright_vendors.api.access import is_name
from netwright_vendors.api.device import Identity
from netwright_vendors.api.platform import Config, SharedTable
from netwright_vendors.api.survey import Naming, Survey, gather
from netwright_vendors.platforms.frr.parse import asn, discards
from netwright_vendors.platforms.sonic.canonical import is_unmanaged
from netwright_vendors.platforms.sonic.switch import tables
from netwright_vendors.platforms.sonic.switch.tables import FILE, Tables

_NAMING = Naming(r"Loopback\d+", "eth0", r"Vlan\d+")
_TABLES = ("LOOPBACK_INTERFACE", "MGMT_INTERFACE", "VLAN_INTERFACE", "INTERFACE")


def survey(config: Config) -> Survey:
    database = json.loads(config[FILE])
    keys = (key.partition("|") for table in _TABLES for key in database.get(table, ()))
    # Outside the split modes, SONiC makes frr.conf from this entry.
    declared = database.get("DEVICE_METADATA", {}).get("localhost", {}).get("bgp_asn", "")
    tenants = {
        key for table in _TABLES for key, entry in database.get(table, {}).items() if "vrf_name" in entry
    }
    addresses = [(interface, address) for interface, _, address in keys if interface not in tenants]
    return gather(asn(config) or declared, addresses, discards(config), _NAMING)


def shut_ports(config: Config, ports: Collection[str], unmanaged: Sequence[str]) -> frozenset[str]:
    if FILE in unmanaged:
        return frozenset()
    entries = tables.parse(config[FILE]).get("PORT", {})
    return frozenset(
        port
        for port in ports
        if port.startswith("Ethernet")
        and entries.get(port, {}).get("admin_status") != "up"
        and not is_unmanaged((FILE, "PORT", port), unmanaged)
    )


def keeps_management(running: Config, new: Config, address: str) -> bool:
    before, after = (tables.parse(config[FILE]) for config in (running, new))
    if is_name(address):
        held = [key.partition("|")[2].partition("/")[0].lower() for key in before.get("MGMT_INTERFACE", {})]
        return not held or any(_serves(after, each) for each in held)
    return _serves(after, address) or not _serves(before, address)


def shared_table(config: Config, identity: Identity) -> SharedTable:
    """SONiC runs DHCP only without a management address, and in the management VRF if there is one."""
    database = tables.parse(config[FILE])
    in_vrf = database.get("MGMT_VRF_CONFIG", {}).get("vrf_global", {}).get("mgmtVrfEnabled") == "true"
    if in_vrf or database.get("MGMT_INTERFACE"):
        return SharedTable()
    remedy = "give the switch a management address in the intent, or set `management.vrf: mgmt`"
    return SharedTable(identity.outranking_defaults, remedy=remedy)


def allowed_sources(config: Config) -> list[str]:
    try:
        database = tables.parse(config.get(FILE, ""))
    except ValueError:
        return []
    guards = {
        name for name, table in database.get("ACL_TABLE", {}).items() if "SSH" in table.get("services", ())
    }
    return [
        rule.get("SRC_IP") or rule.get("SRC_IPV6") or ""
        for key, rule in database.get("ACL_RULE", {}).items()
        if key.partition("|")[0] in guards and rule.get("PACKET_ACTION") == "ACCEPT"
    ]


def _serves(database: Tables, address: str) -> bool:
    for name, table in database.items():
        for key in table if name.endswith("INTERFACE") else ():
            interface, _, prefix = key.partition("|")
            if prefix.partition("/")[0].lower() == address:
                if name == "INTERFACE":
                    return database.get("PORT", {}).get(interface, {}).get("admin_status") == "up"
                return database.get("MGMT_PORT", {}).get(interface, {}).get("admin_status") != "down"
    return False
