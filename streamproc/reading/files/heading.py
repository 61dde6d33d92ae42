"""Finds the header, or the first row, among the first lines of a table, and chooses columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading import fields
from streamproc.reading.files import time_columns
from streamproc.reading.files.table import Table
from streamproc.reading.files.time_columns import Columns, looks_like_time
from streamproc.reading.formats import format_of
from streamproc.reading.rows import Rows
from streamproc.settings import Input

COMMENT_MARKS = ("#", "%")
SAMPLE_ROWS = 200

Sample = Sequence[Sequence[str]]  # A table's first rows. Cells are trimmed, and may be empty.

_SQL_TYPE = re.compile(r"(INTEGER|UNIQUEIDENTIFIER|VARCHAR\(\d+\))?")  # CUCM's second line.


@dataclass(frozen=True)
class Heading:
    """Where a table's rows start, and which column fills each role."""

    options: Input
    names: Sequence[str]  # Positions, if there is no header.
    values: Columns
    columns: dict[str, int]  # With the role "date" if date and clock have a column each.
    first_row: int = 0
    header: int | None = None

    def table(self, name: str, kind: str, read: Callable[[], Iterator[Rows]]) -> Table:
        chosen = {role: self.names[index] for role, index in self.columns.items()}
        return Table(name, kind, chosen, dict(zip(self.names, self.values, strict=True)), read)

    def complete(self, cells: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Put a date before its clock, and add the owner."""
        if "date" in cells:  # A spreadsheet pads a date with midnight, and a clock with a day.
            date = cells.pop("date").str.replace(r"[ T]00:00:00[.0]*$", "")
            clock = cells["time"].str.replace(r"^1899-12-3[01] ", "")
            cells["time"] = date + " " + clock
        return fields.with_owner(cells, self.options)


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith(COMMENT_MARKS)


def fewest_columns(options: Input) -> int:
    return 2 if options.owner else 3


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
    """Choose the columns of a table that may have titles, and may lack a header."""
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
    width = len(sample[header])
    earlier = (
        index
        for index, row in enumerate(sample[:header])
        if len(row) == width
        and sum(map(bool, row)) >= 3
        and _has_time(row, heading.columns["time"])
    )
    return replace(heading, first_row=next(earlier, start), header=header)


def named_heading(name: str, names: Sequence[str], rows: Sample, options: Input) -> Heading:
    """Choose among columns that have names."""
    wanted = fields.wanted_fields(options)
    fields.refuse_two_candidates(name, wanted, names)
    return _heading(name, wanted, names, _columns(rows, len(names)), options, by_position=False)


def _first_row(name: str, sample: Sample, options: Input) -> tuple[int, int | None]:
    """The first row of data, and the header of unknown names before it, if there is one."""
    fewest = fewest_columns(options)
    rows = [(index, row) for index, row in enumerate(sample) if any(row) and not is_comment(row)]
    wide = [(index, row) for index, row in rows if len(row) >= fewest]
    if not wide:
        cells = ", ".join(repr(cell[:60]) for cell in (rows[0][1] if rows else []))
        raise StreamprocError(
            f"{name} is not a table of source, target and time. Its first row has the columns: "
            f"{cells}. --source, --target and --time need a column each, separated by commas, "
            "semicolons, tabs, | or spaces. For one person's log, give their id with --owner."
        )
    time = fields.position(fields.wanted_fields(options)["time"])
    timed = [(index, row) for index, row in wide if _has_time(row, 2 if time is None else time)]
    timed = timed or [(index, row) for index, row in wide if any(map(looks_like_time, row))]
    if not format_of(options).has_header:
        return (timed or wide)[0][0], None
    if not timed:
        return wide[0][0] + 1, wide[0][0]
    start, first = timed[0]
    before = [(index, row) for index, row in rows if index < start and sum(map(bool, row)) >= 2]
    for index, row in reversed(before):
        is_full = sum(map(bool, row)) >= fewest and len(row) >= len(first) - 1
        if is_full and not any(map(looks_like_time, row)):
            return index + 1, index
    # Earlier lines of about the same width, or with just two ids, are rows that lack a time.
    untimed = (index for index, row in before if len(row) == 2 or len(row) >= len(first) - 1)
    return next(untimed, start), None


def _has_time(row: Sequence[str], index: int) -> bool:
    return index < len(row) and not is_comment(row) and looks_like_time(row[index])


def _columns(rows: Sample, width: int) -> Columns:
    rows = [row for row in rows if not is_comment(row)]
    return [[row[at] for row in rows if at < len(row) and row[at]] for at in range(width)]


def _without_header(name: str, sample: Sample, first_row: int, options: Input) -> Heading:
    rows = [row for row in sample[first_row:] if not is_comment(row)]
    names = [str(number + 1) for number in range(max(map(len, rows)))]
    values = _columns(rows, len(names))
    wanted = fields.wanted_fields(options)
    by_position = wanted["time"] is None
    if not options.owner:
        filled = [column for column in values if column]
        weighted = time_columns.has_weight_third(filled, "".join(sample[0]).startswith("%"))
        usual = {"source": "1", "target": "2", "time": "4" if weighted else "3"}
        wanted |= {role: usual[role] for role, field in wanted.items() if not field}
    heading = _heading(f"{name}, which has no header,", wanted, names, values, options, by_position)
    return replace(heading, first_row=first_row)


def _heading(
    name: str,
    wanted: fields.Wanted,
    names: Sequence[str],
    values: Columns,
    options: Input,
    by_position: bool,
) -> Heading:
    """Choose columns, and refuse a choice that their first values speak against."""
    columns = fields.choose_columns(name, wanted, names, options)
    columns |= time_columns.date_and_clock(columns, names, values)
    if "date" not in columns and time_columns.holds_only_clocks(values[columns["time"]]):
        raise StreamprocError(
            f"{name} has only clocks in column {names[columns['time']]}, and no dates beside them. "
            "Choose another with --time, or save the column before it as dates like 2024-01-08."
        )
    problem = None
    for role, pattern in format_of(options).expects.items():
        cells = values[columns[role]]
        if values[columns["time"]] and not any(re.fullmatch(pattern, cell) for cell in cells):
            problem = (
                f"is not laid out as --format {options.format} expects: column "
                f"{names[columns[role]]} is not the {role}. Leave out --format"
            )
    is_default = not (options.time or options.time_format or options.format)
    if is_default and (doubt := time_columns.doubt_about_time(columns, names, values, by_position)):
        problem = f"may not have its time in column {names[columns['time']]}: {doubt}"
    if problem:
        pairs = list(zip(names, values, strict=True))[:30]
        shown = ", ".join(f"{column[:40]} = {cells[0][:40]!r}" for column, cells in pairs if cells)
        known = "" if options.format else ", or name a known export with --format"
        raise StreamprocError(
            f"{name} {problem}. Give --source, --target and --time{known}. "
            f"The first values are: {shown}."
        )
    return Heading(options, names, values, columns)
