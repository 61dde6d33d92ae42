"""Layers that the calendar fixes, for when none can be learnt."""

import numpy as np

from streamproc.arrays import Floats
from streamproc.basis.basis import Basis
from streamproc.units import HOURS

NAMES = ("workweek_daytime", "workweek_evening", "weekend_daytime", "weekend_evening")
WEEKDAY, TIME_OF_DAY = np.divmod(np.arange(HOURS), 24)
DAYTIME = (TIME_OF_DAY >= 6) & (TIME_OF_DAY < 18)
# From Friday 18:00 to Sunday 17:59.
WEEKEND = (np.arange(HOURS) >= 4 * 24 + 18) & (np.arange(HOURS) < 6 * 24 + 18)

# Relative activity from midnight on: a quiet night, a busy day and an evening peak.
_TYPICAL_DAY = [
    *(20, 11, 6, 4, 3, 4, 10, 25, 48, 68, 80, 86),
    *(88, 86, 86, 88, 94, 100, 100, 95, 86, 72, 54, 35),
]


def with_uniform(profiles: Floats) -> Floats:
    """Scale each column to sum to 1, with 0.1% spread evenly so that no hour is impossible."""
    raised = profiles + 1e-300
    return np.asarray(0.999 * raised / raised.sum(axis=0) + 0.001 / HOURS)


def calendar_profiles(population: Floats) -> Floats:
    """The population's profile cut into the four `NAMES`. Flat blocks would predict far worse."""
    block = 2 * WEEKEND + ~DAYTIME  # For each hour of the week, the position of its layer.
    return with_uniform((population[:, None] + 1e-9) * (block[:, None] == np.arange(4)))


_TYPICAL_WEEK = np.tile(np.array(_TYPICAL_DAY, float), 7)
BUILT_IN = Basis.of(NAMES, calendar_profiles(_TYPICAL_WEEK).round(12), _TYPICAL_WEEK, "built-in")
