"""The options of a border that FBOSS has, and its refusal of tenants and the other options."""

import json

import pytest

from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.drain import drain_switch
from netwright_vendors.api.rendering import render_all
from netwright_vendors.platforms.fboss import PLATFORM
from tests.compiler.intents import design
from tests.compiler.tenancy import ACLS, FABRIC, PEERS, cloud
from tests.vendors.tenant_samples import RELAYED

ISP = """
external:
  isp:
    switch: leaf1
    asn: 64500
    accept: [0.0.0.0/0]
    export: to-external
    local_as: 64496
    graceful_restart: true
"""
# Each feature, and what the line of the intent that its refusal marks must hold.
REFUSED = {
    "evpn": "red:",
    "tenants": "blue:|red:|shared:",
    "stretched-subnets": "prefixes:",
    "trunks": "tagged:",
    "subinterfaces": "tagged:|vlan:",
    "bonds": "bond:",
    "multihoming": "bond:",
    "vrf-leaking": "reaches:",
    "vrf-sessions": "bgp:|tenant:",
    "vrf-loopbacks": "loopbacks:",
    "vrf-dhcp-relay": "dhcp_relays:",
    "dynamic-neighbors": "bgp:",
    "default-originate": "bgp:|default_originate:",
    "remove-private-as": "remove_private_as:",
    "well-known-communities": "no-export|graceful_shutdown:",
    "large-communities": ":1:2",
    "acls": "from-outside:|database:",
}


@pytest.fixture(scope="module")
def refusals():
    rest = RELAYED.replace("db: {", "db: {acl_out: database, ") + PEERS + ACLS
    network = cloud(rest, platform="fboss")
    with pytest.raises(IntentError) as refused:
        render_all(network.gscs, network.sources, {"intent.yaml": FABRIC + rest})
    return refused.value.diagnostics


@pytest.mark.parametrize("feature", REFUSED)
def test_a_feature_that_it_lacks_is_refused_at_its_line(refusals, feature):
    lines = [each.excerpt for each in refusals if f"fboss cannot render {feature} (" in each.message]
    assert lines
    assert [line for line in lines if not any(word in line for word in REFUSED[feature].split("|"))] == []


def test_a_peer_is_shown_only_the_local_as_number():
    gsc = drain_switch(design("leaf-spine", ISP, platform="fboss").gscs["leaf1"], "warm")
    config = json.loads(render_all({"leaf1": gsc})["leaf1"]["bgpcpp.conf"])
    [isp] = [group for group in config["peer_groups"] if "local_as_4_byte" in group]
    assert (isp["name"], isp["local_as_4_byte"]) == ("external.isp", 64496)
    assert isp["bgp_peer_timers"]["graceful_restart_seconds"]
    [sent] = [
        p for p in config["policies"]["bgp_policy_statements"] if p["name"] == isp["egress_policy_name"]
    ]
    actions = [action for term in sent["policy_entries"] for action in term["policy_action_entries"]]
    assert {each["set_as_path_prepend"]["asn"] for each in actions if "set_as_path_prepend" in each} == {
        64496
    }
    assert not PLATFORM.check(PLATFORM.render(gsc))
