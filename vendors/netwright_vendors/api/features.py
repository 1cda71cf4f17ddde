"""The features that a platform opts in to, and the fields of a GSC that each of them stands for.

A platform is given a field only if it is among the common ones, or belongs to a feature that the platform
declares. Any other field is refused as soon as a GSC sets it, so no platform can drop a new one in silence.
For the same reason, a released feature never gains a field: a new field needs a new feature.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from netwright_compiler.gsc import Gsc
from netwright_vendors.api import fields

# Every platform takes these wherever it takes their struct. A field without a default needs no entry.
_COMMON = {
    "Gsc": "state serial loopbacks virtual_ips ports services discards management"
    " prefix_lists community_lists policies",
    "Port": "split kind peer peer_port enabled mtu fec addresses unnumbered vlan description",
    "Vlan": "mtu",
    "PrefixRule": "lengths",
    "AsPathList": "anywhere first origin",
    "Term": "prefixes communities as_paths local_preference med add_communities remove_communities prepend",
    "Bgp": "groups neighbors origins max_paths",
    "PeerGroup": "keepalive hold",
    "Bfd": "interval_ms multiplier",
    "Neighbor": "address import_policy export_policy",
    "Origin": "communities",
    "Aggregate": "communities",
    "OpenR": "adjacencies prefixes overloaded",
    "Adjacency": "metric",
    "Roce": "dscp priority cnp_dscp cnp_priority ecn_min_kb ecn_max_kb ecn_probability",
    "Dsf": "nodes system_ports prefixes drained",
    "DsfNode": "system_ports loopbacks",
    "Management": "addresses gateways aaa lldp",
    "User": "role password ssh_keys",
    "Snmp": "location contact",
    "Snippet": "file",
}
# These describe the switch and ask for no config, so a platform is free to ignore them.
_DESCRIPTIVE = (
    "Gsc.release",
    "Hardware.max_routes",
    "Hardware.breakout_lanes",
    "Hardware.groups",
    "Hardware.height",
    "Hardware.chip",
    "Hardware.max_paths",
    "Hardware.buffer_kb",
    "Port.cable_m",
    "Lag.description",
    "Subinterface.description",
    "Neighbor.description",
    "Snippet.routes",
    "Tunnel.paired",
    "PeerGroup.graceful_shutdown",
    "PeerGroup.default_withheld",
)


class Feature(NamedTuple):
    summary: str
    fields: str = ""  # separated by spaces; a GSC that sets any of them uses the feature
    optional: bool = False  # routing is the same without it, so a stand-in may leave it out
    # For a feature that shows in the value of a common field: whether a GSC uses it, and the GSC without it.
    used: Callable[[Gsc], object] | None = None
    remove: Callable[[Gsc], Gsc] | None = None

    def removed_from(self, gsc: Gsc) -> Gsc:
        return self.remove(gsc) if self.remove else fields.cleared(gsc, self.fields.split())


def _management(gsc: Gsc, **changes: object) -> Gsc:
    return replace(gsc, management=replace(gsc.management, **changes))


def _has_session_off_ports(gsc: Gsc) -> bool:
    neighbors = gsc.bgp.neighbors if gsc.bgp else ()
    names = set(map(attrgetter("name"), gsc.ports + gsc.subinterfaces))
    return not names.issuperset(map(attrgetter("port"), neighbors))


def _communities(gsc: Gsc) -> set[str]:
    found = {each for listed in gsc.community_lists for each in listed.communities}
    for policy in gsc.policies:
        for term in policy.terms:
            found.update(term.add_communities, term.remove_communities)
    return found


def _is_well_known(community: str) -> bool:
    return community.startswith("65535:") and community.count(":") == 1


def _aaa(protocol: str) -> Feature:
    return Feature(
        f"logins checked by {protocol.upper()} servers",
        optional=True,
        used=lambda gsc: any(server.protocol == protocol for server in gsc.management.aaa),
        remove=lambda g: _management(g, aaa=tuple(s for s in g.management.aaa if s.protocol != protocol)),
    )


FEATURES: dict[str, Feature] = {
    "bgp": Feature("eBGP with peer groups and policy", "Gsc.bgp"),
    "unnumbered": Feature(
        "sessions over IPv6 link-local addresses",
        used=lambda gsc: gsc.bgp and not all(map(attrgetter("address"), gsc.bgp.neighbors)),
    ),
    "non-port-sessions": Feature(
        "sessions that are on neither a port nor a subinterface", used=_has_session_off_ports
    ),
    "confederation": Feature("BGP confederations", "Bgp.confederation"),
    "aggregates": Feature("BGP aggregates", "Bgp.aggregates"),
    "as-path-lists": Feature("policy that matches AS paths", "Gsc.as_path_lists"),
    "allow-own-as": Feature("accepting paths that hold the local AS number", "PeerGroup.allow_own_as"),
    "max-prefixes": Feature("a limit on the routes accepted from a peer", "PeerGroup.max_prefixes"),
    "dotted-asn": Feature("AS numbers shown in dotted form", "Bgp.dotted", optional=True),
    "bfd": Feature("BFD on BGP sessions", "PeerGroup.bfd", optional=True),
    "bgp-password": Feature("TCP MD5 on BGP sessions", "PeerGroup.password", optional=True),
    "static-routes": Feature("static routes", "Gsc.static_routes StaticRoute.next_hops"),
    "local-as": Feature("showing a peer another AS number", "PeerGroup.local_as Term.prepend_as"),
    "remove-private-as": Feature("removing private AS numbers from paths", "PeerGroup.remove_private_as"),
    "default-originate": Feature("sending a peer a default route", "PeerGroup.default_originate"),
    "graceful-restart": Feature("BGP graceful restart", "PeerGroup.graceful_restart", optional=True),
    "well-known-communities": Feature(
        "communities such as no-export", used=lambda gsc: any(map(_is_well_known, _communities(gsc)))
    ),
    "large-communities": Feature(
        "large communities", used=lambda gsc: any(each.count(":") == 2 for each in _communities(gsc))
    ),
    "dynamic-neighbors": Feature("sessions that hosts open from a range of addresses", "Bgp.listen_ranges"),
    "acls": Feature(
        "packet filters",
        "Gsc.acls Port.acl_in Port.acl_out Lag.acl_in Lag.acl_out Vlan.acl_in Vlan.acl_out"
        " Subinterface.acl_in Subinterface.acl_out AclRule.protocol AclRule.sources AclRule.destinations"
        " AclRule.source_ports AclRule.destination_ports AclRule.established",
    ),
    "bonds": Feature("LACP bonds from hosts", "Gsc.lags Port.lag Lag.addresses Lag.mtu Lag.vlan"),
    "subinterfaces": Feature("tagged routed subinterfaces", "Gsc.subinterfaces"),
    "evpn": Feature("EVPN routes on BGP sessions", "Neighbor.evpn Bgp.evpn_transit"),
    "tenants": Feature(
        "tenants' VRFs over VXLAN",
        "Gsc.vrfs Gsc.tunnel Tunnel.drain Port.vrf Lag.vrf Subinterface.vrf Origin.vrf",
    ),
    "stretched-subnets": Feature("VLANs over VXLAN, with anycast gateways", "Vlan.vni Vlan.vrf"),
    "trunks": Feature("tagged VLANs on hosts' ports", "Port.tagged Lag.tagged"),
    "multihoming": Feature("bonds to two switches by EVPN; MLAG and vPC are not used", "Lag.segment"),
    "vrf-leaking": Feature("routes exchanged between tenants", "Vrf.imports StaticRoute.vrf"),
    "vrf-sessions": Feature("BGP sessions in a tenant's VRF", "Neighbor.vrf ListenRange.vrf Aggregate.vrf"),
    "vrf-loopbacks": Feature("a loopback in a tenant's VRF", "Vrf.loopbacks"),
    "vrf-dhcp-relay": Feature(
        "DHCP relay in a tenant's VRF",
        optional=True,
        used=lambda gsc: any(vlan.vrf and vlan.dhcp_relays for vlan in gsc.vlans),
        remove=lambda g: replace(g, vlans=tuple(replace(v, dhcp_relays=()) if v.vrf else v for v in g.vlans)),
    ),
    "ipv6-tunnels": Feature("VXLAN over IPv6", used=lambda gsc: gsc.tunnel and ":" in gsc.tunnel.source),
    "openr": Feature("Open/R as the interior protocol", "Gsc.openr"),
    "dsf": Feature("a scheduled fabric (DSF)", "Gsc.dsf"),
    "breakout": Feature("cages split into several ports", "Port.lane"),
    "vlan": Feature("a VLAN with its gateway", "Gsc.vlans"),
    "dhcp-relay": Feature("DHCP relay on a rack VLAN", "Vlan.dhcp_relays", optional=True),
    "roce": Feature("RoCEv2: DSCP maps, PFC and ECN", "Gsc.roce Port.lossless", optional=True),
    "roce-headroom": Feature("an explicit PFC headroom buffer", "Roce.headroom_kb", optional=True),
    "cable-headroom": Feature(
        "PFC headroom from each cable's length", "Roce.headroom_by_cable", optional=True
    ),
    "pfc-watchdog": Feature(
        "settings for the PFC watchdog",
        "Roce.watchdog Watchdog.enabled Watchdog.detection_ms Watchdog.recovery_ms Watchdog.action",
        optional=True,
    ),
    "load-balancing": Feature(
        "dynamic load balancing or adaptive routing", "Roce.load_balancing Roce.flowlet_us", optional=True
    ),
    "management-vrf": Feature("a VRF for the management port", "Management.vrf", optional=True),
    "management-acl": Feature("a control-plane ACL", "Management.allow", optional=True),
    "users": Feature("local users", "Management.users", optional=True),
    "tacacs": _aaa("tacacs"),
    "radius": _aaa("radius"),
    "ntp": Feature("NTP servers", "Management.ntp", optional=True),
    "dns": Feature("name servers and a domain", "Management.dns Management.domain", optional=True),
    "syslog": Feature("remote syslog", "Management.syslog", optional=True),
    "snmp": Feature("read-only SNMP", "Management.snmp", optional=True),
    "lldp": Feature(
        "LLDP", optional=True, used=lambda g: g.management.lldp, remove=lambda g: _management(g, lldp=False)
    ),
    "snippets": Feature("the operator's own native text", "Gsc.snippets", optional=True),
    "unmanaged": Feature("sections left as the switch has them", "Gsc.unmanaged", optional=True),
}
OPTIONAL = frozenset(name for name, feature in FEATURES.items() if feature.optional)
_OWNERS = {field: name for name, feature in FEATURES.items() for field in feature.fields.split()}


@cache
def declared_fields(supported: frozenset[str]) -> frozenset[str]:
    common = (f"{struct}.{field}" for struct, names in _COMMON.items() for field in names.split())
    return frozenset([*common, *_DESCRIPTIVE, *(f for f, owner in _OWNERS.items() if owner in supported)])


def lacking(gsc: Gsc, supported: Collection[str]) -> list[str]:
    """The features that `gsc` uses beyond those `supported`, and then the fields it sets that have none."""
    return lacking_anywhere([gsc], supported)


def lacking_anywhere(gscs: Sequence[Gsc], supported: Collection[str]) -> list[str]:
    undeclared = fields.set_in(gscs, declared_fields(frozenset(supported)))
    found = {_OWNERS.get(field, field) for field in undeclared}
    named = [
        name
        for name, feature in FEATURES.items()
        if name not in supported and (name in found or (feature.used and any(map(feature.used, gscs))))
    ]
    return named + sorted(found.difference(FEATURES))


def used(gsc: Gsc) -> frozenset[str]:
    return frozenset(lacking(gsc, ()))


def strip(gsc: Gsc, supported: Collection[str]) -> tuple[Gsc, tuple[str, ...]]:
    """`gsc` without the optional features that are not `supported`, and their names.

    This is for stand-ins. An unsupported feature that shapes routing stays, and `lacking` still names it.
    """
    removed = tuple(name for name in lacking(gsc, supported) if name in OPTIONAL)
    for name in removed:
        gsc = FEATURES[name].removed_from(gsc)
    return gsc, removed
