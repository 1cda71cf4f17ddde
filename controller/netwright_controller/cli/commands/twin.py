"""The commands that ask the twin about a network. Only `check` and `waive` record anything."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netwright_compiler.base.errors import BadInput
from netwright_controller import services
from netwright_controller.cli.app import AsJson, Settings, TargetName, Ticket, actor, app, prose, workspace
from netwright_controller.cli.output import answer, emit, progress, say, warn
from netwright_controller.cli.reports import Engine, Junit, print_reports, write_junit

if TYPE_CHECKING:
    from netwright_twin.report import Report

_PARTS = (
    "a switch, a block, a host, a tenant's hosts, or cables as SWITCH:PEER, SWITCH:PORT or HOST:NIC; "
    "may be repeated."
)
Fail = Annotated[list[str] | None, typer.Option(metavar="PART", help=f"Take down {_PARTS}")]
Drain = Annotated[list[str] | None, typer.Option(metavar="PART", help=f"Drain {_PARTS}")]
Intent = Annotated[
    Path | None, typer.Option(help="An intent or a folder of GSCs, in place of the workspace's change.")
]
Change = Annotated[str | None, typer.Option(help="A change of the workspace; by default its head.")]
Exhaustive = Annotated[
    bool, typer.Option("--exhaustive", help="Try every single failure, however large the network.")
]


@app.command()
def verify(
    intent: Annotated[Path, typer.Argument(help="An intent, or a folder of GSC JSON files.")],
    settings: Settings = None,
    engine: Annotated[Engine, typer.Option(help="Whose routes the checks judge.")] = Engine.BUILTIN,
    before: Annotated[
        Path | None, typer.Option(help="An earlier intent or folder, to fail on what is lost since.")
    ] = None,
    exhaustive: Exhaustive = False,
    junit: Junit = None,
    as_json: AsJson = False,
) -> None:
    """Run the twin's checks. Needs no workspace."""
    with progress() as report:
        found = services.verifying.verify(
            intent, settings, engine, before=before, exhaustive=exhaustive, progress=report
        )
    _conclude(found, junit, as_json)


@app.command("what-if")
def what_if(
    fail: Fail = None,
    drain: Drain = None,
    intent: Intent = None,
    settings: Settings = None,
    change: Change = None,
    as_json: AsJson = False,
) -> None:
    """Show what would be lost with switches, blocks, links or hosts' cables down or drained."""
    if not fail and not drain:
        raise BadInput("usage", "what-if needs something to suppose", help="give --fail or --drain")
    subject = services.verifying.subject(intent, settings, change)
    _conclude(services.verifying.questions.what_if(subject, fail or (), drain or ()), None, as_json)


@app.command()
def load(
    fail: Fail = None,
    drain: Drain = None,
    intent: Intent = None,
    settings: Settings = None,
    change: Change = None,
    limit: Annotated[
        int, typer.Option(min=0, help="List so many links, and failures, in each table; 0 lists all.")
    ] = 10,
    exhaustive: Exhaustive = False,
    as_json: AsJson = False,
) -> None:
    """Show the fullest links and what each job gets, also after any one failure."""
    subject, questions = services.verifying.subject(intent, settings, change), services.verifying.questions
    report = questions.load(subject, fail or (), drain or (), most=limit or None, exhaustive=exhaustive)
    if as_json:
        emit(report.document())
    else:
        print_reports([report])
    # Without a declared limit there is nothing to pass, and the figures are the answer.
    raise typer.Exit(1 if report.failed else 0)


@app.command()
def trace(
    source: Annotated[str, typer.Argument(help="A switch, a host, HOST:NIC or a tenant.")],
    destination: Annotated[str, typer.Argument(help="Any of those, an address or a prefix.")],
    protocol: Annotated[
        str | None, typer.Option(help="Of a host's packet, such as tcp, udp or 47; by default a ping.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="Its TCP or UDP destination port.")
    ] = None,
    fail: Fail = None,
    drain: Drain = None,
    intent: Intent = None,
    settings: Settings = None,
    change: Change = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="List at most so many paths.")] = 16,
    as_json: AsJson = False,
) -> None:
    """Show the paths that traffic takes, and why it is lost if it is."""
    questions = services.verifying.questions
    flow = None if protocol is None and port is None else questions.flow_of(protocol, port)
    subject = services.verifying.subject(intent, settings, change)
    traced = questions.trace(subject, source, destination, fail or (), drain or (), limit, flow)
    if as_json:
        emit(traced)
    else:
        for route in traced.routes:
            verdict, style = ("delivered", "green") if route.delivered else ("not delivered", "red")
            sender, receiver = route.sender or traced.source, route.receiver or route.destination
            say(f"{sender} to {receiver}: {verdict}", style=style)
            for steps, branches in groupby(route.branches, lambda branch: getattr(branch, "steps", ())):
                for branch in branches:
                    ending = "" if branch.outcome == "delivered" else f"  ({branch.outcome})"
                    say(f"  {' > '.join(branch.switches) or sender}{ending}")
                if steps:
                    say(f"    by {', '.join(steps)}", style="dim")
            if not route.complete:
                say("  and more paths, which --limit would list", style="dim")
            for label, text in (("cause", route.cause), ("intent", route.intent)):
                if text:
                    say(f"  {label}: {text}")
        if traced.more_pairs:
            say("More pairs of addresses were judged. Those that fail are listed first.", style="dim")
        if not traced.converged:
            say("Routing does not converge, so these are the paths of one moment.", style="red")
    raise typer.Exit(0 if traced.delivered and traced.converged else 1)


