"""The gate, the canonical form and the diff of EOS, Junos and NX-OS."""

from ipaddress import ip_network

import pytest
from msgspec.structs import replace

from netwright_compiler import drain
from netwright_compiler import gsc as g
from netwright_vendors.api import features, registry
from netwright_vendors.api.platform import Impact, Unrenderable
from tests.vendors import samples
from tests.vendors.frr.samples import (
    with_bgp,
    with_groups,
    with_passwords_rotated,
    with_policy,
    with_port,
    with_snippet,
)
from tests.vendors.samples import SECRETS, edited, render, resolved, text_of


@pytest.fixture(params=samples.TEXT_PLATFORMS)
def platform(request):
    return registry.platform(request.param)


@pytest.fixture
def gsc(platform):
    return samples.switch(platform.name)


def managed(gsc, **fields):
    return replace(gsc, management=replace(gsc.management, **fields))


def with_new_link(gsc):
    port = g.Port("9", 9, 100, addresses=("10.64.9.0/31",), lossless=True)
    neighbor = g.Neighbor("9", 65009, "NUMBERED", "10.64.9.1")
    return with_bgp(replace(gsc, ports=(*gsc.ports, port)), neighbors=(*gsc.bgp.neighbors, neighbor))


SNIPPET = {
    "eos": "clock timezone UTC\ninterface Ethernet1/1\n   load-interval 30\n",
    "nxos": "clock timezone UTC 0 0\ninterface Ethernet1/1\n  load-interval counter 1 30\n",
    "junos": "system { time-zone UTC; }\ninterfaces { et-0/0/0 { hold-time up 10 down 0; } }\n",
}
SECTION = {"eos": "snmp-server", "nxos": "snmp-server", "junos": "snmp"}
# The sample switch has no tenants and is no border. Each platform's own tests have switches that are.
TUNING = {"cable-headroom", "pfc-watchdog", "load-balancing"}  # of RoCE, which has tests of its own
TESTED_APART = (
    {"unmanaged", "local-as", "remove-private-as", "default-originate", "graceful-restart", "acls", "bonds"}
    | {"well-known-communities", "large-communities", "dynamic-neighbors", "subinterfaces", "evpn", "tenants"}
    | {"stretched-subnets", "trunks", "multihoming", "vrf-leaking", "vrf-sessions", "vrf-loopbacks"}
    | {"vrf-dhcp-relay", "ipv6-tunnels"}
)


def test_every_declared_feature_shows_in_the_text(platform, gsc):
    gsc = with_snippet(with_groups(samples.confederate(gsc), max_prefixes=100), SNIPPET[platform.name])
    gsc = replace(managed(gsc, vrf="oob"), static_routes=(g.StaticRoute("198.51.100.0/24", ("10.64.0.1",)),))
    apart = TESTED_APART | TUNING
    assert features.used(gsc) - apart == platform.capabilities.features - apart
    assert not platform.check(render(gsc))
    for name in features.used(gsc):
        # NX-OS has its management VRF whether or not it is asked for.
        if name in features.OPTIONAL and (platform.name, name) != ("nxos", "management-vrf"):
            remove = features.FEATURES[name].removed_from
            assert platform.canonical(render(remove(gsc))) != platform.canonical(render(gsc)), name
            assert not platform.check(render(remove(gsc))), name


def test_drained_and_bootstrap_configs_pass_the_gate(platform, gsc):
    for level in ("warm", "drained"):
        assert not platform.check(render(drain.drain_switch(gsc, level)))
        assert not platform.check(render(drain.drain_ports(gsc, ["1", "2/1"], level)))
    minimal = platform.bootstrap(gsc)
    assert not platform.check(minimal)
    assert "bgp" not in text_of(minimal)
    assert platform.keeps_management(minimal, render(gsc), "192.0.2.1")


