"""The sums and the symmetries against brute force, on uneven networks with uneven traffic."""

import random
from collections import Counter

import pytest

from netwright_twin.engine import Network
from netwright_twin.load import LoadMeter
from netwright_twin.load.failures import SingleFailures
from netwright_twin.load.reporting import job_rates
from netwright_twin.overlay import Overlay
from netwright_twin.questions.supposing import suppose
from tests.compiler import tenancy
from tests.compiler.intents import build, design
from tests.twin.load.measuring import subject_of
from tests.twin.load.pairwise import pairwise
from tests.twin.tenants.networks import PODS

UNDERLAY_BGP = """
schema: 1
network: routed
roles: {leaf: {tier: 0, hardware: sw-32x100g}, spine: {tier: 1, hardware: sw-32x100g, asn: per-block}}
blocks:
  site:
    switches: {leaf: {count: 4, pairs: true}, spine: 2}
    hosts: {server: {per_pair: leaf, count: 2}, store: {per: leaf, count: 1}}
    connect: [{bipartite: [leaf, spine], speed: 100G}]
    attach:
      - {hosts: server, to: leaf, nics: 2, bgp: {loopbacks: [172.17.0.0/24]}}
      - {hosts: store, to: leaf, nics: 2, bond: true}
build: site
addresses: {ipv6: false, loopbacks: 10.0.0.0/16, links: 10.64.0.0/16, services: 10.128.0.0/16}
"""
SLOW = "links: [{between: [unit1/leaf1, spine1], ordinal: 1, speed: 100G}]\n"
SLOW += "overrides: {unit1/leaf1: {oversubscription: '2:1'}}\n"


def shipped(name, extra="", **params):
    return lambda traffic: design(name, extra + traffic, **params)


# Each network, with the selectors that its jobs choose from.
NETWORKS = {
    "rail": (
        shipped("rail", units=3, nodes=4, rails=2, spines=2, ipv6="false"),
        ["node", "node", "unit[1-2]", "node:gpu1", "unit3/node[1-3] | unit1/node2", "unit2 | unit1 | unit3"],
    ),
    "slow link": (shipped("rail", SLOW, units=2, nodes=4, rails=2, spines=2), ["node", "node[1-2]"]),
    "rail-core": (shipped("rail-core", units=3, nodes=2, rails=2, spines=2, cores=2), ["node", "unit[2-3]"]),
    "pods": (shipped("fabric", pods=3, racks=3), ["rack", "pod1", "pod/rack1", "pod2/rack[1-2] | pod3"]),
    "holes": (shipped("fabric", hosts=2, backup="false"), ["server", "pod1", "server1"]),
    "capped": (shipped("leaf-spine", "routing: {max_paths: 2}\n", spines=3), ["leaf", "leaf[1-3]"]),
    "vlan": (shipped("leaf-spine", "overrides: {leaf: {vlan: 10}}\n", hosts=2), ["server", "leaf1/server"]),
    "cells": (shipped("dsf", rdsws=3, fdsws=2, links=2), ["server:gpu[1-2]", "server1:gpu1"]),
    "routed hosts": (lambda traffic: build(UNDERLAY_BGP + traffic), ["server | store", "server", "store"]),
    "bonds": (
        shipped("evpn", leaves=6, hosts=3, tenants=1),
        ["server", "server", "server1", "pair[1-2]/server"],
    ),
    "bgp in tenants": (shipped("evpn", leaves=6, tenants=1, bonded="false"), ["server", "server2"]),
    "rail tenants": (shipped("rail", units=2, nodes=4, rails=2, spines=2, tenants=2), ["tenant1"]),
    "every attachment": (lambda traffic: tenancy.cloud(tenancy.TENANTS + traffic), ["red", "red | shared"]),
    "tenants in pods": (lambda traffic: build(PODS + traffic), ["shared"]),
}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(1, 20))]


def with_traffic(name, rng):
    compile_with, selectors = NETWORKS[name]
    first, second, third, fourth = (rng.choice(selectors) for _ in range(4))
    jobs = [
        f"every: {{all_to_all: '{first}', rate: {rng.randint(10, 300)}G}}",
        f"ring: {{all_reduce: '{second}', rate: {rng.randint(10, 300)}G}}",
        f"rows: {{matrix: [{{from: '{third}', to: '{fourth}', rate: 7G}}]}}",
    ]
    return compile_with(f"traffic: {{{', '.join(rng.sample(jobs, rng.choice([1, 2, 3, 3])))}}}\n")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", NETWORKS)
def test_sums_equal_following_every_pair(name, seed):
    rng = random.Random(f"{name} {seed}")
    built = with_traffic(name, rng)
    parts = [f"{link.a}:{link.a_port}" for link in built.model.links]
    parts += [*built.gscs, *(f"{cable.switch}:{cable.port}" for cable in built.model.attachments[::2])]
    for count in (0, 2, 3):
        chosen = rng.sample(parts, count)
        context = suppose(subject_of(built), chosen[:2], chosen[2:])
        state = context.overlays(context.actual)[0]
        loads = LoadMeter(state.hosts).measure(state)
        assert {hop: loads.gbps(hop) for hop in loads.hops} == pairwise(state), chosen


def outcome(trial, traffic):
    """All that a failure does, without the names of the links."""
    loads = trial.loads
    links = Counter((loads.port(hop).speed, *sorted(loads.by_job(hop).items())) for hop in loads.hops)
    return frozenset(links.items()), *((job.gets, len(job.cut_off)) for job in job_rates(loads, traffic))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", NETWORKS)
def test_one_failure_of_each_class_stands_for_all(name, seed):
    built = with_traffic(name, random.Random(f"{name} {seed}"))
    state, traffic = Overlay(Network(built.gscs), built.model), built.model.traffic
    failures = SingleFailures(state, LoadMeter(state.hosts))
    cases = [*failures.cases("one-link"), *failures.cases("one-switch")]
    by_class = Counter()
    for trial in failures.by_symmetry(cases):
        by_class[outcome(trial, traffic)] += trial.stands_for
    # A new meter, on the whole network, remembers nothing that could be out of date.
    states = ((case, state.on(state.network.changed(failures=case.failures))) for case in cases)
    trials = (trial._replace(case=case, loads=LoadMeter(each.hosts).measure(each)) for case, each in states)
    assert by_class == Counter(outcome(each, traffic) for each in trials)
