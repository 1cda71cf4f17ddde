"""SONiC's control-plane ACL, which its caclmgrd turns into iptables rules.

caclmgrd takes the tables in the order of their names, and sorts a table's priorities as text, so all those of
one table have the same number of digits. Once any table has a rule, whatever no rule accepts is dropped.
"""

import zlib
from collections.abc import Iterator
from ipaddress import ip_interface

from netwright_compiler.gsc import Family, Gsc, Lag, Port, family_of
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.platforms.sonic.switch.tables import VRF_PREFIX, Tables

_SOURCE = {4: "SRC_IP", 6: "SRC_IPV6"}
_DESTINATION = {4: "DST_IP", 6: "DST_IPV6"}
_EVERYONE: dict[Family, str] = {4: "0.0.0.0/0", 6: "::/0"}
_LINK_LOCAL = "fe80::/10"
_LAST = 100_000
_FIRST_LINK = 200_000
_FIRST_SUBINTERFACE = 300_000
_SUBNETS_OF_A_LINK = 4
_EVERY_VRF = f"{VRF_PREFIX}+"  # iptables reads the `+` as any ending
# EXTERNAL_CLIENT is TCP to the rule's port, and port 0 stands for all.
_NAMED = ["SSH", "SNMP", "NTP", "EXTERNAL_CLIENT"]

_Rule = tuple[str, int, str]  # its name, its priority and its prefix


def render(gsc: Gsc) -> Tables:
    tables: Tables = {"ACL_TABLE": {}, "ACL_RULE": {}}
    allowed = gsc.management.allow
    require_range("sonic", "a count of allowed prefixes", len(allowed), 0, 9000, feature="management-acl")
    for rank, prefix in enumerate(allowed):
        _add(tables, "MANAGEMENT", ["SSH", "SNMP"], (f"ALLOW_{rank + 1}", 9999 - rank, prefix), "ACCEPT")
    if gsc.vrfs:
        _refuse_tenants(gsc, tables)
    links = dict.fromkeys(_bfd_links(gsc))
    if allowed:
        # SONiC has no service for BFD, and no rule can name a UDP port. So a neighbor is refused every
        # service that has a name, and may send the rest to the link's own addresses. BGP is accepted before
        # any table is read.
        for rule in links:
            _add(tables, "NEIGHBORS_DENY", _NAMED, rule, "DROP", L4_DST_PORT="0")
            on_link = {_DESTINATION[family_of(rule[2])]: rule[2]}
            _add(tables, "NEIGHBORS_PERMIT", ["ANY"], rule, "ACCEPT", _SOURCE, **on_link)
    elif (gsc.vrfs or any(prefix != _LINK_LOCAL for *_, prefix in links)) and not _has_own_acl(gsc):
        # Even with no ACL, SONiC drops what is sent to its own addresses, and one end of each /31 is among
        # them. After the exception for BFD, these rules do what SONiC did without them.
        for rule in links:
            _add(tables, "NEIGHBORS_PERMIT", ["ANY"], rule, "ACCEPT")
        for rank, prefix in enumerate(_guarded(gsc), 1):
            rule = (f"OWN_{rank}", _LAST + rank, prefix)
            _add(tables, "NEIGHBORS_PERMIT", ["ANY"], rule, "DROP", _DESTINATION)
        for prefix in _EVERYONE.values():
            if gsc.vrfs:
                rule = ("TENANTS", _FIRST_LINK - 1, prefix)
                _add(tables, "NEIGHBORS_PERMIT", ["ANY"], rule, "DROP", IN_PORTS=_EVERY_VRF)
            _add(tables, "NEIGHBORS_PERMIT", ["ANY"], ("OTHERS", _LAST, prefix), "ACCEPT")
    return tables


