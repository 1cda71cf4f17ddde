from collections import Counter

import pytest

from netwright_controller.deployments.journal import Journal
from netwright_controller.rollout.execute import executor, waves
from netwright_controller.rollout.execute.hands import Hands
from netwright_controller.rollout.execute.scheduler import Scheduler
from tests.controller.rollout.schedule import Violation
from tests.controller.rollout.simulation import (
    FIRST_HANDS,
    FIRST_INCIDENT,
    FIRST_LONG,
    FIRST_TENANT,
    pick,
    prepared,
    remembering_routes,
    simulate,
)

QUICK = (317, *range(200))  # few schedules cut a link just before the drain of its last peer, as 317 does
# In 12,540 the scheduler fails a repeated request. In 14,244 a hand edit is made on a step of a rollout that
# is then replaced, and in 14,252 one waits for its repair. In 16,134 a rollout that started below the floor
# is undone, and in 21,551 a repair leaves the neighbors in another order.
QUICK_INCIDENTS = (*range(FIRST_INCIDENT, FIRST_INCIDENT + 108), 12_540, 14_244, 14_252, 16_134, 21_551)
QUICK_TENANTS = range(FIRST_TENANT, FIRST_TENANT + 16)
QUICK_HANDS = range(FIRST_HANDS, FIRST_HANDS + 24)
BY_HAND = {"absent technician", "missing cable", "order to undo"}
FAULTS = {
    *("crash", "lost reply", "lost request", "delayed request", "partial apply", "false success"),
    *("timer expiry", "rival", "pause", "abort", "unreachable", "link failure", "reboot", "hand edit"),
}


@pytest.fixture(scope="module", autouse=True)
def scenarios():
    """Made first, so that a safeguard which a test removes is still there for them."""
    with remembering_routes():
        for seed in (*QUICK, *QUICK_INCIDENTS, *QUICK_TENANTS, *QUICK_HANDS):
            prepared(*pick(seed))
        yield


def survive(seeds, faults):
    struck, endings, crashes, violations = Counter(), Counter(), set(), []
    for seed in seeds:
        try:
            schedule = simulate(seed)
        except Violation as violation:
            print(violation, flush=True)
            violations.append(seed)
            continue
        struck += schedule.struck
        endings[schedule.ending] += 1
        crashes.update(line.partition("! crash ")[2] for line in schedule.trace)
    print(f"{len(seeds):,} schedules: {dict(endings)}; {dict(struck)}")
    assert not violations
    assert struck.keys() >= faults
    assert endings.keys() == {"completed", "rolled-back"}
    return crashes


def test_a_quick_subset_of_schedules():
    survive(QUICK, FAULTS)


def test_a_quick_subset_of_incidents():
    survive(QUICK_INCIDENTS, {"emergency", "quarantine", "dead switch", "scheduler refusal"})


def test_tenants_stay_apart_through_a_quick_subset_of_schedules():
    survive(QUICK_TENANTS, {"crash", "timer expiry", "rival"})


def test_a_quick_subset_of_schedules_that_need_hands():
    survive(QUICK_HANDS, BY_HAND | {"crash"})


@pytest.mark.parametrize(
    ("owner", "name", "without"),
    [(Hands, "cables", lambda *_: []), (waves.Waves, "undo_work", lambda *_: None)],
    ids=["cables", "way back"],
)
def test_not_waiting_for_hands_fails_those_schedules(monkeypatch, owner, name, without):
    monkeypatch.setattr(owner, name, without)
    with pytest.raises(Violation):
        for seed in QUICK_HANDS:
            simulate(seed)


@pytest.mark.sweep
def test_a_thousand_schedules_that_need_hands():
    crashes = survive(range(FIRST_HANDS, FIRST_HANDS + 1000), FAULTS | BY_HAND)
    topics = ("WorkOrdered", "SwitchesReplaced", "WorkDone")
    assert {f"{side} {topic}" for topic in topics for side in ("before", "after")} <= crashes


@pytest.mark.sweep
def test_tenants_stay_apart_through_a_thousand_schedules():
    survive(range(FIRST_TENANT, FIRST_TENANT + 1000), FAULTS)


@pytest.mark.sweep
def test_ten_thousand_schedules():
    crashes = survive(range(FIRST_LONG), FAULTS)
    boundaries = (
        "Started WaveStarted CommitAnnounced CommitAnswered HealthChecked ConfirmAnnounced SwitchesRead "
    )
    boundaries += "WavePassed RevertAnnounced RollbackStarted Resumed Paused Completed RolledBack"
    assert {f"{side} {topic}" for topic in boundaries.split() for side in ("before", "after")} <= crashes


@pytest.mark.sweep
def test_a_thousand_schedules_of_a_new_password():
    survive(range(FIRST_LONG, FIRST_INCIDENT), FAULTS)


@pytest.mark.sweep
@pytest.mark.parametrize("first", range(FIRST_INCIDENT, FIRST_TENANT, 2000))
def test_two_thousand_incidents(first):
    survive(
        range(first, first + 2000), FAULTS | {"emergency", "quarantine", "dead switch", "scheduler refusal"}
    )


def test_a_replaced_controller_leaves_its_successors_commit_alone():
    trace = [line.split(maxsplit=1)[1] for line in simulate(5081).trace]
    assert "! rival after RevertAnnounced" in trace


def test_a_seed_replays():
    assert [simulate(seed).trace for seed in range(10)] == [simulate(seed).trace for seed in range(10)]


@pytest.mark.parametrize(
    ("owner", "name", "without", "caught"),
    [
        (waves.Waves, "_objection", lambda *_, **__: None, "took the paths between leaves"),
        (waves.Waves, "_judge", lambda *_: None, "breaks a session was completed"),
        (Journal, "require_lease", lambda *_: None, "Violation"),
        (executor._Executor, "_save", lambda *_: None, "confirmed and saved"),
    ],
    ids=["second look at the twin", "health check", "lease", "save after a takeover"],
)
def test_removing_a_safeguard_fails_the_quick_subset(monkeypatch, owner, name, without, caught):
    monkeypatch.setattr(owner, name, without)
    with pytest.raises(Violation, match=caught) as raised:
        for seed in QUICK:
            simulate(seed)
    print(str(raised.value).partition("\n")[0])


@pytest.mark.parametrize(
    ("name", "without", "caught"),
    [
        ("clear", lambda *_: False, "were not cleared"),
        ("_reachable", lambda _: {"leaf3-server1"}, "released while they were cut off"),
        ("_release", lambda *_: None, "never released"),
    ],
    ids=["asking first", "looking before a release", "releasing"],
)
def test_a_scheduler_that_is_told_wrongly_fails_the_quick_incidents(monkeypatch, name, without, caught):
    monkeypatch.setattr(Scheduler, name, without)
    with pytest.raises(Violation, match=caught):
        for seed in QUICK_INCIDENTS:
            simulate(seed)
