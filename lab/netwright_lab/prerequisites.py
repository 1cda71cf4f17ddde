"""What a machine needs for a lab, and how to get what it lacks."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import cast, get_args

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_lab import images, kernel
from netwright_lab.errors import LabError
from netwright_lab.guest import image
from netwright_lab.guest.backend import QEMU
from netwright_lab.namespaces.backend import unshare_command
from netwright_lab.processes import ENVIRONMENT, system_program
from netwright_lab.record import BackendName, Options
from netwright_vendors.platforms.frr.switch import releases

Missing = list[tuple[str, str]]
"""What is missing, and how to install it."""

_PACKAGES = {
    "util-linux": ("unshare", "nsenter", "setsid"),
    "iproute2": ("ip", "tc"),
    "procps": ("sysctl",),
    "frr": ("zebra", "bgpd", "staticd", "bfdd", "vtysh"),
    "python3": ("python3",),
    "openssh-server": ("sshd",),
    "nftables": ("nft",),
    "iputils-ping": ("ping",),
}
_GUEST_PACKAGES: dict[str, tuple[str, ...]] = {"qemu-system-x86": (QEMU,), "kmod": ("modprobe", "depmod")}


def missing(backend: BackendName = "namespaces") -> Missing:
    """Empty when a lab can run here."""
    if sys.platform != "linux":
        return [("a Linux kernel", "run Netwright in a Linux virtual machine")]
    if backend == "containerlab":
        return _missing_for_containerlab()
    found = _missing_programs(_PACKAGES) + _missing_of_frr(frr_release())
    if not Path("/proc/sys/net/ipv6").exists():
        found.append(("IPv6 in the kernel", "boot without ipv6.disable=1"))
    if system_program("unshare") and system_program("ip"):
        found += _missing_privilege()
    return found or (_missing_for_guest() if backend == "guest" else [])


def frr_release() -> str:
    """Of the FRR that the namespaces backend runs; empty when there is none."""
    bgpd = system_program("bgpd")
    said = subprocess.run([bgpd, "--version"], capture_output=True, text=True).stdout if bgpd else ""
    return said.partition("\n")[0].partition(" version ")[2].strip()


def frr_caution(release: str) -> str:
    return releases.caution(release) if release else ""


def lldp_available() -> bool:
    """lldpd drops to a user of its own, which a rootless lab does not have."""
    return os.geteuid() == 0 and system_program("lldpd") is not None


def configured(backend: str | None = None, settings: Sequence[str] = ()) -> Options:
    """What the user chose. The environment fills in for what is not given."""
    backend = backend or os.environ.get("NETWRIGHT_LAB_BACKEND") or "namespaces"
    if not settings and backend == "containerlab":
        settings = os.environ.get("NETWRIGHT_LAB_IMAGES", "").split()
    if backend not in (names := get_args(BackendName)):
        help = "use " + " or ".join(names)
        raise BadInput("lab-backend", f"there is no lab backend {backend!r}", help=help)
    return Options(cast(BackendName, backend), images=images.parse(settings))


def require(options: Options, features: Collection[str] = ()) -> Options:
    """`options` as this machine can run them, for a network that needs these `features` of a kernel.

    Raises when it can run no such lab.
    """
    images.check(options.images)
    if options.images and options.backend != "containerlab":
        raise BadInput("lab-image", "images run only on containerlab", help="add `--backend containerlab`")
    lacking = missing(options.backend)
    if not lacking and options.backend == "namespaces" and kernel.lacking(features):
        options, lacking = replace(options, backend="guest"), _missing_for_guest()
    if lacking:
        raise LabError(
            "lab-unavailable",
            "this machine cannot run the lab; it lacks " + "; ".join(what for what, _ in lacking),
            help="; ".join(how for _, how in lacking),
        )
    return replace(options, rootless=True) if options.backend != "containerlab" and os.geteuid() else options


def _missing_programs(packages: dict[str, tuple[str, ...]]) -> Missing:
    return [
        (", ".join(absent), f"sudo apt-get install {package}")
        for package, programs in packages.items()
        if (absent := [program for program in programs if not system_program(program)])
    ]


def _missing_for_guest() -> Missing:
    instead = "use a machine whose own kernel has VRFs, VLANs and bonds"
    if platform.machine() != "x86_64":
        return [("an x86-64 processor, for the guest kernel", instead)]
    found = _missing_programs(_GUEST_PACKAGES)
    if not kernel.works("tuntap add mode tap\n"):
        found.append(("tap devices, for the guest kernel", "give this user access to /dev/net/tun"))
    if not image.folder().exists() and not image.offered():
        found.append((f"Debian's package {image.PACKAGE}", f"on Debian, sudo apt-get update; else {instead}"))
    return found


def _missing_of_frr(release: str) -> Missing:
    if not release:
        broken = [("a bgpd that starts", "sudo apt-get install --reinstall frr")]
        return broken if system_program("bgpd") else []
    if refusal := releases.refusal(release):
        return [(f"a newer FRR ({refusal})", "upgrade the frr package")]
    if releases.number(release) >= releases.MGMTD and not system_program("mgmtd"):
        return [(f"mgmtd, which FRR {release} needs", "install an FRR that was built with it")]
    return []


def _missing_privilege() -> Missing:
    rootless = os.geteuid() != 0
    trial = "mount -t proc proc /proc && ip link add type veth && ip link add type bridge"
    done = subprocess.run(
        [*unshare_command(rootless), "sh", "-c", trial], env=ENVIRONMENT, capture_output=True, text=True
    )
    if done.returncode == 0:
        return []
    how = (
        "run as root, or allow user namespaces (Ubuntu: kernel.apparmor_restrict_unprivileged_userns=0)"
        if rootless
        else "run outside the container, or give it CAP_SYS_ADMIN and CAP_NET_ADMIN"
    )
    return [(f"namespaces with veth and bridge devices ({done.stderr.strip()})", how)]


def _missing_for_containerlab() -> Missing:
    found = [("root, which containerlab needs", "run with sudo")] if os.geteuid() else []
    if not shutil.which("containerlab"):
        found.append(("containerlab", "install it from containerlab.dev, and put it on PATH"))
    if not shutil.which("docker"):
        found.append(("docker", "sudo apt-get install docker.io"))
    if not found and subprocess.run(["docker", "version"], capture_output=True).returncode:
        found.append(("a Docker daemon that answers", "start Docker"))
    return found
