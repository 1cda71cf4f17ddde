"""bgpcpp.conf from a GSC: a `BgpConfig` in Thrift's JSON, where enums are numbers."""

from ipaddress import ip_address, ip_interface

from netwright_compiler.gsc import Aggregate, Bgp, Gsc, Neighbor, PeerGroup, family_of
from netwright_compiler.gsc.interfaces import Interface, interfaces
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.matching import announced
from netwright_vendors.onbox.documents import Document
from netwright_vendors.platforms.fboss.render import policy

# Every change restarts bgpd, and its peers go on forwarding to it meanwhile. So this is on for every group.
_GRACEFUL_RESTART = 120
_SUMMARY = {"minimum_supporting_routes": 1, "install_to_fib": True}


def render(gsc: Gsc, bgp: Bgp) -> Document:
    by_name = {each.name: each for each in interfaces(gsc)}
    networks: dict[str, list[Document]] = {"networks4": [], "networks6": []}
    for route in announced(bgp):
        entry = {"prefix": route.prefix, "communities": route.communities}
        summary = _SUMMARY if isinstance(route, Aggregate) else {}
        networks[f"networks{family_of(route.prefix)}"].append({**entry, **summary})
    document: Document = {"router_id": bgp.router_id, "local_as_4_byte": bgp.asn}
    if bgp.confederation:
        document["local_as_4_byte"] = bgp.confederation.id
        document |= {"local_confed_as_4_byte": bgp.asn, "count_confeds_in_as_path_len": True}
    return document | {
        "bgp_setting_config": {"enable_med_comparison": True},
        **networks,
        "peer_groups": [_group(group) for group in bgp.groups],
        "peers": [_peer(bgp, neighbor, by_name[neighbor.port]) for neighbor in bgp.neighbors],
        "policies": {
            "bgp_policy_statements": [policy.statement(gsc, each, bgp.asn) for each in gsc.policies]
        },
    }


def _group(group: PeerGroup) -> Document:
    timers = {"hold_time_seconds": group.hold, "keep_alive_seconds": group.keepalive}
    limit = {"post_filter": {"max_routes": group.max_prefixes}} if group.max_prefixes else {}
    return {
        "name": group.name,
        "next_hop_self": True,
        "ingress_policy_name": group.import_policy,
        "egress_policy_name": group.export_policy,
        "bgp_peer_timers": {**timers, "graceful_restart_seconds": _GRACEFUL_RESTART},
        **limit,
        **({"local_as_4_byte": group.local_as} if group.local_as else {}),
    }


def _peer(bgp: Bgp, neighbor: Neighbor, interface: Interface) -> Document:
    if not neighbor.address:
        raise Unrenderable("fboss needs an address for each BGP neighbor", feature="unnumbered")
    family = family_of(neighbor.address)
    own = [address for address in interface.addresses if family_of(address) == family]
    if len(own) > 1:
        own = [address for address in own if ip_address(neighbor.address) in ip_interface(address).network]
    if not own:
        message = f"port {interface.name} has no address to reach {neighbor.address} from"
        raise Unrenderable(message, feature="bgp")
    local = own[0].partition("/")[0]
    peer = {
        "peer_addr": neighbor.address,
        "local_addr": local,
        "next_hop4": local if family == 4 else "0.0.0.0",
        "next_hop6": local if family == 6 else "::",
        "disable_ipv6_afi" if family == 4 else "disable_ipv4_afi": True,
        "remote_as_4_byte": neighbor.asn,
        "peer_group_name": neighbor.group,
    }
    if bgp.confederation and neighbor.asn in bgp.confederation.members:
        peer["is_confed_peer"] = True
    overrides = {"ingress_policy_name": neighbor.import_policy, "egress_policy_name": neighbor.export_policy}
    return peer | {field: name for field, name in overrides.items() if name}
