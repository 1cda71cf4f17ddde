"""Positions in rows and racks, and the cables that follow from them."""

import random
from collections import defaultdict

import pytest

from netwright_compiler.cabling import work_order
from netwright_compiler.model import Position
from tests.compiler.intents import build, design
from tests.compiler.sites import RACKED, SITE, by_path, edited, fault


def places(compiled):
    return {path: (each.position.rack_name, each.position.unit) for path, each in by_path(compiled).items()}


def cable(compiled, one, other):
    model = compiled.model
    found = [each.cable for each in model.links if {each.a, each.b} == {one, other}]
    found += [each.cable for each in model.attachments if (each.switch, each.peer) == (one, other)]
    return found[0].medium, found[0].length


def moved(before, after):
    return {path for path, place in places(before).items() if places(after).get(path, place) != place}


def test_switches_fill_a_rack_from_the_top_and_hosts_from_the_bottom():
    compiled = build(RACKED)
    found = places(compiled)
    assert [found[f"pod2/rack2/{each}"] for each in ("lf1", "lf2", "oob1", "node1", "node2")] == [
        ("pod2-02", unit) for unit in (42, 41, 40, 1, 9)
    ]
    assert (found["pod2/blf1"], found["oobsp1"], found["sp2"]) == (
        ("pod2-03", 42),
        ("main-01", 42),
        ("main-01", 39),
    )
    stores = [found[f"storage1/store{n}"] for n in (1, 2, 3)]
    assert stores == [("main-02", 1), ("main-02", 3), ("main-03", 1)]
    assert by_path(compiled)["pod1/rack1/node2"].position == Position("pod1", 1, 9, 8)


def test_hosts_stand_with_their_switch_or_pair_and_follow_it():
    found = places(
        design("evpn", "racks: {units: 48}\noverrides: {leaf3: {row: b, rack: 9}, leaf4: {row: b}}")
    )
    assert [found[each][0] for each in ("leaf1", "leaf2", "pair1/server1")] == ["main-01"] * 3
    assert [found[each] for each in ("leaf3", "leaf4", "pair2/server2")] == [
        ("b-09", 48),
        ("b-09", 47),
        ("b-09", 2),
    ]


def test_an_override_of_a_block_takes_its_hosts_along():
    text = RACKED + "overrides: {pod1: {row: a, building: east}, pod1/rack2: {rack: 7}, storage1: {row: s}}"
    found = places(build(text))
    assert (found["pod1/rack2/node1"], found["pod1/rack2/lf1"]) == (("east-a-07", 1), ("east-a-07", 42))
    assert (found["pod1/rack1/node1"][0], found["storage1/store1"][0]) == ("east-a-01", "s-01")


def test_lengths_follow_from_the_positions():
    compiled = build(RACKED)
    # From the middle of unit 42 to that of units 9 to 16 is 29.5 units or 1.31 m, and the slack is 1 m.
    assert cable(compiled, "pod1-rack1-lf1", "pod1-rack1-node2") == ("400g-aoc", 3)
    assert cable(build(RACKED + "racks: {slack: 50cm}"), "pod1-rack1-lf1", "pod1-rack1-node2") == (
        "400g-dac",
        2,
    )
    # 0.52 m up to the tray, two racks of 0.6 m along, 2.19 m down and the slack make 4.91 m.
    assert cable(compiled, "pod1-blf1", "pod1-rack1-node1") == ("400g-aoc", 5)
    # 0.52 m up, 1.5 m to the row's start, two rows of 2.4 m, 0.3 m, 0.61 m down and the slack make 8.73 m.
    assert cable(compiled, "pod2-blf1", "sp1") == ("400g-aoc", 10)
    far = build(RACKED + "racks: {rows: {main: 1, pod1: 2, pod2: 31}}")
    assert cable(far, "pod2-blf1", "sp1") == ("400g-dr4", 80)
    assert cable(build(RACKED + "racks: {panels: 2}"), "pod2-blf1", "sp1") == ("400g-dr4", 10)
    assert cable(compiled, "pod1-rack1-oob1", "pod1-rack1-node1") == ("1g-t", 3)
    assert "1g-t" in compiled.model.copper


