"""The table of ties: one row a tie, with the ids and the columns that the measures declare."""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.basis import Basis
from streamproc.maths.contacts import Contacts
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import offsets_of
from streamproc.measures import Inputs, dated_measures, measures, structs
from streamproc.settings import Model
from streamproc.ties.gather import pairs
from streamproc.ties.stored import Ties

_COLUMNS = [column for measure in measures() for column in measure.columns]
# The list columns. They come last in the table, and ties.parquet leaves them out.
DETAILS = [column.name for column in _COLUMNS if column.is_list]


@lru_cache(maxsize=4)
def table_schema(layers: tuple[str, ...]) -> pl.Schema:
    """The columns that `describe` gives, for layers of these names. Do not change the result."""
    columns = sorted(_COLUMNS, key=lambda column: column.is_list)
    declared = {name: column.dtype for column in columns for name in column.names(layers)}
    return pl.Schema({"a": pl.String, "b": pl.String} | declared)


def flat_columns(layers: tuple[str, ...]) -> list[str]:
    """The columns of `table_schema` that are not lists."""
    return [name for name in table_schema(layers) if name not in DETAILS]


def describe(ties: Ties, model: Model, basis: Basis) -> pl.DataFrame:
    """The table of these ties, with every column that messages carry.

    Parameters
    ----------
    ties
        The ties, in the order of the rows.
    model
        The settings that they were made with.
    basis
        The layers to fit them against.
    """
    inputs = Inputs(ties.counted, ties.peaks, model, basis)
    arrays: dict[str, pa.Array] = {}
    for measure in measures():
        values = measure.compute(inputs)
        for column in measure.columns:
            arrays |= column.arrays(values[column.name], basis.names)
    measured = _typed_table(arrays, _measured_row(basis.names))
    return pl.concat([pairs(ties.keys), measured], how="horizontal")


@lru_cache(maxsize=4)
def _measured_row(layers: tuple[str, ...]) -> pl.Struct:
    """The `table_schema` without the ids."""
    return pl.Struct(dict(list(table_schema(layers).items())[2:]))


def _typed_table(arrays: dict[str, pa.Array], row: pl.Struct) -> pl.DataFrame:
    """The arrays as a table with the order and the types of this row's fields."""
    ordered = structs({field.name: arrays[field.name] for field in row.fields})
    return pl.Series(ordered).cast(row).struct.unnest()


def at_date(table: pl.DataFrame, second: int) -> pl.DataFrame:
    """The table with the columns that depend on the result's date, such as ``outlook``.

    Parameters
    ----------
    table
        A table of ties that still has its `DETAILS`.
    second
        The result's date, as a Unix second.
    """
    for measure in dated_measures():
        values = measure.compute(table, second)
        for column in measure.columns:
            (array,) = column.arrays(values[column.name], layers=()).values()
            table = table.with_columns(pl.Series(column.name, array).cast(column.dtype))
    return table


def with_every_column(table: pl.DataFrame, layers: tuple[str, ...]) -> pl.DataFrame:
    """A table that an earlier release wrote, with nulls in the columns that it lacks."""
    present = set(table.columns)
    missing = {name: dtype for name, dtype in table_schema(layers).items() if name not in present}
    if not missing:
        return table
    return table.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in missing.items())


def rows(column: pl.Series) -> tuple[Ints, NDArray[Any]]:
    """The offsets and values of a list column. This undoes `streamproc.measures.lists`."""
    sizes = column.list.len().to_numpy().astype(np.int64)
    return offsets_of(sizes), column.explode(empty_as_null=False).to_numpy(writable=True)


def histograms_of(table: pl.DataFrame) -> Histograms:
    """The histograms of a table that has its `DETAILS`."""
    return Histograms(*rows(table["hours"]), rows(table["hour_contacts"])[1])


def no_ties(model: Model) -> Ties:
    """An empty batch."""
    nothing = Contacts(np.zeros(1, np.int64), np.zeros(0, np.int64))
    return Ties.of(pl.Series("key", [], pl.String), nothing, model)
