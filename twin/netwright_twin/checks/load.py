"""The declared traffic must arrive, and must fill no link beyond the declared utilization."""

from netwright_compiler.base.listing import counted, natural, some
from netwright_twin.analysis.failures import Kind
from netwright_twin.checks.base import Check, CheckContext
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import CheckResult
from netwright_twin.report.load import LoadReport, percent

LISTED = 5  # links, and failures, in a report that is mainly about other things
_BUILT_IN_ONLY = "only the built-in engine spreads traffic"


class Load(Check):
    """It judges the network with its drains, so a drain that overloads a link fails."""

    name = "load"

    def applies(self, subject: Subject) -> bool:
        return subject.model.traffic is not None

    def run(self, context: CheckContext) -> CheckResult:
        if context.observer:
            return self.not_run(_BUILT_IN_ONLY)
        study = context.load
        loads, traffic = study.loads, study.traffic
        if idle := [job.name for job in traffic.jobs if not job.flows]:
            context.notes.append(f"these jobs have no members on different hosts: {some(idle)}")
        if capped := sorted(loads.capped, key=natural):
            context.notes.append(
                f"there are more equal paths than `max_paths` on {some(capped)}; "
                "the load is put on those that FRR 8 would keep"
            )
        scope = f"{counted(len(traffic.jobs), 'job')}, " + (
            f"which fill a link to {percent(float(loads.levels[0][0]))} at most"
            if loads.levels
            else "on no link"
        )
        result = self.verdict(study.faults(), scope)
        if result.result == "pass" and not (traffic.limit and loads.levels):
            return self.not_run(scope if traffic.limit else f"{scope}; no `utilization` is declared")
        if result.result == "pass" and not context.actual.converged:
            return self.not_run("routing does not settle")
        return result


class LoadDespite(Check):
    """This is redundancy, so it is judged with drains lifted."""

    def __init__(self, kind: Kind) -> None:
        self.kind, self.name = kind, f"load-{kind}"

    def applies(self, subject: Subject) -> bool:
        traffic = subject.model.traffic
        return bool(traffic and (traffic.one_link if self.kind == "one-link" else traffic.one_switch))

    def run(self, context: CheckContext) -> CheckResult:
        if context.observer:
            return self.not_run(_BUILT_IN_ONLY)
        if not context.design.converged:
            return self.not_run("routing does not settle even with nothing down")
        sweep = context.load.sweep(self.kind)
        if not any(each.link or each.host_cable for each in sweep.failures):
            return self.not_run("no failure leaves traffic on a link")
        return self.verdict(sweep.overloads, sweep.scope)


def load_report(context: CheckContext, *, failures: bool) -> LoadReport | None:
    return context.load.report(LISTED, failures=failures) if context.model.traffic else None
