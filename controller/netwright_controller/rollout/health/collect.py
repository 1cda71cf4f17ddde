"""Asks a switch for its sessions, ports and routes, and translates port names to the GSC's."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from netwright_compiler.gsc import Gsc
from netwright_controller.rollout.devices import Switches
from netwright_controller.rollout.health.checks import OperState, all_up, seen_down
from netwright_twin.engine import Failures, Network
from netwright_vendors.api.device import Device, DeviceError, PortState
from netwright_vendors.api.port_names import port_names

T = TypeVar("T")


def observe(switches: Switches, gsc: Gsc, *, routes: bool) -> OperState:
    native = port_names(gsc, switches.platform(gsc.name).name)
    names = {theirs: ours for ours, theirs in native.items()}

    def look(device: Device) -> OperState:
        seen = OperState()
        if gsc.bgp and (sessions := if_supported(device.sessions, "sessions", seen.unsupported)) is not None:
            seen.established = frozenset(names.get(s.peer, s.peer) for s in sessions if s.established)
            seen.bfd = {names.get(s.peer, s.peer): s.bfd_up for s in sessions if s.bfd_up is not None}
        if gsc.ports and (ports := if_supported(device.ports, "interfaces", seen.unsupported)) is not None:
            seen.ports = {names[name]: state for name, state in ports.items() if name in names}
        routed = routes and (gsc.bgp or gsc.openr or gsc.dsf)
        if routed and (table := if_supported(device.routes, "routes", seen.unsupported)) is not None:
            ours = {hops: frozenset(names.get(hop, hop) for hop in hops) for hops in set(table.values())}
            seen.routes = {prefix: ours[hops] for prefix, hops in table.items()}
        if not (gsc.bgp or gsc.ports):
            device.identity()
        return seen

    return switches.ask(gsc.name, look)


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
