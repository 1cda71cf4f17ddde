"""Each wrong use of tenants and bonds: its code, its cause, the line that it marks, and its fix."""

import pytest

from netwright_compiler import designs
from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from tests.compiler.intents import build, design, refusal
from tests.compiler.tenancy import FABRIC, TENANTS, cloud


def tenant(name, prefix="172.16.0.0/24", own="", **keys):
    subnet = "".join(f", {key}: {value}" for key, value in keys.items())
    return f"  {name}: {{{own}{', ' if own else ''}subnets: {{a: {{prefixes: {prefix}{subnet}}}}}}}\n"


def with_tenants(*entries, fabric=FABRIC):
    return fabric + "tenants:\n" + "".join(entries)


RED = tenant("red", hosts="dual1")
ISP = """
external:
  isp: {switch: leaf4, tenant: exit, asn: 64500, addresses: [198.51.100.2/30], accept: [0.0.0.0/0]}
"""
UNDERLAY = designs.text("leaf-spine").replace("hosts: 0", "hosts: 1")


def attached(*entries):
    """The fabric, with more entries for the NICs of its hosts."""
    return FABRIC.replace("build:", "".join(f"      - {entry}\n" for entry in entries) + "build:")


CASES = {
    "partners overlap": (
        with_tenants(RED, tenant("blue", "172.16.0.128/25", "reaches: red")),
        (
            "tenant-overlap",
            "and the two exchange routes",
            "172.16.0.128/25",
            "remove the `reaches` at intent.yaml",
        ),
    ),
    "two clients overlap": (
        with_tenants(
            RED, tenant("hub", "10.9.0.0/24", "reaches: [red, blue]"), tenant("blue", "172.16.0.0/25")
        ),
        ("tenant-overlap", "hub exchanges routes with both", "172.16.0.0/25", "renumber"),
    ),
    "own subnets overlap": (
        with_tenants("  red: {subnets: {a: 172.16.0.0/16, b: 172.16.1.0/24}}\n"),
        ("duplicate-address", "overlaps 172.16.0.0/16", "172.16.1.0/24", "addresses of its own"),
    ),
    "clients meet at an exit": (
        with_tenants(RED, tenant("blue", "172.17.0.0/24"), "  exit: {reaches: [red, blue]}\n") + ISP,
        (
            "tenant-leak",
            "would reach 172.16.0.0/24 of red by its route to 0.0.0.0/0",
            "172.16.0.0/24",
            "client_ranges",
        ),
    ),
    "two untagged subnets": (
        with_tenants(RED, tenant("yellow", hosts="pair2/dual1")),
        (
            "tenant-port",
            "bond0 of pair2-dual1 is untagged in yellow/a, and in red/a",
            "pair2/dual1",
            "`tagged`",
        ),
    ),
    "routed bond to a pair": (
        with_tenants(tenant("red", hosts="dual1", routed="true")),
        ("tenant-port", "leads to two switches, and red/a is routed", "dual1", "stretched subnet"),
    ),
    "routed and bridged": (
        with_tenants(tenant("red", hosts="single", routed="true"), tenant("blue", tagged="single")),
        ("tenant-port", "and in a stretched one", "single", "another NIC"),
    ),
    "one NIC of a bond": (
        with_tenants(tenant("red", hosts="'dual:eth1'")),
        ("bad-value", "is in the bond bond0", "'dual:eth1'", "select `bond0`"),
    ),
    "no such host": (
        with_tenants(tenant("red", hosts="duel")),
        ("unknown-name", "`duel` selects no host", "duel", "did you mean `dual`?"),
    ),
    "no such NIC": (
        with_tenants(tenant("red", hosts="'gpu:eth3'")),
        ("unknown-name", "no NIC or bond `eth3`", "'gpu:eth3'", "did you mean"),
    ),
    "no such partner": (
        with_tenants(tenant("red", own="reaches: bleu"), tenant("blue")),
        ("unknown-name", "no tenant named `bleu`", "bleu", "did you mean `blue`?"),
    ),
    "unpaired leaves": (
        FABRIC.replace("      node: {", "      far: 1\n      node: {").replace(
            "    attach:\n", "    attach:\n      - {hosts: far, to: 'leaf[2-3]', nics: 2, bond: yes}\n"
        )
        + TENANTS,
        ("unpaired-bond", "leads to leaf2, leaf3, which are not one pair", "yes", "`pairs: true`"),
    ),
    "an odd leaf": (
        FABRIC.replace("count: 4", "count: 5") + TENANTS,
        ("unpaired-bond", "leaf5 has no partner", "leaf", "even count"),
    ),
    "multihoming without the overlay": (
        FABRIC,
        ("tenant-port", "takes EVPN multihoming", "true", "put the hosts in a tenant"),
    ),
    "no more VNIs": (
        with_tenants(RED, tenant("blue")) + "overlay: {vnis: 7-9}",
        (
            "pool-exhausted",
            "the range of VNIs is exhausted: the subnet red/a gets none",
            "7-9",
            "widen `overlay.vnis`",
        ),
    ),
    "no more VLANs": (
        with_tenants(RED, tenant("blue")) + "overlay: {vlans: 77}",
        ("pool-exhausted", "the range of VLANs is exhausted", "77", "widen `overlay.vlans`"),
    ),
    "no more VLANs for VRFs": (
        FABRIC + TENANTS + "overlay: {vrf_vlans: 3000-3001}",
        ("pool-exhausted", "VLANs for the VRFs of leaf", "3000-3001", "widen `overlay.vrf_vlans`"),
    ),
    "no more addresses": (
        with_tenants(tenant("red", "172.16.0.0/30", hosts="dual")),
        ("pool-exhausted", "addresses of red/a is exhausted", "172.16.0.0/30", "shorter prefix"),
    ),
    "ranges overlap": (
        with_tenants(RED) + "overlay: {vlans: 2-3000}",
        ("bad-value", "`vlans` and `vrf_vlans` overlap", "2-3000", "keep them apart"),
    ),
    "one VLAN twice on a leaf": (
        with_tenants(tenant("blue", hosts="dual2", vlan=50), tenant("red", hosts="dual1", vlan="050")),
        ("duplicate-vlan", "VLAN 50 for both red/a and blue/a", "050", "pin another"),
    ),
    "one VNI twice": (
        with_tenants(tenant("blue", vni=50), tenant("red", own="vni: 050")),
        ("duplicate-address", "pinned to the same one of the VNIs", "050", "pin another"),
    ),
    "a pin on the gateway": (
        with_tenants(tenant("red", hosts="dual1", addresses="{pair1/dual1: 172.16.0.1}")),
        ("bad-pin", "no host can have 172.16.0.1", "pair1/dual1", "after the gateway"),
    ),
    "no room for the header": (
        with_tenants(tenant("red", hosts="dual1", own="mtu: 9051")),
        ("overlay-mtu", "9051-byte packets of the tenant red take 9101", "{bipartite", "`mtu: 9050`"),
    ),
    "no room for an IPv6 header": (
        with_tenants(tenant("red", hosts="dual1", own="mtu: 9050"), fabric=FABRIC + "  ipv4: false\n"),
        ("overlay-mtu", "take 9120", "{bipartite", "`mtu: 9030`"),
    ),
    "a relay without loopbacks": (
        with_tenants(tenant("red", dhcp_relays="172.16.0.9")),
        ("missing-key", "could reach any leaf", "172.16.0.9", "`loopbacks`"),
    ),
    "BGP to an anycast gateway": (
        with_tenants(tenant("red", bgp="{loopbacks: 172.17.0.0/24}")),
        ("bad-value", "anycast gateway", "{loopbacks", "`routed: true`"),
    ),
    "hosts that may announce anything": (
        with_tenants(tenant("red", routed="true", bgp="{accept: [0.0.0.0/0 le 32]}")),
        ("bad-value", "any address in 0.0.0.0/0", "[0.0.0.0/0", "list the ranges"),
    ),
    "hosts that may announce the fabric": (
        designs.text("leaf-spine")
        .replace("hosts: 0", "hosts: 1")
        .replace("25G}", "25G, bgp: {accept: 10.0.0.0/8 le 32}}"),
        ("duplicate-address", "overlaps the network's pool", "{accept", "a range of their own"),
    ),
    "the management VRF's name": (
        with_tenants(tenant("oob")) + "management: {vrf: OOB}",
        ("duplicate-name", "its own use for a VRF named `oob`", "oob", "another name"),
    ),
    "a leaf outside the overlay": (
        with_tenants(RED) + "overrides: {leaf1: {evpn: false}}",
        ("tenant-port", "does not run EVPN", "{subnets", "leave its `evpn` on"),
    ),
    "a pin outside the subnet": (
        with_tenants(tenant("red", hosts="dual1", addresses="{pair1/dual1: 172.16.9.9}")),
        ("bad-pin", "no host can have 172.16.9.9", "pair1/dual1", "from 172.16.0.2 to 172.16.0.254"),
    ),
    "two pins for one NIC": (
        with_tenants(
            tenant("red", hosts="dual1", addresses="{pair1/dual1: 172.16.0.7, pair1-dual1: 172.16.0.8}")
        ),
        ("bad-pin", "pinned to another address", "pair1-dual1", "keep one"),
    ),
    "a pin that none of the numbered tenants uses": (
        with_tenants(tenant("red", own="count: 2", hosts="dual", addresses="{leaf1/single1: 172.16.0.7}")),
        ("bad-pin", "selects 0 NICs", "leaf1/single1", "one host of the subnet"),
    ),
    "a pin on a shut port": (
        with_tenants(RED) + "links: [{between: [leaf1, leaf1-single1], a_addresses: [10.9.0.0/31]}]",
        ("bad-pin", "no addresses of its own", "{between", "`addresses`"),
    ),
    "a colon without a NIC": (
        with_tenants(tenant("red", hosts="'gpu:'")),
        ("unknown-name", "no NIC or bond", "'gpu:'", "eth1"),
    ),
    "a bond with the name of its NIC": (
        attached("{hosts: single, to: leaf, nic: ib, bond: ib1}") + TENANTS,
        ("duplicate-name", "another interface named ib1", "ib1", "another name"),
    ),
    "a bond half in the underlay": (
        attached("{hosts: store, to: leaf, nic: aux, bond: true}") + TENANTS,
        ("link-mismatch", "another `underlay` or `bgp`", "{hosts: store", "alike"),
    ),
    "BGP for hosts outside the underlay": (
        attached("{hosts: gpu, to: leaf, nic: ib, underlay: false, bgp: {loopbacks: 172.19.0.0/24}}")
        + TENANTS,
        ("bad-value", "is for the underlay", "{loopbacks", "tenant's subnet"),
    ),
    "two groups of hosts with the same loopbacks": (
        UNDERLAY.replace(
            "25G}",
            "25G, bgp: {loopbacks: 172.17.0.0/23}}\n"
            "      - {hosts: node, to: spine1, bgp: {loopbacks: 172.17.1.0/24}}",
        ).replace("    hosts:\n", "    hosts:\n      node: 1\n"),
        ("duplicate-address", "announce the same addresses", "{loopbacks: 172.17.1", "ranges differ"),
    ),
    "hosts in the AS of a spine": (
        FABRIC.replace("asn: per-block", "asn: 65100") + TENANTS,
        ("as-conflict", "spine1 and the hosts are both in AS 65100", "{loopbacks", "another"),
    ),
    "a lossless port that is too small": (
        with_tenants(RED) + "roce_profiles: {small: {mtu: 4200}}\noverrides: {leaf: {roce: small}}",
        ("overlay-mtu", "has an MTU of 4200, and red has 9000", "{subnets", "lower the tenant's"),
    ),
    "MLAG": (FABRIC + "mlag: true", ("not-modelled", "`mlag`", "mlag", "EVPN multihoming")),
}


