"""Breadth-first search from 64 sources at once, with one bit of a word for each source."""

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.maths.kernels import kernel, step
from streamproc.network.graph import Graph, Indices

Words = NDArray[np.uint64]


def path_lengths(graph: Graph, sources: Indices) -> Ints:
    """How many pairs of a source and another person are each number of hops apart."""
    counts, queue = np.zeros(graph.people + 1, np.int64), np.empty(graph.people + 1, np.int32)
    for start in range(0, len(sources), 64):
        seen, front, heard = np.zeros((3, graph.people), np.uint64)
        batch = sources[start : start + 64]
        front[batch] = seen[batch] = np.uint64(1) << np.arange(len(batch), dtype=np.uint64)
        queue[: len(batch)] = batch
        _search(graph, len(batch), queue, queue.copy(), seen, front, heard, counts)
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
    graph: Graph, active: Indices, seen: Words, front: Words, heard: Words, reached: Indices
) -> int:
    """One hop from a narrow front, at a cost that follows its width."""
    size = 0
    for person in active:
        for slot in range(graph.offsets[person], graph.offsets[person + 1]):
            alter = graph.alters[slot]
            new = front[person] & ~seen[alter]
            if new:
                reached[size] = alter
                size += not heard[alter]
                heard[alter] |= new
    return size


@step
def _pull(graph: Graph, seen: Words, front: Words, heard: Words, reached: Indices) -> int:
    """One hop from a wide front. Going through all ties, with no branch, is then the faster."""
    for tie in range(len(graph.ends)):
        a, b = graph.ends[tie, 0], graph.ends[tie, 1]
        heard[a] |= front[b]
        heard[b] |= front[a]
    size = 0
    for person in range(len(seen)):
        heard[person] &= ~seen[person]
        reached[size] = person
        size += heard[person] != 0
    return size


@kernel
def _search(
    graph: Graph,
    size: int,
    active: Indices,
    reached: Indices,
    seen: Words,
    front: Words,
    heard: Words,
    counts: Ints,
) -> None:
    """``front`` has the sources that reached each person in the last hop, ``heard`` in this."""
    hops = 0
    while size:
        last, hops = active[:size], hops + 1
        if 16 * size < len(seen):
            size = _push(graph, last, seen, front, heard, reached)
        else:
            size = _pull(graph, seen, front, heard, reached)
        for person in last:
            front[person] = 0
        for person in reached[:size]:
            seen[person] |= heard[person]
            counts[hops] += _bit_count(heard[person])
        active, reached, front, heard = reached, active, heard, front
