"""The bill of materials, against cases that were counted by hand."""

from netwright_compiler.handover.materials import materials_csv
from netwright_compiler.handover.parts import runs_of
from tests.compiler.handover.sites import rows
from tests.compiler.intents import build


def compiled(entries, extra="", *, leaf="1-8", spine="1-8", spines=1, hosts=0):
    return build(f"""
schema: 1
network: n
hardware:
  big: {{cages: 16, speeds: [800G, 400G, 100G, 1G], lanes: 8, breakouts: [2x400G, 4x100G]}}
media:
  cat6: {{speed: 1G, reach: 100m, connector: rj45, panels: 2, fec: none}}
port_maps:
  leaf: {{{"hosts" if hosts else "spine"}: {leaf}}}
  spine: {{leaf: {spine}}}
roles:
  leaf: {{tier: 0, hardware: big, port_map: leaf}}
  spine: {{tier: 1, hardware: big, port_map: spine}}
blocks:
  site:
    switches: {{leaf: 1, spine: {0 if hosts else spines}}}
    hosts: {{node: {hosts}}}
    {"attach: [{hosts: node, to: leaf" if hosts else "connect: [{bipartite: [leaf, spine]"}, {entries}}}]
build: site
addresses: {{loopbacks: [10.0.0.0/24], links: [10.1.0.0/24], services: [10.128.0.0/16]}}
{extra}
""")


def table(built):
    return rows(materials_csv(built.model, runs_of(built.model)))


def bill(*args, **kwargs):
    """Without the switches, as `QUANTITY KIND ITEM`, and the length, the speed and how many are planned."""
    return [
        " ".join(
            filter(None, [r["quantity"], r["kind"], r["item"], r["length"] and f"{r['length']}m", r["speed"]])
        )
        + ("" if r["planned"] == "0" else f", {r['planned']} planned")
        for r in table(compiled(*args, **kwargs))
        if r["kind"] != "switch"
    ]


TWIN, FOUR = "{cages: 1-8, breakout: 2x400G}", "{cages: 1-8, breakout: 4x100G}"


def test_copper_has_no_optics():
    assert bill("speed: 1G", hosts=3) == ["3 cable cat6 2m"]
    assert bill("speed: 1G, length: 50m, panels: 2", hosts=3) == [
        "3 cable cat6 50m",
        "6 panel-port rj45",
        "6 patch-cord cat6 3m",
    ]
    assert bill("speed: 400G", hosts=3) == ["3 cable 400g-dac 2m 400G"]


def test_a_splitter_is_one_part_even_with_a_leg_to_spare():
    assert bill("speed: 400G", hosts=5, leaf=TWIN) == ["3 splitter 2x400g-dac 2m 800G"]


def test_a_splitter_is_as_long_as_its_longest_leg_needs():
    longer = "links: [{between: [leaf1, node2], length: 10m}]"
    assert bill("speed: 400G", longer, hosts=4, leaf=TWIN) == [
        "1 splitter 2x400g-aoc 10m 800G",
        "1 splitter 2x400g-dac 2m 800G",
    ]


def test_a_twin_port_has_one_transceiver_and_each_far_end_its_own():
    assert bill("speed: 400G, length: 50m", hosts=4, leaf=TWIN) == [
        "4 fiber mpo-12 50m",
        "2 transceiver 2x400g-dr4 800G",
        "4 transceiver 400g-dr4 400G",
    ]


def test_two_broken_out_cages_that_face_each_other_take_one_cable():
    facing = {"leaf": TWIN, "spine": TWIN}
    assert bill("speed: 400G, links: 4, length: 2m", **facing) == ["2 cable 2x400g-dac 2m 800G"]
    assert bill("speed: 400G, links: 4, length: 50m", **facing) == [
        "4 fiber mpo-12 50m",
        "4 transceiver 2x400g-dr4 800G",
    ]


def test_a_transceiver_with_one_socket_takes_a_fiber_splitter():
    assert bill("speed: 100G, length: 50m", hosts=6, leaf=FOUR) == [
        "2 splitter 4xmpo-12 50m",
        "6 transceiver 100g-sr4 100G",
        "2 transceiver 4x100g-sr4 400G",
    ]
    assert bill("speed: 100G, length: 50m, panels: 2", hosts=6, leaf=FOUR) == [
        "6 fiber mpo-12 50m",
        "12 panel-port mpo-12",
        "6 patch-cord mpo-12 3m",
        "2 splitter 4xmpo-12 3m",
        "6 transceiver 100g-sr4 100G",
        "2 transceiver 4x100g-sr4 400G",
    ]


def test_a_run_through_panels_is_a_trunk_and_cords():
    assert bill("speed: 400G, links: 2, length: 1km, panels: 4") == [
        "2 fiber lc 1000m",
        "8 panel-port lc",
        "6 patch-cord lc 3m",
        "4 transceiver 400g-fr4 400G",
    ]


def test_an_external_router_brings_its_own_transceiver():
    peer = "external: {isp: {switch: leaf1, asn: 64500, speed: 100G, addresses: [192.0.2.0/31], accept: []}}"
    assert "1 transceiver 100g-sr4 100G" in bill("speed: 400G", peer, hosts=1)


def test_planned_parts_are_told_apart_and_decommissioned_ones_left_out():
    states = (
        "overrides: {spine2: {state: planned}, spine3: {state: planned}, spine4: {state: decommissioned}}"
    )
    case = {"entries": "speed: 400G, length: 50m", "extra": states, "leaf": TWIN, "spines": 4}
    assert bill(**case) == [
        "3 fiber mpo-12 50m, 2 planned",
        "2 transceiver 2x400g-dr4 800G, 1 planned",
        "3 transceiver 400g-dr4 400G, 2 planned",
    ]
    (switches,) = (row for row in table(compiled(**case)) if row["kind"] == "switch")
    assert (switches["item"], switches["quantity"], switches["planned"]) == ("big", "4", "2")
