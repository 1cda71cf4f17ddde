"""The built-in engine against real FRR: every route in every VRF, and a ping between every two hosts.

`make tenant-fabrics SEEDS=40-59` runs a part of the sweep.
"""

import os

import pytest

from netwright_lab import hosts
from netwright_twin.backends.lab import routers, tenants
from netwright_twin.engine import Network
from netwright_twin.overlay import Overlay
from tests.lab import reusing
from tests.lab.fixtures import empty_lab_for_tenants
from tests.twin.emulation.random_tenants import TenantFabric
from tests.twin.emulation.test_agreement import disagreements

pytestmark = pytest.mark.lab

FABRICS = 100


def seeds():
    first, _, last = (os.environ.get("SEEDS") or f"0-{FABRICS - 1}").partition("-")
    return range(int(first), int(last or first) + 1)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with (
        empty_lab_for_tenants(tmp_path_factory.mktemp("tenants"), managed=False) as lab,
        reusing.resident_agent(lab),
    ):
        yield lab


def compare(seed, lab):
    """Once as built, and again after a drain or a failure has hit the running routers."""
    fabric = TenantFabric(seed)
    built = Network(fabric.gscs)
    reusing.empty(lab)
    lab.grow(fabric.gscs)
    hosts.run(lab, fabric.model, fabric.gscs)
    running, found, results = routers.Routers(lab), [], []
    for stage, network in (("as built", built), ("disturbed", built.changed(*fabric.disturbance()))):
        found += disagreements(running, network, f"seed {seed}, {stage}")[0]
        results.append(result := tenants.compare(lab, Overlay(network, fabric.model)))
        faults = (*result.wrong_routes, *result.wrong_pings)
        found += [f"seed {seed}, {stage}: {fault.summary}" for fault in faults]
    assert results[0].routes
    assert not results[0].pairs_left_out
    return found, results


@pytest.mark.sweep
@pytest.mark.parametrize("seed", seeds())
def test_random_tenant_fabric(seed, lab, record_property):
    found, results = compare(seed, lab)
    for count in ("routes", "pings", "answered"):
        record_property(count, sum(getattr(result, count) for result in results))
    assert found == []
