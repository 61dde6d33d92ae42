"""Fitting the outlook to a log's own past."""

from datetime import UTC, datetime

import numpy as np

from streamproc.arrays import Floats, Mask
from streamproc.maths.histories import Histories
from streamproc.outlook.model import TERMS, OutlookModel, term_values
from streamproc.outlook.sample import HORIZON, Cut
from streamproc.units import DAY

LEAST_PAST_DAYS = 14  # A cut is learnt from only if this much of the log lies before it,
LEAST_OUTCOMES = 20  # and if this many ties came back after it, and this many did not.
_PULL = 10.0  # The strength of the ridge penalty, which pulls towards the prior's coefficients.
_DECIMALS = 4  # Of a coefficient, so that the order of a sum cannot change a basis's version.
_MOST_STEPS = 100


def fit_outlook(ties: Histories, date: int, prior: OutlookModel) -> OutlookModel | None:
    """The model that the contacts before a date teach, or None if they are too few.

    Parameters
    ----------
    ties
        The counted contacts of each tie. Those from ``date`` on are not looked at.
    date
        A Unix second.
    prior
        The model to stay close to where the log says little.
    """
    # One cut, as late as its outcomes allow. Earlier ones would teach another season, and in a
    # young log ties with less history than they have now.
    second = date - HORIZON
    cut = Cut.at(ties, second)
    if not has_both_outcomes(cut) or second - cut.past.first().min() < LEAST_PAST_DAYS * DAY:
        return None
    terms = term_values(cut.features, cut.silent_days)
    fitted = logistic_regression(terms, cut.returned, prior.vector)
    return model_of(fitted, datetime.fromtimestamp(date, UTC))


def has_both_outcomes(cut: Cut) -> bool:
    """Whether enough of a cut's ties came back, and enough did not, to learn from or to score."""
    return bool(min(cut.returned.sum(), (~cut.returned).sum()) >= LEAST_OUTCOMES)


def model_of(vector: Floats, learnt_until: datetime | None = None) -> OutlookModel:
    """The model with these coefficients, in the order of `TERMS`."""
    rounded = vector.round(_DECIMALS) + 0.0  # The sum turns -0.0 into 0.0.
    return OutlookModel(dict(zip(TERMS, rounded.tolist(), strict=True)), learnt_until)


def logistic_regression(X: Floats, y: Mask, prior: Floats) -> Floats:
    """The coefficients of least log loss with a ridge penalty, by Newton's method.

    Parameters
    ----------
    X
        The design matrix.
    y
        The outcome of each row.
    prior
        The coefficients that the penalty pulls towards.
    """

    def loss(beta: Floats) -> float:
        log_odds = X @ beta
        penalty = _PULL / 2 * np.sum((beta - prior) ** 2)
        return float(np.sum(np.logaddexp(0, log_odds) - y * log_odds) + penalty)

    beta = prior
    least = loss(beta)
    for _ in range(_MOST_STEPS):
        p = (1 + np.tanh(X @ beta / 2)) / 2
        gradient = X.T @ (p - y) + _PULL * (beta - prior)
        hessian = (X.T * (p * (1 - p))) @ X + _PULL * np.eye(len(beta))
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-6:  # This close, one more full step is exact to rounding.
            return np.asarray(beta - step)
        while (reached := loss(beta - step)) > least:
            step /= 2
        beta = beta - step
        least = reached
    return beta
