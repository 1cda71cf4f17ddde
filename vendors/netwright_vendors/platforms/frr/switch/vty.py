"""Questions to one of FRR's daemons, asked as vtysh asks them, at a small part of the cost of starting it."""

from __future__ import annotations

import contextlib
import json
import socket
from pathlib import Path
from typing import Any

from netwright_vendors.onbox.system import Failure, attempt

_SOCKETS = Path("/run/frr")
_SECONDS = 120


class Session:
    """Connects at its first question, and again after an `OSError`."""

    def __init__(self, daemon: str) -> None:
        self._daemon = daemon
        self._socket: socket.socket | None = None

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def show(self, subject: str) -> Any:
        return _decoded(self._daemon, subject, self.ask(f"show {subject} json"))

    def ask(self, command: str) -> str | None:
        """None if the daemon refuses the command."""
        try:
            if not self._socket:
                self._socket = socket.socket(socket.AF_UNIX)
                self._socket.settimeout(_SECONDS)
                self._socket.connect(f"{_SOCKETS}/{self._daemon}.vty")
                _exchange(self._socket, "enable")  # bfdd shows its peers only to a privileged session
            return _exchange(self._socket, command)
        except OSError:
            self.close()
            raise


def show(daemon: str, subject: str) -> Any:
    try:
        with contextlib.closing(Session(daemon)) as session:
            return session.show(subject)
    except OSError:  # SONiC keeps the sockets inside a container
        done = attempt(["vtysh", "-d", daemon, "-c", f"show {subject} json"])
        return _decoded(daemon, subject, None if done.returncode else done.stdout)


def configs() -> dict[str, str]:
    """Each daemon's own part of the running config. Empty unless all of them answer."""
    found = {}
    for path in _SOCKETS.glob("*.vty"):
        try:
            with contextlib.closing(Session(path.stem)) as session:
                text = session.ask("do write terminal")
        except ConnectionRefusedError:  # a daemon that has ended may leave its socket behind
            continue
        except OSError:
            return {}
        if text is None:
            return {}
        found[path.stem] = text
    return found


def _decoded(daemon: str, subject: str, reply: str | None) -> Any:
    if reply is not None and not reply.strip() and subject.startswith("evpn"):
        return {}  # FRR 8 prints nothing while EVPN is off
    try:
        return json.loads(reply or "")
    except ValueError:
        detail = f"{daemon} gave an empty or cut-off reply to `show {subject} json`"
        raise Failure("bad-reply", detail) from None


def _exchange(vty: socket.socket, command: str) -> str | None:
    vty.sendall(f"{command}\0".encode())
    reply = bytearray()
    while reply[-4:-1] != b"\0\0\0":  # and then a byte that is zero for success
        if not (more := vty.recv(1 << 16)):
            raise ConnectionResetError
        reply += more
    return None if reply[-1] else reply[:-4].decode(errors="replace")
