"""The planted social times."""

import numpy as np

from streamproc.arrays import Floats
from streamproc.units import HOUR

# Per layer: its strength on each day from Monday, and its daily bumps as (hour, width, height).
_LAYERS = {
    "workweek_daytime": ((1, 1, 1, 1, 0.9, 0.02, 0.01), ((10.3, 1.5, 1), (14.4, 1.6, 0.9))),
    "workweek_evening": ((1, 1, 1, 1, 0.1, 0.02, 0.5), ((18.6, 1.1, 0.8), (20.8, 1.3, 1))),
    "weekend_daytime": ((0.01, 0.01, 0.01, 0.01, 0.02, 1, 0.9), ((11.5, 1.6, 1), (15, 1.7, 0.9))),
    "weekend_evening": ((0.01, 0.01, 0.02, 0.06, 1, 1, 0.03), ((20.3, 1.5, 1), (23.6, 1.8, 0.7))),
}
NAMES = tuple(_LAYERS)
POPULARITY = (0.36, 0.30, 0.18, 0.16)
_BACKGROUND = 0.01


def planted_profiles() -> Floats:
    """The layers as columns of 168 hours, each summing to 1. They overlap at their edges."""
    middles = np.arange(168) + 0.5
    profiles = np.zeros((168, len(NAMES)))
    for layer, (days, bumps) in enumerate(_LAYERS.values()):
        for day, strength in enumerate(days):
            for hour, width, height in bumps:
                distance = (middles - 24 * day - hour + 84) % 168 - 84
                profiles[:, layer] += strength * height * np.exp(-0.5 * (distance / width) ** 2)
    profiles /= profiles.sum(axis=0)
    return (1 - _BACKGROUND) * profiles + _BACKGROUND / 168


def draw_seconds(profile: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Times from the start of an hourly profile, drawn in proportion to it.

    Parameters
    ----------
    profile
        The weight of each hour.
    count
        The number of times, which are in seconds.
    rng
        The source of every random choice.
    """
    hours = rng.choice(len(profile), count, p=profile / profile.sum())
    return HOUR * (hours + rng.random(count))
