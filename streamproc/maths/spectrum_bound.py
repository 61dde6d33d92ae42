"""Finds a busy tie's spectral peaks after a few changes, without a scan of its whole spectrum.

Let ``A(f) = √E(f)``, for any frequency ``f``. Adding or dropping one contact minute changes ``A``
by at most 1, everywhere. A tie's *bound* is a few narrow bands of frequencies, and a ceiling that
``A`` was under outside them. After ``j`` changes, ``A`` is under ``ceiling + j`` there. So if the
bins in the bands hold enough peaks above that, these are the largest of the whole spectrum.

A bound is a run of whole numbers: `_GRID`, `_CEILING`, `_CHANGES`, and then the edges of the
bands, each as its distance from the edge before. Edge ``i`` is the frequency ``i / grid``.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints, Mask
from streamproc.maths.histories import Histories, offsets_of
from streamproc.maths.kernels import fma, kernel, step
from streamproc.maths.spectrum import Peaks, largest_peaks, pulse_reach, sample_pulses

_GRID = 0  # In minutes.
_CEILING = 1  # In sixteenths of a contact, rounded up.
_CHANGES = 2  # The minutes that have been added or dropped since the bound was made.
_EDGES = 3

_LEAST_MINUTES = 256  # A smaller tie is as quick to scan.
_LEAST_SPAN = 5000  # In units of sigma. So is a shorter one.
_BOUND_COST = 1000  # Making a bound takes about as long as scanning a tie of this many minutes.
_FEW_CHANGES = 3  # A tie with more changes in one refit is in a backlog, and would outrun a bound.
_BAND_BINS = 32  # The bands together are this many bins wide when they are made.
_MOST_BINS = 256  # They hold more as the tie's span grows. Past this, a scan is as quick.
_OVERSAMPLING = 3
_MOST_SAMPLES = 1 << 23

# The coefficients of the Taylor series, in powers of x².
_COSINE_TERMS = tuple((-1) ** i / math.factorial(2 * i) for i in range(8))
_SINE_TERMS = tuple((-1) ** i / math.factorial(2 * i + 1) for i in range(8))


class Bounds(NamedTuple):
    """Tie ``i`` has the bound ``numbers[offsets[i]:offsets[i + 1]]``. Most ties have none."""

    offsets: Ints
    numbers: Ints

    @classmethod
    def none(cls, ties: int) -> Self:
        """For ties that have no bound."""
        return cls(np.zeros(ties + 1, np.int64), np.zeros(0, np.int64))

    def select(self, ties: Mask) -> "Bounds":
        """Only the marked ties."""
        return Bounds(*Histories(*self).select(ties))


def updated_peaks(
    minutes: Histories, before: Histories, bounds: Bounds, n: int, sigma: float
) -> tuple[Peaks, Bounds]:
    """The same peaks as `largest_peaks` gives, and the bounds to keep for the next change.

    Parameters
    ----------
    minutes
        Each tie's distinct contact minutes.
    before, bounds
        Its minutes and its bound at the last call. Both are empty for a new tie.
    n
        The number of peaks.
    sigma
        The width of a pulse, in minutes.
    """
    sizes = minutes.sizes()
    is_busy = (sizes >= _LEAST_MINUTES) & (minutes.last() - minutes.first() >= _LEAST_SPAN * sigma)
    peaks = Peaks(np.zeros((len(sizes), n)), np.zeros((len(sizes), n), np.int64))
    must_scan = ~is_busy
    kept = []
    kept_sizes = np.zeros(len(sizes), np.int64)
    for tie in np.flatnonzero(is_busy).tolist():
        T = minutes.times[minutes.offsets[tie] : minutes.offsets[tie + 1]]
        changes = _count_changes(T, before.times[before.offsets[tie] : before.offsets[tie + 1]])
        bound = bounds.numbers[bounds.offsets[tie] : bounds.offsets[tie + 1]].copy()
        if len(bound):
            bound[_CHANGES] += changes
        found = _peaks_in_bands(T, bound, sigma, peaks.energy[tie], peaks.cycles[tie])
        if not found and _is_worth_renewing(bound, len(T), changes):
            bound = make_bound(T, sigma)
            found = _peaks_in_bands(T, bound, sigma, peaks.energy[tie], peaks.cycles[tie])
        must_scan[tie] = not found
        kept.append(bound)
        kept_sizes[tie] = len(bound)
    if not kept:
        return largest_peaks(minutes, n, sigma), Bounds.none(len(sizes))
    scanned = largest_peaks(minutes.select(must_scan), n, sigma)
    peaks.energy[must_scan] = scanned.energy
    peaks.cycles[must_scan] = scanned.cycles
    return peaks, Bounds(offsets_of(kept_sizes), np.concatenate(kept))


def _is_worth_renewing(bound: Ints, minutes: int, changes: int) -> bool:
    """Whether to make a new bound for a tie whose present one, if any, has just failed.

    Some ties have no peak that stands out, and every bound fails. So a bound is kept until scans
    for all its changes would have cost twice as much as making it did.
    """
    if changes > _FEW_CHANGES and minutes < _BOUND_COST:
        return False
    return not len(bound) or bound[_CHANGES] * minutes >= 2 * _BOUND_COST


def make_bound(T: Ints, sigma: float) -> Ints:
    """The bound of a tie with the contact minutes ``T``, from one FFT of its sampled pulses.

    It is empty if the tie's span would take too many samples.
    """
    import scipy.fft

    m = len(T)
    grid = _OVERSAMPLING * int(T[-1] - T[0] + 1)
    # Above this frequency, all the contacts in phase would not reach a likely ceiling.
    highest = math.sqrt(math.log(math.sqrt(m) / 1.5) / 2) / (math.pi * sigma)
    samples = _quick_length(2 * highest * grid)
    if samples > _MOST_SAMPLES:
        return np.zeros(0, np.int64)
    centres = (T - T.mean()) * (samples / grid)
    width = sigma * samples / grid
    transform = scipy.fft.rfft(sample_pulses(centres, width, samples).astype(np.float32))

    # Between two points of the grid, the transform is this close to the cubic through four. That
    # is 3/128 of its fourth derivative, and the second term allows for single precision.
    angles = 2 * math.pi / samples * (np.abs(centres) + pulse_reach(width) + 2)
    error = 1.01 * 3 / 128 * float(np.square(angles * angles).sum()) + 1e-4 * m
    decay = 2 * (math.pi * sigma / grid) ** 2  # Point i is damped by exp(-decay * i²).
    tops = _cell_tops(transform, m, samples, decay)
    in_bands = min(_BAND_BINS * _OVERSAMPLING, len(tops) - 1)
    level = float(np.partition(tops, -in_bands - 1)[-in_bands - 1])
    ceiling = max(level + error, m * math.exp(-decay * len(tops) ** 2))
    edges = np.flatnonzero(np.diff(tops > level, prepend=False, append=False))
    return np.concatenate([[grid, math.ceil(16 * ceiling), 0], np.diff(edges, prepend=0)])


def _quick_length(least: float) -> int:
    """The next length that is 5 to 8 times a power of two. Those have the quickest FFTs."""
    unit = 1 << int(least).bit_length() - 3
    return math.ceil(least / unit) * unit


@kernel
def _cell_tops(
    transform: NDArray[np.complex64], m: int, samples: int, decay: float
) -> NDArray[np.float32]:
    """For each cell between two points of the grid, a height that ``A`` stays under in it.

    It is the higher end, plus the most that a cubic can bulge, plus the most that sampling can
    have folded in from higher frequencies. The cubic's own error is left to the caller.
    """
    points = len(transform) - 1
    height = np.empty(points, np.float32)
    bulge = np.empty(points, np.float32)
    height[0] = abs(transform[0])
    bulge[0] = abs(transform[1].real - transform[0].real) / 4  # Point -1 is point 1's conjugate.
    for i in range(1, points):
        here = transform[i]
        bend = transform[i - 1] - here - here + transform[i + 1]
        height[i] = np.sqrt(here.real * here.real + here.imag * here.imag)
        bulge[i] = np.sqrt(bend.real * bend.real + bend.imag * bend.imag) * np.float32(1 / 8)
    tops = np.maximum(height[:-1], height[1:]) + np.maximum(bulge[:-1], bulge[1:])
    farther_aliases = 2 * m * math.exp(-decay * samples**2)
    for start in range(0, len(tops), 64):  # The nearest alias grows slowly with the frequency.
        end = min(start + 64, len(tops))
        aliases = np.float32(m * math.exp(-decay * (samples - end) ** 2) + farther_aliases)
        for i in range(start, end):
            tops[i] += aliases
    return tops


@kernel
def _count_changes(now: Ints, before: Ints) -> int:
    """How many values are in only one of two ascending arrays."""
    shared = 0
    at = 0
    for value in now:
        while at < len(before) and before[at] < value:
            at += 1
        shared += at < len(before) and before[at] == value
    return len(now) + len(before) - 2 * shared


@kernel
def _peaks_in_bands(T: Ints, bound: Ints, sigma: float, energy: Floats, cycles: Ints) -> bool:
    """Fill ``energy`` and ``cycles`` with the bands' peaks, if no other can be as large."""
    if not len(bound):
        return False
    limit = bound[_CEILING] / 16 + bound[_CHANGES]
    N = T[-1] - T[0] + 1
    k = _bins_in_bands(bound, N)
    if limit >= len(T) or len(k) > _MOST_BINS:
        return False
    E = _energies(T, k, sigma)
    # A bin outside the bands is under the limit, and so under any neighbour that counts here.
    is_peak = limit**2 < E
    for i in range(len(k) - 1):
        if k[i] + 1 == k[i + 1]:
            is_peak[i] &= E[i] >= E[i + 1]
            is_peak[i + 1] &= E[i + 1] > E[i]
    if is_peak.sum() < len(energy):
        return False
    E *= is_peak
    for rank in range(len(energy)):
        top = E.argmax()
        energy[rank] = E[top]
        cycles[rank] = k[top]
        E[top] = 0
    return True


