"""Prefix, community and AS path lists, and route maps."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from netwright_compiler.gsc import Family, Gsc, Policy, PrefixRule, Term, family_of
from netwright_vendors.formats.matching import (
    announced,
    by_size,
    is_large,
    length_range,
    ordered_communities,
    path_patterns,
    removed_communities,
)
from netwright_vendors.platforms.cumulus.render.names import described, plain, require_distinct
from netwright_vendors.platforms.cumulus.tree import Part, each_of
from netwright_vendors.platforms.frr.render.policy import content_name

_SIZES = ("", "large-")
_WELL_KNOWN = {"65535:65281": "no-export", "65535:65282": "no-advertise", "65535:65283": "local-AS"}


def parts(gsc: Gsc) -> Iterator[Part]:
    for feature, named in (
        ("policy", gsc.policies),
        ("prefix-list", gsc.prefix_lists),
        ("community-list", gsc.community_lists),
        ("as-path-list", gsc.as_path_lists),
    ):
        require_distinct((each.name for each in named), feature)
    for part in (*_lists(gsc), *_route_maps(gsc)):
        yield {"router": {"policy": part}}


def _lists(gsc: Gsc) -> Iterator[Part]:
    for prefixes in gsc.prefix_lists:
        for family in sorted({family_of(rule.prefix) for rule in prefixes.rules}):
            # FRR refuses an entry that repeats another.
            rules = (rule for rule in dict.fromkeys(prefixes.rules) if family_of(rule.prefix) == family)
            listed = {"type": f"ipv{family}", **_permitting(map(_prefix_rule, rules))}
            yield {"prefix-list": {f"{plain(prefixes.name)}-v{family}": listed}}
    # FRR matches against the path as it prints it, with a confederation's part in parentheses.
    ends = {"first": r"^\(?{}_", "origin": r"_{}\)?$"} if gsc.bgp and gsc.bgp.confederation else {}
    for paths in gsc.as_path_lists:
        patterns = dict.fromkeys(path_patterns(paths, **ends))
        yield {"as-path-list": {plain(paths.name): _permitting({"aspath-exp": each} for each in patterns)}}
    communities = {plain(each.name): each.communities for each in gsc.community_lists}
    for term in (term for policy in gsc.policies for term in policy.terms if term.action == "permit"):
        communities |= {
            content_name("strip", each): each for each in by_size(removed_communities(term)) if each
        }
    for name, members in communities.items():
        key = "large-community" if any(map(is_large, members)) else "community"
        # A rule that names several communities would need them all.
        yield {f"{key}-list": {name: _permitting({key: {each: True}} for each in _spelled(members))}}


def _permitting(rules: Iterable[Part]) -> Part:
    return {"rule": {5 * place: {"action": "permit", **rule} for place, rule in enumerate(rules, 1)}}


def _prefix_rule(rule: PrefixRule) -> Part:
    own, low, high, _ = length_range(rule)
    lengths = {"min-prefix-len": low > own and low, "max-prefix-len": high > own and high}
    return {"match": {rule.prefix: lengths if high > own else True}}


def _route_maps(gsc: Gsc) -> Iterator[Part]:
    families = {each.name: sorted({family_of(r.prefix) for r in each.rules}) for each in gsc.prefix_lists}
    large = {each.name for each in gsc.community_lists if any(map(is_large, each.communities))}
    for policy in gsc.policies:
        rules = dict(_rules(policy, families, large, gsc.bgp.asn if gsc.bgp else 0))
        yield {"route-map": {plain(policy.name): {"rule": rules or {10: {"action": {"deny": True}}}}}}
    for communities in dict.fromkeys(each.communities for each in announced(gsc.bgp)) if gsc.bgp else ():
        if communities:
            rule = {"action": {"permit": True}, "set": _tags(communities)}
            yield {"route-map": {content_name("tag", communities): {"rule": {10: rule}}}}


def _rules(
    policy: Policy, families: Mapping[str, list[Family]], large: Collection[str], asn: int
) -> Iterator[tuple[int, Part]]:
    for place, term in enumerate(policy.terms, 1):
        size = "large-" if term.communities in large else ""
        matches = {f"{size}community-list": plain(term.communities), "as-path-list": plain(term.as_paths)}
        # All matches of one rule must hold, so each family of a prefix list needs a rule of its own.
        prefixes: list[Part] = [
            {"type": f"ipv{family}", "ip-prefix-list": f"{plain(term.prefixes)}-v{family}"}
            for family in families.get(term.prefixes, ())
        ]
        for offset, by_prefix in enumerate(prefixes if term.prefixes else [{}]):
            yield (
                10 * place + offset,
                {
                    "description": described(term.name, 80),
                    "action": {term.action: True},
                    "match": {**by_prefix, **matches},
                    "set": term.action == "permit" and _actions(term, asn),
                },
            )


def _actions(term: Term, asn: int) -> Part:
    removed = zip(_SIZES, by_size(removed_communities(term)), strict=True)
    return {
        "as-path-prepend": {"as": ",".join([str(term.prepend_as or asn)] * term.prepend)},
        **{f"{size}community-delete-list": content_name("strip", each) for size, each in removed if each},
        **_tags(term.add_communities, "additive"),
        "local-preference": term.local_preference,
        "metric": term.med,
    }


def _tags(communities: Iterable[str], *more: str) -> Part:
    sizes = zip(_SIZES, by_size(communities), strict=True)
    return {f"{size}community": each_of([*_spelled(members), *more]) for size, members in sizes if members}


def _spelled(communities: Iterable[str]) -> list[str]:
    return [_WELL_KNOWN.get(each, each) for each in ordered_communities(communities)]
