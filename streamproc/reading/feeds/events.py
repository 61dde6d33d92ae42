"""Contacts from the events of a feed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Ints
from streamproc.reading.feeds.framing import FramedReader, Headers
from streamproc.reading.files.typed import as_polars, memory_table
from streamproc.reading.records import RecordReader
from streamproc.reading.rows import RowOutcome, Rows
from streamproc.reading.rules import Rules, contacts_schema
from streamproc.reading.values.directions import Direction
from streamproc.reading.values.times import SMALLEST_UNIX
from streamproc.settings import Input
from streamproc.units import ISO

_WHY = {one.value: (one.reason, one.detail) for one in RowOutcome if one > RowOutcome.FILTERED}
_NOT_JSON = "It is not a JSON object. For Avro, Protobuf or JSON Schema, give --schema-registry."
_DAMAGED = "It is neither a JSON object nor a whole record of a schema in the registry."


class Reject(NamedTuple):
    """An event that gave no contact. The detail is a sentence, and never holds an id."""

    index: int  # type: ignore[assignment]
    reason: str
    detail: str


@dataclass(frozen=True)
class Events:
    """What a batch of events gave."""

    contacts: pl.DataFrame
    indexes: Ints  # For each contact, the place in the batch of the event that gave it.
    rejects: list[Reject]
    filtered: int


class EventReader:
    """Reads batches of events. What an event gives does not depend on the others.

    Parameters
    ----------
    options
        The input settings.
    timezone
        Where the people live.
    directed
        False if the order of source and target means nothing, unless an event states a direction.

    Examples
    --------
    >>> reader = EventReader(Input(source="call.from"), "UTC")
    >>> event = b'{"call": {"from": "bo"}, "to": "ann", "time": 1704708000}'
    >>> events = reader.read([event, b"?"], now=2e9)
    >>> events.contacts.rows(), events.rejects[0].reason
    ([('ann', 'bo', 1704708000, 2)], 'malformed')
    """

    def __init__(self, options: Input, timezone: str | None, *, directed: bool = True) -> None:
        self._options = options
        self._records = RecordReader(options)
        self._rules = Rules(options, timezone, directed)
        self._framed = FramedReader(options, self._records) if options.schema_registry else None

    def read(
        self,
        values: Sequence[bytes | None],
        now: float,
        headers: Sequence[Headers] | None = None,
    ) -> Events:
        """Read the values of Kafka messages.

        Parameters
        ----------
        values
            JSON, or with `schema_registry` also records in Confluent's framing.
        now
            The Unix time by which an event is in the future.
        headers
            Each message's headers, one of which may hold its schema's id.

        Raises
        ------
        RegistryUnavailable
            If a schema cannot be had. Nothing is counted, so the batch can be read again.
        """
        if self._framed:
            events = self._apply(self._framed.read(values, headers), now)
        else:
            events = self._apply([self._records.from_json(values, np.arange(len(values)))], now)
        for place, reject in enumerate(events.rejects):
            value = values[reject.index]
            if reject.reason == "malformed" and value and not value.startswith(b"{"):
                detail = _DAMAGED if self._framed else _NOT_JSON
                events.rejects[place] = reject._replace(detail=detail)
        return events

    def read_records(self, records: Any, now: float) -> Events:
        """Read dicts, or the rows of a Polars or pandas table, as of the Unix time `now`."""
        table = as_polars(records)
        if table is None:
            records = list(records)
            return self._apply([self._records.from_records(records, np.arange(len(records)))], now)
        return self._apply(list(memory_table(table, self._options, first_line=0).read()), now)

    def _apply(self, runs: list[Rows], now: float) -> Events:
        tables = []
        indexes = [np.zeros(0, np.int64)]
        rejects = []
        filtered = 0
        for rows in filter(len, runs):
            for table in self._rules.contacts(rows, self._rules.choose(rows, now)):
                indexes.append(table.drop_in_place("line").to_numpy())
                tables.append(table)
            filtered += int((rows.outcomes == RowOutcome.FILTERED).sum())
            rejected = rows.outcomes > RowOutcome.FILTERED
            pairs = zip(
                rows.lines[rejected].tolist(), rows.outcomes[rejected].tolist(), strict=True
            )
            rejects += [Reject(index, *_WHY[outcome]) for index, outcome in pairs]
        if len(tables) != 1:
            schema = contacts_schema(name for table in tables for name in table.columns)
            tables = [pl.concat([schema.to_frame(), *tables], how="diagonal")]
        return Events(tables[0], np.concatenate(indexes), sorted(rejects), filtered)


def as_events(contacts: pl.DataFrame) -> list[bytes]:
    """One event for each contact, which a reader with default options turns back into it.

    Parameters
    ----------
    contacts
        A table with `a`, `b` and `second`, and any of `direction`, `duration` and `offset`.

    Examples
    --------
    >>> as_events(pl.DataFrame({"a": ["ann"], "b": ["bo"], "second": [1704708000]}))
    [b'{"source":"ann","target":"bo","time":1704708000,"contact_direction":0}']
    """
    second = pl.col("second")
    written = pl.from_epoch(second).dt.to_string(ISO)
    stated = {"contact_direction": pl.lit(Direction.UNKNOWN.value)}
    for name in ("direction", "duration", "offset"):
        if name in contacts.columns:
            stated[f"contact_{name}"] = pl.col(name)

    def event(time: pl.Expr) -> pl.Expr:
        members = {"source": pl.col("a"), "target": pl.col("b"), "time": time} | stated
        return pl.struct(value.alias(name) for name, value in members.items()).struct.json_encode()

    events = event(second)
    if (contacts["second"] < SMALLEST_UNIX).any():
        events = pl.when(second < SMALLEST_UNIX).then(event(written)).otherwise(events)
    return contacts.select(events.cast(pl.Binary)).to_series().to_list()
