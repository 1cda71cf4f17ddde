"""The data plane: what must arrive does, what must not does not, and nothing is lost on the way."""

from collections.abc import Iterator

from netwright_compiler.base.listing import counted, some
from netwright_compiler.gsc import ABSENT
from netwright_twin.analysis import outside
from netwright_twin.analysis.expectations import leaking
from netwright_twin.checks.acls import cut_by_acls
from netwright_twin.checks.base import Check, CheckContext, View
from netwright_twin.checks.notes import closed_services, private_paths
from netwright_twin.engine import Peer, external_sessions
from netwright_twin.engine.prefixes import Bits
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import CheckResult, Counterexample


class Reachability(Check):
    name = "reachability"

    def run(self, context: CheckContext) -> CheckResult:
        for view in context.peer_scenarios(context.actual):
            if (result := self._judge(context, view)).result != "pass":
                break
        if result.result == "pass":
            result = self.verdict(cut_by_acls(context), result.detail)
        # What our own routes deliver while the peers are silent, only a rival route can draw away.
        network = context.actual.predicted
        return self.unless_peers_sampled(result, network) if outside.rivals(network) else result

    def _judge(self, context: CheckContext, view: View) -> CheckResult:
        expected, causes = context.expected, context.causes(view)
        always, gone = view.network.forwarding.answers("always"), expected.gone_with(context.away)
        asked: dict[str, Bits] = {}
        faults = {}
        for wanted, requirement in expected.reachable:
            for name, bits in wanted.items():
                if name in context.away:
                    continue
                asked[name] = asked[name] | bits if name in asked and not asked[name] <= bits else bits
                if name not in faults and not bits <= always[name] and (lost := bits - always[name] - gone):
                    faults[name] = lost.min(), requirement
        pairs = sum(bits.difference_cardinality(gone) for bits in asked.values())
        if not pairs:
            return self.not_run("no switch in service has a destination that this engine models")
        scope = f"{counted(pairs, 'pair')} of switch and destination, on every equal-cost branch"
        if faults:
            failing = sum(len(asked[name] - always[name] - gone) for name in faults)
            scope = f"{failing:,} lost of {scope}"
        return self.verdict((causes.lost(name, *fault) for name, fault in faults.items()), scope)


class Isolation(Check):
    name = "isolation"
    requirement = "isolated"

    def run(self, context: CheckContext) -> CheckResult:
        if not (demands := context.expected.judged("isolated")):
            return self.nothing_declared()
        scope = counted(len(demands), "requirement") + context.outside_scope
        return self.unless_peers_sampled(self.verdict(self._faults(context), scope), context.design.predicted)

    def _faults(self, context: CheckContext) -> Iterator[Counterexample]:
        for view in (view for state in context.actual_and_design for view in context.peer_scenarios(state)):
            causes, network = context.causes(view), view.network
            for wanted, requirement in context.expected.declared("isolated"):
                for name, forbidden in wanted.items():
                    if leaks := leaking(network, name, forbidden):
                        yield causes.breached(name, leaks.min(), requirement)


class Loops(Check):
    name = "loops"

    def run(self, context: CheckContext) -> CheckResult:
        views, every = context.peer_scenarios(context.actual), context.expected.families
        if not every:
            return self.not_run("there is no destination that this engine models")
        faults = (
            context.causes(view).lost(name, (every - ok).min(), loop=True)
            for view in views
            for name, ok in view.network.forwarding.answers("ends").items()
            if not every <= ok
        )
        result = self.verdict(faults, f"{counted(len(every), 'destination')} from every switch")
        return self.unless_peers_sampled(result, context.actual.predicted)


class BlackHoles(Check):
    """Any switch that has a route for a service, not only the edge, must get the traffic there."""

    name = "black-holes"

    def run(self, context: CheckContext) -> CheckResult:
        if not context.expected.services:
            return self.not_run("there is no service that this engine models")
        return self.verdict(self._faults(context), "every route that any switch has towards a service")

    def _faults(self, context: CheckContext) -> Iterator[Counterexample]:
        expected, causes = context.expected, context.causes(context.actual)
        forwarding = context.actual.network.forwarding
        always = forwarding.answers("always")
        # To drop traffic on its way is one means of isolation; `reachability` still holds the edge to these.
        served = expected.services - expected.gone_with(context.away) - expected.hidden_by_policy
        for name, fib in forwarding.fibs.items():
            if name in context.away or served <= always[name]:
                continue
            if holes := ((fib.forwarded() & served) - always[name]) & expected.cabled_to(name):
                yield causes.lost(name, holes.min())


class External(Check):
    """Traffic to what a peer is told must arrive, and traffic that follows its routes must get to it."""

    name = "external"

    def applies(self, subject: Subject) -> bool:
        return any(map(external_sessions, subject.gscs.values()))

    def run(self, context: CheckContext) -> CheckResult:
        views = context.peer_scenarios(context.actual)
        context.notes += [*closed_services(context), *private_paths(views[-1].predicted)]
        sending = sum(map(bool, inbound(context, context.actual).values()))
        if not sending and len(views) == 1:
            return self.not_run("no external peer is told of a service, or may announce a route")
        faults = (
            fault
            for view in views
            for fault in (*self._arriving(context, view), *self._leaving(context, view))
        )
        result = self.verdict(faults, f"traffic from {counted(sending, 'peer')}{context.outside_scope}")
        return self.unless_peers_sampled(result, context.actual.predicted)

    def _arriving(self, context: CheckContext, view: View) -> Iterator[Counterexample]:
        always = view.network.forwarding.answers("always")
        for peer, wanted in inbound(context, view).items():
            if lost := wanted - always[peer[0]]:
                yield context.causes(view).inbound_lost(peer, lost.min())

    def _leaving(self, context: CheckContext, view: View) -> Iterator[Counterexample]:
        forwarding, beyond = view.network.forwarding, outside.destinations(view.predicted)
        always = forwarding.answers("always")
        for name, fib in forwarding.fibs.items() if beyond else ():
            if name not in context.away and (holes := (beyond - always[name]) & fib.forwarded()):
                yield context.causes(view).lost(name, holes.min())
                return


class EmptyGroups(Check):
    """Names the requirements that have nothing to judge, so that they do not hide among those that pass."""

    name = "requirements"

    def applies(self, subject: Subject) -> bool:
        return bool(self._empty(subject))

    def run(self, context: CheckContext) -> CheckResult:
        return self.not_run(f"a group has no running switch in {some(self._empty(context.subject), '; ')}")

    def _empty(self, subject: Subject) -> list[str]:
        running = {name for name, gsc in subject.gscs.items() if gsc.state not in ABSENT}
        return [
            f"`{each.kind}: [{each.sources.text}, {each.targets.text}]`"
            for each in subject.model.requirements
            if running.isdisjoint(each.sources.switches) or running.isdisjoint(each.targets.switches)
        ]


def inbound(context: CheckContext, view: View) -> dict[Peer, Bits]:
    """The services and virtual IPs that each peer sends traffic to, and that are meant to get it."""
    if not view.predicted.borders:
        return {}
    gone = context.expected.gone_with(view.away)
    return {
        peer: (told & context.open_to_peers(peer[0])) - gone - context.closed_to(peer)
        for peer, told in outside.inbound(view.predicted).items()
    }
