"""Passes traffic from switch to switch, in equal shares over the next hops of the engine's tables.

A switch holds its traffic as a few sets of destinations, each with the amount that goes to every one of them,
so neither pairs nor paths are listed. Amounts are whole numbers over a common scale, and so exact.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import lcm
from typing import NamedTuple

from netwright_twin.engine import Fib, Network, Offer
from netwright_twin.engine.fib import Entry
from netwright_twin.engine.prefixes import Bits, union, within
from netwright_twin.engine.state import by_next_hops
from netwright_twin.engine.underlay import cable_of

Hop = tuple[str, str, bool]
"""One direction of a cable: a switch, its port, and whether the traffic comes in there from a host."""

Parcels = list[tuple[int, Bits]]
"""Amounts, each of which goes to every destination of its set. Where sets overlap, the amounts add up."""


@dataclass
class Spread:
    scale: int  # so many units make 1 Mb/s
    on: dict[Hop, int] = field(default_factory=dict)
    transit: set[str] = field(default_factory=set)  # the switches that pass on what another sent them
    capped: set[str] = field(default_factory=set)  # those that have more equal next hops than `max_paths`


class _Branch(NamedTuple):
    peer: str  # empty where traffic leaves the switches
    ports: tuple[str, ...]
    divisor: int  # each port takes one part in so many


class _Fan(NamedTuple):
    """Destinations that have the same next hops on one switch."""

    destinations: Bits
    branches: list[_Branch]
    divisor: int  # a multiple of each branch's
    capped: bool


class Spreader:
    """It remembers each switch's next hops for as long as its table stays the same from state to state."""

    def __init__(self, wanted: Bits) -> None:
        self.wanted = wanted
        self._fans: dict[str, tuple[Fib, list[_Fan]]] = {}

    def spread(self, network: Network, entering: Mapping[str, Parcels], scale: int) -> Spread:
        """Every branch must deliver the traffic that is `entering`, so that none of it loops."""
        fibs, result, moving = network.forwarding.fibs, Spread(scale), entering
        on_ports: dict[tuple[str, tuple[str, ...]], int] = defaultdict(int)
        while splits := list(self._splits(network, moving)):
            if moving is not entering:
                result.transit.update(switch for switch, _, _, _ in splits)
            finer = lcm(*{fan.divisor for _, _, _, fan in splits})
            result.scale *= finer
            for key in on_ports:
                on_ports[key] *= finer
            arriving: dict[str, Parcels] = defaultdict(list)
            for switch, amount, destinations, fan in splits:
                count = len(destinations)
                if fan.capped:
                    result.capped.add(switch)
                for peer, ports, divisor in fan.branches:
                    share = amount * finer // divisor
                    on_ports[switch, ports] += share * count
                    if peer and not destinations <= fibs[peer].delivered:
                        arriving[peer].append((share * len(ports), destinations))
            moving = arriving
        for (switch, ports), amount in on_ports.items():
            for port in ports:
                result.on[switch, port, False] = result.on.get((switch, port, False), 0) + amount
        return result

    def _splits(
        self, network: Network, moving: Mapping[str, Parcels]
    ) -> Iterator[tuple[str, int, Bits, _Fan]]:
        sums: dict[tuple[tuple[int, int], ...], Parcels] = {}  # most switches of a tier get the same parcels
        for switch, parcels in moving.items():
            if (key := tuple([(amount, id(bits)) for amount, bits in parcels])) not in sums:
                sums[key] = _summed(parcels)
            for fan in self._fans_of(network, switch):
                for amount, destinations in sums[key]:
                    if fan.destinations.intersect(destinations):
                        yield switch, amount, within(fan.destinations, destinations), fan

    def _fans_of(self, network: Network, switch: str) -> list[_Fan]:
        fib = network.forwarding.fibs[switch]
        if switch not in self._fans or self._fans[switch][0] is not fib:
            entries = (entry for entry in fib.entries if entry.destinations.intersect(self.wanted))
            self._fans[switch] = (
                fib,
                [fan for each in entries for fan in self._entry_fans(network, fib, each)],
            )
        return self._fans[switch][1]

    def _entry_fans(self, network: Network, fib: Fib, entry: Entry) -> Iterator[_Fan]:
        group, destinations, router = entry
        offers = (Offer(each.peering, each.route, bits) for each, bits in (*group.offers, *group.exits))
        for alike, equal in by_next_hops(destinations & self.wanted, offers):
            peers = {
                port: "" if each.peering.external else each.peering.sender
                for each in equal
                for port in router.peerings[each.peering]
            }
            if len(fib.node.interfaces_of(peers)) <= router.speaker.max_paths:
                yield from [_fan(fib, alike, peers, capped=False)] if alike else ()
                continue
            by_ports: dict[frozenset[str], list[int]] = defaultdict(list)
            for destination in alike:
                by_ports[network.kept_ports(fib.node.name, destination, peers)].append(destination)
            for ports, members in by_ports.items():
                yield _fan(fib, Bits(members), {port: peers[port] for port in sorted(ports)}, capped=True)


def _fan(fib: Fib, destinations: Bits, peers: Mapping[str, str], *, capped: bool) -> _Fan:
    """A LAG is one next hop, whose members divide its share."""
    interfaces: dict[str, list[str]] = defaultdict(list)
    for port in peers:
        interfaces[fib.node.interface_of.get(port, port)].append(port)
    alike: dict[tuple[str, int], list[str]] = defaultdict(list)
    for ports in interfaces.values():
        alike[peers[ports[0]], len(interfaces) * len(ports)] += map(cable_of, ports)
    branches = [_Branch(peer, tuple(ports), divisor) for (peer, divisor), ports in alike.items()]
    return _Fan(destinations, branches, lcm(*{each.divisor for each in branches}), capped)


def _summed(parcels: Parcels) -> Parcels:
    """The same traffic in sets that do not overlap, one for each amount."""
    equal: dict[bytes, tuple[int, Bits]] = {}
    for amount, bits in parcels:
        key = bits.serialize()
        equal[key] = amount + equal.get(key, (0,))[0], bits
    total: Parcels = []
    for amount, fresh in equal.values():
        parts: Parcels = []
        for had, bits in total:
            if bits.intersect(fresh):
                parts += [(had + amount, bits & fresh), (had, bits - fresh)]
                fresh = fresh - bits
            else:
                parts.append((had, bits))
        total = _by_amount([*parts, (amount, fresh)])
    return total


def _by_amount(parcels: Iterable[tuple[int, Bits]]) -> Parcels:
    found: dict[int, list[Bits]] = defaultdict(list)
    for amount, bits in parcels:
        if amount and bits:
            found[amount].append(bits)
    return [(amount, union(sets)) for amount, sets in found.items()]
