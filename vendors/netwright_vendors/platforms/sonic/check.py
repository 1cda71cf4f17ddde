"""The offline check of config_db.json: its shape, and the references between its tables."""

from collections.abc import Iterator

from netwright_vendors.api import secrets
from netwright_vendors.api.platform import Config
from netwright_vendors.platforms.sonic.switch import tables
from netwright_vendors.platforms.sonic.switch.tables import FILE, Tables

_PORTS = ("PORT", "PORTCHANNEL")
# For each part of a table's keys, the tables in which it may be defined.
_KEYS = {
    "INTERFACE": (("PORT",),),
    "VLAN_INTERFACE": (("VLAN",),),
    "VLAN_MEMBER": (("VLAN",), _PORTS),
    "DHCP_RELAY": (("VLAN",),),
    "PORTCHANNEL_MEMBER": (("PORTCHANNEL",), ("PORT",)),
    "PORTCHANNEL_INTERFACE": (("PORTCHANNEL",),),
    "EVPN_ETHERNET_SEGMENT": (_PORTS,),
    "VXLAN_TUNNEL_MAP": (("VXLAN_TUNNEL",),),
    "MGMT_INTERFACE": (("MGMT_PORT",),),
    "PORT_QOS_MAP": (("PORT",),),
    "QUEUE": (("PORT",),),
    "ACL_RULE": (("ACL_TABLE",),),
}
_FIELDS = {
    "dscp_to_tc_map": "DSCP_TO_TC_MAP",
    "tc_to_queue_map": "TC_TO_QUEUE_MAP",
    "tc_to_pg_map": "TC_TO_PRIORITY_GROUP_MAP",
    "pfc_to_queue_map": "MAP_PFC_PRIORITY_TO_QUEUE",
    "scheduler": "SCHEDULER",
    "wred_profile": "WRED_PROFILE",
    "source_vtep": "VXLAN_TUNNEL",
}


def faults(config: Config) -> Iterator[str]:
    for file in sorted(config.keys() - {FILE, "frr.conf"}):
        yield f"{file} is not a file of this platform, which has {FILE} and frr.conf"
    text = config.get(FILE, "")
    try:
        database = tables.parse(text)
    except ValueError as error:
        yield f"{FILE}: {error}"
        return
    for name, table in database.items():
        for key, entry in table.items():
            for fault in _entry_faults(database, name, key, entry):
                yield f"{FILE}: {name}|{'<secret>' if name == 'SNMP_COMMUNITY' else key} {fault}"
    if "<secret:" in text:
        for name in secrets.names({FILE: "\n".join(each[-1] for each in tables.statements(text))}):
            yield f"{FILE}: the secret {name} is in a field that could not be masked when read back"


def _entry_faults(database: Tables, table: str, key: str, entry: dict[str, object]) -> Iterator[str]:
    parts = key.split("|")
    for part, homes in zip(parts, _KEYS.get(table, ()), strict=False):
        if part not in ("global", "CPU") and not any(part in database.get(home, ()) for home in homes):
            yield f"names {part}, which is not in {homes[0]}"
    if table in tables.INTERFACES and parts[0] not in database[table]:
        yield f"is an address, and {parts[0]} has no entry of its own in {table}"
    if (
        table in tables.INTERFACES
        and "vrf_name" in entry
        and str(entry["vrf_name"]) not in database.get("VRF", ())
    ):
        yield f"names {entry['vrf_name']}, which is not in VRF"
    if table == "PORT" and "speed" not in entry:
        yield "has no speed; to leave a port as the switch has it, list it under `unmanaged`"
    for field, value in entry.items():
        if isinstance(value, str):
            if field in _FIELDS and value not in database.get(_FIELDS[field], ()):
                yield f"names {value}, which is not in {_FIELDS[field]}"
        elif not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            yield f"has a {field} that is not a string or a list of strings, as the switch would print it"
