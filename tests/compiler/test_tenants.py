"""Tenants, bonds and hosts that speak BGP: what they compile to, and that their allocations never move."""

import random

import pytest

from netwright_compiler import designs, gsc
from netwright_compiler.drain import drain_switch
from netwright_compiler.gsc.interfaces import without_descriptions
from netwright_compiler.hosts import host_interfaces
from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from tests.compiler.intents import design, touched
from tests.compiler.tenancy import FABRIC, TENANTS, cloud

CLOUD = cloud()
LEAF = CLOUD.gscs["leaf1"]


def port_to(config, host, nic="eth1"):
    return next(port for port in config.ports if (port.peer, port.peer_port) == (host, nic))


def lag_to(config, host):
    return next(lag for lag in config.lags if lag.id == port_to(config, host, nic_of(config, host)).lag)


def nic_of(config, host):
    return next(port.peer_port for port in config.ports if port.peer == host)


def subnet(compiled, tenant, name):
    return next(s for t in compiled.model.tenants if t.name == tenant for s in t.subnets if s.name == name)


def tenants_of(compiled):
    return {host: each[0].tenant for host, each in host_interfaces(compiled.model).items()}


def test_a_stretched_subnet_is_the_same_vlan_and_gateway_on_each_of_its_leaves():
    web = subnet(CLOUD, "red", "web")
    vlans = [next(v for v in CLOUD.gscs[f"leaf{n}"].vlans if v.id == web.vlan) for n in range(1, 5)]
    assert {(v.gateways, v.vrf, v.vni.id, v.vni.import_targets) for v in vlans} == {
        (("172.16.1.1/24", "fd00:1::1/64"), "red", web.vni, (f"65000:{web.vni}",))
    }
    assert len({v.vni.route_distinguisher for v in vlans}) == 4
    tunnels = [CLOUD.gscs[f"leaf{n}"].tunnel for n in range(1, 5)]
    assert (len({t.gateway_mac for t in tunnels}), len({t.router_mac for t in tunnels})) == (1, 4)


def test_ports_are_untagged_tagged_routed_or_shut():
    web, db = (subnet(CLOUD, "red", name).vlan for name in ("web", "db"))
    assert port_to(LEAF, "leaf1-single1").vlan == web
    bond = lag_to(LEAF, "pair1-dual1")
    assert (bond.vlan, bond.tagged) == (web, (db,))
    routed = port_to(LEAF, "leaf1-gpu1")
    assert (routed.vrf, routed.addresses, routed.mtu) == ("red", ("172.16.3.2/31", "fd00:3::2/127"), 9000)
    parent, tag = port_to(LEAF, "leaf1-gpu1", "eth2"), subnet(CLOUD, "blue", "gpu").vlan
    assert (parent.vrf, parent.addresses) == ("", ())
    tagged = gsc.Subinterface(parent.name, tag, ("172.16.3.2/31",), 9000, "blue", description="leaf1-gpu1")
    assert LEAF.subinterfaces == (tagged,)
    unused = port_to(CLOUD.gscs["leaf2"], "leaf2-store1")
    assert (unused.enabled, unused.addresses, unused.vlan, unused.lag) == (False, (), 0, 0)


def test_a_bond_to_a_pair_is_one_segment():
    one, other = (lag_to(CLOUD.gscs[leaf], "pair1-dual1") for leaf in ("leaf1", "leaf2"))
    assert (one.id, one.segment.esi, one.segment.system_id) == (
        other.id,
        other.segment.esi,
        other.segment.system_id,
    )
    assert one.segment.peers == (CLOUD.gscs["leaf2"].tunnel.source,)
    segments = {lag.segment.esi[3:20] for each in CLOUD.gscs.values() for lag in each.lags if lag.segment}
    assert len(segments) == 4
    assert lag_to(LEAF, "leaf1-store1").segment is None


def test_a_leaf_has_its_own_tenants_and_their_partners_and_a_spine_has_none():
    compiled = design("evpn", leaves=4, hosts=1, tenants=2)
    vrfs = {name: [vrf.name for vrf in each.vrfs] for name, each in compiled.gscs.items()}
    assert (vrfs["leaf2"], vrfs["leaf3"], vrfs["spine1"]) == (["tenant1"], ["tenant2"], [])
    assert {vrf.name: vrf.imports for vrf in LEAF.vrfs} == {"blue": (), "red": ("shared",), "shared": ()}
    assert [vrf.imports for vrf in CLOUD.gscs["leaf4"].vrfs] == [(), ("shared",), ("red",)]


