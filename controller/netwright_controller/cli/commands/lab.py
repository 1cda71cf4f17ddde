"""`netwright lab`: the workspace's emulated network."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from netwright_compiler.base.listing import some
from netwright_controller import services
from netwright_controller.cli.app import AsJson, Group, app, workspace
from netwright_controller.cli.output import answer, emit, say

if TYPE_CHECKING:
    from netwright_lab.lab import Lab

commands = typer.Typer(cls=Group, help="Run the network on emulated switches.", no_args_is_help=True)
app.add_typer(commands, name="lab")

Node = Annotated[str, typer.Argument(metavar="NODE", help="The name of a switch or a host.")]

Backend = Literal["namespaces", "guest", "containerlab"]

Fault = Literal["link", "switch", "management"]


@commands.command()
def up(
    backend: Annotated[
        Backend | None,
        typer.Option(
            help="What holds the switches. The default is namespaces, in a guest kernel if need be."
        ),
    ] = None,
    image: Annotated[
        list[str] | None,
        typer.Option(metavar="PLATFORM=IMAGE", help="With containerlab, run this platform's own image."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Cable and boot the head's switches, with management config only."""
    from netwright_lab import prerequisites

    options = prerequisites.configured(backend, image or ())
    lab, head, stand_ins = services.lab.start(workspace(), options)
    if as_json:
        emit({**_summary(lab), "change": head, "stand_ins": stand_ins})
        return
    say(f"The lab is up {_place(lab)}: {len(lab.switches)} blank switches, cabled as in change {head}.")
    if lab.record.hosts:
        say(f"Its hosts are set up: {some(list(lab.record.hosts), most=8)}.")
    if stand_ins:
        platforms = ", ".join(sorted(set(stand_ins.values())))
        say(f"FRR stands in for {len(stand_ins)} of them ({platforms}).")
    say(f"Next: netwright rollout {head} --target lab")


@commands.command()
def down(as_json: AsJson = False) -> None:
    """End the lab. Its switches and their configs are gone."""
    ended = services.lab.stop(workspace())
    answer(as_json, {"running": False}, "The lab is down." if ended else "No lab was running.")


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Say whether the lab runs, and list its switches."""
    from netwright_lab.errors import LabNotRunning

    try:
        lab = services.lab.attach(workspace())
    except LabNotRunning:
        answer(as_json, {"running": False}, "No lab is running.")
        return
    answer(
        as_json, _summary(lab), f"The lab is up {_place(lab)}: {' '.join([*lab.switches, *lab.record.hosts])}"
    )


@commands.command("exec")
def execute(
    switch: Node, command: Annotated[list[str], typer.Argument(help="After `--`: what to run.")]
) -> None:
    """Run a command on the console of a switch or a host, and exit with its status."""
    terminal = sys.stdin.isatty() and sys.stdout.isatty()
    argv = services.lab.console(workspace(), switch, command, terminal=terminal)
    os.execvp(argv[0], argv)


@commands.command()
def fault(
    kind: Annotated[Fault, typer.Argument(help="Cut a link, power a switch off, or cut its management.")],
    switch: Node,
    port: Annotated[
        str, typer.Argument(help="For a link: the port or the NIC, such as swp1, Ethernet1/1 or eth1.")
    ] = "",
    clear: Annotated[bool, typer.Option("--clear", help="Mend the fault.")] = False,
    as_json: AsJson = False,
) -> None:
    """Inject a fault that leaves every config as it is."""
    services.lab.set_fault(workspace(), kind, switch, port, clear=clear)
    document = {"fault": kind, "switch": switch, "port": port, "active": not clear}
    answer(as_json, document, f"{f'{switch} {port}'.strip()}: {kind} {'up' if clear else 'down'}")


@commands.command("image")
def build(as_json: AsJson = False) -> None:
    """Build the FRR image that the containerlab backend runs."""
    from netwright_lab.containerlab.backend import build_image

    image = build_image()
    answer(as_json, {"image": image}, f"Built {image}.")


@commands.command()
def kernel(as_json: AsJson = False) -> None:
    """Download the guest kernel now. Otherwise the first lab that needs it does."""
    from netwright_lab import prerequisites
    from netwright_lab.guest import image

    prerequisites.require(prerequisites.configured("guest"))
    folder = image.fetch()
    answer(as_json, {"folder": str(folder)}, f"The guest kernel is in {folder}.")


def _place(lab: "Lab") -> str:
    backend = lab.record.options.backend
    return "in a guest kernel" if backend == "guest" else f"on {backend}"


def _summary(lab: "Lab") -> dict[str, object]:
    backend, hosts = lab.record.options.backend, list(lab.record.hosts)
    return {"running": True, "backend": backend, "switches": lab.switches, "hosts": hosts}
