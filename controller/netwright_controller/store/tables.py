"""The tables as they are today. `migrations/` holds how a database gets there."""

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)
from sqlalchemy_utils import UUIDType  # type: ignore[import-untyped]

metadata = MetaData()
# SQLite numbers rows by itself only in a column of exactly this type.
_Position = BigInteger().with_variant(Integer(), "sqlite")


def _key(*names: str) -> list[Column[str]]:
    return [Column(name, Text, primary_key=True) for name in names]


def _text(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False) for name in names]


def _numbers(*names: str) -> list[Column[int]]:
    return [Column(name, BigInteger, nullable=False) for name in names]


def _on_switch() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["network", "switch"], ["switches.network", "switches.name"])


def _on_port(switch: str, port: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["network", switch, port], ["ports.network", "ports.switch", "ports.name"])


# The truth. The layout of `events` is the eventsourcing library's.
events = Table(
    "events",
    metadata,
    Column("id", _Position, primary_key=True, autoincrement=True),
    Column("originator_id", UUIDType(), nullable=False),
    Column("originator_version", _Position, nullable=False),
    Column("topic", Text, nullable=False),
    Column("state", LargeBinary, nullable=False),
    Index("events_aggregate_idx", "originator_id", "originator_version", unique=True),
)
artifacts = Table("artifacts", metadata, *_key("digest"), Column("data", LargeBinary, nullable=False))

# Projections.
event_index = Table(
    "event_index",
    metadata,
    Column("position", _Position, primary_key=True, autoincrement=False),
    *_text("network", "stream", "hash", "topic", "actor", "ticket"),
    *_numbers("version", "microseconds"),
    Column("change", BigInteger),
    Column("target", Text),
    Column("request", Text),
    ForeignKeyConstraint(["position"], ["events.id"]),
    Index("event_index_by_network", "network", "position"),
    Index("event_index_by_stream", "network", "stream", "version", unique=True),
    Index("event_index_by_topic", "network", "topic", "position"),
    Index("event_index_by_change", "network", "change", "position"),
    Index("event_index_by_request", "network", "request", "position"),
    Index("event_index_by_version", "version", "network", "stream"),
)
networks = Table("networks", metadata, *_key("network"), *_text("declared_name"))
pools = Table(
    "pools", metadata, *_key("network", "prefix"), ForeignKeyConstraint(["network"], ["networks.network"])
)
peerings = Table(
    "peerings", metadata, *_key("network", "peer"), ForeignKeyConstraint(["network"], ["networks.network"])
)
switches = Table(
    "switches",
    metadata,
    *_key("network", "name"),
    *_text("path", "block", "role", "platform", "hardware", "state"),
    *_numbers("asn"),
    ForeignKeyConstraint(["network"], ["networks.network"]),
)
ports = Table(
    "ports",
    metadata,
    *_key("network", "switch", "name"),
    *_text("kind", "peer", "peer_port", "addresses"),
    *_numbers("speed"),
    _on_switch(),
    sqlite_with_rowid=False,
)
links = Table(
    "links",
    metadata,
    *_key("network", "a", "a_port"),
    *_text("b", "b_port", "state"),
    *_numbers("speed"),
    _on_port("a", "a_port"),
    _on_port("b", "b_port"),
    Index("links_by_b", "network", "b", "b_port"),
    sqlite_with_rowid=False,
)
prefixes = Table(
    "prefixes", metadata, *_key("network", "switch", "prefix", "kind"), _on_switch(), sqlite_with_rowid=False
)
sessions = Table(
    "sessions",
    metadata,
    *_key("network", "switch", "port", "peer_address"),
    *_text("peer_group"),
    *_numbers("peer_asn"),
    _on_port("switch", "port"),
    sqlite_with_rowid=False,
)

MODEL = (networks, pools, peerings, switches, ports, links, prefixes, sessions)
"""Each after those that it refers to."""
