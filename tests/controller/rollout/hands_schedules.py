"""Schedules of faults against rollouts that wait for a technician, who may be late or leave a cable out."""

from functools import cache

from netwright_controller import rollout
from netwright_controller.deployments import events
from netwright_twin.sim.fleet import secret
from netwright_twin.sim.state import digest_of
from netwright_vendors.api import registry, secrets
from tests.controller.rollout.scenarios import FLOOR, Scenario
from tests.controller.rollout.schedule import Schedule, Violation
from tests.controller.rollout.technician import WAITING, touches_traffic
from tests.controller.rollout.world import World

_MOVED = "links:\n  - {between: [leaf1, spine1], ports: [20, 21]}\n"
_OLD = FLOOR + "overrides: {spine1: {serial: OLD}}\n"
_NEW = FLOOR + "overrides: {spine1: {serial: NEW}}\n"
CHANGES = {
    "recabling": _OLD + _MOVED + "  - {between: [leaf2, spine2], ports: [22, 23]}\n",
    "swap": _NEW,
    "swap and move": _NEW + _MOVED,
}
HANDS = [(change, platform) for change in CHANGES for platform in ("frr", "eos")]


@cache
def hands_scenario(change, platform):
    world = World()
    world.set_rules(batch=1 if platform == "eos" else 2, timer=10, settle=0.5, hands="manual")
    world.deploy(_OLD, spines=3, platform=platform)
    world.submit(CHANGES[change], spines=3, platform=platform)
    rollout.prepare_plan(world.context(), 2)
    render = registry.platform(platform).render
    new = {name: digest_of(secrets.resolve(render(gsc), secret)) for name, gsc in world.gscs(2).items()}
    old = {name: chassis.running for name, chassis in world.fleet.state.chassis.items()}
    services = {name: gsc.services[0] for name, gsc in world.gscs(1).items() if gsc.services}
    return Scenario(world, old, new, services, harmful=False, secrets=set())


class HandsSchedule(Schedule):
    def turn(self, act):
        def with_technician(context):
            outcome = act(context)
            for _ in range(4):
                if self.depth > 1 or outcome.code not in WAITING:
                    break
                self.work()
                aborts = self.due and self.rng.random() < 0.15
                outcome = (rollout.abort if aborts else rollout.resume)(self.context())
            return outcome

        return super().turn(with_technician)

    def disturb(self, where, topic=""):
        if self.rng.random() < 0.3:
            self.work()
        super().disturb(where, topic)

    def work(self):
        """Acts on the order as it stands in the log, whatever has become of the controller that gave it."""
        work = rollout.last_rollout(self.world.store, "sim").work
        roll = self.rng.random() if self.due else 1
        if not work:
            return
        if used := list(touches_traffic(self.fleet, work)):
            raise Violation(f"the work order would unplug {used}, which carry traffic")
        if roll < 0.15:
            self.strike("absent technician")
            return
        cables = [f"{item.after.a}:{item.after.a_port}" for item in work if item.action == "move"]
        skip = [self.rng.choice(cables)] if roll < 0.35 else []
        self.strike("missing cable" if skip else "work", " ".join(skip))
        tap, self.world.target.tap = self.world.target.tap, None
        rollout.recable(self.context(), skip)
        self.world.target.tap = tap

    def recorded(self, happened):
        if isinstance(happened, events.WorkOrdered) and happened.back:
            self.struck["order to undo"] += 1

    def require_ending(self, completed, when):
        super().require_ending(completed, when)
        for name, gsc in self.world.gscs(2 if completed else 1).items():
            chassis = self.fleet.chassis(name)
            meant = {(port.name, port.peer, port.peer_port) for port in gsc.ports}
            cables = {(lead.port, lead.peer, lead.peer_port) for lead in chassis.leads}
            if wrong := {each for each in cables - meant if each[0] in {port for port, _, _ in meant}}:
                raise Violation(f"{when}, {name} is cabled as {wrong}")
            if chassis.serial != gsc.serial:
                raise Violation(f"{when}, {name} has the serial {chassis.serial}")
