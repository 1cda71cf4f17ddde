"""The shipped models' ports, by the names that each platform and the vendors' own tables give them."""

import json
import re
from pathlib import Path

import pytest
import yaml

from netwright_compiler.configs import hardware_of
from netwright_compiler.gsc import Port
from netwright_vendors.api import registry
from netwright_vendors.api.port_names import port_name, port_names
from netwright_vendors.api.rendering import render_all
from tests.compiler.intents import build, refusal
from tests.compiler.test_hardware import COPPER, site
from tests.vendors.sonic.samples import catalog

SONIC = "captures/sonic/sonic-net+sonic-buildimage"
DEVICE_TYPES = {
    "Arista/DCS-7010TX-48-F": ("arista-7010tx-48", "eos"),
    "Arista/DCS-7050SX3-48YC8-F": ("arista-7050sx3-48yc8", "eos"),
    "Arista/DCS-7060DX5-64S-F": ("arista-7060dx5-64s", "eos"),
    "Arista/DCS-7060X6-64PE-F": ("arista-7060x6-64pe", "eos"),
    "Cisco/N9K-C93180YC-FX3": ("cisco-93180yc-fx3", "nxos"),
    "Cisco/N9K-C9336C-FX2": ("cisco-9336c-fx2", "nxos"),
    "Cisco/N9K-C9364D-GX2A": ("cisco-9364d-gx2a", "nxos"),
    "Juniper/QFX5120-48Y-AFO2": ("juniper-qfx5120-48y", "junos"),
    "Nvidia/SN2201": ("nvidia-sn2201", "frr"),
    "Nvidia/SN5600": ("nvidia-sn5600", "frr"),
    "Nvidia/SN5610": ("nvidia-sn5610", "frr"),
}
# Where the library is wrong: the names that it has in place of ours, and ours that it lacks.
ERRORS = {
    "arista-7060x6-64pe": ({"SFP1", "SFP2"}, {"Ethernet65", "Ethernet66"}),
    "nvidia-sn5600": (set(), {"swp65"}),
    "nvidia-sn5610": (set(), {"swp65", "swp66"}),
}


def shipped(model):
    return hardware_of(model, catalog()[model])


def whole_cages(hardware, platform):
    """Each one's native name, and its speed."""
    return {
        port_name(platform, hardware, Port(str(cage), cage, group.speed)): group.speed
        for group in hardware.all_groups()
        for cage in group.cages
    }


@pytest.mark.parametrize("file", DEVICE_TYPES)
def test_names_speeds_and_heights_equal_the_device_types(reference_data, file):
    model, platform = DEVICE_TYPES[file]
    text = (reference_data / f"device-types/{file}.yaml").read_text()
    written = yaml.safe_load(text)
    theirs = {
        each["name"]: int(re.match(r"(\d+)g|", each["type"])[1] or 1)
        for each in written["interfaces"]
        if each["name"] not in ("Management1", "mgmt0", "eth0", "fxp0")
    }
    ours = whole_cages(shipped(model), platform)
    assert (theirs.keys() - ours.keys(), ours.keys() - theirs.keys()) == ERRORS.get(model, (set(), set()))
    assert all(theirs.get(name, speed) == speed for name, speed in ours.items())
    assert shipped(model).height == written["u_height"]

    intent = site("box", hosts=0, connect="links: 0", extra="hardware: {box: {device_type: box.yaml}}")
    intent = intent.replace("spine: 2", "spine: 0")
    read = build(intent, files={"box.yaml": text}).gscs["leaf1"].hardware
    assert list(whole_cages(read, platform)) == list(ours)[: len(theirs)]
    assert (read.cages, read.height) == (shipped(model).cages, written["u_height"])


@pytest.mark.parametrize(
    ("model", "table"),
    [
        ("arista-7060cx-32s", "x86_64-arista_7060_cx32s/Arista-7060CX-32S-C32"),
        ("nvidia-sn4700", "x86_64-mlnx_msn4700-r0/ACS-MSN4700"),
        ("nvidia-sn5600", "x86_64-nvidia_sn5600-r0/ACS-SN5600"),
    ],
)
def test_names_equal_sonics_port_tables(reference_data, model, table):
    folder = reference_data / SONIC
    ours = list(whole_cages(shipped(model), "sonic"))
    rows = re.findall(r"(?m)^Ethernet\d+", (folder / table / "port_config.ini").read_text())
    assert ours[: len(rows)] == rows
    assert ours == list(json.loads((folder / Path(table).parent / "platform.json").read_text())["interfaces"])


@pytest.mark.parametrize(
    ("file", "model"),
    [
        ("aiml_multitenancy_backend/leaf1_qfx5240-64od", "juniper-qfx5240-64od"),
        ("3stage_dc/esi-leaf1_qfx5120-48y", "juniper-qfx5120-48y"),
    ],
)
def test_names_cover_those_in_junipers_validated_designs(reference_data, file, model):
    text, hardware = (reference_data / f"jvd/{file}.conf").read_text(), shipped(model)
    theirs = set(re.findall(r"(?m)^    ([a-z]{2}-0/0/[\d:]+) \{", text))
    ours = {
        port_name("junos", hardware, Port("", cage, speed, lane, split))
        for numbers, group in catalog()[model].numbered()
        for split, speed in (*((1, speed) for speed in group.speeds), *group.breakouts)
        for cage in numbers
        for lane in (range(1, split + 1) if split > 1 else [0])
    }
    assert len(theirs) >= 56
    assert theirs <= ours


