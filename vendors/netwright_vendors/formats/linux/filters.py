"""ACLs, and the rules that keep tenants out of the switch, as `nft --numeric-protocol list` prints them.

Each rule has one value in each field, because nft merges and sorts the members of a set.
"""

from collections.abc import Iterable, Iterator, Mapping

from netwright_compiler.gsc import VXLAN_PORT, Acl, Family, Gsc, Lag, Port, Subinterface, Vlan, family_of
from netwright_vendors.api.platform import require_range
from netwright_vendors.formats.acls import Entry, entries, entry_count
from netwright_vendors.formats.linux.switch.devices import CLOSED_GROUP, TENANT_GROUP
from netwright_vendors.formats.linux.switch.nftables import ESTABLISHED, FILTERS_TABLE

Chains = dict[str, list[str]]
_MAX_ENTRIES = 20_000
_FAMILIES: dict[Family, str] = {4: "ip", 6: "ip6"}
_TRANSPORTS = {6: "tcp", 17: "udp"}
# Without a match on IPv6's own header, nft would look for the type in the frame, and find a VLAN's tag there.
_DISCOVERY = [
    f"ip6 hoplimit 255 icmpv6 type nd-{kind} return"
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
        if gsc.tunnel:
            # Linux would take VXLAN at every address of the switch, even one that the edges do not guard.
            source = gsc.tunnel.source
            own = f"{_FAMILIES[family_of(source)]} daddr {source} udp dport {VXLAN_PORT} accept"
            inet["input"] += [own, f"udp dport {VXLAN_PORT} drop"]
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
    chains: Chains = {}
    for acl in gsc.acls:
        if acl.name in used:
            chains |= _acl(gsc, acl, table)
    if inward:
        chains["received"] = [_hook("prerouting"), *inward]
    if outward:
        chains["sent"] = [_hook("postrouting"), _OWN_PACKETS, *outward]
    return chains


def _acl(gsc: Gsc, acl: Acl, table: str) -> Chains:
    """Each family has a chain of its own, because nft does not always print a rule's match on the family."""
    count = entry_count(acl, 4) + entry_count(acl, 6)
    require_range(gsc.platform, "a number of entries", count, 0, _MAX_ENTRIES, feature="acl", item=acl.name)
    chains: Chains = {}
    start = ["meta protocol arp return"] if table == "bridge" else []  # LACP and LLDP never enter the bridge
    for family, ip in _FAMILIES.items():
        rules = [" ".join(_rule(entry, family)) for entry in entries(acl, family)]
        chains[f"acl{family}-{acl.name}"] = [*(_DISCOVERY if family == 6 else ()), *rules, "drop"]
        start.append(f"meta protocol {ip} goto acl{family}-{acl.name}")
    return chains | {f"acl-{acl.name}": [*start, "drop"]}


def _rule(entry: Entry, family: Family) -> Iterator[str]:
    ip, whole = _FAMILIES[family], "/32" if family == 4 else "/128"
    addresses = {"saddr": entry.source, "daddr": entry.destination}
    ports = {"sport": entry.source_ports, "dport": entry.destination_ports}
    yield from (f"{ip} {key} {prefix.removesuffix(whole)}" for key, prefix in addresses.items() if prefix)
    if entry.protocol is not None and not (any(ports.values()) or entry.established):
        yield f"meta l4proto {entry.protocol}"
    for key, span in ports.items():
        if span:
            yield f"{_TRANSPORTS[entry.protocol or 0]} {key} " + "-".join(map(str, dict.fromkeys(span)))
    if entry.established:
        yield ESTABLISHED
    yield "return" if entry.action == "permit" else "drop"


def _hook(name: str) -> str:
    return f"type filter hook {name} priority filter; policy accept;"


def _table(family: str, chains: Chains) -> Iterator[str]:
    if chains:
        yield f"table {family} {FILTERS_TABLE} {{"
        for name, rules in chains.items():
            yield from (f"\tchain {name} {{", *(f"\t\t{rule}" for rule in rules), "\t}")
        yield "}"
