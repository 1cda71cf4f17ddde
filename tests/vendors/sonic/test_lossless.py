"""Headroom and the PFC watchdog, in the tables that Netwright shares with the SONiC image."""

import json

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler.gsc import Watchdog
from netwright_compiler.pipeline import compile_network
from netwright_vendors.api.platform import Impact
from netwright_vendors.platforms.sonic import PLATFORM
from netwright_vendors.platforms.sonic.switch import direct, lossless, patching
from tests.vendors.frr.samples import with_port
from tests.vendors.sonic import samples
from tests.vendors.sonic.samples import tables

FILE = "config_db.json"
SWITCH = samples.switch()
CONFIG = PLATFORM.render(SWITCH)
THEIRS = {"action": "forward", "detection_time": "600", "restoration_time": "900"}


def canonical(database, unmanaged=()):
    return PLATFORM.canonical({FILE: json.dumps(database)}, unmanaged)


def rolled_out(gsc, **image):
    return patching.target(samples.factory_database() | image, tables(gsc), {})


def obstacles(running, gsc):
    return list(lossless.obstacles(running, patching.target(running, tables(gsc), {}), samples.LOOKUP))


@pytest.mark.parametrize(
    ("metres", "length"), [(2, "5m"), (5, "5m"), (6, "40m"), (90, "300m"), (900, "900m")]
)
def test_a_cable_is_never_taken_for_shorter_than_it_is(metres, length):
    cables = rolled_out(with_port(SWITCH, "1", cable_m=metres))["CABLE_LENGTH"]
    assert [each["Ethernet0"] for each in cables.values() if "Ethernet0" in each] == [length]


def test_the_compiler_gives_each_lossless_port_its_cables_length():
    compiled = compile_network(designs.inputs("rail-core", {}))
    ports = {(name, port.name): port for name, gsc in compiled.gscs.items() for port in gsc.ports}
    links = [link for link in compiled.model.links if ports[link.a, link.a_port].lossless]
    assert links
    assert all(ports[link.a, link.a_port].cable_m == link.cable.length for link in links)


@pytest.mark.parametrize(
    ("had", "length"), [({"Ethernet0": "5m"}, "5m"), ({"Ethernet0": "0m"}, "300m"), ({}, "300m")]
)
def test_an_unknown_length_is_the_switchs_own_or_the_longest(had, length):
    result = rolled_out(with_port(SWITCH, "1", cable_m=0), CABLE_LENGTH={"AZURE": had})
    assert result["CABLE_LENGTH"] == {"AZURE": {"Ethernet0": length}}


def test_a_port_that_the_switch_cannot_give_headroom_is_refused():
    factory = samples.factory_database()
    assert obstacles(factory, SWITCH) == []
    bare = {name: table for name, table in factory.items() if not name.startswith(("BUFFER", "CABLE"))}
    assert "config qos reload" in obstacles(bare, SWITCH)[0]
    assert obstacles(bare, replace(SWITCH, roce=None)) == []
    assert "speed 100000 with a cable of 900m" in obstacles(factory, with_port(SWITCH, "1", cable_m=900))[0]
    other_priority = replace(SWITCH, roce=replace(SWITCH.roce, priority=5))
    assert "Ethernet0|5-6 gives it egress_lossy_profile" in obstacles(factory, other_priority)[0]


def test_the_dynamic_buffer_manager_gets_a_group_to_size_for_any_length():
    factory = samples.factory_database()
    factory["DEVICE_METADATA"]["localhost"]["buffer_model"] = "dynamic"
    gsc = with_port(SWITCH, "2/1", lossless=True, cable_m=900, lane=2)
    assert obstacles(factory, gsc) == []
    result = patching.target(factory, tables(gsc), {})
    for table, profile in (("BUFFER_PG", "NULL"), ("BUFFER_QUEUE", "egress_lossless_profile")):
        assert {key: each for key, each in result[table].items() if key not in factory[table]} == {
            "Ethernet5|3": {"profile": profile}
        }


