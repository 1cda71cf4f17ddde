"""How many of a cage's electrical lanes a port runs on, and what those lanes can carry."""

from collections.abc import Collection

from netwright_compiler.gsc import Hardware, Port
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable

_USUAL = {40: 4, 50: 2, 100: 4, 200: 4, 400: 8, 800: 8, 1600: 8}


def lanes_used(hardware: Hardware, port: Port) -> int:
    return max(1, min(_USUAL.get(port.speed, 1), hardware.lanes_of(port.cage) // port.split))


def fec_clause(hardware: Hardware, port: Port) -> str:
    """Names a port's code by its clause of IEEE 802.3. Lanes above 25G always have theirs, unnamed."""
    if is_twisted_pair(hardware, port):
        return ""
    if port.fec != "rs":
        return "fec74" if port.fec == "fc" else "none"
    if port.speed // lanes_used(hardware, port) > 25:
        return ""
    return "fec108" if port.speed == 25 else "fec91"


@range_check
def require_link(platform: str, hardware: Hardware, port: Port, speeds: Collection[int]) -> None:
    """Refuses a speed that the platform has no word for, and error correction that Ethernet lacks at it."""
    if port.speed not in speeds:
        message = f"{platform} has no port speed of {port.speed}G"
        help = f"choose one of {', '.join(f'{speed}G' for speed in speeds)}"
        raise Unrenderable(message, feature="port.speed", item=port.name, help=help)
    require_fec(platform, hardware, port)


@range_check
def require_fec(platform: str, hardware: Hardware, port: Port) -> None:
    if port.fec == "fc" and (port.speed > 50 or port.speed > 25 * lanes_used(hardware, port)):
        message = f"{platform} has no Fire code error correction for this {port.speed}G port"
        raise Unrenderable(message, feature="port.speed", item=port.name, help="give its medium `fec: rs`")


def stated_lanes(hardware: Hardware, port: Port) -> int:
    """Those that the model gives each port of this breakout, or 0."""
    stated = hardware.group(port.cage).breakout_lanes if hardware.groups else hardware.breakout_lanes
    return next((lanes for ports, speed, lanes in stated if (ports, speed) == (port.split, port.speed)), 0)


def lanes_apart(hardware: Hardware, port: Port) -> int:
    """From one port of a breakout to the next. Some hardware gives a port more lanes than it runs on."""
    return stated_lanes(hardware, port) or lanes_used(hardware, port)


def lanes_before(hardware: Hardware, cage: int) -> int:
    """In all the cages that have lower numbers."""
    if not hardware.groups:
        return (cage - 1) * hardware.lanes
    return sum(min(group.count, max(cage - group.first, 0)) * group.lanes for group in hardware.groups)


def is_twisted_pair(hardware: Hardware, port: Port) -> bool:
    """Such a port must negotiate its speed, and has no error correction to choose."""
    return bool(hardware.groups) and hardware.group(port.cage).connector == "rj45"
