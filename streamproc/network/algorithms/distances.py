"""Breadth-first search from 64 sources at once, with one bit of a word for each source."""

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.maths.kernels import kernel, step
from streamproc.network.algorithms.graph import Graph, Indices

Words = NDArray[np.uint64]


def path_lengths(graph: Graph, sources: Indices) -> Ints:
    """How many pairs of a source and another person are each number of hops apart."""
    counts = np.zeros(graph.people + 1, np.int64)
    queue = np.empty(graph.people + 1, np.int32)
    for start in range(0, len(sources), 64):
        seen, front, next_front = np.zeros((3, graph.people), np.uint64)
        batch = sources[start : start + 64]
        front[batch] = np.uint64(1) << np.arange(len(batch), dtype=np.uint64)
        seen[batch] = front[batch]
        queue[: len(batch)] = batch
        _search(graph, len(batch), queue, queue.copy(), seen, front, next_front, counts)
    return counts[: np.flatnonzero(counts).max(initial=0) + 1]


@step
def _bit_count(word: np.uint64) -> int:
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@step
def _push(
    graph: Graph, active: Indices, seen: Words, front: Words, next_front: Words, reached: Indices
) -> int:
    """One hop from a few people, through their own ties only."""
    size = 0
    for person in active:
        for slot in range(graph.offsets[person], graph.offsets[person + 1]):
            alter = graph.alters[slot]
            new = front[person] & ~seen[alter]
            if new:
                reached[size] = alter
                size += not next_front[alter]
                next_front[alter] |= new
    return size


@step
def _pull(graph: Graph, seen: Words, front: Words, next_front: Words, reached: Indices) -> int:
    """One hop from many people. It is then faster to go through all ties with no branch."""
    for tie in range(len(graph.ends)):
        a = graph.ends[tie, 0]
        b = graph.ends[tie, 1]
        next_front[a] |= front[b]
        next_front[b] |= front[a]
    size = 0
    for person in range(len(seen)):
        next_front[person] &= ~seen[person]
        reached[size] = person
        size += next_front[person] != 0
    return size


@kernel
def _search(
    graph: Graph,
    size: int,
    active: Indices,
    reached: Indices,
    seen: Words,
    front: Words,
    next_front: Words,
    counts: Ints,
) -> None:
    """Add the pairs at each distance to ``counts``.

    For each person, ``seen`` has the sources that have reached them so far, ``front`` those that
    did in the last hop, and ``next_front`` those that do in this one. ``active`` lists the ``size``
    people who were reached in the last hop, and ``reached`` takes those of this one.
    """
    hops = 0
    while size:
        hops += 1
        last = active[:size]
        if 16 * size < len(seen):
            size = _push(graph, last, seen, front, next_front, reached)
        else:
            size = _pull(graph, seen, front, next_front, reached)
        for person in last:
            front[person] = 0
        for person in reached[:size]:
            seen[person] |= next_front[person]
            counts[hops] += _bit_count(next_front[person])
        active, reached = reached, active
        front, next_front = next_front, front
