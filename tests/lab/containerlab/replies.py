"""Records what the real containerlab and Docker answer, and plays it back where they are not installed.

To record again, run test_real.py with NETWRIGHT_RECORD_REPLIES=1 on a machine that has both.
"""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from netwright_lab import processes

FILE = Path(__file__).with_name("replies.json")
_HANDLE = re.compile(r"nw[0-9a-f]{8}")


def _key(argv, folder):
    """Without what differs from run to run, and without the scripts that nodes are given."""
    words = ["SCRIPT" if " " in word else word for word in argv]
    return _HANDLE.sub("LAB", " ".join(words).replace(str(folder), "FOLDER"))


def record(monkeypatch, folder):
    """Returns the replies so far: for each command, in order."""
    replies, execute = defaultdict(list), processes.execute

    def recording(argv, *rest):
        done = execute(argv, *rest)
        replies[_key(argv, folder)].append([done.returncode, done.stdout, done.stderr])
        return done

    monkeypatch.setattr(processes, "execute", recording)
    return replies


def save(replies):
    FILE.write_text(json.dumps(replies, indent=1, sort_keys=True) + "\n")


def replay(monkeypatch, folder, run):
    """Returns the replies not yet asked for. A command that was never recorded is an error."""
    replies = json.loads(FILE.read_text())

    def replaying(argv, stdin, timeout, environment):
        key = _key(argv, folder)
        if key.startswith("flock FOLDER containerlab"):
            assert environment["CLAB_VERSION_CHECK"] == "disable"
        if "--detach" in argv:  # the SSH relay, which makes its socket
            (next(run.iterdir()) / "control").touch()
        assert replies.get(key), f"no reply is recorded for {key}"
        return subprocess.CompletedProcess(argv, *replies[key].pop(0))

    monkeypatch.setattr(processes, "execute", replaying)
    return replies
