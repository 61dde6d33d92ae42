"""Files with one JSON event on each line."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from streamproc.reading import fields
from streamproc.reading.files.heading import SAMPLE_ROWS
from streamproc.reading.files.quoting import numbered_lines
from streamproc.reading.files.table import Table
from streamproc.reading.records import RecordReader, decode_all
from streamproc.reading.rows import MAX_ROW_BYTES, RowOutcome, Rows, as_ints, as_mask
from streamproc.settings import Input


def json_table(
    name: str, first_lines: list[str], blocks: Callable[[], Iterator[str]], options: Input
) -> Table:
    """A table whose fields are checked against its first lines, and found anew in each."""
    wanted = RecordReader(options).fields
    records = [one for one in decode_all(first_lines[:SAMPLE_ROWS]) if isinstance(one, dict)]
    flat = [dict(_leaves(record)) for record in records]
    names = list(dict.fromkeys(key for record in flat for key in record))
    columns = fields.find_columns(wanted, names)
    if records:
        fields.check_columns(name, wanted, columns, names)
    chosen = {role: names[index] for role, index in columns.items()}
    reader = RecordReader(options, likely=chosen)

    def read() -> Iterator[Rows]:
        line = 1
        for block in blocks():
            table = numbered_lines(block, line)
            line += table.height
            table = table.filter(pl.col("text").str.contains(r"^\s*[^\s#%\x1a]"))
            rows = reader.from_json(table["text"].to_list(), as_ints(table["line"]))
            rows.outcomes[as_mask(table["text"].str.len_bytes() > MAX_ROW_BYTES)] = (
                RowOutcome.TOO_LONG
            )
            yield rows

    sample = {key: [str(one[key]) for one in flat if one.get(key) is not None] for key in names}
    return Table(name, "JSON Lines", chosen, sample, read)


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 16:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
