"""What Junos is told about tenants, bonds, ACLs and borders, and how changes to them are classed."""

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.drain import drain_ports, drain_switch
from netwright_vendors.api import features
from netwright_vendors.api.platform import Impact, Unrenderable
from netwright_vendors.api.rendering import render_all
from netwright_vendors.platforms.junos import PLATFORM
from tests.compiler.intents import design
from tests.compiler.tenancy import FABRIC, TENANTS, cloud
from tests.vendors import tenant_samples
from tests.vendors.frr.samples import with_bgp, with_groups, with_port
from tests.vendors.junos.samples import borders, rendered, under
from tests.vendors.standins.junos import printed
from tests.vendors.tenant_samples import RELAYED, WITHOUT_BLUE, border, compiled, leaf
from tests.vendors.test_text_platforms import TESTED_APART

POLICY = "policy-options policy-statement"


def impact(old, new):
    return PLATFORM.diff(PLATFORM.render(old), PLATFORM.render(new)).impact


def over_ipv6():
    fabric = FABRIC.replace("10.0.0.0/16, ", "").replace("10.64.0.0/16, ", "") + "  ipv4: false\n"
    return cloud(fabric=fabric, platform="junos").gscs["leaf1"]


def test_every_feature_passes_the_gate_and_reads_back_equal():
    switches = [*borders().values(), leaf("junos", RELAYED), over_ipv6()]
    assert TESTED_APART - {"unmanaged"} <= set().union(*map(features.used, switches))
    for gsc in switches:
        for state in (gsc, drain_switch(gsc, "warm"), drain_switch(gsc, "drained")):
            text = PLATFORM.render(state)["junos.conf"]
            assert PLATFORM.canonical({"junos.conf": printed(text)}).splitlines() == rendered(state)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("evpn", {}), ("evpn", {"bonded": False}), ("rail", {"tenants": 2, "nodes": 4, "rails": 2})],
)
def test_the_designs_with_tenants_compile(name, settings):
    network = design(name, platform="junos", **settings)
    configs = render_all(network.gscs, network.sources)
    leaves = [configs[switch]["junos.conf"] for switch, gsc in network.gscs.items() if gsc.role == "leaf"]
    assert {text.count("instance-type vrf;") for text in leaves} == {2}


def test_evpn_routes_are_decided_before_the_policy_of_their_session():
    gsc = leaf("junos")
    port = next(each.port for each in gsc.bgp.neighbors if each.evpn)
    lines = under(rendered(drain_ports(gsc, [port], "drained")), "protocols bgp group spine-peers-v4-evpn")
    assert [line for line in lines if "port [" in line] == [
        "export [ netwright-evpn-out netwright-announce to-upper ]",
        "import [ netwright-evpn-in from-upper ]",
        "neighbor 10.64.0.1 export [ netwright-evpn-out netwright-announce no-routes ]",
        "neighbor 10.64.0.1 import [ netwright-evpn-in no-routes ]",
    ]
    assert {"multihop no-nexthop-change", "vpn-apply-export", "advertise-peer-as"} <= set(lines)
    assert "neighbor 10.64.0.1 local-address 10.64.0.0" in lines


@pytest.mark.parametrize(
    ("switch", "level", "learned", "own"),
    [
        ("leaf1", None, "reject", ["accept", "next-hop 10.0.0.1"]),
        ("leaf1", "warm", "reject", ["accept", 'as-path-prepend "AS AS AS"', "next-hop 10.0.0.1"]),
        ("leaf1", "drained", "reject", ["reject"]),
        ("spine1", None, "accept", ["reject"]),
        ("spine1", "drained", "accept", ["reject"]),
    ],
)
def test_which_evpn_routes_are_sent(switch, level, learned, own):
    gsc = compiled("junos").gscs[switch]
    lines = under(rendered(drain_switch(gsc, level) if level else gsc), f"{POLICY} netwright-evpn-out")
    assert list(dict.fromkeys(line.split()[1] for line in lines)) == ["learned", "own", "underlay"]
    assert under(lines, "term learned") == ["from family evpn", "from protocol bgp", f"then {learned}"]
    assert under(lines, "term own then") == [each.replace("AS", str(gsc.bgp.asn)) for each in own]
    assert under(lines, "term underlay") == ["then next policy", "then next-hop self"]


