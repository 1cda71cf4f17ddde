"""Models with several kinds of cage: which cages cables take, and what is refused."""

import pytest

from netwright_compiler.intent.inputs import load_inputs
from netwright_compiler.pipeline import compile_network
from tests.compiler.intents import POOLS, build, failed_checks, moved, refusal

COPPER = """
media:
  cat6: {speed: 1G, reach: 50m, connector: rj45, fec: none}
  sx: {speed: 1G, reach: 40m, connector: lc}
"""


def site(leaf="arista-7050sx3-48yc8", *, hosts=2, attach="", connect="", spine="sw-32x100g", extra=""):
    return f"""
schema: 1
network: t
roles: {{leaf: {{hardware: {leaf}}}, spine: {{tier: 1, hardware: {spine}}}}}
blocks:
  site:
    switches: {{leaf: 1, spine: 2}}
    hosts: {{srv: {hosts}}}
    connect: [{{bipartite: [leaf, spine], {connect}}}]
    attach: [{{hosts: srv, to: leaf, {attach}}}]
build: site
{POOLS}
{extra}
"""


def ports(compiled, kind):
    return [(port.name, port.speed) for port in compiled.gscs["leaf1"].ports if port.kind == kind]


def line_of(error, text):
    return text.split("\n")[error.diagnostics[0].location.line - 1]


def test_hosts_take_the_many_slow_cages_and_links_the_fast_ones():
    compiled = build(site())
    assert ports(compiled, "host") == [("1", 25), ("2", 25)]
    assert ports(compiled, "network") == [("49", 100), ("50", 100)]


def test_fast_cages_are_broken_out_once_the_slow_ones_are_full_and_nothing_moves():
    before = build(site(hosts=48))
    after = build(site(hosts=53), before)
    assert [name for name, _ in ports(after, "host")[-6:]] == ["48", "51/1", "51/2", "51/3", "51/4", "52/1"]
    assert not moved(before, after)


def test_cables_with_few_cages_to_choose_from_get_theirs_first():
    text = site("arista-7010tx-48", hosts=50, attach="medium: cat6", connect="speed: 25G", extra=COPPER)
    assert ports(build(text), "network") == [("49", 25), ("50", 25)]


def test_a_fiber_passes_over_the_rj45_ports():
    text = site("arista-7010tx-48", attach="medium: sx", connect="speed: 25G", extra=COPPER)
    assert ports(build(text), "host") == [("49", 1), ("50", 1)]


def test_an_rj45_port_gets_twisted_pair_though_a_fiber_has_less_reach():
    compiled = build(site("nvidia-sn2201", extra=COPPER))
    assert {each.cable.connector for each in compiled.model.attachments if each.switch == "leaf1"} == {"rj45"}


@pytest.mark.parametrize("port_map", ["", "{hosts: 60-70}", "{spine: 1-2}"])
def test_no_cable_takes_a_side_port_unasked(port_map):
    extra = f"port_maps: {{m: {port_map}}}\ndefaults: {{port_map: m}}" if port_map else ""
    compiled = build(site("nvidia-sn5600", attach="speed: 25G", extra=extra))
    assert [name.partition("/")[2] for name, _ in ports(compiled, "host")] == ["1", "2"]


@pytest.mark.parametrize(
    "extra",
    [
        "port_maps: {m: {hosts: 65}}\ndefaults: {port_map: m}",
        "links: [{between: [leaf1, srv1], a_port: 65}]",
    ],
)
def test_a_port_map_or_a_pin_asks_for_a_side_port_and_gives_its_speed(extra):
    assert ports(build(site("nvidia-sn5600", hosts=1, extra=extra)), "host") == [("65", 25)]


def test_an_intents_own_model_replaces_the_catalogs_or_starts_from_it():
    own = build(site("nvidia-sn5600", extra="hardware: {nvidia-sn5600: {cages: 8, speeds: [100G]}}"))
    hardware = own.gscs["leaf1"].hardware
    assert (hardware.cages, hardware.lanes, hardware.groups, hardware.max_routes) == (8, 4, (), 0)
    extra = (
        "hardware: {nvidia-sn5600: {like: nvidia-sn5600, routes: 9, breakouts: [8x50G], breakout_lanes: {}}}"
    )
    changed = build(site("nvidia-sn5600", attach="speed: 50G", connect="speed: 100G", extra=extra))
    assert changed.gscs["leaf1"].hardware.height == 2
    assert {port.split for port in changed.gscs["leaf1"].ports if port.kind == "host"} == {8}
    assert [check.name for check in failed_checks(changed)] == ["route-limits"]