def test_a_medium_states_its_own_lengths_and_a_stated_length_is_not_rounded():
    text = RACKED + "media: {400g-aec: {speed: 400G, reach: 7m, lengths: [4m, 6m], material: copper}}\n"
    compiled = build(text + "links: [{between: [pod1/blf1, sp1], length: 11m}]")
    assert cable(compiled, "pod1-rack1-lf1", "pod1-rack1-node2") == ("400g-aec", 4)
    assert cable(compiled, "pod1-blf1", "pod1-rack1-node1") == ("400g-aec", 6)
    assert cable(compiled, "pod1-blf2", "sp1") == ("400g-aoc", 7)
    assert cable(compiled, "pod1-blf1", "sp1") == ("400g-aoc", 11)
    assert "400g-aec" in compiled.model.copper and "400g-aoc" not in compiled.model.copper


def test_without_racks_lengths_and_media_are_those_of_distances():
    compiled = build(SITE + "media: {cat6: {speed: 1G, reach: 100m, connector: rj45, panels: 2, fec: none}}")
    assert {each.position for each in compiled.model.switches} == {None} and not compiled.model.hosts
    assert cable(compiled, "pod1-rack1-oob1", "pod1-rack1-node1") == ("cat6", 2)
    assert cable(compiled, "pod1-rack1-oob1", "oobsp1") == ("10g-sr", 90)
    assert compiled.model.copper == ("400g-dac", "cat6")


SPLIT = edited("nic: gpu, nics: 2, speed: 400G", "nic: gpu, nics: 2, speed: 50G", text=RACKED)


def test_the_legs_of_a_splitter_have_one_medium_and_length():
    text = edited("racks: 2, nodes: 2", "racks: 5, nodes: 2", text=SPLIT) + "overrides: {blf: {rack: 5}}"
    cages = defaultdict(set)
    for each in build(text).model.attachments:
        if each.switch == "pod1-blf1":
            cages[each.port.partition("/")[0]].add((each.cable.medium, each.cable.length))
    assert list(cages.values()) == [{("50g-sr", 7)}, {("50g-dac", 3)}]
    links = "links: [{between: [pod1/blf1, pod1/rack1/node1], medium: 50g-lr}"
    assert cable(build(SPLIT + links + "]"), "pod1-blf1", "pod1-rack2-node2") == ("50g-lr", 5)
    code, _, words = fault(SPLIT + links + ", {between: [pod1/blf1, pod1/rack1/node2], medium: 50g-sr}]")
    assert code == "cable-medium" and "legs of one splitter" in words


def test_cages_that_are_broken_out_at_both_ends_toward_several_others_get_cords():
    text = edited("sp], speed: 400G}", "sp], speed: 25G}", text=RACKED)
    assert cable(build(text), "pod1-blf1", "sp1")[0] == "25g-sr"
    assert (
        cable(build(edited("speed: 25G}", "speed: 25G, links: 4}", text=text)), "pod1-blf1", "sp1")[0]
        == "25g-aoc"
    )


@pytest.mark.parametrize("seed", range(4))
def test_nothing_moves_or_overlaps_as_things_come_and_go(seed):
    chance, before = random.Random(seed), None

    def some(most):
        return sorted(chance.sample(range(1, most + 1), chance.randint(1, most)))

    for _ in range(6):
        counts = f"pods: {some(2)}, racks: {some(4)}, nodes: {some(3)}, spines: {some(3)}, stores: {some(7)}"
        after = build(
            edited("pods: 2, racks: 2, nodes: 2, spines: 2, stores: 3", counts, text=RACKED), before
        )
        units = [
            (each.position.rack_name, each.position.unit + n)
            for each in by_path(after).values()
            for n in range(each.position.height)
        ]
        assert len(set(units)) == len(units) and max(unit for _, unit in units) <= 42
        if before:
            assert not moved(before, after)
            assert "move" not in {item.action for item in work_order(before.model, after.model)}
        before = after


def test_renames_keep_racks_units_and_lengths():
    before = build(RACKED + "overrides: {pod1: {with: {racks: 3}}}", build(RACKED))
    assert places(before)["pod1/rack3/lf1"] == ("pod1-04", 42)
    text = (
        RACKED.replace("pods: 2", "pods: [2, 5]")
        + "overrides: {pod5: {with: {racks: 3}}}\nrenames: {pod1: pod5}"
    )
    after = build(text, before)
    assert places(after) == {
        path.replace("pod1", "pod5"): (rack.replace("pod1", "pod5"), unit)
        for path, (rack, unit) in places(before).items()
    }
    assert work_order(before.model, after.model) == []


