"""A site with names, racks and management cables, through the store and on the simulated fleet."""

from types import SimpleNamespace

from netwright_compiler.gsc import managed_switch
from netwright_controller import rollout
from netwright_controller.changes import Changes
from netwright_controller.history.model_diffs import model_diffs
from netwright_controller.planning import managed_by
from netwright_controller.services.adoption.pins import derive
from netwright_vendors.api.device import LldpNeighbor
from tests.compiler.intents import build
from tests.compiler.sites import MANAGED, edited
from tests.controller.rollout.technician import carry_out
from tests.controller.rollout.world import World

SITE = edited(
    "pods: 2", "pods: 1", "{count: $nodes,", '{count: $nodes, hostname: "gpu{number}",', text=MANAGED
)
OOB = "pod1-rack1-oob1"


def test_the_store_keeps_hosts_and_positions_and_a_diff_shows_them():
    world = World()
    world.submit(intent=SITE)
    world.submit("hosts: {gpu2: {unit: 20}}", intent=SITE)
    first, second = map(Changes(world.store).snapshot, (1, 2))
    assert set(first.model.hosts) == set(build(SITE).model.hosts)
    [host] = [each for each in model_diffs(first, second, None) if each.kind == "host"]
    assert (host.name, "unit: 9 -> 20" in host.details[0]) == ("pod1/rack1/node2", True)


def test_lldp_on_management_cables_is_no_fault_unless_it_names_another_switch():
    world = World()
    world.deploy(intent=SITE)
    ports = {managed_switch(port): f"Ethernet{port.name}" for port in world.gscs(1)[OOB].ports}

    def faults(heard):
        def tap(switch, operation, call, /, *args, **kwargs):
            found = call(*args, **kwargs)
            return {**found, **heard.get(switch, {})} if operation == "lldp" else found

        world.target.tap = tap
        return [(each.kind, each.ports) for each in rollout.drift(world.context()).cabling.faults]

    right = {
        OOB: {ports[name]: LldpNeighbor(name, "Management1") for name in ("sp1", "oobsp1")},
        "sp1": {"Management1": LldpNeighbor(OOB, ports["sp1"])},
    }
    assert faults(right) == []
    wrong = {OOB: {ports["sp1"]: LldpNeighbor("sp2", "Management1")}}
    assert faults(wrong) == [("miscabled", (ports["sp1"],))]


def test_adoption_pins_a_management_cable_apart_from_a_link_to_the_same_switch():
    compiled = build(SITE)
    heard = {
        "Ethernet15": LldpNeighbor("oobsp1", "Management1"),
        "Ethernet16": LldpNeighbor("oobsp1", "Ethernet9"),
    }
    seen = {OOB: SimpleNamespace(serial="", survey=None, lldp=heard)}
    rows = derive(compiled.model, compiled.gscs, seen).cables
    assert [(row["a_port"], row["b_port"]) for row in rows] == [("15", "mgmt"), ("16", "9")]


def test_an_out_of_band_switch_is_replaced_while_the_switches_behind_it_are_silent():
    world = World()
    world.deploy(intent=SITE)
    behind = list(managed_by(world.gscs(1)[OOB]))
    world.set_rules(hands="manual")
    paused = world.roll(1, replace=[OOB], accept=["outage"])
    assert paused.code == "swap-hardware"
    for name in behind:
        world.fleet.set_management(name, up=False)

    def configure(commit):
        done = commit()
        for name in behind:
            world.fleet.set_management(name, up=True)
        return done

    world.target.once(OOB, "commit", configure)
    outcome, orders = carry_out(world, paused, outage=True)
    assert outcome.state == "completed", outcome.reason
    assert any("sp1:mgmt (1G, 1g-t, 7 m)" in line for order in orders for line in order)


def test_the_work_order_of_a_replaced_switch_has_its_management_cable():
    world = World()
    world.deploy(intent=SITE)
    world.set_rules(hands="manual")
    [port] = [f"Ethernet{each.name}" for each in world.gscs(1)[OOB].ports if managed_switch(each) == "sp1"]

    def tap(switch, operation, call, /, *args, **kwargs):
        found = call(*args, **kwargs)
        return (
            {**found, port: LldpNeighbor("sp1", "Management1")}
            if (switch, operation) == (OOB, "lldp")
            else found
        )

    world.target.tap = tap
    outcome, orders = carry_out(world, world.roll(1, replace=["sp1"]))
    assert outcome.state == "completed", outcome.reason
    assert f"reconnect {OOB} {port} to sp1:mgmt (1G, 1g-t, 7 m)" in orders[0]
