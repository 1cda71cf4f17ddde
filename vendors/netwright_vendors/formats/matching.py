"""What every platform derives from a GSC's routing before writing it in its own syntax."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from netwright_compiler.gsc import (
    Aggregate,
    AsPathList,
    Bgp,
    Neighbor,
    Origin,
    PeerGroup,
    PrefixRule,
    Term,
    family_of,
)


def removed_communities(term: Term) -> tuple[str, ...]:
    """Those that are added again are left out, so that the order of the two steps cannot matter."""
    return tuple(each for each in term.remove_communities if each not in term.add_communities)


def is_large(community: str) -> bool:
    return community.count(":") == 2


def by_size(communities: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The standard communities and the large ones, which are separate attributes of a route."""
    every = tuple(communities)
    return tuple(each for each in every if not is_large(each)), tuple(filter(is_large, every))


# A switch warns when a peer nears its prefix limit, and retries a session that the limit has ended.
PREFIX_WARNING_PERCENT = 90
PREFIX_RETRY_MINUTES = 5


def ordered_communities(communities: Iterable[str]) -> list[str]:
    """As switches print them: by number, and each once."""
    return sorted(set(communities), key=lambda each: tuple(map(int, each.split(":"))))


def length_range(rule: PrefixRule) -> tuple[int, int, int, int]:
    """The prefix's own length, the shortest and longest that the rule takes, and the family's longest."""
    own = int(rule.prefix.rpartition("/")[2])
    most = 128 if family_of(rule.prefix) == 6 else 32
    low, high = rule.lengths or (own, own)
    return own, max(low, own), min(high, most), most


def path_patterns(
    paths: AsPathList, anywhere: str = "_{}_", first: str = "^{}_", origin: str = "_{}$"
) -> list[str]:
    """A regular expression for each number, in the platform's own forms. The defaults are Cisco's."""
    return [
        *map(anywhere.format, paths.anywhere),
        *map(first.format, paths.first),
        *map(origin.format, paths.origin),
    ]


def session_policies(neighbor: Neighbor, group: PeerGroup) -> tuple[str, str]:
    """The import and export policies that apply to a session."""
    return neighbor.import_policy or group.import_policy, neighbor.export_policy or group.export_policy


def tenants_imports(bgp: Bgp) -> frozenset[str]:
    """The import policies of sessions in VRFs. A route target from such a peer could leak its route."""
    usual = {group.name: group.import_policy for group in bgp.groups}
    own = [each.import_policy or usual[each.group] for each in bgp.neighbors if each.vrf]
    return frozenset(own + [usual[each.group] for each in bgp.listen_ranges if each.vrf])


def announced(bgp: Bgp) -> list[Origin | Aggregate]:
    return [*bgp.origins, *bgp.aggregates]


def by_vrf(bgp: Bgp) -> defaultdict[str, Bgp]:
    """`bgp` with only one VRF's sessions, ranges, origins and aggregates. The default VRF is ""."""
    fields = ("neighbors", "listen_ranges", "origins", "aggregates")
    parts: dict[str, dict[str, list[object]]] = defaultdict(lambda: defaultdict(list))
    for field in fields:
        for each in getattr(bgp, field):
            parts[each.vrf][field].append(each)
    bare = replace(bgp, **dict.fromkeys(fields, ()))
    found = {vrf: replace(bare, **{k: tuple(v) for k, v in own.items()}) for vrf, own in parts.items()}
    return defaultdict(lambda: bare, found)


def widest_multipath(bgp: Bgp) -> int:
    """The most paths that one route could have. A limit at or above it changes nothing."""
    return len({neighbor.port or neighbor.address for neighbor in bgp.neighbors})
