"""Asks a switch for its sessions, ports and routes, and translates port names to the GSC's."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar, cast

from netwright_compiler.gsc import Gsc
from netwright_controller.rollout.devices import Switches, read_ports
from netwright_controller.rollout.health.checks import all_up, seen_down
from netwright_controller.rollout.health.state import OperState
from netwright_twin.engine import Failures, Network
from netwright_vendors.api.device import Device, DeviceError, PortState, TenantDevice
from netwright_vendors.api.port_names import interface_names

T = TypeVar("T")


def observe(switches: Switches, gsc: Gsc, *, routes: bool) -> OperState:
    native = interface_names(gsc, switches.platform(gsc.name).name)
    names = {theirs: ours for ours, theirs in native.items()}

    def look(device: Device) -> OperState:
        seen = OperState()
        if gsc.bgp and (sessions := if_supported(device.sessions, "sessions", seen.unsupported)) is not None:
            seen.established = frozenset(names.get(s.peer, s.peer) for s in sessions if s.established)
            seen.bfd = {names.get(s.peer, s.peer): s.bfd_up for s in sessions if s.bfd_up is not None}
            lacking = (s.peer for s in sessions if s.established and s.evpn_up is False)
            seen.without_evpn = frozenset(names.get(peer, peer) for peer in lacking)
        if gsc.ports:
            seen.ports = if_supported(lambda: read_ports(device, gsc, names), "interfaces", seen.unsupported)
        routed = routes and (gsc.bgp or gsc.openr or gsc.dsf)
        if routed and (table := if_supported(device.routes, "routes", seen.unsupported)) is not None:
            ours = {hops: frozenset(names.get(hop, hop) for hop in hops) for hops in set(table.values())}
            seen.routes = {prefix: ours[hops] for prefix, hops in table.items()}
        _observe_tenants(cast(TenantDevice, device), gsc, names, seen, routes=routes)
        if not (gsc.bgp or gsc.ports):
            device.identity()
        return seen

    return switches.ask(gsc.name, look)


def _observe_tenants(
    device: TenantDevice, gsc: Gsc, names: Mapping[str, str], seen: OperState, *, routes: bool
) -> None:
    """Asks only for what the GSC has. The driver may lack any of the getters."""

    def reports(getter: str, check: str) -> bool:
        if not hasattr(device, getter):
            seen.unsupported.add(check)
        return check not in seen.unsupported

    peers = (
        [each.vrf for part in (gsc.bgp.neighbors, gsc.bgp.listen_ranges) for each in part] if gsc.bgp else []
    )
    if any(peers) and reports("vrf_sessions", "vrf-sessions"):
        found = if_supported(device.vrf_sessions, "vrf-sessions", seen.unsupported)
        up = ((vrf, s.peer) for vrf, sessions in (found or {}).items() for s in sessions if s.established)
        seen.vrf_sessions = None if found is None else frozenset((vrf, names.get(n, n)) for vrf, n in up)
    if gsc.lags and reports("bonds", "bonds"):
        bonds = if_supported(device.bonds, "bonds", seen.unsupported)
        members = (names.get(port, port) for ports in (bonds or {}).values() for port in ports)
        seen.bonded = None if bonds is None else frozenset(members)
    if routes and gsc.vrfs and reports("vrf_routes", "vrf-routes"):
        seen.vrf_routes = if_supported(device.vrf_routes, "vrf-routes", seen.unsupported)
    if routes and gsc.vrfs and reports("tunnels", "tunnels"):
        tunnels = if_supported(device.tunnels, "tunnels", seen.unsupported)
        seen.tunnels = None if tunnels is None else dict(tunnels)


def survey(
    switches: Switches,
    gscs: Iterable[Gsc],
    predict: Callable[[], Network],
    tick: Callable[[], None] | None = None,
    counters: dict[str, Mapping[str, PortState]] | None = None,
) -> tuple[Failures, dict[str, str]]:
    """What is down although it should be up, and the error of each switch that did not answer.

    The twin is asked only if something is down. `counters` is given each switch's ports.
    """
    asked = {gsc.name: gsc for gsc in gscs}

    def look(switch: str) -> OperState | None:
        seen = observe(switches, asked[switch], routes=False)
        if counters is not None:
            counters[switch] = seen.ports or {}
        return None if all_up(asked[switch], seen) else seen

    found, errors = switches.each("surveying", asked, look, tick)
    troubled = {switch: seen for switch, seen in found.items() if seen}
    down = seen_down(predict(), troubled) if troubled else Failures()
    silent = {switch: error.message for switch, error in errors.items()}
    return Failures(frozenset(silent), down.links, down.sessions), silent


def if_supported(getter: Callable[[], T], check: str, unsupported: set[str]) -> T | None:
    try:
        return getter()
    except DeviceError as error:
        if error.failure != "unsupported":
            raise
    unsupported.add(check)
    return None
