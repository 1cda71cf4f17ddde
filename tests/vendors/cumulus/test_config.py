"""The canonical form, the diff and its classes, snippets and unmanaged sections."""

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_compiler.drain import drain_ports, drain_switch
from netwright_vendors.api.platform import Impact, Unrenderable
from netwright_vendors.platforms.cumulus import notation
from netwright_vendors.platforms.cumulus.tree import at, merged, unfolded
from tests.vendors import samples, tenant_samples
from tests.vendors.cumulus.samples import PLATFORM, config_of, gpu_leaf, leaf, switch, tree, with_roce
from tests.vendors.frr.samples import (
    with_bgp,
    with_groups,
    with_management,
    with_passwords_rotated,
    with_policy,
    with_port,
    with_snippet,
)

HITLESS, RESET, FLAP = Impact.HITLESS, Impact.SESSION_RESET, Impact.LINK_FLAP


def impact(old, new):
    return PLATFORM.diff(PLATFORM.render(old), PLATFORM.render(new)).impact


def with_link(gsc):
    port = g.Port("9/1", 9, 50, 1, 2, addresses=("10.64.0.8/31",))
    neighbor = g.Neighbor("9/1", 65009, "PLAIN", "10.64.0.9")
    return with_bgp(replace(gsc, ports=(*gsc.ports, port)), neighbors=(*gsc.bgp.neighbors, neighbor))


@pytest.mark.parametrize(
    ("parent", "key", "keys"),
    [
        ("interface", "swp1-3,7,bond1,2", "swp1 swp2 swp3 swp7 bond1 bond2"),
        ("interface", "eth0,lo,swp1s0-1,swp2.10-11", "eth0 lo swp1s0 swp1s1 swp2.10 swp2.11"),
        ("vlan", "10,20-21", "10 20 21"),
        ("interface", "bond-a", "bond-a"),
        ("dest-port", "80-81", "80-81"),
        ("vlan", "1-999999", "1-999999"),
    ],
)
def test_ranges_unfold(parent, key, keys):
    assert unfolded(parent, key) == keys.split()


def test_the_spelling_of_the_file_does_not_count():
    port = "{type: swp, link: {mtu: 9000}}"
    ours = f"interface: {{swp1: {port}, swp2: {port}}}\nevpn: {{enable: 'on'}}"
    theirs = (
        "\ufeff- header:\r\n    model: VX\r\n- set:\r\n    acl: {}\r\n    evpn:\r\n      enable: on  # so\r\n"
        "    interface:\r\n      swp1-2:\r\n        link:\r\n          mtu: 9000\r\n"
    )
    assert PLATFORM.canonical({"startup.yaml": ours}) == PLATFORM.canonical({"startup.yaml": theirs}) != ""


@pytest.mark.parametrize(
    "text", ["a\nb\n", " a\n", "a\n\n", "a\tb", "\x85\u2028", "", "~", "-", "1e3", "0x10", "1.0"]
)
def test_any_text_survives_being_written_and_read(text):
    content = {"system": {"message": {"pre-login": text, text: 7}}}
    assert notation.read(config_of(content)["startup.yaml"]).tree == content


def test_secrets_are_masked_and_only_those_of_one_form_are_compared():
    named, clear = PLATFORM.render(switch()), samples.resolved(switch())
    encrypted = {"startup.yaml": clear["startup.yaml"].replace("planted-Secret-", "$nvsec$0")}
    assert PLATFORM.canonical(named) == PLATFORM.canonical(clear) == PLATFORM.canonical(encrypted)
    assert "planted" not in PLATFORM.canonical(clear)
    assert set(PLATFORM.secret_values(clear)) == set(samples.SECRETS.values()) - {samples.SECRETS["bgp-v2"]}
    assert PLATFORM.diff(clear, encrypted).impact == PLATFORM.diff(named, clear).impact == Impact.NONE


