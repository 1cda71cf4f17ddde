"""Gives each wave the work that people must do for it: switches to replace, and cables to move."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from netwright_compiler.cabling import Run, WorkItem, replacement
from netwright_compiler.gsc import ABSENT, Gsc, management_peer
from netwright_compiler.handover.cable_ids import ids_by_port
from netwright_compiler.model import Cable, Model
from netwright_controller.planning.cables import Cables, Edit, End, edits, ends_of
from netwright_controller.planning.jobs import in_service, managed_by
from netwright_controller.planning.plan import NoSafeOrder, Request, Wave
from netwright_twin.transitions import Attached
from netwright_vendors.api.port_names import port_names

_ORDER = ("remove", "replace", "move", "add")  # removals free the ports that the rest may need


def with_work(
    waves: Sequence[Wave], start: Mapping[str, Gsc], gscs: Mapping[str, Gsc], request: Request
) -> tuple[Wave, ...]:
    """A first build has no work orders: all of it is cabled beforehand."""
    if not any(map(in_service, start.values())):
        return tuple(waves)
    final = {**start, **{push.switch: gscs[push.gsc] for wave in waves for push in wave.pushes}}
    old, new = _Side(start, request.deployed or request.model), _Side(final, request.model)
    # A blank switch that is repaired has its cables already.
    changed = [
        (was, now)
        for was, now in edits(start, final, request.quarantined)
        if was or not (now and request.deployed and old.has(now))
    ]
    _refuse_ports_that_change_tenants(changed, old, new)
    goes, comes = _timing(changed, waves, start, gscs) if changed else ({}, {})
    work, undo = defaultdict[int, list[WorkItem]](list), defaultdict[int, list[WorkItem]](list)

    def add(was: Run | None, now: Run | None, forward: int, back: int) -> None:
        before, after = was and old.described(was), now and new.described(now)
        work[forward].append(_item(before, after))
        undo[back].append(_item(after, before))

    for was, now in changed:
        # A host's port may be shut for as long as its leaf is drained, and its cable can move meanwhile.
        if was and now and (goes[was] == comes[now] or not old.cables.joins_switches(was)):
            add(was, now, comes[now], goes[was])
            continue
        if was:
            add(was, None, goes[was], goes[was])
        if now:
            add(None, now, comes[now], comes[now])
    for index, name in _replacements(waves, request.swapped):
        work[index].append(replacement(name, _hardware(start[name]), _hardware(final[name])))
        undo[index].append(replacement(name, _hardware(final[name]), _hardware(start[name])))
        servers = (other for other, gsc in start.items() if name in managed_by(gsc))
        to_management = (run for run in old.cables.of(servers) if run.b == management_peer(name))
        for run in filter(new.cables.ports, [*old.cables.of([name]), *to_management]):
            add(run, run, index, index)
    return tuple(
        replace(wave, work=_sorted(work[index]), undo_work=_sorted(undo[index]))
        for index, wave in enumerate(waves)
    )


class _Side:
    """The network before or after the plan."""

    def __init__(self, state: Mapping[str, Gsc], model: Model) -> None:
        self.state, self.cables = state, Cables(state)
        self._media = cache(lambda: _media(model))
        self._ids = cache(lambda: ids_by_port(model))
        self._names = cache(lambda switch: port_names(state[switch]))

    def has(self, run: Run) -> bool:
        """Whether the model has the cable."""
        return self._media().get((run.a, run.a_port), ())[:2] == ((run.b, run.b_port), run.speed)

    def described(self, run: Run) -> Run:
        a, b, *_ = *(self._names(switch)[port] for switch, port in self.cables.ports(run)), ""
        named, end = replace(run, a_interface=a, b_interface=b), (run.a, run.a_port)
        if not self.has(run):
            return named
        return replace(named, cable=self._media()[end][2], id=self._ids().get(end, ""))


def _media(model: Model) -> dict[End, tuple[End, int, Cable | None]]:
    found = {}
    for link in (link for link in model.links if link.state not in ABSENT):
        a, b = (link.a, link.a_port), (link.b, link.b_port)
        found[a], found[b] = (b, link.speed, link.cable), (a, link.speed, link.cable)
    for each in model.attachments:
        far = (management_peer(each.peer), "") if each.kind == "management" else (each.peer, each.peer_port)
        found[each.switch, each.port] = far, each.speed, each.cable
    return found


def _timing(
    changed: Sequence[Edit], waves: Sequence[Wave], start: Mapping[str, Gsc], gscs: Mapping[str, Gsc]
) -> tuple[dict[Run, int], dict[Run, int]]:
    """The wave that last shuts each old cable's ports, and the one that first enables each new one's.

    For ports that are never enabled, it is the wave that takes them out of the configs or puts them in.
    """
    cables, on = Cables(state := dict(start)), defaultdict[str, list[Run]](list)
    for run in (run for edit in changed for run in edit if run):
        on[run.a].append(run)
        on[run.b].append(run)
    goes, comes, shut, enabled = (dict[Run, int]() for _ in range(4))
    for index, wave in enumerate(waves):
        runs = {run for switch in wave.switches for run in on.get(switch, ())}
        had, used = {run for run in runs if cables.ports(run)}, set(filter(cables.is_enabled, runs))
        state.update((push.switch, gscs[push.gsc]) for push in wave.pushes)
        has, uses = {run for run in runs if cables.ports(run)}, set(filter(cables.is_enabled, runs))
        goes.update(dict.fromkeys(had - has, index))
        shut.update(dict.fromkeys(used - uses, index))
        comes.update(dict.fromkeys(has - had - comes.keys(), index))
        enabled.update(dict.fromkeys(uses - used - enabled.keys(), index))
    return goes | shut, comes | enabled


def _replacements(waves: Sequence[Wave], swapped: Collection[str]) -> Iterator[tuple[int, str]]:
    for name in sorted(swapped):
        yield next(index for index, wave in enumerate(waves) if name in wave.switches), name


def _refuse_ports_that_change_tenants(changed: Sequence[Edit], old: _Side, new: _Side) -> None:
    """A host is still in its old port when that gets its new config, and in its new one on the way back."""
    attached = [cache(lambda switch, side=side: Attached(side.state[switch])) for side in (old, new)]

    def places(side: int, end: End) -> set[tuple[int, str]]:
        port = (old, new)[side].cables.port(*end)
        return {place[:2] for place in attached[side](end[0]).gateways(port)} if port else set()

    for was, now in changed:
        if was and now and not old.cables.joins_switches(was):
            first, last = ends_of(was)[0], ends_of(now)[0]
            own = places(0, first) | places(1, last)
            for port, foreign in ((first, places(1, first) - own), (last, places(0, last) - own)):
                for _, tenant in sorted(foreign):
                    raise NoSafeOrder(
                        f"{was.b} moves from port {first[1]} of {was.a} to port {last[1]}, and could be in "
                        f"port {port[1]} while that belongs to {tenant or 'the underlay'}",
                        help="move it to a free port, and reuse its old port in a later change",
                    )


def _item(before: Run | None, after: Run | None) -> WorkItem:
    return WorkItem("move" if before and after else "remove" if before else "add", before, after)


def _sorted(items: list[WorkItem]) -> tuple[WorkItem, ...]:
    return tuple(sorted(items, key=lambda item: _ORDER.index(item.action)))


def _hardware(gsc: Gsc) -> str:
    return " ".join(filter(None, (gsc.hardware.model, gsc.platform, gsc.serial)))
