"""Are monoplex ties global bridges? The giant component as ties are added in order."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.maths.kernels import each, kernel, step
from streamproc.network.graph import Graph, Indices
from streamproc.network.multiplex import Multiplex
from streamproc.network.sampling import PERMUTATIONS, Peers, ascending
from streamproc.network.summary import FEWEST, Outcome, excess_effect

STEPS = 100
EARLY = 50
"""Orders are compared over this many steps: later on, most ties are in either way."""
KEYS = ("contacts", "entropy", "entropy_nnls")


def giant_sizes(graph: Graph, order: Indices, steps: int = STEPS) -> Ints:
    """The largest component's size with none of the ties, then after each hundredth of them."""
    stops = np.arange(steps + 1) * len(order) // STEPS
    sizes = np.empty_like(stops)
    added = graph.ends.take(order[: stops[-1]], axis=0)
    _join_in_turn(added, stops, np.full(graph.people, -1, np.int32), sizes)
    return sizes


def both_ways(graph: Graph, keys: list[NDArray[Any]], shuffle: Ints) -> list[Ints]:
    """For each key in turn, the giant component's sizes with low keys first and with high."""
    orders = each(lambda key: ascending(key, shuffle), keys)
    return each(lambda order: giant_sizes(graph, order), [o[::d] for o in orders for d in (1, -1)])


def percolation(network: Multiplex, rng: Generator) -> Outcome:
    graph, people = network.graph, network.graph.people or np.nan
    shuffle = rng.permutation(len(network))
    sizes = both_ways(graph, [network[key] for key in KEYS], shuffle)
    orders = [(key, first) for key in KEYS for first in ("low", "high")]
    giant = {order: size / people for order, size in zip(orders, sizes, strict=True)}
    result = {
        "people": graph.people,
        "ties": len(network),
        "added": np.arange(STEPS + 1) / STEPS,
        "curves": [{"by": by, "first": first, "giant": giant[by, first]} for by, first in orders],
    }
    if len(network) < FEWEST:
        return result | {"lead_over_contacts": None, "effect": None}

    peers, entropy = Peers(network["contacts"]), network["entropy"].astype(np.float32)

    def permuted(rng: Generator) -> float:
        order = ascending(peers.permute(entropy, rng), rng.permutation(len(network)))
        return float(giant_sizes(graph, order, EARLY).mean() / people)

    observed, weak = (giant[key, "low"][: EARLY + 1].mean() for key in ("entropy", "contacts"))
    return result | {
        "lead_over_contacts": observed - weak,
        "effect": excess_effect(observed, each(permuted, rng.spawn(PERMUTATIONS))),
    }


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
    largest = sizes[0] = min(len(parents), 1)
    for at in range(1, len(stops)):
        for tie in range(stops[at - 1], stops[at]):
            large, small = _root(parents, ends[tie, 0]), _root(parents, ends[tie, 1])
            if large != small:
                if parents[large] > parents[small]:
                    large, small = small, large
                parents[large] += parents[small]
                parents[small] = large
                largest = max(largest, -parents[large])
        sizes[at] = largest
