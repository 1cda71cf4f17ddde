"""Losses and leaks that a change brings about in a roundabout way."""

import dataclasses

import pytest

from tests.compiler import tenancy
from tests.controller.planning.tenant_changes import Cloud, plan
from tests.controller.planning.tenant_force import Judge
from tests.controller.planning.test_tenants import BORDERED, lost

RED = "tenants: {red: {subnets: {a: {prefixes: 172.16.0.0/24, hosts: [dual1, leaf3/single1]}}}}\n"
BOND = "nics: 2, bond: true, underlay: false, when"
ACLS = """
acls:
  closed: [{action: deny}]
  web: [{protocol: tcp, ports: 443}]
  udp: [{protocol: udp}]
"""


def losses(old, new, fabric=tenancy.FABRIC, later=None):
    before = tenancy.cloud(old, fabric=fabric)
    return lost(plan(before, tenancy.cloud(new, before.allocations, fabric=later or fabric)).plan)


@pytest.mark.parametrize("bond", ["false", "uplink"], ids=["dissolved", "renamed"])
def test_a_dual_homed_host_whose_bond_changes_is_cut_off(bond):
    later = tenancy.FABRIC.replace(BOND, BOND.replace("true", bond))
    assert {("hosts", "", f"pair{n}-dual1") for n in (1, 2)} <= losses(RED, RED, later=later)


@pytest.mark.parametrize(
    ("old", "new", "loses"),
    [
        ("vlan: 100\n", "vlan: 100\n    acl_in: closed\n", True),
        ("vlan: 200\n", "vlan: 200\n    acl_out: closed\n", True),
        ("vlan: 100\n", "vlan: 100\n    acl_in: web\n", False),
        ("to-isp: [{prefixes: pools,", "to-isp: [{action: deny, prefixes: pools}, {prefixes: pools,", True),
        ("prepend: 1", "prepend: 2", False),
        ("default_originate: true", "default_originate: false", False),
    ],
    ids=["closed in", "closed out", "narrowed", "told nothing", "prepended", "told the subnets instead"],
)
def test_a_tenants_peer_that_an_acl_or_a_policy_cuts_off_needs_consent(old, new, loses):
    found = losses(BORDERED + ACLS, BORDERED.replace(old, new) + ACLS)
    assert found == ({("peers", "", "isp")} if loses else set())


def test_a_peer_of_the_underlay_that_an_acl_cuts_off_needs_consent():
    fabric = tenancy.FABRIC.replace("leaf: {tier: 0,", "leaf: {serves: true, tier: 0,")
    fabric += '  services: [10.128.0.0/16, "2001:db8:100::/48"]\n'
    closed = BORDERED.replace("vlan: 300\n", "vlan: 300\n    acl_in: closed\n")
    assert losses(BORDERED + ACLS, closed + ACLS, fabric) == {("peers", "", "isp")}


def test_two_acls_that_only_together_let_nothing_pass_need_consent():
    fabric = tenancy.FABRIC.replace("{hosts: single,", "{acl_in: web, hosts: single,")
    narrowed = RED.replace("{prefixes", "{acl_in: udp, prefixes")
    assert losses(RED + ACLS, narrowed + ACLS, fabric) == {("routes", "red", "leaf3-single1")}


def test_a_leaf_leaves_quarantine_only_after_it_has_given_up_what_ended_meanwhile():
    old = Cloud({"leaf1/single1": "red", "leaf3/single1": "red", "leaf4/single1": "red"})
    before = old.compiled()
    after = old.moving("leaf1/single1", None).but(restarting="leaf1").compiled(before)
    apart = plan(before, after, quarantined=frozenset({"leaf1"}))
    state = before.gscs | {name: apart.gscs[each] for name, each in apart.plan.final_gscs().items()}
    back, judge = plan(dataclasses.replace(before, gscs=state), after), Judge(before, after)
    for wave in back.plan.waves:
        state = state | {push.switch: back.gscs[push.gsc] for push in wave.pushes}
        assert "leaf1-single1" not in {
            source for source, _, _ in judge.reached(judge.network.becoming(state))
        }
    assert state == after.gscs
