"""Tables with a row for each bin of a count."""

from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

HALF_OCTAVES = np.unique(np.ceil(2 ** (np.arange(80) / 2))).astype(np.int64)
"""Lower bounds of bins for counts: 1, 2, 3, 4, 6, 8, 12, 16, …"""


class Spread(msgspec.Struct):
    """How a value is spread among the ties in one bin of the number of contacts."""

    contacts: int
    ties: int
    mean: float
    band: float
    """1.5 standard deviations."""
    first_decile: float
    ninth_decile: float


def lower_bound(values: NDArray[Any], bounds: NDArray[Any] = HALF_OCTAVES) -> NDArray[Any]:
    """The lower bound of each value's bin.

    >>> lower_bound(np.array([1, 5, 100])).tolist()
    [1, 4, 91]
    """
    return bounds[np.searchsorted(bounds, values, side="right") - 1]


def spread_by_contacts(contacts: NDArray[Any], values: NDArray[Any]) -> list[Spread]:
    """A row for each bin that has ties."""
    value = pl.col("value").cast(pl.Float64)
    table = (
        pl.DataFrame({"contacts": lower_bound(contacts), "value": values})
        .group_by("contacts")
        .agg(
            ties=pl.len(),
            mean=value.mean(),
            band=1.5 * value.std(ddof=0),
            first_decile=value.quantile(0.1, "linear"),
            ninth_decile=value.quantile(0.9, "linear"),
        )
        .sort("contacts")
    )
    return [Spread(**row) for row in table.to_dicts()]
