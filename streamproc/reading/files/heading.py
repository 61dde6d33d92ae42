"""Finds the header, or the first row, among the first lines of a table, and chooses columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading import fields
from streamproc.reading.files.table import Table
from streamproc.reading.rows import Rows
from streamproc.reading.values.times import SMALLEST_UNIX
from streamproc.settings import Input

COMMENT_MARKS = ("#", "%")
SAMPLE_ROWS = 200

Sample = Sequence[Sequence[str]]

_NUMBER = re.compile(r"[-+]?\d{1,20}([.,]\d*)?([eE][-+]?\d+)?", re.ASCII)
_CLOCK = re.compile(r"\d\d?[:.]\d\d([:.]\d\d([.,]\d+)?)? ?([ap]m|z|[+-][\d:]+)?", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-/.](\d\d?|[a-z]{3})[-/.]\d{1,4}|\d{8}", re.IGNORECASE)
_MOMENT = re.compile(r"(\w{3,9},? ){0,2}\d.{4,40}\d:\d\d.{0,40}|\d{8}[ T]\d{4}.{0,20}")
_SQL_TYPE = re.compile(r"(INTEGER|UNIQUEIDENTIFIER|VARCHAR\(\d+\))?")


@dataclass(frozen=True)
class Heading:
    """Where a table's rows start, and which column fills each role."""

    first_row: int
    names: list[str]  # Positions, if there is no header.
    columns: dict[str, int]  # With the role "date" if date and clock have a column each.
    header: int | None = None
    person: str | None = None  # The source of every row, in a file that is named after them.

    def table(
        self, name: str, kind: str, sample: Sample, read: Callable[[], Iterator[Rows]]
    ) -> Table:
        chosen = {role: self.names[index] for role, index in self.columns.items()}
        owner = {} if self.person is None else {"source": "the file's name"}
        values = {name: _column(sample[self.first_row :], at) for at, name in enumerate(self.names)}
        return Table(name, kind, owner | chosen, values, read)

    def complete(self, cells: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Put a date before its clock, and add the source that the file's name gives."""
        if "date" in cells:  # A spreadsheet pads a date with midnight, and a clock with a day.
            date = cells.pop("date").str.replace(r"[ T]00:00:00[.0]*$", "")
            clock = cells["time"].str.replace(r"^1899-12-3[01] ", "")
            cells["time"] = date + " " + clock
        if self.person is not None:
            cells["source"] = pl.repeat(self.person, len(cells["time"]), eager=True)
        return cells


def _column(rows: Sample, index: int) -> list[str]:
    return [row[index] for row in rows if 0 <= index < len(row) and row[index]]


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith(COMMENT_MARKS)


def looks_like_time(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _DATE.match(cell) or _MOMENT.fullmatch(cell))


def find_header(sample: Sample, options: Input) -> int | None:
    """The first row that names the source, the target and the time."""
    wanted = fields.wanted_fields(options)
    core = {role: wanted[role] for role in fields.CORE if role in wanted}
    positions = sum(fields.position(field) is not None for field in core.values())
    if positions == len(core):
        return None
    width = max((len(row) for row in sample if not is_comment(row)), default=0)
    for index, row in enumerate(sample):
        is_prose = is_comment(row) and len(row) > width
        is_data = positions and any(map(looks_like_time, row))  # Such as a,b,1704708000
        named = set(fields.find_columns(core, row).values())
        if len(named) == len(core) and not is_prose and not is_data:
            return index
    return None


def find_heading(name: str, sample: Sample, options: Input) -> Heading:
    """Choose the columns of a table from its first rows, which are trimmed and may be empty."""
    header = find_header(sample, options)
    if header is None:
        first_row, header = _first_row(name, sample, options)
        if header is None:
            return _without_header(name, sample, first_row, options)
    start = header + 1
    if start < len(sample) and all(map(_SQL_TYPE.fullmatch, sample[start])):
        start += 1
    heading = named_heading(name, sample[header], sample[start:], options)
    # In files that were joined, or sorted with their header, rows come before it too.
    width, time = len(sample[header]), heading.columns["time"]
    earlier = (
        index
        for index, row in enumerate(sample[:header])
        if len(row) == width and sum(map(bool, row)) >= 3 and _holds_moment(row, time)
    )
    return replace(heading, first_row=next(earlier, start), header=header)


def named_heading(name: str, names: Sequence[str], rows: Sample, options: Input) -> Heading:
    """Choose among columns that have names."""
    wanted = fields.wanted_fields(options)
    columns = fields.find_columns(wanted, names)
    fields.check_columns(name, wanted, columns, names)
    columns |= _date_and_clock(columns, names, rows)
    return Heading(0, list(names), columns, None, _person(name, wanted))


def _first_row(name: str, sample: Sample, options: Input) -> tuple[int, int | None]:
    """The first row that holds a time, and the row of unknown names before it, if there is one."""
    rows = [(index, row) for index, row in enumerate(sample) if any(row) and not is_comment(row)]
    wide = [(index, row) for index, row in rows if len(row) >= 3]
    time = fields.position(fields.wanted_fields(options)["time"])
    timed = [(index, row) for index, row in wide if _holds_moment(row, 2 if time is None else time)]
    timed = timed or [(index, row) for index, row in wide if any(map(looks_like_time, row))]
    if not wide:
        first = rows[0][1] if rows else []
        raise StreamprocError(
            f"{name} is not a table of source, target and time. Its first row has the columns: "
            f"{', '.join(repr(cell[:60]) for cell in first)}. --source, --target and --time "
            "need a column each, separated by commas, semicolons, tabs, | or spaces."
        )
    if not fields.layout_of(options).has_header:
        return (timed or wide)[0][0], None
    if not timed:
        return wide[0][0] + 1, wide[0][0]
    start, first = timed[0]
    before = [(index, row) for index, row in wide if index < start and len(row) >= len(first) - 1]
    for index, row in reversed(before):
        if sum(map(bool, row)) >= 3 and not any(map(looks_like_time, row)):
            return index + 1, index
    return next((index for index, row in before if sum(map(bool, row)) >= 2), start), None


def _holds_moment(row: Sequence[str], index: int) -> bool:
    return index < len(row) and not is_comment(row) and looks_like_time(row[index])


def _without_header(name: str, sample: Sample, first_row: int, options: Input) -> Heading:
    rows = [row for row in sample[first_row:] if any(row) and not is_comment(row)]
    names = [str(number + 1) for number in range(max(map(len, rows)))]
    usual = {"source": "1", "target": "2", "time": "4" if _is_konect(sample, rows) else "3"}
    chosen = fields.wanted_fields(options)
    chosen |= {role: usual[role] for role, field in chosen.items() if not field}
    columns = fields.find_columns(chosen, names)
    fields.check_columns(f"{name}, which has no header,", chosen, columns, names)
    columns |= _date_and_clock(columns, names, rows)
    return Heading(first_row, names, columns, None, _person(name, chosen))


def _is_konect(sample: Sample, rows: Sample) -> bool:
    """Whether the third column is a weight, and the fourth the time."""
    pairs = [row[2:] for row in rows if len(row) == 4 and all(map(_NUMBER.fullmatch, row[2:]))]
    if 2 * len(pairs) <= len(rows):
        return False
    has_banner = "".join(sample[0]).startswith("%")
    sizes = [[float(cell.replace(",", ".")) for cell in pair] for pair in pairs]
    return has_banner or all(weight < SMALLEST_UNIX <= time for weight, time in sizes)


def _date_and_clock(columns: dict[str, int], names: Sequence[str], rows: Sample) -> dict[str, int]:
    """The two columns of the time, if the chosen one holds only dates or only clocks."""

    def holds(pattern: re.Pattern[str], index: int) -> bool:
        cells = _column(rows, index)
        bare = (re.sub(r"^1899-12-3[01] |[ T]00:00:00[.0]*$", "", cell) for cell in cells)
        return 2 * sum(bool(pattern.fullmatch(cell)) for cell in bare) > len(cells)

    time = columns["time"]
    free = [index for index in range(len(names)) if index not in columns.values()]
    if holds(_CLOCK, time) and not holds(_DATE, time):
        dated = [index for index in free if fields.simplified(names[index]) in fields.DATE_NAMES]
        date = next((index for index in [*dated, time - 1] if holds(_DATE, index)), None)
        return {"date": date} if date in free and date is not None else {}
    if time + 1 in free and holds(_DATE, time) and holds(_CLOCK, time + 1):
        is_clock = names[time + 1].isdigit() or re.search("time|hour", names[time + 1].lower())
        return {"date": time, "time": time + 1} if is_clock else {}
    return {}


def _person(name: str, wanted: dict[str, str | None]) -> str | None:
    return None if "source" in wanted else PurePath(name.removesuffix(".gz")).stem
