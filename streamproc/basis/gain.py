"""Held-out gain: how much better than the population's profile a basis predicts unseen weeks."""

import math
from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Bytes, Floats, Ints, Mask
from streamproc.basis.calendar import with_uniform
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import kernel
from streamproc.units import HOURS

_PRIOR = 6.0  # The weight of the population's shares in a tie's fit, in active hours.
_STEPS = 30
_MOST_TIES = 20_000


class HeldOut(NamedTuple):
    """The ties that a basis has not seen, on which it is scored.

    Attributes
    ----------
    population
        The weekly profile of the ties that it was learnt from.
    even, odd
        Each scored tie's active hours in even weeks, which fit it, and in odd weeks.
    """

    population: Floats
    even: Histograms
    odd: Histograms

    @classmethod
    def split(cls, active: Histories, training: Mask, seed: int) -> Self:
        """Hold out the ties that are not marked as ``training``."""
        pooled, in_odd_weeks = _count_hours(active.offsets, active.times, training)
        scored = (in_odd_weeks > 0) & (in_odd_weeks < active.sizes())
        scored &= np.random.default_rng(seed).random(len(scored)) * scored.sum() < _MOST_TIES
        ties = active.select(scored)
        odd = ties.times // HOURS % 2 == 1
        halves = Histograms.of(ties.where(~odd)), Histograms.of(ties.where(odd))
        return cls(with_uniform(pooled), *halves)

    def gain(self, H: Floats) -> float:
        """Nats for each active hour, or NaN if no tie can be scored."""
        odd = self.odd
        if not len(odd.counts):
            return math.nan
        H = np.ascontiguousarray(H)
        shares = _shares_with_prior(*self.even, H, _mean_shares(self.population, H))
        predicted = (np.repeat(shares, np.diff(odd.offsets), axis=0) * H[odd.hours]).sum(axis=1)
        return float(odd.counts @ np.log(predicted / self.population[odd.hours]) / odd.counts.sum())


def hours_by_layer(active: Histograms, H: Floats) -> Floats:
    """How many of each tie's active hours each layer accounts for, in the fit that a gain uses."""
    H = np.ascontiguousarray(H)
    mean = _mean_shares(with_uniform(active.pooled().astype(np.float64)), H)
    shares = _shares_with_prior(*active, H, mean)
    return np.asarray(shares * (active.totals()[:, None] + _PRIOR) - _PRIOR * mean)


def _mean_shares(population: Floats, H: Floats) -> Floats:
    """The shares that fit the population's profile, by EM."""
    mean = np.full(H.shape[1], 1 / H.shape[1])
    for _ in range(200):
        mean *= (population / (H @ mean)) @ H
    return mean


@kernel
def _count_hours(offsets: Ints, times: Ints, training: Mask) -> tuple[Floats, Ints]:
    """The training ties' active hours by hour of the week, and each other tie's in odd weeks."""
    pooled = np.zeros(HOURS)
    in_odd_weeks = np.zeros(len(training), np.int64)
    for tie in range(len(training)):
        for time in times[offsets[tie] : offsets[tie + 1]]:
            if training[tie]:
                pooled[time % HOURS] += 1
            else:
                in_odd_weeks[tie] += time // HOURS % 2
    return pooled, in_odd_weeks


@kernel
def _shares_with_prior(offsets: Ints, hours: Bytes, x: Ints, H: Floats, mean: Floats) -> Floats:
    """Each tie's shares by EM, as if it had `_PRIOR` more hours with the shares ``mean``."""
    J = len(mean)
    shares = np.empty((len(offsets) - 1, J))
    gradient = np.empty(J)
    for tie in range(len(shares)):
        alpha = shares[tie]
        n = x[offsets[tie] : offsets[tie + 1]].sum()
        for j in range(J):
            alpha[j] = mean[j]
        for _ in range(_STEPS):
            gradient[:] = 0.0
            for i in range(offsets[tie], offsets[tie + 1]):
                p = 0.0
                for j in range(J):
                    p += H[hours[i], j] * alpha[j]
                for j in range(J):
                    gradient[j] += x[i] / p * H[hours[i], j]
            change = 0.0
            for j in range(J):
                share = (alpha[j] * gradient[j] + _PRIOR * mean[j]) / (n + _PRIOR)
                change = max(change, abs(share - alpha[j]))
                alpha[j] = share
            if change < 1e-4:
                break
    return shares
