"""The commands, as a user runs them."""

from xml.etree import ElementTree

from tests.controller.changes.networks import UNREACHABLE


def test_a_week_in_a_workspace(netwright, tmp_path):
    netwright("init", "leaf-spine", "dc", "--set", "leaves=2", "--set", "platform=eos")
    netwright.folder = tmp_path / "dc"
    netwright.env = {"NETWRIGHT_ACTOR": "ann", "NETWRIGHT_BATFISH": ""}
    file = netwright.folder / "intent.yaml"
    first = file.read_text()

    submitted = netwright.json("submit", "intent.yaml", "-m", "Build")
    assert (submitted["change"], submitted["state"]) == (1, "accepted")
    assert submitted["rows_written"] > 0 < submitted["seconds"]["commit"]
    file.write_text(first.replace("leaves: 2", "leaves: 3"))
    assert (
        "1 added" in netwright("submit", "intent.yaml", "-m", "Add [red]a leaf", "--ticket", "NET-1").stdout
    )
    (tmp_path / "bad.yaml").write_text(file.read_text() + UNREACHABLE)
    assert "error[check-failed]" in netwright("submit", "../bad.yaml", "-m", "Oops", status=1).stderr
    wrong = netwright.json("submit", "intent.yaml", "-m", "Typo", "--set", "leaves=many", status=2)
    assert (wrong["change"], wrong["state"], wrong["head"]) == (4, "rejected", 2)

    assert "Add [red]a leaf" in netwright("log", "--ticket", "NET-1").stdout
    assert "check-failed" in netwright("show", 3).stdout
    assert "hostname leaf3" in netwright("show", "--switch", "leaf3").stdout
    assert "+ switch leaf3" in netwright("diff").stdout
    assert "Add [red]a leaf" in netwright("blame", "spine1", "Ethernet3").stdout
    netwright("revert", 2)
    assert file.read_text() == first == netwright("show", 1, "--intent").stdout
    assert netwright.json("drain", "spine1")["counts"]["changed"] == 1

    assert netwright.json("check", "--engine", "batfish", "--junit", "out.xml", status=1)["passed"] is False
    suites = ElementTree.parse(netwright.folder / "out.xml").findall("testsuite")
    assert [each.get("skipped") == each.get("tests") for each in suites] == [False, True]
    (netwright.folder / "netwright.yaml").write_text(
        "network: leaf-spine\ntargets: {sim: {engines: [batfish]}}"
    )
    assert netwright.json("rollout", 6, "--target", "sim", status=1)["code"] == "engine-required"
    netwright("waive", 6, "--engine", "batfish", "--target", "sim", "--reason", "Not installed")
    assert netwright.json("rollout", 6, "--target", "sim")["state"] == "completed"
    assert netwright.json("undrain", "spine1", "--target", "sim")["change"] == 7
    assert netwright.json("show", "--target", "sim")["change"]["number"] == 6
    assert "check.waived" in netwright("log", "--change", 6, "-n", 1000).stdout

    (tmp_path / "heads.json").write_text(netwright("audit", "--json").stdout)
    netwright("export", "../history.jsonl")
    netwright.env["NETWRIGHT_STORE"] = f"sqlite:///{tmp_path}/restored.db"
    netwright("audit", "--heads", "../heads.json", status=3)
    netwright("import", "../history.jsonl")
    netwright("audit", "--heads", "../heads.json")
    assert netwright.json("replay")["identical"]


def test_outside_a_workspace_a_command_says_how_to_make_one(netwright):
    assert "netwright init" in netwright.json("log", status=2)["error"]["help"]
