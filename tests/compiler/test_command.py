import csv
import json
import os

import pytest

from netwright_compiler import designs
from netwright_compiler.base.errors import BadInput
from netwright_controller.services.compiling import compile_to_folder


@pytest.fixture
def intent(tmp_path):
    (tmp_path / "intent.yaml").write_text(designs.text("fabric", {"hosts": 1}))
    return tmp_path / "intent.yaml"


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in sorted(folder.rglob("*"))}


def test_the_same_bytes_under_different_hash_seeds(netwright, intent, tmp_path):
    reports = []
    for seed in ("1", "2"):
        netwright.env["PYTHONHASHSEED"] = seed
        reports.append(
            netwright.json("compile", intent, "--out", seed, "--set", "racks=3", "--platform", "eos")
        )
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
    first, second = reports
    assert first["digest"] == second["digest"]
    assert (first["switches"], first["links"], first["gpus"]) == (14, 20, 0)
    assert first["roles"] == {"fabric": 4, "rack": 6, "spine": 4}
    assert {"topology", "gsc", "render"} <= first["seconds"].keys()
    assert json.loads((tmp_path / "1/gsc/pod1-rack3.json").read_text())["platform"] == "eos"
    rows = list(csv.DictReader((tmp_path / "1/cabling.csv").read_text().splitlines()))
    assert len(rows) == 20 + 6
    assert (
        rows[0]["a_interface"] in next((tmp_path / "1/configs" / rows[0]["a_switch"]).iterdir()).read_text()
    )


def test_a_wrong_intent_exits_2_and_writes_nothing(netwright, intent, tmp_path):
    done = netwright("compile", intent, "--out", "out", "--set", "racks=200", "--json", status=2)
    assert json.loads(done.stdout)["error"]["code"] == "port-capacity"
    assert "needs 202 cages" in done.stderr
    assert not (tmp_path / "out").exists()


def test_designs_and_schema(netwright):
    assert [design["name"] for design in netwright.json("designs")["designs"]] == designs.names()
    assert "roles" in json.loads(netwright("schema").stdout)["properties"]


def test_a_recorded_change_has_a_work_order(netwright):
    netwright("init", "leaf-spine", ".", "--set", "platform=eos")
    netwright("submit", "intent.yaml", "-m", "Build")
    netwright("submit", "intent.yaml", "-m", "Add a leaf", "--set", "leaves=5")
    assert [row.rpartition(",")[0] for row in netwright("work-order").stdout.splitlines()[1:]] == [
        "add,leaf5,1,spine1,5,100G,100g-sr4,90,,,Ethernet1/1,Ethernet5/1,,,,",
        "add,leaf5,2,spine2,5,100G,100g-sr4,90,,,Ethernet2/1,Ethernet5/1,,,,",
    ]
    undone = netwright.json("work-order", "1", "--since", "2")
    assert [item["action"] for item in undone["items"]] == ["remove", "remove"]


def test_a_library_file_is_printed_and_is_no_design(netwright):
    assert "from-external" in netwright("designs", "netwright:policies").stdout
    assert "unknown-design" in netwright("init", "netwright:policies", "dc", status=2).stderr


def test_compiling_again_replaces_only_its_own_files(intent, tmp_path):
    out = tmp_path / "out"
    compile_to_folder(intent, out, platform="eos")
    kept = (out / "gsc/pod2-rack1.json").read_bytes()
    (out / "notes.txt").write_text("mine")
    compile_to_folder(intent, out, ["pods=[2]"], platform="eos", allocations=out / "allocations.json")
    assert (out / "gsc/pod2-rack1.json").read_bytes() == kept
    assert [name for name in contents(out) if "pod1" in name or name.startswith(".")] == []
    assert (out / "notes.txt").read_text() == "mine"


def test_a_folder_of_other_configs_is_refused(intent, tmp_path):
    (tmp_path / "configs").mkdir()
    with pytest.raises(BadInput, match="not from an earlier compile"):
        compile_to_folder(intent, tmp_path)


def test_replacing_allocations_that_were_not_given_is_noted(intent, tmp_path):
    out = tmp_path / "out"
    compile_to_folder(intent, out, platform="eos")
    assert compile_to_folder(intent, out, platform="eos").notes == ()
    (note,) = compile_to_folder(intent, out, ["racks=3"], platform="eos").notes
    assert "--allocations" in note


@pytest.mark.parametrize("earlier", [False, True])
def test_a_full_disk_leaves_the_folder_as_it_was(intent, tmp_path, monkeypatch, earlier):
    out = tmp_path / "new/out"
    if earlier:
        compile_to_folder(intent, out, platform="eos")
    before, write, left = contents(tmp_path), os.write, [10]

    def filling(descriptor, data):
        left[0] -= 1
        if left[0] < 0:
            raise OSError(28, "No space left on device")
        return write(descriptor, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "write", filling)
        compile_to_folder(intent, out, ["racks=3"], platform="eos")
    assert contents(tmp_path) == before
