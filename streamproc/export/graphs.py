"""Ties as a NetworkX graph."""

from typing import TYPE_CHECKING

import polars as pl

from streamproc.export.table import edges, in_layer, weighted

if TYPE_CHECKING:
    import networkx


def to_networkx(ties: pl.DataFrame, layer: str | None = None) -> "networkx.Graph":
    """The whole network, or one layer. Each edge has its tie's columns, and a ``weight``.

    Parameters
    ----------
    ties
        A table of ties, such as ``result.ties``.
    layer
        A layer's name. The weight is then the tie's weight in it, and otherwise its contacts.

    Examples
    --------
    >>> ties = pl.DataFrame({"a": ["ann"], "b": ["bo"], "contacts": [3]})
    >>> to_networkx(ties)["bo"]["ann"]
    {'contacts': 3, 'weight': 3.0}
    """
    import networkx  # Slow to load, and most runs never need it.

    graph = networkx.Graph()
    graph.add_edges_from(edges(weighted(ties) if layer is None else in_layer(ties, layer)))
    return graph
