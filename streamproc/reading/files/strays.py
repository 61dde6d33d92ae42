"""Finds the few times that lie far from all the others, such as those of an unset clock."""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np

from streamproc.units import DAY

_LONG_GAP = 365  # Days
_MOST_STRAYS = 0.01


def range_without_strays(
    rows_by_day: Counter[int], rows: int, since: float, until: float
) -> tuple[float, float]:
    """The first and last second to keep. It is infinite on a side where all are kept.

    The days are cut into eras at each long gap. The result is the narrowest run of eras that
    holds nearly all rows, and lies further from the other eras than its own length.
    """
    days = np.array(sorted(rows_by_day))
    eras = [era.tolist() for era in np.split(days, np.flatnonzero(np.diff(days) > _LONG_GAP) + 1)]
    sizes = [sum(rows_by_day[day] for day in era) for era in eras]
    total = fewest = sum(sizes)
    kept = (-math.inf, math.inf)
    for i, j in combinations_with_replacement(range(len(eras) if total else 0), 2):
        before = eras[i][0] - eras[i - 1][-1] if i else math.inf
        after = eras[j + 1][0] - eras[j][-1] if j + 1 < len(eras) else math.inf
        inside = sum(sizes[i : j + 1])
        leaves_few = total - inside <= _MOST_STRAYS * rows and 2 * inside > total
        if leaves_few and min(before, after) > eras[j][-1] - eras[i][0] and inside < fewest:
            fewest = inside
            first = eras[i][0] * DAY
            last = (eras[j][-1] + 1) * DAY - 1
            # Strays on one side are wanted if an option bounds that side, or selects only it.
            wants_early = math.isfinite(since) or until <= first
            wants_late = math.isfinite(until) or since > last
            kept = (-math.inf if wants_early else first, math.inf if wants_late else last)
    return kept
