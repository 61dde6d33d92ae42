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
from streamproc.network.evidence import Evidence, memberships_of, shares_of

SLICE = 250_000
"""Ties refitted at a time, which bounds the memory of their altered histograms."""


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
    network = evidence.network
    count = len(network)
    refits = Refits(np.empty(count, np.uint8), *np.empty((3, count), np.float32))
    parts = [slice(start, min(start + SLICE, count)) for start in range(0, count, SLICE)]
    pooled = [evidence.histograms.between(part.start, part.stop).pooled() for part in parts]
    population = np.sum(pooled, axis=0, dtype=float)
    for part in parts:
        histograms = evidence.histograms.between(part.start, part.stop)
        drawn = shuffled(histograms.totals(), population, int(rng.integers(2**31)))
        active_hours = histograms._replace(counts=np.ones_like(histograms.counts))
        real = shares_of(network.table[part], network.layer_names)
        by_chance = bic_shares(drawn, evidence.profiles)
        without_bursts = bic_shares(active_hours, evidence.profiles)
        refits.shuffled_memberships[part] = memberships_of(by_chance)
        refits.shuffled_entropy[part] = entropy(by_chance)
        refits.shuffled_divergence[part] = divergence(real, by_chance)
        refits.active_hours_divergence[part] = divergence(real, without_bursts)
    return refits


def divergence(p: Floats, q: Floats) -> Floats:
    """The Jensen-Shannon divergence of each pair of rows, in bits.

    >>> divergence(np.array([[1.0, 0.0]]), np.array([[0.0, 1.0]])).tolist()
    [1.0]
    """
    nats: Floats = (entr((p + q) / 2) - (entr(p) + entr(q)) / 2).sum(axis=1)
    return (nats / math.log(2)).clip(0, 1)
