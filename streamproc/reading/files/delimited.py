"""Tables of text: CSV, TSV and edge lists."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from streamproc.prefetch import prefetch
from streamproc.reading.files.heading import (
    COMMENT_MARKS,
    SAMPLE_ROWS,
    Heading,
    Sample,
    fewest_columns,
    find_header,
    find_heading,
    is_comment,
)
from streamproc.reading.files.quoting import SPACES, Dialect, records
from streamproc.reading.files.table import Table
from streamproc.reading.files.time_columns import looks_like_time
from streamproc.reading.rows import (
    MAX_ROW_BYTES,
    RowOutcome,
    Rows,
    all_used,
    as_ints,
    as_mask,
    mark,
)
from streamproc.settings import Input

_KINDS = {  # The first wins a tie.
    "\t": "tab-separated",
    ";": "semicolon-separated",
    "|": "|-separated",
    ",": "comma-separated",
    SPACES: "space-separated",
}
_SAMPLE_COLUMNS = 2000
_KONECT = re.compile(r"%\s*(sym|asym|bip)\b")


def delimited_table(
    name: str, head: str, blocks: Callable[[], Iterator[str]], options: Input
) -> Table:
    """A table whose separator and columns are chosen from `head`, the start of its text."""
    separators = [] if _KONECT.match(head) else [one for one in _KINDS if one in head]
    dialects = [Dialect(separator) for separator in dict.fromkeys([*separators, SPACES])]
    samples = {dialect: _sample(head, dialect) for dialect in dialects}
    dialect = max(samples, key=lambda one: _separator_score(samples[one][1], one, options))
    first, sample = samples[dialect]
    heading = find_heading(name, sample, options)
    header = None if heading.header is None else first["text"][heading.header]
    start = first["line"][heading.first_row - 1] + 1 if heading.first_row else 1
    read = partial(_read, blocks, dialect, heading, start, header)
    return heading.table(name, _KINDS[dialect.separator], read)


def _sample(head: str, dialect: Dialect) -> tuple[pl.DataFrame, Sample]:
    """The first records that are not blank, and their cells. A long preamble is passed over."""
    text = pl.col("text")
    is_comment = text.str.contains(r"^\s*[#%]")
    first = (
        pl.concat(records(iter([head]), dialect))
        .filter(text.str.contains(r"\S"))
        .filter(~is_comment | ~is_comment.shift(-20, fill_value=False) | (pl.col("line") == 1))
        .head(SAMPLE_ROWS)
    )
    texts = first["text"].str.head(2**16).str.replace(r"^\s*([#%]) *(?:Fields: *)?", "$1")
    cells = dialect.split_loosely(texts).list.head(_SAMPLE_COLUMNS).to_list()
    return first, [[(cell or "").strip() for cell in row] for row in cells]


def _separator_score(sample: Sample, dialect: Dialect, options: Input) -> tuple[bool, float]:
    """The best separator reveals a header, or else most rows that have a time in a cell."""
    rows = [row for row in sample if len(row) >= fewest_columns(options) and not is_comment(row)]
    timed = sum(any(map(looks_like_time, row)) for row in rows)
    score = timed + len(rows) / (SAMPLE_ROWS + 1)
    if dialect.separator == SPACES:  # Spaces also occur in titles, names and times.
        return timed > 0 and find_header(sample, options) is not None, score / 4
    return find_header(sample, options) is not None, score


def _read(
    blocks: Callable[[], Iterator[str]],
    dialect: Dialect,
    heading: Heading,
    start: int,
    header: str | None,
) -> Iterator[Rows]:
    text = pl.col("text")
    is_row = (
        (pl.col("line") >= start) & text.str.contains(dialect.content) & text.ne_missing(header)
    )
    for table in prefetch(records(blocks(), dialect)):
        table = table.filter(is_row)
        if table.height:
            yield _rows(table, dialect, heading)


def _rows(table: pl.DataFrame, dialect: Dialect, heading: Heading) -> Rows:
    text = table["text"]
    outcomes = all_used(table.height)
    too_long = text.str.len_bytes() > MAX_ROW_BYTES
    if too_long.any():
        mark(outcomes, too_long, RowOutcome.TOO_LONG)
        text = text.set(too_long, "")
    columns, malformed = dialect.split(text, table["loose"], sorted(set(heading.columns.values())))
    cells = heading.complete({role: columns[index] for role, index in heading.columns.items()})
    lines = as_ints(table["line"])

    comments = as_mask(text.str.contains(rf"^\s*[{''.join(COMMENT_MARKS)}]"))
    mark(outcomes, comments, RowOutcome.COMMENT)
    mark(outcomes, malformed, RowOutcome.MALFORMED)
    if not comments.any():
        return Rows(lines, cells, outcomes)
    # A comment that could be a row, such as one from a channel named #general, is accounted for.
    timed = as_mask(cells["time"].str.contains(r"^\s*[0-9]|[0-9]:[0-9]{2}"))
    kept = np.flatnonzero(~comments | (timed & ~as_mask(text.str.contains(r"^\s*[#%]\s"))))
    return Rows(
        lines[kept], {role: cell.gather(kept) for role, cell in cells.items()}, outcomes[kept]
    )
