"""The VRFs that are no tenant's. Nothing says who must reach what in them, so this never passes."""

from collections.abc import Iterator

from netwright_compiler.base.listing import some
from netwright_compiler.gsc.interfaces import routing_instances
from netwright_twin.checks.base import Check, CheckContext
from netwright_twin.engine import Network, is_plain, underlay_of
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import CheckResult, Counterexample


class Vrfs(Check):
    name = "vrfs"

    def applies(self, subject: Subject) -> bool:
        parts = map(underlay_of, subject.gscs.values())
        return any(len(routing_instances(gsc)) > 1 for gsc in parts if not is_plain(gsc))

    def run(self, context: CheckContext) -> CheckResult:
        network = context.actual.predicted
        faults = (fault for vrf in network.vrfs for fault in _faults(network.in_vrf(vrf)))
        result = self.verdict(faults, f"convergence and loops in {some(network.vrfs)}")
        unjudged = f"sessions, delivery, isolation and failures are not judged in {some(network.vrfs)}"
        return result if result.result == "fail" else self.not_run(unjudged)


def _faults(network: Network) -> Iterator[Counterexample]:
    if not network.converged:
        yield Counterexample(f"routing does not converge in VRF {network.vrf}")
    for name, ending in network.forwarding.answers("ends").items():
        for prefix in map(network.space.text, network.space.layout.everything - ending):
            yield Counterexample(f"{name}'s traffic to {prefix} loops in VRF {network.vrf}", name, prefix)
