"""From the wall clock of a zone to Unix seconds.

A repeated hour takes its first occurrence and a skipped one moves forward, as in `zoneinfo`.
"""

import math
from bisect import bisect_left
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from streamproc.errors import StreamprocError
from streamproc.reading.rows import Ints
from streamproc.settings import flag
from streamproc.units import DAY


def from_wall_clock(seconds: Ints, zone: str) -> Ints:
    """The instants at which a zone's clocks show these times.

    >>> from_wall_clock(np.array([7200]), "Europe/Helsinki")
    array([0])
    """
    days = seconds // DAY
    first = int(days.min())
    days -= first
    table = np.zeros((3, days.max() + 1), np.int64)
    for day in np.flatnonzero(np.bincount(days)).tolist():
        table[:, day] = _offsets(first + day, zone)
    early, change, late = table.take(days, axis=1)
    offsets: Ints = np.where(seconds < change, early, late)
    return seconds - offsets


@lru_cache(maxsize=2**16)
def _offsets(day: int, zone: str) -> tuple[int, int, int]:
    """A day's offset from UTC at its start, the second at which that ends, and the last offset."""

    def offset(second: int) -> int:
        clock = datetime(1970, 1, 1, tzinfo=ZoneInfo(zone)) + timedelta(seconds=second)
        return second - int(clock.timestamp())

    seconds = range(day * DAY, (day + 1) * DAY)
    early, late = offset(seconds[0]), offset(seconds[-1])
    unchanged = (
        DAY if early == late else bisect_left(seconds, True, key=lambda s: offset(s) != early)
    )
    return early, seconds[0] + unchanged, late


def moment(setting: str, text: str, zone: str) -> int:
    """The Unix second of an option's date or time, which is in `zone` unless it has an offset."""
    try:
        parsed = datetime.fromisoformat(str(text).strip())
        return math.floor(parsed.replace(tzinfo=parsed.tzinfo or ZoneInfo(zone)).timestamp())
    except (ValueError, OverflowError):
        raise StreamprocError(
            f"{flag(setting)} {text!r} is not a date. Write 2024-01-08 or 2024-01-08T09:30."
        ) from None
