"""Times that are written as a date and a clock."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Floats, Ints, Mask
from streamproc.errors import StreamprocError
from streamproc.reading.rows import Outcomes, RowOutcome, all_used, as_ints, as_mask, mark
from streamproc.reading.values.dates import CLOCK_MARK, Date, Half, read_date
from streamproc.reading.values.offsets import NO_OFFSET
from streamproc.units import DAY, HOUR

_LONGEST = 80
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?"
_CLOCKS_WITHOUT_COLONS = (
    r"^([0-9]{8}|[0-9]{4}-[0-9]{2}-[0-9]{2})[ T_-]?([0-9]{2})([0-9]{2})([0-9]{2})?",
    r"^([0-9./-]{6,10}) ([0-9]{1,2})[.-]([0-9]{2})(?:[.-]([0-9]{2}))?",
)
_TEXT = pl.col("text")
_CUT_CLOCK = [
    _TEXT.str.extract(_CLOCK, 0).alias("clock"),
    _TEXT.str.replace(_CLOCK, CLOCK_MARK).alias("date"),
]
_COLON = _TEXT.str.find(":", literal=True)
_CLOCK_PARTS = [
    part.cast(pl.Int64, strict=False).alias(name)
    for name, part in {
        "hour": _TEXT.str.head(_COLON),
        "minute": _TEXT.str.slice(_COLON + 1, 2),
        "second": _TEXT.str.slice(_COLON + 4, 2),
    }.items()
]
_NOON = DAY // 2


class Times(NamedTuple):
    """What the cells of a column of times say."""

    seconds: Ints  # Since 1970: in UTC for an instant, and otherwise on the wall clock.
    instant: Mask
    outcomes: Outcomes
    offsets: Ints | None = None  # The minutes east of UTC that each states, or NO_OFFSET.


@dataclass
class DayOrder:
    """Whether 03/01/2024 is read day first, and the evidence that the times have given."""

    day_first: bool | None = None
    learns: bool = False  # Take up the order of the first dates that show one.
    only_day_first: int = 0
    only_month_first: int = 0
    left_open: bool = False  # Some date fitted both orders before one was taken up.

    def observe(self, fits_day_first: Mask, fits_month_first: Mask, differ: Mask) -> None:
        self.only_day_first += int((fits_day_first & ~fits_month_first).sum())
        self.only_month_first += int((fits_month_first & ~fits_day_first).sum())
        if self.learns and self.day_first is None and self.only_day_first + self.only_month_first:
            self.day_first = self.only_day_first > self.only_month_first
        self.left_open |= self.day_first is None and bool(differ.any())


def read_written(text: pl.Series, order: DayOrder) -> Times:
    """Read times in any of the known forms."""
    text = text.set(text.str.len_bytes() > _LONGEST, "")
    clocks, dates = _with_colons(text).to_frame("text").select(_CUT_CLOCK)
    day_first, month_first, has_clock, half, offset = _read_dates(dates).T
    fits_day_first = ~np.isnan(day_first)
    fits_month_first = ~np.isnan(month_first)
    differ = fits_day_first & fits_month_first & (day_first != month_first)
    order.observe(fits_day_first, fits_month_first, differ)

    outcomes = all_used(len(text))
    if order.day_first is None:
        midnight = np.fmin(day_first, month_first)
    else:
        midnight = day_first if order.day_first else month_first
    mark(outcomes, np.isnan(midnight), RowOutcome.BAD_TIME)
    mark(outcomes, has_clock == 0, RowOutcome.NO_TIME_OF_DAY)
    clock, valid = _read_clocks(clocks, half)
    mark(outcomes, ~valid, RowOutcome.BAD_TIME)
    mark(outcomes, differ & (order.day_first is None), RowOutcome.AMBIGUOUS_DATE)
    instant = ~np.isnan(offset)
    seconds = np.where(outcomes == 0, midnight + clock - np.where(instant, offset, 0), 0)
    offsets = np.where(instant, offset / 60, NO_OFFSET).astype(np.int64)
    return Times(seconds.astype(np.int64), instant, outcomes, offsets)


def _with_colons(text: pl.Series) -> pl.Series:
    """Rewrite the clocks of 20060601 0008 and 8.1.2024 10.00.00 in the usual way."""
    usual = text.str.contains("[ Tt_][0-9]{1,2}:").fill_null(True)
    if usual.all():
        return text
    rewritten = text
    for pattern in _CLOCKS_WITHOUT_COLONS:
        rewritten = rewritten.str.replace(pattern + "([^0-9:].*)?$", "$1 $2:$3:$4$5")
    rewritten = rewritten.str.replace(r":([^0-9]|$)", "$1")
    return text.zip_with(usual, rewritten)


def _read_dates(dates: pl.Series) -> Floats:
    """One row of the fields of `Date` for each text, with NaN for None."""
    dates = dates.fill_null("") if dates.has_nulls() else dates
    distinct = dates.unique()
    table = np.array([read_date(text) for text in distinct], float).reshape(-1, len(Date._fields))
    return table.take(dates.cast(pl.Enum(distinct)).to_physical().to_numpy(), axis=0)


def _read_clocks(clocks: pl.Series, half: Floats) -> tuple[Ints, Mask]:
    """Seconds since midnight, and whether each clock shows a real time."""
    hour, minute, second = map(as_ints, clocks.to_frame("text").select(_CLOCK_PARTS))
    valid = as_mask(clocks.is_not_null()) & (minute < 60) & (second <= 60)
    seconds = hour * HOUR + minute * 60 + np.minimum(second, 59)  # 60 is a leap second.
    on_twelve = half != Half.NONE
    valid &= np.where(on_twelve, (hour <= 12) | (half == Half.PM), True) & (seconds <= DAY)
    return np.where(on_twelve, seconds % _NOON + _NOON * (half == Half.PM), seconds), valid


def read_day_numbers(text: pl.Series) -> Times:
    """Read the times of --time-format excel: days since 30 December 1899."""
    days = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    seconds = ((days - 25_569) * DAY).round().cast(pl.Int64, strict=False)
    outcomes = all_used(len(text))
    mark(outcomes, seconds.is_null(), RowOutcome.BAD_TIME)
    return Times(as_ints(seconds), np.zeros(len(text), bool), outcomes)


class Pattern:
    """The times of --time-format."""

    def __init__(self, pattern: str, with_offsets: bool) -> None:
        codes = set(re.findall(r"%[-#:.0-9]*(.)", pattern))
        if not codes & set("HIklTRrXcs"):
            raise StreamprocError(
                f"--time-format {pattern!r} has no time of day. Write it like '%d/%m/%Y %H:%M', "
                "or give day-first, month-first, excel or local-epoch."
            )
        if "Z" in codes:
            raise StreamprocError(
                "--time-format cannot read a zone's name with %Z. Use %z for an offset, or write "
                "the name as it stands and give the zone with --input-timezone."
            )
        self._instant = bool(codes & set("zs"))
        self._with_offsets = with_offsets and "z" in codes
        self._pattern = pattern.replace(".%f", "%.f").replace("%z", "%#z")
        try:
            self.read(pl.Series(["0"]))
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise StreamprocError(
                f"--time-format {pattern!r} is no pattern: {cause}. Write it like '%d/%m/%Y %H:%M'."
            ) from None

    def read(self, text: pl.Series) -> Times:
        parsed = text.str.to_datetime(self._pattern, time_unit="ms", strict=False, cache=False)
        outcomes = all_used(len(text))
        mark(outcomes, parsed.is_null(), RowOutcome.BAD_TIME)
        seconds = as_ints(parsed.to_physical()) // 1000
        offsets = None
        if self._with_offsets:  # A date or a clock that is parsed alone ignores the offset.
            days = as_ints(text.str.to_date(self._pattern, strict=False).to_physical())
            clock = as_ints(text.str.to_time(self._pattern, strict=False).to_physical()) // 10**9
            offsets = (days * DAY + clock - seconds) // 60
        return Times(seconds, np.full(len(text), self._instant), outcomes, offsets)


def patterns_for(time: str) -> list[str]:
    """The patterns, day first and month first, of a time like 04/09/23 12:39, if it is plain.

    >>> patterns_for("04/09/23 2:39 PM")
    ['%d/%m/%y %I:%M %p', '%m/%d/%y %I:%M %p']
    """
    match = re.fullmatch(r"\d\d?([-/.])\d\d?\1(\d\d)?\d\d \d\d?:\d\d(:\d\d)?( [AP]M)?", time)
    if match is None:
        return []
    gap, century, seconds, half = match.groups()
    clock = ("%I:%M" if half else "%H:%M") + (":%S" if seconds else "") + (" %p" if half else "")
    year = "%Y" if century else "%y"
    return [f"{gap.join([*order, year])} {clock}" for order in (("%d", "%m"), ("%m", "%d"))]
