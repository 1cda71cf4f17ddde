"""A GSC's static routes, with the interface of each next hop."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from netwright_compiler.gsc import Gsc, family_of
from netwright_compiler.gsc.interfaces import Interface, connected, interfaces, static_routes
from netwright_vendors.formats.text.routemaps import IP


def in_every_vrf(gsc: Gsc) -> Iterator[tuple[str, str, dict[str, Interface]]]:
    """Each route's VRF, prefix and next hops. A discard route has none.

    A next hop on no connected subnet can never be used, and is left out. The compiler refuses one, but a
    plan's intermediate config may hold it while its link is being added or removed.
    """
    wanted = {(route.vrf, hop) for route in gsc.static_routes for hop in route.next_hops}
    routed = interfaces(gsc) if wanted else ()
    found = {(vrf, hop): connected((each for each in routed if each.vrf == vrf), hop) for vrf, hop in wanted}
    for route in static_routes(gsc):
        hops = {hop: interface for hop in route.next_hops if (interface := found[route.vrf, hop])}
        if hops or not route.next_hops:
            yield route.vrf, route.prefix, hops


def routes(gsc: Gsc) -> Iterator[tuple[str, dict[str, Interface]]]:
    """Those of the default VRF."""
    return ((prefix, hops) for vrf, prefix, hops in in_every_vrf(gsc) if not vrf)


def vrf_commands(gsc: Gsc, via: Callable[[str, Interface], str], discard: str) -> defaultdict[str, list[str]]:
    """`via` names a next hop with its interface, so that BGP never resolves it when that goes down."""
    found = defaultdict(list)
    for vrf, prefix, hops in in_every_vrf(gsc):
        for target in [via(*each) for each in hops.items()] or [discard]:
            found[vrf].append(f"{IP[family_of(prefix)]} route {prefix} {target}")
    return found


def commands(gsc: Gsc, via: Callable[[str, Interface], str], discard: str) -> list[str]:
    """Those of the default VRF."""
    return vrf_commands(gsc, via, discard)[""]
