"""Do an ego's alters in one layer know each other? Transitivity and embeddedness."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Bytes, Floats, Ints, Mask
from streamproc.maths.kernels import each, in_parallel
from streamproc.network.graph import Graph, Indices
from streamproc.network.multiplex import Multiplex, in_layer
from streamproc.network.neighbours import common_neighbours
from streamproc.network.sampling import PERMUTATIONS, Peers, at_most
from streamproc.network.summary import FEWEST, Outcome, excess_effect

MOST_EGOS = 120_000
LEAST_DEGREE = 5
DRAWS = 50
CONFINED = 1 / 3
"""A layer is confined, for an ego, if it has two alters or more and at most this part of them."""
TRANSITIVITY, EMBEDDEDNESS = range(2)
OBSERVED, EXPECTED = range(2)


class Circles(NamedTuple):
    """Some egos' networks. Their alters are laid end to end, and numbered in that order."""

    bounds: Ints
    """Ego ``e`` has the alters from ``bounds[e]`` up to ``bounds[e + 1]``."""
    egos: Ints
    """The ego of each alter."""
    spokes: Indices
    """The tie between each alter and its ego."""
    links: Indices
    """Each tie between two alters of one ego."""
    ends: Ints
    """The two alters of each link, as two rows."""
    embedded: Ints
    """The number of links that each alter has."""

    @classmethod
    def around(cls, graph: Graph, people: Indices) -> "Circles":
        slots, egos = graph.slots(people)
        alters = graph.alters[slots]
        one, other_slot, far = common_neighbours(graph, np.column_stack([people[egos], alters]))
        other = one + other_slot - slots[one]
        once = one < other
        return cls(
            bounds=np.searchsorted(egos, np.arange(len(people) + 1)),
            egos=egos,
            spokes=graph.ties[slots],
            links=graph.ties[far[once]],
            ends=np.array([one[once], other[once]]),
            embedded=np.bincount(one, minlength=len(slots)),
        )


def expected_counts(circles: Circles, weights: Floats, rng: Generator) -> Floats:
    """Running totals, along the alters, of both counts under the null.

    One draw puts each ego's alters in a weighted random order (Efraimidis and Spirakis), whose
    first ``n`` are a sample without replacement. So it serves every layer, whatever its size.
    """
    count = len(circles.egos)
    added, places = np.zeros((2, count + 1)), np.empty(count, np.int64)
    for _ in range(DRAWS):
        order = np.argsort(circles.egos - rng.random(count) ** (1 / weights))
        places[order] = np.arange(count)
        closed_at = np.maximum(places[circles.ends[0]], places[circles.ends[1]])
        added[TRANSITIVITY, 1:] += 2 * np.bincount(closed_at, minlength=count)
        added[EMBEDDEDNESS, 1:] += circles.embedded[order]
    return np.cumsum(added, axis=1) / DRAWS


class Tally(NamedTuple):
    alters: Ints
    """``n_L``, by layer and ego."""
    counts: Floats
    """By test, observed or expected, layer and ego. A link counts once for each of its ends."""


def tally(circles: Circles, expected: Floats, memberships: Bytes, layers: int) -> Tally:
    starts = circles.bounds[:-1]
    spokes = memberships[circles.spokes]
    closed = memberships[circles.links] & spokes[circles.ends[0]] & spokes[circles.ends[1]]
    closed_at, closed = circles.egos[circles.ends[0][closed > 0]], closed[closed > 0]
    alters, counts = (
        np.empty((layers, len(starts)), np.int64),
        np.empty((2, 2, layers, len(starts))),
    )
    for j in range(layers):
        member = in_layer(spokes, j)
        alters[j] = np.add.reduceat(member, starts, dtype=np.int64)
        counts[TRANSITIVITY, OBSERVED, j] = 2 * np.bincount(
            closed_at, in_layer(closed, j), len(starts)
        )
        counts[EMBEDDEDNESS, OBSERVED, j] = np.add.reduceat(circles.embedded * member, starts)
    counts[:, EXPECTED] = expected[:, starts + alters] - expected[:, None, starts]
    return Tally(alters, counts)


def triangles(network: Multiplex, rng: Generator) -> tuple[Outcome, Outcome]:
    """The results of the transitivity and the embeddedness test, which share their draws."""
    graph, names, contacts = network.graph, network.names, network["contacts"]
    eligible = np.flatnonzero(network.subscribed & (graph.degrees >= LEAST_DEGREE))
    people = at_most(MOST_EGOS, eligible, rng).astype(np.int32)
    degrees, peers, seed = graph.degrees[people], Peers(contacts), int(rng.integers(2**63))
    permuted = each(lambda rng: peers.permute(network.memberships, rng), rng.spawn(PERMUTATIONS))
    versions = [network.memberships, *permuted]

    def work(start: int, stop: int) -> tuple[Tally, list[Floats]]:
        circles = Circles.around(graph, people[start:stop])
        weights = np.log(np.maximum(contacts[circles.spokes], 2))
        expected = expected_counts(circles, weights, np.random.default_rng([seed, start]))
        tallies = [tally(circles, expected, memberships, len(names)) for memberships in versions]
        sums = [t.counts[..., _confined(t.alters, degrees[start:stop])].sum(-1) for t in tallies]
        return tallies[0], sums

    tallies, sums = zip(*in_parallel(work, len(people), grain=256), strict=True)
    alters, counts = (np.concatenate(parts, axis=-1) for parts in zip(*tallies, strict=True))
    cases = int(_confined(alters, degrees).sum())
    transitivity, embeddedness = (
        {"egos": len(people), "rows": _by_decile(names, alters, degrees, counts[test])}
        | _against_permuted(np.sum(sums, axis=0)[:, test], cases)
        for test in (TRANSITIVITY, EMBEDDEDNESS)
    )
    return transitivity, embeddedness


def _confined(alters: Ints, degrees: Ints) -> Mask:
    return (alters >= 2) & (alters <= CONFINED * degrees)


def _against_permuted(sums: Floats, cases: int) -> Outcome:
    """Set the ratio in confined layers, the first row, against those of the permuted networks."""
    if min(cases, sums[:, EXPECTED].min()) < FEWEST or not sums[1:, OBSERVED].any():
        return {"confined": None, "permuted": None, "effect": None}
    ratios = sums[:, OBSERVED] / sums[:, EXPECTED]
    null = ratios[1:].mean()
    effect = excess_effect(ratios[0] / null, ratios[1:] / null)
    return {"confined": ratios[0], "permuted": null, "effect": effect}


def _by_decile(
    names: tuple[str, ...], alters: Ints, degrees: Ints, counts: Floats
) -> list[Outcome]:
    """Pool egos by decile of ``n_L / k``. Equal fractions stay together, so deciles may merge."""
    rows = []
    for j, name in enumerate(names):
        egos = np.flatnonzero(alters[j])
        fractions = alters[j, egos] / degrees[egos]
        deciles = 10 * np.searchsorted(np.sort(fractions), fractions) // max(len(egos), 1)
        for decile in np.unique(deciles):
            observed, expected = counts[:, j, egos[deciles == decile]].sum(axis=-1)
            rows.append(
                {
                    "layer": name,
                    "decile": decile + 1,
                    "fraction": fractions[deciles == decile].mean(),
                    "egos": (deciles == decile).sum(),
                    "observed": observed,
                    "expected": expected,
                    "ratio": observed / (expected or np.nan),
                }
            )
    return rows
