"""What changing each line of an EOS config disturbs."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from netwright_vendors.api.platform import Impact
from netwright_vendors.formats.text.canonical import Statement, any_of

_BGP = r"router bgp \d+ (?:vrf \S+ )?(?:address-family \S+ )?"
_PEER = rf"{_BGP}neighbor (?:interface )?\S+"

IMPACTS = [
    (
        # Buffer profiles and load balancing take effect at once, and disturb traffic while they do.
        any_of(
            "service routing protocols model",
            "hardware tcam",
            "platform (?!trident mmu queue profile )",
            "ip hardware fib(?! load-balance distribution )",
        ),
        Impact.RELOAD,
    ),
    (
        any_of(
            r"(?:ip|ipv6) (?:prefix-list|as-path|access-list|route|name-server) ",
            r"ip (?:large-|ext)?community-list ",
            r"(?:route-map|hostname|username|logging|ntp|dns|snmp-server|aaa|banner|alias) ",
            r"(?:tacacs-server|radius-server|management (?:api|ssh|console)|no lldp run|lldp |clock )",
            r"interface \S+ (?:description|ip helper-address|ipv6 dhcp relay|ip(?:v6)? access-group) ",
            r"interface \S+ (?:switchport trunk allowed vlan|link tracking group) ",
            r"interface (?:Loopback\d+|Management\d+ vrf |Vlan\d+ ipv6 nd |Vxlan1 vxlan (?:vlan|vrf|qos) )",
            r"(?:vrf instance|ip routing vrf|ipv6 unicast-routing vrf|ip dhcp relay|link tracking group) ",
            r"priority-flow-control pause watchdog ",
            r"qos profile \S+ tx-queue \d bandwidth guaranteed ",
            rf"{_PEER} (?:route-map|description|maximum-(?:accepted-)?routes|idle-restart-timer) ",
            rf"{_PEER} default-originate",
            rf"{_BGP}(?:network|aggregate-address|maximum-paths|route-target|dynamic peer max) ",
            rf"{_BGP}(?:address-family \S+$|bgp asn notation|bgp next-hop-unchanged|vlan \d+ route-target )",
        ),
        Impact.HITLESS,
    ),
    (re.compile("router bgp "), Impact.SESSION_RESET),
]
SUBJECT = any_of(
    r"(interface (?:Ethernet|Port-Channel|Management|Loopback|Vlan|Vxlan)[\d/.]+)(?!\S)",
    r"(vlan \d+|ip virtual-router mac-address)",
    r"(router bgp \d+) (?:(vrf \S+) )?(?:address-family \S+ )?"
    r"(neighbor (?!default )(?:interface )?\S+|bgp listen range \S+)",
    r"(router bgp \d+) (vlan \d+|vrf \S+)",
)
# Removing one of these disturbs only what used it, and the lines of its ports and sessions say so themselves.
REMOVABLE = any_of(
    r"interface (?:Port-Channel|Vlan|Vxlan|\S+\.)\d+$|vlan \d+|ip virtual-router mac-address",
    r"router bgp \d+ (?:vlan \d+|vrf \S+|neighbor \S+ peer group)$",
)


def idle(old: Sequence[Statement], new: Sequence[Statement]) -> Callable[[str], bool]:
    """True of an interface that is down, and of a session that goes together with its VRF."""
    shut = {each.parents[0] for each in old if each.line == "shutdown" and each.parents}
    down = {port for port in shut if port.startswith("interface Ethernet")}
    members = defaultdict(set)
    for each in old:
        if each.line.startswith("channel-group ") and each.parents:
            members[f"interface Port-Channel{each.line.split()[1]}"].add(each.parents[0])
    down |= {lag for lag, ports in members.items() if ports <= down}
    before, after = ({each.path for each in config if each.line.startswith("vrf ")} for config in (old, new))
    gone = before - after
    return lambda subject: subject.partition(".")[0] in down or " ".join(subject.split()[:5]) in gone
