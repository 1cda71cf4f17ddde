"""Runs in the management node, and sends pings from many hosts at once.

The kernels answer them. Each host is also watched for requests, because `ping` can tell neither which of two
hosts with one address answered, nor that a request arrived whose reply was lost.

Its argument is the number of tries. Standard input has a line `HOST PID` for each host, an empty line, and
then for each ping `HOST SOURCE ADDRESS SIZE [VRF]`. The output has `NUMBER HOST` for each host that a
request reached, and `NUMBER` for each reply.
"""

import contextlib
import ctypes
import os
import select
import socket
import sys
import time

_WAIT = 1.0
_CLONE_NEWNET = 0x40000000
_PROTOCOL = {socket.AF_INET: socket.IPPROTO_ICMP, socket.AF_INET6: socket.IPPROTO_ICMPV6}
_REQUEST = {socket.AF_INET: 8, socket.AF_INET6: 128}
_REPLY = {socket.AF_INET: 0, socket.AF_INET6: 129}
_HEADER = {socket.AF_INET: 20, socket.AF_INET6: 40}
_TOKEN = os.urandom(8)
_libc = ctypes.CDLL(None, use_errno=True)


def _raw_socket(namespace: int, family: socket.AddressFamily) -> socket.socket:
    if _libc.setns(namespace, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot enter a host")
    return socket.socket(family, socket.SOCK_RAW | socket.SOCK_NONBLOCK, _PROTOCOL[family])


def _send(namespace: int, number: int, source: str, address: str, size: str, vrf: str = "") -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    body = number.to_bytes(4, "big") + _TOKEN
    # An IPv6 socket replaces the checksum with its own.
    checksum = -((_REQUEST[family] << 8) + int.from_bytes(body, "big")) % 0xFFFF
    message = bytes([_REQUEST[family], 0]) + checksum.to_bytes(2, "big") + body
    with _raw_socket(namespace, family) as raw:
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, vrf.encode())
        with contextlib.suppress(OSError):  # the host's link is down, or it has no route
            raw.bind((source, 0))
            raw.sendto(message.ljust(int(size) - _HEADER[family], b"\0"), (address, 0))


def _heard(raw: socket.socket) -> tuple[int, int] | None:
    """The type of the next message and the number of its ping, if it is one of ours."""
    packet = raw.recv(128)
    message = packet[(packet[0] & 15) * 4 :] if raw.family == socket.AF_INET else packet
    return (message[0], int.from_bytes(message[4:8], "big")) if message[8:16] == _TOKEN else None


def main() -> None:
    hosts, _, lines = sys.stdin.read().partition("\n\n")
    pids = dict(line.split() for line in hosts.splitlines())
    namespaces = {host: os.open(f"/proc/{pid}/ns/net", os.O_RDONLY) for host, pid in pids.items()}
    watched = {_raw_socket(at, family): host for host, at in namespaces.items() for family in _PROTOCOL}
    by_descriptor, poll = {raw.fileno(): raw for raw in watched}, select.poll()
    for raw in watched:
        poll.register(raw, select.POLLIN)
    pings = [line.split() for line in lines.splitlines()]
    unanswered = set(range(len(pings)))

    def listen(seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while ready := poll.poll(max(0, deadline - time.monotonic()) * 1000 if unanswered else 0):
            for raw in (by_descriptor[descriptor] for descriptor, _ in ready):
                kind, number = _heard(raw) or (None, 0)
                if kind == _REQUEST[raw.family]:
                    print(number, watched[raw])
                elif kind == _REPLY[raw.family] and watched[raw] == pings[number][0]:
                    print(number)
                    unanswered.discard(number)

    for _try in range(int(sys.argv[1])):
        for number in sorted(unanswered):
            host, *ping = pings[number]
            _send(namespaces[host], number, *ping)
            listen(0)
        listen(_WAIT)


if __name__ == "__main__":
    main()