def test_each_interface_is_in_its_own_tenant():
    lines = rendered(leaf("junos"))
    assert {name: under(lines, f"routing-instances {name} interface") for name in ("blue", "red")} == {
        "blue": ["et-0/0/1.100", "et-0/0/7.0", "irb.101", "lo0.3000"],
        "red": ["et-0/0/0.0", "irb.102", "irb.103", "lo0.3001"],
    }
    bridged = ["ae1.0", "ae3.0", "ae4.0", "et-0/0/2.0"]
    assert under(lines, "routing-instances stretched_vlans interface") == bridged
    assert PLATFORM.survey(PLATFORM.render(leaf("junos"))).ports.keys() == {"et-0/0/8", "et-0/0/9"}


def test_both_switches_of_a_bond_present_one_segment():
    one, other = (
        under(rendered(compiled("junos").gscs[each]), "interfaces ae3") for each in ("leaf1", "leaf2")
    )
    assert one == other
    assert {
        "esi 00:02:02:00:00:00:01:00:00:01",
        "aggregated-ether-options lacp system-id 02:02:00:00:00:01",
        "native-vlan-id 103",
        "unit 0 family ethernet-switching vlan members [ stretched102 stretched103 ]",
    } <= set(one)


def test_a_port_with_an_address_and_tags_has_a_native_unit():
    gsc = leaf("junos")
    gsc = replace(gsc, subinterfaces=(g.Subinterface("1", 1, ("192.0.2.0/31",), 1500, "blue"),))
    lines = under(rendered(gsc), "interfaces et-0/0/0")
    assert {"native-vlan-id 2", "unit 0 vlan-id 2", "unit 1 vlan-id 1", "mtu 9022"} <= set(lines)
    assert {"unit 0 family inet mtu 9000", "unit 1 family inet mtu 1500"} <= set(lines)


def test_a_lossless_bond_or_parent_is_classified_on_all_its_units():
    gsc = leaf("junos")
    ports = tuple(replace(each, lossless=each.lag == 1 or each.name == "2") for each in gsc.ports)
    lines = under(rendered(replace(gsc, ports=ports, roce=g.Roce("roce"))), "class-of-service interfaces")
    assert [line for line in lines if " unit " in line] == [
        "ae1 unit 0 classifiers dscp roce",
        "et-0/0/1 unit * classifiers dscp roce",
    ]


def test_no_tenant_reaches_the_switchs_logins():
    gsc = borders()["leaf4"]
    lines = rendered(gsc)
    for family, inet in ((4, "inet"), (6, "inet6")):
        name = f"netwright-tenant-v{family}"
        for vrf in gsc.vrfs:
            assert f"routing-instances {vrf.name} interface lo0.{vrf.vlan}" in lines
            assert f"interfaces lo0 unit {vrf.vlan} family {inet} filter input {name}" in lines
        terms = under(lines, f"firewall family {inet} filter {name} term")
        assert terms[-1] == "otherwise then discard"
        for term in {line.split()[0] for line in terms[:-1]} - {"icmp"}:
            ports = under(terms, f"{term} from destination-port")
            assert f"{term} from tcp-established" in terms or (ports and ports[0] not in ("22", "161", "830"))


def test_a_partners_routes_are_taken_and_never_passed_on():
    gsc = borders()["leaf4"]
    lines, vnis = rendered(gsc), {vrf.name: vrf.vni.id for vrf in gsc.vrfs}
    assert (
        f"{POLICY} netwright-import-shared term targets from community [ target-shared target-red ]" in lines
    )
    assert "routing-instances blue routing-options auto-export" not in lines
    announced = under(lines, f"{POLICY} netwright-type5-shared")
    assert under(announced, "term learned from") == ["protocol bgp", f"tag {vnis['shared']}"]
    assert f"{POLICY} netwright-learn-shared term all then tag {vnis['shared']}" in lines
    reds = [each.prefix for each in (*gsc.bgp.origins, *gsc.bgp.aggregates) if each.vrf == "red"]
    assert reds
    for prefix in reds:
        assert not any(prefix in line for line in announced)
        assert any(prefix in line for line in under(lines, f"{POLICY} netwright-announce-shared"))
    assert under(lines, f"{POLICY} netwright-share-shared term not-own-v4") == [
        "from family inet",
        "from protocol [ evpn static ]",
        "then reject",
    ]


