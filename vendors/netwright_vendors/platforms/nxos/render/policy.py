"""NX-OS prefix, community and AS path lists, and route maps."""

import functools
from collections.abc import Iterator, Sequence

from netwright_compiler.gsc import AsPathList, Family, Term
from netwright_vendors.formats.matching import ordered_communities, path_patterns, removed_communities
from netwright_vendors.formats.text import routemaps
from netwright_vendors.formats.text.routemaps import FINAL_DENY, IP, Policies

_EXTENDED = "netwright-extended"
# NX-OS prints these by name, in this order, after the others.
_WELL_KNOWN = {
    "65535:65283": "local-AS",
    "65535:65282": "no-advertise",
    "65535:65281": "no-export",
    "65535:0": "graceful-shutdown",
}


@functools.lru_cache(256)
def render(rules: Policies, tunnels: Family) -> str:
    """`tunnels` is the family of EVPN's next hops."""
    every = [f'ip extcommunity-list expanded {_EXTENDED} seq 10 permit ".*"'] if rules.from_tenants else []
    lines = (*_lists(rules), *every, *_partners(rules), *_route_maps(rules, tunnels))
    maps = (*routemaps.own_route_maps(rules, "  "), *routemaps.tag_maps(rules, "  "))
    return "".join((*(f"{line}\n" for line in lines), *maps))


def _partners(rules: Policies) -> Iterator[str]:
    """An entry has the number of its target, so that a new partner moves no other."""
    for vrf, targets in rules.partners:
        for number, target in sorted((int(each.partition(":")[2]), each) for each in targets):
            yield f"ip extcommunity-list standard {routemaps.own_routes(vrf)} seq {number} permit rt {target}"


def _lists(rules: Policies) -> Iterator[str]:
    for family in (4, 6):
        for prefixes in rules.prefix_lists:
            for n, rule in enumerate(routemaps.rules_of(prefixes, family), 1):
                match = routemaps.prefix_match(rule)
                yield f"{IP[family]} prefix-list {prefixes.name} seq {n * 10} permit {match}"
    for paths in rules.as_path_lists:
        for n, pattern in enumerate(_path_patterns(paths, rules.dotted), 1):
            yield f'ip as-path access-list {paths.name} seq {n * 10} permit "{pattern}"'
    for name, communities in routemaps.community_lists(rules).items():
        for n, community in enumerate(communities, 1):
            yield f"ip community-list standard {name} seq {n * 10} permit {_spelled([community])}"


def _spelled(communities: Sequence[str]) -> str:
    numbers = [each for each in ordered_communities(communities) if each not in _WELL_KNOWN]
    return " ".join([*numbers, *(name for each, name in _WELL_KNOWN.items() if each in communities)])


def _path_patterns(paths: AsPathList, dotted: bool) -> list[str]:
    """Cisco does not say which form NX-OS matches once it shows AS numbers dotted, so a list has both."""
    patterns = path_patterns(paths)
    for pattern in tuple(patterns) if dotted else ():
        high, low = divmod(int(pattern[1:-1]), 2**16)
        if high:
            patterns.append(f"{pattern[0]}{high}[.]{low}{pattern[-1]}")
    return patterns


def _route_maps(rules: Policies, tunnels: Family) -> Iterator[str]:
    for name, each, family in routemaps.named_maps(rules):
        for sequence, term in routemaps.clauses(rules, each.terms, family):
            yield f"route-map {name} {term.action} {sequence}"
            yield from (f"  {line}" for line in _clause(term, family, rules))
            # A route target from a tenant's peer could take its route into another tenant's VRF.
            if each.name in rules.from_tenants and term.action == "permit":
                yield f"  set extcomm-list {_EXTENDED} delete"
            if each is rules.evpn and term.action == "permit":
                yield f"  set {IP[tunnels]} next-hop unchanged"
        yield f"route-map {name} deny {FINAL_DENY}"


def _clause(term: Term, family: Family, rules: Policies) -> Iterator[str]:
    yield from (f"description {term.name}", *routemaps.matches(term, family))
    if term.action == "permit":
        if term.prepend:
            yield "set as-path prepend" + f" {term.prepend_as or rules.asn}" * term.prepend
        if removed := removed_communities(term):
            yield f"set comm-list {routemaps.set_name('strip', removed)} delete"
        if term.add_communities:
            yield f"set community {_spelled(term.add_communities)} additive"
        yield from routemaps.metrics(term)
