"""Rollouts on the simulated fleet: going forward, turning back, and the kill switch."""

import sys

import pytest
from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_controller import rollout
from netwright_controller.rollout import Fault
from netwright_controller.targets.sim import SimTarget
from netwright_vendors.api.device import DeviceError
from tests.controller.rollout.world import BOB, INTENT, NTP, Tapped, World, deployed, on, tagged

LOSSLESS = "overrides: {leaf: {roce: ai}, spine: {roce: ai}}\nroce_profiles: {ai: {}}\n"


def test_a_first_rollout_brings_up_blank_switches():
    world = World()
    change = world.submit()
    before = world.status()
    assert {switch.detail for switch in before.switches.values()} == {"blank"}
    assert not before.split
    outcome = world.roll(change)
    assert (outcome.state, outcome.status, outcome.deployed) == ("completed", 0, 1)
    assert outcome.waves[0].canary
    assert world.runs(1)
    assert set(world.states().values()) == {"current"}


@pytest.mark.parametrize("platform", ["frr", "sonic", "eos", "junos", "nxos", "cumulus"])
def test_each_platform_takes_a_change_and_a_second_rollout_writes_nothing(platform):
    world = deployed(platform=platform)
    change = world.deploy(NTP, platform=platform, leaves=3)
    assert world.runs(change)
    commits = len(world.events("rollout.commit-announced"))
    again = world.roll(change)
    assert (again.state, again.waves) == ("completed", ())
    assert len(world.events("rollout.commit-announced")) == commits


def test_each_write_is_announced_and_follows_the_order_of_a_safe_commit(world):
    change, calls = world.submit(NTP), []

    def tap(switch, operation, call, *args, **kwargs):
        if switch == "leaf1" and operation in ("commit", "confirm", "save"):
            calls.append((operation, world.store.last("target/sim").topic))
        return call(*args, **kwargs)

    world.target.tap = tap
    world.roll(change)
    assert calls == [
        ("commit", "rollout.commit-announced"),
        ("confirm", "rollout.confirm-announced"),
        ("save", "rollout.confirm-announced"),
    ]


def test_a_two_ended_change_is_drained_changed_and_undrained(world):
    outcome = world.roll(change := world.submit(spine_mtu=9000))
    assert outcome.state == "completed", outcome.reason
    assert [wave.action for wave in outcome.waves][:4] == ["warm", "drain", "change", "undrain"]
    assert world.runs(change)


def test_a_policy_change_with_no_safe_order_is_refused():
    world = deployed(tagged("65000:1", ["65000:1"]), spines=1)
    outcome = world.roll(world.submit(tagged("65000:2", ["65000:2"]), spines=1))
    assert (outcome.state, outcome.code) == ("refused", "no-safe-order")
    assert world.runs(1)


def test_a_removed_switch_is_blanked_and_forgotten():
    world = deployed(leaves=3)
    change = world.submit(leaves=2)
    assert world.roll(change, accept=["outage"]).state == "completed"
    assert world.runs(change)
    assert "router bgp" not in world.config("leaf3")["frr.conf"]
    assert "leaf3" not in world.states()


def test_a_renamed_switch_keeps_its_hardware():
    world = deployed()
    change = world.deploy("overrides: {leaf2: {name: edge}}\n")
    assert len(world.fleet.state.chassis) == 4
    assert world.runs(change)
    assert world.states() == dict.fromkeys(["edge", "leaf1", "spine1", "spine2"], "current")


@pytest.mark.parametrize("kind", ["link", "reject"])
@pytest.mark.parametrize("switch", ["", "spine2"])
def test_a_fault_undoes_the_waves_in_reverse(world, kind, switch):
    change, context = world.submit(NTP), world.context()
    with rollout.injecting(context, [Fault(kind, switch)]) as struck:
        outcome = rollout.roll_out(context, change)
    assert (outcome.state, outcome.status, len(struck)) == ("rolled-back", 1, 1)
    assert world.runs(1)
    assert not world.status().split
    started = [event for event in world.events("rollout.wave-started") if event.change == change]
    forward = [event.wave for event in started if not event.back]
    assert [event.wave for event in started if event.back] == forward[-2::-1]
    assert outcome.waves[forward[-1] - 1].state == "failed"


def test_a_change_that_was_rolled_back_needs_consent_also_when_carried(world):
    failed, context = world.submit(NTP), world.context()
    with rollout.injecting(context, [Fault("link")]):
        rollout.roll_out(context, failed)
    later = world.submit(NTP, leaves=3)
    refused = world.roll(later)
    assert (refused.state, refused.code) == ("refused", "consent")
    assert "--accept retry" in refused.help
    assert world.roll(later, accept=["retry"]).state == "completed"
    assert world.events("rollout.started")[-1].accepted == ("retry",)


