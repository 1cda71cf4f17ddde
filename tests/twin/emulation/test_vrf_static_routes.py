"""Static routes in tenants on real FRR: announced over EVPN, leaked to a partner, and to no third tenant."""

import pytest

from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_lab import hosts
from netwright_twin.backends.lab import routers, tenants
from netwright_twin.engine import Network
from netwright_twin.overlay import Overlay
from tests.lab.fixtures import empty_lab_for_tenants
from tests.twin.emulation.test_agreement import disagreements

pytestmark = [pytest.mark.lab, pytest.mark.sweep, pytest.mark.timeout(1800)]

INTENT = """
schema: 1
network: statics
roles:
  leaf: {tier: 0, hardware: sw-32x100g}
blocks:
  site:
    switches: {leaf: 2}
    hosts: {server: {per: leaf, count: 3}}
    connect: [{mesh: leaf}]
    attach: [{hosts: server, to: leaf, underlay: false}]
build: site
addresses: {loopbacks: 10.0.0.0/24, links: 10.64.0.0/24}
routing: {keepalive: 30, hold: 90}
tenants:
  shared:
    subnets:
      near: {prefixes: 172.20.0.0/24, hosts: leaf1/server1}
      far: {prefixes: 172.21.0.0/24, routed: true, hosts: leaf2/server1}
  red: {reaches: [shared], subnets: {web: {prefixes: 172.16.0.0/24, hosts: server2}}}
  blue: {reaches: [shared], subnets: {web: {prefixes: 172.17.0.0/24, hosts: leaf1/server3}}}
static_routes:
  - {tenant: shared, switches: leaf1, prefix: 192.168.0.0/24, next_hop: 172.20.0.2, announce: true}
  - {tenant: shared, switches: leaf2, prefix: 192.168.1.0/24, next_hop: 172.21.0.3, announce: true}
  - {tenant: shared, switches: leaf1, prefix: 0.0.0.0/0, next_hop: 172.20.0.2}
  - {tenant: red, switches: leaf1, prefix: 192.168.2.0/24, next_hop: 172.16.0.2, announce: true}
"""


def test_the_tables_agree(tmp_path):
    built = compile_network(inputs_of({"intent.yaml": INTENT}))
    network = Network(built.gscs)
    with empty_lab_for_tenants(tmp_path, managed=False) as lab:
        lab.grow(built.gscs)
        hosts.run(lab, built.model, built.gscs)
        assert disagreements(routers.Routers(lab), network, "as built")[0] == []
        result = tenants.compare(lab, Overlay(network, built.model))
    assert result.routes
    assert [fault.summary for fault in (*result.wrong_routes, *result.wrong_pings)] == []
