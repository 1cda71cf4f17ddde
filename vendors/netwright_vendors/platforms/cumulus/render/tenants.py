"""The tunnel endpoint, tenants' VRFs with leaking between them, stretched VLANs and Ethernet segments."""

from collections.abc import Collection, Iterator

from netwright_compiler.gsc import Bgp, Family, Gsc, Lag, Vni, Vrf, family_of
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.linux.names import require_vrf_names
from netwright_vendors.platforms.cumulus.render.bgp import in_instance, unicast
from netwright_vendors.platforms.cumulus.render.names import BRIDGE, Names, plain
from netwright_vendors.platforms.cumulus.tree import Part, each_of
from netwright_vendors.platforms.frr.render.evpn import STATICS, SUBNETS

_LEAKED = "nw-leaked"
_OWN_ROUTES = "nw-own-routes"
_LEAKED_TAG = 1  # a tag never leaves the switch
# FRR would keep the route targets that a tenant's peer sends, and those choose the VRF. NVUE has no setting
# that removes them, and adds this text to frr.conf.
FRR_LINES = f"route-map {_OWN_ROUTES} permit 20\n set extcommunity none\nexit\n"
_FIRST_WITH_IPV6_TUNNELS = 16
# Seconds for which shared bonds stay down after FRR starts or the first uplink returns. NVUE's own three
# minutes are longer than a rollout waits for them.
_STARTUP_DELAY = 60
FIRST_SPECTRUM = "spectrum"  # on this chip, turning multihoming on or off resets every port


def parts(gsc: Gsc, names: Names, release: int) -> Iterator[Part]:
    if not (tunnel := gsc.tunnel):
        return
    if family_of(tunnel.source) == 6 and release < _FIRST_WITH_IPV6_TUNNELS:
        message = f"cumulus 5.{release} has no VXLAN over IPv6 (ipv6-tunnels), which came with 5.16"
        help = "give the switch an IPv4 loopback, or upgrade it and state its `release`"
        raise Unrenderable(message, feature="release" if gsc.release else "tenants", help=help)
    require_vrf_names(gsc)
    endpoint = {
        "state": "enabled",
        "source": {"address": tunnel.source},
        "arp-nd-suppress": "enabled",
        "encapsulation": {"dscp": {"action": "copy"}},
        "decapsulation": {"dscp": {"action": "preserve"}},
    }
    yield {"nve": {"vxlan": endpoint}, "evpn": {"state": "enabled"}}
    yield in_instance("", {"address-family": {"l2vpn-evpn": {"state": "enabled"}}})
    for vlan in gsc.vlans:
        if vni := vlan.vni:
            targets = {"import": each_of(vni.import_targets), "export": each_of(vni.export_targets)}
            yield {"bridge": {"domain": {BRIDGE: {"vlan": {vlan.id: {"vni": {vni.id: True}}}}}}}
            yield {"evpn": {"vni": {vni.id: {"rd": vni.route_distinguisher, "route-target": targets}}}}
            yield {"router": {"vrr": {"state": "enabled"}}}
    policies = {policy.name for policy in gsc.policies}
    for vrf in gsc.vrfs:
        yield from _vrf(vrf, gsc.bgp, policies)
    yield from _multihoming(gsc, names)
    yield from _route_maps()


def _vrf(vrf: Vrf, bgp: Bgp | None, policies: Collection[str]) -> Iterator[Part]:
    evpn = {"state": "enabled", "vlan": vrf.vlan, "vni": {vrf.vni.id: True}}
    yield {"vrf": {vrf.name: {"evpn": evpn, "loopback": {"ip": {"address": each_of(vrf.loopbacks)}}}}}
    families = {unicast(family): _family(vrf, family, bgp, policies) for family in vrf.families}
    yield in_instance(vrf.name, {**_targets(vrf.vni), "address-family": families})


def _targets(vni: Vni) -> Part:
    return {
        "rd": vni.route_distinguisher,
        "route-import": {"from-evpn": {"route-target": each_of(vni.import_targets)}},
        "route-export": {"to-evpn": {"route-target": each_of(vni.export_targets)}},
    }


def _family(vrf: Vrf, family: Family, bgp: Bgp | None, policies: Collection[str]) -> Part:
    """FRR never leaks a leaked route again, but would announce it in EVPN. So these routes are tagged.

    It leaks no aggregate, so the VRF makes its own from the leaked routes, with the same tag.
    """
    aggregates = (each.prefix for each in (bgp.aggregates if bgp else ()) if each.vrf in vrf.imports)
    leaking = {"state": "enabled", "list": each_of(vrf.imports), "route-map": _LEAKED}
    # FRR 8.4 finds no next hop for a leaked `network`, but does for a redistributed route.
    filters = {"connected": SUBNETS.format(vrf.name), "static": STATICS.format(vrf.name)}
    return {
        "route-export": {"to-evpn": {"state": "enabled", "route-map": _OWN_ROUTES}},
        "route-import": {"from-vrf": vrf.imports and leaking},
        "aggregate-route": {each: {"route-map": _LEAKED} for each in aggregates if family_of(each) == family},
        "redistribute": {
            kind: {"state": "enabled", "route-map": plain(name)}
            for kind, name in filters.items()
            if name in policies
        },
    }


def _route_maps() -> Iterator[Part]:
    """Neither names a tenant, so neither is rebuilt when tenants come and go."""
    refusal = {"action": {"deny": True}, "match": {"tag": _LEAKED_TAG}}
    rules = {
        _LEAKED: {10: refusal, 20: {"action": {"permit": True}, "set": {"tag": _LEAKED_TAG}}},
        _OWN_ROUTES: {10: refusal, 20: {"action": {"permit": True}}},
    }
    yield {"router": {"policy": {"route-map": {name: {"rule": each} for name, each in rules.items()}}}}
    yield {"system": {"config": {"snippet": {"frr.conf": FRR_LINES}}}}


def _multihoming(gsc: Gsc, names: Names) -> Iterator[Part]:
    shared = [lag for lag in gsc.lags if lag.segment]
    # NVIDIA asks for it on every endpoint, since one without it sends duplicates to the others' segments.
    if shared or (gsc.tunnel and gsc.tunnel.paired) or gsc.hardware.chip != FIRST_SPECTRUM:
        yield {"evpn": {"multihoming": {"state": "enabled", "startup-delay": shared and _STARTUP_DELAY}}}
    settings = {
        names[port.name]: {"uplink": "enabled"} for port in gsc.ports if shared and port.kind == "network"
    }
    for name, setting in (*settings.items(), *((names[lag.name], _segment(lag)) for lag in shared)):
        yield {"interface": {name: {"evpn": {"multihoming": setting}}}}


def _segment(lag: Lag) -> Part:
    """NVUE makes an id of type 3 from the MAC address and a number, for which the GSC's id has its end."""
    assert lag.segment
    if not (lag.vlan or lag.tagged):
        message = f"cumulus multihomes a bond only in a stretched subnet, and {lag.name} is in none"
        raise Unrenderable(message, feature="multihoming", help="use routed hosts that speak BGP")
    number = int(lag.segment.esi.replace(":", "")[-6:], 16)
    return {"segment": {"state": "enabled", "mac-address": lag.segment.system_id, "local-id": number}}
