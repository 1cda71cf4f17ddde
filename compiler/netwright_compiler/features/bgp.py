"""eBGP between switches: a session for each address of each link, and a peer group for each role.

A drain is plain policy, because every platform and every engine of the twin understands that. The live
policies stay in the config, so draining and undraining only change which ones are bound.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Annotated, ClassVar, Literal, TypeVar

from msgspec.structs import replace

from netwright_compiler import gsc
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.sources import Location
from netwright_compiler.features import provenance
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.interfaces import cable_entry
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, Variant, enabled, given
from netwright_compiler.gsc import (
    WARM_PREPEND,
    WELL_KNOWN,
    Bgp,
    Gsc,
    Level,
    Neighbor,
    Origin,
    PeerGroup,
    Policy,
    PrefixList,
    PrefixRule,
    Term,
)
from netwright_compiler.gsc.prefix_rules import matches
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Section, key, overlaid

Item = TypeVar("Item", Policy, PrefixList)
NO_ROUTES = Policy("no-routes", (Term("all", "deny"),))
TIMERS = ("keepalive", "hold")
Seconds = Annotated[int, v.whole(1, 3600)]


class Bfd(Section):
    shorthand: ClassVar[str] = "enabled"
    enabled: v.Flag = key("`bfd: true` is short for this.", True)
    interval_ms: Annotated[int, v.whole(10, 60_000)] = key("Between packets.", 300)
    multiplier: Annotated[int, v.whole(2, 255)] = key("Missed packets that end the session.", 3)


class Sessions(Section):
    keepalive: Seconds = key("Seconds.", 3)
    hold: Annotated[int, v.whole(3, 3600)] = key("Seconds.", 9)
    bfd: Bfd | None = key("Runs BFD.", None)
    password: v.Secret = key("The secret that holds the TCP MD5 key, or `none`.", "")
    allow_own_as: Annotated[int, v.whole(0, 10)] = key("How often a path may hold the local AS number.", 0)


class Routing(Sessions):
    protocol: Literal["bgp", "openr"] = key("On links between switches.", "bgp")
    unnumbered: v.Flag = key("Routes over IPv6 link-local addresses.", False)
    max_paths: Annotated[int, v.whole(1, 1024)] = key("The widest ECMP group.", 64)
    dotted: v.Flag = key("Prints AS numbers as 64086.59905.", False)
    asns: v.AsnRange = key("The pool of AS numbers.", (4_200_000_000, 4_294_967_294))
    member_asns: v.AsnRange = key("The pool that each confederation reuses.", (64_512, 65_534))


class Peering(Sessions):
    between: tuple[v.GroupName, v.GroupName] = key("Two roles.")
    import_: dict[v.GroupName, v.Name] = key("For either role, the policy on what it receives.", {})
    export: dict[v.GroupName, v.Name] = key("For either role, the policy on what it sends.", {})


def check_timers(section: Sessions, routing: Routing, problems: Problems) -> None:
    keepalive = section.keepalive if "keepalive" in section.given else routing.keepalive
    hold = section.hold if "hold" in section.given else routing.hold
    if hold < 3 * keepalive and {*TIMERS} & {*section.given} and not section.misread(*TIMERS):
        message = f"a hold time of {hold} s is less than three keepalives of {keepalive} s"
        problems.add("bad-value", message, section.at, f"set `hold` to {3 * keepalive} or more")


# From the name by which a platform refuses something, to the key of the intent that sets it.
SESSION_KEYS = {"bfd": "bfd", "bgp-password": "password", "allow-own-as": "allow_own_as"}
BORDER_KEYS = ("local_as", "remove_private_as", "default_originate", "graceful_restart")
EXTERNAL = "external."  # starts the name of an external peer's group


def group_name(faces: str, inside: bool) -> str:
    """`inside` is for the members of the switch's own confederation, which FRR wants in a separate group."""
    return f"{faces}-{'members' if inside else 'peers'}"


def peer_group(name: str, imported: str, exported: str, sessions: Sessions) -> PeerGroup:
    """An external peer's section also gives `max_prefixes`."""
    bfd = sessions.bfd.to_struct(gsc.Bfd) if sessions.bfd and sessions.bfd.enabled else None
    password = "" if sessions.password == "none" else sessions.password
    policies = {"import_policy": imported, "export_policy": exported}
    return sessions.to_struct(PeerGroup, name=name, bfd=bfd, password=password, **policies)


