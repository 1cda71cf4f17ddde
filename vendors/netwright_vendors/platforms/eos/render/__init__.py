"""An EOS config, in the order and the form of `show running-config`."""

from operator import attrgetter

from msgspec.structs import replace

from netwright_compiler.gsc import Gsc
from netwright_vendors.formats.text import gateways
from netwright_vendors.formats.text.routemaps import IP, policies_of
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.eos import ports, ranges
from netwright_vendors.platforms.eos.render import (
    acls,
    bgp,
    bonds,
    interfaces,
    management,
    policy,
    roce,
    static,
    tenants,
)


def whole(gsc: Gsc, snippets: Tree) -> str:
    ranges.require(gsc)
    # Unless the intent names the management VRF, the API stays on in the default VRF for in-band logins.
    in_band = not gsc.management.vrf
    gsc = replace(gsc, management=gateways.placed(gsc, snippets, management.SECTIONS))
    unnumbered = any(map(attrgetter("unnumbered"), gsc.ports))
    names = {port.name: ports.port_name(gsc.hardware, port) for port in gsc.ports} if unnumbered else {}
    lists, route_maps = policy.render(policies_of(gsc))
    routing4, routing6 = tenants.routing(gsc)
    buffers, applied = roce.headroom(gsc, gsc.roce, snippets) if gsc.roce else ("", "")
    sections = [
        management.users(gsc.management),
        tenants.relay_option(gsc),
        "service routing protocols model multi-agent\n",
        bonds.tracking(gsc),
        buffers,
        management.naming_and_logging(gsc),
        roce.profile(gsc.roce, gsc.hardware, snippets) if gsc.roce else "",
        management.snmp(gsc.management),
        *(f"vlan {vlan.id}\n" for vlan in gsc.vlans),
        *tenants.instances(gsc),
        *management.access(gsc.management, in_band=in_band),
        *interfaces.physical(gsc, snippets),
        *interfaces.logical(gsc),
        *(acls.access_list(acl, family) for family in IP for acl in gsc.acls),
        *management.access_lists(gsc.management),
        ("ip routing ipv6 interfaces\n" if unnumbered else "ip routing\n") + routing4,
        roce.load_balancing(gsc.roce) if gsc.roce else "",
        lists,
        "ipv6 unicast-routing\n" + routing6,
        static.render(gsc),
        management.routes_and_time(gsc),
        roce.watchdog(gsc.roce, snippets) if gsc.roce else "",
        roce.maps(gsc.roce) if gsc.roce else "",
        route_maps,
        bgp.router(gsc, gsc.bgp, names) if gsc.bgp else "",
        applied,
        management.ssh(gsc.management, gsc.vrfs),
    ]
    return "!\n".join(filter(None, sections)) + "!\n" + (ports.SHUTS_THE_REST if gsc.hardware.cages else "")
