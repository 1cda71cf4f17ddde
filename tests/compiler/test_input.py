"""Files as people save them, and input that must be refused."""

import ipaddress
import json
import random
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from netwright_compiler import designs, gsc
from netwright_compiler.allocation.spans import NOTATIONS
from netwright_compiler.base.errors import BadInput
from netwright_compiler.handover.sheets import Sheets
from netwright_compiler.intent import reader
from netwright_compiler.intent.inputs import inputs_of, load_inputs
from netwright_compiler.intent.json_schema import gsc_schema, intent_schema
from netwright_compiler.pipeline import compile_network
from netwright_compiler.topology import expansion, wiring
from tests.compiler.intents import SMALL, build, design, refusal
from tests.compiler.test_features import EVERYTHING

BASE = designs.text("leaf-spine")
DOCS = Path(__file__).parents[2] / "docs"
SAVED = {
    "bom": BASE.encode("utf-8-sig"),
    "crlf": BASE.replace("\n", "\r\n").encode(),
    "cr": BASE.replace("\n", "\r").encode(),
    "utf-16": BASE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be without a mark": BASE.encode("utf-16-be"),
    "a comment in windows-1252": f"# Zürich\n{BASE}".encode("cp1252"),
    "utf-32": BASE.encode("utf-32"),
    "json": json.dumps(yaml.safe_load(BASE)).encode(),
    "json with tabs": json.dumps(yaml.safe_load(BASE), indent="\t").encode(),
    "markers": f"%YAML 1.1\n---\n{BASE}...\n".encode(),
    "anchors": BASE.replace(
        "roles:\n  leaf: {tier: 0,", "x-low: &low {tier: 0}\nroles:\n  leaf: {<<: *low,"
    ).encode(),
    "upper-case ipv6": BASE.replace("2001:db8::/48", "2001:0DB8:0:0::/48").encode(),
    "yes": BASE.replace("true", "Yes").encode(),
    **{
        speed: BASE.replace("100G", speed).encode()
        for speed in ("100g", "100 Gbps", "100GbE", "100", "0.1T", "100000M")
    },
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_it_was_saved_gives_the_same_result(name, tmp_path):
    (tmp_path / "intent.yaml").write_bytes(SAVED[name])
    assert compile_network(load_inputs(tmp_path / "intent.yaml")).gscs == design("leaf-spine").gscs


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "bad-value"),
        (b"- a\n- b\n", "bad-value"),
        (b"\x89PNG\r\n\x1a\n\x00", "encoding"),
        (f"{BASE}management: {{snmp: {{location: Łódź}}}}\n".encode("cp1250"), "encoding"),
        (f"{BASE}management: {{snmp: {{location: Zürich}}}}\n".encode() + b"# caf\xe9\n", "encoding"),
        (b"# \x81\n" + BASE.encode(), "encoding"),
        (BASE.replace("  spines", "\tspines").encode(), "syntax"),
        (f"{BASE}---\n{BASE}".encode(), "syntax"),
        (f"{BASE}x-a: !!python/object/apply:os.getcwd []\n".encode(), "syntax"),
    ],
)
def test_a_file_that_is_no_intent_names_the_cause(data, code):
    assert refusal(build, data).code == code