def record_sessions(section: Sessions, group: str) -> Entries:
    """Each setting as `NAME GROUP`, and those that turn a feature on also as `NAME`."""
    own = given(section, SESSION_KEYS | {f"timers.{key}": key for key in TIMERS})
    own |= provenance.given_values("bfd", section.bfd)
    own |= given(section, {"timers": "keepalive"}) or given(section, {"timers": "hold"})
    return enabled(section, SESSION_KEYS) | {f"{name} {group}": at for name, at in own.items()}


def group_setting(sources: SwitchSources, name: str, group: str) -> Location | None:
    """A group without a value of its own takes the one under `routing`, unless it is an external peer's."""
    return sources.setting(f"{name} {group}", *(() if group.startswith(EXTERNAL) else [f"{name} routing"]))


def group_variants(config: Gsc, bgp: Bgp, group: PeerGroup, sources: SwitchSources) -> Iterator[Variant]:
    changed = {
        "bgp-password": replace(group, password=""),
        "bfd": replace(group, bfd=None),
        "timers": replace(group, keepalive=group.keepalive + 1, hold=3 * (group.keepalive + 1)),
        "allow-own-as": replace(group, allow_own_as=0),
        "max-prefixes": replace(group, max_prefixes=0),
    }
    for field in BORDER_KEYS:
        if getattr(group, field):
            changed[field.replace("_", "-")] = replace(group, **{field: False})
    for name, other in changed.items():
        groups = tuple(other if each is group else each for each in bgp.groups)
        yield Variant.of(group_setting(sources, name, group.name), config, "bgp.groups", groups)
    neighbors = tuple(replace(n, asn=n.asn ^ 1) if n.group == group.name else n for n in bgp.neighbors)
    yield Variant.of(group_setting(sources, "asn", group.name), config, "bgp.neighbors", neighbors)


