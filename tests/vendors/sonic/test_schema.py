"""Rendered configs against SONiC's own YANG models, from a checkout of sonic-net/sonic-buildimage."""

import json
import shutil

import pytest

from netwright_compiler import designs
from netwright_vendors import secrets
from netwright_vendors.sonic import PLATFORM
from netwright_vendors.sonic.switch import patching
from tests.vendors.frr import outside
from tests.vendors.sonic import samples
from tests.vendors.sonic.yang import Models


@pytest.fixture(scope="module")
def source():
    return outside.checkout("NETWRIGHT_SONIC_SOURCE")


@pytest.fixture(scope="module")
def models(source, tmp_path_factory):
    if not shutil.which("yanglint"):
        pytest.skip("yanglint (libyang2-tools) is not installed")
    return Models(source, tmp_path_factory.mktemp("yang"))


def database(config):
    return json.loads(secrets.resolve(config, lambda name: "a-secret")["config_db.json"])


@pytest.mark.parametrize("protocol", ["tacacs", "radius"])
def test_every_feature_is_valid(models, protocol):
    assert models.faults(database(PLATFORM.render(samples.switch(protocol)))) == ""


def test_the_bootstrap_config_is_valid(models):
    assert models.faults(database(PLATFORM.bootstrap(samples.switch()))) == ""


def test_what_the_driver_makes_of_a_new_switch_is_valid(models):
    wanted = database(PLATFORM.render(samples.switch()))
    assert models.faults(patching.target(samples.factory_database(), wanted, {})) == ""


@pytest.mark.parametrize("design", [name for name in designs.names() if name != "dsf"])
def test_each_role_of_a_shipped_design_is_valid(models, design):
    texts = {PLATFORM.render(gsc)["config_db.json"] for gsc in outside.one_of_each_role(design, PLATFORM)}
    assert texts
    for text in texts:
        assert models.faults(database({"config_db.json": text})) == ""


@pytest.mark.parametrize(
    ("table", "key", "fields", "told"),
    [
        ("PORT", "Ethernet0", {"fec": "rs544"}, "rs544"),
        ("PORT", "Ethernet0", {"colour": "red"}, "colour"),
        ("QUEUE", "Ethernet0|3", {"scheduler": "NONE"}, "NONE"),
        ("MGMT_VRF_CONFIG", "vrf_global", {"mgmtVrfEnabled": "false"}, "VRF"),
        ("DSCP_TO_TC_MAP", "NETWRIGHT", {"64": "1"}, "DSCP"),
    ],
)
def test_the_models_do_refuse_a_wrong_config(models, table, key, fields, told):
    wrong = database(PLATFORM.render(samples.switch()))
    wrong[table][key] |= fields
    assert told in models.faults(wrong)
