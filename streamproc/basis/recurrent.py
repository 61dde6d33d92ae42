"""The default way to learn a basis: factorise only what recurs from one week to another."""

import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.basis.calendar import with_uniform
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import kernel, step
from streamproc.units import HOURS

RESTARTS = 10
_EM_STEPS = 300
_SHARPENING_STEPS = 500  # The layers keep drifting apart, so the count is part of the method.


def cross_week(active: Histories, group: Ints, groups: int) -> Floats:
    """``C`` for each group of ties: how often a tie that is active in one hour of the week is
    active in another, in a different week. A tie weighs as much as it has active hours."""
    C = np.zeros((groups, HOURS, HOURS))
    _add_cross_week(active.offsets, active.times, group, C)
    return C


@step
def _add_outer(hours: Ints, values: Floats, scale: float, C: Floats) -> None:
    for i in range(len(hours)):
        row, factor = C[hours[i]], scale * values[i]
        for j in range(len(hours)):
            row[hours[j]] += factor * values[j]


@kernel
def _add_cross_week(offsets: Ints, times: Ints, group: Ints, C: Floats) -> None:
    s, ones = np.zeros(HOURS), np.ones(HOURS)
    hours, counts = np.empty(HOURS, np.int64), np.empty(HOURS)
    for tie in range(len(group)):
        first, end = offsets[tie], offsets[tie + 1]
        pairs, week_start = 0, first
        for at in range(first, end):
            if times[at] // HOURS != times[week_start] // HOURS:
                week_start = at
            pairs += 2 * (week_start - first)
        if pairs == 0:
            continue
        scale, n = (end - first) / pairs, 0
        for at in range(first, end):  # Less Σ y yᵀ, a week at a time...
            hours[n] = times[at] % HOURS
            s[hours[n]] += 1
            n += 1
            if at + 1 == end or times[at + 1] // HOURS != times[at] // HOURS:
                _add_outer(hours[:n], ones, -scale, C[group[tie]])
                n = 0
        for hour in range(HOURS):  # ...plus s sᵀ.
            if s[hour] > 0:
                hours[n], counts[n], s[hour] = hour, s[hour], 0
                n += 1
        _add_outer(hours[:n], counts, scale, C[group[tie]])


def fit(C: Floats, layers: int, restarts: int, seed: int) -> Floats:
    """``H`` in ``C ≈ H diag(π) Hᵀ`` by EM, then pushed toward orthogonal layers."""
    C = np.maximum(C, 0) + 1e-9 * C.mean() + 1e-300
    C /= C.sum()
    rng, fits = np.random.default_rng(seed), []
    for _ in range(restarts):
        H, P = rng.dirichlet(np.ones(HOURS), layers), np.eye(layers) / layers
        _em(C, H, P, _EM_STEPS, 0.0)
        fits.append(((C * np.log(H.T @ P @ H)).sum(), H, P))
    _, H, P = max(fits, key=lambda found: found[0])
    _em(C, H, 0.9 * P + 0.1 * np.outer(P.diagonal(), P.diagonal()), _SHARPENING_STEPS, 0.01)
    return with_uniform(H.T)


def _em(C: Floats, H: Floats, P: Floats, steps: int, sharpening: float) -> None:
    """Steps on ``C ≈ Hᵀ P H``, in place, with a layer in each row. A diagonal ``P`` stays so."""
    _em_steps((0,) * len(H), C, H, P, steps, sharpening)


@kernel
def _em_steps(
    layers: tuple[int, ...], C: Floats, H: Floats, P: Floats, steps: int, sharpening: float
) -> None:
    J = len(layers)  # Known when compiling, so that loops over layers are unrolled.
    PH, HR, N = np.empty((J, HOURS)), np.empty((J, HOURS)), np.empty((J, HOURS))
    R = np.empty(HOURS)
    for _ in range(steps):
        _multiply(P, H, PH)
        HR[:] = 0
        for a in range(HOURS):  # A row of R = C / (Hᵀ P H) at a time.
            for b in range(HOURS):
                model = 0.0
                for j in range(J):
                    model += H[j, a] * PH[j, b]
                R[b] = C[a, b] / model
            for j in range(J):
                for b in range(HOURS):
                    HR[j, b] += H[j, a] * R[b]
        _multiply(P, HR, N)
        for j in range(J):
            for k in range(J):
                HRH = 0.0
                for hour in range(HOURS if P[j, k] else 0):
                    HRH += HR[j, hour] * H[k, hour]
                P[j, k] *= HRH  # This sums to 1, as C does.
        _update_layers(N, sharpening, H)


@step
def _multiply(P: Floats, X: Floats, product: Floats) -> None:
    product[:] = 0
    for j in range(len(P)):
        for k in range(len(P)):
            for hour in range(HOURS):
                product[j, hour] += P[j, k] * X[k, hour]


@step
def _update_layers(N: Floats, sharpening: float, H: Floats) -> None:
    """``H ∘ N``, with each hour's split among the layers sharpened, and each layer scaled to 1."""
    J = len(H)
    for hour in range(HOURS):
        before, after = 0.0, 0.0
        for j in range(J):
            H[j, hour] = max(N[j, hour] * H[j, hour], 1e-40)
            before += H[j, hour]
        if sharpening:
            for j in range(J):
                H[j, hour] *= (H[j, hour] / before) ** sharpening
                after += H[j, hour]
            for j in range(J):
                H[j, hour] *= before / after
    for j in range(J):
        total = 0.0
        for hour in range(HOURS):
            total += H[j, hour]
        for hour in range(HOURS):
            H[j, hour] /= total
