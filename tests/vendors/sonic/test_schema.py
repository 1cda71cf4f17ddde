"""Rendered configs against SONiC's own YANG models, from a checkout of sonic-net/sonic-buildimage."""

import json
import shutil

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler import gsc as g
from netwright_compiler.pipeline import compile_network
from netwright_vendors.api import features, secrets
from netwright_vendors.platforms.sonic import PLATFORM
from netwright_vendors.platforms.sonic.switch import direct, ordering, patching
from tests.compiler.tenancy import bordered
from tests.vendors import tenant_samples
from tests.vendors.frr import outside
from tests.vendors.sonic import samples
from tests.vendors.sonic.yang import Models


@pytest.fixture(scope="module")
def source():
    return outside.checkout("NETWRIGHT_SONIC_SOURCE")


@pytest.fixture(scope="module")
def models(source, tmp_path_factory):
    if not shutil.which("yanglint"):
        pytest.skip("yanglint (libyang2-tools) is not installed")
    return Models(source, tmp_path_factory.mktemp("yang"))


def switch(models, protocol="tacacs"):
    """Releases before 202511 have no table for a domain, and the driver refuses one there."""
    gsc = samples.switch(protocol)
    return gsc if "DNS_OPTIONS" in models.tables else samples.managed(gsc, domain="")


def database(config):
    return json.loads(secrets.resolve(config, lambda name: "a-secret")["config_db.json"])


@pytest.mark.parametrize("protocol", ["tacacs", "radius"])
def test_every_feature_is_valid(models, protocol):
    assert models.faults(database(PLATFORM.render(switch(models, protocol)))) == ""


@pytest.mark.parametrize(("vlan", "mtu", "priority", "size"), [(2, 1280, 0, 0), (4094, 9216, 7, 10**6)])
def test_the_ends_of_each_range_that_the_gate_lets_through_are_valid(models, vlan, mtu, priority, size):
    text = "é'\"<" * 100
    gsc = samples.managed(
        switch(models),
        aaa=tuple(g.AaaServer("radius", f"2001:db8:f::{n}", "aaa-v1") for n in range(1, 9)),
        ntp=tuple(f"time{n}.example.net" for n in range(10)),
        dns=("192.0.2.53", "203.0.113.53", "2001:db8:f::53"),
        syslog=("log.example.net", "2001:db8:f::14"),
        snmp=g.Snmp("snmp-v1", text, text),
    )
    ports = (replace(port, mtu=mtu, description=text, vlan=port.vlan and vlan) for port in gsc.ports)
    roce = g.Roce("roce", 63, priority, 0, 7 - priority, size, size, 1)
    vlans = (replace(gsc.vlans[0], id=vlan, mtu=mtu),)
    gsc = replace(gsc, name="a" * 63, ports=tuple(ports), vlans=vlans, roce=roce)
    assert models.faults(database(PLATFORM.render(gsc))) == ""


@pytest.mark.parametrize(
    "watchdog", [g.Watchdog(False), g.Watchdog(True, 100, 100, "forward"), g.Watchdog(True, 5000, 60_000)]
)
def test_each_step_of_tuning_the_watchdog_is_valid(models, watchdog):
    gsc = switch(models)
    running = patching.target(samples.factory_database(), database(PLATFORM.render(gsc)), {})
    tuned = replace(gsc, roce=replace(gsc.roce, watchdog=watchdog))
    target = patching.target(running, database(PLATFORM.render(tuned)), {})
    assert [models.faults(step) for step in (*direct.split(running, target)[1:3], target)] == ["", "", ""]


def test_the_bootstrap_config_is_valid(models):
    assert models.faults(database(PLATFORM.bootstrap(samples.switch()))) == ""


def test_what_the_driver_makes_of_a_new_switch_is_valid(models):
    wanted = database(PLATFORM.render(switch(models)))
    assert models.faults(patching.target(samples.factory_database(), wanted, {})) == ""


def test_what_lets_bfd_in_and_forces_management_routes_is_valid(models):
    for allow in ((), ("192.0.2.0/24", "2001:db8:ffff::/48")):
        gsc = samples.managed(samples.with_bfd(), allow=allow, dns=("203.0.113.53",), domain="")
        assert models.faults(database(PLATFORM.render(gsc))) == ""


