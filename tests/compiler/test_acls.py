"""ACLs: their rules, where they are bound, what they cannot cut, and shadowed rules."""

import random
from ipaddress import ip_address, ip_network
from itertools import product

import pytest

from netwright_compiler.gsc import Acl, AclRule
from netwright_compiler.gsc.packets import ICMP, ICMPV6, TCP, UDP, Packet, RuleIndex
from netwright_compiler.locating import provenance
from netwright_twin.engine import acls
from tests.compiler.intents import design, refusal
from tests.compiler.tenancy import ACLS, FABRIC, TENANTS, bordered, cloud

NOTHING = "acls: {nothing: []}\n"


def written(*rules):
    return "acls:\n  edge:\n" + "".join(f"    - {rule}\n" for rule in rules)


def compiled_rules(*rules):
    return design("leaf-spine", written(*rules)).model.acls[0].rules


def error_of(*rules):
    """With the number of the rule that it points at."""
    (found,) = refusal(design, "leaf-spine", written(*rules)).diagnostics
    first = design("leaf-spine", written("{}")).sources.definition("Acl", "edge").line
    return found, found.location.line - first


def bindings(gsc):
    every = gsc.ports + gsc.lags + gsc.subinterfaces + gsc.vlans
    return {each.name: (each.acl_in, each.acl_out) for each in every if each.acl_in or each.acl_out}


def port_to(gsc, host):
    return next(port for port in gsc.ports if port.peer == host)


def bound(gsc, name):
    return next(acl for acl in gsc.acls if acl.name == name)


def test_a_rule_has_a_part_for_each_family_and_protocol():
    rules = compiled_rules(
        "{protocol: [udp, 6], destinations: [10.1.0.0/25, 10.1.0.128/25], ports: [81, 70-80, 443]}",
        "{name: ping, protocol: icmp}",
        "{action: deny, sources: '2001:db8::/32'}",
    )
    web = {"destinations": ("10.1.0.0/24",), "destination_ports": ((70, 81), (443, 443))}
    assert rules == (
        AclRule("rule1.6", "permit", 4, TCP, **web),
        AclRule("rule1.17", "permit", 4, UDP, **web),
        AclRule("ping", "permit", 4, ICMP),
        AclRule("ping", "permit", 6, ICMPV6),
        AclRule("rule3", "deny", 6, sources=("2001:db8::/32",)),
    )


def test_only_the_shadowed_family_of_a_rule_is_left_out():
    rules = compiled_rules("{action: deny, sources: 0.0.0.0/0}", "{name: rest}")
    assert [(rule.name, rule.family) for rule in rules] == [("rule1", 4), ("rest", 6)]


@pytest.mark.parametrize(
    ("rules", "cause", "fix"),
    [
        (
            ["{name: all, sources: 10.0.0.0/8}", "{protocol: udp}", "{action: deny, sources: 10.1.0.0/16}"],
            "the rule `rule3` of `edge` never applies, because `all` (line",
            "move it ahead of `all`, or remove it",
        ),
        (
            [
                "{protocol: tcp, ports: 1-99}",
                "{protocol: tcp, ports: 100-200}",
                "{protocol: tcp, ports: 50-150}",
            ],
            "together match all its packets first",
            "remove it, as it changes nothing",
        ),
    ],
)
def test_a_shadowed_rule_gets_its_line_cause_and_fix(rules, cause, fix):
    error, number = error_of(*rules)
    assert (error.code, number, error.help) == ("shadowed-rule", 3, fix)
    assert cause in error.message


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("{ports: 80}", "only TCP and UDP have `ports`"),
        ("{protocol: [tcp, udp], established: true}", "only TCP has `established`"),
        ("{protocol: tcp, ports: 90-80}", "runs backwards"),
        ("{protocol: tcp, ports: 65536}", "takes a port"),
        ("{protocol: tpc, ports: 80}", "takes a protocol's name"),
        ("{sources: []}", "`sources` is empty"),
        ("{sources: null}", "`sources` is empty"),
        ("{sources: [10.0.0.0/8, 'fd00::/8'], destinations: 10.0.0.0/8}", "matches no IPv6 packet"),
        ("{name: 'a b; exit'}", "takes a name"),
        ("{name: rule1, protocol: udp}", "a second rule named `rule1`"),
    ],
)
def test_a_bad_rule_is_refused_at_its_line(rule, cause):
    error, number = error_of("{protocol: gre}", rule)
    assert (cause in error.message, number, bool(error.help)) == (True, 2, True), error


def test_a_long_list_is_searched_in_a_few_steps_for_each_rule(monkeypatch):
    steps, stretches = [], RuleIndex._stretches

    def counting(*arguments):
        for each in stretches(*arguments):
            steps.append(1)
            yield each

    monkeypatch.setattr(RuleIndex, "_stretches", counting)
    hosts = [f"{{action: deny, sources: 10.{n // 250}.{n % 250}.0/24}}" for n in range(300)]
    services = [f"{{protocol: tcp, destinations: 10.9.{n % 7}.0/24, ports: {n}}}" for n in range(300)]
    assert len(compiled_rules(*hosts, *services)) == 600
    assert len(steps) < 20 * 600


