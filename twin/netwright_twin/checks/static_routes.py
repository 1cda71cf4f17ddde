"""Static routes that can never work."""

from collections.abc import Iterator

from netwright_compiler.base.listing import counted
from netwright_twin.checks.base import Check, CheckContext, View
from netwright_twin.engine import Network, underlay_of
from netwright_twin.engine.prefixes import Bits, union
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import CheckResult, Counterexample


class StaticRoutes(Check):
    """Judged with drains lifted and every external peer announcing, when a route has its best chance."""

    name = "static-routes"

    def applies(self, subject: Subject) -> bool:
        gscs = (underlay_of(gsc) for gsc in subject.gscs.values() if gsc.static_routes)
        return any(route.next_hops for gsc in gscs for route in gsc.static_routes)

    def run(self, context: CheckContext) -> CheckResult:
        view = context.peer_scenarios(context.design)[-1]
        network = view.network
        names = [name for name in network.static.tables if name not in view.away]
        routes = {name: network.nodes[name].gsc.static_routes for name in network.static.tables}
        count = sum(bool(route.next_hops) for name in names for route in routes[name])
        if not count:
            return self.not_run("no switch in service has a static route with a next hop")
        discards = network.space.bits(r.prefix for each in routes.values() for r in each if not r.next_hops)
        faults = (fault for name in names for fault in self._faults(context, view, name, discards))
        return self.verdict(faults, f"the next hops and traffic of {counted(count, 'static route')}")

    def _faults(
        self, context: CheckContext, view: View, name: str, discards: Bits
    ) -> Iterator[Counterexample]:
        network, node = view.network, view.network.nodes[name]
        delivered = network.forwarding.answers("always")[name]
        for route in node.gsc.static_routes:
            for hop in route.next_hops:
                ports = network.topology.ports_to(node, hop)
                if not ports and (ports is not None or node.on_link(hop) is None):
                    why = "is on no connected subnet" if ports is None else "is no neighbor's address"
                    summary = f"the next hop {hop} of {name}'s static route to {route.prefix} {why}"
                    yield context.fault(summary, name, route.prefix)
            prefix = network.space[route.prefix]
            if network.static_table(name).get(route.prefix) and prefix in context.expected.families:
                # A summary route covers unused addresses too, so only some of its traffic need arrive.
                wanted = _carried(network, name, prefix) - discards
                if wanted and not wanted.intersect(delivered):
                    yield context.causes(view).lost(name, wanted.min())


def _carried(network: Network, name: str, prefix: int) -> Bits:
    """The destinations inside a prefix that the switch sends on by a static route."""
    layout, rib, router = network.space.layout, network.static.ribs[name], network.static.routers[name]
    if prefix in rib.attached:
        return Bits([prefix]) - network.forwarding.fibs[name].forwarded()
    static = (each for each in network.forwarding.fibs[name].entries if each.router == router)
    return union([each.destinations for each in static]) & layout.under(Bits([prefix]))
