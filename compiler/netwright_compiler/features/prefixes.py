"""The prefixes that a switch originates: loopbacks, its hosts' prefixes, virtual IPs and announcements."""

from collections.abc import Iterator
from typing import ClassVar

from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, given, given_lists
from netwright_compiler.gsc import Gsc, family_of
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, Section, key


class AnnounceSettings(Keys):
    announce: tuple[v.OwnPrefix, ...] = key("Prefixes to originate in BGP, from a discard route.", ())


class VirtualIp(Section):
    shorthand: ClassVar[str] = "switches"
    switches: v.Selector = key("The switches that all hold and announce it.")
    addresses: tuple[v.Loopback, ...] = key("Pins it.", ())


class PrefixesFeature(Feature):
    def check_topology(self) -> None:
        in_root = self.context.topology.root.type.virtual_ips
        for name in sorted(self.document.virtual_ips.keys() & in_root.keys()):
            message = f"the virtual IP `{name}` is defined at the top level too"
            self.problems.add_unless_excused("bad-pin", message, in_root[name].at, "keep one of the two")

    def prepare(self) -> None:
        """An announced prefix discards its traffic, so it must lose to every route that delivers some."""
        places: dict[v.Network, Location] = {}
        for device in self.context.topology.devices:
            for index, prefix in enumerate(device.settings.announce):
                places.setdefault(prefix, at := device.settings.where("announce", index))
                if "bgp" not in device.protocols:
                    message = f"{device.path} runs no BGP, so it cannot announce {prefix}"
                    help = "select the switches that have the external peers"
                    self.problems.add("bad-pin", message, at, help)
        around = {str(p.supernet(new_prefix=length)): p for p in places for length in range(p.prefixlen + 1)}
        for device in self.context.topology.devices if places else ():
            for own in (*device.own_prefixes, *device.aggregates):
                if own in around:
                    message = f"announcing {around[own]} would discard traffic for {own} of {device.path}"
                    help = "give that switch or its block a longer prefix, inside the announced one"
                    self.problems.add("duplicate-address", message, places[around[own]], help)

    def build(self, switch: Switch) -> None:
        device = switch.device
        # The first service prefix of a family is the VLAN's subnet. The others need a route to be announced.
        connected = {family_of(gateway) for gateway in device.vlan_gateways}
        discards = []
        for prefix in device.services:
            if family_of(prefix) in connected:
                connected.remove(family_of(prefix))
            else:
                discards.append(prefix)
        switch.fields.update(
            loopbacks=device.loopbacks,
            virtual_ips=device.virtual_ips,
            services=device.services,
            discards=(*discards, *device.announced),
        )

    def record_network(self) -> Entries:
        """A pool stands for every value that no pin gives."""
        found = given(self.document.addresses, {f"network:{key}": key for key in ("loopbacks", "services")})
        virtual = self.context.topology.virtual_ips
        return found | {f"network:virtual-ip {address}": at for address, at in virtual.items()}

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        settings = switch.device.settings
        lists = given_lists(settings, {"services": "services", "announce": "announce"})
        return given(settings, {"loopbacks": "loopbacks"}) | lists

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named]:
        for loopback in gsc.loopbacks:
            yield Named(sources.setting("loopbacks"), [loopback, loopback.partition("/")[0]])
        lists = {"services": gsc.services, "announce": gsc.discards, "virtual-ip": gsc.virtual_ips}
        for name, prefixes in lists.items():
            yield from (Named(sources.member(name, prefix), [prefix]) for prefix in prefixes)