@given(st.text(st.characters(exclude_categories=("Cs",), exclude_characters="\0\r\ufeff"), max_size=12))
@example("o.ö")
@example("# coding: cp1252\nü")
def test_unicode_is_never_misread_however_short(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert reader.decode("file", text.encode(encoding)) == text
    for unmarked in ("utf-16-le", "utf-16-be"):
        assert reader.decode("file", f"a:{text}".encode(unmarked)) == f"a:{text}"


@pytest.mark.parametrize(
    ("extra", "file", "text", "code"),
    [
        ("snippets: [{name: s, platform: frr, source: s.txt}]", "s.txt", "! Zürich\n", "encoding"),
        *(
            ("pins: [pins.csv]", "pins.csv", f"switch,{column}\nleaf1,Zürich\n", "bad-value")
            for column in ("name", "serial")
        ),
    ],
)
def test_no_guessed_character_reaches_a_config(extra, file, text, code):
    assert refusal(design, "leaf-spine", extra, files={file: text.encode("cp1252")}).code == code


def test_yaml_changes_no_value():
    compiled = design(
        "leaf-spine",
        """
overrides:
  leaf1: {name: no, serial: 007, asn: 65000.10}
  leaf2: {name: off, serial: 1e3}
links: [{between: [no, spine1], a_port: 010, description: 12:30}]
policies: {to-upper: [{add: [65000:10]}]}
""",
    )
    switch = compiled.gscs["no"]
    assert (switch.serial, compiled.gscs["off"].serial, switch.bgp.asn) == ("007", "1e3", 65000 * 65536 + 10)
    assert (switch.ports[-1].name, switch.ports[-1].description) == ("10", "12:30")
    assert switch.policies[-1].terms[0].add_communities == ("65000:10",)


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os').getcwd()",
        "spines.real",
        "[1][0]",
        "9 ** 9",
        "(lambda: 1)()",
        "'a' * 9",
        "min()",
        "1 +",
    ],
)
def test_an_expression_can_only_calculate(expression):
    assert refusal(design, "leaf-spine", leaves=f"$({expression})").code == "expression"


@pytest.mark.parametrize(
    "extra",
    [
        'overrides: {leaf1: {name: "../../x"}}',
        'overrides: {leaf1: {name: "a\\nip routing"}}',
        'overrides: {leaf1: {serial: "=1+1"}}',
        'overrides: {leaf1: {unmanaged: ["a\\rb"]}}',
        'links: [{between: [leaf1, spine1], description: "a\\nshutdown"}]',
        'links: [{between: [leaf1, spine1], description: "a\\u2028shutdown"}]',
        "links: [{between: [leaf1, spine1], description: 'a\"; shutdown'}]",
        'external: {isp: {switch: spine1, asn: 64500, peer_port: "@SUM(A1)"}}',
        'external: {isp: {switch: spine1, asn: 64500, peer_port: "a,b"}}',
        'management: {ntp: ["a\\nb"]}',
        'management: {users: {"a b": {}}}',
        'management: {users: {a: {ssh_keys: ["ssh-ed25519 AAAA\\nusername b"]}}}',
        'management: {snmp: {community: a, location: "x\\ny"}}',
        'policies: {a: [{name: "b\\nc"}]}',
        'media: {"-1+1": {speed: 100G, reach: 95m, panels: 2}}',
        'snippets: [{name: a, platform: frr, text: b, file: "../c"}]',
    ],
)
def test_no_name_adds_a_line_leaves_the_folder_or_becomes_a_formula(extra):
    assert refusal(design, "leaf-spine", extra).code == "bad-value"


@pytest.mark.parametrize(
    "text",
    [
        BASE + "#" * 5_000_000,
        BASE + "x-a: " + "[" * 200 + "]" * 200,
        BASE + "x-0: &a0 [1, 1]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)),
        BASE.replace("leaves: 4", "leaves: 1000000000"),
        BASE.replace("leaves: 4", "leaves: [1-999999999999]"),
        BASE.replace("leaves: 4", "leaves: $(" + "1 + " * 90 + "1)"),
        designs.text("fabric", {"pods": 90_000, "racks": 90_000}),
        designs.text("fabric", {"pods": 10**9, "racks": 0, "planes": 0}),
    ],
    ids=["bytes", "nesting", "aliases", "count", "indices", "expression", "product", "blocks"],
)
def test_limits_hold_before_any_switch_is_made(text, monkeypatch):
    monkeypatch.setattr(expansion, "Device", None)
    assert refusal(build, text).code == "limit"