CHANGES = {
    "description": (lambda gsc: with_port(gsc, "1", description="new"), HITLESS, HITLESS),
    "policy": (lambda gsc: with_policy(gsc, g.Policy("IN", (g.Term("all", "permit"),))), HITLESS, HITLESS),
    "warm": (lambda gsc: drain_switch(gsc, "warm"), HITLESS, HITLESS),
    "drained link": (lambda gsc: drain_ports(gsc, {"1"}, "drained"), HITLESS, HITLESS),
    "services": (lambda gsc: with_management(gsc, ntp=(), allow=(), snmp=None, users=()), HITLESS, HITLESS),
    "acl": (lambda gsc: tenant_samples.filtered(gsc), HITLESS, HITLESS),
    "ecn": (lambda gsc: with_roce(gsc, ecn_min_kb=200), HITLESS, HITLESS),
    "watchdog": (lambda gsc: with_roce(gsc, watchdog=g.Watchdog(enabled=False)), HITLESS, HITLESS),
    "new link": (with_link, HITLESS, FLAP),
    "opened port": (lambda gsc: with_port(gsc, "4", enabled=True, speed=40, vlan=10), HITLESS, FLAP),
    "virtual address": (lambda gsc: replace(gsc, virtual_ips=()), FLAP, HITLESS),
    "timers": (lambda gsc: with_groups(gsc, hold=30), RESET, RESET),
    "password": (with_passwords_rotated, RESET, RESET),
    "as number": (lambda gsc: with_bgp(gsc, asn=65001), RESET, RESET),
    "bfd": (lambda gsc: with_groups(gsc, bfd=None), RESET, RESET),
    "session": (lambda gsc: with_bgp(gsc, neighbors=gsc.bgp.neighbors[1:]), RESET, HITLESS),
    "evpn": (
        lambda g: with_bgp(g, neighbors=tuple(replace(n, evpn=True) for n in g.bgp.neighbors)),
        RESET,
        RESET,
    ),
    "mtu": (lambda gsc: with_port(gsc, "1", mtu=1500), FLAP, FLAP),
    "breakout": (lambda gsc: with_port(gsc, "2/1", split=2), FLAP, FLAP),
    "bonded port": (lambda gsc: replace(with_port(gsc, "2/1", lag=1), lags=(g.Lag(1),)), FLAP, FLAP),
    "roce": (lambda gsc: replace(gsc, roce=None), FLAP, FLAP),
    "unknown": (lambda gsc: with_snippet(gsc, "router: {ospf: {router-id: 10.0.0.1}}"), FLAP, FLAP),
    "frr text": (
        lambda gsc: with_snippet(gsc, "system: {config: {snippet: {frr.conf: ip protocol}}}"),
        FLAP,
        FLAP,
    ),
    "profile": (
        lambda g: with_snippet(g, "system: {forwarding: {profile: l2-heavy}}"),
        Impact.RELOAD,
        Impact.RELOAD,
    ),
}


@pytest.mark.parametrize("release", ["5.14", "5.15"])
@pytest.mark.parametrize("name", CHANGES)
def test_each_change_has_its_class_in_both_directions(name, release):
    old, (edit, there, back) = replace(switch(), release=release), CHANGES[name]
    assert (impact(old, edit(old)), impact(edit(old), old)) == (there, back)


@pytest.mark.parametrize(
    "before", [tenant_samples.WITHOUT_BLUE, "overlay: true\n"], ids=["another", "the first"]
)
def test_tenants_come_without_a_loss_and_go_so_once_their_ports_are_shut(before):
    old, new, shut = tenant_samples.grown("cumulus", before)
    assert (impact(old, new), impact(shut, old), impact(new, old)) == (HITLESS, HITLESS, FLAP)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("tagged", HITLESS), ("other acl", HITLESS), ("moved", FLAP), ("vni", FLAP), ("source", FLAP)],
)
def test_a_change_to_tenants_has_its_class(name, wanted):
    assert impact(*tenant_samples.changed("cumulus", name)) == wanted


@pytest.mark.parametrize(("release", "wanted"), [("5.12", Impact.RELOAD), ("5.13", FLAP)])
def test_adaptive_routing_restarts_the_chip_before_5_13(release, wanted):
    old = replace(gpu_leaf(), release=release)
    assert impact(old, with_roce(old, load_balancing="dynamic")) == wanted


def test_multihoming_restarts_the_first_spectrum_chip():
    for chip, restarts in (("spectrum", True), ("spectrum-2", False)):
        paired = replace(leaf(), hardware=replace(leaf().hardware, chip=chip))
        single = replace(paired, tunnel=replace(paired.tunnel, paired=False), lags=())
        assert (impact(single, paired) == Impact.RELOAD) == restarts


@pytest.mark.parametrize(
    "text",
    [
        "service: {ptp: {1: {state: enabled}}}",
        "service: {ptp: {1: {enable: on}}}",
        "system: {global: {reserved: {vlan: {internal: {range: 4064-4094}}}}}",
        "system: {config: {snippet: {switchd.conf: route.table = 254}}}",
        "system: {config: {snippet: {traffic.conf: resilient_hash_enable = TRUE}}}",
    ],
)
def test_a_snippet_that_restarts_switchd_is_a_reload(text):
    new = with_snippet(switch(), text)
    assert impact(switch(), new) == impact(new, switch()) == Impact.RELOAD


def test_turning_snmp_off_restarts_an_frr_that_answers_it():
    old = with_snippet(switch(), "system: {config: {snippet: {frr.conf: agentx}}}")
    assert impact(old, with_management(old, snmp=None)) == RESET


