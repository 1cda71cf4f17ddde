"""Classes of failures, each of which one member stands for."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping

from netwright_twin.analysis.failures import Case
from netwright_twin.analysis.symmetry import tie_breaks
from netwright_twin.analysis.symmetry.graph import Extra, Marks, NetworkGraph
from netwright_twin.analysis.symmetry.orbits import Graph, Orbits, Part
from netwright_twin.analysis.symmetry.tie_breaks import Cut
from netwright_twin.engine import Network


class Symmetry:
    """The symmetries of a network whose peers are silent, which also keep the facts in `marks`."""

    def __init__(
        self,
        network: Network,
        marks: Marks,
        blocks: Mapping[str, Collection[str]],
        traffic: Mapping[str, Extra] | None = None,
    ) -> None:
        self._network = network
        self._graph = graph = NetworkGraph(network, marks, blocks, traffic)
        self._merged, self._twins = graph.graph.merged()
        self._known: dict[frozenset[Cut], tuple[Orbits, dict[str, int]]] = {}
        policies = {id(node.gsc.policies): node.gsc.policies for node in network.nodes.values()}
        self._meds = any(term.med for each in policies.values() for policy in each for term in policy.terms)

    def cuts(self, state: Network, base: Network | None = None) -> set[Cut]:
        earlier = base.routings["bgp"] if base else None
        return tie_breaks.cuts(state, state.routings["bgp"], earlier, meds=self._meds)

    def classes(self, cases: Iterable[Case], cuts: Collection[Cut] = ()) -> list[list[Case]]:
        """Failures that a symmetry which respects the cuts takes to one another, in their given order."""
        orbits, vertices = self._cut(frozenset(cuts))
        graph = self._graph
        parts: dict[Part, list[Case]] = defaultdict(list)
        found: dict[Hashable, list[Case]] = defaultdict(list)
        for case in cases:
            if case.block:
                parts[self._twins[graph.blocks[case.block]],].append(case)
            elif case.port and not graph.draws(*case.switches, port=case.port):
                found[case].append(case)
            else:
                parts[tuple([vertices[name] for name in case.switches])].append(case)
        orbits.search(parts)
        for part, members in parts.items():
            found[frozenset([orbits.of(part), orbits.of(part[::-1])])] += members
        return list(found.values())

    def settled(
        self,
        cases: list[Case],
        cuts: set[Cut],
        attempt: Callable[[Case, bool], set[Cut]],
        tried: dict[Case, set[Cut]],
    ) -> Iterator[tuple[Case, list[Case]]]:
        """Tries one failure of each class, and splits the classes in which router ids turn out to matter.

        `attempt` is told whether the failure is alone in its class, and returns the cuts under which it
        stands for others. `tried` gains those. Each final class is yielded with the member that was tried.
        """
        while cases:
            classes, cases, respected = self.classes(cases, cuts), [], frozenset(cuts)
            for members in classes:
                leader = next((case for case in members if case in tried), members[0])
                if leader not in tried:
                    tried[leader] = attempt(leader, len(members) == 1)
                if len(members) > 1 and not tried[leader] <= respected:
                    cuts = cuts | tried[leader]
                    cases += members
                else:
                    yield leader, members

    def _cut(self, cuts: frozenset[Cut]) -> tuple[Orbits, dict[str, int]]:
        """Splits each set of twins at the cuts. Returns the new graph's orbits, and each switch's vertex."""
        if cuts not in self._known:
            bounds: dict[str, list[int]] = defaultdict(list)
            for role, router_id in sorted(cuts):
                bounds[role].append(router_id)
            sides: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
            for name, node in self._network.nodes.items():
                side = bisect_right(bounds[node.gsc.role], node.router_id)
                sides[self._twins[self._graph.switches[name]]][side].append(name)

            colors, vertices = list(self._merged.colors), dict[str, int]()
            copies = [[vertex] for vertex in range(len(colors))]
            for vertex, groups in sides.items():
                copies[vertex] += range(len(colors), len(colors) + len(groups) - 1)
                colors += [None] * (len(groups) - 1)
                for copy, (side, names) in zip(copies[vertex], groups.items(), strict=True):
                    colors[copy] = self._merged.colors[vertex], side, len(names)
                    vertices.update(dict.fromkeys(names, copy))
            edges: list[dict[int, int]] = [{}] * len(colors)
            for vertex, own in enumerate(self._merged.edges):
                spread = {copy: label for far, label in own.items() for copy in copies[far]}
                for copy in copies[vertex]:
                    edges[copy] = spread
            self._known[cuts] = Orbits(Graph(colors, edges)), vertices
        return self._known[cuts]
