import pytest

from netwright_lab.lab import Lab


@pytest.fixture
def workspace(netwright):
    netwright("init", "leaf-spine", ".", "--set", "spines=2", "--set", "leaves=1", "--set", "platform=eos")
    yield netwright
    Lab.down_in(netwright.folder / ".netwright" / "lab")


@pytest.mark.lab
def test_up_exec_fault_and_down(workspace):
    assert workspace.json("lab", "up", status=2)["error"]["code"] == "no-change"
    workspace("submit", "intent.yaml", "-m", "first")

    started = workspace.json("lab", "up")
    assert sorted(started["switches"]) == ["leaf1", "spine1", "spine2"]
    assert started["stand_ins"] == dict.fromkeys(started["switches"], "eos")
    assert "router bgp" not in workspace("lab", "exec", "leaf1", "--", "vtysh", "-c", "show run").stdout
    assert (
        workspace("lab", "exec", "spine2", "--", "sh", "-c", "hostname; exit 7", status=7).stdout
        == "spine2\n"
    )
    assert "no switch leaf9" in workspace("lab", "exec", "leaf9", "--", "true", status=2).stderr

    assert workspace.json("lab", "fault", "link", "spine1", "swp1")["active"]
    lab = Lab.attach(workspace.folder / ".netwright" / "lab")
    assert "DORMANT" in lab.exec("leaf1", ["ip", "link"]).stdout
    workspace("lab", "fault", "link", "spine1", "swp1", "--clear")
    assert "DORMANT" not in lab.exec("leaf1", ["ip", "link"]).stdout

    workspace("lab", "down")
    assert not workspace.json("lab", "status")["running"]
