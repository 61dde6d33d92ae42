"""The messages of the public topics, as ``topics/`` describes them, and the way back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.engine.shard import Changes
from streamproc.measures import (
    EVERY_TOPIC,
    TIME,
    Column,
    all_columns,
    basis_topics,
    measures,
    topic_columns,
)
from streamproc.measures import TIE_TOPICS as TIE_TOPICS
from streamproc.ties.gather import pairs
from streamproc.ties.table import table_schema, with_every_column
from streamproc.units import ISO

Sink = Callable[[str, Sequence[bytes | None], Sequence[bytes | None]], None]

_AS_JSON = pl.all().struct.json_encode().cast(pl.Binary)


class Messages(NamedTuple):
    """For one topic, named without its prefix. A value of None deletes its key."""

    topic: str
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]


def one(topic: str, key: str | None, value: Any) -> Messages:
    """A single message, with its value as JSON."""
    return Messages(topic, [None if key is None else key.encode()], [msgspec.json.encode(value)])


def _as_text(times: pl.Series) -> pl.Series:
    """Times in the format `ISO`."""
    values = times.to_numpy()
    text = np.datetime_as_string(values, "s", "UTC").astype(object)
    text[np.isnat(values)] = None
    return pl.Series(times.name, text.tolist(), pl.String)


def _keys(table: pl.DataFrame) -> list[bytes]:
    ids = zip(table["a"].to_list(), table["b"].to_list(), strict=True)
    return list(map(msgspec.json.encode, ids))


def _fields(table: pl.DataFrame, basis: Basis) -> dict[str, pl.Series]:
    """By name, every field of the messages of a table of ties.

    It works on series, since a query costs Polars more than all the rest does for a small refit.
    """
    fields = with_every_column(table, basis.names).to_dict()
    for column in all_columns():
        if column.by_layer:
            by_layer = zip(basis.names, column.names(basis.names), strict=True)
            shares = pl.DataFrame([fields[name].alias(layer) for layer, name in by_layer])
            fields[column.field] = shares.to_struct(column.field)
        elif column.dtype == TIME and column.topics:
            fields[column.name] = _as_text(fields[column.name])
    fields["basis"] = pl.Series("basis", [basis.version]).new_from_index(0, len(table))
    return fields


def _topic_table(topic: str, fields: dict[str, pl.Series]) -> pl.DataFrame:
    """A row for each of a topic's messages."""
    return pl.DataFrame([fields[name] for name in _field_names(topic)])


@cache
def _field_names(topic: str) -> list[str]:
    declared = [column.field for column in topic_columns(topic)]
    return ["a", "b", *declared, *(["basis"] if topic in basis_topics() else [])]


def tie_messages(changes: Changes, basis: Basis) -> Iterator[Messages]:
    """For each topic that these changes touch, a message for each changed or deleted tie.

    Parameters
    ----------
    changes
        Its table may lack the columns that an earlier release did not have.
    basis
        The basis that the ties were fitted against.
    """
    keys = _keys(changes.ties) + (_keys(pairs(changes.gone)) if len(changes.gone) else [])
    fields = _fields(changes.ties, basis)
    topics = basis_topics() if changes.only_layers else TIE_TOPICS
    rows = pl.DataFrame([_topic_table(topic, fields).to_struct(topic) for topic in topics])
    for values in rows.select_seq(_AS_JSON):
        yield Messages(values.name, keys, values.to_list() + [None] * len(changes.gone))


def table_of(values: Mapping[str, Iterable[bytes]], basis: Basis) -> pl.DataFrame | None:
    """The table of ties from the latest values of the tie topics, or None if they disagree.

    Where a message is from an earlier release, the columns of each measure that has gained a
    field since then are null.

    Parameters
    ----------
    values
        By topic, the latest value of each tie that has not been deleted.
    basis
        The basis that all of them must have been fitted against.
    """
    tables = [_read_topic(topic, list(values[topic]), basis) for topic in TIE_TOPICS]
    shared = ["a", "b", *(column.name for column in all_columns() if column.topic == EVERY_TOPIC)]
    columns: dict[str, pl.Series] = {}
    for table in tables:
        if not table[shared].equals(tables[0][shared]):
            return None
        if "basis" in table.columns and (table["basis"] != basis.version).any():
            return None
        columns |= table.to_dict()
    return pl.DataFrame([columns[name] for name in table_schema(basis.names)])


def _read_topic(topic: str, values: list[bytes], basis: Basis) -> pl.DataFrame:
    """One topic's columns of the table of ties, in key order."""
    empty = _topic_table(topic, _fields(table_schema(basis.names).to_frame(), basis))
    table = pl.read_ndjson(b"\n".join(values), schema=empty.schema) if values else empty
    lines = pl.Series(values, dtype=pl.Binary)
    for measure in measures():
        columns = [column for column in measure.columns if topic in column.topics]
        is_current = pl.lit(True)
        for column in columns:
            if table[column.field].has_nulls():  # A field that is missing is read as null too.
                is_current &= lines.bin.contains(f'"{column.field}":'.encode())
        table = table.with_columns(
            pl.when(is_current).then(value)
            for column in columns
            for value in _from_field(column, basis.names)
        )
    return table.sort("a", "b")


def _from_field(column: Column, layers: tuple[str, ...]) -> list[pl.Expr]:
    """The table's columns from a message's field."""
    field = pl.col(column.field)
    if column.by_layer:
        names = column.names(layers)
        return [field.struct[n].alias(name) for n, name in enumerate(names)]
    if column.dtype == TIME:
        return [field.str.to_datetime(ISO, time_unit="ms", time_zone="UTC")]
    return [field]


def basis_messages(basis: Basis, **current: Any) -> list[Messages]:
    """A basis under its version, and then as the current one."""
    content = basis.to_json()
    return [one("basis", basis.version, content), one("basis", "current", content | current)]
