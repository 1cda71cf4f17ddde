"""A switch's port counters, with those of its lossless class."""

from collections.abc import Mapping

from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Gsc
from netwright_vendors.api.device import Device, DeviceError, LosslessDevice, LosslessState, PortState

# A switch that answers, but not this question, is healthy for all that is known.
_NO_ANSWER = ("unsupported", "rejected", "bad-reply")


class LosslessTotals(Frozen, omit_defaults=False):
    """Over a switch's lossless ports, since its counters were cleared. None is what could not be read."""

    drops: int | None = None
    watchdog_events: int | None = None
    stormed: tuple[str, ...] = ()  # the ports on which the watchdog is acting now


def read_ports(device: Device, gsc: Gsc, names: Mapping[str, str]) -> dict[str, PortState]:
    """`names` gives the GSC's name for each native one, and the result has the GSC's."""
    ports = {names[name]: state for name, state in device.ports().items() if name in names}
    if not (gsc.roce and has_lossless_ports(gsc) and isinstance(device, LosslessDevice)):
        return ports
    try:
        counted = device.lossless(gsc.roce.priority)
    except DeviceError as error:
        if error.failure not in _NO_ANSWER:
            raise
        return ports
    lossless = {port.name for port in gsc.ports if port.lossless}
    for native, state in counted.items():
        if (name := names.get(native, "")) in lossless and name in ports:
            ports[name] = _with(ports[name], state)
    return ports


def _with(port: PortState, state: LosslessState) -> PortState:
    drops = port.lossless_drops if state.drops is None else state.drops
    return replace(port, lossless_drops=drops, watchdog_events=state.watchdog_events, stormed=state.stormed)


def has_lossless_ports(gsc: Gsc) -> bool:
    return any(port.lossless for port in gsc.ports)


def lossless_totals(gsc: Gsc, ports: Mapping[str, PortState]) -> LosslessTotals:
    """A counter is known only if every lossless port that is up reports it."""
    own = {port.name: ports[port.name] for port in gsc.ports if port.lossless and port.name in ports}

    def total(counter: str) -> int | None:
        values = [(getattr(state, counter), state.up) for state in own.values()]
        known = [value for value, _ in values if value is not None]
        return sum(known) if known and (None, True) not in values else None

    stormed = tuple(name for name, state in own.items() if state.stormed)
    return LosslessTotals(total("lossless_drops"), total("watchdog_events"), stormed)


def read_lossless(device: Device, gsc: Gsc, names: Mapping[str, str]) -> LosslessTotals:
    try:
        return lossless_totals(gsc, read_ports(device, gsc, names))
    except DeviceError as error:
        if error.failure not in _NO_ANSWER:
            raise
        return LosslessTotals()
