"""Pings between a lab's hosts, and where each request arrived."""

from collections.abc import Sequence
from pathlib import Path

from netwright_compiler.base.frozen import Frozen
from netwright_lab import netplan
from netwright_lab.lab import Lab
from netwright_lab.namespaces.backend import Namespaces
from netwright_lab.processes import TIMEOUT
from netwright_lab.programs import echo
from netwright_lab.wiring import MANAGEMENT


class Ping(Frozen):
    host: str
    interface: str  # as the host's netplan names it
    source: str
    address: str
    size: int = 100  # of the IP packet


class Outcome(Frozen):
    reached: frozenset[str]  # the hosts that took the request for their own
    answered: bool


def send(lab: Lab, pings: Sequence[Ping], *, tries: int = 3) -> list[Outcome]:
    """A ping that gets no reply is sent again after a second."""
    assert isinstance(lab.backend, Namespaces), "hosts run only in namespaces"
    hosts = lab.record.hosts
    vrfs = {
        (host, member): name
        for host, files in hosts.items()
        for name, vrf in netplan.parse(files["netplan.yaml"]).vrfs.items()
        for member in vrf.interfaces
    }
    lines = [f"{host} {lab.backend.node_pid(host)}" for host in hosts]
    lines.append("")
    lines += [
        f"{p.host} {p.source} {p.address} {p.size} {vrfs.get((p.host, p.interface), '')}" for p in pings
    ]
    program = ["python3", "-I", "-S", "-c", Path(echo.__file__).read_text(), str(tries)]
    said = lab.exec(MANAGEMENT, program, stdin="\n".join(lines), timeout=TIMEOUT + len(pings) / 10).stdout
    heard: list[set[str]] = [set() for _ in pings]
    for line in said.splitlines():
        number, _, host = line.partition(" ")
        heard[int(number)].add(host)
    return [Outcome(frozenset(each - {""}), "" in each) for each in heard]
