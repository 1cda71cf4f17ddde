"""Runs in the management node. It imports FRR's agent once, and forks into a switch for each config.

Each line of its input is JSON: first the agent and FRR's release, then a switch's process id and its config.
It answers each config with the exit status of the fork.
"""

import contextlib
import ctypes
import io
import json
import os
import socket
import sys
import traceback

program, release = json.loads(input())
with contextlib.suppress(SystemExit), contextlib.redirect_stderr(io.StringIO()):
    exec(program, {"PROGRAM": program})  # with no command, it only imports its modules
linux, vtysh = (sys.modules[f"netwright_vendors.platforms.frr.switch.{name}"] for name in ("linux", "vtysh"))
setns = ctypes.CDLL(None).setns


def load(config, blank):
    if not blank:
        linux.Switch().replace(None, config)
        return
    # Starting vtysh is what costs most. A blank FRR need not be read first, and the caller reads the result.
    vtysh.release = lambda: release
    for part in linux._PARTS:
        old = {"frr.conf": f"hostname {socket.gethostname()}\n"} if part.read is vtysh.read else part.read()
        part.apply(old, config)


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
