"""What a host presents to prove who it is, an SSH key or a certificate, and the files that record it."""

import base64
import hashlib
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from netwright_compiler.intent import reader
from netwright_controller.base.files import replace_file
from netwright_vendors.api.device import DeviceError, Endpoint
from netwright_vendors.transport import https, ssh


@dataclass(frozen=True)
class HostKey:
    """`kind` is an SSH key's type, or `certificate`."""

    kind: str
    data: bytes

    @property
    def fingerprint(self) -> str:
        """As `ssh-keygen -l` prints it, or `openssl x509 -fingerprint -sha256`."""
        digest = hashlib.sha256(self.data).digest()
        if self.kind == "certificate":
            return digest.hex(":").upper()
        return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")

    def has_fingerprint(self, text: str) -> bool:
        given = re.sub(r"(?i)^sha-?256( fingerprint)?[:=]", "", text.strip()).rstrip("=")
        digest = hashlib.sha256(self.data).digest()
        as_base64 = base64.b64encode(digest).decode().rstrip("=")
        return given == as_base64 or re.sub(r"[: ]", "", given).lower() == digest.hex()


@dataclass(frozen=True)
class KnownHosts:
    """One SSH server's entries in a known_hosts file. The file's other lines are kept as they are."""

    endpoint: Endpoint
    port: int
    file: Path

    def recorded(self) -> list[HostKey]:
        found = (self._entry(line) for line in _text(self.file).splitlines())
        return [HostKey(each.key.get_name(), each.key.asbytes()) for each in found if each and each.key]

    def presented(self, recorded: Sequence[HostKey]) -> HostKey:
        with _stream(self.endpoint, self.port) as stream, closing(paramiko.Transport(stream)) as transport:
            # A server has a key of each type, and shows the one that the client asks for first.
            known = {_key_type(key.kind) for key in recorded}
            options = transport.get_security_options()
            options.key_types = sorted(options.key_types, key=lambda kind: _key_type(kind) not in known)
            transport.banner_timeout = self.endpoint.timeout
            transport.start_client(timeout=self.endpoint.timeout)
            key = transport.get_remote_server_key()
            return HostKey(key.get_name(), key.asbytes())

    def record(self, key: HostKey) -> None:
        lines = []
        for line in _text(self.file).splitlines():
            if not self._entry(line):
                lines.append(line)
                continue
            names, rest = line.split(None, 1)
            if others := [name for name in names.split(",") if not self._names_us(name)]:
                lines.append(f"{','.join(others)} {rest}")
        lines.append(f"{self._name} {key.kind} {base64.b64encode(key.data).decode()}")
        replace_file(self.file, "\n".join(lines) + "\n")

    @property
    def _name(self) -> str:
        return self.endpoint.host if self.port == 22 else f"[{self.endpoint.host}]:{self.port}"

    def _names_us(self, name: str) -> bool:
        with suppress(ValueError, AssertionError):  # Paramiko asserts the length of the salt
            if name.startswith("|1|"):
                return name == paramiko.HostKeys.hash_host(self._name, name)
        return name == self._name

    def _entry(self, line: str) -> HostKeyEntry | None:
        words = line.split()
        if words and any(map(self._names_us, words[0].split(","))):
            with suppress(InvalidHostKey, paramiko.SSHException, ValueError):
                return HostKeyEntry.from_line(" ".join(words))
        return None


@dataclass(frozen=True)
class CertificateFile:
    """One HTTPS server's own certificate, in a file of its own."""

    endpoint: Endpoint
    port: int
    file: Path

    def recorded(self) -> list[HostKey]:
        with suppress(ValueError):
            return [HostKey("certificate", each) for each in https.certificates_in(_text(self.file))]
        return [HostKey("certificate", b"")]  # A damaged record must not allow trust on first use.

    def presented(self, recorded: Sequence[HostKey]) -> HostKey:
        context = https.tls_context(self.endpoint)
        # Through buffers, because the channel of a jump host is not a socket that `ssl` can wrap.
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        session = context.wrap_bio(incoming, outgoing, server_hostname=self.endpoint.host)
        with _stream(self.endpoint, self.port) as stream:
            while True:
                try:
                    session.do_handshake()
                except ssl.SSLWantReadError:
                    stream.sendall(outgoing.read())
                    if not incoming.write(stream.recv(65536)):
                        raise EOFError from None
                else:
                    stream.sendall(outgoing.read())
                    return HostKey("certificate", session.getpeercert(binary_form=True) or b"")

    def record(self, key: HostKey) -> None:
        replace_file(self.file, ssl.DER_cert_to_PEM_cert(key.data))


Record = KnownHosts | CertificateFile
Presented = list[tuple[Record, HostKey]]


def presented_by(records: Sequence[Record]) -> Presented:
    return [(record, record.presented(record.recorded())) for record in records]


def missing_fingerprints(shown: Presented, fingerprints: Sequence[str]) -> str:
    return ", ".join(text for text in fingerprints if not any(p.has_fingerprint(text) for _, p in shown))


@contextmanager
def _stream(endpoint: Endpoint, port: int) -> Iterator[Any]:
    """Nothing is sent over it but the opening of a handshake: no name, and no password."""
    place = f"{endpoint.host} port {port}"
    try:
        with closing(ssh.Dialer(endpoint)) as dialer, closing(dialer.dial(port)) as stream:
            stream.settimeout(endpoint.timeout)
            yield stream
    except (OSError, EOFError, paramiko.SSHException) as error:
        if mismatch := https.cipher_error(endpoint, error):
            raise mismatch from None
        silent = isinstance(error.__context__, TimeoutError) or "No existing session" in str(error)
        if silent or isinstance(error, TimeoutError):
            detail = f"no answer from {place} in {endpoint.timeout:g} s"
            raise DeviceError(endpoint.switch, "timeout", detail) from None
        cause = getattr(error, "strerror", "") or getattr(error, "text", "") or "the handshake broke off"
        raise DeviceError(endpoint.switch, "refused", f"cannot reach {place}: {cause}") from None


def _key_type(algorithm: str) -> str:
    return "ssh-rsa" if algorithm.startswith("rsa-sha2-") and "-cert-" not in algorithm else algorithm


def _text(file: Path) -> str:
    return reader.decode(file.name, file.read_bytes()) if file.exists() else ""
