"""A tenant's hosts reach one another and no other tenant's, and requirements between hosts hold."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from netwright_compiler.base.listing import counted, some
from netwright_twin.analysis import failures
from netwright_twin.analysis.failures import Case
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.analysis.tenants.claims import default_claims, required_claims
from netwright_twin.analysis.tenants.failures import cables
from netwright_twin.analysis.tenants.injection import injections, trusted
from netwright_twin.analysis.tenants.isolation import Suspicion, suspicions
from netwright_twin.analysis.tenants.pairs import Claim, Pairs
from netwright_twin.analysis.tenants.peers import missing_sessions
from netwright_twin.checks.base import EXAMPLES, Check, CheckContext
from netwright_twin.engine import Failures
from netwright_twin.explain.tenants import TenantCauses
from netwright_twin.inputs.subject import Subject
from netwright_twin.overlay import Overlay
from netwright_twin.report import CheckResult, Counterexample


class HostCheck(Check):
    """An outside engine gives only the default VRF's routes, which say too little about hosts."""

    def applies(self, subject: Subject) -> bool:
        return bool(subject.model.tenants) or any(gsc.vrfs for gsc in subject.gscs.values())

    def run(self, context: CheckContext) -> CheckResult:
        if context.observer:
            return self.not_run("only the built-in engine follows hosts' packets")
        if not context.model.attachments:
            return self.not_run("the network names no host")
        return self.judge(context)

    @abstractmethod
    def judge(self, context: CheckContext) -> CheckResult: ...


def count_pairs(claims: list[Claim], cabling: Cabling) -> int:
    """Of addresses in one family, on different hosts that cables join."""
    total = 0
    for claim in claims:
        sizes: list[dict[tuple[int, frozenset[str]], int]] = [defaultdict(int), defaultdict(int)]
        of_host = defaultdict(list)
        for side, endpoints in zip(sizes, (claim.sources, claim.targets), strict=True):
            for each in endpoints:
                side[each.key[0], frozenset([""]) if claim.forbids else cabling.islands(each)] += 1
        for target in claim.targets:
            of_host[target.host, target.key[0]].append(target)
        for (width, islands), count in sizes[0].items():
            total += count * sum(n for (w, other), n in sizes[1].items() if w == width and islands & other)
        own = ((source, target) for source in claim.sources for target in of_host[source.host, source.key[0]])
        total -= sum(claim.forbids or cabling.joins(*pair) for pair in own)
    return total


def _faults(
    context: CheckContext, overlay: Overlay, claims: list[Claim], cabling: Cabling
) -> Iterator[Counterexample]:
    """One for each claim, so that the few that are shown have different causes."""
    causes = TenantCauses(overlay, context.subject.sources)
    for claim in claims:
        yield from map(causes.lost, islice(Pairs(overlay, claim, cabling).losses(), 1))


class TenantReachability(HostCheck):
    name = "tenant-reachability"

    def judge(self, context: CheckContext) -> CheckResult:
        most = 0
        for view in context.actual_and_design:
            for overlay in context.overlays(view):
                cabling, claims = Cabling(overlay, view.away), list(default_claims(overlay))
                most = max(most, count_pairs(claims, cabling)) if view is context.actual else most
                scope = f"{counted(most, 'pair')} of addresses, on every equal-cost branch"
                if overlay.transport.unstable:
                    return self.verdict([Counterexample("EVPN routes do not converge")], scope)
                result = self.verdict(_faults(context, overlay, claims, cabling), scope)
                if result.result == "fail":
                    return result
        faults = (
            context.fault(f"{peer.name} has no session with {switch} in {peer.tenant}", switch, "", cause)
            for switch, peer, cause in missing_sessions(overlay, view.away)
        )
        result = self.verdict(faults, scope)
        return (
            result if most or result.result == "fail" else self.not_run("no two hosts must reach each other")
        )


class TenantIsolation(HostCheck):
    name = "tenant-isolation"

    def judge(self, context: CheckContext) -> CheckResult:
        hosts = context.overlays(context.actual)[0].hosts
        if not (count := len({*hosts.of_tenant, *hosts.peer_tenants.values()} - {""})):
            return self.not_run("no tenant has a host or an external peer")
        scope = f"every address from {counted(count, 'tenant')}, also after any one failure"
        if open_edges := trusted(context.overlays(context.actual)[0]):
            scope += f"; VXLAN is trusted at the edges of {some(sorted(open_edges))}"
        for view in context.actual_and_design:
            base = context.overlays(view)[0]
            suspected = list(suspicions(base))
            if found := list(islice(self._confirmed(context, suspected, base, None), EXAMPLES)):
                return self.verdict(found, scope)
            if injected := list(islice(injections(base), EXAMPLES)):
                return self.verdict(
                    map(TenantCauses(base, context.subject.sources).injected, injected), scope
                )
        # As in the other checks, failures are judged with drains lifted, which is the last view.
        for case, state in self._failed(context, base) if suspected else ():
            if found := list(islice(self._confirmed(context, suspected, state, case), EXAMPLES)):
                return self.verdict(found, scope)
        return self.verdict((), scope)

    def _failed(self, context: CheckContext, base: Overlay) -> Iterator[tuple[Case, Overlay]]:
        network, down = base.network, base.failures
        for case in cables(base):
            yield case, base.supposing(case.failures)
        for kind in ("one-link", "one-switch"):
            for case in failures.every(kind, context.model, network.nodes):
                more = Failures(down.switches | case.failures.switches, down.links | case.failures.links)
                yield case, base.on(network.changed(failures=more))

    def _confirmed(
        self, context: CheckContext, suspected: list[Suspicion], state: Overlay, case: Case | None
    ) -> Iterator[Counterexample]:
        peers = state.peers
        scenarios = dict.fromkeys([(), tuple(peers), *((peer,) for peer in peers)])
        states = [
            each.with_peers(some) for each in (state, state.with_hosts_announcing()) for some in scenarios
        ]
        for suspicion in suspected:
            for overlay in states:
                if leak := next(suspicion.confirmed(overlay), None):
                    fault = TenantCauses(overlay, context.subject.sources).leaked(leak)
                    yield replace(fault, failure=case.label if case else "")
                    break


class HostRequirements(HostCheck):
    name = "host-requirements"

    def applies(self, subject: Subject) -> bool:
        return bool(subject.model.host_requirements)

    def judge(self, context: CheckContext) -> CheckResult:
        requirements = context.model.host_requirements
        judged, scope = set(), counted(len(requirements), "requirement")
        for view in context.actual_and_design:
            for overlay in context.overlays(view):
                cabling, claims = Cabling(overlay, view.away), list(required_claims(overlay, requirements))
                judged |= {each.requirement for each in claims if count_pairs([each], cabling)}
                result = self.verdict(_faults(context, overlay, claims, cabling), scope)
                if result.result == "fail":
                    return result
        if empty := [
            f"`{r.kind}: [{r.sources.text}, {r.targets.text}]`" for r in requirements if r not in judged
        ]:
            return self.not_run(f"cables join no two hosts with addresses in {some(empty, '; ')}")
        return result
