"""NAPALM's NX-OS driver over NX-API, as a `Device`.

NAPALM's own replace is not used. It needs a checkpoint file, has no timer, saves at once, hides a lost
connection, and passes the config through the controller's /tmp. `configure replace` has a timer, but takes no
name for a commit. So a checkpoint marks ours, and is also the way back.

None of this has run on NX-OS. docs/platforms/nxos.md says which parts Cisco documents, and which are assumed.
"""

import contextlib
import dataclasses
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import msgspec
from napalm.nxapi_plumbing import Device as NxapiDevice
from napalm.nxapi_plumbing import RPCClient
from napalm.nxapi_plumbing.errors import NXAPICommandError
from napalm.nxos import NXOSDriver

from netwright_vendors.api.device import (
    DeviceError,
    Identity,
    LosslessState,
    PendingCommit,
    PortState,
    SessionState,
)
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.text.device import NapalmDevice, guarded
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.nxos import getters, ports, releases, replacement
from netwright_vendors.transport.https import Client
from netwright_vendors.transport.ssh import Connection

T = TypeVar("T")

_OLDEST, _NEWEST = (9, 2), (10, 3)  # the releases whose captured configs the driver is tested with
_OWN_VRFS = ("default", "management", "egress-loadbalance-resolution-")
_DEFAULTS = 'show running-config all | include "system default switchport"'
_CHECKPOINT = "netwright"
_MARK = re.compile(rf"(?ms)^\s*\d+\) {_CHECKPOINT}:.*?Description: *([^\n]*)")
_TIMERS = range(30, 3601)
_LATENESS = 600  # seconds: the timer starts only when the replace ends, and undoing it takes as long again
_NO_DIFFERENCE = "Rollback Patch is Empty"
_LOCKED = re.compile(r"(?i)\block(?:ed)?\b|in progress|already exists")


class _Mark(NamedTuple):
    name: str
    deadline: int  # the switch's uptime


class _Nxapi(RPCClient):
    def __init__(self, client: Client) -> None:
        super().__init__("", "", "")
        self._client = client

    def _send_request(self, commands: list[str], method: str) -> Any:
        reply = self._client.post("/ins", self._build_payload(commands, method))
        return SimpleNamespace(text=msgspec.json.encode(reply).decode())


