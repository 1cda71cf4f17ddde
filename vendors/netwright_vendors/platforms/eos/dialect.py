"""How EOS prints what it was given."""

import itertools
import math
import re

from netwright_vendors.api.asns import plain_asns
from netwright_vendors.formats.text.canonical import URL_PASSWORD, Dialect, any_of
from netwright_vendors.formats.text.indented import SINGLE, numbers, respelled
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.eos import acl_names, impacts

_ONE_LINE_PREFIX_LIST = re.compile(r"(ip(?:v6)? prefix-list \S+) (seq .*)")
_INTERFACE_NEIGHBOR = re.compile(
    r"neighbor interface ((?:(?:Et|Ethernet|(?<=,))\d++(?:[/-]\d++)*+,?)++) (.*)"
)
_MOST_PORTS = 4096
_SPEEDS = {
    f"speed forced {old}full": f"speed {new}"
    for old, new in (("10000", "10g"), ("25g", "25g"), ("40g", "40g"), ("50g", "50g-2"), ("100g", "100g-4"))
}
_HAS_ASN = re.compile(r"neighbor \S+ local-as |bgp listen range ")
_LARGE = re.compile(
    r"(set large-community|ip large-community-list \S+ (?:permit|deny)) ([\d.: ]+?)( additive)?"
)


def _spell(line: str) -> str:
    if line.startswith("maximum-paths "):
        return re.sub(r"^(maximum-paths (\d+)) ecmp \2$", r"\1", line)
    if line.startswith("speed forced "):
        return _SPEEDS.get(line, line)
    if line.startswith("random-detect "):
        return line.removesuffix(" weight 0")
    if line.startswith("uc-tx-queue "):  # The chip decides which of the two keywords a switch has.
        return line.removeprefix("uc-")
    if line.startswith("priority-flow-control pause watchdog default "):
        return re.sub(r"\.0+$|(\.\d*[1-9])0+$", r"\1", line)
    if line.startswith("username "):
        return line.replace(" privilege 1 ", " ").replace(" sshkey ", " ssh-key ")
    if large := _LARGE.fullmatch(line):
        return f"{large[1]} {' '.join(sorted(plain_asns(large[2]).split()))}{large[3] or ''}"
    if _HAS_ASN.match(line):
        return plain_asns(line)
    return line


def management_ports(config: Tree) -> list[str]:
    """Their sections. A switch that has only one calls it `Management1` or, as cEOS does, `Management0`."""
    return [line for line in config if line.startswith("interface Management")]


def _respell(config: Tree) -> Tree:
    result = respelled(config, _spell)
    if len(management := management_ports(result)) == 1:
        result["interface Management1"] = result.pop(management[0])
    for line in list(result):
        if rule := _ONE_LINE_PREFIX_LIST.fullmatch(line):
            del result[line]
            result[rule[1]] = {**result.get(rule[1], {}), rule[2]: {}}
        elif line.startswith(("router bgp ", "interface Vxlan")):
            result[line] = _unfolded(result[line])
        elif line.startswith(("ip access-list ", "ipv6 access-list ")):
            result[line] = {acl_names.acl_rule(entry): below for entry, below in result[line].items()}
        elif line.startswith("vlan "):
            result |= dict.fromkeys(_members(line), result.pop(line))
    return result


def _unfolded(section: Tree) -> Tree:
    return {each: _unfolded(below) for line, below in section.items() for each in _members(line)}


def _members(line: str) -> list[str]:
    """EOS folds VLANs and the members of a confederation into ranges, and some releases fold ports too."""
    if line.startswith("route-target both "):
        return [line.replace("both", way, 1) for way in ("import", "export")]
    if mapped := re.fullmatch(r"vxlan vlan ([\d,-]+) vni ([\d,-]+)", line):
        vlans, vnis = numbers(mapped[1]), numbers(mapped[2])
        pairs = zip(vlans, vnis, strict=True) if len(vlans) == len(vnis) else ()
        return [f"vxlan vlan {vlan} vni {vni}" for vlan, vni in pairs] or [line]
    if session := _INTERFACE_NEIGHBOR.fullmatch(line):
        return [f"neighbor interface Ethernet{port} {session[2]}" for port in ports_in(session[1])] or [line]
    found = re.fullmatch(r"(bgp confederation peers|vlan) ([\d, -]+)", line)
    return [f"{found[1]} {number}" for number in numbers(found[2])] or [line] if found else [line]


