"""An SQLite file. Other processes may read it while the sink writes."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from streamproc.errors import StreamprocError
from streamproc.sink.dialect import Connection, DatabaseUnavailable, Field, Kind

_OLDEST = 3, 38  # The first with `->>` and `unixepoch`.
_CACHE_KILOBYTES = 256_000
_MAY_PASS = "SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PROTOCOL"


class SQLite(Connection):
    """A connection to a file. A missing file is made, private to its owner.

    Parameters
    ----------
    path
        The file. SQLite keeps two more beside it, with the same permissions.
    patience
        Seconds to wait for a lock while it is opened.
    """

    types: ClassVar[dict[Kind, str]] = {
        "text": "TEXT",
        "integer": "INTEGER",
        "real": "REAL",
        "time": "TEXT",
        "date": "TEXT",
        "json": "TEXT",
    }
    seconds = "unixepoch({})"
    entries = "json_each({})"
    number = "CAST({} AS REAL)"
    least = "min({}, {})"

    def __init__(self, path: Path, patience: float) -> None:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise StreamprocError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and a file needs 3.38 or later. "
                "Use a newer Python, or PostgreSQL."
            )
        self._path = path
        if not path.exists():  # Closing a file would drop the locks that this process has on it.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with self._failures():
            self._connection = sqlite3.connect(
                path.absolute(), patience, isolation_level=None, check_same_thread=False
            )
            # A power cut may undo the last commits, and their offsets with them.
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                f"PRAGMA cache_size = -{_CACHE_KILOBYTES}"
            )

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith(_MAY_PASS):
                raise DatabaseUnavailable(f"Cannot write to {self._path}: {error}.") from None
            raise StreamprocError(
                f"Cannot use {self._path}: {error}. Give a new file, or one that a sink has made."
            ) from None

    @contextmanager
    def transaction(self, seconds: float) -> Iterator[None]:
        with self._failures(), self._connection:
            self._wait_for_locks(seconds)
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _wait_for_locks(self, seconds: float) -> None:
        self._connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, msgspec.to_builtins(parameters)).fetchall()

    def execute_over(self, sql: str, fields: Sequence[Field], columns: list[Sequence[Any]]) -> None:
        marks = ", ".join("CAST(? AS TEXT)" if field.kind == "json" else "?" for field in fields)
        columns = [
            msgspec.to_builtins(values) if field.kind in ("time", "date") else values
            for field, values in zip(fields, columns, strict=True)
        ]
        rows = zip(*columns, strict=True)
        self._connection.executemany(sql.format(rows=f"VALUES ({marks})"), rows)

    def prepare(self) -> None:
        """Nothing to do, since a file has one writer at a time."""

    def column_names(self, table: str) -> list[str]:
        return [name for (name,) in self.execute("SELECT name FROM pragma_table_info(?)", [table])]

    def scrub(self) -> None:
        """Empty the write-ahead log, unless a reader still needs it."""
        with self._failures():
            self._wait_for_locks(0.1)
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        self._connection.close()
