"""The kernel's neighbor and forwarding entries, followed over netlink."""

from __future__ import annotations

import contextlib
import select
import socket
import struct
import time
from collections.abc import Iterator
from typing import NamedTuple

# From linux/netlink.h, linux/rtnetlink.h and linux/neighbour.h.
_MESSAGE, _NEIGHBOR = struct.Struct("IHHII"), struct.Struct("BxxxiHBx")
_DONE, _NEW, _DELETED, _GET = 3, 28, 29, 30
_DUMP, _CREATE_OR_REPLACE = 0x301, 0x501
_LINK_GROUP, _NEIGHBOR_GROUP, _NEXT_HOP_GROUP, _FORCE_BUFFER = 1, 4, 1 << 31, 33
DESTINATION, MAC, VLAN, MASTER = 1, 2, 5, 9
SELF, EXTERNALLY_LEARNED = 0x02, 0x10


class Entry(NamedTuple):
    deleted: bool
    family: int
    device: int
    state: int
    flags: int
    attributes: dict[int, bytes]


class Neighbors:
    """Raises `OSError` when the kernel has had to drop some changes. The reader must then start afresh."""

    def __init__(self, *, with_links: bool = False) -> None:
        """`with_links` has it note the time of each change of a link or a next hop."""
        self.last_link_change = time.monotonic()
        self._kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
        self._kernel.bind((0, _NEIGHBOR_GROUP | (_LINK_GROUP | _NEXT_HOP_GROUP if with_links else 0)))
        with contextlib.suppress(OSError):
            self._kernel.setsockopt(socket.SOL_SOCKET, _FORCE_BUFFER, 1 << 24)

    def present(self, family: int) -> Iterator[Entry]:
        """All entries of `family`, and any changes that come meanwhile."""
        self._send(_GET, _DUMP, _NEIGHBOR.pack(family, 0, 0, 0))
        while True:
            for kind, body in self._receive():
                if kind == _DONE:
                    return
                if kind in (_NEW, _DELETED):
                    yield _entry(kind, body)

    def changes(self, seconds: float) -> Iterator[Entry]:
        """Waits up to `seconds` for the first, and gives those that have come with it."""
        for _ in range(10_000):  # so that a storm leaves the reader time for its other work
            if not select.select([self._kernel], [], [], max(seconds, 0))[0]:
                return
            yield from (_entry(kind, body) for kind, body in self._receive() if kind in (_NEW, _DELETED))
            seconds = 0

    def add(self, entry: Entry) -> None:
        body = _NEIGHBOR.pack(entry.family, entry.device, entry.state, entry.flags)
        for kind, value in entry.attributes.items():
            body += struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)
        self._send(_NEW, _CREATE_OR_REPLACE, body)

    def _send(self, kind: int, flags: int, body: bytes) -> None:
        self._kernel.send(_MESSAGE.pack(_MESSAGE.size + len(body), kind, flags, 0, 0) + body)

    def _receive(self) -> Iterator[tuple[int, bytes]]:
        data = self._kernel.recv(65536)
        while data:
            length, kind, *_ = _MESSAGE.unpack_from(data)
            if kind not in (_NEW, _DELETED):
                self.last_link_change = time.monotonic()
            yield kind, data[_MESSAGE.size : length]
            data = data[length + -length % 4 :]


def _entry(kind: int, body: bytes) -> Entry:
    family, device, state, flags = _NEIGHBOR.unpack_from(body)
    attributes, data = {}, body[_NEIGHBOR.size :]
    while data:
        length, key = struct.unpack_from("HH", data)
        attributes[key], data = data[4:length], data[length + -length % 4 :]
    return Entry(kind == _DELETED, family, device, state, flags, attributes)
