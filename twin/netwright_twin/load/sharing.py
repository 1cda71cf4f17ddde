"""What each job gets where links are offered more than they can carry.

The flows of one demand move in step, so all slow down together to the pace of their fullest link. Demands
share a link max-min fairly, by the fraction of its rate that each gets.
"""

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from netwright_twin.load.meter import Carried, Loads
from netwright_twin.load.spreading import Hop


class Pace(NamedTuple):
    share: Fraction  # of its rate, from 0 to 1
    bottleneck: Hop | None = None


def paces(loads: Loads) -> dict[Carried, Pace]:
    """All demands speed up together, and each stops when a link that it crosses is full."""
    broken = (each for each in loads.parts if each.offered.carried < each.offered.asked)
    found = {each: Pace(Fraction(0)) for each in broken if each.demand.is_ring}
    users: dict[Hop, list[tuple[Carried, int]]] = {hop: [] for hop, _, _ in loads.above(100, 100)}
    for each in (each for each in loads.parts if users and each not in found):
        for hop in filter(users.__contains__, each.spread.on):
            users[hop].append((each, each.spread.on[hop]))
    # Links with the same speed and the same traffic fill together, so one of them stands for all.
    hops = {(loads.port(hop).speed, *parts): hop for hop, parts in reversed(users.items()) if parts}.values()
    room = {hop: Fraction(loads.port(hop).speed) for hop in reversed(hops)}
    rising = {hop: sum(each.gbps(hop) for each, _ in users[hop]) for hop in room}
    crossed: dict[Carried, list[Hop]] = defaultdict(list)
    for hop in room:
        for each, _ in users[hop]:
            crossed[each].append(hop)

    while tight := [hop for hop in room if rising[hop] > room[hop]]:
        full = min(tight, key=lambda hop: room[hop] / rising[hop])
        share = room[full] / rising[full]
        for each in [each for each, _ in users[full] if each not in found]:
            found[each] = Pace(share, full)
            for hop in crossed[each]:
                room[hop] -= share * each.gbps(hop)
                rising[hop] -= each.gbps(hop)
    return {each: found.get(each, Pace(Fraction(1))) for each in loads.parts}
