"""Policy as route maps, in what EOS and NX-OS spell alike.

Each family gets a map of its own, because vendors disagree on whether a clause that matches an IPv4 prefix
list applies to an IPv6 route.
"""

import functools
import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from netwright_compiler.gsc import (
    Aggregate,
    AsPathList,
    Bgp,
    CommunityList,
    Family,
    Gsc,
    Origin,
    Policy,
    PrefixList,
    PrefixRule,
    Term,
    family_of,
)
from netwright_vendors.formats import evpn
from netwright_vendors.formats.matching import (
    announced,
    by_size,
    is_large,
    length_range,
    ordered_communities,
    path_patterns,
    removed_communities,
    tenants_imports,
)

IP: dict[Family, str] = {4: "ip", 6: "ipv6"}
FINAL_DENY = 60000
_PREFIXES = {4: "ip address prefix-list", 6: "ipv6 address prefix-list"}
_ANNOUNCING = {Origin: ("network", "route-map"), Aggregate: ("aggregate-address", "attribute-map")}


class Policies(NamedTuple):
    """All that decides a switch's lists and route maps. The switches of a role mostly share it."""

    policies: tuple[Policy, ...]
    prefix_lists: tuple[PrefixList, ...]
    community_lists: tuple[CommunityList, ...]
    as_path_lists: tuple[AsPathList, ...]
    families: tuple[Family, ...]
    tags: tuple[tuple[str, ...], ...]  # the communities of origins and aggregates
    asn: int  # 0 unless a term prepends it
    dotted: bool
    evpn: Policy | None = None  # for EVPN sessions; it is one map, as it names no prefix list
    from_tenants: frozenset[str] = frozenset()  # the policies that must remove extended communities
    partners: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each VRF that imports others, and their targets

    @property
    def large(self) -> frozenset[str]:
        """The names of the lists of large communities."""
        return frozenset(each.name for each in self.community_lists if any(map(is_large, each.communities)))


def policies_of(gsc: Gsc) -> Policies:
    lists = (gsc.policies, gsc.prefix_lists, gsc.community_lists)
    if not (bgp := gsc.bgp):
        return Policies(*lists, gsc.as_path_lists, (), (), 0, False)
    tags = tuple(dict.fromkeys(each.communities for each in announced(bgp) if each.communities))
    overlay, paths = evpn.export_policy(gsc) or (None, ())
    prepends = any(term.prepend for policy in (*gsc.policies, overlay) if policy for term in policy.terms)
    asn = bgp.asn if prepends else 0
    imports = tenants_imports(bgp) if gsc.vrfs else frozenset()
    targets = {vrf.name: vrf.vni.export_targets for vrf in gsc.vrfs}
    partners = tuple(
        (vrf.name, tuple(each for name in vrf.imports for each in targets[name]))
        for vrf in gsc.vrfs
        if vrf.imports
    )
    paths = gsc.as_path_lists + paths
    return Policies(*lists, paths, families(bgp), tags, asn, bgp.dotted, overlay, imports, partners)


def own_routes(vrf: str) -> str:
    """The name of a VRF's export map, and of the list of its partners' route targets."""
    return f"netwright-own-{vrf}"


def own_route_maps(rules: Policies, indent: str) -> Iterator[str]:
    """A partner's route that a VRF exported again would reach the VRF's other partners."""
    for name in (own_routes(vrf) for vrf, _ in rules.partners):
        yield from (
            f"route-map {name} deny 10\n{indent}match extcommunity {name}\n",
            f"route-map {name} permit 20\n",
        )


def named_maps(rules: Policies) -> Iterator[tuple[str, Policy, Family]]:
    """Each route map's name, with its policy and the family of the prefix lists that it matches."""
    for policy in rules.policies:
        yield from ((f"{policy.name}-v{family}", policy, family) for family in rules.families)
    if rules.evpn:
        yield rules.evpn.name, rules.evpn, 4


