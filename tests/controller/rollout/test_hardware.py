"""A switch of another vendor or model takes the old one's place only once traffic has left it."""

import pytest

from netwright_controller import rollout
from tests.controller.rollout.world import Tapped, World, deployed, on

SWAP = "overrides: {%s: {platform: junos, hardware: sw-32x400g}}\n"


class Real:
    """Simulated switches that, like real ones, only a person can replace."""

    grows = False

    def __init__(self, fleet):
        self._target = Tapped(fleet)

    def prepare(self, gscs, renamed):
        pass

    def __getattr__(self, name):
        if name == "swap":
            raise AttributeError(name)
        return getattr(self._target, name)


def installed(world, switch):
    return world.fleet.gsc(world.fleet.chassis(switch))


def spines_in_use(world):
    network, (prefix, _) = world.fleet.network, installed(world, "leaf2").services
    return {network.nodes["leaf1"].ports[port].peer for port in network.table("leaf1")[prefix]}


def test_the_old_switch_stays_until_its_neighbors_have_drained_it(world):
    change, seen = world.submit(SWAP % "spine1"), []

    def watch(record):
        if record.topic == "rollout.wave-passed":
            seen.append((installed(world, "spine1").platform, len(spines_in_use(world))))

    context = world.context()
    assert rollout.rehearse(context, rollout.prepare_plan(context, change)).outcome.state == "completed"
    outcome = world.roll(change, watch=watch)
    assert [wave.action for wave in outcome.waves] == ["warm", "drain", "change", "undrain"]
    assert seen[1:] == [("frr", 1), ("junos", 1), ("junos", 2)]
    assert world.runs(change)


@pytest.mark.parametrize("edit", [SWAP % "spine1", "overrides: {spine1: {hardware: sw-64x100g}}\n"])
def test_a_rollout_to_real_switches_pauses_for_the_swap(world, edit):
    world.target = Real(world.fleet)
    change = world.submit(edit)
    paused = world.roll(change)
    assert (paused.state, paused.code, spines_in_use(world)) == ("paused", "swap-hardware", {"spine2"})

    undone = world.fork()
    undone.target = Real(undone.fleet)
    assert rollout.abort(undone.context()).state == "rolled-back"
    assert undone.runs(1)

    assert rollout.resume(world.context()).state == "paused"
    world.fleet.put_blank(world.gscs(change)["spine1"])
    assert rollout.resume(world.context()).state == "completed"
    assert (world.runs(change), len(spines_in_use(world))) == (True, 2)


def test_a_new_switch_that_is_miscabled_is_not_undrained(world):
    def miscable():
        world.fleet.set_link("spine1", installed(world, "leaf1").ports[0].peer_port, up=False)

    outcome = world.roll(world.submit(SWAP % "spine1"), watch=on("wave-started", miscable, 3))
    assert (outcome.state, outcome.code, spines_in_use(world)) == ("paused", "recable", {"spine2"})
    assert "leaf1 swp1 to spine1 et-0/0/0 has no link" in outcome.reason


def test_swapping_a_rack_switch_is_an_outage(world):
    change = world.submit(SWAP % "leaf1")
    assert (world.roll(change).code, installed(world, "leaf1").platform) == ("consent", "frr")
    assert world.roll(change, accept=["outage"]).state == "completed"
    assert world.runs(change)


def test_neighbors_are_not_swapped_in_one_change():
    world = deployed()
    refused = world.roll(world.submit(platform="eos"), accept=["outage"])
    assert (refused.code, world.runs(1)) == ("no-safe-order", True)


def test_every_step_for_an_upgraded_cumulus_switch_is_for_its_new_release():
    world = World()
    world.roll(world.submit("overrides: {spine1: {release: 5.14}}\n", platform="cumulus"))
    change = world.submit("overrides: {spine1: {release: 5.15}}\n", platform="cumulus")
    context = world.context()
    pushes = rollout.prepare_plan(context, change).proposal.plan.pushes()
    assert {context.gscs[push.gsc].release for push in pushes if push.switch == "spine1"} == {"5.15"}
    assert world.roll(change).state == "completed"
    assert world.runs(change)
