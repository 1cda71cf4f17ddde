"""hosts.csv, and the network config that `compile` writes for each host."""

import csv
import io
import shutil
import subprocess
from ipaddress import ip_address, ip_interface, ip_network

import pytest

from netwright_compiler import designs
from netwright_compiler.handover.host_tenants import HostTenants
from netwright_compiler.host_files import HostFiles, hosts_csv
from netwright_compiler.hosts import host_interfaces
from netwright_compiler.model import Model, Tenant
from tests.compiler.handover.sites import SITE, files, netplan, site
from tests.compiler.intents import SMALL, design
from tests.compiler.tenancy import cloud

CLOUD = cloud()
AGGREGATED = """
schema: 1
network: site
defaults: {hardware: sw-32x100g}
roles: {rail: {tier: 0}, front: {tier: 0}, hub: {tier: 1}, spine: {tier: 2}}
blocks:
  unit:
    switches: {rail: 2, front: 1, hub: 1}
    hosts: {node: 1}
    connect: [{bipartite: ["rail | front", hub]}]
    attach: [{hosts: node, to: rail, nic: gpu, nics: 2, gpu: true}, {hosts: node, to: front, nic: north}]
    aggregate: {by: hub}
  site: {switches: {spine: 1}, contains: {unit: 2}, connect: [{bipartite: [unit/hub, spine]}]}
build: site
addresses: {loopbacks: [10.0.0.0/16], links: [10.64.0.0/16], services: [10.128.0.0/12]}
"""


def test_the_table_has_a_row_for_each_interface():
    rows = list(csv.DictReader(io.StringIO(hosts_csv(host_interfaces(CLOUD.model)))))
    own = [
        (r["interface"], r["tenant"], r["addresses"], r["nics"]) for r in rows if r["host"] == "pair1-dual1"
    ]
    assert own == [
        ("bond0", "red", "172.16.1.2/24 fd00:1::2/64", "eth1 eth2"),
        ("bond0.102", "red", "172.16.2.3/24", "eth1 eth2"),
    ]
    assert len({row["host"] for row in rows}) == 18


def test_a_bonded_host_has_lacp_and_its_tags():
    config = netplan(CLOUD, "pair1-dual1")
    bond = config["bonds"]["bond0"]
    assert (bond["interfaces"], bond["parameters"]["mode"], bond["mtu"]) == (
        ["eth1", "eth2"],
        "802.3ad",
        9000,
    )
    assert {"to": "default", "via": "172.16.1.1", "metric": 100} in bond["routes"]
    assert (config["vlans"]["bond0.102"]["id"], config["vlans"]["bond0.102"]["link"]) == (102, "bond0")


def test_each_rail_sends_by_its_own_gateway():
    rails = netplan(design("rail", nodes=1, rails=2, ipv6=False), "unit1-node1")["ethernets"].values()
    for rail in rails:
        (rule,), (address,) = rail["routing-policy"], rail["addresses"]
        (own,) = (route for route in rail["routes"] if route.get("table") == rule["table"])
        assert address == f"{rule['from']}/31" and own["via"].rpartition(".")[0] == address.rpartition(".")[0]
    assert len({rail["routing-policy"][0]["table"] for rail in rails}) == 2


def test_a_host_in_overlapping_tenants_keeps_them_apart():
    assert [vrf["interfaces"] for vrf in netplan(CLOUD, "leaf1-gpu1")["vrfs"].values()] == [["eth2.100"]]
    apart = cloud("""
tenants:
  a: {subnets: {s: {prefixes: 172.16.0.0/24, hosts: single}, t: 172.18.0.0/24}}
  b: {subnets: {s: {prefixes: 172.17.0.0/24, tagged: single}, t: 172.19.0.0/24}}
""")
    config = netplan(apart, "leaf1-single1")
    (tagged,) = config["vlans"].values()
    assert (
        "vrfs" not in config
        and {"to": "172.19.0.0/24", "via": "172.17.0.1", "metric": 101} in tagged["routes"]
    )


def test_a_host_on_a_racks_vlan_asks_for_its_address():
    config = netplan(design("leaf-spine", "overrides: {leaf: {vlan: 10}}", hosts=1), "leaf1-server1")
    assert config["ethernets"] == {"eth1": {"mtu": 9100, "dhcp4": True}}


