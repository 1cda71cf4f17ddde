"""Rollouts of networks with tenants, on the simulated fleet."""

from functools import cache
from unittest import mock

import pytest
from msgspec.structs import replace

from netwright_compiler.drain import drained_ports
from netwright_controller import rollout
from netwright_controller.deployments import events
from netwright_controller.rollout.execute import scheduler
from netwright_controller.services import draining
from netwright_twin.sim.device import SimulatedDevice
from netwright_twin.sim.fleet import secret
from netwright_vendors.api import registry, secrets
from netwright_vendors.api.device import DeviceError
from tests.controller.planning.tenant_changes import BONDED, Cloud
from tests.controller.rollout.tenant_schedules import Watch
from tests.controller.rollout.world import ANN, NTP, World, on

OLD = Cloud({**BONDED, "pair1/node1": "red", "pair2/node1": "red", "leaf3/single1": "red"})
MOVED = OLD.moving("pair1/dual1", "blue")
RESTART = OLD.but(restarting="leaf1")
CHECKS = ("vrf-sessions", "vrf-routes", "tunnels", "bonds")


@cache
def _deployed():
    world = World()
    world.deploy(intent=OLD.intent)
    return world


@pytest.fixture
def world():
    return _deployed().fork()


def port_to(world, leaf, host):
    return next(port.name for port in world.gscs(1)[leaf].ports if port.peer == host)


def results(world):
    return {check.name: check.result for check in world.events("rollout.health-checked")[-1].checks}


def refusal(world, change):
    outcome = world.roll(change)
    assert outcome.state == "refused"
    return outcome.reason


def drain(world, *names, level="drained"):
    outcome = draining.drain(world.store, names, ANN, target="sim", level=level)
    assert outcome.state == "accepted", outcome.error and outcome.error.render()
    return outcome.change


def test_a_new_tenant_needs_no_consent_and_passes_the_tenants_checks(world):
    change = world.submit(intent=OLD.moving("leaf1/single1", "green").intent)
    assert world.roll(change).state == "completed"
    assert world.runs(change)
    assert [results(world)[name] for name in CHECKS] == ["pass"] * 4


@pytest.mark.parametrize("new", [MOVED, OLD.moving("pair1/dual1", None)], ids=["moved", "taken out"])
def test_leaving_a_tenant_needs_consent_even_with_a_scheduler(world, new):
    world.set_rules(scheduler=("scheduler",))
    assert "the tenant red loses pair1-dual1" in refusal(world, world.submit(intent=new.intent))


def test_the_scheduler_hears_only_of_hosts_that_are_cut_off(world):
    heard = []

    def hear(command, facts, *_):
        heard.append((facts["phase"], facts["hosts"]))
        return events.Check("scheduler", "pass")

    world.set_rules(scheduler=("scheduler",))
    with mock.patch.object(scheduler, "run_command", hear):
        for level in ("drained", None):
            assert world.roll(drain(world, "leaf1", "leaf3", level=level)).state == "completed"
    assert heard == [("clear", ["leaf3-single1"]), ("release", ["leaf3-single1"])]


@pytest.mark.parametrize("host", ["pair1-dual1", "pair1-node1"])
def test_one_cable_of_a_host_is_drained_without_consent_and_its_last_is_not(world, host):
    change = drain(world, f"leaf1:{host}")
    assert world.roll(change).state == "completed"
    assert host not in [port.peer for port in world.gscs(change)["leaf1"].ports if port.enabled]
    other = world.fork()
    assert f"cut off: {host}" in refusal(other, drain(other, f"leaf2:{host}"))

    later = world.deploy(NTP, intent=OLD.intent)
    assert world.gscs(later)["leaf1"].ports == world.gscs(change)["leaf1"].ports
    assert (
        world.gscs(drain(world, f"leaf1:{host}", level=None))["leaf1"].ports == world.gscs(1)["leaf1"].ports
    )


@pytest.mark.parametrize("fault", ["cable", "session"])
def test_a_leaf_is_not_taken_from_a_host_whose_other_way_is_down(world, fault):
    if fault == "cable":
        world.fleet.set_link("leaf2", port_to(world, "leaf2", "pair1-dual1"), up=False)
    else:
        world.fleet.fail_session("leaf2", port_to(world, "leaf2", "pair1-node1"))
    assert "has no working cable to leaf1 or leaf2" in refusal(world, world.submit(intent=RESTART.intent))


def test_a_cable_that_fails_during_a_rollout_stops_it_before_the_drain(world):
    cut = on(
        "wave-passed", lambda: world.fleet.set_link("leaf2", port_to(world, "leaf2", "pair1-dual1"), up=False)
    )
    outcome = world.roll(drain(world, "leaf1"), watch=cut)
    assert (outcome.state, outcome.code) == ("paused", "unsafe-now")
    assert world.fleet.network.gscs["leaf1"].state == "warm"


def test_hosts_that_are_off_hold_nothing_up(world):
    for leaf in ("leaf1", "leaf2"):
        for host in ("pair1-dual1", "pair1-node1"):
            world.fleet.set_link(leaf, port_to(world, leaf, host), up=False)
    outcome = world.roll(world.submit(intent=RESTART.intent), accept=["unchecked"])
    assert outcome.state == "completed", outcome.reason


def other_targets(gsc):
    vrfs = (replace(vrf, vni=replace(vrf.vni, import_targets=("1:1",))) for vrf in gsc.vrfs)
    return replace(gsc, vrfs=tuple(vrfs))


