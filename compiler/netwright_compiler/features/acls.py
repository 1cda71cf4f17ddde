"""ACLs: named lists of rules, and the keys that bind them. `acl_bindings` puts them on interfaces."""

import re
from collections.abc import Iterator, Sequence
from ipaddress import collapse_addresses
from math import prod
from typing import Annotated, Literal

from netwright_compiler import gsc
from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.listing import some
from netwright_compiler.base.sources import Location
from netwright_compiler.gsc import Acl, Family
from netwright_compiler.gsc.packets import ICMP, ICMPV6, PROTOCOLS, TCP, UDP, RuleIndex, joined, members
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, Section, key

_MOST_SHADOWED = 20  # to report of one ACL, as showing that a rule is shadowed is what takes time


def _name(text: str) -> str:
    """Short and without dots, because a copy for one interface adds a dot and more."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,23}", text, re.IGNORECASE | re.ASCII):
        raise ValueError(text)
    return text.lower()


def _protocol(text: str) -> int:
    return PROTOCOLS.get(text.lower()) or int(v.whole(1, 255).parse(text))


def _ports(text: str) -> tuple[int, int]:
    first, dash, last = (part.strip() for part in text.partition("-"))
    low, high = map(v.whole(0, 65_535).parse, (first, last if dash else first))
    if low > high:
        raise v.Misread("the range runs backwards", f"write {high}-{low}")
    return low, high


AclName = Annotated[str, v.Kind("a name of up to 24 letters, digits and hyphens", "from-hosts", _name)]
Protocol = Annotated[
    int, v.Kind("a protocol's name, or its number from 1 to 255", "tcp", _protocol, ("string", "integer"))
]
Ports = Annotated[
    tuple[int, int], v.Kind("a port, or a range of ports", "443 or 8000-8080", _ports, ("string", "integer"))
]


class AclRule(Section):
    name: AclName = key("By default, `rule` and its position.", "")
    action: Literal["permit", "deny"] = key("What happens to a packet that matches.", "permit")
    protocol: tuple[Protocol, ...] = key("Such as `tcp`, `udp`, `icmp` or 47; by default any.", ())
    sources: tuple[v.Prefix, ...] = key("By default, any address.", ())
    destinations: tuple[v.Prefix, ...] = key("By default, any address.", ())
    ports: tuple[Ports, ...] = key("Destination ports of TCP or UDP.", ())
    source_ports: tuple[Ports, ...] = key("Source ports of TCP or UDP.", ())
    established: v.Flag = key("Matches only TCP packets that have ACK or RST set.", False)


class Filtering(Keys):
    acl_in: AclName = key("The ACL on what the switch receives from there, or `none`.", "")
    acl_out: AclName = key("The ACL on what the switch sends there, or `none`.", "")


class VlanFiltering(Keys):
    vlan_acl_in: AclName = key("The ACL on what is routed out of the hosts' VLAN, or `none`.", "")
    vlan_acl_out: AclName = key("The ACL on what is routed into the hosts' VLAN, or `none`.", "")


def check_rule(rule: AclRule, problems: Problems) -> None:
    for name in ("protocol", "sources", "destinations", "ports", "source_ports"):
        # A parameter that came out empty must not widen a rule to every packet.
        if rule.node.get(name) and not getattr(rule, name) and not rule.misread(name):
            problems.add("bad-value", f"`{name}` is empty", rule.where(name), "to match any, leave it out")
    for name, allowed in (("ports", {TCP, UDP}), ("source_ports", {TCP, UDP}), ("established", {TCP})):
        if getattr(rule, name) and not ({*rule.protocol} or {0}) <= allowed and not rule.misread("protocol"):
            message = f"only {'TCP and UDP have' if UDP in allowed else 'TCP has'} `{name}`"
            problems.add("bad-value", message, rule.where(name), "give the rule `protocol: tcp`")
    families = _families(rule)
    for name in ("sources", "destinations"):
        for index, prefix in enumerate(getattr(rule, name)):
            if prefix.version not in families:
                message = (
                    f"the rest of the rule matches no IPv{prefix.version} packet, so {prefix} never does"
                )
                help = "give `sources` and `destinations` the same families, or write a rule for each"
                problems.add("bad-value", message, rule.where(name, index), help)


def _families(rule: AclRule) -> list[Family]:
    sides = [{prefix.version for prefix in side} for side in (rule.sources, rule.destinations) if side]
    both: tuple[Family, ...] = (6,) if rule.protocol == (ICMPV6,) else (4, 6)
    return [family for family in both if all(family in side for side in sides)]


def _parts(label: str, rule: AclRule) -> Iterator[gsc.AclRule]:
    """One for each family and protocol."""
    for family in _families(rule):
        sources, destinations = (
            tuple(map(str, collapse_addresses(each for each in side if each.version == family)))  # type: ignore[type-var]
            for side in (rule.sources, rule.destinations)
        )
        numbers = {ICMPV6 if (each, family) == (ICMP, 6) else each for each in rule.protocol}
        protocols: Sequence[int | None] = sorted(numbers - {ICMPV6} if family == 4 else numbers)
        for protocol in protocols if rule.protocol else [None]:
            name = f"{label}.{protocol}" if protocols[1:] else label
            ports = joined(rule.source_ports), joined(rule.ports)
            yield gsc.AclRule(
                name, rule.action, family, protocol, sources, destinations, *ports, rule.established
            )


def compile_acl(name: str, rules: Sequence[AclRule], at: Location, problems: Problems) -> Acl:
    """Reports shadowed rules. Of a rule that is shadowed in only one family or protocol, the rest is kept."""
    labelled: dict[str, AclRule] = {}
    for position, rule in enumerate(rules, 1):
        if (first := labelled.setdefault(label := rule.name or f"rule{position}", rule)) is not rule:
            message = f"`{name}` has a second rule named `{label}`; the first is at {first.at}"
            problems.add("duplicate-name", message, rule.at, "rename one")
    parts = [(label, part) for label, rule in labelled.items() for part in _parts(label, rule)]
    lists = ((p.sources, p.destinations, p.source_ports, p.destination_ports) for _, p in parts)
    entries = sum(prod(len(each) or 1 for each in fields) for fields in lists)
    problems.limit(entries, limits.ACL_ENTRIES, f"entries in `{name}`", at, "use fewer, shorter prefixes")

    index, kept, shadowed = RuleIndex([part for _, part in parts]), 0, 0
    positions: dict[str, list[int]] = {label: [] for label in labelled}
    for position, (label, _) in enumerate(parts):
        positions[label].append(position)
    for label, own in positions.items():
        live = sum(1 << each for each in own if index.unmatched(index.boxes[each], kept))
        if not live and (shadowed := shadowed + 1) > _MOST_SHADOWED:
            break
        if not live:
            over = (parts[n][0] for each in own for n in members(index.overlapping(index.boxes[each]) & kept))
            _report_shadowed(name, label, list(dict.fromkeys(over)), labelled, problems)
        kept |= live
    return Acl(name, tuple(parts[position][1] for position in members(kept)))


def _report_shadowed(
    acl: str, label: str, earlier: Sequence[str], rules: dict[str, AclRule], problems: Problems
) -> None:
    places = some([f"`{each}` (line {rules[each].at.line})" for each in earlier])
    message = f"the rule `{label}` of `{acl}` never applies, because {places} "
    message += "together match all its packets first" if earlier[1:] else "matches all its packets first"
    opposed = next((each for each in earlier if rules[each].action != rules[label].action), None)
    help = f"move it ahead of `{opposed}`, or remove it" if opposed else "remove it, as it changes nothing"
    problems.add("shadowed-rule", message, rules[label].at, help)
