"""The configs between two versions of the tenants: with what the change takes away gone, and nothing new."""

from collections.abc import Collection, Iterator, Mapping
from ipaddress import ip_interface
from itertools import count
from typing import Any, TypeVar

from msgspec.structs import replace

from netwright_compiler.drain import drained_ports
from netwright_compiler.gsc import Acl, Gsc, Lag, Port, Subinterface, Vlan, Vni, Vrf
from netwright_compiler.gsc.interfaces import interfaces
from netwright_controller.planning.common_acl import common_acl
from netwright_controller.planning.plan import NoSafeOrder
from netwright_controller.planning.variants import equivalent, interface_of, without_unused_groups
from netwright_twin.transitions import Attached, Excess, Separation, bound

Link = TypeVar("Link", Port, Lag)
Filtered = TypeVar("Filtered", Port, Lag, Vlan, Subinterface)
_DIRECTIONS = ("acl_in", "acl_out")


def withdrawals(running: Mapping[str, Gsc], wanted: Mapping[str, Gsc]) -> dict[str, Gsc]:
    """What switches must run before any gets its new config. Nothing if a change only gives or takes."""
    separation, found = Separation(running, wanted), {}
    leaving = separation.leaving(running)
    if leaving and (separation.joining(wanted) or _reconnects(leaving, running, wanted)):
        found = {name: _withdrawn(running[name], wanted[name], excess) for name, excess in leaving.items()}
    for name, gsc in _with_both_targets({**running, **found}, wanted):
        found[name] = gsc
    return {name: wanted[name] if equivalent(gsc, wanted[name]) else gsc for name, gsc in found.items()}


def _reconnects(switches: Collection[str], running: Mapping[str, Gsc], wanted: Mapping[str, Gsc]) -> bool:
    """Whether a neighbor undrains one of the switches. After a quarantine, only that drain kept it apart."""
    neighbors = {port.peer for name in switches for port in running[name].ports} & running.keys()
    for name in neighbors:
        undrained = drained_ports(running[name]) - drained_ports(wanted[name])
        if any(port.peer in switches and interface_of(port) in undrained for port in running[name].ports):
            return True
    return False


def refuse_stuck_moves(running: Mapping[str, Gsc], wanted: Mapping[str, Gsc], out: Collection[str]) -> None:
    """A switch in quarantine keeps its hosts in their old tenants, so they may join no other."""
    if not out:
        return
    separation = Separation(running, wanted)
    joining = {port.peer for excess in separation.joining(wanted).values() for port in excess.places}
    for name, excess in separation.leaving({name: running[name] for name in out if name in running}).items():
        cabled = {port.peer for port in wanted[name].ports} if name in wanted else set()
        for host in sorted(joining.intersection(cabled, (port.peer for port in excess.places))):
            raise NoSafeOrder(
                f"{host} would be in two tenants, since {name} is in quarantine and keeps it in its old one",
                help=f"move it once {name} is back, or unplug {name} and decommission it in the intent",
            )


def _withdrawn(old: Gsc, new: Gsc, excess: Excess) -> Gsc:
    gsc = _without_idle_parts(_without_places(old, excess), new, excess)
    vrfs = {"", *(vrf.name for vrf in gsc.vrfs)}
    routes = tuple(each for each in (*old.static_routes, *excess.missing_discards) if each.vrf in vrfs)
    lists = (
        replace(each, rules=(*each.rules, *excess.missing_denials.get(each.name, ())))
        for each in gsc.prefix_lists
    )
    gsc = _with_filters(replace(gsc, static_routes=routes, prefix_lists=tuple(lists)), excess)
    if (bgp := gsc.bgp) is None:
        return gsc
    names = {each.name for each in interfaces(gsc) if each.addresses or each.unnumbered}
    gone = _subnets(old) - _subnets(gsc)
    bgp = replace(
        bgp,
        neighbors=tuple(each for each in bgp.neighbors if each.vrf in vrfs and each.port in (*names, "")),
        origins=tuple(
            each for each in bgp.origins if each.vrf in vrfs and (each.vrf, each.prefix) not in gone
        ),
        aggregates=tuple(each for each in bgp.aggregates if each.vrf in vrfs),
        listen_ranges=tuple(each for each in bgp.listen_ranges if each.vrf in vrfs),
    )
    return without_unused_groups(replace(gsc, bgp=bgp))


def _subnets(gsc: Gsc) -> set[tuple[str, str]]:
    in_vrfs = (each for each in interfaces(gsc) if each.vrf)
    return {(each.vrf, str(ip_interface(own).network)) for each in in_vrfs for own in each.addresses}


