"""What a GSC gives to the hosts and external peers on its ports, and which cables back one another up."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from ipaddress import ip_interface, ip_network
from typing import NamedTuple

from netwright_compiler.gsc import ABSENT, BETWEEN_SWITCHES, Gsc, Lag, ListenRange, Port, Subinterface, Vlan
from netwright_compiler.model import Model
from netwright_twin.analysis.expectations import IN_SERVICE
from netwright_twin.engine import Failures

End = tuple[str, str]  # switch and port
Gateway = Port | Lag | Vlan | Subinterface


class Place(NamedTuple):
    """Where the frames with one tag end up. The VNIs tell apart what merely has the same name."""

    tag: int
    tenant: str  # empty for the underlay
    tenant_vni: int = 0
    subnet_vni: int = 0


class Attached:
    """One switch's ports to hosts and external peers, whether they are shut or not."""

    def __init__(self, gsc: Gsc) -> None:
        self.gsc = gsc
        running = gsc.ports if gsc.state not in ABSENT else ()
        self.ports = {port.name: port for port in running if port.kind not in BETWEEN_SWITCHES}
        self._lags = {lag.id: lag for lag in gsc.lags}
        self._vlans = {vlan.id: vlan for vlan in gsc.vlans}
        self._vnis = {vrf.name: vrf.vni.id for vrf in gsc.vrfs}
        self._subinterfaces: dict[str, list[Subinterface]] = defaultdict(list)
        for each in gsc.subinterfaces:
            self._subinterfaces[each.parent].append(each)

    def link(self, port: Port) -> Port | Lag:
        """What holds the port's VLANs, addresses and ACLs."""
        return self._lags.get(port.lag, port)

    def bond(self, port: Port) -> Hashable:
        """What LACP tells a host of the port's bond. It joins only ports that tell it the same."""
        link = self.link(port)
        return (link.id, link.segment and link.segment.system_id) if isinstance(link, Lag) else None

    def gateways(self, port: Port) -> dict[Place, Gateway]:
        """The interface that routes each tag's packets."""
        link = self.link(port)
        by_tag: dict[int, Gateway] = {tag: self._vlans[tag] for tag in link.tagged if tag in self._vlans}
        by_tag.update((each.tag, each) for each in self._subinterfaces.get(link.name, ()))
        if link.vlan in self._vlans:
            by_tag[0] = self._vlans[link.vlan]
        elif link.addresses or link.unnumbered:
            by_tag[0] = link
        return {
            Place(tag, each.vrf, self._vnis.get(each.vrf, 0), _stretched_by(each)): each
            for tag, each in by_tag.items()
        }

    def listens_on(self, port: Port) -> bool:
        """Whether a host on the port may open a BGP session in each of its subnets."""
        gateways = self.gateways(port).values()
        return bool(gateways) and all(listening(self.gsc, gateway) for gateway in gateways)

    def dynamic_neighbors(self, port: Port) -> list[tuple[str, str]]:
        """The VRF and the address of each session that a host on the port may open."""
        gateways = (each for each in self.gateways(port).values() if listening(self.gsc, each))
        return [
            (gateway.vrf, str(next(far for far in own.network.hosts() if far != own.ip)))
            for gateway in gateways
            for own in map(ip_interface, gateway.addresses)
        ]


def listening(gsc: Gsc, gateway: Gateway) -> list[ListenRange]:
    """The ranges from which the switch accepts sessions on an interface."""
    return [
        each
        for each in (gsc.bgp.listen_ranges if gsc.bgp else ())
        if each.vrf == gateway.vrf
        and any(ip_interface(address) in ip_network(each.prefix) for address in gateway.addresses)
    ]


def _stretched_by(gateway: Gateway) -> int:
    return gateway.vni.id if isinstance(gateway, Vlan) and gateway.vni else 0


class Homes:
    """The cables of each bond, and of each host that speaks BGP. Any one of them keeps its host connected."""

    def __init__(self, gscs: Mapping[str, Gsc], model: Model | None = None) -> None:
        """Without the `model`, any host that its switches would accept a session from counts as speaking."""
        candidates = [gsc for gsc in gscs.values() if may_share_hosts(gsc)]
        cables = model.attachments if model and candidates else ()
        silent = {(c.peer, c.peer_port) for c in cables if not any(each.bgp for each in c.memberships)}
        found: dict[Hashable, list[End]] = defaultdict(list)
        self._hosts: dict[End, str] = {}
        for gsc in candidates:
            for port, key in _redundancy(Attached(gsc), silent):
                found[key].append((gsc.name, port.name))
                self._hosts[gsc.name, port.name] = port.peer
        self.on: dict[str, dict[str, tuple[End, ...]]] = {}  # by switch and port: all cables of its set
        for ends in (tuple(ends) for ends in found.values() if ends[1:]):
            for switch, port_name in ends:
                self.on.setdefault(switch, {})[port_name] = ends

    def of(self, switch: str, port: str) -> tuple[End, ...]:
        """The cable itself is among them."""
        return self.on.get(switch, {}).get(port, ((switch, port),))

    def host(self, end: End) -> str:
        return self._hosts[end]

    def leads_beyond(self, switch: str, port: str, switches: Collection[str]) -> bool:
        return any(name not in switches for name, _ in self.of(switch, port))

    def shares_hosts(self, switch: str, switches: Collection[str] = ()) -> bool:
        """Whether one of its hosts has a way through a switch other than it and `switches`."""
        away = {switch, *switches}
        return any(self.leads_beyond(switch, port, away) for port in self.on.get(switch, ()))


def may_share_hosts(gsc: Gsc) -> bool:
    return bool(gsc.lags or (gsc.bgp and gsc.bgp.listen_ranges))


def works(end: End, gscs: Mapping[str, Gsc], failures: Failures) -> bool:
    """Whether a host's cable is in use, as far as its own switch goes."""
    gsc = gscs.get(end[0])
    if gsc is None or gsc.state not in IN_SERVICE or end[0] in failures.switches or end in failures.links:
        return False
    return any(port.name == end[1] and port.enabled for port in gsc.ports)


def _redundancy(attached: Attached, silent: Collection[tuple[str, str]]) -> Iterator[tuple[Port, Hashable]]:
    """Each host's port that may have others behind it, with a key that they share."""
    for port in (port for port in attached.ports.values() if port.kind == "host"):
        link = attached.link(port)
        if (port.peer, port.peer_port) not in silent and attached.listens_on(port):
            yield port, (port.peer, frozenset(place.tenant for place in attached.gateways(port)))
        elif isinstance(link, Lag):
            yield port, link.segment.esi if link.segment else (attached.gsc.name, link.id)
