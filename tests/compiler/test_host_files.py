"""hosts.csv, and the network config that `compile` writes for each host."""

import csv
import io
import shutil
import subprocess

import pytest
import yaml

from netwright_compiler import designs
from netwright_compiler.host_files import HostFiles, hosts_csv
from netwright_compiler.hosts import host_interfaces
from tests.compiler.intents import design
from tests.compiler.tenancy import cloud

CLOUD = cloud()


def files(compiled, host):
    return HostFiles(compiled.model, compiled.gscs).of(host_interfaces(compiled.model)[host])


def netplan(compiled, host):
    return yaml.safe_load(files(compiled, host)["netplan.yaml"])["network"]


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


def test_real_netplan_and_frr_take_every_hosts_files(tmp_path):
    for host in host_interfaces(CLOUD.model):
        (folder := tmp_path / host / "etc/netplan").mkdir(parents=True)
        written = files(CLOUD, host)
        (folder / "host.yaml").write_text(written["netplan.yaml"])
        (folder / "host.yaml").chmod(0o600)
        subprocess.run(["/usr/libexec/netplan/generate", "--root-dir", tmp_path / host], check=True)
        assert list((tmp_path / host).glob("run/systemd/network/*.network"))
    (tmp_path / "frr.conf").write_text(files(CLOUD, "pair1-node1")["frr.conf"])
    subprocess.run([shutil.which("vtysh"), "--dryrun", "--inputfile", tmp_path / "frr.conf"], check=True)


@pytest.mark.parametrize("name", ["hosts.csv", "hosts"])
def test_compile_writes_them_and_spares_an_operators_own(netwright, tmp_path, name):
    (tmp_path / "intent.yaml").write_text(designs.text("leaf-spine", {"hosts": 1}))
    arguments = "compile", tmp_path / "intent.yaml", "--out", (out := tmp_path / "out")
    netwright(*arguments)
    netwright(*arguments)
    assert (out / "hosts/leaf4-server1/netplan.yaml").is_file()
    shutil.rmtree(out / "hosts")
    (out / "hosts.csv").unlink()
    (out / name).write_text("ours\n")
    assert "bad-output" in netwright(*arguments, status=2).stderr
    assert (out / name).read_text() == "ours\n"
