"""The twin's reports for people, and the options of the commands that make them."""

import enum
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from netwright_controller.cli.load_report import print_load
from netwright_controller.cli.output import say

if TYPE_CHECKING:
    from netwright_twin.report import Report

Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the results as JUnit XML.")]

RESULT_STYLES = {"pass": "green", "fail": "red", "not-run": "yellow"}
_INDENT = " " * 11


class Engine(enum.StrEnum):
    BUILTIN = "builtin"
    BATFISH = "batfish"
    LAB = "lab"


def print_reports(reports: Iterable["Report"]) -> None:
    for report in reports:
        say(f"Engine {report.engine}: {report.result}", style=f"bold {RESULT_STYLES[report.result]}")
        width = max((len(check.name) for check in report.checks), default=0) + 2
        for check in report.checks:
            result = f"  {check.result:<9}", RESULT_STYLES[check.result]
            say(Text.assemble(result, f"{check.name:<{width}}", (check.detail, "dim")))
            for example in check.counterexamples:
                say(f"{_INDENT}- {example.headline}")
                for label, text in example.details():
                    say(f"{_INDENT}  {label + ':':<8}{text}")
        for note in report.notes:
            say(f"  note: {note}")
        for what in report.not_modelled:
            say(f"  not modelled: {what}", style="dim")
        if report.load:
            print_load(report.load)


def write_junit(path: Path | None, reports: Iterable["Report"]) -> None:
    from netwright_twin.report.junit import junit_xml

    if path:
        path.write_text(junit_xml(*reports), encoding="utf-8")
