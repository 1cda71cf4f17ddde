"""No state of a plan, on the way there or back, fills a link beyond the declared utilization."""

from itertools import combinations

import pytest
from msgspec.structs import replace

from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.gsc import Policy, Term, digest
from netwright_compiler.model import Flows, Job, Traffic
from netwright_controller.planning import planner, search
from netwright_controller.planning.impact import platform_impact
from netwright_controller.planning.plan import NoSafeOrder, PushConfig, Request, Wave
from netwright_controller.planning.safety import Overloaded, PreflightCheck, SafetyCheck
from netwright_twin.engine import Failures, Network
from netwright_twin.overlay import Overlay
from netwright_twin.transitions import Declared
from tests.compiler.intents import design
from tests.controller.planning.small_changes import Change
from tests.twin.load.pairwise import pairwise

REWORK = "overrides: {spine: {platform: eos}}\n"
SLOW_SPINE2 = "links: [{between: [leaf, spine2], speed: 25G}]\n"


def traffic(job, limit):
    return f"traffic: {{work: {{{job}}}}}\nutilization: {limit}%\n"


def percentages(network, model):
    """By hop, found by following every pair."""
    speeds = {(name, port.name): port.speed for name, gsc in network.gscs.items() for port in gsc.ports}
    return {hop: 100 * load / speeds[hop[:2]] for hop, load in pairwise(Overlay(network, model)).items()}


def every_state(planned):
    """Every subset of every wave, which is also what a rollback passes through."""
    network = Network(planned.start)
    for wave in planned.plan.waves:
        pushes = [(step.switch, planned.gscs[step.gsc]) for step in wave.steps]
        for size in range(1, len(pushes) + 1):
            yield from (network.changed(dict(subset)) for subset in combinations(pushes, size))
        network = network.changed(dict(pushes))


def peak(change):
    return max(max(percentages(state, change.after.model).values()) for state in every_state(change.planned))


def drains(change):
    return [wave.switches for wave in change.waves if wave.action == "drain"]


def test_waves_get_smaller_where_the_usual_ones_would_overload(passage):
    # 480G on eight uplinks is 60%. Six make it 80%, and the four that the usual waves leave 120%.
    size, job = {"spines": 8, "leaves": 2, "ipv6": "false"}, "all_to_all: leaf, rate: 480G"
    usual = passage("leaf-spine", size, new=REWORK + f"traffic: {{work: {{{job}}}}}\n")
    assert [len(each) for each in drains(usual)] == [1, 4, 3]
    careful = passage("leaf-spine", size, old=traffic(job, 80), new=REWORK + traffic(job, 80))
    assert max(map(len, drains(careful))) == 2
    assert peak(careful) == 80 and careful.arrives()


def test_a_change_that_must_overload_is_refused_with_link_load_and_job(passage):
    declared = traffic("all_to_all: leaf, rate: 150G", 80)
    with pytest.raises(NoSafeOrder) as refusal:
        passage("leaf-spine", old=declared, new=REWORK + declared)
    assert "no order of this change is safe" in refusal.value.message
    assert (
        "to spine2:1 is offered 150G of 100G (150%) by the job work, and the limit is 80%"
        in refusal.value.message
    )
    assert "lower its `rate`" in refusal.value.help
    assert passage(
        "leaf-spine", old=declared, new=REWORK + traffic("all_to_all: leaf, rate: 80G", 80)
    ).arrives()


def test_a_slow_spine_is_drained_first_because_draining_more_can_load_less(passage):
    # Equal shares put 18G on spine2's 25G. Without spine1 it gets 24G, and without both the others get 36G.
    size, drain = {"spines": 4, "leaves": 2}, "overrides: {'spine[1-2]': {state: drained}}\n"
    assert drains(passage("leaf-spine", size, old=SLOW_SPINE2, new=SLOW_SPINE2 + drain))[0] == ("spine1",)
    old = SLOW_SPINE2 + traffic("all_to_all: leaf, rate: 72G", 80)
    change = passage("leaf-spine", size, old=old, new=old + drain)
    assert drains(change) == [("spine2",), ("spine1",)]
    assert peak(change) == 36


def test_a_dual_homed_hosts_other_cable_must_have_room(passage):
    rework = "overrides: {leaf1: {state: drained}}\n"
    fits, too_much = (traffic(f"all_to_all: tenant1, rate: {rate}", 90) for rate in ("20G", "30G"))
    assert peak(passage("evpn", {"tenants": 1}, old=fits, new=fits + rework)) == 80
    with pytest.raises(NoSafeOrder, match=r"pair1-server.* is offered 30G of 25G"):
        passage("evpn", {"tenants": 1}, old=too_much, new=too_much + rework)


def test_a_rack_that_the_change_removes_still_sends_until_then(passage):
    # Three racks send 150G to leaf1, which needs both spines. Two can do with one.
    declared = traffic("matrix: [{from: leaf, to: leaf1, rate: 50G}]", 100)
    rework = "overrides: {spine1: {platform: eos}}\n"
    change = passage("leaf-spine", old=declared, new=declared + rework, then={"leaves": 3})
    assert change.place("leaf4", "remove") < change.place("spine1", "warm")


def wave_of(gscs, **more):
    steps = tuple(PushConfig(name, digest(gsc)) for name, gsc in gscs.items())
    return Wave("change", steps, "", **more), {digest(gsc): gsc for gsc in gscs.values()}


