"""What every test is given: the graph, and what is known of each tie."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Bytes, Floats, Mask
from streamproc.network.graph import Graph, number_people


@dataclass(frozen=True)
class Multiplex:
    graph: Graph
    table: pl.DataFrame
    """One row for each tie of the graph, without the ids."""
    names: tuple[str, ...]
    memberships: Bytes
    """Bit ``j`` is set if the tie is in layer ``j``."""
    subscribed: Mask
    """For each person. Without a list of subscribers, everybody is one."""

    @classmethod
    def of(
        cls, ties: pl.DataFrame, names: tuple[str, ...], subscribers: Collection[str] | None
    ) -> "Multiplex":
        graph, subscribed = number_people(ties, subscribers)
        return cls(graph, ties.drop("a", "b"), names, pack(shares_of(ties, names)), subscribed)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.table[column].to_numpy()

    def __len__(self) -> int:
        return len(self.memberships)

    def between_subscribers(self) -> "Multiplex":
        graph, kept = self.graph.among(self.subscribed)
        if graph is self.graph:
            return self
        everybody = np.ones(graph.people, np.bool_)
        return Multiplex(
            graph, self.table.filter(kept), self.names, self.memberships[kept], everybody
        )


def shares_of(ties: pl.DataFrame, names: tuple[str, ...]) -> Floats:
    return np.column_stack([ties[f"share_{name}"].to_numpy() for name in names])


def pack(shares: Floats) -> Bytes:
    """The layers with a positive share, as the bits of one byte for each tie."""
    return np.packbits(shares > 0, axis=1, bitorder="little")[:, 0]


def in_layer(memberships: Bytes, layer: int) -> Mask:
    return (memberships & np.uint8(1 << layer)).astype(np.bool_)
