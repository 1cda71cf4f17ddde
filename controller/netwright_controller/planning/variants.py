"""GSCs between a switch's old one and its new one, for changes that take more than one step."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from netwright_compiler.gsc import Bgp, Confederation, Gsc, Port, StaticRoute, managed_switch, management_peer
from netwright_compiler.gsc.interfaces import Interface, connected, interfaces

POLICY_FIELDS = ("policies", "prefix_lists", "community_lists", "as_path_lists")
Named = TypeVar("Named", bound=Any)  # any struct with a `name`
_NAME = attrgetter("name")
_MODE = attrgetter("split", "speed")


def all_fields_but(struct: type[Struct], names: str) -> "attrgetter[tuple[object, ...]]":
    """Callers list the fields that they know to be harmless, so a new field is never taken for one."""
    return attrgetter(*(field for field in struct.__struct_fields__ if field not in names.split()))


def interface_of(port: Port) -> str:
    """The name of the interface that holds a port's addresses and sessions: its LAG, its VLAN, or itself."""
    return f"lag{port.lag}" if port.lag else f"vlan{port.vlan}" if port.vlan else port.name


def with_ports_from(base: Gsc, source: Gsc, ports: Collection[str]) -> Gsc:
    """`base`, with these ports, their LAGs, sessions and static next hops as `source` has or lacks them."""
    if not ports:
        return base
    taken = [port for port in source.ports if port.name in ports]
    # A cage has one breakout mode, so a port in another mode displaces all that shared its cage.
    modes = {port.cage: _MODE(port) for port in taken}
    kept = [p for p in base.ports if p.name not in ports and modes.get(p.cage, _MODE(p)) == _MODE(p)]
    lags = {interface_of(p) for p in (*base.ports, *taken) if p.lag and p.name in ports}
    # A LAG that `source` lacks stays for as long as it has members.
    lags -= {interface_of(p) for p in kept} - {lag.name for lag in source.lags}
    moved = {*ports, *lags}
    moved |= {each.name for each in (*base.subinterfaces, *source.subinterfaces) if each.parent in moved}
    dropped = moved | {port.name for port in base.ports} - {port.name for port in kept}
    merged = replace(
        base,
        ports=tuple(sorted((*kept, *taken), key=lambda port: (port.cage, port.lane))),
        roce=base.roce or (source.roce if any(port.lossless for port in taken) else None),
        lags=(*(g for g in base.lags if g.name not in moved), *(g for g in source.lags if g.name in moved)),
        subinterfaces=(
            *(each for each in base.subinterfaces if dropped.isdisjoint((each.parent, each.name))),
            *(each for each in source.subinterfaces if each.name in moved),
        ),
        static_routes=_static_routes(base, source, dropped, moved),
    )
    if base.openr:
        adjacencies = [a for a in base.openr.adjacencies if a.port not in dropped]
        adjacencies += [a for a in (source.openr.adjacencies if source.openr else ()) if a.port in moved]
        areas = tuple(dict.fromkeys((*base.openr.areas, *(a.area for a in adjacencies))))
        merged = replace(merged, openr=replace(base.openr, areas=areas, adjacencies=tuple(adjacencies)))
    return _with_sessions_from(merged, base.bgp, source, dropped, moved) if base.bgp else merged


def _static_routes(base: Gsc, source: Gsc, dropped: set[str], moved: set[str]) -> tuple[StaticRoute, ...]:
    # A route that is left without next hops is withdrawn, and must not turn into a discard.
    hops = {(route.vrf, route.prefix): list[str]() for route in base.static_routes if not route.next_hops}
    for gsc, names, on_them in ((base, dropped, False), (source, moved, True)):
        for route, hop, interface in next_hops(gsc):
            if (interface in names) == on_them:
                hops.setdefault((route.vrf, route.prefix), []).append(hop)
    return tuple(StaticRoute(prefix, tuple(dict.fromkeys(each)), vrf) for (vrf, prefix), each in hops.items())


def next_hops(gsc: Gsc) -> Iterator[tuple[StaticRoute, str, str]]:
    """Each static route and next hop, with the name of the interface that the hop is on, if any."""
    found: dict[tuple[str, str], Interface | None] = {}
    for route in gsc.static_routes:
        for hop in route.next_hops:
            if (key := (route.vrf, hop)) not in found:
                found[key] = connected((each for each in interfaces(gsc) if each.vrf == route.vrf), hop)
            yield route, hop, interface.name if (interface := found[key]) else ""


