"""What the schema cannot show: that the tree means what the GSC says, and where each refusal points."""

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_compiler.drain import drain_switch
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.platforms.cumulus.tree import at, leaves
from tests.compiler.tenancy import ACLS, TENANTS, cloud
from tests.vendors import tenant_samples
from tests.vendors.cumulus.samples import PLATFORM, everything, gpu_leaf, leaf, switch, tree, with_roce
from tests.vendors.frr.samples import with_management, with_port
from tests.vendors.test_platforms import marked, refusal


def lines(gsc, path=""):
    """As `nv config show -o commands` has them."""
    found = leaves(at(tree(gsc), *path.split()))
    return [" ".join(keys) + ("" if value == {} else f" {value}") for keys, value in found]


@pytest.mark.parametrize("name", ["routed", "border", "bgp hosts", "drained", "spine", "gpu leaf"])
def test_nothing_is_named_that_is_not_defined(name):
    assert PLATFORM.check(PLATFORM.render(everything()[name])) == []


def test_a_switch_that_states_no_release_gets_5_15_and_a_patch_release_changes_nothing():
    assert PLATFORM.render(switch()) == PLATFORM.render(replace(switch(), release="5.15.1"))
    assert PLATFORM.bootstrap(replace(switch(), release="5.12")) != PLATFORM.bootstrap(switch())


def test_the_file_alone_keeps_the_factory_account_the_api_and_the_firewall():
    system = lines(g.Gsc("sw1", "leaf", "cumulus", switch().hardware), "system")
    assert {
        "aaa user cumulus role system-admin",
        "api state enabled",
        "control-plane acl acl-default-dos inbound",
        "control-plane acl acl-default-whitelist inbound",
        "config auto-save state disabled",
    } <= set(system)


def test_a_numbered_session_carries_only_its_own_family():
    bgp = at(tree(switch()), "vrf", "default", "router", "bgp")
    for peer, families in (
        ("10.64.0.1", {"ipv4"}),
        ("2001:db8:1::3", {"ipv6"}),
        ("swp2s0", {"ipv4", "ipv6"}),
    ):
        neighbor = bgp["neighbor"][peer]
        group = bgp["peer-group"][neighbor["peer-group"]]["address-family"]
        for each in (neighbor["address-family"], group):
            assert "ipv4-unicast" in each
            assert {name[:4] for name, family in each.items() if family["state"] == "enabled"} == families
        assert {group[f"{each}-unicast"]["policy"]["outbound"]["route-map"] for each in families} == {"OUT"}


def test_a_term_has_a_rule_for_each_family_of_its_list():
    rules = lines(switch(), "router policy route-map OUT rule")
    assert [each for each in rules if "ip-prefix-list" in each] == [
        "10 match ip-prefix-list HIDDEN-v4",
        "20 match ip-prefix-list OURS-v4",
        "21 match ip-prefix-list OURS-v6",
    ]
    assert [each.removeprefix("21 set ") for each in rules if each.startswith("21 set ")] == [
        "as-path-prepend as 4200000001",
        "community-delete-list nw-strip-65000-2",
        "community 65000:9",
        "community additive",
        "metric 5",
    ]
    assert lines(switch(), "router policy route-map NOTHING") == ["rule 10 action deny"]
    assert lines(switch(), "router policy prefix-list OURS-v6 rule 5 match") == [
        "2001:db8::/32 min-prefix-len 48",
        "2001:db8::/32 max-prefix-len 128",
    ]


def test_a_drained_leaf_withholds_its_evpn_routes_and_shuts_its_shared_bonds():
    export = "router policy route-map netwright-evpn-out rule 20"
    drained = drain_switch(leaf(), "drained")
    assert "action permit" in lines(leaf(), export)
    assert "action deny" in lines(drained, export)
    shared = next(lag.id for lag in leaf().lags if lag.segment)
    [member] = at(tree(drained), "interface", f"bond{shared}", "bond", "member")
    assert "link state down" in lines(drained, f"interface {member}")


def test_both_switches_of_a_bond_have_one_segment_and_each_bond_its_own():
    gscs = tenant_samples.compiled("cumulus").gscs
    first, second = (
        [tuple(lines(gscs[name], f"interface bond{lag.id} evpn")) for lag in gscs[name].lags if lag.segment]
        for name in ("leaf1", "leaf2")
    )
    assert sorted(first) == sorted(second)
    assert len(set(first)) == len(first) > 1