class BgpFeature(Feature):
    def prepare(self) -> None:
        self._peerings = {frozenset(peering.between): peering for peering in self.document.peerings}
        self._group = cache(self._new_group)

    def check(self) -> None:
        document, problems = self.document, self.problems
        check_timers(document.routing, document.routing, problems)
        seen: dict[frozenset[str], Location] = {}
        for peering in document.peerings:
            peering.check_names("between", "role", document.roles, problems)
            if (first := seen.setdefault(frozenset(peering.between), peering.at)) != peering.at:
                message = f"these roles also have a peering at {first}"
                problems.add("duplicate-key", message, peering.at, "merge them")
            for way in ("import_", "export"):
                peering.check_names(way, "role in this peering", peering.between, problems)
                for role, policy in getattr(peering, way).items():
                    if policy not in document.policies:
                        problems.unknown("policy", policy, document.policies, peering.where(way, role))
            check_timers(peering, document.routing, problems)

    def check_topology(self) -> None:
        pinned = [each for each in self.context.topology.devices if isinstance(each.settings.asn, int)]
        used = {each.settings.where("asn") for each in pinned if "bgp" in each.protocols}
        for device in pinned:
            if (at := device.settings.where("asn")) not in used:
                message = f"{device.path} runs no BGP, so it has no AS number to pin"
                self.problems.add_unless_excused("bad-pin", message, at, "remove the pin")

    def build(self, switch: Switch) -> None:
        device = switch.device
        if "bgp" not in device.protocols:
            return
        members: dict[str, PeerGroup] = {}  # by the role that they face, as is the next
        outsiders: dict[str, PeerGroup] = {}
        neighbors: list[Neighbor] = []
        for end in switch.ends:
            if (far := end.far) and end.spec.protocol == "bgp":
                # From outside, every member of a confederation has the confederation's AS number.
                confederation = far.device.block.confederation
                inside = confederation is not None and confederation is device.block.confederation
                asn = far.device.asn if confederation is None or inside else confederation.asn
                groups = members if inside else outsiders
                if (group := groups.get(end.faces)) is None:
                    group = groups[end.faces] = self._group(device.role_name, end.faces, inside)
                for address in far.addresses or ("",):
                    neighbors.append(Neighbor(end.port, asn, group.name, address.partition("/")[0]))
        switch.fields["bgp"] = Bgp(
            device.asn,
            device.router_id,
            self.context.plan.families,
            tuple(sorted([*members.values(), *outsiders.values()], key=attrgetter("name"))),
            tuple(neighbors),
            tuple(map(Origin, (*device.own_prefixes, *device.announced))),
            max_paths=self._max_paths(switch, neighbors),
            dotted=self.document.routing.dotted,
        )

    def _max_paths(self, switch: Switch, neighbors: Iterable[Neighbor]) -> int:
        """The chip's limit, where that is lower. It is an error if that could deny a route what was asked."""
        routing, model = self.document.routing, switch.device.settings.hardware
        if not 0 < (limit := self.document.hardware[model].max_paths) < routing.max_paths:
            return routing.max_paths
        if "max_paths" in routing.given and len({neighbor.port for neighbor in neighbors}) > limit:
            message = (
                f"{switch.device.path} cannot use {routing.max_paths} paths, as {model} has at most {limit}"
            )
            self.problems.add("bad-value", message, routing.traced("max_paths"), f"lower it to {limit}")
        return limit

    def _new_group(self, role: str, faces: str, inside: bool) -> PeerGroup:
        rise = self.document.roles[faces].tier - self.document.roles[role].tier
        way = "upper" if rise > 0 else "lower" if rise < 0 else "peer"
        peering = self._peerings.get(frozenset((role, faces))) or Peering(between=(role, faces))
        policies = peering.import_.get(role, f"from-{way}"), peering.export.get(role, f"to-{way}")
        return peer_group(group_name(faces, inside), *policies, overlaid(self.document.routing, peering))

    def record_network(self) -> Entries:
        return {
            f"name:PeerGroup:{group_name(role, inside)}": self.context.intent.places["roles", role]
            for role in self.document.roles
            for inside in (False, True)
        }

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        routing = self.document.routing
        found = enabled(routing, {"dotted-asn": "dotted", "max-paths": "max_paths"})
        found |= record_sessions(routing, "routing")
        found |= given(routing, {"timers": "keepalive"}) or given(routing, {"timers": "hold"})
        for section in (routing, *switch.device.specs):
            found |= enabled(section, {"unnumbered": "unnumbered"})
        for group in gsc.bgp.groups if gsc.bgp else ():
            faces = group.name.rpartition("-")[0]
            if peering := self._peerings.get(frozenset((switch.device.role_name, faces))):
                found |= record_sessions(peering, group.name) | {f"group {group.name}": peering.at}
        return found

    @staticmethod
    def locate(gsc: Gsc, sources: SwitchSources, name: str, key: str, item: str) -> Location | None:
        """A peer group without a value of its own takes the one under `routing`."""
        groups = (item, "routing") if gsc.bgp and any(each.name == item for each in gsc.bgp.groups) else ()
        return sources.setting(*(f"{each} {group}" for group in groups for each in (f"{name}.{key}", name)))

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named | Variant]:
        if not (bgp := gsc.bgp):
            return
        other = 16 if bgp.max_paths != 16 else 32
        yield Variant.of(sources.setting("max-paths"), gsc, "bgp.max_paths", other)
        for group in bgp.groups:
            at = sources.setting(f"group {group.name}") or sources.network.definition("PeerGroup", group.name)
            yield Named(at, [group.name])
            yield from group_variants(gsc, bgp, group, sources)
        cables = {port.name: cable_entry(sources, port) for port in gsc.ports}
        yield from (Named(cables.get(neighbor.port), [neighbor.address]) for neighbor in bgp.neighbors)

    @staticmethod
    def drain_switch(gsc: Gsc, level: Level) -> Gsc:
        """The switch goes on importing routes, so it forwards what still arrives while others converge."""
        if gsc.bgp is None:
            return gsc

        bound = {g.export_policy for g in gsc.bgp.groups} | {n.export_policy for n in gsc.bgp.neighbors}
        lists: list[PrefixList] = []
        variants = {
            policy.name: _warm(policy) if level == "warm" else _loopbacks_only(policy, gsc, lists)
            for policy in _shutting_down(gsc.policies, gsc.bgp)
            if policy.name in bound
        }
        groups = tuple(replace(g, export_policy=variants[g.export_policy].name) for g in gsc.bgp.groups)
        if level == "drained":
            groups = tuple(map(_without_default, groups))
        neighbors = tuple(
            replace(n, export_policy=variants[n.export_policy].name) if n.export_policy else n
            for n in gsc.bgp.neighbors
        )
        return replace(
            gsc,
            bgp=replace(gsc.bgp, groups=groups, neighbors=neighbors),
            policies=_including(gsc.policies, variants.values()),
            prefix_lists=_including(gsc.prefix_lists, lists),
        )

    @staticmethod
    def drain_interfaces(gsc: Gsc, names: Collection[str], level: Level) -> Gsc:
        if gsc.bgp is None:
            return gsc

        policies = {policy.name: policy for policy in _shutting_down(gsc.policies, gsc.bgp)}
        exports = {group.name: group.export_policy for group in gsc.bgp.groups}
        added: list[Policy] = []

        def drained(neighbor: Neighbor) -> Neighbor:
            if level == "drained":
                added.append(NO_ROUTES)
                return replace(neighbor, import_policy=NO_ROUTES.name, export_policy=NO_ROUTES.name)
            added.append(_warm(policies[neighbor.export_policy or exports[neighbor.group]]))
            return replace(neighbor, export_policy=added[-1].name)

        neighbors = tuple(drained(n) if (n.port or n.address) in names else n for n in gsc.bgp.neighbors)
        # An external peer has a group of its own, so no other session loses its default route.
        idle = {n.group for n in neighbors if n.import_policy == NO_ROUTES.name}
        idle -= {n.group for n in neighbors if n.import_policy != NO_ROUTES.name}
        groups = tuple(_without_default(g) if g.name in idle else g for g in gsc.bgp.groups)
        bgp = replace(gsc.bgp, groups=groups, neighbors=neighbors)
        return replace(gsc, bgp=bgp, policies=_including(gsc.policies, added))