@pytest.mark.parametrize("platform", registry.BUILT_IN)
def test_every_shipped_model_has_one_name_for_each_cage(platform):
    for model in catalog():
        hardware = shipped(model)
        assert len(whole_cages(hardware, platform)) == hardware.all_groups()[-1].cages[-1], model


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("eos", "Ethernet48 Ethernet49/1 Ethernet51/1 Ethernet51/2"),
        ("junos", "et-0/0/47 et-0/0/48 et-0/0/50:0 et-0/0/50:1"),
        ("nxos", "Ethernet1/48 Ethernet1/49 Ethernet1/51/1 Ethernet1/51/2"),
        ("sonic", "Ethernet47 Ethernet48 Ethernet56 Ethernet57"),
        ("frr", "swp48 swp49 swp51s0 swp51s1"),
        ("cumulus", "swp48 swp49 swp51s0 swp51s1"),
        ("fboss", "eth1/48/1 eth1/49/1 eth1/51/1 eth1/51/2"),
    ],
)
def test_48_slow_and_8_fast_cages_are_named_and_rendered_without_names_in_the_model(platform, expected):
    groups = "{cages: 48, speeds: [25G]}, {cages: 8, speeds: [100G], breakouts: [4x25G]}"
    gscs = build(
        site("box", hosts=50, extra=f"hardware: {{box: {{groups: [{groups}]}}}}"), platform=platform
    ).gscs
    names = port_names(gscs["leaf1"])
    assert [names[port] for port in ("48", "49", "51/1", "51/2")] == expected.split()
    text = "".join(render_all({"leaf1": gscs["leaf1"]})["leaf1"].values())
    assert all(name in text for name in expected.split())


def config(text, platform):
    compiled = build(text, platform=platform)
    return "".join(render_all({"leaf1": compiled.gscs["leaf1"]}, compiled.sources)["leaf1"].values())


def test_eos_lets_twisted_pair_negotiate_and_gives_each_cage_its_own_lanes():
    text = config(site("nvidia-sn2201", extra=COPPER), "eos")
    assert not re.search("speed|error-correction", text.partition("interface Ethernet49/1")[0])
    assert "speed 100g-4" in text


def test_cumulus_lets_only_twisted_pair_negotiate_whatever_its_release():
    ports = yaml.safe_load(config(site("nvidia-sn2201", extra=COPPER), "cumulus"))[1]["set"]["interface"]
    assert ports["swp1"]["link"]["auto-negotiate"] == "enabled"
    assert "auto-negotiate" not in ports["swp49"]["link"]


def test_an_unused_side_port_is_listed_only_where_the_model_names_it():
    assert "et-0/0/65 {\n        disable;" in config(site("juniper-qfx5240-64od"), "junos")
    assert "et-0/0/64" not in config(site("nvidia-sn5600"), "junos")


def named(names):
    return site("box", extra=f"hardware: {{box: {{like: arista-7050sx3-48yc8, names: {names}}}}}")


def test_a_cage_that_the_operator_takes_is_known_by_its_native_number():
    text = config(
        named("{eos: 'Ethernet[61-68]/1'}") + "defaults: {unmanaged: [interface Ethernet67/1]}", "eos"
    )
    assert "interface Ethernet66/1\n   shutdown" in text
    assert "Ethernet67/1" not in text


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("{eos: 'swp[49-56]'}", "box calls a cage swp49, which is no name on eos"),
        ("{eos: 'Ethernet[48-55]/1'}", "cages 48 and 49 of box both have the number of Ethernet48/1"),
        ("{eso: 'Ethernet[49-56]'}", "box has `names` for `eso`, which is no platform"),
    ],
)
def test_names_that_the_platform_cannot_have_are_refused(names, cause):
    error = refusal(config, named(names), "eos")
    assert cause in error.message
    assert error.diagnostics[0].location.file == "intent.yaml"


AS_RELEASED = {
    "arista-7060cx-32s": "cages: 32, speeds: [100G, 40G], lanes: 4, breakouts: [2x50G, 4x25G, 4x10G]",
    "nvidia-sn4700": "cages: 32, speeds: [400G, 200G, 100G, 40G], lanes: 8, breakouts: [4x25G]",
    "nvidia-sn5600": "cages: 64, speeds: [800G, 100G], lanes: 8, breakouts: [4x25G],"
    " breakout_lanes: {4x25G: 2}",
}


@pytest.mark.parametrize("platform", ["eos", "junos", "nxos", "sonic", "frr", "fboss"])
@pytest.mark.parametrize("model", AS_RELEASED)
def test_a_model_that_gained_groups_and_side_ports_keeps_its_configs(model, platform):
    roce = "" if platform == "frr" else "defaults: {roce: ai}\nroce_profiles: {ai: {}}\n"
    text = site(model, hosts=6, attach="speed: 25G", extra=roce)
    assert config(text, platform) == config(
        f"{text}hardware: {{{model}: {{{AS_RELEASED[model]}}}}}", platform
    )
