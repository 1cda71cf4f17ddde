import re
from collections import Counter
from pathlib import Path

import pytest

import netwright_compiler
from netwright_compiler import designs, gsc
from netwright_compiler.base.errors import NetwrightError
from netwright_compiler.pipeline import compile_network
from netwright_twin.engine import Failures, Network
from netwright_vendors.api.rendering import render_all
from tests.compiler.intents import POOLS, SMALL, build, design, failed_checks


def counts(compiled):
    model = compiled.model
    roles = {switch.name: switch.role for switch in model.switches}
    return (
        sum(switch.gpus for switch in model.switches),
        dict(Counter(roles.values())),
        dict(Counter((roles[link.a], roles[link.b]) for link in model.links)),
    )


@pytest.mark.parametrize(
    ("units", "gpus", "leaves", "spines", "cables"), [(2, 512, 16, 8, 512), (8, 2048, 64, 32, 2048)]
)
def test_rail_has_the_published_counts(units, gpus, leaves, spines, cables):
    compiled = design("rail", units=units)
    assert counts(compiled) == (gpus, {"leaf": leaves, "spine": spines}, {("leaf", "spine"): cables})
    assert all(each.peer_port[3:] == each.switch.rpartition("leaf")[2] for each in compiled.model.attachments)


@pytest.mark.parametrize(
    ("units", "gpus", "leaves", "cores"), [(16, 4096, 128, 64), (32, 8192, 256, 128), (64, 16_384, 512, 256)]
)
def test_rail_core_has_the_published_counts(units, gpus, leaves, cores):
    assert counts(design("rail-core", units=units)) == (
        gpus,
        {"leaf": leaves, "spine": leaves, "core": cores},
        {("leaf", "spine"): gpus, ("spine", "core"): gpus},
    )


def test_a_further_batch_of_units_gets_its_own_spines_and_moves_no_cable():
    size = {"nodes": 2, "rails": 2, "spines": 2, "cores": 2, "batch": 2}
    before = design("rail-core", units=2, **size)
    after = design("rail-core", after=before, units=3, **size)
    assert set(before.model.links) < set(after.model.links)
    served = {(link.a, link.b.partition("-")[0]) for link in after.model.links if "leaf" in link.a}
    assert served == {
        *((f"unit{unit}-leaf{rail}", f"rail{rail}") for unit in (1, 2) for rail in (1, 2)),
        ("unit3-leaf1", "rail3"),
        ("unit3-leaf2", "rail4"),
    }
    assert failed_checks(after) == []


def test_batches_must_name_one_group_of_each_side():
    text = designs.text("rail-core").replace("{unit: $batch, rail: $rails}", "{unit: $batch}")
    with pytest.raises(NetwrightError, match="rail1/spine1 is in 0 of the groups"):
        build(text)


def test_each_gpu_has_a_port_on_every_plane_and_the_planes_share_nothing():
    compiled = design("rail-planes", planes=3, units=2, nodes=4, rails=2, spines=2)
    assert counts(compiled) == (16, {"leaf": 12, "spine": 6}, {("leaf", "spine"): 48})
    assert all(link.a[:6] == link.b[:6] for link in compiled.model.links)
    cables = {
        each.peer_port: each.switch for each in compiled.model.attachments if each.peer == "unit2-node3"
    }
    leaves = [f"plane{plane}-unit2-leaf{rail}" for plane in (1, 2, 3) for rail in (1, 2)]
    assert cables == {f"rdma{number}": leaf for number, leaf in enumerate(leaves, 1)}


@pytest.mark.parametrize(
    ("platform", "models"),
    [
        ("cumulus", {"nvidia-sn5600", "nvidia-sn2201"}),
        ("eos", {"arista-7060x6-64pe", "arista-7010tx-48"}),
        ("junos", {"juniper-qfx5240-64od", "juniper-qfx5120-48y"}),
    ],
)
def test_the_site_renders_on_each_vendors_own_switches_from_its_intent_alone(platform, models):
    inputs = designs.inputs("site", {"platform": platform})
    assert not [name for name in inputs.files if name.endswith(".csv")]
    compiled = compile_network(inputs)
    assert counts(compiled)[0] == 1024
    assert {switch.hardware for switch in compiled.model.switches} == models
    assert {"site-p02-rail8", "site-p01-leafb", "site-oob05"} < render_all(compiled.gscs).keys()
    managed = {each.peer for each in compiled.model.attachments if each.kind == "management"}
    assert managed == {switch.name for switch in compiled.model.switches if switch.role != "oob"}


def test_ai_zone_has_the_published_counts():
    compiled = design("ai-zone", zones=8, racks=192)
    gpus, roles, _ = counts(compiled)
    assert (gpus, roles["rtsw"]) == (24_576, 1536)
    assert dict(compiled.model.oversubscription) == {"rtsw": 1.0, "ctsw": 6.857}
    assert 192 / (roles["atsw"] - 1) > 7


def test_a_pod_has_the_published_links():
    assert counts(design("fabric", pods=1, racks=48, planes=16))[2]["rack", "fabric"] == 768


def test_dsf_has_the_published_counts():
    assert counts(design("dsf"))[1] == {"rdsw": 192, "fdsw": 40}


