"""Tables whose columns have types: those of Polars and pandas, and Parquet files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading.fields import simplified, wanted_fields
from streamproc.reading.files.heading import SAMPLE_ROWS, named_heading
from streamproc.reading.files.table import Table, empty_table
from streamproc.reading.rows import Rows, all_used
from streamproc.reading.values import cells
from streamproc.settings import Input

_ROWS_AT_ONCE = 2**19


def as_polars(source: Any) -> pl.DataFrame | None:
    """The source as a Polars table, if it is a table of Polars or pandas."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source if isinstance(source, pl.DataFrame) else source.collect()
    if not type(source).__module__.startswith("pandas") or source.ndim != 2:
        return None
    if any(source.index.names):
        source = source.reset_index(allow_duplicates=True)
    return pl.DataFrame({str(name): _from_pandas(column) for name, column in source.items()})


def _from_pandas(column: Any) -> pl.Series:
    try:
        return pl.Series(pl.from_pandas(column))
    except (TypeError, ValueError, OverflowError):  # Values of several types.
        return pl.Series(column.where(column.notna(), None).tolist(), dtype=pl.Object)


def memory_table(table: pl.DataFrame, options: Input, first_line: int = 1) -> Table:
    if table.is_empty():
        return empty_table("the table")
    table = _flattened(table.lazy()).collect()

    def slices(names: list[str]) -> Iterator[pl.DataFrame]:
        return table[names].iter_slices(_ROWS_AT_ONCE)

    return _typed_table(
        "the table", "in memory", table.head(SAMPLE_ROWS), slices, options, first_line
    )


def parquet_table(path: Path, name: str, options: Input) -> Table:
    def slices(names: list[str]) -> Iterator[pl.DataFrame]:
        chosen = scan.select(pl.selectors.by_name(names))
        for start in range(0, height, _ROWS_AT_ONCE):
            yield _undamaged(name, chosen.slice(start, _ROWS_AT_ONCE).collect)

    scan = _undamaged(name, lambda: _scan_parquet(path, options))
    height = _undamaged(name, scan.select(pl.len()).collect).item()
    head = _undamaged(name, scan.head(SAMPLE_ROWS).collect)
    return _typed_table(name, "Parquet", head, slices, options, 1) if height else empty_table(name)


def _scan_parquet(path: Path, options: Input) -> pl.LazyFrame:
    """A Parquet file with two things that Spark leaves unsaid in it."""
    import pyarrow.parquet as pq

    scan = _flattened(pl.scan_parquet(path, glob=False))
    schema = scan.collect_schema()
    if options.input_timezone is None and any(
        kind == pl.Datetime("ns", None) for kind in schema.values()
    ):
        # The old type INT96 has no room for a zone, and holds UTC.
        stored = pq.read_metadata(path).schema
        old = [column.path for column in stored if column.physical_type == "INT96"]
        scan = scan.with_columns(
            pl.nth(schema.names().index(name)).dt.replace_time_zone("UTC")
            for name in old
            if name in schema
        )
    # A folder such as kind=call stands for a column. It is added if an option names it.
    asked = {simplified(field) for field in wanted_fields(options).values() if field}
    for folder in path.parent.parts:
        name, equals, value = map(unquote, folder.partition("="))
        if equals and name not in schema and simplified(name) in asked:
            cell = "" if value == "__HIVE_DEFAULT_PARTITION__" else value
            scan = scan.with_columns(pl.lit(cell).alias(name))
    return scan


def _undamaged(name: str, read: Callable[[], Any]) -> Any:
    try:
        return read()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise StreamprocError(f"{name} is damaged or cut short: {cause}. Copy it again.") from None


def _flattened(table: pl.LazyFrame) -> pl.LazyFrame:
    """Give nested fields columns of their own, named like call.from."""
    while nested := [name for name, kind in table.collect_schema().items() if kind == pl.Struct]:
        taken = table.collect_schema().names()  # A nested field wins over a column of its name.
        inner = table.select(nested).unnest(nested, separator=".").collect_schema().names()
        table = table.rename({name: f"{name} " for name in set(taken) & set(inner)})
        table = table.unnest(nested, separator=".")
    return table


def _typed_table(
    name: str,
    kind: str,
    head: pl.DataFrame,
    slices: Callable[[list[str]], Iterator[pl.DataFrame]],
    options: Input,
    first_line: int,
) -> Table:
    sample = list(
        zip(*(cells.from_column(column, "").fill_null("") for column in head), strict=True)
    )
    heading = named_heading(name, head.columns, sample, options)
    chosen = {role: heading.names[index] for role, index in heading.columns.items()}

    def read() -> Iterator[Rows]:
        line = first_line
        for table in slices(list(set(chosen.values()))):
            found = {role: cells.from_column(table[name], role) for role, name in chosen.items()}
            lines = np.arange(line, line + table.height)
            yield Rows(lines, heading.complete(found), all_used(table.height))
            line += table.height

    return heading.table(name, kind, read)
