"""Open/R as the interior protocol."""

from collections.abc import Collection
from typing import Annotated

from msgspec.structs import replace

from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, given
from netwright_compiler.gsc import Adjacency, Gsc, Level, OpenR
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, key

WARM_METRIC = 10_000


class OpenrLink(Keys):
    area: v.Word = key("The Open/R area.", "0")
    metric: Annotated[int, v.whole(1, 9999)] = key("The Open/R metric.", 1)


class OpenrFeature(Feature):
    def build(self, switch: Switch) -> None:
        if "openr" in switch.device.protocols:
            ends = [end for end in switch.ends if end.spec.protocol == "openr"]
            adjacencies = tuple(Adjacency(end.port, end.spec.area, end.spec.metric) for end in ends)
            areas = tuple(sorted({adjacency.area for adjacency in adjacencies})) or ("0",)
            switch.fields["openr"] = OpenR(areas, adjacencies, switch.device.own_prefixes)

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        specs = [spec for spec in switch.device.specs if "protocol" in spec.given]
        if entries := [spec for spec in specs if spec.protocol == "openr"]:
            return {"openr": entries[-1].traced("protocol")}
        routing = self.document.routing
        return given(routing, {"openr": "protocol"}) if routing.protocol == "openr" else {}

    @staticmethod
    def drain_switch(gsc: Gsc, level: Level) -> Gsc:
        if gsc.openr is None:
            return gsc
        if level == "warm":
            return OpenrFeature.drain_interfaces(gsc, {each.port for each in gsc.openr.adjacencies}, level)
        loopbacks = tuple(prefix for prefix in gsc.openr.prefixes if prefix in gsc.loopbacks)
        return replace(gsc, openr=replace(gsc.openr, overloaded=True, prefixes=loopbacks))

    @staticmethod
    def drain_interfaces(gsc: Gsc, names: Collection[str], level: Level) -> Gsc:
        if gsc.openr is None:
            return gsc
        adjacencies = tuple(
            replace(each, metric=max(each.metric, WARM_METRIC)) if each.port in names else each
            for each in gsc.openr.adjacencies
            if level == "warm" or each.port not in names
        )
        return replace(gsc, openr=replace(gsc.openr, adjacencies=adjacencies))
