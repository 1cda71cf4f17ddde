"""Which EVPN routes a VRF gets, and where its packets then go."""

import pytest
from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.drain import drain_ports, drain_switch
from netwright_twin.analysis.tenants import losses
from netwright_twin.overlay import Flow
from tests.twin.sketch import with_bgp
from tests.twin.tenants.networks import bordered, cloud, each, endpoint, overlay_of, pods, port_to


def hops(overlay, switch, vrf, prefix):
    route = next((route for route in overlay.table(switch, vrf) if route.prefix == prefix), None)
    return route and [*route.interfaces, *(hop.switch for hop in route.tunnels)]


def pings(overlay, one, other):
    return overlay.delivers(one, other) and overlay.delivers(other, one)


def to_host(overlay, switch, host, tenant):
    return hops(overlay, switch, tenant, f"{endpoint(overlay, host, tenant).address}/32")


@pytest.mark.parametrize(
    ("level", "expected"), [(None, ["leaf3", "leaf4"]), ("warm", ["leaf4"]), ("drained", ["leaf4"])]
)
def test_a_drain_moves_dual_homed_hosts_to_the_other_leaf(level, expected):
    built = cloud()
    overlay = overlay_of(built, {"leaf3": drain_switch(built.gscs["leaf3"], level)} if level else {})
    assert to_host(overlay, "leaf1", "pair2-dual1", "red") == expected
    assert to_host(overlay, "leaf1", "pair2-node1", "blue") == expected
    assert to_host(overlay, "leaf1", "leaf3-single1", "red") == (None if level == "drained" else ["leaf3"])
    assert not list(losses(overlay, away=["leaf3"]))
    assert bool(list(losses(overlay))) == (level == "drained")


def test_a_leaf_reaches_its_own_segments_through_its_bridge():
    built = cloud()
    overlay = overlay_of(built, links=[("leaf1", port_to(built.gscs["leaf1"], "pair1-dual1").name)])
    assert to_host(overlay, "leaf1", "pair1-dual1", "red") is None
    assert to_host(overlay, "leaf3", "pair1-dual1", "red") == ["leaf2"]
    (branch,) = overlay.trace(endpoint(overlay, "leaf1-gpu1", "red"), endpoint(overlay, "pair1-dual1"))
    assert (branch.outcome, branch.switches) == ("delivered", ("leaf1", "leaf2"))


def test_a_leaf_without_uplinks_leaves_its_bonds_and_not_its_bgp_hosts():
    built = cloud()
    uplinks = [("leaf1", port_to(built.gscs["leaf1"], spine).name) for spine in ("spine1", "spine2")]
    overlay = overlay_of(built, links=uplinks)
    assert pings(overlay, endpoint(overlay, "pair1-dual1"), endpoint(overlay, "pair2-dual1"))
    assert {loss.source.host for loss in losses(overlay)} == {"pair1-node1"}


def test_leaves_that_share_an_as_number_drop_each_others_routes_unless_allowed():
    built = cloud()
    gscs, old, new = dict(built.gscs), built.gscs["leaf3"].bgp.asn, built.gscs["leaf1"].bgp.asn
    gscs["leaf3"] = with_bgp(gscs["leaf3"], asn=new)
    for spine in ("spine1", "spine2"):
        renumbered = each("neighbors", lambda n: n.asn == old, lambda n: replace(n, asn=new))
        gscs[spine] = replace(gscs[spine], bgp=renumbered(gscs[spine].bgp))
    assert to_host(overlay_of(built, gscs), "leaf1", "pair2-dual1", "red") == ["leaf4"]
    groups = tuple(replace(group, allow_own_as=1) for group in gscs["leaf1"].bgp.groups)
    gscs["leaf1"] = with_bgp(gscs["leaf1"], groups=groups)
    assert to_host(overlay_of(built, gscs), "leaf1", "pair2-dual1", "red") == ["leaf3", "leaf4"]


