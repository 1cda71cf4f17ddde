"""Lays and moves cables without disturbing the configuration of the ports at their ends."""

import json
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from netwright_lab.backend import Backend
from netwright_lab.processes import run
from netwright_lab.standin import CONTROLLER
from netwright_lab.wiring import EDGE, MANAGEMENT, Cable, End


def ip(backend: Backend, node: str, commands: Sequence[str]) -> None:
    if commands:
        batch = "\n".join(commands) + "\n"
        run([*backend.enter(node), "ip", "-batch", "-"], stdin=batch, what=f"setting the ports of {node}")


def make_management_network(backend: Backend) -> None:
    # A bridge otherwise takes its lowest port's MAC address, which would change as the lab grows.
    bridge = "link add switches address 02:00:00:00:00:01 up type bridge mcast_snooping 0"
    ip(backend, MANAGEMENT, [bridge, f"address add {CONTROLLER}/64 dev switches nodad"])


def bring_up_far_ends(backend: Backend, cables: Sequence[Cable]) -> None:
    ends = [far for _, far in cables]
    ip(
        backend,
        MANAGEMENT,
        [f"link set {end} master switches up" for node, end in ends if node == MANAGEMENT],
    )
    ip(backend, EDGE, [f"link set {end} mtu 9500 up" for node, end in ends if node == EDGE])


@contextmanager
def unplugged(backend: Backend, cables: Collection[Cable]) -> Iterator[None]:
    """Removes `cables`. The body plugs their ports in again, and they then get their settings back.

    A veth pair is both the cable and its two ports, so the ports cannot stay while the cable goes.
    """
    settings = {end: _settings(backend, end) for cable in cables for end in cable if end[0] != EDGE}
    for (node, interface), _ in cables:
        ip(backend, node, [f"link delete {interface}"])
    yield
    for (node, _), commands in settings.items():
        ip(backend, node, commands)


def _settings(backend: Backend, end: End) -> list[str]:
    node, name = end
    shown = run([*backend.enter(node), "ip", "-json", "address", "show", "dev", name]).stdout
    (port,) = json.loads(shown)
    commands = [f"link set {name} mtu {port['mtu']}"]
    if "ifalias" in port:
        commands.append(f"link set {name} alias {shlex.quote(port['ifalias'])}")
    if "master" in port:
        commands.append(f"link set {name} master {port['master']}")
    if "UP" in port["flags"]:
        commands.append(f"link set {name} up")
    for address in port["addr_info"]:
        if address["scope"] == "global":
            commands.append(f"address add {address['local']}/{address['prefixlen']} dev {name}")
    return commands
