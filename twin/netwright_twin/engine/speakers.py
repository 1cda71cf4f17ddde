"""One switch's part in one routing protocol: what it originates, and what it passes on.

Open/R and the scheduled fabric run on the same machinery as BGP. With every switch in an AS of its own, no
policy and a metric on each link, a path-vector protocol finds exactly the shortest paths.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import Bgp, Gsc
from netwright_twin.engine.node import Node, configured_at
from netwright_twin.engine.policy import DEFAULT_PREFERENCE, Filter, Filters, Route
from netwright_twin.engine.prefixes import NOTHING, Bits, PrefixSpace, parse, union
from netwright_twin.engine.topology import Peering, Protocol, UpdateGroup, interior_asn
from netwright_vendors.api import registry

_NO_ADVERTISE = frozenset({"65535:65282", "65535:65283", "no-advertise", "local-AS"})
_NO_EXPORT = _NO_ADVERTISE | {"65535:65281", "no-export"}


Routes = dict[Route, Bits]


@dataclass(slots=True, eq=False)
class Speaker:
    name: str
    asn: int
    filters: Mapping[str, Filter]
    otherwise: Filter  # for a policy name that `filters` lacks
    networks: Routes  # the prefixes that it originates
    confederation: int = 0
    aggregates: dict[int, Route] = field(default_factory=dict)
    ignored: Bits = NOTHING  # prefixes that it never learns
    transit: bool = True
    max_paths: int = 1 << 16
    counts_members: bool = False
    interior: bool = True

    def filter(self, policy: str) -> Filter:
        return self.filters.get(policy, self.otherwise)

    def only(self, prefixes: Bits) -> "Speaker":
        kept = {route: bits & prefixes for route, bits in self.networks.items() if bits.intersect(prefixes)}
        aggregates = {prefix: route for prefix, route in self.aggregates.items() if prefix in prefixes}
        return replace(self, networks=kept, aggregates=aggregates)

    def send(self, routes: Routes, update_group: UpdateGroup, watched: frozenset[int]) -> Routes:
        policy, confederated = update_group
        if self.interior:
            return {
                r._replace(hops=r.hops + 1): bits for r, bits in routes.items() if self.transit or not r.hops
            }
        own = self.asn if self.asn in watched else 0
        public = own if not self.confederation else self.confederation if self.confederation in watched else 0
        apply = self.filter(policy).apply
        sent: Routes = {}
        for route, prefixes in routes.items():
            if self.withholds(route, confederated):
                continue
            if route.med and not confederated:
                route = route._replace(med=0)
            for outcome, bits, term in apply(route, prefixes):
                wire = _on_wire(outcome, term.prepend, confederated, own, public)
                sent[wire] = sent[wire] | bits if wire in sent else bits
        return sent

    def withholds(self, route: Route, confederated: bool) -> bool:
        """What no export policy can let out."""
        if self.confederation and self.confederation in route.path:
            return True
        return not (_NO_ADVERTISE if confederated else _NO_EXPORT).isdisjoint(route.communities)


@lru_cache(maxsize=1 << 14)
def _on_wire(route: Route, prepend: int, confederated: bool, own: int, public: int) -> Route:
    path = (own,) * prepend + route.path
    route = route._replace(hops=route.hops + 1, prepended=prepend)
    if confederated:
        # FRR drops the confederation segment when it prepends.
        return route._replace(path=path, members=(own, *(() if prepend else route.members)))
    return route._replace(path=(public, *path), members=(), preference=DEFAULT_PREFERENCE)


def _refuse_border_options(gsc: Gsc, bgp: Bgp) -> None:
    """An intent gives them only to external peers and hosts, which pass no route back into the network."""
    groups = {g.name for g in bgp.groups if g.local_as or g.remove_private_as or g.default_originate}
    outward = {port.name for port in gsc.ports if port.kind != "network"} if groups else ()
    if groups and any(each.group in groups and each.port not in outward for each in bgp.neighbors):
        what = "a local AS, removal of private AS numbers or a default route between switches"
        raise BadInput("not-modelled", f"the twin does not model {what}, which {gsc.name} has")


class Speakers:
    """Makes speakers from GSCs."""

    def __init__(self, space: PrefixSpace) -> None:
        self._space = space
        self._filters = Filters(space)

    def make(
        self, protocol: Protocol, gsc: Gsc, nodes: Mapping[str, Node], static: Iterable[str]
    ) -> Speaker | None:
        """`static` are the prefixes of the switch's active static routes."""
        if protocol == "bgp":
            return self._bgp(gsc, static)
        if protocol == "openr" and gsc.openr:
            return self._interior(gsc, gsc.openr.prefixes, transit=not gsc.openr.overloaded)
        if protocol == "dsf" and gsc.dsf:
            dsf = gsc.dsf
            prefixes = [p for p in dsf.prefixes if not dsf.drained or p in gsc.loopbacks]
            speaker = self._interior(gsc, prefixes, transit=dsf.kind == "fabric" and not dsf.drained)
            if dsf.kind == "interface":
                speaker.ignored = self._unlisted_members(gsc, nodes)
            return speaker
        return None

    def external(self, peering: Peering, origins: Routes) -> Speaker:
        return Speaker(peering.sender, peering.asn, {}, self._filters.permit, origins, interior=False)

    def _interior(self, gsc: Gsc, prefixes: list[str] | tuple[str, ...], *, transit: bool) -> Speaker:
        origins = {Route(): self._space.bits(prefixes)} if prefixes else {}
        return Speaker(gsc.name, interior_asn(gsc.name), {}, self._filters.permit, origins, transit=transit)

    def _unlisted_members(self, gsc: Gsc, nodes: Mapping[str, Node]) -> Bits:
        """The prefixes of the fabric members that this one has no entry for, or a wrong one."""
        assert gsc.dsf
        listed = {node.name: node.switch_id for node in gsc.dsf.nodes}
        known: list[str] = []
        unknown: list[str] = []
        for name, node in nodes.items():
            if dsf := node.gsc.dsf:
                (known if listed.get(name) == dsf.switch_id else unknown).extend(dsf.prefixes)
        return self._space.bits(unknown) - self._space.bits(known)

    def _bgp(self, gsc: Gsc, static: Iterable[str]) -> Speaker | None:
        if (bgp := gsc.bgp) is None:
            return None
        _refuse_border_options(gsc, bgp)
        present, origins = self._space.bits([*configured_at(gsc), *static]), Routes()
        on_ports = None
        for origin in bgp.origins:
            if self._space[origin.prefix] not in present:
                on_ports = on_ports or {parse(a) for p in gsc.ports if p.enabled for a in p.addresses}
                if parse(origin.prefix) not in on_ports:
                    continue
            route = Route(communities=frozenset(origin.communities))
            origins[route] = union([origins.get(route, NOTHING), self._space.bits([origin.prefix])])
        return Speaker(
            gsc.name,
            bgp.asn,
            self._filters.of(gsc),
            self._filters.deny,
            origins,
            confederation=bgp.confederation.id if bgp.confederation else 0,
            aggregates={
                self._space[a.prefix]: Route(communities=frozenset(a.communities)) for a in bgp.aggregates
            },
            max_paths=bgp.max_paths,
            counts_members=registry.profile(gsc.platform).counts_confederation_segment,
            interior=False,
        )
