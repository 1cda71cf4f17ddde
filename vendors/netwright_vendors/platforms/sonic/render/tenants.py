"""SONiC's tables of VRFs, VNIs, the tunnel endpoint and Ethernet segments."""

from netwright_compiler.gsc import Gsc
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.platforms.sonic.switch.tables import VRF_PREFIX, Tables

_TUNNEL = "vtep"
_LONGEST_NAME = 15 - len(VRF_PREFIX)  # of a Linux interface


def vrf_name(tenant: str) -> str:
    if len(tenant) > _LONGEST_NAME:
        message = f"sonic takes a tenant's name of up to {_LONGEST_NAME} characters, and {tenant} is longer"
        raise Unrenderable(message, feature="tenants", item=tenant, help="choose a shorter name")
    return VRF_PREFIX + tenant


def overlay(gsc: Gsc) -> Tables:
    if not gsc.tunnel:
        return {}
    stretched = {vlan.id: vlan.vni.id for vlan in gsc.vlans if vlan.vni}
    return {
        "VRF": {vrf_name(vrf.name): {"vni": str(vrf.vni.id)} for vrf in gsc.vrfs},
        "VXLAN_TUNNEL": {_TUNNEL: {"src_ip": gsc.tunnel.source}},
        "VXLAN_EVPN_NVO": {"nvo": {"source_vtep": _TUNNEL}},
        "VXLAN_TUNNEL_MAP": {
            f"{_TUNNEL}|map_{vni}_Vlan{vlan}": {"vlan": f"Vlan{vlan}", "vni": str(vni)}
            for vlan, vni in (stretched | {vrf.vlan: vrf.vni.id for vrf in gsc.vrfs}).items()
        },
        # Only recent releases have these two tables, so they are left out unless they are needed.
        "SAG": {"GLOBAL": {"gateway_mac": gsc.tunnel.gateway_mac}} if stretched else {},
        "EVPN_ETHERNET_SEGMENT": {
            f"PortChannel{lag.id}": {"esi": lag.segment.esi, "type": "TYPE_0_OPERATOR_CONFIGURED"}
            for lag in gsc.lags
            if lag.segment
        },
    }


def last_resorts(gsc: Gsc) -> str:
    """Lines of frr.conf. Without them, the kernel would look in the underlay for what a VRF lacks."""
    routes = " ip route 0.0.0.0/0 blackhole 254\n ipv6 route ::/0 blackhole 254\n"
    return "".join(f"vrf {vrf_name(vrf.name)}\n{routes}exit-vrf\n!\n" for vrf in gsc.vrfs)
