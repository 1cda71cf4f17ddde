"""Rollouts that wait for people to move cables and replace switches."""

import dataclasses
import json

import pytest
from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.handover.sheets import Sheets
from netwright_controller import rollout
from netwright_controller.planning.plan import NoSafeOrder
from netwright_controller.rollout.plans import load_proposal
from netwright_controller.targets.rules import rules_for
from netwright_vendors.api.device import DeviceError
from tests.controller.planning.tenant_changes import Cloud, plan
from tests.controller.rollout.scenarios import FLOOR, WITH_HOSTS
from tests.controller.rollout.technician import carry_out, in_use
from tests.controller.rollout.test_hardware import SWAP, installed
from tests.controller.rollout.test_scheduler import scheduled, told
from tests.controller.rollout.world import INTENT, NTP, World, deployed, on

AT_400G = INTENT.replace("sw-32x100g", "sw-64x800g").replace("100G", "400G")
AT_800G = AT_400G.replace("400G", "800G")
TWIN_PORTS = AT_400G.replace("sw-64x800g", "twin")
TWIN_PORTS += "hardware: {twin: {cages: 32, speeds: [800G], lanes: 8, breakouts: [2x200G, 2x400G]}}\n"
SLOWER = "links: [{between: [leaf1, spine1], speed: 40G}]\n"
MOVED = "links: [{between: [leaf1, spine1], ports: [20, 21]}]\n"
TRADED = "links: [{between: [leaf1, spine1], ports: [1, 2]}, {between: [leaf2, spine1], ports: [1, 1]}]\n"
REMOVED = "links: [{between: [leaf1, spine1], remove: true}]\n"


def by_hand(extra="", **params):
    world = deployed(extra, **params)
    world.set_rules(hands="manual")
    return world


def split(intent, mode):
    each = {"cages": "1-8", "breakout": mode}
    maps = {"split": {"leaf": each, "spine": {**each, "cages": "9-16"}}}
    return intent.replace("defaults: {", "defaults: {port_map: split, ") + f"port_maps: {json.dumps(maps)}\n"


def is_whole(world, change):
    cabling = rollout.drift(world.context()).cabling
    return world.runs(change) and (cabling.result, cabling.faults) == ("pass", ())


def test_a_fabric_goes_from_400g_to_800g_one_drained_spine_at_a_time():
    world = by_hand(FLOOR, intent=AT_400G, spines=3)
    change = world.submit(FLOOR, intent=AT_800G, spines=3)
    paused = world.roll(change)
    assert (paused.state, paused.code, set(in_use(world.fleet).values())) == (
        *("paused", "recable"),
        {"leaf1", "leaf2", "spine2", "spine3"},
    )
    assert [line.partition(",")[0] for line in paused.work_order] == [
        f"change leaf{n} swp1 to spine1 swp{n} from 400G" for n in (1, 2)
    ]
    status = world.status()
    assert (status.split, status.work_order) == (True, paused.work_order)
    outcome, orders = carry_out(world, paused)
    assert (outcome.state, len(orders), outcome.work_order) == ("completed", 3, ())
    assert outcome.waves[2].checks[0].detail == "LLDP confirms 2 cables"
    assert is_whole(world, change)


