"""Processes that stay on the switch to do what its own software leaves undone.

Each has a parent that starts it again when it dies. It holds a lock while it works, so that anyone can tell.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import syslog
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from netwright_vendors.onbox.system import Failure, detach, write
from netwright_vendors.onbox.transaction import STATE

Steps = Callable[[], Iterator[None]]
"""The work, which yields once it has taken effect, and every few seconds from then on."""

_START_SECONDS = 120
_RESTART_SECONDS = 1


class Follower(NamedTuple):
    name: str
    job: str  # completes "the process that"
    overlap: float = 0  # seconds for which one that has been replaced goes on

    def start(self, steps: Steps) -> None:
        """Replaces any earlier process, and returns when the new one is at work."""
        # The process holds this file's lock, and leaves in it the reason for which it died.
        mark = STATE / f"{self.name}.{os.urandom(8).hex()}"
        write(STATE / self.name, mark.name)
        mark.touch()
        deadline = time.monotonic() + (_START_SECONDS if detach(lambda: self._keep(mark, steps)) else 0)
        while not _is_locked(mark):
            if (reason := mark.read_text()) or time.monotonic() > deadline:
                raise Failure("rejected", f"the process that {self.job} did not start. {reason}".strip())
            time.sleep(0.05)

    def stop(self) -> bool:
        """Tells the process to end. False if none was started."""
        started = self._current() is not None
        (STATE / self.name).unlink(missing_ok=True)
        return started

    def has_died(self) -> bool:
        mark = self._current()
        return mark is not None and not _is_locked(mark)

    def _current(self) -> Path | None:
        with contextlib.suppress(FileNotFoundError):
            return STATE / (STATE / self.name).read_text()
        return None

    def _keep(self, mark: Path, steps: Steps) -> None:
        while self._current() == mark:
            with contextlib.suppress(OSError):  # there may be no memory for a process just now
                if not (child := os.fork()):
                    try:
                        self._work(mark, steps)
                    finally:
                        os._exit(0)
                os.waitpid(child, 0)
            if self._current() == mark:
                message = f"netwright: the process that {self.job} died, and is started again."
                syslog.syslog(syslog.LOG_ERR, f"{message} {mark.read_text()}")
                time.sleep(_RESTART_SECONDS)
        mark.unlink()

    def _work(self, mark: Path, steps: Steps) -> None:
        with mark.open("w") as file:
            end = float("inf")
            try:
                for _ in steps():
                    fcntl.flock(file, fcntl.LOCK_EX)
                    if self._current() != mark:
                        end = min(end, time.monotonic() + self.overlap)
                    if time.monotonic() >= end:
                        return
            except Exception as error:
                file.write(f"{type(error).__name__}: {error}")


def _is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False
