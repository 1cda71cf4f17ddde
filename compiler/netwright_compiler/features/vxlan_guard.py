"""Keeps VXLAN that no switch made out of the underlay.

A tunnel endpoint puts whatever reaches it into the tenant that the packet's VNI names. So every edge of the
underlay drops VXLAN that is addressed to a switch. `acl_bindings` puts these rules ahead of the user's.
"""

from collections.abc import Iterator
from ipaddress import collapse_addresses, ip_network

from netwright_compiler.features.feature import Context, Switch
from netwright_compiler.gsc import VXLAN_PORT, AclRule, Family
from netwright_compiler.gsc.packets import UDP

GUARD = "underlay.guard"  # the ACL of an edge that has none of the user's, whose names have no dots
_FAMILIES: tuple[Family, ...] = (4, 6)


def guard_rules(context: Context) -> tuple[AclRule, ...]:
    """They name whole pools, so that they stay the same when switches and tenants come and go."""
    pools = context.intent.document.addresses
    own = {ip_network(each) for device in context.topology.devices for each in device.loopbacks}
    own.update(pools.loopbacks, pools.links)
    rules, port = [], ((VXLAN_PORT, VXLAN_PORT),)
    for family in (each for each in _FAMILIES if each in context.plan.families):
        prefixes = tuple(map(str, collapse_addresses(each for each in own if each.version == family)))  # type: ignore[type-var]
        rules.append(AclRule("guard.vxlan", "deny", family, UDP, (), prefixes, destination_ports=port))
    return tuple(rules)


def edges(switch: Switch) -> Iterator[str]:
    """The interfaces by which hosts and external peers enter the underlay.

    A rack's VLAN is guarded on its ports, because not every platform filters on a VLAN.
    """
    lags = {port.name: port.lag for port in switch.fields["ports"]}
    for end in switch.ends:
        yield from (
            each.interface for each in end.peers_in_place if each.external and not each.external.tenant
        )
        if end.attach and end.in_underlay:
            yield f"lag{lags[end.port]}" if lags[end.port] else end.port
