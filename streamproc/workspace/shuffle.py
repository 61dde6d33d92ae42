"""Deals rows out among partitions, each of which holds a range of the values of one column.

Ranges, and not hashes, so that partitions that are each sorted make a sorted whole.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from streamproc.workspace.local import Workspace
from streamproc.workspace.tables import Part, PartedTable

S = TypeVar("S")


def range_bounds(sample: pl.Series, partitions: int) -> pl.Series:
    """The value at which each partition but the first starts, for partitions of equal size.

    >>> range_bounds(pl.Series([5, 1, 4, 2, 3, 6]), 3).to_list()
    [3, 5]
    """
    places = np.arange(1, partitions) * len(sample) // partitions
    return sample.sort().gather(places).unique(maintain_order=True)


def shuffle(
    workspace: Workspace,
    rows_of: Callable[[S], pl.DataFrame],
    items: Sequence[S],
    column: str,
    bounds: pl.Series,
    on_done: Callable[[S], None] = lambda _: None,
) -> list[PartedTable]:
    """A partition for each range. Within one, the rows keep their order.

    Parameters
    ----------
    workspace
        Runs a task for each item.
    rows_of, items
        The rows are those of ``rows_of(item)``, for each item in turn.
    column
        The column whose value decides a row's partition.
    bounds
        From `range_bounds`.
    on_done
        Is called with each item that is done.
    """

    def deal(item: S) -> list[Part]:
        table = rows_of(item)
        if bounds.is_empty():
            return [workspace.save(table)]
        partition = bounds.search_sorted(table[column], side="right").to_numpy()
        narrow = partition.astype(np.min_scalar_type(len(bounds)))  # NumPy sorts those by radix.
        ordered = table[np.argsort(narrow, kind="stable")]
        ends = accumulate(np.bincount(partition, minlength=len(bounds) + 1).tolist(), initial=0)
        return workspace.save_together([ordered[start:end] for start, end in pairwise(ends)])

    dealt = workspace.map(deal, items, on_done)
    return [PartedTable(parts) for parts in zip(*dealt, strict=True)]
