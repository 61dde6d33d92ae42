"""Each tie's overlap and each person's clustering: the columns that need the whole graph."""

from typing import NamedTuple

import numpy as np

from streamproc.arrays import Floats, Mask
from streamproc.network.algorithms.graph import Graph
from streamproc.network.algorithms.triangles import clustering, overlaps, triangles_on_ties


class Neighbourhoods(NamedTuple):
    """A graph, and what its triangles say."""

    graph: Graph
    subscribed: Mask | None
    """Whether each person is a subscriber, or None if there is no list of them."""
    overlap: Floats
    """For each tie. It is NaN unless both ends are subscribers and one has another tie."""
    clustering: Floats
    """For each person. It is NaN except for a subscriber with two ties or more."""


def neighbourhoods(graph: Graph, subscribed: Mask | None = None) -> Neighbourhoods:
    """Count the triangles in a graph.

    Parameters
    ----------
    graph
        Who is tied to whom.
    subscribed
        Marks the people whose contacts are all in the log. Default: everybody.
    """
    triangles = triangles_on_ties(graph)
    of_ties = overlaps(graph, triangles)
    of_people = clustering(graph, triangles)
    if subscribed is not None:
        of_ties[~subscribed[graph.ends].all(axis=1)] = np.nan
        of_people[~subscribed] = np.nan
    return Neighbourhoods(graph, subscribed, of_ties, of_people)
