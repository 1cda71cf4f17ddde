"""Routes that work and still should not be there, and tables that outgrow the hardware."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile

from netwright_compiler.base.listing import counted
from netwright_twin.analysis import outside
from netwright_twin.analysis.tenants.table_sizes import tenant_routes
from netwright_twin.checks.base import Check, CheckContext, View
from netwright_twin.engine import NextHopGroup
from netwright_twin.engine.prefixes import NOTHING, Bits, union, within
from netwright_twin.explain.causes import line
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import CheckResult, Counterexample

_Block = tuple[str, ...]  # the parts of its path


class Valleys(Check):
    name = "valleys"

    def applies(self, subject: Subject) -> bool:
        return bool(subject.model.tiers)

    def run(self, context: CheckContext) -> CheckResult:
        if not context.expected.services:
            return self.not_run("there is no service that this engine models")
        faults = valleys(context, context.actual, context.actual.network.nodes)
        return self.verdict(faults, "every route that any switch has towards a service")


def valleys(context: CheckContext, view: View, switches: Iterable[str]) -> Iterator[Counterexample]:
    """BGP routes of these switches that lead down a tier and later up again, and are no declared detour."""
    fibs, services = view.network.forwarding.fibs, context.expected.services
    tier, detours = context.tiers, set(context.model.detours)

    @cache
    def rising(group: NextHopGroup, own: int) -> Bits:
        return union([bits for hop, bits in group.via.items() if tier[hop] > own])

    @cache
    def climbs(name: str) -> Bits:
        """The destinations that a switch sends up at once."""
        entries = fibs[name].entries
        return union([within(bits, up) for group, bits, _ in entries if (up := rising(group, tier[name]))])

    def climbs_later(name: str, destinations: Bits) -> Bits:
        """Those that it sends up, at once or after steps sideways."""
        found, followed, pending = NOTHING, {name: destinations}, [(name, destinations)]
        while pending:
            name, destinations = pending.pop()
            found |= climbs(name) & destinations
            for group, bits, _ in fibs[name].entries:
                for hop in sideways(group, tier[name]):
                    if fresh := (destinations & bits & group.via[hop]) - followed.get(hop, NOTHING):
                        followed[hop] = followed.get(hop, NOTHING) | fresh
                        pending.append((hop, fresh))
        return found

    @cache
    def sideways(group: NextHopGroup, own: int) -> list[str]:
        return [hop for hop in group.via if tier[hop] == own]

    @cache
    def dipping(group: NextHopGroup, own: int) -> list[tuple[str, Bits]]:
        return [
            (offer.peering.sender, up)
            for offer, bits in group.offers
            if tier[offer.peering.sender] < own
            and detours.isdisjoint(offer.route.communities)
            and bits.intersect(services)
            and (up := climbs_later(offer.peering.sender, within(bits, services)))
        ]

    for name in switches:
        for group, destinations, router in fibs[name].entries:
            if router.speaker.interior:
                continue  # only BGP's policies are meant to follow the tiers
            dips = (each for each in dipping(group, tier[name]) if each[1].intersect(destinations))
            if found := next(dips, None):
                causes, hop, prefix = context.causes(view), found[0], (found[1] & destinations).min()
                onward = view.network.trace(hop, view.network.space.text(prefix)).branches[0].switches
                summary = f"{name} sends {causes.named(prefix)} down to {hop}, and it goes up again"
                yield causes.misrouted(summary, (name, *onward), prefix)
                break


class Leaks(Check):
    """A service that an aggregate stands for has no route of its own outside the aggregate's block."""

    name = "route-leaks"

    def applies(self, subject: Subject) -> bool:
        nested = any(switch.block for switch in subject.model.switches)
        return nested and any(gsc.bgp and gsc.bgp.aggregates for gsc in subject.gscs.values())

    def run(self, context: CheckContext) -> CheckResult:
        blocks = {each.name: tuple(filter(None, each.block.split("/"))) for each in context.model.switches}
        confined = self._confined(context, blocks)
        if not confined:
            return self.not_run("no aggregate of a block has a service in it")
        scope = f"the services inside the aggregates of {counted(len(confined), 'block')}"
        return self.verdict(self._faults(context, blocks, confined), scope)

    def _confined(self, context: CheckContext, blocks: dict[str, _Block]) -> dict[_Block, Bits]:
        expected = context.expected
        makers: dict[int, set[str]] = defaultdict(set)
        for name, node in context.actual.network.nodes.items():
            for aggregate in node.gsc.bgp.aggregates if node.gsc.bgp else ():
                makers[expected.space[aggregate.prefix]].add(name)
        confined: dict[_Block, Bits] = defaultdict(Bits)
        for prefix, names in makers.items():
            inside = expected.layout.inside(prefix) & expected.services
            places = {blocks.get(name, ()) for name in names.union(*map(expected.owners, inside))}
            shared = takewhile(lambda parts: len(set(parts)) == 1, zip(*places, strict=False))
            if inside and (common := tuple(parts[0] for parts in shared)):
                confined[common] |= inside
        return confined

    def _faults(
        self, context: CheckContext, blocks: dict[str, _Block], confined: dict[_Block, Bits]
    ) -> Iterator[Counterexample]:
        network, causes = context.actual.network, context.causes(context.actual)

        @cache
        def forbidden(homes: tuple[_Block, ...]) -> Bits:
            return union([bits for block, bits in confined.items() if block not in homes])

        def foreign(name: str) -> Bits:
            block = blocks.get(name, ())
            return forbidden(tuple(block[:n] for n in range(1, len(block) + 1) if block[:n] in confined))

        for name, rib in network.routings["bgp"].ribs.items():
            unwanted = foreign(name)
            for paths, chosen in rib.choices:
                # Name the first switch outside the block, where the route crosses its border.
                for offer in paths.offers_for(chosen & unwanted) if chosen.intersect(unwanted) else ():
                    if crossing := offer.prefixes - foreign(offer.peering.sender):
                        named = causes.named(crossing.min())
                        summary = f"{named} leaks to {name}, which should hear only its aggregate"
                        yield causes.misrouted(summary, (name, offer.peering.sender), crossing.min())
                        break


