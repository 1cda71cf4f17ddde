"""The driver against the REST stand-in, in what the contract does not ask."""

import logging
import traceback

import pytest
from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_vendors.api import secrets
from tests.vendors import samples
from tests.vendors.contract.suite import LONG, Rig, failing
from tests.vendors.cumulus.samples import PLATFORM, everything, switch
from tests.vendors.frr.samples import with_management, with_passwords_rotated, with_snippet
from tests.vendors.standins.box import scrambled
from tests.vendors.standins.cumulus import FACTORY, FACTORY_HASH, dig, patched
from tests.vendors.standins.fixtures import only

pytestmark = only("cumulus")
VALUES = samples.SECRETS | {"login-v2": "$6$planted$LoginHash5"}


def resolved(gsc):
    return secrets.resolve(PLATFORM.render(gsc), VALUES.__getitem__)


def commit(device, config, name="change"):
    device.commit(config, name=name, revert_in=LONG, lease=1)


def install(device, config):
    commit(device, config)
    device.confirm("change", lease=1)
    assert PLATFORM.canonical(device.running()) == PLATFORM.canonical(config)


def accounts(box):
    return dig(box.applied, "system", "aaa", "user")


def writes(box):
    return [each for each in box.commands if not each.startswith("GET")]


def changed(box):
    return Rig("cumulus", box.endpoint(), box.config).changed


def test_every_feature_reads_back_as_it_was_sent(box, connect):
    device = connect()
    for gsc in everything().values():
        install(device, resolved(gsc))


def test_a_replace_keeps_the_accounts_the_api_and_the_firewall(box, connect):
    box.applied = patched(box.applied, {"system": {"aaa": {"user": {"stray": {"role": "system-admin"}}}}})
    before = box.applied["system"]
    device = connect()
    assert "stray" in PLATFORM.canonical(device.running())
    install(device, resolved(with_management(switch(), users=(), allow=())))
    assert {name: each["hashed-password"] for name, each in accounts(box).items()} == {
        "cumulus": FACTORY_HASH,
        "ops": VALUES["login-v1"],
    }
    after = box.applied["system"]
    assert after["control-plane"]["acl"].keys() == {"acl-default-dos", "acl-default-whitelist"}
    assert [after[key] for key in ("api", "wjh", "global")] == [
        before[key] for key in ("api", "wjh", "global")
    ]
    assert after["aaa"]["role"] == before["aaa"]["role"]


def test_a_config_from_elsewhere_cannot_turn_off_the_api(box, connect):
    off = (
        "- header: {version: Cumulus Linux 5.15.0}\n- set: {system: {hostname: sw1, api: {state: disabled}}}"
    )
    install(connect(), {"startup.yaml": off})
    assert box.applied["system"]["api"] == FACTORY["system"]["api"]


@pytest.mark.parametrize(
    "user", [g.User("ops", ssh_keys=(samples.KEY,)), g.User("ops", "viewer", "login-v1")]
)
def test_a_config_that_would_lock_the_controller_out_is_refused(box, connect, user):
    with failing("rejected", "sw1") as caught:
        commit(connect(), resolved(with_management(switch(), users=(user,))))
    assert "which the controller logs in" in caught.value.message
    assert connect().pending() is None
    assert not box.leftovers()


def test_a_config_that_would_remove_the_controllers_role_is_refused(box, connect):
    account = {"role": "automation", "full-name": "Ops"}
    theirs = {"role": {"automation": {"class": {"nvapply": {}}}}, "user": {"ops": account}}
    box.applied = patched(box.applied, {"system": {"aaa": theirs}})
    device, config = connect(), resolved(with_management(switch(), users=()))
    with failing("rejected", "sw1") as caught:
        commit(device, config)
    assert "would remove the role automation" in caught.value.message
    commit(device, PLATFORM.carry_over(device.running(), config, ["system aaa role"]))
    assert "automation" in dig(box.applied, "system", "aaa", "role")


def test_the_factory_account_is_managed_only_while_the_intent_lists_it(box, connect):
    device, users = connect(), switch().management.users
    listed = with_management(switch(), users=(*users, g.User("cumulus", password="login-v2")))
    assert "cumulus" in PLATFORM.diff(PLATFORM.render(switch()), PLATFORM.render(listed)).text
    for gsc in (listed, switch()):
        install(device, resolved(gsc))
        assert accounts(box)["cumulus"]["hashed-password"] == VALUES["login-v2"]


def test_a_backup_brings_back_a_hash_that_the_switch_hides(box, connect):
    device = connect()
    backup = device.running()
    assert "planted" not in backup["startup.yaml"]
    install(device, resolved(with_management(switch(), users=(g.User("ops", password="login-v2"),))))
    assert PLATFORM.secret_values(device.running()) != PLATFORM.secret_values(backup)
    with failing("rejected", "sw1") as caught:
        commit(device, backup)
    assert "login-v1 was given no value" in caught.value.message
    install(device, secrets.resolve(backup, VALUES.__getitem__))
    assert accounts(box)["ops"]["hashed-password"] == VALUES["login-v1"]
    assert PLATFORM.secret_values(device.running()) == PLATFORM.secret_values(backup)


