"""The id on a cable's labels. It follows from what the cable joins, so no other change moves it."""

from collections.abc import Iterable
from hashlib import blake2b

from netwright_compiler.gsc import ABSENT
from netwright_compiler.handover.parts import cables_of
from netwright_compiler.model import Host, Link, Model, Switch


def ids_by_port(model: Model) -> dict[tuple[str, str], str]:
    """The id of each cable that is to be in place, under both of its ends."""
    cables = cables_of(model)
    return {
        end: cable_id
        for (_, link), cable_id in zip(cables, cable_ids(model, cables), strict=True)
        for end in ((link.a, link.a_port), (link.b, link.b_port))
        if link.state not in ABSENT
    }


def cable_ids(model: Model, cables: Iterable[tuple[str, Link]]) -> list[str]:
    """One for each, such as `C-3fa9-12bc-77d0`. Labels bear them, so the derivation must never change."""
    devices: list[Switch | Host] = [*model.switches, *model.hosts]
    first = {each.name: each.path.replace("/", "-") for each in devices}
    first |= dict(model.first_names)
    identities = []
    for kind, link in cables:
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
