"""Each wrong intent, with the gate that stops it and what it says."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import netwright_compiler
from netwright_compiler import designs
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.gsc.invariants import check_invariants
from tests.compiler.intents import build, design, refusal

BASE = designs.text("leaf-spine")
RULE = "{bipartite: [leaf, spine], speed: $speed}"


def edited(old, new):
    assert old in BASE
    return BASE.replace(old, new)


def rule(text):
    return edited(RULE, text)


CASES = [
    (BASE + "overides: {}", "schema", "unknown-key", "did you mean `overrides`?"),
    (BASE + "build: site", "schema", "duplicate-key", "and again on line"),
    (BASE + "overrides: {leaf1: {}, LEAF1: {}}", "schema", "duplicate-key", "`leaf1` is on line"),
    (BASE + "evpn: {vni: 10}", "schema", "unknown-key", "declare `tenants`"),
    (BASE + "overrides: {leaf: {mlag: true}}", "schema", "not-modelled", "`mlag`"),
    (BASE + "routing: {protocol: ospf}", "schema", "not-modelled", "choose from bgp, openr"),
    (BASE + "policies: {from-upper: [{prepend: 2}]}", "schema", "not-modelled", "prepending on import"),
    (BASE + "community_lists: {big: ['rt:1:2']}", "schema", "not-modelled", "no extended communities"),
    (BASE + "policies: {a: [{include: b}], b: [{include: a}]}", "schema", "bad-value", "includes itself"),
    (BASE + "policies: {a: [{prefixes: pols}]}", "schema", "unknown-name", "did you mean `pools`?"),
    (BASE + "policies: {a: [{action: deny, med: 1}]}", "schema", "bad-value", "cannot change it"),
    (BASE + "policies: {a-warm: []}", "schema", "duplicate-name", "drains use the name"),
    (BASE + "routing: {keepalive: 30}", "schema", "bad-value", "set `hold` to 90"),
    (BASE + "management: {domain: $6}", "schema", "expression", "`$`"),
    (BASE + "overrides: {leaf1: {racks: 3}}", "schema", "unknown-key", "goes under `with`"),
    (BASE + "overrides: {leaf1: {pods: 3}}", "schema", "unknown-key", "vxlan_guard, with"),
    (edited("build: site", ""), "schema", "missing-key", "the entry of `blocks`"),
    (BASE + "links: [{between: [leaf1, leaf2]}]", "topology", "unknown-link", "`links` adds none"),
    (BASE + "overrides: {leaf1: {state: }}", "schema", "bad-value", "choose from planned"),
    (BASE + "overrides: {leaf1: {asn: 23456}}", "schema", "bad-value", "reserved"),
    (BASE + "overrides: {leaf1: {services: [10.1.0.1/24]}}", "schema", "bad-value", "write 10.1.0.0/24"),
    (BASE + "overrides: {leaf1: {hardware: sw-32x100}}", "schema", "unknown-name", "`sw-32x100g`?"),
    (BASE + "require: [{paths: [leaf, leaf]}]", "schema", "missing-key", "`minimum`"),
    (BASE + "require: [{paths: [leaf, leaf], minimum: 5%}]", "schema", "bad-value", "takes no percentage"),
    (BASE + "retired: [0.0.0.0/0, ::/0]", "schema", "syntax", 'quote it, as "::/0"'),
    (BASE + "prefix_lists: {a: [::/0 le 48]}", "schema", "syntax", 'quote it, as "::/0 le 48"'),
    (BASE + "overrides: {leaf: {services: [10.9.0.0/24]}}", "topology", "bad-pin", "give them `announce`"),
    (BASE + "require: [{prefix: 203.0.113.0/24}]", "addressing", "missing-prefix", "`announce: [203.0"),
    (BASE + "imports: [nowhere.yaml]", "schema", "missing-file", "nowhere.yaml"),
    (BASE + "<<<<<<< yours\nlinks: []\n=======\n>>>>>>> change 2", "schema", "syntax", "merge conflict"),
    (BASE + "links: [", "schema", "syntax", "not valid YAML"),
    (edited("schema: 1", "schema: 2"), "schema", "schema-version", "upgrade"),
    (edited("schema: 1", "schema: 2.0"), "schema", "schema-version", "has schema 2,"),
    (edited("schema: 1", "schema: $leaves"), "schema", "schema-version", "has schema 4,"),
    (edited("network: leaf-spine", "network: null"), "schema", "missing-key", "`network`"),
    (edited("leaves: 4", "leaves: 1,024"), "schema", "bad-value", "whole number"),
    (edited("leaves: 4", "leaves: $(7 / 2)"), "schema", "bad-value", "not `3.5`"),
    (edited("leaves: 4", "leaves: $(spines / 0)"), "schema", "expression", "divides by zero"),
    (edited("leaves: 4", "leaves: $leaves"), "schema", "expression", "depends on itself"),
    (edited("leaves: 4", "leaves: $spins"), "schema", "unknown-name", "did you mean `spines`?"),
    (rule("{speed: 100G}"), "schema", "missing-key", "exactly one of bipartite"),
    (rule("{cyclic: [leaf, spine]}"), "schema", "missing-key", "`width`"),
    (rule("{bipartite: [leaf, spin]}"), "topology", "unknown-name", "did you mean `spine`?"),
    (rule("{cyclic: [leaf, spine], width: 3}"), "topology", "bad-pattern", "has 2 switches"),
    (rule("{bipartite: [leaf, leaf]}"), "topology", "bad-pattern", "use `mesh`"),
    (rule("{bipartite: [leaf, spine], align: {pod: spine}}"), "topology", "bad-pattern", "no `pod` index"),
    (rule(RULE + "\n      - {bipartite: [spine1, leaf1]}"), "topology", "duplicate-link", "`links: 2`"),
    (rule(RULE + "\n      - {ring: leaf}"), "topology", "role-pairing", "add `leaf` to `peers`"),
    (rule("{bipartite: [leaf, spine], protocol: cell}"), "topology", "role-pairing", "`dsf`"),
    (
        BASE + "links: [{between: [leaf2, spine], remove: true}]",
        "topology",
        "missing-link",
        "leaf2 has 0 links",
    ),
    (
        BASE + "overrides: {leaf: {needs: {spine: 2}}}\nlinks: [{between: [leaf2, spine1], remove: true}]",
        "topology",
        "missing-link",
        "and needs 2",
    ),
    (rule("{cyclic: [leaf, spine], width: 1}"), "topology", "missing-link", "no chain of links joins"),
    (BASE + "links: [{between: [leaf1, leaf2], mtu: 1500}]", "topology", "unknown-link", "no link"),
    (BASE + "overrides: {leaf9: {state: drained}}", "topology", "unknown-name", "`leaf9` selects no"),
    (BASE + "overrides: {leaf: {serial: A1}}", "topology", "bad-pin", "name one switch"),
    (BASE + "overrides: {leaf1: {with: {racks: 1}}}", "topology", "bad-pin", "apply to blocks"),
    (BASE + "overrides: {leaf1: {name: leaf2}}", "topology", "duplicate-name", "both named leaf2"),
    (BASE + "renames: {leaf1: leaf9}", "topology", "bad-rename", "nothing has the new path"),
    (edited("{leaf: $leaves, spine: $spines}", "{leaf: 0, spine: 0}"), "topology", "empty", "no switch"),
    (edited("  site:\n", "  site:\n    contains: {site: 1}\n"), "topology", "limit", "contains itself"),
    (
        rule("{bipartite: [leaf, spine], links: 65}"),
        "physical",
        "port-capacity",
        "needs 130 cages, and sw-128x100g has 128",
    ),
    (edited("speed: 100G", "speed: 400G"), "physical", "port-speed", "needs a 400G port"),
    (rule("{bipartite: [leaf, spine], length: 12km}"), "physical", "cable-reach", "100g-lr4 reaches 10000 m"),
    (rule("{bipartite: [leaf, spine], medium: 100g-dac}"), "physical", "cable-reach", "reaches 3 m"),
    (rule("{bipartite: [leaf, spine], panels: 9}"), "physical", "cable-reach", "9 patch panels"),
    (rule("{bipartite: [leaf, spine], medium: 25g-sr}"), "physical", "cable-medium", "cannot carry"),
    (BASE + "links: [{between: [leaf1, spine1], a_port: 999}]", "physical", "bad-pin", "128 cages"),
    (
        BASE + "links: [{between: [leaf1, spine1], a_port: 9}, {between: [leaf1, spine2], a_port: 9}]",
        "physical",
        "duplicate-port",
        "pinned for spine",
    ),
    (
        edited("hosts: 0", "hosts: 20") + "overrides: {leaf: {oversubscription: 2}}",
        "physical",
        "oversubscription",
        "2.50 to 1",
    ),
    (
        BASE + "overrides: {leaf1: {loopbacks: [10.0.9.9]}, leaf2: {loopbacks: [10.0.9.9]}}",
        "addressing",
        "duplicate-address",
        "collides with 10.0.9.9/32",
    ),
    (
        BASE + "overrides: {leaf1: {loopbacks: [10.9.0.5]}, leaf2: {services: [10.9.0.0/24]}}",
        "addressing",
        "duplicate-address",
        "10.9.0.0/24",
    ),
    (edited("10.64.0.0/10", "10.128.0.0/10"), "addressing", "duplicate-address", "overlaps"),
    (edited("10.64.0.0/10", "10.64.0.0/29"), "addressing", "pool-exhausted", "`addresses.links`"),
    (BASE + "routing: {asns: 65001-65002}", "addressing", "pool-exhausted", "AS numbers"),
    (
        edited("hosts: 0", "hosts: 8") + "overrides: {leaf: {service_ipv4: 29}}",
        "addressing",
        "pool-exhausted",
        "room for 3 routed host ports",
    ),
    (
        BASE + "links: [{between: [leaf1, spine1], a_addresses: [10.9.0.0/31], b_addresses: [10.9.0.3/31]}]",
        "addressing",
        "bad-pin",
        "one subnet",
    ),
    (
        edited("leaves: 4", "leaves: 3") + "require: [{prefix: 10.128.3.0/24}]",
        "addressing",
        "missing-prefix",
        "10.128.3.0/24",
    ),
    (BASE + "overrides: {leaf1: {mtu: 1500}}", "invariants", "link-mismatch", "mtu 1500"),
    (BASE + "overrides: {leaf1 | spine1: {asn: 65001}}", "invariants", "as-conflict", "both in AS 65001"),
    (
        BASE + "roce_profiles: {a: {}}\noverrides: {leaf: {roce: a}}",
        "invariants",
        "roce-mismatch",
        "only leaf",
    ),
    (
        BASE + "roce_profiles: {a: {}, b: {dscp: 24}}\noverrides: {leaf: {roce: a}, spine: {roce: b}}",
        "invariants",
        "roce-mismatch",
        "dscp is 26 on leaf",
    ),
]


@pytest.mark.parametrize(("text", "gate", "code", "said"), CASES, ids=[f"{c[2]}: {c[3]}" for c in CASES])
def test_a_wrong_intent_stops_at_its_gate(text, gate, code, said):
    error = refusal(build, text)
    assert (error.gate, error.status) == (gate, 2)
    found = [each for each in error.diagnostics if each.code == code and said in each.render()]
    assert found, error.render()
    assert found[0].help
    assert "lacks" in found[0].message or (found[0].location.file == "intent.yaml" and found[0].excerpt)


def test_a_required_prefix_that_is_there_passes():
    assert build(BASE + "require: [{prefix: 10.128.3.0/24}]").gscs["leaf4"].services[0] == "10.128.3.0/24"


def test_a_diagnostic_shows_the_line_the_cause_and_the_fix():
    text = edited("sw-512x100g", "sw-32x100g").replace("leaves: 4", "leaves: 34")
    line = text.split("\n").index(f"      - {RULE}") + 1
    assert refusal(build, text).render() == (
        "error[port-capacity]: spine1 needs 34 cages, and sw-32x100g has 32\n"
        f"  --> intent.yaml:{line}:9\n"
        "   |\n"
        f"{line} |       - {RULE}\n"
        f"   |         {'^' * len(RULE)}\n"
        "  help: 34 to `leaf`: lower a count, use a breakout, or choose larger hardware\n"
        "  note: the same line causes 1 more like this"
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (re.sub(r"  links: \[10.*\n", "", BASE), "addresses:"),
        (re.sub(r"  loopbacks: .*\n", "", BASE), "addresses:"),
        (BASE + "hardware:\n  mine:\n    lanes: 4\n    cages: 8\n", "  mine:"),
    ],
    ids=["links", "loopbacks", "speeds"],
)
def test_what_a_section_lacks_is_shown_at_its_heading(text, line):
    assert {each.excerpt for each in refusal(build, text).diagnostics} == {line}


@pytest.mark.parametrize("order", [sorted, reversed])
def test_a_long_chain_of_includes_is_no_cycle(order):
    def chain(length):
        links = [f"  p{n:02}: [{{include: p{n + 1:02}}}]\n" for n in range(length)]
        return BASE + "policies:\n" + "".join(order([*links, f"  p{length}: [{{action: deny}}]\n"]))

    assert build(chain(64)).gscs
    error = refusal(build, chain(65))
    assert error.code == "limit"
    assert "the includes of `p00` are nested over 64 deep" in error.message


def test_a_long_chain_of_parameters_is_no_cycle():
    chain = "".join(f"  p{n}: $p{n + 1}\n" for n in range(40))
    error = refusal(build, edited("  leaves: 4\n", f"  leaves: $p0\n{chain}  p40: 4\n"))
    assert error.code == "limit"
    assert "itself" not in error.render()


def test_the_schema_version_has_one_source(monkeypatch):
    monkeypatch.setattr("netwright_compiler.intent.intent.SCHEMA_VERSION", 2)
    error = refusal(build, BASE)
    assert "has schema 1, and this release reads schema 2" in error.message
    assert "write `schema: 2`" in error.help


def test_independent_errors_come_together():
    text = (
        edited("mtu: 9100", "mtu: big").replace("sw-128x100g", "sw-128")
        + "build: site\nroutng: {}\nretired: [x]"
    )
    assert sorted(each.code for each in refusal(build, text).diagnostics) == [
        "bad-value",
        "bad-value",
        "duplicate-key",
        "unknown-key",
        "unknown-name",
    ]


def test_a_definition_that_cannot_be_read_is_one_error():
    error = refusal(
        build, BASE + "hardware: {mine: {cages: many, speeds: [100G]}}\noverrides: {leaf: {hardware: mine}}"
    )
    assert [each.code for each in error.diagnostics] == ["bad-value"]


@pytest.mark.parametrize(
    ("field", "value", "code"),
    [
        ("peer_port", "9", "link-mismatch"),
        ("speed", 40, "link-mismatch"),
        ("addresses", ("10.0.0.2/31",), "duplicate-address"),
    ],
)
def test_the_invariants_judge_the_gscs_themselves(field, value, code):
    compiled = design("leaf-spine")
    leaf = compiled.gscs["leaf1"]
    broken = replace(leaf, ports=(replace(leaf.ports[0], **{field: value}), *leaf.ports[1:]))
    problems = Problems({})
    check_invariants(compiled.gscs | {"leaf1": broken}, compiled.sources, problems)
    assert refusal(problems.check).code == code


def test_a_misspelt_switch_of_an_external_peer_is_one_error():
    error = refusal(build, BASE + "external: {isp: {switch: spine9, asn: 64500}}")
    assert [each.code for each in error.diagnostics] == ["unknown-name"]


def test_every_code_has_a_line_in_the_docs():
    package = Path(netwright_compiler.__file__).parent
    raised = r'(?:problems\.add|\.stop|self\.add|_refuse|BadInput)\(\s*"([a-z-]+)"'
    codes = {code for file in package.rglob("*.py") for code in re.findall(raised, file.read_text())}
    codes |= {case[2] for case in CASES}
    documented = set(
        re.findall(r"^\| `([a-z-]+)` \|", (package.parents[1] / "docs/errors.md").read_text(), re.M)
    )
    assert len(codes) > 25
    assert codes - documented == set()


@pytest.mark.parametrize(
    "text",
    [
        BASE + "require: [{capacity: [leaf, leaf], minimum: half}]",
        BASE + "as_path_lists: {a: {origin: [x]}}",
        BASE + "routing: {keepalive: 30, hold: long}",
        rule("{cyclic: [leaf, spine], width: two}"),
    ],
    ids=["minimum", "as-path", "hold", "width"],
)
def test_a_wrong_value_is_one_error(text):
    (only,) = refusal(build, text).diagnostics
    assert only.code == "bad-value" and "000000" not in only.message


def test_a_capacity_may_have_a_percent_sign():
    plain, signed = (
        build(BASE + f"require: [{{capacity: [leaf, leaf], minimum: {each}}}]") for each in ("50", "50%")
    )
    assert signed.model == plain.model and type(signed.model.requirements[-1].minimum) is int


def test_with_says_how_to_pass_a_parameter_of_the_intent_to_a_block():
    text = edited("build: site", "  top: {contains: {site: 1}}\nbuild: top")
    error = refusal(build, text + "overrides: {site1: {with: {leaves: 3}}}")
    assert "add `params: {leaves: $leaves}` to the block `site`" in error.help
