"""Outside the tenants, the hosts that speak BGP have all their sessions and reach one another."""

from collections.abc import Iterator
from itertools import chain

from netwright_compiler.base.listing import counted
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.analysis.tenants.routed_hosts import underlay_losses
from netwright_twin.checks.base import CheckContext
from netwright_twin.checks.tenants import HostCheck
from netwright_twin.explain.tenants import TenantCauses
from netwright_twin.inputs.subject import Subject
from netwright_twin.overlay import Endpoint, Overlay
from netwright_twin.report import CheckResult, Counterexample


class HostRoutes(HostCheck):
    name = "host-routes"

    def applies(self, subject: Subject) -> bool:
        places = (each for cable in subject.model.attachments for each in cable.memberships)
        return any(each.bgp and not each.tenant for each in places)

    def judge(self, context: CheckContext) -> CheckResult:
        overlay = context.overlays(context.actual)[0]
        cabling = Cabling(overlay, context.actual.away)
        hosts = [
            e for e in overlay.hosts.of_tenant.get("", ()) if e.interfaces[0].bgp and cabling.switches(e)
        ]
        if not hosts:
            return self.not_run("no such host has a cable to a switch in service")
        faults = chain(self._sessions(context, hosts), self._losses(context, overlay, hosts, cabling))
        return self.verdict(faults, f"the sessions and routes of {counted(len(hosts), 'address')}")

    def _sessions(self, context: CheckContext, hosts: list[Endpoint]) -> Iterator[Counterexample]:
        """A second session is redundancy, so it is judged with drains lifted."""
        design = context.overlays(context.design)[0]
        causes = TenantCauses(design, context.subject.sources)
        for host in hosts:
            for jack in host.jacks:
                in_use = jack[0] not in context.design.away and jack[:2] not in design.hosts.drained
                if in_use and (cause := causes.session_fault(host, jack)):
                    summary = f"{host} exchanges no routes with {jack[0]}"
                    yield context.fault(summary, jack[0], host.address, cause)

    def _losses(
        self, context: CheckContext, overlay: Overlay, hosts: list[Endpoint], cabling: Cabling
    ) -> Iterator[Counterexample]:
        causes = TenantCauses(overlay, context.subject.sources)
        apart = [r for r in context.model.requirements if r.kind == "isolated"]
        for loss in underlay_losses(overlay, hosts):
            ends = {*cabling.switches(loss.source), *cabling.switches(loss.target)}
            declared = (
                ends.intersection(r.sources.switches) and ends.intersection(r.targets.switches) for r in apart
            )
            if cabling.joins(loss.source, loss.target) and not any(declared):
                yield causes.lost(loss)
