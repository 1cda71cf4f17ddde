"""What a rollout asks, checks and says when it meets switches that it knows little about."""

import pytest
from msgspec.structs import replace

from netwright_controller import rollout
from netwright_controller.cli.status_report import show_status
from netwright_vendors.api import registry
from netwright_vendors.api.device import DeviceError
from tests.controller.rollout.world import NTP, World, deployed, on

BFD = "routing: {bfd: {}}\n"
SPARE = {
    "frr": ("swp30", "iface swp30"),
    "sonic": ("Ethernet116", "PORT Ethernet116"),
    "fboss": ("eth1/30/1", "agent.conf sw.ports"),
    "eos": ("Ethernet30/1", "interface Ethernet30/1"),
    "junos": ("et-0/0/29", "interfaces et-0/0/29"),
    "cumulus": ("swp30", "interface swp30"),
    "nxos": ("Ethernet1/30", "interface Ethernet1/30"),
}


def plan(world, change):
    context = world.context()
    return rollout.plan_view(world.store, rollout.prepare_plan(context, change), world.rules)


def answering(world, operation, alter):
    """`alter(switch, answer)` gives what each switch says instead."""

    def tap(switch, called, call, /, *args, **kwargs):
        answer = call(*args, **kwargs)
        return alter(switch, answer) if called == operation else answer

    world.target.tap = tap


def opened(platform, monkeypatch):
    """A deployed world whose configs, like those of release 0.1.0, leave unused ports open."""
    world, found = deployed(platform=platform), registry.platform(platform)
    old, shut_ports = [world.config(name) for name in world.fleet.state.names], found.shut_ports

    def shut(config, ports, unmanaged):
        return frozenset() if config in old else shut_ports(config, ports, unmanaged)

    monkeypatch.setattr(type(found), "shut_ports", staticmethod(shut))
    return world


def checks(outcome, name):
    return {check.result for wave in outcome.waves for check in wave.checks if check.name == name}


@pytest.mark.parametrize("platform", SPARE)
def test_shutting_a_live_port_needs_consent_unless_it_is_unmanaged(platform, monkeypatch):
    world, (port, entry) = opened(platform, monkeypatch), SPARE[platform]
    world.fleet.plug("leaf1", port)
    change = world.submit(NTP, platform=platform)
    refused = world.roll(change)
    assert (refused.code, refused.help) == ("consent", "to agree, add --accept shut-ports")
    assert f"{port} on leaf1" in refused.reason
    assert "`unmanaged`" in refused.reason

    keeping = world.fork()
    kept = keeping.submit(NTP + f"overrides: {{leaf1: {{unmanaged: ['{entry}']}}}}\n", platform=platform)
    assert plan(keeping, kept).needs == ()

    assert world.roll(change, accept=["shut-ports"]).state == "completed"
    assert not world.target.connect("leaf1", platform).ports()[port].up


def test_a_port_that_comes_up_after_the_plan_makes_it_stale(monkeypatch):
    world = opened("eos", monkeypatch)
    change = world.submit(NTP, platform="eos")
    read = plan(world, change)
    world.fleet.plug("leaf1", "Ethernet30/1")
    assert world.roll(change, plan=read.plan, accept=["shut-ports"]).code == "stale-plan"
    assert [need.risk for need in plan(world, change).needs] == ["shut-ports"]


def test_a_port_that_comes_up_during_the_rollout_stops_it_before_the_write(monkeypatch):
    world = opened("eos", monkeypatch)
    change = world.submit(NTP, platform="eos")
    world.fleet.plug("leaf1", "Ethernet29/1")
    last = plan(world, change).waves[-1].switches[-1]
    before = world.config(last)
    plug = on("wave-passed", lambda: world.fleet.plug(last, "Ethernet30/1"))
    outcome = world.roll(change, accept=["shut-ports"], watch=plug)
    assert (outcome.state, outcome.code) == ("paused", "port-up")
    assert f"Ethernet30/1 on {last}" in outcome.reason
    assert world.config(last) == before
    world.fleet.plug(last)
    assert rollout.resume(world.context()).state == "completed"


def test_ports_that_the_deployed_change_used_need_no_such_consent():
    world = deployed(spines=3)
    assert "shut-ports" not in [need.risk for need in plan(world, world.submit(spines=2)).needs]


def test_an_assumed_timer_needs_consent_until_that_release_has_taken_it(monkeypatch):
    platform = registry.platform("nxos")
    monkeypatch.setattr(type(platform), "capabilities", replace(platform.capabilities, timer_assumed=True))
    world, releases = World(), {}
    change = world.submit(platform="nxos")
    assert plan(world, change).needs == ()

    world.target.name = "dc"
    world.fleet.install(world.gscs(change))
    answering(
        world, "identity", lambda switch, found: replace(found, release=releases.get(switch, "10.3(1)"))
    )
    refused = world.roll(change)
    assert "--accept untried-timer" in refused.help
    assert "nxos 10.3(1)" in refused.reason
    assert world.roll(change, accept=["untried-timer"]).state == "completed"

    change = world.submit(NTP, platform="nxos")
    assert plan(world, change).needs == ()
    releases["leaf2"] = "10.4(2)"
    [need] = plan(world, change).needs
    assert "nxos 10.4(2), so leaf2 may" in need.detail


