"""A ledger's store in one SQLite file, for the workers of one machine.

Every statement takes its rows as one JSON text and returns one. The driver gives up the interpreter's lock
at each row, and beside a busy event loop it can take milliseconds to get it back.
"""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from bidwright.errors import InputError
from bidwright.serve.ledger.backend import (
    FORMAT_VERSION,
    LOG_LENGTHS,
    TIMEOUT_S,
    Amount,
    Changes,
    Counter,
    StoreUnavailable,
)

_APPLICATION_ID = int.from_bytes(b"BidW")
_PRUNED_AT_ONCE = 500

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE records (key TEXT PRIMARY KEY, text TEXT NOT NULL, expires REAL) WITHOUT ROWID;
CREATE INDEX records_by_expiry ON records (expires) WHERE expires IS NOT NULL;
CREATE TABLE counters (book TEXT, name TEXT, amount NOT NULL, PRIMARY KEY (book, name)) WITHOUT ROWID;
CREATE TRIGGER forget_zero AFTER UPDATE ON counters WHEN new.amount = 0
    BEGIN DELETE FROM counters WHERE book = new.book AND name = new.name; END;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_FIRST, _SECOND, _THIRD = (f"json_extract(given.value, '$[{place}]')" for place in range(3))
_RECORDS = """SELECT json_group_object(records.key, text)
    FROM json_each(?) AS given CROSS JOIN records ON records.key = given.value"""
_COUNTERS = f"""SELECT json_group_array(json_array(given.key, amount))
    FROM json_each(?) AS given CROSS JOIN counters ON book = {_FIRST} AND name = {_SECOND}"""
_BOOK = "SELECT json_group_object(name, amount) FROM counters WHERE book = json_extract(?, '$')"
_ADD = f"""INSERT INTO counters SELECT {_FIRST}, {_SECOND}, {_THIRD} FROM json_each(?) AS given WHERE true
    ON CONFLICT (book, name) DO UPDATE SET amount = amount + excluded.amount"""
_WRITE = f"REPLACE INTO records SELECT {_FIRST}, {_SECOND}, ? + {_THIRD} FROM json_each(?) AS given"
_APPEND = f"""REPLACE INTO records SELECT name || ':' || amount, {_SECOND}, ? + {_THIRD}
    FROM json_each(?) AS given CROSS JOIN counters ON book = '{LOG_LENGTHS}' AND name = {_FIRST}"""
_DELETE = """DELETE FROM records WHERE key IN (
    SELECT value FROM json_each(?)
    UNION ALL SELECT * FROM (SELECT key FROM records WHERE expires < ? ORDER BY expires LIMIT ?))"""


class SqliteBackend:
    """A transaction holds the file's write lock, so its conditions cannot fail and need no check."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Workers start together, and SQLite does not wait its turn to change the journal mode.
            with _alone_in(path.parent):
                if not path.exists():
                    path.touch(mode=0o600)  # It holds the signing keys.
                self._connection = sqlite3.connect(
                    path, timeout=TIMEOUT_S, isolation_level=None, check_same_thread=False
                )
                self._prepare()
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot open the ledger {path}: {error}. Check the path and disk.") from error

    def records(self, keys: Sequence[str]) -> Mapping[str, str]:
        found: dict[str, str] = self._select(_RECORDS, keys) if keys else {}
        return found

    def counters(self, counters: Sequence[Counter]) -> list[Amount]:
        found = dict(self._select(_COUNTERS, counters)) if counters else {}
        return [found.get(place, 0) for place in range(len(counters))]

    def book(self, book: str) -> Mapping[str, Amount]:
        found: dict[str, Amount] = self._select(_BOOK, book)
        return found

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connected() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    def commit(self, changes: Changes) -> bool:
        execute, now = self._connection.execute, changes.now
        execute(_DELETE, (_json(changes.deleted), now, _PRUNED_AT_ONCE + 2 * len(changes.written)))
        added = [(*counter, amount) for counter, amount in changes.added.items() if amount]
        if added := added + [(LOG_LENGTHS, log, 1) for log in changes.appended]:
            execute(_ADD, (_json(added),))
        for statement, rows in ((_WRITE, changes.written), (_APPEND, changes.appended)):
            if rows:
                execute(statement, (now, _json([(key, *row) for key, row in rows.items()])))
        return True

    def close(self) -> None:
        with self._connected() as connection:
            connection.close()

    def _prepare(self) -> None:
        application, version, tables = self._connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise InputError(f"{self._path} is another program's database. Give the ledger its own file.")
        if tables and version != FORMAT_VERSION:
            raise InputError(
                f"The ledger {self._path} has format {version}, and this Bidwright reads format "
                f"{FORMAT_VERSION}. Use the version that wrote it."
            )
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            + ("" if tables else _SCHEMA)
        )

    def _select(self, statement: str, given: object) -> Any:
        with self._connected() as connection:
            return msgspec.json.decode(connection.execute(statement, (_json(given),)).fetchone()[0])

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection
            except sqlite3.Error as error:
                raise StoreUnavailable(f"The ledger {self._path} failed: {error}.") from error


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _json(given: object) -> str:
    return msgspec.json.encode(given).decode()
