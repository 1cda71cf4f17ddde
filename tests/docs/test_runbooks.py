"""Every runbook's commands, run in the situation that the runbook describes."""

import re
import subprocess
from contextlib import closing, contextmanager

import pytest
from msgspec.structs import replace

from netwright import Network
from netwright_lab.processes import wait_until
from tests.conftest import Command
from tests.controller.api.serving import HELD
from tests.controller.inventory.conftest import managed_at, open_office  # noqa: F401
from tests.controller.inventory.test_adoption import AS_BUILT
from tests.controller.inventory.test_trust import give_new_key
from tests.docs.procedures import follow
from tests.docs.sections import DOCS, ROOT
from tests.lab.fixtures import start_lab  # noqa: F401
from tests.twin.sim.faults import FaultyFleet

RUNBOOKS = ROOT / "runbooks"
CAMPUS = {"buildings": 1, "zones": 1, "racks": 2, "planes": 2}
QUIET = {
    "add-a-rack": ("fabric", {}),
    "add-a-building": ("supercluster", CAMPUS),
    "raise-link-speed": ("fabric", {"speed": "40G"}),
    "drain": ("fabric", {}),
    "change-policy": ("fabric", {}),
    "audit-and-replay": ("fabric", {}),
    "upgrade": ("fabric", {}),
    "back-up-and-restore": ("fabric", {}),
}
TENANTS = ("add-a-tenant", "move-a-host", "remove-a-tenant")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "dc1"


def on_sim(name, folder, before=None):
    follow(RUNBOOKS / f"{name}.md", folder, {"TARGET": "sim"}, before)


def deployed(folder, design="fabric", params=None, intent=None):
    network = Network.init(design, folder, params=params)
    if intent:
        (folder / "intent.yaml").write_text(intent)
    assert (
        network.rollout(network.submit(folder / "intent.yaml", "First build").change, "sim").state
        == "completed"
    )
    return network


def fleet_in(folder):
    return closing(FaultyFleet(folder / ".netwright/sim.db"))


@contextmanager
def baking(folder):
    """Another process, whose rollout of change 2 has confirmed its canary and is waiting."""
    network, settings = deployed(folder), folder / "netwright.yaml"
    with (folder / "intent.yaml").open("a") as intent:
        intent.write("management: {ntp: [192.0.2.1]}\n")
    network.submit(folder / "intent.yaml", "Set the time server")
    usual = settings.read_text()
    settings.write_text(usual + f"targets: {{sim: {{{HELD}}}}}\n")
    with subprocess.Popen(Command(folder).argv("rollout", 2, "--target", "sim"), cwd=folder) as rollout:
        try:
            canary = lambda: network.status("sim").switches["pod1-rack1"]  # noqa: E731
            wait_until(
                lambda: (seen := canary()).change == 2 and not (seen.pending or seen.unsaved), "the canary"
            )
            settings.write_text(usual)
            yield rollout
        finally:
            rollout.kill()


def test_each_runbook_has_its_four_parts_and_a_test():
    own = {name.removeprefix("test_").replace("_", "-") for name in globals()} | {*QUIET, *TENANTS}
    for page in set(RUNBOOKS.glob("*.md")) - {RUNBOOKS / "README.md"}:
        parts = re.findall(r"^## (.+)", page.read_text(), re.MULTILINE)
        assert parts == ["When", "Steps", "What to expect", "The way back"], page.name
        assert page.stem in own


@pytest.mark.parametrize("name", QUIET)
def test_on_a_deployed_network(name, folder):
    deployed(folder, *QUIET[name])
    on_sim(name, folder)


@pytest.mark.parametrize("name", TENANTS)
def test_on_a_network_with_tenants(name, folder):
    deployed(
        folder,
        "evpn",
        intent=re.search(r"```yaml\n(.*?)```", (DOCS / "tenants.md").read_text(), re.DOTALL)[1],
    )
    on_sim(name, folder)


def test_new_build(tmp_path):
    on_sim("new-build", tmp_path)


def test_tutorial(tmp_path):
    follow(DOCS / "tutorial.md", tmp_path, {})


def test_emergency_stop(folder):
    with baking(folder):
        on_sim("emergency-stop", folder)


def test_split_version(folder):
    def power(on):
        with fleet_in(folder) as fleet:
            fleet.set_power("plane1-spine1", on=on)

    with baking(folder) as rollout:
        rollout.kill()
    power(False)
    on_sim("split-version", folder, {"netwright rollout 2 --target $TARGET --repair": lambda: power(True)})


def test_repair_drift(folder):
    gsc = deployed(folder).build(1).gscs["pod1-rack1"]
    with fleet_in(folder) as fleet:
        fleet.load(replace(gsc, management=replace(gsc.management, ntp=("192.0.2.99",))))
    on_sim("repair-drift", folder)


@pytest.mark.lab
def test_adopt(open_office, start_lab):  # noqa: F811
    office = open_office(leaves=2, spines=1)
    built = office.compiled(AS_BUILT).gscs
    lab = start_lab(built)
    lab.load(built)
    office.connect(lab)
    follow(RUNBOOKS / "adopt.md", office.folder, {"TARGET": "prod"})


@pytest.mark.lab
def test_replace_a_switch(open_office, start_lab, netwright):  # noqa: F811
    office = open_office(leaves=1, spines=2)
    office.submit(managed_at("leaf1", "spine1", "spine2"))
    lab = start_lab(office.compiled().gscs)
    office.connect(lab)
    netwright("trust", "--target", "prod")
    netwright("rollout", 1, "--target", "prod")
    env = {"TARGET": "prod"}

    def swap():
        lab.load_configs(
            {"spine1": {f.name: f.read_text() for f in (office.folder / "new-switch/NEW123").iterdir()}}
        )
        env["FINGERPRINT"] = give_new_key(office, lab, "spine1")

    follow(RUNBOOKS / "replace-a-switch.md", office.folder, env, {"netwright replace-switch": swap})
