"""Starts the supervisor, and builds nodes and cables inside it."""

import contextlib
import os
import pwd
import select
import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from netwright_lab import system
from netwright_lab.errors import LabError, LabNotRunning
from netwright_lab.namespaces.supervisor import RUN, SOCKETS
from netwright_lab.processes import ENVIRONMENT, TIMEOUT, in_parallel, run, start_time, system_program
from netwright_lab.record import Options, Record
from netwright_lab.wiring import EDGE, MANAGEMENT, Cable, End, mac_address

_NODE_SCRIPT = Path(__file__).with_name("node.sh")
_NEW_NAMESPACES = ["--net", "--mount", "--uts", "--ipc", "--pid"]

# What programs need from the host's /etc. Nothing else of it is seen by a switch.
_HOST_FILES = ("alternatives", "iproute2", "ld.so.cache", "localtime", "os-release", "protocols", "services")

_PRIVATE_FOLDERS = ("tmp", "var/tmp", "var/log", "var/lib")

# Without root, OpenSSH works only if it is not uid 0. So a switch's own user namespace maps the caller to
# this id, and hands it the capabilities that root would have.
_ROOTLESS_ID = 1000

# A tied supervisor ends when its pipe closes, which must not happen before this process ends.
_pipes: dict[str, IO[bytes]] = {}


def unshare_command(rootless: bool) -> list[str]:
    user = ["--user", "--map-root-user"] if rootless else []
    return [system_program("unshare") or "unshare", *user, *_NEW_NAMESPACES, "--fork", "--kill-child"]


