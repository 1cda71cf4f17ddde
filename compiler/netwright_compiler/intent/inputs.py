"""The inputs of a compile: an intent with every file that it needs. Compiling reads nothing else."""

import hashlib
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.reader import Node, decode, normalize, read_library, read_yaml

LIBRARY = "netwright:"
PRELUDE = (f"{LIBRARY}catalog", f"{LIBRARY}policies")  # imported by every intent
_LIBRARY_FOLDER = Path(__file__).parents[1] / "library"

Settings = Mapping[str, object] | Sequence[str] | None
"""Values for `params`: a mapping, or `K=V` texts as `--set` takes them."""


class Inputs(Frozen):
    """`files` are keyed by path from the main file's folder; the library's are `netwright:NAME`."""

    main: str
    files: dict[str, str]
    params: dict[str, str] = msgspec.field(default_factory=dict)

    def encode(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")

    @classmethod
    def decode(cls, data: bytes) -> "Inputs":
        return msgspec.json.decode(data, type=cls)

    def digest(self) -> str:
        return hashlib.sha256(self.encode()).hexdigest()

    def own_files(self) -> dict[str, str]:
        return {name: text for name, text in self.files.items() if not name.startswith(LIBRARY)}

    def library_digest(self) -> str:
        """The version of the catalog and the shared blocks that these inputs hold."""
        library = sorted(item for item in self.files.items() if item[0].startswith(LIBRARY))
        return hashlib.sha256(msgspec.json.encode(library)).hexdigest()

    def with_installed_library(self) -> "Inputs":
        return inputs_of(self.own_files(), self.params, main=self.main)


def library_files() -> dict[str, Path]:
    return {LIBRARY + file.stem: file for file in sorted(_LIBRARY_FOLDER.glob("*.yaml"))}


def load_inputs(path: Path | str, settings: Settings = None) -> Inputs:
    path = Path(path)

    def read(name: str, limit: int) -> bytes | None:
        file = path.parent / name
        if not file.is_file():
            return None
        with file.open("rb") as stream:
            return stream.read(limit + 1)

    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise BadInput("missing-file", f"{path} {cause}", help="name an intent; `netwright init` writes one")
    return gather(path.name, read, settings)


def inputs_of(
    files: Mapping[str, str | bytes], settings: Settings = None, *, main: str = "intent.yaml"
) -> Inputs:
    """Inputs from files in memory. Whatever they name, only the installed library is read from disk."""
    return gather(main, lambda name, _limit: files.get(name), settings)


def parse_settings(settings: Settings) -> dict[str, str]:
    if isinstance(settings, Mapping):
        return {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in sorted(settings.items())}
    params = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals or not name.strip():
            raise BadInput("bad-setting", f"--set {setting!r} is not NAME=VALUE", help="write --set racks=4")
        params[name.strip()] = value.strip()
    return dict(sorted(params.items()))


def resolve(reference: Node) -> str:
    """The key in `Inputs.files` of a file, which is given relative to the file that mentions it."""
    name = str(reference.value).replace("\\", "/")
    if name.startswith(LIBRARY):
        return name
    return posixpath.normpath(posixpath.join(posixpath.dirname(reference.at.file), name))


def parse(name: str, text: str, problems: Problems) -> Node:
    return read_library(name, text) if name.startswith(LIBRARY) else read_yaml(name, text, problems)


def _references(root: Node) -> Iterator[tuple[Node, str]]:
    yield from ((node, "yaml") for node in root.child("imports").items())
    yield from ((node, "csv") for node in root.child("pins").items())
    yield from ((source, "text") for node in root.child("snippets").items() if (source := node.get("source")))
    models = root.child("hardware").entries().values()
    yield from (
        (file, "device-type") for model in models if (file := model.get("device_type")) and not file.blank
    )


def _text(name: str, data: str | bytes, *, unicode_only: bool) -> str:
    return decode(name, data, unicode_only=unicode_only) if isinstance(data, bytes) else normalize(data)


def gather(main: str, read: Callable[[str, int], str | bytes | None], settings: Settings) -> Inputs:
    """`read` is given a file's name and its size limit, and returns None if there is no such file."""
    files: dict[str, str] = {}
    problems = Problems(files)
    library = library_files()
    wanted: list[tuple[str, str, Location | None]] = [(name, "yaml", None) for name in (*PRELUDE, main)]
    while wanted:
        name, kind, at = wanted.pop()
        if name in files:
            continue
        if len(files) >= limits.FILES:
            problems.stop("limit", f"the intent needs over {limits.FILES} files", at, "merge some of them")
        limit = limits.CSV_BYTES if kind == "csv" else limits.FILE_BYTES
        if name.startswith(LIBRARY):
            data: str | bytes | None = library[name].read_text("utf-8") if name in library else None
            fix = suggest(name, library)
        else:
            data = read(name, limit) if name.isprintable() and not name.startswith("/") else None
            fix = "give its path relative to the file that names it"
        if data is None:
            problems.add("missing-file", f"the file {name} is not there", at, fix)
        elif len(data) > limit:
            problems.add("limit", f"{name} is larger than {limit // 2**20} MiB", at, "split the file")
        else:
            files[name] = _text(name, data, unicode_only=kind == "text")
            if kind == "yaml":
                # Lesser errors wait for the schema gate, which reports them along with its own.
                root = parse(name, files[name], Problems(files))
                if not files[name].isascii() and not msgspec.json.encode(root.plain()).isascii():
                    _text(name, data, unicode_only=True)  # Only comments may depend on a guessed encoding.
                wanted += [(resolve(n), k, n.at) for n, k in _references(root) if isinstance(n.value, str)]
    problems.check()
    return Inputs(main, dict(sorted(files.items())), parse_settings(settings))
