"""The values that NetBox needs, checked without one. test_netbox_live.py loads the same networks."""

import re

import pytest

from netwright_controller.exports.netbox import netbox
from netwright_vendors.api import registry
from tests.compiler.tenancy import cloud
from tests.controller.exports.netbox_cases import CASES, MIXED, compiled, in_service, tables

DEVICE = "device.description"
ENDS = ("side_a_device.description", "side_a_name", "side_b_device.description", "side_b_name")


def exported(*case, **options):
    network = compiled(*case, **options)
    return tables(netbox(network.model, network.gscs))


def cells(rows, *columns, **wanted):
    return [
        tuple(row[column] for column in columns)
        for row in rows
        if all(row[column] == value for column, value in wanted.items())
    ]


def of(device, rows):
    return [row for row in rows if row[DEVICE] == f"dc1/{device}"]


@pytest.mark.parametrize("case", CASES)
def test_rows_refer_only_to_what_an_earlier_file_creates_once(case):
    made = exported(case)
    for table, columns, other, others in [
        ("device-types", ["manufacturer"], "manufacturers", ["name"]),
        ("devices", ["site"], "sites", ["name"]),
        ("devices", ["role"], "device-roles", ["name"]),
        ("devices", ["platform"], "platforms", ["name"]),
        ("devices", ["device_type"], "device-types", ["model"]),
        ("interfaces", [DEVICE], "devices", ["description"]),
        ("cables", ENDS[:2], "interfaces", [DEVICE, "name"]),
        ("cables", ENDS[2:], "interfaces", [DEVICE, "name"]),
        ("prefixes", ["vrf"], "vrfs", ["name"]),
        ("ip-addresses", ["vrf"], "vrfs", ["name"]),
        ("ip-addresses", [DEVICE, "interface"], "interfaces", [DEVICE, "name"]),
    ]:
        created = cells(made[other], *others)
        assert list(made).index(other) < list(made).index(table)
        assert len(set(created)) == len(created)
        assert set() < set(cells(made[table], *columns)) <= set(created)


def test_two_networks_of_one_design_share_no_site_device_prefix_or_address():
    one, other = exported("aggregator", "dc1"), exported("aggregator", "dc2")
    assert {row["name"] for row in one["sites"]} == {"dc1", "dc1-building1", "dc1-building2"}
    assert cells(one["devices"], "name") == cells(other["devices"], "name")
    for table, columns in [
        ("sites", ["slug"]),
        ("devices", ["description"]),
        ("prefixes", ["vrf", "prefix"]),
        ("ip-addresses", ["vrf", "address"]),
    ]:
        assert not set(cells(one[table], *columns)) & set(cells(other[table], *columns))
    assert one["vrfs"] == [{"name": "dc1", "enforce_unique": "true"}]


def test_cables_and_addresses_that_are_not_in_service_say_so():
    made = exported("states")
    statuses = [row["status"] for row in made["cables"]]
    assert [statuses.count(each) for each in ("connected", "planned", "decommissioning")] == [14, 3, 3]
    for switch, device, address, enabled in [
        ("pod1/rack1", "active", "active", "true"),
        ("pod1/rack2", "staged", "active", "true"),
        ("pod2/rack2", "planned", "reserved", "false"),
        ("pod2/rack3", "decommissioning", "deprecated", "false"),
    ]:
        assert cells(made["devices"], "status", description=f"dc1/{switch}") == [(device,)]
        assert set(cells(of(switch, made["ip-addresses"]), "status")) == {(address,)}
        assert cells(of(switch, made["interfaces"]), "enabled", speed="100000000") == [(enabled,)] * 2


@pytest.mark.parametrize("case", ["states", "breakouts", "dsf"])
def test_a_planned_cable_has_the_ports_that_it_will_have_in_service(case):
    before = exported(case)["cables"]
    assert ("planned",) in cells(before, "status")
    assert cells(before, *ENDS) == cells(exported(case, extra=in_service(case))["cables"], *ENDS)


