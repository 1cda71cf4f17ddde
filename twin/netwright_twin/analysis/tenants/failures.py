"""What single failures do to claims that hold with nothing down.

A failure acts in two ways. It takes away routes of the failed switch or port, which can only matter to the
targets whose packets used that part, so just those are followed again. And it may change what other switches
hear and reach through the underlay. That is the same for all failures that a symmetry of the underlay takes
to one another, so it is computed for one of each class, and again for each only if it does change something.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from netwright_twin.analysis.failures import Case
from netwright_twin.analysis.symmetry import tie_breaks
from netwright_twin.analysis.symmetry.classes import Symmetry
from netwright_twin.analysis.symmetry.tie_breaks import Cut
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.analysis.tenants.pairs import Claim, Loss, Pairs, Part
from netwright_twin.engine.prefixes import Bits
from netwright_twin.overlay import Endpoint, Overlay


def cables(overlay: Overlay) -> list[Case]:
    """The cables to hosts, and to external peers in a VRF."""
    ends = {jack[:2]: each.host for each in overlay.hosts.endpoints for jack in each.jacks}
    for leaf in overlay.leaves.speaking.values():
        ends |= {each.access.jack[:2]: each.access.peer for each in leaf.peer_sessions}
    return [Case((switch, peer), port) for (switch, port), peer in ends.items() if overlay.is_running(switch)]


def harmless_to_tunnels(
    base: Overlay, cases: Sequence[Case], blocks: Mapping[str, Collection[str]]
) -> set[Case]:
    """The failures after which the remaining endpoints hear and reach one another as they did."""
    transport, gscs = base.transport, base.network.gscs
    network = base.network.towards(transport.addresses)
    narrowed = base.on(network)
    marks: list[Mapping[str, object]] = [
        {name: Bits([prefix]) for name, prefix in transport.endpoints.items()},
        {
            name: (gsc.tunnel and gsc.tunnel.drain, gsc.bgp and gsc.bgp.evpn_transit)
            for name, gsc in gscs.items()
        },
    ]
    symmetry, harmless = Symmetry(network.with_peers(()), marks, blocks), set[Case]()

    def cuts(state: Overlay, earlier: Overlay | None) -> set[Cut]:
        evpn = earlier.transport.routing if earlier else None
        found = tie_breaks.cuts(state.network, state.transport.routing, evpn, meds=False)
        return found | symmetry.cuts(state.network, earlier.network if earlier else None)

    def attempt(case: Case, alone: bool) -> set[Cut]:
        state = narrowed.on(network.changed(failures=case.failures))
        if state.transport.disturbed(narrowed.transport) or state.transport.unstable:
            return set()
        harmless.add(case)
        return set() if alone else cuts(state, narrowed)

    classes = symmetry.settled(list(cases), cuts(narrowed, None), attempt, {})
    return {case for leader, members in classes if leader in harmless for case in members}


class Trials:
    """Reports only what a failure causes, and not what is wrong with nothing down.

    A requirement with `despite` must hold even for hosts that the failure cuts off.
    """

    def __init__(self, base: Overlay, claims: Iterable[Claim], away: Collection[str]) -> None:
        self._base, self._away, self._cabling = base, away, Cabling(base, away)
        self._pairs = [Pairs(base, claim, self._cabling) for claim in claims]
        self._failing: set[tuple[Pairs, Endpoint]] = set()
        self._targets: dict[Part, list[tuple[Pairs, Endpoint]]] = defaultdict(list)
        self._sources: dict[Part, list[tuple[Pairs, Endpoint]]] = defaultdict(list)
        self._senders: dict[str, dict[Pairs, None]] = defaultdict(dict)
        for pairs in self._pairs:
            for target in pairs.claim.targets:
                used: set[Part] = set()
                if next(pairs.towards(base, target, self._cabling, used), None):
                    self._failing.add((pairs, target))
                    continue
                for part in used:
                    self._targets[part].append((pairs, target))
            for source in pairs.claim.sources:
                for access in base.uplinks(source):
                    self._senders[access.switch][pairs] = None
                    for part in (access.jack[:2], (access.switch, "")):
                        self._sources[part].append((pairs, source))

    @property
    def through_underlay(self) -> bool:
        """Whether some packets are not tunnelled, so that any failure may change their way."""
        return any(pairs.through_underlay for pairs in self._pairs)

    def locally(self, case: Case) -> Iterator[Loss]:
        """For a failure that disturbs no tunnel between the switches that remain."""
        state, failures = self._base.supposing(case.failures), case.failures
        parts = [*failures.links, *((name, "") for name in failures.switches)]
        return self._at(state, parts, ())

    def anew(self, case: Case, *, everything: bool) -> Iterator[Loss]:
        """Computes the underlay's routes. `everything` follows all pairs, whatever they used before."""
        base, failures = self._base, case.failures
        state = base.on(base.network.changed(failures=failures))
        disturbed = state.transport.disturbed(base.transport)
        again = self._pairs if everything else [p for name in disturbed for p in self._senders.get(name, ())]
        for pairs in dict.fromkeys(again):
            cabling = self._excusing(pairs, Cabling(state, self._away))
            fresh = Pairs(state, pairs.claim, cabling)
            for target in (each for each in pairs.claim.targets if (pairs, each) not in self._failing):
                yield from fresh.towards(state, target, cabling)
        parts = [*failures.links, *((name, "") for name in (*failures.switches, *disturbed))]
        yield from self._at(state, parts, set(again))

    def _excusing(self, pairs: Pairs, cabling: Cabling) -> Cabling:
        return self._cabling if pairs.claim.requirement else cabling

    def _at(self, state: Overlay, parts: list[Part], done: Collection[Pairs]) -> Iterator[Loss]:
        cabling = Cabling(state, self._away)
        for pairs, source in dict.fromkeys(each for part in parts for each in self._sources.get(part, ())):
            excusing = self._excusing(pairs, cabling)
            if not (pairs.claim.forbids or state.uplinks(source)) and excusing.switches(source):
                yield from pairs.stranded(source, excusing)
        for pairs, target in dict.fromkeys(each for part in parts for each in self._targets.get(part, ())):
            if pairs not in done:
                yield from pairs.towards(state, target, self._excusing(pairs, cabling))
