"""The agent as one Python program, so that a switch needs nothing installed but Python."""

from functools import cache
from importlib.resources import files

_SHARED = ("documents", "probes", "replacing", "server", "system", "transaction")
_PROGRAM = """\
import importlib.machinery, sys

SOURCES = {sources!r}


class Importer:
    def find_spec(self, name, path, target=None):
        if any(f"{{each}}.".startswith(f"{{name}}.") for each in SOURCES):
            return importlib.machinery.ModuleSpec(name, self, is_package=name not in SOURCES)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(compile(SOURCES.get(module.__name__, ""), module.__name__, "exec"), vars(module))


sys.meta_path.insert(0, Importer())
from netwright_vendors.onbox.server import main

sys.exit(main({backend!r}, globals().get("PROGRAM") or open(__file__).read(), sys.argv[1:]))
"""


@cache
def build(backend: str) -> bytes:
    """`backend` is the module with the platform's `Switch`. Its package goes along, and so does FRR's."""
    onbox = "netwright_vendors.onbox"
    sources = {f"{onbox}.{name}": (files(onbox) / f"{name}.py").read_text() for name in _SHARED}
    for package in dict.fromkeys((backend.rpartition(".")[0], "netwright_vendors.frr.switch")):
        for file in sorted(files(package).iterdir(), key=lambda file: file.name):
            if file.name.endswith(".py") and file.name != "__init__.py":
                sources[f"{package}.{file.name.removesuffix('.py')}"] = file.read_text()
    return _PROGRAM.format(sources=sources, backend=backend).encode("ascii", "backslashreplace")
