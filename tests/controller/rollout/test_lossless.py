"""Lossless drops and watchdog events in a rollout's health checks and in `status`, on simulated switches."""

import pytest
from msgspec.structs import replace

from netwright_compiler.gsc import Gsc, Hardware, Port, Roce
from netwright_controller.cli.status_report import show_status
from netwright_controller.rollout.devices import LosslessTotals, lossless_totals, read_ports
from netwright_vendors.api.device import DeviceError, LosslessState, PortState
from tests.controller.rollout.test_executor import LOSSLESS
from tests.controller.rollout.world import NTP, deployed, on


def reporting(world, changes):
    """Each switch in `changes` reports its ports with those fields replaced."""

    def tap(switch, operation, call, *args, **kwargs):
        answer = call(*args, **kwargs)
        if operation != "ports" or switch not in changes:
            return answer
        return {name: replace(port, **changes[switch]) for name, port in answer.items()}

    world.target.tap = tap


def results(outcome, name):
    return {check.result for wave in outcome.waves for check in wave.checks if check.name == name}


def test_one_new_watchdog_event_fails_the_wave_and_old_ones_do_not():
    world, counts = deployed(LOSSLESS, platform="eos"), {"watchdog_events": 4}
    world.set_rules(max_errors=100)
    reporting(world, {"leaf1": counts})
    outcome = world.roll(world.submit(LOSSLESS + NTP, platform="eos"))
    assert (outcome.state, results(outcome, "pfc-watchdog")) == ("completed", {"pass"})
    change = world.submit(LOSSLESS, platform="eos")
    outcome = world.roll(change, watch=on("commit-answered", lambda: counts.update(watchdog_events=5)))
    assert outcome.state == "rolled-back"
    assert "pfc-watchdog: leaf1: 1 new watchdog events on port" in outcome.reason


def test_counters_that_cannot_be_read_are_not_run_though_pause_frames_are_counted():
    world = deployed(LOSSLESS, platform="eos")
    unread = {"lossless_drops": None, "watchdog_events": None}
    reporting(world, dict.fromkeys(world.states(), unread))
    outcome = world.roll(world.submit(LOSSLESS + NTP, platform="eos"))
    assert outcome.state == "completed"
    assert results(outcome, "lossless") == results(outcome, "pfc-watchdog") == {"not-run"}


def test_status_gives_each_switchs_totals(capsys):
    world = deployed(LOSSLESS, platform="eos")
    storm = {"lossless_drops": 3, "watchdog_events": 1, "stormed": True}
    reporting(world, {"spine1": storm, "spine2": {"watchdog_events": None}})
    status = world.status()
    totals = {name: view.lossless for name, view in status.switches.items()}
    ports = len(totals["spine1"].stormed)
    assert (ports > 1, totals["spine1"].drops, totals["spine1"].watchdog_events) == (True, 3 * ports, ports)
    assert (totals["spine2"], totals["leaf1"]) == (LosslessTotals(0, None), LosslessTotals(0, 0))
    show_status(status)
    said = " ".join(capsys.readouterr().out.split())
    assert f"Lossless drops: {3 * ports} on spine1; none on {len(totals) - 1} switches." in said
    assert "; not run on spine2." in said
    assert "pause storm now: spine1 port 1" in said


class Driver:
    def __init__(self, answer):
        self.answer = answer

    def ports(self):
        return {"Et1": PortState(True, pfc_frames=9), "Et2": PortState(True)}

    def lossless(self, priority):
        if isinstance(self.answer, str):
            raise DeviceError("sw1", self.answer, "no")
        return self.answer[priority]


PORTS = Port("1", 1, 100, lossless=True), Port("2", 2, 100)
SWITCH = Gsc("sw1", "leaf", "eos", Hardware("any", 2, 100, 4), ports=PORTS, roce=Roce("ai", priority=4))
NAMES = {"Et1": "1", "Et2": "2"}


def test_a_drivers_lossless_counters_count_only_on_lossless_ports():
    ports = read_ports(Driver({4: dict.fromkeys(NAMES, LosslessState(2, 1, True))}), SWITCH, NAMES)
    assert ports == {"1": PortState(True, 0, 9, 2, 1, True), "2": PortState(True)}


def test_a_reply_that_cannot_be_read_is_unknown_and_a_lost_connection_is_an_error():
    assert lossless_totals(SWITCH, read_ports(Driver("bad-reply"), SWITCH, NAMES)) == LosslessTotals()
    with pytest.raises(DeviceError):
        read_ports(Driver("timeout"), SWITCH, NAMES)
