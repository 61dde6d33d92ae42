"""What is known of a tie whatever the basis. This is what a shard stores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from streamproc.arrays import Mask
from streamproc.maths.contacts import Contacts
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.spectrum import Peaks, largest_peaks
from streamproc.maths.spectrum_bound import Bounds, updated_peaks
from streamproc.settings import Model

LEAST_PEAKS = 3  # The network tests and the dashboard look at three.


def kept_peaks(model: Model) -> int:
    """How many peaks of each tie's spectrum are stored and emitted."""
    return max(model.peaks, LEAST_PEAKS)


@dataclass(frozen=True, eq=False)
class Ties:
    """A batch of ties: their contacts, and what would be costly to work out from those again.

    Parameters
    ----------
    keys
        Each tie's key, ascending.
    seconds
        Every contact in the window, also those that ``--merge-within`` does not count.
    peaks
        The largest peaks of each tie's spectrum.
    bounds
        What spares a busy tie a scan of its spectrum at its next change.
    model
        The settings that the peaks were found with.
    """

    keys: pl.Series
    seconds: Contacts
    peaks: Peaks
    bounds: Bounds
    model: Model

    @classmethod
    def of(cls, keys: pl.Series, seconds: Contacts, model: Model) -> Self:
        """Ties with these contacts, at least one each."""
        peaks = largest_peaks(_minutes(seconds, model), kept_peaks(model), model.sigma)
        return cls(keys, seconds, peaks, Bounds.none(len(keys)), model)

    def with_contacts(self, seconds: Contacts) -> "Ties":
        """The same ties with these contacts instead, at least one each.

        The peaks are those that `of` would find, but busy ties that changed little cost less.
        """
        model = self.model
        now = _minutes(seconds, model)
        before = _minutes(self.seconds, model)
        peaks, bounds = updated_peaks(now, before, self.bounds, kept_peaks(model), model.sigma)
        return Ties(self.keys, seconds, peaks, bounds, model)

    @cached_property
    def counted(self) -> Contacts:
        """The contacts that ``--merge-within`` leaves."""
        return self.seconds.merge_within(self.model.merge_within)

    @cached_property
    def histograms(self) -> Histograms:
        """The counted contacts by hour of the week."""
        hours = self.counted.local_hours(self.model.zone)
        return Histograms.of(Histories(self.counted.offsets, hours))

    def active_hours(self, model: Model) -> Histories:
        """Each tie's distinct local hours with a counted contact, since a Monday midnight."""
        return self.counted.distinct_sorted(self.counted.local_hours(model.zone))

    def select(self, ties: Mask) -> "Ties":
        """Only the marked ties."""
        if ties.all():
            return self
        peaks = Peaks(self.peaks.energy[ties], self.peaks.cycles[ties])
        seconds = self.seconds.select(ties)
        return Ties(self.keys.filter(ties), seconds, peaks, self.bounds.select(ties), self.model)


def _minutes(seconds: Contacts, model: Model) -> Histories:
    """Each tie's distinct minutes with a counted contact."""
    counted = Histories(seconds.offsets, seconds.times).merge_within(model.merge_within)
    return counted.distinct(counted.times // 60)
