"""The id on a cable's labels. It follows from what the cable joins, so no other change moves it."""

from collections.abc import Sequence
from hashlib import blake2b

from netwright_compiler.handover.parts import Run
from netwright_compiler.model import Host, Model, Switch


def cable_ids(model: Model, runs: Sequence[Run]) -> list[str]:
    """One for each run, such as `C-3fa9-12bc-77d0`. Labels bear them, so the derivation must never change."""
    devices: list[Switch | Host] = [*model.switches, *model.hosts]
    first = {each.name: each.path.replace("/", "-") for each in devices}
    first |= dict(model.first_names)
    identities = []
    for run in runs:
        kind, link = run.kind, run.link
        if kind == "link":
            a, b = first[link.a], first[link.b]
            identities.append(f"{a} {b} {link.ordinal}" if a < b else f"{b} {a} {link.ordinal}")
        elif kind == "external":
            identities.append(f"{first[link.a]} @{link.b} {link.b_port or link.a_port}")
        else:
            identities.append(f"{first.get(link.b, link.b)}:{link.b_port}")
    ids = [f"C-{blake2b(each.encode(), digest_size=6).digest().hex('-', 2)}" for each in identities]
    if len(set(ids)) < len(ids):
        # This befalls about one in ten thousand networks of a quarter of a million cables.
        seen: dict[str, int] = {}
        for index in sorted(range(len(ids)), key=identities.__getitem__):
            count = seen[ids[index]] = seen.get(ids[index], 0) + 1
            ids[index] += f"-{count}" if count > 1 else ""
    return ids
