"""One state of a network with its hosts, and the states that derive from it."""

import copy
from collections.abc import Iterable
from itertools import islice

from netwright_compiler.model import Model
from netwright_twin.engine import Failures, Network, Peer
from netwright_twin.engine.prefixes import parse
from netwright_twin.overlay import tables
from netwright_twin.overlay.hosts import Endpoint, Hosts
from netwright_twin.overlay.leaves import Leaves
from netwright_twin.overlay.packets import PING, Branch, Flow, Walk
from netwright_twin.overlay.parts import Access
from netwright_twin.overlay.state import OverlayState
from netwright_twin.overlay.tables import TunnelHop, VrfRoute
from netwright_twin.overlay.transport import Transport


class Overlay(OverlayState):
    """Immutable. Any mix of GSCs will do, and the model gives only the hosts and their tenants.

    A failed link of the network may be a cable to a host or an external peer.
    """

    def __init__(self, network: Network, model: Model) -> None:
        self.hosts, self.announcing = Hosts(model), frozenset()
        self.leaves = Leaves(self.hosts)
        largest = max((endpoint.mtu for endpoint in self.hosts.endpoints), default=0)
        self._derive(network, Transport(network, largest), None)

    def on(self, network: Network) -> "Overlay":
        """The same hosts on another state. It is quickest if that state derives from this one's."""
        overlay = copy.copy(self)
        earlier = None if self.underlay is self.network else self.underlay
        overlay._derive(network, Transport(network, self.transport.largest, self.transport), earlier)
        return overlay

    def _derive(self, network: Network, transport: Transport, underlay: Network | None) -> None:
        self.network, self.transport, self.failures = network, transport, network.failures
        self.leaves = self.leaves.becoming(network.gscs)
        sessions = {
            name: found
            for name, leaf in self.leaves.speaking.items()
            if (
                found := tuple(
                    (s.neighbor, s.offered) for s in leaf.host_sessions if self._in_underlay(s.access)
                )
            )
        }
        self.underlay = network
        if sessions:
            # The hosts' prefixes are numbered apart, since each new prefix makes forwarding start over.
            underlay = underlay.becoming(network.gscs, network.failures) if underlay else None
            self.underlay = (underlay or Network(network.gscs, network.failures)).with_hosts(sessions)
            self.underlay = self.underlay.with_peers(network.announcing)

    def _in_underlay(self, access: Access) -> bool:
        return not (access.vrf or access.fault) and self.is_up(access)

    def with_peers(self, announcing: Iterable[Peer]) -> "Overlay":
        """With these of the external peers in VRFs, and no others, announcing all that is accepted."""
        overlay = copy.copy(self)
        overlay.announcing = frozenset(announcing)
        return overlay

    def with_hosts_announcing(self) -> "Overlay":
        overlay = copy.copy(self)
        overlay.hosts_announce = True
        return overlay

    def supposing(self, failures: Failures) -> "Overlay":
        """With more down, at no cost. Only for failures that are known to disturb no other tunnel."""
        overlay, old = copy.copy(self), self.failures
        overlay.failures = Failures(
            old.switches | failures.switches, old.links | failures.links, old.sessions
        )
        return overlay

    @property
    def peers(self) -> list[Peer]:
        """The external peers in VRFs from which a route is accepted, by switch and interface."""
        sessions = (each for leaf in self.leaves.speaking.values() for each in leaf.peer_sessions)
        return sorted({(each.access.switch, each.access.interface) for each in sessions if each.accepted})

    def table(self, switch: str, vrf: str) -> tuple[VrfRoute, ...]:
        """A tenant's table, in order of address. It is empty on a switch that lacks the VRF or is down."""
        table = self.leaves[switch].tables.get(vrf) if vrf and self.is_running(switch) else None
        return tuple(tables.written(self, table)) if table else ()

    def flood_lists(self, switch: str) -> dict[int, tuple[TunnelHop, ...]]:
        """For the VNI of each stretched VLAN, the endpoints to which broadcasts are copied."""
        return {
            bridge.vlan.vni.id: tuple(
                TunnelHop(other.switch, tunnel.source, other.vlan.vni.id)
                for other in self.flood_list(bridge)
                if other.vlan.vni and (tunnel := self.network.gscs[other.switch].tunnel)
            )
            for bridge in (self.leaves[switch].bridges.values() if self.is_running(switch) else ())
            if bridge.vlan.vni
        }

    def vrfs_of(self, host: str) -> dict[tuple[str, int], set[str]]:
        """For each NIC or bond of a host and each tag, the VRFs in which its working cables end."""
        found: dict[tuple[str, int], set[str]] = {}
        for nic in self.hosts.interfaces.get(host, ()):
            for cable in (cable for cable in nic.cables if self.is_running(cable.switch)):
                for (_, port, tag), access in self.leaves[cable.switch].accesses.items():
                    if port == cable.port and self.is_up(access):
                        found.setdefault((nic.link, tag), set()).add(access.vrf)
        return found

    def trace(
        self, source: Endpoint, target: Endpoint, flow: Flow | None = PING, limit: int = 16
    ) -> list[Branch]:
        """A failing branch comes first, if there is one. Without a `flow`, ACLs are ignored."""
        branches = Walk(self, source, target.key, target, flow).branches()
        first = islice((branch for branch in branches if branch.outcome != "delivered"), 1)
        every = Walk(self, source, target.key, target, flow, every_path=True).branches()
        return list(dict.fromkeys([*first, *islice(every, limit)]))[:limit]

    def delivers(self, source: Endpoint, target: Endpoint, flow: Flow | None = PING) -> bool:
        """On every branch."""
        return all(
            each.outcome == "delivered" for each in Walk(self, source, target.key, target, flow).branches()
        )

    def receivers(self, source: Endpoint, address: str, flow: Flow | None = PING) -> list[Endpoint]:
        """The hosts with this address, in any tenant, that the packet reaches on some branch."""
        key = parse(address)
        return [
            target
            for target in self.hosts.endpoints
            if target.key == key
            and any(each.outcome == "delivered" for each in Walk(self, source, key, target, flow).branches())
        ]
