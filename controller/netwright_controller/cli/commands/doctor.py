"""`netwright doctor` and `netwright platforms`: what this installation can do."""

import importlib.util
from typing import Annotated

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from netwright_controller.cli.app import AsJson, app
from netwright_controller.cli.output import console, emit, say

_TENANTS = "VRFs, VLANs and bonds in the lab"


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Say what is missing on this machine and how to install it. Fails if the lab cannot run."""
    from netwright_lab import kernel, prerequisites
    from netwright_twin.backends.batfish import service

    release = prerequisites.frr_release()
    caution = prerequisites.frr_caution(release)
    no_batfish = service.missing()
    no_lldp = [] if prerequisites.lldp_available() else [("lldpd, run as root", "sudo apt-get install lldpd")]
    no_lab = prerequisites.missing()
    absent = [] if no_lab else kernel.lacking()
    lacking = {
        "lab": no_lab,
        _TENANTS: prerequisites.missing("guest") if absent else no_lab,
        "LLDP in the lab": no_lldp,
        "containerlab": prerequisites.missing("containerlab"),
        "Batfish": [("the service", no_batfish)] if no_batfish else [],
        "PostgreSQL stores": _extra("psycopg", "postgres"),
        "Dask": _extra("distributed", "dask"),
    }
    if as_json:
        parts = [
            {"name": name, "ready": not needs, "missing": [{"what": what, "fix": fix} for what, fix in needs]}
            for name, needs in lacking.items()
        ]
        frr = {"release": release, "caution": caution}
        emit({"parts": parts, "frr": frr, "kernel": {"lacks": absent, "guest": bool(absent)}})
    else:
        for name, needs in lacking.items():
            mark = ("ready  ", "green") if not needs else ("missing", "red" if name == "lab" else "yellow")
            say(Text.assemble(mark, f"  {name}", " (optional)" if needs and name != "lab" else ""))
            for what, fix in needs:
                say(f"           {what}: {fix}")
            if name == "lab" and release and not needs:
                say(f"           {caution or f'FRR {release}'}", "yellow" if caution else "")
            if name == _TENANTS and not no_lab:
                say(f"           {_kernel_in_use(absent)}")
        say("\nCompiling, the built-in twin and the sim target need none of these.")
    raise typer.Exit(1 if lacking["lab"] else 0)


def _kernel_in_use(absent: list[str]) -> str:
    from netwright_lab.guest import backend, image

    if not absent:
        return "This machine's kernel has them."
    speed = "with KVM" if backend.accelerated() else "in software emulation, which is slow"
    download = "" if image.folder().exists() else " It is downloaded from Debian's packages on first use."
    return (
        f"This machine's kernel lacks {', '.join(absent)}. "
        f"A network that needs any of these runs in a guest kernel, {speed}.{download}"
    )


def _extra(module: str, extra: str) -> list[tuple[str, str]]:
    if importlib.util.find_spec(module):
        return []
    return [(module, f"in Netwright's checkout, run `pip install '.[{extra}]'`")]


@app.command()
def platforms(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[PLATFORM]...", help="Show only these.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what each platform can render, how it commits, and what it was checked against."""
    from netwright_vendors.api import table

    declared = table.declarations(names or ())
    if as_json:
        return emit({"platforms": declared})
    for title, (headings, *rows) in table.tables(declared).items():
        shown = Table(*headings, title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
        for row in rows:
            shown.add_row(*row)
        console().print(shown, soft_wrap=False)
    if names:
        for each in declared:
            console().print(f"Reserved words on {each.name}: {', '.join(each.reserved) or 'none'}")
