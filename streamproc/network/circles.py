"""Ties among an ego's alters, by layer: the counts behind transitivity and embeddedness.

The two tests count different ties, but share their egos, their random draws and their reasoning.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.random import Generator

from streamproc.arrays import Bytes, Floats, Ints, Mask
from streamproc.maths.kernels import each, in_parallel
from streamproc.network import charts
from streamproc.network.algorithms.graph import Graph, Indices
from streamproc.network.algorithms.neighbours import common_neighbours
from streamproc.network.effects import MIN_SAMPLE, Effect, excess_effect
from streamproc.network.evidence import Evidence, in_layer
from streamproc.network.sampling import PERMUTATIONS, EqualStrength, at_most
from streamproc.network.verdicts import Judgement, Verdict, weigh

MAX_EGOS = 120_000
MIN_DEGREE = 5
DRAWS = 50
CONFINED = 1 / 3
"""A layer is confined, for an ego, if it has two alters or more and at most this part of them."""
TRANSITIVITY, EMBEDDEDNESS = range(2)
OBSERVED, EXPECTED = range(2)


class Decile(msgspec.Struct):
    """The egos for whom a layer holds about the same fraction of their alters."""

    layer: str
    decile: int
    fraction: float
    egos: int
    observed: float
    expected: float
    ratio: float | None


class CircleRatios(msgspec.Struct):
    """Observed over expected ties among the alters of a layer."""

    egos: int
    rows: list[Decile]
    confined: float | None = None
    """The ratio in confined layers."""
    permuted: float | None = None
    """Its mean in permuted networks."""
    effect: Effect | None = None


class CircleResults(NamedTuple):
    """The results of both tests."""

    transitivity: CircleRatios
    embeddedness: CircleRatios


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
    link_counts: Ints
    """The number of links that each alter has."""

    @classmethod
    def around(cls, graph: Graph, people: Indices) -> "Circles":
        slots, egos = graph.slots(people)
        common = common_neighbours(graph, np.column_stack([people[egos], graph.alters[slots]]))
        one = common.pairs
        other = one + common.first - slots[one]
        once = one < other  # Each link is found from both of its ends.
        return cls(
            bounds=np.searchsorted(egos, np.arange(len(people) + 1)),
            egos=egos,
            spokes=graph.ties[slots],
            links=graph.ties[common.second[once]],
            ends=np.array([one[once], other[once]]),
            link_counts=np.bincount(one, minlength=len(slots)),
        )


class Tally(NamedTuple):
    """What was counted around some egos."""

    alters: Ints
    """``n_L``, by layer and ego."""
    counts: Floats
    """By test, observed or expected, layer and ego. A link counts once for each of its ends."""


def count_circles(evidence: Evidence, rng: Generator) -> CircleResults:
    """Count around a sample of egos. Tests get this through `Evidence.shared`."""
    network = evidence.network
    names = network.layer_names
    contacts = network["contacts"]
    eligible = np.flatnonzero(evidence.subscribed & (network.graph.degrees >= MIN_DEGREE))
    egos = at_most(MAX_EGOS, eligible, rng).astype(np.int32)
    degrees = network.graph.degrees[egos]
    seed = int(rng.integers(2**63))
    peers = EqualStrength(contacts)
    permuted = each(lambda rng: peers.permute(network.memberships, rng), rng.spawn(PERMUTATIONS))

    def work(start: int, stop: int) -> tuple[Tally, list[Floats]]:
        """The real tally, and the sums over confined layers in it and in each permuted one."""
        circles = Circles.around(network.graph, egos[start:stop])
        weights = np.log(np.maximum(contacts[circles.spokes], 2))
        expected = expected_counts(circles, weights, np.random.default_rng([seed, start]))
        tallies = [
            tally(circles, expected, memberships, len(names))
            for memberships in (network.memberships, *permuted)
        ]
        sums = [t.counts[..., _confined(t.alters, degrees[start:stop])].sum(-1) for t in tallies]
        return tallies[0], sums

    parts = in_parallel(work, len(egos), grain=256)
    alters = np.concatenate([real.alters for real, _ in parts], axis=-1)
    counts = np.concatenate([real.counts for real, _ in parts], axis=-1)
    confined_sums = np.sum([sums for _, sums in parts], axis=0)
    confined_cases = int(_confined(alters, degrees).sum())

    def result(test: int) -> CircleRatios:
        rows = _by_decile(names, alters, degrees, counts[test])
        observed, expected = confined_sums[:, test].T
        if min(confined_cases, expected.min()) < MIN_SAMPLE or not observed[1:].any():
            return CircleRatios(len(egos), rows)
        ratios = observed / expected  # The real network's comes first.
        null = ratios[1:].mean()
        effect = excess_effect(ratios[0] / null, ratios[1:] / null)
        return CircleRatios(len(egos), rows, confined=ratios[0], permuted=null, effect=effect)

    return CircleResults(result(TRANSITIVITY), result(EMBEDDEDNESS))


def expected_counts(circles: Circles, weights: Floats, rng: Generator) -> Floats:
    """Running totals, along the alters, of both tests' counts for alters drawn at random.

    One draw puts each ego's alters in a weighted random order (Efraimidis and Spirakis), whose
    first ``n`` are a sample without replacement. So it serves every layer, whatever its size.
    """
    count = len(circles.egos)
    added = np.zeros((2, count + 1))
    places = np.empty(count, np.int64)
    for _ in range(DRAWS):
        order = np.argsort(circles.egos - rng.random(count) ** (1 / weights))
        places[order] = np.arange(count)
        both_drawn_at = np.maximum(places[circles.ends[0]], places[circles.ends[1]])
        added[TRANSITIVITY, 1:] += 2 * np.bincount(both_drawn_at, minlength=count)
        added[EMBEDDEDNESS, 1:] += circles.link_counts[order]
    return np.cumsum(added, axis=1) / DRAWS


def tally(circles: Circles, expected: Floats, memberships: Bytes, layers: int) -> Tally:
    """Count each layer's alters and links. ``expected`` comes from `expected_counts`."""
    starts = circles.bounds[:-1]
    spokes = memberships[circles.spokes]
    # The layers that hold all three ties of a triangle, for the triangles that have any.
    closed = memberships[circles.links] & spokes[circles.ends[0]] & spokes[circles.ends[1]]
    closed_egos = circles.egos[circles.ends[0][closed > 0]]
    closed = closed[closed > 0]
    alters = np.empty((layers, len(starts)), np.int64)
    counts = np.empty((2, 2, layers, len(starts)))
    for j in range(layers):
        member = in_layer(spokes, j)
        alters[j] = np.add.reduceat(member, starts, dtype=np.int64)
        triangles = np.bincount(closed_egos, in_layer(closed, j), len(starts))
        counts[TRANSITIVITY, OBSERVED, j] = 2 * triangles
        counts[EMBEDDEDNESS, OBSERVED, j] = np.add.reduceat(circles.link_counts * member, starts)
    counts[:, EXPECTED] = expected[:, starts + alters] - expected[:, None, starts]
    return Tally(alters, counts)


