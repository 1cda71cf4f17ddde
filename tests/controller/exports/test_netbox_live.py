"""Today's export, loaded through the import pages of the running NetBox that NETWRIGHT_NETBOX names.

What is loaded stays there, under new network names at each run, so use a NetBox that can be thrown away.
With NETWRIGHT_NETBOX_PROGRAM, the tests start one of their own.
"""

import html
import ipaddress
import os
import re
import secrets
from collections import Counter
from urllib.parse import urlsplit

import pytest
import requests

from netwright_compiler.gsc import ABSENT
from netwright_controller.exports.netbox import netbox as export
from netwright_vendors.api import registry
from tests.controller.exports.netbox_cases import CASES, compiled, in_service
from tests.controller.exports.netbox_server import serving

VARIABLES = ("NETWRIGHT_NETBOX", "NETWRIGHT_NETBOX_USER", "NETWRIGHT_NETBOX_PASSWORD")
SHARED = ("manufacturers", "device-types", "device-roles", "platforms")
IPAM = ("vrfs", "prefixes", "ip-addresses")
CABLE_STATUS = {"planned": "planned", "decommissioned": "decommissioning"}
DEVICE_STATUS = CABLE_STATUS | {"provisioning": "staged"}


def is_loopback(url):
    host = urlsplit(url).hostname
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class NetBox:
    def __init__(self, url, user, password):
        self.url = url.rstrip("/")
        self.session = requests.Session()
        self.session.trust_env = False  # a proxy would take the password off this machine
        self._request("GET", "login/")
        assert self._submit("login/", {"username": user, "password": password}).is_redirect, "login refused"

    def _request(self, method, path, **options):
        answer = self.session.request(
            method, f"{self.url}/{path}", allow_redirects=False, timeout=500, **options
        )
        answer.raise_for_status()
        return answer

    def _submit(self, path, form, **options):
        token = {"csrfmiddlewaretoken": self.session.cookies["csrftoken"]}
        return self._request("POST", path, data=form | token, **options)

    @staticmethod
    def _path(kind):
        return f"{'ipam' if kind in IPAM else 'dcim'}/{kind}/"

    def read(self, kind, **filters):
        page = self._request("GET", f"api/{self._path(kind)}", params=filters | {"limit": 1000}).json()
        assert page["next"] is None
        return page["results"]

    def upload(self, kind, text):
        """NetBox's complaints, with the form's settings as it offers them."""
        form = {"import_method": "upload", "format": "auto", "csv_delimiter": "auto"}
        answer = self._submit(f"{self._path(kind)}import/", form, files={"upload_file": text})
        if answer.is_redirect:
            return []
        return [html.unescape(each) for each in re.findall(r"Record \d+ [^<\n]*", answer.text)] or ["refused"]

    def load(self, files):
        """Does what docs/integrations.md tells the operator to."""
        for name, text in sorted(files.items()):
            kind = name[3:-4]
            if kind in SHARED:
                held = {each["slug"] for each in self.read(kind)}
                header, *rows = text.splitlines()
                text = "\n".join([header, *(row for row in rows if row.split(",")[1] not in held)])
            assert self.upload(kind, text) == [], name


@pytest.fixture(scope="module")
def login():
    if program := os.environ.get("NETWRIGHT_NETBOX_PROGRAM"):
        with serving(program) as started:
            yield started
        return
    for variable in VARIABLES:
        if not os.environ.get(variable):
            pytest.skip(f"{variable} is not set; `make test-netbox` starts a NetBox")
    yield [os.environ[variable] for variable in VARIABLES]


@pytest.fixture(scope="module")
def netbox(login):
    url, user, password = login
    if not is_loopback(url):
        pytest.fail("NETWRIGHT_NETBOX must be on loopback, such as http://127.0.0.1:8000")
    client = NetBox(url, user, password)
    with client.session:
        yield client


def loaded(netbox, case):
    network = compiled(case, f"test-{secrets.token_hex(4)}")
    netbox.load(export(network.model, network.gscs))
    return network


