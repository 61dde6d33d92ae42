"""The paper's way to learn a basis: orthogonal NNMF by HALS (Kimura, Tanaka and Kudo, 2014).

``X ≈ G Hᵀ``, each row of ``X`` a tie's histogram scaled to sum to 1. The time goes into passes over
``X``, so restarts share them: each array has a last axis with one SIMD lane for each restart.
"""

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Bytes, Floats, Ints
from streamproc.maths.histogram import Histograms
from streamproc.maths.kernels import each, kernel
from streamproc.units import HOURS

RESTARTS = 1000
ITERATIONS = 50
LANES = 64
_EPSILON = 1e-12
_BLOCK = 4096  # Ties summed in single precision before the sums move to double.

Singles = NDArray[np.float32]


def fit(x: Histograms, layers: int, restarts: int, seed: int) -> Floats:
    """The restart whose layers are closest to orthogonal, each scaled to sum to 1."""
    starts = np.random.default_rng(seed).random((restarts, HOURS, layers))
    runs = each(lambda at: factorise(x, starts[at : at + LANES]), range(0, restarts, LANES))
    H = np.concatenate(runs)
    best = H[np.linalg.norm(H.mT @ H - np.eye(layers), axis=(1, 2)).argmin()]
    return np.asarray(best / best.sum(axis=0))


def factorise(x: Histograms, starts: Floats, iterations: int = ITERATIONS) -> Floats:
    """Up to `LANES` restarts together. ``starts`` and the result are restarts × 168 × layers."""
    restarts, _, J = starts.shape
    H = starts[np.arange(LANES) % restarts].transpose(1, 2, 0).copy()
    H /= np.linalg.norm(H, axis=0)
    values = (x.counts / np.repeat(x.totals(), np.diff(x.offsets))).astype(np.float32)
    G = np.zeros((len(x.offsets) - 1, J * LANES), np.float32)
    for _ in range(iterations):
        A = np.zeros((HOURS, J, LANES))
        B = np.zeros((J, J, LANES))
        gram = np.einsum("hjr,hkr->jkr", H, H).astype(np.float32).reshape(J, -1)
        single = H.astype(np.float32).reshape(HOURS, -1)
        for at in range(0, len(G), _BLOCK):
            offsets = x.offsets[at : at + _BLOCK + 1]
            rows = G[at : at + _BLOCK]
            a, b = _update_ties((0,) * J, offsets, x.hours, values, single, gram, rows)
            A += a.reshape(A.shape)
            B += b.reshape(B.shape)
        _update_layers(A, np.maximum(B, B.transpose(1, 0, 2)), H)
    return np.asarray(H.transpose(2, 0, 1)[:restarts])


def _update_layers(A: Floats, B: Floats, H: Floats) -> None:
    """The HALS step for each layer, kept orthogonal to the sum ``u`` of the other layers."""
    for j in range(H.shape[1]):
        u = H.sum(axis=1) - H[:, j]
        v = A[:, j] - (H * B[j]).sum(axis=1) + B[j, j] * H[:, j]
        h = np.maximum(_EPSILON, v - (u * v).sum(axis=0) / (u * u).sum(axis=0) * u)
        H[:, j] = h / np.linalg.norm(h, axis=0)


@kernel
def _update_ties(
    layers: tuple[int, ...],
    offsets: Ints,
    hours: Bytes,
    X: Singles,
    H: Singles,
    gram: Singles,
    G: Singles,
) -> tuple[Singles, Singles]:
    """The HALS step for each row of ``G``, then ``A = XᵀG`` and the lower half of ``B = GᵀG``."""
    J = len(layers)  # A tuple's length is known when compiling, so loops are unrolled.
    width = J * LANES
    A = np.zeros((HOURS, width), np.float32)
    B = np.zeros((J, width), np.float32)
    xH = np.empty(width, np.float32)
    g = np.empty(width, np.float32)
    for tie in range(len(G)):
        for c in range(width):
            xH[c] = 0
            g[c] = G[tie, c]
        for i in range(offsets[tie], offsets[tie + 1], 2):  # Two bins at a time, to write less.
            pair = min(i + 1, offsets[tie + 1] - 1)
            x = X[i]
            y = X[pair] * np.float32(pair - i)  # 0 if the last bin has no partner.
            first = H[hours[i]]
            second = H[hours[pair]]
            for c in range(width):
                xH[c] += x * first[c] + y * second[c]
        for j in range(J):
            for r in range(LANES):
                value = g[j * LANES + r] + xH[j * LANES + r]
                for k in range(J):
                    value -= gram[j, k * LANES + r] * g[k * LANES + r]
                g[j * LANES + r] = max(value, np.float32(_EPSILON))
        for c in range(width):
            G[tie, c] = g[c]
        for i in range(offsets[tie], offsets[tie + 1]):
            x = X[i]
            sums = A[hours[i]]
            for c in range(width):
                sums[c] += x * g[c]
        for j in range(J):
            for k in range(j + 1):
                for r in range(LANES):
                    B[j, k * LANES + r] += g[j * LANES + r] * g[k * LANES + r]
    return A, B
