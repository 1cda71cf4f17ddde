"""How Junos prints what it was given, and what changing each statement disturbs.

Junos folds some sections onto one line and not others, so the canonical form is flat: a statement with all
its parents, as `display set` has it.
"""

import re
from collections.abc import Iterator

from netwright_vendors.api.asns import plain_asns
from netwright_vendors.api.platform import Impact
from netwright_vendors.formats.text.canonical import URL_PASSWORD, WELL_KNOWN_COMMUNITIES, Dialect, any_of
from netwright_vendors.formats.text.tree import Tree

_LIST_OF_ONE = re.compile(r"\[ (\S+) \]$")
_ASN = re.compile(r"\b(peer-as|local-as|autonomous-system|confederation) .*")
_MEMBERS = re.compile(r"(policy-options community \S+ members) \[? ?(.*?) ?\]?")
# Statements whose order counts inside a term, which is itself a member of an ordered list.
_SEQUENCE = re.compile(r"((?:groups \S+ )?policy-options .* (?:then community|route-filter \S+)) (.*)")
_PORTS = {"ssh": "22", "snmp": "161"}
_GROUP = r"protocols bgp group \S+"
_PORT = r"(?:[a-z]{2}-[\d/:]+|ae\d+)"
_TENANT = r"routing-instances (?!mgmt_junos |apply-groups)\S+"


def _flat(config: Tree, lead: str = "") -> Iterator[str]:
    for line, children in config.items():
        if children:
            yield from _flat(children, f"{lead}{line} ")
        else:
            yield lead + line


def _spell(line: str) -> str:
    line = _LIST_OF_ONE.sub(r"\1", line)
    if (
        line.startswith(("protocols bgp ", "routing-options ", "routing-instances "))
        and " description " not in line
    ):
        return _ASN.sub(lambda rest: plain_asns(rest[0]), line)
    if members := _MEMBERS.fullmatch(line):
        return " ".join(
            [members[1], *(WELL_KNOWN_COMMUNITIES.get(each, each) for each in members[2].split())]
        )
    if line.startswith("firewall ") and " destination-port " in line:
        head, _, ports = line.partition(" destination-port ")
        return " ".join([head, "destination-port", *(_PORTS.get(port, port) for port in ports.split())])
    return line


def _respell(config: Tree) -> Tree:
    lines: dict[str, list[str]] = {}
    for line in map(_spell, _flat(config)):
        if step := _SEQUENCE.fullmatch(line):
            lines.setdefault(step[1], []).append(step[2])
        else:
            lines.setdefault(line, [])
    return {f"{line} {', '.join(steps)}".rstrip(): {} for line, steps in lines.items()}


_VALUE = r'(?P<value>"(?:[^"\\]|\\.)*"|[^\s;]+)'

