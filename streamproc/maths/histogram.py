"""Each tie's contacts by hour of the week, on the population's clock."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.maths.histories import Histories, offsets_of
from streamproc.maths.kernels import Bytes, Ints, kernel
from streamproc.units import HOUR

HOURS = 168
_MONDAY_TO_EPOCH = 72  # 1 January 1970 was a Thursday.


def local_hours(seconds: Ints, zone: str) -> Ints:
    """Hours on the local clock since a Monday midnight: ``168 * week + 24 * weekday + hour``."""
    if zone != "UTC":
        instants = pl.Series(seconds * 1000).cast(pl.Datetime("ms", "UTC"))
        wall = instants.dt.convert_time_zone(zone).dt.replace_time_zone(None)
        seconds = wall.to_physical().to_numpy() // 1000
    return seconds // HOUR + _MONDAY_TO_EPOCH


class Histograms(NamedTuple):
    """Sparse rows of 168 bins: tie ``i`` owns ``offsets[i]:offsets[i + 1]`` of the other two."""

    offsets: Ints
    hours: Bytes
    counts: Ints

    @classmethod
    def of(cls, hours: Histories) -> Self:
        """Count each tie's `local_hours` by hour of the week."""
        return cls(*_count(hours.offsets, hours.times))

    @classmethod
    def from_dense(cls, dense: Ints) -> Self:
        ties, hours = np.nonzero(dense)
        sizes = np.bincount(ties, minlength=len(dense))
        return cls(offsets_of(sizes), hours.astype(np.uint8), dense[ties, hours].astype(np.int64))

    def select(self, ties: NDArray[np.bool_]) -> "Histograms":
        sizes = np.diff(self.offsets)
        bins = np.repeat(ties, sizes)
        return Histograms(offsets_of(sizes[ties]), self.hours[bins], self.counts[bins])

    def totals(self) -> Ints:
        """Each tie's number of contacts, ``w``."""
        return np.diff(offsets_of(self.counts)[self.offsets])

    def pooled(self) -> Ints:
        """The histogram of all the ties together."""
        return np.bincount(self.hours, self.counts, HOURS).astype(np.int64)


@kernel
def _count(offsets: Ints, times: Ints) -> tuple[Ints, Bytes, Ints]:
    ties = len(offsets) - 1
    room = min(len(times), HOURS * ties) + 1
    starts, hours = np.zeros_like(offsets), np.empty(room, np.uint8)
    counts, x, n = np.empty(room, np.int64), np.zeros(HOURS, np.int64), 0
    for tie in range(ties):
        for at in range(offsets[tie], offsets[tie + 1]):
            x[times[at] % HOURS] += 1
        for hour in range(HOURS):
            hours[n], counts[n] = hour, x[hour]
            n += x[hour] > 0
            x[hour] = 0
        starts[tie + 1] = n
    return starts, hours[:n], counts[:n]