def assert_holds(netbox, case, network):
    model, gscs = network.model, network.gscs
    # With every switch and link in service, the GSCs name the ports that are planned or decommissioned.
    whole = compiled(case, extra=in_service(case)).gscs
    native = {
        (name, port.name): (name, registry.platform(gsc.platform).port_name(gsc.hardware, port))
        for name, gsc in whole.items()
        for port in gsc.ports
    }
    sites = {"site_id": [site["id"] for site in netbox.read("sites", name__isw=model.network)]}
    assert len(sites["site_id"]) == len({switch.building for switch in model.switches})

    devices = netbox.read("devices", **sites)
    assert Counter(
        (d["name"], d["role"]["name"], d["device_type"]["model"], d["platform"]["name"], d["status"]["value"])
        for d in devices
    ) == Counter(
        (s.name, s.role, s.hardware, s.platform, DEVICE_STATUS.get(s.state, "active")) for s in model.switches
    )
    assert {d["name"]: d["primary_ip4"]["address"] for d in devices if d["primary_ip4"]} == {
        name: gsc.management.addresses[0] for name, gsc in gscs.items() if gsc.management.addresses
    }

    assert {d["name"]: (d["rack"]["name"], d["position"]) for d in devices if d["rack"]} == {
        s.name: (s.position.rack_name, s.position.unit) for s in model.switches if s.position
    }

    def place(interface):
        return interface["device"]["name"], interface["name"]

    interfaces = netbox.read("interfaces", **sites)
    ports = {place(i): (i["speed"] // 10**6, i["enabled"]) for i in interfaces if i["speed"]}
    ends = [
        (native[end], addresses, link)
        for link in model.links
        for end, addresses in [
            ((link.a, link.a_port), link.a_addresses),
            ((link.b, link.b_port), link.b_addresses),
        ]
    ]
    assert ports == {end: (link.speed, False) for end, _, link in ends if link.state in ABSENT} | {
        native[name, port.name]: (port.speed, port.enabled)
        for name, gsc in gscs.items()
        for port in gsc.ports
    }

    assert Counter(
        (
            *(place(cable[side][0]["object"]) for side in ("a_terminations", "b_terminations")),
            cable["status"]["value"],
            cable["length"] * {"m": 1, "km": 1000}[cable["length_unit"]["value"]],
        )
        for cable in netbox.read("cables", **sites)
    ) == Counter(
        (native[k.a, k.a_port], native[k.b, k.b_port], CABLE_STATUS.get(k.state, "connected"), k.cable.length)
        for k in model.links
    )

    (vrf,) = netbox.read("vrfs", name=model.network)
    found = [
        (*place(a["assigned_object"]), a["address"]) for a in netbox.read("ip-addresses", vrf_id=vrf["id"])
    ]
    on_ports = {(*end, address) for end, addresses, _ in ends for address in addresses}
    elsewhere = [(switch.name, address) for switch in model.switches for address in switch.loopbacks]
    for name, gsc in gscs.items():
        on_ports |= {(*native[name, port.name], address) for port in gsc.ports for address in port.addresses}
        gateways = [gateway for vlan in gsc.vlans for gateway in vlan.gateways]
        elsewhere += [(name, each) for each in (*gsc.virtual_ips, *gateways, *gsc.management.addresses)]
    assert sorted(each for each in found if each[:2] in ports) == sorted(on_ports)
    assert sorted((each[0], each[2]) for each in found if each[:2] not in ports) == sorted(elsewhere)

    assert sorted(each["prefix"] for each in netbox.read("prefixes", vrf_id=vrf["id"])) == sorted(
        {*model.pools, *(each.prefix for each in model.prefixes if each.kind in ("aggregate", "service"))}
    )


@pytest.mark.parametrize("case", CASES)
def test_netbox_holds_what_the_model_does(netbox, case):
    assert_holds(netbox, case, loaded(netbox, case))


def test_two_networks_with_the_same_hostnames_buildings_and_addresses_stay_apart(netbox):
    for network in [loaded(netbox, "aggregator"), loaded(netbox, "aggregator")]:
        assert_holds(netbox, "aggregator", network)


def test_a_file_that_is_loaded_twice_is_refused(netbox):
    network = loaded(netbox, "leaf-spine")
    for name, text in export(network.model, network.gscs).items():
        if "vrfs" not in name:  # NetBox lets two VRFs have one name
            assert re.search("already|unique|Duplicate|violated", netbox.upload(name[3:-4], text)[0]), name
    assert_holds(netbox, "leaf-spine", network)


@pytest.mark.parametrize(
    ("url", "taken"),
    [
        ("http://127.0.0.1:8000", True),
        ("http://[::1]:8000/netbox", True),
        ("http://localhost", True),
        ("http://192.0.2.1", False),
        ("http://localhost.example", False),
        ("127.0.0.1", False),
    ],
)
def test_only_a_url_on_loopback_is_taken(url, taken):
    assert is_loopback(url) == taken