def test_the_chip_limits_multipath():
    narrow = "hardware: {narrow: {like: sw-32x100g, max_paths: 2}}\n"
    gscs = build(site("narrow", connect="links: 2", extra=narrow)).gscs
    assert (gscs["leaf1"].bgp.max_paths, gscs["spine1"].bgp.max_paths) == (2, 64)
    asked = narrow + "routing: {max_paths: 4}"
    assert build(site("narrow", extra=asked)).gscs["leaf1"].bgp.max_paths == 2
    error = refusal(build, text := site("narrow", connect="links: 2", extra=asked))
    assert "leaf1 cannot use 4 paths, as narrow has at most 2" in error.message
    assert "max_paths: 4" in line_of(error, text)


def mapped(hosts):
    return f"port_maps: {{m: {{hosts: {hosts}}}}}\noverrides: {{leaf1: {{port_map: m}}}}"


def model(text):
    return site("box", extra=f"hardware:\n  box: {text}")


GROUP = "cages: 8, speeds: [100G]"
OSFP_ONLY = "media: {osfp-dr: {speed: 100G, reach: 500m, connector: lc, panels: 4, fits: [osfp]}}"
REFUSED = [
    (
        site("cisco-9336c-fx2", connect="medium: osfp-dr", extra=OSFP_ONLY),
        "cable-medium",
        "qsfp28",
        "osfp-dr",
    ),
    (site(attach="speed: 400G"), "port-speed", "needs a 400G port, which arista-7050sx3-48yc8 lacks", "400G"),
    (
        site(connect="links: 5"),
        "port-capacity",
        "needs 10 cages that run at 100G, and arista-7050sx3-48yc8 has 8",
        "links",
    ),
    (site(hosts=73), "port-capacity", "no port left for srv73 in 56 cages", "hosts: srv"),
    (
        site(extra=mapped("{cages: 1-4, breakout: 4x25G}")),
        "port-speed",
        "into 4x25G, which they lack",
        "4x25G",
    ),
    (
        site(attach="speed: 100G", extra=mapped("1-4")),
        "port-speed",
        "leaves leaf1 no 100G port for `hosts`",
        "100G",
    ),
    (site("nvidia-sn5600", attach="speed: 10G"), "port-speed", "has only as a side port", "10G"),
    (
        site("nvidia-sn2201", attach="medium: sx", extra=COPPER),
        "cable-medium",
        "no 1G cage that takes sx",
        "sx",
    ),
    (
        site(extra="links: [{between: [leaf1, spine1], speed: 100G, a_port: 1}]"),
        "bad-pin",
        "cannot run at 100G",
        "a_port",
    ),
    (site(extra="links: [{between: [leaf1, spine1], a_port: 57}]"), "bad-pin", "port 57 of leaf1", "a_port"),
    (site(connect="medium: 400g-dr4"), "cable-medium", "is a 400G medium, and cannot carry the 100G", "dr4"),
    (site(extra=mapped("70-80")), "port-capacity", "leaves leaf1 no cage for `hosts`", "70-80"),
    (model("{like: sw-32x100g, groups: []}"), "bad-value", "has no cages", "box"),
    (model(f"{{{GROUP}, names: {{arista: 'Ethernet[1-8]'}}}}"), "bad-value", "that is a maker", "box"),
    (model("{height: 1}"), "missing-key", "lacks `cages`, `speeds`", "box"),
    (model("{like: sw-32x10g}"), "unknown-name", "no earlier hardware model named `sw-32x10g`", "like"),
    (model(f"{{cages: 4, groups: [{{{GROUP}}}]}}"), "bad-value", "both `groups` and `cages`", "box"),
    (model(f"{{groups: [{{{GROUP}, side: true}}]}}"), "bad-value", "starts with side ports", "box"),
    (
        model(f"{{{GROUP}, connector: sfp28, breakouts: [4x25G]}}"),
        "bad-value",
        "a cage has only 1 lane",
        "box",
    ),
    (model(f"{{{GROUP}, connector: qsfp29}}"), "bad-value", "cannot be `qsfp29`", "box"),
    (model(f"{{{GROUP}, names: {{eos: 'Ethernet[1-9]'}}}}"), "bad-value", "does not count 8 cages", "box"),
    (model(f"{{{GROUP}, names: {{eos: 'Et; [1-8]'}}}}"), "bad-value", "takes a range of port names", "box"),
    (model("{device_type: none.yaml}"), "missing-file", "none.yaml is not there", "box"),
]


