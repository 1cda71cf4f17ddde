"""The rows of the model's tables, and which of them a change alters. Reads only the parts that differ."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from netwright_compiler.gsc import Neighbor, Subinterface
from netwright_controller.changes.artifacts import model_parts
from netwright_controller.changes.events import Roots
from netwright_controller.store import trees
from netwright_controller.store.base import Artifacts

Row = tuple[str | int, ...]
"""Values in the order of the table's columns, which start with its key."""

KEY_WIDTH = {
    "networks": 1,
    "pools": 2,
    "peerings": 2,
    "switches": 2,
    "ports": 3,
    "links": 3,
    "prefixes": 4,
    "sessions": 4,
}


@dataclass
class TableDiff:
    inserted: list[Row] = field(default_factory=list)
    updated: list[Row] = field(default_factory=list)
    deleted: list[Row] = field(default_factory=list)  # keys

    def __len__(self) -> int:
        return len(self.inserted) + len(self.updated) + len(self.deleted)


RowDiff = dict[str, TableDiff]


class _Bgp(msgspec.Struct):
    neighbors: tuple[Neighbor, ...] = ()


class _Sessions(msgspec.Struct):
    """As much of a GSC as the tables hold."""

    name: str
    bgp: _Bgp | None = None
    subinterfaces: tuple[Subinterface, ...] = ()


_decode_sessions = msgspec.json.Decoder(_Sessions).decode


def diff_rows(artifacts: Artifacts, network: str, old: Roots, new: Roots) -> RowDiff:
    before: dict[str, list[Row]] = {table: [] for table in KEY_WIDTH}
    after: dict[str, list[Row]] = {table: [] for table in KEY_WIDTH}

    def gather(
        roots: tuple[str, str], rows_of: Callable[[str, str, bytes], Iterable[tuple[str, Row]]]
    ) -> None:
        for path, was, now in trees.loaded(artifacts, trees.diff(artifacts, *roots)):
            for rows, data in ((before, was), (after, now)):
                for table, row in rows_of(network, path, data) if data else ():
                    rows[table].append(row)

    gather((old.model, new.model), _model_rows)
    gather((old.gscs, new.gscs), _session_rows)
    return {table: _compare(before[table], after[table], width) for table, width in KEY_WIDTH.items()}


def _compare(before: list[Row], after: list[Row], width: int) -> TableDiff:
    if not before:
        return TableDiff(inserted=after)
    diff = TableDiff()
    old = {row[:width]: row for row in before}
    for row in after:
        was = old.pop(row[:width], None)
        if was is None:
            diff.inserted.append(row)
        elif was != row:
            diff.updated.append(row)
    diff.deleted = list(old)
    return diff


def _model_rows(network: str, path: str, data: bytes) -> Iterator[tuple[str, Row]]:
    if path == model_parts.REST:
        model = model_parts.decode_rest(data)
        yield "networks", (network, model.network)
        yield from (("pools", (network, pool)) for pool in dict.fromkeys(model.pools))
        yield from (("peerings", (network, peer)) for peer in dict.fromkeys(model.connected))
    if not model_parts.is_switch(path):
        return
    part = model_parts.decode_switch(data)
    s = part.switch
    yield "switches", (network, s.name, s.path, s.block, s.role, s.platform, s.hardware, s.state, s.asn)
    for link in part.links:
        a, b = (link.a, link.a_port), (link.b, link.b_port)
        yield "ports", (network, *a, "network", *b, " ".join(link.a_addresses), link.speed)
        yield "ports", (network, *b, "network", *a, " ".join(link.b_addresses), link.speed)
        yield "links", (network, *a, *b, link.state, link.speed)
    for cable in part.attachments:
        far = (cable.peer, cable.peer_port)
        yield "ports", (network, s.name, cable.port, cable.kind, *far, " ".join(cable.addresses), cable.speed)
    for prefix in dict.fromkeys(part.prefixes):
        yield "prefixes", (network, s.name, prefix.prefix, prefix.kind)


def _session_rows(network: str, path: str, data: bytes) -> Iterator[tuple[str, Row]]:
    switch = _decode_sessions(data)
    for each in switch.subinterfaces:  # a session may be on one
        yield "ports", (network, switch.name, each.name, "subinterface", "", "", " ".join(each.addresses), 0)
    for peer in switch.bgp.neighbors if switch.bgp else ():
        yield "sessions", (network, switch.name, peer.port, peer.address, peer.group, peer.asn)
