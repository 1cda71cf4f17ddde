"""The registry, the capability gate, `netwright platforms`, and the shipped designs on every platform."""

import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.base.errors import BadInput, NetwrightError
from netwright_compiler.pipeline import compile_network
from netwright_vendors.api import features, registry, secrets, table
from netwright_vendors.api.rendering import render_all
from tests.vendors import samples
from tests.vendors.frr.samples import with_snippet

MANUAL = Path(__file__).parents[2] / "docs/platforms.md"
START, END = "<!-- generated: python -m tests.vendors.test_platforms -->\n", "<!-- end -->\n"
SMALL = {
    "dsf": {"rdsws": 2, "fdsws": 2},
    "rail": {"nodes": 4, "rails": 2},
    "rail-core": {"nodes": 4, "rails": 2},
    "rail-planes": {"nodes": 4, "rails": 2},
    "site": {"pods": 1, "nodes": 2, "rails": 2, "spines": 2, "stores": 1},
    "supercluster": {"buildings": 2, "zones": 1, "racks": 2, "planes": 2},
}


@pytest.mark.parametrize("design", designs.names())
def test_a_design_renders_on_every_platform_that_declares_its_features(design):
    rendered = set()
    gscs = compile_network(designs.inputs(design, SMALL.get(design, {}))).gscs
    for name in registry.BUILT_IN:
        platform = registry.platform(name)
        moved = {switch: replace(gsc, platform=name) for switch, gsc in gscs.items()}
        able = {
            s: gsc for s, gsc in moved.items() if not features.lacking(gsc, platform.capabilities.features)
        }
        configs = render_all(able)
        assert len({platform.canonical(config) for config in configs.values()}) == len(able)
        rendered |= configs.keys()
        if len(able) < len(moved):
            with pytest.raises(IntentError, match="cannot render"):
                render_all(moved)
    assert rendered == gscs.keys()


def test_a_fabric_of_seven_vendors_compiles(netwright):
    switches = ["spine1", "spine2", *(f"leaf{number}" for number in range(1, 6))]
    placed = dict(zip(switches, registry.BUILT_IN, strict=True))
    overrides = "".join(f"  {switch}: {{platform: {platform}}}\n" for switch, platform in placed.items())
    (netwright.folder / "intent.yaml").write_text(f"{designs.text('leaf-spine')}\noverrides:\n{overrides}")
    assert netwright.json("compile", "intent.yaml", "--out", "out", "--set", "leaves=5")["switches"] == 7
    main = ["frr.conf", "config_db.json", "eos.cfg", "junos.conf", "nxos.cfg", "agent.conf", "startup.yaml"]
    for switch, file in zip(placed, main, strict=True):
        assert (netwright.folder / "out/configs" / switch / file).read_text()


def test_a_feature_that_cannot_be_rendered_names_switch_feature_and_line(netwright):
    intent = f"{designs.text('leaf-spine')}\nrouting:\n  protocol: openr\n"
    (netwright.folder / "intent.yaml").write_text(intent)
    told = netwright("compile", "intent.yaml", "--out", "out", "--platform", "eos", status=2).stderr
    assert "error[unsupported-feature]: leaf1: eos cannot render openr" in told
    assert f"intent.yaml:{len(intent.splitlines())}:" in told
    assert not (netwright.folder / "out").exists()


def test_a_refusal_quotes_the_intent():
    inputs = designs.inputs("leaf-spine", extra="\nrouting:\n  protocol: openr\n")
    compiled = compile_network(inputs, platform="junos")
    with pytest.raises(IntentError) as caught:
        render_all(compiled.gscs, compiled.sources, inputs.files)
    assert "|   protocol: openr" in caught.value.render()


