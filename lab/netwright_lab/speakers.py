"""BGP neighbors that announce a fixed set of routes, in place of switches that the lab does not run."""

import ipaddress
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from netwright_compiler.gsc import Family, Frozen, Gsc, family_of
from netwright_lab import loading, patching
from netwright_lab.lab import Lab
from netwright_lab.programs import speaker
from netwright_lab.wiring import EDGE, edge_end

_LINK_LOCAL = ipaddress.IPv6Address("fe80::")

_START = """
mkdir /run/speaker; cd /run/speaker; base64 -d | tar -xm --no-same-owner
setsid --fork python3 speaker.py sessions.json < /dev/null > log 2>&1
"""


class Announcement(msgspec.Struct, frozen=True):
    """A route as it is on the wire. Each path starts with the nearest AS."""

    prefix: str
    as_path: tuple[int, ...]
    confederation_path: tuple[int, ...] = ()
    communities: tuple[str, ...] = ()
    med: int | None = None
    local_preference: int | None = None


class Speaker(Frozen):
    """Takes the place of whatever is cabled to `port` of `gsc`. It does without passwords and BFD."""

    gsc: Gsc
    port: str
    router_id: str
    routes: tuple[Announcement, ...]


class _Session(msgspec.Struct):
    interface: str
    address: str
    length: int
    asn: int
    router_id: str
    families: tuple[Family, ...]
    routes: tuple[Announcement, ...]


def start(lab: Lab, speakers: Sequence[Speaker]) -> None:
    """Once for a lab. Speakers forward no traffic."""
    if not speakers:
        return
    wiring = lab.record.wiring
    interfaces = {(name, jack.port): each for name in wiring for each, jack in wiring[name].items()}
    sessions = [
        session
        for number, each in enumerate(speakers, 1)
        for session in _sessions(each, number, interfaces[each.gsc.name, each.port])
    ]
    patching.ip(
        lab.backend, EDGE, [f"address add {s.address}/{s.length} dev {s.interface}" for s in sessions]
    )
    files = {
        "speaker.py": Path(speaker.__file__).read_bytes(),
        "sessions.json": msgspec.json.encode(sessions),
    }
    lab.exec(EDGE, _START, stdin=loading.packed(files))


def _sessions(each: Speaker, number: int, interface: str) -> Iterator[_Session]:
    bgp = each.gsc.bgp
    port = next(port for port in each.gsc.ports if port.name == each.port)
    lengths = {family_of(address): int(address.partition("/")[2]) for address in port.addresses}
    far_end = edge_end((each.gsc.name, interface))[1]
    for neighbor in bgp.neighbors if bgp else ():
        if bgp and neighbor.port == each.port:
            address, length, families = str(_LINK_LOCAL + number), 64, bgp.families
            if neighbor.address:
                family = family_of(neighbor.address)
                address, length, families = neighbor.address, lengths[family], (family,)
            yield _Session(far_end, address, length, neighbor.asn, each.router_id, families, each.routes)
