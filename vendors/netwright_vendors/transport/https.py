"""HTTPS to a switch's API: certificates verified, jump hosts followed, each failure told apart.

The vendors' own clients verify nothing by default, honour proxy variables, and log what they send.
"""

import base64
import contextlib
import functools
import http.client
import json
import re
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import paramiko

from netwright_vendors.api.device import DeviceError, Endpoint
from netwright_vendors.transport.ssh import Dialer

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)
_CIPHERS = "tls_ciphers"
_OLDER_CIPHERS = (
    f"for older software, put `options: {{{_CIPHERS}: AES256-SHA}}` in the switch's entry of the inventory"
)
_RECORD = "make sure that it is the right switch, then record its certificate with `netwright trust`"


class Client(Dialer):
    """Each request has a connection of its own, so that none is ever sent twice."""

    def __init__(self, endpoint: Endpoint, usual_port: int = 443) -> None:
        if not endpoint.password:
            raise DeviceError(endpoint.switch, "credentials", "its API takes a password, and none was given")
        super().__init__(endpoint)
        self._port = endpoint.port or usual_port
        self._recorded = self._read_recorded()
        self.timeout = endpoint.timeout

    @contextlib.contextmanager
    def waiting_longer(self, factor: int) -> Iterator[None]:
        self.timeout = self._endpoint.timeout * factor
        try:
            yield
        finally:
            self.timeout = self._endpoint.timeout

    def post(self, path: str, body: str) -> Any:
        """The reply's JSON, to a JSON-RPC request."""
        return self.parsed(*self.request("POST", path, body, "application/json-rpc"))

    def request(self, method: str, path: str, body: str, content_type: str) -> tuple[int, bytes]:
        """The reply's status and content."""
        endpoint = self._endpoint
        login = base64.b64encode(f"{endpoint.username}:{endpoint.password}".encode()).decode()
        headers = {"Content-Type": content_type, "Authorization": f"Basic {login}"}
        connection = http.client.HTTPConnection(endpoint.host, self._port)
        try:
            connection.sock = self._verified()
            connection.sock.settimeout(self.timeout)
            connection.request(method, path, body.encode() or None, headers)
            reply = connection.getresponse()
            if reply.status in (401, 403):
                raise self._error("credentials", f"it refused the login of {endpoint.username}")
            return reply.status, reply.read()
        except (OSError, EOFError, http.client.HTTPException, paramiko.SSHException) as error:
            raise self._explain(error, connected=connection.sock is not None) from None
        finally:
            connection.close()

    def parsed(self, status: int, content: bytes) -> Any:
        try:
            return json.loads(content)
        except ValueError:
            raise self._error(
                "bad-reply", f"its reply (HTTP {status}) is empty, cut off or not JSON"
            ) from None

    def _read_recorded(self) -> set[bytes]:
        file = self._endpoint.ca_file
        if not (file and self._endpoint.verify):
            return set()
        try:
            recorded = set(certificates_in(Path(file).read_text("latin-1")))
        except (OSError, ValueError):
            recorded = set()
        if not recorded:
            raise self._error("certificate", f"{file} cannot be read as PEM certificates")
        return recorded

    def _verified(self) -> ssl.SSLSocket:
        endpoint = self._endpoint
        # A switch's own certificate seldom bears its name, so a recorded one is compared whole.
        if self._recorded or not endpoint.verify:
            stream = self._handshake(tls_context(endpoint))
            if not endpoint.verify or stream.getpeercert(binary_form=True) in self._recorded:
                return stream
            stream.close()
        stream = self._handshake(tls_context(endpoint, endpoint.ca_file))
        self._recorded = set()
        return stream

    def _handshake(self, context: ssl.SSLContext) -> ssl.SSLSocket:
        with self._socket() as stream:
            stream.settimeout(self._endpoint.timeout)
            return context.wrap_socket(stream, server_hostname=self._endpoint.host)

    def _socket(self) -> socket.socket:
        stream = self.dial(self._port)
        if isinstance(stream, socket.socket):
            return stream
        # TLS needs a real socket.
        ours, theirs = socket.socketpair()
        threading.Thread(target=_relay, args=(theirs, stream), daemon=True).start()
        return ours

    def _explain(self, error: BaseException, *, connected: bool) -> DeviceError:
        host = self._endpoint.host
        if isinstance(error, ssl.SSLCertVerificationError):
            state = "is not the recorded one, and " if self._recorded else ""
            return self._error(
                "certificate", f"its certificate {state}is not trusted: {error.verify_message}", _RECORD
            )
        if mismatch := cipher_error(self._endpoint, error):
            return mismatch
        if isinstance(error, TimeoutError):
            waited = self.timeout if connected else self._endpoint.timeout
            return self._error("timeout", f"no answer from {host} in {waited:g} s")
        if connected or isinstance(error, http.client.HTTPException):
            return self._error("bad-reply", "its reply is empty or cut off")
        cause = getattr(error, "strerror", "") or "the connection was closed"
        return self._error("refused", f"cannot reach HTTPS at {host}: {cause}")


def certificates_in(text: str) -> list[bytes]:
    return [ssl.PEM_cert_to_DER_cert(pem) for pem in _PEM.findall(text)]


def tls_context(endpoint: Endpoint, authorities: str | None = None) -> ssl.SSLContext:
    """Verifies against a file, against the system's authorities when that is empty, or not at all."""
    ciphers = endpoint.options.get(_CIPHERS, "")
    try:
        return _system_context(ciphers) if authorities == "" else _context(authorities, ciphers)
    except ssl.SSLError as error:
        if "No cipher" not in str(error):
            raise
        detail = f"the option `{_CIPHERS}` names no cipher that OpenSSL has"
        raise DeviceError(endpoint.switch, "refused", detail, help=_OLDER_CIPHERS) from None


def cipher_error(endpoint: Endpoint, error: BaseException) -> DeviceError | None:
    """The error to raise if a handshake failed because the two ends have no cipher in common."""
    if isinstance(error, ssl.SSLError) and re.search("ALERT_HANDSHAKE_FAILURE|DH_KEY_TOO_SMALL", str(error)):
        detail = f"its HTTPS server shares no cipher with this machine; see the option `{_CIPHERS}`"
        return DeviceError(endpoint.switch, "refused", detail, help=_OLDER_CIPHERS)
    return None


def _context(authorities: str | None, ciphers: str) -> ssl.SSLContext:
    if authorities is None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    else:
        context = ssl.create_default_context(cafile=authorities or None)
    if ciphers:
        context.set_ciphers(ciphers)
    return context


_system_context = functools.cache(functools.partial(_context, ""))


def _relay(near: socket.socket, far: paramiko.Channel) -> None:
    with contextlib.suppress(OSError, EOFError), near, far:
        while True:
            source = near if near.fileno() in select.select([near.fileno(), far.fileno()], [], [])[0] else far
            if not (data := source.recv(65536)):
                return
            (far if source is near else near).sendall(data)
