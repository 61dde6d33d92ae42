"""Between Unix seconds and the wall clock of a zone, for whole arrays, as `zoneinfo` has it."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from streamproc.arrays import Ints
from streamproc.units import DAY, HOUR

Offset = Callable[[int, ZoneInfo], timedelta | None]
_MONDAY_TO_EPOCH = 72  # In hours: 1 January 1970 was a Thursday.
_BLOCK_DAYS = 32  # Offsets are looked up, and remembered, for this many days at a time.


def to_wall_clock(seconds: Ints, zone: str) -> Ints:
    """What a zone's clocks show at these instants, in seconds since they showed 1970.

    >>> to_wall_clock(np.array([0]), "Europe/Helsinki")
    array([7200])
    """
    return seconds if zone == "UTC" else seconds + _offsets(seconds, zone, _at_instant)


def from_wall_clock(seconds: Ints, zone: str) -> Ints:
    """The instants at which a zone's clocks show these times. It undoes `to_wall_clock`.

    A repeated hour takes its first occurrence, and a skipped one moves forward.
    """
    return seconds if zone == "UTC" else seconds - _offsets(seconds, zone, _at_wall_clock)


def local_hours(seconds: Ints, zone: str) -> Ints:
    """Hours on the local clock since a Monday midnight: ``168 * week + 24 * weekday + hour``."""
    return wall_clock_hours(to_wall_clock(seconds, zone))


def wall_clock_hours(wall_clock: Ints) -> Ints:
    """The `local_hours` of times that are on the local clock already."""
    return wall_clock // HOUR + _MONDAY_TO_EPOCH


def _at_instant(second: int, zone: ZoneInfo) -> timedelta | None:
    return datetime.fromtimestamp(second, zone).utcoffset()


def _at_wall_clock(second: int, zone: ZoneInfo) -> timedelta | None:
    return zone.utcoffset(datetime(1970, 1, 1) + timedelta(seconds=second))


def _offsets(seconds: Ints, zone: str, offset: Offset) -> Ints:
    """Each time's offset from UTC, from a table of the days in the blocks that occur."""
    if not len(seconds):
        return seconds
    first = int(seconds.min()) // DAY // _BLOCK_DAYS
    days = seconds // DAY - first * _BLOCK_DAYS
    is_used = np.bincount(days // _BLOCK_DAYS) > 0
    table = np.zeros((3, len(is_used), _BLOCK_DAYS), np.int64)
    for block in np.flatnonzero(is_used).tolist():
        table[:, block] = _block(first + block, zone, offset)
    early, change, late = table.reshape(3, -1)
    offsets: Ints = early.take(days)
    on_change = np.flatnonzero((early != late).take(days))  # The few on days when clocks change.
    after_change = on_change[seconds[on_change] >= change[days[on_change]]]
    offsets[after_change] = late[days[after_change]]
    return offsets


@lru_cache(maxsize=2**12)
def _block(number: int, zone: str, offset: Offset) -> Ints:
    """A column for each day of a block, with what `_day` gives."""
    days = range(number * _BLOCK_DAYS, (number + 1) * _BLOCK_DAYS)
    return np.array([_day(day, zone, offset) for day in days]).T


def _day(day: int, zone: str, offset: Offset) -> tuple[int, int, int]:
    """A day's first offset, the second at which that ends, and its last offset."""

    def at(second: int) -> int:
        return int((offset(second, ZoneInfo(zone)) or timedelta()).total_seconds())

    seconds = range(day * DAY, (day + 1) * DAY)
    early = at(seconds[0])
    late = at(seconds[-1])
    lasts = DAY if early == late else bisect_left(seconds, True, key=lambda s: at(s) != early)
    return early, seconds[0] + lasts, late
