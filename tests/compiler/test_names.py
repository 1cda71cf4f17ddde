"""Hostname templates for switches and hosts."""

import pytest

from netwright_compiler.cabling import work_order
from netwright_compiler.features.interfaces import cable_entry
from netwright_compiler.features.provenance import SwitchSources
from tests.compiler.intents import build, design
from tests.compiler.sites import SITE, by_path, edited, fault

NAMED = edited(
    *("platform: eos}", 'platform: eos, hostname: "{network}-{role}{index:02}"}'),
    *("  lf: {tier: 0", '  lf: {hostname: "ams1-p{pod:02}-lf{rack:02}{index:a}", tier: 0'),
    *("blf: {tier: 0", 'blf: {hostname: "ams1-p{pod:02}-blf{index:02}", tier: 0'),
    *("oob: {tier: 0", 'oob: {hostname: "ams1-p{pod:02}-oob{rack:02}", tier: 0'),
    *("{count: $nodes}", '{count: $nodes, hostname: "gpu{number:03}"}'),
)


def names(compiled):
    return {path: each.name for path, each in by_path(compiled).items()}


def test_templates_name_switches_and_hosts():
    found = names(build(NAMED + "overrides: {pod2: {with: {racks: [1, 7]}}}"))
    assert found["pod2/rack7/lf1"] == "ams1-p02-lf07a"
    assert found["pod1/rack2/lf2"] == "ams1-p01-lf02b"
    assert (found["pod2/rack7/oob1"], found["pod1/blf2"]) == ("ams1-p02-oob07", "ams1-p01-blf02")
    assert (found["sp2"], found["storage1/stl1"]) == ("ams1-sp02", "ams1-stl01")
    assert (found["pod1/rack1/node1"], found["pod2/rack7/node2"]) == ("gpu001", "gpu008")
    assert "storage1/store1" not in found


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("SP{pair}{side:a}", ["sp1a", "sp1b", "sp2a"]),
        ("{group}-{index + 25:a}", ["sp-z", "sp-aa", "sp-ab"]),
        ("sp{100 * pods + index}", ["sp201", "sp202", "sp203"]),
        ("d$pods-{'east' if side == 1 else 'west'}{pair:3d}", ["d2-east001", "d2-west001", "d2-east002"]),
        ("s{(number + 1) // 2}{(number - 1) % 2 + 1:a}", ["s1a", "s1b", "s2a"]),
    ],
)
def test_fields_are_expressions(template, expected):
    found = names(build(edited("spines: 2", "spines: 3") + f'overrides: {{sp: {{hostname: "{template}"}}}}'))
    assert [found[f"sp{n}"] for n in (1, 2, 3)] == expected


def test_hosts_with_per_know_the_index_of_their_switch_or_pair():
    found = names(design("evpn", 'hosts: {server: {hostname: "srv{pair:02}{index:a}"}}'))
    assert found["pair2/server1"] == "srv02a"


def test_a_running_number_stays_and_is_not_given_again():
    first = build(NAMED)
    second = build(NAMED + "overrides: {pod1: {with: {racks: [2, 3]}}}", first)
    kept = names(first).keys() & names(second).keys()
    assert {path: names(second)[path] for path in kept} == {path: names(first)[path] for path in kept}
    assert names(second)["pod1/rack3/node1"] == "gpu009"
    third = build(NAMED + "overrides: {pod1: {with: {racks: [2]}}}", second)
    fourth = build(NAMED + "overrides: {pod1: {with: {racks: [2, 4]}}}", third)
    assert names(fourth)["pod1/rack4/node1"] == "gpu011"
    back = build(NAMED, fourth, held=[first.allocations])
    assert names(back) == names(first)


def test_a_running_number_counts_among_names_that_are_otherwise_equal_and_follows_a_rename():
    text = edited("gpu{number:03}", "p{pod}-gpu{number}", text=NAMED)
    first = build(text)
    assert names(first)["pod2/rack2/node1"] == "p2-gpu3"
    renamed = text + "overrides: {pod2: {with: {racks: [1, 7]}}}\nrenames: {pod2/rack2: pod2/rack7}"
    assert names(build(renamed, first))["pod2/rack7/node1"] == "p2-gpu3"


