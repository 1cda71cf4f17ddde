"""Runs in the management node. It imports FRR's agent once, and forks into a switch for each config.

Each line of its input is JSON: first the agent and FRR's release, then a switch's process id with its new
config and its old one. It answers each config with the exit status of the fork.
"""

import contextlib
import ctypes
import io
import json
import os
import sys
import traceback

program, release = json.loads(input())
with contextlib.suppress(SystemExit), contextlib.redirect_stderr(io.StringIO()):
    exec(program, {"PROGRAM": program})  # with no command, it only imports its modules
linux, vtysh = (sys.modules[f"netwright_vendors.platforms.frr.switch.{name}"] for name in ("linux", "vtysh"))
setns = ctypes.CDLL(None).setns


def load(config, running):
    """Starting vtysh is what costs most, so FRR is taken to run what it was last given."""
    vtysh.release = lambda: release
    for part in linux._PARTS:
        part.apply(running if part.read is vtysh.read else part.read(), config)


def in_fork(work, *arguments):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        os._exit(work(*arguments) or 0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def enter(pid, *arguments):
    for namespace in [
        os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("net", "uts", "pid", "mnt")
    ]:
        assert setns(namespace, 0) == 0
    return in_fork(load, *arguments)  # only a child is in the new PID namespace


for line in sys.stdin:
    print(in_fork(enter, *json.loads(line)), flush=True)