@pytest.mark.parametrize(
    ("switch", "loopback", "anycast", "management", "vlan"),
    [
        ("leaf1", "Loopback0", "Loopback0", "Management1", "Vlan100"),
        ("leaf2", "lo0", "lo0", "re0:mgmt-0", "irb.100"),
        ("leaf3", "loopback0", "loopback0", "mgmt0", "Vlan100"),
        ("leaf4", "Loopback0", "Loopback1", "eth0", "Vlan100"),
        ("leaf5", "loopback", "loopback", "eth0", "vlan100"),
        ("leaf6", "lo", "lo", "eth0", "vlan100"),
    ],
)
def test_an_address_is_on_the_interface_that_the_config_names(switch, loopback, anycast, management, vlan):
    network = compiled("mixed")
    gsc, made = network.gscs[switch], tables(netbox(network.model, network.gscs))
    addresses = of(switch, made["ip-addresses"])
    config = "".join(registry.platform(gsc.platform).render(gsc).values())
    for name, held, role, primary in [
        (loopback, gsc.loopbacks, "loopback", "false"),
        (anycast, gsc.virtual_ips, "anycast", "false"),
        (management, gsc.management.addresses, "", "true"),
        (vlan, gsc.vlans[0].gateways, "", "false"),
    ]:
        found = cells(addresses, "address", "is_primary", interface=name, role=role)
        assert found == [(address, primary) for address in held] != []
        assert re.search(rf'[ "]{re.escape(name)}[\s";:]', config)
    assert cells(of(switch, made["interfaces"]), "name", mgmt_only="true") == [(management,)]


def test_every_built_in_platform_is_among_the_mixed_ones():
    assert {"frr", *re.findall(r"platform: (\w+)", MIXED)} == set(registry.BUILT_IN)


def test_a_fabric_node_gets_no_loopback():
    assert set(cells(of("zone1/fdsw1", exported("dsf")["interfaces"]), "type")) == {("400gbase-x-qsfpdd",)}


@pytest.mark.parametrize("table", ["sites", "device-types"])
def test_names_that_differ_in_a_dot_get_different_slugs(table):
    slugs = [row["slug"] for row in exported("awkward")[table]]
    assert len(set(slugs)) == len(slugs) == 4
    assert all(re.fullmatch(r"[a-z0-9_-]+", slug) for slug in slugs)


def test_values_fit_netboxs_columns():
    made = exported("awkward", "n" * 63)
    assert max(len(row[column]) for row in made["sites"] for column in ("name", "slug")) == 100
    assert cells(made["devices"], "serial", "comments", name="leaf1") == [("", "Serial number: " + "S" * 60)]
    assert ("1200.00", "km") in cells(made["cables"], "length", "length_unit")
    assert cells(exported("mixed")["devices"], "serial", "comments", name="leaf1") == [("JPE1234", "")]


def test_each_tenant_is_a_vrf_with_its_own_addresses():
    network = cloud()
    made = tables(netbox(network.model, network.gscs))
    assert cells(made["vrfs"], "name") == [("cloud",), ("cloud/blue",), ("cloud/red",), ("cloud/shared",)]
    assert cells(made["prefixes"], "vrf", prefix="172.16.1.0/24") == [("cloud/blue",), ("cloud/red",)]
    # NetBox lets an address repeat in a VRF only if it is anycast.
    unique = cells(made["ip-addresses"], "vrf", "address", role="")
    assert len(set(unique)) == len(unique)
    assert {("cloud/red", "172.16.3.2/31"), ("cloud/blue", "172.16.3.2/31")} <= set(unique)
    assert (
        len(cells(made["ip-addresses"], DEVICE, vrf="cloud/red", address="172.16.1.1/24", role="anycast"))
        == 4
    )
    interfaces = cells(made["interfaces"], DEVICE, "name")
    assert set(cells(made["ip-addresses"], DEVICE, "interface")) <= set(interfaces)
    assert len(cells(made["interfaces"], DEVICE, type="lag")) == sum(
        len(g.lags) for g in network.gscs.values()
    )
