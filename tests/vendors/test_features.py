"""A platform gets only the fields of a GSC that it has declared."""

import json
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import asdict, replace

from netwright_compiler import gsc as g
from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_lab import standin
from netwright_vendors.api import features, fields, registry
from netwright_vendors.api.rendering import render_all
from tests.vendors import samples

# The features of 0.1.0, and the fields with a default that its GSC had.
RELEASED = json.loads(Path(__file__).with_name("gsc-fields-0.1.0.json").read_text())


class Hop(Frozen):
    weight: int = 1


class Route(Frozen):
    prefix: str
    hops: tuple[Hop, ...] = ()
    named: dict[str, Hop] = msgspec.field(default_factory=dict)
    active: bool = True
    metric: int | None = None


class Drop(Frozen, tag=True):
    logged: bool = False


class Table(Frozen):
    routes: tuple[Route | Drop, ...]
    fallback: Route | None = None


KNOWN = frozenset({"Table.fallback", "Route.hops", "Route.named"})


@pytest.mark.parametrize(
    ("table", "found"),
    [
        (Table((Route("a", (Hop(),)), Drop()), Route("b")), set()),
        (Table((Route("a"), Route("b", (Hop(), Hop(2))))), {"Hop.weight"}),
        (Table((), Route("a", named={"b": Hop(0)})), {"Hop.weight"}),
        (Table((Route("a", active=False), Drop(True))), {"Route.active", "Drop.logged"}),
        (Table((Route("a", metric=0),)), {"Route.metric"}),
    ],
)
def test_a_field_is_set_when_it_differs_from_its_default_at_any_depth(table, found):
    assert fields.set_in([table], KNOWN) == found


def test_clearing_leaves_the_other_fields():
    table = Table((Route("a", (Hop(2),), metric=5),), Route("b", (Hop(3),), active=False))
    assert fields.cleared(table, ["Hop.weight", "Route.active"]) == Table(
        (Route("a", (Hop(),), metric=5),), Route("b", (Hop(),))
    )


def extended(value, **added):
    """`value` as a later release might define it, with more fields."""
    more = [(name, type(each), type(each)()) for name, each in added.items()]
    kind = msgspec.defstruct(type(value).__name__, more, bases=(type(value),))
    return kind(**asdict(value), **added)


def bare(platform):
    return g.Gsc("sw1", "leaf", platform, g.Hardware("any", 32, 100, 4), ports=(g.Port("1", 1, 100),))


@pytest.mark.parametrize("platform", registry.BUILT_IN)
def test_a_field_that_is_added_later_is_refused_by_name_once_it_is_set(platform):
    assert render_all({"sw1": extended(bare(platform), ptp=False)}) == render_all({"sw1": bare(platform)})
    with pytest.raises(IntentError) as caught:
        render_all({"sw1": extended(bare(platform), ptp=True)})
    [diagnostic] = caught.value.diagnostics
    assert diagnostic.code == "unsupported-feature"
    assert f"sw1: {platform} cannot render Gsc.ptp" in diagnostic.message


def test_the_lab_has_no_stand_in_for_a_field_that_frr_would_drop():
    gsc = extended(bare("eos"), ptp=True)
    assert not standin.can_stand_in(gsc)
    with pytest.raises(BadInput, match=r"Gsc\.ptp"):
        standin.stand_in(gsc)


def test_a_session_off_the_ports_is_a_feature():
    gsc = samples.switch("eos")
    moved = replace(gsc.bgp, neighbors=(replace(gsc.bgp.neighbors[0], port="vlan10"),))
    assert features.used(replace(gsc, bgp=moved)) - features.used(gsc) == {"non-port-sessions"}


def test_a_plugin_for_0_1_0_gets_the_fields_that_it_knew_and_no_new_one_that_asks_for_config():
    declared = features.declared_fields(frozenset(RELEASED["features"]))
    descriptive = {"Gsc.release", "Hardware.breakout_lanes", "Port.cable_m", "Snippet.routes"}
    descriptive |= {"PeerGroup.graceful_shutdown", "PeerGroup.default_withheld", "Tunnel.paired"}
    descriptive |= {f"{struct}.description" for struct in ("Lag", "Neighbor", "Subinterface")}
    descriptive |= {f"Hardware.{name}" for name in ("groups", "height", "chip", "max_paths", "buffer_kb")}
    assert declared == {*RELEASED["fields"], *descriptive}, "a new field needs a feature of its own"


def test_every_field_that_a_feature_names_exists():
    for name in features.declared_fields(frozenset(features.FEATURES)):
        struct, field = name.split(".")
        assert field in getattr(g, struct).__struct_fields__


@pytest.mark.parametrize("platform", registry.BUILT_IN)
def test_a_platform_declares_only_features_that_exist(platform):
    assert registry.platform(platform).capabilities.features <= features.FEATURES.keys()
