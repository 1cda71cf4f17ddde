"""Import `start_lab` into a conftest.py to use it; `pair` is the smallest network that routes."""

import contextlib
import dataclasses
import itertools
from pathlib import Path

import pytest

from netwright_compiler.gsc import Bgp, Gsc, Hardware, Neighbor, Origin, PeerGroup, Policy, Port, Term
from netwright_lab import kernel, prerequisites
from netwright_lab.lab import Lab
from netwright_lab.processes import start_time
from netwright_lab.record import Options
from netwright_vendors.api import registry
from netwright_vendors.api.device import DeviceError

HARDWARE = Hardware("generic", cages=32, cage_speed=100, lanes=4)


@pytest.fixture
def start_lab(tmp_path):
    """`start_lab(gscs)` gives a running lab, which ends with the test, and with this process if it dies."""
    labs = []
    numbers = itertools.count(1)

    def start(gscs, folder=None, **options):
        labs.append(
            Lab.start(folder or tmp_path / f"lab{next(numbers)}", gscs, Options(tied=True, **options))
        )
        return labs[-1]

    yield start
    for lab in labs:
        lab.down()


def empty_lab_for_tenants(folder, **options):
    """In a guest if need be. As that has a single processor, root gives it precedence over other tests."""
    lab = Lab.start(folder, {}, prerequisites.require(Options(tied=True, **options), kernel.FEATURES))
    for pid in processes_of(lab):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text().startswith("qemu"):
                Path(f"/proc/{pid}/autogroup").write_text("-5")
    return lab


def reachable(lab, switch):
    """Whether SSH answers within a few seconds."""
    try:
        registry.platform("frr").connect(dataclasses.replace(lab.endpoint(switch), timeout=3)).close()
    except DeviceError:
        return False
    return True


def processes_of(lab):
    """The supervisor of a namespace lab and all below it, each with its start time."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    found = [int(lab.backend.handle.partition(":")[0])]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return {pid: started for pid in found if (started := start_time(pid))}


def running(processes):
    return [pid for pid, started in processes.items() if start_time(pid) == started]


def network(*links):
    """Routers r1, r2... joined as `links` say, such as (1, 2). Port N of a router leads to router N."""
    return {f"r{n}": _router(n, links) for n in sorted({n for link in links for n in link})}


def pair():
    return network((1, 2))


def _router(number, links):
    ports, neighbors = [], []
    for low, high in (sorted(link) for link in links if number in link):
        peer = low + high - number
        own, far = (0, 1) if number == low else (1, 0)
        starts = (f"10.{low}.{high}.", f"2001:db8:{low}:{high}::1")
        addresses = (f"{starts[0]}{own}/31", f"{starts[1]}{own}/127")
        ports.append(Port(str(peer), peer, 100, peer=f"r{peer}", peer_port=str(number), addresses=addresses))
        neighbors += [Neighbor(str(peer), 65000 + peer, "peers", f"{start}{far}") for start in starts]
    loopbacks = (f"10.0.0.{number}/32", f"2001:db8::{number}/128")
    return Gsc(
        name=f"r{number}",
        role="router",
        platform="frr",
        hardware=HARDWARE,
        loopbacks=loopbacks,
        ports=tuple(sorted(ports, key=lambda port: port.cage)),
        policies=(Policy("all", (Term("all", "permit"),)),),
        bgp=Bgp(
            asn=65000 + number,
            router_id=f"10.0.0.{number}",
            families=(4, 6),
            groups=(PeerGroup("peers", "all", "all", keepalive=10, hold=60),),
            neighbors=tuple(neighbors),
            origins=tuple(map(Origin, loopbacks)),
        ),
    )
