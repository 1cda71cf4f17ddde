"""VRFs, LAGs, VLANs and sessions between loopbacks, in GSCs that no intent produces yet."""

import random

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_compiler.base.errors import BadInput
from netwright_twin import questions
from netwright_twin.analysis import failures
from netwright_twin.checks.base import CheckContext
from netwright_twin.engine import Failures, Network
from netwright_twin.inputs.subject import Subject
from netwright_twin.transitions.independence import NotIndependent, combinations
from netwright_twin.transitions.invariant import Invariant
from netwright_twin.verify import verify
from tests.twin.sketch import (
    add_static,
    model,
    require,
    service,
    sketch,
    with_bgp,
    with_neighbors,
    with_ports,
)

TENANT = "172.16.0.0/24"


def cut(network, *links):
    return network.changed(failures=Failures(links=frozenset(links)))


def paths(network, source, address):
    return sorted(("".join(each.switches), each.outcome) for each in network.trace(source, address).branches)


def results(gscs, *requirements):
    return {check.name: check for check in verify(model(gscs, *requirements), gscs).checks}


def failed(gscs):
    return [name for name, check in results(gscs).items() if check.result == "fail"]


def put_in_vrf(gscs, a, b, vrf):
    for near, far in ((a, b), (b, a)):
        gscs[near] = with_neighbors(with_ports(gscs[near], far, vrf=vrf), far, vrf=vrf)


@pytest.fixture
def tenants():
    """`a` reaches the same prefix on `b` in red and on `c` in blue, and `d` in the default VRF."""
    gscs = sketch("a-b a-c a-d", serving="ad")
    for name, vrf in (("b", "red"), ("c", "blue")):
        put_in_vrf(gscs, "a", name, vrf)
        gsc = replace(gscs[name], vlans=(g.Vlan(10, ("172.16.0.1/24",), vrf=vrf),))
        gscs[name] = with_bgp(gsc, origins=(*gsc.bgp.origins, g.Origin(TENANT, vrf=vrf)))
    return gscs


def test_overlapping_prefixes_in_two_vrfs_stay_apart(tenants):
    network = Network(tenants)
    red, blue = network.in_vrf("red"), network.in_vrf("blue")
    assert network.vrfs == ["blue", "red"]
    assert (red.table("a"), blue.table("a")) == ({TENANT: {"1"}}, {TENANT: {"2"}})
    assert network.table("a").keys() == {service(4), "10.0.0.4/32"}
    assert paths(red, "a", "172.16.0.9") == [("ab", "delivered")]
    assert paths(network, "a", "172.16.0.9") == [("a", "no-route")]
    broken = cut(network, ("a", "1"))
    assert (broken.in_vrf("red").table("a"), broken.in_vrf("blue").table("a")) == ({}, {TENANT: {"2"}})


def test_routes_takes_a_vrf(tenants):
    subject = Subject(model(tenants), tenants)
    found = {
        e.prefix: [hop.switch for hop in e.next_hops] for e in questions.routes(subject, "a", "blue").routes
    }
    assert found == {"10.64.1.0/31": ["c"], TENANT: ["c"]}
    with pytest.raises(BadInput, match="d routes no VRF named 'blue'"):
        questions.routes(subject, "d", "blue")


def test_what_is_inside_a_vrf_never_passes(tenants):
    assert results(tenants)["vrfs"].result == "not-run"
    assert failed(tenants) == []
    with pytest.raises(BadInput, match="does not model a rollout's states in VRF blue"):
        Invariant(Network(tenants), Network(tenants), model(tenants))
    for name, hop in (("a", "10.64.0.1"), ("b", "10.64.0.0")):
        tenants[name] = replace(tenants[name], static_routes=(g.StaticRoute("0.0.0.0/0", (hop,), "red"),))
    assert failed(tenants) == ["vrfs"]


def test_a_link_between_two_vrfs_fails(tenants):
    tenants["a"] = with_neighbors(with_ports(tenants["a"], "b", vrf="blue"), "b", vrf="blue")
    assert "different VRFs" in results(tenants)["sessions"].counterexamples[0].cause


def bundled(gsc, peer):
    members = [port for port in gsc.ports if port.peer == peer]
    neighbors = [n for n in gsc.bgp.neighbors if n.port not in [port.name for port in members[1:]]]
    gsc = replace(with_bgp(gsc, neighbors=tuple(neighbors)), lags=(g.Lag(1, members[0].addresses),))
    return with_ports(with_neighbors(gsc, peer, port="lag1"), peer, lag=1, addresses=())


@pytest.fixture
def lag():
    gscs = sketch("a-b a-b a-b", serving="ab")
    return {"a": bundled(gscs["a"], "b"), "b": bundled(gscs["b"], "a")}


