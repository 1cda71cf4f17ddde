"""What one intent means on EOS and Junos: shut ports, the management routes, and the values that stop."""

import json
import os
import re
import subprocess
import sys
from ipaddress import ip_address, ip_interface, ip_network
from pathlib import Path

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler import gsc as g
from netwright_compiler.pipeline import compile_network
from netwright_vendors.api import features, registry
from netwright_vendors.api.platform import Impact, Unrenderable
from netwright_vendors.formats.text.tree import paths
from tests.vendors import samples
from tests.vendors.frr.samples import with_bgp, with_groups, with_policy, with_port, with_snippet
from tests.vendors.samples import edited, render, text_of
from tests.vendors.test_platforms import SMALL, marked, refusal
from tests.vendors.test_text_platforms import managed, with_new_link

RELEASE = "4200d0c"  # 0.1.0


@pytest.fixture(params=("eos", "junos"))
def platform(request):
    return registry.platform(request.param)


@pytest.fixture
def gsc(platform):
    """With a gateway, and no VRF in the intent."""
    return managed(samples.switch(platform.name), vrf="")


def lines(gsc):
    return set(paths(registry.platform(gsc.platform).parse(text_of(render(gsc)))))


def shut(gsc):
    """The ports that the switch's config shuts, by their names in the GSC."""
    platform = registry.platform(gsc.platform)
    ports = [g.Port(str(cage), cage, 100) for cage in range(1, 33) if cage != 2]
    ports += [g.Port(f"2/{lane}", 2, 25, lane, 4) for lane in range(1, 5)]
    names = {platform.port_name(gsc.hardware, port): port.name for port in ports}
    assert not platform.check(render(gsc))
    return {names[port] for port in platform.shut_ports(render(gsc), names, gsc.unmanaged)}


UNUSED = {"2/2", "2/3", "2/4", *map(str, range(4, 33))}


def test_unused_cages_and_lanes_are_shut(platform, gsc):
    assert shut(gsc) == UNUSED
    assert not re.search("shutdown|disable", text_of(platform.bootstrap(gsc)).replace("no shutdown", ""))


def test_an_unused_first_lane_still_breaks_an_eos_cage_out():
    gsc = with_bgp(with_port(samples.switch("eos"), "2/1", lane=3), neighbors=())
    assert {"interface Ethernet2/1 speed 25g", "interface Ethernet2/1 shutdown"} <= lines(gsc)


@pytest.mark.parametrize(
    ("name", "snippet", "unmanaged", "left"),
    [
        ("eos", "", "interface Ethernet9/1", {"9"}),
        ("eos", "", "interface Ethernet9/3", {"9"}),
        ("eos", "", "interface Ethernet2/3 description", {"2/3"}),
        ("eos", "", "interface * sflow", set()),
        ("eos", "", "interface * description", set()),
        ("eos", "", "interface * shutdown", UNUSED),
        ("eos", "", "interface", UNUSED),
        ("eos", "interface Ethernet9/1\n   no shutdown\n   description to Ethernet7/1", "", {"9"}),
        ("eos", "interface Et9/1-11/1,13-14/1\n   load-interval 5", "", {"9", "10", "11", "13", "14"}),
        ("eos", "interface Ethernet9/1-4\n   load-interval 5", "", {"9"}),
        ("eos", "interface Ethernet9/1.100\n   encapsulation dot1q vlan 100", "", {"9"}),
        ("eos", "monitor session 1 destination Ethernet9/1", "", {"9"}),
        ("junos", "", "interfaces et-0/0/8", {"9"}),
        ("junos", "", "interfaces et-0/0/8:1", {"9"}),
        ("junos", "", "interfaces et-0/0/1:2", {"2/3"}),
        ("junos", "", "interfaces * description", set()),
        ("junos", "", "interfaces *", UNUSED),
        ("junos", 'interfaces { et-0/0/8 { description "to et-0/0/6"; } }', "", {"9"}),
        ("junos", "interfaces { interface-range r { member-range et-0/0/8 to et-0/0/9; } }", "", {"9", "10"}),
        ("junos", 'interfaces { interface-range r { member "et-0/0/[8-9,12]"; } }', "", {"9", "10", "13"}),
        ("junos", "interfaces { interface-range r { member et-0/0/[8-9]; } }", "", {"9", "10"}),
        ("junos", "groups { g { interfaces { <et-*> { hold-time up 1 down 0; } } } }", "", set()),
    ],
)
def test_a_port_that_the_operator_names_is_left_alone(name, snippet, unmanaged, left):
    gsc = replace(samples.switch(name), unmanaged=(unmanaged,) if unmanaged else ())
    assert shut(with_snippet(gsc, snippet) if snippet else gsc) == UNUSED - left


