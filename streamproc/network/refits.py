"""Each tie fitted again on altered contacts, for the tests that ask what timing contributes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import entr

from streamproc.arrays import Bytes, Floats
from streamproc.maths.entropy import entropy, shuffled
from streamproc.maths.shares import bic_shares
from streamproc.network.evidence import Evidence, memberships_of, share_columns, shares_of
from streamproc.ties.table import histograms_of

SLICE = 250_000
"""Ties refitted at a time, which bounds the memory of their altered histograms."""
_HISTOGRAM = ["hours", "hour_contacts"]


class Refits(NamedTuple):
    """Each tie with its contacts shuffled, and with each hour of the week counted once at most.

    A divergence is that of the new shares from the tie's real ones.
    """

    shuffled_memberships: Bytes
    shuffled_entropy: NDArray[np.float32]
    shuffled_divergence: NDArray[np.float32]
    active_hours_divergence: NDArray[np.float32]


def refit(evidence: Evidence, rng: Generator) -> Refits:
    """Fit every tie in both ways. Tests get this through `Evidence.shared`."""
    table = evidence.network.table
    if not table.height:
        return Refits(np.zeros(0, np.uint8), *np.zeros((3, 0), np.float32))
    names = evidence.network.layer_names
    profiles = evidence.profiles
    pooled = evidence.workspace.map(
        lambda part: histograms_of(part.load(_HISTOGRAM)).pooled(), table.parts
    )
    population = np.sum(pooled, axis=0, dtype=float)

    def refit_slice(start_and_seed: tuple[int, int]) -> Refits:
        start, seed = start_and_seed
        ties = table.read([*_HISTOGRAM, *share_columns(names)], start, start + SLICE)
        histograms = histograms_of(ties)
        active_hours = histograms._replace(counts=np.ones_like(histograms.counts))
        real = shares_of(ties, names)
        by_chance = bic_shares(shuffled(histograms.totals(), population, seed), profiles)
        without_bursts = bic_shares(active_hours, profiles)
        return Refits(
            memberships_of(by_chance),
            entropy(by_chance).astype(np.float32),
            divergence(real, by_chance).astype(np.float32),
            divergence(real, without_bursts).astype(np.float32),
        )

    slices = [(start, int(rng.integers(2**31))) for start in range(0, table.height, SLICE)]
    return Refits(
        *map(np.concatenate, zip(*evidence.workspace.map(refit_slice, slices), strict=True))
    )


def divergence(p: Floats, q: Floats) -> Floats:
    """The Jensen-Shannon divergence of each pair of rows, in bits.

    >>> divergence(np.array([[1.0, 0.0]]), np.array([[0.0, 1.0]])).tolist()
    [1.0]
    """
    nats: Floats = (entr((p + q) / 2) - (entr(p) + entr(q)) / 2).sum(axis=1)
    return (nats / math.log(2)).clip(0, 1)