@pytest.mark.parametrize("how", ["dead", "drained"])
def test_an_endpoint_behind_an_aggregate_is_withdrawn(how):
    built, name = pods(), "pod1-rack1"
    edits = {name: drain_switch(built.gscs[name], "drained")} if how == "drained" else {}
    overlay = overlay_of(built, edits, switches=[] if edits else [name])
    assert overlay.network.forwarding.fibs["pod2-rack1"].forwards(overlay_of(built).transport.addresses)
    assert f"{built.gscs[name].tunnel.source}/32" not in overlay.network.table("pod2-rack1")
    assert to_host(overlay, "pod2-rack1", "pod1-pair1-server1", "tenant1") == ["pod1-rack2"]
    assert not list(losses(overlay, away=[name]))


def test_an_aggregate_black_holes_an_endpoint_whose_links_are_drained():
    built, name = pods(), "pod1-rack1"
    uplinks = [port.name for port in built.gscs[name].ports if port.kind == "network"]
    overlay = overlay_of(built, {name: drain_ports(built.gscs[name], uplinks, "drained")})
    assert to_host(overlay, "pod2-rack1", "pod1-pair1-server1", "tenant1") == [name, "pod1-rack2"]
    source, target = (endpoint(overlay, f"pod{n}-pair1-server1") for n in (2, 1))
    assert [branch.outcome for branch in overlay.trace(source, target)][:2] == ["black-holed", "delivered"]


def test_leaking_is_not_transitive():
    built = cloud(tenants=STAR)
    overlay = overlay_of(built)
    red, green, shared = (endpoint(overlay, host) for host in ("pair1-dual1", "pair2-dual2", "leaf4-single1"))
    assert pings(overlay, red, shared)
    assert pings(overlay, green, shared)
    assert [branch.outcome for branch in overlay.trace(red, green)] == ["no-route"] * 2
    leaked = {route.prefix: route.leaked_from for route in overlay.table("leaf4", "red") if route.leaked_from}
    assert leaked == {"172.20.0.0/24": "shared"}


STAR = """
tenants:
  red: {reaches: [shared], subnets: {web: {prefixes: 172.16.1.0/24, hosts: dual1}}}
  green: {reaches: [shared], subnets: {web: {prefixes: 172.16.2.0/24, hosts: dual2}}}
  shared: {subnets: {services: {prefixes: 172.20.0.0/24, hosts: leaf4/single1}}}
"""


def test_another_tenants_host_with_the_same_address_is_no_delivery():
    overlay = overlay_of(cloud())
    source, own, other = (endpoint(overlay, host) for host in ("pair1-dual1", "pair2-dual1", "pair2-dual2"))
    assert own.address == other.address
    assert overlay.receivers(source, own.address) == [own]
    assert not overlay.delivers(source, other)


def test_a_peers_routes_reach_its_tenant_and_the_partners_while_it_announces():
    silent = overlay_of(bordered())
    assert hops(silent, "leaf1", "red", "0.0.0.0/0") is None
    overlay = silent.with_peers(silent.peers)
    assert hops(overlay, "leaf1", "red", "0.0.0.0/0") == ["leaf4"]
    assert hops(overlay, "leaf1", "blue", "0.0.0.0/0") is None
    assert hops(overlay, "leaf4", "shared", "0.0.0.0/0")[0].endswith(".100")


def test_an_acl_on_a_subnet_filters_what_is_routed_and_not_what_is_bridged():
    overlay = overlay_of(bordered())
    database, client = endpoint(overlay, "leaf3-single1"), endpoint(overlay, "leaf1-single1")
    inside = next(each for each in overlay.hosts.of_host["pair1-dual1"] if each.interfaces[0].tag)
    assert overlay.delivers(client, database, Flow(6, 5432))
    assert overlay.trace(client, database, Flow(6, 80))[0].outcome == "denied"
    assert overlay.delivers(inside, database, Flow(6, 80))


def test_what_is_not_modelled_is_refused():
    edit = each("ports", lambda port: port.peer == "spine1", lambda port: replace(port, vrf="red"))
    with pytest.raises(BadInput, match="a tenant"):
        overlay_of(cloud(), {"leaf1": edit(cloud().gscs["leaf1"])})
