"""Which ports are up in one state of the network, and which routes its VRFs and bridges then choose."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from netwright_compiler.gsc import Vrf
from netwright_twin.engine import Failures, Network, Peer
from netwright_twin.engine.policy import DEFAULT_PREFERENCE
from netwright_twin.engine.prefixes import Key
from netwright_twin.overlay.hosts import Endpoint, Hosts
from netwright_twin.overlay.leaves import Imported, Leaves
from netwright_twin.overlay.parts import Access, Bridge, Route, Table
from netwright_twin.overlay.prefix_map import last_of
from netwright_twin.overlay.transport import Transport

Rank = tuple[int, int, int]
"""How a route was made, its local preference negated, and the length of its path. The lowest wins."""

_CONNECTED, _STATIC, _ORIGINATED, _LEARNED = range(4)


class Choice(NamedTuple):
    """One of the equal routes that a table uses for a prefix."""

    route: Route
    importer: Vrf | None = None  # set if the route came over EVPN


class OverlayState:
    """Hosts are taken to have spoken, so that every switch with a working cable to one announces it."""

    network: Network
    underlay: Network  # the same, with the routes of the underlay's hosts that speak BGP
    hosts: Hosts
    leaves: Leaves
    transport: Transport
    failures: Failures
    announcing: frozenset[Peer]  # the external peers in VRFs that announce all that is accepted from them
    hosts_announce = False  # whether the hosts that speak BGP in VRFs do so too, beyond their loopbacks

    def is_running(self, switch: str) -> bool:
        return switch in self.network.nodes and switch not in self.failures.switches

    def is_up(self, access: Access) -> bool:
        switch, port, _ = access.jack
        if not (access.enabled and self.is_running(switch)) or (switch, port) in self.failures.links:
            return False
        return not (access.segment and self.transport.is_isolated(switch))

    def uplinks(self, source: Endpoint) -> list[Access]:
        """Where it may send. A host that speaks BGP uses only the sessions that give it routes."""
        found, width = self.leaves.accesses(source.uplinks), source.key[0]
        return [each for each in found if self.is_up(each) and not each.fault and width not in each.sessions]

    def holds(self, route: Route) -> bool:
        """Whether its own switch has the route now."""
        access, bridge = route.access, route.bridge
        if route.optional and not self.hosts_announce:
            return False
        if access:
            silent = route.kind == "bgp" and access.external and _peer(access) not in self.announcing
            return not silent and self.is_up(access)
        if bridge:
            # The tunnel keeps a stretched VLAN up.
            return bool(bridge.vlan.vni) or not bridge.accesses or any(map(self.is_up, bridge.accesses))
        return route.kind != "aggregate" or self._contributes(route)

    def _contributes(self, aggregate: Route) -> bool:
        table, prefix = aggregate.table, aggregate.prefix
        span, remote = (prefix[0], prefix[1], last_of(prefix)), self.leaves.imported(table)
        for inner in (each for each in table.routes.overlapping(*span) if each[2] > prefix[2]):
            if any(route.in_bgp and self.holds(route) for route in table.routes.exact[inner]):
                return True
        longer = (each for each in remote.overlapping(*span) if each[2] > prefix[2])
        return any(any(self.heard(table, remote.exact[inner])) for inner in longer)

    def announces(self, route: Route) -> bool:
        """A switch passes on a route that it learned only while that is its best one."""
        if not (self.is_running(route.switch) and self.holds(route)):
            return False
        if route.kind != "bgp":
            return True
        table, rank = route.table, _rank(route, route.table)
        rivals = table.routes.exact[route.prefix]
        if any(each.in_bgp and _rank(each, table) < rank and self.holds(each) for each in rivals):
            return False
        # Two switches could each prefer the other's route. The first in this order then keeps its own.
        for rival, _ in self.leaves.imported(table).exact.get(route.prefix, ()):
            if _precedence(rival) < _precedence(route):
                distance = self.transport.distance(route.switch, rival.switch)
                if distance and _remote_rank(rival, distance) < rank and self.announces(rival):
                    return False
        return True

    def heard(self, table: Table, offers: Iterable[Imported]) -> Iterator[tuple[Rank, Choice]]:
        """Those that reach a table."""
        switch = table.switch
        for route, importer in offers:
            if (distance := self.transport.distance(switch, route.switch)) and self.announces(route):
                # A switch reaches a host of one of its own segments through its bridge.
                segment = route.access.segment if route.access else None
                if not (segment and segment.esi in self.leaves[switch].segments):
                    yield _remote_rank(route, distance), Choice(route, importer)

    def best(self, table: Table, prefix: Key) -> list[Choice]:
        """The routes that a table uses for exactly this prefix."""
        ranked = [(_rank(r, table), Choice(r)) for r in table.routes.exact.get(prefix, ()) if self.holds(r)]
        if not any(rank[0] < _LEARNED for rank, _ in ranked):
            ranked += self.heard(table, self.leaves.imported(table).exact.get(prefix, ()))
        lowest = min([rank for rank, _ in ranked], default=None)
        return [choice for rank, choice in ranked if rank == lowest]

    def covering(self, table: Table, address: Key) -> list[Key]:
        """The prefixes around an address to which a table may have a route, longest first."""
        prefixes = {*table.routes.covering(address), *self.leaves.imported(table).covering(address)}
        return sorted(prefixes, key=lambda prefix: -prefix[2])

    def lookup(self, table: Table, address: Key) -> list[Choice]:
        """The longest match. A VRF never falls through to the default table."""
        for prefix in self.covering(table, address):
            if choices := self.best(table, prefix):
                return choices
        return []

    def remote_macs(self, bridge: Bridge, address: Key) -> list[Route]:
        """Aliasing sends to every switch that has the host's segment up, however long its path is."""
        offers, distance = self.leaves.macs(bridge).get(address, ()), self.transport.distance
        if bridge.switch not in self.transport.endpoints:
            return []
        return [route for route in offers if distance(bridge.switch, route.switch) and self.announces(route)]

    def flood_list(self, bridge: Bridge) -> list[Bridge]:
        """The bridges of other switches to which it copies broadcasts."""
        offers = self.leaves.flooded(bridge) if bridge.switch in self.transport.endpoints else ()
        running = (each for each in dict.fromkeys(offers) if self.is_running(each.switch))
        return [each for each in running if self.transport.distance(bridge.switch, each.switch)]


def _peer(access: Access) -> Peer:
    return access.switch, access.interface


def _rank(route: Route, table: Table) -> Rank:
    if route.kind == "bgp":
        return _LEARNED, -route.attributes.preference, len(route.attributes.path)
    if route.table is not table or route.kind == "aggregate":
        return _ORIGINATED, 0, 0
    return _CONNECTED if route.kind == "connected" else _STATIC, 0, 0


def _remote_rank(route: Route, distance: int) -> Rank:
    """A local preference does not cross an eBGP session."""
    return _LEARNED, -DEFAULT_PREFERENCE, distance + len(route.attributes.path)


def _precedence(route: Route) -> tuple[bool, int, str]:
    return route.attributes.preference < DEFAULT_PREFERENCE, len(route.attributes.path), route.switch
