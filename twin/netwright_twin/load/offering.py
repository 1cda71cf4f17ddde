"""How much of a demand enters the underlay at each switch, and how much is on the hosts' cables.

Every sender of an all-to-all is first taken to send to every target, which needs only sums over senders and
over targets. The few pairs that go otherwise, such as those inside one host, are then corrected one by one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import lcm

from netwright_twin.engine.prefixes import Bits
from netwright_twin.load.members import Demand, Member
from netwright_twin.load.spreading import Hop, Parcels
from netwright_twin.load.ways import Entrance, Legs, Way, Ways
from netwright_twin.overlay import Overlay

_Senders = Mapping[Member, Sequence[Entrance]]


@dataclass(frozen=True)
class Offered:
    scale: int  # so many units make 1 Mb/s
    entering: Mapping[str, Parcels]
    cables: Mapping[Hop, int]
    asked: int  # Mb/s from all senders together
    carried: Fraction  # and what is left of that without what is cut off or lost
    cut_off: Sequence[Member]
    lost: tuple[Member, Member] | None  # two members that are not cut off, and between which traffic is lost


def offer(demand: Demand, state: Overlay, ways: Ways) -> Offered:
    entrances = {
        member: [Entrance(member, *at) for at in member.entrances(state)] for member in demand.members
    }
    counts = {each: count for each in demand.sources if entrances[each] and (count := _targets(demand, each))}
    # A rate must divide among its sender's targets, and then among any number of its cables.
    scale = lcm(*set(counts.values())) * lcm(*range(1, max(map(len, entrances.values())) + 1))
    weights = {source: demand.flows.rate * scale // count for source, count in counts.items()}
    tally = _Tally(ways, demand.targets_on)
    if demand.is_ring:
        for source, target in demand.hops():
            if entrances[source] and entrances[target]:
                used = [entrances[source][at] for at in ways.chosen(entrances[source], target)]
                tally.add_pair(source, used, target, weights[source])
    else:
        targets = [target for target in demand.targets if entrances[target]]
        for senders, some_targets in _batches({each: entrances[each] for each in weights}, targets, ways):
            tally.add_batch(senders, weights, some_targets)
    finer, entering, cables = tally.totals()
    asked = demand.flows.rate * sum(bool(_targets(demand, source)) for source in demand.sources)
    carried = Fraction(sum(tally.received.values()), scale)
    cut_off = [member for member, found in entrances.items() if not found]
    return Offered(scale * finer, entering, cables, asked, carried, cut_off, tally.lost)


def _targets(demand: Demand, source: Member) -> int:
    return 1 if demand.is_ring else len(demand.targets) - len(demand.targets_on.get(source.host, ()))


def _batches(senders: _Senders, targets: list[Member], ways: Ways) -> Iterator[tuple[_Senders, list[Member]]]:
    """Senders, with the entrances that they use for all of some targets."""
    yield {source: entrances for source, entrances in senders.items() if not source.speaks_bgp}, targets
    racks: dict[object, list[Member]] = defaultdict(list)
    for source in (each for each in senders if each.speaks_bgp):
        sessions = ((e.switch, e.access.vrf, *e.access.exports.items()) for e in senders[source] if e.access)
        racks[tuple(sessions)].append(source)
    for sources in racks.values():
        by_choice: dict[tuple[int, ...], list[Member]] = defaultdict(list)
        for target in targets:
            by_choice[ways.chosen(senders[sources[0]], target)].append(target)
        for chosen, alike in by_choice.items():
            yield {source: [senders[source][at] for at in chosen] for source in sources}, alike


class _Tally:
    def __init__(self, ways: Ways, targets_on: Mapping[str, Sequence[Member]]) -> None:
        self._ways, self._targets_on = ways, targets_on
        self.lost: tuple[Member, Member] | None = None
        self.received: dict[Way, int] = defaultdict(int)
        self._uplinks: dict[Hop, int] = defaultdict(int)
        self._sent: dict[tuple[str, Legs], int] = defaultdict(int)  # by one switch
        # For each group, what each switch sends to one target, and how many targets lie behind each leg.
        self._usual: list[tuple[Mapping[str, int], Mapping[Legs, int]]] = []

    def add_pair(self, source: Member, entrances: Sequence[Entrance], target: Member, amount: int) -> None:
        ways = [self._ways.between(entrance, target) for entrance in entrances]
        for entrance, way in zip(entrances, ways, strict=True):
            self._send(entrance.switch, way, amount // len(entrances))
            self._enter(entrance, amount // len(entrances) if way else 0)
        if not (ways and all(ways)):
            self.lost = self.lost or (source, target)

    def add_batch(self, senders: _Senders, weights: Mapping[Member, int], targets: Sequence[Member]) -> None:
        """Each sender sends its weight to every target on another host."""
        groups: dict[object, dict[Entrance, int]] = defaultdict(dict)
        for source, entrances in senders.items():
            for entrance in entrances:
                groups[self._ways.group_of(entrance)][entrance] = weights[source] // len(entrances)
            if not (entrances or self.lost):
                self.lost = next(((source, each) for each in targets if each.host != source.host), None)
        for group in groups.values():
            self._add_group(group, targets)

    def _add_group(self, group: Mapping[Entrance, int], targets: Sequence[Member]) -> None:
        amounts = Counter[str]()
        for entrance, weight in group.items():
            amounts[entrance.switch] += weight
        examples, total = {each.switch: each for each in group}, amounts.total()
        choices = {target: self._ways.towards(examples, target) for target in targets}
        legs, further = Counter[Legs](), Counter[str]()  # the latter counts targets beyond the usual number
        for usual, own in choices.values():
            if usual:
                self.received[usual] += total
                legs[usual.legs] += 1
            for switch, way in own.items():
                self._send(switch, usual, -amounts[switch])
                self._send(switch, way, amounts[switch])
                further[switch] += bool(way) - bool(usual)
        self._usual.append((amounts, legs))

        usually = legs.total()
        for entrance, weight in group.items():
            source, switch, _ = entrance
            reached, others = usually + further[switch], len(targets)
            for target in self._targets_on.get(source.host, ()):
                if choice := choices.get(target):
                    self._send(switch, way := choice[1].get(switch, choice[0]), -weight)
                    reached, others = reached - bool(way), others - 1
            self._enter(entrance, weight * reached)
            if reached < others and not self.lost:
                missed = (each for each, (usual, own) in choices.items() if not own.get(switch, usual))
                self.lost = source, next(each for each in missed if each.host != source.host)

    def _send(self, switch: str, way: Way | None, amount: int) -> None:
        if way:
            self.received[way] += amount
            self._sent[switch, way.legs] += amount

    def _enter(self, entrance: Entrance, amount: int) -> None:
        if entrance.access and amount:
            self._uplinks[entrance.switch, entrance.access.jack[1], True] += amount

    def totals(self) -> tuple[int, dict[str, Parcels], dict[Hop, int]]:
        """By how much the scale had to grow, what enters the underlay, and what is on the hosts' cables."""
        finer = lcm(*{divisor for way in self.received for divisor in way.divisors})
        cables = Counter({hop: amount * finer for hop, amount in self._uplinks.items()})
        sent: dict[str, Counter[int]] = defaultdict(Counter)
        for way, amount in self.received.items():
            for switch, port, divisor in way.cables if amount else ():
                cables[switch, port, False] += amount * finer // divisor
            for switch, destination, divisor in way.relays if amount else ():
                sent[switch][destination] += amount * finer // divisor
        for (switch, legs), amount in self._sent.items():
            for destination, divisor in legs:
                sent[switch][destination] += amount * finer // divisor
        entering = defaultdict(list, {switch: _parcels(amounts) for switch, amounts in sent.items()})
        for amounts, counts in self._usual:
            shares = Counter[int]()
            for legs, count in counts.items():
                for destination, divisor in legs:
                    shares[destination] += count * finer // divisor
            parcels = _parcels(shares)
            for switch, amount in amounts.items():
                entering[switch] += [(amount * share, destinations) for share, destinations in parcels]
        return finer, entering, cables


def _parcels(amounts: Mapping[int, int]) -> Parcels:
    destinations: dict[int, list[int]] = defaultdict(list)
    for destination, amount in amounts.items():
        destinations[amount].append(destination)
    return [(amount, Bits(members)) for amount, members in destinations.items() if amount]
