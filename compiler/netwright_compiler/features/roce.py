"""RoCEv2: the lossless traffic class, with PFC and ECN."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, given, given_values
from netwright_compiler.gsc import Gsc, Roce
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, Section, key

if TYPE_CHECKING:
    from netwright_compiler.intent.sections import Document, Settings

Dscp = Annotated[int, v.whole(0, 63)]
Priority = Annotated[int, v.whole(0, 7)]
Kilobytes = Annotated[int, v.whole(0, 10**6)]


class RoceSettings(Keys):
    roce: v.Label = key("A profile from `roce_profiles`, or `none`.", "none")


class RoceProfile(Section):
    dscp: Dscp = key("Of lossless traffic.", 26)
    priority: Priority = key("Its traffic class and PFC priority.", 3)
    cnp_dscp: Dscp = key("Of congestion notices.", 48)
    cnp_priority: Priority = key("Their traffic class.", 6)
    ecn_min_kb: Kilobytes = key("The queue depth at which marking starts.", 150)
    ecn_max_kb: Kilobytes = key("The depth past which every packet is marked.", 1500)
    ecn_probability: Annotated[int, v.whole(1, 100)] = key("Percent marked at the upper threshold.", 100)
    headroom_kb: Kilobytes = key("PFC headroom for each port; 0 leaves it to the platform.", 0)
    mtu: v.Mtu | None = key("Of lossless ports, in place of the switch's.", None)


class RoceFeature(Feature):
    def check(self) -> None:
        profiles = self.document.roce_profiles
        for settings in self.context.intent.all_settings():
            settings.check_name("roce", "RoCE profile", [*profiles, "none"], self.problems)
        for name, roce in profiles.items():
            if roce.ecn_min_kb >= roce.ecn_max_kb:
                message = f"`{name}` stops marking before it starts"
                self.problems.add("bad-value", message, roce.at, "raise `ecn_max_kb`")
            if roce.dscp == roce.cnp_dscp or roce.priority == roce.cnp_priority:
                message = f"`{name}` puts congestion notices in the lossless class"
                help = "give them a DSCP and a priority of their own"
                self.problems.add("bad-value", message, roce.at, help)

    def build(self, switch: Switch) -> None:
        name = switch.device.settings.roce
        if profile := self.document.roce_profiles.get(name):
            switch.fields["roce"] = profile.to_struct(Roce, name=name)

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        found = given(switch.device.settings, {"roce": "roce", "roce-headroom": "roce"})
        if profile := self.document.roce_profiles.get(switch.device.settings.roce):
            found |= given(profile, {"lossless-mtu": "mtu"}) | given_values("roce", profile)
        return found

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named]:
        if gsc.roce:
            yield Named(sources.setting("roce"), [gsc.roce.name])


def lossless_mtu(settings: "Settings", document: "Document") -> int:
    profile = document.roce_profiles.get(settings.roce)
    return (profile and profile.mtu) or settings.mtu
