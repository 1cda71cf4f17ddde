"""Who must reach what, and who must not: by default, and as the intent requires."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from netwright_compiler.gsc import Family, Gsc
from netwright_compiler.model import Model, Requirement
from netwright_twin.engine import Network
from netwright_twin.engine.prefixes import NOTHING, Bits, packed, union, within, without

IN_SERVICE = ("live", "warm")


class Demand(NamedTuple):
    wanted: Mapping[str, Bits]  # by source
    requirement: Requirement | None = None  # None for the default


def _awaits_tenants(gsc: Gsc) -> bool:
    """Whether it is a leaf of the overlay."""
    return bool(gsc.bgp and not gsc.bgp.evpn_transit and any(each.evpn for each in gsc.bgp.neighbors))


class Expectations:
    """Valid while the network's prefix layout stays the same.

    Switches with services are the edge. By default each reaches every other that it is cabled to by any path.
    Where all hosts are in tenants, the edge is the switches that they are cabled to.
    """

    def __init__(self, model: Model, network: Network, families: Collection[Family] = (4, 6)) -> None:
        gscs = {name: node.gsc for name, node in network.nodes.items()}
        self._services = {name: list(gsc.services) for name, gsc in gscs.items()}
        self._loopbacks = {name: list(gsc.loopbacks) for name, gsc in gscs.items()}
        self._virtual = {name: list(gsc.virtual_ips) for name, gsc in gscs.items()}
        # The model has its say too, so that a prefix which a config has lost is still asked for.
        kinds = {"service": self._services, "loopback": self._loopbacks, "virtual": self._virtual}
        declared = [p for p in model.prefixes if p.kind in kinds and p.switch in gscs]
        self._lacking: dict[str, list[str]] = defaultdict(list)
        for prefix in declared:
            if prefix.prefix not in kinds[prefix.kind][prefix.switch]:
                self._lacking[prefix.switch].append(prefix.prefix)
            kinds[prefix.kind][prefix.switch].append(prefix.prefix)
        network.learn([prefix.prefix for prefix in declared])

        self.model, self.space, self.layout = model, network.space, network.space.layout
        self._network = network
        self.families = union([self.layout.family[family] for family in families])
        self.edge = [name for name, services in self._services.items() if services]
        if not self.edge:
            hosting = {cable.switch for cable in model.attachments if cable.kind == "host"}
            self.edge = [name for name in gscs if name in hosting or network.gscs[name].tunnel]
            self.edge = self.edge or [name for name in gscs if _awaits_tenants(gscs[name])] or list(gscs)
        self.services = self.targets(self.edge)

    @property
    def virtual(self) -> Bits:
        return self._destinations(prefix for prefixes in self._virtual.values() for prefix in prefixes)

    @property
    def lacking(self) -> dict[str, Bits]:
        """The prefixes that the model gives a switch, and its config does not."""
        return {name: self.space.bits(prefixes) for name, prefixes in self._lacking.items()}

    def _destinations(self, prefixes: Iterable[str]) -> Bits:
        # These are compared with every switch's packed answer, which is quick only between packed sets.
        return packed(within(self.layout.traffic(self.space.bits(prefixes)), self.families))

    def targets(self, switches: Iterable[str]) -> Bits:
        """The services of these switches, and the loopbacks of those that have none."""
        known = (name for name in switches if name in self._services)
        return self._destinations(p for name in known for p in self._services[name] or self._loopbacks[name])

    def owned(self, switches: Iterable[str]) -> Bits:
        """Every destination whose traffic ends at one of these switches."""
        return self._destinations(prefix for name in switches for prefix in self._prefixes(name))

    def _prefixes(self, name: str) -> Iterator[str]:
        for kind in (self._services, self._loopbacks, self._virtual):
            yield from kind.get(name, ())

    @cached_property
    def _owners(self) -> dict[int, set[str]]:
        owners: dict[int, set[str]] = defaultdict(set)
        for name in self._services:
            for prefix in self._prefixes(name):
                owners[self.space[prefix]].add(name)
        return dict(owners)

    def owners(self, destination: int) -> list[str]:
        around = (prefix for prefix in self.layout.around(destination) if prefix in self._owners)
        return sorted(next((self._owners[prefix] for prefix in around), ()))

    def gone_with(self, switches: Collection[str]) -> Bits:
        """The destinations that no other switch serves."""
        if not switches:
            return NOTHING
        away = set(switches)
        prefixes = (prefix for name in away for prefix in self._prefixes(name))
        return self._destinations(prefix for prefix in prefixes if self._owners[self.space[prefix]] <= away)

    def declared(self, kind: str) -> list[Demand]:
        return self._declared.get(kind, [])

    @cached_property
    def _declared(self) -> dict[str, list[Demand]]:
        demands: dict[str, list[Demand]] = defaultdict(list)
        for requirement in self.model.requirements:
            sources = (name for name in requirement.sources.switches if name in self._services)
            wanted = dict.fromkeys(sources, self.targets(requirement.targets.switches))
            demands[requirement.kind].append(Demand(wanted, requirement))
        return demands

    def judged(self, kind: str) -> list[Demand]:
        """The declared demands that have a running source and a destination on some other switch."""
        return [demand for demand in self.declared(kind) if self._has_pairs(demand)]

    def _has_pairs(self, demand: Demand) -> bool:
        return any(bits and not bits <= self.targets([name]) for name, bits in demand.wanted.items())

    @cached_property
    def separated(self) -> dict[str, Bits]:
        """What each switch need not reach because of an isolation, which may well work in both directions."""
        found: dict[str, Bits] = {}
        for requirement in (each for each in self.model.requirements if each.kind == "isolated"):
            ends = requirement.sources.switches, requirement.targets.switches
            for near, far in (ends, ends[::-1]):
                hidden = self.owned(far)
                found.update({name: found[name] | hidden if name in found else hidden for name in near})
        return found

    @cached_property
    def _islands(self) -> list[set[str]]:
        """The sets of switches that cables join."""
        nodes, islands = self._network.nodes, []
        left = set(nodes)
        while left:
            island = edge = {left.pop()}
            while edge:
                edge = set().union(*(nodes[name].peers for name in edge)) & left
                left -= edge
                island = island | edge
            islands.append(island)
        return islands

    @cached_property
    def _cabled(self) -> dict[str, Bits]:
        edge, found = set(self.edge), dict[str, Bits]()
        for island in self._islands:
            found.update(dict.fromkeys(island, self.targets(island & edge)))
        return found

    @cached_property
    def policy_isolations(self) -> list[Demand]:
        """The isolations that rest on policy, as cables join their two sides."""
        return [
            demand
            for demand in self.declared("isolated")
            if demand.requirement
            and any(
                not island.isdisjoint(demand.wanted)
                and not island.isdisjoint(demand.requirement.targets.switches)
                for island in self._islands
            )
        ]

    def cabled_to(self, switch: str) -> Bits:
        """The services to which cables lead from a switch, less those that it is isolated from."""
        return without(self._cabled[switch], self.separated.get(switch, NOTHING))

    @cached_property
    def hidden_by_policy(self) -> Bits:
        """The services that policy must hide from some switch, as cables do lead there."""
        return union({self._cabled.get(name, NOTHING) & hidden for name, hidden in self.separated.items()})

    @cached_property
    def default(self) -> Demand:
        return Demand({name: self.cabled_to(name) for name in self.edge})

    @property
    def reachable(self) -> list[Demand]:
        """The declared ones first, as they have a line in the intent to point at."""
        return [*self.declared("reachable"), self.default]


def out_of_service(gscs: Mapping[str, Gsc]) -> set[str]:
    return {name for name, gsc in gscs.items() if gsc.state not in IN_SERVICE}


def leaking(network: Network, source: str, forbidden: Bits) -> Bits:
    """Those destinations of other switches that some branch from `source` delivers."""
    fib = network.forwarding.fibs.get(source)
    if fib is None or not fib.forwards(forbidden):
        return NOTHING
    return (forbidden & network.forwarding.answers("sometimes")[source]) - fib.delivered
