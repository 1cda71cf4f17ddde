"""SONiC's config as Batfish takes it. One field that Batfish does not know makes it drop the whole table."""

import json
import re

from netwright_vendors.api.platform import Config
from netwright_vendors.platforms.frr.batfish import frr_conf
from netwright_vendors.platforms.sonic.switch.tables import FILE, FILTER_PREFIX, INTERFACES, Tables, long_name

_IN_A_VRF = re.compile(r"(?m)^(?:router bgp \d+ )?vrf .*\n(?: .*\n)*exit(?:-vrf)?\n")
# On SONiC, Batfish gives up on a whole switch that has this family.
_EVPN = re.compile(r"(?m)^ address-family l2vpn evpn\n(?:  .*\n)* exit-address-family\n")


def files(name: str, config: Config) -> dict[str, str]:
    tables: Tables = json.loads(config[FILE])
    _leave_out_tenants(tables)
    _subinterfaces_as_ports(tables)
    for entry in tables.get("INTERFACE", {}).values():
        entry.pop("ipv6_use_link_local_only", None)
    for vlan, entry in tables.get("VLAN", {}).items():
        entry.pop("mtu", None)
        members = (key.partition("|") for key in tables.get("VLAN_MEMBER", {}))
        entry["members"] = [port for owner, _, port in members if owner == vlan]
    _leave_out_filters(tables)
    for table in ("MGMT_INTERFACE", "MGMT_PORT", "MGMT_VRF_CONFIG"):
        tables.pop(table, None)
    return {
        f"sonic_configs/{name}/{FILE}": json.dumps(tables, indent=1),
        f"sonic_configs/{name}/frr.conf": frr_conf(_EVPN.sub("", _IN_A_VRF.sub("", config["frr.conf"]))),
    }


def _leave_out_tenants(tables: Tables) -> None:
    """Batfish knows no VRF on SONiC. The table `VRF` stays, and its warning says so in the report."""
    inside = {
        key for name in INTERFACES for key, entry in tables.get(name, {}).items() if "vrf_name" in entry
    }
    for name in tables.keys() & {*INTERFACES, "VLAN", "VLAN_MEMBER"} if inside else ():
        tables[name] = {key: entry for key, entry in tables[name].items() if key.split("|")[0] not in inside}
        if not tables[name]:
            del tables[name]


def _subinterfaces_as_ports(tables: Tables) -> None:
    for key in map(long_name, tables.pop("VLAN_SUB_INTERFACE", {})):
        tables.setdefault("INTERFACE", {})[key] = {}
        if "|" not in key:
            tables["PORT"][key] = tables["PORT"].get(key.partition(".")[0], {})


def _leave_out_filters(tables: Tables) -> None:
    """The intent's ACLs, and the rules for tenants and for IPv6, have fields that Batfish lacks."""
    tables.pop("ACL_TABLE_TYPE", None)
    for name in tables.keys() & {"ACL_TABLE", "ACL_RULE"}:
        tables[name] = {
            key: entry
            for key, entry in tables[name].items()
            if not (
                key.startswith((FILTER_PREFIX, "FROM_TENANTS"))
                or entry.keys() & {"SRC_IPV6", "DST_IPV6", "IN_PORTS"}
            )
        }
