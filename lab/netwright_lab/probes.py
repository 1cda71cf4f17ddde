"""Measures a lab from its switches' consoles: what they forward by, and what really gets through."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import closing

from netwright_compiler.base.frozen import Frozen
from netwright_lab import patching
from netwright_lab.lab import Lab
from netwright_lab.processes import TIMEOUT
from netwright_lab.wiring import LabPort, cables

Table = dict[str, frozenset[str]]


class RoutingState(Frozen):
    """One switch at one moment."""

    routes: Table  # what BGP has installed, with the ports, named as in the GSC, that each leaves by
    established: frozenset[str]  # each peer's address or, for an unnumbered one, its interface
    versions: tuple[int, ...] = ()  # these move whenever a best path does
    queued: int = 0  # BGP messages not yet sent or handled


_ROUTES = "ip -4 -json route show proto 186; ip -6 -json route show proto 186\n"
# bgpd is asked on its own socket, because starting vtysh costs more than all the rest of a reading.
_SUMMARY = """python3 -I -S -c '
import _socket, sys
vty, reply = _socket.socket(_socket.AF_UNIX), b""
if vty.connect_ex("/run/frr/bgpd.vty") == 0:
    vty.sendall(b"show bgp summary json\\0")
    while reply[-4:-1] != bytes(3) and (more := vty.recv(65536)):
        reply += more
sys.stdout.buffer.write(reply[:-4])'
"""


def read(lab: Lab, switch: str) -> RoutingState:
    if switch in lab.record.platforms:
        return _read_image(lab, switch)
    four, six, shown = lab.exec(switch, _ROUTES + _SUMMARY).stdout.split("\n", 2)
    summary = json.loads(shown) if shown.lstrip().startswith("{") else {}
    families = [family for family in summary.values() if isinstance(family, dict) and "peers" in family]
    peers = [peer for family in families for peer in family["peers"].items()]
    return RoutingState(
        routes=_table(lab.ports(switch), four, six),
        established=frozenset(name for name, peer in peers if peer["state"] == "Established"),
        versions=(*(f["tableVersion"] for f in families), *(peer.get("pfxRcd", 0) for _, peer in peers)),
        queued=sum(peer["inq"] + peer["outq"] for _, peer in peers),
    )


def _table(wired: Mapping[str, LabPort], four: str, six: str) -> Table:
    table = {}
    for family, shown in ((4, four), (6, six)):
        for route in json.loads(shown):
            if "type" in route:  # an aggregate's discard route
                continue
            hops = (hop["dev"] for hop in route.get("nexthops", [route]) if "dead" not in hop["flags"])
            table[prefix_of(route, family)] = frozenset(gsc_name(wired, hop) for hop in hops)
    return table


def gsc_name(wired: Mapping[str, LabPort], interface: str) -> str:
    """What the GSC calls one of a switch's Linux interfaces."""
    parent, dot, tag = interface.partition(".")
    return (wired[parent].port if parent in wired else re.sub("^bond", "lag", parent)) + dot + tag


def prefix_of(route: Mapping[str, str], family: int) -> str:
    """Of a route as `ip -json` prints it."""
    if (to := route["dst"]) == "default":
        return "0.0.0.0/0" if family == 4 else "::/0"
    return to if "/" in to else f"{to}/{32 if family == 4 else 128}"


def _read_image(lab: Lab, switch: str) -> RoutingState:
    ports = {lab_port.native: lab_port.port for lab_port in lab.ports(switch).values()}
    with closing(lab.connect(switch)) as device:
        return RoutingState(
            {to: frozenset(ports.get(hop, hop) for hop in hops) for to, hops in device.routes().items()},
            frozenset(session.peer for session in device.sessions() if session.established),
        )


def ping(lab: Lab, switch: str, address: str, source: str) -> bool:
    return ping_all(lab, switch, [(address, source)])[0]


def ping_all(lab: Lab, switch: str, pairs: Sequence[tuple[str, str]], *, size: int = 104) -> list[bool]:
    """For each address and source address, whether an echo came back within three tries.

    `size` is that of the IPv6 packet; an IPv4 one is 20 bytes shorter.
    """
    script = f"""while read -r index address source; do
        for try in 1 2 3; do
            if ping -n -c 1 -W 2 -s {size - 48} -I "$source" "$address" > /dev/null 2>&1; then
                echo "$index"; break
            fi
        done &
        [ $((index % 32)) != 31 ] || wait
    done; wait"""
    lines = "".join(f"{index} {address} {source}\n" for index, (address, source) in enumerate(pairs))
    answered = set(lab.exec(switch, script, stdin=lines, timeout=TIMEOUT + len(pairs)).stdout.split())
    return [str(index) in answered for index in range(len(pairs))]


def miswired(lab: Lab) -> list[str]:
    """Where the cables, apart from those to hosts, differ from the lab's record."""
    record = lab.record
    laid = [cable for cable in cables(record.wiring, record.platforms) if cable[1][0] not in record.hosts]
    return patching.miswired(lab.backend, laid, record.platforms)
