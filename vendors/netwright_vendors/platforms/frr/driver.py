"""The NAPALM driver for FRR on Linux, and the `Device` that commits through it."""

import contextlib
import re
from collections.abc import Callable, Iterator
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from napalm.base import NetworkDriver, exceptions

from netwright_vendors.api.device import DeviceError, Endpoint
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.linux.switch import syntax as host
from netwright_vendors.formats.structured.device import AgentDevice, TenantAgentDevice
from netwright_vendors.onbox import outlines
from netwright_vendors.onbox.client import Agent
from netwright_vendors.platforms.frr import BACKEND, PLATFORM, getters
from netwright_vendors.platforms.frr.switch import syntax

_FILE_MARK = re.compile(r"^### file: (\S+)\n", re.MULTILINE)
_EXCEPTIONS: dict[str, type[Exception]] = {
    "credentials": exceptions.ConnectAuthError,
    "host-key": exceptions.ConnectionException,
    "refused": exceptions.ConnectionException,
    "timeout": exceptions.CommandTimeoutException,
    "locked": exceptions.CommitError,
    "stale-lease": exceptions.CommitError,
    "no-pending-commit": exceptions.CommitError,
    "rejected": exceptions.ReplaceConfigException,
}


class FrrDriver(NetworkDriver):
    """A config is one text, with a line `### file: NAME` above each file. Plain text replaces frr.conf alone.

    `optional_args`: `port`, `key_file`, `alt_key_file` (trusted host keys; by default the user's own),
    `ssh_strict` (on by default), and `socket` (a Unix socket that leads to the SSH server).
    """

    platform = "frr"

    def __init__(
        self,
        hostname: str,
        username: str,
        password: str,
        timeout: int = 60,
        optional_args: dict[str, Any] | None = None,
    ) -> None:
        options = optional_args or {}
        self.hostname, self.username, self.password, self.timeout = hostname, username, password, timeout
        self.force_no_enable = True
        self.endpoint: Endpoint = options.get("endpoint") or Endpoint(
            hostname,
            hostname,
            username,
            port=options.get("port"),
            password=password or "",
            key_file=options.get("key_file") or "",
            known_hosts=options.get("alt_key_file") or "",
            verify=options.get("ssh_strict", True),
            socket=options.get("socket") or "",
            timeout=timeout,
        )
        self.lease: int | None = None  # sent with every write, when set
        self.commit_name: str | None = None  # when set, only this commit is confirmed or rolled back
        self._agent: Agent | None = None
        self._candidate: Config | None = None

    @property
    def agent(self) -> Agent:
        if self._agent is None:
            raise exceptions.ConnectionClosedException(f"{self.hostname}: call open() first")
        return self._agent

    def open(self) -> None:
        try:
            self._agent = Agent(self.endpoint, BACKEND)
        except DeviceError as error:
            kinds = {"credentials": exceptions.ConnectAuthError, "timeout": exceptions.ConnectTimeoutError}
            raise kinds.get(error.failure, exceptions.ConnectionException)(error.message) from error

    def close(self) -> None:
        """A pending commit and its timer stay on the switch."""
        if self._agent:
            self._agent.close()
        self._agent = self._candidate = None

    def is_alive(self) -> Any:
        return {"is_alive": bool(self._agent and self._agent.connection.is_open())}

    def load_replace_candidate(self, filename: str | None = None, config: str | None = None) -> None:
        text = Path(filename).read_text(encoding="utf-8-sig") if filename else config or ""
        if not outlines.plain(text):
            raise exceptions.ReplaceConfigException(f"{self.hostname}: the candidate is empty")
        first, *rest = _FILE_MARK.split(text.replace("\r\n", "\n"))
        if rest:
            self._candidate = {"frr.conf": first} | dict(zip(rest[::2], rest[1::2], strict=True))
        else:
            with self._switch() as switch:
                self._candidate = {**switch.running(), "frr.conf": first}

    def compare_config(self) -> str:
        with self._switch() as switch:
            return switch.compare(self._candidate) if self._candidate else ""

    def discard_config(self) -> None:
        self._candidate = None

    def commit_config(self, message: str = "", revert_in: int | None = None) -> None:
        """`message` names the commit, and `revert_in` is in seconds."""
        candidate, self._candidate = self._candidate, None
        if candidate is None:
            raise exceptions.CommitError(f"{self.hostname}: no candidate is loaded")
        with self._switch() as switch:
            switch.commit(candidate, name=message or "napalm", revert_in=revert_in, lease=self.lease)

    def has_pending_commit(self) -> bool:
        with self._switch() as switch:
            return switch.pending() is not None

    def confirm_commit(self) -> None:
        with self._switch() as switch:
            switch.confirm(self.commit_name, lease=self.lease)

    def rollback(self) -> None:
        """Undoes the pending commit or, when there is none and none is named, the last one if it was kept."""
        with self._switch() as switch:
            if self.commit_name is not None or switch.pending():
                switch.revert(self.commit_name, lease=self.lease)
            elif previous := self.agent.call("previous"):
                switch.commit(previous, name="rollback", revert_in=None, lease=self.lease)

    def save_config(self) -> None:
        """Makes the running config the startup config, which committing never does."""
        with self._switch() as switch:
            switch.save(lease=self.lease)

    def get_config(
        self, retrieve: str = "all", full: bool = False, sanitized: bool = False, format: str = "text"
    ) -> Any:
        with self._switch() as switch:
            sources: dict[str, Callable[[], Config | None]] = {
                "running": switch.running,
                "startup": switch.startup,
                "candidate": lambda: self._candidate,
            }
            texts = {
                kind: _joined(read() or {}) if retrieve in ("all", kind) else ""
                for kind, read in sources.items()
            }
        if sanitized:
            return {kind: "\n".join(map(_sanitized, text.split("\n"))) for kind, text in texts.items()}
        return texts

    def get_facts(self) -> Any:
        with self._switch():
            return self.agent.call("facts")

    def get_bgp_neighbors(self) -> Any:
        with self._switch():
            return getters.bgp_neighbors(self.agent.call("show", command="bgp neighbors"))

    def get_route_to(self, destination: str = "", protocol: str = "", longer: bool = False) -> Any:
        wanted = ip_network(destination, strict=False) if destination else None
        with self._switch():
            tables = [
                self.agent.call("show", command=f"{ip} route")
                for version, ip in ((4, "ip"), (6, "ipv6"))
                if wanted is None or wanted.version == version
            ]
        routes = {prefix: entries for table in tables for prefix, entries in table.items()}
        return getters.routes_to(routes, wanted, protocol, longer)

    def get_lldp_neighbors(self) -> Any:
        with self._switch() as switch:
            return {port: [{"hostname": n.hostname, "port": n.port}] for port, n in switch.lldp().items()}

    def cli(self, commands: list[str], encoding: str = "text") -> dict[str, Any]:
        """The commands go to the Linux shell."""
        if encoding != "text":
            raise NotImplementedError(f"{encoding} is not a supported encoding")
        with self._switch():
            return {command: self.agent.connection.send_command(command) for command in commands}

    @contextlib.contextmanager
    def _switch(self) -> Iterator[AgentDevice]:
        try:
            yield AgentDevice(self.agent, PLATFORM)
        except DeviceError as error:
            raise _EXCEPTIONS.get(error.failure, exceptions.CommandErrorException)(error.message) from error


