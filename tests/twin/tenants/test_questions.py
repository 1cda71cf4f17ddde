import pytest

from netwright_compiler import designs
from netwright_compiler.base.errors import BadInput
from netwright_compiler.pipeline import compile_network
from netwright_twin.inputs.subject import Subject
from netwright_twin.questions import flow_of, routes, trace, what_if
from tests.compiler import tenancy
from tests.twin.tenants.networks import bordered
from tests.twin.tenants.test_checks import ROUTED_HOSTS


def subject_of(built):
    return Subject(built.model, built.gscs, sources=built.sources)


@pytest.fixture(scope="module")
def subject():
    return subject_of(bordered())


def ways(route):
    return [(" ".join(branch.switches), branch.outcome) for branch in route.branches]


def test_a_trace_lists_the_underlays_paths_and_the_overlays_steps(subject):
    traced = trace(subject, "leaf1/single1", "LEAF2-GPU1:eth1")
    assert [route.destination for route in traced.routes] == ["172.16.3.5", "fd00:3::5"]
    assert ways(traced.routes[0]) == [(f"leaf1 spine{n} leaf2", "delivered") for n in (1, 2)]
    assert traced.routes[0].branches[0].steps[1:4] == (
        "leaf1 VRF red",
        "VNI 10002 from leaf1 to leaf2",
        "leaf2 VRF red",
    )


@pytest.mark.parametrize(
    ("source", "destination", "options", "cause"),
    [
        ("leaf1-single1", "leaf4-single1", {}, ""),
        ("leaf1-single1", "172.16.1.1", {}, ""),
        ("leaf1-single1", "203.0.113.9", {}, ""),
        ("red", "shared", {}, ""),
        ("leaf1-gpu1", "pair1-dual2", {}, ""),
        ("pair1-dual1:bond0.102", "leaf3-single1", {"flow": flow_of("udp", 53)}, ""),
        ("pair1-dual1", "pair2-dual1", {"fail": ["leaf1", "pair2-dual1:eth1", "spine1"]}, ""),
        ("red", "blue", {}, "red and blue exchange no routes"),
        ("leaf1-gpu1:eth1", "pair1-dual2", {}, "red and blue exchange no routes"),
        ("pair1-dual2", "spine1", {}, "no route leads to 10.0.0.5"),
        ("leaf1-single1", "leaf4-single1", {"flow": flow_of(None, 23)}, "rule telnet.6 of the ACL no-telnet"),
        ("leaf1-single1", "leaf4-single1", {"fail": ["leaf1"]}, "leaf1 is down"),
        ("leaf1-single1", "leaf4-single1", {"fail": ["leaf4:leaf4/single1"]}, "the cable on leaf4 port"),
        ("leaf1-single1", "leaf4-single1", {"drain": ["leaf4"]}, "leaf4 is drained"),
        ("leaf1-single1", "leaf4-single1", {"fail": ["spine1", "spine2"]}, "is down"),
    ],
)
def test_verdicts_and_causes(subject, source, destination, options, cause):
    traced = trace(subject, source, destination, **options)
    assert traced.delivered == (not cause), traced
    assert cause in traced.routes[0].cause


@pytest.mark.parametrize(
    ("source", "destination", "message"),
    [
        ("pair1-dual9", "red", "no switch, block or host named"),
        ("red", "redd", "no switch, block or host named"),
        ("pair1-dual1:eth7", "red", "has no NIC 'eth7'"),
        ("pair1-dual1:bond0.9", "red", "has no address"),
        ("leaf2-store1", "red", "has no address"),
        ("pair1-dual1", "pair1-dual1", "it takes two hosts"),
        ("leaf3-single1", "fd00:1::2", "no address in the same family"),
        ("leaf1", "pair2-dual1", "has no address in the underlay"),
    ],
)
def test_bad_names(subject, source, destination, message):
    with pytest.raises(BadInput, match=message):
        trace(subject, source, destination)


@pytest.mark.parametrize("flow", [("tcp", None), ("icmp", 1), ("tpc", 1), ("256", None), ("0", None)])
def test_bad_flows(flow):
    with pytest.raises(BadInput):
        flow_of(*flow)


