"""Packet filters, and the interfaces that they are bound to."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from netwright_compiler.gsc import Acl, Family, Gsc, Lag, Port, Subinterface, Vlan
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.formats.acls import NEIGHBOR_DISCOVERY, Entry, entries, entry_count
from netwright_vendors.platforms.cumulus.render.names import Names, plain, require_distinct
from netwright_vendors.platforms.cumulus.tree import Part

FAMILIES: tuple[Family, ...] = (4, 6)
_MAX_ENTRIES = {4: 12_500, 6: 6_250}  # what NVIDIA has tested, on Spectrum-2 and later
_PROTOCOLS = {1: "icmp", 6: "tcp", 17: "udp", 58: "icmpv6"}
_EVERYTHING = Entry("permit", None, "", None, "", None, False)[1:]
_BGP_REPLIES = "keep.bgp-reply"  # a rule that the compiler adds where an ACL could cut a session
_Filtered = Port | Lag | Subinterface | Vlan


def parts(gsc: Gsc, names: Names) -> Iterator[Part]:
    require_distinct((acl.name for acl in gsc.acls), "acl")
    filtered: list[_Filtered] = [*gsc.ports, *gsc.lags, *gsc.subinterfaces, *gsc.vlans]
    outbound = {each.acl_out for each in filtered}
    gsc = replace(gsc, acls=tuple(_for_sending(acl) if acl.name in outbound else acl for acl in gsc.acls))
    _require_ranges(gsc, outbound)
    for acl in gsc.acls:
        yield from (listed(plain(acl.name), family, _rules(acl, family)) for family in FAMILIES)
    for each in filtered:
        if each.acl_in:
            yield _bound(names[each.name], each.acl_in, "inbound")
        if each.acl_out:
            # The chip cannot match on an outgoing bond, but can on each of its ports.
            ports = [port for port in gsc.ports if port.lag == each.id] if isinstance(each, Lag) else [each]
            yield from (_bound(names[port.name], each.acl_out, "outbound") for port in ports)


def _for_sending(acl: Acl) -> Acl:
    """No range of ports can be matched there, so the switch's own BGP replies pass to any port."""
    rules = (replace(each, destination_ports=()) if each.name == _BGP_REPLIES else each for each in acl.rules)
    return replace(acl, rules=tuple(rules))


def listed(name: str, family: Family, rules: Iterable[Part]) -> Part:
    return {"acl": {f"{name}-v{family}": {"type": f"ipv{family}", "rule": dict(enumerate(rules, 1))}}}


def _bound(interface: str, acl: str, direction: str) -> Part:
    return {
        "interface": {interface: {"acl": {f"{plain(acl)}-v{each}": {direction: True} for each in FAMILIES}}}
    }


def _rules(acl: Acl, family: Family) -> Iterator[Part]:
    for kind in NEIGHBOR_DISCOVERY if family == 6 else ():
        yield {"action": {"permit": True}, "match": {"ip": {"protocol": "icmpv6", "icmpv6-type": kind}}}
    for entry in entries(acl, family):
        # NVUE's own `established` tracks connections, which the chip does not.
        for flag in ("ack", "rst") if entry.established else ("",):
            yield {"action": {entry.action: True}, "match": {"ip": _match(entry, flag)}}
        # The switch may ignore a rule that permits everything, and a final deny would then drop it all.
        if entry[1:] == _EVERYTHING:
            return
    yield {"action": {"deny": True}, "match": {"ip": {"source-ip": "ANY"}}}


def _match(entry: Entry, flag: str) -> Part:
    protocol = _PROTOCOLS.get(entry.protocol or 0, entry.protocol)
    transport = {
        "source-port": _ports(entry.source_ports),
        "dest-port": _ports(entry.destination_ports),
        "flags": flag and {flag: True},
        "mask": flag and {flag: True},
    }
    return {
        "protocol": protocol,
        "source-ip": entry.source or "ANY",
        "dest-ip": entry.destination,
        protocol: transport,
    }


def _ports(span: tuple[int, int] | None) -> Part:
    return {":".join(map(str, dict.fromkeys(span))): True} if span else {}


@range_check
def _require_ranges(gsc: Gsc, outbound: set[str]) -> None:
    for acl in gsc.acls:
        for family in FAMILIES:
            what, count = f"a number of IPv{family} entries", entry_count(acl, family)
            require_range("cumulus", what, count, 0, _MAX_ENTRIES[family], feature="acl", item=acl.name)
        spans = (span for rule in acl.rules for span in (*rule.source_ports, *rule.destination_ports))
        if acl.name in outbound and any(first != last for first, last in spans):
            message = (
                f"cumulus matches a range of ports only in what it receives, and {acl.name} is bound outward"
            )
            raise Unrenderable(
                message, feature="acl", item=acl.name, help="list single ports, or use `acl_in`"
            )
    for each in gsc.subinterfaces:
        if each.acl_out:
            message = f"cumulus cannot filter what the subinterface {each.name} sends"
            raise Unrenderable(
                message, feature="acl", item=each.acl_out, help="use `acl_in` where it arrives"
            )