@pytest.mark.parametrize("model", samples.PRODUCTS)
def test_each_step_of_splitting_and_rejoining_a_real_cage_is_valid(models, reference_data, model):
    running, cages = samples.product(reference_data, model)
    split, whole = list(samples.breakouts(model))[-1]
    for gsc in (split, whole):
        target = patching.target(running, samples.tables(gsc), cages)
        _, start, end, _ = direct.split(running, target)
        assert [models.faults(step) for step in (start, end, target)] == ["", "", ""]
        # The buffer manager then gives each port a priority group.
        running = target | {"BUFFER_PG": samples.buffers(target["PORT"])["BUFFER_PG"]}


@pytest.mark.parametrize("design", [name for name in designs.names() if name not in ("dsf", "evpn", "site")])
def test_each_role_of_a_shipped_design_is_valid(models, design):
    texts = {PLATFORM.render(gsc)["config_db.json"] for gsc in outside.one_of_each_role(design, PLATFORM)}
    assert texts
    for text in texts:
        assert models.faults(database({"config_db.json": text})) == ""


@pytest.fixture
def recent(models):
    if "EVPN_ETHERNET_SEGMENT" not in models.tables:
        pytest.skip("this release has no EVPN multihoming")
    return models


def test_tenants_bonds_acls_and_a_border_are_valid(recent):
    gsc = tenant_samples.filtered(tenant_samples.border(tenant_samples.leaf("sonic", tenant_samples.RELAYED)))
    every_port = g.AclRule("any", "permit", 4, 17, source_ports=((0, 1023),), destination_ports=((1, 65535),))
    lags = tuple(replace(lag, acl_out="out") for lag in gsc.lags)
    gsc = replace(gsc, lags=lags, acls=(*gsc.acls, g.Acl("out", (every_port,))))
    gsc, _ = features.strip(gsc, PLATFORM.capabilities.features)
    for each in (gsc, *tenant_samples.compiled("sonic").gscs.values(), *bordered(acls=False).gscs.values()):
        assert recent.faults(samples.tables(each)) == ""


@pytest.mark.parametrize(("design", "settings"), [("evpn", {"bonded": False}), ("rail", {"tenants": 2})])
def test_routed_tenants_are_valid(models, design, settings):
    gscs = compile_network(designs.inputs(design, settings), platform="sonic").gscs.values()
    assert models.faults(samples.tables(next(gsc for gsc in gscs if gsc.vrfs))) == ""


@pytest.mark.parametrize("name", tenant_samples.CHANGES)
def test_each_patch_of_a_change_to_tenants_leaves_a_valid_database(recent, name):
    old, new = map(samples.tables, tenant_samples.changed("sonic", name))
    for step in (*ordering.steps(old, new), *ordering.steps(new, old)):
        assert recent.faults(step) == ""


@pytest.mark.parametrize(
    ("table", "told"), [("SAG", "SAG"), ("VRF", "Vrf"), ("VXLAN_TUNNEL", "vtep"), ("ACL_TABLE_TYPE", "NW_V4")]
)
def test_the_models_do_refuse_tenants_that_lack_a_table(recent, table, told):
    wrong = samples.tables(tenant_samples.filtered(tenant_samples.leaf("sonic")))
    del wrong[table]
    assert told in recent.faults(wrong)


@pytest.mark.parametrize(
    ("table", "key", "fields", "told"),
    [
        ("PORT", "Ethernet0", {"fec": "rs544"}, "rs544"),
        ("PORT", "Ethernet0", {"colour": "red"}, "colour"),
        ("QUEUE", "Ethernet0|3", {"scheduler": "NONE"}, "NONE"),
        ("MGMT_VRF_CONFIG", "vrf_global", {"mgmtVrfEnabled": "false"}, "VRF"),
        ("CABLE_LENGTH", "NETWRIGHT", {"Ethernet99": "5m"}, "Ethernet99"),
        ("PFC_WD", "Ethernet0", {"detection_time": "100"}, "POLL_INTERVAL"),
        ("DSCP_TO_TC_MAP", "NETWRIGHT", {"64": "1"}, "DSCP"),
    ],
)
def test_the_models_do_refuse_a_wrong_config(models, table, key, fields, told):
    wrong = database(PLATFORM.render(switch(models)))
    wrong[table][key] |= fields
    assert told in models.faults(wrong)