def test_a_snippet_is_merged_in_either_form():
    bare = "interface:\n  swp1-2:\n    storm-control: {broadcast: 400}\n"
    for text in (bare, "- set:\n" + "".join(f"    {line}\n" for line in bare.splitlines())):
        port = tree(with_snippet(switch(), text))["interface"]["swp1"]
        assert (port["storm-control"], port["link"]["mtu"]) == ({"broadcast": 400}, 9100)


def test_text_for_frr_follows_our_own_and_its_secrets_are_masked():
    text = "system:\n  config:\n    snippet:\n      frr.conf: |\n"
    text += "        router bgp 1\n         neighbor a password <secret:bgp-v1>\n"
    gsc = with_snippet(leaf(), text)
    assert at(tree(gsc), "system", "config", "snippet")["frr.conf"].startswith("route-map nw-own-routes")
    assert PLATFORM.check(PLATFORM.render(gsc)) == []
    assert PLATFORM.canonical(samples.resolved(gsc)) == PLATFORM.canonical(PLATFORM.render(gsc))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("nv set system message pre-login hi", "holds commands"),
        ("system: {message: [", "not YAML"),
        ("just words", "not a tree"),
        ("- unset: {system: {}}", "`unset`"),
        ("system: {cli: {}}\nsystem: {log: {}}", "given twice"),
        ("system: &a {cli: *a}", "alias"),
        ("hostname: x", "no section `hostname`"),
        ("interface: {swp1: {link: {mtu: 1500}}}", "`interface swp1 link mtu` overrides"),
        ("interface: {swp1: {link: {state: {down: }}}}", "overrides"),
        ("interface: {swp1: {link: up}}", "overrides"),
        ("system: {api: {state: disabled}}", "`system api` belongs to"),
        ("system: {config: {auto-save: {state: enabled}}}", "belongs to"),
    ],
)
def test_a_bad_snippet_is_refused(text, told):
    with pytest.raises(Unrenderable, match=told):
        PLATFORM.render(with_snippet(switch(), text))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("interface: {swp1: {acl: {mine: {inbound: {}}}}}", "the acl mine is not defined"),
        ("vrf: {default: {router: {bgp: {neighbor: {swp9: {peer-group: x}}}}}}", "peer-group x is not"),
        (
            "router: {policy: {route-map: {a: {rule: {1: {match: {ip-prefix-list: b}}}}}}}",
            "prefix-list b is not",
        ),
        ("system: {message: {pre-login: '<secret:a>'}}", "would not be masked"),
    ],
)
def test_the_check_finds_what_a_snippet_leaves_dangling(text, told):
    [fault] = PLATFORM.check(PLATFORM.render(with_snippet(switch(), text)))
    assert told in fault


def test_unmanaged_sections_stay_as_the_switch_has_them():
    unmanaged = ("system ntp", "interface * sflow", "interface swp20-21")
    new = PLATFORM.render(replace(switch(), unmanaged=unmanaged))
    sampled = {"sflow": {"state": "enabled"}}
    theirs = {
        "system": {"ntp": {"dhcp": "enabled"}},
        "interface": dict.fromkeys(["swp1", "swp21", "swp30"], sampled),
    }
    running = config_of(merged(tree(switch()), theirs))
    carried = PLATFORM.carry_over(running, new, unmanaged)
    kept = notation.read(carried["startup.yaml"]).tree
    assert kept["system"]["ntp"]["dhcp"] == "enabled"
    assert [name for name, each in kept["interface"].items() if "sflow" in each] == ["swp1", "swp21"]
    assert PLATFORM.canonical(carried, unmanaged) == PLATFORM.canonical(new, unmanaged)
    assert PLATFORM.canonical(carried) != PLATFORM.canonical(new)


@pytest.mark.parametrize("release", ["5.14", "5.15"])
def test_losing_the_management_address_or_its_gateway_is_seen(release):
    def keeps(old, new, address="192.0.2.1"):
        configs = (
            PLATFORM.render(replace(with_management(switch(), **each), release=release))
            for each in (old, new)
        )
        return PLATFORM.keeps_management(*configs, address)

    leased = {"addresses": (), "gateways": ()}
    assert keeps({}, {"ntp": ()})
    assert keeps(leased, {})
    assert not keeps(leased, {}, "192.0.2.77")
    for loss in ({"addresses": ("192.0.2.9/24",)}, {"gateways": ()}, leased):
        assert not keeps({}, loss)
        assert not keeps({}, loss, "sw1.example.net")


def test_a_gateway_of_the_other_family_does_not_keep_the_way_in():
    both = with_management(
        switch(), addresses=("192.0.2.1/24", "2001:db8::1/64"), gateways=("192.0.2.254", "2001:db8::fe")
    )
    configs = PLATFORM.render(both), PLATFORM.render(with_management(both, gateways=("2001:db8::fe",)))
    assert not PLATFORM.keeps_management(*configs, "192.0.2.1")
    assert PLATFORM.keeps_management(*configs, "2001:db8::1")
