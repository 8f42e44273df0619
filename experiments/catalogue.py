"""A SQLite copy of every run's record, for listing. The run folders are the truth, so it can be thrown away."""

import functools
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import msgspec

from .record import ACTIVE, RunRecord, decode_record, encode_record

T = TypeVar("T")

_VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, name TEXT, status TEXT, revision INTEGER, record BLOB);
CREATE INDEX IF NOT EXISTS by_revision ON runs (revision);
CREATE INDEX IF NOT EXISTS by_status ON runs (status);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_PUT = "REPLACE INTO runs VALUES (?, ?, ?, max(?, (SELECT coalesce(max(revision), 0) + 1 FROM runs)), ?)"
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_UNWRITABLE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")


@functools.cache
def _in_memory(_: Path) -> "tuple[sqlite3.Connection, threading.Lock]":
    """Stands in for a catalogue on a full disk, where SQLite cannot even read. Listing fills it from the folders."""
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.executescript(_SCHEMA)
    return db, threading.Lock()


class Catalogue:
    """Each call opens its own connection, so any thread may call, and a replaced file is noticed."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "catalogue.sqlite"

    def put(self, records: Iterable[RunRecord]) -> None:
        # Revisions start from the clock so that they keep rising when the file is rebuilt.
        rows = [(r.id, r.name, r.status, time.time_ns(), encode_record(r)) for r in records]
        self._use(lambda db: db.executemany(_PUT, rows))

    def remove(self, ids: Iterable[str]) -> None:
        rows = [(run_id,) for run_id in ids]
        self._use(lambda db: db.executemany("DELETE FROM runs WHERE id = ?", rows))

    def ids(self) -> set[str]:
        return self._use(lambda db: {row[0] for row in db.execute("SELECT id FROM runs")})

    def active(self) -> list[RunRecord]:
        return self._select("status IN (?, ?, ?)", ACTIVE)[1]

    def named(self, name: str) -> list[RunRecord]:
        return self._select("name = ?", (name,))[1]

    def since(self, revision: int) -> tuple[int, list[RunRecord]]:
        newest, records = self._select("revision > ?", (revision,))
        return max(newest, revision), records

    def _select(self, condition: str, values: tuple) -> tuple[int, list[RunRecord]]:
        def select(db: sqlite3.Connection) -> tuple[int, list[RunRecord]]:
            rows = db.execute(f"SELECT revision, record FROM runs WHERE {condition}", values).fetchall()
            return max((row[0] for row in rows), default=0), [decode_record(row[1]) for row in rows]

        return self._use(select)

    def _use(self, action: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return self._use_file(action)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(_UNWRITABLE):
                raise
        db, lock = _in_memory(self._path)
        with lock, db:
            return action(db)

    def _use_file(self, action: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return self._transact(action)
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            if not getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_DAMAGED):
                raise
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        return self._transact(action)

    def _transact(self, action: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self._path, timeout=30, isolation_level="IMMEDIATE")) as db:
            db.execute("PRAGMA synchronous = OFF")
            if db.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
                self._create(db)
            with db:
                return action(db)

    def _create(self, db: sqlite3.Connection) -> None:
        from .locks import file_lock

        # Switching to WAL fails at once, whatever the timeout, if another process is doing the same.
        with file_lock(self._path.with_suffix(".lock")):
            db.executescript(_SCHEMA)
