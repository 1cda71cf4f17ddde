"""Questions to one of FRR's daemons, asked as vtysh asks them, at a small part of the cost of starting it."""

from __future__ import annotations

import json
import socket
from typing import Any

from netwright_vendors.onbox.system import Failure, attempt

_SECONDS = 120


def show(daemon: str, subject: str) -> Any:
    command = f"show {subject} json"
    try:
        reply = _over_socket(daemon, command)
    except OSError:  # SONiC keeps the sockets inside a container
        done = attempt(["vtysh", "-d", daemon, "-c", command])
        reply = None if done.returncode else done.stdout
    if reply is not None and not reply.strip() and subject.startswith("evpn"):
        return {}  # FRR 8 prints nothing while EVPN is off
    try:
        return json.loads(reply or "")
    except ValueError:
        raise Failure("bad-reply", f"{daemon} gave an empty or cut-off reply to `{command}`") from None


def _over_socket(daemon: str, command: str) -> str | None:
    with socket.socket(socket.AF_UNIX) as vty:
        vty.settimeout(_SECONDS)
        vty.connect(f"/run/frr/{daemon}.vty")
        _ask(vty, "enable")  # bfdd shows its peers only to a privileged session
        return _ask(vty, command)


def _ask(vty: socket.socket, command: str) -> str | None:
    vty.sendall(f"{command}\0".encode())
    reply = bytearray()
    while reply[-4:-1] != b"\0\0\0":  # and then a byte that is zero for success
        if not (more := vty.recv(1 << 16)):
            return None
        reply += more
    return None if reply[-1] else reply[:-4].decode(errors="replace")
