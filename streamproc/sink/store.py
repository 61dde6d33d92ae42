"""Writes to the database. Every transaction takes these steps:

1. Lock the one row of ``sink``, and check that this sink is still the writer named there.
2. Write and delete ties.
3. Store the offsets in that row, and commit.

So the offsets always describe the rows, and a sink that another has replaced writes nothing.
"""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta

from msgspec import Struct, json, structs

from streamproc.errors import StreamprocError
from streamproc.sink import schema
from streamproc.sink.changes import Changes, Pair, Rows, later
from streamproc.sink.dialect import Connection, Field
from streamproc.sink.schema import KEY, READ_IN
from streamproc.sink.subscriber import Bookmark, Step
from streamproc.units import HOUR

SCAN_SECONDS = HOUR  # The deadline of a statement that reads every tie.


class Replaced(StreamprocError):
    """Another sink has become the writer."""


class State(Struct):
    """What a sink needs to carry on.

    Parameters
    ----------
    prefix
        The deployment that the database follows.
    bookmark
        How far the topics have been read, or None if they must be read from the beginning.
    reading
        How often they have been read from the beginning. Each message is stored with this number.
    swept
        The last reading that reached the ends, after which the ties that it had not seen went.
    clock, newest_contact
        As in `Changes`, over this reading.
    unreadable
        The messages of this reading that were left out.
    """

    prefix: str
    bookmark: Bookmark | None = None
    reading: int = 0
    swept: int = 0
    clock: date | None = None
    newest_contact: date | None = None
    unreadable: int = 0

    def after(self, step: Step, changes: Changes) -> "State":
        """The state once this step is stored."""
        state = self
        if step.starts_again:
            state = State(self.prefix, reading=self.reading + 1, swept=self.swept)
        return structs.replace(
            state,
            bookmark=step.bookmark,
            swept=state.swept if step.unread else state.reading,
            clock=later(state.clock, changes.clock),
            newest_contact=later(state.newest_contact, changes.newest_contact),
            unreadable=state.unreadable + changes.unreadable,
        )

    @property
    def has_leftovers(self) -> bool:
        """Whether there may be ties that only an earlier reading has seen."""
        return self.reading > max(1, self.swept)

    @property
    def result_date(self) -> datetime | None:
        """The feed's date, as `ties.window.result_date` defines it."""
        day = self.clock or self.newest_contact
        return datetime.combine(day, time(), UTC) + timedelta(days=1) if day else None