def test_evpn_runs_once_on_each_link_and_only_spines_pass_it_on():
    assert [(n.address, n.evpn) for n in LEAF.bgp.neighbors][:2] == [
        ("10.64.0.1", True),
        ("2001:db8:1::1", False),
    ]
    assert {name for name, each in CLOUD.gscs.items() if each.bgp.evpn_transit} == {"spine1", "spine2"}
    apart = cloud(TENANTS + "overrides: {spine2: {evpn: false}}")
    assert [n.evpn for n in apart.gscs["leaf1"].bgp.neighbors] == [True, False, False, False]
    assert not any(n.evpn for n in apart.gscs["spine2"].bgp.neighbors)


def test_routed_hosts_are_dynamic_neighbors_with_limits():
    group = next(each for each in LEAF.bgp.groups if each.name == "hosts.blue.pods")
    assert (group.default_originate, group.max_prefixes) == (False, 100)
    assert gsc.ListenRange("172.16.4.0/24", 65100, group.name, "blue") in LEAF.bgp.listen_ranges
    (term,) = next(policy for policy in LEAF.policies if policy.name == group.import_policy).terms
    rules = next(each.rules for each in LEAF.prefix_lists if each.name == term.prefixes)
    assert [(rule.prefix, rule.lengths) for rule in rules] == [
        ("172.17.0.0/24", (32, 32)),
        ("fd00:17::/64", (128, 128)),
        ("172.18.0.0/16", (16, 26)),
    ]
    first, second = host_interfaces(CLOUD.model)["pair1-node1"]
    assert first.bgp.loopbacks == second.bgp.loopbacks == ("172.17.0.1/32", "fd00:17::1/128")
    assert [first.bgp.peer_asn, second.bgp.peer_asn] == [CLOUD.gscs[n].bgp.asn for n in ("leaf1", "leaf2")]


def underlay(options, extra=""):
    text = designs.text("leaf-spine").replace("speed: 25G}", f"speed: 25G, {options}}}")
    return compile_network(inputs_of({"intent.yaml": text + extra}, {"hosts": 2}))


def test_hosts_in_the_underlay_can_speak_bgp_and_the_fabric_carries_their_routes():
    compiled = underlay("bgp: {loopbacks: 172.17.0.0/24}")
    leaf = compiled.gscs["leaf1"]
    assert [each.prefix for each in leaf.bgp.listen_ranges] == list(leaf.services)
    pools = next(each for each in compiled.gscs["spine1"].prefix_lists if each.name == "pools")
    assert "172.17.0.0/24" in [rule.prefix for rule in pools.rules]
    loopbacks = {each[0].bgp.loopbacks for each in host_interfaces(compiled.model).values()}
    assert len(loopbacks) == 8


@pytest.mark.parametrize("vlan", [0, 10])
def test_a_bond_to_one_switch_needs_no_tenant(vlan):
    compiled = underlay("nics: 2, bond: true", f"overrides: {{leaf: {{vlan: {vlan}}}}}")
    leaf = compiled.gscs["leaf1"]
    assert [(lag.vlan, len(lag.addresses)) for lag in leaf.lags] == [(vlan, 0 if vlan else 2)] * 2
    assert [(p.lag, p.vlan, p.addresses) for p in leaf.ports if p.kind == "host"] == [
        (n, 0, ()) for n in (1, 1, 2, 2)
    ]
    (bond,) = host_interfaces(compiled.model)["leaf1-server1"]
    assert (bond.name, len(bond.cables), len(bond.addresses)) == ("bond0", 2, 0 if vlan else 2)


def test_a_drain_withdraws_the_overlay_and_shuts_only_shared_bonds():
    warm, drained = (drain_switch(LEAF, level) for level in ("warm", "drained"))
    assert (warm.tunnel.drain, warm.ports) == ("warm", LEAF.ports)
    assert drained.tunnel.drain == "drained"
    assert {port.peer for port in drained.ports if not port.enabled} == {"pair1-dual1", "pair1-dual2"}
    assert "to-hosts.blue.pods-drained" in {each.export_policy for each in drained.bgp.groups}


