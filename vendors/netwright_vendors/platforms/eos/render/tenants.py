"""Tenants on EOS: their VRFs, loopbacks and anycast gateways, and the VXLAN interface."""

from collections.abc import Iterator

from netwright_compiler.gsc import Gsc, Tunnel, Vlan, Vrf
from netwright_vendors.formats.text.routemaps import address_lines


def instances(gsc: Gsc) -> Iterator[str]:
    return (f"vrf instance {vrf.name}\n" for vrf in gsc.vrfs)


def routing(gsc: Gsc) -> tuple[str, str]:
    """The lines for IPv4, which every VRF gets, and those for IPv6."""
    return (
        "".join(f"ip routing vrf {vrf.name}\n" for vrf in gsc.vrfs),
        "".join(f"ipv6 unicast-routing vrf {vrf.name}\n" for vrf in gsc.vrfs if 6 in vrf.families),
    )


def loopback_name(vrf: Vrf) -> str:
    """From the VRF's VLAN, which never moves. Older releases have the loopbacks 0 to 1000."""
    return f"Loopback{vrf.vlan % 1000 + 1}"


def loopbacks(gsc: Gsc) -> Iterator[str]:
    for vrf in gsc.vrfs:
        if vrf.loopbacks:
            yield f"interface {loopback_name(vrf)}\n   vrf {vrf.name}\n{address_lines(vrf.loopbacks, '   ')}"


def anycast(vlan: Vlan) -> str:
    """A virtual IPv6 address brings no link-local one, which neighbor discovery needs."""
    lines = address_lines(vlan.gateways, "   ").replace(" address ", " address virtual ")
    return lines.replace("   ipv6 ", "   ipv6 enable\n   ipv6 ", 1)


def dhcp_relays(vlan: Vlan, vrf: Vrf) -> Iterator[str]:
    """The server replies to the loopback, and picks the subnet by the link that the request names."""
    for server in vlan.dhcp_relays:
        if ":" in server:
            link = next(gateway for gateway in vlan.gateways if ":" in gateway).partition("/")[0]
            relay = f"ipv6 dhcp relay destination {server} local-interface {loopback_name(vrf)}"
            yield f"   {relay} link-address {link}\n"
        else:
            yield f"   ip helper-address {server} source-interface {loopback_name(vrf)}\n"


def relay_option(gsc: Gsc) -> str:
    """Option 82, which names the link in DHCPv4."""
    servers = (server for vlan in gsc.vlans if vlan.vrf for server in vlan.dhcp_relays)
    return "ip dhcp relay information option\n" if any(":" not in server for server in servers) else ""


def tunnel(gsc: Gsc, endpoint: Tunnel) -> Iterator[str]:
    lines = ["source-interface Loopback0", "udp-port 4789"]
    lines += ["encapsulation ipv6"] if ":" in endpoint.source else []
    lines += [f"vlan {vlan.id} vni {vlan.vni.id}" for vlan in gsc.vlans if vlan.vni]
    lines += [f"vrf {vrf.name} vni {vrf.vni.id}" for vrf in gsc.vrfs]
    lines += ["qos ecn propagation", "qos dscp propagation encapsulation"]
    lines += ["qos map dscp to traffic-class decapsulation"] if gsc.roce else []
    yield "interface Vxlan1\n" + "".join(f"   vxlan {line}\n" for line in lines)
    if any(vlan.vni for vlan in gsc.vlans):
        yield f"ip virtual-router mac-address {endpoint.gateway_mac}\n"
