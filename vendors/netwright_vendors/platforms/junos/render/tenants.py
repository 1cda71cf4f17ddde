"""Tenants on Junos: a routing instance for each VRF, and one MAC-VRF for all stretched VLANs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from netwright_compiler.gsc import Bgp, Gsc, Lag, Origin, Port, Vlan, Vni, Vrf, family_of
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.matching import by_vrf
from netwright_vendors.formats.text.tree import Tree, merge
from netwright_vendors.platforms.junos.notation import leaves, one_or_list, section
from netwright_vendors.platforms.junos.render import bgp as routing
from netwright_vendors.platforms.junos.render import export, management, sessions, static, vlans
from netwright_vendors.platforms.junos.render.acls import ACCEPT, DISCARD
from netwright_vendors.platforms.junos.render.export import bgp_routes, in_vrf
from netwright_vendors.platforms.junos.render.management import INET, PROTOCOL
from netwright_vendors.platforms.junos.render.policy import term_of

MAC_VRF = "stretched_vlans"  # No tenant's name has an underscore.
# For the routes of Ethernet segments, which belong to no one VLAN. No VLAN or VRF can have these numbers.
_MAC_VRF_NUMBER, _MAC_VRF_TARGET = 65534, "target:65535:1"
_GUARD = "netwright-tenant-v"  # and the family
_TYPE_5, _IMPORT, _SHARE = "netwright-type5", "netwright-import", "netwright-share"
_ANY_TARGET = "netwright-targets"
_MAC_RECOVERY_MINUTES = 9
_SESSION_PREFERENCE = 169  # EVPN's is 170, like BGP's


def instances(gsc: Gsc, names: Mapping[str, str]) -> Tree:
    if not (gsc.tunnel and (bgp := gsc.bgp)):
        return {}
    source = gsc.tunnel.source
    if source != next((a.partition("/")[0] for a in gsc.loopbacks if family_of(a) == family_of(source)), ""):
        raise Unrenderable(f"junos starts its tunnels at its first loopback, not {source}", feature="tenants")
    parts, routes, leaking = by_vrf(bgp), static.vrf_settings(gsc), _leaking(gsc)
    members, own_vlans, speaker = _members(gsc, names), _vlans(gsc), sessions.Sessions(gsc, bgp, names)
    found: Tree = {}
    for vrf in gsc.vrfs:
        name, part = vrf.name, parts[vrf.name]
        found[name] = {
            "instance-type vrf": {},
            **_options(vrf, part, routes[name], leaks=name in leaking),
            "protocols": speaker.of(part, name) | _evpn(vrf),
            **vlans.dhcp_relay(own_vlans[name], f"lo0.{vrf.vlan}" if vrf.loopbacks else ""),
            **leaves(
                *(f"interface {unit}" for unit in (*members[name], f"lo0.{vrf.vlan}")),
                f"route-distinguisher {vrf.vni.route_distinguisher}",
                vrf.imports and f"vrf-import {in_vrf(_IMPORT, name)}",
                name in leaking and f"vrf-export {in_vrf(_SHARE, name)}",
                f"vrf-target {_target(vrf.vni)}",
            ),
        }
    return found | _mac_vrf(gsc, bgp, names, " inet6" if family_of(source) == 6 else "")


def _target(vni: Vni) -> str:
    if vni.import_targets != vni.export_targets or len(vni.export_targets) != 1:
        message = f"on junos, VNI {vni.id} must import and export the same single route target"
        raise Unrenderable(message, feature="tenants")
    return f"target:{vni.export_targets[0]}"


def _leaking(gsc: Gsc) -> set[str]:
    """The VRFs that take another's routes or give their own."""
    return {name for vrf in gsc.vrfs if vrf.imports for name in (vrf.name, *vrf.imports)}


def _vlans(gsc: Gsc) -> defaultdict[str, list[Vlan]]:
    found = defaultdict(list)
    for vlan in gsc.vlans:
        found[vlan.vrf].append(vlan)
    return found