def test_a_fault_from_before_is_reported_and_not_blamed(world):
    world.fleet.set_link("leaf1", world.gscs(1)["leaf1"].ports[0].name, up=False)
    outcome = world.roll(world.submit(NTP))
    assert outcome.state == "completed"
    assert any("leaf1: the link on port" in fault for fault in outcome.faults)


def uplink(world, leaf, spine):
    return next(port.name for port in world.gscs(1)[leaf].ports if port.peer == spine)


@pytest.mark.parametrize("target", [Tapped, SimTarget])
def test_the_last_working_uplink_is_never_drained(world, target):
    world.target = target(world.fleet)
    change, port = world.submit(spine_mtu=9000), uplink(world, "leaf1", "spine1")
    outcome = world.roll(
        change, watch=on("wave-passed", lambda: world.fleet.set_link("leaf1", port, up=False), 4)
    )
    assert (outcome.state, outcome.code) == ("paused", "unsafe-now")
    assert "leaf1" in outcome.reason
    assert world.fleet.network.trace("leaf1", world.gscs(1)["leaf2"].services[0]).delivered
    world.fleet.set_link("leaf1", port, up=True)
    assert rollout.resume(world.context()).state == "completed"


def test_a_sample_bounds_whose_routes_are_read_and_the_check_says_how_many():
    world = deployed(leaves=6)
    world.set_rules(sample=2)
    outcome = world.roll(world.submit(NTP, leaves=6))
    (canary, *_) = (wave for wave in outcome.waves if wave.switches == ("spine1",))
    assert {check.name: check.detail for check in canary.checks}["routes"] == "3 switches"


def test_a_link_that_is_down_already_refuses_the_plan(world):
    world.fleet.set_link("leaf1", uplink(world, "leaf1", "spine1"), up=False)
    outcome = world.roll(world.submit(spine_mtu=9000))
    assert (outcome.state, outcome.code) == ("refused", "no-safe-order")
    assert world.runs(1)


def test_new_interface_errors_fail_the_wave(world):
    change, port = world.submit(NTP), uplink(world, "leaf1", "spine1")
    outcome = world.roll(
        change, watch=on("commit-answered", lambda: world.fleet.count("leaf1", port, errors=7))
    )
    assert outcome.state == "rolled-back"
    assert "7 new errors" in outcome.reason


def test_drops_from_a_lossless_queue_fail_the_wave():
    world = deployed(LOSSLESS, platform="eos")
    change, port = world.submit(LOSSLESS + NTP, platform="eos"), uplink(world, "leaf1", "spine1")
    outcome = world.roll(
        change, watch=on("commit-answered", lambda: world.fleet.count("leaf1", port, drops=3))
    )
    assert "3 new lossless drops" in outcome.reason


@pytest.mark.parametrize(("frames", "state"), [(500, "completed"), (501, "rolled-back")])
def test_pfc_frames_fail_the_wave_only_beyond_their_limit(frames, state):
    world, sent = deployed(LOSSLESS, platform="eos"), [9000]
    world.set_rules(max_pfc_frames=500)

    def tap(switch, operation, call, *args, **kwargs):
        answer = call(*args, **kwargs)
        if (switch, operation) != ("leaf1", "ports"):
            return answer
        return {name: replace(port, pfc_frames=sum(sent)) for name, port in answer.items()}

    world.target.tap, change = tap, world.submit(LOSSLESS + NTP, platform="eos")
    outcome = world.roll(change, watch=on("commit-answered", lambda: sent.append(frames)))
    assert outcome.state == state
    assert ("lossless: leaf1: 501 new PFC frames" in outcome.reason) == (state == "rolled-back")


def test_a_fault_while_baking_undoes_the_confirmed_wave_with_a_timed_replace(world):
    world.set_rules(bake=30)
    change, port = world.submit(NTP), uplink(world, "leaf1", "spine1")
    outcome = world.roll(
        change, watch=on("switches-read", lambda: world.fleet.set_link("leaf1", port, up=False))
    )
    assert outcome.state == "rolled-back"
    assert [
        write.step for event in world.events("rollout.commit-announced")[-2:] for write in event.writes
    ] == [1, 0]
    assert world.runs(1)


def test_with_too_little_of_the_timer_left_nothing_is_confirmed(world):
    change, confirmed = world.submit(NTP), len(world.events("rollout.confirm-announced"))
    outcome = world.roll(change, watch=on("health-checked", lambda: world.fleet.sleep(17)))
    assert (outcome.state, outcome.code) == ("rolled-back", "too-late")
    assert len(world.events("rollout.confirm-announced")) == confirmed


def command(code):
    return (sys.executable, "-c", f"import json, sys; facts = json.load(sys.stdin); {code}")


