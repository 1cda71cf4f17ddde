"""Tenants, bonds, ACLs and borders on EOS: what is refused, what reads back, and what a change disturbs."""

import functools

import pytest
from msgspec.structs import replace

from netwright_compiler import designs, drain
from netwright_compiler import gsc as g
from netwright_compiler.pipeline import compile_network
from netwright_vendors.api import features
from netwright_vendors.api.platform import Impact, Unrenderable
from netwright_vendors.api.rendering import render_all
from netwright_vendors.formats.text import tree
from netwright_vendors.platforms.eos import PLATFORM as EOS
from tests.compiler.tenancy import TENANTS, bordered, cloud
from tests.vendors.eos.samples import GUARD, LEAF, OVER_IPV6
from tests.vendors.frr.samples import with_bgp, with_port
from tests.vendors.samples import edited, render, text_of
from tests.vendors.test_text_platforms import TESTED_APART

WITHOUT_BLUE = TENANTS[: TENANTS.index("  blue:")] + TENANTS[TENANTS.index("  shared:") :]


@functools.cache
def whole():
    return cloud(platform="eos")


def lines(gsc):
    return set(tree.paths(EOS.parse(text_of(render(gsc)))))


def impact(old, new):
    return EOS.diff(render(old), render(new)).impact


def test_the_sample_has_every_feature():
    assert TESTED_APART - {"unmanaged"} <= features.used(LEAF) | features.used(OVER_IPV6)
    assert not EOS.check(render(LEAF)) and not EOS.check(render(OVER_IPV6))
    assert "interface Vxlan1 vxlan encapsulation ipv6" in lines(OVER_IPV6) - lines(LEAF)


@pytest.mark.parametrize(
    ("design", "settings"), [("evpn", {}), ("evpn", {"bonded": False}), ("rail", {"tenants": 2})]
)
def test_the_designs_render(design, settings):
    gscs = compile_network(designs.inputs(design, {**settings, "platform": "eos"})).gscs
    configs = render_all(gscs)
    tunnels = {name for name, config in configs.items() if "\ninterface Vxlan1\n" in text_of(config)}
    assert tunnels and tunnels == {name for name, gsc in gscs.items() if gsc.vrfs}


def test_every_switch_passes_the_gate_at_every_level_of_drain():
    for gsc in bordered(platform="eos").gscs.values():
        for each in (gsc, drain.drain_switch(gsc, "warm"), drain.drain_switch(gsc, "drained")):
            assert not EOS.check(render(each))


def test_no_management_service_answers_in_a_tenant():
    management = g.Management(("192.0.2.1/24",), ("192.0.2.254",), snmp=g.Snmp("snmp-v1"))
    for allow in ((), ("192.0.2.0/24",)):
        found = lines(
            replace(LEAF, management=replace(management, allow=allow), unmanaged=("management ssh mac",))
        )
        for vrf in ("red", "shared"):
            named = {
                line for line in found if line.startswith(("management", "snmp")) and vrf in line.split()
            }
            assert named == {f"management ssh vrf {vrf}", f"management ssh vrf {vrf} shutdown"}


def test_no_peer_in_a_tenant_can_bring_a_route_target():
    gsc = bordered(platform="eos").gscs["leaf4"]
    found = EOS.parse(text_of(render(gsc)))
    for start, stripped in (
        ("hosts.blue", True),
        ("external.isp", True),
        ("campus", False),
        ("upper", False),
    ):
        permits = [
            line for line in found if line.startswith(f"route-map from-{start}") and " permit " in line
        ]
        first = [line for line in permits if int(line.split()[-1]) < 60000]
        assert {"set extcommunity none" in found[line] for line in first} == {stripped}, start


