from collections import Counter

import pytest

from netwright_controller.rollout import batch, recovery, waves
from netwright_controller.rollout.journal import Journal
from tests.controller.rollout.simulation import SCENARIOS, Violation, remembering_routes, scenario, simulate

QUICK = range(200)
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
    struck, endings, crashes = Counter(), Counter(), set()
    for seed in seeds:
        schedule = simulate(seed)
        struck += schedule.struck
        endings[schedule.ending] += 1
        crashes.update(line.partition("! crash ")[2] for line in schedule.trace)
    print(f"{len(seeds):,} schedules: {dict(endings)}; {dict(struck)}")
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


def test_a_seed_replays():
    assert [simulate(seed).trace for seed in range(10)] == [simulate(seed).trace for seed in range(10)]


@pytest.mark.parametrize(
    ("owner", "name", "without"),
    [
        (waves.Waves, "_objection", lambda *_, **__: None),
        (Journal, "require_lease", lambda *_: None),
        (recovery, "_recall", lambda *_: True),
        (batch, "save", lambda *_: True),
        (waves.Waves, "_judge", lambda *_: None),
    ],
    ids=["second look at the twin", "lease", "recall of pending commits", "save", "health check"],
)
def test_removing_a_safeguard_fails_a_schedule(monkeypatch, owner, name, without):
    monkeypatch.setattr(owner, name, without)
    with pytest.raises(Violation, match="seed"):
        survive(range(2000))
