"""`graph`, `export-inventory` and `work-order`: the model, for people and other tools."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from netwright_compiler.base.errors import BadInput
from netwright_controller import services
from netwright_controller.cli.app import AsJson, Change, app, workspace
from netwright_controller.cli.output import answer, emit

Tool = Literal["ansible", "nornir", "netbox"]


@app.command()
def graph(
    change: Change = "head",
    block: Annotated[str, typer.Option(help="Draw this block, such as pod1. Default: all.")] = "",
    touched: Annotated[bool, typer.Option("--touched", help="Light what the change touches.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    as_json: AsJson = False,
) -> None:
    """Draw the topology as SVG."""
    here = workspace()
    number = here.changes.resolve(change)
    picture = services.exporting.draw(here, number, block, touched=touched)
    if out:
        out.write_text(picture, encoding="utf-8")
    if as_json:
        emit({"change": number, "svg": picture})
    elif not out:
        sys.stdout.write(picture)


@app.command()
def export_inventory(
    tool: Annotated[Tool, typer.Argument(help="Whose format to write.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    change: Change = "head",
    target: Annotated[str | None, typer.Option(help="Take addresses and users from this inventory.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write an inventory for Ansible or Nornir, or CSV files for NetBox. No secret is written."""
    here = workspace()
    snapshot = here.snapshot(change)
    files = services.exporting.export_inventory(here, snapshot, tool, out, target, force=force)
    document = {"change": snapshot.number, "files": [str(out / name) for name in files]}
    answer(as_json, document, f"Wrote change {snapshot.number} to {out}: {', '.join(files)}")


@app.command("work-order")
def print_work_order(
    change: Change = "head",
    since: Annotated[
        str | None, typer.Option("--since", help="The change that is cabled now. Default: the one before.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="List only the work that the rollout to this target is waiting for.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the cables to remove, move and add for a change, as CSV."""
    from netwright_compiler import cabling

    if target is None:
        number, earlier, items = services.exporting.work_order(workspace(), change, since)
    elif since is not None or change != "head":
        raise BadInput("usage", "with --target, the rollout decides the change", help="name no change")
    else:
        view = services.rollouts.awaiting_hands(workspace(), target)
        number, earlier, items = view.change, view.deployed, list(view.work)
    if as_json:
        emit({"change": number, "since": earlier, "items": items})
    else:
        typer.echo(cabling.work_order_csv(items), nl=False)
