"""The files that the guest opens all the time, which it keeps in its own memory.

Each open and each symbolic link on the host's files costs a round trip to QEMU, and starting one program
takes about seventy of those. Whatever is not listed here still works, only slower.
"""

import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

from netwright_lab.processes import ENVIRONMENT, run, system_program

_PROGRAMS = """
    sh bash env setsid nsenter unshare mount tar base64 cat rm mkdir install sleep hostname sysctl
    ip bridge tc nft ping python3 vtysh
""".split()  # noqa: SIM905
_OTHERS = ("/etc/ld.so.cache", "/usr/lib/locale/C.utf8/*", "/usr/lib/locale/C.utf8/*/*")
_PYTHON = ("*.py", "__pycache__/*", "lib-dynload/*", "json/**/*", "re/**/*", "encodings/**/*")


def pack(archive: Path) -> None:
    programs = list(filter(None, map(system_program, _PROGRAMS)))
    libraries = re.findall(
        r"(/\S+) \(0x", run(["ldd", *programs], check=False, environment=ENVIRONMENT).stdout
    )
    wanted = [*map(Path, programs + libraries), *(f for glob in _OTHERS for f in Path("/").glob(glob[1:]))]
    if python := system_program("python3"):
        library = Path("/usr/lib", Path(python).resolve().name)
        wanted += (file for glob in _PYTHON for file in library.glob(glob))
    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
        for path in sorted(
            {step for file in dict.fromkeys(wanted) if file.is_file() for step in _steps(file)}
        ):
            tar.add(path, recursive=False)


def _steps(path: Path) -> Iterator[Path]:
    """The folders and symbolic links on the way to a file, and the file, each by its real place."""
    for part in (*reversed(path.parents[:-1]), path):
        if part.name == "..":
            continue
        yield (real := part.parent.resolve() / part.name)
        if real.is_symlink():
            yield from _steps(real.parent / real.readlink())
