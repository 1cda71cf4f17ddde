"""Replacing a switch's hardware: the new serial and host key go on the record."""

import dataclasses
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from netwright_compiler.base.errors import BadInput, NetwrightError
from netwright_compiler.gsc import Gsc
from netwright_controller.inventory import hostkeys, open_inventory, select
from netwright_controller.inventory.events import Replaced, check_serial, recorded_serials, stream_of
from netwright_controller.rollout import hardware_awaited
from netwright_controller.services.trust import records_of
from netwright_controller.store import Actor
from netwright_controller.workspace import Workspace
from netwright_vendors.api import registry
from netwright_vendors.api.device import Endpoint, Identity


def replace_switch(
    workspace: Workspace,
    target: str,
    switch: str,
    actor: Actor,
    *,
    serial: str = "",
    fingerprints: Sequence[str] = (),
    reason: str = "",
) -> Replaced:
    """The new switch must answer at the old one's address. It is read, and not written to."""
    inventory = open_inventory(workspace.root, target)
    head = workspace.changes.latest()
    name, *more = select(head.model, [switch])
    if more:
        raise BadInput("usage", f"`{switch}` names {len(more) + 1} switches", help="replace one at a time")
    if serial:
        check_serial(serial)
    gsc = hardware_awaited(workspace.store, target, name) or head.gscs[name]
    serials = {n: each.serial for n, each in head.gscs.items()} | recorded_serials(workspace.store, target)

    shown = hostkeys.presented_by(records_of(inventory, name, gsc.platform))
    old = [key for record, _ in shown for key in record.recorded()]
    if lacking := hostkeys.missing_fingerprints(shown, fingerprints):
        raise _refusal(name, f"it does not show {lacking}")
    endpoint = inventory.endpoint(name)
    unproved = [
        key.fingerprint
        for _, key in shown
        if key not in old and not any(map(key.has_fingerprint, fingerprints))
    ]
    if endpoint.password and old and unproved:
        raise NetwrightError(
            "fingerprint-needed",
            f"{name} shows {unproved[0]}, which is not on record, so it was not sent the password",
            help="compare that with the new switch's console, and give it with --fingerprint",
        )
    serial = _new_serial(gsc, _identify(gsc, endpoint, shown), serial, serials)
    if serial.upper() == serials[name].upper() and all(key in old for _, key in shown):
        raise NetwrightError(
            "not-replaced",
            f"{name} has the serial and the host key that are on record",
            help="connect the new switch in its place first",
        )

    new_keys, old_keys = tuple(p.fingerprint for _, p in shown), tuple(p.fingerprint for p in old)
    happened = Replaced(target, name, serial, new_keys, serials[name], old_keys, reason)
    # The event comes first, so that no key is ever trusted that the log does not explain.
    workspace.store.add(stream_of(target), happened, actor)
    for record, key in shown:
        record.record(key)
    return happened


def _identify(gsc: Gsc, endpoint: Endpoint, shown: hostkeys.Presented) -> Identity:
    """Logs in, trusting the new keys for this one connection."""
    with tempfile.TemporaryDirectory() as folder:
        for record, key in shown:
            file = Path(folder, key.kind)
            dataclasses.replace(record, file=file).record(key)
            if isinstance(record, hostkeys.CertificateFile):
                endpoint = dataclasses.replace(endpoint, ca_file=str(file))
            else:
                endpoint = dataclasses.replace(endpoint, known_hosts=str(file))
        with closing(registry.platform(gsc.platform).connect(endpoint)) as device:
            return device.identity()


def _new_serial(gsc: Gsc, found: Identity, given: str, serials: dict[str, str]) -> str:
    if found.platform != gsc.platform:
        raise _refusal(gsc.name, f"it runs {found.platform}, not {gsc.platform}")
    hostname = found.hostname.lower().partition(".")[0]
    proved = bool(given and found.serial)
    if proved and given.upper() != found.serial.upper():
        raise _refusal(gsc.name, f"it has the serial {found.serial}, not {given}")
    if hostname != gsc.name and (hostname in serials or not proved):
        raise _refusal(gsc.name, f"it calls itself {found.hostname or 'nothing'}")
    serial = found.serial or given
    for other, known in serials.items():
        if serial and other != gsc.name and known.upper() == serial.upper():
            raise _refusal(gsc.name, f"the serial {serial} is that of {other}")
    return serial


def _refusal(switch: str, cause: str) -> NetwrightError:
    return NetwrightError(
        "wrong-switch",
        f"{switch}: the switch that answered is not taken for its replacement: {cause}",
        help="check the address in the inventory, and load the config from `netwright bootstrap` first",
    )
