"""Static routes in tenants' VRFs, such as those to a firewall or to a router that speaks no BGP."""

from collections import defaultdict
from collections.abc import Iterator
from ipaddress import get_mixed_type_key, ip_address, ip_interface
from typing import TYPE_CHECKING

from msgspec.structs import replace

from netwright_compiler import gsc
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries
from netwright_compiler.features.static import StaticRoute, Subnets, next_hop_faults, route_key
from netwright_compiler.gsc import Origin
from netwright_compiler.intent import values as v

if TYPE_CHECKING:
    from netwright_compiler.features.tenants import Tenancy
    from netwright_compiler.topology.parts import Device, End


class TenantStaticRouteFeature(Feature):
    def prepare(self) -> None:
        self._routes: dict[Device, dict[tuple[str, v.Network], StaticRoute]] = defaultdict(dict)
        for route in (each for each in self.document.static_routes if each.tenant):
            tenant = self.context.tenants[route.tenant]
            faults = list(_prefix_faults(route, tenant))
            for device in self.context.selectors.devices(route.switches, at := route.where("switches")):
                if (
                    first := self._routes[device].setdefault((tenant.name, route.prefix), route)
                ) is not route:
                    message = f"{device.path} also has a static route to {route.prefix} at {first.at}"
                    self.problems.add("duplicate-key", message, route.at, "list all next hops in one entry")
                if subnets := _subnets(device.ends, tenant.name):
                    faults += _switch_faults(route, device.path, subnets)
                else:
                    faults.append((f"{device.path} has no port in {tenant.name}", at, "select its leaves"))
            for fault in faults:
                self.problems.add("static-route", *fault)

    def build(self, switch: Switch) -> None:
        """What rests on ports that are planned or decommissioned is left out, as those ports are."""
        written, routes, origins = self._routes.get(switch.device, {}), [], []
        for tenant, prefix in sorted(written, key=lambda each: (each[0], get_mixed_type_key(each[1]))):
            route, subnets = written[tenant, prefix], _subnets(switch.ends, tenant, in_place=True)
            hops = sorted(set(route.next_hop), key=ip_address)
            hops = [hop for hop in hops if any(ip_address(hop) in each for each in subnets)]
            if hops or (subnets and route.discard):
                routes.append(gsc.StaticRoute(str(prefix), tuple(hops), tenant))
                origins += [Origin(str(prefix), vrf=tenant)] if route.announce else []
        if routes:
            bgp = switch.fields["bgp"]
            switch.add("static_routes", routes)
            switch.fields["bgp"] = replace(bgp, origins=(*bgp.origins, *origins))

    def record_network(self) -> Entries:
        return {
            f"switch:{device.name}:{name}": route.at
            for device, routes in self._routes.items()
            for (tenant, prefix), route in routes.items()
            for name in ("static-routes", route_key(prefix, tenant))
        }


def _subnets(ends: "list[End]", tenant: str, *, in_place: bool = False) -> Subnets:
    """Those that these cables have in a tenant."""
    held: list[str] = []
    for end in ends:
        for each in (each for each in end.memberships if each.tenant == tenant):
            lengths = (address.partition("/")[2] for address in each.addresses)
            held += map("/".join, zip(each.gateways, lengths, strict=True))
        for peer in end.peers_in_place if in_place else end.peers:
            held += peer.addresses if peer.external and peer.external.tenant == tenant else ()
    return {each.network: each.ip for each in map(ip_interface, held)}


def _prefix_faults(route: StaticRoute, tenant: "Tenancy") -> Iterator[tuple[str, Location, str]]:
    """An announced prefix is the tenant's own, and is held apart from the others as its subnets are."""
    prefix, at = route.prefix, route.where("prefix")
    if prefix.version not in tenant.families:
        yield (
            f"{tenant.name} has no IPv{prefix.version} subnet or peer",
            at,
            "give it one, or remove the route",
        )
    if prefix in tenant.discards:
        yield (
            f"{tenant.name} already discards {prefix}, for a partner's `client_ranges`",
            at,
            "keep one of them",
        )
    for other in (each for owner in (tenant, *tenant.partners) for each in owner.owned()):
        if v.lies_in(prefix, other.prefix) and not (other.tenant is tenant and prefix in tenant.announced):
            yield f"{prefix} lies in {other.prefix} of {other.tenant.name}", at, "route a prefix outside it"


def _switch_faults(route: StaticRoute, switch: str, subnets: Subnets) -> Iterator[tuple[str, Location, str]]:
    if subnet := next((each for each in subnets if v.lies_in(route.prefix, each)), None):
        message = f"{route.prefix} lies in {subnet}, a connected subnet of {switch}"
        yield message, route.where("prefix"), "route a prefix outside it"
    yield from next_hop_faults(route, f"{switch} in {route.tenant}", subnets)
