"""Each tie's contacts by hour of the week, on the local clock."""

from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Bytes, Ints, Mask
from streamproc.maths.histories import Histories, offsets_of
from streamproc.maths.kernels import kernel, lowest_bit
from streamproc.units import HOURS

_WORD = 56  # The hours whose bits share an integer.


class Histograms(NamedTuple):
    """A row of 168 bins for each tie, without the empty bins.

    Parameters
    ----------
    offsets
        Tie ``i`` owns ``offsets[i]:offsets[i + 1]`` of the other two.
    hours
        Each tie's hours of the week that have a contact, ascending. Monday 00:00 is 0.
    counts
        The contacts in each of those.
    """

    offsets: Ints
    hours: Bytes
    counts: Ints

    @classmethod
    def of(cls, hours: Histories) -> Self:
        """Count each tie's `local_hours` by hour of the week."""
        return cls(*_count(hours.offsets, hours.times))

    def between(self, start: int, stop: int) -> "Histograms":
        """The ties from ``start`` up to ``stop``, without a copy of their bins."""
        offsets = self.offsets[start : stop + 1]
        bins = slice(offsets[0], offsets[-1])
        return Histograms(offsets - offsets[0], self.hours[bins], self.counts[bins])

    def select(self, ties: Mask) -> "Histograms":
        """Only the marked ties."""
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
    room = min(len(times), HOURS * ties)
    starts = np.zeros_like(offsets)
    hours = np.empty(room, np.uint8)
    counts = np.empty(room, np.int64)
    x = np.zeros(HOURS, np.int64)
    filled = np.zeros(HOURS // _WORD, np.int64)  # A bit for each hour, since most bins are empty.
    n = 0
    for tie in range(ties):
        for at in range(offsets[tie], offsets[tie + 1]):
            hour = times[at] % HOURS
            x[hour] += 1
            filled[hour // _WORD] |= 1 << hour % _WORD
        for word in range(len(filled)):
            while filled[word]:
                hour = word * _WORD + lowest_bit(filled[word])
                filled[word] &= filled[word] - 1
                hours[n] = hour
                counts[n] = x[hour]
                x[hour] = 0
                n += 1
        starts[tie + 1] = n
    return starts, hours[:n], counts[:n]
