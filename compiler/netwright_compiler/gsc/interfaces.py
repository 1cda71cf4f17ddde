"""A GSC seen as interfaces inside routing instances.

An interface is the GSC's own `Port`, `Lag`, `Subinterface` or `Vlan`, or the `Loopback`, so nothing is
copied. Each has `name`, `addresses`, `unnumbered` and `vrf`, and its type is its kind. The `Tunnel` is in no
VRF: it joins the VRFs and the stretched VLANs to those of other switches.
"""

from collections.abc import Collection, Iterable
from ipaddress import ip_address, ip_interface
from typing import Any, ClassVar

from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Gsc, Lag, Port, StaticRoute, Subinterface, Vlan


class Loopback(Frozen):
    addresses: tuple[str, ...]
    name: ClassVar[str] = "loopback0"
    unnumbered: ClassVar[bool] = False
    vrf: ClassVar[str] = ""


Interface = Port | Lag | Vlan | Loopback | Subinterface


def loopback(gsc: Gsc) -> Loopback:
    return Loopback(gsc.loopbacks + gsc.virtual_ips)


def interfaces(gsc: Gsc) -> list[Interface]:
    """The routed interfaces of every instance. A cell port, or a member of a VLAN or a LAG, is not one."""
    ports = [port for port in gsc.ports if not (port.vlan or port.tagged or port.lag or port.kind == "cell")]
    lags = [lag for lag in gsc.lags if not (lag.vlan or lag.tagged)]
    return [*ports, *lags, loopback(gsc), *gsc.vlans, *gsc.subinterfaces]


def tenant_addresses(gsc: Gsc) -> dict[str, str]:
    """Each address that the switch has in a VRF, without its length, and one VRF that has it."""
    held = [(each.vrf, each.addresses) for each in interfaces(gsc) if each.vrf]
    held += [(vrf.name, vrf.loopbacks) for vrf in gsc.vrfs]
    return {address.partition("/")[0]: vrf for vrf, addresses in held for address in addresses}


def static_routes(gsc: Gsc) -> list[StaticRoute]:
    """The static routes of every instance, including the discards that let a prefix be announced."""
    return [*map(StaticRoute, gsc.discards), *gsc.static_routes]


def routing_instances(gsc: Gsc) -> list[str]:
    """The name of each VRF that something is in. The default instance, "", always exists and comes first."""
    bgp = (*gsc.bgp.neighbors, *gsc.bgp.origins, *gsc.bgp.aggregates) if gsc.bgp else ()
    parts: tuple[Any, ...] = (*interfaces(gsc), *gsc.static_routes, *bgp)
    return list(dict.fromkeys(["", *(vrf.name for vrf in gsc.vrfs), *(each.vrf for each in parts)]))


def member_ports(gsc: Gsc, interface: Interface) -> list[Port]:
    """The ports that carry an interface's packets. A loopback has none of its own."""
    if isinstance(interface, Lag):
        return [port for port in gsc.ports if port.lag == interface.id]
    if isinstance(interface, Vlan):
        lags = {lag.id for lag in gsc.lags if interface.id in (lag.vlan, *lag.tagged)}
        return [port for port in gsc.ports if interface.id in (port.vlan, *port.tagged) or port.lag in lags]
    if isinstance(interface, Subinterface):
        return [port for port in gsc.ports if interface.parent in (port.name, f"lag{port.lag}")]
    return [interface] if isinstance(interface, Port) else []


def with_subinterfaces(gsc: Gsc, names: Collection[str]) -> set[str]:
    return {*names, *(each.name for each in gsc.subinterfaces if each.parent in names)}


def connected(candidates: Iterable[Interface], address: str) -> Interface | None:
    """The first of `candidates` that has `address` on one of its subnets."""
    wanted = ip_address(address)
    on_link = (each for each in candidates for own in each.addresses if wanted in ip_interface(own).network)
    return next(on_link, None)


def without_descriptions(gsc: Gsc) -> Gsc:
    """For telling whether two GSCs differ in anything that changes what the switch does."""
    parts = {
        name: tuple([replace(each, description="") for each in getattr(gsc, name)])
        for name in ("ports", "lags", "subinterfaces")
    }
    neighbors = tuple([replace(each, description="") for each in gsc.bgp.neighbors]) if gsc.bgp else ()
    return replace(gsc, bgp=gsc.bgp and replace(gsc.bgp, neighbors=neighbors), **parts)
