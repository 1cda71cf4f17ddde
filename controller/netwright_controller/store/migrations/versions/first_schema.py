"""Events, artifacts and the model's tables."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKeyConstraint, Integer, LargeBinary, Text
from sqlalchemy_utils import UUIDType  # type: ignore[import-untyped]

revision = "1"
down_revision = None

# Ordered by bytes on both databases, whatever the server's locale, so that a prefix is a range.
_TEXT = Text().with_variant(Text(collation="C"), "postgresql")
_NETWORK = ["networks.network"]
_SWITCH = ["switches.network", "switches.name"]
_PORT = ["ports.network", "ports.switch", "ports.name"]


def _columns(key: str = "", text: str = "", numbers: str = "") -> list[Column[str] | Column[int]]:
    return [
        *(Column(name, _TEXT, primary_key=True) for name in key.split()),
        *(Column(name, _TEXT, nullable=False) for name in text.split()),
        *(Column(name, BigInteger, nullable=False) for name in numbers.split()),
    ]


def upgrade() -> None:
    _create_log()
    _create_model()


def _create_log() -> None:
    position = BigInteger().with_variant(Integer(), "sqlite")
    op.create_table(
        "events",
        Column("id", position, primary_key=True, autoincrement=True),
        Column("originator_id", UUIDType(), nullable=False),
        Column("originator_version", position, nullable=False),
        Column("topic", Text, nullable=False),
        Column("state", LargeBinary, nullable=False),
    )
    op.create_index("events_aggregate_idx", "events", ["originator_id", "originator_version"], unique=True)
    op.create_table("artifacts", *_columns("digest"), Column("data", LargeBinary, nullable=False))
    op.create_table(
        "event_index",
        Column("position", position, primary_key=True, autoincrement=False),
        *_columns(text="network stream hash topic actor ticket", numbers="version microseconds"),
        Column("change", BigInteger),
        Column("target", Text),
        Column("request", Text),
        ForeignKeyConstraint(["position"], ["events.id"]),
    )
    op.create_index("event_index_by_network", "event_index", ["network", "position"])
    op.create_index("event_index_by_stream", "event_index", ["network", "stream", "version"], unique=True)
    op.create_index("event_index_by_topic", "event_index", ["network", "topic", "position"])
    op.create_index("event_index_by_change", "event_index", ["network", "change", "position"])
    op.create_index("event_index_by_request", "event_index", ["network", "request", "position"])
    op.create_index("event_index_by_version", "event_index", ["version", "network", "stream"])


def _create_model() -> None:
    op.create_table("networks", *_columns("network", "declared_name"))
    op.create_table("pools", *_columns("network prefix"), ForeignKeyConstraint(["network"], _NETWORK))
    op.create_table("peerings", *_columns("network peer"), ForeignKeyConstraint(["network"], _NETWORK))
    op.create_table(
        "switches",
        *_columns("network name", "path block role platform hardware state", "asn"),
        ForeignKeyConstraint(["network"], _NETWORK),
    )
    op.create_table(
        "ports",
        *_columns("network switch name", "kind peer peer_port addresses", "speed"),
        ForeignKeyConstraint(["network", "switch"], _SWITCH),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "links",
        *_columns("network a a_port", "b b_port state", "speed"),
        ForeignKeyConstraint(["network", "a", "a_port"], _PORT),
        ForeignKeyConstraint(["network", "b", "b_port"], _PORT),
        sqlite_with_rowid=False,
    )
    op.create_index("links_by_b", "links", ["network", "b", "b_port"])
    op.create_table(
        "prefixes",
        *_columns("network switch prefix kind"),
        ForeignKeyConstraint(["network", "switch"], _SWITCH),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sessions",
        *_columns("network switch port peer_address", "peer_group", "peer_asn"),
        ForeignKeyConstraint(["network", "switch", "port"], _PORT),
        sqlite_with_rowid=False,
    )
