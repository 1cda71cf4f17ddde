"""Writes a file whole or not at all."""

import os
import shutil
import uuid
from pathlib import Path


def replace_file(path: Path, text: str) -> None:
    """Follows a symbolic link, and keeps the file's mode."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