def way(config, address):
    """The interface that the main table chooses: by the longest prefix, and then the lowest metric."""
    address = ip_address(address.partition("/")[0])
    matches = [
        (0 if route["to"] == "default" else -ip_network(route["to"]).prefixlen, route["metric"], name)
        for name, device in config["ethernets"].items()
        for route in device.get("routes", ())
        if "table" not in route and ip_address(route["via"]).version == address.version
        if route["to"] == "default" or address in ip_network(route["to"])
    ]
    return min(matches)[2]


def ways(compiled, host, other):
    config = netplan(compiled, host)
    return {
        each.name: {way(config, address) for address in each.addresses}
        for each in host_interfaces(compiled.model)[other]
    }


def test_a_program_that_names_no_source_is_sent_to_the_right_fabric():
    built = site()
    assert way(netplan(built, "unit1-node1"), "192.0.2.1") == "north1"
    assert ways(built, "unit1-node1", "unit1-node2") == {n: {n} for n in ("gpu1", "gpu2", "north1")}
    assert ways(built, "unit1-node1", "unit2-node1") == {
        "gpu1": {"gpu1"},
        "gpu2": {"gpu1"},
        "north1": {"north1"},
    }


def test_gpus_keep_to_the_back_end_where_links_join_it_to_the_front_end():
    built = site(text=SITE.replace("[unit/rail, spine]", '["unit/rail | front", spine]'))
    assert ways(built, "unit1-node1", "unit2-node1") == {
        "gpu1": {"gpu1"},
        "gpu2": {"gpu1"},
        "north1": {"north1"},
    }


def test_each_plane_is_reached_by_a_nic_of_its_own():
    built = design("rail-planes", units=2, nodes=2, rails=2, planes=2)
    first, *_, last = host_interfaces(built.model)
    assert ways(built, first, last) == {
        "rdma1": {"rdma1"},
        "rdma2": {"rdma1"},
        "rdma3": {"rdma3"},
        "rdma4": {"rdma3"},
    }


def test_an_aggregate_of_both_fabrics_is_no_route_to_one():
    built = site(text=AGGREGATED)
    assert any(each.kind == "aggregate" for each in built.model.prefixes)
    assert ways(built, "unit1-node1", "unit2-node1") == {
        "gpu1": {"gpu1"},
        "gpu2": {"gpu1"},
        "north1": {"north1"},
    }


def test_a_front_end_with_dhcp_or_in_a_tenant_has_the_default_route():
    config = netplan(site("overrides: {front1: {vlan: 10}}"), "unit1-node1")["ethernets"]
    assert config["north1"]["dhcp4-overrides"] == {"route-metric": 100}
    assert {route["metric"] for route in config["gpu1"]["routes"] if "metric" in route} == {101}
    built = site(
        'tenants: {red: {subnets: {a: {prefixes: 172.16.0.0/24, routed: true, hosts: "node:north"}}}}'
    )
    assert way(netplan(built, "unit1-node1"), "192.0.2.1") == "north1"
    assert ways(built, "unit1-node1", "unit2-node1")["gpu2"] == {"gpu1"}


def test_a_tenant_with_a_subnet_for_each_rail_keeps_to_the_rail():
    built = site("""
tenants:
  red:
    subnets:
      one: {prefixes: 172.16.1.0/24, routed: true, hosts: "node:gpu1"}
      two: {prefixes: 172.16.2.0/24, routed: true, hosts: "node:gpu2"}
""")
    assert ways(built, "unit1-node1", "unit2-node1") == {n: {n} for n in ("gpu1", "gpu2", "north1")}


def test_no_route_by_a_gateway_leads_to_a_subnet_that_the_host_is_in():
    built = cloud("""
tenants:
  a: {reaches: [b], subnets: {s: {prefixes: "fd00:1::/64", hosts: single}}}
  b: {subnets: {s: {prefixes: "fd00:2::/64", tagged: single}, t: "fd00:3::/64"}}
""")
    (tagged,) = netplan(built, "leaf1-single1")["vlans"].values()
    assert ip_interface(tagged["addresses"][0]).network == ip_network("fd00:2::/64")
    assert {route["to"] for route in tagged["routes"] if "via" in route} == {"default", "fd00:3::/64"}


