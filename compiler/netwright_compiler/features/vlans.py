"""The VLAN that bridges a switch's hosts, with its gateway and DHCP relay."""

from collections.abc import Iterator
from typing import Annotated

from msgspec.structs import replace

from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, Variant, given, given_lists
from netwright_compiler.features.roce import lossless_mtu
from netwright_compiler.gsc import Gsc, Vlan
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, key


class VlanSettings(Keys):
    vlan: Annotated[int, v.whole(0, 4094)] = key("The hosts' VLAN. With 0, each host port is routed.", 0)
    dhcp_relays: tuple[v.Address, ...] = key("DHCP servers for that VLAN.", ())


class VlanFeature(Feature):
    def check_topology(self) -> None:
        for device in self.context.topology.devices:
            if device.settings.dhcp_relays and not device.settings.vlan:
                at = device.settings.where("dhcp_relays")
                self.problems.add("missing-key", "`dhcp_relays` needs a `vlan`", at, "add `vlan: 100`")

    def build(self, switch: Switch) -> None:
        settings = switch.device.settings
        if gateways := switch.device.vlan_gateways:
            mtu = lossless_mtu(settings, self.document)
            switch.fields["vlans"] = (Vlan(settings.vlan, gateways, mtu, settings.dhcp_relays),)

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        settings = switch.device.settings
        return given(settings, {"vlan": "vlan"}) | given_lists(settings, {"dhcp-relay": "dhcp_relays"})

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named | Variant]:
        for vlan in (each for each in gsc.vlans if not each.vrf):
            for gateway in vlan.gateways:
                yield Named(sources.member("services", gateway), [gateway])
            for index, server in enumerate(vlan.dhcp_relays):
                fewer = replace(vlan, dhcp_relays=vlan.dhcp_relays[:index])
                vlans = tuple(fewer if each is vlan else each for each in gsc.vlans)
                yield Variant(sources.member("dhcp-relay", server), replace(gsc, vlans=vlans))