@app.command()
def routes(
    switch: Annotated[str, typer.Argument(help="A switch.")],
    vrf: Annotated[str, typer.Option(help="The VRF whose table to show.")] = "default",
    intent: Intent = None,
    settings: Settings = None,
    change: Change = None,
    as_json: AsJson = False,
) -> None:
    """Show the route table that the twin computes for a switch."""
    table = services.verifying.questions.routes(
        services.verifying.subject(intent, settings, change), switch, vrf
    )
    if as_json:
        emit(table)
    else:
        width = max((len(entry.prefix) for entry in table.routes), default=0)
        for entry in table.routes:
            hops = ", ".join(map(str, entry.next_hops))
            otherwise = "local" if entry.protocol == "connected" else "discard"
            leaked = f", from VRF {entry.leaked_from}" if entry.leaked_from else ""
            typer.echo(f"{entry.prefix:{width}}  {entry.protocol:9}  {hops or otherwise}{leaked}")
        if not table.converged:
            say("Routing does not converge, so these are the routes of one moment.", style="red")
    raise typer.Exit(0 if table.converged else 1)


def _conclude(report: "Report", junit: Path | None, as_json: bool) -> None:
    write_junit(junit, [report])
    if as_json:
        emit(report.document())
    else:
        print_reports([report])
    raise typer.Exit(0 if report.passed else 1)


@app.command()
def check(
    change: Annotated[str, typer.Argument(help="A number, or `head`.")] = "head",
    target: Annotated[
        str | None, typer.Option(help="Run the engines that this target requires and still lacks.")
    ] = None,
    engine: Annotated[list[Engine] | None, typer.Option(help="Run this engine; may be repeated.")] = None,
    junit: Junit = None,
    ticket: Ticket = "",
    as_json: AsJson = False,
) -> None:
    """Run engines on a change and record their results. With no engine to run, print those on record."""
    named = [each.value for each in engine or ()]
    with progress() as report:
        verdict = services.checking.check(workspace(), change, named, actor(ticket), target, report)
    number, passed, unmet, reports, waivers = verdict
    write_junit(junit, reports.values())
    if as_json:
        documents = [each.document() for each in reports.values()]
        emit({"change": number, "passed": passed, "unmet": unmet, "reports": documents, "waivers": waivers})
    else:
        print_reports(reports.values())
        for waiver in waivers:
            say(f"{waiver.engine} is waived for {waiver.target} by {waiver.actor.name}: {waiver.reason}")
        if unmet:
            say(f"Change {number} may not reach {target}: it lacks {', '.join(unmet)}.", style="red")
        elif target:
            say(f"Change {number} has all that {target} requires of the twin.", style="green")
        elif not reports:
            say(f"Change {number} was rejected before it reached the twin.")
    raise typer.Exit(0 if passed else 1)


@app.command()
def waive(
    change: str,
    engine: Annotated[list[Engine], typer.Option(help="The engine to do without; may be repeated.")],
    target: TargetName,
    reason: Annotated[str, typer.Option(callback=prose, help="Why, for whoever reads the log.")],
    ticket: Ticket = "",
    as_json: AsJson = False,
) -> None:
    """Let one change reach one target without an engine's pass, on the record."""
    named = [each.value for each in engine]
    number, waivers, failed = services.checking.waive(
        workspace(), change, named, target, reason, actor(ticket)
    )
    waived = " and ".join(each.engine for each in waivers)
    document = {"change": number, "waivers": waivers}
    answer(as_json, document, f"Change {number} may reach {target} without {waived}.")
    for name in failed:
        warn(f"warning: change {number} failed on {name}", style="yellow")
