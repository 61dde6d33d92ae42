"""The feed's clock, and the sliding window that follows it."""

from typing import Self

import msgspec
import numpy as np

from streamproc.arrays import Ints
from streamproc.units import DAY

WITNESSES = 20


class Clock(msgspec.Struct, frozen=True):
    """The UTC day of the 20th-newest second that holds a contact.

    A few mistyped years cannot move it, and it never goes back. Seconds may come in any order and
    any number of times.

    >>> clock = Clock().seeing(np.arange(19) + 100 * DAY)
    >>> clock.day, clock.seeing(np.array([90 * DAY])).day
    (None, 90)
    """

    newest: tuple[int, ...] = ()

    def seeing(self, seconds: Ints) -> Self:
        if len(self.newest) == WITNESSES:
            seconds = seconds[seconds > self.newest[0]]
        merged = np.sort(np.concatenate([seconds, np.array(self.newest, np.int64)]))
        return type(self)(tuple(merged[np.diff(merged, prepend=-1) != 0][-WITNESSES:].tolist()))

    @property
    def day(self) -> int | None:
        """Days since 1970, or None until there are enough seconds."""
        return self.newest[0] // DAY if len(self.newest) == WITNESSES else None

    def window_start(self, weeks: int | None) -> int:
        """The first second of the window, which has no end."""
        if weeks is None or self.day is None:
            return 0
        return max(0, self.day - 7 * weeks + 1) * DAY