@pytest.mark.parametrize(
    ("fail", "cut_off"),
    [
        (["pair1-dual1:eth1"], ()),
        (["pair1-dual1:eth1", "leaf2:pair1-dual1"], ("pair1-dual1",)),
        (["pair1-node1:eth1", "leaf1-gpu1:eth2"], ("leaf1-gpu1:eth2",)),
        (["leaf2"], ("leaf2-gpu1", "leaf2-single1")),
        (["shared"], ("leaf4-single1",)),
    ],
)
def test_what_if_names_the_hosts_that_are_cut_off(subject, fail, cut_off):
    report = what_if(subject, fail)
    assert (report.passed, report.cut_off) == (True, cut_off)


def test_hosts_of_the_underlay():
    plain = subject_of(compile_network(designs.inputs("leaf-spine", ["hosts=1"])))
    assert ways(trace(plain, "leaf1-server1", "leaf2-server1").routes[0])[0] == (
        "leaf1 spine1 leaf2",
        "delivered",
    )
    assert trace(plain, "leaf1-server1", "leaf2").delivered
    assert not trace(plain, "leaf1-server1", "leaf2-server1", ["leaf2-server1"]).delivered
    assert not trace(plain, "leaf1", "leaf2-server1", ["leaf2-server1"]).delivered
    assert what_if(plain, ["leaf1"]).cut_off == ("leaf1-server1",)

    routed = subject_of(tenancy.cloud("", fabric=ROUTED_HOSTS, bonded="false"))
    assert trace(routed, "pair1-node1", "172.30.0.2", ["leaf3"]).delivered
    table = {
        entry.prefix: [hop.switch for hop in entry.next_hops] for entry in routes(routed, "leaf1").routes
    }
    assert (table["172.30.0.1/32"], table["172.30.0.2/32"]) == (["pair1-node1"], ["spine1", "spine2"])


def test_an_acl_in_the_underlay_is_applied_or_the_trace_refused():
    filtered = tenancy.FABRIC.replace(
        "hosts: single, to: leaf, underlay: false", "hosts: single, to: leaf, acl_in: no-telnet"
    )
    filtered = filtered.replace("  links:", '  services: [10.128.0.0/16, "2001:db8:100::/40"]\n  links:')
    outside = "external:\n  isp: {switch: spine1, asn: 64500, accept: [0.0.0.0/0]}\n"
    routed = subject_of(tenancy.cloud(tenancy.ACLS + outside, fabric=filtered, bonded="false"))
    for destination in ("leaf2-single1", "leaf2", "203.0.113.9"):
        verdicts = [
            trace(routed, "leaf1-single1", destination, flow=flow_of("tcp", port)) for port in (22, 23)
        ]
        assert [each.delivered for each in verdicts] == [True, False], verdicts

    bridged = filtered.replace("defaults: {", "defaults: {vlan: 10, ")
    with pytest.raises(BadInput, match="no address in the intent"):
        trace(
            subject_of(tenancy.cloud(tenancy.ACLS, fabric=bridged, bonded="false")), "leaf1-single1", "leaf2"
        )


def test_the_commands(netwright):
    netwright("init", "evpn", ".")
    netwright("submit", "intent.yaml", "-m", "First")
    shown = netwright("trace", "pair1-server1", "pair2/server1", "--protocol", "udp", "--port", "53").stdout
    assert "leaf1 > spine2 > leaf4" in shown
    assert not netwright.json("trace", "pair1-server1", "pair2-server2", status=1)["delivered"]
    host_route = netwright.json("routes", "leaf1", "--vrf", "tenant1")["routes"][1]
    assert (host_route["prefix"], host_route["protocol"]) == ("172.16.0.3/32", "evpn")
    assert host_route["next_hops"][0] == {
        "switch": "leaf3",
        "port": "vxlan",
        "endpoint": "10.0.0.3",
        "vni": 10000,
    }
    assert netwright.json("what-if", "--fail", "leaf1", "--drain", "leaf2")["cut_off"] == [
        "pair1-server1",
        "pair1-server2",
    ]
