"""Ports, bonds, subinterfaces and sessions name their far end, and changing that disturbs nothing."""

import json
import re
from itertools import product

import pytest

from netwright_compiler.gsc.interfaces import without_descriptions
from netwright_controller.planning.impact import platform_impact
from netwright_controller.planning.plan import Request
from netwright_controller.planning.planner import make_plan
from netwright_vendors.api import registry
from netwright_vendors.api.platform import Impact
from netwright_vendors.api.rendering import render_all
from tests.compiler.intents import design

OFF = 'overrides: {"*": {descriptions: none}}\n'
PEERS = """
external:
  isp: {switch: leaf1, asn: 64500, vlan: 7, cable: up, router: edge, peer_port: Et1, accept: [0.0.0.0/0]}
"""
# Hostnames that a parser of secrets or references might take for its own keywords.
KEYWORDS = "overrides: {spine1: {name: password}, spine2: {name: route-map}, leaf2: {name: key}}\n"
WITH_TENANTS = [each for each in registry.BUILT_IN if each != "fboss"]


def described(gsc):
    parts = (*gsc.ports, *gsc.lags, *gsc.subinterfaces)
    return {each.name: each.description for each in parts}, {n.port: n.description for n in gsc.bgp.neighbors}


def test_what_the_descriptions_say():
    gsc = design("evpn", PEERS + "links: [{between: [leaf1, spine2], description: Circuit 7}]").gscs["leaf1"]
    interfaces, sessions = described(gsc)
    port = {each.peer: each.name for each in gsc.ports}
    assert (interfaces[port["spine1"]], sessions[port["spine1"]]) == ("spine1", "spine1")
    assert (interfaces[port["spine2"]], sessions[port["spine2"]]) == ("Circuit 7", "spine2")
    assert (interfaces[port["pair1-server1"]], interfaces["lag1"]) == (
        "pair1-server1:eth1",
        "pair1-server1:bond0",
    )
    tagged = f"{port['edge']}.7"
    assert (interfaces[port["edge"]], interfaces[tagged], sessions[tagged]) == ("edge:Et1", "isp", "isp")


def test_they_can_name_the_far_port_or_be_turned_off():
    gscs = design("leaf-spine", "overrides: {leaf2: {descriptions: ports}, leaf1: {descriptions: none}}").gscs
    assert "spine1:2" in described(gscs["leaf2"])[0].values()
    assert gscs["leaf1"] == without_descriptions(gscs["leaf1"])


def test_a_switch_whose_snippet_describes_a_port_keeps_its_config():
    text = json.dumps("interface Ethernet1\n description own")
    snippet = f"snippets: [{{name: own, platform: eos, switches: leaf1, text: {text}}}]"
    gscs = design("leaf-spine", snippet, platform="eos").gscs
    assert gscs["leaf1"] == without_descriptions(gscs["leaf1"]) and gscs["leaf2"].ports[0].description
    assert render_all(gscs).keys() == gscs.keys()


def assert_only_descriptions_differ(old, new):
    platform = registry.platform(new.platform)
    before, after = platform.render(old), platform.render(new)
    for one, other in ((before, after), (after, before)):
        assert platform.diff(one, other).impact == Impact.HITLESS
    changed = set(platform.canonical(before).split("\n")) ^ set(platform.canonical(after).split("\n"))
    assert changed and [line for line in changed if not re.search("description|alias", line)] == []
    assert platform.secret_values(before) == platform.secret_values(after)
    return json.dumps(after)


@pytest.mark.parametrize(
    ("platform", "unnumbered"), [("fboss", False), *product(WITH_TENANTS, [False, True])]
)
def test_on_every_platform_they_are_hitless(platform, unnumbered):
    extra = KEYWORDS + f"links: [{{between: [leaf, spine], unnumbered: {unnumbered}}}]"
    gscs = design("leaf-spine", extra, platform=platform).gscs
    render_all(gscs)
    text = assert_only_descriptions_differ(without_descriptions(gscs["leaf1"]), gscs["leaf1"])
    # FBOSS would restart its BGP daemon for the description of a session.
    sessions = (
        0 if platform == "fboss" else sum(n.description == "password" for n in gscs["leaf1"].bgp.neighbors)
    )
    assert len(re.findall(r'(description|alias)[\\": ]+password\b', text)) == 1 + sessions


@pytest.mark.parametrize("platform", WITH_TENANTS)
def test_bonds_and_subinterfaces_have_them_too(platform):
    gscs = design("evpn", PEERS, platform=platform).gscs
    render_all(gscs)
    text = assert_only_descriptions_differ(without_descriptions(gscs["leaf1"]), gscs["leaf1"])
    assert "pair1-server1:bond0" in text
    sessions = sum(each.description == "isp" for each in gscs["leaf1"].bgp.neighbors)
    assert len(re.findall(r'(description|alias)[\\": ]+isp\b', text)) == sessions + (platform != "sonic")


def waves(before, after):
    plan = make_plan(Request(before.gscs, after.gscs, after.model, platform_impact, before.model)).plan
    assert not plan.outages and not any(wave.links or wave.restarts for wave in plan.waves)
    return [(wave.action, wave.switches) for wave in plan.waves]


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("evpn", {"leaves": 16}),
        ("fabric", {"racks": 8, "platform": "fboss"}),
        ("dsf", {"rdsws": 3, "fdsws": 2}),
    ],
)
def test_they_roll_out_in_the_waves_of_any_harmless_edit(name, params):
    before = design(name, OFF, **params)
    harmless = design(name, OFF + "management: {ntp: [192.0.2.1]}", before, **params)
    assert waves(before, design(name, "", before, **params)) == waves(before, harmless)


def test_a_new_name_reaches_the_neighbors_with_no_outage():
    before = design("evpn")
    after = design(
        "evpn", 'overrides: {spine1: {name: core}}\nhosts: {server: {hostname: "srv{number}"}}', before
    )
    written = {name for action, names in waves(before, after) for name in names if action == "change"}
    assert written == after.gscs.keys() - {"spine2"}
