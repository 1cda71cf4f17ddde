"""A running emulated network, whichever backend holds it."""

import shlex
import socket
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.listing import some
from netwright_compiler.gsc import Gsc
from netwright_lab import images, kernel, loading, patching, record, standin, system
from netwright_lab.backend import Backend
from netwright_lab.containerlab.backend import Containerlab
from netwright_lab.errors import ConfigRefused, LabError, LabNotRunning
from netwright_lab.guest.backend import Guest
from netwright_lab.namespaces.backend import Namespaces
from netwright_lab.prerequisites import require
from netwright_lab.processes import TIMEOUT, Completed, in_parallel, run, wait_until
from netwright_lab.record import Options, Record
from netwright_lab.wiring import EDGE, MANAGEMENT, End, LabPort, cables, extended, management_end
from netwright_vendors.api import registry, secrets
from netwright_vendors.api.device import Device, DeviceError, Endpoint
from netwright_vendors.api.platform import Config
from netwright_vendors.api.registry import STAND_IN

MAX_SWITCHES = 250
_IMAGE_BOOT = 1800.0
_Kind = type[Namespaces | Containerlab]
_BACKENDS: dict[str, _Kind] = {"namespaces": Namespaces, "guest": Guest, "containerlab": Containerlab}


class Lab:
    """Any number of processes and threads may use one lab. Leaving a `with` block takes it down."""

    def __init__(self, folder: Path, options: Options, backend: Backend) -> None:
        self.folder = folder
        self.backend = backend
        self._options = options

    @classmethod
    def start(cls, folder: Path, gscs: Mapping[str, Gsc], options: Options | None = None) -> "Lab":
        """Cables `gscs` and boots them with management config only. On failure nothing stays behind."""
        folder = folder.resolve()
        options = require(options or Options(), kernel.needed(gscs.values()))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with record.locked(folder):
            if old := cls._recorded(folder):
                if old.backend.running():
                    raise BadInput(
                        "lab-running", "the lab is running already", help="`netwright lab down` ends it"
                    )
                old._remove()
            system.make_login_key(folder)
            lab = cls(folder, options, _BACKENDS[options.backend].start(folder, options))
            try:
                record.write(folder, Record(record.VERSION, options, lab.backend.handle, {}))
                lab._grow(gscs)
            except BaseException:
                lab._remove()
                raise
        return lab

    @classmethod
    def attach(cls, folder: Path) -> "Lab":
        lab = cls._recorded(folder.resolve())
        if lab is None or not lab.backend.running():
            raise LabNotRunning
        return lab

    @classmethod
    def down_in(cls, folder: Path) -> bool:
        """Ends the lab of `folder`, or clears away a dead one. False when there was neither."""
        lab = cls._recorded(folder.resolve())
        if lab:
            lab.down()
        return lab is not None

    @classmethod
    def _recorded(cls, folder: Path) -> "Lab | None":
        found = record.read(folder)
        if found is None:
            return None
        return cls(
            folder, found.options, _BACKENDS[found.options.backend](folder, found.options, found.handle)
        )

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    def down(self) -> None:
        if not self.folder.exists():
            self.backend.stop()
            return
        with record.locked(self.folder):
            self._remove()

    @property
    def record(self) -> Record:
        found = record.read(self.folder)
        if found is None or found.handle != self.backend.handle:
            raise LabNotRunning
        return found

    @property
    def switches(self) -> list[str]:
        return list(self.record.wiring)

    def grow(self, gscs: Mapping[str, Gsc]) -> list[str]:
        """Adds blank switches, and adds and moves cables, as `gscs` call for. Returns the new switches."""
        with record.locked(self.folder):
            return self._grow(gscs)

    def adapt(self, gsc: Gsc) -> Gsc:
        """What the lab runs in place of `gsc`. `standin.stand_in` also says what was stripped."""
        return images.adapt(gsc) if self.has_image(gsc) else standin.stand_in(gsc).gsc

    def has_image(self, gsc: Gsc) -> bool:
        return gsc.platform != STAND_IN and gsc.platform in self._options.images

    def secret(self, name: str) -> str:
        return standin.secret(name)

    def endpoint(self, switch: str) -> Endpoint:
        self.ports(switch)
        if platform := self.record.platforms.get(switch):
            image = images.of(platform)
            port = self.backend.published(switch, image.api_port)
            options = (
                {"ssh_port": str(self.backend.published(switch, image.ssh_port))} if image.ssh_port else {}
            )
            # An image makes its own keys as it boots, so there is none to check against.
            return Endpoint(
                switch, "127.0.0.1", images.USERNAME, port, image.password, verify=False, options=options
            )
        return Endpoint(
            switch=switch,
            host=standin.management_address(switch),
            username=self.backend.username,
            key_file=str(self.folder / system.LOGIN_KEY),
            known_hosts=str(self.folder / system.KNOWN_HOSTS),
            socket=str(self.backend.sockets / management_end(switch)[1]),
            timeout=Endpoint.timeout * self.backend.slowness,
        )

    def interface(self, switch: str, port: str) -> End:
        """The Linux interface of a port that the GSC calls `port`."""
        for interface, lab_port in self.ports(switch).items():
            if lab_port.port == port:
                return switch, interface
        raise BadInput("lab-unknown-port", f"{switch} has no port {port} in the lab")

    def argv(self, switch: str, command: Sequence[str], *, terminal: bool = False) -> list[str]:
        if switch not in (MANAGEMENT, EDGE) and switch not in self.record.hosts:
            self.ports(switch)
        return [*self.backend.enter(switch, terminal=terminal), *command]

    def exec(
        self,
        switch: str,
        command: Sequence[str] | str,
        *,
        stdin: str = "",
        check: bool = True,
        timeout: float = TIMEOUT,
    ) -> Completed:
        """Runs a command or a shell script on a switch or a host, as if on its console."""
        words = ["sh", "-ec", command] if isinstance(command, str) else command
        what = f"`{shlex.join(words)[:60].splitlines()[0]}` on {switch}"
        timeout *= self.backend.slowness
        return run(self.argv(switch, words), stdin=stdin, check=check, timeout=timeout, what=what)

    def load(self, gscs: Mapping[str, Gsc]) -> None:
        """Replaces the switches' running configs with those of `gscs`, adapted, all at once."""
        adapted = [self.adapt(gsc) for gsc in gscs.values()]
        frr = registry.platform(STAND_IN)
        self.load_configs({gsc.name: frr.render(gsc) for gsc in adapted if gsc.platform == STAND_IN})
        in_parallel(self._load_image, [gsc for gsc in adapted if gsc.platform != STAND_IN])

    def connect(self, switch: str) -> Device:
        platform = self.record.platforms.get(switch, STAND_IN)
        return registry.platform(platform).connect(self.endpoint(switch))

    def load_configs(self, configs: Mapping[str, Config]) -> None:
        """Takes FRR configs as they are, from the console."""

        def load(switch: str) -> None:
            done = self.exec(switch, loading.LOAD, stdin=loading.with_agent(configs[switch]), check=False)
            if done.returncode:
                raise ConfigRefused(switch, done.stderr.strip()[-500:])

        in_parallel(load, configs)

    def ports(self, switch: str) -> Mapping[str, LabPort]:
        wiring = self.record.wiring
        if switch not in wiring:
            raise BadInput(
                "lab-unknown-switch",
                f"the lab has no switch {switch}",
                help=f"it has {some(list(wiring), most=8)}",
            )
        return wiring[switch]

    def _grow(self, gscs: Mapping[str, Gsc]) -> list[str]:
        before = self.record
        added = [name for name in gscs if name not in before.wiring]
        if (count := len(before.wiring) + len(added)) > MAX_SWITCHES:
            raise BadInput(
                "lab-too-large",
                f"a lab holds up to {MAX_SWITCHES} switches, and this one needs {count:,}",
                help="`netwright verify --engine lab` emulates a slice, and the `sim` target takes any size",
            )
        if self._options.backend != "guest" and (absent := kernel.lacking(kernel.needed(gscs.values()))):
            raise BadInput(
                "lab-kernel",
                f"the network needs {' and '.join(absent)}, which the lab's kernel lacks",
                help="`netwright lab down`, then `netwright lab up --backend guest`, boots one with them",
            )
        blank = {name: self.adapt(gscs[name]) for name in added}
        platforms = before.platforms | {
            n: gsc.platform for n, gsc in blank.items() if gsc.platform != STAND_IN
        }
        after = replace(before, wiring=extended(before.wiring, gscs, platforms), platforms=platforms)
        if after == before:
            return []
        laid = set(cables(before.wiring, platforms))
        wanted = list(cables(after.wiring, platforms))
        new = [cable for cable in wanted if cable not in laid]
        with patching.unplugged(self.backend, laid.difference(wanted), before.hosts):
            self.backend.extend(after, added, new)
        record.write(self.folder, after)
        if not before.wiring:
            patching.make_management_network(self.backend)
        patching.bring_up_far_ends(self.backend, new)
        in_parallel(self._boot, blank.values())
        return added

    def _boot(self, gsc: Gsc) -> None:
        if gsc.platform != STAND_IN:
            wait_until(lambda: self._answers(gsc.name), f"{gsc.name} to boot", timeout=_IMAGE_BOOT)
            images.prepare(gsc, self.endpoint(gsc.name))
            wait_until(lambda: self._answers(gsc.name), f"{gsc.name} to route", timeout=_IMAGE_BOOT)
            return
        script = f"ip address add {gsc.management.addresses[0]} dev eth0 nodad\nip link set eth0 up\n"
        self.exec(gsc.name, script + system.START_FRR)
        if self._options.managed:
            blank = registry.platform(STAND_IN).bootstrap(gsc)
            self.exec(gsc.name, loading.LOAD_AND_SAVE, stdin=loading.with_agent(blank))
            if self.backend.username == "root":
                self.exec(gsc.name, system.START_LLDP)
            self._relay(gsc.name)

    def _answers(self, switch: str) -> bool:
        try:
            with closing(self.connect(switch)) as device:
                return bool(device.identity() and device.running())
        except DeviceError:
            return False

    def _load_image(self, gsc: Gsc) -> None:
        platform = registry.platform(gsc.platform)
        config = secrets.resolve(platform.render(gsc), standin.secret)
        with closing(self.connect(gsc.name)) as device:
            config = dict(platform.carry_over(device.running(), config, gsc.unmanaged))
            try:
                device.commit(config, name="lab", revert_in=300, lease=0)
            except DeviceError as error:
                if error.failure == "rejected":
                    raise ConfigRefused(gsc.name, error.message) from None
                raise
            device.confirm("lab", lease=0)

    def _relay(self, switch: str) -> None:
        with socket.socket(socket.AF_UNIX) as control:
            control.settimeout(TIMEOUT)
            control.connect(str(self.backend.sockets / "control"))
            control.sendall(f"{management_end(switch)[1]} {standin.management_address(switch)}\n".encode())
            if not control.recv(8):
                raise LabError("lab-start", f"the SSH relay did not take {switch}")

    def _remove(self) -> None:
        self.backend.stop()
        for name in (record.FILE, system.LOGIN_KEY, f"{system.LOGIN_KEY}.pub", system.KNOWN_HOSTS):
            (self.folder / name).unlink(missing_ok=True)
