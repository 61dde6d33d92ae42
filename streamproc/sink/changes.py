"""From the messages of one step to the rows that they write and delete."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, MsgspecError, json

from streamproc.engine.messages import Messages
from streamproc.measures import TIE_TOPICS
from streamproc.reading.rows import MAX_ID_BYTES
from streamproc.sink import schema
from streamproc.sink.dialect import Field
from streamproc.sink.messages import Pulse, tie_message

TOPICS = *TIE_TOPICS, "pulse"

Pair = tuple[str, str]
_Id = Annotated[str, Meta(max_length=MAX_ID_BYTES)]
_KEY = json.Decoder(tuple[_Id, _Id]).decode
_PULSE = json.Decoder(Pulse).decode
_UNREADABLE = MsgspecError, UnicodeDecodeError


class Rows(NamedTuple):
    """Ties that have a new message on each of the same topics, as a list for each field."""

    topics: tuple[str, ...]
    fields: list[Field]
    columns: list[Sequence[Any]]


@dataclass
class Changes:
    """What some messages come to. Only the last message of a tie on a topic counts.

    Parameters
    ----------
    written
        A tie is in one of these at most, so its row is written once.
    deleted
        By topic, the ties with a tombstone.
    clock
        The latest day that a pulse gave.
    newest_contact
        The UTC day of the latest contact of the written ties.
    unreadable
        How many messages broke the topics' contract, and were left out.
    """

    written: list[Rows] = field(default_factory=list)
    deleted: dict[str, list[Pair]] = field(default_factory=dict)
    clock: date | None = None
    newest_contact: date | None = None
    unreadable: int = 0


def changes_of(messages: Iterable[Messages]) -> Changes:
    """Decode the messages of the `TOPICS`."""
    changes = Changes()
    latest: dict[str, dict[bytes | None, bytes | None]] = {topic: {} for topic in TIE_TOPICS}
    for topic, keys, values in messages:
        if topic == "pulse":
            _read_pulses(values, changes)
        else:
            latest[topic].update(zip(keys, values, strict=True))
    ties = {topic: _read_ties(topic, latest[topic], changes) for topic in TIE_TOPICS}
    if ties["layers"]:
        changes.newest_contact = max(tie.last for tie in ties["layers"].values()).date()

    topics_of: defaultdict[Pair, tuple[str, ...]] = defaultdict(tuple)
    for topic in TIE_TOPICS:
        for pair in ties[topic]:
            topics_of[pair] += (topic,)
    pairs_by_topics = defaultdict(list)
    for pair in sorted(topics_of):  # In the index's order, so that each page is visited once.
        pairs_by_topics[topics_of[pair]].append(pair)
    changes.written = [_rows(topics, pairs, ties) for topics, pairs in pairs_by_topics.items()]
    return changes


def later(first: date | None, second: date | None) -> date | None:
    """The later of the days that are known."""
    return max(filter(None, (first, second)), default=None)


def _read_pulses(values: Iterable[bytes | None], changes: Changes) -> None:
    for value in values:
        try:
            changes.clock = later(changes.clock, _PULSE(value or b"").clock)
        except _UNREADABLE:
            changes.unreadable += 1


@cache
def _decoder(topic: str) -> Callable[[bytes], Any]:
    return json.Decoder(tie_message(topic, schema.stored_columns(topic))).decode


def _read_ties(
    topic: str, latest: dict[bytes | None, bytes | None], changes: Changes
) -> dict[Pair, Any]:
    """The decoded message of each tie. Tombstones and unreadable messages go to ``changes``."""
    decode = _decoder(topic)
    ties = {}
    for key, value in latest.items():
        try:
            pair = _KEY(key or b"")
            if "\0" in pair[0] or "\0" in pair[1]:  # No id has one, and PostgreSQL refuses it.
                changes.unreadable += 1
            elif value is None:
                changes.deleted.setdefault(topic, []).append(pair)
            else:
                ties[pair] = decode(value)
        except _UNREADABLE:
            changes.unreadable += 1
    return ties


def _rows(topics: tuple[str, ...], pairs: list[Pair], ties: dict[str, dict[Pair, Any]]) -> Rows:
    rows = Rows(topics, [*schema.KEY], [*zip(*pairs, strict=True)])
    for topic in topics:
        messages = [ties[topic][pair] for pair in pairs]
        for stored in schema.topic_fields(topic):
            values = list(map(attrgetter(stored.name), messages))
            if stored.kind == "json":
                values = [None if value is None else json.encode(value) for value in values]
            rows.fields.append(stored)
            rows.columns.append(values)
    return rows