class Store:
    """One sink's hold on a database. Its methods block.

    Parameters
    ----------
    connection
        The open database.
    prefix
        The deployment's prefix.
    patience
        The seconds that a statement may take, unless it reads every tie.
    """

    def __init__(self, connection: Connection, prefix: str, patience: float) -> None:
        self.state = State(prefix)
        self._db = connection
        self._patience = patience
        self._writer = uuid.uuid4().hex

    def take_over(self) -> None:
        """Become the only writer, load the state, and make or upgrade the tables and views."""
        definitions = repr((schema.tables(), schema.views(self._db))).encode()
        digest = hashlib.sha256(definitions).hexdigest()[:16]
        with self._db.transaction(self._patience):
            self._db.prepare()
            if not self._db.column_names("sink"):
                self._create()
            ((stored_digest, text),) = self._db.execute(
                "UPDATE sink SET writer = ? RETURNING definitions, state", [self._writer]
            )
            state = json.decode(text, type=State)
            if state.prefix != self.state.prefix:
                raise StreamprocError(
                    f"This database follows --prefix {state.prefix}. Give that, or another file."
                )
            if stored_digest != digest:
                state.bookmark = None  # What was read before may have had the new columns.
                self._add_columns()
                self._define_views(replace=stored_digest is not None)
                self._db.execute(
                    "UPDATE sink SET definitions = ?, state = ?", [digest, _text(state)]
                )
        self.state = state

    def _declare(self, field: Field) -> str:
        return f'"{field.name}" {self._db.types[field.kind]}'

    def _create(self) -> None:
        sink = ", ".join(map(self._declare, schema.SINK))
        key = ", ".join(f"{self._declare(field)} NOT NULL" for field in KEY)
        self._db.execute(f"CREATE TABLE sink ({sink})")
        self._db.execute("INSERT INTO sink (state) VALUES (?)", [_text(self.state)])
        self._db.execute(
            f"CREATE TABLE stored_ties ({key}, PRIMARY KEY (a, b)) {self._db.table_options}"
        )
        self._db.execute("CREATE INDEX stored_ties_by_b ON stored_ties (b)")

    def _add_columns(self) -> None:
        for table, fields in schema.tables().items():
            present = self._db.column_names(table)
            for field in fields:
                if field.name not in present:
                    self._db.execute(f"ALTER TABLE {table} ADD COLUMN {self._declare(field)}")

    def _define_views(self, replace: bool) -> None:
        views = schema.views(self._db)
        if replace:
            for name in reversed(views):
                self._db.execute(f"DROP VIEW IF EXISTS {name}")
        for name, query in views.items():
            self._db.execute(f"CREATE VIEW {name} AS {query}")

    @contextmanager
    def _as_writer(self, seconds: float) -> Iterator[None]:
        with self._db.transaction(seconds):
            locking = "UPDATE sink SET writer = writer WHERE writer = ? RETURNING 1"
            if not self._db.execute(locking, [self._writer]):
                raise Replaced("Another sink has taken over this database.")
            yield

    def seconds_for(self, step: Step) -> float:
        """The deadline for storing this step."""
        return SCAN_SECONDS if self._needs_sweep(step) else self._patience

    def _needs_sweep(self, step: Step) -> bool:
        return not step.unread and self.state.has_leftovers

    def write(self, step: Step, changes: Changes) -> None:
        """Store a step's changes together with its offsets."""
        state = self.state.after(step, changes)
        sweep = self._needs_sweep(step)
        # Until a new reading reaches the ends, most ties keep their values, so the date stays too.
        result_date = None if state.has_leftovers else state.result_date
        caught_up_at = (
            None if step.unread else datetime.fromtimestamp(step.bookmark.complete_at, UTC)
        )
        # A tie is deleted when no topic has a message for it in this reading.
        unseen = " AND ".join(
            f"coalesce({field.name}, 0) <> {state.reading}" for field in READ_IN.values()
        )
        with self._as_writer(self.seconds_for(step)):
            for rows in changes.written:
                self._upsert(rows, state.reading)
            for topic, pairs in changes.deleted.items():
                self._for_pairs(f"UPDATE stored_ties SET {READ_IN[topic].name} = NULL WHERE", pairs)
            if changes.deleted:
                pairs = list(set().union(*changes.deleted.values()))
                self._for_pairs(f"DELETE FROM stored_ties WHERE {unseen} AND", pairs)
            if sweep:
                self._db.execute(f"DELETE FROM stored_ties WHERE {unseen}")
            self._db.execute(
                "UPDATE sink SET date = coalesce(?, date), unread = ?, unreadable = ?, state = ?, "
                "caught_up_at = coalesce(?, caught_up_at)",
                [result_date, step.unread, state.unreadable, _text(state), caught_up_at],
            )
        self.state = state
        if not step.unread:
            self._db.scrub()

    def _upsert(self, rows: Rows, reading: int) -> None:
        fields = rows.fields + [READ_IN[topic] for topic in rows.topics]
        columns = rows.columns + [[reading] * len(rows.columns[0])] * len(rows.topics)
        names = [f'"{field.name}"' for field in fields]
        updates = ", ".join(f"{name} = excluded.{name}" for name in names[len(KEY) :])
        self._db.execute_over(
            f"INSERT INTO stored_ties ({', '.join(names)}) {{rows}} "
            f"ON CONFLICT (a, b) DO UPDATE SET {updates}",
            fields,
            columns,
        )

    def _for_pairs(self, statement: str, pairs: list[Pair]) -> None:
        self._db.execute_over(f"{statement} (a, b) IN ({{rows}})", KEY, [*zip(*pairs, strict=True)])

    def count_incomplete(self) -> int:
        """How many ties lack a message on one of the topics."""
        lacking = " OR ".join(
            f"coalesce({field.name}, 0) <> {self.state.reading}" for field in READ_IN.values()
        )
        with self._as_writer(SCAN_SECONDS):
            return int(self._db.execute(f"SELECT count(*) FROM stored_ties WHERE {lacking}")[0][0])

    def last_write(self) -> object:
        """A value that changes whenever any sink writes."""
        with self._db.transaction(self._patience):
            return self._db.execute("SELECT writer, state FROM sink")


def _text(state: State) -> str:
    return json.encode(state).decode()