def _with_sessions_from(gsc: Gsc, bgp: Bgp, source: Gsc, dropped: set[str], moved: set[str]) -> Gsc:
    given = source.bgp or replace(bgp, neighbors=())
    taken = [neighbor for neighbor in given.neighbors if neighbor.port in moved]
    neighbors = (*(neighbor for neighbor in bgp.neighbors if neighbor.port not in dropped), *taken)
    in_use = {each.group for each in neighbors} | {each.group for each in bgp.listen_ranges}
    groups = tuple(group for group in _including(bgp.groups, given.groups, in_use) if group.name in in_use)
    bound = {name for user in groups for name in (user.import_policy, user.export_policy)}
    bound.update(name for user in taken for name in (user.import_policy, user.export_policy))
    policies = _including(gsc.policies, source.policies, bound)
    terms = [term for policy in policies for term in policy.terms]
    confederation = bgp.confederation
    if confederation and given.confederation:
        members = {*confederation.members, *({n.asn for n in taken} & set(given.confederation.members))}
        confederation = Confederation(confederation.id, tuple(sorted(members)))
    return replace(
        gsc,
        bgp=replace(bgp, groups=groups, neighbors=neighbors, confederation=confederation),
        policies=policies,
        prefix_lists=_including(gsc.prefix_lists, source.prefix_lists, {t.prefixes for t in terms}),
        community_lists=_including(
            gsc.community_lists, source.community_lists, {t.communities for t in terms}
        ),
        as_path_lists=_including(gsc.as_path_lists, source.as_path_lists, {t.as_paths for t in terms}),
    )


def without_unused_groups(gsc: Gsc) -> Gsc:
    return _with_sessions_from(gsc, gsc.bgp, gsc, set(), set()) if gsc.bgp else gsc


def _including(own: tuple[Named, ...], offered: Iterable[Named], needed: set[str]) -> tuple[Named, ...]:
    missing = needed - {item.name for item in own}
    return (*own, *(item for item in offered if item.name in missing))


def equivalent(one: Gsc, other: Gsc) -> bool:
    """Equal but for the order of the collections whose order means nothing."""
    return one == other or _sorted(one) == _sorted(other)


def _sorted(gsc: Gsc) -> object:
    bgp, openr = gsc.bgp, gsc.openr
    if bgp:
        neighbors = tuple(sorted(bgp.neighbors, key=lambda neighbor: (neighbor.port, neighbor.address)))
        bgp = replace(bgp, groups=tuple(sorted(bgp.groups, key=_NAME)), neighbors=neighbors)
    if openr:
        openr = replace(openr, adjacencies=tuple(sorted(openr.adjacencies, key=lambda a: a.port)))
    fields = ("ports", "lags", "subinterfaces", "acls", *POLICY_FIELDS)
    named = {field: sorted(getattr(gsc, field), key=_NAME) for field in fields}
    routes = sorted((route.vrf, route.prefix, sorted(route.next_hops)) for route in gsc.static_routes)
    return replace(gsc, bgp=bgp, openr=openr, static_routes=routes, **named)


def retired(gsc: Gsc) -> Gsc:
    """What a removed switch is left with: enough to be reached, and nothing that forwards."""
    return replace(
        Gsc(gsc.name, gsc.role, gsc.platform, gsc.hardware),
        state="decommissioned",
        serial=gsc.serial,
        release=gsc.release,
        management=gsc.management,
        snippets=gsc.snippets,
        unmanaged=gsc.unmanaged,
    )


def with_group_names(gsc: Gsc, names: Mapping[str, str]) -> Gsc:
    if not names or gsc.bgp is None:
        return gsc
    groups = tuple(replace(g, name=names.get(g.name, g.name)) for g in gsc.bgp.groups)
    neighbors = tuple(replace(n, group=names.get(n.group, n.group)) for n in gsc.bgp.neighbors)
    ranges = tuple(replace(r, group=names.get(r.group, r.group)) for r in gsc.bgp.listen_ranges)
    return replace(gsc, bgp=replace(gsc.bgp, groups=groups, neighbors=neighbors, listen_ranges=ranges))


def with_switch_names(gsc: Gsc, names: Mapping[str, str]) -> Gsc:
    def peer(port: Port) -> str:
        managed = managed_switch(port)
        return management_peer(names.get(managed, managed)) if managed else names.get(port.peer, port.peer)

    ports = tuple(p if (name := peer(p)) == p.peer else replace(p, peer=name) for p in gsc.ports)
    dsf = gsc.dsf
    if dsf:
        dsf = replace(dsf, nodes=tuple(replace(n, name=names.get(n.name, n.name)) for n in dsf.nodes))
    return replace(gsc, name=names.get(gsc.name, gsc.name), ports=ports, dsf=dsf)
