"""The intent's ACLs as SONiC's ACL tables, which the ASIC applies to ports and port channels.

A table is named after its content, so it is never edited: the driver binds a new one before the old one goes.
"""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping

from netwright_compiler.gsc import Acl, Family, Gsc, Lag, Port
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.formats import acls
from netwright_vendors.platforms.sonic.switch.tables import FILTER_PREFIX, Tables

_FIRST_PRIORITY = 9999
_STAGES = {"acl_in": "ingress", "acl_out": "egress"}
_ADDRESSES: dict[Family, tuple[str, str]] = {4: ("SRC_IP", "DST_IP"), 6: ("SRC_IPV6", "DST_IPV6")}
_PORTS = ("L4_SRC_PORT", "L4_DST_PORT")
_ACK_OR_RST = ("0x10/0x10", "0x04/0x04")

_Rule = dict[str, str]
_Uses = tuple[tuple[int, str], ...]  # each tag of a port with its ACL, and last its own ACL with the tag 0


def render(gsc: Gsc, names: Mapping[str, str]) -> Tables:
    tables: Tables = {"ACL_TABLE_TYPE": {}, "ACL_TABLE": {}, "ACL_RULE": {}}
    lists = {acl.name: acl for acl in gsc.acls}
    for (stage, uses), ports in _bindings(gsc, names).items() if lists else ():
        first = next(name for _, name in uses if name)
        for family in _ADDRESSES:
            rules = [
                rule | ({"VLAN_ID": str(tag)} if tag else {}) | {"IP_TYPE": f"IPv{family}ANY"}
                for tag, name in uses
                for rule in (_rules(lists[name], family) if name else [{"PACKET_ACTION": "FORWARD"}])
            ]
            require_range("sonic", "a count of ACL entries", len(rules), 1, 9000, feature="acl", item=first)
            digest = hashlib.sha256(repr((uses, rules)).encode()).hexdigest()[:6]
            table = f"{FILTER_PREFIX}{first}_{stage}_V{family}_{digest}"
            tables["ACL_TABLE"][table] = {
                "type": _type(tables, family, rules),
                "stage": stage,
                "ports": ports,
            }
            for rank, rule in enumerate(rules):
                priority = {"PRIORITY": str(_FIRST_PRIORITY - rank)}
                tables["ACL_RULE"][f"{table}|RULE_{rank + 1}"] = priority | rule
    return tables


def _bindings(gsc: Gsc, names: Mapping[str, str]) -> dict[tuple[str, _Uses], list[str]]:
    """The ports that can share a table. A subinterface is filtered on its port, by its tag."""
    for vlan in gsc.vlans:
        if name := vlan.acl_in or vlan.acl_out:
            message = f"sonic filters only on ports, and cannot put {name} on the gateway of VLAN {vlan.id}"
            raise Unrenderable(message, feature="acl", item=name, help="put the ACL on the hosts' ports")
    children = defaultdict(list)
    for child in gsc.subinterfaces:
        children[child.parent].append(child)
    found = defaultdict(list)
    holders: tuple[Port | Lag, ...] = (*gsc.ports, *gsc.lags)
    for holder, (field, stage) in itertools.product(holders, _STAGES.items()):
        own = getattr(holder, field)
        tagged = [(each.tag, getattr(each, field)) for each in children[holder.name]]
        # A tag with no ACL needs an entry only to escape the port's own.
        if uses := (*(use for use in tagged if use[1] or own), *([(0, own)] if own else ())):
            found[stage, uses].append(names[holder.name])
    return found


def _rules(acl: Acl, family: Family) -> Iterator[_Rule]:
    for kind in acls.NEIGHBOR_DISCOVERY if family == 6 else ():
        yield {"PACKET_ACTION": "FORWARD", "IP_PROTOCOL": "58", "ICMPV6_TYPE": str(kind)}
    for entry in acls.entries(acl, family):
        rule = {"PACKET_ACTION": "FORWARD" if entry.action == "permit" else "DROP"}
        if entry.protocol is not None:
            require_range("sonic", "an IP protocol", entry.protocol, 1, 143, feature="acl", item=acl.name)
            rule["IP_PROTOCOL"] = str(entry.protocol)
        ends = zip(_ADDRESSES[family], (entry.source, entry.destination), strict=True)
        rule |= {field: prefix for field, prefix in ends if prefix}
        flags = [{"TCP_FLAGS": each} for each in _ACK_OR_RST] if entry.established else [{}]
        spans = map(_ports, _PORTS, (entry.source_ports, entry.destination_ports))
        for source, destination, flag in itertools.product(*spans, flags):
            yield rule | source | destination | flag
    yield {"PACKET_ACTION": "DROP"}


def _ports(field: str, span: tuple[int, int] | None) -> list[_Rule]:
    if span is None:
        return [{}]
    first, last = span
    if first == last:
        return [{field: str(first)}]
    if first == 0:  # SONiC's models take no range that starts there
        return [{field: "0"}, *_ports(field, (1, last))]
    return [{f"{field}_RANGE": f"{first}-{last}"}]


def _type(tables: Tables, family: Family, rules: list[_Rule]) -> str:
    """SONiC's models take TCP flags only in a type of table that the config itself defines."""
    if not any("TCP_FLAGS" in rule for rule in rules):
        return "L3" if family == 4 else "L3V6"
    matches = sorted({field for rule in rules for field in rule} - {"PACKET_ACTION"})
    name = f"{FILTER_PREFIX}V{family}_{hashlib.sha256(repr(matches).encode()).hexdigest()[:6].upper()}"
    tables["ACL_TABLE_TYPE"][name] = {
        "MATCHES": matches,
        "ACTIONS": ["PACKET_ACTION", "COUNTER"],
        "BIND_POINTS": ["PORT", "PORTCHANNEL"],
    }
    return name
