"""Drives the `containerlab` and `docker` commands."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

import yaml

from netwright_compiler.base.listing import some
from netwright_lab import loading, patching, system
from netwright_lab.containerlab.topology import FRR_IMAGE, SOCKETS, node_name, topology
from netwright_lab.errors import LabError
from netwright_lab.processes import ENVIRONMENT, Completed, in_parallel, run, wait_until
from netwright_lab.programs import relay
from netwright_lab.record import Options, Record
from netwright_lab.wiring import MANAGEMENT, Cable, mac_address
from netwright_vendors.api.registry import STAND_IN

RUN = Path("/run")
_DEPLOY_TIMEOUT = 1800.0

# Each holds a pipe from this process, and destroys its lab when that closes.
_watchdogs: dict[str, subprocess.Popen[bytes]] = {}


def build_image() -> str:
    recipe = Path(__file__).with_name("Containerfile").read_text()
    run(["docker", "build", "--tag", FRR_IMAGE, "-"], stdin=recipe, timeout=_DEPLOY_TIMEOUT)
    return FRR_IMAGE


def _environment() -> dict[str, str]:
    # Every containerlab command would otherwise ask the internet for a newer version.
    return os.environ | {"CLAB_VERSION_CHECK": "disable"}


class Containerlab:
    username = "root"
    uplink = ""
    slowness = 1

    def __init__(self, folder: Path, options: Options, handle: str) -> None:
        self._folder = folder
        self._options = options
        self.handle = handle
        self.sockets = RUN / f"netwright-{handle}"
        self._work = folder / "containerlab"
        self._topology = self._work / "lab.clab.yml"

    @classmethod
    def start(cls, folder: Path, options: Options) -> "Containerlab":
        for image in {STAND_IN: FRR_IMAGE, **options.images}.values():
            if run(["docker", "image", "inspect", image], check=False).returncode:
                raise LabError(
                    "lab-image-missing",
                    f"Docker has no image {image}",
                    help="`netwright lab image` builds FRR's; import or pull a vendor's yourself",
                )
        backend = cls(folder, options, f"nw{secrets.token_hex(4)}")
        backend.sockets.mkdir(mode=0o700)
        backend._work.mkdir(exist_ok=True)
        if options.tied:
            backend._watch()
        return backend

    def running(self) -> bool:
        state = ["docker", "inspect", "--format", "{{.State.Running}}", self._container(MANAGEMENT)]
        return run(state, check=False).stdout.strip() == "true"

    def enter(self, node: str, *, terminal: bool = False) -> list[str]:
        # `containerlab exec` exits with 0 when the command has failed.
        flags = ["--interactive", *(["--tty"] if terminal else []), f"--env=PATH={ENVIRONMENT['PATH']}"]
        return ["docker", "exec", *flags, self._container(node)]

    def published(self, switch: str, port: int) -> int:
        return int(run(["docker", "port", self._container(switch), str(port)]).stdout.rpartition(":")[2])

    def extend(self, record: Record, switches: Sequence[str], cables: Sequence[Cable]) -> None:
        self._topology.write_text(yaml.safe_dump(topology(record, self.sockets), sort_keys=False))
        self._containerlab("deploy", "--topo", str(self._topology))
        if wrong := patching.miswired(self, cables, record.platforms):
            raise LabError("lab-miswired", "containerlab did not lay every cable: " + some(wrong, "; "))
        if not (self.sockets / "control").exists():
            program = ["python3", "-c", Path(relay.__file__).read_text(), SOCKETS]
            run(["docker", "exec", "--detach", self._container(MANAGEMENT), *program], what="the SSH relay")
            wait_until((self.sockets / "control").exists, "the SSH relay")
        in_parallel(self._install_files, [switch for switch in switches if switch not in record.platforms])
        self._reset(cables, record.platforms)

    def plug(self, cables: Sequence[Cable]) -> None:
        for cable in cables:
            a, b = (f"{self._container(node)}:{interface}" for node, interface in cable)
            self._containerlab("tools", "veth", "create", "--a-endpoint", a, "--b-endpoint", b)
        self._reset(cables, ())

    def stop(self) -> None:
        if self._containers():
            self._containerlab("destroy", "--name", self.handle, "--cleanup", check=False)
        # A deploy that was interrupted leaves containers that `destroy` may not know.
        if left := self._containers():
            run(["docker", "rm", "--force", *left])
        shutil.rmtree(self.sockets, ignore_errors=True)
        shutil.rmtree(self._work, ignore_errors=True)
        if watchdog := _watchdogs.pop(self.handle, None):
            watchdog.kill()
            watchdog.communicate()

    def _container(self, node: str) -> str:
        return f"clab-{self.handle}-{node_name(node)}"

    def _containers(self) -> list[str]:
        label = f"label=containerlab={self.handle}"
        return run(["docker", "ps", "--all", "--quiet", "--filter", label]).stdout.split()

    def _containerlab(self, *arguments: str, check: bool = True) -> Completed:
        return run(
            ["flock", str(self._folder), "containerlab", *arguments],
            timeout=_DEPLOY_TIMEOUT,
            check=check,
            environment=_environment(),
            what=f"containerlab {arguments[0]}",
        )

    def _watch(self) -> None:
        # The lock lets a deploy that has outlived this process finish first.
        script = 'read -r _; flock "$1" true; containerlab destroy --name "$2" --cleanup; rm -r "$3"'
        _watchdogs[self.handle] = subprocess.Popen(
            ["sh", "-c", script, "-", str(self._folder), self.handle, str(self.sockets)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=_environment(),
            cwd="/",
            start_new_session=True,
        )

    def _install_files(self, switch: str) -> None:
        files = system.etc(switch, self._folder, self._options.managed)
        script = "base64 -d | tar -xm -C /etc\n"
        if self._options.managed:
            script += "chmod 600 /etc/ssh/host_key; mkdir -p /run/sshd; /usr/sbin/sshd\n"
        run(
            [*self.enter(switch), "sh", "-ec", script], stdin=loading.packed(files), what=f"starting {switch}"
        )

    def _reset(self, cables: Sequence[Cable], with_images: Collection[str]) -> None:
        """containerlab brings new ports up, and a blank switch has them down."""
        commands: dict[str, list[str]] = {}
        for end in (end for cable in cables for end in cable if end[0] not in with_images):
            commands.setdefault(end[0], []).append(f"link set {end[1]} down")
            commands[end[0]].append(f"link set {end[1]} mtu 1500 address {mac_address(end)}")
            commands[end[0]].append(f"address flush dev {end[1]}")
        in_parallel(lambda node: patching.ip(self, node, commands[node]), commands)
