"""The triangles on each tie, and the overlap and clustering that follow from them."""

import numpy as np

from streamproc.arrays import Bytes, Floats
from streamproc.maths.kernels import in_parallel, kernel
from streamproc.network.algorithms.graph import Graph, Indices


def triangles_on_ties(graph: Graph) -> Indices:
    """For each tie, the number of people who are tied to both of its ends."""
    counts = np.empty(len(graph.ends), np.int32)

    def work(start: int, stop: int) -> None:
        _count_triangles(graph, start, stop, np.zeros(graph.people // 8 + 1, np.uint8), counts)

    in_parallel(work, graph.people)
    return counts


def overlaps(graph: Graph, triangles: Indices) -> Floats:
    """``n / (k_a + k_b − 2 − n)`` for each tie with ``n`` triangles. NaN if that is 0/0."""
    result = np.empty(len(triangles))
    _divide_by_others(graph, triangles, result)
    return result


def clustering(graph: Graph, triangles: Indices) -> Floats:
    """For each person, the share of pairs of their alters who are tied. NaN with under two."""
    ordered_pairs = graph.degrees * (graph.degrees - 1)
    tied = sum(np.bincount(graph.ends[:, side], triangles, graph.people) for side in (0, 1))
    return tied / np.where(ordered_pairs > 0, ordered_pairs, np.nan)


@kernel
def _count_triangles(graph: Graph, start: int, stop: int, marks: Bytes, counts: Indices) -> None:
    """Mark an ego's alters, with a bit each, and count the marks among each alter's own alters.

    A tie is counted from its end of greater degree. So it costs only the smaller degree, however
    large a hub is, and no two threads write the same tie.
    """
    _, offsets, alters, ties = graph
    for ego in range(start, stop):
        first = offsets[ego]
        last = offsets[ego + 1]
        for slot in range(first, last):
            marks[alters[slot] >> 3] |= 1 << (alters[slot] & 7)
        for slot in range(first, last):
            alter = alters[slot]
            degree = offsets[alter + 1] - offsets[alter]
            if (degree, alter) < (last - first, ego):
                common = 0
                for far in range(offsets[alter], offsets[alter + 1]):
                    common += (marks[alters[far] >> 3] >> (alters[far] & 7)) & 1
                counts[ties[slot]] = common
        for slot in range(first, last):
            marks[alters[slot] >> 3] = 0


@kernel
def _divide_by_others(graph: Graph, triangles: Indices, result: Floats) -> None:
    """Divide each tie's triangles by the number of other people who are tied to either end."""
    ends, offsets, _, _ = graph
    for tie in range(len(ends)):
        a = ends[tie, 0]
        b = ends[tie, 1]
        degrees = offsets[a + 1] - offsets[a] + offsets[b + 1] - offsets[b]
        result[tie] = triangles[tie] / (degrees - 2 - triangles[tie])
