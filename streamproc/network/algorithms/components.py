"""The largest connected component, as ties are added in order."""

import numpy as np

from streamproc.arrays import Ints
from streamproc.maths.kernels import kernel, step
from streamproc.network.algorithms.graph import Graph, Indices

STEPS = 100
"""Ties are added in this many equal steps."""


def giant_sizes(graph: Graph, order: Indices, steps: int = STEPS) -> Ints:
    """The largest component's size with no ties, and then after each of the first ``steps``."""
    stops = np.arange(steps + 1) * len(order) // STEPS
    sizes = np.empty_like(stops)
    added = graph.ends.take(order[: stops[-1]], axis=0)
    _join_in_turn(added, stops, np.full(graph.people, -1, np.int32), sizes)
    return sizes


@step
def _root(parents: Indices, person: int) -> int:
    while parents[person] >= 0:
        above = parents[person]
        if parents[above] >= 0:
            parents[person] = parents[above]
        person = above
    return person


@kernel
def _join_in_turn(ends: Indices, stops: Ints, parents: Indices, sizes: Ints) -> None:
    """Union-find, in which a root's parent is minus the size of its component."""
    largest = min(len(parents), 1)
    sizes[0] = largest
    for at in range(1, len(stops)):
        for tie in range(stops[at - 1], stops[at]):
            large = _root(parents, ends[tie, 0])
            small = _root(parents, ends[tie, 1])
            if large != small:
                if parents[large] > parents[small]:
                    large, small = small, large
                parents[large] += parents[small]
                parents[small] = large
                largest = max(largest, -parents[large])
        sizes[at] = largest
