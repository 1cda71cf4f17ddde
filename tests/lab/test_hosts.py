"""Hosts of the underlay, which need no guest kernel. The tenants' tests have bonds, tags and VRFs."""

import msgspec
import pytest

from netwright_compiler.host_files import HostFiles
from netwright_compiler.hosts import host_interfaces
from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_lab import faults, hosts, netplan, pings
from netwright_lab.lab import Lab
from netwright_lab.pings import Outcome, Ping
from netwright_lab.processes import wait_until
from tests.compiler.tenancy import cloud

INTENT = """
schema: 1
network: rack
params: {services: 10.128.0.0/16}
roles:
  leaf: {tier: 0, hardware: sw-32x100g}
blocks:
  site:
    switches: {leaf: 1}
    hosts:
      server: {per: leaf, count: 2}
    attach:
      - {hosts: server, to: leaf, nics: 2}
build: site
addresses:
  loopbacks: [10.0.0.0/16, "2001:db8::/48"]
  links: [10.64.0.0/16, "2001:db8:1::/48"]
  services: [$services, "2001:db8:100::/40"]
"""


def rack(**settings):
    return compile_network(inputs_of({"intent.yaml": INTENT}, settings))


def last_nics(built):
    """The two hosts' second interfaces, which do not have the default route."""
    return [interfaces[-1] for interfaces in host_interfaces(built.model).values()]


def exchange(lab, built):
    one, other = last_nics(built)
    bare = [[address.partition("/")[0] for address in each.addresses] for each in (one, other)]
    return set(pings.send(lab, [Ping(one.host, one.name, *ends) for ends in zip(*bare, strict=True)]))


@pytest.mark.lab
def test_hosts_follow_their_files_and_their_cables(start_lab):
    built = rack()
    one, other = last_nics(built)
    lab = start_lab(built.gscs, managed=False)
    lab.load(built.gscs)
    hosts.run(lab, built.model, built.gscs)
    assert lab.record.hosts == {}
    for each in (one, other):
        hosts.run(lab, built.model, built.gscs, only=each.host)
    delivered = {Outcome(frozenset([other.host]), True)}
    wait_until(lambda: exchange(lab, built) == delivered, "the hosts to reach each other")

    (cable,) = other.cables
    faults.link_down(lab, cable.switch, cable.port)
    assert exchange(lab, built) == {Outcome(frozenset(), False)}
    assert "NO-CARRIER" in lab.exec(cable.switch, f"ip link show swp{cable.port}").stdout
    routes = lab.exec(other.host, "ip route show table all").stdout
    assert f"dev {other.name} table" not in routes.replace("table local", "")
    faults.link_up(lab, cable.switch, cable.port)
    assert f"dev {other.name} table 1002" in lab.exec(other.host, "ip route show table all").stdout
    wait_until(lambda: exchange(lab, built) == delivered, "the cable to be mended")

    moved = rack(services="10.200.0.0/16")
    lab.load(moved.gscs)
    hosts.run(lab, moved.model, moved.gscs)
    wait_until(lambda: exchange(lab, moved) == delivered, "the new addresses to work")
    assert "10.128." not in lab.exec(one.host, "ip address; ip rule; ip route show table all").stdout


@pytest.mark.lab
def test_exec_starts_a_host_and_a_fault_cuts_its_cable(netwright):
    netwright("init", "leaf-spine", ".")
    (netwright.folder / "intent.yaml").write_text(INTENT.replace("network: rack", "network: leaf-spine"))
    netwright("submit", "intent.yaml", "-m", "first")
    nic = last_nics(rack())[0]
    try:
        assert netwright.json("lab", "up")["hosts"] == []
        assert nic.addresses[0] in netwright("lab", "exec", nic.host, "--", "ip", "address").stdout
        assert netwright.json("lab", "status")["hosts"] == [nic.host]
        assert "no NIC eth9" in netwright("lab", "fault", "link", nic.host, "eth9", status=2).stderr
        netwright("lab", "fault", "link", nic.host, nic.name)
        assert nic.name not in netwright("lab", "exec", nic.host, "--", "ip", "link", "show", "up").stdout
    finally:
        Lab.down_in(netwright.folder / ".netwright" / "lab")


def test_every_kind_of_host_has_a_netplan_that_the_lab_knows():
    built = cloud()
    render = HostFiles(built.model, built.gscs).of
    for interfaces in host_interfaces(built.model).values():
        commands = list(netplan.commands(netplan.parse(render(interfaces)["netplan.yaml"])))
        for each in interfaces:
            assert {f"address add {address} dev {each.name}" for address in each.addresses} <= set(commands)


def test_a_key_of_netplan_that_the_lab_lacks_is_an_error():
    with pytest.raises(msgspec.ValidationError, match="wakeonlan"):
        netplan.parse("network: {version: 2, ethernets: {eth1: {wakeonlan: true}}}")
