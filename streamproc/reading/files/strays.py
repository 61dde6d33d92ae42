"""Finds the few times that lie far from all the others, such as those of an unset clock."""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from streamproc.arrays import Ints
from streamproc.units import DAY

_YEAR = 365 * DAY
_MOST_STRAYS = 0.01


class Era(NamedTuple):
    """A run of times with no gap of over a year."""

    first: int
    last: int
    rows: int


class Eras:
    """The eras of a column of times, which comes a part at a time."""

    def __init__(self) -> None:
        self._eras: list[Era] = []

    def add(self, seconds: Ints) -> None:
        seconds = np.sort(seconds)
        runs = np.split(seconds, np.flatnonzero(np.diff(seconds) > _YEAR) + 1)
        found = [Era(int(run[0]), int(run[-1]), len(run)) for run in runs if len(run)]
        eras, self._eras = sorted(self._eras + found), []
        for era in eras:
            if self._eras and era.first - self._eras[-1].last <= _YEAR:
                first, last, rows = self._eras.pop()
                era = Era(first, max(last, era.last), rows + era.rows)
            self._eras.append(era)

    def latest(self) -> int:
        return self._eras[-1].last if self._eras else 0

    def without_strays(self, rows: int, since: float, until: float) -> tuple[float, float]:
        """The first and last second to keep. Infinite on a side that has no strays."""
        eras = self._eras
        total = sum(era.rows for era in eras)
        best, kept = (-math.inf, math.inf), total
        for i, j in combinations_with_replacement(range(len(eras)), 2):
            first, last = eras[i].first, eras[j].last
            before = first - eras[i - 1].last if i else math.inf
            after = eras[j + 1].first - last if j + 1 < len(eras) else math.inf
            inside = sum(era.rows for era in eras[i : j + 1])
            few = total - inside <= _MOST_STRAYS * rows and 2 * inside > total
            if few and min(before, after) > last - first and inside < kept:
                # A bound on a side, or a range wholly on that side, says what is wanted there.
                early = math.isinf(since) and until > first
                late = math.isinf(until) and since <= last
                best, kept = (first if early else -math.inf, last if late else math.inf), inside
        return best
