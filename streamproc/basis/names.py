"""Names for layers, from when they are strong, kept steady from one basis to the next."""

from functools import cache
from itertools import chain, count, permutations

import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.basis.basis import Basis
from streamproc.basis.calendar import DAYTIME, TIME_OF_DAY, WEEKDAY, WEEKEND

SAME_MEANING = 0.7  # The least cosine at which a layer keeps its name.
_DAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
# The part of the day that each hour is in, from midnight on.
_PARTS = (
    ["night"] * 5
    + ["morning"] * 6
    + ["midday"] * 3
    + ["afternoon"] * 4
    + ["evening"] * 3
    + ["late_evening"] * 3
)


def match(old: Floats, new: Floats) -> tuple[Ints, Ints, Floats]:
    """Pair the layers of two bases so that the sum of the cosines is greatest.

    For each pair, return its column in ``old``, its column in ``new``, and their cosine.
    """
    cosines = (old / np.linalg.norm(old, axis=0)).T @ (new / np.linalg.norm(new, axis=0))
    J = max(cosines.shape)  # At most 8: trying every order is quicker than importing SciPy.
    square = np.pad(cosines, [(0, J - size) for size in cosines.shape])
    orders = _orders(J)
    best = orders[square[np.arange(J), orders].sum(axis=1).argmax(), : len(cosines)]
    rows = np.flatnonzero(best < cosines.shape[1])
    return rows, best[rows], cosines[rows, best[rows]]


@cache
def _orders(J: int) -> Ints:
    return np.array(list(permutations(range(J))))


def _descriptions(profile: Floats) -> list[str]:
    """Names for one layer, from the broadest to the most particular."""
    weekend = profile[WEEKEND].sum()
    week = "weekend_" if weekend > 0.5 else "workweek_" if weekend < 0.2 else ""
    daily = np.bincount(TIME_OF_DAY, profile)
    peak = int((daily + np.roll(daily, 1) / 2 + np.roll(daily, -1) / 2).argmax())
    part = _PARTS[peak]
    by_day = np.bincount(WEEKDAY, profile)
    broad = "daytime" if profile[DAYTIME].sum() > 0.5 else "night" if part == "night" else "evening"
    day = f"{_DAYS[by_day.argmax()]}_" if by_day.max() > 0.4 else week
    return [week + broad, day + part, f"{day}{part}_{peak:02}h"]


def name_layers(profiles: Floats, current: Basis | None = None) -> tuple[list[str], Floats]:
    """Unique names, and the profiles in the order of those names.

    A layer that means what one of the current basis does takes its name and position.
    """
    J = profiles.shape[1]
    # Workweek layers come first, and then earlier ones, in a day that starts at 05:00.
    centre = ((TIME_OF_DAY - 5) % 24) @ profiles
    order = np.lexsort((centre, profiles[WEEKEND].sum(axis=0) > 0.5)).tolist()
    names: dict[int, str] = {}
    if current is not None:
        old, new, cosine = match(current.profiles, profiles)
        order = new.tolist() + [j for j in order if j not in new]
        names = {
            j: current.names[i]
            for i, j, c in zip(old, new, cosine, strict=True)
            if c >= SAME_MEANING
        }

    options = [_descriptions(profiles[:, j]) for j in range(J)]
    for j in order:
        if j not in names:
            broad, *particular = options[j]
            shared = sum(other[0].endswith(broad) for other in options) > 1
            numbered = (f"{particular[-1]}_{n}" for n in count(2))
            choices = chain(particular if shared else options[j], numbered)
            names[j] = next(name for name in choices if name not in names.values())
    return [names[j] for j in order], profiles[:, order]