@pytest.mark.parametrize(
    ("check", "state", "says"),
    [
        (command("assert facts['switches']"), "completed", ""),
        (command("sys.exit('too hot' if facts['phase'] == 'committed' else 0)"), "rolled-back", "too hot"),
        (command("sys.exit('broken')"), "refused", "broken"),
        (("/nonexistent/check",), "refused", "was not run"),
    ],
)
def test_the_operators_own_check(world, check, state, says):
    world.set_rules(checks=(check,))
    outcome = world.roll(world.submit(NTP))
    assert outcome.state == state
    assert says in outcome.reason


def test_no_measurement_is_no_pass(world):
    from netwright_vendors.api.device import DeviceError

    def tap(switch, operation, call, *args, **kwargs):
        if operation == "routes":
            raise DeviceError(switch, "unsupported", "no such getter")
        return call(*args, **kwargs)

    world.target.tap, change = tap, world.submit(NTP)
    assert world.roll(change).code == "not-measurable"
    world.set_rules(optional=("routes",))
    outcome = world.roll(change)
    assert outcome.state == "completed"
    assert {check.result for check in outcome.waves[0].checks if check.name == "routes"} == {"not-run"}


def test_a_single_homed_rack_needs_consent_or_a_scheduler(tmp_path):
    world = deployed(spines=1)
    change = world.submit(spines=1, spine_mtu=9000)
    refused = world.roll(change)
    assert refused.code == "consent"
    assert world.gscs(1)["leaf1"].services[0] in refused.reason
    assert world.fork().roll(change, accept=["outage"]).state == "completed"

    world.folder = tmp_path
    world.set_rules(scheduler=command("sys.exit(1)"))
    assert world.roll(change).code == "scheduler"
    world.set_rules(scheduler=command("print(facts['phase'], len(facts['hosts']), file=open('log', 'a'))"))
    assert world.roll(change).state == "completed"
    assert (tmp_path / "log").read_text().split("\n")[:2] == ["clear 4", "release 4"]


def test_hosts_that_were_cleared_for_a_wave_that_failed_are_released(tmp_path):
    world = deployed(spines=1)
    world.folder = tmp_path
    world.set_rules(scheduler=command("print(facts['phase'], facts['wave'], file=open('log', 'a'))"))
    world.fleet.reject("spine1")
    assert world.roll(world.submit(spines=1, spine_mtu=9000)).state == "rolled-back"
    (clear, wave), *rest = map(str.split, (tmp_path / "log").read_text().splitlines())
    assert (clear, rest) == ("clear", [["release", wave]])


def test_hosts_are_released_when_a_rollout_is_withdrawn_after_clearing_them(tmp_path):
    world = deployed(spines=1)
    world.folder = tmp_path
    world.set_rules(scheduler=command("print(facts['phase'], file=open('log', 'a'))"))
    change = world.submit(spines=1, spine_mtu=9000)
    assert world.roll(change, watch=on("wave-started", lambda: world.edit("spine1"))).state == "refused"
    assert (tmp_path / "log").read_text().split() == ["clear", "release"]


@pytest.mark.parametrize(("late", "state"), [(8, "rolled-back"), (60, "paused")])
def test_a_switch_gets_time_to_come_back_after_its_timer_has_fired(world, late, state):
    world.set_rules(settle=15)
    back = []

    def tap(switch, operation, call, /, *args, **kwargs):
        if switch == "leaf1" and back and world.fleet.now() < back[0]:
            raise DeviceError(switch, "refused", "no route to it")
        if operation == "commit":
            back.append(world.fleet.now() + world.rules.timer + late)
        return call(*args, **kwargs)

    world.target.tap = tap
    assert world.roll(world.submit(NTP)).state == state
    assert world.runs(1)


def test_it_pauses_before_another_building():
    buildings = "overrides:\n" + "".join(
        f"  {role}{n}: {{building: hall{n}}}\n" for role in ("leaf", "spine") for n in (1, 2)
    )
    world = deployed(buildings)
    world.set_rules(pause_between_buildings=True)
    outcome = world.roll(change := world.submit(buildings + NTP))
    assert (outcome.state, outcome.code, outcome.status) == ("paused", "next-building", 3)
    assert {name for name, state in world.states().items() if state == "current"} == {"leaf1", "spine1"}
    assert rollout.resume(world.context()).state == "completed"
    assert world.runs(change)


@pytest.mark.parametrize("moment", ["wave-started", "commit-announced", "commit-answered", "health-checked"])
def test_pause_leaves_no_timer_and_resume_goes_on(world, moment):
    change = world.submit(NTP)
    outcome = world.roll(change, watch=on(moment, lambda: rollout.pause(world.context(BOB), wait=False), 2))
    assert (outcome.state, outcome.reason) == ("paused", "paused by bob")
    assert not world.timers()
    assert world.status().split
    assert sorted(world.states().values()) == ["current", "previous", "previous", "previous"]
    assert world.roll(change).code == "rollout-open"
    assert rollout.resume(world.context(BOB)).state == "completed"
    assert world.runs(change)