@pytest.mark.parametrize("params", [{"spines": 2000, "leaves": 2000}, {"hosts": 10**9, "spines": 0}])
def test_limits_hold_before_any_cable_is_made(params, monkeypatch):
    monkeypatch.setattr(wiring, "End", None)
    assert refusal(design, "leaf-spine", **params).code == "limit"


def test_inputs_in_memory_read_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "more.yaml").write_text("retired: []")
    for name in ("more.yaml", tmp_path / "more.yaml", "netwright:../designs/rail"):
        assert refusal(inputs_of, {"intent.yaml": f"{BASE}imports: ['{name}']"}).code == "missing-file"


def test_an_unknown_setting_gets_a_suggestion():
    assert refusal(design, "leaf-spine", leafs=3).help == "did you mean `leaves`?"
    with pytest.raises(BadInput, match="NAME=VALUE"):
        designs.inputs("leaf-spine", ["leaves"])


def test_settings_written_into_a_design_mean_the_same():
    settings = {"leaves": "[1, 3]", "speed": "100 Gbps", "ipv6": False}
    assert build(designs.text("leaf-spine", settings)).gscs == design("leaf-spine", **settings).gscs


PINS = "switch,name,asn,loopbacks\nleaf1,tor-a,65001,10.9.0.1 2001:db8:9::1\nleaf2,,65002,\n"


@pytest.mark.parametrize(
    "sheet",
    [
        PINS,
        PINS.replace(",", ";"),
        PINS.replace(",", "\t").encode("utf-16"),
        PINS.replace("backs", "backs,notes").replace("::1", "::1,Zürich €5").encode("cp1252"),
        "sep=;\n" + PINS.replace(",", ";"),
        "Switch list, hall 2,,,\n,,,\n" + PINS.replace("\nleaf2", "\n\n,,,\nleaf2") + ",,,\n",
        PINS.replace("\n", ",\r\n").replace("switch,name,asn", "Switch, Name, ASN").encode("utf-8-sig"),
        PINS.replace("10.9.0.1 2001:db8:9::1", '"10.9.0.1/32, 2001:DB8:9::1"').replace("leaf1", "LEAF1 "),
    ],
)
def test_pins_from_a_spreadsheet(sheet):
    gscs = design("leaf-spine", "pins: [pins.csv]", files={"pins.csv": sheet}).gscs
    assert (gscs["tor-a"].loopbacks, gscs["tor-a"].bgp.asn) == (("10.9.0.1/32", "2001:db8:9::1/128"), 65001)
    assert gscs["leaf2"].bgp.asn == 65002


@pytest.mark.parametrize(
    ("sheet", "line", "said"),
    [
        ("a,b\n1,2\n", 1, "no `switch` or `a_switch` column"),
        (PINS.replace("asn", "asns"), 1, "did you mean `asn`?"),
        (PINS.replace("65002", "4.2E+09"), 3, "an AS number"),
        (PINS.replace("65002", "65002,,x"), 3, "under no column"),
        (PINS.replace("65002", "65002.0"), 3, "may be a dotted AS number"),
        (PINS.replace("65002", "65.002"), 3, "may be a dotted AS number"),
        (PINS + ",x,,\n", 4, "no `switch`"),
        (PINS + "leaf9,x,,\n", 4, "`leaf9` selects no"),
        (PINS + "leaf2,,65003,\n", 4, "pinned to two values"),
        ("a_switch,a_port,b_switch\nleaf1,2-Jul,spine1\n", 2, "looks like a date"),
        ("a_switch,b_port,b_switch\nleaf1,Jul-02,spine1\n", 2, "looks like a date"),
    ],
)
def test_a_wrong_spreadsheet_names_its_row(sheet, line, said):
    error = refusal(design, "leaf-spine", "pins: [pins.csv]", files={"pins.csv": sheet})
    assert any(said in d.render() and str(d.location) == f"pins.csv:{line}:1" for d in error.diagnostics), (
        error.render()
    )


