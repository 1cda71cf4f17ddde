"""Tenants: their subnets, and which of them exchange routes.

`tenant_hosts` puts hosts in the subnets, and `evpn` carries the tenants between switches.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import TYPE_CHECKING, Annotated, ClassVar, NamedTuple

from netwright_compiler import model
from netwright_compiler.base import limits
from netwright_compiler.base.sources import Location
from netwright_compiler.features.acls import Filtering
from netwright_compiler.features.feature import Feature
from netwright_compiler.features.host_bgp import BgpHosts
from netwright_compiler.gsc import Family, family_of
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Members, Section, key

if TYPE_CHECKING:
    from netwright_compiler.topology.hosts import HostLink
    from netwright_compiler.topology.parts import Device

VniPin = Annotated[int, v.whole(1, 2**24 - 2)]
_RESERVED = ("default", "global", "main", "master", "mgmt", "management", "all", "none")


class Subnet(Filtering, BgpHosts):
    shorthand: ClassVar[str] = "prefixes"
    prefixes: tuple[v.OwnPrefix, ...] = key("One for IPv4, one for IPv6, or both.")
    hosts: tuple[v.HostSelector, ...] = key("The hosts, or single NICs, that are in it untagged.", ())
    tagged: tuple[v.HostSelector, ...] = key("Those that are in it with its VLAN's tag.", ())
    routed: v.Flag = key("Gives each NIC a /31 and a /127 of its own, in place of one stretched VLAN.", False)
    dhcp_relays: tuple[v.Address, ...] = key("DHCP servers that the tenant reaches.", ())
    addresses: dict[v.HostSelector, v.Address] = key("Pins the address of a host or a NIC.", {})
    vlan: Annotated[int, v.whole(2, 4094)] | None = key("Pins its VLAN.", None)
    vni: VniPin | None = key("Pins its VNI.", None)


class Tenant(Section):
    subnets: dict[v.TenantName, Subnet] = key("Its subnets, which all reach one another.", {})
    count: Members | None = key("Makes numbered tenants that are alike, and deals the hosts to them.", None)
    reaches: tuple[v.TenantName, ...] = key("Tenants that it exchanges routes with, in both directions.", ())
    client_ranges: tuple[v.OwnPrefix, ...] = key(
        "For an exit that tenants share: the ranges of their addresses, which they may not reach by it.",
        (),
    )
    mtu: v.Mtu = key("Of its IP packets.", 9000)
    loopbacks: tuple[v.OwnPrefix, ...] = key(
        "A pool that gives each of its switches an address in its VRF.", ()
    )
    vni: VniPin | None = key("Pins the VNI of its VRF.", None)


@dataclass(slots=True, eq=False)
class TenantSubnet:
    """One tenant's subnet while it is being compiled."""

    tenant: "Tenancy"
    name: str
    section: Subnet
    links: "dict[HostLink, bool]" = field(default_factory=dict)  # each with whether it is tagged
    vlan: int = 0
    vni: int = 0

    @property
    def prefixes(self) -> list[v.Network]:
        """IPv4 first."""
        return sorted(self.section.prefixes, key=lambda prefix: prefix.version)

    def __str__(self) -> str:
        return f"{self.tenant.name}/{self.name}"


class Owned(NamedTuple):
    """A prefix that a tenant routes."""

    prefix: v.Network
    at: Location
    tenant: "Tenancy"


@dataclass(slots=True, eq=False)
class Tenancy:
    """One tenant while it is being compiled."""

    name: str
    entry: str  # its key under `tenants`, which those of a `count` share
    section: Tenant
    subnets: list[TenantSubnet] = field(default_factory=list)
    partners: "dict[Tenancy, Location]" = field(default_factory=dict)  # each with the entry that joins them
    discards: list[v.Network] = field(default_factory=list)  # the `client_ranges` of its partners
    switches: "dict[Device, None]" = field(default_factory=dict)  # that have its hosts or its external peers
    families: set[Family] = field(default_factory=set)
    announced: dict[v.Network, Location] = field(default_factory=dict)  # by its static routes
    vni: int = 0

    def owned(self) -> Iterator[Owned]:
        sections: list[tuple[Section, str]] = [(self.section, "loopbacks")]
        sections += [(subnet.section, "prefixes") for subnet in self.subnets]
        for section, name in sections:
            for index, prefix in enumerate(getattr(section, name)):
                yield Owned(prefix, section.where(name, index), self)
        for subnet in self.subnets:
            if bgp := subnet.section.host_bgp:
                yield from (Owned(prefix, bgp.at, self) for prefix in bgp.prefixes)
        yield from (Owned(prefix, at, self) for prefix, at in self.announced.items())

    def modelled(self) -> model.Tenant:
        subnets = (
            model.Subnet(s.name, tuple(map(str, s.section.prefixes)), s.section.routed, s.vlan, s.vni)
            for s in self.subnets
        )
        prefixes = tuple(str(each.prefix) for each in self.owned())
        partners = tuple(sorted(partner.name for partner in self.partners))
        return model.Tenant(self.name, self.vni, tuple(subnets), prefixes, partners)