def _members(gsc: Gsc, names: Mapping[str, str]) -> defaultdict[str, list[str]]:
    """Each VRF's units, but for its loopback."""
    found = defaultdict(list)
    parents: tuple[Port | Lag, ...] = (*gsc.ports, *gsc.lags)
    for parent in parents:
        if parent.addresses or parent.unnumbered:
            found[parent.vrf].append(f"{names[parent.name]}.0")
    for tagged in gsc.subinterfaces:
        found[tagged.vrf].append(f"{names[tagged.parent]}.{tagged.tag}")
    for vlan in gsc.vlans:
        found[vlan.vrf].append(f"irb.{vlan.id}")
    return found


def _options(vrf: Vrf, part: Bgp, routes: dict[str, list[str]], *, leaks: bool) -> Tree:
    tables = routing.tables(part, routes, vrf.name)
    multipath = leaves(part.max_paths > 1 and "multipath")
    # A VRF takes its router id from its own IPv4 addresses, and may have none.
    identity = leaves((part.neighbors or part.listen_ranges) and f"router-id {part.router_id}")
    return section(
        "routing-options",
        merge(section(f"rib {vrf.name}.inet6.0", multipath), tables),
        identity,
        leaves(sessions.restarts_gracefully(part) and "graceful-restart"),
        multipath,
        leaves(leaks and "auto-export"),
    )


def _evpn(vrf: Vrf) -> Tree:
    both_ways = leaves("import-action allow", "export-action allow")
    prefixes = leaves(
        "advertise direct-nexthop",
        "encapsulation vxlan",
        f"vni {vrf.vni.id}",
        f"export {in_vrf(_TYPE_5, vrf.name)}",
    )
    prefixes["route-attributes"] = {"as-path": both_ways, "community": both_ways}
    return {"evpn": {"irb-symmetric-routing": leaves(f"vni {vrf.vni.id}"), "ip-prefix-routes": prefixes}}


def _mac_vrf(gsc: Gsc, bgp: Bgp, names: Mapping[str, str], family: str) -> Tree:
    if not (stretched := {vlan.id: vlan for vlan in gsc.vlans if vlan.vni}):
        return {}
    parents: tuple[Port | Lag, ...] = (*gsc.ports, *gsc.lags)
    bridged = (each for each in parents if not stretched.keys().isdisjoint((each.vlan, *each.tagged)))
    vnis = [vlan.vni for vlan in stretched.values() if vlan.vni]
    evpn = leaves("encapsulation vxlan", "default-gateway do-not-advertise", "extended-vni-list all")
    # Otherwise a MAC address that once moved too often stays blocked until someone clears it.
    evpn["duplicate-mac-detection"] = leaves(f"auto-recovery-time {_MAC_RECOVERY_MINUTES}")
    evpn["vni-options"] = {f"vni {vni.id}": leaves(f"vrf-target {_target(vni)}") for vni in vnis}
    body = {"instance-type mac-vrf": {}, "protocols": {"evpn": evpn}}
    body |= leaves(
        f"vtep-source-interface lo0.0{family}",
        "service-type vlan-aware",
        *(f"interface {names[each.name]}.0" for each in bridged),
        f"route-distinguisher {bgp.router_id}:{_MAC_VRF_NUMBER}",
        f"vrf-target {_MAC_VRF_TARGET}",
    )
    return {MAC_VRF: body | vlans.definitions(list(stretched.values()))}


def policies(gsc: Gsc) -> dict[str, Tree]:
    if not (gsc.bgp and gsc.vrfs):
        return {}
    parts, leaking, own_vlans = by_vrf(gsc.bgp), _leaking(gsc), _vlans(gsc)
    found: dict[str, Tree] = {}
    statics = {(route.vrf, route.prefix) for route in gsc.static_routes}
    for vrf in gsc.vrfs:
        name, part = vrf.name, parts[vrf.name]
        # The table also holds the partners' routes. Only those of its own sessions have this tag.
        tag, routes = f"tag {vrf.vni.id}", (part.origins, part.aggregates)
        found[in_vrf(_TYPE_5, name)] = bgp_routes(["protocol bgp", tag], *routes, ["accept"])
        learned = ["protocol [ bgp evpn ]"]
        if part.aggregates:
            found[in_vrf(export.CONTRIBUTE, name)] = bgp_routes(learned, *routes, ["accept"], tagged=False)
        if part.neighbors or part.listen_ranges:
            # With another tenant's route target, a peer could put its routes into that tenant's table.
            strip = f"community delete {_ANY_TARGET}"
            marks = [tag, f"preference {_SESSION_PREFERENCE}", strip, "next policy"]
            found[in_vrf(export.LEARN, name)] = {"term all": term_of((), marks)}
            seen = [parts[each] for each in (name, *vrf.imports)]
            origins = [origin for each in seen for origin in each.origins]
            aggregates = [aggregate for each in seen for aggregate in each.aggregates]
            found[in_vrf(export.ANNOUNCE, name)] = bgp_routes(
                learned, origins, aggregates, [strip, "next policy"]
            )
        if vrf.imports:
            targets = one_or_list([_target_name(each) for each in (name, *vrf.imports)])
            found[in_vrf(_IMPORT, name)] = {
                "term targets": term_of([f"community {targets}"], ["accept"]),
                "term otherwise": term_of((), ["reject"]),
            }
        if name in leaking:
            found[in_vrf(_SHARE, name)] = _shared(
                vrf, own_vlans[name], [each for each in part.origins if (name, each.prefix) in statics]
            )
    return found


