"""What EVPN adds to the EOS BGP router: its address family, and each VLAN's and VRF's route targets."""

from collections.abc import Iterator, Mapping, Sequence

from netwright_compiler.gsc import Vni, Vrf
from netwright_vendors.formats.evpn import EXPORT
from netwright_vendors.formats.text.routemaps import own_routes


def address_family(peers: Sequence[str], *, transit: bool) -> list[str]:
    """`next-hop-unchanged` is set for the family, as on a neighbor it would also apply to the underlay."""
    lines = ["bgp next-hop-unchanged"] if transit and peers else []
    for peer in peers:
        lines += [f"neighbor {peer} activate", f"neighbor {peer} route-map {EXPORT} out"]
    return lines


def vlan(vni: Vni) -> Iterator[str]:
    yield f"rd {vni.route_distinguisher}"
    ways = dict.fromkeys(vni.import_targets, "import")
    ways |= {target: "both" if target in ways else "export" for target in vni.export_targets}
    yield from (f"route-target {way} {target}" for target, way in ways.items())
    yield "redistribute learned"


def vrf(own: Vrf, vrfs: Mapping[str, Vrf]) -> Iterator[str]:
    """A partner's targets bring its routes from this switch and others."""
    yield f"rd {own.vni.route_distinguisher}"
    partners = [vrfs[name].vni for name in own.imports]
    leaked = (target for vni in partners for target in (*vni.import_targets, *vni.export_targets))
    for target in dict.fromkeys((*own.vni.import_targets, *leaked)):
        yield f"route-target import evpn {target}"
    yield from (f"route-target export evpn {target}" for target in own.vni.export_targets)
    if own.imports:
        yield f"route-target export evpn route-map {own_routes(own.name)}"
