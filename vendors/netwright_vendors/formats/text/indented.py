"""What EOS and NX-OS share beyond the notation: spellings, commands that are not config, management."""

import re
from collections.abc import Callable, Iterator, Mapping

from netwright_compiler.gsc import Family
from netwright_vendors.api.asns import plain_asns
from netwright_vendors.api.survey import Naming, Survey, gather
from netwright_vendors.formats.text.canonical import WELL_KNOWN_COMMUNITIES
from netwright_vendors.formats.text.tree import Tree, merge, parse_indented, paths
from netwright_vendors.onbox import outlines

# These act at once, outside any session or checkpoint, so no rollback would undo them.
_COMMAND = re.compile(
    r"^[ \t]*(end|exit|abort|commit|conf|configure|rollback|checkpoint"
    r"|reload|write|copy|delete|bash|run|do|show"
    r"|clear)(?= |$)",
    re.MULTILINE,
)
_ANY = {4: "0.0.0.0/0", 6: "::/0"}
_HAS_ASN = ("router bgp ", "remote-as ", "bgp confederation ", "confederation ", "set as-path prepend ")
_NAMING = Naming(r"[Ll]oopback\d+", r"Management\S+|mgmt0", r"Vlan\d+")


SINGLE = re.compile(
    r"((?:.* )?(?:mtu|speed|fec|description|hostname|router-id"
    r"|maximum-paths(?: ibgp)?+|remote-as|timers(?! bgp)"
    r"|maximum-(?:accepted-routes|routes|prefix)"
    r"|local-preference|switchport access vlan|router bgp(?= \S+$))) "
)


def numbers(ranges: str) -> list[int]:
    """Those in `1-3,7 9`; none when it is not such a list."""
    parts = [part.split("-") for part in re.split(r"[, ]+", ranges.strip())]
    if not all(all(ends) and int(ends[-1]) - int(ends[0]) < 65536 for ends in parts):
        return []
    return [number for ends in parts for number in range(int(ends[0]), int(ends[-1]) + 1)]


def snippet_errors(text: str) -> Iterator[str]:
    lines = [line for *_, line in outlines.paths(parse_indented(text)) if "\n" not in line]
    # The parser drops `end`, which in a snippet would send the lines after it to the switch as commands.
    found = _COMMAND.findall("\n".join(lines)) + re.findall(r"(?m)^[ \t]*(end)[ \t]*$", text)
    for command in dict.fromkeys(found):
        yield f"`{command}` is a command, not configuration"
    if any(re.fullmatch(r"banner (login|motd|exec)( .*)?", line) and not _closed(line) for line in lines):
        yield "a banner is never closed"
    if text.lstrip("\n")[:1] in (" ", "\t"):
        yield "its first line is indented; start with the section that the line belongs to"


def _closed(banner: str) -> bool:
    body = " ".join(banner.split()[2:])
    return len(body) > 1 and body[0] == body[-1]


def respelled(config: Tree, spell: Callable[[str], str]) -> Tree:
    result: Tree = {}
    for written, children in config.items():
        line = written
        if "community" in line:
            line = _numeric_communities(line)
        elif line.startswith(_HAS_ASN) or (line.startswith("neighbor ") and " remote-as " in line):
            line = plain_asns(line)
        line = spell(line)
        below = respelled(children, spell) if children else children
        result[line] = merge(result[line], below) if line in result else below
    return result


def _numeric_communities(line: str) -> str:
    found = re.fullmatch(
        r"(set community|ip community-list .*? (?:permit|deny)) ([\w: -]+?)( additive)?", line
    )
    if not found or found[2].startswith("community-list"):
        return line
    values = sorted(WELL_KNOWN_COMMUNITIES.get(value.lower(), value) for value in found[2].split())
    return f"{found[1]} {' '.join(values)}{found[3] or ''}"


def serving_interfaces(config: Tree, address: str, management_port: str) -> set[tuple[str, str]]:
    """Each enabled interface that holds `address`, as its VRF and the address with its length."""
    held = {
        (header, _vrf(lines), line.split()[2])
        for header, lines in config.items()
        if header.startswith("interface ") and "shutdown" not in lines
        for line in lines
        if line.startswith(("ip address ", "ipv6 address "))
    }
    exact = {(vrf, value) for _, vrf, value in held if value.partition("/")[0] == address}
    # A name, or an address from DHCP or behind NAT, cannot be found in the text.
    return exact or {(vrf, value) for header, vrf, value in held if header.startswith(management_port)}


def permitted(acls: Mapping[Family, Tree], entry: str) -> list[str]:
    """The sources that ACLs permit before they first deny. `entry` is a permit's form, with a group for it.

    Empty if anything else comes that early, as it might let in whoever the others leave out.
    """
    sources = []
    for family, acl in acls.items():
        rules = [line.partition(" ") for line in acl]
        if not rules or not all(number.isdecimal() for number, _, _ in rules):
            return []
        for _, _, rule in sorted(rules, key=lambda each: int(each[0])):
            if rule.startswith("deny "):
                break
            if not (found := re.fullmatch(entry, rule)):
                return []
            sources.append(_ANY[family] if found[1] == "any" else found[1])
    return sources


def _vrf(lines: Tree) -> str:
    return next((line.split()[-1] for line in lines if line.startswith("vrf ")), "default")


def logins(config: Tree) -> set[str]:
    """The local users with a password, which the API needs, and `aaa` when servers check logins."""
    users = (
        re.match(r"username (\S+) .*(?:secret (?!\*)|password (?!5 !)|nopassword)", line) for line in config
    )
    found = {user[1] for user in users if user}
    remote = any(re.match(r"aaa authentication login default .*group", line) for line in paths(config))
    return found | {"aaa"} if remote else found


def survey(config: Tree) -> Survey:
    """A tenant's addresses are its own, and are left out."""
    tenants = {
        header
        for header, lines in config.items()
        if header.startswith("interface ")
        and _vrf(lines) != "default"
        and not re.fullmatch(_NAMING.management, header.split()[1])
    }
    lines = "\n".join(paths({header: lines for header, lines in config.items() if header not in tenants}))
    asn = re.search(r"(?m)^router bgp ([\d.]+)$", lines)
    addresses = re.findall(r"(?m)^interface (\S+) ip(?:v6)? address (?:virtual )?(\S+)", lines)
    discards = re.findall(r"(?m)^ip(?:v6)? route (\S+/\d+) Null0", lines)
    return gather(asn[1] if asn else "", addresses, discards, _NAMING)
