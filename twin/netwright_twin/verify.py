"""Runs the checks on one engine."""

import importlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.listing import counted
from netwright_compiler.base.sources import Sources
from netwright_compiler.gsc import ABSENT, Gsc
from netwright_compiler.model import Model
from netwright_twin.checks import CHECKS
from netwright_twin.checks.agreement import Agreement
from netwright_twin.checks.base import CheckContext
from netwright_twin.checks.load import load_report
from netwright_twin.checks.notes import cut_off, hosts_cut_off, not_modelled, outages
from netwright_twin.checks.observer import Findings, Observer, Unavailable
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import Engine, Report

Opener = Callable[[Subject], AbstractContextManager[Observer]]


def verify(
    model: Model,
    gscs: Mapping[str, Gsc],
    *,
    before: tuple[Model, Mapping[str, Gsc]] | None = None,
    sources: Sources | None = None,
    engine: Engine = "builtin",
    exhaustive: bool = False,
    executor: Executor | None = None,
    observer: Opener | None = None,
) -> Report:
    """`exhaustive` makes the built-in engine try every single failure, on `executor` if there is one.

    `observer` opens an outside engine with settings other than its defaults.
    """
    subject = Subject(model, gscs, before, sources or Sources())
    checks = [check for check in CHECKS if check.applies(subject)]
    if all(gsc.state in ABSENT for gsc in gscs.values()):
        return Report(engine, tuple(check.not_run("no switch is running") for check in checks))
    if engine == "builtin":
        with collector_paused():
            context = CheckContext(subject, exhaustive=exhaustive, executor=executor)
            results = tuple(check.run(context) for check in checks)
            notes, load = (*_drains(context), *context.notes), load_report(context, failures=True)
            return Report(engine, results, tuple(not_modelled(subject)), notes, load=load)

    checks.append(Agreement())
    opener = observer or importlib.import_module(f"netwright_twin.backends.{engine}.engine").open_observer
    own = Findings()
    try:
        with opener(subject) as opened:
            try:
                context = CheckContext(subject, opened)
                drains = tuple(_drains(context))
                results = tuple(check.run(context) for check in checks)
            except Unavailable:
                own = opened.findings()
                raise
            own = opened.findings()
    except Unavailable as error:
        # What the engine did find wrong still counts. Its passes do not, as routing was never judged.
        failed = [check for check in own.checks if check.result != "pass"]
        skipped = [check.not_run(error.message) for check in checks]
        notes = (*own.notes, *filter(None, [error.help]))
        return Report(engine, (*failed, *skipped), own.not_modelled, notes)
    earlier = ["the state before the change is the built-in engine's"] if before else []
    notes = (*own.notes, *earlier, *drains, *context.notes)
    return Report(engine, (*own.checks, *results), own.not_modelled, notes)


def _drains(context: CheckContext) -> Iterator[str]:
    if context.lifted:
        yield f"drains touch {counted(len(context.lifted), 'switch')}; redundancy is judged with them lifted"
    yield from outages(context)
    if context.lifted and context.model.tenants:
        yield from hosts_cut_off(cut_off(context))
