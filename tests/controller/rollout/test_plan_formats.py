"""A stored plan keeps its meaning, its digest and its approvals in later releases."""

import json
import re
from itertools import product

import pytest

from netwright_compiler.base.errors import NetwrightError
from netwright_controller import rollout
from netwright_controller.planning.plan import UndoGroup
from netwright_controller.rollout.plans import load_proposal
from netwright_controller.store import Actor
from tests.controller.rollout.format_1 import as_format_1, storing_format_1
from tests.controller.rollout.world import BOB, NTP, deployed, on

REWORKS = {"mtu": {"spine_mtu": 9000}, "password": {"extra": "routing: {password: bgp-v1}\n"}}


def test_a_plan_stores_its_kinds_of_step_and_what_is_undone_together():
    world = deployed(spines=3)
    stored = rollout.prepare_plan(world.context(), world.submit(spines=3, spine_mtu=9000))
    plan = json.loads(world.store.get(stored.digest))["plan"]
    assert [wave["action"] for wave in plan["waves"]] == ["warm", "drain", "change", "undrain"] * 3
    assert plan["undo_groups"] == [{"first": n, "last": n + 3} for n in (1, 5, 9)]
    assert {step["kind"] for wave in plan["waves"] for step in wave["steps"]} == {"push-config"}
    assert load_proposal(world.store, stored.digest) == stored.proposal


@pytest.mark.parametrize("change", REWORKS.values(), ids=REWORKS)
def test_format_1_reads_as_the_plan_that_is_made_today(change):
    world = deployed(spines=3)
    today = rollout.prepare_plan(world.context(), world.submit(spines=3, **change)).proposal
    old = load_proposal(world.store, world.store.put(as_format_1(today.encode())))
    assert (old.format, old.plan) == (1, today.plan)
    assert old.plan.undo_groups


def test_format_1_gets_the_undo_groups_that_its_waves_used_to_imply(world):
    actions = {"w": "warm", "d": "drain", "l": "change", "u": "undrain", "c": "change"}
    made = rollout.prepare_plan(world.context(), world.submit(NTP)).proposal
    stored = json.loads(as_format_1(made.encode()))
    for letters in map("".join, product(actions, repeat=5)):
        stored["plan"]["waves"] = [
            {"action": actions[each], "moves": [], "domain": "", "together": each == "l"} for each in letters
        ]
        plan = load_proposal(world.store, world.store.put(json.dumps(stored).encode())).plan
        implied = [UndoGroup(each.start() + 1, each.end()) for each in re.finditer("[wd]*l+u*", letters)]
        assert list(plan.undo_groups) == implied, letters


@pytest.mark.parametrize("operator", ["ann", "cy"])
def test_an_approved_plan_of_format_1_keeps_its_digest_whoever_rolls_it_out(world, operator):
    world.set_rules(approval=True)
    change = world.submit(NTP)
    with storing_format_1():
        digest = rollout.prepare_plan(world.context(), change).digest
    rollout.approve(world.store, world.rules, "sim", change, BOB)
    outcome = rollout.roll_out(world.context(Actor(operator, "os-user")), change)
    assert (outcome.state, outcome.plan) == ("completed", digest)
    assert world.runs(change)


def test_a_plan_of_format_1_can_be_rehearsed(world):
    with storing_format_1():
        change = rollout.prepare_plan(world.context(), world.submit(NTP)).proposal.change
    stored = rollout.find_plan(world.store, "sim", change, "")
    assert stored.proposal.format == 1
    assert rollout.rehearse(world.context(), stored).outcome.state == "completed"


def test_a_rollback_of_format_1_stops_short_of_a_link_whose_other_end_is_silent():
    world = deployed(spines=3)
    change, context = world.submit(spines=3, spine_mtu=9000), world.context()
    context.watch = on("wave-passed", context.interrupt.set, 4)
    with storing_format_1():
        assert rollout.roll_out(context, change).state == "paused"
    world.fleet.set_management("leaf1", up=False)
    assert rollout.abort(world.context()).code == "rollback-failed"
    assert world.fleet.gsc(world.fleet.chassis("spine1")).state == "live"
    world.fleet.set_management("leaf1", up=True)
    assert rollout.resume(world.context()).state == "rolled-back"
    assert world.runs(1)


@pytest.mark.parametrize(("old", "new"), [(b'"format":2', b'"format":4'), (b"push-config", b"install-image")])
def test_a_plan_from_a_later_release_is_refused(world, old, new):
    data = rollout.prepare_plan(world.context(), world.submit(NTP)).proposal.encode()
    with pytest.raises(NetwrightError, match="from a later release") as raised:
        load_proposal(world.store, world.store.put(data.replace(old, new)))
    assert raised.value.code == "store-newer"