def test_shutting_a_port_disturbs_only_one_that_was_in_use(platform, gsc):
    before, after = render(gsc), render(with_new_link(gsc))
    assert platform.diff(before, after).impact == Impact.HITLESS
    assert platform.diff(after, before).impact == Impact.LINK_FLAP


@pytest.mark.parametrize("unmanaged", [(), ("interface Ethernet34",), ("interface * description",)])
def test_eos_shuts_the_ports_that_only_the_switch_knows(unmanaged):
    platform, new = registry.platform("eos"), render(replace(samples.switch("eos"), unmanaged=unmanaged))
    present = ["Ethernet1/1", "Ethernet1/2", "Ethernet9/2", "Ethernet33", "Ethernet34", "Management1"]
    running = {platform.file: "".join(f"interface {port}\n" for port in present)}
    expected = {"Ethernet9/2", "Ethernet33", "Ethernet34"} - {entry.split()[1] for entry in unmanaged}
    assert platform.shut_ports(new, present, unmanaged) == expected
    for _ in range(2):  # The second change starts from what the first one left.
        running = platform.carry_over(running, new, unmanaged)
        assert platform.shut_ports(running, present, ()) == expected
        assert platform.canonical(running, unmanaged) == platform.canonical(new, unmanaged)
    assert not platform.shut_ports(platform.bootstrap(samples.switch("eos")), present, ())


def test_junos_counts_the_lanes_of_a_cage_that_it_disables():
    present = ["et-0/0/0", "et-0/0/8:1", "xe-0/0/9:0", "et-0/0/32"]
    shut = registry.platform("junos").shut_ports(render(samples.switch("junos")), present, ())
    assert shut == {"et-0/0/8:1", "xe-0/0/9:0"}


def tables(gsc):
    """The management port's table and the main one, each with BGP's default routes if it is the main one."""
    found = lines(gsc)
    if gsc.platform == "eos":
        vrf = next((line.split()[-1] for line in found if line.startswith("interface Management1 vrf ")), "")
        pattern = r"ip(?:v6)? route (?:vrf (\S+) )?(\S+) (\S+)(?: (\d+))?"
        static = [each.groups("") for line in found if (each := re.fullmatch(pattern, line))]
        bgp, usual = 200, 1
    else:
        vrf = "mgmt_junos" * ("system management-instance" in found)
        pattern = (
            r"(?:routing-instances (\S+) )?routing-options (?:rib \S+ )?static route (\S+) next-hop (\S+)"
        )
        static = [
            (*each.groups(""), "".join(re.findall(rf"route {each[2]} preference (\d+)", "\n".join(found))))
            for line in found
            if (each := re.fullmatch(pattern, line))
        ]
        bgp, usual = 170, 5
    routes = {"": [(ip_network(default), bgp, "fabric") for default in ("0.0.0.0/0", "::/0")]}
    for table, prefix, hop, distance in static:
        routes.setdefault(table, []).append((ip_network(prefix), int(distance or usual), hop))
    routes[vrf] += [(ip_interface(each).network, 0, "on link") for each in gsc.management.addresses]
    return routes[vrf], routes[""]


def next_hop(table, address):
    fitting = [route for route in table if ip_address(address) in route[0]]
    return min(fitting, key=lambda route: (-route[0].prefixlen, route[1]))[2]


def far_away(gsc):
    return managed(
        gsc,
        addresses=("192.0.2.1/24", "2001:db8:ffff::1/64"),
        gateways=("192.0.2.254", "2001:db8:ffff::fe"),
        aaa=(g.AaaServer("tacacs", "203.0.113.49", "tacacs-v1"),),
        ntp=("203.0.113.123", "time.example.net"),
    )


