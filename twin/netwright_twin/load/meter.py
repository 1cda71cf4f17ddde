"""The load that all jobs put on each direction of each cable, in one state of the network."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import lcm

from netwright_compiler.gsc import Gsc, Port
from netwright_twin.engine import Network
from netwright_twin.engine.prefixes import Bits, Layout, union
from netwright_twin.load.members import Demand, Member, demands_of
from netwright_twin.load.offering import Offered, offer
from netwright_twin.load.spreading import Hop, Spread, Spreader
from netwright_twin.load.ways import RoutedWays, TunnelledWays
from netwright_twin.overlay import Hosts, Overlay


@dataclass(frozen=True, eq=False)
class Carried:
    """One demand's part of the load."""

    demand: Demand
    offered: Offered
    spread: Spread  # with the hosts' cables

    def gbps(self, hop: Hop) -> Fraction:
        return Fraction(self.spread.on.get(hop, 0), self.spread.scale * 1000)


class Loads:
    """What the jobs offer, which may be more than a link can carry."""

    def __init__(self, parts: Sequence[Carried], ports: Mapping[str, Mapping[str, Port]]) -> None:
        self.parts, self._ports = parts, ports
        self._scale = lcm(*{each.spread.scale for each in parts})
        self._on: dict[Hop, int] = defaultdict(int)
        for each in parts:
            factor = self._scale // each.spread.scale
            for hop, amount in each.spread.on.items():
                self._on[hop] += amount * factor

    def port(self, hop: Hop) -> Port:
        return self._ports[hop[0]][hop[1]]

    def gbps(self, hop: Hop) -> Fraction:
        return Fraction(self._on.get(hop, 0), self._scale * 1000)

    def percent(self, hop: Hop) -> Fraction:
        return self.gbps(hop) * 100 / self.port(hop).speed if hop in self._on else Fraction(0)

    @cached_property
    def levels(self) -> list[tuple[Fraction, bool, list[Hop]]]:
        """Percentages from the highest down, each with whether its hops are hosts' cables, and those hops."""
        alike: dict[tuple[int, int, bool], list[Hop]] = defaultdict(list)
        for hop, amount in self._on.items():
            port = self._ports[hop[0]][hop[1]]
            alike[amount, port.speed, port.kind == "host"].append(hop)
        found = [(self.percent(hops[0]), of_hosts, hops) for (_, _, of_hosts), hops in alike.items()]
        return sorted(found, key=lambda level: (-level[0], level[1]))

    def above(self, limit: int, of_hosts: int) -> Iterator[tuple[Hop, Fraction, int]]:
        """The hops that are fuller than the limit of their kind, fullest first, with percentage and limit."""
        for percent, is_hosts, hops in self.levels:
            if percent > (most := of_hosts if is_hosts else limit):
                yield from ((hop, percent, most) for hop in hops)

    def by_job(self, hop: Hop) -> dict[str, Fraction]:
        """Gb/s, the largest first."""
        found: dict[str, Fraction] = defaultdict(Fraction)
        for each in (each for each in self.parts if hop in each.spread.on):
            found[each.demand.job.name] += each.gbps(hop)
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    @property
    def hops(self) -> Mapping[Hop, object]:
        """Those that carry anything."""
        return self._on

    @property
    def transit(self) -> set[str]:
        return set[str]().union(*(each.spread.transit for each in self.parts))

    @property
    def capped(self) -> set[str]:
        return set[str]().union(*(each.spread.capped for each in self.parts))


class _Destinations:
    """Those of the members of the underlay, under one layout of prefixes."""

    def __init__(self, demands: Sequence[Demand], network: Network) -> None:
        routed = [demand for demand in demands if not demand.is_tunnelled]
        targets = {target for demand in routed for target in demand.targets}
        numbers = ((target, network.space.destination(target.address)) for target in targets)
        self.of: dict[Member, int] = {target: number for target, number in numbers if number is not None}
        self.wanted = {each: Bits([self.of[t] for t in each.targets if t in self.of]) for each in routed}
        self.spreader = Spreader(union(self.wanted.values()))


class LoadMeter:
    """It is quickest on states that derive from one another, as it redoes only the demands that differ."""

    def __init__(self, hosts: Hosts) -> None:
        self.demands = demands_of(hosts)
        self._destinations: dict[Layout, _Destinations] = {}
        self._tunnels = Spreader(Bits())
        self._offered: dict[Demand, list[tuple[object, Offered]]] = defaultdict(list)
        self._ports: dict[str, tuple[Gsc, dict[str, Port]]] = {}

    def destinations(self, network: Network) -> _Destinations:
        if (layout := network.space.layout) not in self._destinations:
            self._destinations[layout] = _Destinations(self.demands, network)
        return self._destinations[layout]

    def wanted(self, state: Overlay) -> Bits:
        """The destinations of `state.network` whose routes the load depends on."""
        return self.destinations(state.network).spreader.wanted | state.transport.addresses

    def measure(self, state: Overlay) -> Loads:
        tunnels = _tunnel_facts(state) if any(demand.is_tunnelled for demand in self.demands) else None
        if self._tunnels.wanted != state.transport.addresses:
            self._tunnels = Spreader(state.transport.addresses)
        parts = [self._carried(demand, state, tunnels) for demand in self.demands]
        for name, gsc in state.network.gscs.items():
            if name not in self._ports or self._ports[name][0] is not gsc:
                self._ports[name] = gsc, {port.name: port for port in gsc.ports}
        return Loads(parts, {name: ports for name, (_, ports) in self._ports.items()})

    def _carried(self, demand: Demand, state: Overlay, tunnels: object) -> Carried:
        if demand.is_tunnelled:
            network, spreader, facts = state.network, self._tunnels, tunnels
        else:
            network, known = state.underlay, self.destinations(state.underlay)
            spreader, wanted, always = (
                known.spreader,
                known.wanted[demand],
                network.forwarding.answers("always"),
            )
            facts = known, [always[name] & wanted for name in demand.switches if name in always]
            if demand.speaks_bgp:  # Its hosts choose by the routes' lengths, which any change may alter.
                facts = object()
        facts = facts, _edge_facts(state, demand.switches)
        remembered = self._offered[demand]
        offered = next((offered for given, offered in remembered if given == facts), None)
        if offered is None:
            ways = (
                TunnelledWays(state, demand) if demand.is_tunnelled else RoutedWays(state, known.of, wanted)
            )
            offered = offer(demand, state, ways)
            remembered[1:] = [(facts, offered)]  # The first stays, as it is the one with nothing down.
        spread = spreader.spread(network, offered.entering, offered.scale)
        finer = spread.scale // offered.scale
        for hop, amount in offered.cables.items():
            spread.on[hop] = spread.on.get(hop, 0) + amount * finer
        return Carried(demand, offered, spread)


def _edge_facts(state: Overlay, switches: Sequence[str]) -> object:
    """All that decides which of these switches' cables to hosts are in use."""
    running, gscs = filter(state.is_running, switches), state.network.gscs
    cables = [end for end in sorted(state.failures.links) if end in state.hosts.on]
    return cables, [(gscs[name], state.transport.is_isolated(name)) for name in running]


def _tunnel_facts(state: Overlay) -> object:
    """All that decides which tunnels the tenants' packets take."""
    transport = state.transport
    views = [transport.view(name, transport.addresses) for name in transport.endpoints]
    return transport.endpoints, views, _edge_facts(state, list(transport.endpoints))
