"""What the rollout needs of a set of switches, whether simulated, emulated or real."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, runtime_checkable

from netwright_compiler.cabling import Run
from netwright_compiler.gsc import Gsc
from netwright_vendors.api import registry
from netwright_vendors.api.device import Device, Endpoint
from netwright_vendors.api.platform import Config

if TYPE_CHECKING:
    from netwright_controller.changes import Snapshot
    from netwright_twin.engine import Network


class Credential(NamedTuple):
    user: str
    means: Literal["password", "key", "aaa"]


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch."""

    def sleep(self, seconds: float) -> None: ...


class WallClock:
    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class Target(ABC):
    """The defaults are those of switches that a person has put in place, and that need no login."""

    name: str
    clock: Clock = WallClock()  # the time that the switches' timers run on
    grows = False  # whether `prepare` can add switches

    @abstractmethod
    def has(self, gsc: Gsc) -> bool:
        """False for a switch that is not there to connect to."""

    @abstractmethod
    def connect(self, switch: str, platform: str) -> Device: ...

    @abstractmethod
    def secret(self, name: str) -> str: ...

    def adapt(self, gsc: Gsc) -> Gsc:
        """The GSC whose config goes to this target's switch."""
        return gsc

    def address(self, switch: str) -> str:
        """The management address through which `connect` reaches the switch; empty if there is none."""
        return ""

    def credentials(self, switch: str) -> list[Credential]:
        """How `connect` logs in; empty if no config can take that login away."""
        return []

    def prepare(self, gscs: Mapping[str, Gsc], renamed: Mapping[str, str]) -> None:  # noqa: B027
        """Adds the blank switches and the cables that `gscs` call for. `renamed` is old name to new."""

    def set_up_hosts(self, change: "Snapshot") -> None:  # noqa: B027
        """Gives emulated hosts the configs that a change has for them."""

    def register(self, gsc: Gsc, config: Config) -> None:  # noqa: B027
        """Tells a simulated switch which GSC a config that is about to be committed was rendered from."""

    def close(self) -> None:  # noqa: B027
        """Releases what opening the target took."""


class RemoteTarget(Target):
    """Its switches are reached through their platform's driver, and another process can reach them too."""

    @abstractmethod
    def endpoint(self, switch: str) -> Endpoint: ...

    def connect(self, switch: str, platform: str) -> Device:
        return registry.platform(platform).connect(self.endpoint(switch))


@runtime_checkable
class Simulated(Protocol):
    """Shortcuts that only a simulated fleet can offer. They save work, and change no verdict."""

    def changed_since(self, mark: int) -> tuple[int, Collection[str]]:
        """A mark for the next call, and the switches to which anything has happened since the mark given."""

    def network(self) -> "Network":
        """The fleet's current routes. Deriving a prediction from them is quicker than starting afresh."""


@runtime_checkable
class Technician(Protocol):
    """A target that can carry out a work order by itself, where real switches need a person."""

    def swap(self, gsc: Gsc, config: Config | None) -> None:
        """Puts another switch in the place of the one of that name. Without a `config`, it is blank."""

    def hold_cables(self, old: Collection[Run], new: Collection[Run]) -> None:
        """Keeps the `old` cables in and the `new` ones out, whatever the configs say, until `recable`."""

    def recable(self, old: Collection[Run], new: Collection[Run], gscs: Mapping[str, Gsc]) -> None:
        """Takes out the `old` cables, and puts in the `new` ones. `gscs` have the ports of those."""


@runtime_checkable
class Breakable(Protocol):
    """A target whose cables can be pulled, to rehearse a failure."""

    def set_link(self, switch: str, port: str, *, up: bool) -> None: ...

    def set_management(self, switch: str, *, up: bool) -> None: ...

    def reject(self, switch: str) -> None:
        """Its next commit stops at a rejected line."""
