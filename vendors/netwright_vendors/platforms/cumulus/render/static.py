"""Static routes, in every VRF."""

from collections.abc import Iterator

from netwright_compiler.gsc import Gsc, family_of
from netwright_vendors.formats import static
from netwright_vendors.platforms.cumulus.render.bgp import unicast
from netwright_vendors.platforms.cumulus.render.names import Names
from netwright_vendors.platforms.cumulus.tree import Part

_DISCARD = {"blackhole": {"type": "blackhole"}}


def parts(gsc: Gsc, names: Names) -> Iterator[Part]:
    for prefix, hops in static.routes(gsc):
        # A next hop is named with its interface, so that BGP never resolves it when that goes down.
        via = {
            hop: {
                "type": f"ipv{family_of(hop)}-address",
                "interface": {names.get(interface.name, "lo"): True},
            }
            for hop, interface in hops.items()
        }
        yield _route("default", prefix, via or _DISCARD)
    for vrf, prefixes in static.vrf_discards(gsc).items():
        yield from (_route(vrf, prefix, _DISCARD) for prefix in prefixes)


def _route(vrf: str, prefix: str, via: Part) -> Part:
    route = {"address-family": unicast(family_of(prefix)), "via": via}
    return {"vrf": {vrf: {"router": {"static": {prefix: route}}}}}
