"""Which tenants an edit of one switch's config can bear on."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

from msgspec.structs import replace

from netwright_compiler.gsc import Gsc, Management
from netwright_compiler.gsc.interfaces import without_descriptions
from netwright_twin.engine import Network, underlay_of
from netwright_twin.engine.prefixes import Bits, packed
from netwright_twin.overlay import Overlay
from netwright_twin.transitions.attachments import Attached

# Delivery is judged as if there were no ACL, and `separation` sees to those.
UNREAD = {
    "management": Management(),
    "serial": "",
    "release": "",
    "snippets": (),
    "unmanaged": (),
    "acls": (),
}


class TenantScope:
    def __init__(self, gscs: Iterable[Gsc]) -> None:
        """`gscs` are those of both ends of a change."""
        self._partners: dict[str, set[str]] = defaultdict(set)
        for vrf in (vrf for gsc in gscs for vrf in gsc.vrfs):
            for other in vrf.imports:
                self._partners[vrf.name].add(other)
                self._partners[other].add(vrf.name)
        self._known: dict[str, tuple[Gsc, Gsc, frozenset[str] | None]] = {}

    def of_edit(self, old: Gsc | None, new: Gsc | None) -> frozenset[str] | None:
        """With all that exchange routes with them, directly or not. None if the underlay changes too."""
        if old is None or new is None:
            return None
        known = self._known.get(new.name)
        if known is None or known[0] is not old or known[1] is not new:
            plain = without_descriptions(old), without_descriptions(new)
            was, now = map(_parts, plain)
            changed = [name for name in {*was, *now} if name and was[name] != now[name]]
            found = self._with_partners(changed) if _underlay(plain[0]) == _underlay(plain[1]) else None
            known = self._known[new.name] = old, new, found
        return known[2]

    def between(self, one: Network, other: Network) -> frozenset[str] | None:
        """The tenants whose traffic may fare differently in two states. None if the underlay differs."""
        if one.failures != other.failures:
            return None
        found = frozenset[str]()
        for name in {**one.gscs, **other.gscs}:
            if (old := one.gscs.get(name)) is not (new := other.gscs.get(name)):
                if (tenants := self.of_edit(old, new)) is None:
                    return None
                found |= tenants
        return found

    def across(self, one: Overlay, other: Overlay) -> frozenset[str] | None:
        """The same where the underlay differs. Its own hosts count as a tenant without a name.

        They are the tenants of the switches that differ, and of those that see some third switch otherwise.
        """
        sides = one.network.gscs, other.network.gscs
        if one.network.space is not other.network.space:
            return None
        was, now = one.failures, other.failures
        ends = (was.links ^ now.links) | (was.sessions ^ now.sessions)
        switches = {name for name in {**sides[0], **sides[1]} if sides[0].get(name) is not sides[1].get(name)}
        switches.update(was.switches ^ now.switches, (name for name, _ in ends))
        first, last = one.transport, other.transport
        rest = {name: endpoint for name, endpoint in first.endpoints.items() if name not in switches}
        others = packed(Bits(rest.values()))
        switches.update(
            name
            for name in rest
            if first.view(name, others) != last.view(name, others)
            or first.is_isolated(name) != last.is_isolated(name)
        )
        gscs = (side[name] for side in sides for name in switches if name in side)
        return self._with_partners(["", *(vrf.name for gsc in gscs for vrf in gsc.vrfs)])

    def _with_partners(self, pending: list[str]) -> frozenset[str]:
        found = set()
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self._partners.get(name, ())
        return frozenset(found)


def _underlay(gsc: Gsc) -> Gsc:
    """Without the peer groups and policies that only tenants use."""
    gsc = replace(underlay_of(gsc), **UNREAD)
    if (bgp := gsc.bgp) is None:
        return gsc
    names = {each.group for each in bgp.neighbors} | {each.group for each in bgp.listen_ranges}
    groups = tuple(group for group in bgp.groups if group.name in names)
    names = {
        name for part in (groups, bgp.neighbors) for e in part for name in (e.import_policy, e.export_policy)
    }
    policies = tuple(policy for policy in gsc.policies if policy.name in names)
    names = {name for p in policies for t in p.terms for name in (t.prefixes, t.communities, t.as_paths)}
    lists = {
        field: tuple(each for each in getattr(gsc, field) if each.name in names)
        for field in ("prefix_lists", "community_lists", "as_path_lists")
    }
    return replace(gsc, bgp=replace(bgp, groups=groups), policies=policies, **lists)


def _parts(gsc: Gsc) -> dict[str, list[object]]:
    """All that each tenant's traffic depends on."""
    found: dict[str, list[object]] = defaultdict(list, {vrf.name: [vrf, gsc.tunnel] for vrf in gsc.vrfs})
    bgp, attached = gsc.bgp, Attached(gsc)
    routing = (bgp.neighbors, bgp.listen_ranges, bgp.origins, bgp.aggregates) if bgp else ()
    parts: Iterable[Any] = chain(gsc.vlans, gsc.static_routes, *routing)
    for each in parts:
        found[each.vrf].append(each)
    if bgp:
        policies = bgp.groups, gsc.policies, gsc.prefix_lists, gsc.community_lists, gsc.as_path_lists
        for name in {each.vrf for each in bgp.neighbors} | {each.vrf for each in bgp.listen_ranges}:
            found[name].append(policies)
    for port in attached.ports.values():
        link = attached.link(port)
        # A tag that comes or goes changes nothing for the port's other tenants.
        carrier = port.name, port.enabled, port.mtu, port.lag, link.mtu, getattr(link, "segment", None)
        for place, gateway in attached.gateways(port).items():
            found[place.tenant].append((carrier, place, gateway))
    return found
