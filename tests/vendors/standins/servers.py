"""HTTPS and SSH servers on loopback."""

import base64
import contextlib
import datetime
import http.server
import ipaddress
import json
import select
import socket
import socketserver
import ssl
import threading

import paramiko
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

HOST = "127.0.0.1"
USER, PASSWORD = "ops", "planted-Login-0"


def certificate(path, *, named=False, issuer=None, authority=False, old=False):
    """Writes `path`, and beside it the key. Unless `named`, it bears no address, like a switch's own."""
    key = rsa.generate_private_key(65537, 2048) if old else ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, path.stem)])
    issuer_name, issuer_key = issuer or (subject, key)
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    extensions = [
        (x509.BasicConstraints(authority, None), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False),
    ]
    if authority:
        extensions.append((x509.KeyUsage(*[False] * 5, True, True, False, False), True))
    if named:
        extensions.append((x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), False))
    for extension, critical in extensions:
        builder = builder.add_extension(extension, critical)
    pem = serialization.Encoding.PEM
    path.write_bytes(builder.sign(issuer_key, hashes.SHA256()).public_bytes(pem))
    path.with_suffix(".key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return subject, key


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__((HOST, 0), handler)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def stop(self):
        self.shutdown()
        self.server_close()


class Https(_Server):
    """`box.answer` gives a reply's JSON, and `box.spoil` says what becomes of it."""

    def __init__(self, box, certificate_file, handler=None):
        self.box = box
        self.present(certificate_file)
        super().__init__(handler or _Api)

    def present(self, certificate_file):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate_file, certificate_file.with_suffix(".key"))

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self.context.wrap_socket(request, server_side=True) as stream:
            super().finish_request(stream, client_address)


class _Api(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        box = self.server.box
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        box.logins.append(login)
        if login != f"{USER}:{PASSWORD}":
            return self.send_error(401)
        if self.path != box.path:
            return self.send_error(404)
        with box.mutex:
            box.tick()
            reply = json.dumps(box.answer(json.loads(request)))
        sent, _ = box.spoil(request, reply)
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply) if sent else 0))
        self.end_headers()
        self.wfile.write(sent.encode())

    def log_message(self, *_):
        pass


class Ssh(_Server):
    """`services` maps a subsystem, or a command's first word, to `serve(channel, command)`."""

    def __init__(self, services=None, leads_to=()):
        self.services = services or {}
        self.leads_to = leads_to  # the loopback ports that it forwards to, as a jump host
        self.forwarded = []
        self.key = paramiko.ECDSAKey.generate()
        self.transports = []
        super().__init__(None)

    def known_host(self):
        return f"[{HOST}]:{self.port} {self.key.get_name()} {self.key.get_base64()}\n"

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport = paramiko.Transport(request)
        self.transports.append(transport)
        transport.add_server_key(self.key)
        session = _Session(self)
        transport.start_server(server=session)
        held = []
        while transport.is_active():
            held.append(channel := transport.accept(0.05))
            if channel and (port := session.tunnels.get(channel.get_id())):
                threading.Thread(target=_forward, args=(channel, port), daemon=True).start()

    def stop(self):
        super().stop()
        for transport in self.transports:
            transport.close()


class _Session(paramiko.ServerInterface):
    def __init__(self, server):
        self.server = server
        self.tunnels = {}

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if (username, password) == (USER, PASSWORD) else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_direct_tcpip_request(self, chanid, origin, destination):
        if destination[0] != HOST or destination[1] not in self.server.leads_to:
            return paramiko.OPEN_FAILED_CONNECT_FAILED
        self.tunnels[chanid] = destination[1]
        self.server.forwarded.append(destination[1])
        return paramiko.OPEN_SUCCEEDED

    def check_channel_subsystem_request(self, channel, name):
        return self.check_channel_exec_request(channel, name.encode())

    def check_channel_exec_request(self, channel, command):
        serve = self.server.services.get(command.decode().split()[0])
        if serve:
            threading.Thread(target=_quietly, args=(serve, channel, command.decode()), daemon=True).start()
        return bool(serve)


def _quietly(serve, channel, command):
    with contextlib.suppress(OSError, EOFError), channel:
        serve(channel, command)


def _forward(channel, port):
    with contextlib.suppress(OSError, EOFError), channel, socket.create_connection((HOST, port)) as target:
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := (source := select.select([channel, target], [], [])[0][0]).recv(65536):
            (target if source is channel else channel).sendall(data)
