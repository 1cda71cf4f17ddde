"""The rest of the topology gate: who may link to whom, which links must be there, and what is required."""

from collections.abc import Iterable, Iterator
from typing import Literal

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Context
from netwright_compiler.features.tenants import tenant_groups
from netwright_compiler.gsc import ABSENT
from netwright_compiler.intent.sections import Document, Linking, Require
from netwright_compiler.model import HostRequirement, Hosts, Requirement, Selection
from netwright_compiler.topology.parts import Block, Device, Topology


def check_links(topology: Topology, problems: Problems) -> None:
    pairings: dict[tuple[str, str, Linking], tuple[Device, Device]] = {}
    for near, far in topology.links:
        pairings.setdefault((far.faces, near.faces, near.spec), (near.device, far.device))
    for (_, _, spec), (a, b) in pairings.items():
        for one, other in ((a, b), (b, a)):
            if one.role.peers is not None and other.role_name not in one.role.peers:
                message = f"{one.path} links to {other.path}, and a `{one.role_name}` may not face that role"
                help = f"remove the link, or add `{other.role_name}` to `peers` at {one.role.where('peers')}"
                problems.add("role-pairing", message, spec.at, help)
            if (spec.protocol == "cell" and not one.role.dsf) or (
                spec.protocol != "cell" and one.role.dsf == "fabric"
            ):
                message = f"the {spec.protocol} link of {one.path} does not suit its role `{one.role_name}`"
                help = "cell links join roles that have `dsf`, and `dsf: fabric` roles have no others"
                problems.add("role-pairing", message, spec.at, help)
    for device in topology.devices:
        for role, fewest in device.settings.needs.items() if device.present else ():
            count = sum(end.faces == role and end.state not in ABSENT for end in device.ends)
            if count < fewest:
                message = f"{device.path} has {count} links to `{role}` switches, and needs {fewest}"
                help = "restore the link, or lower `needs` for it: "
                help += f"`overrides: {{{device.path}: {{needs: {{}}}}}}`"
                problems.add("missing-link", message, device.settings.where("needs"), help)


def _require_entries(topology: Topology, document: Document) -> Iterator[tuple[str, Require, Block]]:
    """Every requirement in force, with its key and the block that its selectors start at."""
    for block in topology.blocks:
        own = block.type.require + (document.require if block is topology.root else ())
        for number, entry in enumerate(own, 1):
            if entry.when:
                yield f"require:{block.path}:{number}", entry, block


def requirements(context: Context) -> Iterator[tuple[Requirement | HostRequirement, Location]]:
    topology, selectors, problems = context.topology, context.selectors, context.problems
    island: dict[Device, Device] = {}
    for key, entry, block in _require_entries(topology, context.intent.document):
        if between_hosts := _host_requirement(context, key, entry, block):
            yield between_hosts, entry.at
            continue
        for kind in ("reachable", "isolated", "paths", "capacity"):
            if not (texts := getattr(entry, kind)):
                continue
            sides = [selectors.devices(text, entry.where(kind, n), block) for n, text in enumerate(texts)]
            if kind != "isolated":
                island = island or topology.islands()
                _check_joined(sides[0], sides[1], island, entry, problems)
            prefix = f"{block.path}/" if block.path else ""
            sources, targets = (
                selection(prefix + text, side) for text, side in zip(texts, sides, strict=True)
            )
            yield Requirement(kind, sources, targets, entry.despite or "", int(entry.minimum), key), entry.at


def _host_requirement(context: Context, key: str, entry: Require, block: Block) -> HostRequirement | None:
    """None for a requirement between switches. A name is taken for switches first, and then for a tenant."""
    kind: Literal["reachable", "isolated"] = "reachable" if entry.reachable else "isolated"
    sides = [[part.strip() for part in text.split("|")] for text in getattr(entry, kind) or ()]
    others = [part for side in sides for part in side if not context.selectors.selects(part, block)]
    groups = tenant_groups(context.tenants) if others else {}
    if not any(part in groups or context.hosts.knows(part, block) for part in others):
        return None
    found = []
    for number, side in enumerate(sides):
        at = entry.where(kind, number)
        tenants = [tenant.name for part in side for tenant in groups.get(part, ())]
        links = [
            link for part in side if part not in groups for link in context.hosts.select(part, at, block)
        ]
        names = dict.fromkeys(link.host for link in links if link.present)
        found.append(Hosts(" | ".join(side), tuple(names), tuple(dict.fromkeys(tenants))))
    return HostRequirement(kind, found[0], found[1], entry.despite or "", key)


def check_prefixes(topology: Topology, document: Document, problems: Problems) -> None:
    """Runs once addresses are known."""
    wanted = [entry for _, entry, _ in _require_entries(topology, document) if entry.prefix]
    announced = {
        prefix
        for device in (topology.devices if wanted else ())
        if device.present
        for prefix in (*device.own_prefixes, *device.aggregates, *device.announced)
    } | {str(route.prefix) for route in document.static_routes if route.announce}
    for entry in wanted:
        if str(entry.prefix) not in announced:
            help = (
                f"give the border switches `announce: [{entry.prefix}]`; if it is the hosts' prefix of "
                "one switch, restore that switch or pin its `services`"
            )
            message = f"no switch announces the required prefix {entry.prefix}"
            problems.add("missing-prefix", message, entry.at, help)


def selection(text: str, devices: Iterable[Device]) -> Selection:
    return Selection(text, tuple(device.name for device in devices if device.present))


def _check_joined(
    sources: list[Device],
    targets: list[Device],
    island: dict[Device, Device],
    entry: Require,
    problems: Problems,
) -> None:
    near, far = (
        {island[d]: d for d in reversed(side) if d.settings.state in ("live", "warm")}
        for side in (sources, targets)
    )
    apart = next(((a, b) for one, a in near.items() for other, b in far.items() if one is not other), None)
    if apart:
        message = f"no chain of links joins {apart[0].path} to {apart[1].path}, which it must reach"
        problems.add("missing-link", message, entry.at, "restore or add the links, or narrow the requirement")
