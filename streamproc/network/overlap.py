"""Are monoplex ties local bridges? Neighbourhood overlap by entropy and contacts."""

import numpy as np
import polars as pl

from streamproc.arrays import Bytes, Floats
from streamproc.maths.kernels import in_parallel, kernel
from streamproc.network.graph import Graph
from streamproc.network.multiplex import Multiplex
from streamproc.network.sampling import strength_class
from streamproc.network.summary import Outcome, correlation_effect, lower_bound

CONTACT_BINS = np.array([1, 2, 5, 10, 25, 100])
ENTROPY_BINS = 8


def overlaps(graph: Graph) -> Floats:
    """``n / (k_a + k_b − 2 − n)`` for each tie with ``n`` common neighbours. NaN if that is 0/0."""
    result = np.empty(len(graph.ends))

    def work(start: int, stop: int) -> None:
        _overlaps(graph, start, stop, np.zeros(graph.people // 8 + 1, np.uint8), result)

    in_parallel(work, graph.people)
    return result


def overlap(network: Multiplex, values: Floats) -> Outcome:
    """The mean rank of overlap, from 0 to 1, in bins of contacts and of NNLS entropy."""
    known = ~np.isnan(values)
    contacts, entropy = network["contacts"][known], network["entropy_nnls"][known]
    rank = (pl.Series(values[known]).rank().to_numpy() - 0.5) / max(len(contacts), 1)
    entropy_bins = np.linspace(0, np.log(len(network.names)), ENTROPY_BINS, endpoint=False)
    cells = {
        "contacts": lower_bound(contacts, CONTACT_BINS),
        "bin": lower_bound(np.abs(entropy), entropy_bins),
    }
    rows = (
        pl.DataFrame(cells | {"entropy": entropy, "rank": rank, "overlap": values[known]})
        .group_by(*cells)
        .agg(
            pl.col("entropy", "rank", "overlap").mean(),
            stderr=pl.col("rank").std() / pl.len().sqrt(),
            ties=pl.len(),
        )
        .sort(*cells)
        .drop("bin")
    )
    classes = strength_class(contacts)
    sizes = np.maximum(np.bincount(classes), 1)
    x, y = (v - (np.bincount(classes, v) / sizes)[classes] for v in (entropy, rank))
    return {"ties": len(rank), "rows": rows.to_dicts(), "effect": correlation_effect(x, y)}


@kernel
def _overlaps(graph: Graph, start: int, stop: int, marks: Bytes, result: Floats) -> None:
    """Mark a person's alters, a bit each, and count the marks among each lesser alter's own.

    A tie is measured from its end of greater degree, so it costs the smaller degree, however
    large a hub is, and no two threads write the same tie.
    """
    _, offsets, alters, ties = graph
    for ego in range(start, stop):
        first, last = offsets[ego], offsets[ego + 1]
        for slot in range(first, last):
            marks[alters[slot] >> 3] |= 1 << (alters[slot] & 7)
        for slot in range(first, last):
            alter = alters[slot]
            degree = offsets[alter + 1] - offsets[alter]
            if (degree, alter) < (last - first, ego):
                common = 0
                for far in range(offsets[alter], offsets[alter + 1]):
                    common += (marks[alters[far] >> 3] >> (alters[far] & 7)) & 1
                result[ties[slot]] = common / (last - first + degree - 2 - common)
        for slot in range(first, last):
            marks[alters[slot] >> 3] = 0
