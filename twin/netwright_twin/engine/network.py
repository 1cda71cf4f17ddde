"""Derives the state of a network from GSCs and failures, redoing only what differs from an earlier state."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.gsc import ABSENT, Gsc, Neighbor
from netwright_twin.engine import multihop, observed, peers
from netwright_twin.engine.node import Node, delivered_at, instance_of, routed_by, watched_by
from netwright_twin.engine.peers import Peer
from netwright_twin.engine.policy import Route
from netwright_twin.engine.prefixes import NOTHING, Bits, Layout, number
from netwright_twin.engine.routing import AdjRibsIn, Router, Routing, attach
from netwright_twin.engine.speakers import Speakers
from netwright_twin.engine.state import NO_FAILURES, NetworkState
from netwright_twin.engine.topology import PROTOCOLS, Failures, Peering, Peerings, Protocol, Topology, rebound

Updates = Mapping[str, Gsc | None]
HostSessions = Mapping[str, tuple[tuple[Neighbor, tuple[str, ...]], ...]]
"""Each switch's sessions with hosts that are up, and the prefixes that each host announces."""

_Rewired = Mapping[str, dict[Protocol, Peerings]]  # all peerings of the switches whose peerings may be new

_RESOLUTION_ROUNDS = 8  # how deeply one multihop session may depend on the routes of others


