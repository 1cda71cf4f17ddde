"""The rendered tree against NVUE's schema for each release, unknown keys included."""

import importlib

import pytest
import yaml
from msgspec.structs import replace

from netwright_vendors.api import features, secrets
from netwright_vendors.platforms.cumulus import releases
from netwright_vendors.platforms.cumulus.tree import merged, nested
from tests.compiler.intents import SMALL, design
from tests.vendors.cumulus.samples import PLATFORM, everything, leaf, switch
from tests.vendors.cumulus.schema import schema_of

RELEASES = range(releases.OLDEST, releases.NEWEST + 1)


def loaded(gsc, release):
    """By PyYAML, so that the file is also shown to mean the same to another reader than ours."""
    config = secrets.resolve(PLATFORM.render(replace(gsc, release=f"5.{release}")), lambda name: "Value-1")
    header, content = yaml.load(config["startup.yaml"], yaml.CSafeLoader)
    return header | content["set"]


def over_ipv6():
    return replace(leaf(), tunnel=replace(leaf().tunnel, source="2001:db8::1"))


def test_the_samples_use_every_feature():
    used = {name for gsc in (*everything().values(), over_ipv6(), switch()) for name in features.used(gsc)}
    assert PLATFORM.capabilities.features <= used


@pytest.mark.parametrize("release", RELEASES)
def test_every_feature_fits_the_schema(release):
    for name, gsc in (everything() | ({"ipv6": over_ipv6()} if release >= 16 else {})).items():
        tree = loaded(gsc, release)
        if release < 15:
            del tree["header"]  # these schemas leave it to the file
        assert schema_of(release).faults(tree) == [], name


@pytest.mark.parametrize("name", sorted(SMALL.keys() - {"dsf"}))
def test_every_design_fits_the_schema_on_both_sides_of_5_15(name):
    for gsc in {
        gsc.role: gsc for gsc in design(name, platform="cumulus", **SMALL[name]).gscs.values()
    }.values():
        assert PLATFORM.check(PLATFORM.render(gsc)) == []
        for release in (14, 15):
            tree = loaded(gsc, release)
            del tree["header"]
            assert schema_of(release).faults(tree) == [], gsc.name


@pytest.mark.parametrize(
    ("older", "newer", "gone"),
    [
        (11, 12, "system aaa tacacs enable"),
        (12, 13, "service syslog"),
        (13, 14, "service dhcp-relay default server"),
        (14, 15, "interface swp1 ip"),
    ],
)
def test_a_config_fails_the_schema_on_the_other_side_of_each_change(older, newer, gone):
    assert f"{gone}: unknown key" in schema_of(newer).faults(loaded(switch(), older))
    assert set(schema_of(older).faults(loaded(switch(), newer))) - {"header: unknown key"}


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        ("interface swp1 link mut", 9000, "unknown key"),
        ("interface swp1 link mtu", 9217, "less than or equal to 9216"),
        ("interface swp1 link mtu", "9000", "is text, not a number"),
        ("router bgp state", "on", "'enabled' or 'disabled'"),
        ("vrf default router bgp neighbor swp9", "external", "is a value, where the schema has keys"),
    ],
)
def test_the_check_finds_a_planted_fault(path, value, fault):
    [found] = schema_of(15).faults(merged(loaded(switch(), 15), nested(path.split(), value)))
    assert found.startswith(f"{path}: ")
    assert fault in found


@pytest.mark.sweep
def test_the_packages_own_model_takes_the_same_configs():
    model = importlib.import_module("nvueschema.models.v5_15").NvueConfig
    for gsc in everything().values():
        assert model.model_validate(loaded(gsc, 15)).system.hostname == gsc.name
