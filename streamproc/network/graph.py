"""The aggregate network as arrays."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Ints, Mask
from streamproc.maths.kernels import kernel

Indices = NDArray[np.int32]


class Graph(NamedTuple):
    """People are numbered, and each has a run of *slots*, one for each of their ties."""

    ends: Indices
    """The two people of each tie, lower first. Ties are sorted by them."""
    offsets: Ints
    """Person ``p`` has the slots from ``offsets[p]`` up to ``offsets[p + 1]``."""
    alters: Indices
    """The person at the far end of each slot. They ascend within a run."""
    ties: Indices
    """The tie of each slot."""

    @classmethod
    def from_ends(cls, ends: Indices, people: int) -> "Graph":
        """Index ties that are already sorted, each with its lower end first."""
        offsets = np.zeros(people + 1, np.int64)
        alters, ties = np.empty((2, ends.size), np.int32)
        graph = cls(np.ascontiguousarray(ends, np.int32), offsets, alters, ties)
        _fill_slots(graph)
        return graph

    @property
    def people(self) -> int:
        return len(self.offsets) - 1

    @property
    def degrees(self) -> Ints:
        return np.diff(self.offsets)

    def slots(self, people: Indices) -> tuple[Ints, Ints]:
        """The slots of these people end to end, and the position in ``people`` of each's owner."""
        starts = self.offsets[people]
        degrees = self.offsets[people + 1] - starts
        owners = np.repeat(np.arange(len(people)), degrees)
        return np.arange(len(owners)) + (starts - np.cumsum(degrees) + degrees)[owners], owners

    def lesser_first(self, pairs: Indices) -> Indices:
        """The pairs, each turned so that the person with fewer ties comes first."""
        degrees = self.offsets[pairs + 1] - self.offsets[pairs]
        return np.where(degrees[:, :1] <= degrees[:, 1:], pairs, pairs[:, ::-1])

    def among(self, chosen: Mask) -> tuple["Graph", Mask]:
        """The graph of the chosen people alone, and which ties it keeps."""
        kept = chosen[self.ends[:, 0]] & chosen[self.ends[:, 1]]
        if chosen.all():
            return self, kept
        numbers = (np.cumsum(chosen) - 1).astype(np.int32)
        return Graph.from_ends(numbers[self.ends[kept]], int(chosen.sum())), kept


def number_people(ties: pl.DataFrame, subscribers: Collection[str] | None) -> tuple[Graph, Mask]:
    """The graph of a table sorted by ``a`` and ``b``, and who in it is a subscriber."""
    ids = pl.concat([ties["a"], ties["b"]]).unique().sort()
    numbers = ties.select(pl.col("a", "b").cast(pl.Enum(ids)).to_physical().cast(pl.Int32))
    graph = Graph.from_ends(numbers.to_numpy(order="c", writable=True), len(ids))
    if subscribers is None:
        return graph, np.ones(len(ids), np.bool_)
    return graph, ids.is_in(pl.Series(list(subscribers), dtype=pl.String).implode()).to_numpy()


@kernel
def _fill_slots(graph: Graph) -> None:
    """A counting sort. Filling each run from its end leaves the offsets at the runs' starts."""
    ends, offsets, alters, ties = graph
    for tie in range(len(ends)):
        offsets[ends[tie, 0]] += 1
        offsets[ends[tie, 1]] += 1
    for person in range(1, len(offsets)):
        offsets[person] += offsets[person - 1]
    for tie in range(len(ends) - 1, -1, -1):
        for side in range(2):
            offsets[ends[tie, side]] -= 1
            slot = offsets[ends[tie, side]]
            alters[slot] = ends[tie, 1 - side]
            ties[slot] = tie