def test_a_leaf_sends_only_its_own_routes_and_none_when_drained():
    def decisions(gsc):
        found = EOS.parse(text_of(render(gsc)))
        return [
            (line.split()[2], *found[line]) for line in found if line.startswith("route-map netwright-evpn")
        ]

    leaf = whole().gscs["leaf1"]
    learned = ("deny", "description learned", "match as-path netwright-evpn-learned")
    assert decisions(leaf) == [learned, ("permit", "description own"), ("deny",)]
    assert decisions(drain.drain_switch(leaf, "drained")) == [learned, ("deny", "description own"), ("deny",)]
    assert decisions(whole().gscs["spine1"]) == [("permit", "description all"), ("deny",)]
    assert impact(leaf, drain.drain_switch(leaf, "warm")) == Impact.HITLESS


def test_an_acl_with_no_rule_drops_all_but_neighbor_discovery():
    found = EOS.parse(text_of(render(replace(LEAF, acls=(g.Acl("guard", ()),)))))
    assert list(found["ip access-list guard"]) == ["10 deny ip any any"]
    assert [rule.split()[1:3] for rule in found["ipv6 access-list guard"]] == [
        *[["permit", "icmpv6"]] * 4,
        ["deny", "ipv6"],
    ]


def test_a_new_tenant_is_hitless_and_so_is_the_first():
    before = cloud(WITHOUT_BLUE, platform="eos")
    empty = cloud("overlay: true\n", platform="eos")
    for old, tenants in ((before, TENANTS), (empty, TENANTS)):
        new = cloud(tenants, old.allocations, platform="eos")
        for name, gsc in old.gscs.items():
            assert impact(gsc, new.gscs[name]) == (Impact.NONE if "spine" in name else Impact.HITLESS), name


@pytest.mark.parametrize("tenants", [WITHOUT_BLUE, "overlay: true\n"])
def test_removing_tenants_disturbs_only_the_ports_that_are_shut(tenants):
    old = whole().gscs["leaf1"]
    new = cloud(tenants, whole().allocations, platform="eos").gscs["leaf1"]
    shut = {port.name for port in new.ports if not port.enabled}
    ports = tuple(replace(port, enabled=False) if port.name in shut else port for port in old.ports)
    assert impact(old, new) == Impact.LINK_FLAP
    assert impact(replace(old, ports=ports), new) == Impact.HITLESS


def test_a_tagged_vlan_is_hitless_on_a_port_that_had_none():
    tagged = TENANTS.replace("tagged: dual1}", "tagged: [dual1, leaf1/single1]}")
    old, new = whole().gscs["leaf1"], cloud(tagged, whole().allocations, platform="eos").gscs["leaf1"]
    assert impact(old, new) == impact(new, old) == Impact.HITLESS


def test_turning_evpn_on_resets_the_sessions():
    plain = compile_network(designs.inputs("leaf-spine", {"platform": "eos"})).gscs
    overlay = compile_network(
        designs.inputs("leaf-spine", {"platform": "eos"}, extra="\noverlay: true\n")
    ).gscs
    assert {impact(gsc, overlay[name]) for name, gsc in plain.items()} == {Impact.SESSION_RESET}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("eq 443", "eq 444", Impact.HITLESS),
        ("   ip access-group guard in\n", "", Impact.HITLESS),
        ("      route-target import evpn 65000:20\n", "", Impact.HITLESS),
        ("   neighbor hosts-v4 default-originate always\n", "", Impact.HITLESS),
        ("local-as 64496", "local-as 64497", Impact.SESSION_RESET),
        ("remote-as 65100", "remote-as 65101", Impact.SESSION_RESET),
        ("rd 10.0.0.1:3000", "rd 10.0.0.1:3009", Impact.SESSION_RESET),
        ("      neighbor 198.51.100.1 peer group isp-v4\n", "", Impact.SESSION_RESET),
        ("native vlan 100", "native vlan 101", Impact.LINK_FLAP),
        ("lacp system-id 0202", "lacp system-id 0203", Impact.LINK_FLAP),
        ("mac-address 02:00", "mac-address 02:09", Impact.LINK_FLAP),
        ("   vrf red\n   ip address 172.16.4.0", "   vrf shared\n   ip address 172.16.4.0", Impact.LINK_FLAP),
    ],
)
def test_impact(old, new, expected):
    config = render(LEAF)
    assert EOS.diff(config, edited(config, old, new)).impact == expected


