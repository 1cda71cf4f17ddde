"""Static routes: a prefix that goes to next hops or is discarded, and that BGP may announce."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from ipaddress import IPv4Address, IPv6Address, get_mixed_type_key, ip_address, ip_interface, ip_network
from typing import TYPE_CHECKING

from msgspec.structs import replace

from netwright_compiler import gsc
from netwright_compiler.base.listing import some
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, Variant
from netwright_compiler.gsc import ABSENT, Gsc, Level, Origin
from netwright_compiler.gsc.interfaces import connected, interfaces
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Section, key

if TYPE_CHECKING:
    from netwright_compiler.topology.parts import Device

_DEFAULT = (ip_network("0.0.0.0/0"), ip_network("::/0"))
Subnets = dict[v.Network, IPv4Address | IPv6Address]  # each with the switch's own address in it


class StaticRoute(Section):
    switches: v.Selector = key("The switches that have the route.")
    prefix: v.Prefix = key("The destination.")
    next_hop: tuple[v.Address, ...] = key("Addresses on connected subnets, which share the traffic.", ())
    discard: v.Flag = key("Drops the traffic, in place of a next hop.", False)
    announce: v.Flag = key("Originates the prefix in BGP while the route is active.", False)
    tenant: v.TenantName = key("The tenant in whose VRF the route is.", "")


class StaticRouteFeature(Feature):
    def check(self) -> None:
        for route in self.document.static_routes:
            prefix = route.prefix
            if bool(route.next_hop) == route.discard and not route.misread("next_hop", "discard"):
                code = "bad-value" if route.discard else "missing-key"
                message = f"the route to {prefix} takes either `next_hop` or `discard: true`"
                self.problems.add(code, message, route.at, "give it just one")
            for index, hop in enumerate(route.next_hop):
                if gsc.family_of(hop) != prefix.version:
                    message = f"the next hop {hop} is not in the address family of {prefix}"
                    help = f"give an IPv{prefix.version} address"
                    self.problems.add("static-route", message, route.where("next_hop", index), help)
            if prefix in _DEFAULT and route.announce:
                help = "remove `announce`; a default route can come from an external peer"
                self.problems.add(
                    "not-modelled", "a default route cannot be originated", route.where("announce"), help
                )
            elif prefix not in _DEFAULT and v.is_special(prefix):
                help = "use unicast addresses, such as those in 10.0.0.0/8"
                self.problems.add(
                    "bad-value", f"{prefix} lies in a special range", route.where("prefix"), help
                )

    def prepare(self) -> None:
        self._routes: dict[Device, dict[v.Network, StaticRoute]] = defaultdict(dict)
        for route in (each for each in self.document.static_routes if not each.tenant):
            if route.prefix.version not in self.context.plan.families:
                message = f"{route.prefix} has a static route, and the network does not route its family"
                help = "remove it, or add a pool of loopbacks in that family"
                self.problems.add("static-route", message, route.where("prefix"), help)
                continue
            for device in self.context.selectors.devices(route.switches, route.where("switches")):
                if (first := self._routes[device].setdefault(route.prefix, route)) is not route:
                    message = f"{device.path} also has a static route to {route.prefix} at {first.at}"
                    self.problems.add("duplicate-key", message, route.at, "list all next hops in one entry")
        for device, routes in self._routes.items():
            ends = [end for cable in device.ends for end in cable.underlay_ends]
            held = [each for end in ends for each in end.addresses] + list(device.vlan_gateways)
            subnets = {each.network: each.ip for each in map(ip_interface, held)}
            for route in routes.values():
                for message, at, help in _faults(route, device, subnets):
                    self.problems.add("static-route", message, at, help)

    def build(self, switch: Switch) -> None:
        if switch.device not in self._routes:
            return
        # A next hop on a link that is planned or decommissioned is left out, as that link's port is.
        absent = [
            ip_interface(each).network
            for cable in switch.device.ends
            for end in cable.underlay_ends
            if end.state in ABSENT
            for each in end.addresses
        ]
        routes, origins = [], []
        for prefix, route in sorted(
            self._routes[switch.device].items(), key=lambda each: get_mixed_type_key(each[0])
        ):
            hops = [
                hop
                for hop in sorted(set(route.next_hop), key=ip_address)
                if not any(ip_address(hop) in each for each in absent)
            ]
            if hops or route.discard:
                routes.append(gsc.StaticRoute(str(prefix), tuple(hops)))
                origins += [Origin(str(prefix))] if route.announce else []
        switch.fields["static_routes"] = tuple(routes)
        if origins:
            bgp = switch.fields["bgp"]
            switch.fields["bgp"] = replace(bgp, origins=(*bgp.origins, *origins))

    def record_network(self) -> Entries:
        """A prefix's first entry stands for every switch, so only later entries are recorded by switch."""
        found: Entries = {}
        for device, routes in self._routes.items():
            for prefix, route in routes.items():
                for name in ("static-routes", f"static-routes {prefix}"):
                    if found.setdefault(f"network:{name}", route.at) != route.at:
                        found.setdefault(f"switch:{device.name}:{name}", route.at)
        return found

    @staticmethod
    def provenance(config: Gsc, sources: SwitchSources, /) -> Iterator[Named | Variant]:
        places = {each: sources.setting(route_key(each.prefix, each.vrf)) for each in config.static_routes}
        yield from Variant.of_list(config, "static_routes", places)
        announced = {(each.vrf, each.prefix) for each in config.bgp.origins} if config.bgp else set()
        yield from (Named(at, [r.prefix]) for r, at in places.items() if (r.vrf, r.prefix) in announced)

    @staticmethod
    def drain_interfaces(config: Gsc, names: Collection[str], level: Level, /) -> Gsc:
        """Takes away the next hops on these interfaces. A warm one stays if it is its route's last.

        A switch's own drain needs nothing here, because its export policy then announces no static route.
        """
        if not config.static_routes:
            return config
        drained = [each for each in interfaces(config) if each.name in names]
        routes = []
        for route in config.static_routes:
            here = [each for each in drained if each.vrf == route.vrf]
            if hops := tuple(hop for hop in route.next_hops if not connected(here, hop)):
                routes.append(replace(route, next_hops=hops))
            elif level == "warm" or not route.next_hops:
                routes.append(route)
        return replace(config, static_routes=tuple(routes))


