"""`netwright serve` and `netwright token`: the HTTP API and the web console, and who may use them."""

import enum
import ipaddress
import socket
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from netwright_compiler.base.errors import BadInput
from netwright_controller import services
from netwright_controller.cli.app import AsJson, Group, actor, app, workspace
from netwright_controller.cli.output import answer, emit, say, warn

_GRACE = 5  # seconds that open requests get when the server stops; rollouts get as long as a pause takes
commands = typer.Typer(
    cls=Group, help="Issue and revoke tokens for the API and the console.", no_args_is_help=True
)


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    webhook: Annotated[
        str, typer.Option(metavar="URL", envvar="NETWRIGHT_WEBHOOK", help="Post rollout events here.")
    ] = "",
    certificate: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Serve HTTPS with this PEM file of key and chain."),
    ] = None,
) -> None:
    """Serve the API under /api/ and the console at /. Stopping it pauses its rollouts."""
    import uvicorn

    from netwright_controller.api.connections import ClientTimeouts, Listener
    from netwright_controller.api.server import create_app

    here = workspace()
    application = create_app(here, webhook)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = Listener(socket.create_server((host, port), family=family))
        config = uvicorn.Config(
            ClientTimeouts(application, listener),
            log_level="warning",
            ws="none",
            loop="asyncio",  # uvloop would not call the listener's `accept`
            proxy_headers=False,  # they would hide which connection a request came on
            server_header=False,
            ssl_certfile=certificate,
            timeout_graceful_shutdown=_GRACE,
        )
        config.load()
    except OSError as error:
        help = "choose another --port or --host" + (", or check --certificate" if certificate else "")
        raise BadInput("cannot-serve", f"cannot serve on {host} port {port}: {error}", help=help) from None
    address, port = listener.getsockname()[:2]
    if not certificate and not ipaddress.ip_address(address).is_loopback:
        warn("warning: without --certificate or a TLS proxy, tokens cross the network in clear")
    if not services.tokens.Tokens(here.store).valid():
        warn("There is no token yet: run `netwright token issue NAME --role operator`.")
    place = f"[{address}]" if ":" in address else address
    say(f"Serving {here.network} at http{'s' if certificate else ''}://{place}:{port}/")
    uvicorn.Server(config).run([listener])


app.add_typer(commands, name="token")


class RoleName(enum.StrEnum):
    VIEWER = "viewer"
    AUTHOR = "author"
    APPROVER = "approver"
    OPERATOR = "operator"


@commands.command()
def issue(
    owner: Annotated[str, typer.Argument(help="The actor in the log. Use the person's login name.")],
    role: Annotated[list[RoleName], typer.Option(help="What the token may do. Repeat it for several.")],
    days: Annotated[int, typer.Option(min=0, max=36500, help="Days until it expires; 0 for never.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    token, text = services.tokens.Tokens(workspace().store).issue(
        owner, [each.value for each in role], actor(), days
    )
    if as_json:
        emit({"token": text, **msgspec.structs.asdict(token)})
    else:
        warn(f"Token {token.id} for {token.owner} ({', '.join(token.roles)}):")
        say(text)


@commands.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens that are neither revoked nor expired."""
    tokens = services.tokens.Tokens(workspace().store).valid()
    lines = []
    for token in tokens:
        until = f"  until {token.expires:%Y-%m-%d}" if token.expires else ""
        lines.append(f"{token.id}  {token.owner}  {', '.join(token.roles)}{until}")
    answer(as_json, {"tokens": tokens}, "\n".join(lines) or "There are no valid tokens.")


@commands.command()
def revoke(
    identifier: Annotated[str, typer.Argument(metavar="ID", help="From `netwright token list`.")],
    as_json: AsJson = False,
) -> None:
    """End a token. A running server refuses it from the next request."""
    services.tokens.Tokens(workspace().store).revoke(identifier, actor())
    answer(as_json, {"revoked": identifier}, f"Token {identifier} is revoked.")
