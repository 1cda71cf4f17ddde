"""A running lab as a target."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.cabling import Run
from netwright_compiler.gsc import Gsc
from netwright_controller.changes import Snapshot
from netwright_controller.targets.target import RemoteTarget
from netwright_lab import faults, hosts, loading
from netwright_lab.lab import Lab
from netwright_twin.backends.lab import peers
from netwright_vendors.api import registry
from netwright_vendors.api.device import Endpoint
from netwright_vendors.api.platform import Config


class LabTarget(RemoteTarget):
    name = "lab"
    grows = True

    def __init__(self, lab: Lab) -> None:
        self.lab = lab

    def adapt(self, gsc: Gsc) -> Gsc:
        return self.lab.adapt(gsc)

    def has(self, gsc: Gsc) -> bool:
        return gsc.name in self.lab.switches

    def prepare(self, gscs: Mapping[str, Gsc], renamed: Mapping[str, str]) -> None:
        if renamed:
            raise BadInput(
                "lab-rename",
                f"a running lab cannot rename {next(iter(renamed))}",
                help="`netwright lab down`, then `netwright lab up`, starts it with the new names",
            )
        self.lab.grow(gscs)
        peers.announce(self.lab, gscs)

    def set_up_hosts(self, change: Snapshot) -> None:
        hosts.run(self.lab, change.model, change.gscs)
        peers.announce_in_vrfs(self.lab, change.model, change.gscs)

    def swap(self, gsc: Gsc, config: Config | None) -> None:
        """The switch's namespace stays, with its host key, and gets the other switch's config."""
        adapted = self.lab.adapt(gsc)
        if adapted.platform != registry.STAND_IN:
            raise BadInput(
                "lab-unsupported", f"the lab cannot replace {gsc.name}, which runs a vendor's image"
            )
        config = config or registry.platform(adapted.platform).bootstrap(adapted)
        self.lab.exec(gsc.name, loading.LOAD_AND_SAVE, stdin=loading.with_agent(config))

    def hold_cables(self, old: Collection[Run], new: Collection[Run]) -> None:
        """A lab's cables stay where they are anyway."""

    def recable(self, old: Collection[Run], new: Collection[Run], gscs: Mapping[str, Gsc]) -> None:
        """An old cable goes only if a new one needs its port."""
        ends = {end for run in new for end in ((run.a, run.a_port), (run.b, run.b_port))}
        switches = {name for name, _ in ends}.intersection(gscs)
        ports = {name: tuple(p for p in gscs[name].ports if (name, p.name) in ends) for name in switches}
        self.lab.grow({name: replace(gscs[name], ports=own) for name, own in ports.items()})

    def endpoint(self, switch: str) -> Endpoint:
        return self.lab.endpoint(switch)

    def address(self, switch: str) -> str:
        return self.lab.endpoint(switch).host

    def secret(self, name: str) -> str:
        return self.lab.secret(name)

    def set_link(self, switch: str, port: str, *, up: bool) -> None:
        (faults.link_up if up else faults.link_down)(self.lab, switch, port)

    def set_management(self, switch: str, *, up: bool) -> None:
        (faults.restore_management if up else faults.cut_management)(self.lab, switch)

    def reject(self, switch: str) -> None:
        raise BadInput("usage", "only a simulated switch can be made to reject a line")
