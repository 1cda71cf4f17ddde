"""A running lab as a target."""

from collections.abc import Mapping

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import Gsc
from netwright_controller.changes import Snapshot
from netwright_controller.targets.target import RemoteTarget
from netwright_lab import faults, hosts
from netwright_lab.lab import Lab
from netwright_twin.backends.lab import peers
from netwright_vendors.api.device import Endpoint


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
