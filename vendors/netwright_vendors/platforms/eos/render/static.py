"""EOS static routes."""

from netwright_compiler.gsc import Gsc, family_of
from netwright_vendors.formats import static
from netwright_vendors.formats.text.routemaps import IP
from netwright_vendors.platforms.eos.render.interfaces import native_name


def render(gsc: Gsc) -> str:
    lines = static.commands(gsc, lambda hop, each: f"{native_name(gsc, each)} {hop}", "Null0")
    lines += [
        f"{IP[family_of(prefix)]} route vrf {vrf} {prefix} Null0"
        for vrf, prefixes in static.vrf_discards(gsc).items()
        for prefix in prefixes
    ]
    return "".join(f"{line}\n" for line in lines)
