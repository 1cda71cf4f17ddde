"""The proofs follow few packets. Here they are held to following all of them, on randomly broken networks."""

import random
from itertools import product

import pytest
from msgspec.structs import replace

from netwright_compiler.drain import drain_ports, drain_switch
from netwright_twin.analysis import failures
from netwright_twin.analysis.tenants import leaks, losses
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.analysis.tenants.claims import default_claims
from netwright_twin.analysis.tenants.failures import Trials, cables, harmless_to_tunnels
from netwright_twin.engine.prefixes import parse
from netwright_twin.overlay.packets import Walk
from netwright_twin.overlay.parts import Access
from tests.twin.tenants.faults import only_loopbacks_to_hosts
from tests.twin.tenants.networks import bordered, cloud, overlay_of, pods

NETWORKS = (pods, lambda: pods(bonded="false"), lambda: pods(backup="false"), cloud, bordered)


def one_of(rng, owner, field, edit):
    members = list(getattr(owner, field))
    if members:
        at = rng.randrange(len(members))
        members[at] = edit(members[at])
    return replace(owner, **{field: tuple(filter(None, members))})


def broken(rng, gsc):
    vnis = [each.vni for each in (*gsc.vrfs, *gsc.vlans)]
    other, vrfs = rng.choice(vnis or [None]), [vrf.name for vrf in gsc.vrfs]
    vlan = rng.choice([each.id for each in gsc.vlans] or [0])

    def mixed(each):
        field = rng.choice(["id", "import_targets", "export_targets"])
        theirs = getattr(other, field)
        both = theirs if field == "id" or rng.random() < 0.5 else getattr(each.vni, field) + theirs
        return replace(each, vni=replace(each.vni, **{field: both}))

    def bgp(field, edit):
        return replace(gsc, bgp=one_of(rng, gsc.bgp, field, edit))

    return rng.choice(
        [
            lambda: one_of(rng, gsc, "vrfs", mixed),
            lambda: one_of(rng, gsc, "vlans", mixed),
            lambda: one_of(rng, gsc, "vrfs", lambda vrf: replace(vrf, imports=(rng.choice(vrfs),))),
            lambda: one_of(rng, gsc, "vlans", lambda each: replace(each, vrf=rng.choice(vrfs))),
            lambda: one_of(rng, gsc, "vlans", lambda each: replace(each, mtu=1500)),
            lambda: one_of(rng, gsc, "vlans", lambda _: None),
            lambda: one_of(rng, gsc, "lags", lambda lag: replace(lag, vlan=vlan)),
            lambda: one_of(rng, gsc, "ports", lambda port: replace(port, enabled=False)),
            lambda: one_of(rng, gsc, "static_routes", lambda _: None),
            lambda: only_loopbacks_to_hosts(gsc) if gsc.bgp.listen_ranges else gsc,
            lambda: bgp("origins", lambda _: None),
            lambda: bgp("neighbors", lambda each: replace(each, evpn=False)),
            lambda: replace(gsc, bgp=replace(gsc.bgp, evpn_transit=not gsc.bgp.evpn_transit)),
            lambda: drain_switch(gsc, rng.choice(["warm", "drained"])),
            lambda: drain_ports(gsc, [rng.choice(gsc.ports).name], "drained"),
        ]
    )()


def random_state(seed):
    rng = random.Random(seed)
    built = NETWORKS[seed % len(NETWORKS)]()
    names = [name for name, gsc in built.gscs.items() for _ in range(3 if gsc.vrfs else 1)]
    edits = {name: broken(rng, built.gscs[name]) for name in rng.sample(names, rng.randint(1, 4))}
    overlay = overlay_of(built, edits)
    return built, edits, overlay.with_peers(overlay.peers if rng.random() < 0.7 else ())


def every_loss(state, claims):
    cabling = Cabling(state)
    return {
        (source, target)
        for claim in claims
        for source, target in product(claim.sources, claim.targets)
        if source.family == target.family and source.host != target.host and cabling.joins(source, target)
        if not state.delivers(source, target, None)
    }


def every_leak(state):
    """By a packet from each host to each host's address, and to one outside."""
    hosts, found = state.hosts, set()
    endpoints = [each for each in hosts.endpoints if each.family == 4]
    addresses = {each.key for each in endpoints} | {parse("198.18.0.1"), parse("192.168.0.1")}
    for source, address in product(endpoints, addresses):
        for branch in Walk(state, source, address).branches():
            last = branch.steps[-1] if branch.outcome == "delivered" else None
            if isinstance(last, Access) and last.owner not in hosts.circle(source.tenant):
                found.add((source.tenant, last.owner))
    return found


def check_pairs(seed):
    built, edits, state = random_state(seed)
    expected = every_loss(state, list(default_claims(state)))
    assert {(loss.source, loss.target) for loss in losses(state)} == expected, seed
    leaking = every_leak(state)
    assert {(leak.source.owner, leak.reached and leak.reached.owner) for leak in leaks(state)} >= leaking, (
        seed
    )

    intact = overlay_of(built).with_peers(state.announcing)
    assert not [*losses(intact), *leaks(intact)]
    derived = intact.on(intact.network.changed(edits))
    tables = [(name, vrf.name) for name, gsc in state.network.gscs.items() for vrf in gsc.vrfs]
    assert [derived.table(*each) for each in tables] == [state.table(*each) for each in tables], seed
    return bool(expected), bool(leaking)


def check_failures(seed):
    built, _, base = random_state(seed)
    claims, nodes = list(default_claims(base)), base.network.nodes
    inner = [case for kind in ("one-switch", "one-link") for case in failures.every(kind, built.model, nodes)]
    local, trials = harmless_to_tunnels(base, inner, {}), Trials(base, claims, ())
    before = every_loss(base, claims)
    failing, harmful = {target for _, target in before}, 0
    for case in (*inner, *cables(base)):
        state = base.on(base.network.changed(failures=case.failures))
        assert case not in local or not state.transport.disturbed(base.transport), (seed, case)
        found = (
            trials.anew(case, everything=False)
            if case in inner and case not in local
            else trials.locally(case)
        )
        new = {pair for pair in every_loss(state, claims) if pair[1] not in failing}
        assert {(loss.source, loss.target) for loss in found if loss.target not in failing} == new, (
            seed,
            case,
        )
        harmful += bool(new)
    return harmful


def test_groups_of_sources_lose_what_their_members_do():
    lossy, leaky = map(sum, zip(*map(check_pairs, range(20)), strict=True))
    assert lossy > 5
    assert leaky > 2


def test_failures_lose_what_a_fresh_computation_does():
    assert sum(map(check_failures, (0, 2, 4))) > 0


@pytest.mark.sweep
@pytest.mark.parametrize("start", range(0, 1000, 100))
def test_many_more(start):
    for seed in range(start, start + 100):
        check_pairs(seed)
    for seed in range(start, start + 15):
        check_failures(seed)