CHANGES = {
    "speed": ({}, {"extra": SLOWER}),
    "both ends move": ({}, {"extra": MOVED}),
    "two trade ports": ({}, {"extra": TRADED}),
    "new link": ({"extra": REMOVED}, {}),
    "new rack": ({}, {"leaves": 3}),
    "new spine": ({}, {"spines": 3}),
    "other vendor": ({}, {"extra": SWAP % "spine1"}),
    "other model and speed": ({}, {"extra": "overrides: {spine1: {hardware: sw-64x100g}}\n" + SLOWER}),
    "new serial": tuple({"extra": f"overrides: {{spine1: {{serial: {each}}}}}\n"} for each in ("A1", "B2")),
    "breakouts end": ({"intent": split(AT_400G, "2x400G")}, {"intent": AT_800G}),
    "faster legs": (
        {"intent": split(TWIN_PORTS.replace("400G, mtu", "200G, mtu"), "2x200G"), "spines": 4},
        {"intent": split(TWIN_PORTS, "2x400G"), "spines": 4},
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_work_is_ordered_only_on_what_is_drained_and_is_undone_the_same_way(name):
    old, new = CHANGES[name]
    world = by_hand(**old)
    change, context = world.submit(**new), world.context()
    assert rollout.rehearse(context, rollout.prepare_plan(context, change)).outcome.status == 0
    paused = world.roll(change)
    assert paused.work_order, paused.reason

    untouched = world.fork()
    assert rollout.abort(untouched.context()).state == "rolled-back"
    assert is_whole(untouched, 1)

    late = world.fork()
    rollout.recable(late.context())
    outcome, orders = carry_out(late, rollout.abort(late.context()))
    assert (outcome.state, bool(orders)) == ("rolled-back", not name.startswith("new ") or "serial" in name)
    assert is_whole(late, 1)

    assert carry_out(world, paused)[0].state == "completed"
    assert is_whole(world, change)


def test_a_cable_that_moves_is_one_line_and_one_wave():
    world = by_hand()
    paused = world.roll(world.submit(MOVED))
    assert [wave.action for wave in paused.waves] == ["warm", "drain", "change", "undrain"]
    (line,) = paused.work_order
    assert (
        line.startswith("move leaf1 swp1 to spine1 swp1 (100G")
        and "joins leaf1 swp20 to spine1 swp21" in line
    )


def test_a_removed_cable_is_ordered_out_and_awaited_only_on_the_way_back():
    world = by_hand()
    context = world.context()
    context.watch = on("work-done", context.interrupt.set)
    stopped = rollout.roll_out(context, world.submit(REMOVED))
    assert [line[:32] for wave in stopped.waves for line in wave.work_order] == [
        "remove leaf1 swp1 to spine1 swp1"
    ]
    assert rollout.resume(world.fork().context()).state == "completed"
    world.fleet.set_link("leaf1", "1", up=False)
    waiting = rollout.abort(world.context())
    assert (waiting.code, waiting.work_order[0][:9]) == ("recable", "add leaf1")


def test_wrong_and_missing_cables_are_named_and_keep_the_rollout_waiting():
    world = by_hand(intent=AT_400G, leaves=3)
    world.roll(world.submit(intent=AT_800G, leaves=3))
    rollout.recable(world.context(), skip=["spine1:swp3"])
    world.fleet.swap_cables("spine1", "1", "2")
    waiting = rollout.resume(world.context(), missing=["leaf1:swp1"])
    assert (waiting.state, installed(world, "spine1").state) == ("paused", "drained")
    assert waiting.reason == (
        "wave 3 waits for 3 cables: leaf1 swp1 leads to spine1 swp2, not to spine1 swp1; "
        "leaf2 swp1 leads to spine1 swp1, not to spine1 swp2; "
        "the cable from leaf3 swp1 to spine1 swp3 has no link"
    )
    with pytest.raises(BadInput, match="not waiting for a cable in leaf3:swp2"):
        rollout.resume(world.context(), missing=["leaf3:swp2"])


def test_going_on_without_a_cable_is_recorded_and_later_waves_allow_for_it():
    world = by_hand(intent=AT_400G)
    world.roll(world.submit(intent=AT_800G))
    rollout.recable(world.context(), skip=["leaf1:swp1"])
    outcome = rollout.resume(world.context(), missing=["spine1:swp1"])
    cabling = outcome.waves[2].checks[0]
    assert (cabling.result, cabling.detail) == ("not-run", "left out: leaf1 swp1 to spine1 swp1")
    assert (outcome.code, in_use(world.fleet)["leaf1", "2"]) == ("unsafe-now", "spine2")


def test_what_fails_elsewhere_during_the_wait_does_not_undo_the_work():
    world = by_hand(intent=WITH_HOSTS, spines=3)
    paused = world.roll(world.submit(SLOWER, intent=WITH_HOSTS, spines=3))
    host = next(port.name for port in installed(world, "leaf1").ports if port.kind == "host")
    for switch, port in (("leaf1", host), ("leaf2", "3")):
        world.fleet.set_link(switch, port, up=False)
    assert carry_out(world, paused)[0].state == "completed"


def test_a_link_that_is_cabled_right_and_does_not_route_is_put_back_by_hand():
    world = by_hand()
    paused = world.roll(change := world.submit(MOVED))
    world.fleet.fail_session("leaf1", "20")
    outcome, orders = carry_out(world, paused)
    assert (outcome.state, outcome.code, len(orders)) == ("rolled-back", "unhealthy", 2)
    assert is_whole(world, change - 1)


def test_without_lldp_a_working_link_goes_on_and_is_not_called_confirmed():
    def deaf(_, operation, call, *args, **kwargs):
        if operation == "lldp":
            raise DeviceError("a switch", "unsupported", "no lldpd")
        return call(*args, **kwargs)

    world = by_hand()
    world.target.tap = deaf
    outcome, orders = carry_out(world, world.roll(world.submit(SLOWER)))
    assert (outcome.state, len(orders), outcome.waves[2].checks[0].result) == ("completed", 1, "not-run")


def test_a_commit_that_needs_its_new_cable_is_not_confirmed_without_it():
    """In one step, leaf1 gains a link to spine1 and stops taking routes from spine2."""
    renumbered = "overrides: {spine2: {asn: 65102}}\n"
    shunned = """\
as_path_lists: {second: {first: [65102]}}
prefix_lists: {racks: [10.128.0.0/16 le 24]}
policies: {shun: [{action: deny, as_paths: second, prefixes: racks}, {name: rest, add: ["65000:1"]}]}
peerings: [{between: [leaf, spine], import: {leaf: shun}}]
"""
    world = by_hand(renumbered + REMOVED)
    old, paused = world.config("leaf1"), world.roll(world.submit(renumbered + shunned))
    assert (paused.code, world.config("leaf1"), world.timers()) == ("recable", old, [])
    assert carry_out(world, paused)[0].state == "completed"


def test_a_switch_of_the_same_kind_is_replaced_on_request_even_if_it_is_dead():
    world = by_hand()
    world.fleet.set_power("spine1", on=False)
    paused = world.roll(1, replace=["spine1"])
    assert (paused.code, paused.work_order[0], len(paused.work_order)) == (
        "swap-hardware",
        "replace spine1",
        3,
    )
    assert "the old spine1 must be put back" in rollout.abort(world.fork().context()).reason
    assert carry_out(world, paused)[0].state == "completed"
    assert is_whole(world, 1)
    with pytest.raises(BadInput, match="cannot be replaced"):
        world.roll(1, replace=["spine1"], quarantine=["spine1"])


@pytest.mark.parametrize("way_out", [{"repair": ["*"]}, {"quarantine": ["spine1"], "adopt": ["*"]}])
def test_a_rollback_whose_old_switch_is_gone_can_be_replaced_by_another_rollout(way_out):
    world = by_hand()
    world.roll(1, replace=["spine1"])
    rollout.recable(world.context())
    assert rollout.abort(world.context()).code == "swap-hardware"
    assert world.roll(1, **way_out).state == "completed"
    assert ("spine1" in in_use(world.fleet).values()) == ("repair" in way_out)


def test_an_old_switch_is_never_taken_for_its_replacement():
    world = by_hand()
    world.roll(world.submit("overrides: {spine1: {hardware: sw-64x100g}}\n"))
    old = world.config("spine1")
    assert "more than its management config" in rollout.resume(world.context(), repair=["*"]).reason
    view = world.status().switches["spine1"]
    assert (view.state, view.detail) == ("previous", "to be replaced")
    assert (rollout.abort(world.context(), repair=["*"]).state, world.config("spine1")) == (
        "rolled-back",
        old,
    )


def test_a_new_switch_that_dies_is_swapped_back_without_being_restored():
    world = by_hand()
    world.roll(world.submit(SWAP % "spine1" + MOVED))
    rollout.recable(world.context(), skip=["leaf1:swp20"])
    assert rollout.resume(world.context()).code == "recable"
    world.fleet.set_power("spine1", on=False)
    assert carry_out(world, rollout.abort(world.context()))[0].state == "rolled-back"
    assert is_whole(world, 1)


@pytest.mark.parametrize("back", [False, True], ids=["completed", "undone"])
def test_a_racks_hosts_are_held_for_as_long_as_its_switch_is_out(tmp_path, back):
    world = scheduled(by_hand(intent=WITH_HOSTS), tmp_path)
    paused = world.roll(world.submit(SWAP % "leaf1", intent=WITH_HOSTS))
    rollout.recable(world.context(), skip=["leaf1:1", "leaf1:2"])
    paused = rollout.resume(world.context())
    paused = rollout.abort(world.context()) if back else paused
    assert (paused.state, paused.held, set(told(world))) == ("paused", ("leaf1-server1",), {"clear leaf1"})
    outcome, _ = carry_out(world, paused, outage=True)
    assert (outcome.held, told(world)[-1], is_whole(world, 1 if back else 2)) == ((), "release leaf1", True)


def test_a_dual_homed_host_gets_one_new_cable_at_a_time():
    world, old = World(), Cloud({"pair1/dual1": "red", "pair2/dual1": "red"}).intent
    world.deploy(intent=old)
    world.set_rules(hands="manual")
    new = (
        old
        + f"links: {json.dumps([{'between': [f'leaf{n}', 'pair1/dual1'], 'speed': '40G'} for n in (1, 2)])}"
    )
    outcome, orders = carry_out(world, world.roll(world.submit(intent=new)))
    assert outcome.state == "completed", outcome.reason
    assert [[line.split()[1] for line in order] for order in orders] == [["leaf1"], ["leaf2"]]


def test_a_leaf_that_dual_homed_hosts_are_using_is_replaced_only_with_consent():
    world = by_hand(intent=Cloud().intent)
    refused = world.roll(1, replace=["leaf1"])
    assert (refused.code, refused.work_order) == ("consent", ())
    assert "pair1-dual1, pair1-dual2 will lose traffic" in refused.reason.replace(" and ", ", ")
    dead = world.fork()
    dead.fleet.set_power("leaf1", on=False)
    assert dead.roll(1, replace=["leaf1"]).code == "swap-hardware"
    assert carry_out(world, world.roll(1, replace=["leaf1"], accept=["outage"]))[0].state == "completed"


def test_a_drained_leaf_is_replaced_without_consent_and_its_shut_bonds_do_not_pass():
    world = by_hand(intent=Cloud(overrides={"leaf1": {"state": "drained"}}).intent)
    outcome, orders = carry_out(world, world.roll(1, replace=["leaf1"]))
    (cabling,) = (check for wave in outcome.waves for check in wave.checks if check.name == "cabling")
    assert (outcome.state, len(orders), cabling.result) == ("completed", 1, "not-run")
    assert "shut, so not checked: leaf1" in cabling.detail


def test_a_new_switch_waits_for_the_cables_of_its_hosts():
    world = by_hand(intent=WITH_HOSTS)
    paused = world.roll(1, replace=["leaf1"], accept=["outage"])
    labels = Sheets(world.context().changes.snapshot(1).model).labels_csv()
    assert [f"{item.after.id},{item.after.b}," in labels for item in paused.work[1:]] == [True] * 3
    (port,) = (port.name for port in world.gscs(1)["leaf1"].ports if port.kind == "host")
    rollout.recable(world.context(), skip=[f"leaf1:{port}"])
    paused = rollout.resume(world.context())
    assert (paused.code, "leaf1-server1 eth1 has no link" in paused.reason) == ("recable", True)
    without = world.fork()
    assert rollout.resume(without.context(), missing=[f"leaf1:{port}"]).state == "completed"
    assert carry_out(world, paused, outage=True)[0].state == "completed"


def test_hosts_of_two_tenants_do_not_trade_ports():
    before = Cloud().compiled()
    leaf = before.gscs["leaf1"]
    red, blue = (port for port in leaf.ports if "dual" in port.peer)
    traded = {
        red: replace(blue, name=red.name, cage=red.cage),
        blue: replace(red, name=blue.name, cage=blue.cage),
    }
    leaf = replace(leaf, ports=tuple(traded.get(port, port) for port in leaf.ports))
    with pytest.raises(NoSafeOrder, match=r"pair1-dual1 moves from port .* while that belongs to blue"):
        plan(before, dataclasses.replace(before, gscs={**before.gscs, "leaf1": leaf}))


@pytest.mark.parametrize("change", [{"extra": NTP}, {"spine_mtu": 9000}, {"intent": WITH_HOSTS}])
def test_a_plan_that_needs_no_hands_is_stored_as_before(world, change):
    stored = rollout.prepare_plan(world.context(), world.submit(**change))
    assert (stored.proposal.format, b"work" in world.store.get(stored.digest).replace(b"network", b"")) == (
        2,
        False,
    )


@pytest.mark.parametrize("back", [False, True], ids=["resumed", "aborted"])
def test_a_swap_that_an_earlier_release_paused_for_is_finished_or_undone(back, monkeypatch):
    """That release stored no work orders, and recorded only the pause."""
    encode, world = rollout.plans.Proposal.encode, by_hand()

    def as_format_2(proposal):
        waves = tuple(replace(wave, work=(), undo_work=()) for wave in proposal.plan.waves)
        return encode(replace(proposal, format=2, plan=replace(proposal.plan, waves=waves)))

    with monkeypatch.context() as patch:
        patch.setattr(rollout.plans.Proposal, "encode", as_format_2)
        patch.setattr(rollout.execute.hands.Hands, "order", lambda _: None)
        paused = world.roll(change := world.submit(SWAP % "spine1"))
    assert (load_proposal(world.store, paused.plan).format, world.events("rollout.work-ordered")) == (2, [])
    world.fleet.put_blank(world.gscs(change)["spine1"])
    outcome, orders = carry_out(world, (rollout.abort if back else rollout.resume)(world.context()))
    assert (outcome.plan, orders) == (paused.plan, [("replace spine1",)] * back)
    assert is_whole(world, 1 if back else change)


def test_real_switches_cannot_be_told_to_recable_themselves():
    with pytest.raises(BadInput, match="only people"):
        rules_for("production", {"production": {"hands": "auto"}})
