"""The routes that an external peer is sent, with the AS paths that it sees."""

from collections.abc import Iterator
from typing import NamedTuple

from netwright_compiler.gsc import Neighbor
from netwright_twin.engine.as_paths import as_path
from netwright_twin.engine.bgp import Offer
from netwright_twin.engine.network import Network
from netwright_twin.engine.prefixes import Bits
from netwright_twin.engine.topology import Peering


class SentRoute(NamedTuple):
    prefix: str
    path: tuple[int, ...]
    communities: frozenset[str]


def is_private(asn: int) -> bool:
    return 64_512 <= asn <= 65_534 or asn >= 4_200_000_000


def sent_to(network: Network, switch: str, neighbor: Neighbor) -> Iterator[SentRoute]:
    node, routing = network.nodes[switch], network.routings["bgp"]
    group, speaker = node.groups[neighbor.group], routing.routers[switch].speaker
    clauses = speaker.filter(neighbor.export_policy or group.export_policy).clauses
    prepended = next((each.term.prepend_as for each in clauses if each.term.prepend_as), speaker.asn)
    peering = Peering(switch, asn=prepended, public_asn=group.local_as or node.public_asn)
    for route, prefixes in network.exported(switch, neighbor, confederated=False).items():
        for prefix in prefixes:
            _, path = as_path(routing.ribs, Offer(peering, route, Bits([prefix])))
            # What lies beyond the peer that the route came from is known only to the route.
            own, rest = path[: 1 + route.prepended], (*path[1 + route.prepended :], *route.path[len(path) :])
            if group.remove_private_as:  # The peer's own number stays, so that it still finds a loop.
                rest = tuple(asn for asn in rest if not is_private(asn) or asn == neighbor.asn)
            yield SentRoute(network.space.text(prefix), own + rest, route.communities)