@pytest.mark.parametrize("name", CASES)
def test_the_error_gives_line_cause_and_fix(name):
    text, (code, cause, marked, fix) = CASES[name]
    found = [each for each in refusal(build, text).diagnostics if cause in each.message]
    assert [each.code for each in found] == [code]
    at = found[0].location
    assert at.file == "intent.yaml"
    assert text.split("\n")[at.line - 1][at.column - 1 :].startswith(marked)
    assert fix in found[0].help


def test_a_host_that_leaves_its_tenant_joins_the_underlay_only_if_the_intent_says_so():
    pools = "  services: [10.128.0.0/16, '2001:db8:100::/40']\n"

    def intent(underlay, hosts):
        entry = "{hosts: single, to: leaf"
        fabric = FABRIC.replace(entry + ", underlay: false", entry + underlay) + pools
        return with_tenants(tenant("red", hosts=hosts), fabric=fabric)

    plain = build(intent("", "[]"))
    member = build(intent("", "single"), plain)
    error = refusal(build, intent("", "[]"), member)
    assert (error.code, "would join the underlay" in error.message) == ("tenant-port", True)
    assert any(each.addresses for each in build(intent(", underlay: true", "[]"), member).model.attachments)
    reverted = compile_network(
        inputs_of({"intent.yaml": intent("", "[]")}), member.allocations, restore=plain.allocations
    )
    assert reverted.gscs == plain.gscs


