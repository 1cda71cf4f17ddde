"""DHCP relay, for a rack's VLAN and for tenants' subnets."""

from collections.abc import Iterator, Sequence

from netwright_compiler.gsc import Gsc, Port, Subinterface, Vlan, family_of
from netwright_compiler.gsc.interfaces import connected, interfaces
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.platforms.cumulus.render.names import Names
from netwright_vendors.platforms.cumulus.tree import Part, each_of

_FIRST_WITH_GROUPS = 14


def parts(gsc: Gsc, names: Names, release: int) -> Iterator[Part]:
    # VLANs with the same servers share a group, which is named after the first of them.
    groups: dict[str, dict[tuple[str, ...], str]] = {}
    for vlan in gsc.vlans:
        vrf, feature = vlan.vrf or "default", "tenants" if vlan.vrf else "dhcp-relay"
        ipv4, ipv6 = (tuple(each for each in vlan.dhcp_relays if family_of(each) == n) for n in (4, 6))
        if ipv4:
            group = groups.setdefault(vrf, {}).setdefault(ipv4, vlan.name)
            if len(groups[vrf]) > 1 and release < _FIRST_WITH_GROUPS:
                message = f"cumulus 5.{release} relays all subnets of {vrf} to the same DHCP servers"
                raise Unrenderable(message, feature=feature, item=vrf, help="list the same servers for each")
            servers = {
                "server": each_of(ipv4),
                "upstream-interface": each_of(_upstream(gsc, vlan, ipv4, names)),
            }
            relay = {
                "server-group": {group: servers},
                "downstream-interface": {vlan.name: {"server-group-name": group}},
                "gateway-interface": _own_address(gsc, vlan),
            }
            yield {"service": {"dhcp-relay": {vrf: relay}}}
        if ipv6:
            if vlan.vrf or len(ipv6) > 1:
                message = "cumulus relays DHCPv6 to one server only, and not from a tenant's subnet"
                raise Unrenderable(message, feature=feature, item=vlan.vrf, help=f"remove {ipv6[-1]}")
            upstream = {name: {"server-address": ipv6[0]} for name in _upstream(gsc, vlan, ipv6, names)}
            ends = {"upstream": upstream, "downstream": {vlan.name: True}}
            yield {"service": {"dhcp-relay6": {vrf: {"interface": ends}}}}


def _upstream(gsc: Gsc, vlan: Vlan, servers: Sequence[str], names: Names) -> list[str]:
    """The interfaces that a server's answer may come in by."""
    routed = [each for each in interfaces(gsc) if each.vrf == vlan.vrf and each.name in names]
    peered = {each.port for each in gsc.bgp.neighbors} if gsc.bgp else set()
    found = [
        names[each.name]
        for each in routed
        if (isinstance(each, Port | Subinterface) and each.name in peered)
        or any(connected([each], server) for server in servers)
    ]
    found += [f"vlan{vrf.vlan}_l3" for vrf in gsc.vrfs if vrf.name == vlan.vrf]
    return found or [names[each.name] for each in routed]


def _own_address(gsc: Gsc, vlan: Vlan) -> Part:
    """Every switch has an anycast gateway's address, so a server must answer to the VRF's loopback."""
    own = (each for vrf in gsc.vrfs if vrf.name == vlan.vrf for each in vrf.loopbacks if family_of(each) == 4)
    return {vlan.vrf: {"address": next(own, "").partition("/")[0]}}
