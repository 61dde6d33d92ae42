"""The formulas written out literally, one tie at a time. The kernels must agree with these."""

import math
from collections import Counter
from datetime import datetime, timedelta, timezone
from itertools import combinations
from zoneinfo import ZoneInfo

import numpy as np
import scipy.fft
import scipy.optimize


def histogram(seconds, zone):
    x = np.zeros(168, np.int64)
    for second in seconds:
        local = datetime.fromtimestamp(second, ZoneInfo(zone))
        x[24 * local.weekday() + local.hour] += 1
    return x


def likeliest(x, H, tolerance):
    """The shares of greatest likelihood on all the columns of H, and that likelihood."""
    x, H, k = x[x > 0], H[x > 0], H.shape[1]
    if k == 1:
        return np.ones(1), x @ np.log(H[:, 0])
    w = x.sum()
    result = scipy.optimize.minimize(
        lambda alpha: -x @ np.log(H @ alpha) / w,
        np.full(k, 1 / k),
        jac=lambda alpha: -(x / (H @ alpha)) @ H / w,
        method="SLSQP",
        bounds=[(1e-14, 1)] * k,
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1, "jac": np.ones_like},
        options={"ftol": tolerance, "maxiter": 500},
    )
    alpha = result.x / result.x.sum()
    return alpha, x @ np.log(H @ alpha)


def bic_shares(x, H, tolerance=1e-14):
    J, fits = H.shape[1], []
    for k in range(1, J + 1):
        for subset in map(list, combinations(range(J), k)):
            shares = np.zeros(J)
            shares[subset], L = likeliest(x, H[:, subset], tolerance)
            fits.append((k * math.log(x.sum()) - 2 * L, shares))
    least = min(bic for bic, _ in fits)
    return next(shares for bic, shares in fits if bic <= least + 1e-6)


def nnls_shares(x, H):
    g, _ = scipy.optimize.nnls(H, x.astype(float))
    return g / g.sum()


def spectrum(minutes, sigma):
    """E(k) for k = 1 ... N // 2."""
    signal = np.bincount(np.asarray(minutes) - min(minutes)).astype(float)
    f = np.arange(1, len(signal) // 2 + 1) / len(signal)
    return np.exp(-4 * np.pi**2 * sigma**2 * f**2) * np.abs(scipy.fft.rfft(signal)[1:]) ** 2


def peaks(minutes, n, sigma):
    """The n largest peaks as (energy, k)."""
    E = spectrum(minutes, sigma)
    around = np.concatenate([[-1], E, [-1]])
    found = np.flatnonzero((around[:-2] < E) & (around[2:] <= E) & (E >= 1e-9))
    return [(E[i], i + 1) for i in found[np.argsort(-E[found], kind="stable")[:n]]]


def merge_within(seconds, gap):
    seconds = sorted(set(seconds))
    return [s for i, s in enumerate(seconds) if i == 0 or s - seconds[i - 1] > gap]


def window_start(seconds, weeks):
    newest = sorted(set(seconds), reverse=True)
    if weeks is None or len(newest) < 20:
        return 0
    days = sorted({second // 86400 for second in seconds})
    if len(days) < 3:
        return 0
    after_no_gap = [
        c for a, b, c in zip(days, days[1:], days[2:], strict=False) if b - a <= 7 and c - b <= 7
    ]
    clock = min(newest[19] // 86400, max([days[-3], *after_no_gap]))
    return max(0, (clock - 7 * weeks + 1) * 86400)


def counted_contacts(reports, gap):
    """One tie's counted contacts, from its reports.

    Both are tuples of the second, a set of directions, and a duration and an offset or None.
    """
    starts = merge_within([report[0] for report in reports], gap)
    contacts = []
    for start, end in zip(starts, [*starts[1:], math.inf], strict=False):
        _, directions, durations, offsets = zip(
            *(report for report in reports if start <= report[0] < end), strict=True
        )
        longest = max((known for known in durations if known is not None), default=None)
        smallest = min((known for known in offsets if known is not None), default=None)
        contacts.append((start, set().union(*directions), longest, smallest))
    return contacts


def attribute_columns(contacts, zone):
    """The columns that the attributes of one tie's counted contacts decide."""
    a_to_b = sum("a to b" in directions for _, directions, _, _ in contacts)
    b_to_a = sum("b to a" in directions for _, directions, _, _ in contacts)
    durations = [duration for _, _, duration, _ in contacts if duration is not None]
    times = []
    for second, _, _, offset in contacts:
        clock = ZoneInfo(zone) if offset is None else timezone(timedelta(minutes=offset))
        times.append(datetime.fromtimestamp(second, clock))
    hours = Counter(24 * time.weekday() + time.hour for time in times)
    directed = a_to_b + b_to_a
    return {
        "contacts": len(contacts),
        "a_to_b": a_to_b if directed else None,
        "b_to_a": b_to_a if directed else None,
        "reciprocity": 2 * min(a_to_b, b_to_a) / directed if directed else None,
        "duration_seconds": sum(durations) if durations else None,
        "hours": sorted(hours),
        "hour_contacts": [hours[hour] for hour in sorted(hours)],
        "local_days": len({time.date() for time in times}),
    }
