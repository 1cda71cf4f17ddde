"""What ACLs stop entirely in the default VRF: between two switches' hosts, and from an external peer.

An ACL that lets some packets through narrows a path and does not cut it. `trace` follows a single packet.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from ipaddress import ip_network
from itertools import product
from typing import NamedTuple

from netwright_compiler.gsc import Acl, Family, Gsc, Lag, Vlan, family_of
from netwright_compiler.gsc.interfaces import interfaces, member_ports
from netwright_compiler.gsc.packets import ICMP, ICMPV6, Packet
from netwright_compiler.model import Direction
from netwright_twin.engine import Network, Peer
from netwright_twin.engine.acls import passes_some, permits
from netwright_twin.engine.prefixes import NOTHING, Bits

_ANYWHERE = {4: "0.0.0.0/0", 6: "::/0"}


class Door(NamedTuple):
    """Hosts in a prefix, and the ACLs between them and their switch's routing table."""

    acls: tuple[Acl, ...]
    prefix: str


def _bound(gsc: Gsc, places: Iterable[object], direction: Direction) -> tuple[Acl, ...]:
    """The ACLs of these interfaces."""
    names = {getattr(each, f"acl_{direction}") for each in places}
    return tuple(acl for acl in gsc.acls if acl.name in names)


def _of_peer(network: Network, peer: Peer, direction: Direction) -> tuple[Acl, ...]:
    gsc = network.gscs[peer[0]]
    return _bound(gsc, (each for each in gsc.ports + gsc.subinterfaces if each.name == peer[1]), direction)


def lets_ping(network: Network, peer: Peer, ours: str, theirs: str) -> bool:
    """Whether the peer's ACLs pass a ping from an address of ours to one beyond it, and the reply."""
    protocol = ICMP if family_of(ours) == 4 else ICMPV6
    ways: dict[Direction, Packet] = {
        "out": Packet(ours, theirs, protocol),
        "in": Packet(theirs, ours, protocol),
    }
    return all(permits(acl, packet) for way, packet in ways.items() for acl in _of_peer(network, peer, way))


def closed_to(network: Network, peer: Peer, destinations: Bits) -> Bits:
    """Those to which the peer's ACL lets in no packet."""
    if not (acls := _of_peer(network, peer, "in")):
        return NOTHING
    texts = ((each, network.space.text(each)) for each in destinations)
    return Bits(each for each, text in texts if not passes_some(acls, _ANYWHERE[family_of(text)], text))


def _doors(gsc: Gsc, direction: Direction) -> Iterator[Door]:
    """A switch without hosts' interfaces stands for its services, or else for itself."""
    lags: dict[int, Lag] = {lag.id: lag for lag in gsc.lags}
    found = []
    for each in interfaces(gsc):
        ports = [port for port in member_ports(gsc, each) if port.kind == "host"]
        if each.vrf or not (ports or isinstance(each, Vlan)):
            continue
        links: Sequence[object] = [lags.get(port.lag, port) for port in ports]
        chains = {_bound(gsc, (link, each), direction) for link in links or [each]}
        found += [Door(acls, address) for acls in chains for address in each.addresses]
    if gsc.bgp and any(
        not each.vrf for each in gsc.bgp.listen_ranges
    ):  # Such hosts have other addresses too.
        found += [Door(door.acls, _ANYWHERE[family_of(door.prefix)]) for door in found]
    yield from found or (Door((), prefix) for prefix in gsc.services or gsc.loopbacks)


class Cut(NamedTuple):
    source: str
    target: str
    family: Family
    acls: tuple[str, ...]


class Cuts:
    """Doors that no rule tells apart are one class, so the work does not grow with the pairs of hosts."""

    def __init__(self, gscs: Mapping[str, Gsc]) -> None:
        self._gscs = gscs
        rules = {rule for gsc in gscs.values() for acl in gsc.acls for rule in acl.rules}
        named = {ip_network(each) for rule in rules for each in (*rule.sources, *rule.destinations)}
        self._edges = sorted({(p.version, edge) for p in named for edge in (int(p[0]), int(p[-1]) + 1)})
        self._doors: list[Door] = []  # one of each class
        self._classes: dict[object, int] = {}
        self._of = cache(self._classes_of)
        self._passes = cache(self._some_packet)

    def _classes_of(self, name: str, direction: Direction, family: Family) -> frozenset[int]:
        found = set()
        for door in (
            each for each in _doors(self._gscs[name], direction) if family_of(each.prefix) == family
        ):
            prefix = ip_network(door.prefix, strict=False)
            stretches = (bisect_right(self._edges, (family, int(end))) for end in (prefix[0], prefix[-1]))
            number = self._classes.setdefault((door.acls, family, *stretches), len(self._doors))
            self._doors[number : number + 1] = [door]
            found.add(number)
        return frozenset(found)

    def _some_packet(self, source: int, target: int) -> bool:
        near, far = self._doors[source], self._doors[target]
        return passes_some(near.acls + far.acls, near.prefix, far.prefix)

    def between(self, sources: Sequence[str], targets: Sequence[str]) -> Iterator[Cut]:
        """One pair of switches for each way in which no packet gets from one's hosts to the other's."""
        families: tuple[Family, ...] = (4, 6)
        for family in families:
            sides = self._grouped(sources, "in", family), self._grouped(targets, "out", family)
            for (near, senders), (far, receivers) in product(*(side.items() for side in sides)):
                pair = next(((a, b) for a in senders[:2] for b in receivers[:2] if a != b), None)
                if pair and not any(self._passes(*each) for each in product(near, far)):
                    names = {acl.name for number in near | far for acl in self._doors[number].acls}
                    yield Cut(*pair, family, tuple(sorted(names)))

    def _grouped(
        self, names: Sequence[str], direction: Direction, family: Family
    ) -> dict[frozenset[int], list[str]]:
        groups: dict[frozenset[int], list[str]] = {}
        for name in names:
            if name in self._gscs and (classes := self._of(name, direction, family)):
                groups.setdefault(classes, []).append(name)
        return groups
