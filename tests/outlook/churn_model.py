"""MBG/NBD, the usual model of customer churn, as a baseline for the outlook.

A tie is active at a gamma-distributed rate, and after each active day, the first included, it ends
with a beta-distributed chance.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, gammaln

from streamproc.outlook import HORIZON_DAYS
from streamproc.units import DAY


def mbg_nbd(past, second):
    """Each tie's chance of a contact in the 28 days from ``second``, by maximum likelihood."""
    days = past.distinct(past.times // DAY)
    x = days.sizes() - 1
    last = days.last() - days.first()
    age = second / DAY - days.first()

    def log_likelihoods(logs):
        """Of each tie's past with the tie still alive, and with it ended."""
        r, alpha, a, b = np.exp(logs)
        common = gammaln(r + x) - gammaln(r) + r * np.log(alpha) - betaln(a, b)
        alive = betaln(a, b + x + 1) - (r + x) * np.log(alpha + age)
        ended = betaln(a + 1, b + x) - (r + x) * np.log(alpha + last)
        return common + alive, common + ended

    fitted = minimize(
        lambda logs: -np.logaddexp(*log_likelihoods(logs)).mean(), np.zeros(4), bounds=[(-9, 9)] * 4
    ).x
    r, alpha = np.exp(fitted[:2])
    alive, ended = log_likelihoods(fitted)
    silent = ((alpha + age) / (alpha + age + HORIZON_DAYS)) ** (r + x)
    return np.exp(alive - np.logaddexp(alive, ended)) * (1 - silent)
