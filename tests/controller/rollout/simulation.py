"""The fault simulation: a seed picks a change, a platform and a schedule of faults.

python -m tests.controller.rollout.simulation SEED    replays one schedule, and prints it
"""

import dataclasses
import random
import sys
from contextlib import contextmanager
from functools import cache
from unittest import mock

from netwright_controller import planning
from netwright_controller.planning.safety import PreflightCheck
from netwright_twin.engine import Network
from netwright_vendors.formats.text.platform import TextPlatform
from tests.controller.rollout.hands_schedules import HANDS, HandsSchedule, hands_scenario
from tests.controller.rollout.incidents import Incident
from tests.controller.rollout.scenarios import INCIDENTS, LONG, SCENARIOS, scenario
from tests.controller.rollout.schedule import Schedule, Violation
from tests.controller.rollout.tenant_schedules import TENANTS, TenantSchedule, tenant_scenario

FIRST_LONG = 10_000
FIRST_INCIDENT = 11_000
FIRST_TENANT = 25_000
FIRST_HANDS = 26_000


def afresh(judging, *args, changed=Network.changed):
    """Judging compares bit sets, which mean the same only in networks that derive from one another."""
    with mock.patch.object(Network, "changed", changed):
        return judging(*args)


@cache
def prepared(name, kind):
    """The scenario, with the number of points at which a fault can strike it."""
    makers = {TenantSchedule: tenant_scenario, HandsSchedule: hands_scenario}
    scene = afresh(makers.get(kind, scenario), *name)
    calm = kind(scene, random.Random(0))
    calm.run(faults=0)
    return dataclasses.replace(scene, points=calm.point)


def pick(seed):
    if seed >= FIRST_HANDS:
        return HANDS[seed % len(HANDS)], HandsSchedule
    if seed >= FIRST_TENANT:
        return TENANTS[seed % len(TENANTS)], TenantSchedule
    if seed >= FIRST_INCIDENT:
        return INCIDENTS[seed % len(INCIDENTS)], Incident
    names = LONG if seed >= FIRST_LONG else SCENARIOS
    return names[seed % len(names)], Schedule


def simulate(seed):
    """Runs one schedule, and returns it. A violation names the seed and tells the story."""
    rng = random.Random(seed)
    name, kind = pick(seed)
    schedule = kind(prepared(name, kind), rng)
    try:
        schedule.ending = schedule.run(faults=rng.randint(1, 5))
    except Exception as error:
        story = "\n".join(schedule.trace[-60:])
        raise Violation(f"seed {seed}, {' on '.join(name)}: {error!r}\n{story}") from error
    return schedule


@contextmanager
def remembering_routes():
    """The twin is pure, and all schedules pass through the same few states, so each is computed once."""
    numbers, by_identity, networks, answers, plans = {}, {}, {}, {}, {}

    def number(gsc):
        if id(gsc) not in by_identity:
            by_identity[id(gsc)] = gsc, numbers.setdefault(gsc, len(numbers))
        return by_identity[id(gsc)][1]

    def state(gscs):
        return frozenset(number(gsc) for gsc in gscs.values() if gsc)

    changed, check, make_plan = Network.changed, PreflightCheck.check, planning.make_plan

    def remembered_change(self, gscs=None, failures=None):
        key = state({**self.gscs, **(gscs or {})}), self.failures if failures is None else failures
        if key not in networks:
            networks[key] = changed(self, gscs, failures)
        return networks[key]

    def remembered_check(self, waves, now, gscs, failures):
        key = state(self._goal), tuple(waves), state(now), failures
        if key not in answers:
            answers[key] = afresh(check, self, waves, now, gscs, failures)
        return answers[key]

    def remembered_plan(request, failures):
        asked = state(request.running), state(request.wanted), frozenset(request.rewrite.items())
        key = *asked, request.quarantined, request.swapped, failures
        if key not in plans:
            plans[key] = afresh(make_plan, request, failures)
        return plans[key]

    secret_values, found_in = TextPlatform.secret_values, {}

    def remembered_secrets(self, config):
        key = self.name, *config.items()
        if key not in found_in:
            found_in[key] = secret_values(self, config)
        return found_in[key]

    with (
        mock.patch.object(TextPlatform, "secret_values", remembered_secrets),
        mock.patch.object(Network, "changed", remembered_change),
        mock.patch.object(PreflightCheck, "check", remembered_check),
        mock.patch.object(planning, "make_plan", remembered_plan),
        mock.patch.multiple(
            Network, **{n: cache(getattr(Network, n)) for n in ("table", "sessions", "trace")}
        ),
    ):
        yield


if __name__ == "__main__":
    print("\n".join(simulate(int(sys.argv[1])).trace))
