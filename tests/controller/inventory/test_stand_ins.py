"""Certificates and serials, which the lab's routers lack, on the stand-ins for EOS, Junos and NX-OS."""

from contextlib import closing

import pytest

from netwright_compiler.errors import NetwrightError
from netwright_controller.inventory.loading import load_inventory
from netwright_controller.inventory.replacement import replace_switch
from netwright_controller.inventory.trust import trust
from netwright_vendors import registry
from netwright_vendors.device import DeviceError
from tests.controller.inventory.conftest import OPERATOR
from tests.vendors.standins.box import SERIAL
from tests.vendors.standins.fixtures import box, only  # noqa: F401

CERTIFICATES = {"eos": [True], "junos": [False], "nxos": [True, False]}


@pytest.fixture
def office(open_office, box, monkeypatch):  # noqa: F811
    office = open_office(leaves=1, spines=1)
    office.submit(f"overrides: {{leaf1: {{name: sw1, platform: {box.platform}, serial: OLD1}}}}\n")
    at = box.endpoint()
    monkeypatch.setenv("LOGIN", at.password)
    login = {"username": at.username, "password": "env:LOGIN", "options": at.options}
    office.inventory(switches={"sw1": {"host": at.host, "port": at.port, **login}})
    office.platform = box.platform
    return office


def serial_of(office):
    endpoint = load_inventory(office.folder / "inventories/prod.yaml").endpoint("sw1")
    with closing(registry.platform(office.platform).connect(endpoint)) as device:
        return device.identity().serial


@only(*CERTIFICATES)
def test_a_driver_connects_once_all_that_it_dials_is_trusted(office):
    with pytest.raises(DeviceError) as caught:
        serial_of(office)
    assert caught.value.failure in ("certificate", "host-key")
    hosts = trust(office.workspace, "prod", OPERATOR).hosts
    assert [host.kind == "certificate" for host in hosts] == CERTIFICATES[office.platform]
    assert serial_of(office) == SERIAL


@only(*CERTIFICATES)
def test_a_replacement_must_report_the_serial_that_was_given(office):
    with pytest.raises(NetwrightError, match=f"it has the serial {SERIAL}, not OTHER2"):
        replace_switch(office.workspace, "prod", "sw1", OPERATOR, serial="OTHER2")
    with pytest.raises(DeviceError):
        serial_of(office)
    done = replace_switch(office.workspace, "prod", "sw1", OPERATOR)
    assert (done.previous_serial, done.serial, serial_of(office)) == ("OLD1", SERIAL, SERIAL)
    assert len(done.fingerprints) == len(CERTIFICATES[office.platform])
