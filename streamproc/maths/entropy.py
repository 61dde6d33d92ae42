"""Multiplexity: the entropy of a tie's shares, and how much of it chance would give."""

import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories, offsets_of
from streamproc.maths.kernels import each
from streamproc.maths.shares import bic_shares
from streamproc.units import HOURS


def entropy(shares: Floats) -> Floats:
    """``−Σ α ln α`` of each row.

    >>> entropy(np.array([[1.0, 0.0], [0.5, 0.5]])).round(3)
    array([0.   , 0.693])
    """
    logs = np.log(np.where(shares > 0, shares, 1.0))
    return np.asarray(0.0 - (shares * logs).sum(axis=1))


def shuffled(totals: Ints, profile: Floats, seed: int) -> Histograms:
    """Histograms with these numbers of contacts, each contact drawn from a weekly profile.

    Parameters
    ----------
    totals
        Each tie's number of contacts.
    profile
        A weight for each hour of the week.
    seed
        Of the draws.
    """
    rng = np.random.default_rng(seed)
    profile = profile / profile.sum()
    parts = [
        _draw(totals[at : at + 100_000], profile, rng) for at in range(0, len(totals) + 1, 100_000)
    ]
    sizes = np.concatenate([np.diff(part.offsets) for part in parts])
    hours = np.concatenate([part.hours for part in parts])
    return Histograms(offsets_of(sizes), hours, np.concatenate([part.counts for part in parts]))


def _draw(totals: Ints, profile: Floats, rng: np.random.Generator) -> Histograms:
    """Small ties contact by contact and large ones bin by bin, so that no tie costs much."""
    large = totals > HOURS
    sizes = np.where(large, HOURS, totals)
    by_bin = np.repeat(large, sizes)
    hours = rng.choice(HOURS, len(by_bin), p=profile)
    hours[by_bin] = np.tile(np.arange(HOURS), large.sum())
    drawn = Histograms.of(Histories(offsets_of(sizes), hours))
    counts = drawn.counts.copy()
    in_large_tie = np.repeat(large, np.diff(drawn.offsets))
    counts[in_large_tie] = rng.multinomial(totals[large], profile).ravel()
    filled = counts > 0
    offsets = offsets_of(filled.astype(np.int64))[drawn.offsets]
    return Histograms(offsets, drawn.hours[filled], counts[filled])


class ChanceEntropy:
    """The mean entropy of ``w`` shuffled contacts.

    It is simulated at fixed values of ``w``, each when first needed and with a seed of its own,
    and interpolated in ``ln w``. So it depends on the basis alone.

    Parameters
    ----------
    H
        The basis's profiles, to which the shuffled contacts are fitted.
    population
        The weekly profile that they are drawn from.
    """

    KNOTS = np.concatenate(
        [np.arange(1, 16), np.round(16 * 2 ** np.arange(0, 4, 0.25)), 4 ** np.arange(4, 12)]
    ).astype(np.int64)

    def __init__(self, H: Floats, population: Floats) -> None:
        self._H = H
        self._population = population
        self._means = np.full(len(self.KNOTS), np.nan)

    def __call__(self, w: Ints) -> Floats:
        """For ties of these numbers of contacts."""
        needed = np.searchsorted(self.KNOTS, w.max(initial=1)) + 1
        missing = np.flatnonzero(np.isnan(self._means[:needed]))
        self._means[missing] = each(self._simulate, self.KNOTS[missing].tolist())
        return np.asarray(np.interp(np.log(w), np.log(self.KNOTS[:needed]), self._means[:needed]))

    def _simulate(self, w: int) -> float:
        draws = np.clip(40_000 // w, 200, 4000)  # Large ties vary little.
        ties = shuffled(np.full(draws, w), self._population, seed=w)
        return float(entropy(bic_shares(ties, self._H)).mean())