def test_a_pin_does_not_take_another_tenants_vni_unasked():
    before = cloud("tenants: {red: {}}")
    pinned = f"tenants: {{red: {{}}, blue: {{vni: {before.model.tenants[0].vni}}}}}\n"
    assert "which the tenant red has" in refusal(cloud, pinned, before.allocations).message
    assert len({each.vni for each in cloud(pinned + "displace: true", before.allocations).model.tenants}) == 2


def test_too_many_tenants_are_refused_before_any_is_made():
    assert refusal(design, "evpn", tenants=10**11).code == "limit"


def test_too_many_shared_prefixes_are_refused_before_any_are_compared():
    subnets = ", ".join(f"s{n}: 'fd00:{n}::/64'" for n in range(1000))
    text = f"tenants: {{hub: {{subnets: {{{subnets}}}}}, client: {{count: 1000, reaches: hub}}}}"
    assert refusal(cloud, text).code == "limit"


def test_evpn_is_refused_through_a_confederation():
    assert refusal(design, "fabric", "overlay: true", confederations=True).code == "not-modelled"


def test_a_nic_whose_name_is_too_long_with_its_tag_is_refused():
    fabric = FABRIC.replace("{hosts: single, to: leaf,", "{hosts: single, nic: frontendport, to: leaf,")
    subnet = "tenants: {red: {subnets: {web: {prefixes: 172.16.1.0/24, %s: single}}}}"
    cloud(subnet % "hosts", fabric=fabric)
    with pytest.raises(IntentError, match=r"frontendport1\.100, and Linux allows 15 characters"):
        cloud(subnet % "tagged", fabric=fabric)


