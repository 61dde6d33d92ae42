"""Tables whose columns have types: frames and Parquet files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading.files.heading import SAMPLE_ROWS, named_heading
from streamproc.reading.files.table import Table, empty_table
from streamproc.reading.rows import Rows, all_used
from streamproc.reading.values import cells
from streamproc.settings import Input

_ROWS_AT_ONCE = 2**19


def as_frame(source: Any) -> pl.DataFrame | None:
    """A Polars frame, if the source is any kind of frame."""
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


def frame_table(frame: pl.DataFrame, options: Input, first_line: int = 1) -> Table:
    if frame.is_empty():
        return empty_table("the frame")
    frame = _flattened(frame.lazy()).collect()

    def slices(names: list[str]) -> Iterator[pl.DataFrame]:
        return frame[names].iter_slices(_ROWS_AT_ONCE)

    return _typed_table("the frame", "frame", frame.head(SAMPLE_ROWS), slices, options, first_line)


def parquet_table(path: Path, name: str, options: Input) -> Table:
    def slices(names: list[str]) -> Iterator[pl.DataFrame]:
        chosen = scan.select(pl.selectors.by_name(names))
        for start in range(0, height, _ROWS_AT_ONCE):
            yield _undamaged(name, chosen.slice(start, _ROWS_AT_ONCE).collect)

    scan = _undamaged(name, lambda: _flattened(pl.scan_parquet(path, glob=False)))
    height = _undamaged(name, scan.select(pl.len()).collect).item()
    head = _undamaged(name, scan.head(SAMPLE_ROWS).collect)
    return _typed_table(name, "Parquet", head, slices, options, 1) if height else empty_table(name)


def _undamaged(name: str, read: Callable[[], Any]) -> Any:
    try:
        return read()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise StreamprocError(f"{name} is damaged or cut short: {cause}. Copy it again.") from None


def _flattened(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Give nested fields columns of their own, named like call.from."""
    while nested := [name for name, kind in frame.collect_schema().items() if kind == pl.Struct]:
        taken = frame.collect_schema().names()  # A field goes before a column of its name.
        inner = frame.select(nested).unnest(nested, separator=".").collect_schema().names()
        frame = frame.rename({name: f"{name} " for name in set(taken) & set(inner)})
        frame = frame.unnest(nested, separator=".")
    return frame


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
        for frame in slices(list(set(chosen.values()))):
            found = {role: cells.from_column(frame[name], role) for role, name in chosen.items()}
            lines = np.arange(line, line + frame.height)
            yield Rows(lines, heading.complete(found), all_used(frame.height))
            line += frame.height

    return heading.table(name, kind, sample, read)