def test_a_watchdog_keeps_the_operators_timers_and_its_absence_is_drift():
    tuned = rolled_out(SWITCH, PFC_WD={"Ethernet0": THEIRS})
    assert tuned["PFC_WD"]["Ethernet0"] == THEIRS
    assert canonical(tuned) == canonical(tables(SWITCH))
    del tuned["PFC_WD"]
    assert "PFC_WD | Ethernet0 | watchdog: stopped" in canonical(tuned)
    assert canonical(tuned, ["PFC_WD"]) == canonical(tables(SWITCH), ["PFC_WD"])
    assert canonical(patching.target(tuned, tables(SWITCH), {})) == canonical(tables(SWITCH))


def with_watchdog(**settings):
    return replace(SWITCH, roce=replace(SWITCH.roce, watchdog=Watchdog(**settings)))


def test_timers_that_the_intent_sets_replace_the_operators_and_go_with_it():
    running, gsc = rolled_out(SWITCH, PFC_WD={"Ethernet0": THEIRS}), with_watchdog(detection_ms=100)
    tuned = patching.target(running, tables(gsc), {})
    assert tuned["PFC_WD"] == tables(gsc)["PFC_WD"]
    assert direct.split(running, tuned)[0] == [("DEL", "PFC_WD|Ethernet0")]
    assert canonical(tuned) == canonical(tables(gsc))
    assert patching.target(tuned, tables(SWITCH), {})["PFC_WD"] == tables(SWITCH)["PFC_WD"]
    tuned["PFC_WD"]["Ethernet0"]["action"] = "forward"
    assert canonical(tuned) != canonical(tables(gsc))


def test_a_watchdog_that_is_turned_off_stops_and_the_headroom_stays():
    running, gsc = rolled_out(SWITCH), with_watchdog(enabled=False)
    stopped = patching.target(running, tables(gsc), {})
    assert "Ethernet0" not in stopped["PFC_WD"]
    assert stopped["CABLE_LENGTH"] == running["CABLE_LENGTH"]
    assert canonical(stopped) == canonical(tables(gsc)) != canonical(running)


def test_a_watchdogs_timers_are_no_shorter_than_the_switchs_poll():
    watchdogs = rolled_out(SWITCH, PFC_WD={"GLOBAL": {"POLL_INTERVAL": "800"}})["PFC_WD"]
    assert watchdogs["Ethernet0"] == {"action": "drop", "detection_time": "800", "restoration_time": "800"}


def test_a_watchdog_is_started_again_when_its_queue_changes():
    running = rolled_out(SWITCH)
    wanted = tables(replace(SWITCH, roce=replace(SWITCH.roce, priority=4)))
    first, _, _, last = direct.split(running, patching.target(running, wanted, {}))
    assert first == [("DEL", "PFC_WD|Ethernet0")]
    assert [each[1:4] for each in last] == [
        ("PORT_QOS_MAP|Ethernet0", "pfcwd_sw_enable", "4"),
        ("PFC_WD|Ethernet0", "action", "drop"),
    ]


@pytest.mark.parametrize("watchdogs", [{}, {"GLOBAL": {"POLL_INTERVAL": "200"}, "Ethernet0": THEIRS}])
@pytest.mark.parametrize("by_snippet", [{}, {"pfcwd_sw_enable": "3"}])
def test_a_switch_of_the_first_release_has_no_drift_and_is_brought_along_hitlessly(watchdogs, by_snippet):
    old = samples.as_released(CONFIG)
    stored = json.loads(old[FILE])
    stored["PORT_QOS_MAP"]["Ethernet0"] |= by_snippet
    running = patching.target(samples.factory_database() | {"PFC_WD": watchdogs}, stored, {})
    assert running.get("PFC_WD", {}) == watchdogs
    assert canonical(running) == canonical(stored)
    assert PLATFORM.diff(old, CONFIG).impact == Impact.HITLESS
    first, start, end, _ = direct.split(running, patching.target(running, tables(SWITCH), {}))
    assert first == []
    assert {step["path"].split("/")[1] for step in patching.patch(start, end)} == {"ACL_RULE", "ACL_TABLE"}