def _shared(vrf: Vrf, own_vlans: Sequence[Vlan], statics: Sequence[Origin]) -> Tree:
    """What gets the VRF's target, and so reaches its partners on this switch.

    A route that came over EVPN must not: it may be another partner's, and a partner imports ours by itself.
    """
    mark = [f"community add {_target_name(vrf.name)}", "accept"]
    terms: Tree = {}
    if vrf.imports:
        partners = one_or_list(list(map(_target_name, vrf.imports)))
        terms["term partners"] = term_of([f"community {partners}"], ["reject"])
    for family in INET:
        if filters := [
            f"route-filter {each.prefix} exact" for each in statics if family_of(each.prefix) == family
        ]:
            terms[f"term static-v{family}"] = term_of(["protocol static", *filters], mark)
    if own_vlans:
        gateways = one_or_list([f"irb.{vlan.id}" for vlan in own_vlans])
        terms["term hosts"] = term_of(["protocol evpn", f"interface {gateways}"], mark)
    for family, inet in INET.items():
        terms[f"term not-own-v{family}"] = term_of([f"family {inet}", "protocol [ evpn static ]"], ["reject"])
    return terms | {"term own": term_of((), mark)}


def _target_name(vrf: str) -> str:
    return f"target-{vrf}"


def communities(gsc: Gsc) -> dict[str, str]:
    """The route targets that `policies` names."""
    leaking = _leaking(gsc)
    found = {_target_name(vrf.name): _target(vrf.vni) for vrf in gsc.vrfs if vrf.name in leaking}
    if (bgp := gsc.bgp) and (any(n.vrf for n in bgp.neighbors) or any(r.vrf for r in bgp.listen_ranges)):
        found[_ANY_TARGET] = "target:*:*"
    return found


def loopbacks(gsc: Gsc) -> Tree:
    """Every VRF has a unit, whose filter sees what is sent to any of the VRF's addresses."""
    units: Tree = {}
    for vrf in sorted(gsc.vrfs, key=lambda each: each.vlan):
        guarded = {f"family {INET[each]}": {"filter": leaves(f"input {_GUARD}{each}")} for each in PROTOCOL}
        units[f"unit {vrf.vlan}"] = merge(guarded, management.families(vrf.loopbacks))
    return units


def guards(gsc: Gsc) -> Tree:
    """Junos serves SSH and NETCONF in every VRF. A tenant gets only what its routing needs."""
    found: Tree = {}
    for family, protocol in PROTOCOL.items() if gsc.vrfs else ():
        allowed = {
            "icmp": [f"{protocol} {'icmp' if family == 4 else 'icmp6'}"],
            "bgp": [f"{protocol} tcp", "destination-port 179"],
            "bgp-replies": [f"{protocol} tcp", "source-port 179", "tcp-established"],
            "dhcp": [f"{protocol} udp", f"destination-port {67 if family == 4 else 547}"],
            "bfd": [f"{protocol} udp", "destination-port 3784"],
            "traceroute": [f"{protocol} udp", "destination-port 33434-33534"],
        }
        terms = {f"term {name}": {"from": leaves(*match), **ACCEPT} for name, match in allowed.items()}
        found[f"family {INET[family]}"] = {f"filter {_GUARD}{family}": terms | {"term otherwise": DISCARD}}
    return found