PEERING = "peerings:\n  - {between: [leaf, spine], import: {leaf: NAME}}\n"
RESERVED_POLICY = "policies:\n  default:\n    - {include: from-upper}\n" + PEERING.replace("NAME", "default")
RESERVED_LIST = (
    "prefix_lists:\n  default: [192.0.2.0/24]\n"
    "policies:\n  mine:\n    - {name: drop, action: deny, prefixes: default}\n    - {include: from-upper}\n"
) + PEERING.replace("NAME", "mine")
LONG = "n" * 55
EXTERNAL = f"external:\n  {LONG}: {{switch: spine1, asn: 64500, accept: [192.0.2.0/24]}}\n"
LONG_WHEN_WARM = (
    f"policies:\n  {LONG}xyz: [{{include: to-upper}}]\noverrides: {{leaf1: {{state: warm}}}}\n"
    f"peerings: [{{between: [leaf, spine], export: {{leaf: {LONG}xyz}}}}]\n"
)
SNIPPETS = (
    "snippets:\n  - {name: a, platform: sonic, text: '{}'}\n  - {name: b, platform: sonic, text: '['}\n"
)
LOSSLESS = "roce_profiles: {a: {mtu: 9300}}\noverrides: {'*': {roce: a}}\n"
EOS, JUNOS = {"platform": "eos"}, {"platform": "junos"}


def refusal(settings, extra, **options):
    inputs = designs.inputs("leaf-spine", settings, extra=f"\n{extra}")
    compiled = compile_network(inputs, **options)
    with pytest.raises(BadInput) as caught:
        render_all(compiled.gscs, compiled.sources, inputs.files)
    return caught.value


def marked(diagnostic):
    """The line, with brackets around what the carets are under."""
    line, start = diagnostic.excerpt, diagnostic.location.column - 1
    end = start + diagnostic.location.width
    return f"{line[:start]}<{line[start:end]}>{line[end:]}"


@pytest.mark.parametrize(
    ("settings", "extra", "code", "shown"),
    [
        ({}, "overrides: {leaf2: {platform: junso}}", "unknown-platform", "platform: <junso>"),
        ({"platform": "junso"}, "", "unknown-platform", "  platform: <frr>"),
        (EOS | {"mtu": 9216}, "", "unsupported-value", "  mtu: <9100>"),
        (EOS, "overrides: {'*': {mtu: 9216}}", "unsupported-value", "mtu: <9216>"),
        (EOS, "links: [{between: [leaf1, spine1], mtu: 9216}]", "unsupported-value", "mtu: <9216>"),
        (JUNOS, "links: [{between: [leaf, spine], mtu: 9216}]", "unsupported-value", "mtu: <9216>"),
        (EOS, LOSSLESS, "unsupported-value", "mtu: <9300>"),
        (JUNOS, RESERVED_POLICY, "platform-name", "  <default>:"),
        (JUNOS, RESERVED_LIST, "platform-name", "<default>: [192.0.2.0/24]"),
        ({"platform": "nxos"}, EXTERNAL, "platform-name", f"<{LONG}>: {{switch"),
        ({"platform": "nxos"}, LONG_WHEN_WARM, "platform-name", f"<{LONG}xyz>: [{{include"),
        ({"platform": "sonic"}, SNIPPETS, "unsupported-value", "<{name: b,"),
        (JUNOS, "routing: {hold: 10, keepalive: 2}", "unsupported-value", "keepalive: <2>"),
        (JUNOS, "peerings: [{between: [leaf, spine], hold: 30}]", "unsupported-value", "hold: <30>"),
        (JUNOS | {"spines": 4}, "routing: {max_paths: 3}", "unsupported-value", "max_paths: <3>"),
        (
            {"platform": "fboss"},
            "external: {isp: {switch: spine2, asn: 64500, bfd: true}}",
            "unsupported-feature",
            "bfd: <true>",
        ),
    ],
)
def test_a_refusal_points_at_the_value_or_name_at_fault(settings, extra, code, shown):
    for diagnostic in refusal(settings, extra).diagnostics:
        assert diagnostic.code == code
        assert shown in marked(diagnostic)


def test_refusals_are_grouped_by_the_line_that_causes_them():
    error = refusal({}, "overrides:\n  leaf1: {platform: junso}\n  leaf2 | spine: {platform: junso}\n")
    assert [(each.excerpt.split()[0], each.repeats) for each in error.diagnostics] == [
        ("leaf1:", 0),
        ("leaf2", 2),
    ]


def test_an_unknown_platform_from_the_caller_is_not_laid_to_the_intent():
    error = refusal({}, "overrides: {leaf2: {platform: eos}}", platform="junso")
    assert error.render().splitlines()[0] == "error[unknown-platform]: there is no platform 'junso'"
    assert "intent.yaml" not in error.render()


