"""One leaf with two tenants on a real kernel: isolation from the switch, drift, reverts and restarts.

The end-to-end test has a whole fabric, with bonds to two switches and drains.
"""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_lab import faults, hosts
from netwright_lab.lab import Lab
from netwright_lab.processes import wait_until
from netwright_lab.record import Options
from netwright_vendors.api.device import DeviceError
from netwright_vendors.platforms.frr import PLATFORM
from tests.lab.measuring import ContinuousPing

pytestmark = [pytest.mark.lab, pytest.mark.sweep, pytest.mark.timeout(3600)]

INTENT = """
schema: 1
network: small
roles:
  leaf: {tier: 0, hardware: sw-32x100g}
  spine: {tier: 1, hardware: sw-32x100g}
blocks:
  site:
    switches: {leaf: 1, spine: 1}
    hosts: {web: {per: leaf, count: 1}, gpu: {per: leaf, count: 2}}
    connect: [{bipartite: [leaf, spine], speed: 100G}]
    attach:
      - {hosts: web, to: leaf, nics: 2, bond: true, underlay: false}
      - {hosts: gpu, to: leaf, underlay: false}
build: site
addresses: {loopbacks: [10.0.0.0/16], links: [10.64.0.0/16]}
tenants:
  red:
    subnets:
      web: {prefixes: 172.16.1.0/24, hosts: web}
      gpu: {prefixes: 172.16.3.0/24, routed: true, hosts: leaf1/gpu1}
"""
BLUE = """
  blue:
    subnets:
      web: {prefixes: 172.16.1.0/24, hosts: leaf1/gpu2}
      gpu: {prefixes: 172.16.3.0/24, routed: true, tagged: leaf1/gpu1}
"""
RED_ONLY = compile_network(inputs_of({"intent.yaml": INTENT}, {}), None)
BOTH = compile_network(inputs_of({"intent.yaml": INTENT + BLUE}, {}), RED_ONLY.allocations)
EDITS = """
ip link set dev swp1 nomaster
ip link set dev bond1 type bond miimon 300
ip route delete unreachable default vrf red metric 4278198272
ip rule add pref 0 table local
bridge vlan add vid 7 dev bond1
bridge link set dev vni10001 learning on
ip link add name vni7 group 4791 type vxlan id 7 dstport 4789
sysctl -qw net.ipv4.conf.vlan100.arp_accept=0
nft flush chain inet netwright-filters tenant
"""
OWN_DEVICES = """\
link add name bond9 type bond
link add name swp1.77 link swp1 type vlan id 77
link add name own type vrf table 13001
"""
# Sends the leaf a frame in red's VNI, and tries its SSH server.
KNOCK = """
import socket
packet = bytes.fromhex("0800000000271100" + "ff" * 6 + "020000000099" + "88b5") + bytes(50)
for address in ("172.16.3.2", "10.0.0.1"):
    socket.socket(type=socket.SOCK_DGRAM).sendto(packet, (address, 4789))
try:
    socket.create_connection(("172.16.3.2", 22), 2)
    print("open")
except OSError:
    print("closed")
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    leaf = {"leaf1": RED_ONLY.gscs["leaf1"]}
    with Lab.start(tmp_path_factory.mktemp("lab"), leaf, Options(tied=True)) as lab:
        lab.load(leaf)
        hosts.run(lab, RED_ONLY.model, RED_ONLY.gscs)
        wait_until(lambda: answers(lab, "172.16.1.2"), "red's hosts to reach one another")
        yield lab


@pytest.fixture(scope="module")
def device(lab):
    with closing(PLATFORM.connect(replace(lab.endpoint("leaf1"), timeout=600))) as device:
        yield device


def answers(lab, address):
    return not lab.exec("leaf1-gpu1", ["ping", "-c1", "-W2", address], check=False).returncode


def config(lab, built):
    return PLATFORM.render(lab.adapt(built.gscs["leaf1"]))


def drift(device, wanted):
    return PLATFORM.diff(wanted, device.running()).text


def test_the_driver_reports_the_tenant(device):
    assert device.bonds() == {1: {"swp3", "swp4"}}
    assert device.tunnels() == {10000: set(), 10001: set()}
    assert (device.vrf_sessions(), device.vrf_routes()) == ({"red": []}, {"red": {}})
    assert [each.evpn_up for each in device.sessions()] == [False]


def test_a_host_reaches_nothing_of_the_switch_but_its_gateway(lab):
    # With these, Linux offers every service in every VRF, and only our rules stand in the way.
    lab.exec("leaf1", "sysctl -w net.ipv4.tcp_l3mdev_accept=1 net.ipv4.udp_l3mdev_accept=1")
    lab.exec("leaf1-gpu1", "ip route add 10.0.0.0/8 via 172.16.3.2")
    assert answers(lab, "172.16.3.2")
    assert not answers(lab, "10.0.0.1")
    assert lab.exec("leaf1-gpu1", ["python3", "-IS", "-c", KNOCK]).stdout == "closed\n"
    (tunnel,) = json.loads(lab.exec("leaf1", "ip -json -statistics link show vni10001").stdout)
    assert tunnel["stats64"]["rx"]["packets"] == 0
    lookup = "ip route add 192.0.2.0/24 dev lo; ip route get 192.0.2.1 from 172.16.3.3 iif swp1"
    assert "No route to host" in lab.exec("leaf1", lookup, check=False).stderr


def test_a_tenant_is_added_and_reverted_and_the_other_loses_no_packet(lab, device):
    with ContinuousPing(lab, "leaf1-gpu1", "172.16.1.2", "172.16.3.3", interval=0.5) as ping:
        for _ in range(2):  # zebra must also outlive a VRF's table being used again
            device.commit(config(lab, BOTH), name="blue", revert_in=3000, lease=0)
            assert set(device.vrf_routes()) == {"red", "blue"}
            device.revert("blue", lease=0)
        assert ping.stop().lost == 0
    assert drift(device, config(lab, RED_ONLY)) == ""


def test_the_operators_own_devices_outlast_a_commit_and_a_restart(lab, device):
    lab.exec("leaf1", "ip -batch -", stdin=OWN_DEVICES)
    assert drift(device, config(lab, RED_ONLY)) == ""
    assert (set(device.bonds()), set(device.vrf_routes())) == ({1}, {"red"})
    with pytest.raises(DeviceError, match="needs the routing table 13001, which the switch's own device own"):
        device.commit(config(lab, BOTH), name="blue", revert_in=3000, lease=0)
    device.save(lease=0)
    faults.switch_up(lab, "leaf1")
    listed = lab.exec("leaf1", "ip -brief link show").stdout
    assert all(name in listed for name in ("bond9", "swp1.77", "own"))


def test_hand_edits_are_drift_and_a_restart_undoes_them(lab, device):
    device.save(lease=0)
    lab.exec("leaf1", EDITS)
    found = drift(device, config(lab, RED_ONLY))
    for line in (
        *("vrf red", "bond-miimon 300", "unreachable default", "rule delete pref 0", "bridge-vids 7"),
        *("bridge-learning off", "iface vni7", "arp_accept=1", "tcp dport 179"),
    ):
        assert line in found
    faults.switch_up(lab, "leaf1")
    assert drift(device, config(lab, RED_ONLY)) == ""
    wait_until(lambda: answers(lab, "172.16.1.2"), "red's hosts to reach one another")