def test_the_gateway_serves_management_and_bgp_serves_the_rest(gsc):
    gsc = managed(far_away(gsc), allow=())
    management, main = tables(gsc)
    for peer in ("198.51.100.7", "203.0.113.49", "203.0.113.123"):  # the controller, AAA and NTP
        assert (next_hop(management, peer), next_hop(main, peer)) == ("192.0.2.254", "fabric")
    assert (next_hop(management, "2001:db8:c::7"), next_hop(main, "2001:db8:c::7")) == (
        "2001:db8:ffff::fe",
        "fabric",
    )
    for server in ("203.0.113.49", "203.0.113.123"):
        assert any(server in line and re.search("vrf MGMT|mgmt_junos", line) for line in lines(gsc))


@pytest.mark.parametrize(
    ("name", "snippet", "unmanaged", "moves"),
    [
        ("eos", "", "tacacs-server", False),
        ("eos", "", "interface Management0", False),
        ("eos", "", "interface * sflow", True),
        ("eos", "logging host 203.0.113.14", "", False),
        ("eos", "ip route 203.0.113.128/25 192.0.2.254", "", False),
        ("eos", "daemon TerminAttr\n   exec /usr/bin/TerminAttr -cvvrf=MGMT", "", True),
        ("eos", "logging buffered 1000", "", True),
        ("junos", "", "snmp", False),
        ("junos", "", "system time-zone", True),
        ("junos", "system { syslog { host 203.0.113.14 { any any; } } }", "", False),
        ("junos", "system { ntp { server 203.0.113.9 routing-instance mgmt_junos; } }", "", True),
    ],
)
def test_the_port_stays_with_the_operators_own_services(name, snippet, unmanaged, moves):
    gsc = replace(
        far_away(managed(samples.switch(name), vrf="")), unmanaged=(unmanaged,) if unmanaged else ()
    )
    gsc = with_snippet(gsc, snippet) if snippet else gsc
    assert not registry.platform(name).check(render(gsc))
    management, main = tables(gsc)
    assert (management is not main) == moves
    assert next_hop(main, "198.18.0.1") == "fabric"
    for peer in ("198.51.100.7", "203.0.113.49", "203.0.113.123"):
        assert next_hop(management, peer) == "192.0.2.254"


def test_the_acl_guards_eos_in_both_vrfs():
    found = lines(managed(samples.switch("eos"), vrf=""))
    for vrf, place in (("MGMT", " vrf MGMT"), ("default", "")):
        assert f"management api http-commands vrf {vrf} ip access-group netwright-management" in found
        assert f"snmp-server ipv4 access-list netwright-management{place}" in found


def test_an_ipv6_vlan_advertises_and_points_to_dhcp_only_with_a_relay(platform, gsc):
    def flags(gsc):
        return sum(bool(re.search("managed-config|other-(stateful-)?config", line)) for line in lines(gsc))

    plain = replace(gsc, vlans=(replace(gsc.vlans[0], dhcp_relays=("192.0.2.67",)),))
    assert (flags(gsc), flags(plain)) == (2, 0)
    assert platform.diff(render(plain), render(gsc)).impact == Impact.HITLESS
    if platform.name == "junos":
        assert "protocols router-advertisement interface irb.10 prefix 2001:db8:100:1::/64" in lines(plain)


def test_pfc_has_a_watchdog(gsc):
    assert any("watchdog" in line for line in lines(gsc))
    assert not any("watchdog" in line for line in lines(features.FEATURES["roce"].removed_from(gsc)))


def test_a_snippet_may_tune_the_eos_watchdog():
    own = "priority-flow-control pause watchdog default timeout 1"
    found = lines(with_snippet(samples.switch("eos"), own))
    assert {line for line in found if "watchdog default timeout" in line} == {own}
    assert "priority-flow-control pause watchdog action drop" in found


@pytest.mark.parametrize(
    ("model", "snippet", "guarantees"),
    [
        ("generic", "", {"percent 1"}),
        ("arista-7060cx-32s", "", {"percent 1"}),
        ("arista-7280cr3-32p4", "", set()),
        ("generic", "qos profile lossless\n   tx-queue 3\n      bandwidth guaranteed 100", {"100"}),
    ],
)
def test_the_watched_eos_queue_has_guaranteed_bandwidth(model, snippet, guarantees):
    gsc = samples.switch("eos")
    found = lines(with_snippet(replace(gsc, hardware=replace(gsc.hardware, model=model)), snippet))
    assert {line.partition("queue 3 bandwidth guaranteed ")[2] for line in found} - {""} == guarantees


