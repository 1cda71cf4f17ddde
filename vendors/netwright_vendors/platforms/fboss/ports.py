"""FBOSS's names, numbers and speed profiles for the ports of a GSC."""

from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.cage_names import Naming
from netwright_vendors.formats.lanes import lanes_apart, lanes_used
from netwright_vendors.platforms.fboss.switch.model import LOOPBACK_VLAN

DEFAULT_VLAN = 4094
_NAMING = Naming("fboss", r"eth1/(\d+)/1", lambda _, cage: f"eth1/{cage}/1")

# PortProfileID by speed, lanes and FEC. Optical, where FBOSS tells optical from copper.
PROFILES = {
    (10, 1, "none"): 12,
    (25, 1, "none"): 30,
    (25, 1, "fc"): 15,
    (25, 1, "rs"): 62,
    (40, 4, "none"): 18,
    (50, 1, "rs"): 44,
    (50, 2, "none"): 31,
    (50, 2, "fc"): 20,
    (50, 2, "rs"): 48,
    (100, 1, "rs"): 47,
    (100, 2, "rs"): 40,
    (100, 4, "none"): 6,
    (100, 4, "rs"): 23,
    (200, 1, "rs"): 53,
    (200, 2, "rs"): 61,
    (200, 4, "rs"): 25,
    (400, 2, "rs"): 51,
    (400, 4, "rs"): 38,
    (400, 8, "rs"): 26,
    (800, 4, "rs"): 52,
    (800, 8, "rs"): 39,
    (1600, 8, "rs"): 63,
}
# PortSpeed and PortProfileID of a fabric port, by the speed of a lane.
_CELL_LANES = {50: (53125, 37), 100: (106250, 42), 200: (212500, 64)}


def name(hardware: Hardware, port: Port) -> str:
    if port.kind == "cell":
        return cell_names(port.name, cell_lanes(hardware, port))[0]
    lane = max(port.lane - 1, 0) * lanes_apart(hardware, port) + 1
    return f"eth1/{_NAMING.number(hardware, port.cage)}/{lane}"


def cell_lanes(hardware: Hardware, port: Port) -> int:
    """Each lane of a cell link is a port of its own."""
    group = hardware.group(port.cage)
    return max(1, port.speed * group.lanes // group.speed)


def cell_names(port: str, lanes: int) -> list[str]:
    cage, _, part = port.partition("/")
    first = (int(part or 1) - 1) * lanes + 1
    return [f"fab1/{cage}/{lane}" for lane in range(first, first + lanes)]


def cell_profile(hardware: Hardware, port: Port) -> tuple[int, int]:
    group = hardware.group(port.cage)
    lane_speed = group.speed // group.lanes
    if lane_speed not in _CELL_LANES:
        raise Unrenderable(
            f"fboss has no fabric port for the {lane_speed}G lanes of {hardware.model}", feature="dsf"
        )
    return _CELL_LANES[lane_speed]


def profile(hardware: Hardware, port: Port) -> int:
    lanes = lanes_used(hardware, port)
    if found := PROFILES.get((port.speed, lanes, port.fec)):
        return found
    message = f"fboss has no port profile for {port.speed}G on {lanes} lanes with FEC {port.fec}"
    raise Unrenderable(message, feature="port.speed", item=port.name)


def number(hardware: Hardware, port: Port) -> int:
    """From 1, and from the port's place alone, so that no other port's coming or going changes it."""
    if port.cage > hardware.cages:  # A side port comes after every lane of the other cages.
        return port.cage + (_most_lanes(hardware) - 1) * hardware.cages
    return port.cage + max(port.lane - 1, 0) * hardware.cages


def _most_lanes(hardware: Hardware) -> int:
    return max(group.lanes for group in hardware.all_groups())


def interface_ids(gsc: Gsc) -> dict[str, int]:
    """For each routed port. Outside a scheduled fabric it is also the VLAN that the port has to itself."""
    routed = [port for port in gsc.ports if port.kind != "cell" and not port.vlan]
    if gsc.dsf:
        ids = {each.port: each.id for each in gsc.dsf.system_ports}
        if lacking := [port.name for port in routed if port.name not in ids]:
            raise Unrenderable(
                f"port {lacking[0]} is in a scheduled fabric and has no system port", feature="dsf"
            )
        return ids
    ids = {port.name: LOOPBACK_VLAN + 1 + number(gsc.hardware, port) for port in routed}
    if max(ids.values(), default=0) >= DEFAULT_VLAN:
        raise Unrenderable(
            f"fboss needs a VLAN for each routed port, and {gsc.hardware.model} has too many ports",
            feature="hardware",
        )
    return ids
