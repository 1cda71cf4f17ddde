"""What a lab's folder says about it, so that another process can attach."""

import fcntl
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_lab.wiring import Wiring

VERSION = 1
FILE = "lab.json"

BackendName = Literal["namespaces", "guest", "containerlab"]
# A handle is checked strictly, because what it names is killed or deleted when the lab goes down.
_PROCESS = r"[0-9]{1,9}:[0-9]{1,20}"
_HANDLES = {"namespaces": _PROCESS, "guest": _PROCESS, "containerlab": r"nw[0-9a-f]{8}"}


class Options(Frozen):
    backend: BackendName = "namespaces"
    managed: bool = True  # run SSH and LLDP; a lab that is only loaded and probed needs neither
    tied: bool = False  # end with the process that started it
    rootless: bool = False  # use a user namespace even as root
    images: dict[str, str] = msgspec.field(default_factory=dict)  # by platform; containerlab only


class Record(Frozen):
    version: int
    options: Options
    handle: str  # the backend's own name for the running lab; new at every start
    wiring: Wiring
    platforms: dict[str, str] = msgspec.field(default_factory=dict)  # of switches on a vendor's image
    owner: int = 0  # the inode of the lab's folder, which a move keeps and a copy does not
    hosts: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)  # each one's files, by name


def read(folder: Path) -> Record | None:
    """None without a record, and in a copy of the folder, whose record names the lab of the original."""
    try:
        record = msgspec.json.decode((folder / FILE).read_bytes(), type=Record)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _unreadable(folder, str(error)) from None
    if record.version != VERSION:
        raise _unreadable(folder, f"its version is {record.version}, and this release reads {VERSION}")
    if not re.fullmatch(_HANDLES[record.options.backend], record.handle):
        raise _unreadable(folder, f"{record.handle!r} names no lab")
    return record if record.owner in (0, folder.stat().st_ino) else None


def _unreadable(folder: Path, cause: str) -> BadInput:
    return BadInput(
        "lab-record",
        f"{folder / FILE} cannot be read: {cause}",
        help="delete the folder, which ends a namespace lab, and start the lab again",
    )


def write(folder: Path, record: Record) -> None:
    draft = folder / f"{FILE}.new"
    draft.write_bytes(msgspec.json.encode(msgspec.structs.replace(record, owner=folder.stat().st_ino)))
    draft.replace(folder / FILE)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One process at a time starts, grows or ends a lab."""
    with (folder / "lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
