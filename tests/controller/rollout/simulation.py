"""Seeded schedules of crashes, lost replies, partial applies, stalls and rivals, against the real controller.

The controller's calls to the store and to switches are the points at which a schedule strikes. What is true
is taken from the simulated switches, never from the controller's own record.

    python -m tests.controller.rollout.simulation SEED    replays one schedule, and prints it
"""

import random
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from unittest import mock

from msgspec.structs import replace

from netwright_compiler.errors import BadInput
from netwright_controller.planning import planner
from netwright_controller.planning.safety import Guard
from netwright_controller.rollout import application, events
from netwright_controller.rollout.application import Refusal
from netwright_controller.rollout.journal import LeaseLost
from netwright_twin.engine import Network
from netwright_twin.sim.fleet import secret
from netwright_twin.sim.state import digest_of
from netwright_vendors import registry, secrets
from netwright_vendors.device import DeviceError
from tests.controller.rollout.world import NTP, Crash, World

FLOOR = "require:\n  - {capacity: [leaf, leaf], minimum: 60}\n"
FEWEST_PATHS = 2  # that floor, of three spines
WRITES = ("commit", "confirm", "revert", "save")
ANNOUNCED_BY = {
    "commit": events.CommitAnnounced,
    "confirm": events.ConfirmAnnounced,
    "revert": events.RevertAnnounced,
    "save": events.ConfirmAnnounced | events.SaveAnnounced,
}


class Violation(AssertionError):
    pass


@dataclass
class Scenario:
    world: World
    old: dict  # each switch's running config, by digest
    new: dict
    services: dict
    harmful: bool  # spine2 loses a session under the new config, which the twin cannot foresee
    points: int = 0  # in a run without faults


CHANGES = {
    "hitless": {"extra": FLOOR + NTP},
    "harmful": {"extra": FLOOR + NTP},
    "drained": {"extra": FLOOR + "links:\n  - {between: [leaf1, spine2], mtu: 9000}\n"},
    "restart": {"extra": FLOOR + "overrides: {spine1: {asn: 65001}, spine3: {asn: 65001}}\n"},
    "growth": {"extra": FLOOR, "leaves": 3},
}
SCENARIOS = [(change, platform) for change in CHANGES for platform in ("frr", "eos")]
# Two dozen waves, in which each leaf is one end of several links in turn.
CHANGES["password"] = {"extra": FLOOR + "routing: {password: bgp-v1}\n"}
LONG = [("password", "frr"), ("password", "eos")]
FIRST_LONG = 10_000  # seeds from here on take those


@cache
def scenario(change, platform):
    world = World()
    world.set_rules(batch=1 if platform == "eos" else 2, bake=0.25 if change == "hitless" else 0, timer=10)
    world.set_rules(settle=0.5)
    world.deploy(FLOOR, spines=3, platform=platform)
    world.submit(spines=3, platform=platform, **CHANGES[change])
    application.prepare(world.site(), 2)
    gscs = world.gscs(2)
    world.fleet.install(gscs)
    configs = {n: secrets.resolve(registry.platform(platform).render(g), secret) for n, g in gscs.items()}
    if change == "harmful":
        bgp = gscs["spine2"].bgp
        broken = replace(gscs["spine2"], bgp=replace(bgp, neighbors=bgp.neighbors[1:]))
        world.fleet.foresee(broken, configs["spine2"])
    made = Scenario(
        world,
        old={name: chassis.running for name, chassis in world.fleet.state.chassis.items()},
        new={name: digest_of(config) for name, config in configs.items()},
        services={name: gscs[name].services[0] for name in ("leaf1", "leaf2")},
        harmful=change == "harmful",
    )
    calm = Schedule(made, random.Random(0))
    calm.run(faults=0)
    made.points = calm.point
    return made


