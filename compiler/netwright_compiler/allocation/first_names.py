"""What each renamed switch or host was first called, from which the ids of its cables follow."""

from netwright_compiler.allocation.ledger import Ledger
from netwright_compiler.topology.parts import Topology

_TABLE = "first-names"


def first_names(topology: Topology, ledger: Ledger) -> tuple[tuple[str, str], ...]:
    """Hostnames with the first path, in hyphens. It is kept after the entry in `renames` has gone."""
    before = ledger.before("/", _TABLE)
    if not (before or ledger.moves):
        return ()
    names = {device.path: device.name for device in topology.devices}
    names |= {end.key.partition("#")[0]: end.peer for end in topology.attachments if end.attach}
    # The ledger follows a rename in a key that ends in `#`.
    known = {path: first for path in names if (first := before.get(f"{path}#") or ledger.moved_from(path))}
    taken = set(known.values())
    found = {}
    for path, name in names.items():
        first = known.get(path, path)
        while path not in known and first in taken:  # a newcomer at the path that another has left
            first += "+"
        if first != path:
            ledger.table("/", _TABLE)[f"{path}#"] = first
            found[name] = first.replace("/", "-")
    return tuple(sorted(found.items()))
