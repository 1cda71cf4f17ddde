"""The simulated fleet as a target."""

from collections.abc import Collection, Mapping

from netwright_compiler.cabling import Run
from netwright_compiler.gsc import Gsc
from netwright_controller.targets.target import Target
from netwright_twin.engine import Network
from netwright_twin.sim import cables
from netwright_twin.sim.device import SimulatedDevice
from netwright_twin.sim.fleet import Fleet, secret
from netwright_vendors.api.device import Device
from netwright_vendors.api.platform import Config


class SimTarget(Target):
    name = "sim"
    grows = True

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = self.clock = fleet

    def has(self, gsc: Gsc) -> bool:
        return self.fleet.has(gsc)

    def prepare(self, gscs: Mapping[str, Gsc], renamed: Mapping[str, str]) -> None:
        self.fleet.install(gscs, renamed)

    def connect(self, switch: str, platform: str) -> Device:
        return SimulatedDevice(self.fleet, switch)

    def secret(self, name: str) -> str:
        return secret(name)

    def register(self, gsc: Gsc, config: Config) -> None:
        self.fleet.register(gsc, config)

    def set_link(self, switch: str, port: str, *, up: bool) -> None:
        self.fleet.set_link(switch, port, up=up)

    def set_management(self, switch: str, *, up: bool) -> None:
        self.fleet.set_management(switch, up=up)

    def reject(self, switch: str) -> None:
        self.fleet.reject(switch)

    def changed_since(self, mark: int) -> tuple[int, Collection[str]]:
        return self.fleet.changed_since(mark)

    def network(self) -> Network:
        return self.fleet.network

    def swap(self, gsc: Gsc, config: Config | None) -> None:
        self.fleet.put_blank(gsc)
        if config:
            self.fleet.load(gsc, config)

    def hold_cables(self, old: Collection[Run], new: Collection[Run]) -> None:
        cables.hold(self.fleet, old, new)

    def recable(self, old: Collection[Run], new: Collection[Run], gscs: Mapping[str, Gsc]) -> None:
        cables.recable(self.fleet, old, new)

    def close(self) -> None:
        self.fleet.close()
