"""Loads that were worked out by hand. The comments hold the working, and the twin must equal them exactly."""

from fractions import Fraction as F

from tests.compiler.intents import design
from tests.twin.load.measuring import between_switches, gbps, jobs_of, report_of

RAILS = {"units": 2, "nodes": 2, "rails": 2, "spines": 2}


def job(text, extra=""):
    return f"traffic:\n  work: {{{text}}}\n{extra}"


def both_ways(loads):
    return loads | {" > ".join(reversed(ends.split(" > "))): load for ends, load in loads.items()}


def test_all_to_all_and_a_failed_uplink():
    # Nine hosts send 1G to each other. A leaf sends 9G to each other leaf, half through each spine.
    built = design("leaf-spine", job("all_to_all: server, rate: 8G"), leaves=3, hosts=3)
    uplinks = {f"leaf{leaf} > spine{spine}": 9 for leaf in (1, 2, 3) for spine in (1, 2)}
    cables = {f"leaf{leaf}-server{host} > leaf{leaf}": 8 for leaf in (1, 2, 3) for host in (1, 2, 3)}
    assert gbps(built) == both_ways(uplinks | cables)
    # All that leaf1 sends and gets now takes spine2, and only the 9G between the other two are still divided.
    others = {f"leaf{leaf} > spine{n}": load for leaf in (2, 3) for n, load in ((1, F(9, 2)), (2, F(27, 2)))}
    assert gbps(built, fail=["leaf1:spine1"]) == both_ways({"leaf1 > spine2": 18} | others | cables)


def test_thirds_are_exact_and_a_drain_moves_them():
    built = design("leaf-spine", job("matrix: [{from: leaf1, to: 'leaf[2-4]'}], rate: 100G"), spines=3)
    up = {f"leaf1 > spine{spine}": F(100, 3) for spine in (1, 2, 3)}
    assert gbps(built) == up | {f"spine{s} > leaf{leaf}": F(100, 9) for s in (1, 2, 3) for leaf in (2, 3, 4)}
    up = {"leaf1 > spine1": 50, "leaf1 > spine3": 50}
    down = {f"spine{spine} > leaf{leaf}": F(50, 3) for spine in (1, 3) for leaf in (2, 3, 4)}
    assert gbps(built, drain=["spine2"]) == up | down


def test_gpus_of_one_host_send_nothing_to_each_other():
    # Each GPU has six on other hosts, and sends each 10G. One of them is on its own leaf.
    built = design("rail", job("all_to_all: node, rate: 60G"), **RAILS)
    assert set(between_switches(built).values()) == {2 * 5 * 10 / 2}
    # Within its rail it has three, with 20G each, and two of them are in the other unit.
    built = design("rail", job("all_to_all: node, rate: 60G, by_rail: true"), **RAILS)
    assert set(between_switches(built).values()) == {2 * 2 * 20 / 2}


def test_hosts_with_more_nics_have_fewer_targets():
    # The two GPUs of node1 send 30G each to the one of unit2, which sends 15G to each of them.
    built = design("rail", job("all_to_all: 'unit1/node1 | unit2/node1:gpu1', rate: 30G"), **RAILS)
    loads = gbps(built)
    assert [loads[f"unit1-leaf{rail} > unit1-node1"] for rail in (1, 2)] == [15, 15]
    assert (loads["unit2-leaf1 > unit2-node1"], loads["unit2-node1 > unit2-leaf1"]) == (60, 30)
    assert (loads["spine1 > unit2-leaf1"], loads["spine1 > unit1-leaf2"]) == (30, F(15, 2))


def test_a_ring_goes_at_its_slowest_hop():
    slow = "links: [{between: [unit1/leaf1, spine1], speed: 100G}]\n"
    slow += "overrides: {unit1/leaf1: {oversubscription: '2:1'}}\n"
    built = design("rail", job("all_reduce: node", slow), **RAILS)
    # Each ring leaves each unit once at 400G. The shares are equal, however slow a link is.
    assert set(between_switches(built).values()) == {200}
    work = jobs_of(built)["work"]
    assert [(each.name, each.rate, each.gets) for each in work.flows] == [
        ("gpu1", 400, 200),
        ("gpu2", 400, 400),
    ]
    assert "unit1-leaf1" in work.flows[0].bottleneck and not work.flows[1].bottleneck
    assert (work.asks, work.gets, work.share) == (3200, 2400, 75)
    # A ring without one of its members gets nothing.
    work = jobs_of(built, fail=["unit2-node1:gpu2"])["work"]
    assert ([each.gets for each in work.flows], work.cut_off) == ([200, 0], ("unit2-node1:gpu2",))


def test_each_parallel_link_is_a_next_hop():
    shape = RAILS | {"nodes": 4}  # which has two links from each leaf to each spine
    built = design("rail", job("matrix: [{from: unit1/leaf1, to: unit2/leaf1, rate: 120G}]"), **shape)
    first = next(each for each in built.model.links if (each.a, each.b) == ("unit1-leaf1", "spine1"))
    assert gbps(built, fail=[f"unit1-leaf1:{first.a_port}"]) == {
        "unit1-leaf1 > spine1": 40,
        "unit1-leaf1 > spine2": [40, 40],
        "spine1 > unit2-leaf1": [20, 20],
        "spine2 > unit2-leaf1": [40, 40],
    }


