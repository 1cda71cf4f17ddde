"""The checks. Each starts from a switch that runs the rig's `base`, and the caller restores that afterwards.

A check raises `BreachError` or `DeviceError` when it fails. Its name is the sentence that a report shows.
"""

import contextlib
from collections.abc import Callable, Iterator

from netwright_vendors.api import registry
from netwright_vendors.api.device import Device, DeviceError, Failure
from netwright_vendors.contract.rig import LONG, PREFIX, BreachError, Rig

_SETTLING = 180  # seconds by which a switch may be late in undoing a commit
# The getters of `TenantDevice`, each with the feature that a health check needs it for.
_TENANT_GETTERS = {"vrf_sessions": "tenants", "vrf_routes": "tenants", "tunnels": "tenants", "bonds": "bonds"}

Check = Callable[[Rig, Device], None]


class NotRunError(Exception):
    """The check cannot be made on this rig."""


def it_says_who_it_is(rig: Rig, device: Device) -> None:
    found = device.identity()
    _expect(found.platform == rig.platform, f"it says that it runs {found.platform}")
    _expect(found.hostname == (rig.hostname or rig.endpoint.switch), f"it calls itself {found.hostname}")


def its_config_reads_the_same_twice(rig: Rig, device: Device) -> None:
    rig.require_same(device.running(), device.running(), "two readings differ")


def its_getters_answer(rig: Rig, device: Device) -> None:
    lacking = []
    features = registry.platform(rig.platform).capabilities.features
    needed = [name for name, feature in _TENANT_GETTERS.items() if feature in features]
    for name in ("sessions", "routes", "ports", "lldp", *needed):
        if not hasattr(device, name):
            lacking.append(f"{name} (the driver has no such getter)")
            continue
        try:
            getattr(device, name)()
        except DeviceError as error:
            if error.failure != "unsupported":
                raise
            lacking.append(f"{name} ({error.message})")
    if lacking:
        raise NotRunError(f"it does not report its {', '.join(lacking)}; the others answer")


def a_diff_changes_nothing(rig: Rig, device: Device) -> None:
    _expect(device.compare(rig.changed), "its diff to another config is empty")
    _expect_untouched(rig, device, "after a diff")


def a_revert_undoes_a_commit_at_once(rig: Rig, device: Device) -> None:
    with rig.connect() as first:
        rig.commit(first, rig.changed, "undone")
    rig.require_running(rig.changed, "after a commit")
    rig.revert(device, "undone")
    _expect_untouched(rig, device, "after a revert")
    with _refused(rig, "no-pending-commit", "a second revert"):
        rig.revert(device, "undone")
    rig.require_running(rig.base, "after a second revert")


def a_replace_adds_and_removes(rig: Rig, device: Device) -> None:
    _expect(rig.version(rig.changed) != rig.version(rig.base), "the edit does not alter the switch's version")
    for name, config in (("add", rig.changed), ("remove", rig.base)):
        rig.commit(device, config, name)
        rig.confirm(device, name)
        rig.require_running(config, f"after the commit that was to {name} a line")
        _expect(not (diff := device.compare(config)), f"its diff to what it runs is not empty:\n{diff}")
    _expect(not rig.leftovers(), "a candidate or a lock is left")


def the_timer_undoes_a_commit_with_nobody_connected(rig: Rig, device: Device) -> None:
    with rig.connect() as first:
        rig.commit(first, rig.changed, "expires", rig.shortest_timer)
    if rig.patient:
        rig.require_running(rig.changed, "after a commit")
    rig.wait(rig.shortest_timer)
    # A connection that has idled for a minute may have been dropped.
    with rig.connect() as later:
        for _ in range(_SETTLING):
            if later.pending() is None:
                break
            rig.wait(1)
        _expect(later.pending() is None, "the timer has not fired")
        rig.require_running(rig.base, "after the timer")
        with _refused(rig, "no-pending-commit", "confirming after the timer"):
            rig.confirm(later, "expires")
        rig.commit(later, rig.changed, "after")
        _expect_pending(later, "after")


def a_new_process_confirms(rig: Rig, device: Device) -> None:
    if not rig.endpoint.host:
        raise NotRunError("the switch has no address for another process to dial")
    with rig.connect() as first:
        rig.commit(first, rig.changed, "kept")
    _expect_pending(device, "kept")
    rig.confirm_from_a_new_process("kept")
    _expect(device.pending() is None, "the commit is still pending")
    rig.require_running(rig.changed, "after confirming")