def test_a_peer_cannot_bring_a_route_target():
    lines = rendered(leaf("junos"))
    assert "policy-options community netwright-targets members target:*:*" in lines
    assert f"{POLICY} netwright-learn-blue term all then community delete netwright-targets" in lines
    chains = [line for line in under(lines, "routing-instances blue protocols bgp") if " import " in line]
    assert [line.split()[4] for line in chains] == ["netwright-learn-blue"] * 2


def test_border_options():
    lines = rendered(borders()["leaf4"])
    isp = under(lines, "routing-instances shared protocols bgp group external.isp-v4")
    assert {"local-as 64496 private no-prepend-global-as", "remove-private all"} <= set(isp)
    assert {line.split()[-1] for line in lines if "as-path-prepend" in line} == {"64496"}
    assert "policy-options community c-64496-1-2 members large:64496:1:2" in lines
    assert "routing-options graceful-restart" in lines
    groups = {line.removesuffix(" type external") for line in lines if line.endswith(" type external")}
    graceful = {each.split()[-1] for each in groups if f"{each} graceful-restart disable" not in lines}
    assert graceful == {"external.isp-v4", "external.isp-v6"}


def test_a_default_route_is_originated_without_forwarding_by_it():
    gsc = with_groups(leaf("junos"), default_originate=True)
    route = "routing-instances blue routing-options static route 0.0.0.0/0"
    assert under(rendered(gsc), route) == ["discard", "no-install", "preference 254"]
    drained = rendered(drain_switch(gsc, "drained"))
    assert not [line for line in drained if "netwright-default" in line or line.startswith(route)]


def test_an_acl_keeps_its_order_in_each_form():
    lines = under(rendered(tenant_samples.filtered(border(leaf("junos")))), "firewall family")
    assert under(lines, "inet filter acl-web-v4 term") == [
        "v4-www from destination-address 172.16.1.0/24",
        "v4-www from destination-port [ 80 8000-8080 ]",
        "v4-www from protocol tcp",
        "v4-www then accept",
        "v4-replies from protocol tcp",
        "v4-replies from tcp-established",
        "v4-replies then accept",
        "otherwise then discard",
    ]
    bridged = under(lines, "ethernet-switching filter acl-web-bridged term")
    order = ["link", "discovery", "v4-www", "v4-replies", "v6-bad", "v6-rest", "otherwise"]
    assert list(dict.fromkeys(line.split()[0] for line in bridged)) == order
    assert under(bridged, "v6-rest") == ["from ether-type ipv6", "then accept"]
    assert "v6-bad from ip-version ipv6 ip6-source-address fd00:9::/64" in bridged


def test_a_family_without_rules_is_dropped_but_for_neighbor_discovery():
    gsc = replace(with_port(leaf("junos"), "1", acl_out="none"), acls=(g.Acl("none", ()),))
    lines = rendered(gsc)
    assert "interfaces et-0/0/0 unit 0 family inet6 filter output acl-none-v6" in lines
    assert under(lines, "firewall family inet6 filter acl-none-v6 term") == [
        "discovery from icmp-type [ 133 134 135 136 ]",
        "discovery from next-header icmp6",
        "discovery then accept",
        "otherwise then discard",
    ]


@pytest.mark.parametrize("old", ["input acl-", "output acl-", "vrf-import netw", "members stretched"])
def test_the_gate_finds_a_dangling_name(old):
    text = PLATFORM.render(borders()["leaf4"])["junos.conf"]
    [error] = PLATFORM.check({"junos.conf": text.replace(old, old + "x", 1)})
    assert "is used but not defined" in error


def test_tenants_come_without_disturbing_a_leaf_or_changing_a_spine():
    bare = cloud("overlay: true\n", platform="junos")
    some = cloud(WITHOUT_BLUE, bare.allocations, platform="junos")
    every = cloud(TENANTS, some.allocations, platform="junos")
    relayed = cloud(RELAYED, every.allocations, platform="junos")
    for old, new in ((bare, some), (some, every), (every, relayed)):
        for name in ("leaf1", "leaf2", "leaf3", "leaf4"):
            assert impact(old.gscs[name], new.gscs[name]) <= Impact.HITLESS, name
        assert PLATFORM.render(old.gscs["spine1"]) == PLATFORM.render(new.gscs["spine1"])