class Schedule:
    def __init__(self, scene, rng):
        self.scene, self.rng = scene, rng
        self.world = scene.world.fork()
        self.fleet = self.world.fleet
        self.trace = []
        self.struck = Counter()
        self.point = 0
        self.due = set()
        self.depth = 0  # controllers that are alive; all but the innermost are stalled
        self.alive = False  # whether a rival would find the holder of the lease at work
        self.in_transit = []  # commits that the network has delayed
        self.cut = []
        self.acknowledged = []
        self.first = self.world.store.version("target/sim")
        self._append, self.world.store.append = self.world.store.append, self.append
        self.world.target.tap = self.call

    def run(self, faults):
        self.due = {self.rng.randrange(self.scene.points) for _ in range(faults)}
        state = self.turn(lambda site: application.rollout(site, 2))
        for attempt in range(12):
            if state in ("completed", "rolled-back"):
                break
            self.downtime(heal=attempt >= 2 or not faults)
            state = self.turn(self.operator(calm=attempt >= 2))
        else:
            raise Violation(f"the fleet never reached a known state: {state}")
        self.due.clear()
        self.downtime(heal=True)
        self.fleet.sleep(100)
        self.require_version(
            self.scene.new if state == "completed" else self.scene.old, f"long after {state}"
        )
        kept = self.world.store.read("target/sim", self.first)
        if [record.event for record in kept] != self.acknowledged:
            raise Violation("an event was lost")
        return state

    def note(self, what):
        self.trace.append(f"{self.fleet.now() % 1000:7.2f} {'  ' * self.depth}{what}")

    def strike(self, fault, where=""):
        self.struck[fault] += 1
        self.note(f"! {fault} {where}")

    def site(self):
        return self.world.site(at_work=lambda holder, silent: self.alive)

    def operator(self, calm):
        if not self.site().journal().state.open:
            for name, gsc in self.world.gscs(1).items():
                if self.fleet.gsc(self.fleet.chassis(name)).management.dns:
                    self.fleet.load(gsc)  # a hand edit would refuse the rollout
            return lambda site: application.rollout(site, 2, accept=["retry"])
        acts = [application.resume, application.resume, application.abort]
        if not calm:
            acts.append(application.pause)
        act = self.rng.choice(acts)
        return act if act is application.pause or not calm else lambda site: act(site, repair=["*"])

    def turn(self, act):
        """One controller's life. Returns how the target's last rollout then stands."""
        self.depth += 1
        try:
            outcome = act(self.site())
            self.note(f"= {outcome.state} {outcome.code}")
            if outcome.state == "paused" and self.depth == 1:
                for name in self.world.timers():
                    if not outcome.switches[name].pending:
                        raise Violation(f"a pause left a timer armed on {name}, and did not say so")
        except (Crash, LeaseLost, Refusal) as error:
            self.note(f"= {type(error).__name__}")
        except BadInput as error:
            # A rival has ended the rollout that this controller was about to take over.
            if error.code != "no-rollout":
                raise
        finally:
            self.depth -= 1
        return self.require_honest_status()

    def downtime(self, heal):
        rng, fleet = self.rng, self.fleet
        name = rng.choice(list(self.scene.old))
        if heal:
            self.due.clear()
            for each in self.scene.old:
                fleet.set_management(each, up=True)
                fleet.reject(each, 0)
            while self.cut:
                fleet.set_link(*self.cut.pop(), up=True)
        elif (roll := rng.random()) < 0.3:
            self.strike("timer expiry")
            fleet.sleep(rng.uniform(1, 25))
        elif roll < 0.4:
            self.strike("reboot", name)
            fleet.set_power(name, on=True)
        elif roll < 0.45 and self.site().journal().state.open and name != "leaf3" and not self.world.timers():
            self.strike("hand edit", name)
            self.world.edit(name)
        self.deliver()

    def deliver(self):
        """A request that is older than a timer has been dropped by then."""
        while self.in_transit:
            sent, call = self.in_transit.pop()
            if self.fleet.now() < sent + self.world.rules.timer:
                self.note("a delayed commit arrives")
                with suppress(DeviceError):
                    call()

    def is_due(self):
        self.point += 1
        return self.point - 1 in self.due and not self.alive

    def append(self, stream, version, happened, *args, **kwargs):
        if stream != "target/sim":
            return self._append(stream, version, happened, *args, **kwargs)
        topic = type(happened[0]).__name__
        if self.is_due():
            self.disturb(f"before {topic}", topic)
        result = self._append(stream, version, happened, *args, **kwargs)
        self.acknowledged += happened
        self.note(topic)
        if topic in ("Completed", "RolledBack"):
            self.require_ending(topic)
        if self.is_due():
            self.disturb(f"after {topic}", topic)
        return result

    def disturb(self, where, topic=""):
        rng, roll = self.rng, self.rng.random()
        if topic == "WavePassed" and roll < 0.6 and not self.cut and self.depth == 1:
            self.strike("link failure", where)
            # A session that is down already cannot show that the change would break it.
            leaf = "leaf2" if self.scene.harmful else rng.choice(["leaf1", "leaf2"])
            self.cut.append((leaf, rng.choice([p.name for p in self.world.gscs(1)[leaf].ports if p.peer])))
            self.fleet.set_link(*self.cut[-1], up=False)
        elif roll < 0.5 or self.depth > 2 or not self.site().journal().state.open:
            self.strike("crash", where)
            raise Crash
        elif roll < 0.62:
            self.strike("timer expiry", where)
            self.fleet.sleep(rng.uniform(2, 15))
        elif roll < 0.74:
            act = rng.choice([application.pause, application.abort])
            self.strike(act.__name__, where)
            self.alive = True
            act(self.site(), wait=False)
            self.alive = False
        else:
            self.strike("rival", where)
            self.turn(self.operator(calm=False))

    def call(self, switch, operation, call, *args, **kwargs):
        if self.in_transit and self.rng.random() < 0.2:
            self.deliver()
        # Reads are many, and would draw all the faults.
        if operation not in WRITES and operation not in ("pending", "startup"):
            return call(*args, **kwargs)
        where, began = f"at {operation} on {switch}", self.fleet.now()
        if operation in WRITES:
            self.require_announced(switch, operation)
        timeout = DeviceError(switch, "timeout", "no reply")
        roll = self.rng.random() if self.is_due() else 1
        if roll < 0.3:
            self.disturb(where)
            if self.fleet.now() > began + self.world.rules.timer and operation == "commit":
                raise timeout
        elif roll < 0.4:
            self.strike("lost request", where)
            raise timeout
        elif roll < 0.5:
            self.strike("unreachable", where)
            self.fleet.set_management(switch, up=False)
        elif roll < 0.65 and operation == "commit":
            self.strike("partial apply", where)
            self.fleet.reject(switch)
        elif roll < 0.8 and operation == "commit":
            self.strike("delayed request", where)
            self.in_transit.append((began, lambda: call(*args, **kwargs)))
            raise timeout
        elif roll < 0.8 and operation == "confirm":
            self.strike("false success", where)
            return self.fleet.sleep(self.world.rules.timer)
        if operation in WRITES:
            self.note(f"{operation} {switch}")
        judged = operation == "commit" and not self.scene.harmful and not self.fleet.chassis(switch).rejects
        before = self.paths() if judged else None
        result = call(*args, **kwargs)
        if judged and (after := self.paths()) < min(before, FEWEST_PATHS):
            raise Violation(f"the commit to {switch} took the paths between leaves from {before} to {after}")
        if 0.65 <= roll < 1:
            if self.rng.random() < 0.4:
                self.strike("crash", f"after {operation} on {switch}")
                raise Crash
            self.strike("lost reply", where)
            raise timeout
        return result

    def paths(self):
        network, services = self.fleet.network, self.scene.services
        pairs = (("leaf1", "leaf2"), ("leaf2", "leaf1"))
        return min(len(network.table(near).get(services[far], ())) for near, far in pairs)

    def require_announced(self, switch, operation):
        for happened in reversed(self.acknowledged):
            if isinstance(happened, ANNOUNCED_BY[operation]):
                named = [w.switch for w in happened.writes] if operation == "commit" else happened.switches
                if switch in named:
                    return
        raise Violation(f"the {operation} on {switch} is in no event")

    def require_ending(self, topic):
        if topic == "Completed" and self.scene.harmful:
            raise Violation("a change that breaks a session was completed")
        self.require_version(self.scene.new if topic == "Completed" else self.scene.old, f"at {topic}")

    def require_version(self, version, when):
        for name, digest in version.items():
            chassis = self.fleet.chassis(name)
            # Going back is about what the rollout wrote to. Other hand edits are for `status` to show.
            if (
                version is self.scene.old
                and self.fleet.gsc(chassis).management.dns
                and not self.wrote_to(name)
            ):
                continue
            if (chassis.running, chassis.startup, chassis.timer) != (digest, digest, None):
                raise Violation(f"{when}, {name} is not on that version, confirmed and saved")

    def wrote_to(self, switch):
        commits = (each for each in self.acknowledged if isinstance(each, events.CommitAnnounced))
        return any(write.switch == switch for each in commits for write in each.writes)

    def require_honest_status(self):
        self.world.target.tap = None
        status = application.status(self.site())
        self.world.target.tap = self.call
        running = {name: self.fleet.chassis(name).running for name in self.scene.old}
        if running not in (self.scene.old, self.scene.new) and not status.split:
            raise Violation(f"the fleet is split, and status does not say so: {status}")
        started = any(isinstance(each, events.Started) for each in self.acknowledged)
        return status.rollout if started else "none"


