"""NX-OS VRFs, VNIs and the tunnel endpoint."""

from collections.abc import Callable, Iterable, Iterator

from netwright_compiler.gsc import Gsc, Segment, Vlan, Vni, Vrf, family_of
from netwright_compiler.gsc.interfaces import Interface
from netwright_vendors.formats import static
from netwright_vendors.formats.text import routemaps
from netwright_vendors.platforms.nxos.limits import LARGEST_MTU, has_vnis_without_vlans


def dotted(mac: str) -> str:
    return bytes.fromhex(mac.replace(":", "")).hex(".", 2)


def carried_by_vlans(gsc: Gsc) -> tuple[Vrf, ...]:
    return () if has_vnis_without_vlans(gsc) else gsc.vrfs


def gateway(gsc: Gsc) -> str:
    return f"fabric forwarding anycast-gateway-mac {dotted(gsc.tunnel.gateway_mac)}\n" if gsc.tunnel else ""


def vlans(gsc: Gsc) -> str:
    vnis = {vlan.id: vlan.vni for vlan in gsc.vlans} | {vrf.vlan: vrf.vni for vrf in carried_by_vlans(gsc)}
    mapped = (f"vlan {vlan}\n  vn-segment {vni.id}\n" for vlan in sorted(vnis) if (vni := vnis[vlan]))
    return f"vlan {','.join(map(str, sorted({1, *vnis})))}\n{''.join(mapped)}"


def contexts(gsc: Gsc, interface_name: Callable[[Interface], str]) -> str:
    def via(hop: str, interface: Interface) -> str:
        """In a stretched subnet, a next hop on another switch is reached only by its EVPN route."""
        return hop if isinstance(interface, Vlan) and interface.vni else f"{interface_name(interface)} {hop}"

    exports = {vrf.name: vrf.vni.export_targets for vrf in gsc.vrfs}
    routes, kind = static.vrf_commands(gsc, via, "Null0"), " l3" if has_vnis_without_vlans(gsc) else ""
    lines = []
    for vrf in gsc.vrfs:
        lines += [f"vrf context {vrf.name}", f"  vni {vrf.vni.id}{kind}"]
        lines += [f"  {route}" for route in routes[vrf.name]]
        lines.append(f"  rd {vrf.vni.route_distinguisher}")
        imports = [*vrf.vni.import_targets, *(target for name in vrf.imports for target in exports[name])]
        for family in vrf.families:
            lines.append(f"  address-family ipv{family} unicast")
            # A target without `evpn` is for the routes of this switch's other VRFs.
            lines += _targets(imports, vrf.vni.export_targets, ("", " evpn"))
            lines += [f"    export map {routemaps.own_routes(vrf.name)}"] if vrf.imports else []
    return "".join(f"{line}\n" for line in lines)


def _targets(imports: Iterable[str], exports: Iterable[str], endings: tuple[str, ...]) -> Iterator[str]:
    for way, targets in (("import", imports), ("export", exports)):
        for target in sorted(set(targets), key=lambda each: [int(n) for n in each.split(":")]):
            yield from (f"    route-target {way} {target}{ending}" for ending in endings)


def routed_vni(vrf: Vrf) -> str:
    text = f"interface Vlan{vrf.vlan}\n  no shutdown\n  mtu {LARGEST_MTU}\n  vrf member {vrf.name}\n"
    return f"{text}  ip forward\n" + ("  ipv6 address use-link-local-only\n" if 6 in vrf.families else "")


def segment(shared: Segment) -> str:
    """NX-OS shows LACP the MAC address of an ESI of type 3, so that type stands in for the GSC's type 0."""
    discriminator = int(shared.esi.replace(":", "")[-6:], 16)
    return f"  ethernet-segment\n    esi system-mac {dotted(shared.system_id)} {discriminator}\n"


def endpoint(gsc: Gsc) -> str:
    if not gsc.tunnel:
        return ""
    # NX-OS has no ARP suppression over IPv6. The requests are then flooded, and answered all the same.
    suppress = "    suppress-arp\n" if family_of(gsc.tunnel.source) == 4 else ""
    members = {vni.id: f"\n{suppress}    ingress-replication protocol bgp\n" for vni in _stretched(gsc)}
    members |= {vrf.vni.id: " associate-vrf\n" for vrf in gsc.vrfs}
    # What leaves the tunnel is classified here, and not on the port that it came in by.
    policy = f"  service-policy type qos input {gsc.roce.name}\n" if gsc.roce else ""
    return (
        f"interface nve1\n  no shutdown\n{policy}  host-reachability protocol bgp\n"
        "  source-interface loopback0\n"
        + "".join(f"  member vni {vni}{rest}" for vni, rest in sorted(members.items()))
    )


def instances(gsc: Gsc) -> str:
    lines = []
    for vni in _stretched(gsc):
        lines += [f"  vni {vni.id} l2", f"    rd {vni.route_distinguisher}"]
        lines += _targets(vni.import_targets, vni.export_targets, ("",))
    return "".join(f"{line}\n" for line in ("evpn", *lines)) if lines else ""


def _stretched(gsc: Gsc) -> list[Vni]:
    return sorted((vlan.vni for vlan in gsc.vlans if vlan.vni), key=lambda vni: vni.id)
