"""Which weight keeps the ties that best predict hidden ones? (Shinkuma et al., section 4)"""

import math

import numpy as np
import polars as pl
from numpy.random import Generator

from streamproc.arrays import Floats, Ints
from streamproc.maths.kernels import each
from streamproc.network.graph import Graph, Indices
from streamproc.network.link_scores import KEPT, METHODS, auc, scores, thinning_levels
from streamproc.network.multiplex import Multiplex
from streamproc.network.neighbours import has_detour
from streamproc.network.sampling import ascending, at_most, repeats
from streamproc.network.summary import FEWEST, Effect, Outcome

MASKED = (0.05, 0.1, 0.2)
MOST_PAIRS = 5000
"""Of masked ties, and of unlinked pairs, that are scored for one mask."""
WEIGHTS = {
    "regularity_1": pl.col("energy_1"),
    "regularity_2": pl.col("energy_1") + pl.col("energy_2"),
    "regularity_3": pl.col("energy_1") + pl.col("energy_2") + pl.col("energy_3"),
    "count": pl.col("minutes"),
    "period": pl.col("span_minutes"),
    "random": pl.zeros(pl.len()),
    "entropy": pl.col("entropy"),
    "active_weeks": pl.col("active_weeks"),
}


def link_prediction(network: Multiplex, rng: Generator) -> Outcome:
    graph = network.graph
    maskable = np.flatnonzero(has_detour(graph))
    testable = len(network) < math.comb(graph.people, 2)
    met = [s for s in MASKED if testable and 0 < round(s * len(network)) <= len(maskable)]
    result = {"maskable": len(maskable), "unmet": [s for s in MASKED if s not in met]}
    if not met:
        return result | {"masks": 0, "rows": [], "leads": {}}

    aucs = np.array([_trial(network, maskable, met, rng) for _ in range(repeats(len(network)))])
    means, stderrs = aucs.mean(axis=0), aucs.std(axis=0, ddof=1) / math.sqrt(len(aucs))
    rows = [
        {"method": METHODS[method], "weight": list(WEIGHTS)[by], "masked": met[share]}
        | {"kept": KEPT[kept], "auc": mean, "stderr": stderrs[share, method, by, kept]}
        for (share, method, by, kept), mean in np.ndenumerate(means)
    ]
    leads = _leads(aucs) if met[-1] * len(network) >= FEWEST else {}
    return result | {"masks": len(aucs), "rows": rows, "leads": leads}


def unlinked_pairs(graph: Graph, rng: Generator) -> Indices:
    """A uniform sample of the pairs with no tie, or all of them if they are few."""
    dense = math.comb(graph.people, 2) <= 2 * (len(graph.ends) + MOST_PAIRS)
    if dense:
        a, b = np.triu_indices(graph.people, 1)
    else:
        a, b = np.sort(rng.integers(graph.people, size=(2, 3 * MOST_PAIRS)), axis=0)
    linked = graph.ends[:, 0] * np.int64(graph.people) + graph.ends[:, 1]
    wanted = a * graph.people + b
    free = (a != b) & (linked.take(linked.searchsorted(wanted), mode="clip") != wanted)
    return at_most(MOST_PAIRS, np.column_stack([a, b])[free], rng).astype(np.int32)


def _trial(network: Multiplex, maskable: Ints, shares: list[float], rng: Generator) -> Floats:
    """AUC by share masked, method, weight and share kept, with one mask of each size."""
    graph, shuffle = network.graph, rng.permutation(len(network))

    def order(weight: pl.Expr) -> Indices:
        return ascending(network.table.select(weight).to_series().to_numpy(), shuffle)

    orders, aucs = each(order, list(WEIGHTS.values())), []
    for share in shares:
        hidden = at_most(round(share * len(network)), maskable, rng)
        masked = np.zeros(len(network), np.bool_)
        masked[hidden] = True
        levels = thinning_levels(orders, masked)
        positive = scores(graph, graph.ends[at_most(MOST_PAIRS, hidden, rng)], levels)
        negative = scores(graph, unlinked_pairs(graph, rng), levels)
        cells = positive.shape[:-1]
        aucs.append(np.reshape([auc(positive[c], negative[c]) for c in np.ndindex(cells)], cells))
    return np.array(aucs)


def _leads(aucs: Floats) -> dict[str, Effect]:
    """The lead of ``regularity_1`` over each other weight, averaged over all thinned graphs.

    Its noise is the whole spread of one trial, since more masks do not give more networks.
    """
    means = aucs[..., 1:].mean(axis=(1, 2, 4))
    return {
        name: Effect(value=float(lead.mean()), stderr=float(lead.std(ddof=1)))
        for name, lead in list(zip(WEIGHTS, (means[:, :1] - means).T, strict=True))[1:]
    }