def _confined(alters: Ints, degrees: Ints) -> Mask:
    return (alters >= 2) & (alters <= CONFINED * degrees)


def _by_decile(names: Sequence[str], alters: Ints, degrees: Ints, counts: Floats) -> list[Decile]:
    """Pool egos by decile of ``n_L / k``. Equal fractions stay together, so deciles may merge."""
    rows = []
    for j, name in enumerate(names):
        egos = np.flatnonzero(alters[j])
        fractions = alters[j, egos] / degrees[egos]
        deciles = 10 * np.searchsorted(np.sort(fractions), fractions) // max(len(egos), 1)
        for decile in np.unique(deciles):
            chosen = deciles == decile
            observed, expected = counts[:, j, egos[chosen]].sum(axis=-1)
            rows.append(
                Decile(
                    layer=name,
                    decile=int(decile) + 1,
                    fraction=fractions[chosen].mean(),
                    egos=chosen.sum(),
                    observed=observed,
                    expected=expected,
                    ratio=observed / (expected or np.nan),
                )
            )
    return rows


def judge_ratios(result: CircleRatios, counted: str) -> Judgement:
    """The ratio must pass 1, as in the paper, and also what layers dealt out at random give."""
    if result.effect is None or result.confined is None or result.permuted is None:
        reason = "Too few people have a small layer and acquaintances who are tied."
        return Judgement(Verdict.THIN, reason)
    verdict = weigh(result.effect, notable=0.2)
    margin = result.effect.margin * result.permuted
    if verdict is Verdict.HOLDS and result.confined - margin <= 1:
        verdict = Verdict.PARTLY
    return Judgement(
        verdict,
        f"People in someone's small layers have {result.confined:.2f} times the expected ties "
        f"{counted}, where layers dealt out at random give {result.permuted:.2f} ± {margin:.2f}.",
    )


def draw_ratios(result: CircleRatios, layer_names: Sequence[str], caption: str) -> charts.Chart:
    """A line for each layer."""
    rows = [row for row in result.rows if min(row.egos, row.expected) >= charts.MIN_DRAWN]
    lines = [
        charts.line(name, [(row.fraction, row.ratio) for row in rows if row.layer == name], style)
        for style, name in enumerate(layer_names)
    ]
    x = charts.share_axis("The layer's part of a person's ties")
    y = charts.axis("Observed over expected", rangemode="tozero")
    return charts.chart(caption, lines, x, y, shapes=[charts.baseline(1)], showlegend=True)
