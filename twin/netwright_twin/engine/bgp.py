"""The BGP decision process, over sets of prefixes.

The racks of a pod receive the same routes from the same neighbors. So they share one `AdjRibIn`, which
imports and ranks those routes once. No symmetry is assumed: a switch that loses a link gets its own.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec
from pyroaring import BitMap

from netwright_compiler.gsc import WELL_KNOWN
from netwright_twin.engine.policy import Route
from netwright_twin.engine.prefixes import NOTHING, Bits, Layout, union, within, without
from netwright_twin.engine.speakers import Routes, Speaker
from netwright_twin.engine.topology import Peering, UpdateGroup

Rank = tuple[int, int]
"""Local preference, negated, and path length. The lowest wins."""

Adverts = Mapping[tuple[str, UpdateGroup], Routes]
"""What each switch sends to each of its update groups."""


class Offer(msgspec.Struct, frozen=True, gc=False):
    """Prefixes that one peering offers with the same attributes, after the import policy."""

    peering: Peering
    route: Route
    prefixes: Bits

    def only(self, prefixes: Bits) -> "Offer":
        return self if prefixes is self.prefixes else Offer(self.peering, self.route, prefixes)


def rank_of(route: Route, counts_members: bool) -> Rank:
    return -route.preference, len(route.path) + route.metric + counts_members * len(route.members)


def _precedence(offer: Offer) -> tuple[bool, int, int]:
    return offer.peering.confederated, offer.peering.router_id, offer.peering.order


def _med_groups(offer: Offer) -> list[tuple[bool, int]]:
    """MEDs are compared only between routes that have one of these in common."""
    if not offer.peering.confederated:
        return [(False, offer.peering.public_asn)]
    return [(False, offer.route.path[0] if offer.route.path else -1), (True, offer.peering.asn)]


def _not_beaten_on_med(offers: Sequence[Offer], rivals: Iterable[Offer]) -> list[Offer]:
    held: dict[tuple[bool, int], dict[int, Bits]] = defaultdict(dict)
    for rival in rivals:
        for group in _med_groups(rival):
            held[group][rival.route.med] = held[group].get(rival.route.med, NOTHING) | rival.prefixes
    kept = []
    for offer in offers:
        lower = [bits for g in _med_groups(offer) for med, bits in held[g].items() if med < offer.route.med]
        if prefixes := without(offer.prefixes, union(lower)):
            kept.append(offer.only(prefixes))
    return kept


class Decision:
    """The rest of the decision process: MED, eBGP before confederation, lowest router id."""

    __slots__ = ("best", "equal", "routes")

    def __init__(self, offers: Sequence[Offer]) -> None:
        has_med = any(offer.route.med for offer in offers)
        taken = BitMap()
        self.best: list[Offer] = []
        grouped: dict[Route, list[Bits]] = defaultdict(list)
        for offer in _not_beaten_on_med(offers, offers) if has_med else offers:
            if not offer.prefixes <= taken:
                prefixes = offer.prefixes - taken if offer.prefixes.intersect(taken) else offer.prefixes
                taken |= prefixes
                self.best.append(offer.only(prefixes))
                grouped[offer.route].append(prefixes)
        self.routes: Routes = {route: union(sets) for route, sets in grouped.items()}

        # As in FRR, a path joins the multipath set when it ties with the best one, whatever else beats it.
        self.equal: Sequence[Offer] = _not_beaten_on_med(offers, self.best) if has_med else offers
        if offers and offers[0].peering.confederated != offers[-1].peering.confederated:
            won = {
                inner: union([best.prefixes for best in self.best if best.peering.confederated == inner])
                for inner in (False, True)
            }
            alike = (offer.only(offer.prefixes & won[offer.peering.confederated]) for offer in self.equal)
            self.equal = [offer for offer in alike if offer.prefixes]


class PathSet:
    """Offers with the same local preference and path length. `decision` chooses among them."""

    def __init__(self, offers: Iterable[Offer]) -> None:
        self.offers = sorted(offers, key=_precedence)
        grouped: dict[int, list[Bits]] = defaultdict(list)
        for offer in self.offers:
            grouped[offer.route.hops].append(offer.prefixes)
        self.by_hops = {hops: union(sets) for hops, sets in grouped.items()}
        self.prefixes = union(self.by_hops.values())
        self.next_hop_groups: dict[tuple[Layout, int], Any] = {}  # a cache for `fib`

    @cached_property
    def decision(self) -> Decision:
        return Decision(self.offers)

    def offers_for(self, prefixes: Bits) -> list[Offer]:
        return [o.only(within(o.prefixes, prefixes)) for o in self.offers if o.prefixes.intersect(prefixes)]


class AdjRibIn:
    """The routes received from peerings that share an import policy, sorted into path sets by rank."""

    def __init__(self, peerings: tuple[Peering, ...], speaker: Speaker) -> None:
        self._peerings = peerings
        self._accept = speaker.filter(peerings[0].import_policy)
        self._in_confederation = bool(speaker.confederation)
        self._counts_members = speaker.counts_members
        self._update_groups = [(peering.sender, peering.update_group) for peering in peerings]
        self._last: tuple[list[Routes | None], dict[Rank, PathSet]] = ([], {})

    def path_sets(self, adverts: Adverts, layout: Layout) -> dict[Rank, PathSet]:
        inputs = list(map(adverts.get, self._update_groups))
        last_inputs, last_sets = self._last
        if inputs == last_inputs:
            return last_sets
        ranked: dict[Rank, list[Offer]] = defaultdict(list)
        for peering, routes in zip(self._peerings, inputs, strict=True):
            for route, prefixes in routes.items() if routes else ():
                if len(peering.families) == 1:
                    prefixes = within(prefixes, layout.family[peering.families[0]])
                for outcome, bits, _ in self._accept.apply(route, prefixes) if prefixes else ():
                    outcome = self._received(peering, outcome)
                    ranked[rank_of(outcome, self._counts_members)].append(Offer(peering, outcome, bits))
        path_sets = {}
        for rank, offers in ranked.items():
            offers.sort(key=_precedence)
            old = last_sets.get(rank)
            path_sets[rank] = old if old and old.offers == offers else PathSet(offers)
        self._last = inputs, path_sets
        return path_sets

    def _received(self, peering: Peering, route: Route) -> Route:
        if peering.metric:
            return route._replace(metric=route.metric + peering.metric)
        if peering.confederated:
            return route
        if WELL_KNOWN["graceful-shutdown"] in route.communities:
            route = route._replace(preference=0)
        if WELL_KNOWN["blackhole"] in route.communities:  # RFC 7999 keeps such a route in the AS that got it.
            route = route._replace(communities=route.communities | {WELL_KNOWN["no-export"]})
        if self._in_confederation:
            # The other members compare MEDs by the AS that the route came in from.
            route = route._replace(path=(peering.public_asn, *route.path[1:]))
        return route