def test_tenants_clash_when_one_reaches_into_the_other():
    def tenant(name, prefix, *partners):
        return Tenant(name, 1, prefixes=(prefix,), partners=partners)

    everyone = (
        tenant("a", "10.0.0.0/16", "hub"),
        tenant("inside", "10.0.5.0/24"),
        tenant("around", "10.0.0.0/8"),
        tenant("beside", "10.1.0.0/16"),
        tenant("hub", "172.16.0.0/24", "a"),
        tenant("like-the-hub", "172.16.0.0/24"),
        tenant("six", "a00::/16"),
    )
    clashing = HostTenants(Model("n", tenants=everyone)).clashing(tuple(each.name for each in everyone))
    assert clashing == ["inside", "around", "like-the-hub"]


@pytest.mark.lab
def test_a_host_with_vrfs_looks_at_them_before_its_own_addresses():
    assert "vrf.sh" not in files(CLOUD, "pair1-dual1")
    script = files(CLOUD, "leaf1-gpu1")["vrf.sh"] * 2 + "ip -4 rule; ip -6 rule"
    done = subprocess.run(["unshare", "-rn", "sh", "-c", script], check=True, capture_output=True, text=True)
    assert [line.split(":")[0] for line in done.stdout.splitlines() if "local" in line] == ["1500", "1500"]


def assert_netplan_takes(compiled, folder):
    writer = HostFiles(compiled.model, compiled.gscs)
    for host, interfaces in host_interfaces(compiled.model).items():
        (path := folder / host / "etc/netplan/host.yaml").parent.mkdir(parents=True)
        path.write_text(writer.of(interfaces)["netplan.yaml"])
        path.chmod(0o600)
        generate = ["/usr/libexec/netplan/generate", "--root-dir", folder / host]
        done = subprocess.run(generate, capture_output=True, text=True)
        # It only warns of two default routes that cannot be told apart.
        assert (done.returncode, done.stderr) == (0, ""), host
        units = "".join(each.read_text() for each in (folder / host).glob("run/systemd/network/*.network"))
        for each in interfaces:
            assert f"Name={each.name}\n" in units
            assert all(f"Address={address}\n" in units for address in each.addresses)


@pytest.mark.parametrize("name", designs.names())
def test_real_netplan_takes_the_hosts_of_every_design(name, tmp_path):
    with_hosts = {"hosts": 1} if "hosts" in designs.params(name) else {}
    assert_netplan_takes(design(name, **SMALL.get(name, {}) | with_hosts), tmp_path)


def test_real_netplan_and_frr_take_every_kind_of_host(tmp_path):
    assert_netplan_takes(CLOUD, tmp_path / "cloud")
    assert_netplan_takes(site("overrides: {front1: {vlan: 10}}"), tmp_path / "front")
    assert_netplan_takes(site("overrides: {unit1/rail2: {vlan: 10}}"), tmp_path / "rail")
    (tmp_path / "frr.conf").write_text(files(CLOUD, "pair1-node1")["frr.conf"])
    subprocess.run([shutil.which("vtysh"), "--dryrun", "--inputfile", tmp_path / "frr.conf"], check=True)


@pytest.mark.parametrize("built", [CLOUD, design("rail-planes", units=2, nodes=2, rails=2)])
def test_a_hosts_files_do_not_depend_on_the_hosts_before_it(built):
    writer = HostFiles(built.model, built.gscs)
    for host, interfaces in host_interfaces(built.model).items():
        assert writer.of(interfaces) == files(built, host)


def test_the_routes_to_a_back_end_are_its_zones_aggregates():
    built = design("supercluster", **SMALL["supercluster"] | {"racks": 3})
    config = netplan(built, "ai1-zone1-rtsw1-server1")
    routes = [
        ip_network(route["to"]) for route in config["ethernets"]["gpu1"]["routes"] if route["to"] != "default"
    ]
    assert len(routes) == 4  # two zones, in two families
    for each in (each for each in built.model.prefixes if each.kind == "service"):
        assert any(ip_network(each.prefix).overlaps(route) for route in routes) == ("rtsw" in each.switch)
