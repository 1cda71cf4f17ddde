"""A Junos OS Evolved config, in the order and the form of `show configuration`."""

from msgspec.structs import replace

from netwright_compiler.gsc import Gsc
from netwright_vendors.formats.text import gateways
from netwright_vendors.formats.text.tree import Tree, merge
from netwright_vendors.platforms.junos.notation import leaves, section
from netwright_vendors.platforms.junos.ports import interface_names
from netwright_vendors.platforms.junos.render import (
    acls,
    bgp,
    export,
    interfaces,
    management,
    policy,
    roce,
    sessions,
    tenants,
    vlans,
)


def whole(gsc: Gsc, snippets: Tree) -> Tree:
    gsc = replace(gsc, management=gateways.placed(gsc, snippets, management.SECTIONS))
    names = interface_names(gsc)
    lldp = leaves("port-id-subtype interface-name", "interface all") if gsc.management.lldp else {}
    filters = merge(merge(acls.filters(gsc), tenants.guards(gsc)), management.filters(gsc.management))
    return {
        **management.system(gsc),
        **section("chassis", interfaces.bond_count(gsc), bgp.multipath_limit(gsc.bgp)),
        **section(
            "interfaces",
            interfaces.physical(gsc, snippets),
            interfaces.bonds(gsc),
            vlans.irb(gsc),
            section("lo0", interfaces.loopback(gsc), tenants.loopbacks(gsc)),
            management.port(gsc.management),
        ),
        **management.snmp(gsc.management),
        **merge(
            roce.load_balancing(gsc.roce), vlans.dhcp_relay([vlan for vlan in gsc.vlans if not vlan.vrf])
        ),
        **policy.options(gsc, export.policies(gsc) | tenants.policies(gsc), tenants.communities(gsc)),
        **roce.class_of_service(gsc, names),
        **section("firewall", filters),
        **section("routing-instances", management.instance(gsc.management), tenants.instances(gsc, names)),
        **bgp.options(gsc),
        **section(
            "protocols",
            vlans.advertisements(gsc, names),
            sessions.protocol(gsc, names),
            section("lldp", lldp),
        ),
        **vlans.definitions([vlan for vlan in gsc.vlans if not vlan.vni]),
    }
