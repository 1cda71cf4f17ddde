"""Sets of packets, and the search for a packet that some rules of an ACL leave unmatched.

A rule is a box: the ranges that it allows in each field of a packet. Sets of rules are bit masks, so one step
of a search looks at all rules at once.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from itertools import accumulate
from operator import and_, xor
from typing import NamedTuple

from netwright_compiler.gsc import AclRule, family_of

ICMP, TCP, UDP, ICMPV6 = 1, 6, 17, 58
PROTOCOLS = {"icmp": ICMP, "igmp": 2, "tcp": TCP, "udp": UDP, "gre": 47, "esp": 50, "ah": 51}
PROTOCOLS |= {"icmpv6": ICMPV6, "ospf": 89, "pim": 103, "vrrp": 112, "sctp": 132}
PERMIT_ALL = (AclRule("all", "permit", 4), AclRule("all", "permit", 6))

Ranges = tuple[tuple[int, int], ...]
"""The first and the last value of each. They are sorted, and do not touch."""

Box = tuple[Ranges, ...]
"""Family, protocol, source, destination, source port, destination port, and 1 if established."""

_ANY_PORT: Ranges = ((0, 65_535),)
_ANY_ADDRESS: dict[int, Ranges] = {4: ((0, 2**32 - 1),), 6: ((0, 2**128 - 1),)}


class Packet(NamedTuple):
    source: str
    destination: str
    protocol: int = ICMP
    source_port: int = 0
    destination_port: int = 0
    established: bool = False

    def __str__(self) -> str:
        names = (name for name, number in PROTOCOLS.items() if number == self.protocol)
        kind = "established " * self.established + next(names, f"protocol {self.protocol}")
        source, destination = self.source, self.destination
        if self.protocol in (TCP, UDP):
            source += f" port {self.source_port}"
            destination += f" port {self.destination_port}"
        return f"{kind} from {source} to {destination}"

    @property
    def box(self) -> Box:
        addresses = int(ip_address(self.source)), int(ip_address(self.destination))
        ports = self.source_port, self.destination_port
        values = family_of(self.source), self.protocol, *addresses, *ports, int(self.established)
        return tuple(((value, value),) for value in values)


def joined(ranges: Iterable[tuple[int, int]]) -> Ranges:
    found: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if found and first <= found[-1][1] + 1:
            found[-1] = found[-1][0], max(last, found[-1][1])
        else:
            found.append((first, last))
    return tuple(found)


def box_of(rule: AclRule) -> Box:
    def addresses(prefixes: Sequence[str]) -> Ranges:
        networks = (ip_network(each, strict=False) for each in prefixes)
        return joined((int(each[0]), int(each[-1])) for each in networks) or _ANY_ADDRESS[rule.family]

    return (
        ((rule.family, rule.family),),
        ((0, 255) if rule.protocol is None else (rule.protocol, rule.protocol),),
        addresses(rule.sources),
        addresses(rule.destinations),
        joined(rule.source_ports) or _ANY_PORT,
        joined(rule.destination_ports) or _ANY_PORT,
        ((int(rule.established), 1),),
    )


def common(one: Box, other: Box) -> Box:
    """The packets in both. A field without ranges makes the box empty."""
    return tuple(
        tuple((max(a, c), min(b, d)) for a, b in ours for c, d in theirs if a <= d and c <= b)
        for ours, theirs in zip(one, other, strict=True)
    )


def members(mask: int) -> Iterator[int]:
    """The positions of the rules in a mask, in order."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class RuleIndex:
    """Cuts each field into stretches of values that the same rules match."""

    def __init__(self, rules: Sequence[AclRule]) -> None:
        self.boxes = [box_of(rule) for rule in rules]
        self._starts: list[list[int]] = []
        self._masks: list[list[int]] = []
        anything = {family: box_of(AclRule("", "permit", family)) for family in (4, 6)}
        unset = []
        for field in range(len(anything[4])):
            edges, whole = defaultdict(int, {0: 0}), 0
            for position, (rule, box) in enumerate(zip(rules, self.boxes, strict=True)):
                for first, last in box[field]:
                    edges[first] ^= 1 << position
                    edges[last + 1] ^= 1 << position
                whole |= (field > 0 and box[field] == anything[rule.family][field]) << position
            self._starts.append(starts := sorted(edges))
            self._masks.append(list(accumulate(map(edges.__getitem__, starts), xor)))
            unset.append(whole)
        # For each field, the rules that ask nothing of it or of any later one.
        self._settled = [*reversed([*accumulate(reversed(unset), and_)]), -1]

    def _stretches(self, field: int, ranges: Ranges) -> Iterator[tuple[int, int]]:
        """A value from each stretch in these ranges, with the rules that match it."""
        starts, masks = self._starts[field], self._masks[field]
        for first, last in ranges:
            for at in range(bisect_right(starts, first) - 1, bisect_right(starts, last)):
                yield max(first, starts[at]), masks[at]

    def overlapping(self, box: Box) -> int:
        """The rules that match some packet of the box."""
        found = -1
        for field, ranges in enumerate(box):
            some = 0
            for _, mask in self._stretches(field, ranges):
                some |= mask
            found &= some
        return found

    def unmatched(self, box: Box, rules: int) -> Packet | None:
        """A packet of the box that none of these rules matches."""
        tried: set[tuple[int, int]] = set()

        def search(field: int, left: int) -> list[int] | None:
            if left & self._settled[field] or (field, left) in tried:
                return None
            if field == len(box):
                return []
            tried.add((field, left))
            for value, mask in self._stretches(field, box[field]):
                if (rest := search(field + 1, left & mask)) is not None:
                    return [value, *rest]
            return None

        if (values := search(0, rules)) is None:
            return None
        family, protocol, source, destination, source_port, destination_port, established = values
        address = IPv4Address if family == 4 else IPv6Address
        addresses = str(address(source)), str(address(destination))
        return Packet(*addresses, protocol, source_port, destination_port, bool(established))