def test_a_tomahawk_model_gets_unicast_queues():
    gsc = samples.switch("eos")
    tomahawk = replace(gsc, hardware=replace(gsc.hardware, model="arista-7060cx-32s"))
    assert "qos profile lossless uc-tx-queue 3" in lines(tomahawk) - lines(gsc)


def test_junos_names_no_code_for_fast_lanes():
    gsc = with_port(samples.switch("junos"), "1", speed=400)
    assert not any("et-0/0/0 ether-options" in line for line in lines(gsc))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Et1-2", "Ethernet1 Ethernet2"),
        ("Et1/1-2,3/1", "Ethernet1/1 Ethernet1/2 Et3/1"),
        ("Et1/1-3/1", "Ethernet1/1 Ethernet2/1 Ethernet3/1"),
        ("Et1-2/1,Et7/3", "Ethernet1/1 Ethernet2/1 Ethernet7/3"),
    ],
)
def test_eos_interface_neighbors_have_one_form(first, second):
    def form(ports):
        sessions = "".join(f"   neighbor interface {port} peer-group A\n" for port in ports.split())
        return registry.platform("eos").canonical({"eos.cfg": f"router bgp 1\n{sessions}"})

    assert form(first) == form(second) != form(second.rpartition(" ")[0])


@pytest.mark.parametrize("words", ["my secret {}", "snmp community {}", "key 7 {}", "ftp://a:{}@b"])
def test_free_text_holds_no_secret(platform, gsc, words):
    def described(word):
        text = words.format(word)
        return render(managed(with_port(gsc, "1", description=text), snmp=g.Snmp("snmp-v1", text, text)))

    assert platform.secret_values(described("one")) == platform.secret_values(render(gsc))
    assert platform.canonical(described("one")).count(words.format("one")) == 3


def test_a_junos_policy_or_user_may_be_called_secret():
    platform, gsc = registry.platform("junos"), samples.switch("junos")
    named = with_policy(gsc, replace(gsc.policies[0], name="secret"))
    named = managed(named, users=(*gsc.management.users, g.User("secret")))
    assert platform.secret_values(render(named)) == platform.secret_values(render(gsc))


def relays(gsc, count):
    servers = tuple(f"192.0.2.{n + 10}" for n in range(count))
    return replace(gsc, vlans=(replace(gsc.vlans[0], dhcp_relays=servers),))


@pytest.mark.parametrize(
    ("name", "change", "last", "beyond"),
    [
        ("eos", lambda gsc, n: with_groups(gsc, bfd=g.Bfd(n, 3)), 50, 49),
        ("eos", lambda gsc, n: with_groups(gsc, bfd=g.Bfd(300, n)), 3, 2),
        ("eos", lambda gsc, n: with_groups(gsc, bfd=g.Bfd(300, n)), 50, 51),
        ("eos", lambda gsc, n: with_bgp(gsc, max_paths=n), 600, 601),
        ("eos", lambda gsc, n: replace(gsc, roce=g.Roce("r", ecn_min_kb=n)), 1, 0),
        ("eos", lambda gsc, n: replace(gsc, roce=g.Roce("r", ecn_max_kb=n)), 256_000, 256_001),
        ("eos", lambda gsc, n: managed(gsc, dns=tuple(f"192.0.2.{i + 5}" for i in range(n))), 3, 4),
        ("eos", lambda gsc, name: managed(gsc, vrf=name), "oob", "default"),
        ("eos", lambda gsc, name: managed(gsc, users=(g.User(name),)), "admin", "root"),
        ("eos", lambda gsc, n: with_policy(gsc, g.Policy("P", (g.Term("t", "deny"),) * n)), 5535, 5536),
        ("eos", relays, 16, 17),
        ("junos", relays, 32, 33),
        ("junos", lambda gsc, n: with_port(gsc, "1", speed=n), 800, 1600),
        ("junos", lambda gsc, n: with_port(gsc, "2/1", split=n), 8, 16),
        *((name, lambda gsc, n: with_port(gsc, "1", speed=n), 40, 30) for name in ("eos", "junos")),
        *(
            (name, lambda gsc, n: with_port(gsc, "1", speed=n, fec="fc"), 50, 100)
            for name in ("eos", "junos")
        ),
    ],
)
def test_a_range_is_taken_up_to_its_end(name, change, last, beyond):
    assert not registry.platform(name).check(render(change(samples.switch(name), last)))
    with pytest.raises(Unrenderable):
        render(change(samples.switch(name), beyond))


