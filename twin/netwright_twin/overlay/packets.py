"""Follows one packet from a host through ports, bridges, VRFs and tunnels, on every equal-cost branch."""

import copy
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from netwright_compiler.gsc import Acl, Vni
from netwright_twin.engine import acls
from netwright_twin.engine.prefixes import Key, contains, parse, text_of
from netwright_twin.overlay.host_routes import route_rank, uplinks_to
from netwright_twin.overlay.hosts import Endpoint
from netwright_twin.overlay.parts import Access, Bridge, Route, Table
from netwright_twin.overlay.state import OverlayState

Outcome = Literal[
    "delivered",
    "cut-off",
    "no-route",
    "no-neighbor",
    "no-vni",
    "discarded",
    "denied",
    "too-large",
    "black-holed",
    "misdelivered",
    "loop",
]
ICMP = {32: 1, 128: 58}  # its protocol number, by the width of the addresses


class Flow(NamedTuple):
    """What an ACL looks at, beside the addresses."""

    protocol: int | None = None  # None for the ICMP of the packet's family
    port: int = 0
    source_port: int = 49152


PING = Flow()


class Tunnelled(NamedTuple):
    start: str
    switch: str
    vni: int

    def __str__(self) -> str:
        return f"VNI {self.vni} from {self.start} to {self.switch}"


Step = Access | Bridge | Table | Tunnelled


class Branch(NamedTuple):
    steps: tuple[Step, ...]
    outcome: Outcome
    cause: str = ""

    @property
    def switches(self) -> tuple[str, ...]:
        """In order, without those that a tunnel crosses."""
        names = [step.switch for step in self.steps]
        return tuple([name for at, name in enumerate(names) if not at or names[at - 1] != name])

    @property
    def acls(self) -> list[Acl]:
        """Those that the packet passes."""
        found: list[Acl | None] = []
        for before, step in pairwise(self.steps):
            if isinstance(before, Access):
                routed = before.bridge if isinstance(step, Table) else None
                found += [before.acl_in, routed.acl_in if routed else None]
            if isinstance(step, Access) or (isinstance(step, Bridge) and isinstance(before, Table)):
                found.append(step.acl_out)
        return [acl for acl in found if acl]


def on_link(source: Endpoint) -> Key | None:
    """The subnet in which it needs no gateway."""
    own = (each for nic in source.interfaces if not nic.bgp for each in nic.addresses)
    return next((parse(each) for each in own if each.startswith(f"{source.address}/")), None)


def gateway_of(access: Access, width: int) -> str:
    gateways = access.nic.gateways if access.nic else ()
    return next((each for each in gateways if (":" in each) == (width == 128)), "")