def without_db(gsc):
    lags = tuple(replace(each, tagged=()) for each in gsc.lags)
    return replace(gsc, lags=lags, vlans=tuple(each for each in gsc.vlans if each.id != 102))


def without_shared(gsc):
    return replace(gsc, vrfs=tuple(replace(each, imports=()) for each in gsc.vrfs if each.name != "shared"))


def with_red(gsc, **fields):
    vrfs = (
        replace(each, vni=replace(each.vni, **fields)) if each.name == "red" else each for each in gsc.vrfs
    )
    return replace(gsc, vrfs=tuple(vrfs))


def without_evpn(gsc):
    return with_bgp(gsc, neighbors=tuple(replace(each, evpn=False) for each in gsc.bgp.neighbors))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (without_db, Impact.HITLESS),
        (without_shared, Impact.HITLESS),
        (tenant_samples.filtered, Impact.HITLESS),
        (lambda gsc: drain_switch(gsc, "warm"), Impact.HITLESS),
        (lambda gsc: with_groups(gsc, default_originate=True), Impact.HITLESS),
        (lambda gsc: with_groups(gsc, local_as=64999), Impact.SESSION_RESET),
        (lambda gsc: with_groups(gsc, graceful_restart=True), Impact.SESSION_RESET),
        (lambda gsc: with_port(gsc, "1", vrf="blue"), Impact.LINK_FLAP),
        (lambda gsc: with_port(gsc, "3", vlan=101), Impact.LINK_FLAP),
        (lambda gsc: with_red(gsc, id=77), Impact.LINK_FLAP),
        (lambda gsc: with_red(gsc, route_distinguisher="10.0.0.1:9"), Impact.LINK_FLAP),
    ],
)
def test_a_change_and_its_undoing_are_classed(change, expected):
    gsc = leaf("junos")
    assert impact(gsc, change(gsc)) == impact(change(gsc), gsc) == expected


def test_turning_evpn_on_resets_the_sessions():
    spine = compiled("junos").gscs["spine1"]
    assert impact(without_evpn(spine), spine) == Impact.SESSION_RESET


def unnumbered(gsc):
    return with_bgp(gsc, neighbors=tuple(replace(each, address="") for each in gsc.bgp.neighbors))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (unnumbered, "cannot be unnumbered"),
        (lambda gsc: with_port(gsc, "1", acl_in="a" * 60), "at most 64 characters"),
        (lambda gsc: with_red(gsc, import_targets=("65000:1",)), "same single route target"),
        (lambda gsc: with_groups(gsc, password="bgp-v1"), "no password for the dynamic or unnumbered"),
        (lambda gsc: with_port(gsc, "3", mtu=9200), "at most 9198"),
        (lambda gsc: with_port(gsc, "2", mtu=9200), "at most 9194"),
        (lambda gsc: replace(gsc, tunnel=replace(gsc.tunnel, source="10.9.9.9")), "first loopback"),
        (lambda gsc: replace(gsc, policies=(*gsc.policies, g.Policy("netwright-type5-red", ()))), "is taken"),
        (
            lambda gsc: replace(with_port(gsc, "3", tagged=(9,)), vlans=(*gsc.vlans, g.Vlan(9, ()))),
            "a stretched VLAN and a local one",
        ),
    ],
)
def test_what_junos_cannot_do_is_refused(change, cause):
    with pytest.raises(Unrenderable, match=cause):
        PLATFORM.render(change(leaf("junos")))


def test_a_subnet_is_not_stretched_to_another_platform():
    mixed = "overrides: {leaf3: {platform: eos}, leaf4: {platform: eos}}\n"
    network = design("evpn", mixed, platform="junos")
    with pytest.raises(IntentError) as refused:
        render_all(network.gscs, network.sources)
    first = refused.value.diagnostics[0]
    assert "junos cannot stretch VLAN 100 to leaf4, which runs eos" in first.message
    assert first.location
    assert len(render_all(design("evpn", mixed, platform="junos", bonded=False).gscs)) == 6