def leaking(gsc):
    targets = tuple(target for vrf in gsc.vrfs for target in vrf.vni.import_targets)
    return replace(gsc, vrfs=tuple(replace(v, vni=replace(v.vni, import_targets=targets)) for v in gsc.vrfs))


def with_bgp(gsc, **fields):
    return replace(gsc, bgp=replace(gsc.bgp, **fields))


@pytest.mark.parametrize(
    ("broken", "found"),
    [
        (other_targets, "vrf-routes: leaf1: in red, no route to 172.16.1."),
        (leaking, "vrf-routes: leaf1: in blue, an unexpected route to 172.16.1."),
        (lambda gsc: replace(gsc, vlans=gsc.vlans[1:]), "tunnels: leaf1: VNI 10001 is down"),
        (lambda gsc: with_bgp(gsc, listen_ranges=()), "vrf-sessions: leaf1: the session with pair1-node1"),
        (
            lambda gsc: replace(gsc, lags=gsc.lags[1:]),
            "bonds: leaf1: port 2 has left the bond to pair1-dual1",
        ),
        (
            lambda gsc: with_bgp(gsc, neighbors=tuple(replace(n, evpn=False) for n in gsc.bgp.neighbors)),
            "does not carry EVPN",
        ),
    ],
)
def test_a_config_that_behaves_otherwise_than_the_twin_expects_is_rolled_back(world, broken, found):
    change = world.submit(NTP, intent=OLD.intent)
    gsc = world.gscs(change)["leaf1"]
    world.fleet.register(broken(gsc), secrets.resolve(registry.platform("frr").render(gsc), secret))
    outcome = world.roll(change)
    assert outcome.state == "rolled-back"
    checks = [f"{c.name}: {c.detail}" for each in world.events("rollout.health-checked") for c in each.checks]
    assert any(found in check for check in checks), outcome.reason
    assert world.runs(1)


@pytest.mark.parametrize(("forgotten", "state"), [(1, "completed"), (2, "rolled-back")])
def test_a_host_may_fall_silent_but_not_all_of_them(world, forgotten, state):
    """The simulated hosts announce nothing, so two are given a route here."""
    nics = [c for c in world.context().changes.snapshot(1).model.attachments if c.switch == "leaf3"]
    members = [m for cable in nics for m in cable.memberships if (m.tenant, m.subnet) == ("red", "web")]
    spoken = [f"{member.addresses[0].partition('/')[0]}/32" for member in members]
    endpoint = frozenset({world.gscs(1)["leaf3"].tunnel.source})

    def tap(switch, operation, call, /, *args, **kwargs):
        found = call(*args, **kwargs)
        if (switch, operation) == ("leaf1", "commit"):
            del spoken[:forgotten]
        if (switch, operation) == ("leaf1", "vrf_routes"):
            found["red"] |= dict.fromkeys(spoken, endpoint)
        return found

    world.target.tap = tap
    assert world.roll(world.submit(intent=OLD.moving("leaf1/single1", "green").intent)).state == state


@pytest.mark.parametrize("how", ["missing", "unsupported"])
def test_a_getter_that_the_driver_lacks_is_not_run(world, how, monkeypatch):
    def unsupported(_):
        raise DeviceError("leaf1", "unsupported", "not here")

    for getter in ("vrf_sessions", "vrf_routes", "tunnels", "bonds"):
        if how == "missing":
            monkeypatch.delattr(SimulatedDevice, getter)
        else:
            monkeypatch.setattr(SimulatedDevice, getter, unsupported)
    assert world.roll(world.submit(intent=OLD.moving("leaf1/single1", "green").intent)).state == "completed"
    assert [results(world)[name] for name in CHECKS] == ["not-run"] * 4


def test_a_rollback_leaves_a_host_out_of_its_old_tenant_while_a_leaf_may_have_it_in_the_new(world):
    change = world.submit(intent=MOVED.intent)
    Watch(world).over(world.fleet)

    def lose_leaf1():
        world.fleet.set_management("leaf1", up=False)

    outcome = world.roll(change, accept=["outage"], watch=on("wave-passed", lose_leaf1, 3))
    assert outcome.state == "paused"
    assert rollout.abort(world.context()).code == "rollback-failed"
    assert "pair1-dual1" not in [
        port.peer for port in world.fleet.network.gscs["leaf2"].ports if port.enabled
    ]

    world.fleet.set_management("leaf1", up=True)
    assert rollout.resume(world.context()).state == "rolled-back"
    assert world.runs(1)


@pytest.mark.parametrize(("tenant", "name"), [("tenant: red, ", "isp1"), ("", "leaf1:isp1")])
def test_one_of_two_external_peers_is_drained_without_consent(tenant, name):
    both = f"{tenant}asn: 64500, accept: 192.0.2.0/24"
    peers = (f"  isp{n}: {{switch: leaf{n}, addresses: 198.51.10{n}.1/30, {both}}}\n" for n in (1, 3))
    world = World()
    world.deploy(intent=f"{OLD.intent}external:\n{''.join(peers)}")
    change = drain(world, name)
    assert world.roll(change).state == "completed"
    assert drained_ports(world.gscs(change)["leaf1"]) == {port_to(world, "leaf1", "isp1")}
    assert world.gscs(drain(world, name, level=None))["leaf1"].bgp == world.gscs(1)["leaf1"].bgp