def test_unmanaged_secrets_and_accounts_stay_as_they_are(box, connect):
    theirs = {"ldap": {"secret": "$nvsec$abc"}, "user": {"legacy": {"hashed-password": "$6$planted$Legacy"}}}
    box.applied = patched(box.applied, {"system": {"aaa": theirs}})
    device, unmanaged = connect(), ["system aaa ldap", "system aaa user legacy"]
    commit(device, PLATFORM.carry_over(device.running(), changed(box), unmanaged))
    assert box.applied["system"]["aaa"]["ldap"] == theirs["ldap"]
    assert accounts(box)["legacy"] == theirs["user"]["legacy"]
    assert PLATFORM.canonical(device.running(), unmanaged) == PLATFORM.canonical(changed(box), unmanaged)


def test_nothing_is_saved_before_it_is_confirmed_though_auto_save_was_on(box, connect):
    assert dig(box.applied, "system", "config", "auto-save", "state") == "enabled"
    device = connect()
    commit(device, changed(box))
    assert "netwright-contract" in str(box.applied)
    assert "netwright-contract" not in str(box.saved)


@pytest.mark.parametrize(("runs", "told"), [("5.14.0", "the config is for 5.15"), ("5.9.2", "5.11 to 5.18")])
def test_another_release_is_refused_before_anything_is_written(box, connect, runs, told):
    box.release = runs
    device = connect()
    for attempt in (device.compare, lambda config: commit(device, config)):
        with failing("unsupported", "sw1") as caught:
            attempt(box.config)
        assert f"it runs Cumulus Linux {runs}" in caught.value.message
        assert told in caught.value.message
    assert writes(box) == []
    assert (device.identity().release, bool(device.identity().caution)) == (runs, runs == "5.9.2")


def test_a_commit_whose_reply_is_lost_is_followed_to_its_end(box, connect):
    box.faults["state-controls"] = "cut"
    commit(connect(), changed(box))
    assert connect().pending().name == "change"


@pytest.mark.parametrize("settle", ["confirm", "revert"])
def test_a_new_process_settles_a_commit_that_was_still_being_applied(box, connect, settle):
    class Crash(BaseException):
        pass

    def crash(*_):
        raise Crash

    device = connect()
    device._stop_auto_save()
    device._at_rest = crash
    with pytest.raises(Crash):
        commit(device, changed(box))
    recovery = connect()
    assert recovery.pending().name == "change"
    getattr(recovery, settle)("change", lease=2)
    assert recovery.pending() is None
    assert ("netwright-contract" in str(box.applied)) == (settle == "confirm")


def test_the_time_that_is_left_counts_down_by_the_switchs_clock(box, connect):
    commit(connect(), changed(box))
    box.wait(LONG - 100)
    assert 0 < connect().pending().seconds_left <= 100


def test_a_timer_that_fires_during_the_confirmation_is_reported(box, connect):
    device = connect()
    commit(device, changed(box))
    box.before["confirm_yes"] = lambda: box.wait(LONG)
    with failing("no-pending-commit", "sw1"):
        device.confirm("change", lease=1)


@pytest.mark.parametrize("state", ["invalid", "ignore_fail"])
def test_an_apply_that_fails_is_given_up_with_its_reason(box, connect, state):
    device = connect()
    install(device, box.config)
    box.ends_in = state
    with failing("rejected", "sw1") as caught:
        commit(device, changed(box))
    assert "Unable to reload switchd" in caught.value.message
    assert (device.pending(), box.leftovers()) == (None, [])


def test_a_switch_that_starts_no_timer_is_not_trusted(box, connect):
    box.has_timer = False
    with failing("bad-reply", "sw1") as caught:
        commit(connect(), changed(box))
    assert "no revert timer" in caught.value.message


def test_a_config_that_the_switch_holds_otherwise_is_never_applied(box, connect):
    device = connect()
    install(device, box.config)
    box.respell = lambda tree: patched(tree, {"system": {"cli": {"inactive-timeout": 60}}})
    with failing("rejected", "sw1") as caught:
        commit(device, changed(box))
    assert '`unmanaged`: ["system cli inactive-timeout 60"]' in caught.value.message
    assert "netwright-contract" not in str(box.applied)


def test_an_empty_config_is_a_bad_reply(box, connect):
    device = connect()
    box.saved = {}
    with failing("bad-reply", "sw1"):
        device.startup()


def test_no_secret_reaches_a_diff_an_error_or_a_log(box, connect, caplog):
    caplog.set_level(logging.DEBUG)
    device, rotated = connect(), with_passwords_rotated(switch())
    rotated = with_management(rotated, snmp=replace(rotated.management.snmp, community="radius-v1"))
    shown = device.compare(resolved(rotated))
    assert shown.count("password <secret>") == 4
    assert "readonly-community" in shown
    with failing("rejected", "sw1") as caught:
        commit(device, resolved(with_snippet(rotated, "router: {bgp: {bogus: 1}}")))
    assert "router bgp bogus: unknown key" in caught.value.message
    told = shown + "".join(traceback.format_exception(caught.value)) + caplog.text
    assert "planted" not in told
    assert not any(scrambled(value) in told for value in VALUES.values())
    assert not box.leftovers()
