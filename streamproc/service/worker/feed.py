"""Turns the records of a feed into frames and rejects."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from aiokafka import ConsumerRecord

from streamproc.engine.erasures import Erasures
from streamproc.reading import EventReader, Reject
from streamproc.settings import Input
from streamproc.ties.gather import keyed
from streamproc.units import iso

# The keys of events that `replay` sent. They are clean already, whatever shape the feed has.
REPLAYED, REPLAYED_PSEUDONYMS = b"streamproc", b"streamproc:pseudonyms"
_CHUNK_BYTES = 2 << 20  # An event can give 4,950 contacts, so this bounds memory.
_QUOTED_BYTES = 1000


class Chunk(NamedTuple):
    contacts: pl.DataFrame  # key and second
    rejects: list[tuple[str, bytes]]  # The reason, and the message for `rejects`.
    filtered: int


class Feed:
    def __init__(self, options: Input, timezone: str | None, mapped_topic: str) -> None:
        """The settings that describe the feed's shape apply to ``mapped_topic`` only."""
        about_ids = Input(
            phone_region=options.phone_region,
            exclude=options.exclude,
            pseudonym_key=options.pseudonym_key,
        )
        self._mapped_topic, self._quote = mapped_topic, options.pseudonym_key is None
        self._mapped, self._plain = EventReader(options, timezone), EventReader(about_ids, timezone)
        self._by_key = {REPLAYED: self._plain, REPLAYED_PSEUDONYMS: EventReader(Input(), timezone)}

    def read(
        self, records: Sequence[ConsumerRecord], forgotten: Erasures, now: float
    ) -> Iterator[Chunk]:
        """Read records of one topic, a few megabytes at a time."""
        usual = self._mapped if records[0].topic == self._mapped_topic else self._plain
        marks = {record.key for record in records}
        readers = {self._by_key.get(key, usual) for key in marks}
        for reader in readers:
            own = (
                records
                if len(readers) == 1
                else [r for r in records if self._by_key.get(r.key, usual) is reader]
            )
            ends = np.cumsum([max(record.serialized_value_size, 0) for record in own])
            cuts = (np.flatnonzero(np.diff(ends // _CHUNK_BYTES)) + 1).tolist()
            for start, stop in zip([0, *cuts], [*cuts, len(own)], strict=True):
                chunk = own[start:stop]
                events = reader.read([record.value for record in chunk], now)
                rejects = [(r.reason, self._reject(chunk[r.index], r, now)) for r in events.rejects]
                yield Chunk(forgotten.drop_from(keyed(events.contacts)), rejects, events.filtered)

    def _reject(self, record: ConsumerRecord, reject: Reject, now: float) -> bytes:
        quoted = (record.value or b"")[:_QUOTED_BYTES].decode(errors="replace")
        return msgspec.json.encode(
            {
                "time": iso(now),
                "reason": reject.reason,
                "detail": reject.detail,
                "topic": record.topic,
                "partition": record.partition,
                "offset": record.offset,
                "event": quoted if self._quote else None,
            }
        )
