"""Before against after: nothing stops being reachable unless the change says so."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from netwright_compiler.base.listing import counted
from netwright_twin.analysis import outside
from netwright_twin.analysis.expectations import Expectations, out_of_service
from netwright_twin.analysis.tenants.claims import inbound_claims
from netwright_twin.analysis.undrain import undrained
from netwright_twin.checks.base import Check, CheckContext
from netwright_twin.engine import Network, external_sessions
from netwright_twin.engine.prefixes import NOTHING, Bits, contains, parse, union
from netwright_twin.explain.causes import Causes
from netwright_twin.inputs.subject import Subject
from netwright_twin.overlay import Endpoint, Overlay
from netwright_twin.report import CheckResult, Counterexample

_RETIRE = "list the prefix under `retired`"


class BeforeAndAfter(Check):
    """Both sides are taken with drains lifted: what a drain cuts off is for `reachability` to judge.

    Retiring a prefix, taking its switch out of the network and declaring an isolation all declare a loss.
    """

    name = "before-and-after"

    def applies(self, subject: Subject) -> bool:
        return subject.before is not None

    def run(self, context: CheckContext) -> CheckResult:
        assert context.subject.before
        model, gscs = context.subject.before
        before = context.design.predicted.becoming({**gscs, **undrained(model, gscs)})
        old = Expectations(model, before, context.families)
        after = context.design.network
        left = (before.nodes.keys() - after.nodes.keys()) | out_of_service(after.gscs)
        retired = union([old.layout.covered_by(prefix) for prefix in context.model.retired])
        # A renamed switch is missing under its old name, and its prefixes are still to be reached.
        removed = old.gone_with(left) - context.expected.owned(after.nodes.keys() - left)
        kept = old.owned(before.nodes) - retired - removed
        if gone := removed - retired:
            first = after.space.text(gone.min())
            context.notes.append(
                f"removed switches take {counted(len(gone), 'prefix')} with them, such as {first}"
            )
        sources = [name for name in old.edge if name not in left]
        faults = self._lost(context, before, old, kept, sources)
        scope = f"{counted(len(kept), 'destination')} from the edge"
        if before.borders:
            # An outside engine's tables do not show what is announced, so these are the built-in engine's.
            outbound = self._outbound_lost(context, before, sources, retired)
            faults = chain(faults, self._withdrawn(context, before, retired | removed), outbound)
            scope += ", the ways out, and what external peers are told"
        tenants = any(peer.tenant for cable in model.attachments for peer in cable.peers)
        if tenants:
            faults = chain(faults, self._hidden_hosts(context, Overlay(before, model)))
            scope += ", and the hosts that tenants' peers are told of"
        result = self.verdict(faults, scope)
        nothing = not (kept or before.borders or tenants)
        return self.not_run("nothing that was reached before is to stay") if nothing else result

    def _lost(
        self, context: CheckContext, before: Network, old: Expectations, kept: Bits, sources: list[str]
    ) -> Iterator[Counterexample]:
        view = context.design
        was, now = before.forwarding.answers("always"), view.network.forwarding.answers("always")
        served = context.expected.owned(view.network.nodes)
        # Many designs reach a switch's loopback by one plane only, so it is enough that some source does.
        fibs = view.network.forwarding.fibs
        if any(not was[name] <= now[name] for name in sources):
            reached = union([now[name] - fibs[name].delivered for name in context.expected.edge])
            kept -= reached - old.services - old.virtual
        for name in sources:
            if lost := ((was[name] - now[name]) & kept) - context.expected.separated.get(name, NOTHING):
                expected = context.expected if lost.min() in served else old
                causes = Causes(view.network, expected, context.subject.sources, view.predicted)
                fault = causes.lost(name, lost.min())
                summary = f"{fault.summary}. It did before; if that is meant, {_RETIRE}"
                yield replace(fault, summary=summary)

    def _outbound_lost(
        self, context: CheckContext, before: Network, sources: list[str], retired: Bits
    ) -> Iterator[Counterexample]:
        """Edge switches that lose their way to what a peer is still allowed to announce."""
        old, new = (side.with_peers(outside.speakers(side)) for side in (before, context.design.predicted))
        wanted = (outside.destinations(old) & new.space.layout.under(outside.offered(new))) - retired
        was, now = (side.forwarding.answers("always") for side in (old, new))
        for name in sources if wanted else ():
            if lost := (was[name] & wanted) - now[name]:
                prefix = new.space.text(lost.min())
                summary = f"{name} no longer reaches {prefix} outside; if that is meant, {_RETIRE}"
                yield context.fault(summary, name, prefix)

    def _withdrawn(self, context: CheckContext, before: Network, declared: Bits) -> Iterator[Counterexample]:
        after, layout = context.design.predicted, context.expected.layout
        for name, node in after.nodes.items():
            for peer in sorted({port.peer for port in node.gsc.ports if port.kind == "external"}):
                was, now = (_announced(side, name, peer) for side in (before, after))
                lost = (was - layout.under(now) - declared) & context.expected.families
                # An aggregate goes when the last switch that it stood for does.
                meant = layout.covering & lost
                lost -= Bits(
                    p for p in meant if (inner := layout.inside(p)).intersect(declared) and inner <= declared
                )
                if lost:
                    prefix = after.space.text(lost.min())
                    summary = f"{name} no longer announces {prefix} to {peer}, nor lists it under `retired`"
                    yield context.fault(summary, name, prefix)

    def _hidden_hosts(self, context: CheckContext, before: Overlay) -> Iterator[Counterexample]:
        """A host that leaves its tenant, a partner that does, and a peer that is removed declare the loss."""
        after, retired = context.overlays(context.design)[0], list(map(parse, context.model.retired))
        was, now = _told_of(before), _told_of(after)
        staying = set(after.hosts.endpoints)
        for key in sorted(was.keys() & now.keys()):
            switch, peer, vrf = key
            circle = after.hosts.circle(vrf)
            for host in sorted((was[key] - now[key]) & staying, key=str):
                if host.tenant in circle and not any(contains(prefix, host.key) for prefix in retired):
                    summary = f"{switch} no longer tells {peer} of {host}; if that is meant, {_RETIRE}"
                    yield context.fault(summary, switch, host.address)
                    break


def _told_of(overlay: Overlay) -> dict[tuple[str, str, str], set[Endpoint]]:
    """The hosts that each peer in a VRF has a route to, by switch, peer and VRF."""
    found: dict[tuple[str, str, str], set[Endpoint]] = {}
    for claim, access in inbound_claims(overlay):
        found.setdefault((access.switch, access.peer, access.vrf), set()).update(claim.targets)
    return found


def _announced(network: Network, switch: str, peer: str) -> Bits:
    if (node := network.nodes.get(switch)) is None:
        return NOTHING
    sessions = (each for each in external_sessions(node.gsc) if node.ports[each.port].peer == peer)
    return union([network.announced(switch, each) for each in sessions])
