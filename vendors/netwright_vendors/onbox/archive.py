"""The agent as one Python program, so that a switch needs nothing installed but Python."""

import ast
import hashlib
import threading
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

_PACKAGE = "netwright_vendors"
# Switches boot in parallel, and Python 3.11's `ast.parse` can fail when threads interleave in it.
_PARSING = threading.Lock()
_PROGRAM = """\
import importlib.machinery, marshal, sys

SOURCES = {sources!r}
# Compiling takes longer than all the rest of connecting, so a write leaves the result for later connections.
KEPT, VERSION = "/run/netwright/agent.code", ({digest!r}, sys.version)
try:
    with open(KEPT, "rb") as file:
        CODE = marshal.loads(file.read())[VERSION]
except (OSError, EOFError, ValueError, TypeError, KeyError):
    CODE = {{}}


class Importer:
    def find_spec(self, name, path, target=None):
        if any(f"{{each}}.".startswith(f"{{name}}.") for each in SOURCES):
            return importlib.machinery.ModuleSpec(name, self, is_package=name not in SOURCES)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        name = module.__name__
        if name not in CODE:
            CODE[name] = compile(SOURCES.get(name, ""), name, "exec")
        exec(CODE[name], vars(module))


def keep():
    from pathlib import Path
    from netwright_vendors.onbox.system import write

    write(Path(KEPT), marshal.dumps({{VERSION: CODE}}))


sys.meta_path.insert(0, Importer())
from netwright_vendors.onbox.server import main

sys.exit(main({backend!r}, globals().get("PROGRAM") or open(__file__).read(), sys.argv[1:], keep))
"""


@cache
def build(backend: str) -> bytes:
    """`backend` is the module with the platform's `Switch`. Whatever it imports of ours goes along."""
    sources: dict[str, str] = {}
    wanted = [f"{_PACKAGE}.onbox.server", backend]
    while wanted:
        if (module := wanted.pop()) not in sources:
            sources[module] = _file(module).read_text(encoding="utf-8")
            wanted += _imported(sources[module])
    digest = hashlib.sha256(repr(sources).encode()).hexdigest()
    program = _PROGRAM.format(sources=sources, digest=digest, backend=backend)
    return program.encode("ascii", "backslashreplace")


def _imported(source: str) -> Iterator[str]:
    """Modules only: a package's `__init__` is the controller's, and the switch gets an empty one."""
    with _PARSING:
        tree = ast.parse(source)
    for line in tree.body:
        if isinstance(line, ast.ImportFrom) and line.module and line.module.startswith(f"{_PACKAGE}."):
            candidates = [line.module, *(f"{line.module}.{each.name}" for each in line.names)]
            yield from (module for module in candidates if _file(module).is_file())


def _file(module: str) -> Traversable:
    return files(_PACKAGE) / (module.removeprefix(f"{_PACKAGE}.").replace(".", "/") + ".py")
