"""Puts back the kernel's entries for other tunnel endpoints' router MAC addresses when zebra deletes them.

When the best path of an EVPN route moves to another spine, zebra 8.4 can delete the neighbor and the
forwarding entry of the route's next hop, and keep the route. Its traffic is then lost for good. An entry for
an endpoint that has left does no harm, because no route uses it, and zebra replaces an entry that changes.
"""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from netwright_vendors.formats.linux.switch import neighbors, syntax
from netwright_vendors.formats.linux.switch.neighbors import DESTINATION, MAC, Entry
from netwright_vendors.onbox.followers import Follower
from netwright_vendors.onbox.outlines import values

# A process can put back only what it has seen, so the old one goes on while the new one reads the tables.
FOLLOWER = Follower("router-macs", "keeps the tunnels' neighbors", overlap=10)
_IDLE_SECONDS = 5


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
    if devices:
        FOLLOWER.start(lambda: _steps(devices))
    else:
        FOLLOWER.stop()


def _steps(devices: Collection[str]) -> Iterator[None]:
    known: dict[tuple[int, int, bytes], Entry] = {}
    kernel = neighbors.Neighbors()
    entries: Iterable[Entry] = chain(kernel.present(socket.AF_UNSPEC), kernel.present(socket.AF_BRIDGE))
    while True:
        for entry in entries:
            bridged = entry.family == socket.AF_BRIDGE
            if bridged and not entry.flags & neighbors.SELF:
                continue
            key = entry.family, entry.device, entry.attributes.get(MAC if bridged else DESTINATION, b"")
            if entry.deleted and key in known:
                kernel.add(known[key])
            elif not entry.deleted and _is_router_mac(entry, devices):
                known[key] = entry._replace(attributes={k: entry.attributes[k] for k in (DESTINATION, MAC)})
        yield
        entries = kernel.changes(_IDLE_SECONDS)


def _is_router_mac(entry: Entry, devices: Collection[str]) -> bool:
    if entry.flags & neighbors.EXTERNALLY_LEARNED and {DESTINATION, MAC} <= entry.attributes.keys():
        with contextlib.suppress(OSError):  # the device has gone
            return socket.if_indextoname(entry.device) in devices
    return False