@pytest.mark.parametrize(
    ("more", "told"),
    [
        (
            "  out: {reaches: red, client_ranges: 172.16.0.0/25}",
            "red would discard its traffic to 172.16.0.0/25",
        ),
        (
            "  blue:\n    loopbacks: 172.31.0.0/24\n"
            "    subnets: {a: {prefixes: 172.17.0.0/24, dhcp_relays: 172.16.0.9}}",
            "blue has no route to the DHCP server 172.16.0.9",
        ),
        (
            "external: {isp: {switch: leaf4, tenant: red, asn: 65001, addresses: 198.51.100.1/30}}\n"
            "overrides: {leaf1: {asn: 65001}}",
            "leaf1 is also in AS 65001",
        ),
        (
            "  out: {reaches: red}\nexternal:\n"
            "  isp: {switch: leaf4, tenant: out, asn: 64500, addresses: 198.51.100.1/30}\n"
            "  office: {switch: leaf4, tenant: red, asn: 64501, addresses: 198.51.100.1/30}",
            "the links to isp and to office overlap",
        ),
    ],
)
def test_what_would_silently_lose_a_tenants_traffic_is_refused(more, told):
    with pytest.raises(IntentError, match=told):
        cloud("tenants:\n  red: {subnets: {web: {prefixes: 172.16.0.0/24, hosts: dual1}}}\n" + more)