def random_acl(rng):
    def prefixes():
        return tuple(rng.sample(["10.0.0.0/31", "10.0.0.2/32", "10.0.0.3/32"], rng.choice([0, 0, 1, 2])))

    def rule(number):
        protocol = rng.choice([None, TCP, TCP, UDP])
        ports = [tuple(rng.sample([(0, 1), (2, 2), (3, 65535)], rng.choice([0, 1, 2]))) for _ in "ab"]
        fields = (*ports, protocol == TCP and rng.random() < 0.3) if protocol else ()
        return AclRule(
            f"r{number}", rng.choice(["permit", "deny"]), 4, protocol, prefixes(), prefixes(), *fields
        )

    return Acl("random", tuple(map(rule, range(rng.randint(1, 9)))))


def matches(rule, packet):
    sides = (rule.sources, packet.source), (rule.destinations, packet.destination)
    ports = (rule.source_ports, packet.source_port), (rule.destination_ports, packet.destination_port)
    return (
        rule.protocol in (None, packet.protocol)
        and packet.established >= rule.established
        and all(not ranges or any(low <= port <= high for low, high in ranges) for ranges, port in ports)
        and all(not side or any(INSIDE[address, each] for each in side) for side, address in sides)
    )


ADDRESSES = ["10.0.0.0", "10.0.0.2", "10.0.0.3", "10.0.0.9"]
INSIDE = {
    (address, prefix): ip_address(address) in ip_network(prefix)
    for address in ADDRESSES
    for prefix in ("10.0.0.0/31", "10.0.0.2/32", "10.0.0.3/32")
}
PACKETS = [
    Packet(*each) for each in product(ADDRESSES, ADDRESSES, (ICMP, TCP, UDP), *[(0, 2, 3)] * 2, (False, True))
]


def test_the_searches_agree_with_trying_every_kind_of_packet():
    rng, outcomes = random.Random(0), set()
    for _ in range(40):
        pair = random_acl(rng), random_acl(rng)
        first = [{p: next((r for r in acl.rules if matches(r, p)), None) for p in PACKETS} for acl in pair]
        passing = [{p for p, rule in each.items() if rule and rule.action == "permit"} for each in first]
        acl, index = pair[0], RuleIndex(pair[0].rules)
        live = {rule for n, rule in enumerate(acl.rules) if index.unmatched(index.boxes[n], (1 << n) - 1)}
        assert live == set(first[0].values()) - {None}
        assert all(acls.decide(acl, packet) == first[0][packet] for packet in rng.sample(PACKETS, 10))

        witness = acls.beyond(*pair)
        assert bool(witness) == bool(passing[0] - passing[1])
        assert not witness or [acls.permits(each, witness) for each in pair] == [True, False]
        between = {p for p in PACKETS if p.source in ADDRESSES[1:3] and p.destination == ADDRESSES[0]}
        through = between & passing[0] & passing[1]
        assert acls.passes_some(pair, "10.0.0.2/31", "10.0.0.1") == bool(through)
        assert acls.passes_all(pair, "10.0.0.2/31", "10.0.0.1") == (through == between)
        outcomes |= {
            ("shadowed", len(live) < len(acl.rules)),
            ("differ", bool(witness)),
            ("some", bool(through)),
        }
    assert len(outcomes) == 6


def test_each_key_binds_to_the_interface_that_routes_or_bridges():
    compiled = bordered()
    leaf, spine = compiled.gscs["leaf1"], compiled.gscs["spine1"]
    database = next(vlan for vlan in leaf.vlans if vlan.gateways == ("172.16.2.1/24",))
    pods = port_to(leaf, next(port.peer for port in leaf.ports if "node" in port.peer))
    assert bindings(leaf) == {
        port_to(leaf, "leaf1-single1").name: ("no-telnet", ""),
        f"lag{port_to(leaf, 'leaf1-store1').lag}": ("no-telnet", ""),
        leaf.subinterfaces[0].name: ("no-telnet", ""),
        pods.name: ("database.in.bgp3000", ""),
        database.name: ("", "database"),
    }
    assert spine == bordered(acls=False).gscs["spine1"]
    assert "from-outside" not in {acl.name.partition(".")[0] for acl in leaf.acls}


