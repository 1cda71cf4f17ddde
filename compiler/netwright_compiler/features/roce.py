"""RoCEv2: the lossless traffic class, with PFC and ECN, its headroom, its watchdog and its load balancing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, Variant, given, given_values
from netwright_compiler.gsc import Gsc, Roce, Watchdog
from netwright_compiler.gsc.headroom import headroom_kb, in_flight
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, Section, key

if TYPE_CHECKING:
    from netwright_compiler.intent.sections import Document, Settings

Dscp = Annotated[int, v.whole(0, 63)]
Priority = Annotated[int, v.whole(0, 7)]
Kilobytes = Annotated[int, v.whole(0, 10**6)]
Milliseconds = Annotated[int, v.whole(0, 60_000)]
# The features that a profile's keys belong to, by the names under which platforms refuse them.
_TUNING = {
    "cable-headroom": "headroom_by_cable",
    "load-balancing": "load_balancing",
    "pfc-watchdog": "watchdog",
}


class RoceSettings(Keys):
    roce: v.Label = key("A profile from `roce_profiles`, or `none`.", "none")


class WatchdogSettings(Section):
    shorthand: ClassVar[str] = "enabled"
    enabled: v.Flag = key("False turns the watchdog off.", True)
    detection_ms: Milliseconds = key("How long a queue may stay paused; 0 is the platform's usual time.", 0)
    recovery_ms: Milliseconds = key("How long until it is lossless again; 0 likewise.", 0)
    action: Literal["drop", "forward"] = key("What happens to its packets meanwhile.", "drop")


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
    headroom_by_cable: v.Flag = key("Sizes every port's headroom from its cable, speed and MTU.", False)
    watchdog: WatchdogSettings = key("The PFC watchdog, or `false`.", WatchdogSettings())
    load_balancing: Literal["hash", "dynamic", "per-packet"] = key(
        "Among equal paths. `dynamic` is flowlets, or adaptive routing on NVIDIA's chips.", "hash"
    )
    flowlet_us: Annotated[int, v.whole(0, 10**7)] = key(
        "The idle time after which a flow may change its path; 0 is the platform's usual one.", 0
    )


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
            self._check_tuning(name, roce)

    def _check_tuning(self, name: str, roce: RoceProfile) -> None:
        if roce.headroom_kb and roce.headroom_by_cable:
            message = f"`{name}` has both `headroom_kb` and `headroom_by_cable`"
            self.problems.add("bad-value", message, roce.where("headroom_by_cable"), "keep one")
        if roce.flowlet_us and roce.load_balancing != "dynamic" and not roce.misread("load_balancing"):
            message = f"`{name}` has `flowlet_us`, and no flowlets"
            self.problems.add("bad-value", message, roce.where("flowlet_us"), "add `load_balancing: dynamic`")
        if not roce.watchdog.enabled and roce.watchdog.to_struct(Watchdog) != Watchdog(enabled=False):
            message = f"`{name}` gives settings to a watchdog that is off"
            self.problems.add("bad-value", message, roce.where("watchdog"), "remove them, or turn it on")

    def build(self, switch: Switch) -> None:
        name = switch.device.settings.roce
        if not (profile := self.document.roce_profiles.get(name)):
            return
        watchdog = profile.watchdog.to_struct(Watchdog)
        tuned = None if watchdog == Watchdog() else watchdog
        switch.fields["roce"] = profile.to_struct(Roce, name=name, watchdog=tuned)
        self._check_balancing(switch, profile)
        self._check_headroom(switch, profile)

    def _check_balancing(self, switch: Switch, profile: RoceProfile) -> None:
        device, wanted = switch.device, profile.load_balancing
        kinds = self.document.hardware[device.settings.hardware].load_balancing
        if wanted != "hash" and kinds is not None and wanted not in kinds:
            message = f"{device.path} needs {wanted} load balancing, which {device.settings.hardware} lacks"
            has = ", ".join(dict.fromkeys(("hash", *kinds)))
            help = f"it has {has}: give its role another profile, or choose other hardware"
            self.problems.add("unsupported-feature", message, profile.traced("load_balancing"), help)

    def _check_headroom(self, switch: Switch, profile: RoceProfile) -> None:
        device, model = switch.device, switch.device.settings.hardware
        buffer_kb = self.document.hardware[model].buffer_mb * 1024
        if not (buffer_kb or profile.headroom_kb):
            return
        ports = zip(switch.fields["ports"], switch.ends, strict=True)
        cables = [((port.speed, port.cable_m, port.mtu), end) for port, end in ports if port.lossless]
        if not cables:
            return
        worst, end = max(cables, key=lambda each: in_flight(*each[0]))
        cable = f"the {worst[1]:,} m cable at {worst[0]}G to {end.leads_to}"
        needed = sum(profile.headroom_kb or headroom_kb(*each) for each, _ in cables)
        if 0 < profile.headroom_kb * 1024 < in_flight(*worst):
            message = f"{device.path} has {profile.headroom_kb} kB of headroom, too little for {cable}"
            help = f"raise `headroom_kb` to {headroom_kb(*worst)}"
            self.problems.add_unless_excused("headroom", message, profile.traced("headroom_kb"), help)
        elif needed > buffer_kb > 0:
            message = (
                f"{device.path} needs {needed:,} kB of headroom, and {model} has a buffer of {buffer_kb:,}"
            )
            help = f"{cable} needs most: shorten or slow such cables, or give them `lossless: false`"
            at = end.spec.where("length")
            if profile.headroom_kb:
                help, at = "lower `headroom_kb`", profile.traced("headroom_kb")
            self.problems.add_unless_excused("headroom", message, at, help)

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        found = given(switch.device.settings, {"roce": "roce", "roce-headroom": "roce"})
        if profile := self.document.roce_profiles.get(switch.device.settings.roce):
            found |= given(profile, {"lossless-mtu": "mtu", **_TUNING}) | given_values("roce", profile)
            found |= given_values("pfc-watchdog", profile.watchdog)
        return found

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named | Variant]:
        if not (roce := gsc.roce):
            return
        yield Named(sources.setting("roce"), [roce.name])
        plain = Roce(roce.name)
        for feature, field in _TUNING.items():
            if getattr(roce, field) != getattr(plain, field):
                yield Variant.of(sources.setting(feature), gsc, f"roce.{field}", getattr(plain, field))


def lossless_mtu(settings: "Settings", document: "Document") -> int:
    profile = document.roce_profiles.get(settings.roce)
    return (profile and profile.mtu) or settings.mtu