def test_hosts_go_to_tenants_in_turn():
    assert list(tenants_of(design("evpn", hosts=3)).values()).count("tenant1") == 4
    dealt = tenants_of(design("evpn", leaves=6, hosts=2, tenants=5))
    assert [dealt[f"pair{p}-server{h}"][-1] for p in (1, 2, 3) for h in (1, 2)] == list("123451")
    rails = host_interfaces(design("rail", nodes=2, rails=2, tenants=2).model)
    assert [[each.tenant for each in rails[f"unit1-node{n}"]] for n in (1, 2)] == [
        ["tenant1"] * 2,
        ["tenant2"] * 2,
    ]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("pair2", {"pair2-dual1 bond0", "pair2-dual2 bond0", "pair2-node1 eth1", "pair2-node1 eth2"}),
        ("dual2", {"pair1-dual2 bond0", "pair2-dual2 bond0"}),
        ("Leaf3-GPU1 : eth2", {"leaf3-gpu1 eth2"}),
        (
            "leaf[1-2]/single | pair1/dual1:eth",
            {"leaf1-single1 eth1", "leaf2-single1 eth1", "pair1-dual1 bond0"},
        ),
        ("leaf4/store:bond0", {"leaf4-store1 bond0"}),
    ],
)
def test_selectors_take_hosts_and_nics(selector, expected):
    compiled = cloud(
        f"tenants: {{red: {{subnets: {{a: {{prefixes: 172.16.0.0/24, hosts: '{selector}'}}}}}}}}"
    )
    found = host_interfaces(compiled.model).values()
    assert {f"{each.host} {each.name}" for listed in found for each in listed if each.tenant} == expected


def test_pins_fix_a_vni_a_vlan_and_an_address():
    pinned = "{prefixes: 172.16.0.0/24, hosts: dual, vlan: 7, vni: 70, addresses: {pair2/dual1: 172.16.0.2}}"
    compiled = cloud(f"tenants: {{red: {{vni: 5, subnets: {{a: {pinned}}}}}}}")
    (vlan,), (vrf,) = compiled.gscs["leaf1"].vlans, compiled.gscs["leaf1"].vrfs
    assert (vlan.id, vlan.vni.id, vrf.vni.id) == (7, 70, 5)
    hosts = host_interfaces(compiled.model)
    assert [hosts[name][0].addresses for name in ("pair2-dual1", "pair1-dual1")] == [
        ("172.16.0.2/24",),
        ("172.16.0.3/24",),
    ]


def test_a_relay_sends_from_an_address_of_its_own_leaf_and_no_host_gets_the_servers():
    relayed = "{prefixes: 172.16.0.0/24, hosts: dual1, dhcp_relays: 172.16.0.2}"
    compiled = cloud(f"tenants: {{red: {{loopbacks: 172.31.0.0/24, subnets: {{a: {relayed}}}}}}}")
    loopbacks = [compiled.gscs[f"leaf{n}"].vrfs[0].loopbacks[0] for n in range(1, 5)]
    assert len(set(loopbacks)) == 4
    assert gsc.Origin(loopbacks[0], vrf="red") in compiled.gscs["leaf1"].bgp.origins
    assert host_interfaces(compiled.model)["pair1-dual1"][0].addresses == ("172.16.0.3/24",)


def test_clients_of_an_exit_discard_one_anothers_ranges():
    compiled = cloud("""
tenants:
  exit: {client_ranges: [172.16.0.0/12], subnets: {a: {prefixes: 192.0.2.0/24, hosts: leaf4/single1}}}
  red: {reaches: exit, subnets: {a: {prefixes: 172.16.0.0/24, hosts: leaf1/single1}}}
""")
    assert compiled.gscs["leaf1"].static_routes == (gsc.StaticRoute("172.16.0.0/12", vrf="red"),)
    assert compiled.gscs["leaf4"].static_routes == ()


def test_requirements_take_hosts_and_tenants():
    compiled = cloud(TENANTS + "require: [{isolated: [red | shared, node]}, {reachable: [leaf1, leaf2]}]")
    (required,) = compiled.model.host_requirements
    assert (required.sources.tenants, required.targets.hosts) == (
        ("red", "shared"),
        ("pair1-node1", "pair2-node1"),
    )
    assert len(compiled.model.requirements) == 1


