"""The messages of the public topics, as ``topics/`` describes them, and the way back."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import polars as pl

from streamproc.basis import Basis
from streamproc.engine.shard import Changes
from streamproc.settings import Model
from streamproc.ties.gather import pairs
from streamproc.ties.table import DETAILS, describe, flat_columns, no_ties
from streamproc.units import ISO

TIE_TOPICS = "layers", "regularity", "multiplexity"

Sink = Callable[[str, Sequence[bytes | None], Sequence[bytes | None]], None]


class Messages(NamedTuple):
    """For one topic, named without its prefix. A value of None deletes its key."""

    topic: str
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]


def one(topic: str, key: str | None, value: Any) -> Messages:
    return Messages(topic, [None if key is None else key.encode()], [msgspec.json.encode(value)])


def json_rows(table: pl.DataFrame) -> list[bytes]:
    buffer = io.BytesIO()
    table.write_ndjson(buffer)
    return buffer.getvalue().split(b"\n")[:-1]


def _keys(table: pl.DataFrame) -> list[bytes]:
    return list(
        map(msgspec.json.encode, zip(table["a"].to_list(), table["b"].to_list(), strict=True))
    )


@lru_cache(maxsize=4)
def _fields(names: tuple[str, ...], version: str) -> dict[str, list[str | pl.Expr]]:
    def by_layer(column: str, field: str) -> pl.Expr:
        return pl.struct(pl.col(f"{column}_{name}").alias(name) for name in names).alias(field)

    tie, basis = ["a", "b", "contacts"], pl.lit(version).alias("basis")
    return {
        "layers": [
            *tie,
            "last",
            by_layer("share", "shares"),
            by_layer("weight", "weights"),
            "hours",
            "hour_contacts",
            basis,
        ],
        "regularity": [
            *tie,
            "first",
            "last",
            "active_days",
            "regularity",
            "period_minutes",
            "cycles",
            "periodicity",
            "peaks",
        ],
        "multiplexity": [
            *tie,
            "last",
            "layers",
            "entropy",
            "entropy_nnls",
            "focal_entropy",
            by_layer("nnls", "nnls"),
            basis,
        ],
    }


def _as_text(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col("first", "last").dt.to_string(ISO))


def tie_messages(changes: Changes, basis: Basis) -> Iterator[Messages]:
    table = _as_text(changes.ties)
    keys = _keys(table) + _keys(pairs(changes.gone))
    for topic, fields in _fields(basis.names, basis.version).items():
        if topic != "regularity" or not changes.only_layers:
            values: list[bytes | None] = [*json_rows(table.select(fields))]
            yield Messages(topic, keys, values + [None] * len(changes.gone))


def table_of(values: Mapping[str, Iterable[bytes]], basis: Basis) -> pl.DataFrame | None:
    """The table of ties from the latest values of the three topics, or None if they disagree."""
    empty = _as_text(describe(no_ties(Model()), Model(), basis))
    tables = {}
    for topic, fields in _fields(basis.names, basis.version).items():
        lines, shape = b"\n".join(values[topic]), empty.select(fields)
        tables[topic] = (pl.read_ndjson(lines, schema=shape.schema) if lines else shape).sort(
            "a", "b"
        )
    layers, regularity, multiplexity = tables.values()
    shared = ["a", "b", "contacts", "last"]
    if not (
        layers[shared].equals(regularity[shared])
        and layers[shared].equals(multiplexity[shared])
        and (pl.concat([layers["basis"], multiplexity["basis"]]) == basis.version).all()
    ):
        return None
    columns = {**layers.to_dict(), **regularity.to_dict(), **multiplexity.to_dict()}
    for column, field in ("share", "shares"), ("weight", "weights"), ("nnls", "nnls"):
        columns |= {f"{column}_{layer.name}": layer for layer in columns[field].struct.unnest()}
    table = pl.DataFrame({name: columns[name] for name in flat_columns(basis.names) + DETAILS})
    return table.with_columns(
        pl.col("first", "last").str.to_datetime(ISO, time_unit="ms", time_zone="UTC")
    )


def basis_messages(basis: Basis, **current: Any) -> list[Messages]:
    """A basis under its version, and then as the current one."""
    content = basis.to_json()
    return [one("basis", basis.version, content), one("basis", "current", content | current)]
