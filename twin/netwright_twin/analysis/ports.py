"""What a switch would report of its ports, those of its tenants included."""

from netwright_compiler.gsc import BETWEEN_SWITCHES
from netwright_twin.engine import Network


def is_up(network: Network, switch: str, name: str) -> bool:
    """A switch shuts its part of a bond to two switches while it has no link to another switch."""
    if (node := network.nodes.get(switch)) is None:
        return False
    if name in node.ports:
        return network.link_up(switch, name)
    gsc = network.gscs[switch]
    port = next((port for port in gsc.ports if port.name == name), None)
    if port is None or not port.enabled or (switch, name) in network.failures.links:
        return False
    links = (each.name for each in gsc.ports if each.kind in BETWEEN_SWITCHES)
    is_shared = any(lag.id == port.lag and lag.segment for lag in gsc.lags)
    return not is_shared or any(network.link_up(switch, link) for link in links)


def evpn_ports(network: Network, switch: str) -> set[str]:
    """Those with a session that is up, and on which both ends ask for EVPN."""
    peerings = network.routings["bgp"].peerings(switch)
    return {port for peering, ports in peerings.items() if peering.evpn for port in ports}