def drained_ports(gsc: Gsc) -> set[str]:
    """The interfaces whose sessions a drain has emptied of routes, or the address of a session on none."""
    neighbors = gsc.bgp.neighbors if gsc.bgp else ()
    return {each.port or each.address for each in neighbors if each.import_policy == NO_ROUTES.name}


def _without_default(group: PeerGroup) -> PeerGroup:
    """No policy holds back a default route."""
    return (
        replace(group, default_originate=False, default_withheld=True) if group.default_originate else group
    )


def _shutting_down(policies: Iterable[Policy], bgp: Bgp) -> Iterator[Policy]:
    """The policies, of which those toward a peer with `graceful_shutdown` tag all that they send."""
    groups = {group.name: group.export_policy for group in bgp.groups if group.graceful_shutdown}
    names = {*groups.values(), *(each.export_policy for each in bgp.neighbors if each.group in groups)}
    tag = WELL_KNOWN["graceful-shutdown"]

    def tagging(term: Term) -> Term:
        if term.action == "deny" or tag in term.add_communities:
            return term
        return replace(term, add_communities=(*term.add_communities, tag))

    return (Policy(p.name, tuple(map(tagging, p.terms))) if p.name in names else p for p in policies)


def _permits_nothing(policy: Policy) -> bool:
    return all(term.action == "deny" for term in policy.terms)


def _warm(policy: Policy) -> Policy:
    if _permits_nothing(policy):
        return policy
    terms = (
        replace(t, prepend=t.prepend + WARM_PREPEND) if t.action == "permit" else t for t in policy.terms
    )
    return Policy(f"{policy.name}-warm", tuple(terms))


def _loopbacks_only(policy: Policy, gsc: Gsc, lists: list[PrefixList]) -> Policy:
    """Decides as `policy` does on the switch's loopbacks, and denies the rest. Adds to `lists`."""
    if _permits_nothing(policy):
        return policy
    rules = {prefix_list.name: prefix_list.rules for prefix_list in gsc.prefix_lists}
    terms = []
    for term in policy.terms:
        matched = [
            loopback
            for loopback in gsc.loopbacks
            if not term.prefixes or any(matches(rule, loopback) for rule in rules[term.prefixes])
        ]
        if matched:
            name = "drain-keep-" + "".join(str(gsc.loopbacks.index(loopback)) for loopback in matched)
            lists.append(PrefixList(name, tuple(map(PrefixRule, matched))))
            terms.append(replace(term, prefixes=name))
    return Policy(f"{policy.name}-drained", tuple(terms) or NO_ROUTES.terms)


def _including(existing: tuple[Item, ...], more: Iterable[Item]) -> tuple[Item, ...]:
    by_name = {item.name: item for item in existing} | {item.name: item for item in more}
    return tuple(by_name.values())