def test_the_gate_finds_a_misspelling_in_any_line(platform, gsc):
    lines = text_of(render(gsc)).split("\n")
    for n, line in enumerate(lines):
        if line.strip():
            broken = [*lines[:n], line.replace(line.strip(), f"? {line.strip()}"), *lines[n + 1 :]]
            [error] = platform.check({platform.file: "\n".join(broken)})
            assert error.startswith(f"line {n + 1}: ")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("eos", "route-map IN-v4 in", "route-map MISSING in"),
        ("eos", "match community SERVICES", "match community MISSING"),
        ("eos", "ipv6 address prefix-list OURS", "ipv6 address prefix-list MISSING"),
        ("eos", "peer group NUMBERED-v4", "peer group MISSING"),
        ("nxos", "inherit peer NUMBERED-v4", "inherit peer MISSING"),
        ("nxos", "match as-path STRANGERS", "match as-path MISSING"),
        ("nxos", "qos input lossless", "qos input MISSING"),
        ("junos", "netwright-announce OUT ]", "netwright-announce MISSING ]"),
        ("junos", "community add c-65000-9", "community add MISSING"),
        ("junos", "STRANGERS-3 ]", "MISSING ]"),
        ("junos", "input netwright-management-v4", "input MISSING"),
        ("junos", "members vlan10", "members MISSING"),
    ],
)
def test_the_gate_finds_a_dangling_reference(name, old, new):
    [error] = registry.platform(name).check(edited(render(samples.switch(name)), old, new))
    assert "MISSING is used but not defined" in error


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("eos", "end\nreload", "is a command"),
        ("eos", "banner login\nnever closed", "never closed"),
        ("eos", "   mtu 9000", "indented"),
        ("eos", "interface Ethernet1/1\n   mtu 1600", "overrides"),
        ("eos", "interface Ethernet1/1\n   switchport", "overrides"),
        ("eos", "no ip routing", "overrides"),
        ("eos", "router bgp 1\n   timers bgp 1 3", "overrides"),
        ("eos", "alias x <secret:a>", "would not be masked"),
        ("eos", "alias x \x1b[2J", "control character"),
        ("nxos", "copy running-config startup-config", "is a command"),
        ("nxos", "interface Ethernet1/1\n  shutdown", "overrides"),
        ("nxos", "boot nxos bootflash:other.bin", "stays as each switch has it"),
        ("nxos", "route-map mine permit 10\n  match community MISSING", "not defined"),
        ("junos", "set system time-zone UTC", "with braces"),
        ("junos", "system { time-zone UTC;", "never closed"),
        ("junos", "system { time-zone UTC }", "semicolon"),
        ("junos", "} system {", "no opening one"),
        ("junos", "interfaces { et-0/0/0 { mtu 1600; } }", "overrides"),
        ("junos", "protocols { bgp { import MISSING; } }", "not defined"),
    ],
)
def test_a_bad_snippet_is_refused(name, text, cause):
    errors = registry.platform(name).check(render(with_snippet(samples.switch(name), text)))
    assert any(cause in error for error in errors), errors


def test_a_description_cannot_draw_out_a_secret(platform, gsc):
    assert platform.check(render(with_port(gsc, "1", description="<secret:bgp-v1>")))


def test_a_description_stays_text(platform, gsc):
    for words in ('say "hi"; } # {', "route-map NONE in", "my password 7 x", "import NONE;", "! snippet a"):
        config = render(with_port(gsc, "1", description=words))
        assert not platform.check(config), words
        difference = platform.diff(render(gsc), config)
        assert (difference.added, difference.removed, difference.impact) == (1, 1, Impact.HITLESS), words


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *((name, lambda gsc: with_port(gsc, "1", mtu=9300)) for name in samples.TEXT_PLATFORMS),
        *((name, lambda gsc: with_snippet(gsc, "x", "frr.conf")) for name in samples.TEXT_PLATFORMS),
        ("junos", lambda gsc: with_groups(gsc, keepalive=1)),
        ("junos", lambda gsc: managed(gsc, users=(g.User("root"),))),
        ("nxos", lambda gsc: managed(gsc, users=(g.User("ops", ssh_keys=("ssh-rsa a", "ssh-rsa b")),))),
        ("eos", lambda gsc: replace(gsc, roce=g.Roce("lossless", cnp_priority=2))),
    ],
)
def test_a_value_that_cannot_be_rendered_is_refused(name, change):
    with pytest.raises(Unrenderable):
        render(change(samples.switch(name)))


