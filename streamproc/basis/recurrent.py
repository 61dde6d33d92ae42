"""The default way to learn a basis: factorise only what recurs from one week to another."""

import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.basis.calendar import with_uniform
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import kernel, step
from streamproc.units import HOURS

RESTARTS = 5
_EM_STEPS = 500
# The likelihood has long, nearly flat ridges, and plain EM stops wherever its start leads it. A
# weak pull toward the population gives each ridge one summit, and momentum gets there.
_PULL = 0.002
_MOMENTUM = 0.9
_PLAIN_STEPS = 10  # At the start and at the end, with no momentum.
_SHARPENING = 0.01
_SHARPENING_STEPS = 1000  # The layers keep drifting apart, so the count is part of the method.


def cross_week(active: Histories, group: Ints, groups: int) -> Floats:
    """``C`` for each group of ties: how often a tie that is active in one hour of the week is
    active in another, in a different week. A tie weighs as much as it has active hours."""
    C = np.zeros((groups, HOURS, HOURS))
    _add_cross_week(active.offsets, active.times, group, C)
    return C


@step
def _add_outer(hours: Ints, values: Floats, scale: float, C: Floats) -> None:
    for i in range(len(hours)):
        row = C[hours[i]]
        factor = scale * values[i]
        for j in range(len(hours)):
            row[hours[j]] += factor * values[j]


@kernel
def _add_cross_week(offsets: Ints, times: Ints, group: Ints, C: Floats) -> None:
    """Add each tie's ``s sᵀ − Σ y yᵀ``, scaled. ``y`` marks one week's hours, and ``s = Σ y``."""
    s = np.zeros(HOURS)
    ones = np.ones(HOURS)
    hours = np.empty(HOURS, np.int64)
    counts = np.empty(HOURS)
    for tie in range(len(group)):
        first = offsets[tie]
        end = offsets[tie + 1]
        pairs = 0  # Of active hours in different weeks.
        week_start = first
        for at in range(first, end):
            if times[at] // HOURS != times[week_start] // HOURS:
                week_start = at
            pairs += 2 * (week_start - first)
        if pairs == 0:
            continue
        scale = (end - first) / pairs
        n = 0
        for at in range(first, end):  # Subtract each week's y yᵀ.
            hours[n] = times[at] % HOURS
            s[hours[n]] += 1
            n += 1
            if at + 1 == end or times[at + 1] // HOURS != times[at] // HOURS:
                _add_outer(hours[:n], ones, -scale, C[group[tie]])
                n = 0
        for hour in range(HOURS):  # Add s sᵀ, and clear s for the next tie.
            if s[hour] > 0:
                hours[n] = hour
                counts[n] = s[hour]
                s[hour] = 0
                n += 1
        _add_outer(hours[:n], counts, scale, C[group[tie]])


def fit(C: Floats, layers: int, restarts: int, seed: int) -> Floats:
    """``H`` in ``C ≈ H diag(π) Hᵀ`` by EM, then pushed toward orthogonal layers.

    Below, ``H`` has a layer in each row, and the model is ``Hᵀ P H``.
    """
    C = np.maximum(C, 0) + 1e-9 * C.mean() + 1e-300
    C /= C.sum()
    unrolled = (0,) * layers  # A tuple's length is known when compiling, so loops are unrolled.
    rng = np.random.default_rng(seed)
    fits = []
    for _ in range(restarts):
        H = rng.dirichlet(np.ones(HOURS), layers)
        P = np.eye(layers) / layers
        _converge(unrolled, C, C.sum(axis=0), H, P)
        fits.append(((C * np.log(H.T @ P @ H)).sum(), H, P))
    _, H, P = max(fits, key=lambda found: found[0])
    _sharpen(unrolled, C, H, 0.9 * P + 0.1 * np.outer(P.diagonal(), P.diagonal()))
    return with_uniform(H.T)


@kernel
def _converge(layers: tuple[int, ...], C: Floats, population: Floats, H: Floats, P: Floats) -> None:
    """EM with a pull and momentum, in place. A diagonal ``P`` stays so."""
    work = np.empty((4, len(layers), HOURS))
    last_H = H.copy()
    last_P = P.copy()
    for n in range(_EM_STEPS):
        _em_step(layers, C, H, P, 0.0, work)
        for j in range(len(layers)):
            for hour in range(HOURS):
                H[j, hour] += _PULL * (population[hour] - H[j, hour])
        momentum = _MOMENTUM if _PLAIN_STEPS <= n < _EM_STEPS - _PLAIN_STEPS else 0.0
        _carry_on(H, last_H, momentum)
        _carry_on(P, last_P, momentum)


@kernel
def _sharpen(layers: tuple[int, ...], C: Floats, H: Floats, P: Floats) -> None:
    work = np.empty((4, len(layers), HOURS))
    for _ in range(_SHARPENING_STEPS):
        _em_step(layers, C, H, P, _SHARPENING, work)


@step
def _carry_on(X: Floats, last: Floats, momentum: float) -> None:
    """Move ``X`` further in the direction of its latest step, but at most halfway to zero."""
    for j in range(X.shape[0]):
        for k in range(X.shape[1]):
            stepped = X[j, k]
            X[j, k] = max(stepped + momentum * (stepped - last[j, k]), stepped / 2)
            last[j, k] = stepped


@step
def _em_step(
    layers: tuple[int, ...], C: Floats, H: Floats, P: Floats, sharpening: float, work: Floats
) -> None:
    J = len(layers)
    PH = work[0]
    HR = work[1]
    N = work[2]
    R = work[3, 0]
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
        before = 0.0
        after = 0.0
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
