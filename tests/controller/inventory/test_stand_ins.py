"""Certificates and serials, which the lab's routers lack, on the stand-ins for switches with an API."""

import ssl
from contextlib import closing

import pytest
import yaml

from netwright_compiler.base.errors import NetwrightError
from netwright_controller.inventory.loading import load_inventory
from netwright_controller.services.replacement import replace_switch
from netwright_controller.services.trust import trust
from netwright_vendors.api import registry
from netwright_vendors.api.device import DeviceError
from tests.controller.inventory.conftest import OPERATOR
from tests.vendors.standins.box import SERIAL
from tests.vendors.standins.fixtures import box, only  # noqa: F401
from tests.vendors.standins.servers import certificate

CERTIFICATES = {"eos": [True], "junos": [False], "nxos": [True, False], "cumulus": [True]}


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


@only("eos")
def test_a_replacement_with_another_certificate_gets_no_password_without_its_fingerprint(office, box):  # noqa: F811
    trust(office.workspace, "prod", OPERATOR)
    certificate(box.certificate_file)
    box.servers[0].present(box.certificate_file)
    with pytest.raises(NetwrightError, match="not sent the password") as refused:
        replace_switch(office.workspace, "prod", "sw1", OPERATOR)
    shown = refused.value.message.split()[2].rstrip(",")
    assert replace_switch(office.workspace, "prod", "sw1", OPERATOR, fingerprints=[shown]).serial == SERIAL


@only("eos")
def test_older_ciphers_take_an_option_that_the_error_names(office, box):  # noqa: F811
    certificate(box.certificate_file, old=True)
    server, at = box.servers[0], box.endpoint()
    server.present(box.certificate_file)
    server.context.maximum_version = ssl.TLSVersion.TLSv1_2
    server.context.set_ciphers("AES256-SHA")
    [host] = trust(office.workspace, "prod", OPERATOR).hosts
    assert "tls_ciphers" in str(host)
    with pytest.raises(DeviceError, match=r"sw1: .* shares no cipher .*`tls_ciphers`") as caught:
        registry.platform("eos").connect(at)
    with pytest.raises(DeviceError, match="`tls_ciphers` names no cipher"):
        registry.platform("eos").connect(box.endpoint(options={"tls_ciphers": "NONSENSE"}))

    advised = yaml.safe_load(caught.value.help.split("`")[1])
    login = {"username": at.username, "password": "env:LOGIN"}
    office.inventory(switches={"sw1": {"host": at.host, "port": at.port, **login, **advised}})
    trust(office.workspace, "prod", OPERATOR)
    assert serial_of(office) == SERIAL
