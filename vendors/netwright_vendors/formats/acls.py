"""An ACL's rules as single lines, for platforms whose entries take one value in each field."""

import itertools
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from netwright_compiler.gsc import Acl, AclRule, Family

# The ICMPv6 types that pass every ACL: router and neighbor solicitations and advertisements.
NEIGHBOR_DISCOVERY = (133, 134, 135, 136)


class Entry(NamedTuple):
    """A field that is empty or None matches anything."""

    action: Literal["permit", "deny"]
    protocol: int | None
    source: str
    source_ports: tuple[int, int] | None
    destination: str
    destination_ports: tuple[int, int] | None
    established: bool


def entries(acl: Acl, family: Family) -> Iterator[Entry]:
    """In order and each once, as switches refuse a repeat. The platform adds the final deny."""
    rules = (rule for rule in acl.rules if rule.family == family)
    return iter(dict.fromkeys(entry for rule in rules for entry in rule_entries(rule)))


def rule_entries(rule: AclRule) -> Iterator[Entry]:
    sources, destinations = (
        ["" if prefix.endswith("/0") else prefix for prefix in prefixes] or [""]
        for prefixes in (rule.sources, rule.destinations)
    )
    for fields in itertools.product(
        sources, rule.source_ports or [None], destinations, rule.destination_ports or [None]
    ):
        yield Entry(rule.action, rule.protocol, *fields, rule.established)


def entry_count(acl: Acl, family: Family) -> int:
    """At most this many entries, without making them."""
    return sum(
        math.prod(len(each) or 1 for each in (r.sources, r.source_ports, r.destinations, r.destination_ports))
        for r in acl.rules
        if r.family == family
    )
