"""What is known of a tie whatever the basis. This is what a shard stores."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from streamproc.arrays import Mask
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.spectrum import Peaks, largest_peaks
from streamproc.settings import Model
from streamproc.zones import local_hours

LEAST_PEAKS = 3  # The network tests and the dashboard look at three.


def kept_peaks(model: Model) -> int:
    """How many peaks of each tie's spectrum are stored and emitted."""
    return max(model.peaks, LEAST_PEAKS)


class Ties(NamedTuple):
    """A batch of ties, each with at least one contact."""

    keys: pl.Series
    seconds: Histories  # Every contact in the window, also those that are not counted.
    histograms: Histograms
    peaks: Peaks

    @classmethod
    def of(cls, keys: pl.Series, seconds: Histories, model: Model) -> Self:
        """Work out the histograms and the spectral peaks of these contacts."""
        counted = seconds.merge_within(model.merge_within)
        hours = Histories(counted.offsets, local_hours(counted.times, model.zone))
        minutes = counted.distinct(counted.times // 60)
        peaks = largest_peaks(minutes, kept_peaks(model), model.sigma)
        return cls(keys, seconds, Histograms.of(hours), peaks)

    @classmethod
    def measure(cls, keys: pl.Series, seconds: Histories, model: Model) -> Self:
        return cls.of(keys, seconds, model)

    def active_hours(self, model: Model) -> Histories:
        """Each tie's distinct local hours with a counted contact, since a Monday midnight."""
        counted = self.seconds.merge_within(model.merge_within)
        return counted.distinct(local_hours(counted.times, model.zone))

    def select(self, ties: Mask) -> "Ties":
        """Only the marked ties."""
        if ties.all():
            return self
        peaks = Peaks(self.peaks.energy[ties], self.peaks.cycles[ties])
        return Ties(
            self.keys.filter(ties), self.seconds.select(ties), self.histograms.select(ties), peaks
        )


class CompactTies:
    """Ties that wait in memory for a basis, with their seconds in four bytes each."""

    def __init__(self, ties: Ties) -> None:
        self._seconds = ties.seconds.times.astype(np.uint32)
        self._rest = ties._replace(seconds=ties.seconds._replace(times=np.zeros(0, np.int64)))

    def __len__(self) -> int:
        return len(self._rest.keys)

    def expand(self) -> Ties:
        """The ties as they were given."""
        seconds = self._rest.seconds._replace(times=self._seconds.astype(np.int64))
        return self._rest._replace(seconds=seconds)
