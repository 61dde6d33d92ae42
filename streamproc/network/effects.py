"""Effects: the figures, with their standard errors, on which verdicts rest."""

import math
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_SAMPLE = 30
"""An effect is not estimated from fewer ties, egos or triangles than this."""
SIGMAS = 3
"""An effect counts only if it is this many standard errors from zero."""


class Effect(msgspec.Struct, frozen=True):
    """A figure that is positive if a paper's claim holds, and its standard error.

    It is formatted with its margin:

    >>> f"{Effect(value=-0.2, stderr=0.01):+.2f}"
    '−0.20 ± 0.03'
    """

    value: float
    stderr: float

    @property
    def margin(self) -> float:
        """How much chance could account for."""
        return SIGMAS * self.stderr

    def __format__(self, spec: str) -> str:
        return f"{signed(self.value, spec)} ± {self.margin:{spec.lstrip('+z')}}"


def signed(value: float, spec: str = "+z.2f") -> str:
    """The number with a true minus sign."""
    return format(value, spec).replace("-", "−")


def mean_effect(values: NDArray[Any]) -> Effect | None:
    """The mean of independent values."""
    if len(values) < MIN_SAMPLE:
        return None
    stderr = values.std(ddof=1, dtype=np.float64) / math.sqrt(len(values))
    return Effect(value=float(values.mean(dtype=np.float64)), stderr=float(stderr))


def correlation_effect(x: NDArray[Any], y: NDArray[Any]) -> Effect | None:
    """Pearson's r, with the spread that it has when one side is permuted."""
    if len(x) < MIN_SAMPLE or np.ptp(x) < 1e-9 or np.ptp(y) < 1e-9:
        return None
    return Effect(value=float(np.corrcoef(x, y)[0, 1]), stderr=1 / math.sqrt(len(x) - 1))


def excess_effect(observed: float, permuted: ArrayLike) -> Effect:
    """How far a figure lies above those of permuted networks."""
    null = np.asarray(permuted)
    stderr = null.std(ddof=1) * math.sqrt(1 + 1 / len(null))
    return Effect(value=float(observed - null.mean()), stderr=float(stderr))
