"""Turns the records of a feed into contacts and rejects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec
import numpy as np
from aiokafka import ConsumerRecord

from streamproc.reading import EventReader, Events, Reject
from streamproc.settings import Input
from streamproc.units import iso

# The keys of events that `replay` sent. They are clean already, whatever shape the feed has.
REPLAYED = b"streamproc"
REPLAYED_PSEUDONYMS = b"streamproc:pseudonyms"
_CHUNK_BYTES = 2 << 20  # An event can give 4,950 contacts, so this bounds memory.
_QUOTED_BYTES = 1000


class Feed:
    def __init__(self, options: Input, timezone: str | None, mapped_topic: str) -> None:
        """The settings that describe the feed's shape apply to ``mapped_topic`` only."""
        about_ids = Input(
            phone_region=options.phone_region,
            exclude=options.exclude,
            pseudonym_key=options.pseudonym_key,
        )
        self._mapped_topic = mapped_topic
        self._quotes_events = options.pseudonym_key is None
        self._needs_headers = options.schema_registry is not None
        self._mapped = EventReader(options, timezone)
        self._plain = EventReader(about_ids, timezone)
        # `replay` sorts the two ends of a contact, and states the direction apart from them.
        self._by_key = {
            REPLAYED: EventReader(about_ids, timezone, directed=False),
            REPLAYED_PSEUDONYMS: EventReader(Input(), timezone, directed=False),
        }

    def read(
        self, records: Sequence[ConsumerRecord], now: float
    ) -> Iterator[tuple[Sequence[ConsumerRecord], Events]]:
        """Read records of one topic, a few megabytes at a time. Each part keeps their order."""
        for reader, own in self._by_reader(records).items():
            ends = np.cumsum([max(record.serialized_value_size, 0) for record in own])
            cuts = (np.flatnonzero(np.diff(ends // _CHUNK_BYTES)) + 1).tolist()
            for start, stop in pairwise([0, *cuts, len(own)]):
                part = own[start:stop]
                headers = [record.headers for record in part] if self._needs_headers else None
                yield part, reader.read([record.value for record in part], now, headers)

    def _by_reader(
        self, records: Sequence[ConsumerRecord]
    ) -> dict[EventReader, Sequence[ConsumerRecord]]:
        usual = self._mapped if records[0].topic == self._mapped_topic else self._plain
        readers = {self._by_key.get(key, usual) for key in {record.key for record in records}}
        if len(readers) == 1:
            return {readers.pop(): records}
        grouped = defaultdict(list)
        for record in records:
            grouped[self._by_key.get(record.key, usual)].append(record)
        return dict(grouped)

    def reject_message(self, record: ConsumerRecord, reject: Reject, now: float) -> bytes:
        """The value for the topic `rejects`."""
        quoted = (record.value or b"")[:_QUOTED_BYTES].decode(errors="replace")
        return msgspec.json.encode(
            {
                "time": iso(now),
                "reason": reject.reason,
                "detail": reject.detail,
                "topic": record.topic,
                "partition": record.partition,
                "offset": record.offset,
                "event": quoted if self._quotes_events else None,
            }
        )
