"""SONiC's files as statements: what is left alone, and what changing each one does to traffic."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from netwright_vendors.api.platform import Impact
from netwright_vendors.formats.structured.platform import Classifier, FileFormat, Masked, Statement
from netwright_vendors.onbox import documents, outlines
from netwright_vendors.platforms.frr import canonical as frr
from netwright_vendors.platforms.sonic.switch import tables
from netwright_vendors.platforms.sonic.switch.tables import FILE, FILTER_PREFIX, WATCHED

_HITLESS = re.compile(
    r"AAA|CABLE_LENGTH|DHCP_RELAY|DNS_\w+|DEVICE_NEIGHBOR\w*|FEATURE|LOOPBACK_INTERFACE|MGMT_\w+|NTP\w*|PFC_WD|RADIUS\w*|SNMP\w*"
    r"|SYSLOG_SERVER|TACPLUS\w*|WRED_PROFILE"
)
_OUR_ACLS = ("MANAGEMENT_V", "NEIGHBORS_DENY_V", "NEIGHBORS_PERMIT_V", "FROM_TENANTS_V", FILTER_PREFIX)
_HITLESS_FIELDS = (
    ("PORT", "description"),
    ("PORTCHANNEL", "description"),
    ("PORT", "alias"),
    ("PORT_QOS_MAP", WATCHED),
    ("VLAN", "dhcp_servers"),
)
_ON_A_PORT = ("PORT", "INTERFACE", "PORT_QOS_MAP", "QUEUE")
_ON_A_LAG = ("PORTCHANNEL", "PORTCHANNEL_INTERFACE", "EVPN_ETHERNET_SEGMENT")
# An entry of these serves only its own tenants, so it disturbs nothing else by coming or going whole.
_OF_TENANTS = ("VRF", "VXLAN_TUNNEL", "VXLAN_EVPN_NVO", "SAG", "VLAN_SUB_INTERFACE")


class SonicClassifier(Classifier):
    def __call__(self, statement: Statement, added: bool) -> Impact:
        if len(statement) < 3:
            return Impact.RELOAD
        table, key, field = statement[1], statement[2], "".join(statement[3:]).partition(":")[0]
        first, _, rest = key.partition("|")
        if table == "DEVICE_METADATA":
            return Impact.RELOAD if field == "docker_routing_config_mode" else Impact.HITLESS
        if _HITLESS.fullmatch(table) or (table.startswith("ACL_") and first.startswith(_OUR_ACLS)):
            return Impact.HITLESS
        if table in _ON_A_PORT and first.startswith("Ethernet") and not self._is_up(first):
            return Impact.HITLESS
        if (table, field) in _HITLESS_FIELDS:
            return Impact.HITLESS
        if table in ("VLAN", "VLAN_INTERFACE") and (FILE, "VLAN", first) not in self.old:
            return Impact.HITLESS
        if table in ("VLAN_MEMBER", "PORTCHANNEL_MEMBER") and not self._is_up(rest):
            return Impact.HITLESS
        if (table in _ON_A_LAG and not self._is_up(first)) or self._spares_others(table, key, added):
            return Impact.HITLESS
        if table in ("INTERFACE", "VLAN_INTERFACE") and rest:
            return Impact.HITLESS if added else Impact.SESSION_RESET
        return Impact.LINK_FLAP

    def _spares_others(self, table: str, key: str, added: bool) -> bool:
        own, other = (self.new, self.old) if added else (self.old, self.new)
        first = key.partition("|")[0]
        if table == "VLAN_MEMBER":
            return (FILE, table, key, "tagging_mode: tagged") in own
        if table == "VXLAN_TUNNEL_MAP":
            return (FILE, "VLAN", key.rpartition("_")[2]) not in other
        if table in ("VLAN", "VLAN_INTERFACE"):
            return first in self._tenants_vlans and (FILE, "VLAN", first) not in other
        return table in _OF_TENANTS and (FILE, table, first) not in other

    def _is_up(self, port: str) -> bool:
        if port.startswith("PortChannel"):
            return port in self._lags_up
        return not port.startswith("Ethernet") or (FILE, "PORT", port, "admin_status: up") in self.old

    @cached_property
    def _lags_up(self) -> set[str]:
        keys = (each[2].partition("|") for each in self.old if each[:2] == (FILE, "PORTCHANNEL_MEMBER"))
        return {lag for lag, _, port in keys if not port.startswith("Ethernet") or self._is_up(port)}

    @cached_property
    def _tenants_vlans(self) -> set[str]:
        return {each[2] for each in self.old if each[1] == "VLAN_INTERFACE" and "vrf_name: " in each[-1]}


@lru_cache(maxsize=16)
def _tables(file: str, text: str) -> Masked:
    return tables.statements(text)


@lru_cache(maxsize=16)
def _routing(file: str, text: str) -> Masked:
    found = frr.masked(file, text).items()
    return {each: values for each, values in found if not tables.IMAGE_ROUTING.fullmatch(each[1])}


def is_unmanaged(statement: Statement, unmanaged: Sequence[str]) -> bool:
    """A section of config_db.json is a table, or a table and the start of a key: `ACL_RULE OPS`."""
    return outlines.starts_with_any(" ".join(statement[1:3]).replace("|", " "), unmanaged)


def _carry_over(file: str, running: str, new: str, unmanaged: Sequence[str]) -> str:
    kept: tables.Tables = {}
    for text, wanted in ((new, False), (running, True)):
        for name, table in tables.parse(text).items():
            for key, entry in table.items():
                if is_unmanaged((file, name, key), unmanaged) == wanted:
                    kept.setdefault(name, {})[key] = entry
    return documents.dump(kept)


CONFIG_DB = FileFormat(_tables, is_unmanaged, _carry_over, SonicClassifier)
FRR_CONF = frr.FRR_CONF._replace(statements=_routing)
