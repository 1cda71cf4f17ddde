"""Each way that reaching a switch can fail has its own error, and none leaves a secret or a lock behind."""

import dataclasses
import logging
import socket
import traceback
from pathlib import Path

import paramiko
import pytest

from netwright_vendors.api import registry
from netwright_vendors.api.device import Endpoint
from tests.vendors import samples
from tests.vendors.contract.suite import LONG, Rig, adding, failing
from tests.vendors.frr.samples import with_passwords_rotated
from tests.vendors.standins import junos, servers
from tests.vendors.standins.box import SERIAL, scrambled
from tests.vendors.standins.fixtures import only
from tests.vendors.standins.servers import HOST, PASSWORD, USER

every = only("eos", "junos", "nxos", "cumulus")
of_text = only("eos", "junos", "nxos")  # tests/vendors/cumulus has the like of these for a tree
over_https = only("eos", "nxos", "cumulus")
READ = {
    "eos": "show running-config",
    "junos": "get-configuration",
    "nxos": "show running-config",
    "cumulus": "rev=applied",
}
APPLY = {
    "eos": "commit timer",
    "junos": "commit-configuration",
    "nxos": "commit-timeout",
    "cumulus": "state-controls",
}


def rig_of(box):
    return Rig(box.platform, box.endpoint(), box.config)


def commit(device, config, name="change"):
    device.commit(config, name=name, revert_in=LONG, lease=1)


@every
def test_identity_has_the_serial(box, connect):
    assert connect().identity().serial == SERIAL


@every
def test_wrong_credentials(box, connect):
    with failing("credentials", "sw1") as caught:
        connect(password="planted-Wrong-1")
    assert "planted" not in caught.value.message


@every
def test_a_refused_connection(box, connect):
    with socket.socket() as closed, failing("refused", "sw1"):
        closed.bind((HOST, 0))
        connect(port=closed.getsockname()[1])


@every
def test_a_switch_that_never_greets(box, connect):
    with socket.create_server((HOST, 0)) as mute, failing("timeout", "sw1"):
        connect(port=mute.getsockname()[1], timeout=0.3)


@every
def test_a_reply_that_never_comes(box, connect):
    device = connect(timeout=2)
    box.faults[READ[box.platform]] = "silent"
    with failing("timeout", "sw1"):
        device.running()


@every
@pytest.mark.parametrize("fault", ["empty", "cut"])
def test_a_broken_reply(box, connect, fault):
    device = connect()
    box.faults[READ[box.platform]] = fault
    with failing("bad-reply", "sw1"):
        device.running()


@of_text
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_whole_reply_that_holds_part_of_a_config(box, connect, kept):
    device = connect()
    box.running = box.running[: int(len(box.running) * kept)]
    with failing("bad-reply", "sw1"):
        device.running()


@of_text
def test_a_commit_whose_reply_is_lost_fails_and_is_found_by_name(box, connect):
    rig = rig_of(box)
    box.faults[APPLY[box.platform]] = "cut"
    with failing("bad-reply", "sw1"):
        commit(connect(), rig.changed)
    recovery = connect()
    assert recovery.pending().name == "change"
    recovery.revert("change", lease=2)
    assert rig.runs(rig.base)
    assert not box.leftovers()


@every
def test_an_empty_or_unresolved_config_is_never_sent(box, connect):
    device = connect()
    [file] = box.config
    for config in ({}, {file: "\n"}, samples.render(samples.switch(box.platform))):
        with failing("rejected", "sw1"):
            commit(device, config)
    assert not any(APPLY[box.platform] in command for command in box.commands)


@every
def test_a_name_cannot_add_to_a_command(box, connect):
    with failing("rejected", "sw1"):
        commit(connect(), box.config, name="a b")


@over_https
def test_a_certificate_must_be_the_recorded_one(box, connect, tmp_path):
    servers.certificate(tmp_path / "other.pem")
    for ca_file in ("", tmp_path / "other.pem", tmp_path / "missing.pem", tmp_path / "other.key"):
        with failing("certificate", "sw1"):
            connect(ca_file=str(ca_file))
    assert box.logins == []
    assert connect(ca_file="", verify=False).identity()


