"""Schedules of faults against changes that move hosts and numbers between tenants."""

from functools import cache

from netwright_controller import rollout
from netwright_twin.sim.fleet import secret
from netwright_twin.sim.state import digest_of
from netwright_vendors.api import registry, secrets
from tests.controller.planning.tenant_changes import BONDED, Cloud
from tests.controller.planning.tenant_force import Judge
from tests.controller.rollout.scenarios import Scenario
from tests.controller.rollout.schedule import Schedule, Violation
from tests.controller.rollout.world import World

_OLD = Cloud({**BONDED, "pair1/node1": "shared"}, reaching=("red",))
CHANGES = {
    "move": _OLD.moving("pair1/dual1", "blue").moving("leaf3/single1", "red"),
    "handover": _OLD.but(numbers=("blue", "red", "green", "shared"), reaching=("blue",)),
}
TENANTS = [(change, platform) for change in CHANGES for platform in ("frr", "eos")]


class Watch:
    """Fails as soon as a switch's config changes so that some host reaches one that it may not."""

    def __init__(self, world):
        ends = [world.context().changes.snapshot(number) for number in (1, 2)]
        self._judge, self._safe = Judge(*(_Built(end) for end in ends)), set()

    def over(self, fleet):
        put = fleet.state.put

        def watched(chassis):
            put(chassis)
            every = fleet.state.chassis.values()
            if (running := frozenset(each.running for each in every)) not in self._safe:
                network = self._judge.network.becoming({each.name: fleet.gsc(each) for each in every})
                for leak in self._judge.leaks(network):
                    raise Violation(f"after a write to {chassis.name}, {leak}")
                self._safe.add(running)

        fleet.state.put = watched


class _Built:
    def __init__(self, snapshot):
        self.model, self.gscs = snapshot.model, dict(snapshot.gscs.items())


@cache
def tenant_scenario(change, platform):
    world = World()
    world.set_rules(batch=1 if platform == "eos" else 2, timer=10, settle=0.5)
    world.deploy(intent=_OLD.but(platform=platform).intent)
    world.submit(intent=CHANGES[change].but(platform=platform).intent)
    rollout.prepare_plan(world.context(), 2)
    render = registry.platform(platform).render
    new = {name: digest_of(secrets.resolve(render(gsc), secret)) for name, gsc in world.gscs(2).items()}
    old = {name: chassis.running for name, chassis in world.fleet.state.chassis.items()}
    world.watch = Watch(world)
    return Scenario(world, old, new, services={}, harmful=False, secrets=set())


class TenantSchedule(Schedule):
    consent = ("outage",)

    def __init__(self, scene, rng):
        super().__init__(scene, rng)
        self.world.watch.over(self.fleet)

    def paths(self):
        return self.fewest_paths()  # these networks declare no floor
