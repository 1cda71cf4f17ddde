"""The file for `configure replace`: the running config as the switch will print it afterwards.

A replace ends by comparing the running config with the file, and is undone if they differ. So the file needs
the lines that the switch prints by itself and every one of its ports, in the switch's order and spelling.
"""

import itertools
import re
import string
from collections import defaultdict
from collections.abc import Iterable

from netwright_compiler.base.listing import ranges
from netwright_vendors.api.asns import plain_asns
from netwright_vendors.formats.text.indented import numbers
from netwright_vendors.formats.text.tree import Tree, merge
from netwright_vendors.platforms.nxos import ports
from netwright_vendors.platforms.nxos.dialect import DIALECT
from netwright_vendors.platforms.nxos.render import guard

# The kinds of section, in the order of `show running-config`. It places those that a switch does not have
# yet; for the others, the switch's own order counts.
_ORDER = r"""
version ; (hostname|switchname) ; \S+ type network-qos ; vdc ; interface breakout
nv overlay evpn ; (no )?feature ; as-format ; (no )?password ; username ; ssh key
(no )?ip domain-lookup ; ip domain-name ; tacacs-server ; radius-server ; aaa group
(no )?system default switchport ; ip access-list ; ipv6 access-list ; class-map ; policy-map ; system qos
copp ; evpn multihoming ; snmp-server (contact|location) ; snmp-server user ; rmon ; snmp-server community
ntp ; aaa authentication ; fabric forwarding ; ip route ; ipv6 route ; vlan \d\S* ; ip prefix-list
ipv6 prefix-list ; ip as-path ; ip community-list ; ip extcommunity-list ; route-map ; service dhcp
ip(v6)? dhcp ; vrf context ; priority-flow-control ; hardware ; nxapi ; interface Vlan\S+
interface port-channel\S+ ; interface nve1 ; interface Ethernet\S+ ; interface mgmt0 ; interface loopback\S+
icam ; line ; boot ; router bgp ; evpn ; logging server
"""
_KINDS = [re.compile(rf"{lead}(?!\S)") for lead in re.split(r" ; |\n", _ORDER.strip())]
_ENTRY = re.compile(
    r"(?:route-map|ip(?:v6)? \S+(?: access-list| standard)?) (\S+) (?:seq|permit|deny) (\d+)\b"
)
_VLANS = re.compile(r"vlan ([\d,-]+)")
_BREAKOUT = re.compile(r"(interface breakout module \d+ port) ([\d, -]+) (map \S+)")
_SNMP_USER = re.compile(r"snmp-server user \S+")
_WITH_ASN = ("router bgp ", "remote-as ", "local-as ", "confederation ", "set as-path prepend ")
_PASSPHRASE = "passphrase lifetime 99999 warntime 14 gracetime 3"
_TYPE_7 = "dsfd;kfoA,.iyewrkldJKDHSUBsgvca69834ncxv9873254k;fg87"
_SERVER_SHIFTS = [string.ascii_lowercase.index(letter) for letter in "dwefsavfsdkfqweqyrmfvsfwth"]


class MissingPortError(Exception):
    """The config uses a port that the switch does not have."""


def build(running: Tree, defaults: ports.Defaults, wanted: Tree) -> Tree:
    """`running` is as the switch prints it. `wanted` is as rendered, with the switch's own sections."""
    config = _without_defaults(_with_every_port(running, defaults, _folded(wanted)), running)
    config = {line: below for line, below in config.items() if not ports.SETTING.fullmatch(line)}
    config = merge({line: {} for line in _self_printed(running, config)}, config)
    config = _spelled(_named(running, _with_guarded_users(config)), "as-format asdot" in config)
    sections: dict[object, list[str]] = defaultdict(list)
    for line in config:
        sections[_kind(line)].append(line)
    places = {line: index for index, line in enumerate(running)}
    return {
        line: _arranged(config[line], running.get(line, {}), f"{line} ")
        for kind in dict.fromkeys([*_order(running, wanted), *sections])
        if kind in sections
        for line in _in_order(sections[kind], places, "")
    }