@pytest.mark.parametrize(("text", "code", "cause", "marked"), REFUSED, ids=[each[2] for each in REFUSED])
def test_what_a_model_lacks_has_its_line_its_cause_and_a_fix(text, code, cause, marked):
    error = refusal(build, text)
    assert ([each.code for each in error.diagnostics], bool(error.help)) == ([code], True)
    assert cause in error.message
    assert marked in line_of(error, text)


def test_the_fix_that_an_error_names_works():
    fewer = "{like: nvidia-sn4700, cages: 16%s}"
    assert "`names: {}`" in refusal(build, model(fewer % "")).help
    assert build(model(fewer % ", names: {}")).gscs["leaf1"].hardware.cages == 16
    split = mapped("{cages: 1-4, breakout: 4x25G}")
    assert "`speed: 25G`" in refusal(build, site("sw-32x100g", extra=split)).help
    assert ports(build(site("sw-32x100g", attach="speed: 25G", extra=split)), "host")[0] == ("1/1", 25)


DEVICE_TYPE = """---
manufacturer: Arista
u_height: 1.5
interfaces:
  - {name: Management1, type: 1000base-t}
  - {name: SFP1, type: 10gbase-x-sfpp}
  - {name: Ethernet6/1, type: 100gbase-x-qsfp28}
  - {name: Ethernet5/1, type: 100gbase-x-qsfp28}
  - {name: Ethernet5/2, type: 25gbase-x-sfp28}
  - {name: "Ethernet[1-4]", type: 25gbase-x-sfp28}
  - {name: Loopback0, type: virtual}
"""
FROM_FILE = model("{device_type: types/box.yaml, routes: 1000}")


def test_a_device_type_gives_the_cages_and_is_part_of_the_inputs(tmp_path):
    (tmp_path / "types").mkdir()
    (tmp_path / "types/box.yaml").write_text(DEVICE_TYPE)
    (tmp_path / "intent.yaml").write_text(FROM_FILE)
    inputs = load_inputs(tmp_path / "intent.yaml")
    (tmp_path / "types/box.yaml").unlink()
    hardware = compile_network(inputs).gscs["leaf1"].hardware
    assert (hardware.cages, hardware.height, hardware.max_routes) == (6, 2, 1000)
    assert [(g.count, g.connector, g.name("eos", g.first)) for g in hardware.groups] == [
        (4, "sfp28", "Ethernet1"),
        (2, "qsfp28", "Ethernet5/1"),
        (1, "sfp+", ""),
    ]


def test_a_front_panel_port_called_eth1_is_no_management_port():
    text = "manufacturer: Acme\ninterfaces:\n  - {name: eth0, type: 1000base-t}\n"
    text += "".join(f"  - {{name: eth{n}, type: 100gbase-x-qsfp28}}\n" for n in range(1, 7))
    assert build(FROM_FILE, files={"types/box.yaml": text}).gscs["leaf1"].hardware.cages == 6


def test_another_makers_cages_are_put_in_the_order_of_their_names():
    text = DEVICE_TYPE.replace("Arista", "Acme").replace(
        "  - {name: Ethernet5/2, type: 25gbase-x-sfp28}\n", ""
    )
    hardware = build(FROM_FILE, files={"types/box.yaml": text}).gscs["leaf1"].hardware
    assert [(g.count, g.connector, g.names) for g in hardware.groups] == [
        (4, "sfp28", ()),
        (2, "qsfp28", ()),
        (1, "sfp+", ()),
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("10gbase-x-sfpp", "infiniband-ndr", 6, "no kind of cage"),
        ("manufacturer: Arista", "model: X", 2, "lacks `manufacturer`"),
        ("1.5", "tall", 3, "`u_height` takes a number"),
        ("Ethernet6/1", "Ethernet5/1", 8, "listed twice"),
        ("SFP1, type: 10gbase-x-sfpp", "Ethernet3/1/1, type: 100gbase-x-qsfp28", 6, "is not named as eos"),
        ("name: SFP1,", "", 6, "lacks `name` or `type`"),
        ("interfaces", "module-bays", 2, "no front-panel ports"),
    ],
)
def test_an_error_in_a_device_type_points_into_that_file(old, new, line, cause):
    error = refusal(build, FROM_FILE, files={"types/box.yaml": DEVICE_TYPE.replace(old, new)})
    (found,) = error.diagnostics
    assert (found.location.file, found.location.line) == ("types/box.yaml", line)
    assert cause in found.message
