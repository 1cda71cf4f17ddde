"""An NX-OS config for the Nexus 9000, in the order and the form of `show running-config`."""

from netwright_compiler.gsc import Gsc, family_of
from netwright_vendors.formats import static
from netwright_vendors.formats.text.routemaps import policies_of
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.nxos import ports
from netwright_vendors.platforms.nxos.limits import is_multihomed, require_within, runs_evpn
from netwright_vendors.platforms.nxos.render import (
    acl,
    bgp,
    guard,
    interfaces,
    management,
    policy,
    roce,
    tenants,
)


def whole(gsc: Gsc, snippets: Tree) -> str:
    require_within(gsc)
    names = {port.name: interfaces.port_name(gsc.hardware, port) for port in gsc.ports}
    breakouts = {
        interfaces.NAMING.number(gsc.hardware, port.cage): f"{port.speed}g-{port.split}x"
        for port in gsc.ports
        if port.lane
    }
    timers = interfaces.bfd_timers(gsc)
    tunnels = family_of(gsc.loopbacks[0]) if gsc.loopbacks else 4
    filters = guard.ACL if gsc.vrfs else management.ACL if gsc.management.allow else None
    # The ACL guards the management port, and the API would also answer on every other address.
    confined = gsc.management.allow or (gsc.vrfs and not any("nxapi use-vrf " in line for line in snippets))
    routes = static.commands(gsc, lambda hop, each: f"{interfaces.native_name(gsc, each)} {hop}", "Null0")
    sections = [
        f"hostname {gsc.name}\n",
        roce.network_qos(gsc.roce) if gsc.roce else "",
        "".join(f"interface breakout module 1 port {cage} map {mode}\n" for cage, mode in breakouts.items()),
        "nv overlay evpn\n" if runs_evpn(gsc) else "",
        "".join(f"feature {feature}\n" for feature in _features(gsc)),
        "as-format asdot\n" if gsc.bgp and gsc.bgp.dotted else "",
        management.access(gsc.management),
        guard.render(gsc),
        acl.render(gsc.acls),
        f"{ports.ROUTED_BY_DEFAULT}\n",
        roce.qos(gsc, gsc.roce) if gsc.roce else "",
        "evpn multihoming\n" if is_multihomed(gsc) else "",
        management.services(gsc.management, filters),
        tenants.gateway(gsc),
        "".join(f"{route}\n" for route in routes),
        tenants.vlans(gsc),
        policy.render(policies_of(gsc), tunnels),
        _relay(gsc),
        tenants.contexts(gsc, lambda each: interfaces.native_name(gsc, each)),
        management.vrf(gsc.management) + ("nxapi use-vrf management\n" if confined else ""),
        roce.watchdog(gsc.roce) if gsc.roce else "",
        roce.load_balancing(gsc, gsc.roce, names) if gsc.roce else "",
        *interfaces.vlans(gsc, timers),
        *interfaces.channels(gsc, timers),
        tenants.endpoint(gsc),
        *interfaces.physical(gsc, timers),
        *interfaces.tagged(gsc, timers),
        interfaces.unused(gsc, snippets),
        management.port(gsc.management),
        *interfaces.loopbacks(gsc),
        management.terminals(filters),
        bgp.router(gsc.bgp, gsc.vrfs, names) if gsc.bgp else "",
        tenants.instances(gsc),
        management.logging(gsc.management),
    ]
    return "\n".join(filter(None, sections))


def _relay(gsc: Gsc) -> str:
    """The feature brings the relays of both families with it."""
    relaying = [vlan for vlan in gsc.vlans if vlan.dhcp_relays]
    # A request that is relayed from a loopback names its subnet in option 82.
    options = "ip dhcp relay information option\nip dhcp relay information option vpn\n"
    options *= any(vlan.vrf for vlan in relaying)
    return f"service dhcp\nip dhcp relay\n{options}ipv6 dhcp relay\n" if relaying else ""


def _features(gsc: Gsc) -> list[str]:
    wanted = {
        "nxapi": True,
        "scp-server": True,  # a whole config can only be replaced from a file
        "tacacs+": any(server.protocol == "tacacs" for server in gsc.management.aaa),
        "bgp": gsc.bgp,
        "fabric forwarding": gsc.tunnel,
        "interface-vlan": gsc.vlans or gsc.vrfs,
        "vn-segment-vlan-based": gsc.tunnel,
        "lacp": gsc.lags,
        "dhcp": any(vlan.dhcp_relays for vlan in gsc.vlans),
        "lldp": gsc.management.lldp,
        "bfd": gsc.bgp and any(group.bfd for group in gsc.bgp.groups),
        "nv overlay": gsc.tunnel,
    }
    return [feature for feature, used in wanted.items() if used]
