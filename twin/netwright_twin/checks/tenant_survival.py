"""Any one link, switch or host's cable may fail. This is redundancy, so it is judged with drains lifted."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from netwright_compiler.base.listing import counted
from netwright_twin.analysis import failures
from netwright_twin.analysis.failures import Case, Kind
from netwright_twin.analysis.tenants.cabling import Cabling
from netwright_twin.analysis.tenants.claims import default_claims, required_claims
from netwright_twin.analysis.tenants.failures import Trials, cables, harmless_to_tunnels
from netwright_twin.analysis.tenants.pairs import Claim
from netwright_twin.checks.base import CheckContext
from netwright_twin.checks.tenants import HostCheck, count_pairs
from netwright_twin.explain.tenants import TenantCauses
from netwright_twin.inputs.subject import Subject
from netwright_twin.overlay import Overlay
from netwright_twin.report import CheckResult, Counterexample

_KINDS: tuple[Kind, ...] = ("one-switch", "one-link", "one-domain")


class HostSurvival(HostCheck):
    """By default a host that a failure cuts off is excused. Under a requirement with `despite`, it is not."""

    name = "hosts-survive"

    def applies(self, subject: Subject) -> bool:
        requirements = subject.model.host_requirements
        return super().applies(subject) or any(r.despite or r.kind == "isolated" for r in requirements)

    def judge(self, context: CheckContext) -> CheckResult:
        design = context.design
        if not design.converged:
            return self.not_run("routing does not settle even with nothing down")
        pairs, tried = 0, set[Case]()
        for base in context.overlays(design):
            required = list(required_claims(base, context.model.host_requirements))
            default = [*default_claims(base), *(claim for claim in required if claim.forbids)]
            work = [
                (default, self._cases(context, base, "one-switch") + self._cases(context, base, "one-link"))
            ]
            for kind in _KINDS:
                if claims := [c for c in required if c.requirement and c.requirement.despite == kind]:
                    work.append((claims, self._cases(context, base, kind)))
            for claims, cases in work:
                if count := count_pairs(claims, Cabling(base, design.away)):
                    pairs += count
                    tried.update(cases)
                    scope = f"all {counted(len(tried), 'failure')}"
                    result = self.verdict(self._faults(context, base, claims, cases), scope)
                    if result.result == "fail":
                        return result
        if not (pairs and tried):
            return self.not_run("no two hosts must reach each other")
        return result

    def _cases(self, context: CheckContext, base: Overlay, kind: Kind) -> list[Case]:
        return failures.every(kind, context.model, base.network.nodes) + (
            cables(base) if kind == "one-link" else []
        )

    def _faults(
        self, context: CheckContext, base: Overlay, claims: list[Claim], cases: list[Case]
    ) -> Iterator[Counterexample]:
        trials, nodes = Trials(base, claims, context.design.away), base.network.nodes
        everything = context.exhaustive or trials.through_underlay
        local: set[Case] = set()
        if not everything:
            inner = [case for case in cases if case.switches[-1] in nodes]
            blocks = {case.block: case.switches for case in inner if case.block}
            local = set(cases).difference(inner) | harmless_to_tunnels(base, inner, blocks)
        for case in cases:
            found = trials.locally(case) if case in local else trials.anew(case, everything=everything)
            for loss in islice(found, 1):
                state = base.on(base.network.changed(failures=case.failures))
                yield replace(TenantCauses(state, context.subject.sources).lost(loss), failure=case.label)
