"""Cuts text into records and cells, so that one stray quote spoils one row at most.

A CSV parser reads from a stray quote to the next, however far that is, and does not say which
line a row came from. So records are found here first, and it is given the well-formed ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from streamproc.arrays import Mask
from streamproc.reading.rows import MAX_ROW_BYTES, as_mask

SPACES = " "

_QUOTED = r'"(?:[^"]|"")*"'
_PAIRED_QUOTES = r'^[^"]*(?:"[^"]*"[^"]*)*$'


@dataclass(frozen=True)
class Dialect:
    """The grammar of rows with one separator. SPACES stands for any run of spaces and tabs."""

    separator: str

    @property
    def _mark(self) -> str:
        return rf"\x{ord(self.separator):02x}"

    @property
    def content(self) -> str:
        """Matches a line that has more than empty cells."""
        return rf'[^\s"\x1a{self._mark}]'

    @property
    def record(self) -> str:
        """Matches a record as RFC 4180 has it."""
        cell = rf'(?:{_QUOTED}|[^"\n{self._mark}]*)'
        return rf"{cell}(?:{self._mark}{cell})*"

    def is_loose(self, text: pl.Series, has_quotes: bool) -> pl.Series:
        """Which records are loose: a strict CSV parser would misread their quotes or spaces."""
        loose = ~text.str.contains(f"^{self.record}$") if has_quotes else text.is_null()
        return loose | text.str.contains(r"^ |  |\t") if self.separator == SPACES else loose

    def split(
        self, text: pl.Series, is_loose: pl.Series, wanted: list[int]
    ) -> tuple[dict[int, pl.Series], Mask]:
        """The wanted columns, and which records have a wanted cell whose quote is not closed."""
        malformed = np.zeros(len(text), bool)
        if not is_loose.any():
            return self._split_strictly(text, wanted), malformed
        columns = self._split_strictly(text.set(is_loose, ""), wanted)
        loose = is_loose.arg_true()
        cells = self.split_loosely(text.gather(loose)).list.head(wanted[-1] + 1)
        malformed[loose.to_numpy()] = as_mask(cells.list.eval(pl.element().is_null()).list.any())
        for index, column in columns.items():
            column.scatter(loose, cells.list.get(index, null_on_oob=True))
        return columns, malformed

    def split_loosely(self, text: pl.Series) -> pl.Series:
        """Lists of cells, allowing spaces around quotes and quotes within bare cells.

        A cell that opens a quote and does not close it is null.
        """
        if self.separator == SPACES:
            found = (text + " ").str.extract_all(rf"{_QUOTED}[ \t]|[^ \t]+[ \t]")
        else:
            pattern = rf" *{_QUOTED} *{self._mark}|[^{self._mark}]*{self._mark}"
            found = (text + self.separator).str.extract_all(pattern)
        cell = pl.element().str.head(-1).str.strip_chars(" ")
        inside = cell.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
        unquoted = pl.when(cell.str.contains(f"^{_QUOTED}$")).then(inside)
        return found.list.eval(unquoted.when(~cell.str.contains('^"[^"]*$')).then(cell))

    def _split_strictly(self, text: pl.Series, wanted: list[int]) -> dict[int, pl.Series]:
        names = [str(index) for index in range(wanted[-1] + 1)]
        lines = pl.concat([pl.Series([self.separator.join(names)]), text, pl.Series([""])])
        table = pl.read_csv(
            lines.str.join("\n").cast(pl.Binary).item(),
            separator=self.separator,
            columns=wanted,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        return {index: table[str(index)] for index in wanted}


def numbered_lines(block: str, first: int) -> pl.DataFrame:
    """The columns `line` and `text`."""
    text = pl.read_lines(b"\n" + block.encode(), name="text")[1:]  # Never taken for compressed.
    return text.with_columns(line=np.arange(first, first + text.height))


def records(blocks: Iterator[str], dialect: Dialect) -> Iterator[pl.DataFrame]:
    """The columns `text`, `line` and `loose`. A quoted cell may span lines, and blocks."""
    line = 1
    held = ""  # The start of a record that the next block may finish.
    for block in blocks:
        table, line = _records(held + block, line, dialect)
        held = ""
        if len(opened := _open_quotes(table)):  # The next block may close the last of them.
            rest = table[opened[-1] :]
            if rest["text"].str.len_bytes().sum() + rest.height <= MAX_ROW_BYTES:
                held = rest["text"].str.join("\n").item() + "\n"
                line = rest["line"][0]
                table = table[: opened[-1]]
        yield table
    if held:
        yield _records(held, line, dialect)[0]


def _records(block: str, first: int, dialect: Dialect) -> tuple[pl.DataFrame, int]:
    """The records of a block, and the number of the line after it."""
    table = numbered_lines(block, first)
    following = first + table.height
    table = table.with_columns(loose=dialect.is_loose(table["text"], '"' in block))
    if len(_open_quotes(table)):
        found = pl.Series([block]).str.extract_all(rf"[#%].*\n|{dialect.record}\n|.*\n").explode()
        spans = found.str.count_matches("\n", literal=True).cast(pl.Int64)
        text = found.str.head(-1)
        lines = first + spans.cum_sum() - spans
        table = pl.DataFrame({"text": text, "line": lines, "loose": dialect.is_loose(text, True)})
    return table, following


def _open_quotes(table: pl.DataFrame) -> pl.Series:
    """The indices of the records that hold an odd number of quotes."""
    if not table["loose"].any():
        return pl.Series(dtype=pl.UInt32)
    loose = table["loose"].arg_true()
    return loose.filter(~table["text"].gather(loose).str.contains(_PAIRED_QUOTES))
