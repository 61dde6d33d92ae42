"""What the outlook knows of a tie. All of it follows from the tie's own contacts."""

import math

import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import kernel
from streamproc.units import DAY

FEATURES = ("days", "weeks", "span", "contacts_a_day", "recent_7", "recent_28")
# What an active day is worth this many days later, with half-lives of 7 and 28 days.
_DECAY = 0.5 ** (np.arange(1024)[:, None] / np.array([7, 28]))


def tie_features(counted: Histories) -> Floats:
    """A row for each tie, with the natural logarithm of each of `FEATURES`.

    Those are: its active UTC days, its active weeks, the days from its first active day to its
    last with both included, its contacts for each active day, and its active days summed with
    half-lives of 7 and 28 days back from the last.

    Parameters
    ----------
    counted
        The counted contacts of each tie. Each has at least one.

    Examples
    --------
    >>> contacts = Histories(np.array([0, 3]), np.array([0, 60, 7 * DAY]))
    >>> np.exp(tie_features(contacts)).round(2)
    array([[2.  , 2.  , 8.  , 1.5 , 1.5 , 1.84]])
    """
    return _features(counted.offsets, counted.times, _DECAY)


@kernel
def _features(offsets: Ints, seconds: Ints, decay: Floats) -> Floats:
    features = np.empty((len(offsets) - 1, len(FEATURES)))
    for tie in range(len(offsets) - 1):
        first_day = seconds[offsets[tie]] // DAY
        last_day = seconds[offsets[tie + 1] - 1] // DAY
        days = weeks = 0
        recent_7 = recent_28 = 0.0
        previous_day = first_day - 7
        for at in range(offsets[tie], offsets[tie + 1]):
            day = seconds[at] // DAY
            if day != previous_day:
                days += 1
                weeks += (day + 3) // 7 != (previous_day + 3) // 7  # Day 0 was a Thursday.
                age = min(last_day - day, len(decay) - 1)
                recent_7 += decay[age, 0]
                recent_28 += decay[age, 1]
                previous_day = day
        contacts_a_day = (offsets[tie + 1] - offsets[tie]) / days
        span = last_day - first_day + 1.0
        values = float(days), float(weeks), span, contacts_a_day, recent_7, recent_28
        for n, value in enumerate(values):
            features[tie, n] = math.log(value)
    return features
