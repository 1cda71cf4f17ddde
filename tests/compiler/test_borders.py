"""External peers on tags and in tenants, their options, their drains, and communities."""

import pytest

from netwright_compiler.drain import drain_ports, drain_switch, drained_ports
from netwright_compiler.gsc.prefix_rules import matches
from netwright_twin.analysis.undrain import undrained
from netwright_vendors.api.rendering import render_all
from tests.compiler.intents import design, refusal
from tests.compiler.tenancy import PEERS, TENANTS, bordered, cloud


def edited(*pairs, previous=None):
    text = PEERS
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new, 1)
    return cloud(TENANTS + text, previous)


def group(gsc, peer):
    return next(each for each in gsc.bgp.groups if each.name == f"external.{peer}")


def terms(gsc, name):
    return next(policy.terms for policy in gsc.policies if policy.name == name)


def verdict(gsc, policy, prefix):
    """Of a route without communities."""
    lists = {each.name: each.rules for each in gsc.prefix_lists}
    for term in terms(gsc, policy):
        if not term.communities and any(matches(rule, prefix) for rule in lists[term.prefixes]):
            return term.action
    return "deny"


def cable(gsc):
    (port,) = [port for port in gsc.ports if port.kind == "external"]
    return port


@pytest.fixture(scope="module")
def border():
    return bordered(acls=False).gscs["leaf4"]


def test_peers_share_a_cable_and_tenants_share_link_addresses(border):
    port = cable(border)
    assert (port.peer, port.addresses, port.mtu) == ("isp", (), 1500)
    assert [(each.parent, each.tag, each.vrf, each.addresses[0]) for each in border.subinterfaces] == [
        (port.name, 100, "shared", "198.51.100.2/30"),
        (port.name, 200, "blue", "198.51.100.2/30"),
        (port.name, 300, "", "198.51.100.6/30"),
    ]
    outward = {(n.port, n.vrf) for n in border.bgp.neighbors if n.group.startswith("external.")}
    assert outward == {(each.name, each.vrf) for each in border.subinterfaces}


def test_an_untagged_peer_puts_the_port_in_its_tenant():
    gsc = edited(("    vlan: 200\n", "")).gscs["leaf4"]
    assert (cable(gsc).vrf, cable(gsc).addresses) == ("blue", ("198.51.100.2/30",))
    assert [each.tag for each in gsc.subinterfaces] == [100, 300]


def test_the_cable_keeps_its_port_when_the_peer_that_it_is_named_for_goes():
    first = edited()
    entry = PEERS[PEERS.index("  isp:") : PEERS.index("  office:")]
    later = edited((entry, "  aaa: {switch: leaf4, asn: 64999}\n"), previous=first.allocations)
    assert later.gscs["leaf4"].subinterfaces == first.gscs["leaf4"].subinterfaces[1:]


def test_in_a_tenant_the_pools_are_its_own_and_its_partners_whole_subnets(border):
    sent, taken = group(border, "isp").export_policy, group(border, "isp").import_policy
    for prefix in ("172.20.0.0/24", "172.16.3.0/24", "fd00:1::/64"):
        assert verdict(border, sent, prefix) == "permit"
    for prefix in ("172.16.1.2/32", "172.16.3.2/31", "172.16.4.0/24", "10.0.0.4/32"):
        assert verdict(border, sent, prefix) == "deny"
    wide = edited(("accept: [192.168.0.0/16 le 24]", "accept: [0.0.0.0/0 le 32]")).gscs["leaf4"]
    taken = group(wide, "office").import_policy
    assert [verdict(wide, taken, each) for each in ("172.16.1.128/25", "10.0.0.0/16")] == ["deny", "permit"]


def test_a_shared_exit_takes_no_route_that_would_lead_one_client_to_another():
    tenants = TENANTS.replace("  shared:\n", "  shared:\n    client_ranges: [172.16.0.0/14]\n")
    gsc = cloud(tenants + PEERS.replace("[0.0.0.0/0,", "[0.0.0.0/0 le 24,")).gscs["leaf4"]
    taken = group(gsc, "isp").import_policy
    prefixes = "172.16.0.0/14", "172.16.0.0/22", "172.16.0.0/12"
    assert [verdict(gsc, taken, each) for each in prefixes] == ["deny", "deny", "permit"]


def test_a_routed_subnet_is_aggregated_in_its_owners_vrf_and_never_in_the_exit(border):
    aggregates = {(each.vrf, each.prefix) for each in border.bgp.aggregates}
    assert {each for each in aggregates if each[0] != "blue"} == {
        ("red", "172.16.3.0/24"),
        ("red", "fd00:3::/64"),
    }


def test_on_frr_the_exit_makes_its_own_copy_of_an_aggregate_which_goes_no_further(border):
    text = render_all({"leaf4": border})["leaf4"]["frr.conf"]
    router = text[text.index(" vrf shared\n bgp router-id") :]
    assert "  aggregate-address 172.16.3.0/24 route-map nw-leaked\n" in router
    assert "route-map nw-leaked deny 5\n match tag 1\n" in text


