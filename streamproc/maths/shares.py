"""How a tie's contacts divide among the layers (Ureña-Carrión et al., arXiv 2407.05929).

The letters are the paper's: ``x`` is a tie's histogram, ``w`` its sum, ``H`` the basis and ``α``
the shares. A subset of layers is a bit mask.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from streamproc.arrays import Bytes, Floats, Ints
from streamproc.maths.histogram import Histograms
from streamproc.maths.kernels import in_parallel, kernel, step
from streamproc.units import HOURS

SAME_BIC = 1e-6  # Subsets this close count as equal, and the simpler wins.
_NEWTON_STEPS = 200


class _Scratch(NamedTuple):
    """Working arrays, shared by the ties of one call."""

    # One zero a layer. A tuple's length is part of its type, so loops over layers are unrolled.
    layers: tuple[int, ...]
    p: Floats  # Hα in the tie's bins.
    g: Floats  # The gradient of the log-likelihood L.
    A: Floats  # The matrix of the problem that `_least_squares` solves.
    b: Floats  # Its right-hand side.
    y: Floats  # Its answer.
    z: Floats  # The answer if shares could be negative.
    M: Floats  # A, while it is being eliminated.
    alpha: Floats  # For each subset, its shares.
    bound: Floats  # For each subset, an upper bound on L.
    bic: Floats  # For each subset, its BIC, or infinity if it cannot win.


def _new_scratch(J: int) -> _Scratch:
    return _Scratch(
        layers=(0,) * J,
        p=np.zeros(HOURS),
        g=np.zeros(J),
        A=np.zeros((J, J)),
        b=np.zeros(J),
        y=np.zeros(J),
        z=np.zeros(J),
        M=np.zeros((J, J)),
        alpha=np.zeros((1 << J, J)),
        bound=np.zeros(1 << J),
        bic=np.zeros(1 << J),
    )


def bic_shares(histograms: Histograms, H: Floats) -> Floats:
    """The likeliest shares on the subset of layers with the least BIC: the paper's M2, exactly.

    Parameters
    ----------
    histograms
        The ties. Each gets a row of the result.
    H
        A column for each layer, which sums to 1 and has no zero.
    """
    return _over_ties(_bic_shares, histograms, H, np.log(H), _subsets(H.shape[1]))


def nnls_shares(histograms: Histograms, H: Floats) -> Floats:
    """The non-negative least-squares coefficients, scaled to sum to 1: the paper's M1.

    The parameters are those of `bic_shares`.
    """
    return _over_ties(_nnls_shares, histograms, H, H.T @ H)


def _over_ties(fit: Callable[..., None], x: Histograms, H: Floats, *rest: Floats | Ints) -> Floats:
    """Run a kernel that fits shares on all cores. It also gets the arrays in ``rest``."""
    J = H.shape[1]
    H = np.array(H, np.float64, order="C")
    shares = np.zeros((len(x.offsets) - 1, J))

    def fit_slice(start: int, stop: int) -> None:
        scratch = _new_scratch(J)
        offsets = x.offsets[start : stop + 1]
        fit(offsets, x.hours, x.counts, H, *rest, scratch, shares[start:stop])

    in_parallel(fit_slice, len(shares))
    return shares


@cache
def _subsets(J: int) -> Ints:
    """Rows of mask and size, in order of preference: smaller subsets, then earlier layers."""
    subsets = (subset for k in range(1, J + 1) for subset in combinations(range(J), k))
    return np.array([(sum(1 << j for j in subset), len(subset)) for subset in subsets])


@step
def _solve_on(free: int, s: _Scratch) -> None:
    """``z = A⁻¹b`` on the free layers and 0 on the others, by elimination."""
    J = len(s.layers)
    M = s.M
    z = s.z
    for i in range(J):
        z[i] = s.b[i]
        for j in range(J):
            M[i, j] = s.A[i, j]
        M[i, i] *= 1 + 1e-13  # A is singular for a tie with fewer bins than layers.
    for i in range(J):
        M[i, i] = 1 / M[i, i] if free >> i & 1 else 0.0
        for j in range(i + 1, J):
            factor = M[j, i] * M[i, i]
            z[j] -= factor * z[i]
            for k in range(i + 1, j + 1):
                M[j, k] -= factor * M[k, i]
    for i in range(J - 1, -1, -1):
        for j in range(i + 1, J):
            z[i] -= M[j, i] * z[j]
        z[i] *= M[i, i]


@step
def _least_squares(subset: int, s: _Scratch) -> None:
    """Move ``y`` to the least ``yᵀAy/2 − bᵀy`` with ``y ≥ 0``, by Lawson and Hanson's active set.

    Only the lower triangle of ``A`` is read.
    """
    J = len(s.layers)
    y = s.y
    z = s.z
    free = 0
    for j in range(J):
        free |= (y[j] > 0) << j
    for _ in range(5 * J):
        _solve_on(free, s)
        reach = 1.0
        blocking = -1
        for j in range(J):
            if z[j] < 0 and y[j] < reach * (y[j] - z[j]):
                reach = y[j] / (y[j] - z[j])
                blocking = j
        for j in range(J):
            y[j] = max(y[j] + reach * (z[j] - y[j]), 0.0)
        if blocking >= 0:
            y[blocking] = 0.0
            free ^= 1 << blocking
            continue
        steepest = 0.0
        entering = -1
        for j in range(J):
            if (subset & ~free) >> j & 1:
                slope = s.b[j] - 1e-11 * abs(s.b[j])
                for k in range(J):
                    slope -= s.A[max(j, k), min(j, k)] * y[k]
                if slope > steepest:
                    steepest = slope
                    entering = j
        if entering < 0:
            return
        free |= 1 << entering


@step
def _gradient(hours: Bytes, x: Ints, H: Floats, alpha: Floats, s: _Scratch) -> None:
    """Set ``p`` and ``g`` for these shares."""
    J = len(s.layers)
    for j in range(J):
        s.g[j] = 0.0
    for i in range(len(x)):
        p = 0.0
        for j in range(J):
            p += H[hours[i], j] * alpha[j]
        s.p[i] = p
        ratio = x[i] / p
        for j in range(J):
            s.g[j] += ratio * H[hours[i], j]


@step
def _likelihood(x: Ints, p: Floats) -> float:
    """``Σ x ln p``. Most counts are 1 or 2, and those share one logarithm."""
    L = 0.0
    product = 1.0
    for i in range(len(x)):
        if x[i] > 2:
            L += x[i] * math.log(p[i])
            continue
        product *= p[i] * (p[i] if x[i] == 2 else 1.0)
        if product < 1e-200:
            L += math.log(product)
            product = 1.0
    return L + math.log(product)


@step
def _newton(
    hours: Bytes, x: Ints, w: float, H: Floats, subset: int, alpha: Floats, s: _Scratch
) -> None:
    """One step on ``w Σα − Σ x ln Hα`` over ``α ≥ 0``, whose minimum lies on the simplex."""
    J = len(s.layers)
    for j in range(J):
        s.y[j] = alpha[j]
        s.b[j] = 2 * s.g[j] - w
        for k in range(j + 1):
            s.A[j, k] = 0.0
    for i in range(len(x)):
        curvature = x[i] / (s.p[i] * s.p[i])
        for j in range(J):
            scaled = curvature * H[hours[i], j]
            for k in range(j + 1):
                s.A[j, k] += scaled * H[hours[i], k]
    _least_squares(subset, s)

    # A step that takes less than half off every p is sure to descend, so no line search is needed.
    length = 1.0
    steep = False
    for j in range(J):
        steep |= s.y[j] < 0.55 * alpha[j]
    for i in range(len(x) if steep else 0):
        fall = s.p[i]
        for j in range(J):
            fall -= H[hours[i], j] * s.y[j]
        if length * fall > 0.45 * s.p[i]:
            length = 0.45 * s.p[i] / fall
    total = 0.0
    for j in range(J):
        alpha[j] += length * (s.y[j] - alpha[j])
        total += alpha[j]
    for j in range(J):
        alpha[j] /= total


@step
def _maximise(
    hours: Bytes, x: Ints, w: float, H: Floats, subset: int, needed: float, s: _Scratch
) -> float:
    """The greatest L on a subset, or an upper bound on it as soon as one is under ``needed``.

    From any ``α`` the optimum is at most ``w ln max(g / w)`` higher (Cover, 1984).
    """
    alpha = s.alpha[subset]
    L = 0.0
    gap = 0.0
    for count in range(_NEWTON_STEPS):
        _gradient(hours, x, H, alpha, s)
        gap = 0.0
        for j in range(len(s.layers)):
            gap = max(gap, s.g[j] - w if subset >> j & 1 else 0.0)
        settled = gap < 1e-8 + 1e-13 * w
        if settled or needed > -np.inf:
            L = _likelihood(x, s.p)
            if settled:
                return L
            gap = w * math.log(1 + gap / w)
            if L + gap < needed:
                break
            if needed < L:  # The subset is in the running, so only the optimum is of use.
                needed = -np.inf
        if count < 2:  # EM is cheaper than Newton, and better far from the optimum.
            for j in range(len(s.layers)):
                alpha[j] *= s.g[j] / w
        else:
            _newton(hours, x, w, H, subset, alpha, s)
    return _likelihood(x, s.p) + (gap if L + gap < needed else 0.0)


@step
def _inherit(subset: int, s: _Scratch) -> int:
    """Take the bound and starting shares of the tightest superset, which is returned."""
    J = len(s.layers)
    parent = subset
    s.bound[subset] = np.inf
    s.bic[subset] = np.inf
    for j in range(J):
        if s.bound[subset | 1 << j] < s.bound[parent]:
            parent = subset | 1 << j
    s.bound[subset] = s.bound[parent]
    return parent


@step
def _start_from(parent: int, subset: int, s: _Scratch) -> bool:
    """Set a subset's first shares, and tell whether they are the parent's optimum unchanged."""
    J = len(s.layers)
    total = 0.0
    same = s.bic[parent] < np.inf
    for j in range(J):
        same &= bool(subset >> j & 1) or s.alpha[parent, j] == 0
    for j in range(J):
        share = (s.alpha[parent, j] if parent != subset else 0.0) + (0.0 if same else 0.02)
        s.alpha[subset, j] = share if subset >> j & 1 else 0.0
        total += s.alpha[subset, j]
    for j in range(J):
        s.alpha[subset, j] /= total
    return bool(same)


@step
def _best_subset(hours: Bytes, x: Ints, H: Floats, ln_H: Floats, subsets: Ints, s: _Scratch) -> int:
    """Branch and bound, from large subsets to small: no subset is likelier than its supersets."""
    # First the subsets of one layer, which need no fit. `g` holds their likelihoods.
    J = len(s.layers)
    w = 0.0
    ceiling = 0.0  # L if each bin had the layer that suits it best.
    for j in range(J):
        s.g[j] = 0.0
    for i in range(len(x)):
        top = -np.inf
        for j in range(J):
            s.g[j] += x[i] * ln_H[hours[i], j]
            top = max(top, ln_H[hours[i], j])
        w += x[i]
        ceiling += x[i] * top
    ln_w = math.log(w)
    least = np.inf
    for j in range(J):
        s.alpha[1 << j, j] = 1.0
        s.bic[1 << j] = ln_w - 2 * s.g[j]
        least = min(least, s.bic[1 << j])

    # Most small ties stop here: a second layer would not pay even if each bin had its best.
    rivals = J if 2 * ln_w - 2 * ceiling >= least else len(subsets)
    for row in range(rivals - 1, J - 1, -1):
        subset = subsets[row, 0]
        penalty = subsets[row, 1] * ln_w
        parent = _inherit(subset, s)
        needed = (penalty - least - SAME_BIC) / 2
        if parent == subset:
            needed = -np.inf  # The full set's optimum is the first bound for all the others.
        if _start_from(parent, subset, s):
            s.bic[subset] = penalty - 2 * s.bound[subset]
        elif s.bound[subset] >= needed:
            L = _maximise(hours, x, w, H, subset, needed, s)
            s.bound[subset] = min(L, s.bound[subset])
            s.bic[subset] = penalty - 2 * L if needed <= L else np.inf
        least = min(least, s.bic[subset])
    for row in range(rivals):
        if s.bic[subsets[row, 0]] <= least + SAME_BIC:
            return int(subsets[row, 0])
    return 1


@kernel
def _bic_shares(
    offsets: Ints,
    hours: Bytes,
    x: Ints,
    H: Floats,
    ln_H: Floats,
    subsets: Ints,
    s: _Scratch,
    out: Floats,
) -> None:
    for tie in range(len(out)):
        start = offsets[tie]
        end = offsets[tie + 1]
        if start < end:
            best = _best_subset(hours[start:end], x[start:end], H, ln_H, subsets, s)
            for j in range(len(s.layers)):
                out[tie, j] = s.alpha[best, j]


@kernel
def _nnls_shares(
    offsets: Ints, hours: Bytes, x: Ints, H: Floats, gram: Floats, s: _Scratch, out: Floats
) -> None:
    J = len(s.layers)
    for j in range(J):
        for k in range(J):
            s.A[j, k] = gram[j, k]
    for tie in range(len(out)):
        for j in range(J):
            s.b[j] = 0.0
        for i in range(offsets[tie], offsets[tie + 1]):
            for j in range(J):
                s.b[j] += x[i] * H[hours[i], j]
        for j in range(J):
            s.y[j] = s.b[j]  # Any positive start of the answer's magnitude will do.
        _least_squares((1 << J) - 1, s)
        total = 0.0
        for j in range(J):
            total += s.y[j]
        for j in range(J if total > 0 else 0):
            out[tie, j] = s.y[j] / total