def test_junos_keeps_nested_prefixes_in_separate_terms():
    rules = (g.PrefixRule("10.1.0.0/16"), g.PrefixRule("10.0.0.0/8", (8, 32)), g.PrefixRule("11.0.0.0/8"))
    gsc = samples.switch("junos")
    gsc = replace(gsc, prefix_lists=(*gsc.prefix_lists, g.PrefixList("NESTED", rules)))
    config = render(with_policy(gsc, g.Policy("P", (g.Term("n", "permit", prefixes="NESTED"),))))
    terms = registry.platform("junos").parse(text_of(config))["policy-options"]["policy-statement P"]
    assert [list(term.get("from", ())) for term in terms.values()] == [
        ["route-filter 10.0.0.0/8 orlonger", "route-filter 11.0.0.0/8 exact"],
        ["route-filter 10.1.0.0/16 exact"],
        [],
    ]


def test_a_term_on_an_empty_list_never_applies(platform, gsc):
    gsc = replace(gsc, community_lists=(*gsc.community_lists, g.CommunityList("NONE", ())))
    never = with_policy(gsc, g.Policy("NOTHING", (g.Term("never", "permit", communities="NONE"),)))
    assert render(never) == render(gsc)


@pytest.mark.parametrize(
    ("name", "ours", "printed"),
    [
        ("eos", "hostname sw1\n", "! Time: now\r\nhostname   sw1 \r\nno aaa root\ninterface Ethernet9/1\n"),
        ("eos", "password 0 <secret:bgp-v1>", "password 7 q1w2e3r4=="),
        ("eos", "   tx-queue 3", "   uc-tx-queue 3"),
        ("eos", "timeout 0.20", "timeout 0.2"),
        ("eos", "interface Management1", "interface Management0"),
        ("eos", "speed 100g-4", "speed forced 100gfull"),
        ("eos", "maximum-paths 64", "maximum-paths 64 ecmp 64"),
        ("eos", "permit 65535:65281", "permit no-export"),
        ("eos", "peers 64086.59906\n   bgp confederation peers 64086.59907", "peers 4200000002-4200000003"),
        (
            "nxos",
            "hostname sw1\n",
            "!Time: now\nversion 10.3(4a)\nhostname sw1\nvdc sw1 id 1\n  limit-resource x\n",
        ),
        ("nxos", "password 0 <secret:bgp-v1>", "password 3 a667d47acc18ea6b"),
        ("nxos", "vlan 1,10\n", "vlan 1,10\nvlan 10\ninterface Vlan1\ninterface Ethernet1/9\n"),
        ("nxos", "  description spare\n", "  description spare\n  no switchport\n  shutdown\n"),
        ("nxos", "router bgp 4200000001", "router bgp 64086.59905"),
        ("junos", "system {\n", "## Last commit: now\nversion 23.4R2;\n/* a; { note */\nsystem {\n"),
        ("junos", '"<secret:bgp-v1>";', '"$9$abc-DEF"; ## SECRET-DATA'),
        ("junos", "then reject;", "then {\nreject;\n}"),
        ("junos", "import IN;", "import [ IN ];"),
        ("junos", "members 65535:65281", "members no-export"),
        ("junos", "[ 22 830 ]", "[ ssh 830 ]"),
        ("junos", "peer-as 4200000002", "peer-as 64086.59906"),
    ],
)
def test_a_switch_s_own_spelling_is_no_drift(name, ours, printed):
    platform, config = registry.platform(name), render(samples.confederate(samples.switch(name)))
    assert platform.canonical(edited(config, ours, printed)) == platform.canonical(config)
    assert platform.diff(edited(config, ours, printed), config).impact == Impact.NONE


