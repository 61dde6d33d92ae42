"""How much longer do shortest paths get when a layer loses ties?"""

import math

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats, Mask
from streamproc.maths.kernels import each
from streamproc.network.distances import path_lengths
from streamproc.network.graph import Graph, Indices
from streamproc.network.multiplex import Multiplex, in_layer
from streamproc.network.sampling import Peers, at_most, repeats
from streamproc.network.summary import FEWEST, Effect, Outcome

LONGEST = 40
"""The reported distribution counts longer paths as this long. Means are exact."""


def paths(network: Multiplex, rng: Generator) -> Outcome:
    """Remove equally many ties from each pool in turn, and measure from the same sources."""
    graph, memberships = network.graph, network.memberships
    monoplex = np.bitwise_count(memberships) == 1
    pools: list[tuple[str, str | None, Mask]]
    pools = [("layer", name, in_layer(memberships, j)) for j, name in enumerate(network.names)]
    pools += [("monoplex", None, monoplex), ("random", None, np.ones_like(monoplex))]
    # A pool with under 2% of the ties sits out, or it would leave little to remove from any.
    pools = [pool for pool in pools if pool[2].sum() >= max(len(network) / 50, FEWEST)]
    if not pools:
        return {"removed": 0, "sources": 0, "rows": [], "effect": None}
    removed = min(len(network) // 5, *(int(pool.sum()) for *_, pool in pools))
    count = min(64 * min(max(200_000 // len(network), 1), 16), graph.people)
    peers = Peers(network["contacts"])

    def trial(rng: Generator) -> dict[tuple[str, str | None], Floats]:
        sources = at_most(count, np.arange(graph.people, dtype=np.int32), rng)
        control = ("permuted_monoplex", None, peers.permute(monoplex, rng))
        return {("none", None): _measure(graph, sources)} | {
            (kind, layer): _measure(_without(graph, pool, removed, rng), sources)
            for kind, layer, pool in [*pools, control]
            if pool.sum() >= removed
        }

    trials = each(trial, rng.spawn(repeats(len(network))))
    measures = {pool: np.array([trial[pool] for trial in trials]) for pool in trials[0]}
    return {
        "removed": removed,
        "sources": count,
        "rows": [{"from": kind, "layer": layer} | _row(m) for (kind, layer), m in measures.items()],
        "effect": _effect(measures, count / graph.people),
    }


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


def _row(measures: Floats) -> Outcome:
    means, lengths = measures[:, 0], measures[:, 1:].mean(axis=0)
    return {
        "mean": means.mean(),
        "stderr": means.std(ddof=1) / math.sqrt(len(means)),
        "connected": lengths.sum(),
        "lengths": np.trim_zeros(lengths, "b"),
    }


def _effect(measures: dict[tuple[str, str | None], Floats], sampled: float) -> Effect | None:
    """The relative lengthening from losing monoplex ties, over losing others just as weak."""
    if ("monoplex", None) not in measures:
        return None
    longer = measures["monoplex", None][:, 0] / measures["permuted_monoplex", None][:, 0] - 1
    if np.isnan(longer).any():
        return None
    # Repeats average out the choice of sources, but not the luck of this one network, whose
    # part of the variance is about the share of people who are sources.
    stderr = longer.std(ddof=1) * math.sqrt(1 / len(longer) + sampled)
    return Effect(value=float(longer.mean()), stderr=float(stderr))
