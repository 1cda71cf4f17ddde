"""What a verification found, in the same form from every engine."""

from typing import Literal

import msgspec

from netwright_compiler.base.frozen import Frozen
from netwright_twin.report.load import LoadReport

Result = Literal["pass", "fail", "not-run"]
Engine = Literal["builtin", "batfish", "lab"]


class Counterexample(Frozen):
    summary: str  # one sentence that stands alone
    source: str = ""  # a switch
    destination: str = ""  # a prefix
    path: tuple[str, ...] = ()  # the switches that the traffic crosses
    cause: str = ""  # the policy term or link at fault
    failure: str = ""  # what was taken down to provoke it
    intent: str = ""  # file:line

    def details(self) -> list[tuple[str, str]]:
        fields = {"path": " > ".join(self.path), "cause": self.cause, "intent": self.intent}
        return [(label, text) for label, text in fields.items() if text]

    @property
    def headline(self) -> str:
        return f"with {self.failure} down, {self.summary}" if self.failure else self.summary

    def __str__(self) -> str:
        return self.headline + "".join(f"; {label}: {text}" for label, text in self.details())


class CheckResult(Frozen):
    name: str
    result: Result
    detail: str = ""
    counterexamples: tuple[Counterexample, ...] = ()


class Report(Frozen):
    engine: str
    checks: tuple[CheckResult, ...]
    not_modelled: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    cut_off: tuple[str, ...] = ()  # of `what-if`: hosts, or `HOST:NIC`, that have no way to other switches
    load: LoadReport | None = None  # if the network declares traffic

    @property
    def failed(self) -> tuple[CheckResult, ...]:
        return tuple(check for check in self.checks if check.result == "fail")

    @property
    def result(self) -> Result:
        """A report in which no check ran has not passed."""
        if self.failed:
            return "fail"
        return "pass" if any(check.result == "pass" for check in self.checks) else "not-run"

    @property
    def passed(self) -> bool:
        return self.result == "pass"

    def check(self, name: str) -> CheckResult:
        return {check.name: check for check in self.checks}[name]

    def document(self) -> dict[str, object]:
        """For JSON output, in which every key is present whether or not it is empty."""
        fields = msgspec.structs.asdict
        checks = [
            fields(check) | {"counterexamples": [fields(example) for example in check.counterexamples]}
            for check in self.checks
        ]
        return fields(self) | {"result": self.result, "checks": checks}