DIALECT = Dialect(
    respell=_respell,
    defaults=any_of(
        r"system login user \S+ uid \d+",  # the switch picks one when none is given
        r"system (?:services ssh port 22|services netconf ssh port 830)",
        r"interfaces \S+ ether-options fec fec119",  # Lanes above 25G always have this code.
    ),
    ordered=re.compile(
        r"((?:groups \S+ )?(?:policy-options policy-statement \S+ term"
        r"|firewall (?:family \S+ )?filter \S+ term"
        r"|system (?:name|tacplus|radius)-server|event-options policy)) (\S+)"
    ),
    secret_hint=any_of("secret", "password", "key", "snmp ", "certificates", r"\$", "://"),
    secrets=[
        re.compile(r'(?P<value>"\$\d\$[^"]*"|\$\d\$[^\s";]+)'),
        re.compile(
            r"(?<![\w-])(?<!user )(?<!policy-statement )(?<!announce )(?<!group )"  # A name may be any word.
            r"(?:encrypted-password|authentication-key|secret|simple-password|ascii-text|hexadecimal"
            r'|(?:authentication|privacy)-password|privacy-key|shared-secret) (?!"\*")' + _VALUE
        ),
        re.compile(r"\bsnmp (?:community|trap-group|v3 snmp-community \S+ community-name) " + _VALUE),
        re.compile(r"\bsecurity certificates local \S+ " + _VALUE),
        URL_PASSWORD,
    ],
    impacts=[
        (
            any_of("chassis maximum-ecmp", "system packet-forwarding-options", "chassis forwarding-options"),
            Impact.RELOAD,
        ),
        (
            any_of(
                r"(?:policy-options|snmp|firewall|forwarding-options dhcp-relay|protocols lldp) ",
                r"system (?:host-name|login|domain-name|authentication-order|syslog|ntp|services|\w+-server)",
                r"(?:routing-instances mgmt_junos |system management-instance)",
                r"protocols router-advertisement interface irb\.",
                r"class-of-service congestion-notification-profile \S+ pfc-watchdog",
                r"routing-options (?:rib \S+ )?(?:static|aggregate) ",
                r"interfaces (?:lo0 |\S+ (?:unit \d+ )?description |re0:mgmt-0 unit 0 family \S+ filter )",
                r"chassis aggregated-devices ethernet device-count ",
                r"interfaces \S+ unit \d+ (?:family \S+ filter |no-dhcp-flood)",
                # Untagged frames go by `native-vlan-id`, so this adds or removes only tagged VLANs.
                rf"interfaces {_PORT} unit 0 family ethernet-switching vlan members (?:\[ )?stretched\d",
                rf"{_TENANT} (?:vrf-import|vrf-export|forwarding-options dhcp-relay) ",
                rf"{_TENANT} routing-options (?:auto-export|router-id |(?:rib \S+ )?(?:static|aggregate) )",
                rf"{_TENANT} protocols bgp path-selection external-router-id",  # comes with its first session
                rf"(?:{_TENANT} )?{_GROUP} (?:import|export|description) ",
                rf"(?:{_TENANT} )?{_GROUP} family \S+ unicast accepted-prefix-limit ",
                # Not `export`: that moves a neighbor to another update group, which resets its session.
                rf"(?:{_TENANT} )?{_GROUP} neighbor \S+ (?:import|description) ",
            ),
            Impact.HITLESS,
        ),
        (
            any_of(
                rf"(?:{_TENANT} )?(?:protocols bgp |routing-options graceful-restart)",
                "routing-options (?:router-id|autonomous-system|confederation) ",
                "routing-options forwarding-table chained-composite-next-hop ",
            ),
            Impact.SESSION_RESET,
        ),
    ],
    subject=any_of(
        # A unit is one subject, whether a line configures it or puts it in an instance.
        rf"interfaces (irb|{_PORT}) unit ([1-9]\d*)",
        rf"(?:class-of-service )?interfaces ({_PORT}|irb|lo0|re\d:mgmt-\d)(?!\S)",
        rf"{_TENANT} interface (irb|{_PORT})\.(?:0|(\d+))$",
        rf"({_TENANT}) (vlans \S+|protocols evpn vni-options vni \d+)",
        rf"({_TENANT}) {_GROUP} (neighbor \S+|allow .*)",
        rf"({_TENANT}) ({_GROUP})",
        f"({_TENANT})",
        r"(vlans (?!apply-groups)\S+)",
        r"(protocols router-advertisement interface \S+)",
        rf"({_GROUP} neighbor \S+)",
        f"({_GROUP})",
    ),
    removable=any_of(
        _TENANT, rf"interfaces (?:irb|{_PORT}) unit [1-9]", "interfaces irb mtu ", r"interfaces ae\d"
    ),
    single=re.compile(
        r"(.*(?<![\w-])(?:mtu|speed|fec|description|host-name"
        r"|domain-name|router-id|hold-time|peer-as|accepted-prefix-limit maximum|class|native-vlan-id"
        r"|route-distinguisher|instance-type|service-type|system-id|local-as|local-address)) "
    ),
    unused_port=re.compile(
        rf"(?:class-of-service )?interfaces (?:et|xe|ge)-[\d/:]+ (?:(?P<shut>disable)|.*)"
        rf"|{_TENANT} interface (?:et|xe|ge)-\S+\.0"
    ),
    free_text=re.compile(
        rf'(?:[^"]* )?(?:description|snmp (?:contact|location)|login (?:message|announcement)) {_VALUE};?$'
    ),
)