@pytest.mark.parametrize("platform", ["frr", "sonic", "fboss"])
def test_local_users_are_refused_where_they_would_not_be_rendered(platform):
    [diagnostic] = refusal({}, "management: {users: {ops: {}}}", platform=platform).diagnostics
    assert f"{platform} cannot render users (local users)" in diagnostic.message
    assert "users: <{ops: {}}>" in marked(diagnostic)


def test_all_refusals_come_out_together():
    gsc = samples.switch("nxos")
    policies = [replace(gsc.policies[0], name=name) for name in ("x" * 61, "default", "1st")]
    gsc = replace(gsc, name="s" * 64, policies=tuple(policies), roce=replace(gsc.roce, headroom_kb=100))
    with pytest.raises(IntentError) as caught:
        render_all({"sw1": gsc, "sw2": gsc})
    assert [(each.code, each.repeats) for each in caught.value.diagnostics] == [
        ("unsupported-feature", 1),
        *[("platform-name", 1)] * 4,
    ]


def test_the_native_gate_names_the_switch():
    with pytest.raises(NetwrightError, match=r"sw1 \(eos\): snippet extra: `reload` is a command"):
        render_all({"sw1": with_snippet(samples.switch("eos"), "reload")})


def test_an_unknown_platform_gets_a_suggestion():
    with pytest.raises(BadInput) as caught:
        registry.platform("junso")
    assert "did you mean junos?" in caught.value.help


def test_a_package_adds_a_platform_by_entry_point(netwright, tmp_path):
    site = tmp_path / "site"
    (site / "acme-1.dist-info").mkdir(parents=True)
    (site / "acme-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    entries = "acme = acme:PLATFORM\neos = acme:absent\nhalf = acme:Eos.dialect\nmissing = acme:absent\n"
    (site / "acme-1.dist-info/entry_points.txt").write_text(f"[netwright.platforms]\n{entries}")
    (site / "acme.py").write_text(
        "from netwright_vendors.platforms.eos import Eos\n"
        "PLATFORM = type('Acme', (Eos,), {'name': 'acme', 'file': 'acme.cfg'})()\n"
    )
    netwright.env["PYTHONPATH"] = os.pathsep.join([str(site), os.environ["PYTHONPATH"]])
    (tmp_path / "intent.yaml").write_text(designs.text("leaf-spine"))
    netwright("compile", "intent.yaml", "--out", "out", "--platform", "acme")
    assert "hostname leaf1" in (tmp_path / "out/configs/leaf1/acme.cfg").read_text()
    assert [each["name"] for each in netwright.json("platforms", "acme", "eos")["platforms"]] == [
        "acme",
        "eos",
    ]
    for name in ("half", "missing"):
        assert "error[broken-platform]" in netwright("platforms", name, status=2).stderr


def test_the_command_shows_every_platform_and_feature(netwright):
    declared = {each["name"]: each for each in netwright.json("platforms")["platforms"]}
    assert tuple(declared) == registry.BUILT_IN
    assert [name for name, each in declared.items() if "dsf" in each["features"]] == ["fboss"]
    assert {*features.FEATURES, *declared} <= set(netwright("platforms").stdout.split())


@pytest.mark.parametrize("value", ["", "two words", "a\nreload", 'a"b', "a;b"])
def test_a_secret_that_could_end_its_word_is_refused_unquoted(value):
    with pytest.raises(BadInput) as caught:
        secrets.resolve({"file": secrets.placeholder("key-v1")}, lambda name: value)
    assert "key-v1" in caught.value.message
    assert not value or value not in caught.value.render()


def markdown(platforms):
    sections = []
    for title, (headings, *rows) in table.tables(platforms).items():
        lines = [f"| {' | '.join(row)} |\n" for row in (headings, ["---"] * len(headings), *rows)]
        sections.append(f"### {title}\n\n{''.join(lines)}")
    return "\n".join(sections)


def manual_as_generated():
    head, _, rest = MANUAL.read_text().partition(START)
    return head + START + markdown(table.declarations(registry.BUILT_IN)) + rest[rest.index(END) :]


def test_the_manual_holds_the_current_tables():
    assert MANUAL.read_text() == manual_as_generated(), "run `make docs`"


if __name__ == "__main__":
    MANUAL.write_text(manual_as_generated())