def test_adding_a_tenant_touches_only_its_leaves():
    added = TENANTS + "  amber: {subnets: {a: {prefixes: 172.16.1.0/24, hosts: leaf2/store1}}}\n"
    after = cloud(added, CLOUD.allocations)
    assert touched(CLOUD, after) == {"leaf2"}
    old, new = CLOUD.gscs["leaf2"], after.gscs["leaf2"]
    assert {*old.vlans} < {*new.vlans} and {*old.vrfs} < {*new.vrfs} and {*old.lags} < {*new.lags}
    empty = design("evpn", tenants=0)
    assert touched(empty, design("evpn", after=empty)) == {"leaf1", "leaf2", "leaf3", "leaf4"}


def allocated(compiled):
    found = {("vni", tenant.name): tenant.vni for tenant in compiled.model.tenants}
    for tenant in compiled.model.tenants:
        found |= {("subnet", tenant.name, each.name): (each.vni, each.vlan) for each in tenant.subnets}
    for name, config in compiled.gscs.items():
        found |= {("vrf", name, vrf.name): (vrf.vlan, vrf.vni) for vrf in config.vrfs}
        found |= {
            ("lag", name, p.peer): (p.lag, lag_to(config, p.peer).segment) for p in config.ports if p.lag
        }
    for interfaces in host_interfaces(compiled.model).values():
        found |= {(each.host, each.link, each.tenant, each.subnet): each.addresses for each in interfaces}
    return found


@pytest.mark.parametrize("seed", range(5))
def test_nothing_that_survives_a_change_moves_and_no_freed_vni_is_reused(seed):
    chance, before, owners = random.Random(seed), None, {}
    hosts = [f"pair{p}/dual{n}" for p in (1, 2) for n in (1, 2)] + [f"leaf{n}/single1" for n in range(1, 5)]
    for _ in range(8):
        names = chance.sample("abcdef", chance.randint(1, 4))
        dealt = {host: chance.choice([*names, ""]) for host in hosts}
        subnets = {
            n: f"{{prefixes: 172.16.0.0/24, hosts: {[h for h in hosts if dealt[h] == n]}}}" for n in names
        }
        text = "tenants:\n" + "".join(f"  {name}: {{subnets: {{s: {subnets[name]}}}}}\n" for name in names)
        after = cloud(text, before and before.allocations)
        old, new = allocated(before) if before else {}, allocated(after)
        assert {key for key in old.keys() & new.keys() if old[key] != new[key]} == set()
        assert all(
            owners.setdefault(tenant.vni, tenant.name) == tenant.name for tenant in after.model.tenants
        )
        assert cloud(text, after.allocations).allocations == after.allocations
        before = after


def one_tenant(name):
    return f"overlay: {{vnis: 1-3}}\ntenants: {{{name}: {{}}}}"


def test_a_vni_that_a_target_still_runs_goes_to_nobody_else_and_a_revert_gets_it_back():
    first = compiled = cloud(one_tenant("a"))
    for name in "bcd":
        inputs = inputs_of({"intent.yaml": FABRIC + one_tenant(name)})
        compiled = compile_network(inputs, compiled.allocations, held=[first.allocations])
        assert compiled.model.tenants[0].vni != 1
    inputs = inputs_of({"intent.yaml": FABRIC + one_tenant("a")})
    assert compile_network(inputs, compiled.allocations, restore=first.allocations).model.tenants[0].vni == 1


def test_a_renamed_leaf_keeps_what_its_hosts_had():
    tenants = "tenants: {red: {subnets: {a: {prefixes: 172.16.0.0/24, hosts: [store, dual]}}}}\n"
    before = cloud(tenants.replace("store", "'leaf[3-4]/store'"))
    before = cloud(tenants, before.allocations)
    renamed = FABRIC.replace("leaf", "tor").replace("roles:", "renames: {leaf: tor}\nroles:")
    after = cloud(tenants, before.allocations, fabric=renamed)
    old, new = (host_interfaces(each.model) for each in (before, after))
    assert all(old[name][0].addresses == new[name.replace("leaf", "tor")][0].addresses for name in old)
    assert without_descriptions(after.gscs["tor1"]).lags == without_descriptions(before.gscs["leaf1"]).lags
