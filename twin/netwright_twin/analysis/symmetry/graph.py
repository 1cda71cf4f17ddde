"""A network as a labelled graph of everything that routing and the failure checks depend on.

Names, addresses and AS numbers are left out, and what can be asked about them is put in: which lists match a
prefix, which prefix lies in which, and which switches share a number.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from netwright_twin.analysis.symmetry.orbits import Graph
from netwright_twin.engine import Network
from netwright_twin.engine.policy import Filter
from netwright_twin.engine.prefixes import Bits, packed
from netwright_twin.engine.topology import Peering, Protocol

Marks = Sequence[Mapping[str, Hashable]]
"""Facts about switches that the checks go by. A value that is `Bits` is a set of prefixes."""

_Arrival = tuple[Protocol, Peering, tuple[str, ...]]


class Extra(NamedTuple):
    """A vertex of the traffic. Each edge leads to a switch, an earlier such vertex or a set of prefixes."""

    color: Hashable
    edges: Sequence[tuple[str | Bits, Hashable]]


class NetworkGraph:
    """Only the prefixes that `network` routes are drawn, so it pays to narrow it first."""

    def __init__(
        self,
        network: Network,
        marks: Marks,
        blocks: Mapping[str, Collection[str]],
        traffic: Mapping[str, Extra] | None = None,
    ) -> None:
        """With `traffic`, speeds are drawn too. A failure may name one of its vertices as a block."""
        self._network, self._prefixes = network, network.routed
        self._colors: list[Hashable] = []
        self._edges: list[dict[int, int]] = []
        self._labels: dict[Hashable, int] = {}
        self._vertices: dict[Hashable, int] = {}
        self._sets: dict[int, tuple[Bits, int]] = {}  # by identity; holding the set keeps that its own
        self._filters: dict[Filter, int] = {}
        self._matched: dict[int, list[int]] = defaultdict(list)  # the sets that each prefix is in

        self.switches = {name: self._vertex(("switch", name), None) for name in network.nodes}
        self._carrying: dict[str, set[str]] = {}  # the ports on which routes arrive
        self._uneven: set[tuple[str, str]] = set()  # neighbors whose links differ from one another
        self._draw_links(speeds=traffic is not None)
        self._uneven.update(self._static_links())
        unique = self._unique()
        for name, vertex in self.switches.items():
            self._colors[vertex] = name if name in unique else None, *self._draw_switch(name, marks)
        self._draw_numbers()
        self.blocks: dict[str, int] = {}
        self._draw_traffic(traffic or {})
        self._draw_prefixes()
        self.blocks |= {path: self._vertex(("block", path), "block") for path in blocks}
        for path, names in blocks.items():
            for name in names:
                self._join(self.blocks[path], self.switches[name], "member")
        self.graph = Graph(self._colors, self._edges)

    def draws(self, switch: str, peer: str, *, port: str) -> bool:
        """Whether an edge stands for this link, and for none that differs from it."""
        return port in self._carrying[switch] and (switch, peer) not in self._uneven

    def _vertex(self, key: Hashable, color: Hashable) -> int:
        if key not in self._vertices:
            self._vertices[key] = len(self._colors)
            self._colors.append(color)
            self._edges.append({})
        return self._vertices[key]

    def _label(self, meaning: Hashable) -> int:
        return self._labels.setdefault(meaning, len(self._labels))

    def _join(self, one: int, other: int, meaning: Hashable) -> None:
        """Adds to what the edge already means."""
        label = self._label((self._edges[one].get(other), meaning))
        self._edges[one][other], self._edges[other][one] = label, self._label(("reverse", label))

    def _set(self, prefixes: Bits) -> int:
        if id(prefixes) not in self._sets:
            drawn = packed(prefixes & self._prefixes)
            key = "set", drawn.serialize()
            if key not in self._vertices:
                vertex = self._vertex(key, "set")
                for prefix in drawn:
                    self._matched[prefix].append(vertex)
            self._sets[id(prefixes)] = prefixes, self._vertices[key]
        return self._sets[id(prefixes)][1]

    def _filter(self, policy: Filter) -> int:
        if policy not in self._filters:
            sets = [None if mask is None else self._set(mask) for mask in policy.masks()]
            terms = tuple(
                (replace(c.term, name="", prefixes=""), c.communities, c.as_paths, c.rules is None)
                for c in policy.clauses
            )
            key = terms, *sets
            if key not in self._vertices:
                vertex = self._vertex(key, self._label(terms))
                for index, matched in enumerate(sets):
                    if matched is not None:
                        self._join(vertex, matched, index)
            self._filters[policy] = self._vertices[key]
        return self._filters[policy]

    def _draw_traffic(self, traffic: Mapping[str, Extra]) -> None:
        for name, (color, edges) in traffic.items():
            self.blocks[name] = vertex = self._vertex(("traffic", name), ("traffic", color))
            for far, meaning in edges:
                if isinstance(far, Bits):
                    self._join(vertex, self._set(far), meaning)
                else:
                    self._join(vertex, self.blocks[far] if far in traffic else self.switches[far], meaning)

    def _draw_links(self, *, speeds: bool) -> None:
        network, kinds = self._network, dict[Peering, Hashable]()
        received: dict[str, dict[str, int]] = {}
        for name, node in network.nodes.items():
            arriving: dict[str, list[_Arrival]] = defaultdict(list)
            for protocol, routing in network.routings.items():
                for peering, ports in routing.peerings(name).items():
                    if not peering.next_hop:
                        arriving[peering.sender].append((protocol, peering, ports))
            received[name], self._carrying[name] = {}, set()
            for sender, peerings in arriving.items():
                meaning: list[Hashable] = []
                for protocol, peering, ports in peerings:
                    if peering not in kinds:
                        nameless = peering._replace(sender="", router_id=0, asn=0, public_asn=0, order=0)
                        kinds[peering] = self._label(nameless)
                    self._carrying[name].update(ports)
                    meaning.append((protocol, kinds[peering], len(ports), node.ports[ports[0]].mtu))
                    if speeds:
                        meaning.append(tuple(sorted([node.ports[port].speed for port in ports])))
                if (len(peerings) > 1 or len(ports) > 1) and not self._even(name, peerings):
                    self._uneven.update([(name, sender), (sender, name)])
                received[name][sender] = self._label(frozenset(meaning))
        for name, senders in received.items():
            self._edges[self.switches[name]] = {
                self.switches[sender]: self._label((label, received[sender][name]))
                for sender, label in senders.items()
            }

    def _static_links(self) -> Iterator[tuple[str, str]]:
        """A static route picks its links by address, and addresses are not drawn."""
        for name in self._network.static.tables:
            node = self._network.nodes[name]
            for hop in {hop for route in node.gsc.static_routes for hop in route.next_hops}:
                for peer in node.may_lead_to(hop):
                    yield from ((name, peer), (peer, name))

    def _even(self, name: str, peerings: list[_Arrival]) -> bool:
        """Whether any of the links to one neighbor is as good as another."""
        links = {frozenset(ports) for _, _, ports in peerings}
        carried = [(protocol, family) for protocol, peering, _ in peerings for family in peering.families]
        mtus = {self._network.nodes[name].ports[port].mtu for port in peerings[0][2]}
        return len(links) == len(mtus) == 1 and len(set(carried)) == len(carried)

    def _unique(self) -> set[str]:
        """The switches that are taken to be like no other, as not all that matters of them is drawn."""
        network = self._network
        ids = Counter(node.router_id for node in network.nodes.values() if node.gsc.bgp)
        return {
            *network.borders,
            *network.connected(),
            *(network.nodes if network.multihop else ()),
            *(name for name, node in network.nodes.items() if not node.has_plain_links),
            *(name for name, router in network.static.routers.items() if router.peerings),
            *(name for name, _ in self._uneven),
            *(name for name, node in network.nodes.items() if ids[node.router_id] > 1),
        }

    def _draw_switch(self, name: str, marks: Marks) -> Iterator[Hashable]:
        """Joins it to its policies and sets, and yields the rest."""
        vertex, gsc = self.switches[name], self._network.gscs[name]
        yield gsc.role
        for index, mark in enumerate(marks):
            if isinstance(value := mark.get(name), Bits):
                self._join(vertex, self._set(value), ("mark", index))
            else:
                yield index, value
        for protocol, routing in self._network.routings.items():
            if router := routing.routers.get(name):
                speaker = router.speaker
                yield protocol, speaker.transit, speaker.counts_members, bool(speaker.confederation)
                if speaker.ignored:
                    self._join(vertex, self._set(speaker.ignored), "ignored")
                if not speaker.interior:
                    for policy in sorted(self._bound(name)):
                        self._join(vertex, self._filter(speaker.filter(policy)), policy)

    def _bound(self, name: str) -> set[str]:
        bgp = self._network.nodes[name].gsc.bgp
        assert bgp
        pairs = {(each.import_policy, each.export_policy) for each in bgp.neighbors}
        used = {each.group for each in bgp.neighbors}
        pairs |= {(each.import_policy, each.export_policy) for each in bgp.groups if each.name in used}
        return set().union(*pairs) - {""}

    def _draw_numbers(self) -> None:
        network, routing = self._network, self._network.routings["bgp"]
        users: dict[int, list[tuple[str, str]]] = defaultdict(list)
        for name, router in routing.routers.items():
            users[router.speaker.asn].append((name, "own"))
            if router.speaker.confederation:
                users[router.speaker.confederation].append((name, "confederation"))
        # These numbers appear in the paths of outside routes, or in a list, so no other can take their place.
        named = routing.watched.union(n.asn for b in network.borders for n in network.external_sessions(b))
        for asn, uses in users.items():
            if len(uses) > 1 or asn in named:
                vertex = self._vertex(("asn", asn), ("asn", asn in named and asn))
                for name, use in uses:
                    self._join(self.switches[name], vertex, use)

    def _uses(self, name: str) -> Iterator[tuple[Hashable, Iterable[int]]]:
        network, gsc = self._network, self._network.nodes[name].gsc
        gateways = [gateway for vlan in gsc.vlans for gateway in vlan.gateways]
        configured = gsc.loopbacks, gsc.virtual_ips, gsc.services, gateways, gsc.discards
        for use, prefixes in enumerate(configured):
            yield ("config", use), map(network.space.__getitem__, prefixes)
        if rib := network.static.ribs.get(name):
            yield from (("static discard", rib.discarded), ("static to hosts", rib.attached))
            # The label holds the next hops, so a prefix that is routed to a switch is like no other.
            for each in gsc.static_routes:
                if (prefix := network.space[each.prefix]) not in rib.discarded | rib.attached:
                    yield (each, gsc.platform), [prefix]
        yield "connected", network.forwarding.fibs[name].connected
        for protocol, routing in network.routings.items():
            if router := routing.routers.get(name):
                yield from (((protocol, route), bits) for route, bits in router.speaker.networks.items())
                yield from ((("aggregates", route), [p]) for p, route in router.speaker.aggregates.items())

    def _draw_prefixes(self) -> None:
        layout = self._network.space.layout
        users: dict[int, dict[int, set[int]]] = {prefix: defaultdict(set) for prefix in self._prefixes}
        for name, vertex in self.switches.items():
            for use, prefixes in self._uses(name):
                for prefix in filter(users.__contains__, prefixes):
                    users[prefix][vertex].add(self._label(use))

        def color(prefix: int) -> Hashable:
            filled = prefix in layout.covering and prefix not in layout.traffic(Bits([prefix]))
            return prefix in layout.family[4], prefix in layout.owned, prefix in layout.ours, filled

        joined: dict[tuple[int, int], list[int]] = defaultdict(list)
        for prefix, uses in users.items():
            parent, sets = layout.parent.get(prefix), self._matched[prefix]
            # The prefixes that one switch has to itself share a vertex with all in the same position and
            # lists. Switches that differ only in those are then twins.
            alone = len(uses) == 1 and prefix not in layout.covering
            key = ("private", color(prefix), parent, *sets) if alone else ("prefix", prefix)
            vertex = self._vertex(key, (alone, color(prefix)))
            if not alone or not self._edges[vertex]:
                if parent is not None and parent in users:
                    self._join(vertex, self._vertex(("prefix", parent), (False, color(parent))), "inside")
                for matched in sets:
                    self._join(vertex, matched, "matched")
            for switch, labels in uses.items():
                joined[switch, vertex].append(self._label(frozenset(labels)))
        for (switch, vertex), all_uses in joined.items():
            self._join(switch, vertex, ("uses", *sorted(all_uses)))
