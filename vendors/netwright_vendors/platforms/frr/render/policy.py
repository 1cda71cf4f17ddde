"""FRR's prefix, community and AS path lists, and route maps."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache

from netwright_compiler.gsc import Family, Gsc, Policy, PrefixRule, Term, family_of
from netwright_vendors.formats.matching import (
    announced,
    by_size,
    is_large,
    ordered_communities,
    path_patterns,
    removed_communities,
)
from netwright_vendors.formats.text import routemaps
from netwright_vendors.formats.text.routemaps import IP

_SIZES = ("", "large-")
WELL_KNOWN = {
    "65535:0": "graceful-shutdown",
    "65535:1": "accept-own",
    "65535:2": "route-filter-translated-v4",
    "65535:3": "route-filter-v4",
    "65535:4": "route-filter-translated-v6",
    "65535:5": "route-filter-v6",
    "65535:6": "llgr-stale",
    "65535:7": "no-llgr",
    "65535:8": "accept-own-nexthop",
    "65535:666": "blackhole",
    "65535:65281": "no-export",
    "65535:65282": "no-advertise",
    "65535:65283": "local-AS",
    "65535:65284": "no-peer",
    "0:0": "internet",
}


def lists(gsc: Gsc) -> Iterator[str]:
    for family, ip in IP.items():
        for prefixes in gsc.prefix_lists:
            rules = (_prefix_rule(rule) for rule in prefixes.rules if family_of(rule.prefix) == family)
            yield from _numbered(f"{ip} prefix-list {prefixes.name}", rules)
    # FRR matches against the path as it prints it, with a confederation's part in parentheses.
    ends = {"first": r"^\(?{}_", "origin": r"_{}\)?$"} if gsc.bgp and gsc.bgp.confederation else {}
    for paths in gsc.as_path_lists:
        yield from _numbered(f"bgp as-path access-list {paths.name}", path_patterns(paths, **ends))
    communities = {each.name: each.communities for each in gsc.community_lists}
    for policy in gsc.policies:
        for term in policy.terms:
            for removed in by_size(removed_communities(term)) if term.action == "permit" else ():
                if removed:
                    communities[content_name("strip", removed)] = removed
    for name, members in communities.items():
        # An entry that names several communities would need them all.
        size = "large-" if any(map(is_large, members)) else ""
        yield from _numbered(f"bgp {size}community-list standard {name}", _spelled(members))
    yield "!"


def _numbered(start: str, entries: Iterable[str]) -> Iterator[str]:
    # FRR refuses an entry that repeats another.
    for index, entry in enumerate(dict.fromkeys(entries), 1):
        yield f"{start} seq {5 * index} permit {entry}"


def _prefix_rule(rule: PrefixRule) -> str:
    length = int(rule.prefix.rpartition("/")[2])
    low, high = rule.lengths or (length, length)
    at_least = f" ge {low}" if low > length else ""
    at_most = f" le {high}" if high > length else ""
    return f"{rule.prefix}{at_least}{at_most}"


def route_maps(gsc: Gsc) -> Iterator[str]:
    families = {each.name: sorted({family_of(r.prefix) for r in each.rules}) for each in gsc.prefix_lists}
    large = {each.name for each in gsc.community_lists if any(map(is_large, each.communities))}
    for policy in gsc.policies:
        entries = list(_entries(policy, families, large, gsc.bgp.asn if gsc.bgp else 0))
        yield from entries or [f"route-map {policy.name} deny 10", "exit", "!"]
    tags = (each.communities for each in announced(gsc.bgp)) if gsc.bgp else ()
    for name, communities in {content_name("tag", each): each for each in tags if each}.items():
        yield f"route-map {name} permit 10"
        yield from (*(f" {line}" for line in _set_communities(communities)), "exit", "!")


def _entries(
    policy: Policy, families: Mapping[str, list[Family]], large: Collection[str], asn: int
) -> Iterator[str]:
    for index, term in enumerate(policy.terms, 1):
        # All matches of one entry must hold, so each family of a prefix list needs an entry of its own.
        wanted: Iterable[Family] = families.get(term.prefixes, IP) if term.prefixes else [4]
        for offset, family in enumerate(wanted):
            body = _body(
                term, family, term.communities in large, (term.prepend_as or asn) if term.prepend else 0
            )
            yield f"route-map {policy.name} {term.action} {10 * index + offset}\n {body}\nexit\n!"


@lru_cache(4096)
def _body(term: Term, family: Family, large: bool, asn: int) -> str:
    actions = _actions(term, asn) if term.action == "permit" else ()
    matches = routemaps.matches(term, family, frozenset([term.communities] if large else []))
    return "\n ".join([f"description {term.name}", *matches, *actions])


def _actions(term: Term, asn: int) -> Iterator[str]:
    if term.prepend and asn:
        yield "set as-path prepend" + f" {term.prepend_as or asn}" * term.prepend
    for size, removed in zip(_SIZES, by_size(removed_communities(term)), strict=True):
        if removed:
            yield f"set {size}comm-list {content_name('strip', removed)} delete"
    yield from (f"{line} additive" for line in _set_communities(term.add_communities))
    yield from routemaps.metrics(term)


def _set_communities(communities: Iterable[str]) -> Iterator[str]:
    for size, members in zip(_SIZES, by_size(communities), strict=True):
        if members:
            yield f"set {size}community {' '.join(_spelled(members))}"


def _spelled(communities: Iterable[str]) -> list[str]:
    return [WELL_KNOWN.get(each, each) for each in ordered_communities(communities)]


def content_name(purpose: str, communities: Iterable[str]) -> str:
    """A name made from the content, so that the object is shared and never has to be edited."""
    text = "_".join(ordered_communities(communities)).replace(":", "-")
    return f"nw-{purpose}-{text if len(text) <= 24 else hashlib.sha256(text.encode()).hexdigest()[:12]}"
