"""Routed hosts that speak BGP, such as Kubernetes nodes. Their switches accept them as dynamic neighbors.

A switch sends its hosts the routes that it has. A default route of its own would attract their traffic even
with its uplinks down, and the platforms share no way to make that route depend on another VRF's links.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from ipaddress import collapse_addresses, ip_network
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from netwright_compiler import model
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.ids import IdClaim, IdPool
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.policy import BoundPolicy
from netwright_compiler.features.policy_terms import Term, internal_communities
from netwright_compiler.features.provenance import Entries, Named, SwitchSources
from netwright_compiler.gsc import ABSENT, Gsc, ListenRange, PeerGroup, PrefixRule
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, Section, key

if TYPE_CHECKING:
    from netwright_compiler.topology.hosts import HostLink
    from netwright_compiler.topology.parts import Device

_DEFAULTS = ("0.0.0.0/0", "::/0")


class HostBgp(Section):
    asn: v.Asn = key("The AS number of all these hosts.", 65_100)
    loopbacks: tuple[v.OwnPrefix, ...] = key("A pool that gives each host an address to announce.", ())
    accept: tuple[v.Rule, ...] = key("What else the hosts may announce, such as their pods' prefixes.", ())
    max_prefixes: Annotated[int, v.whole(1, 10**6)] = key("The most routes of one family from a host.", 100)
    when: v.Flag = key("False leaves the entry out.", True)

    @property
    def rules(self) -> tuple[PrefixRule, ...]:
        own = (PrefixRule(str(pool), (pool.max_prefixlen,) * 2) for pool in self.loopbacks)
        return (*own, *self.accept)

    @property
    def prefixes(self) -> list[v.Network]:
        """Those that hold all that the hosts may announce."""
        found = [ip_network(rule.prefix) for rule in self.rules]
        families = ([each for each in found if each.version == family] for family in (4, 6))
        return [prefix for family in families for prefix in collapse_addresses(family)]  # type: ignore[type-var]

    @property
    def settings(self) -> tuple[object, ...]:
        """Equal for entries that say the same."""
        return self.asn, self.rules, self.max_prefixes

    def check(self, families: Collection[int], problems: Problems) -> None:
        if not self.rules and not self.misread("loopbacks", "accept"):
            problems.add(
                "missing-key", "the hosts may announce nothing", self.at, "add `loopbacks` or `accept`"
            )
        versions = [pool.version for pool in self.loopbacks]
        if len(set(versions)) < len(versions) or any(pool.num_addresses < 2 for pool in self.loopbacks):
            message = "`loopbacks` takes one pool of each family"
            problems.add("bad-value", message, self.where("loopbacks"), "write it like [10.200.0.0/24]")
        for prefix in self.prefixes:
            if v.is_special(prefix):
                message = f"the hosts could announce any address in {prefix}"
                problems.add("bad-value", message, self.where("accept"), "list the ranges that are theirs")
            elif prefix.version not in families:
                message = f"the hosts have no IPv{prefix.version} session to announce {prefix} on"
                problems.add("bad-value", message, self.at, "remove it, or give their links that family")


class BgpHosts(Keys):
    bgp: HostBgp | None = key("Lets the hosts speak BGP over their routed links.", None)

    @property
    def host_bgp(self) -> HostBgp | None:
        return self.bgp if self.bgp and self.bgp.when else None


@dataclass(eq=False)
class _Speakers:
    """The hosts of one subnet or one `attach` entry, which share a peer group."""

    group: str
    section: HostBgp
    tenant: str = ""
    subnet: str = ""
    prefixes: tuple[v.Network, ...] = ()  # of the tenant's subnet
    links: "list[HostLink]" = field(default_factory=list)


class HostBgpFeature(Feature):
    def check_topology(self) -> None:
        self._speakers = [
            _Speakers(
                f"hosts.{tenant.name}.{s.name}", bgp, tenant.name, s.name, s.section.prefixes, list(s.links)
            )
            for tenant in self.context.tenants.values()
            for s in tenant.subnets
            if (bgp := s.section.host_bgp)
        ]
        hosts = self.context.hosts
        for entry in hosts.entries:
            if entry.host_bgp and not entry.underlay:
                message = "this `bgp` is for the underlay, which the entry keeps its hosts out of"
                self.problems.add("bad-value", message, entry.where("bgp"), "move it to the tenant's subnet")
        underlay: dict[object, _Speakers] = {}
        for link in hosts.links if any(entry.host_bgp for entry in hosts.entries) else ():
            if (bgp := link.attach.host_bgp) and link.ends[0].in_underlay:
                # Entries that say the same are one group, so that a host's NICs can come from several.
                if (settings := bgp.settings) not in underlay:
                    underlay[settings] = _Speakers(_underlay_group(bgp), bgp)
                underlay[settings].links.append(link)
        self._speakers += underlay.values()

    def prepare(self) -> None:
        self._on: dict[Device, dict[_Speakers, None]] = defaultdict(dict)
        of_host: dict[str, _Speakers] = {}
        for speakers in self._speakers:
            for link in speakers.links:
                if (first := of_host.setdefault(link.path, speakers)) is not speakers:
                    message = f"{link.host} also speaks BGP by the entry at {first.section.at}"
                    help = "a host speaks BGP in one subnet; keep one"
                    self.problems.add("bad-value", message, speakers.section.at, help)
                for end in link.ends:
                    if end.state not in ABSENT:
                        self._on[end.device][speakers] = None
            if not speakers.tenant:
                self._check_underlay(speakers)
            self._describe(speakers)
            self._bind(speakers)
        self._check_apart([each for each in self._speakers if not each.tenant])
        self._check_asns()
        for device, groups in self._on.items():
            self._check_switch(device, list(groups))

    def _check_apart(self, underlay: Sequence[_Speakers]) -> None:
        """Each group hands out loopbacks by itself, so two that share a pool would give an address twice."""
        pools = [(pool, each) for each in underlay for pool in each.section.loopbacks]
        pools.sort(key=lambda each: (each[0].version, int(each[0].network_address)))
        clashes = [(a, b) for (one, a), (other, b) in pairwise(pools) if one.overlaps(other)]
        named: dict[str, _Speakers] = {}
        clashes += [(named.setdefault(each.group, each), each) for each in underlay]
        for first, second in clashes:
            if first is not second:
                message = f"the hosts at {first.section.at} announce the same addresses, with other settings"
                help = "make the two alike, or their ranges differ"
                self.problems.add("duplicate-address", message, second.section.at, help)

    def _check_asns(self) -> None:
        """Any switch in the hosts' AS would take their routes for a loop."""
        by_asn = {each.section.asn: each.section for each in self._speakers if each.links}
        for device in self.context.topology.devices if by_asn else ():
            if section := by_asn.get(device.asn) or by_asn.get(_outward_asn(device)):
                message = f"{device.path} and the hosts are both in AS {section.asn}"
                self.problems.add("as-conflict", message, section.where("asn"), "give the hosts another")

    def _check_underlay(self, speakers: _Speakers) -> None:
        section, addresses = speakers.section, self.document.addresses
        section.check(self.context.plan.families, self.problems)
        pools = [*addresses.loopbacks, *addresses.links, *addresses.services, *addresses.management]
        # A host that announced a loopback which is pinned outside the pools would draw its tunnels.
        loopbacks = (
            ip_network(each) for device in self.context.topology.devices for each in device.loopbacks
        )
        pools += [each for each in loopbacks if not any(each.overlaps(pool) for pool in addresses.loopbacks)]
        for pool in pools:
            for prefix in section.prefixes:
                if prefix.overlaps(pool):
                    message = f"the hosts could announce {prefix}, which overlaps the network's pool {pool}"
                    self.problems.add(
                        "duplicate-address", message, section.at, "give them a range of their own"
                    )

    def _check_switch(self, device: "Device", groups: list[_Speakers]) -> None:
        underlay = [each for each in groups if not each.tenant]
        if underlay and (device.settings.vlan or "bgp" not in device.protocols):
            message = f"hosts that speak BGP need routed ports and BGP, and {device.path} lacks one of them"
            self.problems.add("bad-value", message, underlay[0].section.at, "give it BGP links and no `vlan`")
        if underlay[1:]:
            message = f"{device.path} also has hosts that speak BGP by the entry at {underlay[0].section.at}"
            self.problems.add("bad-value", message, underlay[1].section.at, "give both the same `bgp`")

    def _describe(self, speakers: _Speakers) -> None:
        """Gives each host its loopbacks, and its cables their sessions."""
        section = speakers.section
        pools = sorted(section.loopbacks, key=lambda pool: pool.version)
        claims: dict[str, IdClaim] = {}
        for link in speakers.links:
            claims.setdefault(link.path, IdClaim(f"{link.path}#", link.host, link.devices[0].path))
        if pools:
            slots = range(1, min(2**24, *(pool.num_addresses for pool in pools)))
            at, help = section.where("loopbacks"), "give the pool a shorter prefix"
            pool = IdPool(f"loopbacks:{speakers.group}", "hosts' loopbacks", [slots], at, help, strict=True)
            self.context.ids.assign(pool, list(claims.values()))
        for link in speakers.links:
            first = link.ends[0]
            loopbacks = tuple(f"{pool[claims[link.path].value]}/{pool.max_prefixlen}" for pool in pools)
            bgp = model.HostBgp(section.asn, _outward_asn(first.device), loopbacks)
            gateways = tuple(address.partition("/")[0] for address in first.addresses)
            places = first.memberships or (model.Membership("", "", first.peer_addresses, gateways),)
            own = speakers.tenant, speakers.subnet
            places = tuple(
                replace(each, bgp=bgp) if (each.tenant, each.subnet) == own else each for each in places
            )
            for end in link.ends:
                end.memberships = places

    def _bind(self, speakers: _Speakers) -> None:
        """The fabric's own communities are removed, so that a host cannot steer its routes with them."""
        name, lists = speakers.group, self.document.community_lists
        ours = (*internal_communities(lists), *lists["external"])
        terms = {"accepted": Term(node=speakers.section.node, prefixes=name, remove=ours)}
        imported = BoundPolicy(f"from-{name}", terms, {name: speakers.section.rules})
        exported = BoundPolicy(f"to-{name}", {"all": Term(node=speakers.section.node, remove=ours)}, {})
        self.context.policies.of_group[name] = [imported, exported]

    def build(self, switch: Switch) -> None:
        if switch.device not in self._on:
            return
        bgp, groups, ranges = switch.fields["bgp"], [], []
        # A static default route is never in BGP, so the hosts would not hear of it.
        statics = {each.vrf for each in switch.fields.get("static_routes", ()) if each.prefix in _DEFAULTS}
        for each in self._on[switch.device]:
            name, limit = each.group, each.section.max_prefixes
            group = PeerGroup(name, f"from-{name}", f"to-{name}", max_prefixes=limit)
            groups.append(replace(group, default_originate=each.tenant in statics))
            prefixes = map(str, each.prefixes) if each.tenant else switch.device.services
            ranges += [ListenRange(prefix, each.section.asn, name, each.tenant) for prefix in prefixes]
        groups = sorted([*bgp.groups, *groups], key=lambda group: group.name)
        switch.fields["bgp"] = replace(bgp, groups=tuple(groups), listen_ranges=tuple(ranges))

    def record_network(self) -> Entries:
        found: Entries = {}
        for each in self._speakers:
            names = [f"name:PeerGroup:{each.group}", f"name:PrefixList:{each.group}"]
            for policy in (f"from-{each.group}", f"to-{each.group}"):
                names += [f"name:Policy:{policy}", f"policy:{policy}"]
            found |= dict.fromkeys(names, each.section.at)
            for feature in (
                "dynamic-neighbors",
                "default-originate",
                *(["vrf-sessions"] if each.tenant else ()),
            ):
                found.setdefault(f"network:{feature}", each.section.at)
        return found

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named]:
        for each in gsc.bgp.listen_ranges if gsc.bgp else ():
            yield Named(sources.network.definition("PeerGroup", each.group), [each.group])


def _underlay_group(section: HostBgp) -> str:
    """A new name would reset the sessions, so what the hosts `accept` names them only without loopbacks."""
    prefixes = sorted(section.loopbacks, key=lambda pool: pool.version) or section.prefixes
    return f"hosts.{prefixes[0].network_address}".replace(":", "-") if prefixes else "hosts"


def _outward_asn(device: "Device") -> int:
    return device.block.confederation.asn if device.block.confederation else device.asn
