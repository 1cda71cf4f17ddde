"""How NX-OS prints what it was given, and what changing each line disturbs."""

import re

from netwright_vendors.api.asns import plain_asns
from netwright_vendors.api.platform import Impact
from netwright_vendors.formats.text.canonical import URL_PASSWORD, Dialect, any_of
from netwright_vendors.formats.text.indented import SINGLE, numbers, respelled
from netwright_vendors.formats.text.tree import Tree, merge

_FOLDED = re.compile(r"(vlan |confederation peers |interface breakout module \d+ port )([\d, -]+?)( map .*)?")
_ONE_PORT = re.compile(r"interface (?:Ethernet|Vlan)[\d/]+")
_ROUTER = r"router bgp \d+(?: vrf \S+)?"
_PEER = rf"{_ROUTER} (?:neighbor|template peer) \S+"
_SUBINTERFACE = r"interface (?:Ethernet|port-channel)[\d/]+\.\d+"


def _spell(line: str) -> str:
    if line.startswith(("ipv6 route ", "ipv6 prefix-list ")):
        return line.replace(" 0::/", " ::/")
    if line.startswith("local-as "):
        return plain_asns(line)
    if line.startswith("logging server "):
        return re.sub(r"^(logging server \S+) 5\b", r"\1", line)
    return line.replace("switchname ", "hostname ", 1) if line.startswith("switchname ") else line


def _unfolded(config: Tree) -> Tree:
    """NX-OS folds VLANs, breakouts, balanced ports and the members of a confederation into ranges."""
    result: Tree = {}
    for line, children in config.items():
        found = _FOLDED.fullmatch(line)
        lines = [f"{found[1]}{n}{found[3] or ''}" for n in numbers(found[2])] if found else []
        if line.startswith("router bgp "):
            children = _unfolded(children)
        elif line == "hardware profile dlb":
            children = {each: {} for setting in children for each in _one_port_each(setting)}
        elif _ONE_PORT.fullmatch(line):
            children = _without_idle_lines(children)
        for each in lines or [line]:
            result[each] = merge(result[each], children) if each in result else children
    return result


def _one_port_each(line: str) -> list[str]:
    """For a list such as `dlb-interface Eth1/1-4, Ethernet1/9/2`."""
    if not line.startswith("dlb-interface "):
        return [line]
    spans = re.findall(r"((?:\d+/)+)(\d+(?:-\d+)?)", line)
    return [f"dlb-interface Eth{lead}{number}" for lead, span in spans for number in numbers(span)] or [line]


def _without_idle_lines(lines: Tree) -> Tree:
    """A routed port is shut until told otherwise, and the mode of one that is only shut does not matter."""
    if "switchport" not in lines:
        return {line: below for line, below in lines.items() if line != "shutdown"}
    return {} if lines.keys() == {"switchport", "shutdown"} else lines


