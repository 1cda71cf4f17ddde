"""A GSC's static routes, with the interface of each next hop."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from netwright_compiler.gsc import Gsc, family_of
from netwright_compiler.gsc.interfaces import Interface, connected, interfaces, static_routes
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.text.routemaps import IP


def routes(gsc: Gsc) -> Iterator[tuple[str, dict[str, Interface]]]:
    """Each prefix of the default VRF with its next hops. A discard route has none.

    A next hop on no connected subnet can never be used, and is left out. The compiler refuses one, but a
    plan's intermediate config may hold it while its link is being added or removed.
    """
    routed = [each for each in interfaces(gsc) if not each.vrf] if gsc.static_routes else ()
    found = {
        hop: connected(routed, hop) for hop in {hop for route in gsc.static_routes for hop in route.next_hops}
    }
    for route in static_routes(gsc):
        hops = {hop: interface for hop in route.next_hops if (interface := found[hop])}
        if not route.vrf and (hops or not route.next_hops):
            yield route.prefix, hops


def commands(gsc: Gsc, via: Callable[[str, Interface], str], discard: str) -> list[str]:
    """`via` names a next hop with its interface, so that BGP never resolves it when that goes down."""
    return [
        f"{IP[family_of(prefix)]} route {prefix} {target}"
        for prefix, hops in routes(gsc)
        for target in [via(*each) for each in hops.items()] or [discard]
    ]


def vrf_discards(gsc: Gsc) -> defaultdict[str, list[str]]:
    """The prefixes that each tenant's VRF discards."""
    found = defaultdict(list)
    for route in (each for each in gsc.static_routes if each.vrf):
        if route.next_hops:
            message = f"the static route to {route.prefix} in the VRF {route.vrf} has a next hop"
            raise Unrenderable(message, feature="static-routes", help="use a BGP session in the tenant")
        found[route.vrf].append(route.prefix)
    return found
