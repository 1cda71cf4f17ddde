"""The ports that a GSC leaves unused, and those of them that the operator has taken for themselves."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.formats.cage_names import Naming
from netwright_vendors.formats.text.tree import Tree, overlaps, paths


class OperatorPorts(NamedTuple):
    """Ports that a snippet or an `unmanaged` entry names."""

    first: int  # the number in a cage's native name
    last: int
    lane: str = ""  # the native name, when it is one lane of one cage


EVERY_PORT = OperatorPorts(0, 10**6)


def operator_ports(
    snippets: Tree, unmanaged: Sequence[str], shutdown: str, named: Callable[[str], Iterable[OperatorPorts]]
) -> list[OperatorPorts]:
    """`shutdown` is the line that shuts a port, with `*` for the port. `named` finds the ports in a line.

    An entry such as `interface * sflow` takes one setting of every port, and names no port.
    """
    lines = (line.partition(" description ")[0] for line in (*paths(snippets), *unmanaged))
    found = [claim for line in lines for claim in named(line)]
    general = (entry for entry in unmanaged if entry.split()[1:2] in ([], ["*"]))
    return [EVERY_PORT] if any(overlaps(entry, shutdown) for entry in general) else found


def is_taken(taken: Iterable[OperatorPorts], number: int, lane: str = "") -> bool:
    """Without `lane`, any lane that is taken counts, as shutting a whole cage could take that lane down."""
    return any(each.first <= number <= each.last and (not lane or each.lane in ("", lane)) for each in taken)


def spare_ports(
    gsc: Gsc, taken: Sequence[OperatorPorts], naming: Naming, name: Callable[[Hardware, Port], str]
) -> Iterator[Port]:
    """Each unused cage, with a speed of 0, and each unused lane of a breakout, with its cage's speed.

    A side port counts only where the model names it, as a config must not list a port that is not there.
    """
    hardware = gsc.hardware
    used = {(port.cage, port.lane) for port in gsc.ports}
    cages = {port.cage: port for port in gsc.ports}
    every = (cage for group in hardware.groups for cage in group.cages) if hardware.cages else ()
    sides = (
        cage for cage in every if cage > hardware.cages and hardware.group(cage).name(naming.platform, cage)
    )
    for cage in (*range(1, hardware.cages + 1), *sides):
        if (sibling := cages.get(cage)) is None:
            if not (taken and is_taken(taken, naming.number(hardware, cage))):
                yield _whole(cage)
        elif sibling.lane:
            for lane in range(1, sibling.split + 1):
                if (cage, lane) not in used:
                    port = Port(f"{cage}/{lane}", cage, sibling.speed, lane, sibling.split)
                    if not is_taken(taken, naming.number(hardware, cage), name(hardware, port)):
                        yield port


@functools.cache
def _whole(cage: int) -> Port:
    return Port(str(cage), cage, 0)
