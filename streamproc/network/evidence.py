"""What every test is given: the graph, and what is known of each tie."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from streamproc.arrays import Bytes, Floats, Mask
from streamproc.network.algorithms.graph import Graph
from streamproc.network.sampling import generator
from streamproc.workspace import PartedTable, Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Network:
    """A graph with layers. ``network["contacts"]`` gives a column, with a value for each tie.

    Parameters
    ----------
    graph
        Who is tied to whom.
    table
        The ties. A column is read from it each time that it is asked for, and is not kept.
    layer_names
        In the order of the basis.
    memberships
        For each tie, a byte whose bit ``j`` is set if the tie is in layer ``j``.
    rows
        Which rows of the table are ties of this graph. Default: all.
    """

    graph: Graph
    table: PartedTable
    layer_names: tuple[str, ...]
    memberships: Bytes
    rows: Mask | None = None

    def __getitem__(self, column: str) -> NDArray[Any]:
        values = self.table.read([column])[column].to_numpy()
        return values if self.rows is None else values[self.rows]

    def __len__(self) -> int:
        return len(self.memberships)

    def among(self, people: Mask) -> "Network":
        """These people of the whole network, and the ties between them."""
        if people.all():
            return self
        graph, kept = self.graph.among(people)
        return Network(graph, self.table, self.layer_names, self.memberships[kept], kept)


@dataclass(frozen=True)
class Evidence:
    """All that a test may look at.

    Parameters
    ----------
    network
        All ties.
    overlaps
        Each tie's overlap. It is NaN unless both ends are subscribers and one has another tie.
    subscribed
        Whether each person is a subscriber. Without a list of subscribers, everybody is one.
    profiles
        The basis: a row for each hour of the week, and a column for each layer.
    seed
        The analysis's ``--seed``.
    workspace
        Runs a test's repeats.
    """

    network: Network
    overlaps: Floats
    subscribed: Mask
    profiles: Floats
    seed: int
    workspace: Workspace
    _shared: dict[object, Any] = field(default_factory=dict, init=False)

    @cached_property
    def between_subscribers(self) -> Network:
        """The subscribers, and the ties between two of them."""
        return self.network.among(self.subscribed)

    def shared(self, compute: Callable[["Evidence", Generator], T]) -> T:
        """Compute something once for all the tests that ask. The function's name seeds it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self, generator(self.seed, compute.__name__))
        return cast(T, self._shared[compute])


def share_columns(layer_names: tuple[str, ...]) -> list[str]:
    """The columns that `shares_of` reads."""
    return [f"share_{name}" for name in layer_names]


def shares_of(ties: pl.DataFrame, layer_names: tuple[str, ...]) -> Floats:
    """A row for each tie, and a column for each layer."""
    return np.column_stack([ties[name].to_numpy() for name in share_columns(layer_names)])


def memberships_of(shares: Floats) -> Bytes:
    """The layers with a positive share, as the bits of one byte for each tie."""
    return np.packbits(shares > 0, axis=1, bitorder="little")[:, 0]


def in_layer(memberships: Bytes, layer: int) -> Mask:
    """Whether each tie is in the layer of this number."""
    return (memberships & np.uint8(1 << layer)).astype(np.bool_)