def a_confirmed_commit_outlasts_its_timer(rig: Rig, device: Device) -> None:
    """Only this shows a confirmation that the switch has ignored."""
    if not rig.patient:
        raise NotRunError("the timer may not be waited out")
    with rig.connect() as first:
        rig.commit(first, rig.changed, "lasts", rig.shortest_timer)
    rig.confirm(device, "lasts")
    rig.wait(min(4 * rig.shortest_timer, rig.shortest_timer + _SETTLING))
    rig.require_running(rig.changed, "once the timer of a confirmed commit would have fired")


def only_saving_changes_the_startup_config(rig: Rig, device: Device) -> None:
    rig.commit(device, rig.changed, "saved")
    with _refused(rig, "locked", "saving under a pending commit"):
        device.save(lease=rig.lease)
    rig.confirm(device, "saved")
    if not registry.profile(rig.platform).saves_on_commit:
        rig.require_same(rig.base, device.startup(), "a commit changed the startup config")
    device.save(lease=rig.lease)
    rig.require_same(rig.changed, device.startup(), "after saving, the startup config is another")


def a_rejected_line_leaves_nothing(rig: Rig, device: Device) -> None:
    with _refused(rig, "rejected", "a config with a bad line"):
        rig.commit(device, rig.rejected, "rejected")
    _expect_untouched(rig, device, "after a rejected line")
    with rig.connect() as second:
        rig.commit(second, rig.changed, "next")
    rig.require_running(rig.changed, "after the next commit")


def a_pending_commit_keeps_others_out(rig: Rig, device: Device) -> None:
    rig.commit(device, rig.changed, "first")
    with rig.connect() as rival:
        with _refused(rig, "locked", "a second commit"):
            rig.commit(rival, rig.base, "second")
        for settle in (rig.confirm, rig.revert):
            with _refused(rig, "no-pending-commit", "settling a commit by another name"):
                settle(rival, "second")
        _expect(rival.compare(rig.base), "its diff to the config from before is empty")
    _expect_pending(device, "first")
    rig.require_running(rig.changed, "after a rival's attempts")


def someone_elses_lock_is_never_taken(rig: Rig, device: Device) -> None:
    if not rig.someone_elses_lock:
        raise NotRunError("nobody else can be made to hold a lock on this switch")
    with rig.someone_elses_lock(), rig.connect() as second, _refused(rig, "locked", "a commit under a lock"):
        rig.commit(second, rig.changed, "locked")
    rig.require_running(rig.base, "after a commit under a lock")
    _expect(not rig.leftovers(), "a candidate or a lock is left")


READING: tuple[Check, ...] = (
    it_says_who_it_is,
    its_config_reads_the_same_twice,
    its_getters_answer,
    a_diff_changes_nothing,
)
WRITING: tuple[Check, ...] = (
    a_revert_undoes_a_commit_at_once,
    a_replace_adds_and_removes,
    the_timer_undoes_a_commit_with_nobody_connected,
    a_new_process_confirms,
    a_confirmed_commit_outlasts_its_timer,
    only_saving_changes_the_startup_config,
    a_rejected_line_leaves_nothing,
    a_pending_commit_keeps_others_out,
    someone_elses_lock_is_never_taken,
)


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise BreachError(otherwise)


def _expect_untouched(rig: Rig, device: Device, when: str) -> None:
    if registry.platform(rig.platform).capabilities.commit_timer:
        _expect(device.pending() is None, f"{when}, a commit is pending")
    rig.require_running(rig.base, when)
    _expect(not rig.leftovers(), f"{when}, a candidate or a lock is left")


def _expect_pending(device: Device, name: str) -> None:
    pending = device.pending()
    if pending is None or pending.name != PREFIX + name:
        raise BreachError(f"the commit {PREFIX}{name} is not the one that is pending")
    _expect(0 < pending.seconds_left <= LONG, f"{pending.seconds_left:.0f} s are left of a {LONG} s timer")


@contextlib.contextmanager
def _refused(rig: Rig, failure: Failure, what: str) -> Iterator[None]:
    try:
        yield
    except DeviceError as error:
        _expect(error.failure == failure, f"{what} gave {error.failure} for {failure}: {error.message}")
        _expect(error.message.startswith(f"{rig.endpoint.switch}: "), "its error does not name the switch")
    else:
        raise BreachError(f"{what} was not refused")
