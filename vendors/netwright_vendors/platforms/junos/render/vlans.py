"""Junos VLANs, with their gateways, router advertisements and DHCP relays."""

from collections.abc import Mapping, Sequence
from ipaddress import ip_interface
from itertools import product

from netwright_compiler.gsc import Family, Gsc, Vlan, family_of
from netwright_vendors.api.platform import require_range
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import leaves, section
from netwright_vendors.platforms.junos.render.export import runs_evpn
from netwright_vendors.platforms.junos.render.interfaces import LARGEST_FRAME, families, frame, vlan_name


def definitions(vlans: Sequence[Vlan]) -> Tree:
    found: Tree = {}
    for vlan in vlans:
        tunnel = {"vxlan": leaves(f"vni {vlan.vni.id}")} if vlan.vni else {}
        found[vlan_name(vlan)] = leaves(f"vlan-id {vlan.id}", f"l3-interface irb.{vlan.id}") | tunnel
    return section("vlans", found)


def irb(gsc: Gsc) -> Tree:
    if not gsc.vlans:
        return {}
    units: Tree = {}
    for vlan in gsc.vlans:
        unit = units[f"unit {vlan.id}"] = families(vlan, gsc, f"mtu {vlan.mtu}")
        if vlan.vni and gsc.tunnel:
            # Flooded, a request would be relayed by every switch that has the VLAN.
            unit |= leaves(f"mac {gsc.tunnel.gateway_mac}", vlan.dhcp_relays and "no-dhcp-flood")
    needed = frame(max(vlan.mtu for vlan in gsc.vlans))
    # A new tenant must not change what every VLAN shares.
    return {"irb": leaves(f"mtu {LARGEST_FRAME if runs_evpn(gsc) else needed}") | units}


def advertisements(gsc: Gsc, names: Mapping[str, str]) -> Tree:
    """Junos advertises only on the interfaces that are listed, and only the prefixes listed under them."""
    interfaces = leaves(*(f"interface {names[port.name]}.0" for port in gsc.ports if port.unnumbered))
    for vlan in gsc.vlans:
        if prefixes := [ip_interface(each).network for each in vlan.gateways if family_of(each) == 6]:
            managed = any(family_of(server) == 6 for server in vlan.dhcp_relays)
            interfaces[f"interface irb.{vlan.id}"] = leaves(
                managed and "managed-configuration",
                managed and "other-stateful-configuration",
                *(f"prefix {prefix}" for prefix in prefixes),
            )
    return section("router-advertisement", interfaces)


def dhcp_relay(vlans: Sequence[Vlan], source: str = "") -> Tree:
    """`source` is a VRF's loopback. A reply to an anycast gateway could reach any switch that has it."""
    servers: dict[Family, Tree] = {4: {}, 6: {}}
    groups: dict[Family, Tree] = {4: {}, 6: {}}
    for family, vlan in product(servers, vlans):
        if found := leaves(*(each for each in vlan.dhcp_relays if family_of(each) == family)):
            require_range("junos", "a number of DHCP servers", len(found), 1, 32, feature="dhcp-relay")
            servers[family][vlan.name] = found
            groups[family][f"group {vlan.name}"] = {
                f"active-server-group {vlan.name}": {},
                **section("relay-option-82", leaves(source and family == 4 and "server-id-override")),
                f"interface irb.{vlan.id}": section("overrides", leaves(source and f"relay-source {source}")),
            }
    ipv4, ipv6 = (
        leaves(source and groups[each] and "forward-only")
        | section("server-group", servers[each])
        | groups[each]
        for each in servers
    )
    return section("forwarding-options", section("dhcp-relay", section("dhcpv6", ipv6), ipv4))