def test_abort_from_elsewhere_goes_back(world):
    abort = on("commit-answered", lambda: rollout.abort(world.context(BOB), wait=False), 3)
    outcome = world.roll(world.submit(spine_mtu=9000), watch=abort)
    assert (outcome.state, outcome.reason) == ("rolled-back", "aborted by bob")
    assert world.runs(1)


def test_status_names_the_step_of_a_paused_drain_and_drift_finds_none(world):
    context = world.context()
    context.watch = on("wave-passed", context.interrupt.set, 2)
    assert rollout.roll_out(context, world.submit(spine_mtu=9000)).reason == "interrupted by ann"
    status = world.status()
    assert (status.split, status.rollout) == (True, "paused")
    assert status.switches["spine1"].step == "wave 2 (drain)"
    assert not rollout.drift(world.context()).drifted
    assert rollout.abort(world.context()).state == "rolled-back"
    assert world.runs(1)


def test_with_no_rollout_there_is_nothing_to_stop(world):
    for act in (rollout.pause, rollout.resume, rollout.abort):
        with pytest.raises(BadInput, match="no rollout to sim"):
            act(world.context())


def test_a_rollback_that_fails_says_what_to_do_and_ends_when_the_switch_returns(world):
    def strike():
        world.fleet.set_management("leaf1", up=False)
        rollout.abort(world.context(), wait=False)

    outcome = world.roll(world.submit(NTP), watch=on("wave-passed", strike, 2))
    assert (outcome.state, outcome.code, outcome.status) == ("paused", "rollback-failed", 3)
    assert "netwright resume --target sim" in outcome.help
    assert world.states() == {
        "leaf1": "unreachable",
        "leaf2": "previous",
        "spine1": "previous",
        "spine2": "previous",
    }
    world.fleet.set_management("leaf1", up=True)
    assert rollout.resume(world.context()).state == "rolled-back"
    assert world.runs(1)


def test_a_hand_edit_during_a_rollout_is_overwritten_only_with_consent(world):
    change = world.submit(NTP)
    outcome = world.roll(change, watch=on("wave-passed", lambda: world.edit("spine2")))
    assert (outcome.state, outcome.code) == ("paused", "switch-changed")
    assert rollout.resume(world.context()).state == "paused"
    assert "resolved.conf" in world.config("spine2")
    assert rollout.resume(world.context(), repair=["spine2"]).state == "completed"
    assert world.runs(change)


def test_an_emergency_takes_over_a_paused_rollout_and_waives_only_what_it_may(world):
    context = world.context()
    context.watch = on("wave-passed", context.interrupt.set, 2)
    rollout.roll_out(context, world.submit(spine_mtu=9000))
    fix = world.submit(NTP)
    world.set_rules(approval=True, bake=600, windows=("Sun 01:00-02:00",))
    began = world.fleet.now()
    outcome = world.roll(fix, emergency="clocks are wrong")
    assert outcome.state == "completed", outcome.reason
    started = world.events("rollout.started")[-1]
    assert (started.emergency, started.supersedes) == ("clocks are wrong", 2)
    assert started.waived == ("approval", "window", "bake")
    assert world.fleet.now() - began < 600
    assert all(write.backup for write in world.events("rollout.commit-announced")[-1].writes)
    assert world.runs(fix)


def test_a_secret_is_rotated_and_restored(world):
    first = world.deploy("management: {snmp: {community: snmp-v1}}\n")
    second, context = world.submit("management: {snmp: {community: snmp-v2}}\n"), world.context()
    with rollout.injecting(context, [Fault("link", "spine2")]):
        assert rollout.roll_out(context, second).state == "rolled-back"
    assert world.runs(first)
    assert not world.status().split
    assert world.roll(second, accept=["retry"]).state == "completed"
    assert world.runs(second)


def test_a_later_renderer_reaches_switches_whose_gsc_is_the_same(world, monkeypatch):
    from netwright_controller.changes.build import lineage
    from netwright_vendors.platforms.frr import Frr

    render = Frr.render
    monkeypatch.setattr(
        Frr, "render", lambda self, gsc: render(self, replace(gsc, discards=("192.0.2.0/24",)))
    )
    monkeypatch.setattr(lineage, "renderer", lambda name: "later")
    world.deploy(intent=INTENT + "# the same network\n")
    assert all("192.0.2.0/24" in world.config(name)["frr.conf"] for name in world.gscs(1))
