"""Open/R and the scheduled fabric."""

import itertools
import math
import random

import pytest
from msgspec.structs import replace

from netwright_compiler.drain import drain_ports, drain_switch
from netwright_twin.engine import Failures, Network
from tests.twin.sketch import next_hops, service, sketch


def shortest_next_hops(gscs, down):
    """Floyd and Warshall's, through no overloaded switch."""
    links = [
        (name, port.name, port.peer, adjacency.metric)
        for name, gsc in gscs.items()
        for port, adjacency in zip(gsc.ports, gsc.openr.adjacencies, strict=True)
        if down.isdisjoint([(name, port.name), (port.peer, port.peer_port)])
    ]
    far = {(a, b): 0 if a == b else math.inf for a in gscs for b in gscs}
    for a, _, b, metric in links:
        far[a, b] = min(far[a, b], metric)
    transit = [name for name, gsc in gscs.items() if not gsc.openr.overloaded]
    for via, a, b in itertools.product(transit, gscs, gscs):
        far[a, b] = min(far[a, b], far[a, via] + far[via, b])
    tables = {name: {} for name in gscs}
    for (a, port, via, metric), b in itertools.product(links, gscs):
        if a != b and (via == b or via in transit) and metric + far[via, b] == far[a, b] < math.inf:
            tables[a].setdefault(gscs[b].loopbacks[0], set()).add(port)
    return tables


@pytest.mark.parametrize("seed", range(30))
def test_openr_takes_the_shortest_paths_through_any_series_of_failures(seed):
    rng = random.Random(seed)
    gscs = sketch(" ".join("-".join(rng.sample("abcdefgh", 2)) for _ in range(13)), protocol="openr")
    for name, gsc in gscs.items():
        adjacencies = tuple(
            replace(a, metric=rng.choice([1, 1, 2, 5, 10_000])) for a in gsc.openr.adjacencies
        )
        gscs[name] = replace(
            gsc, openr=replace(gsc.openr, adjacencies=adjacencies, overloaded=rng.random() < 0.15)
        )
    ends = [(name, port.name) for name, gsc in gscs.items() for port in gsc.ports]
    network = Network(gscs)
    for count in (0, 1, 4, 2):
        down = frozenset(rng.sample(ends, count))
        network = network.changed(failures=Failures(links=down))
        assert network.converged
        assert {name: network.table(name) for name in gscs} == shortest_next_hops(gscs, down)


def test_openr_needs_one_area_at_both_ends():
    gscs = sketch("a-b", protocol="openr")
    other = replace(gscs["b"].openr, adjacencies=(replace(gscs["b"].openr.adjacencies[0], area="1"),))
    network = Network(gscs | {"b": replace(gscs["b"], openr=other)})
    assert network.table("a") == {}
    assert list(network.protocol_faults("a", "1")) == ["the Open/R area is 0 on a and 1 on b"]


def scheduled():
    return sketch("a-x a-y b-x b-y c-y", serving="abc", protocol="dsf")


def test_a_scheduled_fabric_sprays_over_the_fabric_nodes_that_reach_the_target():
    gscs = scheduled()
    network = Network(gscs)
    assert next_hops(network, "a", service(2)) == ["x", "y"]
    assert next_hops(network, "a", service(3)) == ["y"]
    assert next_hops(network.changed({"x": drain_switch(gscs["x"], "drained")}), "a", service(2)) == ["y"]
    assert next_hops(network.changed({"b": drain_ports(gscs["b"], ["2"], "drained")}), "a", service(2)) == [
        "x"
    ]


def test_an_interface_node_carries_no_transit():
    network = Network(scheduled(), Failures(links=frozenset([("a", "2")])))
    assert not network.trace("a", service(3)).delivered


def test_a_member_that_is_not_listed_is_not_reached():
    gscs = scheduled()
    a = replace(gscs["a"], dsf=replace(gscs["a"].dsf, nodes=gscs["a"].dsf.nodes[:2]))
    network = Network(gscs).changed({"a": a})
    assert [network.trace("a", service(n)).delivered for n in (2, 3)] == [True, False]
