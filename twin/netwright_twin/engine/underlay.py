"""The part of a GSC that is in no tenant. The rest is for `netwright_twin.overlay` to model."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import BETWEEN_SWITCHES, Gsc, Lag, Port
from netwright_compiler.gsc.interfaces import member_ports


def underlay_of(gsc: Gsc) -> Gsc:
    """Without the tunnel, the tenants' VRFs, and the ports that serve only those.

    A subinterface that is left becomes a port of its own, so that the engine can treat all links alike.
    """
    if not (gsc.vrfs or gsc.tunnel or gsc.subinterfaces):
        return gsc
    tenants = {vrf.name for vrf in gsc.vrfs}
    if what := next(_unmodelled(gsc, tenants), ""):
        raise BadInput("not-modelled", f"the twin does not model {what}, which {gsc.name} has")

    def outside(parts: Iterable[Any]) -> tuple[Any, ...]:
        return tuple([each for each in parts if each.vrf not in tenants])

    vlans = {vlan.id for vlan in outside(gsc.vlans)}
    linked = {port.lag for port in gsc.ports if port.kind in BETWEEN_SWITCHES}

    def in_use(each: Port | Lag) -> bool:
        routed = each.vrf not in tenants and bool(each.addresses or each.unnumbered)
        return routed or not vlans.isdisjoint([each.vlan, *each.tagged])

    lags = {lag.id: lag for lag in gsc.lags if lag.id in linked or in_use(lag)}
    ports = [p for p in gsc.ports if p.kind in BETWEEN_SWITCHES or p.lag in lags or in_use(p)]
    for each in outside(gsc.subinterfaces):
        for port in member_ports(gsc, each)[:1]:
            own = {"addresses": each.addresses, "mtu": each.mtu, "vrf": each.vrf}
            ports.append(replace(port, name=each.name, lag=0, **own))
    bgp = gsc.bgp and replace(
        gsc.bgp,
        neighbors=outside(gsc.bgp.neighbors),
        origins=outside(gsc.bgp.origins),
        aggregates=outside(gsc.bgp.aggregates),
        listen_ranges=outside(gsc.bgp.listen_ranges),
    )
    return replace(
        gsc,
        ports=tuple(ports),
        lags=tuple(lags.values()),
        vlans=outside(gsc.vlans),
        static_routes=outside(gsc.static_routes),
        bgp=bgp,
        subinterfaces=(),
        vrfs=(),
        tunnel=None,
    )


def cable_of(port: str) -> str:
    """The port whose cable carries a port of `underlay_of`, which may stand for a subinterface."""
    return port.partition(".")[0]


def _unmodelled(gsc: Gsc, tenants: set[str]) -> Iterator[str]:
    vlans = {vlan.id for vlan in gsc.vlans if vlan.vrf in tenants}
    parents = {each.parent for each in gsc.subinterfaces}
    lags = {lag.id: lag for lag in gsc.lags}
    for each in (lags.get(port.lag, port) for port in gsc.ports if port.kind in BETWEEN_SWITCHES):
        if each.vrf in tenants or each.name in parents or not vlans.isdisjoint([each.vlan, *each.tagged]):
            yield "a tenant or a subinterface on a link between switches"
        if each.acl_in or each.acl_out:
            yield "an ACL on a link that carries tunnels"
