"""The BGP instance of each VRF, with its peer groups and sessions.

A session takes its families from its peer group, so a group of the GSC is written once for each kind of
session that it has. The name's ending tells which.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from netwright_compiler.gsc import Bfd, Bgp, Family, Gsc, ListenRange, Neighbor, PeerGroup, family_of
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats import evpn
from netwright_vendors.formats.matching import PREFIX_RETRY_MINUTES, PREFIX_WARNING_PERCENT, by_vrf
from netwright_vendors.platforms.cumulus.render.names import Names, described, plain, require_distinct
from netwright_vendors.platforms.cumulus.tree import Part, each_of
from netwright_vendors.platforms.frr.render.policy import content_name

_MAX_DYNAMIC_NEIGHBORS = 4096  # of a VRF; NVUE's own default is 100


def parts(gsc: Gsc, names: Names) -> Iterator[Part]:
    if not (bgp := gsc.bgp):
        return
    groups = {group.name: group for group in bgp.groups}
    require_distinct(groups, "timers")
    yield {"router": {"bgp": {"state": "enabled", "autonomous-system": bgp.asn, "router-id": bgp.router_id}}}
    if profiles := {_bfd_name(each.bfd): _bfd(each.bfd) for each in bgp.groups if each.bfd}:
        yield {"router": {"bfd": {"state": "enabled", "profile": profiles}}}
    instances = by_vrf(bgp)
    for vrf, families in {"": bgp.families, **{each.name: each.families for each in gsc.vrfs}}.items():
        yield in_instance(vrf, _instance(instances[vrf], families, groups, names))


def in_instance(vrf: str, part: Part) -> Part:
    return {"vrf": {vrf or "default": {"router": {"bgp": part}}}}


def unicast(family: Family) -> str:
    return f"ipv{family}-unicast"


def _instance(bgp: Bgp, families: Sequence[Family], groups: Mapping[str, PeerGroup], names: Names) -> Part:
    members = bgp.confederation.members if bgp.confederation else ()
    peer_groups: dict[str, Part] = {}
    neighbors: dict[str, Part] = {}
    ranges: dict[str, Part] = {}
    for each in bgp.neighbors:
        carried = [family_of(each.address)] if each.address else families
        # FRR refuses a peer group that holds both members of the confederation and others.
        ending = (f"v{carried[0]}" if each.address else "link") + ("c" if each.asn in members else "")
        if (name := f"{plain(each.group)}-{ending}") not in peer_groups:
            peer_groups[name] = _group(groups[each.group], carried, bgp)
        neighbors[each.address or names[each.port]] = _neighbor(each, name, groups[each.group], carried)
    for listening in bgp.listen_ranges:
        name, group = _listening(listening, groups[listening.group], bgp)
        peer_groups[name] = group
        ranges[listening.prefix] = {"peer-group": name}
    carries_evpn = any(each.evpn for each in bgp.neighbors)
    return {
        "state": "enabled",
        "confederation": bgp.confederation and {"id": bgp.confederation.id, "member-as": each_of(members)},
        # With these, the best path does not depend on the order in which paths arrive.
        "path-selection": {
            "aspath": {"compare-confed": bgp.confederation and "enabled"},
            "med": {"compare-deterministic": "enabled"},
            "multipath": {"aspath-ignore": "enabled"},
            "routerid-compare": "enabled",
        },
        "address-family": {unicast(family): _announced(bgp, family) for family in families}
        | {"l2vpn-evpn": {"state": carries_evpn and "enabled"}},
        "peer-group": peer_groups,
        "neighbor": neighbors,
        "dynamic-neighbor": ranges and {"limit": _MAX_DYNAMIC_NEIGHBORS, "listen-range": ranges},
    }


def _listening(each: ListenRange, group: PeerGroup, bgp: Bgp) -> tuple[str, Part]:
    """A dynamic neighbor also has its AS number from its group."""
    if group.graceful_restart:
        message = "cumulus cannot turn on graceful restart for dynamic neighbors"
        raise Unrenderable(
            message, feature="graceful-restart", item=group.name, help="leave it off for hosts"
        )
    family = family_of(each.prefix)
    return f"{plain(group.name)}-v{family}as{each.asn}", {
        "remote-as": each.asn,
        **_group(group, [family], bgp),
    }


def _announced(bgp: Bgp, family: Family) -> Part:
    found = {
        key: {
            route.prefix: {"route-map": content_name("tag", route.communities)} if route.communities else True
            for route in routes
            if family_of(route.prefix) == family
        }
        for key, routes in (("network", bgp.origins), ("aggregate-route", bgp.aggregates))
    }
    return {"state": "enabled", "multipaths": {"ebgp": bgp.max_paths}, **found}


def _group(group: PeerGroup, families: Collection[Family], bgp: Bgp) -> Part:
    limit = {"warning-threshold": PREFIX_WARNING_PERCENT, "reestablish-wait": PREFIX_RETRY_MINUTES}
    family = {
        "policy": _policies(group.import_policy, group.export_policy),
        "aspath": {**_own_as(group), "private-as": group.remove_private_as and "remove"},
        "default-route-origination": {"state": group.default_originate and "enabled"},
        # Between members the next hop is kept by default, and no interior protocol would resolve it.
        "nexthop-setting": bgp.confederation and "self",
        "prefix-limits": bool(group.max_prefixes) and {"inbound": {"maximum": group.max_prefixes, **limit}},
        # While FRR 8.4 has a soft reconfiguration queued, it loses other peers' updates.
        "soft-reconfiguration": "disabled",
    }
    local = {"state": "enabled", "asn": group.local_as, "prepend": "disabled", "replace": "enabled"}
    return {
        "timers": {"keepalive": group.keepalive, "hold": group.hold},
        "bfd": group.bfd and {"profile": _bfd_name(group.bfd)},
        "password": group.password and placeholder(group.password),
        "local-as": bool(group.local_as) and local,
        "address-family": _families(families, family),
    }


def _families(families: Collection[Family], settings: Part) -> dict[str, Part]:
    """NVUE has a session carry IPv4 unless it is told not to."""
    carried = {unicast(family): {"state": "enabled", **settings} for family in families}
    return {unicast(4): {"state": "disabled"}, **carried}


def _neighbor(neighbor: Neighbor, group_name: str, group: PeerGroup, families: Collection[Family]) -> Part:
    inbound = neighbor.import_policy if neighbor.import_policy != group.import_policy else ""
    outbound = neighbor.export_policy if neighbor.export_policy != group.export_policy else ""
    carried = _families(families, {"policy": _policies(inbound, outbound)})
    if neighbor.evpn:
        carried["l2vpn-evpn"] = {
            "state": "enabled",
            "policy": _policies("", evpn.EXPORT),
            "aspath": _own_as(group),
        }
    return {
        "type": "numbered" if neighbor.address else "unnumbered",
        "description": described(neighbor.description, 80),
        "remote-as": neighbor.asn,
        "peer-group": group_name,
        "graceful-restart": {"mode": group.graceful_restart and "full"},
        "address-family": carried,
    }


def _policies(inbound: str, outbound: str) -> Part:
    return {"inbound": {"route-map": plain(inbound)}, "outbound": {"route-map": plain(outbound)}}


def _own_as(group: PeerGroup) -> Part:
    return (
        {"allow-my-asn": {"state": "enabled", "occurrences": group.allow_own_as}}
        if group.allow_own_as
        else {}
    )


def _bfd(bfd: Bfd) -> Part:
    return {
        "detect-multiplier": bfd.multiplier,
        **dict.fromkeys(("min-rx-interval", "min-tx-interval"), bfd.interval_ms),
    }


def _bfd_name(bfd: Bfd) -> str:
    return f"nw-{bfd.interval_ms}x{bfd.multiplier}"
