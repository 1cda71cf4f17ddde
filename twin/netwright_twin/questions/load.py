"""The fullest links and what each job gets, without the other checks."""

from collections.abc import Sequence

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.errors import BadInput
from netwright_twin.checks import LOAD_CHECKS
from netwright_twin.inputs.subject import Subject
from netwright_twin.questions.supposing import suppose
from netwright_twin.report import Report


def load(
    subject: Subject,
    fail: Sequence[str] = (),
    drain: Sequence[str] = (),
    *,
    most: int | None = 10,
    exhaustive: bool = False,
) -> Report:
    """With something to `fail` or `drain`, it is about that one state, and tries no further failure."""
    if subject.model.traffic is None:
        help = "add a job to the intent, as in `traffic: {training: {all_to_all: server, rate: 50%}}`"
        raise BadInput("no-traffic", "the network declares no traffic", help=help)
    with collector_paused():
        context, failures = suppose(subject, fail, drain), not (fail or drain)
        context.exhaustive = exhaustive
        checks = LOAD_CHECKS if failures else LOAD_CHECKS[:1]
        results = tuple(check.run(context) for check in checks if check.applies(subject))
        found = context.load.report(most, failures=failures)
        return Report("builtin", results, notes=tuple(context.notes), load=found)