class Walk:
    """Without a `flow`, ACLs are ignored. Without a `target`, any host that gets the packet is a delivery.

    A table that several branches lead to is followed once, unless `every_path` is set. The packet is as large
    as both hosts allow, and follows the source's own routes. A `determined` source sends whatever may get
    through: a small packet, by any of its cables.
    """

    def __init__(
        self,
        state: OverlayState,
        source: Endpoint,
        address: Key,
        target: Endpoint | None = None,
        flow: Flow | None = None,
        *,
        every_path: bool = False,
        determined: bool = False,
    ) -> None:
        self._state, self._source, self._address, self._target = state, source, address, target
        self._neighbor = address  # whom a switch asks for on a link: the destination, or a static next hop
        self._size = min(source.mtu, target.mtu) if target and not determined else 0
        self._follows_routes = target is not None and not determined
        self._seen: set[object] | None = None if every_path else set()
        self._packet = None
        if flow:
            protocol = ICMP[address[0]] if flow.protocol is None else flow.protocol
            self._packet = acls.Packet(source.address, self._text, protocol, flow.source_port, flow.port)

    @property
    def _text(self) -> str:
        return text_of(self._address).partition("/")[0]

    def uplinks(self) -> list[Access]:
        state, source = self._state, self._source
        return uplinks_to(state, source, self._address) if self._follows_routes else state.uplinks(source)

    def branches(self) -> Iterator[Branch]:
        uplinks = self.uplinks()
        if not uplinks:
            yield Branch((), "cut-off")
        for access in uplinks:
            yield from self.entering(access)

    def entering(self, access: Access, *, routed: bool = False) -> Iterator[Branch]:
        """`routed` sends the packet to the gateway even if the source would not."""
        path: tuple[Step, ...] = (access,)
        if stopped := self._port(path, access, access.acl_in):
            yield stopped
            return
        if self._answers(access.addresses):
            yield Branch(path, "delivered")
            return
        bridge, subnet = access.bridge, None if routed else on_link(self._source)
        if bridge and (self._target is None or (subnet and contains(subnet, self._address))):
            yield from self._bridge(path, bridge, tunnelled=False)
            if self._target:
                return
        gateway = gateway_of(access, self._address[0])
        table = self._state.leaves[access.switch].tables.get(access.vrf)
        if self._target and gateway and gateway not in access.addresses:
            yield Branch(path, "no-neighbor", f"{bridge or access} does not have the gateway {gateway}")
        elif table is None:
            yield Branch(path, "no-route", f"{access.switch} has no VRF {access.vrf}")
        elif bridge and (stopped := self._stopped(path, bridge, bridge.vlan.mtu, bridge.acl_in)):
            yield stopped
        elif self._follows_routes and access.exports and not route_rank(self._state, access, self._address):
            # Where the switch could not deliver the packet either, that is the better explanation.
            cause = f"{access.switch} sends {access.peer} no route to {self._text}"
            lost = (each for each in self._table(path, table) if each.outcome != "delivered")
            yield next(lost, Branch((*path, table), "no-route", cause))
        else:
            yield from self._table(path, table)

    def _answers(self, addresses: Iterable[str]) -> bool:
        """Whether the packet is meant for no host, and one of a switch's addresses is its destination."""
        if self._target is None or self._target.jacks:
            return False
        return any(parse(each.partition("/")[0]) == self._address for each in addresses)

    def _port(self, path: tuple[Step, ...], access: Access, acl: Acl | None) -> Branch | None:
        if self._target and access.nic and (fault := self._state.leaves.bond_fault(access.nic)):
            return Branch(path, "black-holed", fault)
        return self._stopped(path, access, access.mtu, acl)

    def _stopped(self, path: tuple[Step, ...], at: Step, mtu: int, acl: Acl | None) -> Branch | None:
        if self._size > mtu:
            return Branch(
                path, "too-large", f"{at} has an MTU of {mtu}, and the hosts send {self._size} bytes"
            )
        if acl and self._packet:
            rule = acls.decide(acl, self._packet)
            if rule is None:
                return Branch(path, "denied", f"no rule of the ACL {acl.name} on {at} permits the packet")
            if rule.action == "deny":
                return Branch(
                    path, "denied", f"rule {rule.name} of the ACL {acl.name} on {at} denies the packet"
                )
        return None

    def _is_new(self, place: object) -> bool:
        if self._seen is None:
            return True
        known = len(self._seen)
        self._seen.add(place)
        return len(self._seen) > known

    def _table(self, path: tuple[Step, ...], table: Table) -> Iterator[Branch]:
        if table in path:
            yield Branch((*path, table), "loop", f"the packet comes back to {table}")
            return
        if not self._is_new(table):
            return
        path = (*path, table)
        if table.vrf is None:
            yield from self._underlay(path, table)
            return
        choices = self._state.lookup(table, self._address)
        if not choices:
            yield Branch(path, "no-route")
        remote: dict[tuple[str, int], None] = {}
        for route, importer in choices:
            if importer:
                assert route.table.vrf
                remote.update(_tunnels(route.switch, route.table.vrf.vni, importer.vni))
            else:
                yield from self._local(path, route)
        for switch, vni in remote:
            yield from self._tunnel(path, Tunnelled(table.switch, switch, vni), Table)

    def _local(self, path: tuple[Step, ...], route: Route) -> Iterator[Branch]:
        bridge, access = route.bridge, route.access
        loopbacks = route.table.vrf.loopbacks if route.table.vrf else ()
        if route.next_hop and route.next_hop != self._neighbor:
            onward = copy.copy(self)
            onward._neighbor = route.next_hop
            yield from onward._local(path, route)
        elif self._answers(bridge.vlan.gateways if bridge else access.addresses if access else loopbacks):
            yield Branch(path, "delivered")
        elif bridge:
            stopped = self._stopped(path, bridge, bridge.vlan.mtu, bridge.acl_out)
            yield from [stopped] if stopped else self._bridge(path, bridge, tunnelled=False)
        elif access:
            yield self._leaving(path, access, on_link=route.kind == "connected")
        else:
            what = {"connected": "own address", "static": "discard route to"}.get(route.kind, "aggregate")
            yield Branch(path, "discarded", f"{path[-1]} follows its {what} {text_of(route.prefix)}")

    def _underlay(self, path: tuple[Step, ...], table: Table) -> Iterator[Branch]:
        state, network = self._state, self._state.underlay
        fib, destination = network.forwarding.fibs[table.switch], network.space.destination(self._text)
        hops = list(fib.hops(destination)) if destination is not None else []
        if (
            self._target
            and not self._target.jacks
            and destination is not None
            and destination in fib.delivered
        ):
            yield Branch(path, "delivered")
            return
        for prefix in table.routes.covering(self._address):
            routes = [route for route in table.routes.exact[prefix] if state.holds(route)]
            if routes and not (
                hops and destination is not None and self._learned(table, destination, prefix)
            ):
                for route in routes:
                    yield from self._local(path, route)
                return
        if not hops:
            ends = destination is not None and (destination in fib.delivered or destination in fib.discarded)
            yield Branch(path, "discarded" if ends else "no-route")
        for sender, name in {
            peering.sender if not peering.external else port: port for peering, port in hops
        }.items():
            port = fib.node.ports[name]
            if port.kind in ("host", "external"):
                cable, _, tag = name.partition(".")
                for access in state.leaves.accesses(((table.switch, cable, int(tag or 0)),)):
                    yield self._leaving(path, access, on_link=False)
            elif any(each.lossy for each, _ in hops if each.sender == sender):
                yield Branch(path, "too-large", f"{table.switch} and {sender} disagree on the link's MTU")
            else:
                yield from self._table(path, state.leaves[sender].tables[""])

    def _learned(self, table: Table, destination: int, connected: Key) -> bool:
        """Whether the underlay has a longer route to a destination than a connected one."""
        network = self._state.underlay
        longer = (
            p for p in network.space.layout.around(destination) if network.space.keys[p][2] > connected[2]
        )
        return any(network.holds(table.switch, prefix) for prefix in longer)

    def _bridge(self, path: tuple[Step, ...], bridge: Bridge, *, tunnelled: bool) -> Iterator[Branch]:
        """What comes out of a tunnel does not go into another."""
        state, path, anyone = self._state, (*path, bridge), self._target is None
        ports = bridge.accesses if anyone else bridge.neighbors.get(self._neighbor, [])
        ports = [access for access in ports if state.is_up(access)]
        for access in ports:
            yield self._leaving(path, access, on_link=False)
        if tunnelled or (ports and not anyone):
            remote = []
        else:
            remote = [route.bridge for route in state.remote_macs(bridge, self._neighbor) if route.bridge]
            remote += state.flood_list(bridge) if anyone else ()
        if not (ports or remote):
            yield Branch(path, "no-neighbor")
        tunnels: dict[tuple[str, int], None] = {}
        for other in remote:
            assert other.vlan.vni and bridge.vlan.vni
            tunnels.update(_tunnels(other.switch, other.vlan.vni, bridge.vlan.vni))
        for switch, vni in tunnels:
            yield from self._tunnel(path, Tunnelled(bridge.switch, switch, vni), Bridge)

    def _tunnel(self, path: tuple[Step, ...], tunnel: Tunnelled, kind: type) -> Iterator[Branch]:
        transport, path = self._state.transport, (*path, tunnel)
        start, end, vni = tunnel
        if not transport.reaches(start, end):
            yield Branch(path, "black-holed")
            if not transport.reaches(start, end, always=False):
                return
        elif self._size and not transport.fits(start, end, self._size):
            yield Branch(path, "too-large")
        places = self._state.leaves[end].by_vni.get(vni, ())
        if not any(isinstance(place, kind) for place in places):
            yield Branch(
                path, "no-vni", f"{end} has no {'VRF' if kind is Table else 'VLAN'} with the VNI {vni}"
            )
        for place in places:
            if isinstance(place, Table):
                yield from self._table(path, place)
            else:
                yield from self._bridge(path, place, tunnelled=True)

    def _leaving(self, path: tuple[Step, ...], access: Access, *, on_link: bool) -> Branch:
        """`on_link` says that the far end must answer for the address itself."""
        path, target, nic = (*path, access), self._target, access.nic
        if target and access.fault:
            return Branch(path, "no-neighbor", access.fault)
        if target and target.interfaces:
            meant = nic is not None and (nic.host, nic.tenant) == (target.host, target.tenant)
        else:
            meant = target is None or access.external or self._neighbor != self._address
        if meant:
            return self._port(path, access, access.acl_out) or Branch(path, "delivered")
        own = (parse(each.partition("/")[0]) for each in nic.addresses) if nic else ()
        return Branch(path, "no-neighbor" if on_link and self._address not in own else "misdelivered")


def _tunnels(switch: str, announced: Vni, own: Vni) -> dict[tuple[str, int], None]:
    """Some platforms send with the VNI in the route, and others with their own, so both are followed."""
    return {(switch, announced.id): None, (switch, own.id): None}