def families(bgp: Bgp) -> tuple[Family, ...]:
    addresses = "".join([each.address for each in bgp.neighbors] + [r.prefix for r in bgp.listen_ranges])
    marks: dict[Family, str] = {4: ".", 6: ":"}
    return tuple(family for family, mark in marks.items() if family in bgp.families or mark in addresses)


def clauses(rules: Policies, terms: Sequence[Term], family: Family) -> Iterator[tuple[int, Term]]:
    """Each term that can apply to `family`, with its sequence number. An empty list matches nothing."""
    for position, term in enumerate(terms, 1):
        if not (
            any(each.name == term.prefixes and not rules_of(each, family) for each in rules.prefix_lists)
            or any(each.name == term.communities and not each.communities for each in rules.community_lists)
            or any(each.name == term.as_paths and not path_patterns(each) for each in rules.as_path_lists)
        ):
            yield position * 10, term


def matches(term: Term, family: Family, large: Collection[str] = ()) -> list[str]:
    """`large` names the lists of large communities."""
    community = "large-community" if term.communities in large else "community"
    lists = (("as-path", term.as_paths), (community, term.communities), (_PREFIXES[family], term.prefixes))
    return [f"match {kind} {name}" for kind, name in lists if name]


def metrics(term: Term) -> list[str]:
    values = (("local-preference", term.local_preference), ("metric", term.med))
    return [f"set {attribute} {value}" for attribute, value in values if value is not None]


def rules_of(prefixes: PrefixList, family: Family) -> list[PrefixRule]:
    return [rule for rule in prefixes.rules if family_of(rule.prefix) == family]


def prefix_match(rule: PrefixRule) -> str:
    own, low, high, most = length_range(rule)
    if high == own:
        return rule.prefix
    if low == high:
        return f"{rule.prefix} eq {low}"
    if low == own:
        return f"{rule.prefix} le {high}"
    return f"{rule.prefix} ge {low}" + (f" le {high}" if high < most else "")


def in_order(communities: Sequence[str]) -> str:
    return " ".join(ordered_communities(communities))


@functools.lru_cache(1024)
def set_name(verb: str, communities: tuple[str, ...]) -> str:
    """Named by content, so that a map or list which is in use never changes its meaning."""
    return f"{verb}-{hashlib.sha256(in_order(communities).encode()).hexdigest()[:8]}"


def tag_maps(rules: Policies, indent: str) -> Iterator[str]:
    """The maps that put communities on origins and aggregates."""
    for name, communities in {set_name("tag", each): in_order(each) for each in rules.tags}.items():
        yield f"route-map {name} permit 10\n{indent}set community {communities}\n"


def community_lists(rules: Policies, *, large: bool = False) -> dict[str, Sequence[str]]:
    """The GSC's own of one size, and one for each set of that size that a term removes."""
    terms = (term for policy in rules.policies for term in policy.terms)
    removed = (by_size(removed_communities(term))[large] for term in terms)
    names = rules.large
    return {
        each.name: each.communities for each in rules.community_lists if (each.name in names) == large
    } | {set_name("strip", communities): sorted(communities) for communities in removed if communities}


def bindings(inward: str, outward: str, family: Family) -> list[str]:
    return [f"route-map {name}-v{family} {way}" for name, way in ((inward, "in"), (outward, "out")) if name]


def announcements(routes: Sequence[Origin | Aggregate], family: Family) -> Iterator[str]:
    for each in routes:
        if family_of(each.prefix) == family:
            command, keyword = _ANNOUNCING[type(each)]
            tagging = f" {keyword} {set_name('tag', each.communities)}" if each.communities else ""
            yield f"{command} {each.prefix}{tagging}"


def address_lines(addresses: Sequence[str], indent: str) -> str:
    lines = ""
    secondary = ""
    for address in addresses:
        if ":" in address:
            lines += f"{indent}ipv6 address {address}\n"
        else:
            lines += f"{indent}ip address {address}{secondary}\n"
            secondary = " secondary"
    return lines
