"""Declared traffic, from the intent to the model."""

import pytest

from netwright_compiler.model import Flows, Traffic
from netwright_controller.changes.artifacts import model_parts
from tests.compiler import tenancy
from tests.compiler.intents import design, refusal

RAILS = {"units": 2, "nodes": 2, "rails": 2, "spines": 2}


def flows(job, name="rail", **params):
    (found,) = design(name, f"traffic: {{work: {{{job}}}}}\n", **(params or RAILS)).model.traffic.jobs
    return found.flows


def test_a_ring_for_each_rail_takes_the_hosts_in_order():
    hosts = ["unit1-node1", "unit1-node2", "unit2-node1", "unit2-node2"]
    rings = tuple(
        Flows(rail, 200_000, tuple(f"{host}:{rail}" for host in hosts)) for rail in ("gpu1", "gpu2")
    )
    assert flows("all_reduce: node, rate: 50%") == rings
    (ring,) = flows("all_reduce: 'unit2/node2:gpu1 | unit1/node:gpu1', rate: 2.5G")
    assert ring == Flows("gpu1", 2500, ("unit2-node2:gpu1", "unit1-node1:gpu1", "unit1-node2:gpu1"))


def test_a_block_stands_for_its_hosts_or_else_for_the_switches_that_serve():
    assert flows("all_to_all: unit1") == flows("all_to_all: unit1/node, rate: 400G")
    (row,) = flows("matrix: [{from: pod1, to: pod2/rack1, rate: 500M}]", "fabric", hosts=0)
    assert row == Flows("", 500, ("pod1-rack1", "pod1-rack2"), ("pod2-rack1",))


def test_planes_that_share_nothing_each_carry_their_own_all_to_all():
    found = flows("all_to_all: node", "rail-planes", nodes=2, rails=2, spines=2)
    nics = [{name.partition(":")[2] for name in each.sources} for each in found]
    assert ([each.name for each in found], nics) == (
        ["plane 1", "plane 2"],
        [{"rdma1", "rdma2"}, {"rdma3", "rdma4"}],
    )


@pytest.mark.parametrize("job", ["all_to_all: tenant", "all_to_all: server, tenant: tenant"])
def test_each_tenant_of_a_count_gets_its_own_job(job):
    jobs = design("evpn", f"traffic: {{work: {{{job}}}}}\n").model.traffic.jobs
    assert [each.name for each in jobs] == ["work/tenant1", "work/tenant2"]
    assert jobs[1].flows == (Flows("", 50_000, ("pair1-server2:bond0", "pair2-server2:bond0")),)


def test_a_tenant_takes_its_own_tag_on_a_trunk():
    built = tenancy.cloud(tenancy.TENANTS + "traffic: {work: {all_to_all: gpu, tenant: blue}}\n")
    names = built.model.traffic.jobs[0].flows[0].sources
    assert [name.partition(".")[:2] for name in names] == [(f"leaf{n}-gpu1:eth2", ".") for n in (1, 3)]


def test_traffic_changes_no_config_and_survives_the_store():
    plain = design("rail", **RAILS)
    built = design(
        "rail", "traffic: {work: {all_to_all: node}}\nutilization: {limit: 80, one_link: 95%}\n", **RAILS
    )
    assert (plain.model.traffic, built.gscs) == (None, plain.gscs)
    assert built.model.traffic == Traffic(built.model.traffic.jobs, 80, 80, 95, 0)
    assert model_parts.join(dict(model_parts.split(built.model))).traffic == built.model.traffic
    assert design("rail", "traffic: {work: {all_to_all: node, when: false}}\n", **RAILS).model == plain.model


@pytest.mark.parametrize(
    ("text", "cause", "fix"),
    [
        ("traffic: {a: {all_to_all: servr}}", "`servr` selects no switch, block, host or tenant", "server"),
        ("traffic: {a: {all_to_all: 'server:eth9'}}", "no NIC or bond `eth9`", "bond0"),
        ("traffic: {a: {rate: 1G}}", "exactly one of all_to_all, all_reduce, matrix", "just one"),
        ("traffic: {a: {all_to_all: leaf}}", "leaf1 is a switch, and has no NIC", "rate: 100G"),
        ("traffic: {a: {all_to_all: leaf, rate: 100}}", "takes a rate in bits a second", "2.5G or 50%"),
        ("traffic: {a: {all_to_all: leaf, rate: 0G}}", "a whole number of Mb/s above 0", "2.5G or 50%"),
        ("traffic: {a: {all_to_all: tenant1, rate: 120%}}", "up to 100% of a NIC", "2.5G or 50%"),
        (
            "traffic: {a: {all_to_all: server}}",
            "in tenant2, which it may not reach",
            "give the job a `tenant`",
        ),
        ("traffic: {a: {matrix: [{from: tenant1, to: leaf1}]}}", "leaf1 in no tenant", "select fewer"),
        ("traffic: {a: {matrix: [{from: tenant1}]}}", "lacks `to`", "add `to`"),
        ("traffic: {a: {all_to_all: server, tenant: tenant7}}", "no tenant named `tenant7`", "tenant"),
        ("traffic: {a: {all_to_all: leaf, tenant: tenant1}}", "selects switches, which are in no", "remove"),
        ("utilization: 80%", "`utilization` needs `traffic`", "declare a job"),
        ("utilization: 0.8", "a whole percentage from 1 to 100", "80%"),
    ],
)
def test_bad_traffic_is_refused_at_its_line(text, cause, fix):
    first = refusal(design, "evpn", text + "\n").diagnostics[0]
    assert cause in first.message and fix in first.help
    assert first.location.line > 50