def test_what_grows_moves_and_its_neighbors_stay():
    before = build(RACKED)
    after = build(RACKED + "overrides: {pod1/rack1/lf2: {height: 2}}", before)
    assert moved(before, after) == {"pod1/rack1/lf2"}


def test_units_that_a_target_may_still_use_are_not_given_out():
    first = build(RACKED)
    other = edited("nodes: 2,", "nodes: [2, 3],", text=RACKED)
    second = build(other, first, held=[first.allocations])
    assert places(second)["pod1/rack1/node3"] == ("pod1-01", 17)
    assert places(build(other, first))["pod1/rack1/node3"] == ("pod1-01", 1)
    assert places(build(RACKED, second, held=[first.allocations])) == places(first)


def test_pins_place_switches_and_hosts_and_a_revert_takes_them_back():
    first = build(RACKED)
    pins = "pins: [pins.csv]\nhosts: {storage1/store3: {rack: 1, unit: 5}}\noverrides: {oob: {unit: 30}}"
    second = build(RACKED + pins, first, {"pins.csv": "switch,row,rack,unit\nsp2,main,9,20\n"})
    assert places(second)["sp2"] == ("main-09", 20) and places(second)["storage1/store3"] == ("main-01", 5)
    assert places(second)["pod2/rack1/oob1"] == ("pod2-01", 30)
    assert places(build(RACKED, second)) == places(second)
    assert places(build(RACKED, second, restore=first.allocations)) == places(first)


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (
            "overrides: {pod1/rack1/lf2: {unit: 10}}",
            "is pinned to unit 10 of the rack pod1-01, where pod1/rack1/node2",
        ),
        ("overrides: {pod1/rack1: {rack: 2}}", "pinned to the rack pod1-02, which is that of pod1/rack2"),
        ("racks: {rows: {pod2: 1}}", "the rows pod2 and main would both be row 1"),
    ],
)
def test_a_pin_moves_something_else_only_with_displace(extra, words):
    before = build(RACKED)
    found = fault(RACKED + extra, before)
    assert found[:2] == ("duplicate-place", extra) and words in found[2] and "displace" in found[2]
    assert build(f"{RACKED}{extra}\ndisplace: true", before).allocations != before.allocations


@pytest.mark.parametrize(
    ("extra", "code", "words"),
    [
        (
            "overrides: {pod1/rack1/lf: {unit: 7}}",
            "duplicate-place",
            "lf2 are both in unit 7 of the rack pod1-01",
        ),
        (
            "hosts: {pod1/rack1/node1: {unit: 1}, pod1/rack1/node2: {unit: 8}}",
            "duplicate-place",
            "both in unit 8 of the rack pod1-01; pod1/rack1/node1 takes units 1 to 8",
        ),
        ("hosts: {pod1/rack1/node1: {unit: 36}}", "rack-full", "would reach unit 43, and a rack has 42"),
        ("hosts: {store: {rack: 4, height: 20, per_rack: 9}}", "rack-full", "the rack main-04 is full"),
        ("hosts: {node: {per_rack: 1}}", "rack-full", "may hold 1 of `node`"),
        ("overrides: {sp1: {unit: 3}}", "bad-pin", "pin its `rack` too"),
        ("racks: {rows: {pod3: 1}}", "unknown-name", "no row named `pod3`"),
        ("media: {aec: {speed: 400G, reach: 3m, lengths: [1m, 2.5m]}}", "bad-value", "write 2m"),
        (
            "overrides: {sp1: {building: east, row: a}, sp2: {building: east, row: east-a}}",
            "duplicate-place",
            "would both call their first rack east-a-01",
        ),
        ("racks: {width: 600}", "bad-value", "give it a unit"),
    ],
)
def test_a_bad_place_is_refused_at_its_line(extra, code, words):
    found = fault(RACKED + extra)
    assert found[:2] == (code, extra) and words in found[2]


def test_a_full_rack_is_refused_at_the_group_that_does_not_fit():
    code, line, words = fault(edited("nodes: 2,", "nodes: 5,", text=RACKED))
    assert (code, line[:12]) == ("rack-full", "hosts: {node")
    assert "pod1-01 is full: pod1/rack1/node5 needs 8 units, and 7 of its 42 are free" in words


def test_a_place_needs_racks():
    assert fault(SITE + "overrides: {sp1: {rack: 3}}")[0] == "bad-pin"
