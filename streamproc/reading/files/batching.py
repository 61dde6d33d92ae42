"""A log's tables in batches of one size, or in time order."""

from collections.abc import Iterator

import polars as pl

from streamproc.workspace import Workspace

_SORT_LIMITS = {"memory_limit": "512MB", "threads": "2"}  # Each thread needs memory of its own.


def regrouped(tables: Iterator[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """The same rows in tables of one size, but for the last."""
    held: list[pl.DataFrame] = []
    height = 0
    for table in tables:
        held.append(table)
        height += table.height
        if height >= rows:
            joined = pl.concat(held)
            whole = height - height % rows
            yield from joined[:whole].iter_slices(rows)
            held = [joined[whole:]]
            height -= whole
    if height:
        yield pl.concat(held)


def sorted_by_second(
    tables: Iterator[pl.DataFrame], schema: pl.Schema, workspace: Workspace
) -> Iterator[pl.DataFrame]:
    """Sort more rows than fit in memory. DuckDB keeps the excess in the temporary folder."""
    import duckdb
    import pyarrow as pa

    batches = (batch for table in tables for batch in table.to_arrow().to_batches())
    source = pa.RecordBatchReader.from_batches(schema.to_frame().to_arrow().schema, batches)
    with (
        workspace.new_file() as folder,
        duckdb.connect(config={**_SORT_LIMITS, "temp_directory": str(folder)}) as database,
    ):
        try:
            yield from map(
                pl.DataFrame, database.from_arrow(source).order("second").to_arrow_reader()
            )
        except duckdb.Error as error:
            raise OSError(error) from None