def test_a_lag_is_one_interface_that_survives_a_member(lag):
    network = Network(lag)
    for down, speed in (("", 300), ("1", 200), ("13", 100)):
        state = cut(network, *(("b", port) for port in down))
        assert state.table("a")[service(2)] == {"lag1"}
        assert [(s.port, s.established) for s in state.sessions("a")] == [("lag1", True)]
        widths = state.forwarding.fibs["a"].widths(state.space.bits([service(2)]))
        assert [(count, total) for count, total, _ in widths] == [(1, speed)]
    dead = cut(network, *(("b", port) for port in "123"))
    assert dead.table("a") == {} and not dead.sessions("a")[0].established
    assert network.changed(failures=Failures(sessions=frozenset([("a", "lag1")]))).table("b") == {}


def test_the_checks_see_a_lag(lag):
    found = results(
        lag, require("reachable", "a", "b", despite="one-link"), require("paths", "a", "b", minimum=2)
    )
    assert [name for name, check in found.items() if check.result == "fail"] == ["ecmp-width"]
    lag["a"] = replace(lag["a"], static_routes=(g.StaticRoute(service(2), ("10.64.0.1",)),))
    assert cut(Network(lag), ("a", "1")).static_table("a") == {service(2): {"lag1"}}
    entries = questions.routes(Subject(model(lag), lag), "a").routes
    assert {(hop.switch, hop.port) for entry in entries for hop in entry.next_hops} == {("b", "lag1")}


def test_a_lag_needs_one_at_the_far_end(lag):
    lag["b"] = sketch("a-b a-b a-b", serving="ab")["b"]
    assert Network(lag).sessions("a")[0].reason == "only a has the port in a LAG"


@pytest.fixture
def vlan():
    """`a` has its sessions to `b` and `c` on one VLAN."""
    gscs = sketch("a-b a-c", serving="abc")
    for name, address in (("b", "10.9.0.2"), ("c", "10.9.0.3")):
        gscs[name] = with_ports(
            with_neighbors(gscs[name], "a", address="10.9.0.1"), "a", addresses=(f"{address}/24",)
        )
        own = with_neighbors(gscs["a"], name, port="vlan9", address=address)
        gscs["a"] = replace(with_ports(own, name, vlan=9, addresses=()), vlans=(g.Vlan(9, ("10.9.0.1/24",)),))
    return gscs


def test_a_session_on_a_vlan_is_up_while_its_address_resolves(vlan):
    network = Network(vlan)
    assert network.table("a")[service(3)] == {"vlan9"}
    assert paths(network, "b", "10.128.3.1") == [("bac", "delivered")]
    assert failed(vlan) == []
    entries = {
        entry.prefix: entry.next_hops for entry in questions.routes(Subject(model(vlan), vlan), "a").routes
    }
    assert [(hop.switch, hop.port) for hop in entries[service(3)]] == [("c", "vlan9")]
    assert [each.established for each in cut(network, ("c", "1")).sessions("a")] == [True, False]
    vlan["a"] = replace(vlan["a"], vlans=(g.Vlan(9, ("10.9.1.1/24",)),))
    assert network.changed(vlan).table("a") == {}
    assert "sessions" in failed(vlan)


def peer_loopbacks(gscs, a, b):
    """The session carries services only, and is preferred."""
    for near, far in ((a, b), (b, a)):
        gsc, bgp = gscs[near], gscs[far].bgp
        services = g.PrefixList("services", (g.PrefixRule("10.128.0.0/16", (24, 24)),))
        policy = g.Policy("services", (g.Term("services", "permit", prefixes="services"),))
        gsc = replace(gsc, prefix_lists=(services,), policies=(gsc.policies[0], policy))
        groups = (gsc.bgp.groups[0], g.PeerGroup("overlay", "services", "services"))
        neighbor = g.Neighbor("", bgp.asn, "overlay", bgp.router_id)
        gscs[near] = with_bgp(gsc, groups=groups, neighbors=(*gsc.bgp.neighbors, neighbor))


@pytest.fixture
def overlay():
    gscs = sketch("a-x a-y b-x b-y", serving="ab")
    peer_loopbacks(gscs, "a", "b")
    return gscs


def test_a_session_between_loopbacks_is_up_while_its_address_resolves(overlay):
    network = Network(overlay)
    assert network.converged and network.sessions("a")[-1].established
    best = network.routings["bgp"].ribs["a"].equal(network.space[service(2)])
    assert [offer.peering.next_hop for offer in best] == ["10.0.0.2"]
    assert network.table("a")[service(2)] == {"1", "2"}
    assert cut(network, ("b", "1")).table("a")[service(2)] == {"2"}
    apart = cut(network, ("b", "1"), ("b", "2"))
    assert apart.sessions("a")[-1].reason == "a has no route that leads to 10.0.0.2"
    assert service(2) not in apart.table("a")
    assert cut(apart).sessions("a")[-1].established
    assert failed(overlay) == []


