"""No wave writes to a switch while its management cable does not work."""

import pytest

from netwright_compiler.gsc import managed_switch
from netwright_controller.planning.impact import platform_impact
from netwright_controller.planning.plan import NoSafeOrder, Request
from netwright_controller.planning.planner import make_plan
from tests.compiler.intents import build
from tests.compiler.sites import MANAGED, edited
from tests.controller.planning.conftest import Passage

ONE_POD = edited("pods: 2", "pods: 1", text=MANAGED)
NTP = edited("{vrf: mgmt}", "{vrf: mgmt, ntp: [192.0.2.1]}", text=ONE_POD)


def passage(new, old=ONE_POD):
    before = build(old)
    after = build(new, before)
    found = Passage(
        before, after, make_plan(Request(before.gscs, after.gscs, after.model, platform_impact, before.model))
    )
    assert found.arrives()
    return found


def assert_always_reachable(found):
    for wave, *states in found.states():
        for state in states:
            working = {
                managed_switch(port): name
                for name, gsc in state.items()
                for port in gsc.ports
                if port.enabled and gsc.state == "live" and name not in (*wave.outage, *wave.switches)
            }
            assert all(name in working for name in wave.switches if "-oob" not in name), wave


@pytest.mark.parametrize(
    "new",
    [
        NTP,
        NTP
        + "overrides: {oob: {mtu: 1500}, oobsp: {mtu: 1500}}\nlinks: [{between: [oob, oobsp], mtu: 9100}]",
        edited("racks: 2", "racks: 3", text=ONE_POD),
        edited("spines: 2", "spines: [2]", text=ONE_POD),
    ],
    ids=["both change", "restart", "new rack", "removal"],
)
def test_each_switch_is_reachable_when_it_is_written_to(new):
    assert_always_reachable(passage(new))


@pytest.mark.parametrize(
    "drain",
    [
        "overrides: {pod1/rack1/oob1: {state: drained}}",
        "links: [{between: [oob, sp1], peer_port: mgmt, state: drained}]",
    ],
)
def test_a_drain_that_would_lock_the_controller_out_is_refused(drain):
    with pytest.raises(NoSafeOrder, match=r"no way to manage .*sp1"):
        passage(ONE_POD + drain)


def test_restarting_an_out_of_band_switch_is_an_outage_of_the_management_ports():
    [outage] = passage(ONE_POD + "overrides: {pod1/rack2/oob1: {asn: 65001}}").planned.plan.outages
    assert {"pod1-rack2-lf1:mgmt", "pod1-rack2-node1"} <= set(outage.hosts)


def test_a_switch_that_would_cut_off_its_own_management_is_refused():
    alone = edited("oobsp: 2", "oobsp: 1", text=ONE_POD)
    with pytest.raises(NoSafeOrder, match="oobsp1 would be written to while pod1-rack1-oob1, through which"):
        passage(alone + "overrides: {oobsp1: {asn: 65001}}", alone)


def test_new_hostnames_are_no_outage():
    named = ONE_POD + 'overrides: {"*": {hostname: "sw{number}"}}\nhosts: {node: {hostname: "gpu{number}"}}'
    plan = passage(named).planned.plan
    assert not plan.outages and {wave.action for wave in plan.waves} == {"change"}
