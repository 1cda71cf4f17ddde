"""What becomes of traffic at the two edges of the underlay: in a tunnel, and on a host's cables."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import prod
from typing import NamedTuple

from netwright_twin.analysis.tenants.cabling import Everywhere
from netwright_twin.analysis.tenants.pairs import Claim, Pairs, SourceGroup
from netwright_twin.engine.prefixes import Bits, contains, parse
from netwright_twin.load.members import Demand, Member
from netwright_twin.overlay import Branch, Overlay
from netwright_twin.overlay.host_routes import route_rank
from netwright_twin.overlay.packets import Tunnelled, Walk, on_link
from netwright_twin.overlay.parts import Access

Legs = tuple[tuple[int, int], ...]
"""Destinations of the underlay, each with a divisor: it is sent one part in so many."""


@dataclass(frozen=True, slots=True, eq=False)
class Way:
    """How traffic gets to one target. Each tuple ends in a divisor."""

    legs: Legs  # from the sender's switch
    cables: tuple[tuple[str, str, int], ...]  # the switches and ports by which it leaves
    relays: tuple[tuple[str, int, int], ...] = ()  # further tunnels: the switch and the destination

    @property
    def divisors(self) -> list[int]:
        return [n for _, n in self.legs] + [n for _, _, n in (*self.cables, *self.relays)]


class Entrance(NamedTuple):
    member: Member
    switch: str
    access: Access | None


Choice = tuple[Way | None, dict[str, Way | None]]
"""The usual way of a group of senders, and that from each switch which may differ. None loses the traffic."""


class Ways(ABC):
    """Traffic is carried only if every branch delivers it, as senders give up on a path that loses some."""

    def __init__(self, state: Overlay) -> None:
        self._state = state
        self._ranks: dict[Hashable, tuple[int, int] | None] = {}

    def chosen(self, entrances: Sequence[Entrance], target: Member) -> tuple[int, ...]:
        """Which of a member's entrances it sends by. One that speaks BGP takes those with the best route."""
        if not (entrances and entrances[0].member.speaks_bgp):
            return tuple(range(len(entrances)))
        ranks = []
        for each in entrances:
            assert each.access
            if (case := self._case(each, target)) not in self._ranks:
                self._ranks[case] = route_rank(self._state, each.access, parse(target.address))
            ranks.append(self._ranks[case])
        best = min(filter(None, ranks), default=())
        return tuple(at for at, rank in enumerate(ranks) if rank == best)

    @abstractmethod
    def _case(self, entrance: Entrance, target: Member) -> Hashable:
        """Equal where the switches send the hosts the same route to the target, and treat it alike."""

    @abstractmethod
    def between(self, entrance: Entrance, target: Member) -> Way | None: ...

    @abstractmethod
    def group_of(self, entrance: Entrance) -> Hashable:
        """Equal for senders whose switches treat a target alike, but for the few that `towards` names."""

    @abstractmethod
    def towards(self, group: dict[str, Entrance], target: Member) -> Choice:
        """`group` has one sender on each of its switches."""


class RoutedWays(Ways):
    """Between switches and hosts of the underlay."""

    def __init__(self, state: Overlay, destinations: dict[Member, int], wanted: Bits) -> None:
        super().__init__(state)
        self._destinations = destinations
        self._always = state.underlay.forwarding.answers("always")
        self._wanted = wanted
        self._ways: dict[Member, Way | None] = {}
        self._groups: dict[str, bytes] = {}

    def _case(self, entrance: Entrance, target: Member) -> Hashable:
        assert entrance.access
        return entrance.switch, target, *entrance.access.exports.items()

    def between(self, entrance: Entrance, target: Member) -> Way | None:
        destination = self._destinations.get(target)
        if destination is None or destination not in self._always[entrance.switch]:
            return None
        if target not in self._ways:
            self._ways[target] = self._way(target, destination)
        return self._ways[target]

    def _way(self, target: Member, destination: int) -> Way | None:
        state, endpoint = self._state, target.endpoint
        if endpoint is None:
            return Way(((destination, 1),), ())
        working = (each.jack for each in state.leaves.accesses(endpoint.jacks) if state.is_up(each))
        fibs = state.underlay.forwarding.fibs
        jacks = [jack for jack in working if destination in fibs[jack[0]].delivered]
        # The cables of a host that speaks BGP are next hops like any others.
        if not (jacks or target.speaks_bgp):
            return None
        return Way(((destination, 1),), tuple((switch, port, len(jacks)) for switch, port, _ in jacks))

    def group_of(self, entrance: Entrance) -> Hashable:
        if (switch := entrance.switch) not in self._groups:
            self._groups[switch] = Bits(self._always[switch] & self._wanted, optimize=True).serialize()
        return self._groups[switch]

    def towards(self, group: dict[str, Entrance], target: Member) -> Choice:
        return self.between(next(iter(group.values())), target), {}


