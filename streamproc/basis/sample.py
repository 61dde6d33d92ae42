"""The ties that a basis is learnt from."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Floats, Mask
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories

MOST_TIES = 500_000


class Sample(NamedTuple):
    """Some ties, in the order of their ids.

    Attributes
    ----------
    pairs
        Their ``a`` and ``b``.
    active
        Each tie's active hours: its distinct local hours with a contact, since a Monday midnight.
    histograms
        Each tie's contacts by hour of the week.
    """

    pairs: pl.DataFrame
    active: Histories
    histograms: Histograms

    def select(self, ties: Mask) -> "Sample":
        """Only the marked ties."""
        if ties.all():
            return self
        return Sample(
            self.pairs.filter(ties), self.active.select(ties), self.histograms.select(ties)
        )

    def without(self, people: Collection[str]) -> "Sample":
        """Without the ties of these people."""
        return self.select(~involving(self.pairs, people))

    def population(self) -> Floats:
        """The contacts of all the ties in each hour of the week. None is quite zero."""
        return self.histograms.pooled().astype(np.float64) + 1e-6


def involving(pairs: pl.DataFrame, people: Collection[str]) -> Mask:
    """Which ties have one of these people as their ``a`` or ``b``."""
    ids = list(people)
    return (pairs["a"].is_in(ids) | pairs["b"].is_in(ids)).to_numpy()
