"""Which links and sessions come up, given what each end is configured to expect."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import BETWEEN_SWITCHES, Bgp, Neighbor, Port
from netwright_compiler.gsc.interfaces import Interface, member_ports
from netwright_twin.engine.node import Node
from netwright_twin.engine.prefixes import parse
from netwright_twin.engine.underlay import cable_of

Protocol = Literal["dsf", "openr", "bgp"]
PROTOCOLS: tuple[Protocol, ...] = ("dsf", "openr", "bgp")
"""In the order in which a switch prefers their routes to one prefix."""

_BOTH = (4, 6)
_PAIRS = {f"{digit:x}{digit ^ 1:x}" for digit in range(16)}


class Failures(Frozen):
    """What is down although it is configured. One end is enough to name a link or a session."""

    switches: frozenset[str] = frozenset()
    links: frozenset[tuple[str, str]] = frozenset()  # switch, port
    sessions: frozenset[tuple[str, str]] = frozenset()  # switch; a neighbor's address, or a port for all


class Session(Frozen):
    """A configured BGP session, from one end."""

    port: str
    address: str  # the neighbor's; empty when unnumbered
    peer: str
    established: bool
    reason: str = ""  # why it is not established
    external: bool = False  # the peer has no GSC, so nothing is known of the session


UpdateGroup = tuple[str, bool]
"""Neighbors that get the same routes: their export policy, and whether they are in the confederation."""


class Peering(NamedTuple):
    """The sessions with one neighbor that have the same policies, over any number of links and families."""

    sender: str
    sender_policy: str = ""  # the sender's export policy
    import_policy: str = ""  # the receiver's, as is the next
    export_policy: str = ""
    group: str = ""
    confederated: bool = False
    router_id: int = 0
    asn: int = 0  # the sender's
    public_asn: int = 0  # the same, as seen from outside its confederation
    allow_own_as: int = 0
    metric: int = 0
    lossy: bool = False  # the ends disagree on the MTU, so large packets are lost
    families: tuple[int, ...] = _BOTH
    order: int = 0  # breaks the tie between several peerings with one sender
    external: bool = False  # the sender is a router outside the network
    next_hop: str = ""  # the sender's address, if the session is multihop and so arrives on no port
    evpn: bool = False  # one of the sessions also carries EVPN routes
    refused: tuple[int, ...] = ()  # the receiver's own numbers, which show a loop in an external peer's path

    @property
    def update_group(self) -> UpdateGroup:
        """The sender's group that the receiver is in."""
        return self.sender_policy, self.confederated


Peerings = dict[Peering, tuple[str, ...]]
"""Each peering of a switch, with the ports that its sessions are on."""


def rebound(node: Node, peerings: Peerings) -> Peerings:
    """The peerings of a switch that is wired like `node`, under the policies that `node`'s groups bind."""
    policies = {name: (group.import_policy, group.export_policy) for name, group in node.groups.items()}
    return {
        Peering._make((*each[:2], *policies[each.group], *each[4:])): ports
        for each, ports in peerings.items()
    }


def interior_asn(switch: str) -> int:
    """A number of its own for each switch, where a protocol has no AS numbers."""
    return int.from_bytes(switch.encode())


def is_member(bgp: Bgp, asn: int) -> bool:
    return bgp.confederation is not None and asn in bgp.confederation.members


def _own_address(port: Interface, address: str) -> str:
    """The port's address with its length, if `address` is one of its own."""
    start = address + "/"
    for own in port.addresses:
        if own.startswith(start):
            return own
    return ""


def _adjacent(own: str, other: str) -> bool:
    """True when each of two addresses lies in the other's subnet."""
    # Nearly every link is a /31 or a /127, whose two addresses differ in the last digit alone.
    at = -4 if own.endswith("/31") and "." in own else -5 if own.endswith("/127") else 0
    if at and own[at] + other[at] in _PAIRS and own[:at] == other[:at] and own[at + 1 :] == other[at + 1 :]:
        return True
    (width, first, length), (other_width, other_first, other_length) = parse(own), parse(other)
    if length == other_length:
        return width == other_width and first == other_first
    longest = max(length, other_length)
    return parse(f"{own.partition('/')[0]}/{longest}") == parse(f"{other.partition('/')[0]}/{longest}")


