"""Runs in the edge node, and plays every BGP neighbor that is not emulated.

It reads the sessions as JSON from the file that it is given, waits for each switch to connect, announces
that session's routes exactly as written, and ignores what it is told. One process holds thousands of
sessions, where FRR would need a daemon for each AS.
"""

import asyncio
import contextlib
import ipaddress
import json
import resource
import socket
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

OPEN, UPDATE, KEEPALIVE = 1, 2, 4
ORIGIN, AS_PATH, NEXT_HOP, MED, LOCAL_PREF, COMMUNITIES, MP_REACH = 1, 2, 3, 4, 5, 8, 14
LARGE_COMMUNITIES = 32
AS_SEQUENCE, CONFEDERATION_SEQUENCE = 2, 3
MULTIPROTOCOL, EXTENDED_NEXT_HOP, FOUR_BYTE_AS = 1, 5, 65
OPTIONAL, TRANSITIVE, LONG = 0x80, 0x40, 0x10
AS_TRANS = 23456
AFI = {4: 1, 6: 2}
UNICAST = 1
PREFIXES_AN_UPDATE = 150  # of up to 17 bytes, in a message of 4,096
ROUTER_ADVERTISEMENT = struct.pack("!BBHBBHII", 134, 0, 0, 0, 0, 0, 0, 0)


def message(kind: int, body: bytes = b"") -> bytes:
    return b"\xff" * 16 + struct.pack("!HB", 19 + len(body), kind) + body


def opening(session: Json, hold: int = 0, *more: tuple[int, bytes]) -> bytes:
    """A hold time of 0 turns keepalives off. `more` are further capabilities."""
    capabilities = [(FOUR_BYTE_AS, struct.pack("!I", session["asn"])), *more]
    capabilities += [(MULTIPROTOCOL, struct.pack("!HH", AFI[each], UNICAST)) for each in session["families"]]
    if session["address"].startswith("fe80:"):
        capabilities.append((EXTENDED_NEXT_HOP, struct.pack("!HHH", AFI[4], UNICAST, AFI[6])))
    parameters = b"".join(
        bytes([2, len(value) + 2, code, len(value)]) + value for code, value in capabilities
    )
    asn = session["asn"] if session["asn"] < 65536 else AS_TRANS
    fields = struct.pack("!BHH4sB", 4, asn, hold, socket.inet_aton(session["router_id"]), len(parameters))
    return message(OPEN, fields + parameters)


def _attribute(flags: int, code: int, value: bytes) -> bytes:
    return struct.pack("!BBH", flags | LONG, code, len(value)) + value


def _attributes(route: Json) -> bytes:
    segments = [(CONFEDERATION_SEQUENCE, route["confederation_path"]), (AS_SEQUENCE, route["as_path"])]
    path = b"".join(
        struct.pack(f"!BB{len(asns)}I", kind, len(asns), *asns) for kind, asns in segments if asns
    )
    encoded = _attribute(TRANSITIVE, ORIGIN, b"\0") + _attribute(TRANSITIVE, AS_PATH, path)
    if route["med"] is not None:
        encoded += _attribute(OPTIONAL, MED, struct.pack("!I", route["med"]))
    if route["local_preference"] is not None:
        encoded += _attribute(TRANSITIVE, LOCAL_PREF, struct.pack("!I", route["local_preference"]))
    communities = [tuple(map(int, each.split(":"))) for each in route["communities"]]
    for code, layout in ((COMMUNITIES, "HH"), (LARGE_COMMUNITIES, "III")):
        if tags := b"".join(struct.pack(f"!{layout}", *c) for c in communities if len(c) == len(layout)):
            encoded += _attribute(OPTIONAL | TRANSITIVE, code, tags)
    return encoded


def updates(session: Json) -> Iterator[bytes]:
    next_hop = ipaddress.ip_address(session["address"]).packed
    groups: dict[tuple[int, bytes], list[bytes]] = {}
    for route in session["routes"]:
        prefix = ipaddress.ip_network(route["prefix"])
        packed = bytes([prefix.prefixlen]) + prefix.network_address.packed[: (prefix.prefixlen + 7) // 8]
        if prefix.version in session["families"]:
            groups.setdefault((prefix.version, _attributes(route)), []).append(packed)
    for (family, shared), prefixes in groups.items():
        for start in range(0, len(prefixes), PREFIXES_AN_UPDATE):
            reachable = b"".join(prefixes[start : start + PREFIXES_AN_UPDATE])
            if len(next_hop) == 4:
                attributes, plain = shared + _attribute(TRANSITIVE, NEXT_HOP, next_hop), reachable
            else:
                header = struct.pack("!HBB16sB", AFI[family], UNICAST, 16, next_hop, 0)
                attributes, plain = _attribute(OPTIONAL, MP_REACH, header + reachable) + shared, b""
            yield message(UPDATE, struct.pack("!HH", 0, len(attributes)) + attributes + plain)


async def _advertise(interfaces: list[str]) -> None:
    """An unnumbered FRR session learns its neighbor's address from router advertisements."""
    with socket.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6) as raw:
        raw.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
        while True:
            for interface in interfaces:
                with contextlib.suppress(OSError):
                    raw.sendto(ROUTER_ADVERTISEMENT, ("ff02::1", 0, 0, socket.if_nametoindex(interface)))
            await asyncio.sleep(2)


async def _main(sessions: list[Json]) -> None:
    by_address = {session["address"]: session for session in sessions}

    async def speak(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError), contextlib.closing(writer):
            if session := by_address.get(writer.get_extra_info("sockname")[0].partition("%")[0]):
                writer.write(opening(session) + message(KEEPALIVE) + b"".join(updates(session)))
                while await reader.read(65536):
                    pass

    async with await asyncio.start_server(speak, port=179, backlog=4096):
        await _advertise([each["interface"] for each in sessions if each["address"].startswith("fe80:")])


if __name__ == "__main__":
    _, _most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (_most_files, _most_files))
    asyncio.run(_main(json.loads(Path(sys.argv[1]).read_text())))