def test_losing_any_line_is_a_difference(platform, gsc):
    config = render(gsc)
    version, lines = platform.canonical(config), text_of(config).split("\n")
    unnoticed = {
        line.strip()
        for n, line in enumerate(lines)
        if line.strip(" !}")
        and platform.canonical({platform.file: "\n".join(lines[:n] + lines[n + 1 :])}) == version
    }
    assert (
        unnoticed
        == {
            "eos": {"end", "! Ports that are not listed are shut."},
            "nxos": {"no system default switchport", "line console", "switchport", "shutdown", "no shutdown"}
            | {f"interface Ethernet1/{port}" for port in ("2/2", "2/3", "2/4", *range(5, 33))},
            "junos": {'encrypted-password "*";'},
        }[platform.name]
    )


def test_order_counts_where_the_switch_heeds_it(platform, gsc):
    policy = gsc.policies[0]
    swapped = with_policy(gsc, replace(policy, terms=policy.terms[::-1]))
    assert platform.diff(render(gsc), render(swapped)).impact == Impact.HITLESS
    shuffled = replace(gsc, ports=gsc.ports[::-1])
    assert platform.canonical(render(shuffled)) == platform.canonical(render(gsc))


@pytest.mark.parametrize(
    ("name", "template", "first", "second"),
    [
        (
            "eos",
            "{}\n{}\n",
            "ip as-path access-list A deny _1_ any",
            "ip as-path access-list A permit .* any",
        ),
        ("nxos", "aaa group server radius R\n  {}\n  {}\n", "server 192.0.2.1", "server 192.0.2.2"),
        (
            "junos",
            "policy-options {{ policy-statement P {{ {} {} }} }}",
            "term a { then reject; }",
            "term b { then accept; }",
        ),
        (
            "junos",
            "policy-options {{ policy-statement P {{ then {{ {} {} }} }} }}",
            "community add a;",
            "community set b;",
        ),
    ],
)
def test_lines_that_only_change_places_are_a_difference(name, template, first, second):
    platform = registry.platform(name)
    old, new = ({platform.file: template.format(*order)} for order in ((first, second), (second, first)))
    assert platform.canonical(old) != platform.canonical(new)
    assert platform.diff(old, new).added


@pytest.mark.parametrize(
    ("change", "impact"),
    [
        (lambda gsc: gsc, Impact.NONE),
        (lambda gsc: drain.drain_switch(gsc, "warm"), Impact.HITLESS),
        (lambda gsc: drain.drain_switch(gsc, "drained"), Impact.HITLESS),
        (with_new_link, Impact.HITLESS),
        (lambda gsc: managed(gsc, ntp=(), syslog=(), dns=(), allow=(), aaa=(), snmp=None), Impact.HITLESS),
        (lambda gsc: with_bgp(gsc, origins=gsc.bgp.origins[1:], aggregates=()), Impact.HITLESS),
        (lambda gsc: with_groups(gsc, keepalive=1, hold=3), Impact.SESSION_RESET),
        (with_passwords_rotated, Impact.SESSION_RESET),
        (lambda gsc: with_bgp(gsc, asn=65001), Impact.SESSION_RESET),
        (lambda gsc: with_bgp(gsc, neighbors=gsc.bgp.neighbors[1:]), Impact.SESSION_RESET),
        (lambda gsc: with_port(gsc, "1", speed=40), Impact.LINK_FLAP),
        (lambda gsc: with_port(gsc, "1", enabled=False), Impact.LINK_FLAP),
        (lambda gsc: with_snippet(gsc, "something new;"), Impact.LINK_FLAP),
    ],
)
def test_a_diff_is_classed(platform, gsc, change, impact):
    difference = platform.diff(render(gsc), render(change(gsc)))
    assert difference.impact == impact, difference.text


