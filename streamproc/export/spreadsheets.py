"""CSV that is safe to open in a spreadsheet."""

from pathlib import Path
from typing import IO

import polars as pl

from streamproc.export.table import with_times_as_text
from streamproc.reading import spreadsheet_safe


def write_csv(table: pl.DataFrame, file: Path | IO[bytes], header: bool = True) -> None:
    """Write a table with times in ISO 8601, and no text that a spreadsheet would run.

    Parameters
    ----------
    table
        Any table without lists.
    file
        A path, or a binary file.
    header
        Whether to start with the column names, and the byte order mark by which Excel knows
        UTF-8. Turn it off for the later parts of one file.
    """
    texts = [name for name, dtype in table.schema.items() if dtype == pl.String]
    guarded = table.with_columns(spreadsheet_safe(pl.col(name)).alias(name) for name in texts)
    with_times_as_text(guarded).write_csv(file, include_header=header, include_bom=header)