def _with_every_port(running: Tree, defaults: ports.Defaults, wanted: Tree) -> Tree:
    """A breakout takes a cage's section away, and brings one for each of its ports."""
    split, were_split = ports.breakouts(wanted), ports.breakouts(running)
    present: Tree = {}
    for header in filter(ports.ETHERNET.fullmatch, running):
        cage = ports.cage_of(header)
        if cage in split:
            present |= {f"{cage}/{lane}": {} for lane in range(1, split[cage] + 1)}
        else:
            present[cage if cage in were_split else header] = {}
    absent = [header for header in filter(ports.ETHERNET.fullmatch, wanted) if header not in present]
    for header in absent:
        if not ports.is_unused(wanted[header]):
            raise MissingPortError(header.removeprefix("interface "))
    return {
        header: ports.as_printed(header, lines, defaults)
        for header, lines in (present | wanted).items()
        if header not in absent
    }


def _without_defaults(config: Tree, running: Tree, lead: str = "") -> Tree:
    """NX-OS takes a line that states a default, and leaves it out when it prints."""
    return {
        line: _without_defaults(below, running.get(line, {}), f"{lead}{line} ")
        for line, below in config.items()
        if below
        or line in running
        or ports.ETHERNET.fullmatch(line)
        or line in ("no switchport", "vlan 1")
        or not DIALECT.defaults.fullmatch(lead + line)
    }


def _self_printed(running: Tree, config: Tree) -> Iterable[str]:
    """The lines that the switch prints whether or not it was given them."""
    yield from filter(ports.SETTING.fullmatch, running)
    yield from (line for line in running if line in ("line console", "line vty"))
    for line in ("ip domain-lookup", "icam monitor scale"):
        if (line in running or f"no {line}" in running) and f"no {line}" not in config:
            yield line
    if "nxapi https port 443" in running and not any(line.startswith("nxapi https port ") for line in config):
        yield "nxapi https port 443"
    if "feature interface-vlan" in config:
        yield "interface Vlan1"
    # Each account but admin is given the default lifetime when it is made.
    known = users(running)
    for name in sorted(users(config)):
        line = f"username {name} {_PASSPHRASE}"
        own = any(each.startswith(f"username {name} passphrase ") for each in config)
        if not own and (line in running or name not in {*known, "admin"}):
            yield line


def users(config: Tree) -> set[str]:
    return {line.split()[1] for line in config if line.startswith("username ")}


def _with_guarded_users(config: Tree) -> Tree:
    """NX-OS makes an SNMPv3 user of each login, which tenants must not reach any more than a community."""
    ours = f" use-ipv4acl {guard.ACL[4]} use-ipv6acl {guard.ACL[6]}"
    config = {line: below for line, below in config.items() if not _SNMP_USER.match(line) or ours not in line}
    if f"ip access-list {guard.ACL[4]}" not in config:
        return config
    found = [each for line in config if (each := _SNMP_USER.match(line))]
    filtered = {each[0] for each in found if " use-ipv" in each.string}
    return config | {each[0] + ours: {} for each in found if each[0] not in filtered}


def _named(running: Tree, config: Tree) -> Tree:
    """The default VDC bears the switch's name, and older releases call that name `switchname`."""
    keyword = "switchname" if any(line.startswith("switchname ") for line in running) else "hostname"
    name = next((line.split()[1] for line in config if line.startswith(("hostname ", "switchname "))), "")

    def renamed(line: str) -> str:
        if line.startswith(("hostname ", "switchname ")):
            return f"{keyword} {name}"
        return f"vdc {name} id 1" if name and re.fullmatch(r"vdc \S+ id 1", line) else line

    return {renamed(line): below for line, below in config.items()}


