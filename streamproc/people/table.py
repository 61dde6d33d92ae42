"""The one definition of a person's row."""

from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from streamproc.arrays import Floats
from streamproc.maths.entropy import entropy
from streamproc.people.columns import COLUMNS
from streamproc.people.ends import Ends, ends_of
from streamproc.units import DAY

NEW_FOR_DAYS = 28
CORE_PERCENT = 80


def is_new(date: int) -> pl.Expr:
    """Whether a tie began in the 28 days before this Unix second."""
    return pl.col("first").dt.epoch("s") >= date - NEW_FOR_DAYS * DAY


def is_fading(date: int) -> pl.Expr:
    """Whether a tie was strong, and its outlook has fallen under a half by this Unix second."""
    return (pl.col("fades_on").cast(pl.Int64) <= date // DAY).fill_null(False)


def tie_columns(layers: tuple[str, ...]) -> list[str]:
    """The columns that `people_table` reads, besides ``a`` and ``b``."""
    return [
        *("contacts", "first", "last", "a_to_b", "b_to_a", "duration_seconds", "layers"),
        *(f"share_{layer}" for layer in layers),
        *("rhythm_days", "fades_on", "outlook"),
    ]


def people_table(
    ties: pl.DataFrame,
    layers: tuple[str, ...],
    date: int,
    subscribers: Collection[str] | None = None,
) -> pl.DataFrame:
    """A row for each person, in the order of the ids: ``id`` and the `COLUMNS`.

    Parameters
    ----------
    ties
        A table with ``a``, ``b`` and the `tie_columns`. A null or a missing column is unknown.
    layers
        The names of the layers.
    date
        The result's date, as a Unix second.
    subscribers
        People who get a row even if they have no tie.
    """
    wanted = tie_columns(layers)
    missing = [pl.lit(None).alias(name) for name in wanted if name not in ties.columns]
    rows = ends_of(ties.with_columns(missing).select("a", "b", *wanted))
    table = people_of_ends(rows, Ends(rows["id"], subscribers or ()), layers, date)
    return with_nulls(table, unknown_columns([table]))


def with_nulls(table: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    """The table with no value in these columns."""
    return table.with_columns(pl.lit(None, table[name].dtype).alias(name) for name in columns)


def unknown_columns(parts: Iterable[pl.DataFrame]) -> set[str]:
    """The columns of a table of people that are unknown for everybody with a tie.

    A sum over no ties is 0. But if the log has no durations, say, it is unknown for silent people
    too, so these columns are made null throughout.
    """
    unknown: set[str] | None = None
    for part in parts:
        if not (active := part.filter(pl.col("ties") > 0)).is_empty():
            empty = {column.name for column in active if not column.count()}
            unknown = empty if unknown is None else unknown & empty
    return unknown or set()


def people_of_ends(
    ties: pl.DataFrame, ends: Ends, layers: tuple[str, ...], date: int
) -> pl.DataFrame:
    """`people_table` for the people whose ends, as `ends_of` gives them, are all in ``ties``."""
    with np.errstate(divide="ignore", invalid="ignore"):  # A ratio over no ties is unknown.
        values = _activity(ties, ends) | _layers(ties, ends, layers) | _change(ties, ends, date)
    columns = [
        pl.Series(name, values[name], nan_to_null=True).cast(column.dtype)
        for column in COLUMNS
        for name in column.names(layers)
    ]
    return pl.DataFrame([ends.ids.alias("id"), *columns])


def _numbers(ties: pl.DataFrame, column: str | pl.Expr) -> Floats:
    """A value for each tie, with NaN for unknown. Times are in milliseconds."""
    return ties.select(column).to_series().to_physical().cast(pl.Float64).to_numpy()


def _activity(ties: pl.DataFrame, ends: Ends) -> dict[str, Floats]:
    contacts = _numbers(ties, "contacts")
    sent = _numbers(ties, "sent")
    received = _numbers(ties, "received")
    total = ends.sum(contacts)
    spread = np.log(total) - ends.sum(contacts * np.log(contacts)) / total
    return {
        "ties": ends.ties,
        "contacts": total,
        "first": -ends.greatest(-_numbers(ties, "first")),
        "last": ends.greatest(_numbers(ties, "last")),
        "sent": ends.sum(sent),
        "received": ends.sum(received),
        "duration_seconds": ends.sum(_numbers(ties, "duration_seconds")),
        "reciprocal_ties": ends.sum(np.sign(sent * received)),
        "evenness": np.where(ends.ties > 1, np.minimum(spread / np.log(ends.ties), 1), np.nan),
        "core_ties": ends.fewest_holding(contacts, CORE_PERCENT),
    }


def _layers(ties: pl.DataFrame, ends: Ends, layers: tuple[str, ...]) -> dict[str, Floats]:
    contacts = _numbers(ties, "contacts")
    values = {}
    weights = np.empty((len(ends.ids), len(layers)))
    for j, layer in enumerate(layers):
        share = _numbers(ties, f"share_{layer}")
        weights[:, j] = ends.sum(share * contacts)
        values[f"ties_{layer}"] = ends.sum(np.sign(share))
    shares = weights / weights.sum(axis=1, keepdims=True)
    return values | {
        **{f"share_{layer}": shares[:, j] for j, layer in enumerate(layers)},
        "entropy": entropy(shares),
        "multiplex_share": ends.sum(_numbers(ties, pl.col("layers") > 1)) / ends.ties,
    }


def _change(ties: pl.DataFrame, ends: Ends, date: int) -> dict[str, Floats]:
    # A null rhythm or fading date means "none", unless the tie is from a release that had no such
    # measures. Only such a tie has no outlook.
    measured = pl.when(pl.col("outlook").is_not_null())
    return {
        "new_ties": ends.sum(_numbers(ties, is_new(date))),
        "rhythmic_ties": ends.sum(
            _numbers(ties, measured.then(pl.col("rhythm_days").is_not_null()))
        ),
        "fading_ties": ends.sum(_numbers(ties, measured.then(is_fading(date)))),
        "expected_ties": ends.sum(_numbers(ties, "outlook")),
    }
