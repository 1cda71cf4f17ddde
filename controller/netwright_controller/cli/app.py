"""The root command and the options that many commands share."""

from typing import Annotated

import typer

app = typer.Typer(
    name="netwright",
    help="Design a data-center network, check each change in a twin, and roll it out safely.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="K=V", help="Override an entry of the intent's params.")
]
Change = Annotated[str, typer.Argument(help="A change's number, or `head`.")]
Ticket = Annotated[str, typer.Option(help="A ticket to record with it. Default: $NETWRIGHT_TICKET.")]
TargetName = Annotated[str, typer.Option("--target", help="`sim`, `lab` or an inventory's name.")]