@pytest.mark.parametrize(
    ("intent", "shown"),
    [
        ("routing: {bfd: {multiplier: 2}}", "multiplier: <2>"),
        ("routing: {max_paths: 1000}", "max_paths: <1000>"),
        ("overrides: {leaf: {vlan: 1006}}", "vlan: <1006>"),
        ("management: {users: {root: {}}}", "<root>"),
        ("management: {vrf: default}", "vrf: <default>"),
        ("roce_profiles: {a: {ecn_min_kb: 0}}\noverrides: {'*': {roce: a}}", "ecn_min_kb: <0>"),
    ],
)
def test_an_eos_refusal_marks_the_value(intent, shown):
    assert shown in marked(refusal({}, f"\n{intent}\n", platform="eos").diagnostics[0])


RENDER = """
import json, sys
from netwright_compiler import gsc
from netwright_vendors import registry
assert registry.__file__.startswith(sys.argv[1])
switches = [gsc.decode(line) for line in sys.stdin.buffer]
json.dump([registry.platform(each.platform).render(each) for each in switches], sys.stdout)
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Renders GSCs with the platforms of release 0.1.0, which it takes from the repository's history."""
    folder = tmp_path_factory.mktemp("release")
    root = Path(__file__).parents[2]
    for package in ("compiler", "vendors"):
        archive = subprocess.run(["git", "archive", f"{RELEASE}:{package}"], cwd=root, capture_output=True)
        if archive.returncode:
            pytest.skip("this checkout lacks the history of release 0.1.0")
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    # The release is to ignore the fields that were added after it.
    schema = folder / "netwright_compiler/gsc.py"
    schema.write_text(schema.read_text().replace("forbid_unknown_fields=True", "forbid_unknown_fields=False"))

    def run(gscs):
        done = subprocess.run(
            [sys.executable, "-c", RENDER, str(folder)],
            input=b"\n".join(map(g.encode, gscs)),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": str(folder)},
            check=True,
        )
        return json.loads(done.stdout)

    return run


def test_the_step_from_the_release_is_hitless_and_keeps_management(released):
    management = far_away(managed(samples.switch("eos"), vrf="")).management
    kinds = []
    for design in sorted({*designs.names()} - {"site"}):  # whose models the release cannot describe
        gscs = compile_network(designs.inputs(design, SMALL.get(design, {}))).gscs
        kinds += {gsc.role: replace(gsc, management=management) for gsc in gscs.values()}.values()
    sample = managed(samples.switch("eos"), vrf="")
    kinds += [sample, managed(sample, vrf="oob"), replace(sample, unmanaged=("snmp", "snmp-server"))]
    switches = [
        replace(gsc, platform=name)
        for gsc in kinds
        for name in ("eos", "junos")
        if not features.lacking(gsc, registry.platform(name).capabilities.features - {"evpn"})
    ]
    for gsc, old in zip(switches, released(switches), strict=True):
        platform, new = registry.platform(gsc.platform), render(gsc)
        difference = platform.diff(old, new)
        assert difference.impact == Impact.HITLESS, difference.text
        assert set(platform.secret_values(old)) == set(platform.secret_values(new))
        for address in ("192.0.2.1", "sw1.example.net", gsc.loopbacks[0].partition("/")[0]):
            assert platform.keeps_management(old, new, address), (gsc.name, address)


def test_what_the_release_wrote_equals_what_eos_reads_back(released):
    [old] = released([samples.switch("eos")])
    shown = edited(old, "neighbor interface Et2/1", "neighbor interface Ethernet2/1")
    assert registry.platform("eos").canonical(old) == registry.platform("eos").canonical(shown)
