"""The commands that plan, approve, run, watch and stop a rollout."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer
from rich.text import Text

from netwright_compiler.base.listing import some
from netwright_controller import services
from netwright_controller.cli.app import AsJson, Change, TargetName, Ticket, actor, app, prose, workspace
from netwright_controller.cli.output import emit, progress, say, warn
from netwright_controller.cli.status_report import STYLES, show_drift, show_status, show_work_order

if TYPE_CHECKING:
    from netwright_controller.rollout import Decisions, RolloutView

Plan = Annotated[str, typer.Option(metavar="DIGEST", help="A stored plan, by the start of its digest.")]
OfPlan = Annotated[
    str, typer.Option("--plan", metavar="DIGEST", help="Refuse unless the rollout is of this plan.")
]
OfChange = Annotated[
    str, typer.Option("--change", metavar="CHANGE", help="Refuse unless the rollout is of this change.")
]
Repair = Annotated[
    list[str] | None, typer.Option(metavar="SWITCH", help="Overwrite what it runs. Takes patterns.")
]
Adopt = Annotated[list[str] | None, typer.Option(metavar="SWITCH", help="Start from what it runs.")]
Quarantine = Annotated[
    list[str] | None, typer.Option(metavar="SWITCH", help="Leave it alone, and route around it.")
]
Replace = Annotated[
    list[str] | None, typer.Option(metavar="SWITCH", help="Drain it, and wait for another of its kind.")
]
Accept = Annotated[
    list[str] | None,
    typer.Option(metavar="RISK", help="Consent to a risk that the plan names, such as outage."),
]
Emergency = Annotated[
    str,
    typer.Option(
        metavar="REASON", callback=prose, help="Take over a paused rollout; waive window, bake and approval."
    ),
]
Format = Literal["text", "markdown"]


@app.command()
def plan(
    change: Change,
    target: Annotated[
        str | None, typer.Option(help="Plan from what this target runs. Default: from the change's parent.")
    ] = None,
    repair: Repair = None,
    adopt: Adopt = None,
    quarantine: Quarantine = None,
    replace: Replace = None,
    emergency: Emergency = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Ask each switch for its own diff.")] = False,
    rehearse: Annotated[bool, typer.Option("--rehearse", help="Run the plan on a simulated copy.")] = False,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND[:SWITCH]", help="Rehearse with a fault: link, management or reject."),
    ] = None,
    form: Annotated[Format, typer.Option("--format", help="Markdown suits a pull request.")] = "text",
    whole: Annotated[bool, typer.Option("--all", help="Shorten no list and no diff.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a change's diffs and its checked waves. It writes to no switch."""
    from netwright_controller.cli import pages, plan_report

    decisions = _decisions(repair, adopt, quarantine, replace, emergency)
    here = workspace()
    with progress() as report:
        view, asked, rehearsal = services.rollouts.plan(
            here,
            change,
            target,
            actor(),
            decisions,
            dry_run=dry_run,
            rehearse=rehearse,
            faults=fault or (),
            progress=report,
        )
    limit = None if whole else plan_report.DIFFS
    diff = services.history.diff(here, view.change, view.deployed, levels=["native"], limit=limit)
    if as_json:
        emit({**msgspec.structs.asdict(view), "diff": diff, "dry_run": asked, "rehearsal": rehearsal})
    else:
        shown = plan_report.PlanReport(pages.Markdown() if form == "markdown" else pages.Terminal(), whole)
        shown.plan(view, diff)
        if asked:
            shown.dry_run(asked)
        if rehearsal:
            shown.rehearsal(rehearsal)
    raise typer.Exit(1 if (asked and asked.errors) or (rehearsal and rehearsal.outcome.status) else 0)


@app.command()
def rollout(
    change: Change,
    target: TargetName,
    plan: Plan = "",
    repair: Repair = None,
    adopt: Adopt = None,
    quarantine: Quarantine = None,
    replace: Replace = None,
    accept: Accept = None,
    emergency: Emergency = "",
    ticket: Ticket = "",
    as_json: AsJson = False,
) -> None:
    """Take a change to a target in checked waves, and undo it if one fails."""
    decisions = _decisions(repair, adopt, quarantine, replace, emergency)
    with target_session(target, ticket) as session:
        outcome = session.roll_out(change, decisions, accept=accept or (), plan=plan)
    _conclude(outcome, as_json)


@app.command()
def resume(
    target: TargetName,
    repair: Repair = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="SWITCH:PORT", help="Go on without this cable of the work order."),
    ] = None,
    plan: OfPlan = "",
    change: OfChange = "",
    ticket: Ticket = "",
    as_json: AsJson = False,
) -> None:
    """Go on with a paused rollout, or take over from a controller that has died."""
    with target_session(target, ticket) as session:
        outcome = session.resume(plan, change or None, repair or (), missing or ())
    _conclude(outcome, as_json)


