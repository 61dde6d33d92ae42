"""Random orders, permutations and repeats. None depends on an id or on the number of cores."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.network.algorithms.graph import Indices

PERMUTATIONS = 19
"""How many permuted networks an observed figure is set against."""


def generator(seed: int, name: str) -> Generator:
    """The random numbers of the test, or the shared step, of this name."""
    return np.random.default_rng([seed, *name.encode()])


def ascending(keys: NDArray[Any], shuffle: Ints) -> Indices:
    """The order of non-negative keys. Keys equal in single precision go in the shuffle's order.

    A key and its place in the shuffle share one integer, because sorting integers is several
    times faster than a stable argsort.

    >>> ascending(np.array([2.0, 0.0, 2.0]), shuffle=np.array([2, 1, 0])).tolist()
    [1, 2, 0]
    """
    packed = np.abs(keys.astype(np.float32)).view(np.int32)[shuffle].astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= 0xFFFFFFFF
    return shuffle[packed].astype(np.int32)


def at_most(count: int, items: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """All of the items if they are few enough, else a sample. Their order is kept."""
    if len(items) <= count:
        return items
    return items[np.sort(rng.choice(len(items), count, replace=False, shuffle=False))]


def repeats(ties: int) -> int:
    """How often to repeat a costly random experiment. Large networks vary less."""
    return 10 if ties <= 250_000 else 5


def strength_class(contacts: NDArray[Any]) -> NDArray[np.int16]:
    """Ties of one class have equally many contacts, or within 5% if they have over 20."""
    return np.asarray(np.log(contacts) / np.log(1.05)).astype(np.int16)


class EqualStrength:
    """Deals a property of ties out anew among ties of the same strength.

    This keeps the graph and the property's dependence on the number of contacts, and breaks any
    other link between the two.

    Parameters
    ----------
    contacts
        Each tie's number of contacts, which gives its `strength_class`.
    """

    def __init__(self, contacts: NDArray[Any]) -> None:
        classes = strength_class(contacts)
        self._order = np.argsort(classes, kind="stable")
        self._bounds = np.cumsum(np.bincount(classes))

    def permute(self, values: NDArray[Any], rng: Generator) -> NDArray[Any]:
        """A copy of the values, in which each tie has that of a random tie of its class."""
        grouped = values[self._order]
        for peers in np.split(grouped, self._bounds):
            rng.shuffle(peers)
        permuted = np.empty_like(values)
        permuted[self._order] = grouped
        return permuted