def test_a_caution_reaches_the_plan_the_rollout_and_the_status(capsys):
    world = deployed()
    caution = "FRR 11 is newer than what was tested."

    def newer(switch, found):
        return replace(found, release="11", caution=caution) if "leaf" in switch else found

    answering(world, "identity", newer)
    change = world.submit(NTP)
    assert plan(world, change).cautions == world.roll(change).cautions == (f"leaf[1-2]: {caution}",)
    show_status(world.status())
    assert f"leaf[1-2]: release 11. {caution}" in capsys.readouterr().out


def test_a_switch_that_cannot_take_its_config_stops_the_rollout_before_any_write():
    world = deployed()
    change = world.submit(NTP)
    last, commits = plan(world, change).waves[-1].switches[-1], len(world.events("rollout.commit-announced"))

    def refuse(switch, diff):
        if switch == last:
            raise DeviceError(switch, "unsupported", "bfdd is not running")
        return diff

    answering(world, "compare", refuse)
    outcome = world.roll(change)
    assert (outcome.state, outcome.reason) == ("refused", f"{last}: bfdd is not running")
    assert len(world.events("rollout.commit-announced")) == commits


def test_a_read_back_that_differs_is_printed_with_the_entry_that_settles_it():
    world = deployed()

    def with_a_default(switch, config):
        more = "ip nht resolve-via-default\n" * any("192.0.2.123" in text for text in config.values())
        return config | {"frr.conf": config["frr.conf"] + more}

    answering(world, "running", with_a_default)
    outcome = world.roll(world.submit(NTP))
    assert (outcome.state, outcome.code) == ("rolled-back", "not-applied")
    assert '`unmanaged`: ["ip nht resolve-via-default"]' in outcome.reason


def test_bfd_that_does_not_come_up_fails_the_wave():
    world = deployed()
    change = world.submit(BFD)
    assert checks(world.fork().roll(change), "bfd") == {"pass"}
    world.fleet.set_bfd("leaf2", up=False)
    outcome = world.roll(change)
    assert (outcome.state, outcome.code) == ("rolled-back", "unhealthy")
    assert "BFD is down" in outcome.reason


def test_bfd_that_was_down_before_is_not_blamed_on_the_change():
    world = deployed(BFD)
    world.fleet.set_bfd("leaf2", up=False)
    outcome = world.roll(world.submit(BFD + NTP))
    assert outcome.state == "completed"
    assert any(fault.startswith("leaf2: BFD is down") for fault in outcome.faults)


def test_bfd_that_is_not_reported_is_not_run():
    world = deployed(BFD)
    answering(world, "sessions", lambda _, found: [replace(each, bfd_up=None) for each in found])
    outcome = world.roll(world.submit(BFD + NTP))
    assert (outcome.state, checks(outcome, "bfd")) == ("completed", {"not-run"})


@pytest.mark.parametrize("salt", ["", "salted-"])
def test_a_switch_that_keeps_its_old_secret_without_an_error_has_not_taken_the_commit(salt):
    def showing(*pairs):
        def alter(_, config):
            for old, new in pairs:
                config = {file: text.replace(old, new) for file, text in config.items()}
            return config

        def tap(switch, called, call, /, *args, **kwargs):
            answer = call(*args, **kwargs)
            return alter(switch, answer) if called in ("running", "startup") else answer

        return tap

    world, salted = World(), ("simulated-", f"{salt}simulated-")
    world.target.tap = showing(salted)
    world.deploy("management: {snmp: {community: snmp-v1}}\n")
    change = world.submit("management: {snmp: {community: snmp-v2}}\n")
    faithful = world.fork()
    faithful.target.tap = showing(salted)
    assert faithful.roll(change).state == "completed"

    world.target.tap = showing(salted, ("snmp-v2", "snmp-v1"))
    outcome = world.roll(change)
    assert (outcome.state, outcome.code) == ("rolled-back", "not-applied")
    assert "still shows its old secrets" in outcome.reason


def test_a_secret_in_a_switchs_free_text_is_neither_shown_nor_stored():
    world = deployed()
    line = "alias up bash curl -u ops:hunter-two 192.0.2.1\n"
    answering(world, "running", lambda _, config: config | {"frr.conf": config["frr.conf"] + line})
    drift = rollout.drift(world.context())
    plan = rollout.prepare_plan(world.context(), 1, rollout.Decisions(repair=("*",))).proposal
    for shown in map(repr, (drift, plan)):
        assert ("curl -u ops:" in shown, "hunter-two" in shown) == (True, False)