def test_the_supercluster_has_two_ends_and_meshed_buildings():
    compiled = design("supercluster", zones=1, racks=8)
    model = compiled.model
    switches = {switch.name: switch for switch in model.switches}
    assert sorted({switch.building for switch in model.switches}) == [
        *(f"ai{n}" for n in range(1, 6)),
        "storage1",
    ]
    attached = {}
    for each in model.attachments:
        attached.setdefault(each.peer, set()).add(switches[each.switch].role)
    assert {frozenset(roles) for host, roles in attached.items() if "rtsw" in host} == {
        frozenset({"rtsw", "rack"})
    }
    between = Counter()
    for role, *_ in {
        (switches[k.a].role, switches[k.a].building, switches[k.b].building)
        for k in model.links
        if switches[k.a].building != switches[k.b].building
    }:
        between[role] += 1
    assert between == {"atsw": 10, "agg": 15}
    params = designs.params("supercluster")
    per_rack = sum(switch.gpus for switch in model.switches) // (5 * 8)
    assert per_rack * int(params["buildings"]) * int(params["zones"]) * int(params["racks"]) > 100_000


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "params", "gpus", "links"),
    [
        ("supercluster", {}, 107_520, 131_616),
        ("fabric", {"pods": 96, "racks": 48, "planes": 16, "spines": 48}, 0, 147_456),
        ("leaf-spine", {"spines": 64, "leaves": 512}, 0, 32_768),
        ("rail-core", {"units": 256}, 65_536, 131_072),
        ("rail-planes", {"units": 16}, 8192, 16_384),
    ],
)
def test_the_largest_sizes_compile(name, params, gpus, links):
    compiled = design(name, **params)
    assert (counts(compiled)[0], len(compiled.model.links)) == (gpus, links)


def test_every_design_has_a_small_size():
    assert sorted(SMALL) == designs.names()


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *SMALL.items(),
        ("fabric", {"confederations": True}),
        ("evpn", {"hosts": 0}),
        ("evpn", {"tenants": 0}),
        ("evpn", {"spines": 1}),
        ("evpn", {"bonded": False, "leaves": 2}),
        ("fabric", {"racks": 1}),
        ("fabric", {"racks": 3, "planes": 3, "spines": 1, "hosts": 1, "ipv6": False}),
        ("fabric", {"pods": 1, "planes": 1, "spines": 1}),
        ("fabric-aggregator", {}),
        ("leaf-spine", {"spines": 1, "leaves": 1}),
        ("ai-zone", {"zones": 1, "racks": 1}),
    ],
)
def test_designs_pass_the_twin_under_every_single_failure(name, params):
    assert failed_checks(design(name, **params)) == []


def test_an_aggregate_without_backup_paths_hides_a_failed_uplink():
    assert failed_checks(design("fabric", backup=False))


def test_backup_paths_stay_in_their_pod():
    compiled = design("fabric")
    whole = Network(compiled.gscs)
    link = next(k for k in compiled.model.links if (k.a, k.b) == ("pod1-rack1", "pod1-fabric1"))
    broken = whole.changed(failures=Failures(links=frozenset({(link.a, link.a_port)})))
    assert broken.table("plane1-spine1") == whole.table("plane1-spine1")
    assert broken.table("pod1-fabric1") != whole.table("pod1-fabric1")
    assert not set(compiled.gscs["pod1-rack1"].services) & set(whole.table("plane1-spine1"))


DRAGONFLY = """
schema: 1
network: dragonfly
roles:
  edge: {hardware: sw-32x100g, serves: true}
blocks:
  group:
    switches: {edge: 3}
    connect: [{mesh: edge}]
  site:
    contains: {group: 4}
    connect: [{ring: group/edge, align: {edge: edge}}]
    require: [{reachable: [edge, edge], despite: one-link}]
build: site
"""


def test_a_new_kind_of_network_is_yaml_alone(tmp_path, monkeypatch):
    def outputs():
        return {
            name: [gsc.encode(each) for each in design(name, **SMALL[name]).gscs.values()] for name in SMALL
        }

    before = outputs()
    for name in SMALL:
        (tmp_path / f"{name}.yaml").write_text(designs.text(name))
    (tmp_path / "dragonfly.yaml").write_text("# Meshed groups in rings.\nparams: {}" + DRAGONFLY + POOLS)
    monkeypatch.setattr(designs, "_FOLDER", tmp_path)

    added = compile_network(designs.inputs("dragonfly"))
    assert len(added.model.links) == 4 * 3 + 3 * 4
    assert added.gscs == build(DRAGONFLY + POOLS).gscs
    network = Network(added.gscs)
    services = {prefix for each in added.gscs.values() for prefix in each.services}
    assert all(services - set(each.services) <= set(network.table(name)) for name, each in added.gscs.items())
    assert outputs() == before


def test_the_compiler_names_no_design_and_no_role():
    words = {*designs.names(), *(s.role for n, p in SMALL.items() for s in design(n, **p).model.switches)}
    # These are also words of the language: the keys `rack`, `evpn` and `dsf`, and the value `fabric`.
    quoted = re.compile("|".join(f"[\"']{word}[\"']" for word in words - {"rack", "dsf", "evpn", "fabric"}))
    sources = Path(netwright_compiler.__file__).parent.rglob("*.py")
    assert [file.name for file in sources if quoted.search(file.read_text())] == []
