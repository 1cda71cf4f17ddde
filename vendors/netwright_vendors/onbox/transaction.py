"""Timed commits on the switch: one lock, one pending commit, one timer, and a fence against old leases."""

from __future__ import annotations

import abc
import contextlib
import fcntl
import json
import os
import syslog
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from netwright_vendors.onbox.system import Failure, detach, read_json, write

STATE = Path("/run/netwright")  # gone after a reboot, which also drops an unconfirmed config
_PENDING = STATE / "pending.json"
_PREVIOUS = STATE / "previous.json"
_RESTORE_ATTEMPTS = 12
_RESTORE_PAUSE = 5


class Configurable(abc.ABC):
    home: Path  # where what must outlast a reboot is kept

    @abc.abstractmethod
    def running(self) -> dict[str, str]: ...

    @abc.abstractmethod
    def replace(self, running: Mapping[str, str] | None, config: Mapping[str, str]) -> None:
        """Raises unless the switch now runs `config`. With no `running`, does all that it can first."""

    @abc.abstractmethod
    def save(self, program: str) -> None: ...

    def boot(self) -> None:
        """For a switch whose own software does not start from what `save` wrote."""
        return

    def vet(self, running: Mapping[str, str], config: Mapping[str, str]) -> None:
        """Refuses a config that the switch cannot take. It writes nothing, so comparing calls it too."""
        return

    def prepare(self, running: Mapping[str, str], config: Mapping[str, str], program: str) -> None:
        """Is called after `vet`, and before a commit changes anything."""
        return

    def release(self) -> None:
        """Removes what `prepare` made, once a commit has been kept, undone or given up."""
        return