class RouteLimits(Check):
    name = "route-limits"

    def run(self, context: CheckContext) -> CheckResult:
        network, sizes = context.peer_scenarios(context.actual)[-1].network, {}
        unseen, tenants = outside.unseen(network), dict[str, int]()
        if any(gsc.vrfs and gsc.hardware.max_routes for gsc in network.gscs.values()):
            tenants = tenant_routes(context.overlays(context.actual)[0])
        for name, fib in network.forwarding.fibs.items():
            if limit := fib.node.gsc.hardware.max_routes:
                routed = union([bits for _, rib in fib.inputs for bits in rib.held()])
                connected = sum([len(port.addresses) for port in fib.node.gsc.ports])
                more = sum(count for shown, count in unseen.items() if shown <= routed)
                sizes[name] = len(routed) + connected + more + tenants.get(name, 0), limit
        if not sizes:
            return self.not_run("the catalog gives no route limit for this hardware")
        faults = (
            Counterexample(
                f"{name} needs {size:,} routes, and {network.gscs[name].hardware.model} holds {limit:,}",
                name,
                intent=line(context.subject.sources.role(network.gscs[name].role)),
            )
            for name, (size, limit) in sizes.items()
            if size > limit
        )
        fullest = max(sizes, key=lambda name: sizes[name][0] / sizes[name][1])
        scope = "the fullest table is {}'s, with {:,} of {:,} routes".format(fullest, *sizes[fullest])
        if unknown := len(network.nodes) - len(sizes):
            scope += f"; no limit is known for {counted(unknown, 'switch')}"
        return self.verdict(faults, scope)
