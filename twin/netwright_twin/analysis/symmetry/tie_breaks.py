"""Where router ids decide something.

BGP passes on one of its equal routes: the one from the lowest router id. A symmetry keeps everything except
that order, so it carries a result over only if the choice made no difference, or if it keeps the choice too.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from netwright_twin.engine import Network, Route, as_paths
from netwright_twin.engine.bgp import Offer, PathSet
from netwright_twin.engine.prefixes import NOTHING, Bits, union
from netwright_twin.engine.routing import Router, Routing

_LONGEST_PATH = 150  # in hops; following a longer one back would overflow the stack


class Cut(NamedTuple):
    """Switches of this role with a lower router id are not like those with this one or a higher."""

    role: str
    router_id: int


class _Search(NamedTuple):
    """For an AS number in a path."""

    asn: int
    allowance: int
    members_visible: bool
    earliest: int  # the first hop at which any switch has sent a route with that number


def cuts(network: Network, routing: Routing, base: Routing | None = None, *, meds: bool) -> set[Cut]:
    """What a symmetry must respect for this state to stand for others, beyond what it must for `base`."""
    finder, old = _Finder(network, routing, meds), base.ribs if base else {}
    for name, rib in routing.ribs.items():
        if rib is not old.get(name):
            for paths, chosen in rib.choices:
                finder.compare_attributes(name, paths, chosen)
    for name in routing.loop_checkers:
        finder.compare_paths(routing.routers[name], routing.ribs[name].loop_checked)
    return finder.found


class _Finder:
    def __init__(self, network: Network, routing: Routing, meds: bool) -> None:
        self.found: set[Cut] = set()
        self._network, self._routing, self._meds = network, routing, meds
        self._rivals: dict[PathSet, list[tuple[Route, Offer, Bits]]] = {}
        self._followed: dict[tuple[PathSet, int, _Search], tuple[Bits, Bits]] = {}
        self._compared: set[tuple[object, ...]] = set()

    def _cut(self, paths: PathSet, rival: Offer, prefixes: Bits = NOTHING) -> None:
        """Between a rival and the offers that beat it for these prefixes.

        Any place between them will do. The start of the rival's AS keeps most of a plane together.
        """
        gscs, highest = self._network.gscs, rival.peering.router_id
        winners = [o.peering.router_id for o in paths.decision.best if o.prefixes.intersect(prefixes)]
        fellows = self._router_ids.get(rival.peering.asn, ()) if winners else ()
        at = min([highest, *(each for each in fellows if each > max(winners))])
        self.found |= {Cut(gscs[o.peering.sender].role, at) for o in paths.offers if not o.peering.external}

    @cached_property
    def _router_ids(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = defaultdict(list)
        for node in self._network.nodes.values():
            if node.gsc.bgp:
                found[node.gsc.bgp.asn].append(node.router_id)
        return found

    def compare_attributes(self, name: str, paths: PathSet, chosen: Bits) -> None:
        """Would the switch announce something else if another of the equal routes were its best?"""
        if paths not in self._rivals:
            self._rivals[paths] = list(_rivals(paths))
            if len({offer.route.med for offer in paths.offers}) > 1:
                # Which routes count as equal then depends on the best one.
                for offer in paths.offers:
                    self._cut(paths, offer)
        for route, rival, prefixes in self._rivals[paths]:
            if prefixes.intersect(chosen):
                contested = prefixes & chosen
                ours, theirs = (self._sent(name, each, contested) for each in (route, rival.route))
                if ours != theirs or name in self._network.borders:
                    self._cut(paths, rival, contested)
                    chosen -= contested

    def _sent(self, name: str, route: Route, prefixes: Bits) -> list[dict[Route, Bits]]:
        router, watched = self._routing.routers[name], self._routing.watched

        def visible(wire: Route) -> Route:
            """A confederation notes the AS that a route came from, which only counts in comparing MEDs."""
            return wire if self._meds else wire._replace(path=tuple(n * (n in watched) for n in wire.path))

        sent = (router.speaker.send({route: prefixes}, group, watched) for group in router.listeners)
        return [{visible(wire): bits for wire, bits in routes.items()} for routes in sent]

    def compare_paths(self, router: Router, loop_checked: Bits) -> None:
        """Would the switch find its own AS in other routes if the switches before it had chosen otherwise?"""
        speaker = router.speaker
        key = router.ribs_in, speaker.asn, speaker.confederation, loop_checked.serialize()
        if key in self._compared:
            return
        self._compared.add(key)
        ranked = router.candidates(self._routing.adverts, self._network.space.layout)
        sent = self._routing.sent
        signatures = (0, speaker.asn), (speaker.confederation, speaker.asn), (0, speaker.confederation)
        earliest = min((hop for signature in signatures for hop in sent.get(signature, ())), default=0)
        for rank in sorted(ranked):
            accepted = []
            for offer in (offer for paths in ranked[rank] for offer in paths.offers_for(loop_checked)):
                numbers = [speaker.asn, *[speaker.confederation] * (not offer.peering.confederated)]
                searches = (_Search(n, offer.peering.allow_own_as, True, earliest) for n in numbers if n)
                accepted.append(offer.prefixes - union([self._looped(offer, each) for each in searches]))
            loop_checked -= union(accepted)

    def _looped(self, offer: Offer, search: _Search) -> Bits:
        """The offer's prefixes whose path has the number too often."""
        members, path, visible = as_paths.added(offer, search.members_visible)
        allowance, hops = search.allowance - (members + path).count(search.asn), offer.route.hops - 1
        if allowance < 0:
            return offer.prefixes
        if hops < max(search.earliest, 1):
            return NOTHING
        if hops > _LONGEST_PATH:
            self.found.update(Cut(node.gsc.role, node.router_id) for node in self._network.nodes.values())
            return NOTHING
        search = search._replace(allowance=allowance, members_visible=visible)
        choices = self._routing.ribs[offer.peering.sender].choices
        common = ((paths, bits & offer.prefixes) for paths, bits in choices if bits.intersect(offer.prefixes))
        return union([self._looped_in(paths, hops, prefixes, search) for paths, prefixes in common])

    def _looped_in(self, paths: PathSet, hops: int, prefixes: Bits, search: _Search) -> Bits:
        known, looped = self._followed.get((paths, hops, search), (NOTHING, NOTHING))
        if fresh := prefixes - known:
            decided = contested = NOTHING
            for offer in paths.decision.equal:
                if offer.route.hops == hops and offer.prefixes.intersect(fresh):
                    own = offer.prefixes & fresh
                    found = self._looped(offer.only(own), search)
                    if differing := ((found ^ looped) & own & decided) - contested:
                        self._cut(paths, offer, differing)
                        contested |= differing
                    looped, decided = looped | (found - decided), decided | own
            self._followed[paths, hops, search] = known | fresh, looped
        return looped & prefixes


def _rivals(paths: PathSet) -> Iterator[tuple[Route, Offer, Bits]]:
    """The best route, an equal offer with other attributes, and the prefixes for which both are there."""
    decision = paths.decision
    for offer in decision.equal:
        for route, won in decision.routes.items():
            if route != offer.route and won.intersect(offer.prefixes):
                yield route, offer, won & offer.prefixes
