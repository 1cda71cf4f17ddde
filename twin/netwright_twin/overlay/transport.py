"""What the underlay gives the tunnels: whose EVPN routes each switch hears, and whose endpoint it reaches.

No policy applies to EVPN routes, so all those of one switch travel together. One route to its tunnel address
stands for them, and the engine's BGP carries it over the sessions that have EVPN.
"""

from collections.abc import Hashable, Mapping
from functools import cached_property

from netwright_compiler.gsc import VXLAN_HEADER, WARM_PREPEND, Gsc, PrefixRule, Term, family_of
from netwright_twin.engine import Fib, Network, Peering, Route
from netwright_twin.engine.policy import Clause, Filter
from netwright_twin.engine.prefixes import NOTHING, Bits, packed, union
from netwright_twin.engine.routing import AdjRibsIn, Router, Routing, attach
from netwright_twin.engine.speakers import Speaker

_EXPORT = "export"
_PERMIT = Clause(Term("all", "permit"))


class Transport:
    def __init__(self, network: Network, largest: int, earlier: "Transport | None" = None) -> None:
        """`largest` is the size of the hosts' largest packet."""
        self.network, self.largest = network, largest
        tunnels = ((name, network.gscs[name].tunnel) for name in network.nodes)
        self.endpoints = {name: network.space[tunnel.source] for name, tunnel in tunnels if tunnel}
        self.addresses = packed(Bits(self.endpoints.values()))
        self._ranks: dict[str, list[tuple[int, Bits]]] = {}
        self._isolated: dict[str, bool] = {}
        self._classes: dict[str, int] = {}
        self._numbers: dict[Hashable, int] = {}

        self.routing = Routing(frozenset())
        self._ribs_in, self._permit = AdjRibsIn(), Filter((_PERMIT,), network.space)
        self._inputs: dict[str, tuple[Gsc, object, Bits]] = {}
        if earlier and earlier.network.space is network.space:
            self.routing, self._ribs_in, self._permit = earlier.routing, earlier._ribs_in, earlier._permit
            self._inputs = dict(earlier._inputs)
        if self.endpoints or self.routing.routers:
            self.routing = self.routing.changed(self._routers(), network.space.layout)

    def _routers(self) -> dict[str, Router | None]:
        """Those that differ from the earlier state's."""
        network, bgp = self.network, self.network.routings["bgp"]
        speaking = bgp.routers.keys() & network.nodes.keys()
        found: dict[str, Router | None] = dict.fromkeys(self._inputs.keys() - speaking)
        for name in found:
            del self._inputs[name]
        for name in sorted(speaking):
            gsc, sessions = network.gscs[name], bgp.routers[name].peerings
            # BGP neither uses nor passes on a route whose next hop it has no route to. An aggregate will do.
            fib = network.forwarding.fibs[name]
            unresolved = self.addresses - union([fib.forwarded(), fib.delivered, fib.discarded])
            old = self._inputs.get(name)
            if old is None or old[0] is not gsc or old[1] is not sessions or old[2] != unresolved:
                self._inputs[name] = gsc, sessions, unresolved
                peerings = {_for_evpn(each): ports for each, ports in sessions.items() if each.evpn}
                found[name] = attach(self._speaker(gsc, unresolved), peerings, self._ribs_in)
        return found

    def _speaker(self, gsc: Gsc, unresolved: Bits) -> Speaker:
        assert gsc.bgp
        space, tunnel, own = self.network.space, gsc.tunnel, {}
        clauses = [_PERMIT] if gsc.bgp.evpn_transit else []
        if tunnel and tunnel.drain != "drained":
            own = {Route(): Bits([prefix := self.endpoints[gsc.name]])}
            term = Term("own", "permit", prepend=WARM_PREPEND if tunnel.drain else 0)
            clauses.insert(0, Clause(term, (PrefixRule(space.text(prefix)),)))
        filters = {_EXPORT: Filter(tuple(clauses), space)}
        return Speaker(gsc.name, gsc.bgp.asn, filters, self._permit, own, ignored=unresolved, interior=False)

    @property
    def unstable(self) -> bool:
        return bool(self.routing.unstable)

    def _heard(self, switch: str) -> list[tuple[int, Bits]]:
        if switch not in self._ranks:
            found: dict[int, Bits] = {}
            for paths, chosen in self.routing.ribs[switch].choices if switch in self.routing.ribs else ():
                length = len(paths.offers[0].route.path)
                found[length] = found.get(length, NOTHING) | chosen
            self._ranks[switch] = sorted(found.items())
        return self._ranks[switch]

    def distance(self, switch: str, origin: str) -> int:
        """The length of the AS path by which a switch hears another's routes; 0 if it does not hear them."""
        if (prefix := self.endpoints.get(origin)) is not None:
            for length, heard in self._heard(switch):
                if prefix in heard:
                    return length
        return 0

    def is_isolated(self, switch: str) -> bool:
        """Whether none of its links to other switches is up."""
        if switch not in self._isolated:
            node, topology = self.network.nodes[switch], self.network.topology
            links = (port for port in node.gsc.ports if port.kind == "network")
            self._isolated[switch] = not any(topology.is_up(node, port) for port in links)
        return self._isolated[switch]

    @cached_property
    def _terminated(self) -> Bits:
        """The tunnel addresses that are a loopback of their own switch, and of no other with a tunnel."""
        seen, shared = set[int](), set[int]()
        for prefix in self.endpoints.values():
            (shared if prefix in seen else seen).add(prefix)
        space, gscs = self.network.space, self.network.gscs
        own = (p for name, p in self.endpoints.items() if p in space.bits(gscs[name].loopbacks))
        return packed(Bits(own) - Bits(shared))

    def terminates(self, switch: str) -> bool:
        return self.endpoints[switch] in self._terminated

    def reaches(self, switch: str, other: str, *, always: bool = True) -> bool:
        """Whether the underlay takes a tunnel's packets to the other switch on every branch, or on any."""
        prefix, answers = self.endpoints[other], self.network.forwarding.answers
        if always:
            return prefix in self._terminated and prefix in answers("always")[switch]
        return prefix in answers("sometimes")[switch]

    def outer_size(self, switch: str, size: int) -> int:
        return size + VXLAN_HEADER[family_of(self.network.space.text(self.endpoints[switch]))]

    def fits(self, switch: str, other: str, size: int) -> bool:
        """Whether every branch to the other switch has room for a host's packet in its VXLAN header."""
        for mtu, crossing in self._narrow.items():
            if mtu < self.outer_size(other, size) and self.endpoints[other] in crossing[switch]:
                return False
        return True

    @cached_property
    def _narrow(self) -> dict[int, dict[str, Bits]]:
        """For each MTU that may be too small, the endpoints that each switch reaches over such a link."""
        nodes, most = self.network.nodes.values(), self.largest + max(VXLAN_HEADER.values())
        mtus = {port.mtu for node in nodes for port in node.gsc.ports if port.kind == "network"}
        return {mtu: self._crossing(mtu) for mtu in sorted(mtus) if mtu < most}

    def _crossing(self, mtu: int) -> dict[str, Bits]:
        fibs = self.network.forwarding.fibs
        found, pending = dict.fromkeys(fibs, NOTHING), set(fibs)
        while pending:
            batch, pending = sorted(pending), set()
            for name in batch:
                if (bits := _over(fibs[name], mtu, found) & self.addresses) != found[name]:
                    found[name] = bits
                    pending.update(each for each in fibs[name].neighbors if each in fibs)
        return found

    def view(self, switch: str, others: Bits) -> list[tuple[object, Bits]]:
        """All that this class can say of a switch about the `others`."""
        answers, heard = self.network.forwarding.answers, self._heard(switch)
        lost = union([bits for _, bits in heard]) - (answers("always")[switch] & self._terminated)
        facts: list[tuple[object, Bits]] = [*heard, ("lost", lost)]
        facts.append(("partly", lost and lost & answers("sometimes")[switch]))
        facts += [(("mtu", mtu), crossing[switch]) for mtu, crossing in self._narrow.items()]
        return [(label, bits & others) for label, bits in facts if bits.intersect(others)]

    def class_of(self, switch: str) -> int:
        """Two switches of one class see every third switch alike."""
        if switch not in self._classes:
            own = Bits([self.endpoints[switch]] if switch in self.endpoints else [])
            # A switch does not hear itself. Counting it among its nearest makes it equal to those.
            view = self.view(switch, self.addresses - own) if own else []
            near = [
                (label, b | own if at == 0 or isinstance(label, tuple) else b)
                for at, (label, b) in enumerate(view)
            ]
            key = bool(own), *((label, packed(bits).serialize()) for label, bits in near)
            self._classes[switch] = self._numbers.setdefault(key, len(self._numbers))
        return self._classes[switch]

    def disturbed(self, base: "Transport") -> set[str]:
        """The endpoints that both states have, and that see some other such endpoint differently."""
        both = self.addresses & base.addresses
        return {
            name
            for name in self.endpoints.keys() & base.endpoints.keys()
            if self.view(name, both) != base.view(name, both)
            or self.is_isolated(name) != base.is_isolated(name)
            or bool(self.routing.peerings(name)) != bool(base.routing.peerings(name))
        }


def _for_evpn(session: Peering) -> Peering:
    return Peering(
        session.sender,
        sender_policy=_EXPORT,
        export_policy=_EXPORT,
        router_id=session.router_id,
        asn=session.asn,
        public_asn=session.public_asn,
        allow_own_as=session.allow_own_as,
    )


def _over(fib: Fib, mtu: int, beyond: Mapping[str, Bits]) -> Bits:
    """The destinations that leave by a port with this MTU, or by a neighbor that has them in `beyond`."""
    parts = []
    for group, destinations, router in fib.entries:
        for offer, bits in group.offers:
            narrow = any(fib.node.ports[port].mtu == mtu for port in router.peerings[offer.peering])
            parts.append(
                bits & destinations if narrow else bits & destinations & beyond[offer.peering.sender]
            )
    return union(parts)
