"""The addresses that the bridge knows, as an nftables set. A rule has no other way to tell what is flooded.

An address counts on whichever port it is, so one that moves between a bond and a tunnel is never missing.
"""

from __future__ import annotations

import socket
import sys
import time
from collections.abc import Iterable, Mapping

from netwright_vendors.formats.linux.switch import devices, neighbors

SET = "known"
_GRACE_SECONDS = 2  # zebra moves an address by deleting it and adding it again


class KnownMacs:
    """`tunnels` has the tunnel of each VLAN that matters. An element is a tunnel and an address."""

    def __init__(self, kernel: neighbors.Neighbors, tunnels: Mapping[int, str]) -> None:
        self._tunnels = tunnels
        self._bridge = socket.if_nametoindex(devices.BRIDGE)
        self._kernel = kernel
        self.elements: set[str] = set()
        self._leaving: dict[str, float] = {}
        self._note(self._kernel.present(socket.AF_BRIDGE))

    def update(self, seconds: float) -> tuple[set[str], set[str]]:
        """Waits up to `seconds` for a change. Returns the elements that have come, and those that went."""
        added = self._note(self._kernel.changes(seconds))
        now = time.monotonic()
        removed = {element for element, due in self._leaving.items() if due < now}
        for element in removed:
            del self._leaving[element]
        self.elements -= removed
        return added - removed, removed - added

    def _note(self, entries: Iterable[neighbors.Entry]) -> set[str]:
        added = set()
        for entry in entries:
            vlan, master = (
                int.from_bytes(entry.attributes.get(each, b""), sys.byteorder)
                for each in (neighbors.VLAN, neighbors.MASTER)
            )
            if entry.family != socket.AF_BRIDGE or master != self._bridge or vlan not in self._tunnels:
                continue
            element = f'"{self._tunnels[vlan]}" . {entry.attributes[neighbors.MAC].hex(":")}'
            self._leaving.pop(element, None)
            if element not in self.elements:
                added.add(element)
                self.elements.add(element)
            if entry.deleted:
                self._leaving[element] = time.monotonic() + _GRACE_SECONDS
        return added
