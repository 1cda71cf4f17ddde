"""What `compile` writes for other teams."""

import os
import shutil
from xml.etree import ElementTree

import pytest

from netwright_compiler.base.errors import BadInput
from netwright_controller.changes.artifacts import model_parts
from netwright_controller.exports.netbox import netbox
from netwright_controller.exports.ports import native_names
from netwright_controller.services import compiling, handover
from tests.compiler.handover.sites import PLACED, SITE, rows, site
from tests.compiler.intents import build
from tests.controller.exports.netbox_cases import compiled, in_service, tables


@pytest.fixture
def compile_site(tmp_path):
    def run(text=SITE):
        (tmp_path / "intent.yaml").write_text(text)
        compiling.compile_to_folder(tmp_path / "intent.yaml", tmp_path / "out", fresh=True)
        return tmp_path / "out"

    return run


@pytest.mark.parametrize("name", ["hosts.csv", "hosts", "racks", "racks.csv", "labels.csv", "topology.conf"])
def test_compile_replaces_its_own_files_and_spares_an_operators(compile_site, name):
    compile_site()
    out = compile_site()
    for folder in ("hosts", "racks"):
        shutil.rmtree(out / folder)
        (out / f"{folder}.csv").unlink()
    (out / name).write_text("ours\n")
    with pytest.raises(BadInput, match=f"{name} is not from an earlier compile"):
        compile_site()
    assert (out / name).read_text() == "ours\n"


def test_like_hosts_share_a_read_only_file_or_else_have_copies(compile_site, monkeypatch):
    one, other = (compile_site() / f"hosts/unit{n}-node1/sysctl.conf" for n in (1, 2))
    text = one.read_text()
    assert one.samefile(other) and not one.stat().st_mode & 0o222

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    compile_site()
    assert not one.samefile(other) and other.read_text() == text


@pytest.mark.parametrize("case", ["states", "breakouts", "dsf"])
def test_a_planned_port_has_the_name_that_it_will_have_in_service(case):
    planned, live = compiled(case), compiled(case, extra=in_service(case))
    assert native_names(planned.model, planned.gscs) == native_names(live.model, live.gscs)


@pytest.fixture(scope="module")
def placed():
    return site(text=PLACED)


def written(model, gscs):
    return {name: data.decode() for name, data in handover.files(model, gscs)}


def test_the_bill_of_a_site_in_racks(placed):
    bill = rows(written(placed.model, placed.gscs)["materials.csv"])
    columns = "kind", "item", "length", "quantity", "planned", "form_factor"
    assert [tuple(row[each] for each in columns) for row in bill if row["kind"] != "switch"] == [
        ("cable", "1g-t", "2", "2", "1", ""),
        ("cable", "1g-t", "7", "2", "0", ""),
        ("cable", "400g-aoc", "7", "4", "2", "osfp to qsfp-dd"),
        ("copper-module", "1g-rj45", "", "4", "1", "sfp28"),
        ("rack", "24u", "", "3", "0", ""),
        ("splitter", "2x400g-dac", "2", "2", "0", "osfp to nic"),
    ]


def test_each_transceiver_has_the_form_factor_of_its_own_cage():
    built = site(text=PLACED.replace("speed: 400G}", "speed: 400G, length: 50m}"))
    bill = rows(written(built.model, built.gscs)["materials.csv"])
    assert [
        (r["item"], r["speed"], r["form_factor"], r["quantity"]) for r in bill if r["kind"] == "transceiver"
    ] == [
        ("2x400g-dr4", "800G", "osfp", "2"),
        ("400g-dr4", "400G", "nic", "4"),
        ("400g-dr4", "400G", "osfp", "4"),
        ("400g-dr4", "400G", "qsfp-dd", "4"),
    ]