def test_a_bond_is_changed_hitlessly_only_while_all_its_ports_are_shut():
    def moved(gsc):
        return replace(gsc, lags=(replace(gsc.lags[0], vlan=101, tagged=()), *gsc.lags[1:]))

    shut = with_port(LEAF, "3", enabled=False)
    half = replace(shut, ports=(*shut.ports, g.Port("8", 8, 25, kind="host", lag=1)))
    assert impact(shut, moved(shut)) == Impact.HITLESS
    assert impact(half, moved(half)) == Impact.LINK_FLAP


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("eq 443", "eq https"),
        ("permit 47", "permit gre"),
        ("vxlan vlan 100 vni 11\n   vxlan vlan 101 vni 21", "vxlan vlan 100-101 vni 11,21"),
        ("route-target both 65000:11", "route-target import 65000:11\n      route-target export 65000:11"),
        ("community 65535:65281", "community no-export"),
        ("large-community 4200000001:1:2", "large-community 64086.59905:1:2"),
    ],
)
def test_other_spellings_are_the_same_version(ours, theirs):
    config = render(LEAF)
    assert EOS.canonical(edited(config, ours, theirs)) == EOS.canonical(config)


def test_reordered_rules_are_another_version():
    reordered = replace(LEAF, acls=(replace(GUARD, rules=GUARD.rules[::-1]),))
    assert EOS.canonical(render(reordered)) != EOS.canonical(render(LEAF))


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (
            "\nip large-community-list unwanted",
            "\nip large-community-list other",
            "large community list unwanted",
        ),
        ("\nlink tracking group netwright-uplinks", "\nlink tracking group other", "link tracking group"),
        ("\nvlan 101\n", "\nvlan 102\n", "the VLAN 101"),
        ("access-group guard in", "access-group other in", "the access list other"),
        ("0002:0200:0000:0700:0001", "00:02:02:00", "not valid here"),
    ],
)
def test_the_gate_finds(old, new, error):
    [found] = EOS.check(edited(render(LEAF), old, new))
    assert error in found


def with_vrf(**fields):
    return replace(LEAF, vrfs=(LEAF.vrfs[0], replace(LEAF.vrfs[1], **fields)))


@pytest.mark.parametrize(
    ("gsc", "feature", "cause"),
    [
        (replace(LEAF, unmanaged=("management ssh",)), "unmanaged", "reach its SSH server"),
        (with_vrf(name="instance"), "tenants", "reserves the VRF name"),
        (with_vrf(vlan=2000, loopbacks=("172.21.0.1/32",)), "vrf-loopbacks", "the interface Loopback1"),
        (replace(OVER_IPV6, virtual_ips=("2001:db8::9/128",)), "ipv6-tunnels", "several IPv6 addresses"),
        (replace(LEAF, lags=(replace(LEAF.lags[0], vlan=10),)), "multihoming", "only in stretched subnets"),
        (replace(LEAF, acls=(replace(GUARD, name="standard"),)), "acl", "its own use for the ACL name"),
        (replace(LEAF, acls=(g.Acl("guard", (g.AclRule("x", "deny", 4, 0),)),)), "acl", "protocol number"),
        (replace(LEAF, vlans=(*LEAF.vlans, g.Vlan(1012, ()))), "vlan", "the VLANs 1006 to 1012"),
        (with_bgp(LEAF, neighbors=(g.Neighbor("6", 1, "isp", vrf="red"),)), "vrf-sessions", "unnumbered"),
        (
            with_bgp(LEAF, listen_ranges=(g.ListenRange("172.16.4.0/24", 4200000100, "hosts", "red"),)),
            "vrf-sessions",
            "both an EVPN neighbor's",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(gsc, feature, cause):
    with pytest.raises(Unrenderable, match=cause) as caught:
        render(gsc)
    assert caught.value.feature == feature


def test_adopting_takes_no_address_from_a_tenant():
    survey = EOS.survey(render(LEAF))
    assert (survey.loopbacks, survey.gateways) == (("10.0.0.1/32",), ())
    assert survey.ports == {"Ethernet1": ("10.64.0.0/31",)}
