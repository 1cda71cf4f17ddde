"""Who must reach whom: by default, and as the intent requires."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from netwright_compiler import model
from netwright_compiler.model import HostRequirement
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.analysis.tenants.pairs import Claim, Loss, Pairs
from netwright_twin.engine.peers import ELSEWHERE
from netwright_twin.engine.prefixes import Key, contains, parse, text_of
from netwright_twin.overlay import PING, Endpoint, Hosts, Overlay
from netwright_twin.overlay.hosts import Jack
from netwright_twin.overlay.parts import Access
from netwright_twin.overlay.prefix_map import PrefixMap, last_of
from netwright_twin.overlay.sessions import Session
from netwright_twin.overlay.tables import told


def losses(
    overlay: Overlay, tenants: Collection[str] | None = None, away: Collection[str] = ()
) -> Iterator[Loss]:
    """The pairs of `default_claims` that cables join, and that some branch does not deliver."""
    cabling = Cabling(overlay, away)
    for claim in default_claims(overlay, tenants):
        yield from Pairs(overlay, claim, cabling).losses()


def default_claims(overlay: Overlay, tenants: Collection[str] | None = None) -> Iterator[Claim]:
    """Each tenant's hosts reach one another, their partners' and what those tenants' peers announce.

    The `inbound_claims` follow.
    """
    hosts, peers = overlay.hosts, defaultdict[str, list[Session]](list)
    for session in (each for leaf in overlay.leaves.speaking.values() for each in leaf.peer_sessions):
        peers[session.access.owner or ""].append(session)
    discards = _discards(overlay) if overlay.announcing else {}
    for tenant in hosts.tenants if tenants is None else [each for each in hosts.tenants if each in tenants]:
        circle = hosts.circle(tenant)
        targets = [each for name in circle for each in hosts.of_tenant.get(name, ())]
        if sources := hosts.of_tenant.get(tenant):
            exits = [each for name in circle for each in peers.get(name, ())] if overlay.announcing else []
            yield Claim(sources, [*targets, *_outside(overlay, tenant, exits, discards.get(tenant, ()))])
    yield from (claim for claim, _ in inbound_claims(overlay, tenants))


def inbound_claims(
    overlay: Overlay, tenants: Collection[str] | None = None
) -> Iterator[tuple[Claim, Access]]:
    """For each session with an external peer in a VRF, that the peer reaches the hosts that it is told of."""
    hosts = overlay.hosts
    for session in (each for leaf in overlay.leaves.speaking.values() for each in leaf.peer_sessions):
        access, announced, tenant = session.access, PrefixMap[None](), session.access.owner or ""
        if not overlay.is_up(access) or (tenants is not None and tenant not in tenants):
            continue
        for prefix in told(overlay, session):
            announced.add(prefix, None)
        own, jacks = [session.neighbor.address] if session.neighbor.address else ELSEWHERE, (access.jack,)
        sources = [Endpoint(access.peer, tenant, a, parse(a), jacks, jacks, mtu=access.mtu) for a in own]
        targets = (each for name in hosts.circle(tenant) for each in hosts.of_tenant.get(name, ()))
        yield Claim(sources, [each for each in targets if announced.covering(each.key)]), access


def required_claims(overlay: Overlay, requirements: Collection[HostRequirement]) -> Iterator[Claim]:
    for each in requirements:
        sources, targets = _selected(overlay, each.sources), _selected(overlay, each.targets)
        if each.kind == "isolated":
            yield Claim(sources, targets, each)
        else:
            yield from (Claim(*sides, each, PING) for sides in paired(overlay.hosts, sources, targets))


def paired(
    hosts: Hosts, sources: Sequence[Endpoint], targets: Sequence[Endpoint]
) -> Iterator[tuple[list[Endpoint], list[Endpoint]]]:
    """A host in several tenants talks to another in the tenants that exchange routes, if there are any."""
    kinds: list[dict[frozenset[str], list[Endpoint]]] = [defaultdict(list), defaultdict(list)]
    for by_tenants, endpoints in zip(kinds, (sources, targets), strict=True):
        for own in _by_host(endpoints):
            by_tenants[frozenset([each.tenant for each in own])] += own
    for ours, senders in kinds[0].items():
        reached: dict[str, list[Endpoint]] = {tenant: [] for tenant in sorted(ours)}
        for theirs, receivers in kinds[1].items():
            near = {tenant: theirs.intersection(hosts.circle(tenant)) for tenant in reached}
            for tenant, chosen in near.items():
                reached[tenant] += [r for r in receivers if r.tenant in chosen or not any(near.values())]
        yield from (
            ([s for s in senders if s.tenant == tenant], each) for tenant, each in reached.items() if each
        )


def _by_host(endpoints: Sequence[Endpoint]) -> list[list[Endpoint]]:
    found: dict[str, list[Endpoint]] = defaultdict(list)
    for each in endpoints:
        found[each.host].append(each)
    return list(found.values())


def _selected(overlay: Overlay, selection: model.Hosts) -> list[Endpoint]:
    hosts = overlay.hosts
    found = [each for name in selection.hosts for each in hosts.of_host.get(name, ())]
    found += [each for name in selection.tenants for each in hosts.of_tenant.get(name, ())]
    return list(dict.fromkeys(found))


def _discards(overlay: Overlay) -> dict[str, set[Key]]:
    """What each VRF keeps from its external peers on purpose, by a static route."""
    found: dict[str, set[Key]] = defaultdict(set)
    for leaf in overlay.leaves.speaking.values():
        for route in leaf.gsc.static_routes:
            found[route.vrf].add(parse(route.prefix))
    return found


def _outside(
    overlay: Overlay, tenant: str, exits: list[Session], discards: Collection[Key]
) -> list[Endpoint]:
    """One address in each prefix that a peer announces."""
    if not exits:
        return []
    hosts, offers = overlay.hosts, PrefixMap[Jack]()
    for access, _, _, accepted in exits:
        for prefix, _ in accepted if (access.switch, access.interface) in overlay.announcing else ():
            offers.add(prefix, access.jack)
    own = [*discards, *(parse(p) for name in hosts.circle(tenant) for p in hosts.tenants[name].prefixes)]
    found = []
    for key in sorted(set(map(_address_in, offers.exact))):
        if not any(contains(prefix, key) for prefix in own):
            jacks = tuple(jack for prefix in offers.covering(key) for jack in offers.exact[prefix])
            found.append(Endpoint("", "", text_of(key).partition("/")[0], key, jacks, ()))
    return found


def _address_in(prefix: Key) -> Key:
    usual = (key for key in map(parse, ELSEWHERE) if contains(prefix, key))
    return next(usual, (prefix[0], min(prefix[1] + 1, last_of(prefix)), prefix[0]))
