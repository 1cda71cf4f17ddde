"""The entry point: gathers the commands, and turns an expected error into a message and a status."""

import importlib
import pkgutil
import sys

from netwright_compiler.errors import BadInput, NetwrightError
from netwright_controller.cli import commands
from netwright_controller.cli.app import app
from netwright_controller.cli.output import emit

for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}")


def main() -> None:
    try:
        app(prog_name="netwright")
    except NetwrightError as error:
        _fail(error)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(BadInput("file", f"{where}{error.strerror or error}"))


def _fail(error: NetwrightError) -> None:
    print(error.render(), file=sys.stderr)
    if "--json" in sys.argv[1:]:
        emit({"error": {"code": error.code, "message": error.message, "help": error.help}})
    sys.exit(error.status)
