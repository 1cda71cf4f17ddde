"""Choosing pings that cross the network."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from netwright_compiler.gsc import Gsc, family_of
from netwright_controller.rollout.health.state import Probe
from netwright_twin.engine import Network

_PROBING = 8


def probe_partners(gscs: Mapping[str, Gsc]) -> dict[str, str]:
    """For each switch, the one of its role that is furthest from it in name, and so mostly in the network."""
    by_role: dict[str, list[str]] = defaultdict(list)
    for name, gsc in gscs.items():
        by_role[gsc.role].append(name)
    found = {}
    for names in by_role.values():
        for index, name in enumerate(names):
            neighbors = (port.peer for port in gscs[name].ports if port.peer in gscs)
            found[name] = names[index - len(names) // 2] if len(names) > 1 else next(neighbors, name)
    return found


def probing_switches(watched: Collection[str], gscs: Mapping[str, Gsc]) -> list[str]:
    """A few of the watched switches, those with hosts first."""
    return sorted(watched, key=lambda name: not gscs[name].services)[:_PROBING]


def probes_between(network: Network, switch: str, partner: str) -> Iterator[Probe]:
    """One a family, where the twin predicts that both the request and the reply arrive."""
    if partner == switch or partner not in network.nodes or switch not in network.nodes:
        return
    for family in (4, 6):
        source, address = (_address(network.gscs[name], family) for name in (switch, partner))
        if source and address and _arrives(network, switch, address) and _arrives(network, partner, source):
            yield address, source


def _arrives(network: Network, switch: str, address: str) -> bool:
    return network.trace(switch, address, limit=1).delivered


def _address(gsc: Gsc, family: int) -> str:
    """Pings are sent in the default routing instance."""
    own = [*(gateway for vlan in gsc.vlans if not vlan.vrf for gateway in vlan.gateways), *gsc.loopbacks]
    return next((address.partition("/")[0] for address in own if family_of(address) == family), "")
