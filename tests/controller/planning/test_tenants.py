"""Plans for networks with tenants and dual-homed hosts."""

import dataclasses
import random
from collections import Counter
from itertools import combinations, product

import pytest

from netwright_compiler import designs
from netwright_compiler.drain import drain_switch
from netwright_compiler.gsc import Acl, AclRule
from netwright_compiler.pipeline import compile_network
from netwright_controller.planning import planner, search
from netwright_controller.planning.common_acl import common_acl
from netwright_controller.planning.plan import NoSafeOrder
from netwright_twin.analysis.tenants import leaks
from netwright_twin.engine import Failures, Network
from netwright_twin.engine.acls import Packet, permits
from netwright_twin.transitions import Separation, overlay_of
from netwright_vendors.api.platform import Impact
from tests.compiler import tenancy
from tests.controller.planning.tenant_changes import BONDED, Cloud, plan, random_change
from tests.controller.planning.tenant_force import Judge, faults
from tests.twin.tenants.faults import EXIT

ROUTED = Cloud({"pair1/node1": "red", "pair2/node1": "red"})
DRAINED = {"state": "drained"}


def planned(old, new, failures=None, **request):
    before = old.compiled()
    return plan(before, new.compiled(before), failures, **request).plan


def tried(old, new):
    """The plan, and what is wrong with each of its states."""
    before = old.compiled()
    after = new.compiled(before)
    undrained = (before, new.but(overrides={}).compiled(before)) if DRAINED in new.overrides.values() else ()
    found = plan(before, after)
    return found.plan, list(faults(found, Judge(before, after, *undrained)))


def safe(old, new):
    found, states = tried(old, new)
    assert [fault for _, wrong in states for fault in wrong] == []
    return found


def lost(found):
    return {(each.kind, each.tenant, host) for each in found.outages for host in each.hosts}


def steps(found):
    return [(wave.action, *wave.switches) for wave in found.waves]


def actions(found, switch):
    return [wave.action for wave in found.waves if switch in wave.switches]


@pytest.mark.parametrize("platform", ["frr", "eos", "junos", "nxos", "cumulus"])
@pytest.mark.parametrize("host", ["pair1/node1", "leaf1/single1", "tagged"])
def test_adding_a_tenant_touches_only_its_leaves_and_is_hitless(platform, host):
    old = Cloud({**BONDED, "leaf2/single1": "red"}, platform=platform)
    new = old.but(tagged={"pair1/dual1": "green"}) if host == "tagged" else old.moving(host, "green")
    found = planned(old, new)
    assert steps(found) == [("change", "leaf1"), ("change", "leaf2")][: 1 if "single" in host else 2]
    assert (found.outages, found.withdrawals) == ((), 0)


@pytest.mark.parametrize(("old", "host"), [(Cloud(), "pair1-dual1"), (ROUTED, "pair1-node1")])
def test_a_host_leaves_its_tenant_on_both_leaves_before_it_joins_another(old, host):
    found = safe(old, old.moving(host.replace("-", "/"), "blue"))
    assert steps(found) == [("change", "leaf1"), ("change", "leaf2")] * 2
    assert found.withdrawals == 2
    assert lost(found) == {("members", "red", host), ("hosts", "", host)}


MIXED = Cloud({**BONDED, "pair2/node1": "shared", "pair1/node1": "red"}, reaching=("red",))
CROSSINGS = {
    "one leaves as another joins": (
        Cloud(),
        Cloud().moving("pair2/dual1", None).moving("leaf1/single1", "red"),
    ),
    "move": (Cloud(), Cloud().moving("pair1/dual1", "blue")),
    "vnis": (Cloud(), Cloud(numbers=("blue", "red", "green", "shared"))),
    "reaches": (MIXED, MIXED.but(reaching=()).moving("leaf1/single1", "shared")),
    "acls": (
        MIXED.but(acls={("red", "acl_in"): "no-ssh"}),
        MIXED.but(acls={("shared", "acl_out"): "no-ssh"}),
    ),
}


@pytest.mark.parametrize("name", CROSSINGS)
def test_a_change_that_gives_and_takes_leaks_in_one_pass_and_not_in_two(name, monkeypatch):
    assert safe(*CROSSINGS[name]).withdrawals

    monkeypatch.setattr(planner, "withdrawals", lambda *_: {})
    if name in ("move", "vnis"):  # for the others, some order of the switches would do
        with pytest.raises(NoSafeOrder, match=r"which is to end, while .* which is new"):
            planned(*CROSSINGS[name])

    monkeypatch.setattr(Separation, "breach", lambda *_: "")
    assert any(
        " reaches " in fault or " is in " in fault
        for _, wrong in tried(*CROSSINGS[name])[1]
        for fault in wrong
    )


