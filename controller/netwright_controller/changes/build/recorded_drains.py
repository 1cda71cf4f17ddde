"""Applies recorded drains to the compiler's output, and removes them again without the compiler."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.drain import drain_ports, drain_switch
from netwright_compiler.gsc import Gsc, Level
from netwright_compiler.model import Attachment, Link, Model, Switch
from netwright_compiler.succession import successors
from netwright_controller.changes.artifacts.snapshot import Snapshot
from netwright_controller.changes.events import Drain

_ABOVE: dict[Level, tuple[str, ...]] = {"warm": ("live",), "drained": ("live", "warm")}


class Undrained(Frozen):
    """The values that drains replaced."""

    switches: tuple[Switch, ...] = ()
    links: tuple[Link, ...] = ()
    gscs: tuple[Gsc, ...] = ()
    attachments: tuple[Attachment, ...] = ()


def apply(
    model: Model, gscs: Mapping[str, Gsc], drains: Sequence[Drain]
) -> tuple[Model, dict[str, Gsc], Undrained]:
    """A drain never raises a state: a switch that the intent drains does not become warm."""
    whole = {drain.switch: drain.level for drain in drains if not drain.port}
    ends = {(drain.switch, drain.port): drain.level for drain in drains if drain.port}
    switches = {
        switch: replace(switch, state=level)
        for switch in (model.switches if whole else ())
        if (level := whole.get(switch.name)) and switch.state in _ABOVE[level]
    }
    links: dict[Link, Link] = {}
    ports: dict[tuple[str, Level], set[str]] = defaultdict(set)
    for link in model.links if ends else ():
        level = ends.get((link.a, link.a_port)) or ends.get((link.b, link.b_port))
        if level and link.state in _ABOVE[level]:
            links[link] = replace(link, state=level)
            ports[link.a, level].add(link.a_port)
            ports[link.b, level].add(link.b_port)

    drained: dict[str, Gsc] = {}
    cables: dict[Attachment, Attachment] = {}
    for cable in model.attachments if ends else ():
        level = ends.get((cable.switch, cable.port))
        if level and cable.state in _ABOVE[level] and cable.switch in gscs:
            cables[cable] = replace(cable, state=level)
            ports[cable.switch, level].add(cable.port)
            if cable.kind == "host" and level == "drained":
                drained[cable.switch] = _shut(drained.get(cable.switch, gscs[cable.switch]), cable.port)
    for (name, level), names in sorted(ports.items()):
        drained[name] = drain_ports(drained.get(name, gscs[name]), names, level)
    for switch in switches:
        drained[switch.name] = drain_switch(drained.get(switch.name, gscs[switch.name]), whole[switch.name])
    undrained = Undrained(
        tuple(sorted(switches, key=lambda switch: switch.name)),
        tuple(sorted(links, key=lambda link: (link.a, link.a_port))),
        tuple(gscs[name] for name in sorted(drained)),
        tuple(sorted(cables, key=lambda cable: (cable.switch, cable.port))),
    )
    return _with(model, switches.values(), links.values(), cables.values()), {**gscs, **drained}, undrained


def _shut(gsc: Gsc, name: str) -> Gsc:
    """A host chooses between its cables by itself, so only losing the link moves it."""
    return replace(gsc, ports=tuple(replace(p, enabled=False) if p.name == name else p for p in gsc.ports))


def remove(snapshot: Snapshot) -> tuple[Model, dict[str, Gsc]]:
    """The model and the GSCs as the compiler made them."""
    gscs = dict(snapshot.gscs.items())
    if not snapshot.roots.undrained:
        return snapshot.model, gscs
    was = msgspec.json.decode(snapshot.store.get(snapshot.roots.undrained), type=Undrained)
    model = _with(snapshot.model, was.switches, was.links, was.attachments)
    return model, gscs | {gsc.name: gsc for gsc in was.gscs}


def follow(drains: Sequence[Drain], old: Model, new: Model) -> tuple[Drain, ...]:
    """Maps drains to a later model, following renames and port moves. Those on removed parts are dropped."""
    if not drains:
        return ()
    now = successors(old, new)
    wanted = {(drain.switch, drain.port) for drain in drains if drain.port}
    cables = {
        (near, port): (now[near], now[far], ordinal)
        for near, port, far, ordinal in (_ends(old) if wanted else ())
        if (near, port) in wanted
    }
    ports: dict[tuple[str | None, str | None, int], str] = {
        (near, far, ordinal): port for near, port, far, ordinal in (_ends(new) if wanted else ())
    }
    attached = _follow_attachments(wanted, old, new, now) if wanted - cables.keys() else {}
    followed = []
    for drain in drains:
        name = now.get(drain.switch)
        cable = cables.get((drain.switch, drain.port))
        port = ports.get(cable) if cable else attached.get((drain.switch, drain.port))
        if name and (port or not drain.port):
            followed.append(Drain(name, drain.level, port or ""))
    return in_order(followed)


def _follow_attachments(
    ends: Collection[tuple[str, str]], old: Model, new: Model, now: Mapping[str, str | None]
) -> dict[tuple[str, str], str | None]:
    """The new port of each cable to a host or a peer. One that has been renamed is found on its old port."""
    ports = {(each.switch, each.peer, each.peer_port): each.port for each in new.attachments}
    earlier = {each.peer for each in old.attachments}
    renamed = {(each.switch, each.port): each.port for each in new.attachments if each.peer not in earlier}
    return {
        (each.switch, each.port): ports.get((name, each.peer, each.peer_port))
        or renamed.get((name, each.port))
        for each in old.attachments
        if (each.switch, each.port) in ends and (name := now.get(each.switch))
    }


def in_order(drains: Iterable[Drain]) -> tuple[Drain, ...]:
    return tuple(sorted(drains, key=lambda drain: (drain.switch, drain.port)))


def _ends(model: Model) -> Iterable[tuple[str, str, str, int]]:
    for link in model.links:
        yield link.a, link.a_port, link.b, link.ordinal
        yield link.b, link.b_port, link.a, link.ordinal


def _with(
    model: Model, switches: Iterable[Switch], links: Iterable[Link], cables: Iterable[Attachment]
) -> Model:
    if by_name := {switch.name: switch for switch in switches}:
        model = replace(model, switches=tuple(by_name.get(each.name, each) for each in model.switches))
    if by_end := {(link.a, link.a_port): link for link in links}:
        model = replace(model, links=tuple(by_end.get((each.a, each.a_port), each) for each in model.links))
    if by_port := {(cable.switch, cable.port): cable for cable in cables}:
        attachments = tuple(by_port.get((each.switch, each.port), each) for each in model.attachments)
        model = replace(model, attachments=attachments)
    return model
