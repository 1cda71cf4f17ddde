"""One switch's whole route table, as an operator reads it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal

from netwright_compiler.base.frozen import Frozen
from netwright_twin.engine import Network, Node
from netwright_twin.engine.prefixes import Key, parse, text_of
from netwright_twin.overlay import Overlay

Source = Literal["connected", "static", "aggregate", "dsf", "openr", "bgp", "evpn"]


class NextHop(Frozen):
    switch: str  # or the host or external router that the port leads to
    port: str  # the switch's own interface, as its GSC names it; `vxlan` for a tunnel

    def __str__(self) -> str:
        return f"{self.switch} (port {self.port})".lstrip()


class TunnelNextHop(NextHop):
    endpoint: str  # the tunnel address of `switch`
    vni: int

    def __str__(self) -> str:
        return f"{self.switch} ({self.endpoint}, VNI {self.vni})"


class Entry(Frozen):
    """Without next hops, a connected route is an address of the switch itself, and any other discards."""

    prefix: str
    protocol: Source
    next_hops: tuple[NextHop, ...]
    leaked_from: str = ""  # another VRF of the switch


def tenant_entries(overlay: Overlay, switch: str, vrf: str) -> tuple[Entry, ...]:
    peers = {each.interface: each.peer for each in overlay.leaves[switch].accesses.values()}
    found = []
    for route in overlay.table(switch, vrf):
        local = [NextHop(peers.get(name, ""), name) for name in route.interfaces]
        remote = [TunnelNextHop(hop.switch, "vxlan", hop.endpoint, hop.vni) for hop in route.tunnels]
        found.append(Entry(route.prefix, route.protocol, (*local, *remote), route.leaked_from))
    return tuple(found)


def entries(network: Network, switch: str) -> tuple[Entry, ...]:
    """The route that is installed for each prefix, in order of address."""
    node = network.nodes.get(switch) or Node(network.gscs[switch], network.vrf)
    gsc, rib = node.gsc, network.routings["bgp"].ribs.get(switch)
    up = [port for port in gsc.ports if network.link_up(switch, port.name)]
    subnets: dict[Key, list[str]] = defaultdict(list)
    for port in up:
        for address in port.addresses:
            subnets[parse(address)].append(port.name)
    for vlan in gsc.vlans:
        for gateway in vlan.gateways:
            subnets[parse(gateway)] += [port.name for port in up if port.vlan == vlan.id]

    # From the least preferred to the most, so that a later route replaces an earlier one.
    found: dict[Key, tuple[Source, Collection[str]]] = {}
    aggregates, static = rib.aggregated if rib else (), network.static.tables.get(switch, {})
    found.update((network.space.keys[prefix], ("aggregate", ())) for prefix in aggregates)
    found.update((parse(prefix), (protocol, ports)) for protocol, prefix, ports in network.learned(switch))
    found.update((parse(prefix), ("static", ())) for prefix in gsc.discards)
    found.update((parse(prefix), ("static", ports)) for prefix, ports in static.items())
    found.update((parse(prefix), ("connected", ())) for prefix in (*gsc.loopbacks, *gsc.virtual_ips))
    found.update((key, ("connected", ports)) for key, ports in subnets.items())

    order = {name: at for at, name in enumerate(node.ports)}

    def next_hops(ports: Collection[str]) -> Iterator[NextHop]:
        """A static route to a host on a VLAN has that VLAN in place of a port."""
        for name in sorted(ports, key=lambda name: order.get(name, -1)):
            yield NextHop(node.ports[name].peer if name in order else "", node.interface_of.get(name, name))

    return tuple(
        Entry(text_of(key), protocol, tuple(dict.fromkeys(next_hops(ports))))
        for key, (protocol, ports) in sorted(found.items())
    )
