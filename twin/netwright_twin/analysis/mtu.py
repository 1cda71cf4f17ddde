"""Links that are too small for the packets of the hosts and peers whose traffic crosses them."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from netwright_compiler.gsc import Gsc, Port
from netwright_compiler.model import Model
from netwright_twin.analysis import outside
from netwright_twin.analysis.expectations import Expectations
from netwright_twin.engine import Fib, Network, underlay_of
from netwright_twin.engine.prefixes import Bits


class MtuFault(NamedTuple):
    source: str
    destination: int
    size: int  # what both ends can take
    switch: str
    port: Port
    peer: str = ""  # the external peer of the source that sends the traffic, unless its hosts do


class _Flows(NamedTuple):
    size: int
    sources: list[str]
    targets: Bits
    narrow: dict[str, dict[str, Port]]  # each switch's ports that are too small
    peer: str = ""


def host_mtus(model: Model, gscs: Mapping[str, Gsc]) -> dict[str, int]:
    """Of the switches that have hosts, named or not."""
    unnamed = {switch.name: switch.host_mtu for switch in model.switches}
    return {
        name: size for name, gsc in gscs.items() if (size := _host_mtu(underlay_of(gsc)) or unnamed.get(name))
    }


def _host_mtu(gsc: Gsc) -> int:
    """The largest packet that it routes to or from a host; 0 if it has neither a host port nor a VLAN."""
    vlans = {vlan.id: vlan.mtu for vlan in gsc.vlans}
    ports = [min(p.mtu, vlans.get(p.vlan, p.mtu)) for p in gsc.ports if p.kind == "host" and p.enabled]
    return max(ports or vlans.values(), default=0)


class PathMtu:
    """Two hosts, or a host and an external peer, exchange packets of the smaller of their MTUs."""

    def __init__(self, network: Network, expected: Expectations) -> None:
        self.sizes = host_mtus(expected.model, {name: network.gscs[name] for name in expected.edge})
        largest = sorted([0, 0, *self.sizes.values()])[-2]
        levels = sorted(set(self.sizes.values()), reverse=True)
        narrower = cache(partial(_ports_under, network))
        self._flows: list[_Flows] = []
        for size in (size for size in levels if size <= largest and narrower(size)):
            ends = self._taking(size)
            self._flows.append(_Flows(size, ends, expected.targets(ends), narrower(size)))
        inbound = outside.inbound(network) if self.sizes else {}
        self.peers = [peer for peer, told in inbound.items() if told]
        for name, cable in self.peers:
            port = network.nodes[name].ports[cable]
            for size in sorted({min(level, port.mtu) for level in levels}, reverse=True):
                if narrow := narrower(size):
                    targets = inbound[name, cable] & expected.targets(self._taking(size))
                    self._flows.append(_Flows(size, [name], targets, narrow, port.peer))

    def _taking(self, size: int) -> list[str]:
        return [name for name, own in self.sizes.items() if own >= size]

    def faults(self, network: Network, away: Collection[str] = ()) -> Iterator[MtuFault]:
        """In a state that has the links of the network that it was made for, or fewer."""
        forwarding = network.forwarding
        for size, ends, targets, narrow, peer in self._flows:
            exposed = [
                (name, port, bits)
                for name in narrow
                if name in forwarding.fibs
                for port, bits in _sent_by(forwarding.fibs[name], narrow[name], targets)
            ]
            sources = [name for name in ends if name not in away and name in forwarding.fibs]
            passing = forwarding.downstream((name, targets) for name in sources) if exposed else {}
            for name, port, bits in exposed:
                if name in passing and bits.intersect(passing[name]):
                    one = Bits([(bits & passing[name]).min()])
                    source = next(s for s in sources if name in forwarding.downstream([(s, one)]))
                    yield MtuFault(source, one.min(), size, name, port, peer)


def _ports_under(network: Network, size: int) -> dict[str, dict[str, Port]]:
    return {
        name: ports
        for name, node in network.nodes.items()
        if (ports := {p.name: p for p in node.gsc.ports if p.mtu < size and p.kind == "network"})
    }


def _sent_by(fib: Fib, ports: dict[str, Port], targets: Bits) -> Iterator[tuple[Port, Bits]]:
    for group, destinations, router in fib.entries:
        for offer, bits in group.offers if destinations.intersect(targets) else ():
            port = next((ports[name] for name in router.peerings[offer.peering] if name in ports), None)
            if port and (sent := bits & destinations & targets):
                yield port, sent