class Namespaces:
    uplink = ""
    slowness = 1

    def __init__(self, folder: Path, options: Options, handle: str) -> None:
        self._folder = folder
        self._options = options
        self.handle = handle
        self._pid, self._started = map(int, handle.split(":"))
        self._root = Path(f"/proc/{self._pid}/root")
        self.sockets = self._root / SOCKETS.relative_to("/")
        self.username = "admin" if self._rootless_nodes else "root"

    @classmethod
    def start(cls, folder: Path, options: Options) -> Self:
        log = folder / "supervisor.log"
        supervisor = [sys.executable, "-m", "netwright_lab.namespaces.supervisor", str(log)]
        lifetime = "tied" if options.tied else "detached"
        with log.open("wb") as errors:
            launcher = subprocess.Popen(
                ["setsid", "--fork", *unshare_command(options.rootless), *supervisor, lifetime],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd="/",
                env=ENVIRONMENT | {"PYTHONPATH": str(Path(system.__file__).parents[1])},
            )
        assert launcher.stdin and launcher.stdout
        launcher.wait()
        with launcher.stdout:
            pid = launcher.stdout.readline().decode().strip()
        if not pid:
            launcher.stdin.close()
            raise LabError(
                "lab-start",
                f"the lab's supervisor did not start: {log.read_text().strip()[-500:]}",
                help="`netwright doctor` says what is missing",
            )
        backend = cls(folder, options, f"{pid}:{start_time(int(pid))}")
        if options.tied:
            _pipes[backend.handle] = launcher.stdin
        else:
            launcher.stdin.close()
        return backend

    def running(self) -> bool:
        return start_time(self._pid) == self._started

    def enter(self, node: str, *, terminal: bool = False) -> list[str]:
        if not self.running():
            raise LabNotRunning
        words = self._enter_management(terminal=terminal)
        if node == MANAGEMENT:
            return words
        return [*words, "nsenter", f"--target={self.node_pid(node)}", *_NEW_NAMESPACES, "--"]

    @property
    def _rootless_nodes(self) -> bool:
        return self._options.rootless

    def _enter_management(self, *, terminal: bool = False) -> list[str]:
        return self._enter_supervisor(terminal=terminal)

    def _enter_supervisor(self, *, terminal: bool = False) -> list[str]:
        variables = ENVIRONMENT | ({"TERM": os.environ.get("TERM", "dumb")} if terminal else {})
        user = ["--user", "--preserve-credentials"] if self._options.rootless else []
        words = ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]
        return [*words, "nsenter", f"--target={self._pid}", *user, *_NEW_NAMESPACES, "--"]

    def published(self, switch: str, port: int) -> int:
        raise LabError("lab-image", "vendors' images run only on containerlab")

    def extend(self, record: Record, switches: Sequence[str], cables: Sequence[Cable]) -> None:
        # A `grow` that was interrupted may have left some of them.
        new = [node for node in (EDGE, *switches) if not self._has(node)]
        managed = self._options.managed
        in_parallel(lambda node: self._add_node(node, system.etc(node, self._folder, managed)), new)
        self.plug(cables)

    def add_hosts(self, hosts: Sequence[str]) -> None:
        in_parallel(
            lambda host: self._add_node(host, system.HOST_ETC),
            [host for host in hosts if not self._has(host)],
        )

    def move_ports(self, moves: Sequence[tuple[End, End]]) -> None:
        """Takes ports to other nodes and names, with their cables. They arrive down."""
        batches: dict[str, str] = defaultdict(str)
        for (node, old), (to, new) in moves:
            batches[node] += f"link set dev {old} netns {self.node_pid(to)} name {new}\n"
        for node, batch in batches.items():
            ip = ["nsenter", f"--target={self.node_pid(node)}", "--net", "ip", "-batch", "-"]
            run([*self.enter(MANAGEMENT), *ip], stdin=batch, what=f"moving the ports of {node}")

    def plug(self, cables: Sequence[Cable]) -> None:
        pids = {node: self.node_pid(node) for node in {end[0] for cable in cables for end in cable}}

        def port(end: End) -> str:
            return f"name {end[1]} address {mac_address(end)} netns {pids[end[0]]}"

        batch = "".join(f"link add {port(a)} type veth peer {port(b)}\n" for a, b in cables)
        run([*self.enter(MANAGEMENT), "ip", "-batch", "-"], stdin=batch, what="making cables")

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            supervisor = os.pidfd_open(self._pid)
            try:
                if self.running():
                    signal.pidfd_send_signal(supervisor, signal.SIGKILL)
                    ended = select.poll()
                    ended.register(supervisor, select.POLLIN)
                    ended.poll(TIMEOUT * 1000)
            finally:
                os.close(supervisor)
        if pipe := _pipes.pop(self.handle, None):
            pipe.close()

    def _files(self, node: str) -> Path:
        return self._root / RUN.relative_to("/") / node

    def node_pid(self, node: str) -> int:
        """Its first process, as the management node sees it."""
        return 1 if node == MANAGEMENT else int((self._files(node) / "pid").read_text())

    def _has(self, node: str) -> bool:
        return (self._files(node) / "pid").exists()

    def _add_node(self, node: str, etc: Mapping[str, str]) -> None:
        files = self._files(node)
        self._install_files(files, _accounts(node) | dict(etc))
        user = [f"--map-user={_ROOTLESS_ID}", f"--map-group={_ROOTLESS_ID}", "--keep-caps"]
        command = ["unshare", *(user if self._rootless_nodes else []), *_NEW_NAMESPACES]
        # The child that setsid forks is the first process of the new PID namespace.
        command += ["setsid", "--fork", "sh", "-c", _NODE_SCRIPT.read_text(), "node", str(RUN / node)]
        command += _PRIVATE_FOLDERS
        done = run([*self.enter(MANAGEMENT), *command], what=f"starting {node}")
        if not done.stdout.strip().isdigit():
            raise LabError("lab-start", f"{node} did not start: {done.stderr.strip()}")
        (files / "pid").write_text(done.stdout)

    def _install_files(self, files: Path, etc: Mapping[str, str]) -> None:
        shutil.rmtree(files, ignore_errors=True)
        for folder in ("etc", "run/home", "run/sshd", *_PRIVATE_FOLDERS):
            (files / folder).mkdir(mode=0o755, parents=True)
        for source in (Path("/etc", name) for name in _HOST_FILES):
            if source.is_dir():
                manuals = shutil.ignore_patterns("*.gz")  # most of the alternatives
                shutil.copytree(source, files / "etc" / source.name, symlinks=True, ignore=manuals)
            elif source.exists():
                shutil.copyfile(source, files / "etc" / source.name)
        system.write(files / "etc", etc)


def _accounts(node: str) -> dict[str, str]:
    """FRR's user and groups are other names for root, the only id that a user namespace is sure to map."""
    users = {"root": 0, "frr": 0, "admin": _ROOTLESS_ID, "sshd": 65534}
    with contextlib.suppress(KeyError):
        users["_lldpd"] = pwd.getpwnam("_lldpd").pw_uid  # lldpcli is set-uid to it
    hostname = node.lstrip("_")
    return {
        "passwd": "".join(f"{name}:*:{id}:{id}::/run/home:/bin/bash\n" for name, id in users.items()),
        "group": "".join(f"{name}:x:{id}:\n" for name, id in users.items()) + "frrvty:x:0:frr\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "pam.d/frr": "auth sufficient pam_permit.so\naccount sufficient pam_permit.so\n",
        "hostname": f"{hostname}\n",
        "hosts": f"127.0.0.1 localhost\n127.0.1.1 {hostname}\n::1 localhost\n",
    }
