"""FRR's config as Batfish takes it, which is in the form of Cumulus Linux.

Batfish drops a line that it cannot parse and carries on. So a line that matters is respelled here, a line
that has no bearing on IPv4 routes is left out by name, and any other is passed on to raise its warning.
"""

import re
from collections.abc import Iterator

from netwright_vendors.api.platform import Config
from netwright_vendors.formats.linux.switch import syntax
from netwright_vendors.onbox.outlines import Tree, values
from netwright_vendors.platforms.frr.render.policy import WELL_KNOWN

_LEFT_OUT = re.compile(
    r"exit|no bgp suppress-duplicates|bgp deterministic-med|bgp bestpath compare-routerid"
    # Batfish takes two routers with one confederation identifier for members, without being told.
    r"|bgp confederation peers [\d ]+|bgp bestpath as-path confed|no bgp ebgp-requires-policy"
    r"|coalesce-time \d+|zebra nexthop-group keep \d+|neighbor \S+ maximum-prefix [\w ]+"
    r"|neighbor \S+ graceful-restart|bgp large-community-list .*|set large-comm(unity|-list) .*"
    # Batfish derives route targets and distinguishers by itself, and its VRFs' routes are never read.
    r"|evpn mh .*|no use-es-l3nhg|rd \S+|route-target (import|export) \S+"
    r"|import vrf .*|bgp listen limit \d+|neighbor \S+ route-map (nw|netwright)-evpn-\w+ (in|out)"
    r"|mac access-list .*|match mac address \S+|set extcommunity none"
)
_STRETCHED = re.compile(r"^  vni \d+\n(   .*\n)*  exit-vni\n", re.MULTILINE)
_LINUX_ONLY: tuple[str, ...] = ("link-fec ", "link-down ", "post-up ", "es-sys-mac ", "bridge-ageing ")
_LINUX_ONLY += ("vxlan-port ", "vxlan-learning ", "vxlan-tos ")
_ADVERTISEMENTS = re.compile(r"interface [Vv]lan\d+(\n (no )?ipv6 nd [\w -]+)+")
_LIST = re.compile(r"(bgp (?:community-list \w+|as-path access-list) \S+) seq (\d+) (.*)")
# Batfish takes a next hop or an interface, and not both.
_NEXT_HOP = re.compile(r"^(ip route \S+ [\d.]+) [A-Za-z]\S*$")
_TYPE_5 = re.compile(r"^(advertise ipv[46] unicast) route-map \S+$")
_NO_ROUTE = "netwright-no-ipv4-route"
_PATH = re.compile(r"(bgp as-path access-list \S+ (?:permit|deny) )(.*)")
_COMMUNITIES = re.compile(r"( *set community|bgp community-list standard \S+ (?:permit|deny)) (.*)")
_KNOWN_TO_BATFISH = ("no-export", "no-advertise", "local-AS", "internet")
_NUMBERS = {name: number for number, name in WELL_KNOWN.items() if name not in _KNOWN_TO_BATFISH}


def frr_conf(text: str) -> str:
    lines, entries = [], []
    for block in re.split(r"\n(?=\S)", _STRETCHED.sub("", text)):
        # Batfish passes over these matches, which would make the entry apply to every IPv4 route.
        if found := re.match(r"(route-map .*)(?s:.*)\n\s+match (ipv6 address|large-community) ", block):
            block = f"{found[1]}\n match ip address prefix-list {_NO_ROUTE}"
            entries.append((f"ip prefix-list {_NO_ROUTE} seq 5", 0, "deny any"))
        elif block.split()[:1] == ["bfd"] or _ADVERTISEMENTS.fullmatch(block.strip()):
            continue
        for raw in block.splitlines():
            line = _TYPE_5.sub(r"\1", _NEXT_HOP.sub(r"\1", " ".join(raw.split())))
            if entry := _LIST.fullmatch(line):
                entries.append((entry[1], int(entry[2]), entry[3]))
            elif not _LEFT_OUT.fullmatch(line):
                lines.append(raw[: len(raw) - len(raw.lstrip())] + line)
    # Without its number, an entry's place in the file is its place in the list.
    lines += [f"{name} {entry}" for name, _, entry in sorted(set(entries))]
    return "".join(_path_pattern(_numeric_communities(line)) + "\n" for line in lines)


def _path_pattern(line: str) -> str:
    """Batfish takes `_` for itself, and no backslash."""
    found = _PATH.fullmatch(line)
    if not found:
        return line
    return found[1] + re.sub(r"\\([(){}.])", r"[\1]", found[2]).replace("_", "(^|$|[^0-9])")


def _numeric_communities(line: str) -> str:
    found = _COMMUNITIES.fullmatch(line)
    return " ".join([found[1], *(_NUMBERS.get(word, word) for word in found[2].split())]) if found else line


def files(name: str, config: Config) -> dict[str, str]:
    stanzas = syntax.interfaces(config["interfaces"])
    shut = [header.split()[1] for header, stanza in stanzas.items() if "link-down yes" in stanza]
    parts = [
        name,
        "# This file describes the network interfaces",
        *_interfaces(stanzas),
        "# ports.conf --",  # left empty: a breakout only gives names to ports, which the stanzas have
        frr_conf(config["frr.conf"]),
        *(f"interface {port}\n shutdown" for port in shut),
    ]
    return {f"configs/{name}": "\n".join(parts) + "\n"}


def _interfaces(stanzas: Tree) -> Iterator[str]:
    """Batfish knows one bridge that carries every VLAN, where the switch may have a bridge for each."""
    vlans = {
        header: found[1]
        for header, stanza in stanzas.items()
        if (found := re.fullmatch(r"iface vlan(\d+)", header)) and not values(stanza, "vlan-id")
    }
    access = {port: vlans[each] for each in vlans for port in values(stanzas[each], "bridge-ports")}
    for header, stanza in stanzas.items():
        port = header.removeprefix("iface ")
        if port in ("eth0", "bridge"):  # Batfish would route by eth0's gateway, which ranks below BGP.
            continue
        yield f"{header} inet loopback" if port == "lo" else header
        respelled = (*_LINUX_ONLY, "bridge-ports ", *(["vlan-"] if "." in port else []))
        yield from (f"    {line}" for line in stanza if not line.startswith(respelled))
        if port in access:
            yield f"    bridge-access {access[port]}"
        if header in vlans:
            yield f"    vlan-id {vlans[header]}\n    vlan-raw-device bridge"
    shared = stanzas.get("iface bridge", {})
    if ports := [*values(shared, "bridge-ports"), *access]:
        yield f"iface bridge\n    bridge-ports {' '.join(ports)}"
        yield f"    bridge-vids {' '.join([*values(shared, 'bridge-vids'), *vlans.values()])}"
        yield "    bridge-vlan-aware yes"
