"""The ties that the outlook learns from, and what they looked like at earlier dates."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Floats, Mask
from streamproc.maths.histories import Histories, offsets_of
from streamproc.outlook.curve import chance_after
from streamproc.outlook.features import tie_features
from streamproc.outlook.model import OutlookModel
from streamproc.units import DAY

HORIZON_DAYS = 28  # The outlook is the chance of a contact within this many days.
HORIZON = HORIZON_DAYS * DAY
# A dozen coefficients need no more than this.
MOST_TIES = 30_000
MOST_CONTACTS = 3_000_000
# Twice as many are kept at first, so that later contacts crowd out none before the result's date.
OFFERED_TIES = 2 * MOST_TIES


class Cut(NamedTuple):
    """The ties that were known at an earlier date, and which of them came back.

    Attributes
    ----------
    past
        Their contacts before that date.
    features
        The `tie_features` of those contacts.
    silent_days
        The days from the last of them to that date.
    returned
        Whether the tie had a contact in the 28 days from that date.
    """

    past: Histories
    features: Floats
    silent_days: Floats
    returned: Mask

    @classmethod
    def at(cls, ties: Histories, second: int) -> Self:
        """Cut the contacts of ``ties`` at a Unix second."""
        past = ties.where(ties.times < second)
        known = past.sizes() > 0
        returned = ties.where(ties.times < second + HORIZON).sizes() > past.sizes()
        past = past.select(known)
        return cls(past, tie_features(past), (second - past.last()) / DAY, returned[known])

    def outlook(self, model: OutlookModel) -> Floats:
        """The outlook that a model would have given each tie at that date."""
        return chance_after(model.curves(self.features), self.silent_days)


class _Drawn(NamedTuple):
    """Ties with the hashes of their keys."""

    hashes: NDArray[np.uint64]
    ties: Histories

    def least(self, most_ties: int, most_contacts: int) -> "_Drawn":
        """The ties in the order of their hashes, until either limit is reached."""
        order = np.argsort(self.hashes)[:most_ties]
        sizes = self.ties.sizes()[order]
        count = min(len(order), int(np.searchsorted(offsets_of(sizes), most_contacts)))
        order = order[:count]
        offsets = offsets_of(sizes[:count])
        moves = np.repeat(self.ties.offsets[order] - offsets[:-1], sizes[:count])
        times = self.ties.times[np.arange(offsets[-1]) + moves]
        return _Drawn(self.hashes[order], Histories(offsets, times))


class OutlookSample:
    """A random sample of ties, of bounded size, that does not depend on the order of its parts.

    It keeps the ties whose keys have the least hashes.

    Parameters
    ----------
    seed
        The seed of the hash.
    """

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        nothing = Histories(np.zeros(1, np.int64), np.zeros(0, np.int64))
        self._drawn = _Drawn(np.zeros(0, np.uint64), nothing)

    def add(self, keys: pl.Series, counted: Histories) -> None:
        """Offer some ties. Each tie may be offered once.

        Offer the weak ones too: to choose ties by their contacts is to choose by the outcome.

        Parameters
        ----------
        keys
            Their keys.
        counted
            Their counted contacts in the window.
        """
        hashes, ties = self._drawn
        both = Histories(
            np.concatenate([ties.offsets[:-1], counted.offsets + len(ties.times)]),
            np.concatenate([ties.times, counted.times]),
        )
        drawn = _Drawn(np.concatenate([hashes, keys.hash(self._seed).to_numpy()]), both)
        self._drawn = drawn.least(OFFERED_TIES, 2 * MOST_CONTACTS)

    def before(self, second: int) -> Histories:
        """The sample as it would be if the log ended just before a Unix second."""
        hashes, ties = self._drawn
        past = ties.where(ties.times < second)
        known = past.sizes() > 0
        return _Drawn(hashes[known], past.select(known)).least(MOST_TIES, MOST_CONTACTS).ties
