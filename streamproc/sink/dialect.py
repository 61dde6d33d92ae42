"""What the sink needs of a database. All else is SQL that both databases understand."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Literal, NamedTuple

from streamproc.errors import StreamprocError

Kind = Literal["text", "integer", "real", "time", "date", "json"]


class Field(NamedTuple):
    """A column of a table."""

    name: str
    kind: Kind


class DatabaseUnavailable(StreamprocError):
    """A failure that may pass: the server is away, the disk is full, or a lock is held."""


class Connection(ABC):
    """An open database. One thread at a time may use it."""

    types: ClassVar[dict[Kind, str]]
    # Templates for the expressions that differ.
    seconds: ClassVar[str]  # The Unix second of a time or a date.
    entries: ClassVar[str]  # A JSON object as rows of `key` and `value`.
    number: ClassVar[str]  # Such a `value`, or the result of `->>`, as a number.
    least: ClassVar[str]  # The smaller of two values that are not null.
    table_options: ClassVar[str] = ""

    @abstractmethod
    def transaction(self, seconds: float) -> AbstractContextManager[None]:
        """Commit all that is done inside, or none of it.

        It raises the database's failures as `StreamprocError`, without any value from a row.

        Parameters
        ----------
        seconds
            The longest that a statement may take or wait for a lock.
        """

    @abstractmethod
    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """Run a statement with a ``?`` for each parameter, and return its rows."""

    @abstractmethod
    def execute_over(self, sql: str, fields: Sequence[Field], columns: list[Sequence[Any]]) -> None:
        """Run a statement over many rows of values.

        Parameters
        ----------
        sql
            It has ``{rows}`` in the place of a query that gives the rows.
        fields
            The rows' columns, which are among those of ``stored_ties``.
        columns
            The values of each of the fields. JSON is given as bytes.
        """

    @abstractmethod
    def prepare(self) -> None:
        """Begin a transaction that may make or change tables. No other such one runs beside it."""

    @abstractmethod
    def column_names(self, table: str) -> list[str]:
        """The columns of a table, or nothing if there is no such table."""

    def scrub(self) -> None:  # noqa: B027
        """Between transactions, overwrite the copies of deleted rows, where that is possible."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection."""