def ports_in(ranges: str) -> list[str]:
    """Those in `1-2,5/1,6/1-4` or `7/1-9/1`; none when it is not such a list."""
    found = []
    for member in re.sub(r"Et(?:hernet)?", "", ranges).split(","):
        member = re.sub(r"^(\d+)(/\d+)-(\d+)\2$", r"\1-\3\2", member)
        places = [numbers(place) for place in member.split("/")]
        if not 0 < math.prod(map(len, places)) <= _MOST_PORTS:
            return []
        found += ["/".join(map(str, port)) for port in itertools.product(*places)]
    return found


DIALECT = Dialect(
    respell=_respell,
    defaults=any_of(
        r"interface (?:Ethernet|Management)[\d/]+"
        r"(?: switchport| switchport mode access| switchport access vlan 1)?",
        r"interface Port-Channel\d+ switchport(?: mode access| access vlan 1)?",
        r"interface \S+ switchport trunk native vlan 1",
        r"interface [A-Za-z-]+[\d/.]+ (?:no shutdown|mtu 1500)",
        r"no aaa root",
        r"no enable password",
        r"no ip routing vrf \S+",
        r"no service interface inactive port-id allocation disabled",
        r"transceiver qsfp default-mode 4x10G",
        r"spanning-tree mode mstp",
        r"vlan 1",
        r"system l1(?: unsupported (?:speed|error-correction) action error)?",
        r"router multicast(?: ipv[46](?: software-forwarding kernel)?)?",
        r"management api http-commands protocol https",
        r"management ssh",
    ),
    ordered=re.compile(
        r"(ip as-path access-list \S+|ip \S*community-list (?:regexp )?\S+|(?:tacacs|radius)-server host"
        r"|aaa group server \S+ \S+ server|policy-map .*? class|traffic-policies traffic-policy \S+ match"
        r"|\S+ access-list (?:standard )?\S+(?= permit| deny)|event-handler \S+ action) (.+)"
    ),
    secret_hint=any_of("secret", "password", "key", "snmp-server", r"\$", "://", "authentication text"),
    secrets=[
        re.compile(
            r"\b(?:secret|password|key|key-string|authentication-key) (?P<form>(?:[057]|8a|sha512) )"
            r"(?P<value>(?!md5 |sha\d* )\S+)(?<! \*)"
        ),
        re.compile(r"\bkey(?: \d+|-id \d+)? (?:md5|sha\S*)(?: key)? (?P<form>(?:[07]|8a) )?(?P<value>\S+)"),
        re.compile(r"(?:\bneighbor \S+ password|\busername .* secret|-server .*\bkey) (?P<value>(?!\*)\S+)$"),
        re.compile(r"snmp-server community (?P<value>\S+)"),
        re.compile(r"snmp-server host .*version (?:1|2c) (?P<value>\S+)"),
        re.compile(r"snmp-server host \S+ (?:vrf \S+ )?+(?:traps |informs )?+(?P<value>(?!version )\S+)"),
        re.compile(r"auth[= ]key,(?P<value>\S+)"),  # of the CloudVision agent
        re.compile(r"\bauthentication text (?P<form>[07] )?(?P<value>\S+)"),
        URL_PASSWORD,
        re.compile(r"(?: auth (?:md5|sha\d*)| priv (?:aes\d*|des)) (?P<value>\S+)"),
        re.compile(r"(?P<value>\$\d\w?\$[^\s'\"]+)"),
    ],
    impacts=impacts.IMPACTS,
    subject=impacts.SUBJECT,
    removable=impacts.REMOVABLE,
    idle=impacts.idle,
    single=SINGLE,
    free_text=re.compile(r"(?:neighbor \S+ description|snmp-server (?:contact|location)) "),
)