def test_the_sheet_and_the_labels_say_where_both_ends_are(placed):
    files = written(placed.model, placed.gscs)
    sheet = {(row["a_switch"], row["b_switch"]): row for row in rows(files["cabling.csv"])}

    def ends(*pair):
        return [
            [sheet[pair][f"{end}_{each}"] for each in ("row", "rack", "unit", "interface")] for end in "ab"
        ]

    leaf = "pod1-rack2-leaf1"
    assert ends(leaf, "gpu04") == [["pod1", "pod1-02", "23", "Ethernet1/5"], ["pod1", "pod1-02", "9", "gpu1"]]
    assert ends(leaf, "spine2")[1] == ["main", "main-01", "20", "et-0/0/1"]
    assert ends("oob1", "spine2")[1] == ["main", "main-01", "20", "re0:mgmt-0"]
    own = sheet[leaf, "gpu04"]
    assert (own["part"], own["length"]) == ("2x400g-dac splitter (osfp to nic)", "2")
    assert f"{own['id']},gpu04,gpu1,pod1-02 U9,{leaf},Ethernet1/5,pod1-02 U23,live\n" in files["labels.csv"]


def test_the_sheet_of_a_site_in_racks_can_be_given_back(placed):
    sheet = written(placed.model, placed.gscs)["cabling.csv"]
    assert build(PLACED + "pins: [cables.csv]", files={"cables.csv": sheet}).gscs == placed.gscs


def test_the_drawing_has_each_device_at_the_units_that_the_table_gives(placed):
    files = written(placed.model, placed.gscs)
    table = {(r["rack"], r["name"]): (int(r["unit"]), int(r["height"])) for r in rows(files["racks.csv"])}
    assert (len(table), table["pod1-02", "gpu04"]) == (9, (9, 8))
    drawn = {}
    for name in ("racks/main.svg", "racks/pod1.svg"):
        for rack in ElementTree.fromstring(files[name]).iterfind("*[@data-rack]"):
            scale = {int(each.text): int(each.get("y")) for each in rack.find("{*}g")}
            for device in rack.iterfind("*[@data-device]"):
                top, height = (int(device.find("{*}rect").get(each)) for each in ("y", "height"))
                units = [unit for unit, y in scale.items() if top < y < top + height]
                drawn[rack.get("data-rack"), device.get("data-device")] = min(units), len(units)
    assert drawn == table
    assert "spine2 (juniper-qfx5230-64cd, planned)" in files["racks/main.svg"]


@pytest.mark.parametrize("text", [SITE, PLACED])
def test_a_stored_model_gives_the_same_files(text):
    built = site(text=text)
    stored = model_parts.join(dict(sorted(model_parts.split(built.model), reverse=True)))
    fresh, again = (written(model, built.gscs) for model in (built.model, stored))
    for name in ("cabling.csv", "labels.csv"):  # whose rows follow the model's order
        assert sorted(fresh.pop(name).splitlines()) == sorted(again.pop(name).splitlines())
    assert fresh == again


def test_netbox_gets_rows_racks_positions_and_management_cables(placed):
    made = tables(netbox(placed.model, placed.gscs))
    assert list(made)[5:8] == ["locations", "racks", "devices"]
    assert [(row["site"], row["name"]) for row in made["locations"]] == [("hall", "main"), ("hall", "pod1")]
    assert [(r["location"], r["name"], r["u_height"]) for r in made["racks"]][1] == ("pod1", "pod1-01", "24")
    (spine,) = (row for row in made["devices"] if row["name"] == "spine1")
    assert [spine[each] for each in ("location", "rack", "position", "face")] == [
        "main",
        "main-01",
        "22",
        "front",
    ]
    assert {row["model"]: row["u_height"] for row in made["device-types"]}[spine["device_type"]] == "2"
    interfaces = {
        (row["device.description"], row["name"]) for row in made["interfaces"] if row["mgmt_only"] == "true"
    }
    far_ends = {(row["side_b_device.description"], row["side_b_name"]) for row in made["cables"]}
    assert len(far_ends & interfaces) == 3


def test_compiling_again_moves_nothing(placed):
    again = site(text=PLACED, after=placed)
    assert written(again.model, again.gscs) == written(placed.model, placed.gscs)