class FrrDevice(TenantAgentDevice):
    """NAPALM's calls for the config, and the agent's for what NAPALM lacks.

    `revert` is the agent's too: NAPALM's rollback would undo a confirmed commit when none is pending.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._driver = FrrDriver(endpoint.switch, endpoint.username, "", optional_args={"endpoint": endpoint})
        with self._napalm(None, None) as driver:
            driver.open()
        super().__init__(self._driver.agent, PLATFORM)

    def commit(self, config: Config, *, name: str | None, revert_in: int | None, lease: int | None) -> None:
        with self._napalm(name, lease) as driver:
            driver.load_replace_candidate(config=_joined(config))
            driver.commit_config(name or "", revert_in)

    def confirm(self, name: str | None, *, lease: int | None) -> None:
        with self._napalm(name, lease) as driver:
            driver.confirm_commit()

    @contextlib.contextmanager
    def _napalm(self, name: str | None, lease: int | None) -> Iterator[FrrDriver]:
        self._driver.commit_name, self._driver.lease = name, lease
        try:
            yield self._driver
        except exceptions.NapalmException as error:
            if isinstance(error.__cause__, DeviceError):
                raise error.__cause__ from None
            switch = self._driver.hostname
            raise DeviceError(switch, "rejected", str(error).removeprefix(f"{switch}: ")) from None


def _joined(config: Config) -> str:
    return "".join(f"### file: {file}\n{text.rstrip()}\n" for file, text in config.items())


def _sanitized(line: str) -> str:
    words = line.lstrip()
    return line[: len(line) - len(words)] + host.SECRETS.hidden(syntax.SECRETS.hidden(words))
