"""The contract, on a switch that the operator names. docs/platforms.md says how, and what it does to it."""

import os
from pathlib import Path

import pytest

from netwright_controller.inventory.loading import load_inventory
from netwright_vendors import registry
from tests.vendors.contract.suite import Contract, Rig

TARGET = os.environ.get("NETWRIGHT_CONTRACT")


@pytest.fixture(scope="module")
def rig():
    inventory, switch, platform = TARGET.rsplit(":", 2)
    endpoint = load_inventory(Path(inventory)).endpoint(switch)
    driver = registry.platform(platform)
    device = driver.connect(endpoint)
    try:
        running = dict(device.running())
        assert device.identity().hostname == switch, "another switch answered"
        assert device.pending() is None, "a commit is pending"
        saved = driver.canonical(device.startup()) == driver.canonical(running)
        assert saved, "the switch has unsaved changes, which the suite would save"
    finally:
        device.close()
    return Rig(platform, endpoint, running, patient=True)


@pytest.mark.skipif(not TARGET, reason="NETWRIGHT_CONTRACT does not name a switch")
class TestOwnSwitch(Contract):
    pass
