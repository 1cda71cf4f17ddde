"""EOS static routes."""

from netwright_compiler.gsc import Gsc, family_of
from netwright_vendors.formats import static
from netwright_vendors.formats.text.routemaps import IP
from netwright_vendors.platforms.eos.render.interfaces import native_name


def render(gsc: Gsc) -> str:
    """A next hop names its interface, so that it is never resolved through BGP when that goes down."""
    lines = "".join(
        f"{IP[family_of(prefix)]} route {prefix} {target}\n"
        for prefix, hops in static.routes(gsc)
        for target in [f"{native_name(gsc, each)} {hop}" for hop, each in hops.items()] or ["Null0"]
    )
    return lines + "".join(
        f"{IP[family_of(prefix)]} route vrf {vrf} {prefix} Null0\n"
        for vrf, prefixes in static.vrf_discards(gsc).items()
        for prefix in prefixes
    )
