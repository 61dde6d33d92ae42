"""What the queries share: lists that are read a page at a time, and the ways they can fail."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import polars as pl
from msgspec import Meta, Struct
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.errors import StreamprocError
from streamproc.sink.messages import Count

Answer = dict[str, Any]
Order = Literal["asc", "desc"]

SLICE_ROWS = 1000  # Of a whole list, so many are read between two turns of the event loop.


class NotFound(StreamprocError):
    """No such person, tie or layer."""


class Page(Struct, kw_only=True, forbid_unknown_fields=True):
    """The parameters that choose a page of a list."""

    limit: Annotated[int, Meta(ge=1, le=500)] = 25
    offset: Count = 0


class Listing(NamedTuple):
    """Ties or people, to be listed from the highest score down.

    Parameters
    ----------
    items
        The rows of the ties, or the numbers of the people.
    scores
        One for each item, and never NaN. Items with equal scores keep their order.
    table
        Makes the table of some of the items.
    identities
        Tells who or what some of the items are now. During a long download ties and people can
        leave, and their rows and numbers be given to others.
    """

    items: Ints
    scores: NDArray[Any]
    table: Callable[[Ints], pl.DataFrame]
    identities: Callable[[Ints], pl.Series]

    def page(self, page: Page) -> pl.DataFrame:
        return self.table(self.items[highest(self.scores, page)])

    def slices(self) -> Iterator[pl.DataFrame]:
        """The whole list in order. There is at least one slice, and all have the same columns."""
        items = self.items[np.argsort(-self.scores, kind="stable")]
        identities = self.identities(items)
        first = self.table(items[:SLICE_ROWS])
        yield first
        for at in range(SLICE_ROWS, len(items), SLICE_ROWS):
            some = items[at : at + SLICE_ROWS]
            same = self.identities(some) == identities[at : at + SLICE_ROWS]
            yield self.table(some[same.to_numpy()]).match_to_schema(
                first.schema, missing_columns="insert", extra_columns="ignore"
            )


def highest(scores: NDArray[Any], page: Page) -> Ints:
    """The positions of a page of scores, from the highest, without sorting all of them."""
    end = page.offset + page.limit
    positions = np.arange(len(scores))
    if end < len(scores):
        least = np.partition(scores, -end)[-end]
        above = np.flatnonzero(scores > least)
        positions = np.append(above, np.flatnonzero(scores == least)[: end - len(above)])
    return positions[np.argsort(-scores[positions], kind="stable")][page.offset : end]


def scores_for(values: NDArray[Any], order: Order) -> NDArray[Any]:
    """Scores that list these values in this order, with unknown ones last."""
    scores = np.asarray(values, np.float64) * (1 if order == "desc" else -1)
    return np.where(np.isnan(scores), -np.inf, scores)
