"""Ansible and Nornir load what is exported for them. NetBox's files have tests of their own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from nornir import InitNornir
from nornir.core.filter import F

from tests.conftest import Command
from tests.controller.exports.netbox_cases import tables

EDITS = """
overrides:
  pod1/rack1: {platform: eos, management: {addresses: [192.0.2.5/24]}}
  pod2/rack2: {state: planned}
"""
INVENTORY = """
defaults: {username: netops, password: "env:SWITCH_PASSWORD"}
switches: {pod1-rack2: {host: 198.51.100.7, port: 2222}}
"""


@pytest.fixture(scope="module")
def netwright(tmp_path_factory):
    command = Command(tmp_path_factory.mktemp("exports"))
    command("init", "fabric", ".")
    with (command.folder / "intent.yaml").open("a") as intent:
        intent.write(EDITS)
    command("submit", "intent.yaml", "-m", "First build")
    (command.folder / "inventories").mkdir(exist_ok=True)
    (command.folder / "inventories/production.yaml").write_text(INVENTORY)
    command.env["SWITCH_PASSWORD"] = "planted-secret"
    return command


def test_ansible_loads_its_inventory(netwright, tmp_path):
    netwright("export-inventory", "ansible", "--out", tmp_path, "--target", "production")
    done = subprocess.run(
        [Path(sys.executable).with_name("ansible-inventory"), "-i", tmp_path / "inventory.yaml", "--list"],
        env=os.environ | {"ANSIBLE_HOME": str(tmp_path), "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "[WARNING]" not in done.stderr
    listed = json.loads(done.stdout)
    hosts = listed["_meta"]["hostvars"]
    assert len(hosts) == 11
    assert listed["role_rack"]["hosts"] == ["pod1-rack1", "pod1-rack2", "pod2-rack1"]
    assert len(listed["block_pod1"]["hosts"]) == 4
    assert (
        hosts["pod1-rack1"].items()
        >= {"ansible_host": "192.0.2.5", "ansible_network_os": "arista.eos.eos"}.items()
    )
    assert (
        hosts["pod1-rack2"].items()
        >= {"ansible_host": "198.51.100.7", "ansible_port": 2222, "ansible_user": "netops"}.items()
    )
    assert "planted-secret" not in done.stdout


def test_nornir_loads_its_inventory(netwright, tmp_path):
    netwright("export-inventory", "nornir", "--out", tmp_path, "--target", "production")
    files = {"host_file": str(tmp_path / "hosts.yaml"), "group_file": str(tmp_path / "groups.yaml")}
    nornir = InitNornir(inventory={"plugin": "SimpleInventory", "options": files}, logging={"enabled": False})
    hosts = nornir.inventory.hosts
    assert len(hosts) == 11
    assert len(nornir.filter(F(groups__contains="role_spine")).inventory) == 4
    assert (hosts["pod1-rack1"].hostname, hosts["pod1-rack1"].platform) == ("192.0.2.5", "eos")
    assert (hosts["pod1-rack2"].port, hosts["pod1-rack2"].password, hosts["pod1-rack2"]["role"]) == (
        2222,
        None,
        "rack",
    )


def test_netbox_gets_a_file_for_each_kind_of_object(netwright, tmp_path):
    netwright("export-inventory", "netbox", "--out", tmp_path)
    made = tables({path.name: path.read_text() for path in tmp_path.iterdir()})

    def keys(table, *columns):
        return {tuple(row[column] for column in columns) for row in made[table]}

    assert len(made) == 11
    assert ("pod2-rack2", "planned") in keys("devices", "name", "status")
    assert ("fabric/pod1/rack1", "Ethernet1/1", "100000000") in keys(
        "interfaces", "device.description", "name", "speed"
    )
    assert len(made["cables"]) == 16
    assert ("",) not in keys("cables", "type")
    assert len(keys("prefixes", "prefix")) == len(made["prefixes"]) > 6


def test_an_export_does_not_replace_someones_file_unasked(netwright, tmp_path):
    (tmp_path / "groups.yaml").write_text("mine: {}\n")
    netwright("export-inventory", "nornir", "--out", tmp_path, status=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine: {}\n"]
    netwright("export-inventory", "nornir", "--out", tmp_path, "--force")
    assert "role_rack" in (tmp_path / "groups.yaml").read_text()


def test_graph_draws_each_switch_and_link_of_a_block(netwright):
    svg = ElementTree.fromstring(netwright("graph", "--block", "pod1").stdout)
    drawn = {part.get("data-switch") for part in svg.iterfind(".//*[@data-switch]")}
    assert drawn == {"pod1-rack1", "pod1-rack2", "pod1-fabric1", "pod1-fabric2"}
    assert "4 switches, 8 links" in "".join(svg.itertext())
    assert "did you mean" in netwright("graph", "--block", "pod11", status=2).stderr