def _folded(config: Tree) -> Tree:
    """One line lists all VLANs, and one lists the cages that are split in the same way."""
    vlans: dict[int, Tree] = {1: {}}
    cages: dict[tuple[str, str], list[int]] = defaultdict(list)
    rest: Tree = {}
    for line, below in config.items():
        if found := _VLANS.fullmatch(line):
            vlans |= {number: merge(vlans.get(number, {}), below) for number in numbers(found[1])}
        elif found := _BREAKOUT.fullmatch(line):
            cages[found[1], found[3]] += numbers(found[2])
        else:
            rest[line] = below
    rest |= {f"{lead} {ranges(set(each))} {mode}": {} for (lead, mode), each in cages.items()}
    rest[f"vlan {ranges(vlans)}"] = {}
    return rest | {f"vlan {number}": below for number, below in sorted(vlans.items()) if below}


def _spelled(config: Tree, dotted: bool) -> Tree:
    def asn(found: re.Match[str]) -> str:
        high, low = divmod(int(found[0]), 2**16)
        return f"{high}.{low}" if dotted and high else found[0]

    def spell(line: str) -> str:
        if line.startswith(_WITH_ASN):
            return re.sub(r"(?<= )\d+(?!\S)", asn, plain_asns(line))
        return (
            line.replace(" ::/", " 0::/") if line.startswith(("ipv6 route ", "ipv6 prefix-list ")) else line
        )

    return {spell(line): _spelled(below, dotted) for line, below in config.items()}


def _kind(line: str) -> object:
    """A section of no known kind is a kind of its own."""
    return next((kind for kind in _KINDS if kind.match(line)), line)


def _order(running: Tree, wanted: Tree) -> list[object]:
    """A kind that the switch lacks goes where it usually stands, or else where `wanted` has it."""
    order: list[object] = [None, *dict.fromkeys(map(_kind, running))]
    for guide in (_KINDS, dict.fromkeys(map(_kind, wanted))):
        for earlier, kind in itertools.pairwise([None, *guide]):
            if kind not in order:
                order.insert(order.index(earlier) + 1, kind)
    return order


def _arranged(config: Tree, running: Tree, lead: str) -> Tree:
    places = {line: index for index, line in enumerate(running)}
    return {
        line: _arranged(config[line], running.get(line, {}), f"{lead}{line} ")
        for line in _in_order(list(config), places, lead)
    }


def _in_order(lines: list[str], places: dict[str, int], lead: str) -> list[str]:
    """Lines that the switch already has keep their places, unless their order is itself a setting."""
    if all(line in places and not DIALECT.ordered.match(lead + line) for line in lines):
        return sorted(lines, key=places.__getitem__)
    if lead:
        return lines
    if all(entries := [_ENTRY.match(line) for line in lines]):
        keys = {entry.string: (entry[1], int(entry[2])) for entry in entries if entry}
        return sorted(lines, key=keys.__getitem__)
    if lines[0].startswith("interface "):
        return sorted(lines, key=lambda line: [int(number) for number in re.findall(r"\d+", line)])
    if lines[0].startswith(("vrf context ", "ip access-list ", "ipv6 access-list ")):
        return sorted(lines)
    if lines[0].startswith("username "):
        return sorted(
            lines, key=lambda line: (line.split()[1] != "admin", line.split()[1], "password" not in line)
        )
    return lines


def with_encoded_keys(config: str) -> str:
    """Clear-text keys in the reversible form that NX-OS prints."""
    config = re.sub(r"(?m)^( +password) 0 (\S+)$", lambda line: f"{line[1]} 7 {type_7(line[2])}", config)
    return re.sub(
        r"(?m)^((?:tacacs|radius)-server .*\bkey) 0 (\S+)",
        lambda line: f'{line[1]} 7 "{server_key(line[2])}"',
        config,
    )


def type_7(clear: str) -> str:
    return "00" + "".join(f"{ord(a) ^ ord(b):02X}" for a, b in zip(clear, itertools.cycle(_TYPE_7)))


def server_key(clear: str) -> str:
    def shifted(character: str, shift: int) -> str:
        for letters in (string.ascii_lowercase, string.ascii_uppercase):
            if character in letters:
                return letters[(letters.index(character) + shift) % 26]
        return character

    return "".join(map(shifted, clear, itertools.cycle(_SERVER_SHIFTS)))
