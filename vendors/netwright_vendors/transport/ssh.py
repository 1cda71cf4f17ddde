"""SSH to an endpoint: host keys verified, jump hosts followed, each failure told apart.

Paramiko logs in, because Netmiko gives no exit status and reports a bad host key as a timeout.
Netmiko drives the interactive shell.
"""

import contextlib
import logging
import re
import socket
from pathlib import Path
from typing import Any

import paramiko

from netwright_vendors.api.access import Ends
from netwright_vendors.api.device import DeviceError, Endpoint, Failure

# With no handler at all, Python would print Paramiko's tracebacks on standard error.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_RECORD_KEY = "make sure that it is the right switch, then record its key with `netwright trust`"
_TIMEOUT = re.compile("timeout|no existing session")
_CREDENTIALS = re.compile("authentication|private key|expected .* key")


class Dialer:
    """Opens streams to an endpoint's ports: directly, or through its jump host."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._jump: Connection | None = None
        self.ends: Ends | None = None  # of the last stream, if that was a direct one

    def dial(self, port: int) -> socket.socket | paramiko.Channel:
        endpoint = self._endpoint
        if not endpoint.jump:
            stream = socket.create_connection((endpoint.host, port), endpoint.timeout)
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.ends = Ends(stream.getsockname()[0], stream.getpeername()[0])
            return stream
        if self._jump and not self._jump.is_open():
            self._jump.close()
            self._jump = None
        try:
            self._jump = self._jump or Connection(endpoint.jump)
        except DeviceError as error:
            detail = f"on the way through jump host {error.message}"
            raise self._error(error.failure, detail, error.help) from None
        return self._jump.tunnel(endpoint.host, port)

    def close(self) -> None:
        if self._jump:
            self._jump.close()
        self._jump = None

    def _error(self, failure: Failure, detail: str, help: str = "") -> DeviceError:
        return DeviceError(self._endpoint.switch, failure, detail, help=help)


class Connection(Dialer):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._stream: Any = None
        self._client = paramiko.SSHClient()
        self._shell: Any = None
        try:
            self._transport = self._log_in()
        except (DeviceError, OSError, EOFError, paramiko.SSHException) as error:
            self.close()
            raise (error if isinstance(error, DeviceError) else self._explain(error)) from None

    def start(self, command: str) -> paramiko.Channel:
        """Runs `command` with no terminal, so that bytes pass unchanged and there is an exit status."""
        try:
            channel = self._transport.open_session(timeout=self._endpoint.timeout)
            channel.settimeout(self._endpoint.timeout)
            channel.exec_command(command)
        except (OSError, EOFError, paramiko.SSHException) as error:
            raise self._explain(error) from None
        return channel

    def send_command(self, command: str) -> str:
        """What the switch's Linux shell prints for `command`."""
        # Netmiko imports the drivers of every vendor, which takes long.
        from netmiko.channel import SSHChannel
        from netmiko.exceptions import NetmikoBaseException
        from netmiko.linux import LinuxSSH

        endpoint = self._endpoint
        try:
            if self._shell is None:
                terminal = self._transport.open_session(timeout=endpoint.timeout)
                terminal.get_pty("vt100", width=511, height=1000)
                terminal.invoke_shell()
                # It is given the password only to keep it out of its log.
                self._shell = LinuxSSH(host=endpoint.host, password=endpoint.password, auto_connect=False)
                self._shell.channel = SSHChannel(terminal, self._shell.encoding)
                self._shell.session_preparation()
            return str(self._shell.send_command(command, read_timeout=endpoint.timeout))
        except NetmikoBaseException:
            raise self._explain(TimeoutError()) from None
        except (OSError, EOFError, paramiko.SSHException) as error:
            raise self._explain(error) from None

    def tunnel(self, host: str, port: int) -> paramiko.Channel:
        return self._transport.open_channel(
            "direct-tcpip", (host, port), ("", 0), timeout=self._endpoint.timeout
        )

    def is_open(self) -> bool:
        return self._transport.is_active()

    def close(self) -> None:
        for part in filter(None, (self._client, self._stream)):
            with contextlib.suppress(OSError, EOFError):  # A tunnel may have died with its jump host.
                part.close()
        super().close()
        if self._shell:
            self._shell.disconnect()  # Last, because saying goodbye on a dead link could take long.
        self._shell = self._stream = None

    def _log_in(self) -> paramiko.Transport:
        endpoint = self._endpoint
        if endpoint.key_file and not Path(endpoint.key_file).is_file():
            raise self._error("credentials", f"the key file {endpoint.key_file} does not exist")
        if endpoint.socket:
            self._stream = socket.socket(socket.AF_UNIX)
            self._stream.settimeout(endpoint.timeout)
            self._stream.connect(endpoint.socket)
        else:
            self._stream = self.dial(endpoint.port or 22)
        client = self._client
        client.set_missing_host_key_policy(
            paramiko.RejectPolicy if endpoint.verify else paramiko.AutoAddPolicy
        )
        if endpoint.verify and not endpoint.known_hosts:
            client.load_system_host_keys()
        elif endpoint.verify and Path(endpoint.known_hosts).is_file():
            client.load_host_keys(endpoint.known_hosts)
        client.connect(
            endpoint.host,
            endpoint.port or 22,
            endpoint.username,
            endpoint.password or None,
            key_filename=endpoint.key_file or None,
            allow_agent=not (endpoint.password or endpoint.key_file),
            look_for_keys=False,
            sock=self._stream,
            timeout=endpoint.timeout,
            auth_timeout=endpoint.timeout,
            banner_timeout=endpoint.timeout,
        )
        if (transport := client.get_transport()) is None:
            raise EOFError
        return transport

    def _explain(self, error: BaseException) -> DeviceError:
        endpoint = self._endpoint
        if isinstance(error, paramiko.BadHostKeyException):
            return self._error(
                "host-key", f"its host key has changed, to {error.key.fingerprint}", _RECORD_KEY
            )
        text = str(error).lower()
        # Paramiko has one exception class for most failures, and keeps the cause in the context or the text.
        if "not found in known_hosts" in text:
            return self._error("host-key", "its host key is not known", _RECORD_KEY)
        timed_out = any(isinstance(each, TimeoutError) for each in (error, error.__context__))
        if timed_out or _TIMEOUT.search(text):
            return self._error("timeout", f"no answer from {endpoint.host} in {endpoint.timeout:g} s")
        if isinstance(error, paramiko.AuthenticationException) or _CREDENTIALS.search(text):
            return self._error("credentials", f"it refused the login of {endpoint.username}")
        cause = getattr(error, "strerror", "") or "the connection was closed"
        return self._error("refused", f"cannot reach SSH at {endpoint.host}: {cause}")
