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
    """The other half's profile, and the ties to score: fitted on even weeks, scored on odd."""

    population: Floats
    even: Histograms
    odd: Histograms

    @classmethod
    def split(cls, active: Histories, training: Mask, seed: int) -> Self:
        pooled, odd_weeks = _count_hours(active.offsets, active.times, training)
        scored = (odd_weeks > 0) & (odd_weeks < active.sizes())
        scored &= np.random.default_rng(seed).random(len(scored)) * scored.sum() < _MOST_TIES
        ties = active.select(scored)
        odd = ties.times // HOURS % 2 == 1
        halves = Histograms.of(ties.where(~odd)), Histograms.of(ties.where(odd))
        return cls(with_uniform(pooled), *halves)

    def gain(self, H: Floats) -> float:
        """Nats for each active hour, or NaN if no tie can be scored."""
        if not len(self.odd.counts):
            return math.nan
        mean = np.full(H.shape[1], 1 / H.shape[1])
        for _ in range(200):
            mean *= (self.population / (H @ mean)) @ H
        even, odd = self.even, self.odd
        shares = _shares_with_prior(
            even.offsets, even.hours, even.counts, np.ascontiguousarray(H), mean
        )
        predicted = (np.repeat(shares, np.diff(odd.offsets), axis=0) * H[odd.hours]).sum(axis=1)
        return float(odd.counts @ np.log(predicted / self.population[odd.hours]) / odd.counts.sum())


@kernel
def _count_hours(offsets: Ints, times: Ints, training: Mask) -> tuple[Floats, Ints]:
    """The training ties' active hours by hour of the week, and each other tie's in odd weeks."""
    pooled, odd_weeks = np.zeros(HOURS), np.zeros(len(training), np.int64)
    for tie in range(len(training)):
        for time in times[offsets[tie] : offsets[tie + 1]]:
            if training[tie]:
                pooled[time % HOURS] += 1
            else:
                odd_weeks[tie] += time // HOURS % 2
    return pooled, odd_weeks


@kernel
def _shares_with_prior(offsets: Ints, hours: Bytes, x: Ints, H: Floats, mean: Floats) -> Floats:
    J = len(mean)
    shares, g = np.empty((len(offsets) - 1, J)), np.empty(J)
    for tie in range(len(shares)):
        alpha, n = shares[tie], x[offsets[tie] : offsets[tie + 1]].sum()
        for j in range(J):
            alpha[j] = mean[j]
        for _ in range(_STEPS):
            g[:] = 0.0
            for i in range(offsets[tie], offsets[tie + 1]):
                p = 0.0
                for j in range(J):
                    p += H[hours[i], j] * alpha[j]
                for j in range(J):
                    g[j] += x[i] / p * H[hours[i], j]
            change = 0.0
            for j in range(J):
                share = (alpha[j] * g[j] + _PRIOR * mean[j]) / (n + _PRIOR)
                alpha[j], change = share, max(change, abs(share - alpha[j]))
            if change < 1e-4:
                break
    return shares
