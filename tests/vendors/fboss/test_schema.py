"""Rendered configs against the Thrift IDL in checkouts of facebook/fboss and facebook/openr."""

import json

import pytest

from netwright_compiler import designs
from netwright_compiler.drain import drain_switch
from netwright_vendors.platforms.fboss import PLATFORM, ports
from netwright_vendors.platforms.fboss.switch import binding
from tests.vendors.fboss import samples, thrift
from tests.vendors.frr import outside


@pytest.fixture(scope="module")
def idl(tmp_path_factory):
    fboss, openr = outside.checkout("NETWRIGHT_FBOSS_SOURCE"), outside.checkout("NETWRIGHT_OPENR_SOURCE")
    paths = {
        "agent.conf": (fboss, "fboss/agent/switch_config.thrift"),
        "bgpcpp.conf": (fboss, "configerator/structs/neteng/fboss/bgp/bgp_config.thrift"),
        "openr.conf": (openr, "openr/if/OpenrConfig.thrift"),
    }
    return {file: thrift.load(*path, tmp_path_factory.mktemp("idl")) for file, path in paths.items()}


def faults(idl, config):
    found = list(thrift.faults(idl["agent.conf"].SwitchConfig, json.loads(config["agent.conf"])["sw"]))
    for file, struct in (("bgpcpp.conf", "BgpConfig"), ("openr.conf", "OpenrConfig")):
        found += thrift.faults(getattr(idl[file], struct), json.loads(config.get(file, "{}")))
    return found


@pytest.mark.parametrize(
    "gsc", [samples.switch(), samples.scheduled("interface"), samples.scheduled("fabric")]
)
def test_every_feature_is_valid(idl, gsc):
    for variant in (gsc, drain_switch(gsc, "warm"), drain_switch(gsc, "drained")):
        assert faults(idl, PLATFORM.render(variant)) == []


@pytest.mark.parametrize(
    "design", [name for name in designs.names() if name not in ("evpn", "site")]
)  # tenants
def test_each_role_of_a_shipped_design_is_valid(idl, design):
    configs = [PLATFORM.render(gsc) for gsc in outside.one_of_each_role(design, PLATFORM)]
    assert configs
    assert [fault for config in configs for fault in (*faults(idl, config), *PLATFORM.check(config))] == []


def test_what_the_driver_makes_of_a_new_switch_is_valid(idl):
    wanted = json.loads(PLATFORM.render(samples.switch())["agent.conf"])
    assert faults(idl, {"agent.conf": json.dumps(binding.bound(wanted, samples.factory_agent()))}) == []


@pytest.mark.parametrize("product", samples.PRODUCTS)
def test_what_the_driver_makes_of_a_real_platforms_config_is_valid(idl, reference_data, product):
    captured, gsc = samples.product(reference_data, product)
    result = binding.bound(json.loads(PLATFORM.render(gsc)["agent.conf"]), captured)
    assert faults(idl, {"agent.conf": json.dumps(result)}) == []
    (watchdog,) = (port["pfc"]["watchdog"] for port in result["sw"]["ports"] if "pfc" in port)
    assert watchdog["recoveryAction"] == idl["agent.conf"].PfcWatchdogRecoveryAction.DROP


def test_the_idl_does_refuse_a_wrong_config(idl):
    wrong = {"sw": {"ports": [{"speed": 123, "name": 7, "colour": "red"}]}}
    assert faults(idl, {"agent.conf": json.dumps(wrong), "bgpcpp.conf": '{"local_as": 4200000001}'}) == [
        ".ports[].speed cannot be 123",
        ".ports[].name has the wrong type",
        ".ports[].colour is not a field of Port",
        ".local_as cannot be 4200000001",
    ]


def test_each_port_profile_has_the_speed_lanes_and_fec_that_it_is_used_for(idl):
    names = idl["agent.conf"].PortProfileID._VALUES_TO_NAMES
    for (speed, lanes, fec), number in ports.PROFILES.items():
        assert names[number].startswith(f"PROFILE_{speed}G_{lanes}_")
        assert {"none": "_NOFEC", "fc": "_CL74", "rs": "_RS5"}[fec] in names[number]


def test_the_numbers_in_a_policy_mean_what_the_gsc_says(idl):
    policy = idl["bgpcpp.conf"].bgp_policy
    match, action = policy.BgpPolicyAtomicMatchType, policy.BgpPolicyActionType
    statements = json.loads(PLATFORM.render(samples.switch())["bgpcpp.conf"])["policies"][
        "bgp_policy_statements"
    ]
    assert {each["result"] for each in statements} == {policy.FlowControlAction.DENY}
    terms = [term for each in statements for term in each["policy_entries"]]
    assert [[each["type"] for each in term["policy_match_entries"]["match_entries"]] for term in terms] == [
        [match.AS_PATH],
        [match.COMMUNITY_LIST],
        *[[match.PREFIX_LIST]] * 3,
    ]
    assert [[each["type"] for each in term["policy_action_entries"]] for term in terms] == [
        [action.DENY],
        [action.SET_LOCAL_PREF, action.PERMIT],
        [action.PERMIT],
        [action.DENY],
        [action.COMMUNITY_LIST, action.COMMUNITY_LIST, action.MED, action.AS_PATH_PREPEND, action.PERMIT],
    ]
    edits = [each["community_action"]["action_type"] for each in terms[-1]["policy_action_entries"][:2]]
    assert edits == [policy.CommunityActionType.REMOVE, policy.CommunityActionType.ADD]
