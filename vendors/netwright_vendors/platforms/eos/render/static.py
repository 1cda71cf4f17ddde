"""EOS static routes."""

from netwright_compiler.gsc import Gsc
from netwright_vendors.formats import static
from netwright_vendors.platforms.eos.render.interfaces import native_name


def render(gsc: Gsc) -> str:
    routes = static.vrf_commands(gsc, lambda hop, each: f"{native_name(gsc, each)} {hop}", "Null0")
    lines = routes.pop("", [])
    lines += [line.replace(" route ", f" route vrf {vrf} ") for vrf, own in routes.items() for line in own]
    return "".join(f"{line}\n" for line in lines)
