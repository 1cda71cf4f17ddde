"""The single failures of a network."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal, NamedTuple

from netwright_compiler.gsc import ABSENT
from netwright_compiler.model import Model
from netwright_twin.engine import Failures

Kind = Literal["one-link", "one-switch", "one-domain"]
# A failure costs about a visit to each switch. Up to this many visits all are tried, then one of a class.
EVERY_FAILURE_UP_TO = 1000


class Case(NamedTuple):
    """One failure."""

    switches: tuple[str, ...]  # those that fail, or the ends of the link that does
    port: str = ""  # of a link, on the first switch
    block: str = ""

    @property
    def label(self) -> str:
        if self.port:
            return f"the link {self.switches[0]}:{self.port} to {self.switches[1]}"
        return f"block {self.block}" if self.block else self.switches[0]

    @property
    def failures(self) -> Failures:
        if self.port:
            return Failures(links=frozenset([(self.switches[0], self.port)]))
        return Failures(switches=frozenset(self.switches))


def domains(model: Model) -> dict[str, tuple[str, ...]]:
    """The switches of each block that is not the whole network."""
    members: dict[str, list[str]] = defaultdict(list)
    for switch in model.switches:
        parts = switch.block.split("/") if switch.block else []
        for depth in range(len(parts)):
            members["/".join(parts[: depth + 1])].append(switch.name)
    return {block: tuple(names) for block, names in members.items() if len(names) < len(model.switches)}


def every(kind: Kind, model: Model, running: Collection[str]) -> list[Case]:
    if kind == "one-switch":
        return [Case((name,)) for name in running]
    if kind == "one-link":
        cabled = (link for link in model.links if link.state not in ABSENT)
        return [Case((k.a, k.b), k.a_port) for k in cabled if k.a in running and k.b in running]
    present = {block: tuple(n for n in names if n in running) for block, names in domains(model).items()}
    return [Case(names, block=block) for block, names in present.items() if names]