def _refuse_tenants(gsc: Gsc, tables: Tables) -> None:
    """Tenants may use any source address, so their interfaces tell them. This table's name sorts first."""
    if not gsc.management.allow and _has_own_acl(gsc):
        message = "sonic needs a control-plane ACL for tenants, and cannot tell whom your own ACL lets log in"
        raise Unrenderable(message, feature="tenants", item=gsc.vrfs[0].name, help="set `management.allow`")
    for prefix in _EVERYONE.values():
        rule = ("VRFS", _LAST, prefix)
        _add(tables, "FROM_TENANTS", _NAMED, rule, "DROP", IN_PORTS=_EVERY_VRF, L4_DST_PORT="0")


def _add(
    tables: Tables,
    table: str,
    services: list[str],
    rule: _Rule,
    action: str,
    match: dict[int, str] = _SOURCE,
    **fields: str,
) -> None:
    name, priority, prefix = rule
    # SONiC gives a table the family of its rules, so each family needs its own.
    family = family_of(prefix)
    table = f"{table}_V{family}"
    tables["ACL_TABLE"][table] = {"type": "CTRLPLANE", "stage": "ingress", "services": services}
    entry = {"PRIORITY": str(priority), "PACKET_ACTION": action, match[family]: prefix, **fields}
    tables["ACL_RULE"][f"{table}|{name}"] = entry


def _bfd_links(gsc: Gsc) -> Iterator[_Rule]:
    """A rule's name and priority follow from its port alone, so a change to one link moves no other's."""
    groups = {group.name for group in gsc.bgp.groups if group.bfd} if gsc.bgp else set()
    if not (gsc.bgp and groups):
        return
    neighbors = [each for each in gsc.bgp.neighbors if each.group in groups]
    if not all(each.address for each in neighbors):
        yield "LINK_LOCAL", _FIRST_LINK, _LINK_LOCAL
    numbered = {(each.port, family_of(each.address)) for each in neighbors if each.address}
    for port in gsc.ports:
        for family in (family for family in _EVERYONE if (port.name, family) in numbered):
            own = [each for each in port.addresses if family_of(each) == family]
            require_range(
                "sonic", "a count of subnets on a link", len(own), 0, _SUBNETS_OF_A_LINK, feature="bfd"
            )
            first = _FIRST_LINK + (port.cage * 17 + port.lane) * _SUBNETS_OF_A_LINK
            for rank, address in enumerate(own):
                name = f"PORT_{port.cage}_{port.lane}_{rank + 1}"
                yield name, first + rank, str(ip_interface(address).network)
    tagged = [(each, address) for each in gsc.subinterfaces for address in each.addresses]
    taken: set[int] = set()
    for each, address in tagged:
        if (each.name, family_of(address)) in numbered:
            name = f"TAGGED_{each.name}_{address}".replace("/", "_")
            priority = _FIRST_SUBINTERFACE + zlib.crc32(name.encode()) % _FIRST_SUBINTERFACE
            while priority in taken:
                priority += 1
            taken.add(priority)
            yield name, priority, str(ip_interface(address).network)


def _guarded(gsc: Gsc) -> Iterator[str]:
    """The addresses that caclmgrd guards: each subnet's own, and on a VLAN the first that a host can have."""
    holders: tuple[Port | Lag, ...] = (*gsc.ports, *gsc.lags)
    links = (address for each in holders if not each.vrf for address in each.addresses)
    for address in (*gsc.loopbacks, *gsc.virtual_ips, *links):
        yield str(ip_interface(ip_interface(address).network.network_address))
    for vlan in gsc.vlans:
        for gateway in () if vlan.vrf else vlan.gateways:
            yield str(ip_interface(str(next(iter(ip_interface(gateway).network.hosts())))))


def _has_own_acl(gsc: Gsc) -> bool:
    """Whether the operator may have a control-plane ACL, which a rule that accepts the rest would open."""
    in_snippet = any("CTRLPLANE" in snippet.text for snippet in gsc.snippets)
    return in_snippet or any(section.startswith("ACL_") for section in gsc.unmanaged)