@pytest.mark.parametrize("field", ["numbers", "vlans"])
def test_numbers_that_change_hands_cut_off_only_their_tenants(field):
    old = Cloud({**BONDED, "leaf1/single1": "green", "leaf3/single1": "green"})
    found = safe(old, old.but(**{field: ("blue", "red", "green", "shared")}))
    assert lost(found) == {("hosts", "", host.replace("/", "-")) for host in BONDED}


def test_route_targets_change_without_a_loss():
    assert safe(Cloud(), Cloud(target_asn=65001)).outages == ()


def test_ending_a_reach_names_the_hosts_that_lose_traffic():
    found = safe(MIXED, MIXED.but(reaching=()))
    assert lost(found) >= {("routes", "shared", "pair2-node1"), ("routes", "red", "pair1-dual1")}
    assert {kind for kind, _, _ in lost(found)} == {"routes"}


def test_an_acl_needs_consent_only_where_it_lets_nothing_pass():
    narrowed = planned(ROUTED, ROUTED.but(acls={("red", "acl_in"): "no-ssh"}))
    assert (narrowed.outages, narrowed.withdrawals) == ((), 0)
    closed = planned(Cloud(), Cloud(acls={("red", "acl_in"): "closed"}))
    assert lost(closed) == {("routes", "red", "pair1-dual1"), ("routes", "red", "pair2-dual1")}


def test_a_host_that_is_cut_off_already_still_needs_consent_to_leave():
    old = Cloud(overrides={"leaf1": DRAINED, "leaf2": DRAINED})
    assert ("members", "red", "pair1-dual1") in lost(planned(old, old.moving("pair1/dual1", None)))


def test_a_host_that_keeps_another_tenant_is_not_cut_off():
    old = Cloud(tagged={"pair1/dual1": "green"})
    assert lost(safe(old, Cloud())) == {("members", "green", "pair1-dual1")}


@pytest.mark.parametrize("old", [Cloud(), ROUTED], ids=["bonds", "bgp"])
def test_a_leaf_of_dual_homed_hosts_is_drained_without_consent(old):
    drained = old.but(overrides={"leaf1": DRAINED})
    found = safe(old, drained)
    assert (steps(found), found.outages) == ([("warm", "leaf1"), ("drain", "leaf1")], ())
    assert steps(planned(drained, old)) == [("change", "leaf1")]

    found = safe(old, old.but(restarting="leaf1"))
    assert (actions(found, "leaf1"), found.outages) == (["warm", "drain", "change", "undrain"], ())


@pytest.mark.parametrize(
    "edit", [{"restarting": "leaf1"}, {"overrides": {"leaf1": DRAINED}}], ids=["restart", "drain"]
)
def test_only_the_single_homed_hosts_of_a_leaf_are_cut_off(edit):
    old = Cloud({**BONDED, "leaf1/single1": "red"})
    found = safe(old, old.but(**edit))
    assert actions(found, "leaf1")[:2] == ["warm", "drain"]
    assert lost(found) == {("hosts", "", "leaf1-single1")}


@pytest.mark.parametrize(
    "old", [Cloud(), ROUTED, Cloud({"pair1/dual1": "red"})], ids=["bonds", "bgp", "alone"]
)
@pytest.mark.parametrize("other", ["drained", "dead", "unplugged"])
def test_the_planner_never_takes_a_hosts_last_leaf(old, other):
    cables = frozenset(
        ("leaf2", port.name) for port in old.compiled().gscs["leaf2"].ports if port.kind == "host"
    )
    failures = {"dead": Failures(frozenset({"leaf2"})), "unplugged": Failures(links=cables)}.get(other)
    old = old.but(overrides={"leaf2": DRAINED} if other == "drained" else {})
    with pytest.raises(NoSafeOrder, match="has no working cable to leaf1 or leaf2"):
        planned(old, old.but(restarting="leaf1"), failures)


