"""A scheduled fabric (DSF), in which interface nodes spray cells over fabric nodes."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace

from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, given
from netwright_compiler.gsc import Dsf, DsfNode, Gsc, Level, SystemPort
from netwright_compiler.intent.decoding import Keys, key

INTERNAL_SYSTEM_PORTS = 8  # An ASIC takes the first system ports for its CPU and for recycling.


class DsfRole(Keys):
    dsf: Literal["interface", "fabric"] | None = key("Its part in a scheduled fabric.", None)


class DsfFeature(Feature):
    def check_topology(self) -> None:
        for device in self.context.topology.devices:
            if device.settings.loopbacks and device.role.dsf == "fabric":
                message = f"{device.path} is a fabric node, which has no loopback"
                at = device.settings.where("loopbacks")
                self.problems.add_unless_excused("bad-pin", message, at, "remove the pin")

    def prepare(self) -> None:
        """Finds, for each node, all the nodes that cell links join it to, itself included."""
        topology = self.context.topology
        nodes = [device for device in topology.devices if device.role.dsf and device.present]
        island = topology.islands("cell") if nodes else {}
        members = defaultdict(list)
        for node in nodes:
            assert node.role.dsf
            loopbacks = node.loopbacks if node.role.dsf == "interface" else ()
            members[island[node]].append(
                DsfNode(node.name, node.switch_id, node.role.dsf, node.system_ports, loopbacks)
            )
        fabrics = {first: tuple(each) for first, each in members.items()}
        self._members = {node: fabrics[island[node]] for node in nodes}

    def build(self, switch: Switch) -> None:
        device = switch.device
        if device.system_ports:
            first = device.system_ports[0] + INTERNAL_SYSTEM_PORTS - 1
            ports = tuple(SystemPort(first + end.slot, end.port) for end in switch.ends if end.slot)
            members = self._members[device]
            switch.fields["dsf"] = Dsf(device.switch_id, "interface", members, ports, device.own_prefixes)
        elif device.role.dsf:
            switch.fields["dsf"] = Dsf(device.switch_id, "fabric", self._members[device])

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        return given(switch.device.role, {"dsf": "dsf"})

    @staticmethod
    def drain_switch(gsc: Gsc, level: Level) -> Gsc:
        return replace(gsc, dsf=replace(gsc.dsf, drained=True)) if gsc.dsf and level == "drained" else gsc

    @staticmethod
    def drain_interfaces(gsc: Gsc, names: Collection[str], level: Level) -> Gsc:
        """A cell link has no routes to withdraw. The fabric sprays over whichever links are up."""
        if not gsc.dsf or level == "warm":
            return gsc
        ports = (replace(p, enabled=False) if p.kind == "cell" and p.name in names else p for p in gsc.ports)
        return replace(gsc, ports=tuple(ports))
