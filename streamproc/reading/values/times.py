"""From cells to Unix seconds: numbers, written times and time zones."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from streamproc.arrays import Ints, Mask
from streamproc.errors import StreamprocError
from streamproc.reading.rows import Outcomes, RowOutcome, all_used, as_ints, as_mask, mark, nulls
from streamproc.reading.values.offsets import NO_OFFSET, RowZones, zone_in_name
from streamproc.reading.values.written import (
    DayOrder,
    Pattern,
    Times,
    read_day_numbers,
    read_written,
)
from streamproc.settings import Input, flag
from streamproc.units import DAY
from streamproc.zones import from_wall_clock

SMALLEST_UNIX = 10**8  # March 1973. Smaller numbers count from the start of some study.
ROUNDED_NUMBER = r"^[0-9][.,][0-9]{1,5}E\+[0-9]{2}$"

_END_OF_TIME = 2**32
_LARGEST_RELATIVE = 10**9
_UNITS = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
_UNIT_STARTS = np.array([10**11, 10**14, 10**17])
_TICKS = np.array(list(_UNITS.values()))

_TEXT = pl.col("text")
_ISO = r"^[0-9-]{10}[T ][0-9:]{6}[0-5][0-9](\.[0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])?$"
_END = _TEXT.str.tail(6)
_ISO_PARTS = [
    pl.when(_TEXT.str.contains(_ISO))
    .then(_TEXT.str.head(19).str.replace("T", " ", literal=True))
    .str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="ms", strict=False, cache=False)
    .to_physical(),
    _TEXT.str.ends_with("Z").alias("utc"),
    pl.when(_END.str.contains("^[+-]"))
    .then(_END.str.replace(":", "", literal=True))
    .cast(pl.Int64, strict=False)
    .alias("offset"),
]


class Instants(NamedTuple):
    """The times of some rows."""

    seconds: Ints
    outcomes: Outcomes
    offsets: Ints | None  # Of each row's own clock, in minutes east of UTC, or NO_OFFSET.


class TimeReader:
    """Reads one column of times. Each time is read without regard to the others.

    Parameters
    ----------
    options
        The input settings.
    timezone
        Where the people live. With None, wall-clock times are kept as they are.
    order
        What is known of the order of day and month. It is updated as dates are read.
    column
        The column's name, which may say that its times are in UTC.
    """

    def __init__(self, options: Input, timezone: str | None, order: DayOrder, column: str) -> None:
        self._timezone = timezone
        self._stated_zone = options.input_timezone or zone_in_name(column)
        self._input_zone = self._stated_zone or timezone or "UTC"
        self._own_offsets = options.own_offsets
        self._order = order
        self._origin = None
        if options.time_origin is not None:
            self._origin = moment("time_origin", options.time_origin, self._input_zone)
        self._numbers_are_local = options.time_format == "local-epoch"
        self._given_form: Callable[[pl.Series], Times] | None = None
        if options.time_format in ("day-first", "month-first"):
            self._order = DayOrder(day_first=options.time_format == "day-first")
        elif options.time_format == "excel":
            self._given_form = read_day_numbers
        elif options.time_format and not self._numbers_are_local:
            self._given_form = Pattern(options.time_format, options.own_offsets).read

    def read(self, cells: pl.Series, now: float, zones: RowZones | None = None) -> Instants:
        """Read some rows' times, with their cells of --timezone-column if that is given."""
        seconds, instant, outcomes, offsets = self._parse(cells)
        needs_zone = instant | (self._stated_zone is not None)
        if self._timezone is None and (needs_zone & (outcomes == 0)).any():
            raise StreamprocError(
                "The times are instants, so their hour of the week depends on where people live. "
                "Give the population's zone with --timezone, such as --timezone Europe/Helsinki."
            )
        mark(outcomes, (seconds < -DAY) | (seconds > _END_OF_TIME + DAY), RowOutcome.OUT_OF_RANGE)
        local = ~instant & (outcomes == 0)
        if zones and self._stated_zone is None:
            zones.to_instants(seconds, local)
            local &= ~zones.named
        if self._input_zone != "UTC" and local.any():
            seconds[local] = from_wall_clock(seconds[local], self._input_zone)
        mark(outcomes, (seconds < 0) | (seconds >= _END_OF_TIME), RowOutcome.OUT_OF_RANGE)
        has_time = (outcomes == 0) | (outcomes == RowOutcome.OUT_OF_RANGE)
        outcomes[has_time & (seconds > now + DAY)] = RowOutcome.FUTURE
        if zones:
            mark(outcomes, zones.unreadable, RowOutcome.BAD_ZONE)
            return Instants(seconds, outcomes, zones.offsets(seconds, outcomes == 0))
        return Instants(seconds, outcomes, offsets if self._own_offsets else None)

    def _parse(self, cells: pl.Series) -> Times:
        if isinstance(cells.dtype, pl.Datetime):
            return self._from_datetimes(cells, aware=cells.dtype.time_zone is not None)
        if self._given_form:
            return self._given_form(cells.str.strip_chars())
        # Each reader takes what the ones before it left. The first two are short cuts.
        seconds, instant, outcomes, _ = self._from_integers(cells)
        offsets = np.full(len(cells), NO_OFFSET) if self._own_offsets else None
        for reader in (_from_plain_iso, self._from_decimals, self._from_written):
            left = np.flatnonzero(outcomes == RowOutcome.BAD_TIME)
            if not len(left):
                break
            found = reader(cells if len(left) == len(cells) else cells.gather(left))
            seconds[left], instant[left], outcomes[left], stated = found
            if offsets is not None:
                offsets[left] = NO_OFFSET if stated is None else stated
        return Times(seconds, instant, outcomes, offsets)

    def _from_datetimes(self, cells: pl.Series, aware: bool) -> Times:
        outcomes = all_used(len(cells))
        mark(outcomes, nulls(cells), RowOutcome.BAD_TIME)
        seconds = as_ints(cells.dt.epoch("ms")) // 1000
        offsets = None
        if aware and self._own_offsets:
            wall_clock = as_ints(cells.dt.replace_time_zone(None).dt.epoch("ms")) // 1000
            offsets = (wall_clock - seconds) // 60
        return Times(seconds, np.full(len(cells), aware), outcomes, offsets)

    def _from_integers(self, cells: pl.Series) -> Times:
        return self._from_numbers(cells.cast(pl.Int64, strict=False))

    def _from_decimals(self, cells: pl.Series) -> Times:
        text = cells.str.strip_chars().str.replace(",", ".", literal=True)
        floats = text.cast(pl.Float64, strict=False)
        if floats.null_count() == len(floats):
            return self._from_integers(floats)
        # A float has too few digits for nanoseconds, so it only serves for exponents.
        whole = text.str.extract(r"^[0-9]+(\.[0-9]*)?$", 0).str.extract("^[0-9]+", 0)
        rounded = floats.floor().cast(pl.Int64, strict=False)
        times = self._from_numbers(whole.cast(pl.Int64, strict=False).fill_null(rounded))
        times.outcomes[as_mask(text.str.contains(ROUNDED_NUMBER))] = RowOutcome.ROUNDED
        return times

    def _from_written(self, cells: pl.Series) -> Times:
        return read_written(cells.str.strip_chars(), self._order)

    def _from_numbers(self, column: pl.Series) -> Times:
        numbers = as_ints(column)
        outcomes = all_used(len(column))
        instant = np.full(len(numbers), not self._numbers_are_local)
        mark(outcomes, nulls(column), RowOutcome.BAD_TIME)
        if column.null_count() == len(column):
            return Times(numbers, instant, outcomes)
        seconds = numbers
        if numbers.max() >= _UNIT_STARTS[0]:
            mark(outcomes, _spell_dates(numbers), RowOutcome.BAD_TIME)
            seconds = numbers // _TICKS[np.searchsorted(_UNIT_STARTS, numbers, side="right")]
        if self._origin is None:
            mark(outcomes, numbers < SMALLEST_UNIX, RowOutcome.SMALL_NUMBER)
        else:
            relative = numbers < _LARGEST_RELATIVE
            seconds = np.where(relative, numbers + self._origin, seconds)
            instant = np.where(relative, self._timezone is not None, instant)
        return Times(seconds, instant, outcomes)


