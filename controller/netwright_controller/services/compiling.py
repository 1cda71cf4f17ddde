"""`compile`: from an intent or a recorded change to a folder of configs."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from netwright_compiler import gsc
from netwright_compiler.allocation.allocations import Allocations
from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.errors import BadInput
from netwright_compiler.intent.inputs import Settings, load_inputs
from netwright_compiler.pipeline import Compiled, compile_network
from netwright_controller.base.files import publish
from netwright_controller.base.progress import Reporter, silent
from netwright_controller.changes import Snapshot
from netwright_controller.services import handover
from netwright_controller.workspace.drafting import draft
from netwright_vendors.api import registry
from netwright_vendors.api.platform import Config
from netwright_vendors.api.rendering import render_all

_ALLOCATIONS = "allocations.json"
_AFRESH = (
    "addresses, ports and AS numbers were allocated afresh; --allocations keeps those of an earlier compile"
)
_FOLDERS = ("configs", "gsc", *handover.FOLDERS)
# The allocations go last: they are the one file that cannot be made again.
_ENTRIES = ("configs", "gsc", *handover.ENTRIES, _ALLOCATIONS)


class Summary(msgspec.Struct):
    network: str
    digest: str  # of every file written
    switches: int
    links: int
    gpus: int
    roles: dict[str, int]
    oversubscription: dict[str, float]
    seconds: dict[str, float]
    notes: tuple[str, ...] = ()


@collector_paused()
def compile_intent(
    intent: Path,
    settings: Settings,
    *,
    platform: str | None,
    allocations: Allocations | None,
    fresh: bool = False,
    progress: Reporter = silent,
) -> tuple[Compiled, Mapping[str, Config], int]:
    """Compiles and renders. Also returns the change whose allocations were kept, or 0."""
    if platform is not None:
        platform = registry.platform(platform).name
    progress("compile", 0, 3)
    inputs, head = load_inputs(intent, settings), 0
    if allocations is None and not fresh:
        compiled, head = draft(intent, inputs, platform)
    else:
        compiled = compile_network(inputs, allocations, platform=platform)
    progress("render", 1, 3)
    start = time.perf_counter()
    configs = render_all(compiled.gscs, compiled.sources, inputs.files)
    compiled.seconds["render"] = time.perf_counter() - start
    return compiled, configs, head


@collector_paused()
def compile_to_folder(
    intent: Path,
    out: Path,
    settings: Settings = None,
    *,
    platform: str | None = None,
    allocations: Path | None = None,
    fresh: bool = False,
    progress: Reporter = silent,
) -> Summary:
    """Replaces an earlier compile's output in `out`, and leaves the folder as it was if anything fails."""
    _check_folder(out)
    previous = Allocations.decode(allocations.read_bytes(), str(allocations)) if allocations else None
    compiled, configs, head = compile_intent(
        intent, settings, platform=platform, allocations=previous, fresh=fresh, progress=progress
    )
    progress("write", 2, 3)
    earlier = out / _ALLOCATIONS
    forgotten = earlier.read_bytes() if earlier.is_file() and not (allocations or head) else None
    summary = _write(compiled, configs, out, compiled.seconds)
    if head:
        summary.notes = (f"it keeps the addresses, ports, AS numbers and drains of change {head}",)
    elif forgotten and forgotten != earlier.read_bytes():
        summary.notes = (_AFRESH,)
    return summary


@collector_paused()
def write_change(change: Snapshot, out: Path) -> Summary:
    """Writes what a recorded change built, as it was stored. The compiler does not run."""
    _check_folder(out)
    return _write(change, dict(change.configs.items()), out, {})


def _write(
    built: Compiled | Snapshot, configs: Mapping[str, Config], out: Path, seconds: Mapping[str, float]
) -> Summary:
    start = time.perf_counter()
    digest = publish(_files(built, configs), out, _ENTRIES, _FOLDERS)
    spent = {**seconds, "write": time.perf_counter() - start}
    model = built.model
    return Summary(
        model.network,
        digest,
        len(model.switches),
        len(model.links),
        sum(switch.gpus for switch in model.switches),
        dict(sorted(Counter(switch.role for switch in model.switches).items())),
        dict(model.oversubscription),
        {stage: round(each, 4) for stage, each in spent.items()},
    )


def _check_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise BadInput("bad-output", f"{out} is a file", help="give --out a folder")
    theirs = [name for name in _ENTRIES if os.path.lexists(out / name)]
    if (out / _ALLOCATIONS).is_file():
        theirs = [name for name in theirs if not handover.is_ours(out, name)]
    if theirs:
        raise BadInput(
            "bad-output",
            f"{out / theirs[0]} is not from an earlier compile, and would be replaced",
            help="give --out another folder, or move that away",
        )


def _files(compiled: Compiled | Snapshot, configs: Mapping[str, Config]) -> Iterator[tuple[str, bytes]]:
    gscs = dict(compiled.gscs.items())
    for name, each in gscs.items():
        for file, text in sorted(configs[name].items()):
            yield f"configs/{name}/{file}", text.encode()
        yield f"gsc/{name}.json", gsc.encode(each) + b"\n"
    yield from handover.files(compiled.model, gscs)
    yield _ALLOCATIONS, compiled.allocations.encode() + b"\n"