def test_draining_the_second_leaf_of_a_pair_is_an_outage_and_trading_places_is_none():
    old = Cloud(overrides={"leaf2": DRAINED})
    both = planned(old, Cloud(overrides={"leaf1": DRAINED, "leaf2": DRAINED}))
    assert lost(both) == {("hosts", "", "pair1-dual1"), ("hosts", "", "pair1-dual2")}
    traded = planned(old, Cloud(overrides={"leaf1": DRAINED}))
    assert (steps(traded), traded.outages) == (
        [("change", "leaf2"), ("warm", "leaf1"), ("drain", "leaf1")],
        (),
    )


def test_a_host_that_announces_no_loopback_is_dual_homed_too():
    tenants = "tenants: {red: {subnets: {a: {prefixes: 172.16.0.0/24, routed: true, hosts: node, "
    tenants += "bgp: {accept: [172.18.0.0/16 le 26]}}}}}\n"
    before = tenancy.cloud(tenants)
    found = plan(
        before, tenancy.cloud(tenants + "overrides: {leaf1: {state: drained}}\n", before.allocations)
    ).plan
    assert (steps(found), found.outages) == ([("warm", "leaf1"), ("drain", "leaf1")], ())


def test_a_new_as_number_cuts_off_the_hosts_that_peer_with_the_leaf_and_no_others():
    old = ROUTED.moving("pair1/dual1", "red")
    assert lost(safe(old, old.but(overrides={"leaf1": {"asn": 64999}}))) == {("hosts", "", "pair1-node1")}


def test_a_leaf_with_a_disruptive_hand_edit_is_repaired_into_a_drain():
    found = planned(MIXED, MIXED, rewrite={"leaf1": Impact.LINK_FLAP})
    assert (steps(found), found.outages) == ([("change", "leaf1"), ("undrain", "leaf1")], ())


def test_the_hosts_of_a_leaf_in_quarantine_are_safe_only_if_it_is_dead():
    out = {"quarantined": frozenset({"leaf2"})}
    assert lost(planned(Cloud(), Cloud(), **out)) == {
        ("hosts", "", "pair1-dual1"),
        ("hosts", "", "pair1-dual2"),
    }
    links = frozenset((spine, "2") for spine in ("spine1", "spine2"))
    assert planned(Cloud(), Cloud(), Failures(links=links), **out).outages == ()


def test_a_host_does_not_move_while_one_of_its_leaves_is_in_quarantine():
    out = {"quarantined": frozenset({"leaf2"})}
    with pytest.raises(NoSafeOrder, match="pair1-dual1 would be in two tenants, since leaf2"):
        planned(Cloud(), Cloud().moving("pair1/dual1", "blue"), **out)
    assert planned(Cloud(), Cloud().moving("pair2/dual1", "blue"), **out).withdrawals


@pytest.mark.parametrize("turned", ["on", "off"])
def test_the_overlay_is_turned_on_and_off_one_drained_spine_at_a_time(turned):
    size = {"spines": 2, "leaves": 3, "hosts": 1}
    extras = ("", "overlay: true\n")[:: 1 if turned == "on" else -1]
    before = compile_network(designs.inputs("leaf-spine", size, extra=extras[0]))
    after = compile_network(designs.inputs("leaf-spine", size, extra=extras[1]), before.allocations)
    found = plan(before, after).plan
    assert found.outages == ()
    for leaf in ("leaf1", "leaf2", "leaf3"):
        resets = [wave for wave in found.waves if wave.links and leaf in wave.switches]
        assert [len({"spine1", "spine2"} & {*wave.switches}) for wave in resets] == [1, 1]
    for spine in ("spine1", "spine2"):
        assert actions(found, spine)[-4:] == ["warm", "drain", "change", "undrain"]


def test_a_tenants_only_external_peer_is_cut_off_with_its_border():
    before = tenancy.bordered()
    after = dataclasses.replace(
        before, gscs={**before.gscs, "leaf4": drain_switch(before.gscs["leaf4"], "drained")}
    )
    assert ("peers", "", "isp") in lost(plan(before, after).plan)


