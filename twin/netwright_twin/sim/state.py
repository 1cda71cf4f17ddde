"""What the simulated switches remember, in a SQLite file that several processes may share."""

import hashlib
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import msgspec

from netwright_compiler import gsc as gsc_codec
from netwright_compiler.base.errors import BadInput, NetwrightError
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.gsc import Gsc

_FORMAT = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS switches (name TEXT PRIMARY KEY, revision INTEGER NOT NULL, state BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS switches_by_revision ON switches (revision);
CREATE TABLE IF NOT EXISTS configs (digest TEXT PRIMARY KEY, files BLOB NOT NULL, gsc BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS clock (skipped REAL NOT NULL);
INSERT INTO clock SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM clock);
PRAGMA user_version = {_FORMAT};
"""


class Timer(Frozen):
    name: str
    deadline: float
    restores: str


class Lead(Frozen):
    """The cable that is in a port. With no `peer`, the port is empty."""

    port: str
    peer: str = ""  # a switch by the name that it was installed under, a host or an external router
    peer_port: str = ""
    speed: int = 0


class Chassis(Frozen):
    """One switch. Configs are named by digest, and ports as in the GSC."""

    name: str  # the one that it was installed under
    running: str
    startup: str
    aliases: tuple[str, ...] = ()  # what it has been renamed to since
    timer: Timer | None = None
    lease: int = 0
    powered: bool = True
    managed: bool = True  # False while its management network is cut
    rejects: int = 0  # how many more commits it will apply only in part
    unplugged: tuple[str, ...] = ()
    swapped: tuple[tuple[str, str], ...] = ()  # pairs of ports whose cables have changed places
    counters: tuple[tuple[str, int, int], ...] = ()  # port, errors, lossless drops
    plugged: tuple[str, ...] = ()  # native names of ports with a live cable that no intent knows
    drops_bfd: bool = False
    failed_sessions: tuple[str, ...] = ()  # neighbors' addresses, or ports
    leads: tuple[Lead, ...] = ()  # any other port has whatever cable its config calls for
    serial: str = ""  # that it was installed with; two switches may run the very same config


def digest_of(config: Mapping[str, str]) -> str:
    return hashlib.sha256(msgspec.json.encode(config, order="sorted")).hexdigest()


class FleetState:
    def __init__(self, path: Path | None) -> None:
        self._lock = threading.RLock()
        self._path = path
        with self._translating():
            self._db = sqlite3.connect(
                path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
            )
            found = self._db.execute("PRAGMA user_version").fetchone()[0]
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;")
            if not found:
                self._db.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} COMMIT;")
        if found > _FORMAT:
            raise BadInput("sim-state", f"{path} was written by a later Netwright", help="upgrade Netwright")
        self._forget()

    def _forget(self) -> None:
        """Drops what is held in memory, so that the next use reads the file from its start."""
        self.chassis: dict[str, Chassis] = {}
        self.names: dict[str, str] = {}  # any name of a switch, to the one that it was installed under
        self.timed: dict[str, float] = {}  # the deadline of each switch that has a timer
        self.first_deadline = float("inf")  # no timer fires before this
        self.changed: set[str] = set()  # since the fleet last worked out its routes
        self.skipped = 0.0
        self._revision = 0
        self._seen_version = -1
        self._gscs: dict[str, Gsc | None] = {}

    def close(self) -> None:
        self._db.close()

    def reading(self) -> AbstractContextManager[object]:
        if self._path:
            with self._lock, self._translating():
                self._catch_up()
        return self._lock

    @contextmanager
    def writing(self) -> Iterator[None]:
        """What was written stays written after an error: a switch that fails half-way has still changed."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            with self._translating():
                self._db.execute("BEGIN IMMEDIATE")
                try:
                    self._catch_up()
                    yield
                except sqlite3.Error:
                    self._roll_back()
                    raise
                finally:
                    self._commit()

    def _commit(self) -> None:
        try:
            self._db.commit()
        except sqlite3.Error:
            self._roll_back()
            raise

    def _roll_back(self) -> None:
        self._db.rollback()
        self._forget()
        self._catch_up()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            help = "if its disk is full or over quota, free some space; then repeat or resume the work"
            raise NetwrightError("sim-state", f"{self._path} cannot be used: {error}", help=help) from None
        except sqlite3.DatabaseError as error:
            help = "delete it to start with blank switches"
            raise BadInput("sim-state", f"{self._path}: {error}", help=help) from None

    def put(self, chassis: Chassis) -> None:
        self._revision += 1
        row = (chassis.name, self._revision, msgspec.msgpack.encode(chassis))
        self._db.execute("INSERT OR REPLACE INTO switches VALUES (?, ?, ?)", row)
        self._hold(chassis)

    def since(self, revision: int) -> tuple[int, list[Chassis]]:
        query = "SELECT name FROM switches WHERE revision > ? AND revision <= ?"
        rows = self._db.execute(query, (revision, self._revision))
        return self._revision, [self.chassis[name] for (name,) in rows]

    def skip(self, seconds: float) -> None:
        self.skipped += seconds
        self._db.execute("UPDATE clock SET skipped = ?", (self.skipped,))

    def learn(self, config: Mapping[str, str], gsc: Gsc, *, replace: bool = True) -> str:
        """Stores a config with the GSC that says how a switch behaves under it."""
        digest = digest_of(config)
        if replace or self.meaning(digest) is None:
            packed = (
                zlib.compress(data, 1) for data in (msgspec.msgpack.encode(config), gsc_codec.encode(gsc))
            )
            self._db.execute("INSERT OR REPLACE INTO configs VALUES (?, ?, ?)", (digest, *packed))
            self._gscs[digest] = gsc
        return digest

    def config(self, digest: str) -> dict[str, str]:
        (files,) = self._db.execute("SELECT files FROM configs WHERE digest = ?", (digest,)).fetchone()
        return msgspec.msgpack.decode(zlib.decompress(files), type=dict[str, str])

    def meaning(self, digest: str) -> Gsc | None:
        if self._gscs.get(digest) is None:
            row = self._db.execute("SELECT gsc FROM configs WHERE digest = ?", (digest,)).fetchone()
            self._gscs[digest] = gsc_codec.decode(zlib.decompress(row[0])) if row else None
        return self._gscs[digest]

    def _catch_up(self) -> None:
        (version,) = self._db.execute("PRAGMA data_version").fetchone()
        if version == self._seen_version:
            return
        self._seen_version = version
        query = "SELECT revision, state FROM switches WHERE revision > ? ORDER BY revision"
        for revision, state in self._db.execute(query, (self._revision,)).fetchall():
            self._revision = revision
            self._hold(msgspec.msgpack.decode(state, type=Chassis))
        (self.skipped,) = self._db.execute("SELECT skipped FROM clock").fetchone()

    def _hold(self, chassis: Chassis) -> None:
        old = self.chassis.get(chassis.name)
        self.chassis[chassis.name] = chassis
        for name in (chassis.name, *chassis.aliases):
            self.names[name] = chassis.name
        self.timed.pop(chassis.name, None)
        if chassis.timer:
            self.timed[chassis.name] = chassis.timer.deadline
            self.first_deadline = min(self.first_deadline, chassis.timer.deadline)
        if old is None or _forwarding(old) != _forwarding(chassis):
            self.changed.add(chassis.name)


def _forwarding(chassis: Chassis) -> tuple[object, ...]:
    cables = chassis.unplugged, chassis.swapped, chassis.leads
    return chassis.running, chassis.powered, cables, chassis.failed_sessions
