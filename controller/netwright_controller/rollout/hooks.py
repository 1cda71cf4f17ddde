"""Running the operator's own commands: health checks, and the scheduler's."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from netwright_controller.rollout.events import Check
from netwright_controller.rollout.switches import TICK

_LONGEST_LINE = 300  # of a command's output that may be quoted


def run_command(
    argv: Sequence[str], facts: Mapping[str, object], folder: Path, seconds: float, tick: Callable[[], None]
) -> Check:
    """The command reads `facts` as JSON on standard input. One that gives no verdict has not been run."""
    name = shlex.join(argv)
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(msgspec.json.encode(facts))
        given.seek(0)
        try:
            process = subprocess.Popen(
                argv, cwd=folder, stdin=given, stdout=output, stderr=subprocess.STDOUT, start_new_session=True
            )
        except OSError as error:
            return Check(name, "not-run", error.strerror or str(error))
        deadline = time.monotonic() + seconds
        try:
            while process.poll() is None:
                if time.monotonic() > deadline:
                    return Check(name, "not-run", f"no answer in {seconds:.0f} s")
                tick()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(TICK)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if process.returncode == 0:
            return Check(name, "pass")
        output.seek(0)
        # Whole lines only: a secret that was cut in two could not be masked.
        lines = [
            line
            for line in output.read().decode(errors="replace").splitlines()
            if 0 < len(line) <= _LONGEST_LINE
        ]
        return Check(name, "fail", ": ".join([f"exit status {process.returncode}", *lines[-1:]]))
