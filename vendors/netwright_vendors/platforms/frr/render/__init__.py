"""frr.conf from a GSC, in the words that `show running-config` uses. SONiC renders its routing here too."""

from collections.abc import Callable, Iterator, Mapping

from netwright_compiler.gsc import Gsc, Vlan, family_of
from netwright_vendors.formats import static
from netwright_vendors.formats.matching import by_vrf
from netwright_vendors.platforms.frr import ranges
from netwright_vendors.platforms.frr.render import bgp, evpn, policy


def routing(
    gsc: Gsc, interface_names: Mapping[str, str], vlan_name: str, vrf_name: Callable[[str], str] = str
) -> str:
    """`interface_names` are those of ports, LAGs and subinterfaces. `vlan_name` has `{}` for the number."""
    ranges.require(gsc, set(interface_names.values()))
    gsc = evpn.with_subnet_policies(evpn.with_export_policy(gsc))
    lines = [
        "frr version 8.4",
        "frr defaults traditional",
        f"hostname {gsc.name}",
        "log syslog informational",
        "ip forwarding",
        "ipv6 forwarding",
        "service integrated-vtysh-config",
        "!",
    ]
    names = {**interface_names, **{vlan.name: vlan_name.format(vlan.id) for vlan in gsc.vlans}}
    routes = static.vrf_commands(gsc, lambda hop, each: f"{hop} {names[each.name]}", "blackhole")
    lines += [*routes[""], "!"] if routes[""] else []
    lines += evpn.vrfs(gsc, routes, vrf_name)
    for vlan in gsc.vlans:
        lines += _router_advertisements(vlan, names[vlan.name])
    lines += evpn.multihoming(gsc, names)
    if gsc.bgp:
        lines += _routers(gsc, names, vrf_name)
    lines += policy.lists(gsc)
    lines += evpn.route_maps(gsc)
    lines += policy.route_maps(gsc)
    if gsc.bgp:
        lines += bgp.bfd_profiles(gsc.bgp)
    return "\n".join(lines) + "\n"


def _routers(gsc: Gsc, names: Mapping[str, str], vrf_name: Callable[[str], str]) -> Iterator[str]:
    assert gsc.bgp
    instances = bgp.instances(gsc.bgp, by_vrf(gsc.bgp), [vrf.name for vrf in gsc.vrfs])
    default = instances[""]
    yield from bgp.router(default, names, evpn=list(evpn.default_family(gsc, default, names)))
    imported = {name for vrf in gsc.vrfs for name in vrf.imports}
    policies = {policy.name for policy in gsc.policies}
    for vrf in gsc.vrfs:
        subnets = list(evpn.leakable_routes(vrf, imported, policies))
        yield from bgp.router(
            instances[vrf.name],
            names,
            vrf=vrf_name(vrf.name),
            families=vrf.families,
            imports={
                each: [*subnets, *evpn.imports(vrf, each, instances, vrf_name)] for each in vrf.families
            },
            evpn=list(evpn.vrf_family(vrf)),
        )


def _router_advertisements(vlan: Vlan, interface: str) -> Iterator[str]:
    """IPv6 hosts learn their gateway from these alone. zebra adds the interface's prefixes by itself."""
    if 6 in map(family_of, vlan.gateways):
        yield f"interface {interface}"
        if 6 in map(family_of, vlan.dhcp_relays):
            yield from (" ipv6 nd managed-config-flag", " ipv6 nd other-config-flag")
        yield from (" no ipv6 nd suppress-ra", "exit", "!")