DIALECT = Dialect(
    respell=lambda config: _unfolded(respelled(config, _spell)),
    defaults=any_of(
        r"interface (?:Ethernet[\d/]+|Vlan1)"
        r"(?: no switchport| switchport mode access| switchport access vlan 1)?",
        r"interface (?:mgmt0|loopback\d+) no shutdown",
        r"interface [A-Za-z-]+[\d/.]+ mtu 1500",
        r"no system default switchport",
        r"ip domain-lookup",
        r"feature ssh",
        r"vlan 1",
        r"line (?:console|vty)",
        r"icam monitor scale",
        r"username \S+ passphrase lifetime 99999 warntime 14 gracetime 3",
        r"nxapi https port 443",
        r"hardware profile dlb mode flowlet",
    ),
    ordered=re.compile(
        r"((?:tacacs|radius)-server host|aaa group server \S+ \S+ server|policy-map type qos \S+ class"
        r"|ip as-path access-list \S+(?= permit| deny)|ip community-list \S+ \S+(?= permit| deny)"
        r"|\S+ access-list \S+(?= permit| deny)) (.+)"
    ),
    secret_hint=any_of("secret", "password", "key", "snmp-server", r"\$", "://", "authentication text"),
    secrets=[
        re.compile(
            r"(?<![\w-])(?:secret|password|key|key-string|authentication-key) (?P<form>[03-9] )"
            r"(?P<value>(?!! |md5 )\S+)"
        ),
        re.compile(
            r"\b(?:authentication-key|message-digest-key) \d+ (?:md5|sha\S*) (?P<form>[037] )?(?P<value>\S+)"
        ),
        re.compile(r"(?:^password|^username \S+ password|-server .*\bkey|^key-string) (?P<value>(?!\d )\S+)"),
        re.compile(r"snmp-server community (?P<value>\S+)"),
        re.compile(r"snmp-server host .*version (?:1|2c) (?P<value>\S+)"),
        re.compile(r"snmp-server mib community-map (?P<value>\S+)"),
        re.compile(r"\bauthentication text (?P<value>\S+)"),
        URL_PASSWORD,
        re.compile(r"(?: auth (?:md5|sha\S*)| priv(?: aes-128| des)?+) (?P<value>\S+)"),
        re.compile(r"(?P<value>\$\d\w?\$[^\s'\"]+)"),
    ],
    impacts=[
        (any_of("hardware (?:access-list tcam|profile)", "system routing ", "system vlan "), Impact.RELOAD),
        (
            any_of(
                r"(?:ip|ipv6) (?:prefix-list|(?:ext)?community-list|as-path|access-list"
                r"|route|domain-name|dhcp relay)\b",
                r"(?:route-map|hostname|username|logging|ntp|snmp-server|aaa|banner|cli|clock|line|nxapi) ",
                r"(?:tacacs-server|radius-server|as-format|service dhcp|vrf context management )",
                r"feature (?:lldp|dhcp|tacacs\+)$",
                r"interface \S+ (?:description|ip(?:v6)? dhcp relay) ",
                r"interface Vlan\d+ ipv6 nd (?:managed|other)-config-flag",
                r"(?:interface \S+ )?priority-flow-control (?:watch-dog|auto-restore )",
                r"interface \S+ ip(?:v6)? (?:port )?(?:access-group|traffic-filter) ",
                r"interface loopback\d+",
                rf"{_PEER} (?:description |address-family \S+ unicast (?:route-map|maximum-prefix) )",
                rf"{_PEER} address-family \S+ unicast default-originate",
                rf"{_ROUTER} neighbor \S+ address-family \S+ unicast$",
                rf"{_ROUTER} address-family \S+ unicast (?:network|aggregate-address|maximum-paths) ",
                r"router bgp \d+ vrf \S+ address-family \S+ unicast$",
                r"feature (?:fabric forwarding|interface-vlan|vn-segment-vlan-based|lacp|nv overlay)$",
                r"(?:nv overlay evpn|evpn|evpn multihoming|interface \S+ evpn multihoming core-tracking)$",
                r"vrf context \S+ (?:ip(?:v6)? route |address-family \S+ unicast(?:$| route-target ))",
                r"vrf context \S+ address-family \S+ unicast export map ",
                r"interface \S+ switchport trunk allowed vlan ",
                r"interface Vlan\d+ ipv6 address use-link-local-only",
            ),
            Impact.HITLESS,
        ),
        (any_of("router bgp ", "feature bfd", r"interface \S+ bfd "), Impact.SESSION_RESET),
    ],
    subject=any_of(
        r"(interface nve1 member vni \d+|evpn vni \d+|fabric forwarding|vrf context (?!management(?!\S))\S+)",
        r"(interface (?:Ethernet|port-channel|mgmt|loopback|nve|Vlan)[\d/.]+)(?!\S)",
        r"(vlan \d+)",
        f"({_PEER})",
        r"(router bgp \d+ vrf \S+)",
    ),
    removable=any_of(
        r"interface (?:nve1|port-channel|Vlan\d+ vrf member )|vlan \d+ vn-segment ",
        r"evpn vni |fabric forwarding |vrf context \S+ vni ",
        rf"router bgp \d+ (?:template peer |vrf \S+$)|{_ROUTER} neighbor [\da-f.:]+/\d+$|{_SUBINTERFACE}",
    ),
    unused_port=re.compile(r"(?P<shut>interface Ethernet[\d/]++)(?! no shutdown)(?: .*)?"),
    single=SINGLE,
    enables_port=re.compile(r"interface Ethernet[\d/]+ no shutdown"),
)
