"""How much longer do shortest paths get without some ties? (Ureña-Carrión et al., 2.3)"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats, Mask
from streamproc.network import charts
from streamproc.network.algorithms.distances import path_lengths
from streamproc.network.algorithms.graph import Graph, Indices
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.effects import MIN_SAMPLE, Effect
from streamproc.network.evidence import Evidence, in_layer
from streamproc.network.sampling import EqualStrength, at_most, repeats
from streamproc.network.verdicts import Judgement, Verdict, weigh

LONGEST = 40
"""The reported distribution counts longer paths as this long. Means are exact."""
MIN_POOL = 1 / 50
"""A pool with a smaller share of the ties is left out, since all pools lose equally many."""
POOL_LABELS = {
    "none": "nothing removed",
    "random": "any ties",
    "monoplex": "monoplex ties",
    "permuted_monoplex": "equally weak ties",
}


class Pool(NamedTuple):
    """A kind of tie, from which some are removed."""

    kind: str
    layer: str | None = None


class Removal(msgspec.Struct):
    """The shortest paths after one pool has lost ties."""

    pool: str = msgspec.field(name="from")
    layer: str | None
    mean: float | None
    stderr: float | None
    connected: float
    """The share of pairs of people with a path."""
    lengths: list[float]
    """The shares of pairs that are 1, 2, … steps apart."""


class Paths(msgspec.Struct):
    """Shortest paths among the subscribers, without equally many ties of each kind."""

    removed: int
    sources: int
    rows: list[Removal]
    effect: Effect | None
    """How much longer paths are without monoplex ties than without others just as weak."""


def compute(evidence: Evidence, rng: Generator) -> Paths:
    """Remove equally many ties from each pool in turn, and measure from the same sources."""
    network = evidence.between_subscribers
    graph = network.graph
    monoplex = np.bitwise_count(network.memberships) == 1
    candidates = {
        Pool("layer", name): in_layer(network.memberships, j)
        for j, name in enumerate(network.layer_names)
    } | {Pool("monoplex"): monoplex, Pool("random"): np.ones_like(monoplex)}
    smallest = max(len(network) * MIN_POOL, MIN_SAMPLE)
    pools = {pool: ties for pool, ties in candidates.items() if ties.sum() >= smallest}
    if not pools:
        return Paths(removed=0, sources=0, rows=[], effect=None)
    removed = min(len(network) // 5, *(int(ties.sum()) for ties in pools.values()))
    searches = min(max(200_000 // len(network), 1), 16)  # Each starts from 64 people at once.
    source_count = min(64 * searches, graph.people)
    peers = EqualStrength(network["contacts"])

    def trial(rng: Generator) -> dict[Pool, Floats]:
        sources = at_most(source_count, np.arange(graph.people, dtype=np.int32), rng)
        control = {Pool("permuted_monoplex"): peers.permute(monoplex, rng)}
        return {Pool("none"): _measure(graph, sources)} | {
            pool: _measure(_without(graph, ties, removed, rng), sources)
            for pool, ties in (pools | control).items()
            if ties.sum() >= removed
        }

    trials = evidence.workspace.map(trial, rng.spawn(repeats(len(network))))
    measured = {pool: np.array([trial[pool] for trial in trials]) for pool in trials[0]}
    return Paths(
        removed=removed,
        sources=source_count,
        rows=[_summarise(pool, by_trial) for pool, by_trial in measured.items()],
        effect=_lengthening(measured, source_count / graph.people),
    )


def _without(graph: Graph, pool: Mask, count: int, rng: Generator) -> Graph:
    kept = np.ones(len(pool), np.bool_)
    kept[at_most(count, np.flatnonzero(pool), rng)] = False
    return Graph.from_ends(graph.ends.compress(kept, axis=0), graph.people)


def _measure(graph: Graph, sources: Indices) -> Floats:
    """The mean length, then the share of pairs at each length from 1 to LONGEST."""
    counts = path_lengths(graph, sources)
    mean = counts @ np.arange(len(counts)) / (counts.sum() or np.nan)
    capped = np.bincount(np.minimum(np.arange(len(counts)), LONGEST), counts, LONGEST + 1)[1:]
    return np.append(mean, capped / (len(sources) * (graph.people - 1)))


def _summarise(pool: Pool, by_trial: Floats) -> Removal:
    means = by_trial[:, 0]
    lengths = by_trial[:, 1:].mean(axis=0)
    return Removal(
        pool=pool.kind,
        layer=pool.layer,
        mean=means.mean(),
        stderr=means.std(ddof=1) / math.sqrt(len(means)),
        connected=lengths.sum(),
        lengths=np.trim_zeros(lengths, "b").tolist(),
    )


def _lengthening(measured: dict[Pool, Floats], share_of_sources: float) -> Effect | None:
    if Pool("monoplex") not in measured:
        return None
    longer = measured[Pool("monoplex")][:, 0] / measured[Pool("permuted_monoplex")][:, 0] - 1
    if np.isnan(longer).any():
        return None
    # More trials average out the choice of sources, but not the chance in this one network. Its
    # part of the variance is about the share of people who are sources.
    stderr = longer.std(ddof=1) * math.sqrt(1 / len(longer) + share_of_sources)
    return Effect(value=float(longer.mean()), stderr=float(stderr))


def judge(result: Paths) -> Judgement:
    if result.effect is None:
        return Judgement(Verdict.THIN, "There are too few monoplex ties to remove.")
    return Judgement(
        weigh(result.effect, notable=0.02),
        f"Removing {result.removed:,} monoplex ties changes path lengths by "
        f"{result.effect:+z.1%}, compared with removing as many equally weak ties.",
    )


def draw(result: Paths, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    labels = [charts.label(POOL_LABELS.get(row.pool, f"in {row.layer}")) for row in result.rows]

    def dots(values: list[float | None], **options: Any) -> list[charts.Spec]:
        points = list(zip(values, labels, strict=True))
        marker = {"size": 9, "color": charts.COLOURS[0]}
        options |= {"mode": "markers", "marker": marker, "hoverinfo": "x+y"}
        return [charts.line("", points, 0, **options)]

    errors = charts.error_bars([row.stderr for row in result.rows])
    return {
        "length": charts.chart(
            "Length of the shortest path",
            dots([row.mean for row in result.rows], error_x=errors),
            charts.axis("Mean number of steps"),
            charts.names_axis(),
        ),
        "connected": charts.chart(
            "Still connected",
            dots([row.connected for row in result.rows]),
            charts.share_axis("Share of pairs of people"),
            charts.names_axis(),
        ),
    }


TEST = NetworkTest(
    name="paths",
    question="Are people further apart without monoplex ties?",
    claim="The first paper concludes that monoplex ties are bridges, and also removes ties layer "
    "by layer. If they are bridges, losing them lengthens paths more than losing others does.",
    chart_guide="Each row loses equally many ties. Lengths are between people who are still "
    "connected, so read the two charts together.",
    needs=Needs.WHOLE_GRAPH,
    result=Paths,
    compute=compute,
    judge=judge,
    draw=draw,
)
