"""Which columns hold times, judged from a table's first rows."""

import re
from collections.abc import Callable, Sequence

from streamproc.reading.fields import simplified
from streamproc.reading.values.dates import read_date
from streamproc.reading.values.times import SMALLEST_UNIX

Columns = Sequence[Sequence[str]]  # The first cells of each column, less the empty ones.

_NUMBER = re.compile(r"[-+]?\d{1,20}([.,]\d*)?([eE][-+]?\d{1,2})?", re.ASCII)
_CLOCK = re.compile(
    r"\d\d?[:.]\d\d([:.]\d\d([.,]\d+)?)?\s?([ap]\.?m\.?|z|[+-][\d:]+)?", re.IGNORECASE
)
_DATE = re.compile(r"\d{1,4}[-/.](\d\d?|[a-z]{3})[-/.]\d{1,4}|\d{8}", re.IGNORECASE)
_DATE_AND_CLOCK = re.compile(
    r"(\w{3,9},? ){0,2}\d.{4,40}\d:\d\d.{0,40}|\d{8}[ T]\d{4}.{0,20}|\d\d?:\d\d.{0,15} \d.{5,9}"
)
_RECENT_UNIX = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?")  # From 2001 to 2033, in any unit.
_WORKBOOK_PADDING = re.compile(r"^1899-12-3[01] |[ T]00:00:00[.0]*$")
_DATE_NAMES = ("date", "calldate", "startdate", "day")


def looks_like_time(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _DATE.match(cell) or _DATE_AND_CLOCK.fullmatch(cell))


def _mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _is_date(cell: str) -> bool:
    text = _WORKBOOK_PADDING.sub("", cell[:80])
    date = read_date(text)
    return bool(_DATE.fullmatch(text)) or date.day_first is not None or date.month_first is not None


def _is_clock(cell: str) -> bool:
    return bool(_CLOCK.fullmatch(re.sub(r"^1899-12-3[01] ", "", cell)))


def _is_dated(cell: str) -> bool:
    """Whether a cell is a time or a date that could hardly be an id."""
    is_written = _DATE_AND_CLOCK.fullmatch(cell) or (not cell.isdigit() and _is_date(cell))
    return bool(is_written or _RECENT_UNIX.fullmatch(cell))


def _numbers(cells: Sequence[str]) -> list[float]:
    """A column's numbers, or none if it mostly holds something else."""
    numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)]
    return numbers if 2 * len(numbers) > len(cells) else []


def date_and_clock(
    chosen: dict[str, int], names: Sequence[str], columns: Columns
) -> dict[str, int]:
    """The two columns of the time, if the chosen one holds only dates or only clocks."""
    time = chosen["time"]
    free = [index for index in range(len(names)) if index not in chosen.values()]
    if _mostly(_is_date, columns[time]):
        if time + 1 in free and _mostly(_is_clock, columns[time + 1]):
            name = names[time + 1].lower()
            if name.isdigit() or re.search("time|hour", name):
                return {"date": time, "time": time + 1}
    elif _mostly(_is_clock, columns[time]):
        named = [index for index in free if simplified(names[index]) in _DATE_NAMES]
        for index in [time - 1, *named]:
            if index in free and _mostly(_is_date, columns[index]):
                return {"date": index}
    return {}


def holds_only_clocks(cells: Sequence[str]) -> bool:
    return _mostly(lambda cell: ":" in cell and _is_clock(cell), cells)


def has_weight_third(columns: Columns, has_banner: bool) -> bool:
    """Whether a table with no header is laid out as KONECT's are: two ids, a weight, a time."""
    if (
        len(columns) != 4
        or not (weights := _numbers(columns[2]))
        or not (times := _numbers(columns[3]))
    ):
        return False
    return has_banner or max(weights) < SMALLEST_UNIX <= min(times)


def doubt_about_time(
    chosen: dict[str, int], names: Sequence[str], columns: Columns, by_position: bool
) -> str | None:
    """Why the column that was taken for the time by default may be the wrong one.

    With `by_position`, it was taken only for being the third, and the ids are in doubt as well.
    """
    time = chosen["time"]
    numbers = _numbers(columns[time])
    are_small = (
        bool(numbers) and min(numbers) < SMALLEST_UNIX and not _mostly(_is_dated, columns[time])
    )
    taken = {time, chosen.get("date")} if by_position else set(chosen.values())
    others = [index for index in range(len(names)) if index not in taken]
    if by_position or are_small:
        for index in others:
            if _mostly(_is_dated, columns[index]):
                return f"column {names[index]} holds times"
    if not (by_position and are_small):
        return None
    # What is left counts seconds from some start, if it is a time at all.
    for index in others:
        if index > time and _numbers(columns[index]):
            return f"column {names[index]} holds numbers too"
    if len(numbers) > 1 and max(numbers) - min(numbers) < 60:
        return "its numbers hardly vary, like weights"
    if first := _numbers(columns[0]):
        ids = set(_numbers(columns[1]))
        first_ascends = first == sorted(first) and first[0] < first[-1]
        is_like_ids = len(ids & set(numbers)) > len(ids & set(first))
        if is_like_ids or (first_ascends and numbers != sorted(numbers)):
            return "column 1 looks more like a count of seconds"
    return None
