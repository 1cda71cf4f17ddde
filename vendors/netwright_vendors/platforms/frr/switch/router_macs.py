"""Puts back the kernel's entries for other tunnel endpoints' router MAC addresses when zebra deletes them.

When the best path of an EVPN route moves to another spine, zebra 8.4 can delete the neighbor and the
forwarding entry of the route's next hop, and keep the route. Its traffic is then lost for good. An entry for
an endpoint that has left does no harm, because no route uses it, and zebra replaces an entry that changes.
"""

from __future__ import annotations

import contextlib
import os
import socket
import struct
from collections.abc import Collection, Iterator, Mapping

from netwright_vendors.formats.linux.switch import syntax
from netwright_vendors.onbox.outlines import values
from netwright_vendors.onbox.system import Failure, detach, write
from netwright_vendors.onbox.transaction import STATE

_OWNER = STATE / "router-macs"  # names the one process that is to go on
_IDLE_SECONDS = 5
# From linux/netlink.h, linux/rtnetlink.h and linux/neighbour.h.
_MESSAGE, _NEIGHBOR = struct.Struct("IHHII"), struct.Struct("BxxxiHBx")
_DONE, _NEW, _DELETED, _GET = 3, 28, 29, 30
_DUMP, _CREATE_OR_REPLACE = 0x301, 0x501
_NEIGHBOR_GROUP, _FORCE_BUFFER = 4, 33
_DESTINATION, _MAC = 1, 2
_SELF, _EXTERNALLY_LEARNED = 0x02, 0x10


def follow(config: Mapping[str, str]) -> None:
    """Starts the process, in place of any earlier one, or ends it when `config` has no tenant."""
    # A VRF's VNI has a bridge of its own, with the tunnel as its port.
    devices = {
        device
        for name, stanza in syntax.stanzas(config).items()
        for tunnel in values(stanza, "bridge-ports")
        if values(stanza, "vrf")
        for device in (name, tunnel)
    }
    if not devices:
        _OWNER.unlink(missing_ok=True)
        return
    name = os.urandom(8).hex()
    write(_OWNER, name)
    if not detach(lambda: _run(name, devices)):
        raise Failure("rejected", "the process that keeps the tunnels' neighbors could not be started")


def _run(name: str, devices: Collection[str]) -> None:
    known: dict[tuple[int, int, bytes], bytes] = {}
    kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
    kernel.bind((0, _NEIGHBOR_GROUP))
    with contextlib.suppress(OSError):
        kernel.setsockopt(socket.SOL_SOCKET, _FORCE_BUFFER, 1 << 24)
    kernel.settimeout(_IDLE_SECONDS)
    dumps = [socket.AF_BRIDGE]  # the kernel answers one at a time
    _send(kernel, _GET, _DUMP, _NEIGHBOR.pack(socket.AF_UNSPEC, 0, 0, 0))
    while _OWNER.read_text() == name:
        with contextlib.suppress(OSError):
            for kind, body in _messages(kernel.recv(65536)):
                if kind == _DONE and dumps:
                    _send(kernel, _GET, _DUMP, _NEIGHBOR.pack(dumps.pop(), 0, 0, 0))
                elif kind in (_NEW, _DELETED) and (entry := _note(kind, body, devices, known)):
                    _send(kernel, _NEW, _CREATE_OR_REPLACE, entry)


def _note(
    kind: int, body: bytes, devices: Collection[str], known: dict[tuple[int, int, bytes], bytes]
) -> bytes:
    """Remembers an entry that zebra made. Returns one that is to be made again."""
    family, index, state, flags = _NEIGHBOR.unpack_from(body)
    attributes = dict(_attributes(body[_NEIGHBOR.size :]))
    bridged = family == socket.AF_BRIDGE
    if bridged and not flags & _SELF:
        return b""
    key = family, index, attributes.get(_MAC if bridged else _DESTINATION, b"")
    if kind == _DELETED:
        return known.get(key, b"")
    if flags & _EXTERNALLY_LEARNED and {_DESTINATION, _MAC} <= attributes.keys():
        with contextlib.suppress(OSError):  # the device has gone
            if socket.if_indextoname(index) in devices:
                header = _NEIGHBOR.pack(family, index, state, flags)
                known[key] = header + attributes[_DESTINATION] + attributes[_MAC]
    return b""


def _send(kernel: socket.socket, kind: int, flags: int, body: bytes) -> None:
    kernel.send(_MESSAGE.pack(_MESSAGE.size + len(body), kind, flags, 0, 0) + body)


def _messages(data: bytes) -> Iterator[tuple[int, bytes]]:
    while data:
        length, kind, *_ = _MESSAGE.unpack_from(data)
        yield kind, data[_MESSAGE.size : length]
        data = data[length + -length % 4 :]


def _attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each whole, with its header and its padding."""
    while data:
        length, kind = struct.unpack_from("HH", data)
        length += -length % 4
        yield kind, data[:length]
        data = data[length:]
