"""Short paths between given people, found by intersecting sorted runs of alters.

An intersection costs about the smaller degree, so a hub's long run is never read whole.
"""

from typing import NamedTuple

import numpy as np

from streamproc.arrays import Bytes, Ints, Mask
from streamproc.maths.kernels import in_parallel, kernel, step
from streamproc.network.algorithms.graph import Graph, Indices


class CommonNeighbours(NamedTuple):
    """One entry for each common neighbour of each pair of people."""

    pairs: Ints
    """The pair's position among those asked for."""
    first: Ints
    """The neighbour's slot at the pair's first person."""
    second: Ints
    """Its slot at the second."""


def common_neighbours(graph: Graph, pairs: Indices) -> CommonNeighbours:
    """The people who are tied to both people of each pair."""
    count = _list_common(graph, pairs, np.empty((0, 3), np.int64))
    found = np.empty((count, 3), np.int64)
    _list_common(graph, pairs, found)
    return CommonNeighbours(*found.T)


def has_detour(graph: Graph) -> Mask:
    """Whether each tie's ends are also joined by a path of two or three other ties."""
    result = np.zeros(len(graph.ends), np.bool_)

    def work(start: int, stop: int) -> None:
        _find_detours(graph, graph.lower_degree_first(graph.ends[start:stop]), result[start:stop])

    in_parallel(work, len(result))
    return result


def two_hop_walks(graph: Graph, pairs: Indices, levels: Bytes, top: int) -> Indices:
    """Count walks by pair, by column of ``levels``, and by the lesser level of their two ties.

    ``levels`` has a row for each tie, of numbers up to ``top``.
    """
    counts = np.zeros((len(pairs), levels.shape[1], top + 1), np.int32)
    _count_walks(graph, pairs, levels, counts)
    return counts


@step
def _seek(alters: Indices, slot: int, end: int, person: int) -> int:
    """The first slot after this one whose alter is not below the person, by galloping."""
    stride = 1
    while slot + stride < end and alters[slot + stride] < person:
        slot += stride
        stride *= 2
    while stride > 1:
        stride //= 2
        if slot + stride < end and alters[slot + stride] < person:
            slot += stride
    return slot + 1


@step
def _next_common(alters: Indices, i: int, i_end: int, j: int, j_end: int) -> tuple[int, int]:
    """The next two slots of two runs that hold the same alter. With none, the first is -1."""
    while i < i_end and j < j_end:
        if alters[i] == alters[j]:
            return i, j
        if alters[i] < alters[j]:
            i = _seek(alters, i, i_end, alters[j])
        else:
            j = _seek(alters, j, j_end, alters[i])
    return -1, j


@kernel
def _list_common(graph: Graph, pairs: Indices, found: Ints) -> int:
    """Fill ``found`` as far as it has room, and return the room needed."""
    _, offsets, alters, _ = graph
    count = 0
    for pair in range(len(pairs)):
        a = pairs[pair, 0]
        b = pairs[pair, 1]
        i, j = _next_common(alters, offsets[a], offsets[a + 1], offsets[b], offsets[b + 1])
        while i >= 0:
            if count < len(found):
                found[count, 0] = pair
                found[count, 1] = i
                found[count, 2] = j
            count += 1
            i, j = _next_common(alters, i + 1, offsets[a + 1], j + 1, offsets[b + 1])
    return count


@kernel
def _find_detours(graph: Graph, pairs: Indices, result: Mask) -> None:
    _, offsets, alters, _ = graph
    for pair in range(len(pairs)):
        a = pairs[pair, 0]
        b = pairs[pair, 1]
        found = _next_common(alters, offsets[a], offsets[a + 1], offsets[b], offsets[b + 1])[0] >= 0
        for x in alters[offsets[a] : offsets[a + 1]]:
            if found:
                break
            if x != b:
                i, j = _next_common(alters, offsets[x], offsets[x + 1], offsets[b], offsets[b + 1])
                if alters[i] == a:  # A path back through a is no detour.
                    i, j = _next_common(alters, i + 1, offsets[x + 1], j + 1, offsets[b + 1])
                found = i >= 0
        result[pair] = found


@kernel
def _count_walks(graph: Graph, pairs: Indices, levels: Bytes, counts: Indices) -> None:
    _, offsets, alters, ties = graph
    for pair in range(len(pairs)):
        a = pairs[pair, 0]
        b = pairs[pair, 1]
        i, j = _next_common(alters, offsets[a], offsets[a + 1], offsets[b], offsets[b + 1])
        while i >= 0:
            for by in range(levels.shape[1]):
                counts[pair, by, min(levels[ties[i], by], levels[ties[j], by])] += 1
            i, j = _next_common(alters, i + 1, offsets[a + 1], j + 1, offsets[b + 1])
