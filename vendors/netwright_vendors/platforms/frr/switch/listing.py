"""What vtysh prints of FRR's release, daemons and running config. It is started only when that has changed.

Starting vtysh takes longer than all the rest of reading a switch. It only merges what each daemon says,
and asking them costs next to nothing.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import shutil
from pathlib import Path
from subprocess import CompletedProcess

from netwright_vendors.onbox.system import attempt, read_json, write
from netwright_vendors.onbox.transaction import STATE
from netwright_vendors.platforms.frr.switch import vty

_COMMAND = ["vtysh", "-c", "show version", "-c", "show daemons", "-c", "show running-config"]
_KEPT = STATE / "listing.json"
_last: dict[str, str] = {}  # vtysh's last output, under the digest of what it was made from


def current() -> CompletedProcess[str]:
    digest = _digest()
    if digest and not _last:
        with contextlib.suppress(OSError, ValueError):
            _last.update(read_json(_KEPT) or {})
    if digest in _last:
        return CompletedProcess(_COMMAND, 0, _last[digest], "")
    done = attempt(_COMMAND)
    _last.clear()
    if digest and not done.returncode and done.stdout.rstrip().endswith("\nend") and digest == _digest():
        _last[digest] = done.stdout
    return done


def keep() -> None:
    """Leaves the last output for later connections. Only a write does this, as a read must leave nothing."""
    with contextlib.suppress(OSError):
        write(_KEPT, json.dumps(_last))


def _digest() -> str:
    """Empty where the daemons cannot be asked, as on SONiC."""
    if not (configs := vty.configs()):
        return ""
    files = (Path(shutil.which("vtysh") or "vtysh"), Path("/etc/frr/vtysh.conf"))
    versions = [(file.stat().st_ino, file.stat().st_ctime_ns) for file in files if file.exists()]
    return hashlib.sha256(json.dumps([configs, versions], sort_keys=True).encode()).hexdigest()