class Topology:
    """The running switches and the failures among them."""

    def __init__(self, nodes: Mapping[str, Node], failures: Failures) -> None:
        self.nodes = nodes
        self.failures = failures
        self.multihop: Mapping[tuple[str, str], Session] = {}  # by switch and address; routing decides these
        self._peerings: dict[tuple[object, ...], Peering] = {}
        self._paired: dict[tuple[str, str], list[tuple[Neighbor, Neighbor]]] = {}  # kept for the far end

    def link(self, node: Node, port: Port) -> tuple[Node, Port] | str:
        """The far end of a link that is up, or why it is down."""
        if not port.enabled:
            return f"{node.name} port {port.name} is shut"
        peer = self.nodes.get(port.peer)
        if peer is None:
            return f"{port.peer or 'the far end'} is not running"
        far = peer.ports.get(port.peer_port)
        if far is None:
            return f"{peer.name} has no port {port.peer_port} configured"
        if far.peer != node.name or far.peer_port != port.name:
            return f"{peer.name} expects {far.peer} port {far.peer_port} on port {far.name}"
        if not far.enabled:
            return f"{peer.name} port {far.name} is shut"
        if far.speed != port.speed:
            return f"the speed is {port.speed}G on {node.name} and {far.speed}G on {peer.name}"
        if far.fec != port.fec:
            return f"FEC is {port.fec} on {node.name} and {far.fec} on {peer.name}"
        if (far.lag or port.lag) and not (far.lag and port.lag):
            return f"only {node.name if port.lag else peer.name} has the port in a LAG"
        if far.vrf != port.vrf:
            return "its ends are in different VRFs, which is not modelled"
        down = self.failures.links
        if down and ((node.name, port.name) in down or (peer.name, far.name) in down):
            return "the link has failed"
        return peer, far

    def is_up(self, node: Node, interface: Interface) -> bool:
        """A port to a host or an external router is up unless it is shut or has failed."""
        if not isinstance(interface, Port):
            members = member_ports(node.gsc, interface)
            return not members or any(self.is_up(node, port) for port in members)
        if interface.kind in BETWEEN_SWITCHES:
            return not isinstance(self.link(node, interface), str)
        return interface.enabled and (node.name, cable_of(interface.name)) not in self.failures.links

    def ports_to(self, node: Node, address: str) -> frozenset[str] | None:
        """Resolves a next hop. Returns None if it does not resolve, and no ports if nobody has the address.

        A host or an external router is assumed to have it. A VLAN of hosts is returned as one port.
        """
        interface = node.on_link(address)
        if interface is None or _own_address(interface, address) or not self.is_up(node, interface):
            return None
        ports = [port for port in member_ports(node.gsc, interface) if port.kind == "network"]
        ends = {port.name: end[1] for port in ports if not isinstance(end := self.link(node, port), str)}
        answering = (name for name, far in ends.items() if _own_address(far, address))
        return frozenset(answering if ports else [interface.name])

    def peering_on(self, node: Node, name: str) -> Peering:
        """The neighbor on a port that is up, as the next hop of a route that it did not send."""
        port = node.ports.get(name)
        if port is None or port.kind != "network":
            asn = next((neighbor.asn for neighbor in node.neighbors.get(name, ())), 0)
            return Peering((port and port.peer) or f"a router on {name}", group=name, asn=asn, external=True)
        lossy = port.mtu != self.nodes[port.peer].ports[port.peer_port].mtu
        return Peering(port.peer, group=node.interface_of.get(name, name), lossy=lossy)

    def _answer(self, node: Node, port: Port, neighbor: Neighbor, peer: Node, far: Port) -> Neighbor | str:
        """The peer's side of a session that comes up, or why it stays down."""
        replies = peer.neighbors.get(far.name, ())
        if not neighbor.address:
            reply = next((reply for reply in replies if not reply.address), None)
            if reply is None:
                return f"{peer.name} has no unnumbered session on port {far.name}"
        else:
            theirs = _own_address(far, neighbor.address)
            if not theirs:
                return f"{peer.name} port {far.name} does not have the address {neighbor.address}"
            six = ":" in theirs
            for reply in replies:
                if (":" in reply.address) == six and (ours := _own_address(port, reply.address)):
                    break
            else:
                return f"{peer.name} has no session for {node.name}'s address on port {far.name}"
            if not _adjacent(ours, theirs):
                return f"{ours} and {theirs} are not in one subnet"
        return self.refusal(node, neighbor, peer, reply) or reply

    def refusal(self, node: Node, neighbor: Neighbor, peer: Node, reply: Neighbor) -> str:
        """Why a session stays down although its two ends reach each other; empty if it comes up."""
        if down := self.failures.sessions:
            names = [(node.name, neighbor.port), (node.name, neighbor.address)]
            if not down.isdisjoint([*names, (peer.name, reply.port), (peer.name, reply.address)]):
                return "the session has failed"
        ours, theirs = node.gsc.bgp, peer.gsc.bgp
        assert ours and theirs
        group, far_group = node.groups.get(neighbor.group), peer.groups.get(reply.group)
        if group is None or far_group is None:
            owner, name = (node.name, neighbor.group) if group is None else (peer.name, reply.group)
            return f"{owner} has no peer group {name}"
        we_are_inside, they_are_inside = is_member(ours, neighbor.asn), is_member(theirs, reply.asn)
        their_asn = theirs.asn if they_are_inside else peer.public_asn
        our_asn = ours.asn if we_are_inside else node.public_asn
        if neighbor.asn != their_asn:
            return f"{node.name} expects AS {neighbor.asn}, and {peer.name} is AS {their_asn}"
        if reply.asn != our_asn:
            return f"{peer.name} expects AS {reply.asn}, and {node.name} is AS {our_asn}"
        if our_asn == their_asn:
            return f"both ends are AS {our_asn}, and only eBGP is modelled"
        if we_are_inside != they_are_inside or (we_are_inside and node.public_asn != peer.public_asn):
            return f"{node.name} and {peer.name} disagree on whether they are in one confederation"
        if group.password != far_group.password:
            return f"{node.name} and {peer.name} name different secrets as the password"
        return ""

    def sessions(self, node: Node) -> Iterator[Session]:
        for neighbor in node.gsc.bgp.neighbors if node.gsc.bgp else ():
            name, address = neighbor.port, neighbor.address
            port = node.ports.get(name)
            if not name:
                yield self.multihop[node.name, address]
            elif port and port.kind == "network":
                yield self._session(node, port, neighbor)
            elif ports := [node.ports[p] for p, interface in node.interface_of.items() if interface == name]:
                # One working port is enough for a LAG or a VLAN.
                yield min((self._session(node, each, neighbor) for each in ports), key=lambda s: s.reason)
            elif port or any(vlan.name == name for vlan in node.gsc.vlans):
                peer = port.peer if port else ""
                yield Session(name, address, peer, False, "the peer is not modelled", external=True)
            else:
                yield Session(name, address, "", False, "its port is not configured")

    def _session(self, node: Node, port: Port, neighbor: Neighbor) -> Session:
        end = self.link(node, port)
        answer = end if isinstance(end, str) else self._answer(node, port, neighbor, *end)
        reason = answer if isinstance(answer, str) else ""
        return Session(neighbor.port, neighbor.address, port.peer, not reason, reason)

    def peerings(self, node: Node, ports: Iterable[Port]) -> tuple[dict[Protocol, Peerings], list[str]]:
        """Each protocol's peerings on these ports, and the ports on which the link or a protocol is down."""
        found: dict[Protocol, Peerings] = {protocol: {} for protocol in PROTOCOLS}
        bgp, down_ports = found["bgp"], []
        for port in ports:
            if port.kind not in BETWEEN_SWITCHES:
                continue
            end = self.link(node, port)
            if isinstance(end, str):
                down_ports.append(port.name)
                continue
            peer, far = end
            pairs = self._established(node, port, peer, far)
            # A VLAN's other sessions may be with the switches on its other ports.
            healthy = len(pairs) == len(node.neighbors.get(port.name, ())) or bool(port.vlan and pairs)
            for peering in self.bgp_peerings(node, peer, pairs, port.mtu != far.mtu) if pairs else ():
                bgp[peering] = (*bgp.get(peering, ()), port.name)
            if port.name in node.adjacencies and self.adjacency_fault(node, port, peer, far):
                healthy = False
            elif port.name in node.adjacencies:
                peering = self._interior(peer, node.adjacencies[port.name].metric, port.mtu != far.mtu)
                found["openr"][peering] = (*found["openr"].get(peering, ()), port.name)
            if port.kind == far.kind == "cell" and node.gsc.dsf and peer.gsc.dsf:
                peering = self._interior(peer, 1, False)
                found["dsf"][peering] = (*found["dsf"].get(peering, ()), port.name)
            if not healthy:
                down_ports.append(port.name)
        if len({peering.sender for peering in bgp}) < len(bgp):
            found["bgp"] = _in_order(node, bgp)
        return found, down_ports

    def _interior(self, peer: Node, metric: int, lossy: bool) -> Peering:
        if (key := (peer.name, metric, lossy)) not in self._peerings:
            asn = interior_asn(peer.name)
            plain = Peering(peer.name, router_id=asn, asn=asn, public_asn=asn)
            self._peerings[key] = plain._replace(metric=max(metric, 1), lossy=lossy)
        return self._peerings[key]

    def adjacency_fault(self, node: Node, port: Port, peer: Node, far: Port) -> str:
        ours, theirs = node.adjacencies[port.name], peer.adjacencies.get(far.name)
        if theirs is None:
            return f"{peer.name} does not run Open/R on port {far.name}"
        if ours.area != theirs.area:
            return f"the Open/R area is {ours.area} on {node.name} and {theirs.area} on {peer.name}"
        if not self.failures.sessions.isdisjoint([(node.name, port.name), (peer.name, far.name)]):
            return "the adjacency has failed"
        return ""

    def _established(self, node: Node, port: Port, peer: Node, far: Port) -> list[tuple[Neighbor, Neighbor]]:
        """Our side and the peer's of each session that comes up on a link."""
        pairs = self._paired.pop((node.name, port.name), None)
        if pairs is None:
            pairs, mirrored = [], []
            for neighbor in node.neighbors.get(port.name, ()):
                reply = self._answer(node, port, neighbor, peer, far)
                if not isinstance(reply, str):
                    pairs.append((neighbor, reply))
                    mirrored.append((reply, neighbor))
            self._paired[peer.name, far.name] = mirrored
        return pairs

    def bgp_peerings(
        self, node: Node, peer: Node, pairs: list[tuple[Neighbor, Neighbor]], lossy: bool
    ) -> list[Peering]:
        """The established sessions with one peer, merged where their policies are the same."""
        carried: dict[tuple[str, str, str, str], tuple[int, ...]] = {}
        ours, theirs = node.gsc.bgp, peer.gsc.bgp
        assert ours and theirs
        with_evpn = []
        for neighbor, reply in pairs:
            group = node.groups[neighbor.group]
            policies = (
                reply.export_policy or peer.groups[reply.group].export_policy,
                neighbor.import_policy or group.import_policy,
                neighbor.export_policy or group.export_policy,
                group.name,
            )
            if neighbor.evpn and reply.evpn:
                with_evpn.append(policies)
            for family in ((6,) if ":" in neighbor.address else (4,)) if neighbor.address else _BOTH:
                if family in ours.families and family in theirs.families:
                    carried[policies] = (family,) if carried.get(policies, (family,)) == (family,) else _BOTH
        peerings = []
        for policies, families in carried.items():
            allowed = node.groups[policies[3]].allow_own_as
            key = (
                peer.name,
                policies,
                is_member(ours, theirs.asn),
                allowed,
                lossy,
                families,
                policies in with_evpn,
            )
            peering = self._peerings.get(key)
            if peering is None:
                peering = self._peerings[key] = Peering(
                    peer.name,
                    *policies,
                    confederated=key[2],
                    router_id=peer.router_id,
                    asn=theirs.asn,
                    public_asn=peer.public_asn,
                    allow_own_as=allowed,
                    lossy=lossy,
                    families=families,
                    evpn=key[-1],
                )
            peerings.append(peering)
        return peerings


def _in_order(node: Node, peerings: Peerings) -> Peerings:
    """Between equal routes of one router, the lowest neighbor address decides, in each family on its own."""
    senders = Counter(peering.sender for peering in peerings)
    ordered = {peering: ports for peering, ports in peerings.items() if senders[peering.sender] == 1}
    for family in _BOTH:
        rivals = [each for each in peerings if senders[each.sender] > 1 and family in each.families]
        lowest = {each: min(node.next_hop(port, family) for port in peerings[each]) for each in rivals}
        for each in rivals:
            order = sum(other.sender == each.sender and lowest[other] < lowest[each] for other in rivals)
            ordered[each._replace(families=(family,), order=order)] = peerings[each]
    return ordered
