"""Junos routing policy."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from netwright_compiler.gsc import AsPathList, Gsc, Policy, PrefixRule, Term
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.matching import (
    announced,
    is_large,
    length_range,
    path_patterns,
    removed_communities,
)
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import leaves, one_or_list, quoted, section


def options(gsc: Gsc, own: Mapping[str, Tree], targets: Mapping[str, str]) -> Tree:
    """`own` are the renderer's policies, and `targets` the extended communities that they name."""
    if not (bgp := gsc.bgp):
        return {}
    policies = {policy.name: _statement(policy, gsc, bgp.asn) for policy in gsc.policies}
    if taken := sorted(policies.keys() & own):
        message = f"on junos, the name {taken[0]} is taken by a policy that is always written"
        raise Unrenderable(message, feature="policy", item=taken[0], help="choose another name")
    policies |= own
    terms = [term for policy in gsc.policies for term in policy.terms]
    communities = {
        *(value for each in announced(bgp) for value in each.communities),
        *(value for each in gsc.community_lists for value in each.communities),
        *(value for term in terms for value in (*term.add_communities, *term.remove_communities)),
    }
    members = {community_name(value): "large:" * is_large(value) + value for value in communities} | dict(
        targets
    )
    paths = (named for each in gsc.as_path_lists for named in _paths(each).items())
    return section(
        "policy-options",
        {f"policy-statement {name}": policies[name] for name in sorted(policies)},
        leaves(*sorted(f"community {name} members {value}" for name, value in members.items())),
        leaves(*(f'as-path {name} "{path}"' for name, path in paths)),
    )


def community_name(value: str) -> str:
    """One name a value, because a Junos community of several members matches only when all are present."""
    return "c-" + value.replace(":", "-")


def _paths(paths: AsPathList) -> dict[str, str]:
    patterns = path_patterns(paths, ".* {} .*", "{} .*", ".* {}")
    return {f"{paths.name}-{n}": pattern for n, pattern in enumerate(patterns, 1)}


def term_of(conditions: Sequence[str], actions: Sequence[str]) -> Tree:
    """Junos prints a lone simple condition or verdict on the line of its keyword."""
    lone = len(conditions) == 1 and not conditions[0].startswith("route-filter")
    head = leaves(f"from {conditions[0]}") if lone else section("from", leaves(*conditions))
    verdict = len(actions) == 1
    return head | (leaves(f"then {actions[0]}") if verdict else {"then": leaves(*actions)})


def _statement(policy: Policy, gsc: Gsc, asn: int) -> Tree:
    terms: Tree = {}
    for position, term in enumerate(policy.terms, 1):
        name = f"t{position}-" + re.sub(r"[^\w-]", "-", term.name, flags=re.ASCII)
        for part, conditions in enumerate(_conditions(term, gsc), 1):
            terms[f"term {name}" + (f"-{part}" if part > 1 else "")] = term_of(
                conditions, _actions(term, asn)
            )
    return terms | {"term otherwise": term_of((), ["reject"])}


def _conditions(term: Term, gsc: Gsc) -> Iterator[list[str]]:
    """Alternatives, any of which makes the term apply. There are none when one of its lists is empty."""
    paths = [name for each in gsc.as_path_lists if each.name == term.as_paths for name in _paths(each)]
    listed = (each.communities for each in gsc.community_lists if each.name == term.communities)
    communities = [community_name(value) for values in listed for value in values]
    if (term.as_paths and not paths) or (term.communities and not communities):
        return
    lists = {"as-path": paths, "community": communities}
    shared = [f"{key} {one_or_list(names)}" for key, names in lists.items() if names]
    if not term.prefixes:
        yield shared
    for prefixes in gsc.prefix_lists:
        if prefixes.name == term.prefixes:
            yield from ([*shared, *filters] for filters in _route_filters(prefixes.rules))


def _route_filters(rules: Sequence[PrefixRule]) -> list[list[str]]:
    """In sets whose prefixes do not nest: of a term's filters, Junos tries only the longest that fits."""
    layers: dict[tuple[int, int], list[str]] = defaultdict(list)
    networks = [(ipaddress.ip_network(rule.prefix), rule) for rule in rules]
    enclosing: list[tuple[int, int]] = []
    for network, rule in sorted(networks, key=lambda each: ipaddress.get_mixed_type_key(each[0])):
        while enclosing and enclosing[-1] < (network.version, int(network.network_address)):
            enclosing.pop()
        layers[network.version, len(enclosing)].append(f"route-filter {rule.prefix} {_lengths(rule)}")
        enclosing.append((network.version, int(network.broadcast_address)))
    return list(layers.values())


def _lengths(rule: PrefixRule) -> str:
    own, low, high, most = length_range(rule)
    if high == own:
        return "exact"
    if low == own:
        return "orlonger" if high == most else f"upto /{high}"
    return f"prefix-length-range /{low}-/{high}"


def _actions(term: Term, asn: int) -> list[str]:
    if term.action == "deny":
        return ["reject"]
    actions = [] if term.med is None else [f"metric {term.med}"]
    if term.local_preference is not None:
        actions.append(f"local-preference {term.local_preference}")
    actions += [f"community delete {community_name(value)}" for value in removed_communities(term)]
    actions += [f"community add {community_name(value)}" for value in term.add_communities]
    if term.prepend:
        actions.append(prepend(term.prepend_as or asn, term.prepend))
    return [*actions, "accept"]


def prepend(asn: int, copies: int) -> str:
    return f"as-path-prepend {quoted(' '.join([str(asn)] * copies))}"
