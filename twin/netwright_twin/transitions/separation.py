"""Keeping apart what only the old network allows and what only the new one does.

A state in which no switch allows more than the old network is as isolated as that network, and likewise for
the new one. That holds whatever has failed, and whichever addresses the hosts use.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from netwright_compiler.gsc import ABSENT, Acl, AclRule, Gsc, Port, PrefixRule, StaticRoute, Vni
from netwright_twin.engine.acls import beyond
from netwright_twin.transitions.attachments import Attached, Gateway, Place

NO_FILTER = Acl("", (AclRule("all", "permit", 4), AclRule("all", "permit", 6)))
Binding = tuple[str, str]  # an interface, and its field `acl_in` or `acl_out`


@dataclass
class Excess:
    """What one switch allows, and some other network does not."""

    places: dict[Port, set[Place]] = field(default_factory=dict)
    vrfs: set[str] = field(default_factory=set)  # that have other numbers there, or whose numbers others have
    vlans: set[int] = field(default_factory=set)  # likewise
    imports: set[tuple[str, str]] = field(default_factory=set)  # a VRF, and one that it takes routes from
    missing_discards: list[StaticRoute] = field(default_factory=list)
    # By prefix list, the discarded ranges that peers may not announce there. A longer route would win.
    missing_denials: dict[str, list[PrefixRule]] = field(default_factory=dict)
    filters: dict[Binding, Acl] = field(default_factory=dict)  # the ACLs there that let less pass

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __iter__(self) -> Iterator[str]:
        for port, places in self.places.items():
            yield from (f"has {port.peer} in {place.tenant or 'the underlay'}" for place in sorted(places))
        yield from (f"has the VNI of {name}" for name in sorted(self.vrfs))
        yield from (f"has VLAN {number}" for number in sorted(self.vlans))
        yield from (f"gives {name} the routes of {other}" for name, other in sorted(self.imports))
        yield from (f"lets {route.vrf} send to {route.prefix}" for route in self.missing_discards)
        yield from (
            f"takes routes in {r.prefix} from a peer"
            for rules in self.missing_denials.values()
            for r in rules
        )
        yield from (f"lets more pass on {interface}" for interface, _ in self.filters)


class Allowance:
    """What one network allows."""

    def __init__(self, gscs: Mapping[str, Gsc]) -> None:
        self._attached = {name: Attached(gsc) for name, gsc in gscs.items() if gsc.state not in ABSENT}
        running = [each.gsc for each in self._attached.values()]
        self._vnis = {vrf.name: vrf.vni.id for gsc in running for vrf in gsc.vrfs}
        self._imports = {(vrf.name, other) for gsc in running for vrf in gsc.vrfs for other in vrf.imports}
        self._discarded = {route.prefix for gsc in running for route in gsc.static_routes if route.vrf}
        self._owners: dict[int | str, set[str]] = defaultdict(set)
        for tenant, vni in (each for gsc in running for each in _vnis(gsc)):
            for number in _numbers(vni):
                self._owners[number].add(tenant)

    @cached_property
    def _hosts(self) -> dict[str, set[Place]]:
        found: dict[str, set[Place]] = defaultdict(set)
        for attached in self._attached.values():
            for port in attached.ports.values():
                found[port.peer].update(attached.gateways(port))
        return dict(found)

    def places(self, switch: str, port: Port) -> Collection[Place]:
        """Those of whatever is on a port of another network. A host may be renamed, or cabled elsewhere."""
        attached = self._attached.get(switch)
        here = attached.ports.get(port.name) if attached else None
        if attached and here and (here.peer == port.peer or port.peer not in self._hosts):
            return attached.gateways(here)
        return self._hosts.get(port.peer, ())

    def joins(self, tenant: str, other: str) -> bool:
        return (tenant, other) in self._imports

    def excess(self, gsc: Gsc, *, underlay: bool) -> Excess:
        """Being in the underlay counts only with `underlay`."""
        found, attached, own = Excess(), Attached(gsc), self._attached.get(gsc.name)
        if gsc.state in ABSENT:
            return found
        for vrf in gsc.vrfs:
            if self._vnis.get(vrf.name, vrf.vni.id) != vrf.vni.id or self._is_taken(vrf.vni, vrf.name):
                found.vrfs.add(vrf.name)
            found.imports |= {(vrf.name, other) for other in vrf.imports} - self._imports
        users = {vlan.id: vlan.vrf for vlan in own.gsc.vlans} if own else {}
        macs = {tunnel.gateway_mac for tunnel in (gsc.tunnel, own.gsc.tunnel if own else None) if tunnel}
        found.vlans.update(vlan.id for vlan in gsc.vlans if vlan.vni and len(macs) > 1)
        for vlan in gsc.vlans:
            is_handed_over = users.get(vlan.id, vlan.vrf) != vlan.vrf
            if vlan.vrf in found.vrfs or is_handed_over or (vlan.vni and self._is_taken(vlan.vni, vlan.vrf)):
                found.vlans.add(vlan.id)
        lost = {vlan.name for vlan in gsc.vlans if vlan.id in found.vlans}
        for port in attached.ports.values():
            allowed = self.places(gsc.name, port)
            if places := {
                place
                for place, gateway in attached.gateways(port).items()
                if (place not in allowed and (underlay or place.tenant))
                or place.tenant in found.vrfs
                or gateway.name in lost
            }:
                found.places[port] = places
        if own:
            found.filters = dict(_tighter(attached, own))
            in_use = {place.tenant for port in attached.ports.values() for place in attached.gateways(port)}
            discards = (r for r in own.gsc.static_routes if r.vrf and r.vrf in in_use and not r.next_hops)
            found.missing_discards = [route for route in discards if route not in gsc.static_routes]
            found.missing_denials = dict(self._denials(gsc, own.gsc)) if self._discarded else {}
        return found

    def _denials(self, gsc: Gsc, own: Gsc) -> Iterator[tuple[str, list[PrefixRule]]]:
        denying = {term.prefixes for policy in own.policies for term in policy.terms if term.action == "deny"}
        lists = {each.name: each.rules for each in gsc.prefix_lists if each.name in denying}
        for each in (each for each in own.prefix_lists if each.name in lists):
            if rules := [r for r in each.rules if r.prefix in self._discarded and r not in lists[each.name]]:
                yield each.name, rules

    def _is_taken(self, vni: Vni, tenant: str) -> bool:
        return any(tenant not in self._owners.get(number, (tenant,)) for number in _numbers(vni))


class Separation:
    def __init__(self, before: Mapping[str, Gsc], after: Mapping[str, Gsc]) -> None:
        self._gscs = before, after
        applies = any(gsc.vrfs or gsc.acls for side in self._gscs for gsc in side.values())
        self._moving = [n for n in {**before, **after} if before.get(n) != after.get(n)] if applies else []
        self._known: dict[tuple[str, int], tuple[Gsc, Excess]] = {}

    @cached_property
    def ends(self) -> tuple[Allowance, Allowance]:
        return Allowance(self._gscs[0]), Allowance(self._gscs[1])

    @cached_property
    def _underlay(self) -> bool:
        """Racks and peers may come and go in any order, unless ACLs change or hosts cross to a tenant."""
        for side, other in zip(self._gscs, reversed(self.ends), strict=True):
            for name in filter(side.__contains__, self._moving):
                excess = other.excess(side[name], underlay=False)
                then = (place for port in excess.places for place in other.places(name, port))
                if excess.filters or any(not place.tenant for place in then):
                    return True
        return False

    def leaving(self, gscs: Mapping[str, Gsc]) -> dict[str, Excess]:
        """What these switches allow, and the new network does not."""
        return self._beyond(1, gscs)

    def joining(self, gscs: Mapping[str, Gsc]) -> dict[str, Excess]:
        """What these switches allow, and the old network did not."""
        return self._beyond(0, gscs)

    def _beyond(self, end: int, gscs: Mapping[str, Gsc]) -> dict[str, Excess]:
        found = {}
        for name in filter(gscs.__contains__, self._moving):
            known = self._known.get((name, end))
            if known is None or known[0] is not gscs[name]:
                excess = self.ends[end].excess(gscs[name], underlay=self._underlay)
                known = self._known[name, end] = gscs[name], excess
            if known[1]:
                found[name] = known[1]
        return found

    def breach(self, states: Collection[Mapping[str, Gsc]], dead: Collection[str] = ()) -> str:
        """Why some mix of the switches of these states is within neither network. Empty if none is."""

        def first(found: Iterable[dict[str, Excess]]) -> str:
            each = ((name, excess) for some in found for name, excess in some.items() if name not in dead)
            return next((f"{name} {next(iter(excess))}" for name, excess in each), "")

        old = first(map(self.leaving, states))
        new = old and first(map(self.joining, states))
        return new and f"{old}, which is to end, while {new}, which is new"


@lru_cache(maxsize=1024)
def permits_more(acl: Acl, other: Acl) -> bool:
    return acl.rules != other.rules and beyond(acl, other) is not None


def bound(gsc: Gsc, interface: Gateway, direction: str) -> Acl:
    name = getattr(interface, direction)
    return next((acl for acl in gsc.acls if acl.name == name), NO_FILTER)


def _tighter(attached: Attached, other: Attached) -> Iterator[tuple[Binding, Acl]]:
    """The ACLs of `other` that drop something which `attached` lets pass at the same point."""
    if not other.gsc.acls:
        return
    vlans = {(vlan.vrf, vlan.vni and vlan.vni.id): vlan for vlan in other.gsc.vlans}
    keyed = (((vlan.vrf, vlan.vni and vlan.vni.id), vlan) for vlan in attached.gsc.vlans)
    pairs: list[tuple[Gateway, Gateway]] = [(vlan, vlans[key]) for key, vlan in keyed if key in vlans]
    for name in attached.ports.keys() & other.ports.keys():
        ours, theirs = (side.gateways(side.ports[name]) for side in (attached, other))
        if shared := ours.keys() & theirs.keys():
            pairs.append((attached.link(attached.ports[name]), other.link(other.ports[name])))
            pairs += ((ours[place], theirs[place]) for place in shared)
    for own, counterpart in sorted(set(pairs), key=lambda pair: pair[0].name):
        for direction in ("acl_in", "acl_out"):
            acl = bound(other.gsc, counterpart, direction)
            if permits_more(bound(attached.gsc, own, direction), acl):
                yield (own.name, direction), acl


def _vnis(gsc: Gsc) -> Iterator[tuple[str, Vni]]:
    yield from ((vrf.name, vrf.vni) for vrf in gsc.vrfs)
    yield from ((vlan.vrf, vlan.vni) for vlan in gsc.vlans if vlan.vni)


def _numbers(vni: Vni) -> tuple[int | str, ...]:
    return vni.id, *vni.import_targets, *vni.export_targets