def test_pins_win_and_new_names_select():
    text = NAMED + (
        'overrides: {sp1: {name: core}, ams1-p01-lf02b: {serial: X1}, sp: {hostname: "s{sp}"}}\n'
        "hosts: {pod1/rack1/node2: {name: gpu002}, pod2/rack1/node1: {name: gpu001}, gpu004: {height: 2}}\n"
        "links: [{between: [ams1-p01-blf01, gpu003], a_port: 20},"
        " {between: [pod1/blf2, pod1/rack1/node1], a_port: 21}]"
    )
    compiled = build(text)
    assert (names(compiled)["sp1"], compiled.gscs["ams1-p01-lf02b"].serial) == ("core", "X1")
    assert names(compiled)["pod1/rack1/node1"] == "gpu003"
    ports = {each.switch: each.port for each in compiled.model.attachments if each.peer == "gpu003"}
    assert (ports["ams1-p01-blf01"], ports["ams1-p01-blf02"]) == ("20", "21")


def test_another_template_keeps_every_allocation_and_needs_no_hands():
    plain = build(SITE)
    named = build(NAMED, plain)
    other = build(edited("ams1-p", "fra2-hall", "gpu{", "node-{", text=NAMED), named)
    assert names(other)["pod2/rack2/node2"] == "node-008"
    for holder, tables in plain.allocations.holders():
        for compiled in (named, other):
            assert tables.items() <= dict(compiled.allocations.holders())[holder].items()
    assert work_order(plain.model, named.model) == work_order(named.model, other.model) == []
    assert work_order(other.model, build(SITE, other).model) == []


def test_the_cable_of_a_named_host_is_traced_to_its_entry():
    compiled = build(edited("gpu{number:03}", "gpu{number:a}", text=NAMED))
    gsc = compiled.gscs["ams1-p02-lf02a"]
    port = next(port for port in gsc.ports if port.kind == "host")
    at = cable_entry(SwitchSources(compiled.sources, gsc.name), port)
    assert "to: lf" in NAMED.split("\n")[at.line - 1]


@pytest.mark.parametrize(
    ("template", "code", "words"),
    [
        ("lf{rack}{index:a}", "duplicate-name", "pod1/rack1/lf1 and pod2/rack1/lf1 are both named lf1a"),
        ("lf{rack}{index:a}", "duplicate-name", "such as {pod}"),
        ("{pod}-{rack}-{index}", "bad-value", "`1-1-1`, which is not a hostname"),
        ("x" * 62 + "{pod}{rack}{index}", "bad-value", "at most 63"),
        ("lf_{number}", "bad-value", "cannot hold `_`"),
        ("lf{number", "bad-value", "cannot hold `{`"),
        ("lf{}", "bad-value", "a field is empty"),
        ("lf{number:>9999999}", "bad-value", "is not a format"),
        ("lf{rak}", "unknown-name", "did you mean `rack`?"),
        ("lf{index / 2:02}", "bad-value", "is `0.5`"),
        ("lf{index - 1:a}", "bad-value", "count letters from 1"),
        ("lf{role.upper()}", "expression", "not allowed in an expression"),
        ("lf{9 ** 9 ** 9}", "expression", "not allowed in an expression"),
    ],
)
def test_a_bad_template_is_refused_at_its_line(template, code, words):
    found = fault(edited("ams1-p{pod:02}-lf{rack:02}{index:a}", template, text=NAMED))
    assert (found[0], found[1][:14]) == (code, "lf: {hostname:")
    assert words in found[2]


@pytest.mark.parametrize(
    ("extra", "code", "words"),
    [
        ('hosts: {store: {hostname: "ams1-sp{index:02}"}}', "duplicate-name", "sp1 and storage1/store1"),
        ("hosts: {store: {hostname: weka}}", "duplicate-name", "such as {store}"),
        ("hosts: {store: {name: weka}}", "bad-pin", "`name` belongs to one host"),
        ("hosts: {stor: {height: 2}}", "unknown-name", "selects no host"),
        ("overrides: {sp1: {name: ams1-sp02}}", "duplicate-name", "pin another `name`"),
    ],
)
def test_two_things_cannot_share_a_name(extra, code, words):
    found = fault(NAMED + extra)
    assert found[:2] == (code, extra)
    assert words in found[2]
