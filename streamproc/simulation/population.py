"""Who is tied to whom, in which layers, and how strongly.

People live in communities. Most ties come from circles: small cliques within a community that
share social times. The rest are bridges between communities, and mostly keep to one layer.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints, Mask
from streamproc.simulation.habits import NAMES, POPULARITY

COMMUNITY = 50  # People in a community.
PEOPLE_PER_TIE = 0.9  # About a quarter of them draw no tie, which leaves 1.5 ties a person.
# By a circle's size, with 1 for a bridge: its share of all ties, and the chance that it takes up
# each further layer. Each of its ties has that chance again.
TIE_SHARE = {1: 0.2, 2: 0.2, 3: 0.3, 4: 0.2, 5: 0.1}
FURTHER_LAYER = {1: 0.02, 2: 0.06, 3: 0.2, 4: 0.3, 5: 0.35}
LOYALTY = 0.6  # How often a circle meets at its founder's favourite social time.
PERIODIC = 0.01  # The share of ties that keep a period.
PERIODS = (1440, 3 * 1440, 7 * 1440)  # Minutes.


class Population(NamedTuple):
    """One row per tie, sorted by its two people."""

    a: NDArray[np.int32]
    b: NDArray[np.int32]
    shares: NDArray[np.float32]
    rate: Floats  # Conversations a week, apart from periodic contacts.
    period: NDArray[np.int32]  # Minutes, or 0.

    @property
    def bridges(self) -> Mask:
        """Whether each tie joins two communities."""
        return np.not_equal(self.a // COMMUNITY, self.b // COMMUNITY)


class _People:
    """Draws people in proportion to a heavy-tailed sociability."""

    def __init__(self, ties: int, rng: np.random.Generator) -> None:
        self.count = COMMUNITY * max(2, round(ties * PEOPLE_PER_TIE / COMMUNITY))
        self.favourite = rng.choice(len(NAMES), self.count, p=POPULARITY).astype(np.int8)
        self._edges = np.append(0, np.cumsum(1 + np.minimum(rng.pareto(1.8, self.count), 200)))
        self._rng = rng

    def anyone(self, count: int) -> Ints:
        """``count`` people from the whole population."""
        return self._at(np.sort(self._rng.uniform(0, self._edges[-1], count)))

    def neighbours(self, people: Ints) -> Ints:
        """For each of ``people``, someone from the same community."""
        first = people - people % COMMUNITY
        return self._at(self._rng.uniform(self._edges[first], self._edges[first + COMMUNITY]))

    def _at(self, points: Floats) -> Ints:
        return np.searchsorted(self._edges[1:-1], points, side="right")


def _circles(people: _People, size: int, ties: int, rng: np.random.Generator) -> Ints:
    """About ``ties`` ties from circles of ``size`` people. A size of 1 gives bridges.

    Each is packed into bits: a (27), b (27), size (3), main layer (2) and further layers (4).
    """
    founders = people.anyone(1 + ties // max(1, size * (size - 1) // 2))
    if size == 1:
        members = [founders, rng.permutation(people.anyone(len(founders)))]
    else:
        members = [founders, *(people.neighbours(founders) for _ in range(size - 1))]
    layer = np.where(
        rng.random(len(founders)) < LOYALTY,
        people.favourite[founders],
        rng.choice(len(NAMES), len(founders), p=POPULARITY),
    )

    def further() -> Ints:
        joined = rng.random((len(layer), len(NAMES))) < FURTHER_LAYER[size]
        return np.packbits(joined, axis=1, bitorder="little")[:, 0].astype(np.int64)

    habits = size << 6 | layer << 4 | further()
    return np.concatenate(
        [
            (np.minimum(x, y) << 36 | np.maximum(x, y) << 9 | habits | further())[x != y]
            for x, y in combinations(members, 2)
        ]
    )


def _packed_ties(count: int, rng: np.random.Generator) -> Ints:
    """Exactly ``count`` distinct ties. A pair that is in several circles keeps the largest."""
    people = _People(count, rng)
    packed = np.empty(0, np.int64)
    while (missing := count - len(packed)) > 0:
        drawn = [_circles(people, n, int(1.2 * missing * p), rng) for n, p in TIE_SHARE.items()]
        packed = np.sort(np.concatenate([packed, *drawn]))
        packed = packed[np.diff(packed >> 9, append=-1) != 0]
    return np.delete(packed, rng.choice(len(packed), len(packed) - count, replace=False))


def _shares(layer: Ints, further: Ints, rng: np.random.Generator) -> NDArray[np.float32]:
    """Shares that are largest in each tie's own layer."""
    shares = np.empty((len(layer), len(NAMES)), np.float32)
    for j in range(len(NAMES)):
        other = rng.uniform(0.25, 0.9, len(layer)) * (further >> j & 1)
        shares[:, j] = np.where(layer == j, 1, other)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def draw_population(ties: int, rng: np.random.Generator) -> Population:
    """Draw the ties of a simulation.

    Parameters
    ----------
    ties
        Their number.
    rng
        The source of every random choice.
    """
    packed = _packed_ties(ties, rng)
    periodic = rng.random(ties) < PERIODIC
    further = np.where(periodic, 0, packed & 15)
    rate = (3 + np.minimum(rng.lognormal(1.65, 1.35, ties), 3000)) / 26
    return Population(
        a=(packed >> 36).astype(np.int32),
        b=(packed >> 9 & 2**27 - 1).astype(np.int32),
        shares=_shares(packed >> 4 & 3, further, rng),
        rate=np.where(periodic, 0, rate),
        period=np.where(periodic, rng.choice(PERIODS, ties), 0).astype(np.int32),
    )
