"""What the outlook knows of a tie. All of it follows from the tie's own contacts."""

import math

import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import kernel, step
from streamproc.units import DAY

FEATURES = ("days", "span", "contacts_a_day", "recent_7", "recent_28", "recent_weeks")
# What activity is worth this many days later, with half-lives of 7, 28 and 42 days.
_DECAY = 0.5 ** (np.arange(1024)[:, None] / np.array([7, 28, 42]))


def tie_features(counted: Histories) -> Floats:
    """A row for each tie, with the natural logarithm of each of `FEATURES`.

    - ``days``: its active UTC days.
    - ``span``: the days from the first of them to the last, with both included.
    - ``contacts_a_day``: its contacts for each active day.
    - ``recent_7`` and ``recent_28``: its active days, summed with half-lives of 7 and 28 days back
      from the last.
    - ``recent_weeks``: its active weeks, summed likewise with a half-life of six weeks.

    Parameters
    ----------
    counted
        The counted contacts of each tie. Each has at least one.

    Examples
    --------
    >>> contacts = Histories(np.array([0, 3]), np.array([0, 60, 7 * DAY]))
    >>> np.exp(tie_features(contacts)).round(2)
    array([[2.  , 8.  , 1.5 , 1.5 , 1.84, 1.89]])
    """
    return _features(counted.offsets, counted.times, _DECAY)


@step
def _week(day: int) -> int:
    """Weeks start on Monday, and day 0 was a Thursday."""
    return (day + 3) // 7


@kernel
def _features(offsets: Ints, seconds: Ints, decay: Floats) -> Floats:
    features = np.empty((len(offsets) - 1, len(FEATURES)))
    oldest = len(decay) - 1
    for tie in range(len(offsets) - 1):
        first_day = seconds[offsets[tie]] // DAY
        last_day = seconds[offsets[tie + 1] - 1] // DAY
        days = 0
        recent_7 = recent_28 = recent_weeks = 0.0
        previous_day = first_day - 7
        for at in range(offsets[tie], offsets[tie + 1]):
            day = seconds[at] // DAY
            if day != previous_day:
                days += 1
                age = min(last_day - day, oldest)
                recent_7 += decay[age, 0]
                recent_28 += decay[age, 1]
                if _week(day) != _week(previous_day):
                    recent_weeks += decay[min(7 * (_week(last_day) - _week(day)), oldest), 2]
                previous_day = day
        contacts_a_day = (offsets[tie + 1] - offsets[tie]) / days
        span = last_day - first_day + 1.0
        values = float(days), span, contacts_a_day, recent_7, recent_28, recent_weeks
        for n, value in enumerate(values):
            features[tie, n] = math.log(value)
    return features
