"""Tables in xlsx workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading.files.heading import SAMPLE_ROWS, find_heading
from streamproc.reading.files.table import Table, empty_table
from streamproc.reading.rows import RowOutcome, Rows, all_used, as_mask
from streamproc.reading.values import cells
from streamproc.settings import Input

_MAX_BYTES = 2**30
_MAX_CELLS = 50_000_000
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"')
_DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, OSError, EOFError)


def workbook_tables(path: Path, name: str, options: Input) -> list[Table]:
    """The sheets that hold a log. Others, such as notes, are passed over if any sheet does."""
    sheets = _sheets(path, name)
    tables = []
    refusals = []
    for title, sheet in sheets.items():
        try:
            tables.append(_table(f"{name}[{title}]" if len(sheets) > 1 else name, sheet, options))
        except StreamprocError as refusal:
            refusals.append(refusal)
    if refusals and not tables:
        raise refusals[0]
    return tables or [empty_table(name)]


def _sheets(path: Path, name: str) -> dict[str, pl.DataFrame]:
    """The cells of each sheet that has any, as text, from its first row."""
    import fastexcel

    try:
        _check_size(path, name)
        book = fastexcel.read_excel(path.read_bytes())
        sheets = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for title in book.sheet_names
        }
    except (fastexcel.FastExcelError, *_DAMAGE):
        raise StreamprocError(
            f"{name} is a zip archive or a damaged workbook. Unpack it, or save it as xlsx or CSV."
        ) from None
    return {title: sheet for title, sheet in sheets.items() if not sheet.is_empty()}


def _check_size(path: Path, name: str) -> None:
    """A sheet is held in memory whole, with every empty cell up to its last used one."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
            raise StreamprocError(f"{name} unpacks to over the limit of 1 GB. Save it as CSV.")
        for member in archive.namelist():
            with archive.open(member) as file:
                last = _LAST_CELL.search(file.read(4096))
            letters, rows = last.groups() if last else (b"", b"0")
            columns = sum(26**at * (letter - 64) for at, letter in enumerate(reversed(letters)))
            if columns * int(rows) > _MAX_CELLS:
                raise StreamprocError(
                    f"{name} has a sheet that reaches {letters.decode()}{int(rows)}, over the "
                    f"limit of {_MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV."
                )


def _table(name: str, sheet: pl.DataFrame, options: Input) -> Table:
    filled = sheet.select(pl.any_horizontal(pl.all().str.contains(r"\S"))).to_series()
    is_row = as_mask(filled) & ~as_mask(sheet[:, 0].str.contains(r"^[#%] "))
    sheet = sheet.filter(is_row)
    lines = np.flatnonzero(is_row) + 1
    sample = [[(cell or "").strip() for cell in row] for row in sheet[:SAMPLE_ROWS].iter_rows()]
    heading = find_heading(name, sample, options)
    body = sheet[heading.first_row :]

    def read() -> Iterator[Rows]:
        columns = heading.columns.items()
        found = heading.complete(
            {role: cells.from_column(body[:, at], role) for role, at in columns}
        )
        outcomes = all_used(body.height)
        if found["time"].str.ends_with(" 00:00:00").all():  # How a workbook holds bare dates.
            outcomes[:] = RowOutcome.NO_TIME_OF_DAY
        yield Rows(lines[heading.first_row :], found, outcomes)

    return heading.table(name, "workbook", read)
