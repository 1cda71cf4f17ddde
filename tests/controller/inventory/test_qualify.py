"""`netwright qualify` through an inventory and the real drivers, against the stand-ins."""

import time
from types import SimpleNamespace

import pytest

from netwright_controller import rollout
from netwright_controller.qualifying.qualification import qualify
from netwright_controller.services.trust import trust
from netwright_controller.store import Filter
from netwright_vendors.api import registry
from netwright_vendors.contract import checks
from tests.controller.inventory.conftest import OPERATOR
from tests.vendors.contract.suite import CHECKS
from tests.vendors.standins.fixtures import box, connect, only  # noqa: F401


@pytest.fixture
def context(open_office, box, monkeypatch):  # noqa: F811
    office, at = open_office(leaves=1, spines=1), box.endpoint()
    office.submit(f"overrides: {{leaf1: {{name: sw1, platform: {box.platform}}}}}\n")
    monkeypatch.setenv("LOGIN", at.password)
    monkeypatch.setattr(checks, "READING", [each for each in checks.READING if each in CHECKS])
    login = {"username": at.username, "password": "env:LOGIN", "options": at.options}
    office.inventory(switches={"sw1": {"host": at.host, "port": at.port, **login}})
    trust(office.workspace, "prod", OPERATOR, ["sw1"])
    with rollout.open_context(office.workspace, "prod", OPERATOR) as context:
        context.target.clock = SimpleNamespace(now=lambda: time.monotonic() + box.skipped, sleep=box.wait)
        yield context


@only("eos", *(pytest.param(name, marks=pytest.mark.sweep) for name in ("junos", "nxos", "cumulus")))
def test_a_spare_switch_passes_and_is_left_as_it_was(context, box, connect):  # noqa: F811
    platform, before = registry.platform(box.platform), connect().running()
    report = qualify(context, "sw1")
    assert report.passed, report.checks
    assert [each.name for each in report.checks if each.result != "pass"] == [
        "someone else's lock is never taken"
    ]
    after = connect().running()
    assert platform.canonical(after) == platform.canonical(before)
    assert platform.secret_values(after) == platform.secret_values(before)
    taken = [record.event.software for record in context.store.search(Filter(topic="target.timer-taken"), 9)]
    assert taken == [f"{box.platform} {report.release}"] * platform.capabilities.timer_assumed
