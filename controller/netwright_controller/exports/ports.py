"""The platforms' names for the ports at the ends of a model's cables."""

from collections.abc import Iterator, Mapping

from netwright_compiler.gsc import ABSENT, Gsc, Port, PortKind, State
from netwright_compiler.model import MANAGEMENT_PORT, Model, Switch
from netwright_vendors.api import registry
from netwright_vendors.api.port_names import port_name, port_names


def native_names(model: Model, gscs: Mapping[str, Gsc]) -> dict[str, Mapping[str, str]]:
    """By switch and port, planned ones included."""
    found = {name: port_names(gsc) for name, gsc in gscs.items()}
    hardware = {each.model: each for each in model.hardware}
    managed = {cable.peer for cable in model.attachments if cable.kind == "management"}
    more: dict[str, dict[str, str]] = {}
    for switch in (each for each in model.switches if each.name in managed):
        more[switch.name] = {
            MANAGEMENT_PORT: registry.platform(switch.platform).capabilities.interfaces.management
        }
    for switch, port, _ in unconfigured_ports(model):
        name = port_name(switch.platform, hardware[switch.hardware], port)
        more.setdefault(switch.name, {})[port.name] = name
    return found | {name: {**each, **found.get(name, {})} for name, each in more.items()}


def unconfigured_ports(model: Model, *, links_only: bool = False) -> Iterator[tuple[Switch, Port, State]]:
    """The ends of planned and decommissioned cables, which a GSC need not have."""
    switches = {switch.name: switch for switch in model.switches}
    for link in model.links:
        if link.state in ABSENT:
            a, b = switches[link.a], switches[link.b]
            # Only the fabric nodes of a scheduled fabric have no loopback, and all their links carry cells.
            kind: PortKind = "network" if a.loopbacks and b.loopbacks else "cell"
            yield a, _port(link.a_port, link.speed, link.a_split, kind, b.name, link.a_addresses), link.state
            yield b, _port(link.b_port, link.speed, link.b_split, kind, a.name, link.b_addresses), link.state
    for each in () if links_only else model.attachments:
        if each.state in ABSENT:
            kind = "external" if each.kind == "external" else "host"
            port = _port(each.port, each.speed, each.split, kind, each.peer, each.addresses)
            yield switches[each.switch], port, each.state


def _port(name: str, speed: int, split: int, kind: PortKind, peer: str, addresses: tuple[str, ...]) -> Port:
    cage, _, lane = name.partition("/")
    return Port(
        name, int(cage), speed, int(lane or 0), split, kind, peer, enabled=False, mtu=0, addresses=addresses
    )
