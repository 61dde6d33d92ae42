"""Learns layers from a sample, and judges them on random halves of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamproc.arrays import Floats, Mask
from streamproc.basis import calendar, orthogonal, recurrent
from streamproc.basis.gain import HeldOut
from streamproc.basis.names import match
from streamproc.basis.sample import Sample
from streamproc.maths.kernels import each, in_parallel
from streamproc.settings import Learning

SPLITS = 5
LEAST_SCORED = 10  # With fewer ties to score in a split, a gain means nothing.
_RESTARTS_OF_A_HALF = 2  # The halves only judge the whole. More restarts give the same gain.


class Candidate(NamedTuple):
    """Learnt layers, and how good they are.

    Attributes
    ----------
    profiles
        The layers of the whole sample.
    gain, spread
        The mean and the standard deviation of the held-out gain over the splits.
    halves
        For each split, the layers of its two halves.
    """

    profiles: Floats
    gain: float
    spread: float
    halves: list[tuple[Floats, Floats]]

    def stability(self, profiles: Floats) -> Floats:
        """For each of these layers, the mean cosine between its counterparts in two halves."""
        found = np.zeros((len(self.halves), profiles.shape[1]))
        for row, (one, other) in zip(found, self.halves, strict=True):
            _, _, between = match(one, other)
            layers, counterparts, _ = match(profiles, one)
            row[layers] = between[counterparts]
        return np.asarray(found.mean(axis=0))


class Splits:
    """A sample, split at random into a training half and a held-out half, several times over.

    Parameters
    ----------
    sample
        The ties.
    learning
        The method, the restarts and the seed.
    """

    def __init__(self, sample: Sample, learning: Learning) -> None:
        self._sample = sample
        self._learning = learning
        # Bit n of a tie's group says whether it is in the training half of split n.
        rng = np.random.default_rng(learning.seed)
        self._group = rng.integers(0, 1 << SPLITS, len(sample.pairs))
        self._training = [self._group >> split & 1 == 1 for split in range(SPLITS)]
        self._held_out = each(
            lambda half: HeldOut.split(sample.active, half, learning.seed), self._training
        )

    @property
    def can_score(self) -> bool:
        """Whether every split holds out enough ties for a gain."""
        return min(len(half.odd.offsets) - 1 for half in self._held_out) >= LEAST_SCORED

    def gain(self, profiles: Floats) -> float:
        """The held-out gain of layers that are given."""
        return float(self._gains([profiles] * SPLITS).mean())

    def calendar_gain(self) -> float:
        """The held-out gain of calendar layers."""
        cut = [calendar.calendar_profiles(half.population) for half in self._held_out]
        return float(self._gains(cut).mean())

    def learn(self, layers: int) -> Candidate:
        """Learn this many layers from the whole sample, and from each half."""
        halves = [*self._training, *(~half for half in self._training)]
        fit = self._by_paper if self._learning.basis_method == "paper" else self._by_recurrence
        whole, *by_half = fit(layers, halves)
        gains = self._gains(by_half)
        pairs = list(zip(by_half[:SPLITS], by_half[SPLITS:], strict=True))
        return Candidate(whole, float(gains.mean()), float(gains.std(ddof=1)), pairs)

    def _gains(self, profiles: Sequence[Floats]) -> Floats:
        return np.array(each(lambda n: self._held_out[n].gain(profiles[n]), range(SPLITS)))

    def _by_paper(self, layers: int, halves: list[Mask]) -> list[Floats]:
        histograms = self._sample.histograms
        seed = self._learning.seed
        restarts = self._learning.restarts or orthogonal.RESTARTS
        few = min(restarts, orthogonal.LANES)
        return [
            orthogonal.fit(histograms, layers, restarts, seed),
            *each(lambda half: orthogonal.fit(histograms.select(half), layers, few, seed), halves),
        ]

    def _by_recurrence(self, layers: int, halves: list[Mask]) -> list[Floats]:
        C = self._cross_week_by_group
        restarts = self._learning.restarts or recurrent.RESTARTS
        few = min(restarts, _RESTARTS_OF_A_HALF)
        jobs = [(C.sum(axis=0), restarts)]
        jobs += [(C[np.unique(self._group[half])].sum(axis=0), few) for half in halves]
        return each(lambda job: recurrent.fit(job[0], layers, job[1], self._learning.seed), jobs)

    @cached_property
    def _cross_week_by_group(self) -> Floats:
        """``C`` is a sum over ties, so one pass gives it for both halves of every split."""

        def of_slice(start: int, stop: int) -> Floats:
            active = self._sample.active.between(start, stop)
            return recurrent.cross_week(active, self._group[start:stop], 1 << SPLITS)

        return np.asarray(np.sum(in_parallel(of_slice, len(self._group), grain=50_000), axis=0))
