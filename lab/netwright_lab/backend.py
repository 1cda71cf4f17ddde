"""What a lab needs from whatever holds its nodes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from netwright_lab.record import Record
from netwright_lab.wiring import Cable


class Backend(Protocol):
    handle: str  # another process finds the lab by this and its folder
    username: str
    slowness: int  # how many times longer than usual its commands may take
    uplink: str  # the management node's interface to the SSH relay; empty when the relay runs in that node
    sockets: Path  # the SSH relay's folder, as this process sees it; a socket's path holds only 108 bytes

    def running(self) -> bool: ...

    def enter(self, node: str, *, terminal: bool = False) -> list[str]:
        """The words to put before a command so that it runs on `node`."""

    def published(self, switch: str, port: int) -> int:
        """The loopback port that leads to `port` of a switch that runs its vendor's image."""

    def extend(self, record: Record, switches: Sequence[str], cables: Sequence[Cable]) -> None:
        """Adds the nodes and cables that `record` has and the lab lacks. New ports are down."""

    def plug(self, cables: Sequence[Cable]) -> None:
        """Makes cables, and the ports at their ends, between nodes that exist."""

    def stop(self) -> None:
        """Removes every node. It can be repeated, and works on a lab that is half built or dead."""
