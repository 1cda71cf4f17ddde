"""One routing instance of one switch, indexed for the engine."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import BETWEEN_SWITCHES, Bgp, Gsc, Lag, Neighbor, PeerGroup, Port, Vlan, family_of
from netwright_compiler.gsc.interfaces import (
    Interface,
    Loopback,
    connected,
    interfaces,
    member_ports,
    routing_instances,
)
from netwright_twin.engine.prefixes import Key, contains, number, parse
from netwright_twin.engine.underlay import underlay_of


def is_plain(gsc: Gsc) -> bool:
    """Whether the switch has one routing instance, and each of its links and sessions is on a port."""
    bgp = gsc.bgp or Bgp(0, "", ())
    rest: list[Any] = [*gsc.vlans, *gsc.static_routes, *bgp.origins, *bgp.aggregates]
    names = {port.name for port in gsc.ports}
    ports = [port for port in gsc.ports if port.vrf or port.lag or (port.vlan and port.kind != "host")]
    sessions = [each for each in bgp.neighbors if each.vrf or each.port not in names]
    return not (ports or sessions or gsc.lags or gsc.tunnel or [each for each in rest if each.vrf])


def instance_of(gsc: Gsc, vrf: str) -> Gsc:
    """The part of a GSC that is in one VRF. Raises `BadInput` for a GSC that the engine cannot model.

    Every port stays, since cables do not belong to a VRF. A port that carries a LAG, or a VLAN to another
    switch, takes on that interface's addresses, so the rest of the engine can treat all links alike.
    """
    gsc = underlay_of(gsc)
    if not vrf and is_plain(gsc):
        return gsc
    if what := next(_unmodelled(gsc), ""):
        raise BadInput("not-modelled", f"the twin does not model {what}, which {gsc.name} has")
    carried = _carried(gsc)
    own = [each for each in interfaces(gsc) if each.vrf == vrf and not isinstance(each, Loopback)]

    def port(each: Port) -> Port:
        interface = carried.get(each.name, each)
        addresses = interface.addresses if interface.vrf == vrf else ()
        return replace(each, addresses=addresses, mtu=min(each.mtu, interface.mtu), vrf=interface.vrf)

    def neighbor(each: Neighbor) -> Neighbor:
        if each.port not in ("", Loopback.name):
            return each
        return replace(each, port=interface.name if (interface := connected(own, each.address)) else "")

    bgp = gsc.bgp and replace(
        gsc.bgp,
        neighbors=tuple(neighbor(each) for each in gsc.bgp.neighbors if each.vrf == vrf),
        origins=tuple(each for each in gsc.bgp.origins if each.vrf == vrf),
        aggregates=tuple(each for each in gsc.bgp.aggregates if each.vrf == vrf),
    )
    # A VLAN with no host on it is only a link, and delivers nothing.
    vlans = [v for v in gsc.vlans if v.vrf == vrf and {p.kind for p in member_ports(gsc, v)} != {"network"}]
    static = tuple(each for each in gsc.static_routes if each.vrf == vrf)
    part = replace(gsc, ports=tuple(map(port, gsc.ports)), vlans=tuple(vlans), bgp=bgp, static_routes=static)
    if vrf:
        return replace(part, loopbacks=(), virtual_ips=(), services=(), discards=(), openr=None, dsf=None)
    return part


def _carried(gsc: Gsc) -> dict[str, Lag | Vlan]:
    """The interface of each port that is in a LAG, or in a VLAN and leads to a switch."""
    shared: tuple[Lag | Vlan, ...] = (*gsc.lags, *gsc.vlans)
    return {p.name: each for each in shared for p in member_ports(gsc, each) if p.lag or p.kind == "network"}


def _unmodelled(gsc: Gsc) -> Iterator[str]:
    carried, vrfs = _carried(gsc), {each.name: each.vrf for each in interfaces(gsc)}
    if any(port.kind in ("external", "cell") and (port.lag or port.vlan) for port in gsc.ports):
        yield "an external or cell port in a LAG or a VLAN"
    if any(port.lag and (port.vlan or port.name not in carried) for port in gsc.ports):
        yield "a LAG that is not a routed interface"
    if any(len({port.peer for port in member_ports(gsc, lag)}) != 1 for lag in gsc.lags):
        yield "a LAG that does not lead to exactly one neighbor"
    if gsc.openr and any(vrfs.get(each.port) != "" for each in gsc.openr.adjacencies):
        yield "Open/R on anything but a routed port of the default VRF"
    for each in gsc.bgp.neighbors if gsc.bgp else ():
        if each.port in carried or vrfs.get(each.port, each.vrf) != each.vrf:
            yield "a session on a member port, or in another VRF than its interface"
        if not each.address and each.port in ("", Loopback.name):
            yield "a session with neither an interface nor an address"


def delivered_at(gsc: Gsc) -> tuple[str, ...]:
    """The prefixes whose traffic ends well at this switch."""
    return (*gsc.loopbacks, *gsc.virtual_ips, *gsc.services, *(g for v in gsc.vlans for g in v.gateways))


def configured_at(gsc: Gsc) -> tuple[str, ...]:
    """The prefixes that it has a route to without any protocol, apart from those of its ports."""
    return (*gsc.loopbacks, *gsc.virtual_ips, *gsc.discards, *(g for v in gsc.vlans for g in v.gateways))


def routed_by(gsc: Gsc) -> Iterator[str]:
    yield from gsc.discards
    yield from (route.prefix for route in gsc.static_routes)
    if gsc.bgp:
        yield from (origin.prefix for origin in gsc.bgp.origins)
        yield from (aggregate.prefix for aggregate in gsc.bgp.aggregates)
    if gsc.openr:
        yield from gsc.openr.prefixes
    if gsc.dsf:
        yield from gsc.dsf.prefixes


def watched_by(gsc: Gsc) -> Iterator[int]:
    """The AS numbers whose place in a path this switch's decisions depend on."""
    for entry in gsc.as_path_lists:
        yield from (*entry.anywhere, *entry.first, *entry.origin)
    if gsc.bgp and gsc.bgp.confederation and any(group.allow_own_as for group in gsc.bgp.groups):
        yield gsc.bgp.confederation.id