@pytest.mark.parametrize("members", [(4200000002,), (4200000002, 4200000003, 4200000004)])
def test_any_edit_of_a_confederations_members_resets_sessions(platform, gsc, members):
    gsc = samples.confederate(gsc)
    other = with_bgp(gsc, confederation=replace(gsc.bgp.confederation, members=members))
    for old, new in ((gsc, other), (other, gsc)):
        assert platform.diff(render(old), render(new)).impact == Impact.SESSION_RESET


def test_turning_pfc_on_for_a_live_port_is_disruptive(platform, gsc):
    lossy = with_port(gsc, "1", lossless=False)
    assert platform.diff(render(lossy), render(gsc)).impact == Impact.LINK_FLAP


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("eos", "interface defaults\n   mtu 1600"),
        ("eos", "interface Ethernet1/1-4\n   shutdown"),
        ("eos", "router bgp 4200000001\n   address-family ipv6\n      neighbor 10.64.0.1 activate"),
        ("eos", "router bgp 4200000001\n   neighbor default send-community"),
        ("eos", "interface Ethernet1/1-4\n   switchport"),
        ("eos", "interface Ethernet1/1-4\n   mtu 1500"),
        ("nxos", "interface Ethernet1/1-4\n  mtu 1500"),
        ("nxos", "interface Ethernet1/1-4\n  shutdown"),
        ("junos", "interfaces { interface-range all { member et-0/0/0; disable; } }"),
        ("junos", "interfaces { apply-groups small-frames; }"),
    ],
)
def test_a_new_section_about_live_ports_or_sessions_is_disruptive(name, text):
    gsc = samples.switch(name)
    assert registry.platform(name).diff(render(gsc), render(with_snippet(gsc, text))).impact > Impact.HITLESS


def test_a_link_drain_resets_a_session_only_on_junos(platform, gsc):
    impact = platform.diff(render(gsc), render(drain.drain_ports(gsc, ["1", "2/1"], "drained"))).impact
    assert impact == (Impact.SESSION_RESET if platform.name == "junos" else Impact.HITLESS)


def test_secrets_are_masked_and_an_edit_to_one_is_seen(platform, gsc):
    config = resolved(gsc)
    assert platform.canonical(config) == platform.canonical(render(gsc))
    assert set(platform.secret_values(config)) == set(SECRETS.values()) - {SECRETS["bgp-v2"]}
    for value in set(platform.secret_values(config)):
        changed = edited(config, value, value + "x")
        assert platform.secret_values(changed) != platform.secret_values(config)
        shown = platform.diff(config, changed).text
        assert "<secret>" in shown
        assert "planted" not in shown + platform.diff({}, config).text


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("eos", "enable password sha512 $6$planted"),
        ("eos", "ntp authentication-key 1 md5 7 planted"),
        ("eos", "snmp-server user u g v3 localized 01 auth sha planted priv aes planted2"),
        ("eos", "snmp-server host 192.0.2.1 version 2c planted"),
        ("eos", "tacacs-server key 7 planted"),
        ("eos", "snmp-server host 192.0.2.1 vrf MGMT planted"),
        ("eos", "daemon TerminAttr\n   exec /usr/bin/TerminAttr -ingestauth=key,planted -taillogs"),
        ("eos", "interface Vlan1\n   vrrp 1 peer authentication text planted"),
        ("eos", "schedule s interval 60 command copy running-config ftp://ops:planted@192.0.2.1/a"),
        ("nxos", "snmp-server mib community-map planted context c"),
        ("nxos", "interface Vlan1\n  hsrp 1\n    authentication text planted"),
        ("nxos", "scheduler job name j\n  copy running-config ftp://ops:planted@192.0.2.1/a"),
        ("junos", 'system { archival { configuration { archive-sites { "ftp://ops:planted@a/b"; } } } }'),
        ("eos", "interface Ethernet1\n   ip ospf message-digest-key 1 md5 7 planted"),
        ("nxos", "ntp authentication-key 1 md5 planted 7"),
        ("nxos", "snmp-server user u network-admin auth md5 0xplanted priv aes-128 0xplanted2 localizedkey"),
        ("nxos", 'tacacs-server key 7 "planted"'),
        ("nxos", "key chain K\n  key 1\n    key-string 7 planted"),
        ("junos", 'system { ntp { authentication-key 1 type md5 value "$9$planted"; } }'),
        ("junos", "snmp { trap-group planted { targets { 192.0.2.1; } } }"),
        ("junos", 'security { certificates { local { api { "-----BEGIN\\nplanted"; } } } }'),
    ],
)
def test_secrets_that_we_never_write_are_masked_too(name, line):
    platform = registry.platform(name)
    config = {platform.file: line + "\n"}
    assert "planted" not in platform.canonical(config) + platform.diff({}, config).text
    assert any("planted" in value for value in platform.secret_values(config))


