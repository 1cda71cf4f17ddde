"""What hosts and tenants keep when the network around them changes."""

import pytest

from netwright_compiler import designs
from netwright_compiler.cabling import work_order
from netwright_compiler.gsc.interfaces import without_descriptions
from netwright_compiler.host_files import HostFiles
from netwright_compiler.hosts import host_interfaces, tenant_hosts
from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from tests.compiler.intents import build, design
from tests.compiler.tenancy import FABRIC, TENANTS, cloud

BONDED = (
    designs.text("leaf-spine").replace("hosts: 0", "hosts: 2").replace("25G}", "25G, nics: 2, bond: true}")
)


def addresses(compiled):
    return {host: each[0].addresses for host, each in host_interfaces(compiled.model).items()}


def lags(compiled, switch):
    return {port.peer: port.lag for port in compiled.gscs[switch].ports if port.lag}


def owners(compiled):
    return {host: tenant for tenant, hosts in tenant_hosts(compiled.model).items() for host in hosts}


@pytest.mark.parametrize("hosts", [1, 3, 5])
def test_no_host_changes_its_tenant_when_the_racks_grow_or_shrink(hosts):
    before = design("evpn", tenants=5)
    old, new = owners(before), owners(design("evpn", after=before, tenants=5, hosts=hosts))
    assert len(new) == 2 * hosts
    assert {host for host in old.keys() & new.keys() if old[host] != new[host]} == set()


def test_only_the_selected_hosts_take_a_turn():
    text = designs.text("evpn").replace("hosts: server\n", "hosts: 'server[1,3]'\n")
    dealt = owners(build(text.replace("hosts: 2 ", "hosts: 3 ")))
    assert (dealt["pair1-server1"], dealt["pair1-server3"]) == ("tenant1", "tenant2")


def test_reverting_the_pin_of_an_address_gives_the_earlier_one_back():
    text = "tenants: {red: {subnets: {a: {prefixes: 172.16.0.0/24, hosts: dual1}}}}"
    before = cloud(text)
    pinned = cloud(text.replace("dual1", "dual1, addresses: {pair1/dual1: 172.16.0.77}"), before.allocations)
    inputs = inputs_of({"intent.yaml": FABRIC + text})
    reverted = compile_network(inputs, pinned.allocations, restore=before.allocations)
    assert addresses(reverted) == addresses(before) != addresses(pinned)


def test_subnets_go_on_sharing_a_vlan_when_one_loses_its_pin():
    text = """
tenants:
  blue: {subnets: {a: {prefixes: 172.16.0.0/24, hosts: pair1/dual1, vlan: 50}}}
  red: {subnets: {a: {prefixes: 172.16.0.0/24, vlan: 50, hosts: pair2/dual1}}}
"""
    before = after = cloud(text)
    for _ in range(2):
        after = cloud(text.replace("vlan: 50, ", ""), after.allocations)
    assert after.gscs == before.gscs


def test_a_vrf_avoids_the_vlan_that_a_subnet_is_pinned_to():
    leaf = cloud("tenants: {red: {subnets: {a: {prefixes: 172.16.0.0/24, hosts: dual, vlan: 3000}}}}").gscs[
        "leaf1"
    ]
    assert (leaf.vlans[0].id, leaf.vrfs[0].vlan) == (3000, 3001)


def test_no_host_is_given_the_address_of_a_partners_dhcp_server():
    compiled = cloud("""
tenants:
  hub: {subnets: {a: {prefixes: 172.30.0.0/24, hosts: pair1/dual1}}}
  red:
    reaches: hub
    loopbacks: 172.31.0.0/24
    subnets: {a: {prefixes: 172.16.0.0/24, dhcp_relays: 172.30.0.2}}
""")
    assert addresses(compiled)["pair1-dual1"] == ("172.30.0.3/24",)


def test_a_bond_in_the_underlay_keeps_its_address_when_its_first_cable_goes_and_returns():
    before = build(BONDED)
    cut = build(BONDED + "links: [{between: [leaf1, leaf1-server1], peer_port: eth1, remove: true}]", before)
    assert addresses(before) == addresses(cut) == addresses(build(BONDED, cut))


def test_bonds_keep_their_numbers_when_their_switches_become_pairs_and_stop_being():
    before = build(BONDED)
    text = BONDED.replace("leaf: $leaves", "leaf: {count: $leaves, pairs: true}")
    assert text != BONDED
    paired = build(text, before)
    assert before.gscs == paired.gscs == build(BONDED, paired).gscs


def test_a_bond_keeps_its_number_when_it_loses_either_leaf():
    before = cloud()
    for lost, kept in (("leaf1", "leaf2"), ("leaf2", "leaf1")):
        after = cloud(
            TENANTS + f"links: [{{between: [{lost}, pair1-dual1], remove: true}}]", before.allocations
        )
        assert lags(after, kept) == lags(before, kept)


def test_the_hosts_of_a_renumbered_pair_keep_their_ports_addresses_and_tenants():
    before = design("evpn", tenants=3)
    text = designs.text("evpn").replace("count: $leaves", "count: [3-6]").replace("tenants: 2", "tenants: 3")
    after = build(text + "renames: {leaf1: leaf5, leaf2: leaf6}", before)
    assert addresses(after)["pair3-server2"] == addresses(before)["pair1-server2"]
    old, new = map(without_descriptions, (before.gscs["leaf1"], after.gscs["leaf5"]))
    assert [(port.name, port.lag) for port in new.ports] == [(port.name, port.lag) for port in old.ports]
    assert (new.lags, new.vrfs) == (old.lags, old.vrfs)
    assert work_order(before.model, after.model) == []


def test_hosts_in_the_underlay_keep_their_peer_group_when_they_may_announce_more():
    def groups(more):
        compiled = build(BONDED.replace("bond: true", f"bgp: {{loopbacks: 172.17.0.0/24{more}}}"))
        return {each.group for each in compiled.gscs["leaf1"].bgp.listen_ranges}

    assert groups("") == groups(", accept: 172.16.0.0/24") == {"hosts.172.17.0.0"}


def test_a_host_that_learns_its_default_route_has_no_static_one_in_the_main_table():
    compiled = cloud("""
tenants:
  red:
    subnets: {a: {prefixes: 172.16.0.0/24, routed: true, hosts: "gpu:eth1", bgp: {loopbacks: 172.17.0.0/24}}}
  blue: {subnets: {a: {prefixes: 172.18.0.0/24, hosts: "gpu:eth2"}}}
""")
    files = HostFiles(compiled.model, compiled.gscs).of(host_interfaces(compiled.model)["leaf1-gpu1"])
    defaults = [line for line in files["netplan.yaml"].splitlines() if "default" in line]
    assert ["table:" in line for line in defaults] == [True]
