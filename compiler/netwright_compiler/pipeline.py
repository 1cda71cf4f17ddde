"""The compiler's stages, in order."""

from collections.abc import Sequence
from dataclasses import dataclass

from netwright_compiler.allocations import Allocations
from netwright_compiler.bundle import Bundle
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Model
from netwright_compiler.sources import Sources

COMPILER_VERSION = "1"
SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Compiled:
    model: Model
    gscs: dict[str, Gsc]
    allocations: Allocations
    sources: Sources
    seconds: dict[str, float]


def compile_network(
    bundle: Bundle,
    previous: Allocations | None = None,
    *,
    platform: str | None = None,
    restore: Allocations | None = None,
    held: Sequence[Allocations] = (),
) -> Compiled:
    raise NotImplementedError
