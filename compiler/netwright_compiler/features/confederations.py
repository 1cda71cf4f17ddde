"""BGP confederations: a block shows one AS number outside, and reuses member numbers inside."""

from msgspec.structs import replace

from netwright_compiler.features.bgp import group_name
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, given
from netwright_compiler.gsc import Confederation, Gsc
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, key


class ConfederationBlock(Keys):
    confederation: v.Flag = key("Shows one AS number outside, and reuses member numbers inside.", False)


class ConfederationPin(Keys):
    confederation: v.Asn | None = key("Pins the AS number of a block that is a confederation.", None)


class ConfederationFeature(Feature):
    def check_topology(self) -> None:
        topology = self.context.topology
        used = {device.block.confederation for device in topology.devices if "bgp" in device.protocols}
        for block in topology.blocks:
            if block.pinned_asn and block.confederation is block and block not in used:
                message = f"no switch of {block.path} runs BGP, so it has no AS number to pin"
                self.problems.add_unless_excused("bad-pin", message, block.pinned_asn[1], "remove the pin")

    def build(self, switch: Switch) -> None:
        if (block := switch.device.block.confederation) and (bgp := switch.fields.get("bgp")):
            inside = {group_name(role, True) for role in self.document.roles}
            members = sorted({neighbor.asn for neighbor in bgp.neighbors if neighbor.group in inside})
            switch.fields["bgp"] = replace(bgp, confederation=Confederation(block.asn, tuple(members)))

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        block = switch.device.block.confederation
        return given(block.type, {"confederation": "confederation"}) if block else {}
