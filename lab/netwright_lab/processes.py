"""Runs the programs that a lab is made of."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from netwright_lab.errors import LabError

# An ordinary user's PATH lacks sbin, and may name folders that a switch cannot see.
SYSTEM_PATH = "/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib/frr"
ENVIRONMENT = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8", "HOME": "/run/home"}
TIMEOUT = 180.0

Completed = subprocess.CompletedProcess[str]
Item = TypeVar("Item")
Result = TypeVar("Result")


def system_program(name: str) -> str | None:
    return shutil.which(name, path=SYSTEM_PATH)


def run(
    argv: Sequence[str],
    *,
    stdin: str = "",
    timeout: float = TIMEOUT,
    check: bool = True,
    environment: Mapping[str, str] | None = None,
    what: str = "",
) -> Completed:
    what = what or shlex.join(argv)
    try:
        done = execute(argv, stdin, timeout, environment)
    except subprocess.TimeoutExpired:
        raise LabError("lab-timeout", f"{what} did not end within {timeout:g} s") from None
    if check and done.returncode:
        output = (done.stderr.strip() or done.stdout.strip())[-2000:]
        raise LabError("lab-command", f"{what} failed with status {done.returncode}: {output}")
    return done


def execute(
    argv: Sequence[str], stdin: str, timeout: float, environment: Mapping[str, str] | None
) -> Completed:
    with subprocess.Popen(
        argv,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except BaseException:
            # nsenter forks, so the command itself is reached only through the group.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(max(8, os.cpu_count() or 1)) as pool:
        return list(pool.map(work, items))


def wait_until(condition: Callable[[], Result], what: str, *, timeout: float = TIMEOUT) -> Result:
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise LabError("lab-timeout", f"waited {timeout:g} s for {what}")
        time.sleep(0.25)
    return result


def start_time(pid: int) -> int | None:
    """Tells a process from a later one with the same id. None when it has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] in "ZX" else int(fields[19])
