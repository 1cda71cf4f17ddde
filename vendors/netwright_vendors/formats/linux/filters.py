"""ACLs, and the rules that keep tenants out of the switch, as `nft --numeric-protocol list` prints them.

Each rule has one value in each field, because nft merges and sorts the members of a set.
"""

from collections.abc import Iterable, Iterator, Mapping

from netwright_compiler.gsc import Acl, Family, Gsc, Lag, Port, Subinterface, Vlan
from netwright_vendors.api.platform import require_range
from netwright_vendors.formats.acls import Entry, entries, entry_count
from netwright_vendors.formats.linux.switch.devices import CLOSED_GROUP, TENANT_GROUP
from netwright_vendors.formats.linux.switch.nftables import FILTERS_TABLE

Chains = dict[str, list[str]]
_MAX_ENTRIES = 20_000
_TRANSPORTS = {6: "tcp", 17: "udp"}
_DISCOVERY = [
    f"icmpv6 type nd-{kind} return"
    for kind in ("router-solicit", "router-advert", "neighbor-solicit", "neighbor-advert")
]
# A switch's own sessions are not filtered on their way out. Only its own packets have a socket.
_OWN_PACKETS = "meta skuid >= 0 accept"
_FOR_TENANTS = [
    "meta l4proto 1 accept",
    "meta l4proto 58 accept",
    "tcp dport 179 accept",
    "tcp sport 179 tcp dport 32768-65535 accept",  # BGP sessions that the switch opened
    "udp dport 3784 accept",  # BFD
    "drop",
]


def render(gsc: Gsc, names: Mapping[str, str], has_closed_ports: bool) -> list[str]:
    links: list[Port | Lag] = [*gsc.ports, *gsc.lags]
    routed: list[Port | Lag | Subinterface | Vlan] = [e for e in links if not (e.vlan or e.tagged)]
    inet = _acls(gsc, "inet", [*routed, *gsc.subinterfaces, *gsc.vlans], names)
    bridge = _acls(gsc, "bridge", [each for each in links if each.vlan or each.tagged], names)
    if gsc.vrfs or has_closed_ports:
        # Linux would route, in the default VRF, what arrives on such a port outside its VLANs.
        inet["closed"] = [_hook("prerouting"), f"iifgroup {CLOSED_GROUP} drop"]
        inet["tenant"] = _FOR_TENANTS
        inet["input"] = [_hook("input"), f"iifgroup {TENANT_GROUP} jump tenant"]
    return [*_table("inet", inet), *_table("bridge", bridge)]


def _acls(
    gsc: Gsc, table: str, interfaces: Iterable[Port | Lag | Subinterface | Vlan], names: Mapping[str, str]
) -> Chains:
    inward, outward, used = [], [], set()
    for each in interfaces:
        if each.acl_in:
            inward.append(f'iifname "{names.get(each.name, each.name)}" jump acl-{each.acl_in}')
        if each.acl_out:
            outward.append(f'oifname "{names.get(each.name, each.name)}" jump acl-{each.acl_out}')
        used |= {each.acl_in, each.acl_out}
    chains = {f"acl-{acl.name}": list(_rules(gsc, acl, table)) for acl in gsc.acls if acl.name in used}
    if inward:
        chains["received"] = [_hook("prerouting"), *inward]
    if outward:
        chains["sent"] = [_hook("postrouting"), _OWN_PACKETS, *outward]
    return chains


def _rules(gsc: Gsc, acl: Acl, table: str) -> Iterator[str]:
    count = entry_count(acl, 4) + entry_count(acl, 6)
    require_range(gsc.platform, "a number of entries", count, 0, _MAX_ENTRIES, feature="acls", item=acl.name)
    if table == "bridge":  # LACP and LLDP never enter the bridge
        yield "meta protocol arp return"
    yield from _DISCOVERY
    families: tuple[Family, ...] = (4, 6)
    for family in families:
        yield from (" ".join(_rule(entry, family, table)) for entry in entries(acl, family))
    yield "drop"


def _rule(entry: Entry, family: Family, table: str) -> Iterator[str]:
    ip, whole = ("ip", "/32") if family == 4 else ("ip6", "/128")
    addresses = {"saddr": entry.source, "daddr": entry.destination}
    ports = {"sport": entry.source_ports, "dport": entry.destination_ports}
    # nft leaves out a match that a later one implies.
    if not any(addresses.values()):
        yield f"meta nfproto ipv{family}" if table == "inet" else f"meta protocol {ip}"
    yield from (f"{ip} {key} {prefix.removesuffix(whole)}" for key, prefix in addresses.items() if prefix)
    if entry.protocol is not None and not (any(ports.values()) or entry.established):
        yield f"meta l4proto {entry.protocol}"
    for key, span in ports.items():
        if span:
            yield f"{_TRANSPORTS[entry.protocol or 0]} {key} " + "-".join(map(str, dict.fromkeys(span)))
    if entry.established:
        yield "@th,104,8 & 0x14 != 0x0"  # ACK or RST; releases of nft spell `tcp flags` differently
    yield "return" if entry.action == "permit" else "drop"


def _hook(name: str) -> str:
    return f"type filter hook {name} priority 50; policy accept;"


def _table(family: str, chains: Chains) -> Iterator[str]:
    if chains:
        yield f"table {family} {FILTERS_TABLE} {{"
        for name, rules in chains.items():
            yield from (f"\tchain {name} {{", *(f"\t\t{rule}" for rule in rules), "\t}")
        yield "}"
