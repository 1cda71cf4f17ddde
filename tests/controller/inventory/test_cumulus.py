"""Rollouts through an inventory and the real driver, to the stand-in for Cumulus Linux."""

import pytest

from netwright_controller import rollout
from netwright_controller.services.bootstrap import bootstrap
from netwright_controller.services.trust import trust
from tests.controller.inventory.conftest import OPERATOR
from tests.vendors.standins.cumulus import FACTORY_HASH, Cumulus, dig
from tests.vendors.standins.servers import PASSWORD, USER

HASHES = {f"login-v{number}": f"$6$planted$Hash{number}" for number in (1, 2, 3)}
INTENT = """\
schema: 1
network: dc1
defaults: {platform: cumulus, hardware: nvidia-sn5600, release: 5.14}
addresses: {loopbacks: [10.0.0.0/24]}
management: {users: {ops: {password: login-v1}}, ntp: [192.0.2.1]}
roles: {sw: {tier: 0}}
blocks: {site: {switches: {sw: 1}}}
build: site
"""


@pytest.fixture
def site(open_office, tmp_path, monkeypatch):
    """A switch that runs its bootstrap config, and a function that rolls an intent out to it."""
    office = open_office()
    references = {name: f"env:HASH{name[-1]}" for name in HASHES}
    for name, value in HASHES.items():
        monkeypatch.setenv(f"HASH{name[-1]}", value)
    monkeypatch.setenv("LOGIN", PASSWORD)

    def submit(intent):
        (office.folder / "intent.yaml").write_text(intent)
        return office.submit()

    def roll_out(intent, abort=False, repair=()):
        change = first if intent == INTENT else submit(intent)
        with rollout.open_context(office.workspace, "prod", OPERATOR) as context:
            if abort:
                box.before["confirm_yes"] = context.interrupt.set
            decisions = rollout.Decisions(repair=repair)
            outcome = rollout.roll_out(context, change, decisions, accept=["untried-timer"])
            context.interrupt.clear()
            return rollout.abort(context) if abort else outcome

    first = submit(INTENT)
    login = {"host": "127.0.0.1", "username": USER, "password": "env:LOGIN"}
    office.inventory(switches={"sw1": login}, secrets=references)
    bootstrap(office.workspace, tmp_path / "ztp", target="prod")
    with Cumulus(tmp_path, {"startup.yaml": (tmp_path / "ztp/sw1/startup.yaml").read_text()}) as box:
        office.inventory(switches={"sw1": login | {"port": box.servers[0].port}}, secrets=references)
        trust(office.workspace, "prod", OPERATOR)
        box.state = {"interface": {"lo": {"type": "loopback"}}}
        yield box, roll_out


def hashes(tree):
    return {name: each["hashed-password"] for name, each in dig(tree, "system", "aaa", "user").items()}


@pytest.mark.sweep
def test_a_new_switch_is_built_and_gets_a_new_password_which_an_abort_takes_back(site):
    box, roll_out = site
    built = roll_out(INTENT)
    assert built.state == "completed", built.reason
    assert dig(box.saved, "service", "ntp", "mgmt", "server", "192.0.2.1") is not None
    assert hashes(box.saved) == {"cumulus": FACTORY_HASH, USER: HASHES["login-v1"]}
    rotated = roll_out(INTENT.replace("login-v1", "login-v2"))
    assert rotated.state == "completed", rotated.reason
    assert hashes(box.saved) == {"cumulus": FACTORY_HASH, USER: HASHES["login-v2"]}

    undone = roll_out(INTENT.replace("login-v1", "login-v3"), abort=True)
    assert any(HASHES["login-v3"] in command for command in box.commands)
    assert undone.state == "rolled-back", undone.reason
    assert hashes(box.saved) == {"cumulus": FACTORY_HASH, USER: HASHES["login-v2"]}
    assert (box.saved, box.leftovers()) == (box.applied, [])


@pytest.mark.sweep
def test_an_upgraded_switch_is_taken_up_again_once_the_intent_states_its_release(site):
    box, roll_out = site
    assert roll_out(INTENT).state == "completed"
    box.release = "5.15.0"
    eth0 = {"type": "eth", "vrf": "mgmt", "ipv4": {"dhcp-client": {"state": "enabled"}}}
    box.applied = box.saved = {"system": box.applied["system"], "interface": {"eth0": eth0}}
    assert roll_out(INTENT.replace("192.0.2.1", "192.0.2.2"), repair=("sw1",)).code == "release"
    outcome = roll_out(INTENT.replace("5.14", "5.15"), repair=("sw1",))
    assert outcome.state == "completed", outcome.reason
    assert "192.0.2.1" in dig(box.saved, "system", "ntp", "server")


def test_a_switch_that_runs_another_release_is_not_written_to(site):
    box, roll_out = site
    box.release = "5.15.0"
    outcome = roll_out(INTENT)
    assert (outcome.state, outcome.code) == ("refused", "release")
    assert "it runs Cumulus Linux 5.15.0, and the config is for 5.14" in outcome.reason
    assert {command.split()[0] for command in box.commands} == {"GET"}