def test_an_aggregate_draws_traffic_to_a_switch_that_must_take_a_backup_path():
    built = design("fabric", job("matrix: [{from: pod2/rack1, to: pod1/rack1, rate: 80G}]"))
    way_in = {f"pod2-rack1 > pod2-fabric{plane}": 40 for plane in (1, 2)}
    for plane, spine in ((1, 1), (1, 2), (2, 1), (2, 2)):
        way_in[f"pod2-fabric{plane} > plane{plane}-spine{spine}"] = 20
        way_in[f"plane{plane}-spine{spine} > pod1-fabric{plane}"] = 20
    detour = {
        "pod1-fabric1 > pod1-rack2": 40,
        "pod1-rack2 > pod1-fabric2": 40,
        "pod1-fabric2 > pod1-rack1": 80,
    }
    assert gbps(built, fail=["pod1-rack1:pod1-fabric1"]) == way_in | detour


def test_traffic_that_an_aggregate_discards_fails_the_check():
    built = design("fabric", job("matrix: [{from: pod2/rack1, to: pod1, rate: 80G}]"), backup="false")
    report = report_of(built, fail=["pod1-rack1:pod1-fabric1"])
    assert "sends from pod2-rack1 to pod1-rack1, and not every" in str(report.failed[0].counterexamples[0])
    assert report.load.jobs[0].share == 50


def test_bonds_and_tunnels():
    # Four hosts send 8G to each other, half on each leg. A leaf tunnels 2 x 2 x 4G, half to each spine.
    built = design("evpn", job("all_to_all: tenant1, rate: 24G"), tenants=1)
    loads = gbps(built)
    assert {load for ends, load in loads.items() if "spine" in ends} == {8}
    assert {load for ends, load in loads.items() if "server" in ends} == {12}
    # leaf2 now sends 16G for server1 and 8G for server2. It gets as much, and the 4G that server2 still
    # hands to leaf1 for server1.
    loads = gbps(built, fail=["leaf1:pair1-server1"])
    assert (loads["pair1-server1 > leaf2"], loads["leaf2 > pair1-server1"]) == (24, 24)
    assert (loads["leaf2 > spine1"], loads["spine1 > leaf2"]) == (12, 14)
    assert (loads["leaf1 > spine1"], loads["spine1 > leaf1"]) == (6, 4)
    # Each leg of server2 has 8G from the other pair, and all 8G from server1 come through leaf2.
    assert (loads["leaf1 > pair1-server2"], loads["leaf2 > pair1-server2"]) == (8, 16)
    drained = gbps(built, drain=["leaf1"])
    assert not any("leaf1" in ends for ends in drained) and drained["leaf2 > spine2"] == 16


def test_hosts_that_speak_bgp_send_through_both_leaves():
    built = design("evpn", job("all_reduce: tenant1, rate: 40%"), tenants=1, bonded="false")
    # 40% of two NICs is 20G. The ring leaves each pair once, by either leaf and either spine.
    loads = gbps(built)
    assert {load for ends, load in loads.items() if "spine" in ends} == {5}
    assert {load for ends, load in loads.items() if "server" in ends} == {10}


def test_a_scheduled_fabric_sprays_over_its_cell_links():
    # A GPU has 40 on other hosts, with 1G each. 32 of them are on other rack nodes: 16 x 32G on four links.
    built = design("dsf", job("all_to_all: server, rate: 40G"), rdsws=3, fdsws=2, links=2)
    assert list(between_switches(built).values()) == [[128, 128]] * 12
    assert between_switches(built, drain=["zone1-fdsw1"])["zone1-fdsw2 > zone1-rdsw1"] == [256, 256]


def test_only_so_many_paths_as_max_paths_carry_traffic():
    text = job("matrix: [{from: leaf1, to: leaf2, rate: 90G}]", "routing: {max_paths: 2}\n")
    built = design("leaf-spine", text, spines=3)
    assert gbps(built) == dict.fromkeys(
        ["leaf1 > spine1", "leaf1 > spine2", "spine1 > leaf2", "spine2 > leaf2"], 45
    )
    assert "more equal paths than `max_paths` on leaf1" in report_of(built).notes[0]


def test_jobs_share_a_full_link_max_min_fairly():
    text = """traffic:
  a: {matrix: [{from: leaf1, to: leaf3, rate: 300G}]}
  b: {matrix: [{from: leaf1, to: leaf2, rate: 100G}]}
  c: {matrix: [{from: leaf4, to: leaf2, rate: 150G}]}
  d: {matrix: [{from: leaf2, to: leaf1, rate: 90G}]}
"""
    # leaf1's uplink fills when a and b have a quarter. That leaves c 75G of the link down to leaf2.
    jobs = jobs_of(design("leaf-spine", text, spines=1))
    assert {name: each.gets for name, each in jobs.items()} == {"a": 75, "b": 25, "c": 75, "d": 90}
    assert jobs["c"].flows[0].bottleneck.startswith("spine1:2 to leaf2")