def test_a_cable_replaces_or_lifts_the_acl_of_its_hosts():
    fabric = FABRIC.replace("{hosts: single,", "{hosts: single, acl_in: database, acl_out: database,")
    links = "links: [{between: [leaf1, leaf1/single1], acl_in: none, acl_out: no-telnet}]\n"
    gscs = cloud(TENANTS + ACLS + links, fabric=fabric).gscs
    assert [*bindings(gscs["leaf1"]).values()] == [("", "no-telnet")]
    assert [*bindings(gscs["leaf2"]).values()] == [("database", "database")]


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("links: [{between: [leaf1, spine1], acl_in: database}]", "bad-value"),
        ("links: [{between: [leaf1, leaf1/single1], acl_in: databse}]", "unknown-name"),
        ("links: [{between: [leaf1, leaf1/store1], peer_port: eth1, acl_in: database}]", "acl-conflict"),
        ("links: [{between: [leaf1, leaf1/gpu1], acl_in: database}]", "acl-conflict"),
        ("overrides: {leaf1: {vlan_acl_in: database}}", "missing-key"),
    ],
)
def test_a_binding_that_cannot_hold_is_refused(extra, code):
    tenants = TENANTS.replace("gpu: {prefixes: 172", "gpu: {acl_in: no-telnet, prefixes: 172")
    (error,) = refusal(cloud, tenants + ACLS + extra).diagnostics
    assert (error.code, error.location.file, bool(error.help)) == (code, "intent.yaml", True)


def test_an_acl_that_drops_everything_leaves_a_peer_its_bgp_and_bfd_and_nothing_else():
    peer = "external: {isp: {switch: spine1, asn: 64500, addresses: [198.51.100.2/30], bfd: true, "
    gsc = design("leaf-spine", NOTHING + peer + "acl_in: nothing, acl_out: nothing}}").gscs["spine1"]
    port, ends = port_to(gsc, "isp"), ("198.51.100.1", "198.51.100.2")
    for acl, way in ((bound(gsc, port.acl_in), ends), (bound(gsc, port.acl_out), ends[::-1])):
        for fields in ((TCP, 40000, 179), (TCP, 179, 40000, True), (UDP, 50000, 3784)):
            assert acls.permits(acl, Packet(*way, *fields))
            assert not acls.permits(acl, Packet(way[0], "10.128.0.9", *fields))
            assert not acls.permits(acl, Packet("192.0.2.1", way[1], *fields))
        for fields in ((TCP, 179, 22, True), (TCP, 179, 8080), (ICMP,)):
            assert not acls.permits(acl, Packet(*way, *fields))


def test_hosts_keep_their_sessions_with_the_switch_and_gain_none_with_one_another():
    leaf = bordered().gscs["leaf1"]
    port = next(port for port in leaf.ports if "node" in port.peer)
    for own in port.addresses:
        switch = ip_address(own.partition("/")[0])
        assert acls.permits(bound(leaf, port.acl_in), Packet(str(switch + 1), str(switch), TCP, 40000, 179))
        assert not acls.permits(
            bound(leaf, port.acl_in), Packet(str(switch + 1), str(switch + 3), TCP, 1, 179)
        )


def test_dhcp_passes_the_acls_of_a_rack_vlan_and_of_its_ports():
    settings = "overrides: {leaf: {vlan: 100, dhcp_relays: [192.0.2.67, '2001:db8:67::1'], "
    settings += "vlan_acl_in: nothing, vlan_acl_out: nothing}}\n"
    links = "links: [{between: [leaf1, leaf1/server1], acl_in: nothing, acl_out: nothing}]\n"
    gsc = design("leaf-spine", NOTHING + settings + links, hosts=2).gscs["leaf1"]
    gateway = gsc.vlans[0].gateways[0].partition("/")[0]
    assert len(bindings(gsc)) == 2
    for inward, outward in ([bound(gsc, name) for name in pair] for pair in bindings(gsc).values()):
        assert acls.permits(inward, Packet("0.0.0.0", "255.255.255.255", UDP, 68, 67))
        assert acls.permits(inward, Packet("10.128.0.9", "192.0.2.67", UDP, 68, 67))
        assert acls.permits(inward, Packet("fe80::9", "ff02::1:2", UDP, 546, 547))
        assert acls.permits(outward, Packet(gateway, "255.255.255.255", UDP, 67, 68))
        assert acls.permits(outward, Packet("fe80::1", "fe80::9", UDP, 547, 546))
        assert not acls.permits(inward, Packet("10.128.0.9", "192.0.2.68", UDP, 68, 67))
        assert not acls.permits(outward, Packet("192.0.2.68", "10.128.0.9", UDP, 67, 68))


def test_blame_is_given_each_acl_as_the_source_of_its_rules_copies_and_bindings():
    compiled = bordered()
    gsc, at = compiled.gscs["leaf4"], compiled.sources.definition("Acl", "no-telnet")
    (without,) = [each.gsc for each in provenance(gsc, compiled.sources) if each.at == at]
    assert "no-telnet" in repr(gsc) and "no-telnet" not in repr(without)
    assert {acl.name.partition(".")[0] for acl in without.acls} == {"database", "from-outside", "underlay"}
