"""FRR's EVPN: the address family, VNIs, tenants' VRFs, leaking between them, and Ethernet segments."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from ipaddress import ip_interface

from msgspec.structs import replace

from netwright_compiler.gsc import Bgp, Family, Gsc, Policy, PrefixList, PrefixRule, Term, Vni, Vrf, family_of
from netwright_compiler.gsc.interfaces import interfaces
from netwright_vendors.formats import evpn
from netwright_vendors.platforms.frr.render.bgp import allow_own_as

_IMPORT = "nw-evpn-in"
_LEAKED = "nw-leaked"
_OWN_ROUTES = "nw-own-routes"
SUBNETS = "nw-subnets.{}"
STATICS = "nw-statics.{}"
_GATEWAY = "nw-gateway"
_LEAKED_TAG = 1  # a tag never leaves the switch
# Seconds for which multihomed bonds stay down after zebra starts or the first uplink returns, so that BGP
# has its routes before hosts send. FRR's own default is three minutes.
_STARTUP_DELAY = 15
# With FRR's default, a host route to a segment uses a next-hop group that zebra installs only for ASICs'
# drivers. The setting is global, and FRR prints it in every router.
_PLAIN_HOST_ROUTES = "no use-es-l3nhg"


def _export(gsc: Gsc) -> str:
    """A route map that changed under one name would be built twice, and bgpd would send its routes twice."""
    return f"{evpn.EXPORT}-{gsc.tunnel.drain}" if gsc.tunnel and gsc.tunnel.drain else evpn.EXPORT


def with_export_policy(gsc: Gsc) -> Gsc:
    if not (found := evpn.export_policy(gsc)):
        return gsc
    policy = replace(found[0], name=_export(gsc))
    return replace(gsc, policies=(*gsc.policies, policy), as_path_lists=gsc.as_path_lists + found[1])


def with_subnet_policies(gsc: Gsc) -> Gsc:
    """For each VRF that another imports, a policy that passes the connected subnets which it originates.

    It lists the others, such as its peers' links, because they change far less often. A second policy
    passes the static routes that the VRF originates, if there are any.
    """
    if not (imported := {name for vrf in gsc.vrfs for name in vrf.imports}) or not gsc.bgp:
        return gsc
    origins = {(each.vrf, each.prefix) for each in gsc.bgp.origins}
    others: dict[str, list[PrefixRule]] = {name: [] for name in sorted(imported)}
    for each in (each for each in interfaces(gsc) if each.vrf in imported):
        subnets = (str(ip_interface(address).network) for address in each.addresses)
        others[each.vrf] += (PrefixRule(subnet) for subnet in subnets if (each.vrf, subnet) not in origins)
    lists, policies = [], []
    for vrf, rules in others.items():
        name = SUBNETS.format(vrf)
        lists += [PrefixList(name, tuple(rules))] if rules else []
        refusal = [Term("not-originated", "deny", prefixes=name)] if rules else []
        policies.append(Policy(name, (*refusal, Term("rest", "permit"))))
    statics: dict[str, list[PrefixRule]] = defaultdict(list)
    for route in gsc.static_routes:
        if route.vrf in imported and (route.vrf, route.prefix) in origins:
            statics[STATICS.format(route.vrf)].append(PrefixRule(route.prefix))
    lists += [PrefixList(name, tuple(rules)) for name, rules in statics.items()]
    policies += [Policy(name, (Term("originated", "permit", prefixes=name),)) for name in statics]
    return replace(gsc, prefix_lists=(*gsc.prefix_lists, *lists), policies=(*gsc.policies, *policies))


def leakable_routes(vrf: Vrf, imported: Collection[str], policies: Collection[str]) -> Iterator[str]:
    """FRR 8.4 finds no next hop for a leaked `network`, but does for a redistributed route."""
    if vrf.name in imported:
        yield f"redistribute connected route-map {SUBNETS.format(vrf.name)}"
    if (statics := STATICS.format(vrf.name)) in policies:
        yield f"redistribute static route-map {statics}"


def vrfs(gsc: Gsc, routes: Mapping[str, list[str]], vrf_name: Callable[[str], str]) -> Iterator[str]:
    for vrf in gsc.vrfs:
        yield f"vrf {vrf_name(vrf.name)}"
        yield f" vni {vrf.vni.id}"
        yield from (f" {route}" for route in routes.get(vrf.name, ()))
        yield from ("exit-vrf", "!")


def multihoming(gsc: Gsc, names: Mapping[str, str]) -> Iterator[str]:
    segments = {lag.name: lag.segment for lag in gsc.lags if lag.segment}
    if not segments:
        return
    # Linux has no backup next hop for a bridge port, so zebra itself must move a failed bond's addresses.
    yield from (f"evpn mh startup-delay {_STARTUP_DELAY}", "evpn mh redirect-off", "!")
    for port in gsc.ports:
        if port.kind == "network":
            yield from (f"interface {names[port.name]}", " evpn mh uplink", "exit", "!")
    for name, segment in segments.items():
        yield from (f"interface {names[name]}", f" evpn mh es-id {segment.esi}", "exit", "!")


def default_family(gsc: Gsc, bgp: Bgp, names: Mapping[str, str]) -> Iterator[str]:
    """The lines of `address-family l2vpn evpn` in the default VRF, whose part of BGP is `bgp`."""
    neighbors = [each for each in bgp.neighbors if each.evpn]
    used = {each.group for each in neighbors}
    for group in bgp.groups:
        if group.name in used:
            yield from allow_own_as(group)
            yield f"neighbor {group.name} route-map {_IMPORT} in"
            yield f"neighbor {group.name} route-map {_export(gsc)} out"
    yield from (f"neighbor {each.address or names[each.port]} activate" for each in neighbors)
    if gsc.tunnel:
        yield "advertise-all-vni"
        for vni in (vlan.vni for vlan in gsc.vlans if vlan.vni):
            yield from (f"vni {vni.id}", *(f" {line}" for line in _targets(vni)), "exit-vni")
        yield _PLAIN_HOST_ROUTES


def vrf_family(vrf: Vrf) -> Iterator[str]:
    yield _PLAIN_HOST_ROUTES
    yield from _targets(vrf.vni)
    yield from (f"advertise ipv{family} unicast route-map {_OWN_ROUTES}" for family in vrf.families)


def imports(
    vrf: Vrf, family: Family, parts: Mapping[str, Bgp], vrf_name: Callable[[str], str]
) -> Iterator[str]:
    """FRR never leaks a leaked route again, but would announce it in EVPN. So these routes are tagged.

    It leaks no aggregate, so the VRF makes its own from the leaked routes, with the same tag.
    """
    prefixes = (each.prefix for name in vrf.imports if name in parts for each in parts[name].aggregates)
    yield from (
        f"aggregate-address {each} route-map {_LEAKED}" for each in prefixes if family_of(each) == family
    )
    if vrf.imports:
        yield f"import vrf route-map {_LEAKED}"
        yield from (f"import vrf {vrf_name(name)}" for name in vrf.imports)


def _targets(vni: Vni) -> Iterator[str]:
    yield f"rd {vni.route_distinguisher}"
    yield from (f"route-target import {target}" for target in vni.import_targets)
    yield from (f"route-target export {target}" for target in vni.export_targets)


def route_maps(gsc: Gsc) -> Iterator[str]:
    """None of them names a tenant, so none is rebuilt when tenants come and go."""
    entries: dict[str, tuple[str, ...]] = {}
    has_sessions = gsc.bgp and any(each.evpn for each in gsc.bgp.neighbors)
    if has_sessions:
        entries[f"{_IMPORT} permit 10"] = ()
    if gsc.tunnel:
        if has_sessions:
            # With a segment, zebra announces the MAC address of each VLAN's interface. Here that is the
            # anycast gateway's, which would displace the other switches' own.
            yield f"mac access-list {_GATEWAY} seq 5 permit {gsc.tunnel.gateway_mac}"
            entries[f"{_export(gsc)} deny 5"] = (f"match mac address {_GATEWAY}",)
        entries[f"{_LEAKED} deny 5"] = (f"match tag {_LEAKED_TAG}",)
        entries[f"{_LEAKED} permit 10"] = (f"set tag {_LEAKED_TAG}",)
        entries[f"{_OWN_ROUTES} deny 10"] = (f"match tag {_LEAKED_TAG}",)
        # FRR would keep the route targets that a tenant's peer sends, and those choose the VRF.
        entries[f"{_OWN_ROUTES} permit 20"] = ("set extcommunity none",)
    for entry, lines in entries.items():
        yield from (f"route-map {entry}", *(f" {line}" for line in lines), "exit", "!")