def test_a_drain_tags_routes_and_prepends_the_local_as_only_toward_a_peer_that_asks(border):
    warm = drain_switch(border, "warm")
    (to_isp,) = terms(warm, group(warm, "isp").export_policy)
    assert (to_isp.prepend, to_isp.prepend_as, to_isp.add_communities[-1]) == (4, 64496, "65535:0")
    others = terms(warm, group(warm, "campus").export_policy)
    assert not any(term.add_communities or term.prepend_as for term in others)

    link = drain_ports(border, [cable(border).name], "warm")
    session = next(each for each in link.bgp.neighbors if each.group == "external.isp")
    assert terms(link, session.export_policy) == (to_isp,)


@pytest.mark.parametrize("platform", ["frr", "eos", "junos", "nxos", "sonic", "cumulus"])
def test_no_platform_prepends_its_private_number_toward_a_peer_with_a_local_as(platform):
    peer = "external: {isp: {switch: spine1, asn: 64500, local_as: 64496, export: to-external, state: warm}}"
    gsc = design("leaf-spine", peer + f"\noverrides: {{spine1: {{platform: {platform}}}}}").gscs["spine1"]
    text = "\n".join(render_all({"spine1": gsc})["spine1"].values()).replace(",", " ")
    prepends = [line for line in text.splitlines() if "64496 64496 64496" in line]
    assert prepends and f"{gsc.bgp.asn} {gsc.bgp.asn}" not in text


def test_a_peers_own_shutdown_is_honored_ahead_of_each_term_that_permits(border):
    _, leaving, staying = terms(border, group(border, "isp").import_policy)
    assert (leaving.local_preference, leaving.prefixes) == (0, staying.prefixes)
    assert leaving.add_communities == staying.add_communities
    assert ("65535:0",) in [
        each.communities for each in border.community_lists if each.name == leaving.communities
    ]


@pytest.mark.parametrize(
    ("edit", "drained"),
    [
        (("    vlan: 200\n", "    vlan: 200\n    state: drained\n"), [200]),
        (
            ("community_lists:", "links: [{between: [leaf4, isp], state: drained}]\ncommunity_lists:"),
            [100, 200, 300],
        ),
        (("community_lists:", "overrides: {leaf4: {state: drained}}\ncommunity_lists:"), []),
    ],
)
def test_a_drained_peer_cable_or_switch_sends_no_default_route_and_the_design_still_does(
    edit, drained, border
):
    compiled = edited(edit)
    gsc = compiled.gscs["leaf4"]
    assert drained_ports(gsc) == {f"{cable(gsc).name}.{tag}" for tag in drained}
    assert group(border, "office").default_originate and not group(gsc, "office").default_originate
    assert undrained(compiled.model, compiled.gscs)["leaf4"].bgp == border.bgp


def test_a_planned_peer_has_no_subinterface_and_leaves_the_others():
    gsc = edited(("    vlan: 100\n", "    vlan: 100\n    state: planned\n")).gscs["leaf4"]
    assert [each.tag for each in gsc.subinterfaces] == [200, 300]
    assert not drained_ports(gsc)


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("vlan: 200", "vlan: 100", "duplicate-vlan"),
        ("leaf4\n    cable: isp", "leaf3\n    cable: isp", "bad-pattern"),
        ("    addresses: [198.51.100.2/30]\n", "", "missing-key"),
        ("[198.51.100.2/30]", "[172.16.1.6/30]", "duplicate-address"),
        ("tenant: blue", "tenant: shared", "duplicate-address"),
        ("local_as: 64496", "local_as: 64500", "as-conflict"),
        ("    vlan: 300\n", "    mtu: 1400\n", "link-mismatch"),
        ("import: from-campus", "import: tagged\n    graceful_shutdown: true", "not-modelled"),
        ('["64502:1:2"]', '["64502:1:2", "64502:1"]', "bad-value"),
        ('["64502:1:2"]', '["4294967296:1:2"]', "bad-value"),
        ("no-export", "no-exprot", "bad-value"),
        ("no-export", '"65535:6"', "not-modelled"),
    ],
)
def test_bad_input_gets_a_place_and_a_fix(old, new, code):
    tagged = "policies:\n", "policies:\n  tagged: [{communities: unwanted}]\n"
    errors = refusal(edited, (old, new), tagged).diagnostics
    assert {(each.code, each.location.file, bool(each.help)) for each in errors} == {
        (code, "intent.yaml", True)
    }


def test_in_a_confederation_a_local_as_is_refused_and_no_members_number_is_prepended():
    peer = "external: {isp: {switch: pod1/fabric1, asn: 64500, export: to-external, %s}}"
    (error,) = refusal(design, "fabric", peer % "local_as: 64496", confederations=True).diagnostics
    assert "confederation: 64496" in error.help
    gsc = design("fabric", peer % "remove_private_as: true", confederations=True).gscs["pod1-fabric1"]
    assert terms(gsc, group(gsc, "isp").export_policy)[-1].prepend_as == gsc.bgp.confederation.id
