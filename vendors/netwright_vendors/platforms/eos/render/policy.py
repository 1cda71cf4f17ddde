"""EOS prefix, community and AS path lists, and route maps."""

import functools
from collections.abc import Iterator

from netwright_compiler.gsc import Bgp, Term
from netwright_vendors.formats.matching import by_size, path_patterns, removed_communities
from netwright_vendors.formats.text import routemaps
from netwright_vendors.formats.text.routemaps import FINAL_DENY, IP, Policies
from netwright_vendors.platforms.eos.ranges import LAST_SEQUENCE

_KINDS = ("community", "large-community")  # in the order of `by_size`


@functools.lru_cache(256)
def render(rules: Policies) -> tuple[str, str]:
    """The lists, and the route maps."""
    return "!\n".join(filter(None, _lists(rules))), "!\n".join(_route_maps(rules))


def _lists(rules: Policies) -> Iterator[str]:
    yield "".join(
        f"ip as-path access-list {paths.name} permit {pattern} any\n"
        for paths in rules.as_path_lists
        for pattern in path_patterns(paths)
    )
    for kind in _KINDS:
        yield "".join(
            f"ip {kind}-list {name} permit {community}\n"
            for name, communities in routemaps.community_lists(rules, large=kind != "community").items()
            for community in communities
        )
    yield "".join(
        f"ip extcommunity-list {routemaps.own_routes(vrf)} permit rt {target}\n"
        for vrf, targets in rules.partners
        for target in targets
    )
    for family in (4, 6):
        for prefixes in rules.prefix_lists:
            if found := routemaps.rules_of(prefixes, family):
                step = 10 if len(found) * 10 <= LAST_SEQUENCE else 1
                yield f"{IP[family]} prefix-list {prefixes.name}\n" + "".join(
                    f"   seq {n * step} permit {routemaps.prefix_match(rule)}\n"
                    for n, rule in enumerate(found, 1)
                )


def _route_maps(rules: Policies) -> Iterator[str]:
    large = rules.large
    for name, policy, family in routemaps.named_maps(rules):
        continued = []
        for sequence, term in routemaps.clauses(rules, policy.terms, family):
            lines = [f"route-map {name} {term.action} {sequence}", f"description {term.name}"]
            lines += routemaps.matches(term, family, large)
            if term.action == "permit":
                removing, adding = _community_steps(term)
                # A clause holds one `set` of each kind, so adding after removing takes a second clause.
                if removing.keys() & adding.keys():
                    second = FINAL_DENY + sequence // 10
                    lines.append(f"continue {second}")
                    continued.append(
                        "\n   ".join([f"route-map {name} permit {second}", *adding.values()]) + "\n"
                    )
                    adding = {}
                if term.prepend:
                    lines.append(
                        "set as-path prepend"
                        + f" {as_number(rules, term.prepend_as or rules.asn)}" * term.prepend
                    )
                lines += [*removing.values(), *adding.values(), *routemaps.metrics(term)]
                if policy.name in rules.from_tenants:
                    lines.append("set extcommunity none")
            yield "\n   ".join(lines) + "\n"
        yield from (f"route-map {name} deny {FINAL_DENY}\n", *continued)
    yield from routemaps.own_route_maps(rules, "   ")
    yield from routemaps.tag_maps(rules, "   ")


def _community_steps(term: Term) -> tuple[dict[str, str], dict[str, str]]:
    """The lines that remove communities and those that add them, each by its kind."""
    removed = zip(_KINDS, by_size(removed_communities(term)), strict=True)
    added = zip(_KINDS, by_size(term.add_communities), strict=True)
    return (
        {
            kind: f"set {kind} {kind}-list {routemaps.set_name('strip', each)} delete"
            for kind, each in removed
            if each
        },
        {kind: f"set {kind} {routemaps.in_order(each)} additive" for kind, each in added if each},
    )


def as_number(bgp: Bgp | Policies, asn: int) -> str:
    return f"{asn >> 16}.{asn & 0xFFFF}" if bgp.dotted and asn > 0xFFFF else str(asn)
