"""How good a prediction of yes or no is."""

from typing import NamedTuple

import numpy as np

from streamproc.arrays import Floats, Ints, Mask

_BINS = 10
_SUREST = 1e-4  # No chance is taken as nearer than this to 0 or 1.


def auc(positive: Floats, negative: Floats) -> float:
    """The chance that a positive outscores a negative, with equal scores counting half.

    Parameters
    ----------
    positive, negative
        The scores of the cases that happened, and of those that did not.

    Examples
    --------
    >>> auc(np.array([1.0, 0.0]), np.array([0.0]))
    0.75
    """
    positive = np.sort(positive)
    negative = np.sort(negative)
    below = negative.searchsorted(positive, "left") + negative.searchsorted(positive, "right")
    return float(below.mean() / (2 * len(negative)))


def log_losses(chances: Floats, happened: Mask) -> Floats:
    """For each case, minus the logarithm of the chance that was given to its outcome.

    Parameters
    ----------
    chances
        The predicted chance of each case.
    happened
        Its outcome.
    """
    return -np.log(np.maximum(np.where(happened, chances, 1 - chances), _SUREST))


class Calibration(NamedTuple):
    """Cases in ten equally wide bins of predicted chance, without the empty bins.

    Attributes
    ----------
    predicted
        The mean chance in each bin.
    observed
        The share of its cases that happened.
    cases
        Their number.
    """

    predicted: Floats
    observed: Floats
    cases: Ints

    @classmethod
    def of(cls, chances: Floats, happened: Mask) -> "Calibration":
        """Bin the predicted ``chances``, and the outcomes with them."""
        bins = np.minimum((chances * _BINS).astype(np.int64), _BINS - 1)
        cases = np.bincount(bins)
        used = cases > 0
        predicted = np.bincount(bins, chances)[used] / cases[used]
        observed = np.bincount(bins, happened)[used] / cases[used]
        return cls(predicted, observed, cases[used])

    @property
    def error(self) -> float:
        """The mean gap between predicted and observed, weighted by cases.

        >>> Calibration.of(np.array([0.25, 0.25, 1, 1]), np.array([0, 1, 1, 1]) == 1).error
        0.125
        """
        return float(np.average(abs(self.predicted - self.observed), weights=self.cases))
