"""Adamic-Adar and Katz scores in many thinned graphs at once, none of which is built.

Each tie has a *level* under each weight: the number of ever thinner graphs that keep it, and 0 if
it is masked. A path's level is the least level of its ties.
"""

import numpy as np

from streamproc.arrays import Bytes, Floats, Ints, Mask
from streamproc.maths.kernels import in_parallel, kernel
from streamproc.network.algorithms.graph import Graph, Indices
from streamproc.network.algorithms.neighbours import common_neighbours, two_hop_walks

KEPT = tuple(percent / 100 for percent in range(100, 55, -5))
"""The share of the unmasked ties that each thinned graph keeps."""
METHODS = ("adamic_adar", "katz")
BETA = 0.05
"""In the Katz score, a walk of ``n`` hops counts ``BETA ** n``."""


def thinning_levels(orders: list[Indices], masked: Mask) -> Bytes:
    """Each tie's level under each order. An order lists all ties, lightest first."""
    rest = len(masked) - int(masked.sum())
    dropped = np.array([rest - round(kept * rest) for kept in KEPT])
    levels = np.zeros((len(masked), len(orders)), np.uint8)
    for by, order in enumerate(orders):
        _assign_levels(order, masked, dropped, levels, by)
    return levels


def scores(graph: Graph, pairs: Indices, levels: Bytes) -> Floats:
    """The scores of pairs with no unmasked tie, by method, weight, share kept and pair."""
    pair, first, second = common_neighbours(graph, pairs)
    middles, middle = np.unique(graph.alters[first], return_inverse=True)
    ties_by_level = np.zeros((len(middles), levels.shape[1], len(KEPT) + 1), np.int64)
    _count_ties(graph, middles, levels, ties_by_level)
    rarity = 1 / np.log(np.maximum(_surviving(ties_by_level), 2))

    result = np.zeros((len(pairs), levels.shape[1], len(KEPT), len(METHODS)))
    walk_levels = np.minimum(levels[graph.ties[first]], levels[graph.ties[second]])
    _add_two_hop_walks(np.ascontiguousarray(pair), middle, walk_levels, rarity, result)
    walks = in_parallel(
        lambda at, to: _three_hop_walks(graph, pairs[at:to], levels), len(pairs), 500
    )
    result[..., 1] += BETA**3 * _surviving(np.concatenate(walks))
    # Rounded, so that sums that differ only in their order of addition count as equal.
    return np.ascontiguousarray(result.transpose(3, 1, 2, 0)).round(10)


def _three_hop_walks(graph: Graph, pairs: Indices, levels: Bytes) -> Ints:
    """Count walks of three hops, by pair, weight and level.

    A walk is one hop from the end of lower degree, and a *leg* of two hops from there. Each
    distinct leg is counted once, or the same two hubs would be intersected again and again.
    """
    near, far = graph.lower_degree_first(pairs).T
    slots, pair = graph.slots(near)
    unmasked = levels[graph.ties[slots], 0] > 0
    slots = slots[unmasked]
    pair = pair[unmasked]
    keys, leg = np.unique(
        graph.alters[slots] * np.int64(graph.people) + far[pair], return_inverse=True
    )
    legs = np.column_stack(np.divmod(keys, graph.people)).astype(np.int32)
    counts = np.zeros((len(pairs), levels.shape[1], len(KEPT) + 1), np.int64)
    _add_first_hop(
        pair, leg, levels[graph.ties[slots]], two_hop_walks(graph, legs, levels, len(KEPT)), counts
    )
    return counts


def _surviving(by_level: Ints) -> Ints:
    """From counts by level, the counts in each thinned graph."""
    return by_level[..., :0:-1].cumsum(axis=-1)[..., ::-1]


@kernel
def _assign_levels(order: Indices, masked: Mask, dropped: Ints, levels: Bytes, by: int) -> None:
    level = 0
    lighter = 0
    for tie in order:
        if not masked[tie]:
            while level < len(dropped) and lighter >= dropped[level]:
                level += 1
            levels[tie, by] = level
            lighter += 1


@kernel
def _count_ties(graph: Graph, people: Indices, levels: Bytes, counts: Ints) -> None:
    for at in range(len(people)):
        for slot in range(graph.offsets[people[at]], graph.offsets[people[at] + 1]):
            for by in range(levels.shape[1]):
                counts[at, by, levels[graph.ties[slot], by]] += 1


@kernel
def _add_two_hop_walks(
    pair: Ints, middle: Ints, walk_levels: Bytes, rarity: Floats, result: Floats
) -> None:
    for walk in range(len(pair)):
        for by in range(walk_levels.shape[1]):
            for kept in range(walk_levels[walk, by]):
                result[pair[walk], by, kept, 0] += rarity[middle[walk], by, kept]
                result[pair[walk], by, kept, 1] += BETA**2


@kernel
def _add_first_hop(pair: Ints, leg: Ints, first: Bytes, onward: Indices, counts: Ints) -> None:
    for hop in range(len(pair)):
        for by in range(first.shape[1]):
            for level in range(1, onward.shape[2]):
                counts[pair[hop], by, min(level, first[hop, by])] += onward[leg[hop], by, level]
