"""Each way out of the agent's commit, with a switch that is only a dictionary and a timer run by hand."""

import json

import pytest

from netwright_vendors.onbox import transaction
from netwright_vendors.onbox.system import Failure

OLD, NEW = {"file": "old"}, {"file": "new"}


class Switch(transaction.Configurable):
    def __init__(self):
        self.config = OLD
        self.checkpoint = None
        self.fault = None

    def running(self):
        return self.config

    def prepare(self, running, config, program):
        self.checkpoint = running

    def replace(self, running, config):
        if self.fault:
            raise self.fault
        self.config = config

    def release(self):
        self.checkpoint = None

    def save(self, program):
        raise NotImplementedError


@pytest.fixture
def switch():
    return Switch()


@pytest.fixture
def logged(monkeypatch):
    lines = []
    monkeypatch.setattr(transaction.syslog, "syslog", lambda *words: lines.append(words[-1]))
    return lines


@pytest.fixture
def agent(switch, tmp_path, monkeypatch):
    paths = {"STATE": tmp_path, "_PENDING": tmp_path / "pending", "_PREVIOUS": tmp_path / "previous"}
    for name, value in (paths | {"_RESTORE_PAUSE": 0}).items():
        monkeypatch.setattr(transaction, name, value)
    monkeypatch.setattr(transaction.Transactions, "_start_timer", lambda self, record: None)
    return transaction.Transactions(switch, "", 1)


def failing(*_):
    raise Failure("timeout", "no answer")


@pytest.mark.parametrize("fault", [Failure("rejected", "no"), KeyError("planted-Secret")])
def test_a_timer_that_gives_up_leaves_no_checkpoint(agent, switch, logged, fault):
    agent.commit(NEW, "one", 0, None)
    switch.fault = fault
    agent._run_timer(json.loads(transaction._PENDING.read_text())["id"])
    assert (switch.checkpoint, agent.pending()) == (None, None)
    assert len(logged) == 12
    assert "planted" not in str(logged)


def test_a_timer_that_cannot_start_leaves_no_checkpoint(agent, switch):
    agent._start_timer = failing
    with pytest.raises(Failure):
        agent.commit(NEW, "one", 60, None)
    assert (switch.config, switch.checkpoint, agent.pending()) == (OLD, None, None)


def test_a_confirmed_commit_is_not_reported_as_failed_for_its_checkpoint(agent, switch):
    agent.commit(NEW, "one", 60, None)
    switch.release = failing
    agent.confirm("one", None)
    assert (switch.config, agent.pending()) == (NEW, None)


def test_a_rollback_never_reaches_past_a_commit_that_was_undone(agent):
    agent.commit(NEW, "kept", None, None)
    assert agent.previous() == OLD
    agent.commit({"file": "newer"}, "undone", 60, None)
    agent.revert("undone", None)
    assert agent.previous() is None