def tenant_groups(tenants: Mapping[str, Tenancy]) -> dict[str, list[Tenancy]]:
    """What each name stands for: one tenant, or all that an entry with `count` makes."""
    groups = defaultdict(list)
    for tenant in tenants.values():
        groups[tenant.entry].append(tenant)
    return groups | {name: [tenant] for name, tenant in tenants.items()}


class TenantFeature(Feature):
    def check(self) -> None:
        tenants = subnets = 0
        for name, section in self.document.tenants.items():
            count = 1 if section.count is None else len(section.count)
            tenants, subnets = tenants + count, subnets + count * len(section.subnets)
            self.problems.limit(tenants, limits.TENANTS, "tenants", section.at, "split the network in two")
            self.problems.limit(subnets, limits.SUBNETS, "subnets", section.at, "split the network in two")
            if section.count is not None and name[-1].isdigit():
                message = f"an index follows `{name}`, so the name cannot end in a digit"
                self.problems.add("bad-value", message, self._place(name), "end it in a letter")
            self._check_families(section, "loopbacks")
            for subnet in section.subnets.values():
                self._check_subnet(section, subnet)

    def _place(self, entry: str) -> Location:
        return self.context.intent.places["tenants", entry]

    def _check_families(self, section: Section, name: str) -> None:
        versions = [prefix.version for prefix in getattr(section, name)]
        if len(set(versions)) < len(versions):
            message = f"`{name}` takes one prefix of each family"
            self.problems.add("bad-value", message, section.where(name), "keep one for IPv4 and one for IPv6")

    def _check_subnet(self, tenant: Tenant, subnet: Subnet) -> None:
        add = self.problems.add
        self._check_families(subnet, "prefixes")
        if not subnet.prefixes:
            add("missing-key", "the subnet has no prefix", subnet.at, "add `prefixes: [10.1.0.0/24]`")
        for prefix in subnet.prefixes:
            if prefix.num_addresses < 4:
                add("bad-value", f"{prefix} has no room for a host", subnet.where("prefixes"), "shorten it")
        if subnet.host_bgp and not subnet.routed:
            message = "a host cannot hold a session with an anycast gateway, which every leaf answers for"
            add("bad-value", message, subnet.where("bgp"), "add `routed: true`")
        if subnet.host_bgp:
            subnet.host_bgp.check({prefix.version for prefix in subnet.prefixes}, self.problems)
        for name in ("dhcp_relays", "vni") if subnet.routed else ():
            if name in subnet.given:
                message = f"a routed subnet has no `{name}`"
                add("bad-value", message, subnet.where(name), "remove one of the two")
        for index, server in enumerate(() if subnet.routed else subnet.dhcp_relays):
            family, at = family_of(server), subnet.where("dhcp_relays", index)
            if server in subnet.dhcp_relays[:index]:
                add("bad-value", f"{server} is listed twice", at, "keep one")
            elif all(prefix.version != family for prefix in subnet.prefixes):
                add("bad-value", f"the subnet has no IPv{family} prefix for {server}", at, "add one")
            elif all(prefix.version != family for prefix in tenant.loopbacks):
                message = "a reply to the anycast gateway could reach any leaf, so each needs its own address"
                add("missing-key", message, at, f"give the tenant a pool of IPv{family} `loopbacks`")

    def resolve(self) -> None:
        self._expand()
        self._join()
        self._find_exits()
        self._find_announced()
        self._check_tables()

    def _expand(self) -> None:
        tenants = self.context.tenants
        taken = {*_RESERVED, self.document.management.vrf.lower()}
        taken |= {settings.management.vrf.lower() for settings in self.context.intent.all_settings()}
        for entry, section in sorted(self.document.tenants.items()):
            for index in [""] if section.count is None else section.count.indices():
                tenant = Tenancy(f"{entry}{index}", entry, section)
                tenant.subnets = [TenantSubnet(tenant, *each) for each in sorted(section.subnets.items())]
                tenant.families = {each.prefix.version for each in tenant.owned()}
                if tenant.name in taken:
                    message = f"a switch has its own use for a VRF named `{tenant.name}`"
                    self.problems.add("duplicate-name", message, self._place(entry), "choose another name")
                if (first := tenants.setdefault(tenant.name, tenant)) is not tenant:
                    message = f"the tenant {tenant.name} is also made at {self._place(first.entry)}"
                    self.problems.add("duplicate-name", message, self._place(entry), "rename one")

    def _find_exits(self) -> None:
        """What each tenant takes from its external peers."""
        tenants = self.context.tenants
        self._exits: dict[Tenancy, list[Owned]] = defaultdict(list)
        for peer in self.document.external.values():
            peer.check_name("tenant", "tenant", tenants, self.problems)
            if tenant := tenants.get(peer.tenant):
                accepted = [ip_network(rule.prefix) for rule in peer.accept]
                self._exits[tenant] += [Owned(prefix, peer.where("accept"), tenant) for prefix in accepted]
                tenant.families |= {
                    each.version for each in (*accepted, *peer.addresses, *peer.peer_addresses)
                }

    def _find_announced(self) -> None:
        tenants = self.context.tenants
        for route in self.document.static_routes:
            route.check_name("tenant", "tenant", tenants, self.problems)
            if route.announce and route.tenant in tenants:
                tenants[route.tenant].announced.setdefault(route.prefix, route.where("prefix"))

    def _check_tables(self) -> None:
        tenants = self.context.tenants
        self._owned = {tenant: list(tenant.owned()) for tenant in tenants.values()}
        seen = sum(len(owned) * (1 + len(tenant.partners)) for tenant, owned in self._owned.items())
        at, help = self.document.where("tenants"), "use fewer, larger subnets"
        self.problems.limit(seen, limits.TENANT_PREFIXES, "prefixes in tenants' tables", at, help)
        for tenant in tenants.values():
            self._check_overlap(tenant)
            self._separate_clients(tenant)
            self._check_relays(tenant)

    def _join(self) -> None:
        groups, pairs = tenant_groups(self.context.tenants), 0
        for tenant in self.context.tenants.values():
            for index, name in enumerate(tenant.section.reaches):
                at = tenant.section.where("reaches", index)
                if name not in groups and name not in self.document.tenants:
                    self.problems.unknown("tenant", name, groups, at)
                pairs += len(groups.get(name, ()))
                self.problems.limit(
                    pairs, limits.PARTNERS, "pairs of tenants", at, "use fewer, larger tenants"
                )
                for other in groups.get(name, ()):
                    if other is not tenant:
                        tenant.partners.setdefault(other, at)
                        other.partners.setdefault(tenant, at)

    def _check_overlap(self, tenant: Tenancy) -> None:
        """A tenant's table holds its own routes and its partners', and must tell them all apart."""
        seen = [each for owner in (tenant, *tenant.partners) for each in self._owned[owner]]
        for one, other in _overlapping(seen):
            message = f"{other.prefix} of {other.tenant.name} overlaps "
            message += f"{one.prefix} of {one.tenant.name} at {one.at}"
            if one.tenant is other.tenant:
                self.problems.add("duplicate-address", message, other.at, "give each addresses of its own")
                continue
            if tenant in (one.tenant, other.tenant):
                message += ", and the two exchange routes"
            else:
                message += f", and {tenant.name} exchanges routes with both"
            joined = tenant.partners[one.tenant if other.tenant is tenant else other.tenant]
            help = f"renumber one of them, or remove the `reaches` at {joined}"
            self.problems.add("tenant-overlap", message, other.at, help)

    def _check_relays(self, tenant: Tenancy) -> None:
        """The twin does not follow DHCP, so nothing else would find a server that no route leads to."""
        sections = [each.section for each in tenant.subnets if each.section.dhcp_relays]
        circle = (tenant, *tenant.partners) if sections else ()
        routed = [each.prefix for t in circle for each in (*self._owned[t], *self._exits.get(t, ()))]
        routed += [
            each.prefix for each in self.document.static_routes if sections and each.tenant == tenant.name
        ]
        for section in sections:
            for index, server in enumerate(section.dhcp_relays):
                if not any(ip_address(server) in prefix for prefix in routed):
                    message = f"{tenant.name} has no route to the DHCP server {server}"
                    help = (
                        "put the server in the tenant or in one that it `reaches`, or behind an external peer"
                    )
                    self.problems.add("bad-value", message, section.where("dhcp_relays", index), help)

    def _separate_clients(self, shared: Tenancy) -> None:
        """An exit's default route would take a client's packets to the table with the others' routes."""
        ranges = shared.section.client_ranges
        for client in shared.partners:
            client.discards += ranges
            for prefix, at, owner in (*self._owned[client], *self._owned[shared]) if ranges else ():
                for index in (n for n, each in enumerate(ranges) if v.lies_in(each, prefix)):
                    message = f"{client.name} would discard its traffic to {ranges[index]}, which lies in "
                    message += f"{prefix} of {owner.name} at {at}"
                    help = "give a range that is shorter than the prefixes in it"
                    self.problems.add(
                        "bad-value", message, shared.section.where("client_ranges", index), help
                    )
        outside = self._exits.get(shared, ())
        for client in shared.partners if outside and len(shared.partners) > 1 else ():
            for prefix, at, _ in self._owned[client]:
                wider = next((each for each in outside if prefix.overlaps(each.prefix)), None)
                if wider and not any(prefix != each and v.lies_in(prefix, each) for each in ranges):
                    message = (
                        f"the other tenants that reach {shared.name} would reach {prefix} of {client.name} "
                        f"by its route to {wider.prefix} ({wider.at})"
                    )
                    help = f"give {shared.name} `client_ranges` that hold their prefixes, and are shorter"
                    self.problems.add("tenant-leak", message, at, help)


def _overlapping(owned: Iterable[Owned]) -> Iterator[tuple[Owned, Owned]]:
    """Each prefix that lies in another, after that other."""
    around = None
    for each in sorted(
        owned, key=lambda e: (e.prefix.version, int(e.prefix.network_address), e.prefix.prefixlen)
    ):
        if around and v.lies_in(each.prefix, around.prefix):
            yield around, each
        else:
            around = each