def _without_places(gsc: Gsc, excess: Excess) -> Gsc:
    """A port that is left in no subnet is shut, as the compiler leaves it."""
    attached, tags, emptied = Attached(gsc), dict[str, set[int]](), set[str]()
    for port, places in excess.places.items():
        name = attached.link(port).name
        tags.setdefault(name, set()).update(place.tag for place in places)
        if places >= attached.gateways(port).keys():
            emptied.add(name)

    def narrowed(link: Link) -> Link:
        if not (lost := tags.get(link.name)):
            return link
        untagged = {"vlan": 0, "addresses": (), "unnumbered": False, "vrf": ""} if 0 in lost else {}
        return replace(link, tagged=tuple(tag for tag in link.tagged if tag not in lost), **untagged)

    ports = (
        replace(narrowed(port), enabled=False, lag=0, acl_in="", acl_out="")
        if attached.link(port).name in emptied
        else narrowed(port)
        for port in gsc.ports
    )
    return replace(
        gsc,
        ports=tuple(ports),
        lags=tuple(narrowed(lag) for lag in gsc.lags if lag.name not in emptied),
        subinterfaces=tuple(each for each in gsc.subinterfaces if each.tag not in tags.get(each.parent, ())),
    )


def _without_idle_parts(gsc: Gsc, new: Gsc, excess: Excess) -> Gsc:
    """A VLAN or a VRF goes once nothing uses it, unless the new config has it too."""
    attached = Attached(gsc)
    used = [gateway for port in attached.ports.values() for gateway in attached.gateways(port).values()]
    lasting = {*map(_identity, new.vlans), *(_identity(each) for each in used if isinstance(each, Vlan))}
    vlans = tuple(v for v in gsc.vlans if v.id not in excess.vlans and (not v.vrf or _identity(v) in lasting))

    def imports(vrf: Vrf) -> tuple[str, ...]:
        return tuple(n for n in vrf.imports if n not in excess.vrfs and (vrf.name, n) not in excess.imports)

    names = {*(each.vrf for each in used), *(vrf.name for vrf in new.vrfs)} - excess.vrfs
    names |= {other for vrf in gsc.vrfs if vrf.name in names for other in imports(vrf)}
    vrfs = tuple(
        replace(vrf, imports=tuple(other for other in imports(vrf) if other in names))
        for vrf in gsc.vrfs
        if vrf.name in names
    )
    return replace(gsc, vlans=vlans, vrfs=vrfs, tunnel=gsc.tunnel if vrfs else None)


def _identity(vlan: Vlan) -> tuple[int, str, int]:
    return vlan.id, vlan.vrf, vlan.vni.id if vlan.vni else 0


def _with_filters(gsc: Gsc, excess: Excess) -> Gsc:
    """Each interface lets pass only what both its old ACL and its new one do."""
    if not (gsc.acls or excess.filters):
        return gsc
    acls: dict[str, Acl] = {}

    def filtered(interface: Filtered) -> Filtered:
        names = {}
        for direction in _DIRECTIONS:
            acl = bound(gsc, interface, direction)
            if tighter := excess.filters.get((interface.name, direction)):
                acl = common_acl(acl, tighter)
            if acl.name:
                names[direction] = _added(acl, acls)
        return replace(interface, **names) if names else interface

    fields: dict[str, Any] = {
        name: tuple(map(filtered, getattr(gsc, name))) for name in ("ports", "lags", "vlans", "subinterfaces")
    }
    return replace(gsc, acls=tuple(acls.values()), **fields)


def _added(acl: Acl, acls: dict[str, Acl]) -> str:
    """Two interfaces that shared an ACL may need different ones for a while."""
    names = (f"{acl.name[:34]}-{number}" if number > 1 else acl.name for number in count(1))
    return next(name for name in names if acls.setdefault(name, replace(acl, name=name)).rules == acl.rules)


def _with_both_targets(state: Mapping[str, Gsc], wanted: Mapping[str, Gsc]) -> Iterator[tuple[str, Gsc]]:
    """While a VNI's route targets change, its routes carry both the old and the new, and either will do."""
    vnis = [vrf.vni for gsc in wanted.values() for vrf in gsc.vrfs]
    coming = {
        vni.id: vni for vni in (*vnis, *(vlan.vni for gsc in wanted.values() for vlan in gsc.vlans)) if vni
    }

    def widened(old: Vni) -> Vni:
        new = coming.get(old.id, old)
        imported = tuple(dict.fromkeys((*old.import_targets, *new.import_targets)))
        exported = tuple(dict.fromkeys((*old.export_targets, *new.export_targets)))
        return replace(old, import_targets=imported, export_targets=exported)

    for name, gsc in state.items() if coming else ():
        vrfs = tuple(replace(vrf, vni=widened(vrf.vni)) for vrf in gsc.vrfs)
        vlans = tuple(replace(vlan, vni=vlan.vni and widened(vlan.vni)) for vlan in gsc.vlans)
        if (vrfs, vlans) != (gsc.vrfs, gsc.vlans):
            yield name, replace(gsc, vrfs=vrfs, vlans=vlans)