@over_https
def test_a_certificate_from_an_authority_must_name_the_switch(box, connect, tmp_path):
    authority = servers.certificate(tmp_path / "ca.pem", authority=True)
    servers.certificate(tmp_path / "named.pem", named=True, issuer=authority)
    servers.certificate(tmp_path / "nameless.pem", issuer=authority)
    box.servers[0].present(tmp_path / "named.pem")
    device = connect(ca_file=str(tmp_path / "ca.pem"))
    assert device.identity()
    box.servers[0].present(tmp_path / "nameless.pem")
    with failing("certificate", "sw1"):
        device.identity()


@over_https
def test_proxy_variables_are_ignored(box, connect, monkeypatch):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        monkeypatch.setenv("https_proxy", f"http://{HOST}:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert connect().identity()


@only("junos", "nxos")
@pytest.mark.parametrize("known", [True, False])
def test_a_changed_or_unknown_host_key(box, connect, known):
    known_hosts = Path(box.endpoint().known_hosts)
    if known:
        box.servers[-1].key = paramiko.ECDSAKey.generate()
    else:
        known_hosts.write_text("")
    with failing("host-key", "sw1"):
        commit(connect(), rig_of(box).changed)
    assert not box.leftovers()


@every
def test_everything_goes_through_the_jump_host(box, connect, tmp_path):
    ports = [server.port for server in box.servers]
    bastion = servers.Ssh(leads_to=ports)
    try:
        (tmp_path / "jumps").write_text(bastion.known_host())
        jump = Endpoint("bastion", HOST, USER, bastion.port, PASSWORD, known_hosts=str(tmp_path / "jumps"))
        device = connect(jump=jump)
        commit(device, rig_of(box).changed)
        assert device.pending().name == "change"
        assert set(bastion.forwarded) == set(ports)

        with failing("credentials", "sw1") as caught:
            connect(jump=dataclasses.replace(jump, password="wrong"))
        assert "bastion" in caught.value.message
        bastion.leads_to = ()
        with failing("refused", "sw1"):
            connect(jump=jump)
    finally:
        bastion.stop()


@of_text
def test_no_secret_reaches_a_diff_an_error_or_a_log(box, connect, caplog):
    caplog.set_level(logging.DEBUG)
    device = connect()
    rotated = samples.resolved(with_passwords_rotated(samples.switch(box.platform)))
    rotated = samples.edited(rotated, samples.SECRETS["snmp-v1"], "planted-Community")
    shown = device.compare(rotated)
    assert "<secret>" in shown

    [file] = rotated
    bad = f"bogus {samples.SECRETS['bgp-v2']}" + (";\n" if box.platform == "junos" else "\n")
    with failing("rejected", "sw1") as caught:
        commit(device, adding(rotated, file, bad))
    assert "bogus <secret>" in caught.value.message
    assert caught.value.__context__ is None

    told = shown + "".join(traceback.format_exception(caught.value)) + caplog.text
    assert "planted" not in told
    assert not any(scrambled(value) in told for value in samples.SECRETS.values())
    assert not box.leftovers()


@of_text
def test_a_restore_brings_back_secrets_that_were_never_managed(box, connect):
    platform = registry.platform(box.platform)
    [file] = box.config
    theirs = {
        "eos": "username legacy secret sha512 $6$planted$Legacy\n",
        "nxos": "username legacy password 5 $5$planted$Legacy role network-admin\n",
        "junos": 'access {\n    radius-server {\n        192.0.2.7 secret "$9$plantedLegacy";\n    }\n}\n',
    }
    box.running = adding({file: box.running}, file, theirs[box.platform])[file]
    device = connect()
    backup = device.running()
    for n, config in enumerate((box.config, backup)):
        commit(device, config, f"step-{n}")
        device.confirm(f"step-{n}", lease=1)
        assert ("Legacy" in box.running) == (config is backup)
    assert platform.secret_values(device.running()) == platform.secret_values(backup)
    assert junos.ROOT_PASSWORD in box.running or box.platform != "junos"
