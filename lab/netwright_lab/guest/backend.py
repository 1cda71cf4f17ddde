"""Boots the guest with QEMU. Its first namespaces are the management node, and hold all the others.

QEMU runs under the same supervisor as a lab without a guest, and so ends with it. The guest's two network
devices lead to the supervisor's network namespace, which has no other. They carry the console and SSH.
"""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from netwright_lab import system
from netwright_lab.errors import LabError
from netwright_lab.guest import image, preload
from netwright_lab.namespaces.backend import Namespaces
from netwright_lab.namespaces.supervisor import RUN
from netwright_lab.processes import ENVIRONMENT, TIMEOUT, run, wait_until
from netwright_lab.programs import console
from netwright_lab.record import Options
from netwright_lab.standin import CONTROLLER
from netwright_lab.wiring import MANAGEMENT

QEMU = "qemu-system-x86_64"
_FOLDER = "_guest"
_CONSOLE = ("192.0.2.2", "23")
_MAX_MEMORY_MB = 8192
_CABLES = f"""\
tuntap add console mode tap vnet_hdr
tuntap add switches mode tap vnet_hdr
address add 192.0.2.1/30 dev console
address add {CONTROLLER}/64 dev switches nodad
link set console up
link set switches up
"""
_KERNEL_ARGUMENTS = (
    "console=ttyS0 quiet panic=-1",
    # QEMU translates code again for each address that it runs at, so addresses are not randomized.
    "norandmaps",
    "mitigations=off init_on_alloc=0 cryptomgr.notests audit=0 nowatchdog tsc=reliable",
    "cgroup_disable=memory psi=0 lsm=capability hardened_usercopy=off randomize_kstack_offset=off",
    # QEMU runs the string instructions a step at a time, so the kernel's unrolled copies are quicker.
    "clearcpuid=rep_good",
    # On a busy host the kernel's test of its timer fails, and it would panic.
    "no_timer_check",
    "bonding.max_bonds=0",
)


def accelerated() -> bool:
    """/dev/kvm alone does not say so: some clouds have one that cannot run an ordinary kernel."""
    flags = Path("/proc/cpuinfo").read_text()
    return os.access("/dev/kvm", os.R_OK | os.W_OK) and bool(re.search(r"\b(vmx|svm)\b", flags))


class Guest(Namespaces):
    uplink = "uplink"
    slowness = 5

    @classmethod
    def start(cls, folder: Path, options: Options) -> Self:
        kernel = image.fetch()
        backend = super().start(folder, options)
        try:
            backend._boot(kernel)
        except BaseException:
            backend.stop()
            raise
        return backend

    @property
    def _rootless_nodes(self) -> bool:
        return False

    def _enter_management(self, *, terminal: bool = False) -> list[str]:
        program = str(RUN / _FOLDER / "console.py")
        call = ["python3", "-I", "-S", program, "terminal" if terminal else "call", *_CONSOLE]
        variables = ["env", f"TERM={os.environ.get('TERM', 'dumb')}"] if terminal else []
        return [*self._enter_supervisor(), *call, *variables]

    def _install_files(self, files: Path, etc: Mapping[str, str]) -> None:
        super()._install_files(files, etc)
        unpack = [*self.enter(MANAGEMENT), "tar", "-xm", "--no-same-owner", "-C", str(RUN)]
        run(["sh", "-c", 'tar -cC "$0" "$1" | { shift; "$@"; }', str(files.parent), files.name, *unpack])

    def _boot(self, kernel: Path) -> None:
        modprobe = f'#!/bin/sh\nexec /sbin/modprobe -C /dev/null -d {shlex.quote(str(kernel))} "$@"\n'
        files = {
            "init.sh": Path(__file__).with_name("init.sh").read_text(),
            "console.py": Path(console.__file__).read_text(),
            "modprobe": modprobe,
        }
        system.write(self._files(_FOLDER), files)
        preload.pack(self._files(_FOLDER) / "preload.tar")
        run([*self._enter_supervisor(), "ip", "-batch", "-"], stdin=_CABLES, what="cabling the guest")
        log = self._folder / "guest.log"
        log.write_text("")
        # Process 1 is the supervisor: a lab whose guest has ended is not running.
        script = 'exec < /dev/null >> "$0" 2>&1; "$@"; kill 1'
        run([*self._enter_supervisor(), "setsid", "--fork", "sh", "-c", script, str(log), *_qemu(kernel)])

        def said() -> str:
            return log.read_text(errors="replace")

        wait_until(
            lambda: console.READY in said() or not self.running(),
            "the guest kernel to boot",
            timeout=TIMEOUT * self.slowness,
        )
        if not self.running():
            cause = said().partition("Call Trace:")[0].strip()[-1000:]
            raise LabError("lab-start", f"the guest kernel did not boot: {cause}")
        (self._files(_FOLDER) / "preload.tar").unlink()


def _qemu(kernel: Path) -> list[str]:
    memory = min(_MAX_MEMORY_MB, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**21)
    variables = [f"{name}={value}" for name, value in ENVIRONMENT.items()]
    init = [str(RUN / _FOLDER / "preload.tar"), "/bin/sh", str(RUN / _FOLDER / "init.sh"), *_CONSOLE]
    words = [QEMU, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio"]
    words += ["-accel", "kvm", "-cpu", "host"] if accelerated() else ["-accel", "tcg"]
    # On a busy host, one virtual processor spins while it waits for another that is not being run.
    processors = min(8, max(1, len(os.sched_getaffinity(0)) // 2))
    words += ["-smp", str(processors), "-m", str(memory)]
    words += ["-kernel", str(kernel / "vmlinuz"), "-initrd", str(kernel / "initramfs")]
    words += ["-append", " ".join([*_KERNEL_ARGUMENTS, *variables, "--", *init])]
    words += ["-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"]
    words += ["-device", "virtio-rng-pci"]
    for name in ("console", "switches"):
        words += ["-netdev", f"tap,id={name},ifname={name},script=no,downscript=no"]
        words += ["-device", f"virtio-net-pci,netdev={name},romfile="]
    return words
