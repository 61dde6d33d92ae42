"""Each tie's overlap and each person's clustering: the columns that need the whole graph."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Mask
from streamproc.network.algorithms.graph import Graph, number_people
from streamproc.network.algorithms.triangles import clustering, overlaps, triangles_on_ties


class Neighbourhoods(NamedTuple):
    """The graph of a table of ties, and what its triangles say."""

    graph: Graph
    subscribed: Mask
    """Whether each person is a subscriber."""
    overlap: pl.Series
    """For each tie. It is null unless both ends are subscribers and one has another tie."""
    clustering: pl.DataFrame
    """``id`` and ``clustering``, which is null except for a subscriber with two ties or more."""


def neighbourhoods(
    ties: pl.DataFrame, subscribers: Collection[str] | None = None
) -> Neighbourhoods:
    """Count the triangles in a table of ties.

    Parameters
    ----------
    ties
        Sorted by ``a`` and ``b``. No other column is used.
    subscribers
        The people whose contacts are all in the log. By default, everybody.
    """
    graph, ids = number_people(ties)
    if subscribers is None:
        subscribed = np.ones(len(ids), np.bool_)
    else:
        subscribed = ids.is_in(pl.Series(list(subscribers), dtype=pl.String).implode()).to_numpy()
    triangles = triangles_on_ties(graph)
    both_subscribed = subscribed[graph.ends[:, 0]] & subscribed[graph.ends[:, 1]]
    of_ties = np.where(both_subscribed, overlaps(graph, triangles), np.nan)
    of_people = np.where(subscribed, clustering(graph, triangles), np.nan)
    return Neighbourhoods(
        graph,
        subscribed,
        overlap=pl.Series("overlap", of_ties, nan_to_null=True),
        clustering=pl.DataFrame({"id": ids, "clustering": of_people}, nan_to_null=True),
    )