@app.command()
def recable(
    target: TargetName,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="SWITCH:PORT", help="Leave this cable out.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play the technician on sim or in the lab: do the work that a rollout is waiting for."""
    from netwright_compiler.cabling import in_words

    with target_session(target) as session:
        items = session.recable(skip or ())
    if as_json:
        emit({"target": target, "items": items})
    else:
        show_work_order("Done:", [*map(in_words, items)])


@app.command()
def pause(
    target: TargetName, plan: OfPlan = "", change: OfChange = "", ticket: Ticket = "", as_json: AsJson = False
) -> None:
    """Stop a rollout where it is. What is not yet confirmed is undone."""
    with target_session(target, ticket) as session:
        outcome = session.pause(plan, change or None)
    timed = any(switch.pending for switch in outcome.switches.values())
    _conclude(outcome, as_json, asked_for="" if timed else "paused")


@app.command()
def abort(
    target: TargetName,
    repair: Repair = None,
    plan: OfPlan = "",
    change: OfChange = "",
    ticket: Ticket = "",
    as_json: AsJson = False,
) -> None:
    """Stop a rollout and take every switch back to what it ran before."""
    with target_session(target, ticket) as session:
        outcome = session.abort(plan, change or None, repair or ())
    _conclude(outcome, as_json, asked_for="rolled-back")


@app.command()
def approve(
    change: Change, target: TargetName, plan: Plan = "", ticket: Ticket = "", as_json: AsJson = False
) -> None:
    """Approve a change's plan for a target. The approval is void once the plan changes."""
    with target_session(target, ticket) as session:
        view = session.approve(change, plan)
    if as_json:
        emit(view)
        return
    say(f"{session.actor.name} approved plan {view.plan[:12]}: change {view.change} to {target}.")
    for carried in view.carries:
        note = " (needs another approver)" if carried.change in view.unapproved else ""
        say(f"  {carried.change}  {carried.author}: {carried.message.splitlines()[0]}{note}")


@app.command()
def status(target: TargetName, as_json: AsJson = False) -> None:
    """Read the switches, and say which version each runs."""
    with target_session(target) as session:
        found = session.status()
    emit(found) if as_json else show_status(found)


@app.command()
def drift(
    target: TargetName,
    repair: Annotated[bool, typer.Option("--repair", help="Overwrite the edits, in a rollout.")] = False,
    accept: Accept = None,
    ticket: Ticket = "",
    as_json: AsJson = False,
) -> None:
    """Find hand edits, unsaved configs and cables that are not where the plan has them."""
    with target_session(target, ticket) as session:
        found = session.drift()
        if not as_json:
            show_drift(found)
        outcome = session.repair(found, accept or ()) if repair else None
    if as_json:
        emit({**msgspec.structs.asdict(found), "rollout": outcome})
    elif outcome:
        _show_outcome(outcome)
    if outcome:
        raise typer.Exit(outcome.status or (1 if found.unreachable or found.cabling.faults else 0))
    raise typer.Exit(0 if found.clean else 1)


@contextmanager
def target_session(target: str, ticket: str = "") -> Iterator["services.rollouts.Session"]:
    """A session that shows its progress, prints a rollout's events, and pauses it on Ctrl-C."""
    with progress() as report:
        session = services.rollouts.Session(workspace(), target, actor(ticket), report, warn)
        session.on_start = lambda: pause_on_signal(session.interrupt)
        yield session


def pause_on_signal(interrupt: threading.Event) -> None:
    """A second Ctrl-C ends the process, and leaves what is unconfirmed to the switches' timers."""

    def stop(number: int, _: object) -> None:
        interrupt.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # `nohup` asks that a lost terminal be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def _decisions(
    repair: Repair, adopt: Adopt, quarantine: Quarantine, replace: Replace, emergency: str
) -> "Decisions":
    from netwright_controller.rollout import Decisions

    odd = tuple(repair or ()), tuple(adopt or ()), tuple(quarantine or ())
    return Decisions(*odd, emergency, tuple(replace or ()))


def _conclude(outcome: "RolloutView", as_json: bool, asked_for: str = "") -> None:
    emit(outcome) if as_json else _show_outcome(outcome)
    raise typer.Exit(0 if outcome.state == asked_for else outcome.status)


def _show_outcome(outcome: "RolloutView") -> None:
    state = Text(outcome.state, STYLES.get(outcome.state, "red"))
    say(Text.assemble(f"Change {outcome.change} to {outcome.target}: ", state))
    if outcome.reason:
        say(f"  [{outcome.code}] {outcome.reason}")
    if outcome.help:
        say(f"  help: {outcome.help}")
    show_work_order("Work order:", outcome.work_order)
    if outcome.held:
        say(f"  The scheduler still holds {some(outcome.held)}.")
