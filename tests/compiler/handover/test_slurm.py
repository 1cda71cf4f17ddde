"""Slurm's topology file."""

import re

import pytest

from netwright_compiler import designs
from netwright_compiler.handover.fabrics import Fabrics
from netwright_compiler.handover.slurm import hostlist, topology_conf
from netwright_compiler.hosts import host_interfaces
from tests.compiler.handover.sites import SITE, site
from tests.compiler.intents import SMALL, design


def lines(compiled):
    text = topology_conf(Fabrics(compiled.model), host_interfaces(compiled.model))
    return [kept for line in text.splitlines() if (kept := line.partition("#")[0].strip())]


def expanded(text):
    for stem, numbers in re.findall(r"([^,\[]+)(?:\[([^]]+)\])?", text):
        for first, _, last in (each.partition("-") for each in numbers.split(",") if each):
            yield from (f"{stem}{n:0{len(first)}}" for n in range(int(first), int(last or first) + 1))
        yield from [] if numbers else [stem]


def test_a_units_rails_are_one_switch_and_the_front_end_is_apart():
    assert lines(site()) == [
        "SwitchName=front1 Nodes=store1",
        "SwitchName=unit1-rail1 Nodes=unit1-node[1-2]",
        "SwitchName=unit2-rail1 Nodes=unit2-node[1-2]",
        "SwitchName=spine1 Switches=unit1-rail1,unit2-rail1",
    ]


def test_units_that_only_the_front_end_joins_have_no_common_parent():
    apart = site(text=SITE.replace("unit/rail, spine", "unit1/rail, spine"))
    assert not any("Switches" in line for line in lines(apart))


def test_planes_are_one_tree():
    found = lines(design("rail-planes", units=2, nodes=2, rails=2, planes=2))
    assert [line.split()[1].partition("=")[0] for line in found] == ["Nodes", "Nodes", "Switches"]


def test_zones_then_buildings_then_the_campus():
    found = lines(design("supercluster", **SMALL["supercluster"] | {"zones": 2, "ipv6": False}))
    assert [line for line in found if "Switches" in line and "=ai1" in line] == [
        "SwitchName=ai1-zone1-ctsw1 Switches=ai1-zone1-rtsw[1-2]",
        "SwitchName=ai1-zone2-ctsw1 Switches=ai1-zone2-rtsw[1-2]",
        "SwitchName=ai1-atsw1 Switches=ai1-zone1-ctsw1,ai1-zone2-ctsw1",
        "SwitchName=ai1-atsw1_2 Switches=ai1-atsw1,ai2-atsw1",
    ]


def test_no_job_spans_two_tenants():
    assert lines(design("rail", **SMALL["rail"], tenants=2))[-2:] == [
        "SwitchName=tenant1-spine1 Switches=tenant1-unit1-leaf1,tenant1-unit2-leaf1",
        "SwitchName=tenant2-spine1 Switches=tenant2-unit1-leaf1,tenant2-unit2-leaf1",
    ]


@pytest.mark.parametrize("name", designs.names())
def test_every_host_and_switch_has_one_parent_that_comes_after_it(name):
    built = design(name, **SMALL.get(name, {}))
    nodes, tops, names = [], set(), set()
    for line in lines(built):
        switch, kind, children = re.fullmatch(
            r"SwitchName=([\w-]{1,64}) (Nodes|Switches)=(\S+)", line
        ).groups()
        for child in expanded(children):
            nodes.append(child) if kind == "Nodes" else tops.remove(child)
        assert switch not in names
        names.add(switch)
        tops.add(switch)
    hosts = host_interfaces(built.model)
    assert sorted(nodes) == sorted(host for host in hosts if not all(each.unused for each in hosts[host]))


def test_a_hostlist_keeps_each_numbers_width():
    names = ["n8", "n9", "n10", "n08", "g098", "g099", "g100", "g102", "login", "a1b", "solo7"]
    assert hostlist(names) == "n[8-9,08,10],g[098-100,102],solo7,login,a1b"
    assert sorted(expanded(hostlist(names))) == sorted(names)
