import re
from pathlib import Path

import pytest

from tests.twin.tenants.faults import FAULTS
from tests.twin.tenants.networks import verified

PAGE = Path(__file__).parents[3] / "docs/twin-tenants.md"


@pytest.mark.parametrize("network", dict.fromkeys(fault.network for fault in FAULTS))
def test_the_networks_pass_without_a_fault(network):
    report = verified(network())
    assert report.passed
    names = "tenant-reachability", "tenant-isolation", "hosts-survive"
    assert {report.check(name).result for name in names} == {"pass"}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.title)
def test_a_fault_is_caught_with_its_cause_and_line(fault):
    built = fault.network()
    report = verified(built, {name: fault.edit(built.gscs[name]) for name in fault.switches.split()})
    examples = report.check(fault.check).counterexamples
    # The check of ACLs says all in its summary.
    assert any(re.search(fault.cause, each.cause or each.summary) for each in examples), report.failed
    assert all(each.intent for each in examples)


def test_the_manual_lists_them():
    rows = re.findall(r"^\| (.+) \| `(\S+)` \|$", PAGE.read_text(), re.MULTILINE)
    assert rows == [(fault.title, fault.check) for fault in FAULTS]
