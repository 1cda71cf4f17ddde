"""Debian's kernel, unpacked into the user's cache.

It is not installed, because that would build an initramfs and change what the host boots.
"""

import lzma
import os
import shutil
import tempfile
from pathlib import Path

from netwright_lab import record
from netwright_lab.errors import LabError
from netwright_lab.processes import SYSTEM_PATH, run
from netwright_lab.wiring import fingerprint

PACKAGE = "linux-image-amd64"
_DOWNLOAD_TIMEOUT = 1800.0
_BOOT_MODULES = ("virtio_pci", "virtio_rng", "virtio_net", "9pnet_virtio", "9p", "overlay")
_KEPT_DRIVERS = ("char", "net", "virtio")

# The kernel's command line ends with an archive and a command. The root is the host's files with the
# archive's on top, and the command runs in there.
_INIT = """#!/busybox sh
for module in /modules/*; do /busybox insmod "$module"; done
/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
/busybox mount -t tmpfs -o mode=755 preloaded /preloaded
/busybox tar -xf "/host$1" -C /preloaded
shift
/busybox mount -t overlay -o ro,lowerdir=/preloaded:/host root /root
exec /busybox switch_root /root "$@"
"""


def folder() -> Path:
    """Holds `vmlinuz`, `initramfs` and `lib/modules`. It exists only when it is complete."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "netwright" / f"guest-kernel-{fingerprint(_INIT, *_BOOT_MODULES)[:8]}"


def offered() -> str:
    """The package of the kernel that apt would download, or an empty string."""
    if not shutil.which("apt-cache"):
        return ""
    words = run(["apt-cache", "depends", PACKAGE], check=False).stdout.split()
    return next((word for word in words[1:] if word.startswith("linux-image-")), "")


def fetch() -> Path:
    """Downloads the kernel from the machine's apt sources, unless it is in the cache. It needs no root."""
    target = folder()
    target.parent.mkdir(parents=True, exist_ok=True)
    with record.locked(target.parent):
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=target.parent) as work:
                _build(Path(work)).rename(target)
    return target


def _build(work: Path) -> Path:
    if not (package := offered()):
        raise LabError("lab-unavailable", f"apt knows no package {PACKAGE}", help="sudo apt-get update")
    script = 'cd "$0"; apt-get download "$@"; for deb in *.deb; do dpkg-deb --extract "$deb" unpacked; done'
    run(
        ["sh", "-ec", script, str(work), package, "busybox-static"],
        timeout=_DOWNLOAD_TIMEOUT,
        what=f"downloading {package}",
    )
    unpacked, image = work / "unpacked", work / "image"
    release = package.removeprefix("linux-image-")
    (image / "lib").mkdir(parents=True)
    (image / "usr").symlink_to(".")  # kmod looks in /lib or in /usr/lib, depending on its build
    (unpacked / "boot" / f"vmlinuz-{release}").rename(image / "vmlinuz")
    next(unpacked.glob("**/lib/modules")).rename(image / "lib/modules")
    for driver in (image / "lib/modules" / release / "kernel/drivers").iterdir():
        if driver.is_dir() and driver.name not in _KEPT_DRIVERS:
            shutil.rmtree(driver)
    _kmod("depmod", "--basedir", str(image), release)
    _pack_initramfs(image, release, next(unpacked.glob("**/bin/busybox")), work / "initramfs")
    return image


def _pack_initramfs(image: Path, release: str, busybox: Path, root: Path) -> None:
    for name in ("modules", "host", "preloaded", "root"):
        (root / name).mkdir(parents=True)
    shutil.copy(busybox, root)
    (root / "init").write_text(_INIT)
    (root / "init").chmod(0o755)
    options = [f"--dirname={image}", f"--set-version={release}", "--config=/dev/null", "--show-depends"]
    steps = _kmod("modprobe", *options, "--all", *_BOOT_MODULES).splitlines()
    files = dict.fromkeys(step.removeprefix("insmod ").strip() for step in steps if step.startswith("insmod"))
    for number, file in enumerate(map(Path, files)):
        module = lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
        (root / "modules" / f"{number:02}.ko").write_bytes(module)
    script = 'cd "$0"; find . | ./busybox cpio -o -H newc -R 0:0 > "$1"'
    run(["sh", "-ec", script, str(root), str(image / "initramfs")], what="packing the guest's initramfs")


def _kmod(*command: str) -> str:
    return run(command, environment={"PATH": SYSTEM_PATH}).stdout