def test_an_unmanaged_section_is_ignored_and_kept(platform, gsc):
    sections = [SECTION[platform.name]]
    running = resolved(managed(gsc, snmp=g.Snmp("bgp-v2", location="theirs")))
    new = resolved(with_port(gsc, "1", description="ours"))
    assert platform.canonical(running, sections) == platform.canonical(resolved(gsc), sections)
    assert platform.diff(running, new, sections).added == 1
    merged = platform.carry_over(running, new, sections)
    assert platform.canonical(merged, sections) == platform.canonical(new, sections)
    assert "theirs" in text_of(merged)
    assert SECRETS["bgp-v2"] in text_of(merged)
    assert "row 1" not in text_of(merged)


def test_nxos_drops_the_snmp_user_of_a_removed_login():
    platform, new = registry.platform("nxos"), render(samples.switch("nxos"))
    derived = "".join(f"snmp-server user {name} auth md5 0x1\n" for name in ("ops", "old"))
    running = {platform.file: text_of(new) + "username old password 5 $5$x\n" + derived}
    merged = text_of(platform.carry_over(running, new, ()))
    assert "snmp-server user ops" in merged
    assert "old" not in merged.split()


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({"ntp": ()}, True),
        ({"addresses": ("192.0.2.1/24", "2001:db8:ffff::1/64")}, True),
        ({"addresses": ()}, False),
        ({"addresses": ("192.0.2.99/24",)}, False),
        ({"gateways": ()}, False),
        ({"users": (g.User("other", password="login-v1"),), "aaa": ()}, False),
        ({"users": (g.User("ops"),), "aaa": ()}, False),
    ],
)
def test_dropping_the_management_path_is_seen(platform, gsc, fields, kept):
    for address in ("192.0.2.1", "sw1.example.net"):
        assert platform.keeps_management(render(gsc), render(managed(gsc, **fields)), address) == kept


def test_the_management_acl_is_read_back_unless_it_may_admit_more(platform, gsc):
    allow = {"192.0.2.0/24", "198.51.100.7/32", "::/0"}
    gsc = managed(gsc, allow=tuple(sorted(allow)))
    assert {str(ip_network(each)) for each in platform.allowed_sources(render(gsc))} == allow
    assert not platform.allowed_sources(render(managed(gsc, allow=())))
    wider = {
        "eos": "ip access-list standard netwright-management\n   5 permit 10.0.0.0 0.255.0.255",
        "nxos": "ip access-list netwright-management-v4\n  5 permit tcp 10.0.0.0/8 any eq 443",
        "junos": "firewall { family inet { filter netwright-management-v4 { term allowed { from {"
        " source-prefix-list { ops; } } } } } }",
    }
    assert not platform.allowed_sources(render(with_snippet(gsc, wider[platform.name])))