class TunnelledWays(Ways):
    """Between hosts of tenants. ACLs and MTUs are for other checks to judge."""

    def __init__(self, state: Overlay, demand: Demand) -> None:
        super().__init__(state)
        self._ways: dict[Hashable, Way | None] = {}
        self._apart: dict[tuple[SourceGroup, Member], set[str]] = {}
        # Each port's group for what is routed, and for what is bridged.
        self._groups: dict[Access, dict[bool, SourceGroup]] = defaultdict(dict)
        sources = [each.endpoint for each in demand.sources if each.endpoint]
        for group in Pairs(state, Claim(sources, ()), Everywhere(state)).groups:
            for _, access in chain.from_iterable(group.members.values()):
                self._groups[access][group.bridged] = group

    def _exceptions(self, entrance: Entrance, target: Member) -> tuple[SourceGroup, set[str]]:
        """The group that an entrance is in for this target, and those of its switches that may differ."""
        source, access = entrance.member.endpoint, entrance.access
        assert source and access and target.endpoint
        subnet, address = on_link(source) if access.bridge else None, target.endpoint.key
        group = self._groups[access][bool(subnet and contains(subnet, address))]
        if (group, target) not in self._apart:
            self._apart[group, target] = group.apart(self._state, address)[0]
        return group, self._apart[group, target]

    def _case(self, entrance: Entrance, target: Member) -> Hashable:
        group, apart = self._exceptions(entrance, target)
        return group, target, entrance.switch in apart and entrance.switch

    def between(self, entrance: Entrance, target: Member) -> Way | None:
        if (case := self._case(entrance, target)) not in self._ways:
            self._ways[case] = self._way(entrance, target)
        return self._ways[case]

    def _way(self, entrance: Entrance, target: Member) -> Way | None:
        source, endpoint = entrance.member.endpoint, target.endpoint
        assert source and endpoint and entrance.access
        walk = Walk(self._state, source, endpoint.key, endpoint, every_path=True, determined=True)
        branches = list(walk.entering(entrance.access)) if entrance.access.vrf else []
        if not branches or any(each.outcome != "delivered" for each in branches):
            return None
        legs, cables, relays = [], [], []
        addresses = self._state.transport.endpoints
        for branch, divisor in _shares(branches):
            tunnels = [step for step in branch.steps if isinstance(step, Tunnelled)]
            legs += [(addresses[each.switch], divisor) for each in tunnels[:1]]
            relays += [(each.start, addresses[each.switch], divisor) for each in tunnels[1:]]
            last = branch.steps[-1]
            assert isinstance(last, Access)
            cables.append((*last.jack[:2], divisor))
        return Way(tuple(legs), tuple(cables), tuple(relays))

    def group_of(self, entrance: Entrance) -> Hashable:
        assert entrance.access
        return frozenset(self._groups[entrance.access].values())

    def towards(self, group: dict[str, Entrance], target: Member) -> Choice:
        _, apart = self._exceptions(next(iter(group.values())), target)
        own = {switch: self.between(group[switch], target) for switch in apart if switch in group}
        other = next((entrance for switch, entrance in group.items() if switch not in apart), None)
        return other and self.between(other, target), own


def _shares(branches: Sequence[Branch]) -> Iterator[tuple[Branch, int]]:
    """Each branch with its divisor, where every fork divides equally."""
    forks: dict[tuple[object, ...], set[object]] = defaultdict(set)
    for steps in (each.steps for each in branches) if branches[1:] else ():
        for at, step in enumerate(steps):
            forks[steps[:at]].add(step)
    for branch in dict.fromkeys(branches):
        yield branch, prod(len(forks[branch.steps[:at]]) for at in range(len(branch.steps))) if forks else 1
