"""The aggregate network as arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Ints, Mask
from streamproc.maths.kernels import kernel

Indices = NDArray[np.int32]


class Graph(NamedTuple):
    """An adjacency list in compressed rows.

    People are numbered, and each has a run of *slots*, one for each of their ties. An *alter* is
    the person at the other end of a tie.
    """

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
        """These people's slots end to end, and for each slot its owner's place in ``people``."""
        starts = self.offsets[people]
        degrees = self.offsets[people + 1] - starts
        owners = np.repeat(np.arange(len(people)), degrees)
        return np.arange(len(owners)) + (starts - np.cumsum(degrees) + degrees)[owners], owners

    def lower_degree_first(self, pairs: Indices) -> Indices:
        """The pairs, each turned so that the person with fewer ties comes first."""
        degrees = self.offsets[pairs + 1] - self.offsets[pairs]
        return np.where(degrees[:, :1] <= degrees[:, 1:], pairs, pairs[:, ::-1])

    def among(self, chosen: Mask) -> tuple["Graph", Mask]:
        """The graph of the chosen people alone, and which ties it keeps."""
        kept = chosen[self.ends[:, 0]] & chosen[self.ends[:, 1]]
        numbers = (np.cumsum(chosen) - 1).astype(np.int32)
        return Graph.from_ends(numbers[self.ends[kept]], int(chosen.sum())), kept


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
