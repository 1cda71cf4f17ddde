"""BGP neighbors in the edge node: speakers in place of switches that are not run, and external peers."""

import ipaddress
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Family, Gsc, Neighbor, family_of
from netwright_compiler.gsc.interfaces import interfaces
from netwright_lab import loading, patching, programs, standin
from netwright_lab.lab import Lab
from netwright_lab.programs import speaker
from netwright_lab.wiring import EDGE, edge_end, fingerprint

_LINK_LOCAL = ipaddress.IPv6Address("fe80::")
_STOP = """
if [ -e /run/speaker/pid ]; then
    pid=$(cat /run/speaker/pid)
    kill -KILL "$pid" || true
    while [ -e "/proc/$pid/cwd" ]; do sleep 0.05; done
fi
rm -rf /run/speaker
"""
_START = """
mkdir /run/speaker; cd /run/speaker; base64 -d | tar -xm --no-same-owner
setsid python3 speaker.py sessions.json < /dev/null > log 2>&1 &
echo $! > pid
"""
# Without the black holes the kernel would report as unreachable what the peer's program answers.
_START_PEERS = """
ip -4 route replace blackhole default; ip -6 route replace blackhole default
mkdir -p /run/peers; cd /run/peers; base64 -d | tar -xm --no-same-owner
for new in *.new; do
    name=${new%.new}
    mv "$new" "$name.json"
    if [ ! -e "$name.log" ]; then
        setsid python3 -m netwright_lab.programs.peer "$name.json" < /dev/null > "$name.log" 2>&1 &
    fi
done
"""
_OWN_VRF = """
if [ ! -e /proc/sys/net/ipv4/conf/{vrf} ]; then
    ip link add {vrf} up type vrf table {table}
    for family in -4 -6; do ip $family route add blackhole default table {table}; done
fi
ip link set {interface} master {vrf}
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
    """Takes the place of one neighbor of `gsc`. It knows neither passwords nor BFD."""

    gsc: Gsc
    neighbor: Neighbor
    router_id: str
    routes: tuple[Announcement, ...]


class Session(msgspec.Struct):
    interface: str
    address: str
    length: int
    asn: int
    router_id: str
    families: tuple[Family, ...]
    routes: tuple[Announcement, ...]


def run(lab: Lab, speakers: Sequence[Speaker]) -> None:
    """Replaces the lab's speakers, which resets their sessions. Speakers forward no traffic."""
    lab.exec(EDGE, _STOP)
    if not speakers:
        return
    wiring = lab.record.wiring
    far_ends = {
        (name, lab_port.port): edge_end((name, at))[1]
        for name in wiring
        for at, lab_port in wiring[name].items()
    }
    sessions = [_session(each, far_ends[each.gsc.name, each.neighbor.port]) for each in speakers]
    patching.ip(
        lab.backend, EDGE, [f"address replace {s.address}/{s.length} dev {s.interface}" for s in sessions]
    )
    files = {
        "speaker.py": Path(speaker.__file__).read_bytes(),
        "sessions.json": msgspec.json.encode(sessions),
    }
    lab.exec(EDGE, _START, stdin=loading.packed(files))


def _session(each: Speaker, interface: str) -> Session:
    neighbor = each.neighbor
    if neighbor.address:
        family = family_of(neighbor.address)
        length = int(_own_address(each).partition("/")[2])
        return Session(
            interface, neighbor.address, length, neighbor.asn, each.router_id, (family,), each.routes
        )
    address = str(_LINK_LOCAL + int(fingerprint(interface)[:16], 16))
    families = each.gsc.bgp.families if each.gsc.bgp else ()
    return Session(interface, address, 64, neighbor.asn, each.router_id, families, each.routes)


def _own_address(each: Speaker) -> str:
    """The switch's address on a numbered session, with its length."""
    addresses = next(one.addresses for one in interfaces(each.gsc) if one.name == each.neighbor.port)
    return next(own for own in addresses if family_of(own) == family_of(each.neighbor.address))


def _peer_interface(lab: Lab, gsc: Gsc, neighbor: Neighbor) -> tuple[str, str]:
    """The edge node's interface for a session, and a script that makes it if it is not there."""
    tagged = next((each for each in gsc.subinterfaces if each.name == neighbor.port), None)
    name = port = edge_end(lab.interface(gsc.name, tagged.parent if tagged else neighbor.port))[1]
    script = ""
    if tagged:
        name = f"t{port[1:10]}.{tagged.tag}"
        script += f"[ -e /proc/sys/net/ipv4/conf/{name} ] || "
        script += f"ip link add link {port} name {name} up type vlan id {tagged.tag}\n"
    if neighbor.vrf:
        # The peers of two tenants may have the same addresses.
        code = fingerprint(name)[:7]
        script += _OWN_VRF.format(interface=name, vrf=f"v{code}", table=1000 + int(code, 16))
    return name, script


def run_peers(lab: Lab, peers: Iterable[Speaker], *, additive: bool = False) -> None:
    """Starts these peers or brings them up to date, and leaves all others running for a rollback.

    A peer whose routes change resets its session. With `additive` it does not, and keeps its old routes too.
    """
    files: dict[str, str | bytes] = {}
    setup = ""
    for peer in peers:
        gsc, neighbor = peer.gsc, peer.neighbor
        assert gsc.bgp, "a neighbor is part of a switch's BGP"
        interface, commands = _peer_interface(lab, gsc, neighbor)
        setup += commands
        own = _own_address(peer)
        password = next(group.password for group in gsc.bgp.groups if group.name == neighbor.group)
        dialling = {"switch": own.partition("/")[0], "password": password and standin.secret(password)}
        session = msgspec.structs.asdict(_session(peer, interface)) | dialling | {"additive": additive}
        files[f"{fingerprint(interface, neighbor.address)[:16]}.new"] = msgspec.json.encode(session)
    if files:
        folder = Path(programs.__file__).parent
        files["netwright_lab/__init__.py"] = ""
        for name in ("__init__.py", "speaker.py", "peer.py"):
            files[f"netwright_lab/programs/{name}"] = (folder / name).read_bytes()
        lab.exec(EDGE, setup + _START_PEERS, stdin=loading.packed(files))
