"""`netwright fleet`: every network in the store, and work that is spread over cores or a Dask cluster."""

from typing import Annotated

import typer

from netwright_compiler.base.listing import counted, folded
from netwright_controller import services
from netwright_controller.cli.app import AsJson, Group, Ticket, actor, app, workspace
from netwright_controller.cli.output import answer, emit, progress, say
from netwright_controller.cli.reports import Junit, print_reports, write_junit

commands = typer.Typer(
    cls=Group, help="Work on all networks of the store, or on many cores.", no_args_is_help=True
)
app.add_typer(commands, name="fleet")

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, in place of this machine's cores.")
]
Processes = Annotated[int | None, typer.Option(min=1, help="Local processes. Default: one a core.")]


@commands.command("list")
def list_networks(as_json: AsJson = False) -> None:
    """List the networks in the store."""
    found = services.fleet.members(workspace().store)
    width = max((len(each.network) for each in found), default=0)
    lines = [
        f"{m.network:<{width}}  change {m.head}: {counted(m.switches, 'switch')}, {counted(m.links, 'link')}"
        for m in found
    ]
    answer(as_json, {"networks": found}, "\n".join(lines) or "No network has an accepted change yet.")


@commands.command()
def check(
    expect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NETWORK", help="One that may change, or a pattern such as 'ai-*'; may be repeated."
        ),
    ] = None,
    scheduler: Scheduler = None,
    processes: Processes = None,
    as_json: AsJson = False,
) -> None:
    """Compile every network with the installed software, and fail if an unexpected one would change."""
    store = workspace().store
    with services.fleet.open_executor(scheduler, processes) as executor, progress() as report:
        found = services.fleet.check_fleet(store, executor, expect or (), report)
    if as_json:
        emit(found)
        raise typer.Exit(0 if found.passed else 1)
    moved = [each for each in found.networks if each.result != "identical"]
    for each in moved:
        where = folded(each.switches)
        what = f"would change ({', '.join(each.levels)}){where and f' on {where}'}"
        style = "red" if each.network in found.unexpected else "yellow"
        say(f"{each.network} {f'no longer builds: {each.error}' if each.error else what}", style=style)
    say(
        f"{'Passed' if found.passed else 'Failed'}: of {counted(len(found.networks), 'network')}, "
        f"{len(found.networks) - len(moved):,} are identical, {len(moved) - len(found.unexpected):,} change "
        f"as expected, and {len(found.unexpected):,} unexpectedly.",
        style="green" if found.passed else "red",
    )
    raise typer.Exit(0 if found.passed else 1)


@commands.command()
def sweep(
    change: Annotated[str, typer.Argument(help="A change of this workspace's network.")] = "head",
    scheduler: Scheduler = None,
    processes: Processes = None,
    junit: Junit = None,
    ticket: Ticket = "",
    as_json: AsJson = False,
) -> None:
    """Fail every link, switch and domain in turn in the built-in twin, and record the result."""
    here = workspace()
    number = here.changes.resolve(change)
    with services.fleet.open_executor(scheduler, processes) as executor, progress() as report:
        report("trying every failure", 0, 1)
        found = services.checking.sweep(here, number, executor, actor(ticket))
    write_junit(junit, [found])
    emit({"change": number, **found.document()}) if as_json else print_reports([found])
    raise typer.Exit(0 if found.passed else 1)
