"""Contacts from the events of a feed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Ints
from streamproc.reading.files.typed import as_frame, frame_table
from streamproc.reading.records import RecordReader
from streamproc.reading.rows import RowOutcome, Rows
from streamproc.reading.rules import CONTACTS, Rules
from streamproc.reading.values.times import SMALLEST_UNIX
from streamproc.settings import Input
from streamproc.units import ISO

_WHY = {
    outcome.value: (outcome.reason, outcome.detail)
    for outcome in RowOutcome
    if outcome > RowOutcome.FILTERED
}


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

    >>> reader = EventReader(Input(source="call.from"), "UTC")
    >>> event = b'{"call": {"from": "bo"}, "to": "ann", "time": 1704708000}'
    >>> events = reader.read([event, b"?"], now=2e9)
    >>> events.contacts.rows(), events.rejects[0].reason
    ([('ann', 'bo', 1704708000)], 'malformed')
    """

    def __init__(self, options: Input, timezone: str | None) -> None:
        self._options = options
        self._records = RecordReader(options)
        self._rules = Rules(options, timezone)

    def read(
        self,
        values: Sequence[bytes | None],
        now: float,
        headers: Sequence[Sequence[tuple[str, bytes]]] | None = None,
    ) -> Events:
        """Read the JSON values of Kafka messages."""
        return self._apply([self._records.from_json(values, np.arange(len(values)))], now)

    def read_records(self, records: Any, now: float) -> Events:
        """Read dicts, or the rows of a Polars or pandas frame."""
        frame = as_frame(records)
        if frame is None:
            records = list(records)
            return self._apply([self._records.from_records(records, np.arange(len(records)))], now)
        table = frame_table(frame, self._options, first_line=0)
        return self._apply(list(table.read()), now)

    def _apply(self, runs: list[Rows], now: float) -> Events:
        frames, rejects, filtered = [], [], 0
        indexes = [np.zeros(0, np.int64)]
        for rows in filter(len, runs):
            seconds, _ = self._rules.choose(rows, now)
            for frame in self._rules.contacts(rows, seconds):
                indexes.append(frame.drop_in_place("line").to_numpy())
                frames.append(frame)
            filtered += int((rows.outcomes == RowOutcome.FILTERED).sum())
            rejected = rows.outcomes > RowOutcome.FILTERED
            pairs = zip(
                rows.lines[rejected].tolist(), rows.outcomes[rejected].tolist(), strict=True
            )
            rejects += [Reject(index, *_WHY[outcome]) for index, outcome in pairs]
        contacts = pl.concat(frames) if frames else CONTACTS.to_frame()
        return Events(contacts, np.concatenate(indexes), rejects, filtered)


def as_events(contacts: pl.DataFrame) -> list[bytes]:
    """Events that a reader with default options turns back into the same contacts.

    >>> as_events(pl.DataFrame({"a": ["ann"], "b": ["bo"], "second": [1704708000]}))
    [b'{"source":"ann","target":"bo","time":1704708000}']
    """
    second = pl.col("second")
    written = pl.from_epoch(second).dt.to_string(ISO)

    def event(time: pl.Expr) -> pl.Expr:
        return pl.struct(source="a", target="b", time=time).struct.json_encode()

    events = event(second)
    if (contacts["second"] < SMALLEST_UNIX).any():
        events = pl.when(second < SMALLEST_UNIX).then(event(written)).otherwise(events)
    return contacts.select(events.cast(pl.Binary)).to_series().to_list()
