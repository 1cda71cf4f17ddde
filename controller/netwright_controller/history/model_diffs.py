"""What two versions of the model differ in: tenants and their hosts, blocks, switches, cables and so on."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.listing import counted, folded, natural
from netwright_compiler.hosts import host_interfaces
from netwright_compiler.model import Attachment, Job, Model, Switch, Tenant, Traffic
from netwright_controller.changes import Snapshot
from netwright_controller.changes.artifacts import model_parts
from netwright_controller.changes.artifacts.model_parts import SwitchPart
from netwright_controller.history.fields import Action, action_of, differences
from netwright_controller.store import trees

_KINDS = (
    "network",
    "tenant",
    "acl",
    "job",
    "membership",
    "block",
    "switch",
    "host",
    "link",
    "attachment",
    "prefix",
)
_Entities = dict[tuple[str, str], Any]  # by kind and name


class ModelDiff(Frozen, omit_defaults=False):
    action: Action
    kind: str
    name: str
    details: tuple[str, ...] = ()


class _Member(Frozen):
    switch: Switch
    selected_by: tuple[str, ...]


def model_diffs(old: Snapshot, new: Snapshot, only: Collection[str] | None) -> Iterator[ModelDiff]:
    """One entry for an added or removed switch covers its contents and the links among such switches."""
    changed = trees.diff(new.store, old.roots.model, new.roots.model)
    whole = {name for name, pair in model_parts.by_switch(changed).items() if None in pair}
    before: _Entities = {}
    after: _Entities = {}
    for path, was, now in trees.loaded(new.store, changed):
        sides = [_entities(path, data, whole, only) if data else {} for data in (was, now)]
        for kept, side, other in ((before, *sides), (after, *reversed(sides))):
            kept.update({key: value for key, value in side.items() if other.get(key) != value})
    if any(map(_has_members, (*before.values(), *after.values()))):
        before |= _memberships(old.model, only)
        after |= _memberships(new.model, only)
    for key in sorted(before | after, key=lambda key: _KINDS.index(key[0])):
        first, last = before.get(key), after.get(key)
        if first is None or last is None:
            yield ModelDiff(action_of(first, last), *key, _summary(first or last))
        elif first != last and key[0] == "membership":
            yield ModelDiff("changed", *key, tuple(_moves(first, last)))
        elif first != last:
            details = (line.replace(" switch.", " ", 1) for line in differences(first, last))
            yield ModelDiff("changed", *key, tuple(details))


def _entities(path: str, data: bytes, whole: set[str], only: Collection[str] | None) -> _Entities:
    if model_parts.is_switch(path):
        return _of_switch(model_parts.decode_switch(data), whole, only)
    if only is not None:
        return {}
    if path == model_parts.REST:
        rest = model_parts.with_selections(
            model_parts.decode_rest(data), lambda s: replace(s, text=model_parts.selection_text(s.text))
        )
        jobs, limits = (
            rest.traffic.jobs if rest.traffic else (),
            replace(rest.traffic or Traffic(()), jobs=()),
        )
        found: _Entities = {("network", rest.network): replace(rest, tenants=(), acls=(), traffic=limits)}
        found |= {("job", job.name): _folded(job) for job in jobs}
        found |= {("tenant", tenant.name): tenant for tenant in rest.tenants}
        return found | {("acl", acl.name): acl for acl in rest.acls}
    block = model_parts.decode_block(data)
    return {("block", block.path or "/"): block}


def _folded(job: Job) -> Job:
    """With its members as `unit[1-8]-node[1-32]:gpu1`, since a job may have thousands."""

    def fold(names: tuple[str, ...]) -> tuple[str, ...]:
        return (folded(names, most=len(names)),) if names else ()

    flows = (replace(each, sources=fold(each.sources), targets=fold(each.targets)) for each in job.flows)
    return replace(job, flows=tuple(flows))


def _of_switch(part: SwitchPart, whole: set[str], only: Collection[str] | None) -> _Entities:
    name = part.switch.name
    found: _Entities = {
        ("link", f"{link.a}:{link.a_port} - {link.b}:{link.b_port}"): link
        for link in part.links
        if (not (name in whole and link.b in whole) if only is None else name in only or link.b in only)
    }
    if only is not None and name not in only:
        return found
    found |= {("host", host.path): host for host in part.hosts}
    if name in whole:
        return {**found, ("switch", name): replace(part, links=(), hosts=())}
    found["switch", name] = _Member(part.switch, tuple(map(model_parts.selection_text, part.selections)))
    for cable in part.attachments:
        found["attachment", f"{name}:{cable.port} - {cable.peer}:{cable.peer_port}"] = cable
    for prefix in part.prefixes:
        found["prefix", f"{prefix.prefix} ({prefix.kind}) on {name}"] = prefix
    return found


def _has_members(entity: object) -> bool:
    cables = entity.attachments if isinstance(entity, SwitchPart) else [entity]
    return any(isinstance(cable, Attachment) and cable.memberships for cable in cables)


def _memberships(model: Model, only: Collection[str] | None) -> _Entities:
    """The subnets of each host, by NIC or bond. They are not read from the parts: a bond spans two."""
    found: _Entities = {}
    for host, interfaces in sorted(host_interfaces(model).items(), key=lambda each: natural(each[0])):
        for each in interfaces:
            if each.tenant and (only is None or any(cable.switch in only for cable in each.cables)):
                found.setdefault(("membership", host), {})[each.name] = f"{each.tenant}/{each.subnet}"
    return found


def _moves(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for name in (name for name in {**old, **new} if old.get(name) != new.get(name)):
        yield f"{name}: {old.get(name, 'no tenant')} -> {new.get(name, 'no tenant')}"


def _summary(entity: object) -> tuple[str, ...]:
    if isinstance(entity, dict):
        return tuple(f"{name}: {subnet}" for name, subnet in entity.items())
    if isinstance(entity, Tenant):
        subnets = (f"subnet {each.name}: {' '.join(each.prefixes)}" for each in entity.subnets)
        return f"VNI {entity.vni}", *subnets, *(f"reaches {name}" for name in entity.partners)
    if isinstance(entity, Job):
        return tuple(
            f"{entity.pattern} at {each.rate / 1000:g}G: {' to '.join((*each.sources, *each.targets))}"
            for each in entity.flows
        )
    if not isinstance(entity, SwitchPart):
        return ()
    switch, cables = entity.switch, len(entity.attachments)
    return (
        f"{switch.role}, {switch.platform} on {switch.hardware}, AS {switch.asn}, {switch.state}",
        *([f"{counted(cables, 'cable')} to hosts or external peers"] if cables else []),
        *(f"{prefix.kind} {prefix.prefix}" for prefix in entity.prefixes),
    )
