"""The underlay cannot send VXLAN into tenants, and hosts that speak BGP avoid a leaf without uplinks."""

from functools import cache

import pytest
from msgspec.structs import replace

from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.gsc.packets import UDP
from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_twin.engine.acls import Packet, permits
from netwright_twin.engine.prefixes import parse
from netwright_twin.overlay import Endpoint, Flow
from netwright_twin.overlay.packets import Walk
from netwright_vendors.api import registry
from tests.twin.tenants.networks import cloud, each, endpoint, overlay_of, port_to, verified

MIXED = """
schema: 1
network: mixed
params: {platform: frr}
defaults: {platform: $platform}
roles:
  leaf: {tier: 0, hardware: sw-32x100g}
  rack: {tier: 0, hardware: sw-32x100g, vlan: 50, evpn: false}
  spine: {tier: 1, hardware: sw-32x100g}
blocks:
  site:
    switches: {leaf: {count: 2, pairs: true}, rack: 1, spine: 1}
    hosts:
      guest: {per: leaf, count: 2}
      plain: {per: leaf, count: 1}
      store: {per: leaf, count: 1}
      node: {per_pair: leaf, count: 2}
      old: {per: rack, count: 1}
    connect: [{bipartite: [leaf, spine]}, {bipartite: [rack, spine]}]
    attach:
      - {hosts: guest, to: leaf, underlay: false}
      - {hosts: plain, to: leaf}
      - {hosts: store, to: leaf, nics: 2, bond: true, acl_in: only-udp}
      - {hosts: node, to: leaf, nics: 2, bgp: {loopbacks: 172.30.0.0/24}, acl_in: only-udp}
      - {hosts: old, to: rack}
build: site
addresses: {loopbacks: 10.0.0.0/24, links: 10.64.0.0/24, services: 10.128.0.0/16}
acls:
  only-udp: [{protocol: udp}]
external:
  isp: {switch: spine1, asn: 64500, addresses: 198.51.100.1/30, accept: 192.0.2.0/24, export: to-external}
tenants:
  red: {subnets: {web: {prefixes: 172.16.0.0/24, hosts: guest1}}}
"""
EDGES = {
    "a routed port": ("leaf1", "ports", "leaf1-plain1"),
    "a bond": ("leaf2", "lags", "leaf2-store1"),
    "a rack's VLAN": ("rack1", "ports", "rack1-old1"),
    "an external port": ("spine1", "ports", "isp"),
}


@cache
def mixed(more="", **settings):
    return compile_network(inputs_of({"intent.yaml": MIXED + more}, settings))


def test_a_network_with_every_kind_of_edge_passes():
    report = verified(mixed())
    assert {report.check(name).result for name in ("tenant-isolation", "acls", "host-routes")} == {"pass"}


@pytest.mark.parametrize(("switch", "field", "sender"), EDGES.values(), ids=EDGES)
def test_an_open_edge_is_caught(switch, field, sender):
    opened = each(field, lambda own: own.acl_in, lambda own: replace(own, acl_in=""))
    (fault,) = (
        verified(mixed(), {switch: opened(mixed().gscs[switch])}).check("tenant-isolation").counterexamples
    )
    assert fault.summary == f"{sender} (in the underlay) can send VXLAN to leaf1, and so into its tenants"


def test_the_guard_comes_before_the_users_rules_and_leaves_other_vxlan_alone():
    overlay = overlay_of(mixed())
    vxlan, loopback = Flow(UDP, 4789), mixed().gscs["leaf2"].tunnel.source
    switch = Endpoint("", "", loopback, parse(loopback), (), ())
    for host in ("leaf1-plain1", "leaf1-store1", "pair1-node1"):
        source = endpoint(overlay, host)
        assert {branch.outcome for branch in overlay.trace(source, switch, vxlan)} == {"denied"}
        assert overlay.delivers(source, switch, Flow(UDP, 53))
        assert overlay.delivers(source, endpoint(overlay, "leaf2-plain1"), vxlan)
    assert not overlay.delivers(endpoint(overlay, "leaf1-store1"), endpoint(overlay, "leaf2-plain1"))


