"""A lab switch as the host of a stand-in for another platform: its SSH server, Python and FRR are real."""

import contextlib
import subprocess
from dataclasses import replace
from pathlib import Path


def install(lab, switch, program, commands):
    """`program` answers to each of `commands`, in the switch's own mount namespace."""
    links = "".join(f"ln -s stand-in {command}\n" for command in commands)
    script = "mount -t tmpfs none /usr/local/sbin; cd /usr/local/sbin; cat > stand-in; chmod +x stand-in\n"
    lab.exec(switch, script + links, stdin="#!/usr/bin/python3 -IS\n" + Path(program).read_text())


@contextlib.contextmanager
def locked(lab, rig):
    script = "mkdir -p /run/netwright; flock /run/netwright/lock sh -c 'echo held; read _ || true'"
    argv = lab.argv(rig.endpoint.switch, ["sh", "-c", script])
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        rig.endpoint, patient = replace(rig.endpoint, timeout=9), rig.endpoint
        yield
        rig.endpoint = patient
