"""Static routes, in every VRF."""

from collections.abc import Iterator

from netwright_compiler.gsc import Gsc, family_of
from netwright_vendors.formats import static
from netwright_vendors.platforms.cumulus.render.bgp import unicast
from netwright_vendors.platforms.cumulus.render.names import Names
from netwright_vendors.platforms.cumulus.tree import Part

_DISCARD = {"blackhole": {"type": "blackhole"}}


def parts(gsc: Gsc, names: Names) -> Iterator[Part]:
    for vrf, prefix, hops in static.in_every_vrf(gsc):
        # A next hop is named with its interface, so that BGP never resolves it when that goes down.
        via = {
            hop: {
                "type": f"ipv{family_of(hop)}-address",
                "interface": {names.get(interface.name, "lo"): True},
            }
            for hop, interface in hops.items()
        }
        route = {"address-family": unicast(family_of(prefix)), "via": via or _DISCARD}
        yield {"vrf": {vrf or "default": {"router": {"static": {prefix: route}}}}}
