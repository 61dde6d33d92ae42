"""The feed's clock, and the sliding window that follows it."""

import math
from datetime import datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from streamproc.arrays import Ints
from streamproc.settings import Model
from streamproc.units import DAY

WITNESSES = 20  # Distinct seconds that must have reached a day before the clock does.
LONGEST_GAP = 7  # Days. Contacts beyond a longer gap must fall on three days to move the clock.
_KEPT_DAYS = 4
_FEW = 2000


class Clock(msgspec.Struct, frozen=True):
    """The UTC day that the feed has reached, as a function of the set of its contacts.

    It is the day of the 20th-newest second, so a few mistyped years cannot move it. And it crosses
    a gap of over a week only once three days lie beyond that, so one stray batch cannot either.
    Both rules can only move it forward, whatever the order of the seconds and their repeats.

    >>> clock = Clock().seeing(np.arange(90 * DAY, 100 * DAY, 60))
    >>> stray = clock.seeing(np.arange(50) + 900 * DAY)
    >>> clock.day, stray.day, stray.seeing(np.array([901 * DAY, 902 * DAY])).day
    (99, 99, 900)
    """

    newest: tuple[int, ...] = ()  # The 20 newest distinct seconds, oldest first.
    days: tuple[int, ...] = ()  # The four newest days that hold a contact, oldest first.

    def seeing(self, seconds: Ints) -> Self:
        """The clock after these contacts."""
        if not len(seconds):
            return self
        return type(self)(
            _greatest(self.newest, seconds, WITNESSES),
            _greatest(self.days, days_of(seconds), _KEPT_DAYS),
        )

    def joined(self, other: "Clock") -> Self:
        """The clock of the contacts of both."""
        if other == self or not other.newest:
            return self
        return type(self)(
            _greatest(self.newest, np.array(other.newest), WITNESSES),
            _greatest(self.days, np.array(other.days), _KEPT_DAYS),
        )

    def with_days(self) -> Self:
        """A clock that was stored without `days`, with such days that it stays where it was."""
        if self.days or not self.newest:
            return self
        days = [second // DAY for second in self.newest]
        if (day := self.witnessed_day) is not None:
            days += [day - 2, day - 1]
        return type(self)(self.newest, _greatest((), np.array(days), _KEPT_DAYS))

    @property
    def witnessed_day(self) -> int | None:
        """The day of the 20th-newest second. The clock is never later."""
        return self.newest[0] // DAY if len(self.newest) == WITNESSES else None

    @property
    def day(self) -> int | None:
        """Days since 1970, or None until there are 20 seconds and three days."""
        if self.witnessed_day is None or len(self.days) < 3:
            return None
        confirmed = self.days[-3]
        for first, second, third in zip(self.days, self.days[1:], self.days[2:], strict=False):
            if max(second - first, third - second) <= LONGEST_GAP:
                confirmed = third
        return min(self.witnessed_day, confirmed)

    def window_start(self, weeks: int | None) -> int:
        """The first second of the window, which has no end."""
        if weeks is None or (day := self.day) is None:
            return 0
        return max(0, day - 7 * weeks + 1) * DAY


def days_of(seconds: Ints) -> Ints:
    """The distinct UTC days of some seconds, of which there is at least one."""
    first_day = int(seconds.min()) // DAY
    return first_day + np.flatnonzero(np.bincount(seconds // DAY - first_day))


def _greatest(kept: tuple[int, ...], values: Ints, count: int) -> tuple[int, ...]:
    """The ``count`` greatest distinct values of both, in ascending order."""
    if len(kept) == count:
        values = values[values > kept[0]]
    if len(values) > _FEW:  # The greatest few nearly always hold enough distinct ones.
        greatest = np.unique(np.partition(values, -_FEW)[-_FEW:])
        values = greatest if len(greatest) >= count else np.unique(values)
    return tuple(sorted({*kept, *values[-_FEW:].tolist()})[-count:])


def window_start(clock: Clock, model: Model, until: float = math.inf) -> int:
    """The first second of the window: the weeks before ``until``, or else up to the clock.

    >>> window_start(Clock(), Model(window="1w"), until=10 * DAY) // DAY
    3
    """
    if model.weeks is None or until == math.inf:
        return clock.window_start(model.weeks)
    end = datetime.fromtimestamp(until, ZoneInfo(model.zone))
    return max(0, int((end - timedelta(weeks=model.weeks)).timestamp()))


def result_date(clock: Clock, until: float = math.inf) -> int:
    """The Unix second that a result speaks of: ``until``, or else the end of the clock's day.

    Before the clock has started, that is the end of the newest day with a contact.

    >>> result_date(Clock().seeing(np.array([5 * DAY + 60]))) // DAY
    6
    """
    if until != math.inf:
        return int(until)
    day = max(clock.days, default=0) if clock.day is None else clock.day
    return (day + 1) * DAY
