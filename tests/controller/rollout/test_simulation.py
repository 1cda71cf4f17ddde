from collections import Counter

import pytest

from netwright_controller.rollout import executor, waves
from netwright_controller.rollout.journal import Journal
from tests.controller.rollout.simulation import (
    FIRST_LONG,
    SCENARIOS,
    Violation,
    remembering_routes,
    scenario,
    simulate,
)

QUICK = (317, *range(200))  # few schedules cut a link just before the drain of its last peer, as 317 does
FAULTS = {
    *("crash", "lost reply", "lost request", "delayed request", "partial apply", "false success"),
    *("timer expiry", "rival", "pause", "abort", "unreachable", "link failure", "reboot", "hand edit"),
}


@pytest.fixture(scope="module", autouse=True)
def scenarios():
    """Made first, so that a safeguard which a test removes is still there for them."""
    with remembering_routes():
        for name in SCENARIOS:
            scenario(*name)
        yield


def survive(seeds):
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
    assert struck.keys() == FAULTS
    assert endings.keys() == {"completed", "rolled-back"}
    return crashes


def test_a_quick_subset_of_schedules():
    survive(QUICK)


@pytest.mark.sweep
@pytest.mark.timeout(7200)
def test_ten_thousand_schedules():
    crashes = survive(range(10_000))
    boundaries = (
        "Started WaveStarted CommitAnnounced CommitAnswered HealthChecked ConfirmAnnounced SwitchesRead "
    )
    boundaries += "WavePassed RevertAnnounced TurnedBack Resumed Paused Completed RolledBack"
    assert {f"{side} {topic}" for topic in boundaries.split() for side in ("before", "after")} <= crashes


@pytest.mark.sweep
@pytest.mark.timeout(7200)
def test_a_thousand_schedules_of_a_new_password():
    survive(range(FIRST_LONG, FIRST_LONG + 1000))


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
