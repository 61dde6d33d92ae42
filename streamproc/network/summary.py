"""The shapes in which tests report: effects with their noise, and tables by bin."""

import math
from typing import Any, TypedDict

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

Outcome = dict[str, Any]

HALF_OCTAVES = np.unique(np.ceil(2 ** (np.arange(80) / 2))).astype(np.int64)
"""Lower bounds of bins for counts: 1, 2, 3, 4, 6, 8, 12, 16, …"""

FEWEST = 30
"""An effect is not estimated from fewer ties, egos or triangles than this."""


class Effect(TypedDict):
    """A figure that is positive if a paper's claim holds, and its standard error."""

    value: float
    stderr: float


def mean_effect(values: NDArray[Any]) -> Effect | None:
    """The mean of independent values."""
    if len(values) < FEWEST:
        return None
    stderr = values.std(ddof=1, dtype=np.float64) / math.sqrt(len(values))
    return Effect(value=float(values.mean(dtype=np.float64)), stderr=float(stderr))


def correlation_effect(x: NDArray[Any], y: NDArray[Any]) -> Effect | None:
    """Pearson's r, with the spread that it has when one side is permuted."""
    if len(x) < FEWEST or np.ptp(x) < 1e-9 or np.ptp(y) < 1e-9:
        return None
    return Effect(value=float(np.corrcoef(x, y)[0, 1]), stderr=1 / math.sqrt(len(x) - 1))


def excess_effect(observed: float, permuted: ArrayLike) -> Effect:
    """How far a figure lies above those of permuted networks."""
    null = np.asarray(permuted)
    stderr = null.std(ddof=1) * math.sqrt(1 + 1 / len(null))
    return Effect(value=float(observed - null.mean()), stderr=float(stderr))


def lower_bound(values: NDArray[Any], bounds: NDArray[Any] = HALF_OCTAVES) -> NDArray[Any]:
    """The lower bound of each value's bin.

    >>> lower_bound(np.array([1, 5, 100])).tolist()
    [1, 4, 91]
    """
    return bounds[np.searchsorted(bounds, values, side="right") - 1]


def spread_by_contacts(contacts: NDArray[Any], values: NDArray[Any]) -> list[Outcome]:
    """The mean, 1.5 standard deviations and the outer deciles, in bins of the contact count."""
    value = pl.col("value").cast(pl.Float64)
    return (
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
        .to_dicts()
    )


def plain(value: Any) -> Any:
    """The value as JSON holds it: no NumPy types, null for NaN, and six decimal places.

    >>> plain({"x": np.array([1 / 3, np.nan])})
    {'x': [0.333333, None]}
    """
    match value:
        case np.ndarray() | np.generic():
            return plain(value.tolist())
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case float():
            return round(value, 6) + 0.0 if math.isfinite(value) else None
    return value