def test_tenants_reach_neither_the_logins_nor_the_tunnel():
    rules = at(tree(leaf()), "acl", "netwright-management-v4", "rule").values()
    found = [
        (*rule["action"], rule["match"]["ip"].get("dest-ip"), rule["match"]["ip"]["protocol"])
        for rule in rules
    ]
    gateways = [each for vlan in leaf().vlans for each in vlan.gateways if "." in each]
    assert {("deny", each.partition("/")[0] + "/32", "tcp") for each in gateways} <= set(found)
    assert found[-2:] == [("permit", f"{leaf().tunnel.source}/32", "udp"), ("deny", None, "udp")]
    assert "set extcommunity none" in tree(leaf())["system"]["config"]["snippet"]["frr.conf"]


def test_an_acl_ends_in_a_deny_unless_it_has_matched_everything():
    acls = tree(tenant_samples.filtered(leaf()))["acl"]
    assert [[*rule["action"]] for rule in acls["web-v4"]["rule"].values()] == [["permit"]] * 4 + [["deny"]]
    assert [[*rule["action"]] for rule in acls["web-v6"]["rule"].values()][4:] == [["deny"], ["permit"]]


def test_what_a_bond_sends_is_filtered_on_its_ports():
    gsc = everything()["routed"]
    bonded = replace(leaf(), acls=gsc.acls, lags=tuple(replace(each, acl_out="out") for each in leaf().lags))
    bound = {each.split()[0] for each in lines(bonded, "interface") if each.endswith("acl out-v4 outbound")}
    assert bound == {f"swp{port.cage}" for port in leaf().ports if port.lag}


def test_an_outward_acl_on_a_session_lets_its_replies_pass_without_a_range_of_ports():
    tenants = TENANTS.replace("hosts: node\n", "hosts: node\n        acl_out: no-telnet\n")
    gsc = cloud(tenants + ACLS, platform="cumulus").gscs["leaf1"]
    [name] = {port.acl_out for port in gsc.ports} - {""}
    first = at(tree(gsc), "acl", f"{name.replace('.', '_')}-v4", "rule", "1")
    own = {each.partition("/")[0] + "/32" for port in gsc.ports if port.acl_out for each in port.addresses}
    assert first["action"] == {"permit": {}}
    assert first["match"]["ip"]["source-ip"] in own
    assert first["match"]["ip"]["tcp"] == {
        "source-port": {"179": {}},
        "flags": {"ack": {}},
        "mask": {"ack": {}},
    }


def test_a_tenant_cannot_have_the_tunnels_address():
    gateway = next(each for each in leaf().vlans[0].gateways if "." in each).partition("/")[0]
    with pytest.raises(Unrenderable, match=f"out, as it has the tunnel's address {gateway}"):
        PLATFORM.render(replace(leaf(), tunnel=replace(leaf().tunnel, source=gateway)))


def test_shared_bonds_are_held_down_for_less_than_a_rollout_waits():
    assert "startup-delay 60" in lines(leaf(), "evpn multihoming")


def test_a_tenant_keeps_a_name_that_is_also_a_state():
    gsc = replace(with_port(switch(), "1", vrf="disabled"), release="5.14")
    assert "vrf disabled" in lines(gsc, "interface swp1 ip")


def test_the_management_acl_reads_back_as_its_prefixes():
    assert set(PLATFORM.allowed_sources(PLATFORM.render(switch()))) == set(switch().management.allow)
    assert PLATFORM.allowed_sources(PLATFORM.render(leaf())) == []


def test_roce_pauses_and_watches_only_lossless_ports():
    found = lines(gpu_leaf(load_balancing="dynamic"), "interface")
    assert [each for each in found if "qos" in each or "adaptive" in each or "breakout" in each] == [
        "swp1 link breakout 2x lanes-per-port 4",
        "swp1s0 qos pfc-watchdog state enable",
        "swp1s0 router adaptive-routing state enabled",
        "swp1s1 qos pfc profile cable-300m",
        "swp1s1 qos pfc-watchdog state enable",
        "swp1s1 router adaptive-routing state enabled",
        "swp3 link breakout 8x lanes-per-port 1",
        "swp4 link breakout disabled",
        "swp3s0 qos pfc-watchdog state enable",
        "swp5 qos pfc profile lossy",
    ]
    assert "cable-30m cable-length 30" in lines(gpu_leaf(headroom_by_cable=True), "qos pfc")
    assert "robustness 4" in lines(gpu_leaf(watchdog=g.Watchdog(detection_ms=400)), "qos pfc-watchdog")
    assert not any("watchdog" in each for each in lines(gpu_leaf(watchdog=g.Watchdog(enabled=False))))