def test_a_loopback_that_is_pinned_outside_the_pool_is_guarded():
    (acl,) = mixed("overrides: {leaf2: {loopbacks: 10.99.0.1/32}}").gscs["rack1"].acls
    assert not permits(acl, Packet("10.128.0.9", "10.99.0.1", UDP, 1, 4789))


def test_a_peer_cannot_send_vxlan_to_its_own_link_either():
    (acl,) = mixed().gscs["spine1"].acls
    assert not permits(acl, Packet("198.51.100.2", "198.51.100.1", UDP, 1, 4789))
    assert permits(acl, Packet("198.51.100.2", "198.51.100.1", UDP, 1, 3784))


def test_no_host_may_announce_a_loopback_that_is_pinned_outside_the_pool():
    with pytest.raises(IntentError, match=r"overlaps the network's pool 172\.30\.0\.99/32"):
        mixed("overrides: {leaf2: {loopbacks: 172.30.0.99/32}}")


def test_a_second_tenant_touches_only_its_leaf():
    more = "  blue: {subnets: {web: {prefixes: 172.16.0.0/24, hosts: leaf2/guest2}}}"
    after = compile_network(inputs_of({"intent.yaml": MIXED + more}), mixed().allocations)
    assert [name for name, gsc in after.gscs.items() if gsc != mixed().gscs[name]] == ["leaf2"]


def test_an_edge_that_is_trusted_is_named():
    built = mixed("overrides: {rack1: {vxlan_guard: false}}")
    check = verified(built).check("tenant-isolation")
    assert not built.gscs["rack1"].acls
    assert (check.result, check.detail.rpartition("; ")[2]) == (
        "pass",
        "VXLAN is trusted at the edges of rack1",
    )


@pytest.mark.parametrize("name", ["frr", "eos", "junos", "nxos", "sonic", "cumulus"])
def test_every_platform_renders_the_guard(name):
    for gsc in mixed(platform=name).gscs.values():
        text = "".join(registry.platform(name).render(gsc).values())
        assert "underlay.guard" in text.replace("_", ".")


def first_hops(overlay, source, target):
    ends = endpoint(overlay, source), endpoint(overlay, target)
    assert overlay.delivers(*ends, None)
    return {access.switch for access in Walk(overlay, ends[0], ends[1].key, ends[1]).uplinks()}


def test_a_tenants_host_avoids_a_leaf_without_uplinks():
    uplinks = [("leaf1", port_to(cloud().gscs["leaf1"], spine).name) for spine in ("spine1", "spine2")]
    assert first_hops(overlay_of(cloud()), "pair1-node1", "pair2-node1") == {"leaf1", "leaf2"}
    assert first_hops(overlay_of(cloud(), links=uplinks), "pair1-node1", "pair2-node1") == {"leaf2"}


def test_a_host_of_the_underlay_does_too():
    cut = overlay_of(mixed(), links=[("leaf1", port_to(mixed().gscs["leaf1"], "spine1").name)])
    assert first_hops(cut, "pair1-node1", "leaf2-plain1") == {"leaf2"}
    assert first_hops(cut, "pair1-node1", "leaf1-plain1") == {"leaf1"}
    assert first_hops(cut, "pair1-node1", "pair1-node2") == {"leaf1", "leaf2"}


def test_a_leafs_static_default_route_is_passed_to_its_hosts():
    built = mixed("static_routes: [{switches: leaf1, prefix: 0.0.0.0/0, next_hop: 10.64.0.1}]")
    sending = [name for name, gsc in built.gscs.items() if any(g.default_originate for g in gsc.bgp.groups)]
    assert sending == ["leaf1"]
