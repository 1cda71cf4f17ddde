"""Keeps VXLAN that no switch made out of the underlay.

A tunnel endpoint puts whatever reaches it into the tenant that the packet's VNI names. So every edge of the
underlay drops VXLAN that is addressed to a switch. `acl_bindings` puts these rules ahead of the user's.
"""

from collections.abc import Collection, Iterator
from ipaddress import collapse_addresses, ip_interface, ip_network

from netwright_compiler.features.feature import Context, Switch
from netwright_compiler.gsc import BETWEEN_SWITCHES, VXLAN_PORT, AclRule, Family
from netwright_compiler.gsc.packets import UDP
from netwright_compiler.intent.values import Network

GUARD = "underlay.guard"  # the ACL of an edge that has none of the user's, whose names have no dots
_FAMILIES: tuple[Family, ...] = (4, 6)


class Guard:
    """Its rules name whole pools, so that they stay the same when switches, hosts and tenants come and go."""

    def __init__(self, context: Context) -> None:
        pools = context.intent.document.addresses
        own = {ip_network(each) for device in context.topology.devices for each in device.loopbacks}
        own.update(each for each in (*pools.loopbacks, *pools.links) if each.version in context.plan.families)
        self._links = pools.links
        self.rules = tuple(_dropping("guard.vxlan", own))

    def edges(self, switch: Switch) -> dict[str, tuple[AclRule, ...]]:
        """The interfaces by which hosts and external peers enter the underlay, with any rules of their own.

        A rack's VLAN is guarded on its ports, because not every platform filters on a VLAN.
        """
        lags, found = {lag.id: lag for lag in switch.fields.get("lags", ())}, {}
        rack = switch.device.settings.vlan
        for port in (each for each in switch.fields["ports"] if each.kind not in BETWEEN_SWITCHES):
            link = lags.get(port.lag, port)
            if (rack and link.vlan == rack) or (link.addresses and not link.vrf):
                found[link.name] = tuple[AclRule, ...]()
        for peer in (each for end in switch.ends for each in end.peers_in_place):
            if peer.external and not peer.external.tenant:
                # SONiC lets a peer with BFD send any UDP to this address, and its kernel would take VXLAN.
                own = (ip_network(ip_interface(each).ip) for each in peer.addresses)
                pinned = [each for each in own if not any(map(each.overlaps, self._links))]
                found[peer.interface] = tuple(_dropping("guard.link", pinned))
        return found


def _dropping(name: str, prefixes: Collection[Network]) -> Iterator[AclRule]:
    for family in _FAMILIES:
        if own := [each for each in prefixes if each.version == family]:
            port = ((VXLAN_PORT, VXLAN_PORT),)
            targets = tuple(map(str, collapse_addresses(own)))  # type: ignore[type-var]
            yield AclRule(name, "deny", family, UDP, (), targets, destination_ports=port)