def test_other_priorities_are_mapped_onto_the_classes_of_the_roce_mode():
    assert not {"mapping", "egress-queue-mapping"} & tree(gpu_leaf())["qos"].keys()
    found = lines(gpu_leaf(priority=2, cnp_priority=3), "qos")
    assert {
        "mapping default-global dscp 26 switch-priority 2",
        "mapping default-global dscp 48 switch-priority 3",
        "pfc default-global switch-priority 2",
        "egress-queue-mapping default-global switch-priority 2 traffic-class 3",
        "egress-queue-mapping default-global switch-priority 3 traffic-class 6",
        "egress-queue-mapping default-global switch-priority 6 traffic-class 0",
    } <= set(found)


@pytest.mark.parametrize("release", ["5.14", "5.15"])
@pytest.mark.parametrize("text", ["enabled", "on", "010", "1:2", "a: b # c", "it's {x}", "null", "Zürich 😀"])
def test_a_description_stays_text(release, text):
    gsc = replace(with_port(switch(), "1", description=text), release=release)
    assert tree(gsc)["interface"]["swp1"]["description"] == text


def test_a_description_cannot_show_a_secret():
    [fault] = PLATFORM.check(PLATFORM.render(with_port(switch(), "1", description="<secret:bgp-v1>")))
    assert "would not be masked" in fault


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (lambda: with_port(gpu_leaf(), "5", cage=4), "the next one is empty"),
        (lambda: with_roce(switch(), load_balancing="dynamic"), "only on Spectrum-4"),
        (lambda: replace(leaf(), tunnel=replace(leaf().tunnel, source="2001:db8::1")), "came with 5.16"),
        (lambda: tenant_samples.leaf("cumulus", tenant_samples.RELAYED), "DHCPv6"),
        (lambda: with_port(tenant_samples.filtered(switch()), "1", acl_out="web"), "range of ports"),
        (lambda: replace(switch(), policies=(g.Policy("a.b", ()), g.Policy("a_b", ()))), "one name"),
        (lambda: with_management(leaf(), addresses=(leaf().vlans[0].gateways[0],)), "management address"),
        (lambda: replace(leaf(), unmanaged=("system config",)), "keep tenants apart"),
    ],
)
def test_what_the_switch_cannot_do_is_refused(edit, told):
    with pytest.raises(Unrenderable, match=told):
        PLATFORM.render(edit())


def roce(profile, model="nvidia-sn5600"):
    return f"roce_profiles: {{a: {profile}}}\noverrides: {{'*': {{roce: a, hardware: {model}}}}}\n"


@pytest.mark.parametrize(
    ("extra", "shown", "told"),
    [
        ("overrides: {leaf1: {release: 5.10}}", "release: <5.10>", "5.11 to 5.18, not 5.10"),
        ("overrides: {leaf1: {release: 5.19.0}}", "release: <5.19.0>", "not 5.19.0"),
        ("overrides: {leaf1: {release: 4.4}}", "release: <4.4>", "not 4.4"),
        ("overrides: {leaf: {vlan: 3800}}", "vlan: <3800>", "3725 to 3999"),
        ("management: {users: {root: {}}}", "<root>", "account called root"),
        (roce("{load_balancing: dynamic}"), "load_balancing: <dynamic>", "runs at 100G"),
        (roce("{watchdog: {action: forward}}"), "action: <forward>", "always drops"),
        (roce("{watchdog: {detection_ms: 250}}"), "detection_ms: <250>", "every 100 ms"),
        (roce("{headroom_kb: 900}"), "roce: <a>", "cannot render roce-headroom"),
    ],
)
def test_a_refusal_marks_its_line(extra, shown, told):
    diagnostic = refusal({"platform": "cumulus"}, extra).diagnostics[0]
    assert shown in marked(diagnostic)
    assert told in diagnostic.message
