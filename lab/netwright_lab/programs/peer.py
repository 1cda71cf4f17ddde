"""Runs in the edge node, and plays an external router on one BGP session.

It reads the session as JSON from the file that it is given, dials the switch, announces the session's routes,
and keeps what it is told. It answers pings to its own address and to any in its routes, but only from a
source that it has been told a route to, as a real peer could not reply to any other.
"""

import contextlib
import ipaddress
import json
import select
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from netwright_lab.programs import speaker
from netwright_lab.programs.speaker import KEEPALIVE, LONG, MP_REACH, OPEN, UPDATE, Json

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

ROUTE_REFRESH, MP_UNREACH = 5, 15
REFRESH_CAPABILITY = 2, b""
HEADER = 19
HOLD = 90
TCP_MD5SIG = 14
ETHERTYPE = {4: 0x0800, 6: 0x86DD}


def prefixes(data: bytes, family: int) -> Iterator[Network]:
    while data:
        end = 1 + (data[0] + 7) // 8
        yield ipaddress.ip_network(
            (data[1:end].ljust(4 if family == 4 else 16, b"\0"), data[0]), strict=False
        )
        data = data[end:]


def learn(told: set[Network], update: bytes) -> None:
    withdrawn = 2 + int.from_bytes(update[:2])
    reachable = withdrawn + 2 + int.from_bytes(update[withdrawn : withdrawn + 2])
    told.difference_update(prefixes(update[2:withdrawn], 4))
    told.update(prefixes(update[reachable:], 4))
    attributes = update[withdrawn + 2 : reachable]
    while attributes:
        start = 4 if attributes[0] & LONG else 3
        end = start + int.from_bytes(attributes[2:start])
        code, value, attributes = attributes[1], attributes[start:end], attributes[end:]
        family = 4 if value[:2] == b"\0\1" else 6
        if code == MP_UNREACH:
            told.difference_update(prefixes(value[3:], family))
        elif code == MP_REACH:
            told.update(prefixes(value[5 + value[3] :], family))


def echo_reply(packet: bytes, served: list[Network], told: set[Network]) -> bytes | None:
    four = packet[0] >> 4 == 4
    at, size, start = (12, 4, (packet[0] & 15) * 4) if four else (8, 16, 40)
    protocol, request, reply = (
        (packet[9] == 1, b"\x08", b"\0") if four else (packet[6] == 58, b"\x80", b"\x81")
    )
    source, target = packet[at : at + size], packet[at + size : at + 2 * size]
    if not (protocol and packet[start : start + 1] == request):
        return None
    for address, networks in ((source, told), (target, served)):
        if not any(ipaddress.ip_address(address) in network for network in networks):
            return None
    # Swapping the addresses changes no checksum, so only the new type has to be made up for.
    checksum = (int.from_bytes(packet[start + 2 : start + 4]) + (request[0] - reply[0] << 8)) % 0xFFFF
    header = packet[:at] + target + source + packet[at + 2 * size : start]
    return header + reply + packet[start + 1 : start + 2] + checksum.to_bytes(2) + packet[start + 4 :]


def _dial(tcp: socket.socket, session: Json) -> None:
    if key := session["password"].encode():
        packed = ipaddress.ip_address(session["switch"]).packed
        address = struct.pack("H", tcp.family) + bytes(2 if len(packed) == 4 else 6) + packed
        tcp.setsockopt(socket.IPPROTO_TCP, TCP_MD5SIG, struct.pack("128sxxH4x80s", address, len(key), key))
    # A cut cable sends no reset, so the session ends when a keepalive goes unacknowledged.
    tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 5000)
    tcp.settimeout(5)
    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, session["interface"].encode())
    tcp.bind((session["address"], 0))
    tcp.connect((session["switch"], 179))
    tcp.sendall(speaker.opening(session, HOLD, REFRESH_CAPABILITY))


def _adds_routes(session: Json, newer: Json) -> bool:
    """Whether the newer session can go on from this one, keeping the routes that it does not name."""
    return bool(newer["additive"]) and session | {"routes": []} == newer | {"routes": []}


def _serve(file: Path) -> None:
    """Until the session ends, or the file describes another."""
    session = json.loads(text := file.read_text())
    (family,), interface = session["families"], session["interface"]
    link = ipaddress.ip_interface(f"{session['address']}/{session['length']}")
    # A cable that is moved loses its addresses.
    subprocess.run(["ip", "address", "replace", str(link), "dev", interface, "nodad"], check=False)
    served = [ipaddress.ip_network(link.ip), *_announced(session)]
    told: set[Network] = {link.network}
    with (
        socket.socket(socket.AF_INET if family == 4 else socket.AF_INET6) as tcp,
        socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as wire,
    ):
        wire.bind((interface, ETHERTYPE[family]))
        _dial(tcp, session)
        received, due = b"", float("inf")
        while True:
            ready, _, _ = select.select([tcp, wire], [], [], 1)
            if wire in ready:
                packet, sender = wire.recvfrom(65536)
                # The kernel answers for the link's own subnet.
                if (reply := echo_reply(packet, served, told)) and not _on_link(packet, link.network):
                    wire.sendto(reply, sender)
            if tcp in ready:
                if not (more := tcp.recv(65536)):
                    return
                received += more
            while len(received) >= HEADER and len(received) >= (end := int.from_bytes(received[16:18])):
                kind, body, received = received[18], received[HEADER:end], received[end:]
                if kind == OPEN:
                    tcp.sendall(speaker.message(KEEPALIVE))
                    due = time.monotonic() + 1
                if kind in (OPEN, ROUTE_REFRESH):
                    tcp.sendall(b"".join(speaker.updates(session)))
                elif kind == UPDATE:
                    learn(told, body)
            if time.monotonic() >= due:
                tcp.sendall(speaker.message(KEEPALIVE))
                due = time.monotonic() + 1
                if (written := file.read_text()) != text:
                    newer, text = json.loads(written), written
                    if not _adds_routes(session, newer):
                        return
                    session["routes"] += newer["routes"]
                    served += _announced(newer)
                    tcp.sendall(b"".join(speaker.updates(newer)))


def _announced(session: Json) -> list[Network]:
    return [ipaddress.ip_network(route["prefix"]) for route in session["routes"]]


def _on_link(packet: bytes, link: Network) -> bool:
    ends = (packet[12:16], packet[16:20]) if link.version == 4 else (packet[8:24], packet[24:40])
    return all(ipaddress.ip_address(end) in link for end in ends)


if __name__ == "__main__":
    while True:
        with contextlib.suppress(OSError):
            _serve(Path(sys.argv[1]))
        time.sleep(1)
