"""config_db.json from a GSC: everything but routing, which is in frr.conf."""

from collections.abc import Mapping

from netwright_compiler.gsc import Gsc
from netwright_vendors.platforms.sonic.render import acl, filters, interfaces, management, roce, tenants
from netwright_vendors.platforms.sonic.switch.tables import Tables


def config_db(gsc: Gsc, names: Mapping[str, str]) -> Tables:
    relays = any(vlan.dhcp_relays for vlan in gsc.vlans)
    lossless = {names[port.name]: port for port in gsc.ports if port.lossless}
    metadata = {
        "hostname": gsc.name,
        # In any other mode SONiC overwrites or deletes frr.conf when FRR starts.
        "docker_routing_config_mode": "split-unified",
        # Starts bfdd, and keeps bgpcfgd from adding its own policy.
        "frr_mgmt_framework_config": "true",
    }
    tables: Tables = {
        "DEVICE_METADATA": {"localhost": metadata},
        "FEATURE": {
            "lldp": {"state": "enabled" if gsc.management.lldp else "disabled"},
            "dhcp_relay": {"state": "enabled" if relays else "disabled"},
        },
        **interfaces.physical(gsc, names),
        **interfaces.routed(gsc, names),
        **interfaces.channels(gsc, names),
        **interfaces.vlans(gsc, names),
        **tenants.overlay(gsc),
        **(roce.classes(gsc.roce, list(lossless)) if gsc.roce else {}),
        **(roce.headroom_and_watchdog(gsc.hardware, gsc.roce, lossless) if gsc.roce and lossless else {}),
        **management.port(gsc.management),
        **management.services(gsc.management),
        **management.logins(gsc.management),
        **acl.render(gsc),
    }
    for name, table in filters.render(gsc, names).items():
        tables.setdefault(name, {}).update(table)
    return {name: table for name, table in tables.items() if table}