class Transactions:
    """`lock_timeout` is in seconds. A write with a lease of None is not fenced."""

    def __init__(self, switch: Configurable, program: str, lock_timeout: float) -> None:
        self._switch = switch
        self._program = program
        self._lock_timeout = lock_timeout

    def running(self) -> dict[str, str]:
        """Lets a write in progress finish, but a lock that is stuck does not make the switch unreadable."""
        with contextlib.ExitStack() as stack:
            if STATE.exists():
                with contextlib.suppress(Failure):
                    stack.enter_context(_lock(self._lock_timeout / 2, fcntl.LOCK_SH))
            return self._switch.running()

    def pending(self) -> dict[str, Any] | None:
        record = read_json(_PENDING)
        if record and _seconds_left(record) == 0:
            # Do the timer's work, in case it was killed.
            with contextlib.suppress(Failure), self._writing(None):
                pass
            record = read_json(_PENDING)
        return {"name": record["name"], "seconds_left": _seconds_left(record)} if record else None

    def commit(self, config: dict[str, str], name: str, revert_in: int | None, lease: int | None) -> None:
        with self._writing(lease) as other:
            _refuse_if(other)
            backup = self._switch.running()
            record = self._begin(backup, config, name, revert_in)
            try:
                self._switch.replace(backup, config)
            except Failure as failure:
                try:
                    self._restore(record)
                except Failure as second:
                    outcome = f"restoring the old config failed too, and will be tried again: {second.detail}"
                    raise Failure(failure.kind, f"{failure.detail}; {outcome}") from None
                raise Failure(failure.kind, f"{failure.detail}; the old config is back") from None
            write(_PENDING, json.dumps({**record, "whole": True}))
            if revert_in is None:
                self._keep()

    def confirm(self, name: str | None, lease: int | None) -> None:
        with self._writing(lease) as record:
            if not _named(record, name).get("whole"):
                raise Failure("rejected", "the pending commit was cut short, and can only be reverted")
            self._keep()

    def revert(self, name: str | None, lease: int | None) -> None:
        with self._writing(lease) as record:
            self._restore(_named(record, name))

    def previous(self) -> dict[str, str] | None:
        """What the switch ran before the last commit, if that one was kept."""
        record = read_json(_PREVIOUS)
        return dict(record["backup"]) if record else None

    def save(self, lease: int | None) -> None:
        with self._writing(lease) as record:
            _refuse_if(record)
            self._switch.save(self._program)

    def load(self, config: Mapping[str, str]) -> None:
        """For a switch that is starting, and has no config worth going back to."""
        with self._writing(None) as record:
            _refuse_if(record)
            self._switch.replace(None, config)

    def boot(self) -> None:
        """Puts the saved config in place of whatever runs, a pending commit included."""
        with _lock(self._lock_timeout):
            _PENDING.unlink(missing_ok=True)
            self._switch.boot()

    def highest_lease(self) -> int:
        return int(read_json(self._switch.home / "lease") or 0)

    @contextlib.contextmanager
    def _writing(self, lease: int | None) -> Iterator[dict[str, Any] | None]:
        """Yields the pending commit, after undoing one whose time is up."""
        with _lock(self._lock_timeout):
            if lease is not None:
                self._fence(lease)
            record = read_json(_PENDING)
            if record and _seconds_left(record) == 0:
                self._restore(record)
                record = None
            yield record

    def _fence(self, lease: int) -> None:
        path = self._switch.home / "lease"
        highest = self.highest_lease()
        if lease < highest:
            raise Failure(
                "stale-lease", f"lease {lease} is older than {highest}, which it has noted in {path}"
            )
        if lease > highest:
            write(path, str(lease))

    def _begin(
        self, backup: dict[str, str], config: dict[str, str], name: str, revert_in: int | None
    ) -> dict[str, Any]:
        # Otherwise a rollback that comes after this commit has failed or expired would undo the one before.
        _PREVIOUS.unlink(missing_ok=True)
        try:
            self._switch.vet(backup, config)
            self._switch.prepare(backup, config, self._program)
            # Even a commit without a timer has one while it is applied, in case this process dies.
            deadline = time.monotonic() + (revert_in or 0)
            record = {"name": name, "id": os.urandom(8).hex(), "deadline": deadline, "backup": backup}
            write(_PENDING, json.dumps(record))
            self._start_timer(record)
        except Exception:
            self._end()
            raise
        return record

    def _restore(self, record: dict[str, Any]) -> None:
        # From here on nobody can confirm it, and the timer takes over if this fails.
        with contextlib.suppress(OSError):
            write(_PENDING, json.dumps({**record, "deadline": 0, "whole": False}))
        self._switch.replace(None, record["backup"])
        self._end()

    def _keep(self) -> None:
        _PENDING.replace(_PREVIOUS)
        self._end()

    def _end(self) -> None:
        """Every commit ends here. Its outcome is settled, so a failure to tidy up is not reported."""
        _PENDING.unlink(missing_ok=True)
        with contextlib.suppress(Failure, OSError):
            self._switch.release()

    def _start_timer(self, record: dict[str, Any]) -> None:
        if not detach(lambda: self._run_timer(record["id"])):
            raise Failure("rejected", "the revert timer could not be started, so nothing was changed")

    def _run_timer(self, commit: str) -> None:
        attempts = 0
        while (record := read_json(_PENDING)) and record["id"] == commit:
            if left := _seconds_left(record):
                time.sleep(min(left, 1))
                continue
            with _lock(float("inf")):
                record = read_json(_PENDING)
                if not record or record["id"] != commit:
                    return
                try:
                    self._restore(record)
                    syslog.syslog(f"netwright: commit {record['name']} was not confirmed, and is undone")
                    return
                except Exception as error:
                    # The message of an unexpected one could quote the config.
                    cause = error if isinstance(error, (Failure, OSError)) else type(error).__name__
                    syslog.syslog(syslog.LOG_ERR, f"netwright: undoing {record['name']} failed: {cause}")
                attempts += 1
                if attempts == _RESTORE_ATTEMPTS:
                    # Give up, since a commit that stays pending would block the one that repairs the switch.
                    self._end()
            time.sleep(_RESTORE_PAUSE)


@contextlib.contextmanager
def _lock(lock_timeout: float, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """The kernel releases it when its holder dies, so it is never left behind."""
    STATE.mkdir(mode=0o700, exist_ok=True)
    deadline = time.monotonic() + lock_timeout
    with (STATE / "lock").open("a") as file:
        while True:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise Failure("locked", f"another process holds {file.name}") from None
                time.sleep(0.05)
        yield


def _seconds_left(record: Mapping[str, Any]) -> float:
    return max(0.0, float(record["deadline"]) - time.monotonic())


def _refuse_if(record: Mapping[str, Any] | None) -> None:
    if record:
        raise Failure(
            "locked", f"the commit {record['name']} is pending for {_seconds_left(record):.0f} s more"
        )


def _named(record: dict[str, Any] | None, name: str | None) -> dict[str, Any]:
    if not record or name not in (None, record["name"]):
        raise Failure(
            "no-pending-commit", f"no commit called {name} is pending" if name else "no commit is pending"
        )
    return record