class TimeRange(NamedTuple):
    """Unix seconds from `since` up to, but not including, `until`. An open end is infinite."""

    since: float
    until: float


def time_range(options: Input, timezone: str | None) -> TimeRange:
    """The seconds that --since and --until stand for.

    Parameters
    ----------
    options
        The input settings.
    timezone
        The zone of dates that state no offset. None means UTC.

    Examples
    --------
    >>> time_range(Input(until="1970-01-02"), "Europe/Helsinki")
    TimeRange(since=-inf, until=79200)
    """
    zone = timezone or "UTC"
    since = moment("since", options.since, zone) if options.since else -math.inf
    until = moment("until", options.until, zone) if options.until else math.inf
    if since >= until:
        raise StreamprocError("--since must be before --until, or no contact is left.")
    return TimeRange(since, until)


def moment(setting: str, text: str, zone: str) -> int:
    """The Unix second of an option's date or time, which is in `zone` unless it has an offset."""
    try:
        parsed = datetime.fromisoformat(str(text).strip())
        return math.floor(parsed.replace(tzinfo=parsed.tzinfo or ZoneInfo(zone)).timestamp())
    except (ValueError, OverflowError):
        raise StreamprocError(
            f"{flag(setting)} {text!r} is not a date. Write 2024-01-08 or 2024-01-08T09:30."
        ) from None


def unix_unit(text: str) -> str | None:
    """The unit that a time is taken to be in, if it is a Unix time.

    >>> unix_unit("1704708000123"), unix_unit("202401081000")
    ('milliseconds', None)
    """
    numbers = pl.Series([text.replace(",", ".")]).cast(pl.Float64, strict=False)
    if numbers.has_nulls() or _spell_dates(as_ints(numbers)).any():
        return None
    return list(_UNITS)[int(np.searchsorted(_UNIT_STARTS, numbers[0], side="right"))]


def _spell_dates(numbers: Ints) -> Mask:
    """Which numbers are dates like 202401081000 or 20240108100000, and so not milliseconds."""
    minutes = np.where(numbers >= 10**13, numbers // 100, numbers)
    return (minutes >= 1970 * 10**8) & (minutes < 2107 * 10**8)


def _from_plain_iso(cells: pl.Series) -> Times:
    outcomes = all_used(len(cells))
    milliseconds, utc, offset = cells.to_frame("text").select(_ISO_PARTS)
    mark(outcomes, nulls(milliseconds), RowOutcome.BAD_TIME)
    signed = as_ints(offset)  # Such as -330 for -03:30.
    hours, minutes = np.divmod(np.abs(signed), 100)
    east = np.sign(signed) * (hours * 60 + minutes)
    instant = as_mask(utc) | ~nulls(offset)
    seconds = as_ints(milliseconds) // 1000 - east * 60
    return Times(seconds, instant, outcomes, np.where(instant, east, NO_OFFSET))
