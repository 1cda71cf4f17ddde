"""What can be asked of a network in one state: its links, sessions, routes and forwarding."""

import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import Gsc, Neighbor, family_of
from netwright_twin.engine import multihop, peers, tracing
from netwright_twin.engine.bgp import Offer
from netwright_twin.engine.connected import Subnets
from netwright_twin.engine.forwarding import Forwarding, Returns
from netwright_twin.engine.node import Node, configured_at
from netwright_twin.engine.peers import Peer
from netwright_twin.engine.prefixes import NOTHING, Bits, PrefixSpace, parse, union, within
from netwright_twin.engine.routing import Routing
from netwright_twin.engine.speakers import Routes
from netwright_twin.engine.static import StaticRouting
from netwright_twin.engine.topology import PROTOCOLS, Failures, Protocol, Session, Topology
from netwright_twin.engine.tracing import Branch, Trace
from netwright_twin.engine.underlay import cable_of

NO_FAILURES = Failures()


class NetworkState:
    """GSCs, failures, and the routes that result. It starts with no switches, and `Network` fills it in."""

    topology: Topology

    def __init__(self, vrf: str) -> None:
        self.vrf = vrf
        # Shared with every state that derives from this one.
        self.space = PrefixSpace()
        self._subnets = Subnets(self.space)
        self._lock = threading.RLock()

        self.gscs: Mapping[str, Gsc] = {}
        self.failures = NO_FAILURES
        self.nodes: Mapping[str, Node] = {}  # the switches that are running
        self.borders: frozenset[str] = frozenset()  # those of them that have a session with an external peer
        self.announcing: frozenset[Peer] = frozenset()
        self.down_ports: Mapping[str, list[str]] = {}  # ports on which the link or a session is down
        self.routings = {protocol: Routing(frozenset()) for protocol in PROTOCOLS}
        self.static = StaticRouting()
        self.multihop: frozenset[str] = frozenset()  # the switches that have a session on no interface
        self._resolutions: multihop.Resolutions = {}
        self._flapping: dict[str, Bits] = {}
        self._only: Bits | None = None
        self._forwarding: Forwarding | None = None
        self._earlier: Forwarding | None = None

    @property
    def vrfs(self) -> list[str]:
        """The names of the VRFs that are neither the default one nor a tenant's."""
        return sorted({vrf for node in self.nodes.values() for vrf in node.vrfs})

    def external_sessions(self, switch: str) -> list[Neighbor]:
        """Those that are up. Nothing is known of the far end, so only a named failure takes one down."""
        down = {end for name, end in self.failures.links | self.failures.sessions if name == switch}
        sessions = peers.external_sessions(self.nodes[switch].gsc)
        return [each for each in sessions if down.isdisjoint([each.port, cable_of(each.port), each.address])]

    def _returns(self) -> Returns:
        found: dict[int, dict[str, Bits]] = {}
        for name in sorted(self.borders) if self.announcing or self.static.tables else ():
            for neighbor in self.external_sessions(name):
                told = found.setdefault(neighbor.asn, {})
                told[name] = told.get(name, NOTHING) | self.space.layout.under(self.announced(name, neighbor))
        return found

    def connected(self) -> dict[str, Bits]:
        """The subnets that are destinations, by the switches that have a port up on them."""
        return {
            name: self.space.bits(
                address
                for port in self.nodes[name].gsc.ports
                for address in port.addresses
                if address in known and self.link_up(name, port.name)
            )
            for name, known in self._subnets.known.items()
            if name in self.nodes
        }

    @property
    def converged(self) -> bool:
        """False when routes oscillate. Tables then show one of the states that they pass through."""
        return not self.unstable

    @property
    def unstable(self) -> dict[str, Bits]:
        """The switches that never settle, and the prefixes in question."""
        return self._flapping | {
            n: bits for each in self.routings.values() for n, bits in each.unstable.items()
        }

    @property
    def forwarding(self) -> Forwarding:
        with self._lock, collector_paused():
            if self._forwarding is None or self._forwarding.layout is not self.space.layout:
                routings = [self.static, *self._installed().values()]
                self._forwarding = Forwarding(
                    self.nodes, routings, self.connected(), self._returns(), self.space, self._earlier
                )
                self._earlier = None
            return self._forwarding

    def _installed(self) -> dict[Protocol, Routing]:
        """The protocols' routes, with every next hop resolved to a port."""
        bgp = multihop.resolved(self.routings["bgp"], self.topology, self._resolutions)
        return {**self.routings, "bgp": bgp}

    @property
    def routed(self) -> Bits:
        """The prefixes that `towards` has kept."""
        return self.space.layout.everything if self._only is None else self._only

    def offered(self, switch: str, neighbor: Neighbor) -> Routes:
        """What an external peer announces on one session when it announces at all."""
        peering = peers.peering_of(self.nodes[switch], neighbor)
        accept = self.routings["bgp"].routers[switch].speaker.filter(peering.import_policy)
        return peers.announcements(peering, accept, self.space.layout)

    def _node(self, switch: str) -> Node | None:
        if switch not in self.gscs:
            raise BadInput("unknown-switch", f"there is no switch named {switch}")
        return self.nodes.get(switch)

    def link_up(self, switch: str, port: str) -> bool:
        node = self._node(switch)
        return node is not None and port in node.ports and self.topology.is_up(node, node.ports[port])

    def link_fault(self, switch: str, port: str) -> str:
        """Why a link between switches is down; empty when it is up."""
        node = self.nodes[switch]
        end = self.topology.link(node, node.ports[port])
        return end if isinstance(end, str) else ""

    def protocol_faults(self, switch: str, port: str) -> Iterator[str]:
        """Why sessions or the Open/R adjacency on a port are down."""
        node = self.nodes[switch]
        interface = node.interface_of.get(port, port)
        yield from (
            s.reason for s in self.topology.sessions(node) if s.port == interface and not s.established
        )
        end = self.topology.link(node, node.ports[port])
        if port in node.adjacencies and not isinstance(end, str):
            yield from filter(None, [self.topology.adjacency_fault(node, node.ports[port], *end)])

    def holds(self, switch: str, prefix: int) -> bool:
        """Whether a routing protocol on the switch has a route to exactly this prefix, learned or its own."""
        ribs = (routing.ribs[switch] for routing in self.routings.values() if switch in routing.ribs)
        return any(rib.holds(prefix) for rib in ribs)

    def announced(self, switch: str, neighbor: Neighbor) -> Bits:
        """The prefixes that a switch offers on one of its sessions."""
        return union(self.exported(switch, neighbor, confederated=False).values())

    def exported(self, switch: str, neighbor: Neighbor, *, confederated: bool) -> Routes:
        node, routing, layout = self.nodes[switch], self.routings["bgp"], self.space.layout
        update_group = neighbor.export_policy or node.groups[neighbor.group].export_policy, confederated
        sent = routing.exported(node.name, update_group)
        sent = peers.with_default(sent, node.groups[neighbor.group], self.space)
        mask = layout.family[family_of(neighbor.address)] if neighbor.address else layout.everything
        return {route: prefixes & mask for route, prefixes in sent.items()}

    def sessions(self, switch: str) -> tuple[Session, ...]:
        """In the order of the GSC's neighbors; none for a switch that is not running."""
        node = self._node(switch)
        return tuple(self.topology.sessions(node)) if node else ()

    def table(self, switch: str) -> dict[str, frozenset[str]]:
        """Each learned route that is installed, with the interfaces that it leaves by."""
        return self._by_interface(switch, {prefix: ports for _, prefix, ports in self.learned(switch)})

    def static_table(self, switch: str) -> dict[str, frozenset[str]]:
        """The same for each active static route. One without an interface drops its traffic."""
        return self._by_interface(switch, self.static.tables.get(switch, {}))

    def _by_interface(self, switch: str, table: dict[str, frozenset[str]]) -> dict[str, frozenset[str]]:
        if table and (node := self.nodes[switch]).interface_of:
            return {prefix: node.interfaces_of(ports) for prefix, ports in table.items()}
        return table

    def static_users(self, switch: str) -> list[str]:
        """The neighbors whose static routes send traffic to a switch. A drain does not move that traffic."""
        routers, near = self.static.routers, self.nodes[switch].peers & self.static.tables.keys()
        return sorted(name for name in near if any(each.sender == switch for each in routers[name].peerings))

    def learned(self, switch: str) -> Iterator[tuple[Protocol, str, frozenset[str]]]:
        """The protocol, prefix and physical ports of each learned route that is installed."""
        if (node := self._node(switch)) is None:
            return
        gsc = node.gsc
        hidden = self.space.bits([*configured_at(gsc), *self.static_table(switch)])
        connected = {
            parse(a) for port in gsc.ports for a in port.addresses if self.link_up(switch, port.name)
        }
        for protocol, routing in self._installed().items():
            if switch not in routing.routers:
                continue
            router = routing.routers[switch]
            for paths, chosen in routing.ribs[switch].choices:
                for prefixes, offers in by_next_hops(chosen - hidden, paths.decision.equal):
                    ports = frozenset(port for offer in offers for port in router.peerings[offer.peering])
                    for prefix in prefixes:
                        if self.space.keys[prefix] not in connected:
                            limited = len(ports) > router.speaker.max_paths
                            kept = self._limited(node, routing, prefix, ports) if limited else ports
                            yield protocol, self.space.text(prefix), kept
                hidden |= chosen

    def kept_ports(self, switch: str, destination: int, ports: Collection[str]) -> frozenset[str]:
        """Those of a destination's equal BGP next hops that `max_paths` has room for."""
        routing = self.routings["bgp"]
        prefix = next(filter(routing.ribs[switch].holds, self.space.layout.around(destination)))
        return self._limited(self.nodes[switch], routing, prefix, ports)

    def _limited(self, node: Node, routing: Routing, prefix: int, ports: Collection[str]) -> frozenset[str]:
        """As FRR keeps them: the best path, then the lowest next-hop addresses."""
        address = partial(node.next_hop, family=family_of(self.space.text(prefix)))
        router, best = routing.routers[node.name], next(routing.ribs[node.name].best(Bits([prefix])))
        first = min(node.interfaces_of(router.peerings[best.peering]), key=address)
        kept = [first, *sorted(node.interfaces_of(ports) - {first}, key=address)][: router.speaker.max_paths]
        return frozenset(port for port in ports if node.interface_of.get(port, port) in kept)

    def trace(self, source: str, destination: str, *, limit: int = 16) -> Trace:
        """The branches from a switch to an address or a prefix."""
        running, prefix = self._node(source), self.space.destination(destination)
        if running is None or prefix is None:
            return Trace(False, (Branch((source,), "no-route"),), True)
        return tracing.trace(self.forwarding, source, prefix, limit)


def by_next_hops(prefixes: Bits, offers: Iterable[Offer]) -> list[tuple[Bits, list[Offer]]]:
    """The prefixes that have any offer, in sets that have the same ones."""
    groups: list[tuple[Bits, list[Offer]]] = [(prefixes, [])]
    seen = NOTHING
    for offer in offers:
        # An offer of prefixes that no earlier one had can only split the group that is still without any.
        for at in range(len(groups)) if offer.prefixes.intersect(seen) else (0,):
            bits, members = groups[at]
            if at and bits <= offer.prefixes:
                members.append(offer)
            elif bits.intersect(offer.prefixes):
                groups[at] = bits - offer.prefixes, members
                groups.append((within(bits, offer.prefixes), [*members, offer]))
        seen |= offer.prefixes
    return groups[1:]