class Node:
    """`neighbors` lists each session under its interface, and also under each port that carries it.

    The tenants' VRFs are no part of it.
    """

    def __init__(self, whole: Gsc, vrf: str = "") -> None:
        whole = underlay_of(whole)
        self._whole, self._vrf = whole, vrf
        self.gsc = gsc = instance_of(whole, vrf)
        self.interface_of = {} if gsc is whole else {p: each.name for p, each in _carried(whole).items()}
        self.name = gsc.name
        self.ports = {port.name: port for port in gsc.ports}
        self.adjacencies = {a.port: a for a in gsc.openr.adjacencies} if gsc.openr else {}
        self.groups: dict[str, PeerGroup] = {}
        self.neighbors: dict[str, tuple[Neighbor, ...]] = {}
        self.router_id = self.public_asn = 0
        if bgp := gsc.bgp:
            self.groups = {group.name: group for group in bgp.groups}
            for neighbor in bgp.neighbors:
                self.neighbors[neighbor.port] = (*self.neighbors.get(neighbor.port, ()), neighbor)
            for port, interface in self.interface_of.items():
                self.neighbors[port] = self.neighbors.get(interface, ())
            self.router_id = number(bgp.router_id)
            self.public_asn = bgp.confederation.id if bgp.confederation else bgp.asn

    @cached_property
    def peers(self) -> set[str]:
        return {port.peer for port in self.gsc.ports if port.kind in BETWEEN_SWITCHES}

    @property
    def has_plain_links(self) -> bool:
        """As `is_plain`, but its hosts may have bonds."""
        if self.gsc is self._whole:
            return True
        ports = (replace(port, lag=0) if port.kind == "host" else port for port in self._whole.ports)
        return is_plain(replace(self._whole, ports=tuple(ports), lags=()))

    @property
    def vrfs(self) -> list[str]:
        """The names of the switch's VRFs that are neither the default one nor a tenant's."""
        return [] if self.gsc is self._whole else list(routing_instances(self._whole))[1:]

    @cached_property
    def subnets(self) -> dict[Key, list[Interface]]:
        """The connected subnets, longest first, with the interfaces that have an address in each."""
        found: dict[Key, list[Interface]] = {}
        for interface in interfaces(self._whole):
            for address in interface.addresses if interface.vrf == self._vrf else ():
                found.setdefault(parse(address), []).append(interface)
        return dict(sorted(found.items(), key=lambda item: -item[0][2]))

    def on_link(self, address: str) -> Interface | None:
        """The interface whose subnet holds an address."""
        key = parse(address)
        return next((found[0] for subnet, found in self.subnets.items() if contains(subnet, key)), None)

    def may_lead_to(self, address: str) -> set[str]:
        """The neighboring switches to which a next hop can resolve."""
        interface = self.on_link(address)
        ports = member_ports(self.gsc, interface) if interface else []
        return {port.peer for port in ports if port.kind == "network"}

    def interfaces_of(self, ports: Iterable[str]) -> frozenset[str]:
        return frozenset([self.interface_of.get(port, port) for port in ports])

    def next_hop(self, port: str, family: int) -> tuple[bool, int, str]:
        """Sorts as the neighbor's address on a port does. A link-local one comes after any other."""
        numbered = [
            n.address for n in self.neighbors.get(port, ()) if n.address and family_of(n.address) == family
        ]
        return not numbered, number(numbered[0]) if numbered else 0, port

    def wired_like(self, other: "Node") -> bool:
        """True when the two have the same links and sessions, whichever policies their groups bind."""
        a, b = self.gsc, other.gsc
        if (a.ports, a.openr, a.dsf) != (b.ports, b.openr, b.dsf):
            return False
        if a.bgp is None or b.bgp is None or a.bgp.groups == b.bgp.groups:
            return _sessions_of(a.bgp) == _sessions_of(b.bgp)
        # A neighbor's own policy can split a peering that a change of its group's would merge.
        overridden = any(neighbor.import_policy or neighbor.export_policy for neighbor in a.bgp.neighbors)
        return not overridden and _sessions_of(a.bgp) == _sessions_of(b.bgp)


def _sessions_of(bgp: Bgp | None) -> object:
    if bgp is None:
        return None
    groups = [(group.name, group.password, group.allow_own_as) for group in bgp.groups]
    return bgp.asn, bgp.router_id, bgp.families, bgp.confederation, groups, bgp.neighbors
