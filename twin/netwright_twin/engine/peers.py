"""External peers as BGP speakers. Each announces whatever the switch's import policy lets in."""

from collections.abc import Collection, Iterable, Iterator

from netwright_compiler.gsc import Gsc, Neighbor, PeerGroup, PrefixRule, family_of
from netwright_twin.engine.node import Node
from netwright_twin.engine.policy import Filter, Route
from netwright_twin.engine.prefixes import Key, Layout, PrefixSpace, contains, number, parse, text_of, union
from netwright_twin.engine.speakers import Routes
from netwright_twin.engine.topology import Peering
from netwright_twin.engine.underlay import underlay_of

Peer = tuple[str, str]
"""A switch, and its port to an external router."""

DEFAULTS = ("0.0.0.0/0", "::/0")
_EVERYTHING = (PrefixRule("0.0.0.0/0", (0, 32)), PrefixRule("::/0", (0, 128)))
# Addresses set aside for benchmarks. They stand for the outside where a rule allows a whole range.
ELSEWHERE = ("198.18.0.1", "2001:2::1")


def external_sessions(gsc: Gsc) -> list[Neighbor]:
    """Those outside the tenants' VRFs."""
    gsc = underlay_of(gsc)
    ports = {port.name for port in gsc.ports if port.kind == "external" and port.enabled}
    return [each for each in gsc.bgp.neighbors if each.port in ports] if ports and gsc.bgp else []


def _range(rule: PrefixRule) -> tuple[Key, int, int]:
    """Its prefix, and the shortest and the longest length that it matches."""
    key = parse(rule.prefix)
    return key, *(rule.lengths or (key[2], key[2]))


def _enclosing(key: Key, length: int) -> Key:
    spare = key[0] - length
    return key[0], key[1] >> spare << spare, length


class Admission:
    """The prefixes that one session's import policy lets in, if the peer gives them the right attributes."""

    def __init__(self, gsc: Gsc, neighbor: Neighbor) -> None:
        assert gsc.bgp
        imports = {group.name: group.import_policy for group in gsc.bgp.groups}
        name = neighbor.import_policy or imports.get(neighbor.group)
        lists = {entry.name: entry.rules for entry in gsc.prefix_lists}
        families = (family_of(neighbor.address),) if neighbor.address else gsc.bgp.families
        self._ranges = [
            (term.action == "permit", _range(rule))
            for policy in gsc.policies
            if policy.name == name
            for term in policy.terms
            if term.action == "permit" or not (term.communities or term.as_paths)
            for rule in (lists.get(term.prefixes, ()) if term.prefixes else _EVERYTHING)
            if family_of(rule.prefix) in families
        ]

    def admits(self, key: Key) -> bool:
        for permit, (outer, shortest, longest) in self._ranges:
            if contains(outer, key) and shortest <= key[2] <= longest:
                return permit
        return False

    def at_most(self) -> int:
        """How many prefixes its permits match."""
        permitted = {each for permit, each in self._ranges if permit}
        return sum(
            (2 << (longest - key[2])) - (1 << (shortest - key[2])) for key, shortest, longest in permitted
        )

    def examples(self, named: Iterable[Key]) -> set[Key]:
        """Prefixes that stand for all that it admits.

        Of a range they are the shortest and the longest around what the policy refuses, which is where our
        own addresses are, and whichever of the `named` prefixes lie in it.
        """
        refused = [key for permit, (key, _, _) in self._ranges if not permit]
        found, wide = set(), False
        for key, shortest, longest in (each for permit, each in self._ranges if permit):
            wide |= longest > key[2]
            found.add(_enclosing(next((k for k in map(parse, ELSEWHERE) if contains(key, k)), key), shortest))
            for inner in (k for k in refused if contains(key, k) and k[2] > shortest):
                found.update(_enclosing(inner, length) for length in (shortest, min(longest, inner[2] - 1)))
        return set(filter(self.admits, found.union(named if wide else ())))


def expected_from_peers(gscs: Collection[Gsc]) -> Iterator[str]:
    """The prefixes by which the engine knows the outside of these switches."""
    admissions = [Admission(gsc, neighbor) for gsc in gscs for neighbor in external_sessions(gsc)]
    if admissions:
        lists = {entry for gsc in gscs for entry in gsc.prefix_lists}
        named = {parse(rule.prefix) for entry in lists for rule in entry.rules}
        yield from map(text_of, {key for admission in admissions for key in admission.examples(named)})
        for gsc in gscs:
            groups = gsc.bgp.groups if gsc.bgp else ()
            sending = {group.name for group in groups if group.default_originate or group.default_withheld}
            if sending and any(each.group in sending for each in external_sessions(gsc)):
                yield from DEFAULTS


def with_default(routes: Routes, group: PeerGroup, space: PrefixSpace) -> Routes:
    """What a session is sent. A default route that it originates takes the place of one that was learned."""
    if not group.default_originate:
        return routes
    defaults, route = space.bits(DEFAULTS), Route(path=(0,))
    return {each: prefixes - defaults for each, prefixes in routes.items()} | {route: defaults}


def peering_of(node: Node, neighbor: Neighbor) -> Peering:
    """Each session is a sender of its own, under a name that no switch can have."""
    group = node.groups[neighbor.group]
    assert node.gsc.bgp
    addresses = sorted((n.address for n in node.neighbors[neighbor.port] if n.address), key=family_of)
    return Peering(
        f"{node.ports[neighbor.port].peer} at {node.name}:{neighbor.port} {neighbor.address}".rstrip(),
        import_policy=neighbor.import_policy or group.import_policy,
        export_policy=neighbor.export_policy or group.export_policy,
        group=group.name,
        router_id=(number(addresses[0]) & 0xFFFFFFFF if addresses else 0) or 1,
        asn=neighbor.asn,
        public_asn=neighbor.asn,
        allow_own_as=group.allow_own_as,
        families=(family_of(neighbor.address),) if neighbor.address else node.gsc.bgp.families,
        external=True,
        refused=(node.gsc.bgp.asn, node.public_asn, group.local_as),
    )


def announcements(peering: Peering, accept: Filter, layout: Layout) -> Routes:
    """Every known prefix that the policy admits, bare or else with what one of its terms asks for."""
    variants = [Route()]
    for clause in accept.clauses:
        paths = clause.as_paths
        further = (*paths.origin, *paths.anywhere)[:1] if paths else ()
        variants.append(Route(path=further, communities=frozenset(sorted(clause.communities or ())[:1])))
    left = union([layout.family[4 if family == 4 else 6] for family in peering.families])
    routes: Routes = {}
    for route in dict.fromkeys(variants):
        if any(route.path.count(asn) > peering.allow_own_as for asn in peering.refused):
            continue
        arriving = route._replace(path=(peering.asn, *route.path))
        if admitted := union([prefixes for _, prefixes, _ in accept.apply(arriving, left)]):
            routes[route] = admitted
            left -= admitted
    return routes
