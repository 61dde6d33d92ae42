"""How long a contact lasted."""

import re
from collections.abc import Mapping

import polars as pl

from streamproc.arrays import Mask
from streamproc.reading.rows import EMPTY_CELL, as_mask
from streamproc.units import DAY

_LONGEST = 31 * DAY  # A larger number is some other column, such as the time of the call's end.
# A workbook holds a duration as a time on its day zero.
_CLOCK = r"^(?:1899-12-3[01] )?([0-9]+):([0-5][0-9])(?::([0-5][0-9]))?(?:[.,][0-9]+)?$"
_THOUSANDS_OR_DECIMALS = r"^[1-9][0-9]{0,2},[0-9]{3}$"
_OTHER_UNIT = re.compile(
    r"(?i:(?<![a-z])(ms|us|ns|mins?)|(milli|micro|nano)s(econds|ecs?)?|minutes|[mu]secs?)\W*$|[a-z]Ms$"
)


def as_numbers(text: pl.Series) -> pl.Series:
    """Numbers with a decimal point or comma, with null for other text. 0:01:30 and 1:30 are 90."""
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        first, second, third = (
            part.cast(pl.Float64) for part in text.str.extract_groups(_CLOCK).struct.unnest()
        )
        two_parts = first * 60 + second
        numbers = numbers.fill_null((two_parts * 60 + third).fill_null(two_parts))
    return numbers.fill_nan(None)


def read_durations(cells: pl.Series) -> tuple[pl.Series, Mask]:
    """Whole seconds, and which cells are unreadable. Empty and negative ones are just unknown.

    >>> seconds, unreadable = read_durations(pl.Series(["12.5", "0:01:30", "", "-1", "long"]))
    >>> seconds.to_list(), unreadable.tolist()
    ([12, 90, None, None, None], [False, False, False, False, True])
    """
    numbers = cells.cast(pl.Int64, strict=False)
    is_empty = as_mask(cells.is_null() | (cells == ""))
    if numbers.null_count() > is_empty.sum():  # Not all are plain whole numbers.
        text = cells.fill_null("").str.strip_chars()
        is_empty = as_mask(text.str.contains(rf"^(?:{EMPTY_CELL}|-+)?$"))
        numbers = as_numbers(text.set(text.str.contains(_THOUSANDS_OR_DECIMALS), ""))
    unreadable = ~is_empty & ~as_mask(numbers <= _LONGEST)
    known = numbers.set(~numbers.is_between(0, _LONGEST).fill_null(False), None)
    return known.cast(pl.UInt32), unreadable


def count_points(cells: pl.Series) -> dict[str, int]:
    """The evidence, to be summed over a file, of whether 1.250 means 1,250 seconds."""
    with_point = cells.filter(cells.str.contains(".", literal=True))
    either = int(with_point.str.contains(r"^\s*[1-9][0-9]{0,2}\.[0-9]{3}\s*$").sum())
    without = cells.str.contains(r"^\s*[1-9][0-9,]*\s*$")
    return {"1.250": either, "1.5": len(with_point) - either, "15": int(without.sum())}


def may_have_thousands_points(evidence: Mapping[str, int]) -> bool:
    """Whether every point has three digits after it, while other numbers have no point."""
    return bool(evidence["1.250"] and evidence["15"] and not evidence["1.5"])


def names_another_unit(column: str) -> bool:
    """Whether a column's name says that it does not count seconds.

    >>> [names_another_unit(name) for name in ("duration_ms", "Length (min)", "billsec", "items")]
    [True, True, False, False]
    """
    return bool(_OTHER_UNIT.search(column))
