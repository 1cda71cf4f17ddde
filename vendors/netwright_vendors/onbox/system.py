"""Commands and files on the switch."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any


class Failure(Exception):
    """`kind` is one of the failures that `device.DeviceError` knows."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail


def attempt(command: Sequence[str], text: str = "", seconds: float = 120) -> subprocess.CompletedProcess[str]:
    """Every command has a time limit, because the revert timer waits for the lock that its caller holds."""
    try:
        return subprocess.run(
            command,
            input=text,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except FileNotFoundError:
        raise Failure("unsupported", f"{command[0]} is not installed") from None
    except subprocess.TimeoutExpired:
        raise Failure("timeout", f"{command[0]} did not finish in {seconds:g} s") from None


def run(command: Sequence[str], text: str = "", seconds: float = 120) -> str:
    done = attempt(command, text, seconds)
    if done.returncode:
        said = " ".join((done.stderr + done.stdout).split())[-600:]
        raise Failure("rejected", f"{command[0]} failed: {said}")
    return done.stdout


def run_json(command: Sequence[str]) -> Any:
    done = attempt(command)
    try:
        return json.loads(done.stdout)
    except ValueError:
        said = " ".join(done.stderr.split())[-300:]
        raise Failure("bad-reply", f"{command[0]} gave an empty or cut-off reply. {said}".strip()) from None


def write(path: Path, content: str | bytes, mode: int = 0o600, like: Path | None = None) -> None:
    """All or nothing, and on the disk before it returns. The file gets the owner of `like`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            if like:
                with contextlib.suppress(OSError):  # not every owner exists in a user namespace
                    os.fchown(file.fileno(), like.stat().st_uid, like.stat().st_gid)
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def detach(work: Callable[[], None]) -> bool:
    """Does `work` in a daemon, which outlives the SSH connection. False if that could not be started."""
    if child := os.fork():
        return not os.waitpid(child, 0)[1]
    status = 1
    try:
        os.setsid()
        if not os.fork():
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nowhere, stream)
            os.closerange(3, 1024)
            work()
        status = 0
    finally:
        os._exit(status)


def has_systemd() -> bool:
    return Path("/run/systemd/system").is_dir()


def start_at_boot(home: Path, program: str, ordering: str) -> None:
    """Has systemd run the agent's `boot` command. `ordering` holds the unit's `Before` and `After` lines."""
    write(home / "agent.py", program)
    if has_systemd():
        unit = (
            f"[Unit]\nDescription=Apply the config that Netwright saved\n{ordering}\n\n"
            f"[Service]\nType=oneshot\nExecStart=/usr/bin/python3 -I {home}/agent.py boot\n"
            "KillMode=process\n\n"  # what the agent has detached goes on running
            "[Install]\nWantedBy=multi-user.target\n"
        )
        write(Path("/etc/systemd/system/netwright.service"), unit, mode=0o644)
        run(["systemctl", "enable", "netwright.service"])


def read_json(path: Path) -> Any:
    """None when there is no such file."""
    try:
        return json.loads(path.read_text())
    except FileNotFoundError:
        return None
