"""What the cables alone allow, whatever the switches are configured to do."""

from collections.abc import Collection
from functools import cached_property

from netwright_twin.overlay import Endpoint, Overlay


class Cabling:
    """No host is served by a switch that is `away`, or by a cable that is drained."""

    def __init__(self, overlay: Overlay, away: Collection[str] = ()) -> None:
        self._overlay, self._away = overlay, away

    def switches(self, endpoint: Endpoint) -> list[str]:
        """Those to which it has a working cable. A switch without uplinks leaves a bond that it shares."""
        overlay = self._overlay
        shared = any(nic.bonded and len({c.switch for c in nic.cables}) > 1 for nic in endpoint.interfaces)
        return [
            switch
            for switch, port, _ in endpoint.jacks
            if overlay.is_running(switch)
            and switch not in self._away
            and (switch, port) not in overlay.failures.links
            and (switch, port) not in overlay.hosts.drained
            and not (shared and overlay.transport.is_isolated(switch))
        ]

    def islands(self, endpoint: Endpoint) -> frozenset[str]:
        """The sets of switches that cables join and that it is on, each by the name of one of them."""
        return frozenset([self._islands[switch] for switch in self.switches(endpoint)])

    def joins(self, one: Endpoint, other: Endpoint) -> bool:
        return not self.islands(one).isdisjoint(self.islands(other))

    @cached_property
    def _islands(self) -> dict[str, str]:
        overlay, found = self._overlay, dict[str, str]()
        nodes, down = overlay.network.nodes, overlay.failures.links
        for start in filter(overlay.is_running, nodes):
            pending = [] if start in found else [start]
            found.setdefault(start, start)
            while pending:
                name = pending.pop()
                for port in nodes[name].gsc.ports:
                    if port.peer in found or not overlay.is_running(port.peer):
                        continue
                    if down.isdisjoint([(name, port.name), (port.peer, port.peer_port)]):
                        found[port.peer] = start
                        pending.append(port.peer)
        return found


class Everywhere(Cabling):
    """Excuses no pair."""

    def switches(self, endpoint: Endpoint) -> list[str]:
        return [""]

    def islands(self, endpoint: Endpoint) -> frozenset[str]:
        return frozenset([""])
