"""Which ports a lab's switches have, and where their cables lead."""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Gsc, Port
from netwright_lab import images
from netwright_vendors.api.port_names import port_names
from netwright_vendors.api.registry import STAND_IN

# Two nodes that are no switches; a hostname cannot start with an underscore.
MANAGEMENT = "_management"
EDGE = "_edge"

_HOSTNAME = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")

End = tuple[str, str]
"""A node and one of its Linux interfaces."""

Cable = tuple[End, End]


class LabPort(Frozen):
    """A port. Without a `peer` or a `host` its cable ends in the edge node, which gives it carrier."""

    port: str  # as the GSC names it
    peer: End | None = None
    native: str = ""  # as a vendor's image names it
    host: End | None = None  # the NIC that has taken the place of the edge node's port

    def far_end(self, own: End) -> End:
        return self.peer or self.host or edge_end(own)


Wiring = Mapping[str, Mapping[str, LabPort]]
"""Switch, then interface."""


def extended(wiring: Wiring, gscs: Mapping[str, Gsc], with_images: Collection[str] = ()) -> Wiring:
    """`wiring` with the switches, ports and cables of `gscs`. Nothing is taken away: a rollback needs it.

    `with_images` are the switches that run their vendor's image.
    """
    linux = {name: port_names(gsc, STAND_IN) for name, gsc in gscs.items()}
    native = {name: port_names(gsc) for name, gsc in gscs.items() if name in with_images}

    def interface_of(name: str, port: Port) -> str:
        return images.interface(gscs[name], port) if name in native else linux[name][port.name]

    ports = {(name, port.name): port for name, gsc in gscs.items() for port in gsc.ports}
    ends = {key: (key[0], interface_of(key[0], port)) for key, port in ports.items()}
    wired = {name: dict(own) for name, own in wiring.items()}
    for name in gscs:
        wired.setdefault(check_hostname(name), {})
    for (name, port_name), (_, interface) in ends.items():
        old = wired[name].get(interface, LabPort(port_name))
        shown = native[name][port_name] if name in native else ""
        wired[name][interface] = replace(old, port=port_name, native=shown)
    for key, port in ports.items():
        far = ports.get((port.peer, port.peer_port))
        if far and (far.peer, far.peer_port) == key:
            _point(wired, ends[key], ends[port.peer, port.peer_port])
    return wired


def check_hostname(name: str) -> str:
    if not _HOSTNAME.fullmatch(name):
        raise BadInput("lab-hostname", f"{name!r} is not a hostname of letters, digits and hyphens")
    return name


def _point(wired: dict[str, dict[str, LabPort]], end: End, peer: End) -> None:
    old = wired[end[0]][end[1]]
    if old.peer and old.peer != peer:
        left = wired[old.peer[0]][old.peer[1]]
        if left.peer == end:
            wired[old.peer[0]][old.peer[1]] = replace(left, peer=None)
    wired[end[0]][end[1]] = replace(old, peer=peer, host=None)


def cables(wiring: Wiring, with_images: Collection[str] = ()) -> Iterator[Cable]:
    """Every cable once, those to the management node, the edge node and hosts included."""
    for name, wired in wiring.items():
        if name not in with_images:
            yield (name, "eth0"), management_end(name)
        for interface, lab_port in wired.items():
            end = (name, interface)
            if lab_port.peer is None:
                yield end, lab_port.far_end(end)
            elif end < lab_port.peer:
                yield end, lab_port.peer


def management_end(switch: str) -> End:
    return MANAGEMENT, "m" + fingerprint(switch)[:14]


def edge_end(end: End) -> End:
    return EDGE, "e" + fingerprint(*end)[:14]


def mac_address(end: End) -> str:
    """A port keeps its MAC address, and so its link-local address, when its cable is moved."""
    return "02:" + bytes.fromhex(fingerprint(*end)[:10]).hex(":")


def fingerprint(*names: str) -> str:
    return hashlib.sha256("\0".join(names).encode()).hexdigest()
