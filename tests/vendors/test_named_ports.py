"""On every platform, an unused port that a snippet or `unmanaged` names is not shut."""

import json

import pytest

from netwright_compiler import gsc as g
from netwright_vendors.api import registry
from tests.vendors.frr import samples

FBOSS_PORT = {"logicalID": 9, "name": "eth1/9/1", "speed": 100000, "profileID": 23}


def left_up(name, snippet="", unmanaged="", file=""):
    """The unused ports that the config does not shut, by their names in the GSC."""
    platform = registry.platform(name)
    gsc = g.Gsc(
        "sw1",
        "leaf",
        name,
        samples.switch(1).hardware,
        ports=(g.Port("2/1", 2, 25, 1, 4),),
        snippets=(g.Snippet("own", snippet, file),) if snippet else (),
        unmanaged=(unmanaged,) if unmanaged else (),
    )
    ports = [g.Port(str(cage), cage, 100) for cage in range(3, 33)]
    ports += [g.Port(f"2/{lane}", 2, 25, lane, 4) for lane in (2, 3, 4)]
    names = {platform.port_name(gsc.hardware, port): port.name for port in ports}
    config = platform.render(gsc)
    assert not platform.check(config)
    return {names[port] for port in names.keys() - platform.shut_ports(config, names, gsc.unmanaged)}


@pytest.mark.parametrize(
    ("name", "snippet", "file", "up"),
    [
        ("eos", "interface Ethernet9/1\n   description Probe", "", {"9"}),
        ("junos", "interfaces { et-0/0/8 { description Probe; } }", "", {"9"}),
        ("frr", "interface swp9\n description Probe\nexit", "", {"9"}),
        ("nxos", "interface Ethernet1/9\n  description to Ethernet1/7", "", {"9"}),
        ("nxos", "int e1/9-10, e1/2/3\n  mtu 9000", "", {"9", "10", "2/3"}),
        ("nxos", "interface Ethernet1/9\n  shutdown", "", set()),
        ("nxos", "interface Ethernet1/9.100\n  encapsulation dot1q 100", "", {"9"}),
        ("nxos", "monitor session 1\n  source interface Ethernet1/9 both", "", {"9"}),
        ("sonic", "interface Ethernet32\n description to Ethernet40\nexit", "frr.conf", {"9"}),
        ("sonic", '{"INTERFACE": {"Ethernet32": {}, "Ethernet32|198.51.100.0/31": {}}}', "", {"9"}),
        ("sonic", '{"MIRROR_SESSION": {"a": {"type": "SPAN", "dst_port": "Ethernet6"}}}', "", {"2/3"}),
        ("sonic", '{"PORT": {"Ethernet32": {"description": "to Ethernet40"}}}', "", {"9"}),
        ("sonic", '{"PORT": {"Ethernet32": {"speed": "40000"}}}', "", {"9"}),
        ("sonic", '{"PORT": {"Ethernet32": {"admin_status": "down"}}}', "", set()),
        ("cumulus", "interface: {'swp9-10,swp2s2': {description: to swp7}}", "", {"9", "10", "2/3"}),
        ("cumulus", "interface: {swp9: {link: {state: {down: {}}}}}", "", set()),
        ("fboss", json.dumps({"sw": {"ports": [FBOSS_PORT]}}), "", {"9"}),
        ("fboss", json.dumps({"sw": {"ports": [{**FBOSS_PORT, "state": 1}]}}), "", set()),
    ],
)
def test_a_port_that_a_snippet_names_is_up_unless_it_says_otherwise(name, snippet, file, up):
    assert left_up(name, snippet, file=file) == up


@pytest.mark.parametrize(
    ("name", "entry", "up"),
    [
        ("eos", "interface Et9/1-10/1", {"9", "10"}),
        ("nxos", "interface Ethernet1/9-11", {"9", "10", "11"}),
        ("nxos", "interface Eth1/9, Eth1/2/2-3", {"9", "2/2", "2/3"}),
        ("nxos", "interface Ethernet1/9 description", {"9"}),
        ("nxos", "interface * description", set()),
        ("cumulus", "interface swp9-11", {"9", "10", "11"}),
        ("cumulus", "interface swp9 description", {"9"}),
        ("cumulus", "interface * description", set()),
        ("sonic", "PORT Ethernet32", {"9"}),
        ("sonic", "INTERFACE Ethernet32", {"9"}),
        ("sonic", "interface Ethernet32", {"9"}),
        ("sonic", "MIRROR_SESSION", set()),
    ],
)
def test_a_port_that_unmanaged_names_is_not_shut(name, entry, up):
    assert left_up(name, unmanaged=entry) == up


@pytest.mark.parametrize(
    ("name", "entry", "port"),
    [
        ("eos", "interface Et9/1-11/1", "Ethernet10/1"),
        ("eos", "interface Ethernet9/1,10/1 mtu", "Ethernet10/1"),
        ("nxos", "interface Ethernet1/9-11", "Ethernet1/10"),
        ("nxos", "int e1/9, e1/10 mtu", "Ethernet1/10"),
    ],
)
def test_each_port_of_an_unmanaged_range_keeps_its_lines(name, entry, port):
    platform = registry.platform(name)
    new = platform.render(g.Gsc("sw1", "leaf", name, samples.switch(1).hardware, unmanaged=(entry,)))
    running = {platform.file: f"interface {port}\n  mtu 4321\n{new[platform.file]}"}
    assert (
        "mtu 4321"
        in platform.parse(platform.carry_over(running, new, [entry])[platform.file])[f"interface {port}"]
    )
    assert platform.canonical(running, [entry]) == platform.canonical(new, [entry])
