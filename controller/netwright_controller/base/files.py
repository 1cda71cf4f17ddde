"""Writes a file, or some of a folder's entries, whole or not at all, and keeps files from other users."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

_OTHERS = 0o077  # the permissions of the group, and of everyone else


def replace_file(path: Path, text: str) -> None:
    """Follows a symbolic link, and keeps the file's mode. A new file is no more open than its folder."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            elif not path.parent.stat().st_mode & _OTHERS:
                keep_private(draft)
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def keep_private(path: Path) -> bool:
    """Takes away others' access, if there is such a file and it is ours to change. True if they had any."""
    with suppress(OSError):
        if (mode := path.stat().st_mode) & _OTHERS:
            path.chmod(mode & ~_OTHERS)
            return True
    return False


def private_database(path: Path) -> Path:
    """Readies a SQLite file that only its owner can read. SQLite gives its journal the same mode."""
    # Closing a file that exists would drop the locks which this process holds on it.
    with suppress(OSError):
        path.touch(0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm"):
        if (file := path.with_name(path.name + suffix)).is_file():
            keep_private(file)
    return path


class Shared(bytes):
    """What many files hold. They are hard links to one, which is read-only, as an edit would change all."""


def publish(
    files: Iterable[tuple[str, bytes]], out: Path, entries: Sequence[str], folders: Sequence[str]
) -> str:
    """Writes beside the old output, and swaps the two only when all is there. Returns a digest of the files.

    `entries` are the names in `out` to replace. The last is a file, replaced in one step so that it is never
    absent. `folders` are those of them that are made even if no file goes there.
    """
    created = [folder for folder in (out, *out.parents) if not folder.exists()]
    out.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".netwright-", dir=out))
    try:
        digest = _write(files, staging / "new", folders)
        _swap(staging, out, entries)
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        for folder in created:
            if not any(folder.iterdir()):
                folder.rmdir()
        raise
    shutil.rmtree(staging)
    return digest


def _write(files: Iterable[tuple[str, bytes]], root: Path, folders: Sequence[str]) -> str:
    digest = hashlib.sha256()
    made = {"", *folders}
    for folder in sorted(made):
        (root / folder).mkdir()
    originals: dict[bytes, str] = {}
    for name, data in files:
        if (folder := name.rpartition("/")[0]) not in made:
            (os.mkdir if folder.rpartition("/")[0] in made else os.makedirs)(f"{root}/{folder}")
            made.add(folder)
        path = f"{root}/{name}"
        if not isinstance(data, Shared):
            _create(path, data, 0o666)
        elif not (data in originals and _linked(originals[data], path)):
            _create(path, data, 0o555 if data.startswith(b"#!") else 0o444)
            originals[data] = path
        digest.update(f"{name} {len(data)}\n".encode())
        digest.update(data)
    return digest.hexdigest()


def _create(path: str, data: bytes, mode: int) -> None:
    # File objects would cost more than the writing does, for tens of thousands of small files.
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        written = 0
        while written < len(data):
            written += os.write(descriptor, data[written:])
    finally:
        os.close(descriptor)


def _linked(original: str, path: str) -> bool:
    """Some file systems have no hard links, and the others have a limit for each file."""
    try:
        os.link(original, path)
    except OSError:
        return False
    return True


def _swap(staging: Path, out: Path, entries: Sequence[str]) -> None:
    moves = [(out / name, staging / name) for name in entries[:-1] if os.path.lexists(out / name)]
    moves += [(staging / "new" / name, out / name) for name in entries]
    done: list[tuple[Path, Path]] = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done) if len(done) < len(moves) else ():
            destination.replace(source)
        raise