@kernel
def _bins_in_bands(bound: Ints, N: int) -> Floats:
    """The ``k`` whose frequency ``k / N`` is in a band, but no more than `_MOST_BINS` + 1."""
    bins = np.empty(_MOST_BINS + 1)
    count = 0
    high = 0
    for at in range(_EDGES, len(bound), 2):
        low = high + bound[at]
        high = low + bound[at + 1]
        first = max(1, -(-low * N // bound[_GRID]))
        last = min(N // 2, high * N // bound[_GRID], first + _MOST_BINS - count)
        for k in range(first, last + 1):
            bins[count] = k
            count += 1
    return bins[:count]


@kernel
def _energies(T: Ints, k: Floats, sigma: float) -> Floats:
    """``E(k)`` at these bins, summed as it is defined."""
    N = float(T[-1] - T[0] + 1)
    real = np.zeros(len(k))
    imaginary = np.zeros(len(k))
    for minute in T:
        t = float(minute - T[0])
        for i in range(len(k)):
            remainder = k[i] * t - N * np.rint(k[i] * t * (1 / N))
            cosine, sine = _cosine_and_sine(remainder * (2 * math.pi / N))
            real[i] += cosine
            imaginary[i] += sine
    E: Floats = (real**2 + imaginary**2) * np.exp(-((2 * math.pi * sigma / N * k) ** 2))
    return E


@step
def _cosine_and_sine(angle: float) -> tuple[float, float]:
    """For an angle within ±π, to 1e-13. Unlike the C library's, this runs on four bins at once.

    It takes the Taylor series at a quarter of the angle, and doubles the angle twice.
    """
    x = angle / 4
    cosine = _polynomial(x * x, _COSINE_TERMS)
    sine = x * _polynomial(x * x, _SINE_TERMS)
    half_cosine = fma(cosine, cosine, -sine * sine)
    half_sine = 2 * cosine * sine
    return fma(half_cosine, half_cosine, -half_sine * half_sine), 2 * half_cosine * half_sine


@step
def _polynomial(x: float, c: tuple[float, ...]) -> float:
    """With eight coefficients. A loop over them would keep the caller's from being vectorised."""
    higher = fma(fma(fma(c[7], x, c[6]), x, c[5]), x, c[4])
    return float(fma(fma(fma(fma(higher, x, c[3]), x, c[2]), x, c[1]), x, c[0]))
