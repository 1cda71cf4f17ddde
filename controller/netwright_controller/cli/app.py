"""The root command and the options that many commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from netwright_compiler.base.spelling import closest

if TYPE_CHECKING:
    from netwright_controller.store import Actor
    from netwright_controller.workspace import Workspace

TASKS = {
    "Start": "init designs demo doctor platforms schema",
    "Design": "compile verify what-if load trace routes graph",
    "Change": "submit rebase revert drain undrain check waive work-order",
    "Roll out": "plan approve rollout status pause resume abort drift recable",
    "Switches": "lab trust qualify bootstrap adopt replace-switch",
    "History": "log show diff blame audit replay export import",
    "Other tools": "serve token export-inventory fleet",
}
_WIDEST = 16


class Group(TyperGroup):
    """Suggests a command or an option only when it is close. Typer would take `deploy` for `replay`."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if self.get_command(ctx, args[0]) is None and not (args[0].startswith("-") or ctx.resilient_parsing):
            close = closest(args[0], self.commands)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close!r}?" if close else ""))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:  # Typer does not export the class of its error for an unknown option.
            if guesses := vars(error).get("possibilities"):
                typed, names = vars(error)["option_name"], {each.lstrip("-"): each for each in guesses}
                close = closest(typed.lstrip("-"), names)
                vars(error)["possibilities"] = [names[close]] if close else []
            raise


class Root(Group):
    """Lists the commands in `--help` under the task that they serve."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(f"{n:{_WIDEST}}", self.commands[n].help or "") for n in names.split()])


app = typer.Typer(
    name="netwright",
    help="Design a data-center network, check each change in a twin, and roll it out safely.",
    cls=Root,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"netwright {version('netwright')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def workspace() -> "Workspace":
    """Finds the workspace around the current folder. The import is late so that `--help` stays quick."""
    from netwright_controller.workspace import Workspace

    return Workspace.find()


def actor(ticket: str = "") -> "Actor":
    from netwright_controller.store import local_actor

    return local_actor(ticket)


def prose(text: str) -> str:
    """Checks a free-text option, which would swallow the next option if its text were left out."""
    if text.startswith("--") and " " not in text:
        raise typer.BadParameter(f"it takes a text, and {text} is an option")
    return text


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="K=V", help="Override an entry of the intent's params.")
]
Change = Annotated[str, typer.Argument(help="A change's number, or `head`.")]
Ticket = Annotated[
    str, typer.Option(callback=prose, help="A ticket to record with it. Default: $NETWRIGHT_TICKET.")
]
TargetName = Annotated[str, typer.Option("--target", help="`sim`, `lab` or an inventory's name.")]
