"""A switch's BGP sessions with its hosts, and with the external peers in its tenants' VRFs."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from netwright_compiler.gsc import Gsc, Neighbor, family_of
from netwright_twin.engine import Admission, Peering
from netwright_twin.engine.peers import announcements
from netwright_twin.engine.policy import Clause, Filters, Route
from netwright_twin.engine.prefixes import Key, PrefixSpace, contains, parse, text_of
from netwright_twin.overlay.parts import Access, Export

Routes = list[tuple[Key, Route]]


class Session(NamedTuple):
    access: Access
    neighbor: Neighbor  # for a host, as if the switch had configured it
    offered: tuple[str, ...]  # what the far end announces
    accepted: Routes


class Policies:
    """One switch's policies, applied to the few prefixes of one session."""

    def __init__(self, gsc: Gsc, prefixes: Iterable[str]) -> None:
        self._space = PrefixSpace()
        self._space.add((), prefixes)
        filters = Filters(self._space)
        self._filters, self._deny = filters.of(gsc), filters.deny

    def clauses(self, policy: str) -> tuple[Clause, ...]:
        return self._filters.get(policy, self._deny).clauses

    def apply(self, policy: str, route: Route, prefixes: Iterable[str]) -> Routes:
        results = self._filters.get(policy, self._deny).apply(route, self._space.bits(prefixes))
        return [(self._space.keys[each], outcome) for outcome, bits, _ in results for each in bits]

    def admitted(self, policy: str, asn: int) -> Routes:
        """Of all its prefixes, from a peer that gives each the attributes that the policy asks for."""
        offers = announcements(
            Peering("", asn=asn), self._filters.get(policy, self._deny), self._space.layout
        )
        return [
            each
            for route, bits in offers.items()
            for each in self.apply(
                policy, route._replace(path=(asn, *route.path)), map(self._space.text, bits)
            )
        ]


def with_hosts(gsc: Gsc, accesses: Iterable[Access]) -> list[Session]:
    """Those that come up. Each access is told what its sessions send the host, or why they send nothing."""
    speaking = [(access, access.nic.bgp) for access in accesses if access.nic and access.nic.bgp]
    if not speaking:
        return []
    policies = Policies(gsc, {prefix for _, host in speaking for prefix in host.loopbacks})
    groups = {group.name: group for group in gsc.bgp.groups} if gsc.bgp else {}
    ranges = [(parse(each.prefix), each) for each in gsc.bgp.listen_ranges] if gsc.bgp else []
    sessions = []
    for access, host in speaking:
        assert access.nic
        for own, gateway in zip(access.nic.addresses, access.nic.gateways, strict=True):
            key = parse(address := own.partition("/")[0])
            around = (each for each in ranges if each[1].vrf == access.vrf and contains(each[0], key))
            _, listener = max(around, key=lambda each: each[0][2], default=(None, None))
            if gsc.bgp is None or listener is None or listener.group not in groups:
                access.sessions[key[0]] = (
                    f"{gsc.name} accepts no session from {address} on {access.interface}"
                )
                continue
            group, inner = groups[listener.group], gsc.bgp.confederation
            asn = group.local_as or (inner.id if inner else gsc.bgp.asn)
            offered = tuple(each for each in host.loopbacks if family_of(each) == family_of(address))
            if gateway not in access.addresses:
                access.sessions[key[0]] = f"{access} does not have the address {gateway}"
            elif listener.asn != host.asn:
                access.sessions[key[0]] = (
                    f"{gsc.name} expects AS {listener.asn}, and the host is AS {host.asn}"
                )
            elif asn != host.peer_asn:
                access.sessions[key[0]] = f"the host expects AS {host.peer_asn}, and {gsc.name} is AS {asn}"
            elif group.password:
                access.sessions[key[0]] = f"{gsc.name} asks for a password, and the host has none"
            else:
                export = Export(policies.clauses(group.export_policy), group.default_originate)
                if group.default_originate or any(each.term.action == "permit" for each in export.clauses):
                    access.exports[key[0]] = export
                else:
                    access.sessions[key[0]] = f"{gsc.name} sends {access.peer} no routes"
                neighbor = Neighbor(access.jack[1], host.asn, group.name, address, vrf=access.vrf)
                accepted = policies.apply(group.import_policy, Route(path=(host.asn,)), offered)
                sessions.append(Session(access, neighbor, offered, accepted))
    return sessions


def with_peers(
    gsc: Gsc, accesses: Iterable[Access], known: Mapping[str, Collection[str]]
) -> Iterator[Session]:
    """A peer may announce all that is accepted from it, even the prefixes `known` in its VRF."""
    facing = {(each.interface, each.vrf): each for each in accesses if each.external and each.vrf in known}
    if not (facing and gsc.bgp):
        return
    groups = {group.name: group for group in gsc.bgp.groups}
    listed = {rule.prefix for entry in gsc.prefix_lists for rule in entry.rules}
    for neighbor in gsc.bgp.neighbors:
        if (access := facing.get((neighbor.port, neighbor.vrf))) and neighbor.group in groups:
            named = map(parse, listed.union(known[neighbor.vrf]))
            offered = tuple(map(text_of, sorted(Admission(gsc, neighbor).examples(named))))
            policy = neighbor.import_policy or groups[neighbor.group].import_policy
            yield Session(access, neighbor, offered, Policies(gsc, offered).admitted(policy, neighbor.asn))
