"""What is known of a tie whatever the basis: this is what a shard stores."""

from typing import NamedTuple, Self

import polars as pl

from streamproc.arrays import Mask
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.spectrum import Peaks, largest_peaks
from streamproc.settings import Model
from streamproc.zones import local_hours

LEAST_PEAKS = 3  # The network tests and the dashboard look at three.


def kept_peaks(model: Model) -> int:
    return max(model.peaks, LEAST_PEAKS)


class Ties(NamedTuple):
    """A batch of ties, each with at least one contact."""

    keys: pl.Series
    seconds: Histories  # Every contact in the window, also those that are not counted.
    histograms: Histograms
    peaks: Peaks

    @classmethod
    def measure(cls, keys: pl.Series, seconds: Histories, model: Model) -> Self:
        counted = seconds.merge_within(model.merge_within)
        hours = Histories(counted.offsets, local_hours(counted.times, model.zone))
        minutes = counted.distinct(counted.times // 60)
        peaks = largest_peaks(minutes, kept_peaks(model), model.sigma)
        return cls(keys, seconds, Histograms.of(hours), peaks)

    def select(self, ties: Mask) -> "Ties":
        if ties.all():
            return self
        peaks = Peaks(self.peaks.energy[ties], self.peaks.cycles[ties])
        return Ties(
            self.keys.filter(ties), self.seconds.select(ties), self.histograms.select(ties), peaks
        )
