"""EOS access lists, one for each family, and the lines that bind them to an interface."""

import functools

from netwright_compiler.gsc import Acl, Family, Lag, Port, Subinterface, Vlan
from netwright_vendors.formats.acls import Entry, entries
from netwright_vendors.formats.text.routemaps import IP

# Arista's manual promises only that these pass the implicit deny, and a rule of ours may deny them first.
_DISCOVERY = (
    "router-solicitation",
    "router-advertisement",
    "neighbor-solicitation",
    "neighbor-advertisement",
)
_PROTOCOLS: dict[Family, dict[int | None, str]] = {
    4: {None: "ip", 1: "icmp", 6: "tcp", 17: "udp"},
    6: {None: "ipv6", 6: "tcp", 17: "udp", 58: "icmpv6"},
}


@functools.lru_cache(1024)
def access_list(acl: Acl, family: Family) -> str:
    """The last deny is written out, because a list with no rule permits everything."""
    rules = [f"permit icmpv6 any any {message}" for message in _DISCOVERY] if family == 6 else []
    rules += [_rule(entry, family) for entry in entries(acl, family)]
    numbered = enumerate(dict.fromkeys([*rules, f"deny {IP[family]} any any"]), 1)
    return f"{IP[family]} access-list {acl.name}\n" + "".join(f"   {n * 10} {rule}\n" for n, rule in numbered)


def _rule(entry: Entry, family: Family) -> str:
    protocol = _PROTOCOLS[family].get(entry.protocol, entry.protocol)
    source = addresses(entry.source) + _ports(entry.source_ports)
    destination = addresses(entry.destination) + _ports(entry.destination_ports)
    return f"{entry.action} {protocol} {source} {destination}{' established' * entry.established}"


def addresses(prefix: str) -> str:
    address, _, length = prefix.partition("/")
    if not prefix or length == "0":
        return "any"
    return f"host {address}" if length in ("", "128" if ":" in address else "32") else prefix


def _ports(ports: tuple[int, int] | None) -> str:
    if not ports:
        return ""
    return f" eq {ports[0]}" if ports[0] == ports[1] else f" range {ports[0]} {ports[1]}"


def bindings(interface: Port | Lag | Subinterface | Vlan) -> str:
    if not (interface.acl_in or interface.acl_out):
        return ""
    ways = (("in", interface.acl_in), ("out", interface.acl_out))
    return "".join(f"   {ip} access-group {name} {way}\n" for ip in IP.values() for way, name in ways if name)