def avoids(gsc, uplink):
    """The switch prefers the routes that it hears on its other uplink."""
    port, less = gsc.ports[uplink].name, Policy("less", (Term("all", "permit", local_preference=50),))
    neighbors = (
        replace(each, import_policy="less") if each.port == port else each for each in gsc.bgp.neighbors
    )
    return replace(gsc, policies=(*gsc.policies, less), bgp=replace(gsc.bgp, neighbors=tuple(neighbors)))


def test_switches_that_share_no_flow_still_add_up_on_a_link():
    # Six racks send 25G each to leaf7, three through each spine, and trade spines.
    built = design("leaf-spine", traffic("matrix: [{from: leaf, to: leaf7, rate: 25G}]", 80), leaves=7)

    def avoiding(offset):
        return {f"leaf{n}": avoids(built.gscs[f"leaf{n}"], (n + offset) % 2) for n in range(1, 7)}

    before = Network(built.gscs | avoiding(0))
    after, (wave, gscs) = before.changed(avoiding(1)), wave_of(avoiding(1))
    (whole,), _ = SafetyCheck(before, after, replace(built.model, traffic=None)).pieces(before, wave, gscs)
    assert "independent" in whole.checked
    with pytest.raises(Overloaded, match=r"With only leaf1 .* to leaf7:. is offered 100G of 100G"):
        SafetyCheck(before, after, built.model).pieces(before, wave, gscs)


def test_edits_that_move_no_traffic_keep_their_large_waves(passage):
    declared = traffic("all_to_all: leaf, rate: 100G", 80)
    change = passage(
        "leaf-spine", {"leaves": 21}, old=declared, new=declared + "management: {ntp: [192.0.2.1]}\n"
    )
    assert max(len(wave.steps) for wave in change.waves) == 16


def test_one_restart_may_overload_where_both_together_do_not():
    built = design("leaf-spine", SLOW_SPINE2 + traffic("all_to_all: leaf, rate: 72G", 80), spines=4, leaves=2)
    network, spines = Network(built.gscs), ("spine1", "spine2")
    wave, gscs = wave_of({name: built.gscs[name] for name in spines}, restarts=spines)
    with pytest.raises(Overloaded, match=r"with only spine1 disturbed: .* is offered 24G of 25G"):
        SafetyCheck(network, network, built.model).wave(network, wave, gscs)


def test_a_wave_is_judged_again_with_what_has_failed_since(passage):
    declared = traffic("all_to_all: leaf, rate: 150G", 80)
    change = passage(
        "leaf-spine", {"spines": 3}, old=declared, new=declared + "overrides: {spine1: {state: drained}}"
    )
    (wave, start, _), *_ = change.states()
    check, gscs = PreflightCheck(change.after.gscs, change.after.model), change.planned.gscs
    assert check.check([wave], start, gscs, Failures())
    with pytest.raises(Overloaded, match="offered 150G of 100G"):
        check.check([wave], start, gscs, Failures(switches=frozenset(["spine3"])))


def test_the_way_back_is_judged_with_the_traffic_of_the_change(passage):
    # The deployed intent has no traffic. Undoing the undrain leaves two spines, or one with spine3 down.
    change = passage(
        "leaf-spine",
        {"spines": 3},
        old="overrides: {spine1: {platform: eos}}\n",
        new=traffic("all_to_all: leaf, rate: 150G", 80),
    )
    wave, earlier, later = next(each for each in change.states() if each[0].action == "undrain")
    undo, gscs = wave_of({name: earlier[name] for name in wave.switches})
    declared = Declared(change.after.model, change.before.model, undoing=True)
    check = PreflightCheck(change.before.gscs, change.before.model, declared)
    assert check.check([undo], later, gscs, Failures(links=frozenset([("leaf1", "1")])))
    with pytest.raises(Overloaded, match="offered 150G of 100G"):
        check.check([undo], later, gscs, Failures(switches=frozenset(["spine3"])))


def test_a_link_that_is_too_full_already_holds_up_only_what_adds_to_it(passage):
    declared, down = traffic("all_to_all: leaf, rate: 200G", 80), Failures(links=frozenset([("leaf1", "1")]))
    size = {"spines": 3}
    assert passage(
        "leaf-spine", size, old=declared, new=declared, then={"spines": 4}, failures=down
    ).arrives()


@pytest.mark.parametrize("plans", [4, pytest.param(100, marks=pytest.mark.sweep)])
def test_seeded_changes_stay_under_the_limit_in_every_subset(plans, monkeypatch):
    monkeypatch.setattr(search, "GROWTH", 16)
    monkeypatch.setattr(planner, "SEARCH_EFFORT", 0)
    accepted = seed = 0
    while accepted < plans:
        seed += 1
        try:
            before, after, _ = Change(seed).compiled()
        except IntentError:
            continue
        ends = [Network(before.gscs), Network(after.gscs)]
        racks = tuple(name for name, gsc in after.gscs.items() if gsc.services and name in before.gscs)
        jobs = (Job("work", "all-to-all", (Flows("", 10_000, racks),)),)
        if len(racks) < 2 or not all(end.converged for end in ends):
            continue
        model = replace(after.model, traffic=Traffic(jobs))
        fullest = max(max(percentages(end, model).values(), default=0) for end in ends)
        limit = int(fullest * (1, 1.25, 1.5, 2)[seed % 4]) + 1
        model = replace(model, traffic=Traffic(jobs, limit, limit))
        try:
            planned = planner.make_plan(
                Request(before.gscs, after.gscs, model, platform_impact, before.model)
            )
        except NoSafeOrder:
            continue
        accepted += 1
        for state in every_state(planned):
            assert max(percentages(state, model).values(), default=0) <= limit, seed