def simulate(seed):
    """Runs one schedule, and returns it. A violation names the seed and tells the story."""
    rng = random.Random(seed)
    names = LONG if seed >= FIRST_LONG else SCENARIOS
    name = names[seed % len(names)]
    schedule = Schedule(scenario(*name), rng)
    try:
        schedule.ending = schedule.run(faults=rng.randint(1, 5))
    except Exception as error:
        story = "\n".join(schedule.trace[-60:])
        raise Violation(f"seed {seed}, {' on '.join(name)}: {error!r}\n{story}") from error
    return schedule


@contextmanager
def remembering_routes():
    """The twin is pure, and all schedules pass through the same few states, so each is computed once."""
    numbers, by_identity, networks, answers = {}, {}, {}, {}

    def number(gsc):
        if id(gsc) not in by_identity:
            by_identity[id(gsc)] = gsc, numbers.setdefault(gsc, len(numbers))
        return by_identity[id(gsc)][1]

    def state(gscs):
        return frozenset(number(gsc) for gsc in gscs.values() if gsc)

    changed, check, make_plan = Network.changed, Guard.check, planner.make_plan

    def remembered_change(self, gscs=None, failures=None):
        key = state({**self.gscs, **(gscs or {})}), self.failures if failures is None else failures
        if key not in networks:
            networks[key] = changed(self, gscs, failures)
        return networks[key]

    # Judging compares bit sets, which mean the same only in networks that derive from one another.
    @mock.patch.object(Network, "changed", changed)
    def afresh(judging, *args):
        return judging(*args)

    def remembered_check(self, wave, now, gscs, failures):
        key = state(self._goal), wave, state(now), failures
        if key not in answers:
            answers[key] = afresh(check, self, wave, now, gscs, failures)
        return answers[key]

    with (
        mock.patch.object(Network, "changed", remembered_change),
        mock.patch.object(Guard, "check", remembered_check),
        mock.patch.object(planner, "make_plan", partial(afresh, make_plan)),
        mock.patch.multiple(
            Network, **{n: cache(getattr(Network, n)) for n in ("table", "sessions", "trace")}
        ),
    ):
        yield


if __name__ == "__main__":
    print("\n".join(simulate(int(sys.argv[1])).trace))
