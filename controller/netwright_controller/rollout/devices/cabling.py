"""Compares the cabling plan with what LLDP sees."""

from collections.abc import Iterator, Mapping
from typing import Literal

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Gsc, managed_switch
from netwright_controller.planning import in_service
from netwright_controller.rollout.devices.switches import Switches
from netwright_twin.report import Result
from netwright_vendors.api.device import LldpNeighbor
from netwright_vendors.api.port_names import port_names

End = tuple[str, str]  # a switch, and its own name for a port


class CableFault(Frozen, omit_defaults=False):
    kind: Literal["swapped", "miscabled", "missing", "unplanned"]
    switch: str
    ports: tuple[str, ...]
    detail: str


class Cabling(Frozen, omit_defaults=False):
    result: Result
    cables: int  # that LLDP confirmed
    faults: tuple[CableFault, ...]
    unchecked: dict[str, str]  # why, for each switch


def check_cabling(switches: Switches, running: Mapping[str, Gsc]) -> Cabling:
    live = {name: gsc for name, gsc in running.items() if in_service(gsc)}
    with_lldp = {name: gsc for name, gsc in live.items() if gsc.management.lldp}
    heard, errors = switches.each("reading LLDP", with_lldp, lambda s: switches.ask(s, lambda d: d.lldp()))
    unchecked = {name: "LLDP is off" for name in live if name not in with_lldp}
    unchecked |= {name: error.message for name, error in errors.items()}

    native = {name: port_names(gsc, switches.platform(name).name) for name, gsc in with_lldp.items()}
    planned = {
        (name, native[name][port.name]): (port.peer, native[port.peer][port.peer_port])
        for name, gsc in with_lldp.items()
        for port in gsc.ports
        if port.enabled and port.peer_port in native.get(port.peer, ())
    }
    planned = {near: far for near, far in planned.items() if planned.get(far) == near}
    seen = {
        (name, port): far
        for name, neighbors in heard.items()
        for port, neighbor in neighbors.items()
        # Management ports, hosts and switches that are not ours are no part of the plan.
        if (far := far_end(neighbor))[0] in with_lldp or (name, port) in planned
        if port in native[name].values() or far in planned
    }
    managed = {
        (name, native[name][port.name]): switch
        for name, gsc in with_lldp.items()
        for port in gsc.ports
        if (switch := managed_switch(port))
    }
    # Many switches send no LLDP from their management port, so silence there is no fault.
    to_management = {near: seen.pop(near) for near in managed if near in seen}
    asked = {near: far for near, far in planned.items() if near[0] in heard}
    faults = (*_faults(asked, seen), *_management_faults(managed, to_management))
    confirmed = {frozenset((near, far)) for near, far in asked.items() if seen.get(near) == far}
    result: Result = "pass" if confirmed and not unchecked else "not-run"
    return Cabling("fail" if faults else result, len(confirmed), faults, unchecked)


def _management_faults(planned: Mapping[End, str], seen: Mapping[End, End]) -> Iterator[CableFault]:
    for near, far in seen.items():
        if far[0] != planned[near]:
            detail = (
                f"{' '.join(near)} leads to {' '.join(far)}, not to the management port of {planned[near]}"
            )
            yield CableFault("miscabled", near[0], (near[1],), detail)


def _faults(planned: Mapping[End, End], seen: Mapping[End, End]) -> Iterator[CableFault]:
    """Each cable is named once, although both of its ends see it."""
    planned_from = {far: near for near, far in planned.items()}
    explained: set[End] = set()
    wrong = {near: far for near, far in seen.items() if planned.get(near) != far}
    for near, far in wrong.items():
        other = planned_from.get(far)
        swapped = other and other[0] == near[0] and near in planned and seen.get(other) == planned[near]
        if other and swapped and near not in explained:
            explained.update((near, other, far, planned[near]))
            detail = f"{near[0]}: the cables in {near[1]} and {other[1]} are swapped"
            yield CableFault("swapped", near[0], (near[1], other[1]), detail)
    for near, far in wrong.items():
        if near not in explained:
            explained.update((near, far))
            meant = (
                f"not to {' '.join(planned[near])}" if near in planned else "and no cable is planned there"
            )
            detail = f"{' '.join(near)} leads to {' '.join(far)}, {meant}"
            yield CableFault("miscabled" if near in planned else "unplanned", near[0], (near[1],), detail)
    for near, far in planned.items():
        if near not in seen and not explained.intersection((near, far)):
            explained.update((near, far))
            yield CableFault(
                "missing", near[0], (near[1],), f"no cable joins {' '.join(near)} to {' '.join(far)}"
            )


def far_end(neighbor: LldpNeighbor) -> End:
    return neighbor.hostname.lower().partition(".")[0], neighbor.port