def route_key(prefix: object, tenant: str) -> str:
    """Under which a route's place in the intent is recorded."""
    return f"static-routes {prefix} {tenant}".rstrip()


def _faults(route: StaticRoute, device: "Device", subnets: Subnets) -> Iterator[tuple[str, Location, str]]:
    """Why the switch cannot have this route: each cause with its place and its remedy."""
    prefix, at, switch = route.prefix, route.where("prefix"), device.path
    if device.role.dsf == "fabric":
        yield f"{switch} forwards cells, and has no routing table", route.where("switches"), "select others"
    if route.announce and "bgp" not in device.protocols:
        yield f"{switch} runs no BGP, so it cannot announce {prefix}", route.where("announce"), "remove it"
    if str(prefix) in (*device.own_prefixes, *device.announced, *device.aggregates):
        yield (
            f"{switch} already originates {prefix}, from a connected or discard route",
            at,
            "keep one of them",
        )
    elif subnet := next((each for each in subnets if v.lies_in(prefix, each)), None):
        yield f"{prefix} lies in {subnet}, a connected subnet of {switch}", at, "route a prefix outside it"
    elif taken := _management_route(prefix, device):
        help = "route another prefix, or give the management port a `vrf` on a platform that has one"
        yield f"{prefix} would displace {taken} of the management port of {switch}", at, help
    yield from next_hop_faults(route, switch, subnets)


def next_hop_faults(route: StaticRoute, switch: str, subnets: Subnets) -> Iterator[tuple[str, Location, str]]:
    for index, hop in enumerate(map(ip_address, route.next_hop)):
        subnet, at = next((each for each in subnets if hop in each), None), route.where("next_hop", index)
        if subnet is None:
            usable = [str(each) for each in subnets if each.version == hop.version]
            help = f"choose an address in {some(usable)}" if usable else "give it a numbered link or a VLAN"
            yield f"the next hop {hop} is on no connected subnet of {switch}", at, help
        elif hop == subnets[subnet]:
            yield (
                f"the next hop {hop} is an address of {switch} itself",
                at,
                "give the address of the far end",
            )
        elif subnet.num_addresses > 2 and (hop == subnet[0] or (hop.version == 4 and hop == subnet[-1])):
            yield f"no host can have the next hop {hop} in {subnet}", at, "give the address of the far end"


def _management_route(prefix: v.Network, device: "Device") -> str:
    """The route that `prefix` would take from a management port in the main table, if any."""
    management = device.settings.management
    if management.vrf:
        return ""
    for subnet in (ip_interface(each).network for each in device.management):
        if v.lies_in(prefix, subnet):
            return f"the subnet {subnet}"
    if prefix.version not in map(gsc.family_of, device.gateways):
        return ""
    servers = (*(each.address for each in management.aaa), *management.ntp, *management.dns)
    if prefix in management.allow or (prefix.num_addresses == 1 and str(prefix[0]) in servers):
        return "a route"
    return "the default route" if prefix in _DEFAULT else ""