def test_a_next_hop_resolves_through_static_routes_and_needs_the_way_back():
    gscs = sketch("a-x b-x", serving="ab")
    gscs = {name: with_bgp(gsc, neighbors=()) for name, gsc in gscs.items()}
    peer_loopbacks(gscs, "a", "b")
    for name, prefix, via in (
        ("a", "10.0.0.0/24", "x"),
        ("x", "10.0.0.2/32", "b"),
        ("x", "10.0.0.1/32", "a"),
    ):
        add_static(gscs, name, prefix, via)
    assert Network(gscs).sessions("a")[0].reason == "b has no route that leads to 10.0.0.1"
    by_default = dict(gscs)
    add_static(by_default, "b", "0.0.0.0/0", "x")
    assert not Network(by_default).sessions("a")[0].established
    add_static(gscs, "b", "10.0.0.1/32", "x")
    network = Network(gscs)
    assert network.table("a") == {service(2): {"1"}}
    # Packets are not tunnelled, so the switch between the two needs a route too.
    assert paths(network, "a", "10.128.2.1") == [("ax", "no-route")]
    assert "reachability" in failed(gscs)


def test_a_session_that_brings_the_route_to_its_own_address_does_not_settle(overlay):
    for name in "ab":
        groups = (overlay[name].bgp.groups[0], g.PeerGroup("overlay", "all", "all"))
        overlay[name] = with_bgp(overlay[name], groups=groups)
    assert not Network(overlay).converged


def test_updates_equal_a_fresh_computation(overlay, lag, vlan):
    rng = random.Random(0)
    for gscs in (overlay, lag, vlan):
        network, plain = (
            Network(gscs),
            {name: with_bgp(gsc, neighbors=gsc.bgp.neighbors[:-1]) for name, gsc in gscs.items()},
        )
        ends = [(name, port.name) for name, gsc in gscs.items() for port in gsc.ports]
        for _ in range(40):
            down = Failures(
                frozenset(rng.sample(list(gscs), rng.randrange(5) // 4)),
                frozenset(rng.sample(ends, rng.randrange(3))),
            )
            name = rng.choice(list(gscs))
            network = network.changed({name: rng.choice([gscs, gscs, plain])[name]}, down)
            fresh = Network(network.gscs, down)
            for name in network.nodes:
                assert (network.table(name), network.sessions(name)) == (
                    fresh.table(name),
                    fresh.sessions(name),
                )
                assert paths(network, name, "10.128.2.1") == paths(fresh, name, "10.128.2.1")


def classes(gscs):
    context = CheckContext(Subject(model(gscs), gscs))
    cases = failures.every("one-switch", context.model, gscs)
    return sorted(
        "".join(case.label for case in each) for each in context.symmetry(context.design).classes(cases)
    )


def test_symmetry_and_independence_tell_the_new_fields_apart():
    gscs = sketch(" ".join(f"{leaf}-x {leaf}-x" for leaf in "abcdef"), serving="abcdef")
    assert classes(gscs) == ["abcdef", "x"]
    assert classes(gscs | {"a": bundled(gscs["a"], "x"), "x": bundled(gscs["x"], "a")}) == ["a", "bcdef", "x"]
    routed = dict(gscs)
    add_static(routed, "a", "0.0.0.0/0", "x")
    assert classes(routed) == ["a", "bcdef", "x"]

    def states(new):
        before = Network(gscs)
        after = before.changed(new)
        return list(combinations(before, after, list(new), Invariant(before, after, model(gscs))))

    assert states({name: replace(gscs[name], serial="new") for name in "abcdef"}) == []
    with pytest.raises(NotIndependent):
        states({name: bundled(gscs[name], "x") for name in "abcdef"})


@pytest.mark.parametrize(
    ("edit", "what"),
    [
        (
            lambda gsc: replace(gsc, subinterfaces=(g.Subinterface("1", 7, (), 1500),)),
            "a subinterface on a link",
        ),
        (lambda gsc: with_ports(gsc, "b", lag=7), "a LAG that is not a routed interface"),
        (lambda gsc: with_ports(gsc, "b", kind="external", vlan=7), "an external or cell port in a LAG"),
        (lambda gsc: replace(gsc, lags=(g.Lag(1),)), "exactly one neighbor"),
        (lambda gsc: with_neighbors(gsc, "b", vrf="red"), "another VRF than its interface"),
        (lambda gsc: with_neighbors(gsc, "b", port="", address=""), "neither an interface nor an address"),
    ],
)
def test_what_is_not_modelled_is_refused(edit, what):
    gscs = sketch("a-b", serving="ab")
    gscs["a"] = edit(gscs["a"])
    with pytest.raises(BadInput, match=what):
        verify(model(gscs), gscs)
