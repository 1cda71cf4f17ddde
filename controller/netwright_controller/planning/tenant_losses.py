"""What tenants lose between the two ends of a change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from netwright_compiler.gsc import Acl, Gsc, PrefixRule, family_of
from netwright_compiler.hosts import host_interfaces
from netwright_compiler.model import Model
from netwright_controller.planning.jobs import carries_traffic
from netwright_twin.analysis.ports import is_up
from netwright_twin.engine import Admission, Network
from netwright_twin.engine.acls import passes_some
from netwright_twin.engine.prefixes import contains, parse
from netwright_twin.transitions import Attached, Gateway, Separation, bound

_ANYWHERE = ("0.0.0.0/0", "::/0")
_Filters = dict[tuple[str, str], Acl]  # by interface and direction


class Member(NamedTuple):
    """A host or an external peer, on one port and in one tenant."""

    switch: str
    port: str
    name: str
    tenant: str


def leavers(before: Network, after: Network, separation: Separation) -> Iterator[Member]:
    """Those that are taken out of a tenant. One whose port is shut counts too, as it will not come back."""
    for name, excess in separation.leaving(before.gscs).items():
        if name in after.gscs and before.gscs[name].state != "provisioning":
            for port, places in excess.places.items():
                kept = {"", *(place.tenant for place in separation.ends[1].places(name, port))}
                lost = sorted({place.tenant for place in places} - kept)
                yield from (Member(name, port.name, port.peer, tenant) for tenant in lost)


def shut_out(before: Network, model: Model, separation: Separation) -> Iterator[Member]:
    """The hosts to or from which a changed ACL lets nothing at all pass within their tenant."""
    if not (found := _tighter_filters(before, separation)):
        return
    prefixes = {tenant.name: tenant.prefixes for tenant in model.tenants}
    switches = {name: Attached(before.gscs[name]) for name in found}
    nics = chain.from_iterable(host_interfaces(model).values())
    for nic, cable in ((each, cable) for each in nics for cable in each.cables if cable.switch in found):
        attached = switches[cable.switch]
        if (port := attached.ports.get(cable.port)) is None:
            continue
        own = [each.partition("/")[0] for each in (nic.bgp and nic.bgp.loopbacks) or nic.addresses]
        pairs = [
            (a, p) for a in own for p in prefixes.get(nic.tenant, _ANYWHERE) if family_of(a) == family_of(p)
        ]
        gateways = (each for place, each in attached.gateways(port).items() if place.tag == nic.tag)
        if _closes(attached.gsc, {attached.link(port), *gateways}, found[cable.switch], pairs):
            yield Member(cable.switch, cable.port, nic.host, nic.tenant)


def closed_peers(before: Network, model: Model, separation: Separation) -> Iterator[Member]:
    """The external peers between which and our hosts a changed ACL lets nothing at all pass."""
    if not (found := _tighter_filters(before, separation)):
        return
    own = {tenant.name: tenant.prefixes for tenant in model.tenants}
    ours = {t.name: [p for name in (t.name, *t.partners) for p in own[name]] for t in model.tenants}
    ours[""] = [prefix for gsc in before.gscs.values() for prefix in (*gsc.services, *gsc.virtual_ips)]
    for name, filters in found.items():
        attached = Attached(before.gscs[name])
        for port in (port for port in attached.ports.values() if port.kind == "external"):
            for place, gateway in attached.gateways(port).items():
                pairs = [(_ANYWHERE[family_of(each) == 6], each) for each in ours.get(place.tenant, ())]
                if _closes(attached.gsc, {gateway}, filters, pairs):
                    yield Member(name, port.name, port.peer, place.tenant)


def _tighter_filters(before: Network, separation: Separation) -> dict[str, _Filters]:
    return {name: each.filters for name, each in separation.leaving(before.gscs).items() if each.filters}


def _closes(gsc: Gsc, interfaces: set[Gateway], filters: _Filters, pairs: list[tuple[str, str]]) -> bool:
    """Whether `filters` let nothing pass one way any more. Each pair has the far side's prefix first."""
    for direction, step in (("acl_in", 1), ("acl_out", -1)):
        old = [bound(gsc, each, direction) for each in interfaces]
        new = [filters.get((each.name, direction), acl) for each, acl in zip(interfaces, old, strict=True)]
        passing = (any(passes_some(acls, *pair[::step]) for pair in pairs) for acls in (old, new))
        if old != new and next(passing) and not next(passing):
            return True
    return False


def unaccepted(before: Network, after: Network) -> Iterator[tuple[str, str]]:
    """The tenant and prefix of what hosts may be announcing, and a switch that keeps them may now refuse."""
    for name, old in before.gscs.items():
        if old.bgp and old.bgp.listen_ranges and (new := after.gscs.get(name, old)) != old:
            now = _accepted(new)
            for (tenant, group), (limit, rules) in _accepted(old).items():
                most, kept = now.get((tenant, group), (limit, rules))
                lost = (rule for rule in rules if most < limit or not any(_covers(k, rule) for k in kept))
                yield from ((tenant, rule.prefix) for rule in lost)


def _accepted(gsc: Gsc) -> dict[tuple[str, str], tuple[int, list[PrefixRule]]]:
    """For each VRF and peer group of dynamic neighbors, how many routes it takes from one, and which."""
    if gsc.bgp is None:
        return {}
    groups, lists = {g.name: g for g in gsc.bgp.groups}, {each.name: each.rules for each in gsc.prefix_lists}
    terms = {policy.name: policy.terms for policy in gsc.policies}
    return {
        (vrf, group.name): (
            group.max_prefixes,
            [
                r
                for t in terms[group.import_policy]
                if t.action == "permit"
                for r in lists.get(t.prefixes, ())
            ],
        )
        for vrf, group in ((each.vrf, groups[each.group]) for each in gsc.bgp.listen_ranges)
    }


def _covers(outer: PrefixRule, inner: PrefixRule) -> bool:
    keys = parse(outer.prefix), parse(inner.prefix)
    (low, high), (first, last) = (
        rule.lengths or (key[2],) * 2 for rule, key in zip((outer, inner), keys, strict=True)
    )
    return contains(*keys) and low <= first and last <= high


class Exits:
    """The working sessions with external peers in tenants."""

    def __init__(self, network: Network) -> None:
        self._sessions: dict[str, list[tuple[Member, Admission]]] = defaultdict(list)
        for gsc in (gsc for gsc in network.gscs.values() if gsc.vrfs and carries_traffic(gsc)):
            for peer, admission in _sessions(gsc, network):
                self._sessions[peer.tenant].append((peer, admission))

    def unmatched(self, others: "Exits", *, elsewhere: bool = False) -> Iterator[Member]:
        """The peers that may announce what none of `others` may, or none on another switch."""
        for tenant, sessions in self._sessions.items():
            for peer, admission in sessions:
                rivals = others._sessions.get(tenant, ())
                usable = [each for rival, each in rivals if not (elsewhere and rival.switch == peer.switch)]
                if not all(any(each.admits(key) for each in usable) for key in admission.examples(())):
                    yield peer


def _sessions(gsc: Gsc, network: Network) -> Iterable[tuple[Member, Admission]]:
    peers = {port.name: port.peer for port in gsc.ports}
    for neighbor in gsc.bgp.neighbors if gsc.bgp else ():
        port = neighbor.port.partition(".")[0]
        has_failed = (gsc.name, neighbor.port) in network.failures.sessions
        if neighbor.vrf and not has_failed and is_up(network, gsc.name, port):
            yield Member(gsc.name, port, peers[port], neighbor.vrf), Admission(gsc, neighbor)
