"""A schema in PostgreSQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier

from streamproc.errors import StreamprocError
from streamproc.sink.dialect import Connection, DatabaseUnavailable, Field, Kind

_LONGEST_NAME = 63  # PostgreSQL cuts a longer one short, so two prefixes could share a schema.
# The binary form of `json` is its text, which is how `bytea` sends bytes.
_COPY_TYPES: dict[Kind, str] = {
    "text": "text",
    "integer": "int8",
    "real": "float8",
    "time": "timestamptz",
    "date": "date",
    "json": "bytea",
}


class PostgreSQL(Connection):
    """A connection to a server, on which names are looked up in one schema.

    Parameters
    ----------
    url
        As libpq takes it, without a password.
    password
        If None, libpq looks in its own places, such as ``~/.pgpass``.
    schema
        The schema, which is made if it is missing.
    patience
        Seconds to wait for the server to answer.
    """

    types: ClassVar[dict[Kind, str]] = {
        "text": 'text COLLATE "C"',  # Byte order is quick, and is the order of `a` and `b`.
        "integer": "bigint",
        "real": "double precision",
        "time": "timestamptz",
        "date": "date",
        "json": "json",
    }
    seconds = "date_part('epoch', {})"
    entries = "json_each_text({})"
    number = "CAST({} AS double precision)"
    least = "least({}, {})"
    table_options = "WITH (fillfactor = 70)"  # An update that fits in its page writes no index.

    def __init__(self, url: str, password: str | None, schema: str, patience: float) -> None:
        if len(schema) > _LONGEST_NAME:
            raise StreamprocError(
                f"--prefix names the schema, so it may have at most {_LONGEST_NAME} characters."
            )
        try:
            options = conninfo_to_dict(url)
        except psycopg.Error:  # Its message repeats the URL.
            raise StreamprocError(
                "--to is not a valid URL. Write postgresql://USER@HOST:PORT/DATABASE."
            ) from None
        settings: dict[str, Any] = {
            "connect_timeout": int(patience),
            "application_name": "streamproc sink",
            "password": password,
            **options,
            "client_encoding": "UTF8",
        }
        self._schema = schema
        self._is_staging = False
        with _failures():
            self._connection = psycopg.connect(autocommit=True, **settings)
            self._connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            self._connection.execute(SQL("SET search_path = {}").format(Identifier(schema)))

    @contextmanager
    def transaction(self, seconds: float) -> Iterator[None]:
        with _failures(), self._connection.transaction():
            # The second limit frees the locks of a sink that hangs or has lost its network.
            for limit in "statement_timeout", "idle_in_transaction_session_timeout":
                self.execute("SELECT set_config(?, ?, true)", [limit, str(int(seconds * 1000))])
            yield

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        cursor = self._connection.execute(sql.replace("?", "%s"), parameters or None, prepare=False)
        return cursor.fetchall() if cursor.description else []

    def execute_over(self, sql: str, fields: Sequence[Field], columns: list[Sequence[Any]]) -> None:
        """Copy the rows to a temporary table, and run the statement once."""
        if not self._is_staging:
            self.execute("CREATE TEMPORARY TABLE incoming (LIKE stored_ties)")
            self._is_staging = True
        names = ", ".join(f'"{field.name}"' for field in fields)
        with self._connection.cursor().copy(f"COPY incoming ({names}) FROM STDIN BINARY") as copy:
            copy.set_types([_COPY_TYPES[field.kind] for field in fields])
            for row in zip(*columns, strict=True):
                copy.write_row(row)
        self.execute(sql.format(rows=f"SELECT {names} FROM incoming"))
        self.execute("TRUNCATE incoming")

    def prepare(self) -> None:
        self.execute("SELECT pg_advisory_xact_lock(hashtext(?))", [f"streamproc {self._schema}"])
        # `IF NOT EXISTS` would need the right to make schemas, even where this one exists.
        if not self.execute("SELECT 1 FROM pg_namespace WHERE nspname = ?", [self._schema]):
            self._connection.execute(SQL("CREATE SCHEMA {}").format(Identifier(self._schema)))

    def column_names(self, table: str) -> list[str]:
        found = self.execute(
            "SELECT column_name FROM information_schema.columns "
            "WHERE table_schema = ? AND table_name = ?",
            [self._schema, table],
        )
        return [name for (name,) in found]

    def close(self) -> None:
        self._connection.close()


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # The other lines of a message can quote a row.
        cause = (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
        passing = (
            psycopg.OperationalError,
            psycopg.errors.IdleInTransactionSessionTimeout,
            psycopg.errors.ReadOnlySqlTransaction,  # A standby, in the middle of a failover.
        )
        kind = DatabaseUnavailable if isinstance(error, passing) else StreamprocError
        raise kind(f"PostgreSQL failed: {cause}.") from None