# The office's link is apart from the provider's, so that its tenant can be a partner of the provider's.
BORDERED = tenancy.TENANTS + tenancy.PEERS.replace("[198.51.100.2/30]", "[198.51.100.10/30]")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("172.18.0.0/16 le 26", "172.18.0.0/16 le 24", {("routes", "blue", "172.18.0.0/16")}),
        ("172.18.0.0/16 le 26", "172.18.0.0/15 le 28", set()),
        ("tenant: blue", "tenant: red", {("members", "blue", "isp"), ("peers", "", "isp")}),
    ],
    ids=["accept narrowed", "accept widened", "peer moved"],
)
def test_a_change_to_sessions_in_a_tenant_names_its_loss_and_disturbs_no_other(old, new, expected):
    before = tenancy.cloud(BORDERED)
    found = plan(before, tenancy.cloud(BORDERED.replace(old, new), before.allocations)).plan
    assert {wave.action for wave in found.waves} == {"change"}
    assert lost(found) >= expected and bool(found.outages) == bool(expected)
    assert "hosts" not in {each.kind for each in found.outages}


def test_an_exits_clients_stay_apart_while_their_ranges_grow():
    """The peer may announce anything that is not refused, and so draw one client's packets to the other's."""
    old = EXIT.replace("[0.0.0.0/0]", "[0.0.0.0/0 le 32]")
    new = old.replace("[172.16.0.0/16]", "[172.16.0.0/16, 172.19.0.0/16]").replace(
        "hosts: dual2}", "hosts: dual2}, db: {prefixes: 172.19.1.0/24, hosts: leaf1/single1}"
    )
    before = tenancy.cloud(old)
    after = tenancy.cloud(new, before.allocations)
    found, network = plan(before, after), Network(before.gscs)
    for wave in found.plan.waves:
        for size in range(1, len(wave.steps) + 1):
            for pushes in combinations(wave.steps, size):
                state = network.changed({push.switch: found.gscs[push.gsc] for push in pushes})
                assert list(leaks(overlay_of(state, after.model))) == []
        network = state
    assert "leaf4" in {name for wave in found.plan.waves[: found.plan.withdrawals] for name in wave.switches}


def test_leaves_that_bear_on_different_tenants_share_a_wave(monkeypatch):
    monkeypatch.setattr(search, "GROWTH", 16)
    old = Cloud({"pair1/dual1": "red", "pair6/dual1": "red"}, leaves=12)
    new = old.but(members={**old.members, **{f"pair{n}/dual2": "blue" for n in range(1, 7)}})
    assert max(len(wave.steps) for wave in planned(old, new).waves) == 6
    grown = old.but(members={f"pair{n}/dual1": "red" for n in range(1, 7)} | {"pair1/dual2": "red"})
    assert max(len(wave.steps) for wave in planned(old, grown).waves) == 4


def brute_force(seeds, leaves):
    counts, wrong = Counter(), []
    for seed in seeds:
        found, states = tried(*random_change(seed, leaves))
        counts.update(plans=1, states=len(states), staged=bool(found.withdrawals))
        counts["states of large waves"] += sum(size > 4 for size, _ in states)
        wrong += [f"seed {seed}: {fault}" for _, each in states for fault in each][:1]
    print(dict(counts))
    assert not wrong
    assert counts["staged"]


def test_every_state_of_a_few_random_changes():
    # In 12 a leaf gets a new AS number. In 147 a tenant is renumbered on its partner's leaves before its own.
    brute_force((0, 1, 2, 12, 147), 4)


@pytest.mark.sweep
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("seeds", "leaves"), [(range(300), 4), (range(10), 12)])
def test_every_state_of_many_random_changes(seeds, leaves, monkeypatch):
    monkeypatch.setattr(search, "GROWTH", 16)
    brute_force(seeds, leaves)


def test_the_acl_between_two_permits_exactly_what_both_do():
    rng = random.Random(1)

    def rule(number):
        protocol = rng.choice([None, 6, 17])
        prefixes = [rng.choice([(), ("10.0.0.0/24",), ("10.0.0.0/25", "10.0.1.0/24")]) for _ in "sd"]
        ports = [rng.choice([(), ((20, 30),), ((25, 25), (40, 50))]) if protocol else () for _ in "sd"]
        established = protocol == 6 and rng.random() < 0.3
        return AclRule(
            f"r{number}", rng.choice(["permit", "deny"]), 4, protocol, *prefixes, *ports, established
        )

    addresses, ports = ("10.0.0.1", "10.0.0.200", "10.0.1.1"), (22, 25, 45)
    packets = [Packet(*each) for each in product(addresses, addresses, (6, 17), ports, ports, (False, True))]
    for _ in range(25):
        old, new = (Acl(name, tuple(map(rule, range(4)))) for name in ("old", "new"))
        both = common_acl(old, new)
        assert all(permits(both, each) == (permits(old, each) and permits(new, each)) for each in packets)