class NxosDevice(NapalmDevice):
    @guarded
    def _open(self) -> None:
        self._client = Client(self._endpoint)
        self._driver = NXOSDriver(self._endpoint.host, self._endpoint.username, "")
        self._api = self._driver.device = NxapiDevice("", "", "")
        self._api.api = _Nxapi(self._client)
        self._api.show("show hostname")

    @guarded
    def identity(self) -> Identity:
        hostname = self._read("show version", lambda reply: str(reply["host_name"]))
        release, number = self._release()
        caution = ""
        if number < _OLDEST:
            caution = f"NX-OS {release} is older than 9.2, so Netwright will read it and not change it."
        elif number[:2] > _NEWEST:
            caution = f"NX-OS {release} is newer than 10.3, the last release that Netwright was checked with."
        if number >= releases.LOAD_BALANCING and (waiting := self._awaiting_reload()):
            caution = f"`{waiting[0]}` takes effect only once the switch is reloaded. {caution}".strip()
        return Identity(hostname, "nxos", self._read("show inventory", getters.serial), release, caution)

    @guarded
    def pending(self) -> PendingCommit | None:
        if (mark := self._mark()) is None:
            return None
        left = mark.deadline - self._uptime()
        if left > _TIMERS[-1]:  # the uptime has started again, and no timer outlasts a reboot
            return None
        if left <= 0 and (left < -_LATENESS or self._is_at_checkpoint()):
            return None
        return PendingCommit(mark.name, max(0, left))

    @guarded
    def sessions(self) -> Sequence[SessionState]:
        return self._sessions().get("default", [])

    @guarded
    def vrf_sessions(self) -> Mapping[str, Sequence[SessionState]]:
        return {vrf: own for vrf, own in self._sessions().items() if vrf not in _OWN_VRFS}

    @guarded
    def vrf_routes(self) -> Mapping[str, Mapping[str, frozenset[str]]]:
        found: dict[str, dict[str, frozenset[str]]] = {}
        for command in ("show ip route vrf all", "show ipv6 route vrf all"):
            for vrf, routes in self._read(command, getters.vrf_routes, as_text=True).items():
                found.setdefault(vrf, {}).update(routes)
        return {vrf: routes for vrf, routes in found.items() if vrf not in _OWN_VRFS}

    @guarded
    def tunnels(self) -> Mapping[int, frozenset[str]]:
        if "interface nve1" not in self._enabled():
            return {}
        replication = self._run("show nve vni ingress-replication")
        return self._read("show nve vni", lambda reply: getters.tunnels(reply, replication))

    @guarded
    def bonds(self) -> Mapping[int, frozenset[str]]:
        return self._read("show port-channel summary", getters.bonds)

    @guarded
    def routes(self) -> Mapping[str, frozenset[str]]:
        return self._read("show ip route", getters.routes) | self._read("show ipv6 route", getters.routes)

    @guarded
    def ports(self) -> Mapping[str, PortState]:
        flow_control = None
        with contextlib.suppress(NXAPICommandError):  # not every model has PFC
            flow_control = self._api.show("show interface priority-flow-control")
        return self._read("show interface", lambda reply: getters.ports(reply, flow_control))

    @guarded
    def lossless(self, priority: int) -> Mapping[str, LosslessState]:
        queues = watchdog = None
        with contextlib.suppress(NXAPICommandError):
            queues = self._api.show("show queuing interface")
        with contextlib.suppress(NXAPICommandError):
            watchdog = self._api.show("show queuing pfc-queue detail")
        return getters.lossless(queues, watchdog, priority)

    def _awaiting_reload(self) -> list[str]:
        with contextlib.suppress(NXAPICommandError):
            return getters.awaiting_reload(self._run("show system config reload-pending"))
        return []

    def _enabled(self) -> Tree:
        """The running config, since a feature's commands exist only while it is on."""
        return self._platform.parse(super()._config("running")[self._platform.file])

    def _sessions(self) -> dict[str, list[SessionState]]:
        config = self._enabled()
        if "feature bgp" not in config:
            return {}
        detection: dict[str, dict[str, bool]] = {}
        scope = " vrf all" if "interface nve1" in config else ""
        for command in ("show bfd neighbors", "show bfd ipv6 neighbors") if "feature bfd" in config else ():
            for vrf, states in self._read(command + scope, getters.bfd).items():
                detection.setdefault(vrf, {}).update(states)
        overlay = (
            self._read("show bgp l2vpn evpn neighbors", getters.evpn) if "nv overlay evpn" in config else {}
        )
        return self._read(
            "show bgp all summary vrf all", lambda reply: getters.sessions(reply, detection, overlay)
        )

    def _read(self, command: str, getter: Callable[[Any], T], *, as_text: bool = False) -> T:
        reply = self._run(command) if as_text else self._api.show(command)
        try:
            return getter(reply)
        except KeyError as error:
            raise self._error("bad-reply", f"its reply to `{command}` lacks {error}") from None
        except (AttributeError, TypeError, ValueError):
            raise self._error("bad-reply", f"its reply to `{command}` has an unknown form") from None

    def _release(self) -> tuple[str, tuple[int, ...]]:
        release = self._read("show version", getters.release)
        if not (found := re.match(r"(\d+)\.(\d+)\((\d+)", release)):
            raise self._error("bad-reply", f"`{release}` is not a release of NX-OS")
        return release, tuple(map(int, found.groups()))

    def _config(self, kind: str) -> Config:
        """With a comment for each default that decides what the lines of its ports mean."""
        text = super()._config(kind)[self._platform.file]
        settings = [line.strip() for line in self._run(_DEFAULTS).splitlines()]
        if not any(line.endswith("system default switchport") for line in settings):
            raise self._error(
                "bad-reply", f"its reply to `{_DEFAULTS}` does not give the ports' default mode"
            )
        notes = "".join(f"{ports.NOTE}{line}\n" for line in settings if ports.SETTING.fullmatch(line))
        return {self._platform.file: text + notes}

    def _candidate(self, config: Config, running: Config) -> str:
        wanted = self._platform.parse(super()._candidate(config, running))
        self._require_release(wanted)
        text = running[self._platform.file]
        present = self._platform.parse(text)
        try:
            return self._platform.write(replacement.build(present, ports.defaults_of(text, present), wanted))
        except replacement.MissingPortError as error:
            help = "check the switch's `hardware` in the intent"
            raise self._error("rejected", f"it has no port {error}, which its config uses", help) from None

    def _require_release(self, wanted: Tree) -> None:
        release, number = self._release()
        if number < _OLDEST:
            raise self._error("unsupported", f"it runs NX-OS {release}", "upgrade it to 9.2 or later")
        for need in releases.needs(wanted):
            if number < need.release:
                detail = f"it runs NX-OS {release}, which has no {need.feature}"
                raise self._error("unsupported", detail, need.help)

    def _is_whole(self, text: str) -> bool:
        """NX-OS prints no last line. These two, from near its start and its end, are in every config."""
        return bool(re.search(r"(?m)^version ", text) and re.search(r"(?m)^line vty", text))

    def _difference(self, text: str) -> str:
        with self._uploaded(text, f"compare-{os.urandom(3).hex()}") as file:
            output = self._run(f"configure replace {file} show-patch")
        if "Generating Rollback Patch" not in output:
            raise self._refusal(output)
        lines = output.rpartition("Generating Rollback Patch")[2].replace(_NO_DIFFERENCE, "").splitlines()
        return "\n".join(line.rstrip() for line in lines if line.strip(" !."))

    def _replace(self, text: str, name: str, revert_in: int) -> None:
        seconds = max(revert_in, _TIMERS.start)
        if seconds not in _TIMERS:
            raise self._error("unsupported", f"its revert timer runs for at most {_TIMERS[-1]} s")
        with self._uploaded(text, "candidate") as file:
            if self._mark():  # of a commit that its timer undid
                self._require_settled()
                self._run(f"no checkpoint {_CHECKPOINT}")
            self._run(f"checkpoint {_CHECKPOINT} description {name} until {self._uptime() + seconds}")
            try:
                output = self._run(f"configure replace {file} commit-timeout {seconds}")
            except NXAPICommandError as error:
                output = error.message
            if "Configure replace completed successfully" not in output:
                if self._is_at_checkpoint():
                    self._run(f"no checkpoint {_CHECKPOINT}")
                raise self._refusal(output)

    def _confirm(self, name: str) -> None:
        try:
            self._run("configure replace commit")
        except NXAPICommandError as error:
            # A replace that changed nothing has no timer to stop.
            if not (self._is_at_checkpoint() and self._require_pending(name).seconds_left):
                raise self._error(
                    "no-pending-commit", f"it would not confirm {name}: {error.message}"
                ) from None
        self._run(f"no checkpoint {_CHECKPOINT}")

    def _revert(self, name: str) -> None:
        # The timer is stopped last, so that it still fires if the rollback fails.
        output = self._run(f"rollback running-config checkpoint {_CHECKPOINT}")
        if not self._is_at_checkpoint():
            raise self._refusal(output)
        with contextlib.suppress(NXAPICommandError):
            self._run("configure replace commit")
        self._run(f"no checkpoint {_CHECKPOINT}")

    def _save(self) -> None:
        self._run("copy running-config startup-config")

    def _mark(self) -> _Mark | None:
        summary = self._api.show("show checkpoint summary", raw_text=True) or ""
        if not (found := _MARK.search(summary)):
            return None
        if not (ours := re.fullmatch(r"(\S+) until (\d+)", found[1].strip())):
            raise self._error("locked", f"someone else has made a checkpoint called {_CHECKPOINT}")
        return _Mark(ours[1], int(ours[2]))

    def _uptime(self) -> int:
        return self._read("show version", getters.uptime)

    def _is_at_checkpoint(self) -> bool:
        output = self._run(f"show diff rollback-patch checkpoint {_CHECKPOINT} running-config")
        return _NO_DIFFERENCE in output.rpartition("Generating Rollback Patch")[2]

    @contextlib.contextmanager
    def _uploaded(self, text: str, purpose: str) -> Iterator[str]:
        file = f"bootflash:netwright-{purpose}.cfg"
        printed = {self._platform.file: replacement.with_encoded_keys(text)}
        self._secrets.update(self._platform.secret_values(printed))
        try:
            self._copy(printed[self._platform.file].encode(), file)
            yield file
        finally:
            with contextlib.suppress(DeviceError, NXAPICommandError):
                self._api.show(f"delete {file} no-prompt", raw_text=True)

    def _copy(self, content: bytes, file: str) -> None:
        port = self._endpoint.options.get("ssh_port", "22")
        if not (port.isdecimal() and 0 < int(port) < 2**16):
            raise self._error("refused", "its option ssh_port is not a port number")
        header = f"C0600 {len(content)} {file.partition(':')[2]}\n".encode()
        with contextlib.closing(Connection(dataclasses.replace(self._endpoint, port=int(port)))) as ssh:
            channel = ssh.start(f"scp -t {file}")
            for message in (b"", header, content + b"\0"):
                channel.sendall(message)
                if channel.recv(1) != b"\0":
                    help = "turn on `feature scp-server`"
                    raise self._error("refused", "it did not take the file over SCP", help)

    def _run(self, command: str) -> str:
        with self._patient():
            return self._api.show(command, raw_text=True) or ""

    def _refusal(self, output: str) -> DeviceError:
        lines = [line.strip() for line in output.splitlines() if line.strip()]
        if any("Permission denied" in line for line in lines):
            return self._forbidden()
        causes = [line for line in lines if re.search(r"(?i)error|fail|invalid|`", line)] or lines[-2:]
        detail = "it refused: " + "\n".join(causes)
        if _LOCKED.search(detail):
            return self._error("locked", detail)
        return self._error("rejected", detail, "`show config-replace log exec` on the switch has more")

    def _explain(self, error: Exception) -> DeviceError:
        if isinstance(error, NXAPICommandError):
            return self._refusal(error.message)
        if isinstance(error, TimeoutError):
            return self._error("timeout", f"no answer over SCP in {self._endpoint.timeout:g} s")
        return super()._explain(error)