def test_cabling_csv_pins_a_network_as_it_is():
    grown = design("leaf-spine", after=design("leaf-spine", leaves="[2, 4]", spines="[2]", hosts=1), hosts=2)
    rows = [
        f"{g.name},{g.bgp.asn},{' '.join(g.loopbacks)},{' '.join(g.services)}" for g in grown.gscs.values()
    ]
    files = {
        "cables.csv": Sheets(grown.model).cabling_csv(),
        "switches.csv": "\n".join(["switch,asn,loopbacks,services", *rows]),
    }
    assert design("leaf-spine", hosts=2).gscs != grown.gscs
    assert design("leaf-spine", "pins: [cables.csv, switches.csv]", files=files, hosts=2).gscs == grown.gscs


def mangled(value, rng):
    """The same tree with one value replaced, or one key dropped."""
    junk = [
        None,
        "",
        "x",
        "0",
        "-1",
        "$x",
        "*",
        "leaf1",
        "a/b",
        "99999",
        "::/0",
        "10.0.0.0/31",
        [],
        {},
        [[]],
        {"a": 1},
    ]
    if isinstance(value, dict) and value and rng.random() < 0.93:
        key = rng.choice(list(value))
        return {
            k: mangled(v, rng) if k == key else v for k, v in value.items() if k != key or rng.random() < 0.8
        }
    if isinstance(value, list) and value and rng.random() < 0.85:
        index = rng.randrange(len(value))
        return [mangled(v, rng) if n == index else v for n, v in enumerate(value)]
    return rng.choice(junk)


@pytest.mark.parametrize("seeds", [range(150), pytest.param(range(150, 2000), marks=pytest.mark.sweep)])
def test_a_mangled_intent_compiles_or_is_refused(seeds):
    document = yaml.load(EVERYTHING, yaml.BaseLoader)
    refused = 0
    for seed in seeds:
        try:
            build(json.dumps(mangled(document, random.Random(seed))))
        except BadInput as error:
            refused += bool(error.render())
    assert len(seeds) / 3 < refused < len(seeds)


@pytest.mark.parametrize("family", [4, 6])
def test_addresses_are_written_as_the_standard_library_does(family):
    rng, notation = random.Random(family), NOTATIONS[family]
    make = ipaddress.IPv4Address if family == 4 else ipaddress.IPv6Address
    for _ in range(2000):
        groups = [
            rng.choice([0, 0, 1, 9, 0x10, 0x100, rng.randrange(65536)])
            for _ in range(notation.bits // 16 - 1)
        ]
        value = int("2001" + "".join(f"{group:04x}" for group in groups), 16)
        assert notation.pair(value) == tuple(f"{make(v)}/{notation.bits - 1}" for v in (value, value ^ 1))


def test_the_schemas_accept_what_ships_and_refuse_a_wrong_key():
    intents, gscs = (jsonschema.Draft202012Validator(schema) for schema in (intent_schema(), gsc_schema()))
    for text in (EVERYTHING, *(text for name in SMALL for text in designs.inputs(name).files.values())):
        intents.validate(yaml.safe_load(text))
    for each in (build(EVERYTHING).gscs["edge1"], design("dsf", **SMALL["dsf"]).gscs["zone1-rdsw1"]):
        gscs.validate(json.loads(gsc.encode(each)))
    assert not intents.is_valid(yaml.safe_load(BASE.replace("tier: 0", "teir: 0")))
    assert not gscs.is_valid({"name": "leaf1"})


@pytest.mark.parametrize(("name", "schema"), [("intent", intent_schema), ("gsc", gsc_schema)])
def test_the_published_schemas_are_current(name, schema):
    assert json.loads((DOCS / f"schemas/{name}.json").read_text()) == json.loads(json.dumps(schema())), (
        "run `make docs`"
    )