class Network(NetworkState):
    """Immutable. Any mix of GSCs will do: a link or a session is up only where both of its ends agree.

    It holds the routes of one VRF, which is the default one unless `vrf` names another. External peers
    announce nothing, except in a network that comes from `with_peers`.
    """

    def __init__(self, gscs: Mapping[str, Gsc], failures: Failures = NO_FAILURES, vrf: str = "") -> None:
        super().__init__(vrf)
        # Shared with every network that derives from this one.
        self._speakers = Speakers(self.space)
        self._ribs_in = AdjRibsIn()

        self._speaking: Mapping[str, tuple[Node, Layout]] = {}  # what each peer's routes were made from
        self._hosts: HostSessions = {}
        with collector_paused():
            self._apply(gscs, failures)

    def changed(self, gscs: Updates | None = None, failures: Failures | None = None) -> "Network":
        """With these switches replaced, added or (None) removed. `failures` replaces the old ones."""
        return self._derived(gscs or {}, self.failures if failures is None else failures, self.announcing)

    def with_peers(self, announcing: Iterable[Peer]) -> "Network":
        """With these external peers, and no others, announcing all that is accepted from them."""
        announcing = frozenset(announcing)
        return self if announcing == self.announcing else self._derived({}, self.failures, announcing)

    def with_hosts(self, sessions: HostSessions) -> "Network":
        """With these hosts, and no others, speaking BGP. To the engine each is like an external peer."""
        if sessions == self._hosts:
            return self
        with self._lock:
            self.space.add((), [p for each in sessions.values() for _, prefixes in each for p in prefixes])
        network = copy.copy(self)
        network._hosts = sessions
        return network._derived({}, self.failures, self.announcing)

    def _derived(self, gscs: Updates, failures: Failures, announcing: frozenset[Peer]) -> "Network":
        with self._lock, collector_paused():
            network = copy.copy(self)
            network._forwarding, network._earlier = None, self._forwarding or self._earlier
            network.announcing = announcing
            network._apply(gscs, failures)
        return network

    def becoming(self, gscs: Mapping[str, Gsc], failures: Failures | None = None) -> "Network":
        """With exactly these switches."""
        return self.changed({**dict.fromkeys(self.gscs), **gscs}, failures)

    def _apply(self, gscs: Updates, failures: Failures) -> None:
        old_nodes, old_failures = self.nodes, self.failures
        updates = {n: gsc for n, gsc in gscs.items() if (old := self.gscs.get(n)) is not gsc and old != gsc}
        if updates:
            self.gscs = {name: gsc for name, gsc in {**self.gscs, **updates}.items() if gsc}
            self.anticipate([gsc for gsc in updates.values() if gsc])
        self.failures = failures

        nodes = dict(old_nodes)
        replaced = [*updates, *sorted(failures.switches ^ old_failures.switches)]
        for name in replaced:
            gsc = self.gscs.get(name)
            if gsc and gsc.state not in ABSENT and name not in failures.switches:
                nodes[name] = Node(gsc, self.vrf)
            else:
                nodes.pop(name, None)
        self.nodes = nodes
        self.borders = self.borders.difference(replaced).union(
            name for name in replaced if name in nodes and peers.external_sessions(nodes[name].gsc)
        )
        self.multihop = self.multihop.difference(replaced).union(
            name for name in replaced if name in nodes and "" in nodes[name].neighbors
        )
        self.topology = Topology(nodes, failures)

        ends = (failures.links ^ old_failures.links) | (failures.sessions ^ old_failures.sessions)
        peerings = self._rewire(old_nodes, replaced, ends)
        watched = {asn for gsc in updates.values() if gsc for asn in watched_by(gsc)}
        self._route(set(replaced), peerings, watched)
        if self.multihop or self._resolutions:
            self._resolve_multihop()

    def _resolve_multihop(self) -> None:
        """Starts with every multihop session down, so that none is kept up by the routes that it brings."""
        nodes, found = [self.nodes[name] for name in sorted(self.multihop)], multihop.Resolutions()
        for _ in range(_RESOLUTION_ROUNDS):
            arriving = {
                name: {
                    protocol: {p: ports for p, ports in routing.peerings(name).items() if not p.next_hop}
                    for protocol, routing in self.routings.items()
                }
                for name in self.multihop.union(name for name, _ in self._resolutions) & self.nodes.keys()
            }
            for (name, _address), each in found.items():
                arriving[name]["bgp"].update(dict.fromkeys(each.peerings, ()))
            self._resolutions = found
            self._forwarding, self._earlier = None, self._forwarding or self._earlier
            self._route(set(), arriving, set())
            resolver = multihop.Resolver(self.topology, self.forwarding, self.space, self.routings["bgp"])
            found = resolver.sessions(nodes)
            if found == self._resolutions:
                break
        self._flapping = {key[0]: NOTHING for key, each in found.items() if each != self._resolutions[key]}
        self.topology.multihop = {key: each.session for key, each in self._resolutions.items()}

    def in_vrf(self, vrf: str) -> "Network":
        """Another routing instance of the same state. Its prefixes are numbered apart from this one's."""
        members = {name: self.gscs[name] for name, node in self.nodes.items() if vrf in node.vrfs}
        return Network(members, self.failures, vrf)

    def _route(self, replaced: set[str], peerings: _Rewired, watched: set[int]) -> None:
        touched, was = replaced | peerings.keys(), self.static.tables
        self.static = self.static.updated(self.topology, touched, self.space)
        # A static route that comes or goes may change what its switch announces.
        now = self.static.tables
        replaced |= {name for name in touched & now.keys() if now[name].keys() != was.get(name, {}).keys()}
        self.routings = {each: self._reroute(each, replaced, peerings, watched) for each in PROTOCOLS}

    def _rewire(
        self, old_nodes: Mapping[str, Node], replaced: Collection[str], ends: Iterable[tuple[str, str]]
    ) -> dict[str, dict[Protocol, Peerings]]:
        """Recomputes all peerings of a recabled switch, and its neighbors' peerings with it."""
        running = {name for name in replaced if name in old_nodes and name in self.nodes}
        whole = [n for n in replaced if n not in running or not self.nodes[n].wired_like(old_nodes[n])]
        redone = set(whole)
        towards: dict[str, set[str]] = defaultdict(set)  # the neighbors to look at again, by switch
        regrouped = {n for n in replaced if n not in redone and self.nodes[n].groups != old_nodes[n].groups}
        for name in regrouped:
            towards.setdefault(name, set())
            node, was = self.nodes[name], old_nodes[name].groups
            if any(group.export_policy != was[group.name].export_policy for group in node.groups.values()):
                for peer in node.peers:
                    towards[peer].add(name)
        for name in whole:
            for node in filter(None, (old_nodes.get(name), self.nodes.get(name))):
                for peer in node.peers - redone:
                    towards[peer].add(name)
        for name, port_or_address in ends:
            for peer in self._peers_at(name, port_or_address):
                towards[name].add(peer)
                towards[peer].add(name)

        down_ports, found = dict(self.down_ports), {}
        for name in (*whole, *sorted(towards.keys() - redone)):
            earlier = down_ports.pop(name, [])
            if name not in self.nodes:
                continue
            node = self.nodes[name]
            if name in redone:
                found[name], ports = self.topology.peerings(node, node.gsc.ports)
            else:
                peers = towards[name]
                cabled = [port for port in node.gsc.ports if port.peer in peers]
                found[name], ports = self.topology.peerings(node, cabled)
                ports += [port for port in earlier if node.ports[port].peer not in peers]
                for protocol, routing in self.routings.items():
                    kept = {p: ports for p, ports in routing.peerings(name).items() if p.sender not in peers}
                    if protocol == "bgp" and name in regrouped:
                        kept = rebound(node, kept)
                    found[name][protocol] |= kept
            if ports:
                down_ports[name] = ports
        self.down_ports = down_ports
        return found

    def _peers_at(self, switch: str, port_or_address: str) -> list[str]:
        if (node := self.nodes.get(switch)) is None:
            return []
        sessions = node.gsc.bgp.neighbors if node.gsc.bgp else ()
        names = [port_or_address, *(n.port for n in sessions if n.address == port_or_address)]
        names += [port for port, interface in node.interface_of.items() if interface in names]
        return [node.ports[name].peer for name in names if name in node.ports]

    def _reroute(
        self, protocol: Protocol, replaced: set[str], peerings: _Rewired, watched: set[int]
    ) -> Routing:
        routing = self.routings[protocol]
        if protocol == "dsf" and any(
            n in routing.routers or (n in self.gscs and self.gscs[n].dsf) for n in replaced
        ):
            # What a member may reach depends on the others' configs too.
            replaced = replaced | routing.routers.keys()
        routers: dict[str, Router | None] = {}
        for name in sorted(replaced | peerings.keys()):
            old, node = routing.routers.get(name), self.nodes.get(name)
            speaker = old.speaker if old else None
            if name in replaced:
                static = self.static.tables.get(name, ())
                speaker = self._speakers.make(protocol, node.gsc, self.nodes, static) if node else None
                if speaker and self._only is not None:
                    speaker = speaker.only(self._only)
            if speaker:
                arriving = peerings[name][protocol] if name in peerings else old.peerings if old else {}
                if old is None or old.speaker is not speaker or old.peerings != arriving:
                    routers[name] = attach(speaker, arriving, self._ribs_in)
            elif old:
                routers[name] = None
        if protocol == "bgp" and (self.announcing or self._speaking or self._hosts):
            routers |= self._attach_peers({**routing.routers, **routers})
        if protocol == "bgp" and not watched <= routing.watched:
            routers, routing = {**routing.routers, **routers}, Routing(routing.watched | watched)
        return routing.changed(routers, self.space.layout)

    def _attach_peers(self, routers: Mapping[str, Router | None]) -> dict[str, Router | None]:
        """The routers to add, replace or remove so that exactly the peers in `announcing` send routes."""
        were, speaking = self._speaking, {}
        found: dict[str, Router | None] = {}
        facing = self.borders.union(self._hosts, (node.name for node, _ in were.values()))
        for name in sorted(facing & self.nodes.keys()):
            if (router := routers.get(name)) is None:
                continue
            node, layout = self.nodes[name], self.space.layout
            peerings = {peering: ports for peering, ports in router.peerings.items() if not peering.external}
            for neighbor in self.external_sessions(name):
                if (name, neighbor.port) in self.announcing:
                    peering = peers.peering_of(node, neighbor)
                    peerings[peering], speaking[peering.sender] = (neighbor.port,), (node, layout)
                    if were.get(peering.sender) != (node, layout):
                        accept = router.speaker.filter(peering.import_policy)
                        routes = peers.announcements(peering, accept, layout)
                        speaker = self._speakers.external(peering, routes).only(self.routed)
                        found[peering.sender] = Router(speaker, {}, (), {("", False): [name]})
            for neighbor, prefixes in self._hosts.get(name, ()):
                if neighbor.port in node.ports and neighbor.group in node.groups:
                    peering = _with_host(node, neighbor)
                    peerings[peering], speaking[peering.sender] = (neighbor.port,), (node, layout)
                    if were.get(peering.sender) != (node, layout):
                        speaker = self._speakers.external(peering, {Route(): self.space.bits(prefixes)})
                        found[peering.sender] = Router(speaker, {}, (), {("", False): [name]})
            if peerings != router.peerings:
                found[name] = attach(router.speaker, peerings, self._ribs_in)
        self._speaking = speaking
        return found | dict.fromkeys(were.keys() - speaking.keys())

    def learn(self, prefixes: Collection[str]) -> None:
        """Makes destinations of prefixes that ought to exist, although no GSC may name them."""
        with self._lock:
            self.space.add(prefixes)

    def learn_link(self, address: str) -> bool:
        """Makes a destination of the subnet of the link that an address is on. False if it is on none."""
        with self._lock:
            self._forwarding = None
            return self._subnets.ask((instance_of(gsc, self.vrf) for gsc in self.gscs.values()), address)

    def anticipate(self, gscs: Collection[Gsc]) -> None:
        """Numbers the prefixes of later states early, since each new prefix makes forwarding start over."""
        tunnels = [gsc.tunnel.source for gsc in gscs if gsc.tunnel]
        gscs = [instance_of(gsc, self.vrf) for gsc in gscs]
        with self._lock:
            self.space.add(
                [prefix for gsc in gscs for prefix in delivered_at(gsc)],
                [
                    *(prefix for gsc in gscs for prefix in routed_by(gsc)),
                    *peers.expected_from_peers(gscs),
                    *tunnels,
                ],
            )
            self._subnets.note(gscs)

    def towards(self, destinations: Bits) -> "Network":
        """With only the routes that bear on these destinations, so that a failure disturbs fewer switches.

        Prefixes affect one another only through the longest match and through aggregates, unless a
        multihop session depends on one. Then every route is kept.
        """
        if self.multihop:
            return self
        with self._lock, collector_paused():
            layout = self.space.layout
            around = layout.matching_any(destinations)
            speakers = (router.speaker for router in self.routings["bgp"].routers.values())
            aggregates = Bits(prefix for speaker in speakers for prefix in speaker.aggregates)
            prefixes = around | layout.under(aggregates & around)
            network = copy.copy(self)
            network._forwarding = network._earlier = None
            network._only = prefixes
            network.routings = {
                name: routing.only(prefixes, layout) for name, routing in self.routings.items()
            }
        return network

    def holding(self, tables: observed.Tables) -> "Network":
        """With another engine's tables in place of ours. The result has forwarding, but cannot be changed."""
        with self._lock:
            self.space.add((), {prefix for table in tables.values() for prefix in table})
            network = copy.copy(self)
            network._forwarding = network._earlier = None
            network.routings = observed.overlay(self.routings, self.nodes, tables, self.space)
        return network


def _with_host(node: Node, neighbor: Neighbor) -> Peering:
    group = node.groups[neighbor.group]
    return Peering(
        f"{node.ports[neighbor.port].peer} at {node.name}:{neighbor.port} {neighbor.address}",
        import_policy=group.import_policy,
        export_policy=group.export_policy,
        group=group.name,
        router_id=number(neighbor.address) & 0xFFFFFFFF,
        asn=neighbor.asn,
        public_asn=neighbor.asn,
        families=(6,) if ":" in neighbor.address else (4,),
        external=True,
    )
