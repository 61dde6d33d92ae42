"""Views of the table of ties that all exports share."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import polars as pl

from streamproc.errors import StreamprocError
from streamproc.units import ISO


def thin(ties: pl.DataFrame, keep: float, by: str, seed: int = 0) -> pl.DataFrame:
    """The share of the ties with the highest weight. Equal weights are ordered at random.

    Parameters
    ----------
    ties
        A table of ties.
    keep
        The share to keep, above 0 and at most 1.
    by
        The numeric column that is the weight. Nulls are the lowest.
    seed
        Decides the order of equal weights.

    Examples
    --------
    >>> ties = pl.DataFrame({"a": ["x", "y", "z"], "contacts": [5, 1, 9]})
    >>> thin(ties, keep=0.67, by="contacts")["a"].to_list()
    ['x', 'z']
    """
    if not 0 < keep <= 1:
        raise StreamprocError(f"--keep is a share above 0 and at most 1, such as 0.8, not {keep}.")
    weights = [name for name, dtype in ties.schema.items() if dtype.is_numeric()]
    if by not in weights:
        raise StreamprocError(f"Cannot thin by {by!r}. The weights are: {', '.join(weights)}.")
    if keep < 1 and len(ties) and not ties[by].count():
        raise StreamprocError(f"Cannot thin by {by!r}, which is unknown for every tie.")
    shuffle = np.random.default_rng(seed).permutation(len(ties))
    keys = pl.DataFrame({"weight": ties[by].cast(pl.Float64).fill_nan(None), "shuffle": shuffle})
    kept = keys.with_row_index().top_k(round(keep * len(ties)), by=["weight", "shuffle"])
    return ties[kept["index"].sort()]


def layer_names(ties: pl.DataFrame) -> list[str]:
    """The layers that a table has a share and a weight for."""
    names = [name.removeprefix("share_") for name in ties.columns if name.startswith("share_")]
    return [name for name in names if f"weight_{name}" in ties.columns]


def in_layer(ties: pl.DataFrame, layer: str) -> pl.DataFrame:
    """The layer's ties, with their weight in it as ``weight``."""
    if layer not in (names := layer_names(ties)):
        raise StreamprocError(f"No layer is called {layer!r}. The layers are: {', '.join(names)}.")
    return ties.filter(pl.col(f"share_{layer}") > 0).with_columns(weight=f"weight_{layer}")


def layer_edges(ties: pl.DataFrame) -> pl.DataFrame:
    """``a``, ``b``, ``layer`` and ``weight``, with a row for each layer that a tie is in."""
    schema = {"a": pl.String, "b": pl.String, "layer": pl.String, "weight": pl.Float64}
    narrow = ties.select("a", "b", pl.selectors.starts_with("share_", "weight_"))
    parts = [
        in_layer(narrow, name).select("a", "b", layer=pl.lit(name), weight="weight")
        for name in layer_names(ties)
    ]
    return pl.concat(parts) if parts else pl.DataFrame(schema=schema)


def weighted(ties: pl.DataFrame) -> pl.DataFrame:
    """The ties with their contacts as ``weight``, which is the name that graph tools look for."""
    return ties.with_columns(weight=pl.col("contacts").cast(pl.Float64))


def ids_in(ties: pl.DataFrame) -> pl.Series:
    """Everybody with a tie, in order."""
    return pl.concat([ties["a"], ties["b"]]).unique().sort().rename("id")


def edges(ties: pl.DataFrame) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each tie's two ids, and those of its other values that are not null."""
    for row in ties.iter_rows(named=True):
        a = row.pop("a")
        b = row.pop("b")
        yield a, b, {name: value for name, value in row.items() if value is not None}


def with_times_as_text(table: pl.DataFrame) -> pl.DataFrame:
    """The table with its times and dates in ISO 8601."""
    return table.with_columns(
        pl.selectors.datetime().dt.strftime(ISO), pl.selectors.date().cast(pl.String)
    )


def type_name(dtype: pl.DataType) -> str:
    """A column's type as both GraphML and Neo4j's importer name it."""
    if dtype.is_numeric():
        return "long" if dtype.is_integer() else "double"
    return "boolean" if dtype == pl.Boolean else "string"


def write_lines(table: pl.DataFrame, line: pl.Expr, file: IO[bytes]) -> None:
    """Write a line of text for each row, a slice at a time."""
    for part in table.iter_slices(50_000):
        part.select(line).write_csv(file, include_header=False, quote_style="never")
