"""The peaks of a tie's energy spectrum (Shinkuma, Sugimoto and Inagaki, 2017).

With contact minutes ``T_1 < … < T_m``, ``N = T_m − T_1 + 1`` and ``f = k / N``,

    E(k) = exp(−4π²σ²f²) · |Σ_j exp(−2πi f T_j)|²,    k = 1 … ⌊N/2⌋.

``E(k)`` is at most ``m² exp(−4π²σ²f²)``, so a scan from ``k = 1`` can stop, with the exact answer,
once that bound is under the smallest peak that it keeps.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import fma, in_parallel, kernel, step

FLOOR = 1e-9
LEAST_CYCLES = 4  # A period that fits fewer times in a span says little.
_SCAN_LIMIT = 1024  # Past this many minutes an FFT is quicker than the scan.
_HALF = 64  # The scan takes the bins in blocks, this many on either side of a centre.

Complexes = NDArray[np.complex128]


class Peaks(NamedTuple):
    """One row a tie, largest peak first. Where a tie has no more peaks, both are 0."""

    energy: Floats
    cycles: Ints


def largest_peaks(minutes: Histories, n: int, sigma: float) -> Peaks:
    """The ``n`` largest peaks of each tie, from its distinct contact minutes."""
    sizes = minutes.sizes()
    peaks = Peaks(np.zeros((len(sizes), n)), np.zeros((len(sizes), n), np.int64))

    def search(start: int, stop: int) -> None:
        energy, cycles = peaks.energy[start:stop], peaks.cycles[start:stop]
        _scan_ties(minutes.offsets[start : stop + 1], minutes.times, sigma, energy, cycles)
        for tie in np.flatnonzero(sizes[start:stop] > _SCAN_LIMIT).tolist():
            T = minutes.between(start + tie, start + tie + 1).times
            _keep_all_peaks(_spectrum_by_fft(T - T[0], sigma), energy[tie], cycles[tie])

    in_parallel(search, len(sizes), grain=512)
    return peaks


@step
def _keep_peaks(
    power: Floats, k: int, last: int, decay: float, energy: Floats, cycles: Ints
) -> None:
    """Merge the peaks of ``E = power · exp(−decay k²)`` into the largest so far.

    ``power[0]`` is bin ``k``. It and ``power[-1]`` are only there as neighbours.
    """
    undamp = math.exp(decay * (k + 1) ** 2)
    steepest = math.exp(-decay * (2 * (k + len(power)) + 1))
    least = max(energy[-1], FLOOR) * undamp
    for i in range(max(1, 1 - k), min(len(power) - 1, last - k + 1)):
        if power[i] < least:
            continue
        at = k + i
        before, after = power[i - 1] if at > 1 else -1.0, power[i + 1] if at < last else -1.0
        if power[i] <= before or power[i] < after * steepest:  # No damping could make it a peak.
            continue
        E = power[i] * math.exp(-decay * at**2)
        if energy[-1] >= E or E < FLOOR:
            continue
        if (
            before * math.exp(-decay * (at - 1) ** 2)
            < E
            >= after * math.exp(-decay * (at + 1) ** 2)
        ):
            rank = len(energy) - 1
            while rank > 0 and energy[rank - 1] < E:
                energy[rank], cycles[rank] = energy[rank - 1], cycles[rank - 1]
                rank -= 1
            energy[rank], cycles[rank] = E, at
            least = max(energy[-1], FLOOR) * undamp


@step
def _set_phases(T: Ints, N: int, around: Floats, centre: Complexes, turn: Complexes) -> None:
    """With ``θ = 2πT/N``: cosines and then sines of the angles ``(d + ½)θ`` from a block's centre
    to its bins, the phase at the first centre, and the turn from one centre to the next."""
    for j in range(len(T)):
        angle = math.pi * (T[j] - T[0]) / N
        half, row = complex(math.cos(angle), math.sin(angle)), around[2 * _HALF * j :]
        fine = whole = half * half
        for _ in range(3):
            whole *= whole
        phase = half
        for d in range(8):
            row[d], row[_HALF + d] = phase.real, phase.imag
            phase *= fine
        for d in range(_HALF - 8):  # Eight chains at once, which the processor runs side by side.
            c, s = row[d], row[_HALF + d]
            row[d + 8], row[_HALF + d + 8] = (
                c * whole.real - s * whole.imag,
                c * whole.imag + s * whole.real,
            )
        edge = complex(row[_HALF - 1], row[2 * _HALF - 1])
        centre[j] = edge * fine
        turn[j] = edge * centre[j]
    for j in range(len(T), len(centre)):
        centre[j] = turn[j] = 0


@step
def _sum_phases(around: Floats, centre: Complexes, sums: Floats) -> None:
    """Add the real and then the imaginary parts of the centre's phases, times each column of
    ``around``. Four contacts at a time keep the processor's multipliers busy."""
    for j in range(0, len(centre), 4):
        p, q, r, s = centre[j], centre[j + 1], centre[j + 2], centre[j + 3]
        rows = around[2 * _HALF * j :]
        for d in range(2 * _HALF):
            w, x, y, z = rows[d], rows[2 * _HALF + d], rows[4 * _HALF + d], rows[6 * _HALF + d]
            re, im = d, 2 * _HALF + d
            sums[re] = fma(p.real, w, fma(q.real, x, fma(r.real, y, fma(s.real, z, sums[re]))))
            sums[im] = fma(p.imag, w, fma(q.imag, x, fma(r.imag, y, fma(s.imag, z, sums[im]))))


@step
def _power(sums: Floats, power: Floats, least: float) -> bool:
    """``|Σ exp(ikθ)|²`` for a block of bins, and whether any reaches ``least``.

    The two bins at the same distance from the centre share their four sums, which halves the work.
    """
    reached = 0
    for d in range(_HALF):
        cc, cs, sc, ss = sums[d], sums[_HALF + d], sums[2 * _HALF + d], sums[3 * _HALF + d]
        above, below = (cc - ss) ** 2 + (sc + cs) ** 2, (cc + ss) ** 2 + (sc - cs) ** 2
        power[_HALF + d], power[_HALF - 1 - d] = above, below
        reached += (above >= least) | (below >= least)
    return reached > 0


@step
def _sample_size(m: int, least: float, peak: float) -> int:
    """How many of the ``m`` contacts will likely show that a block stays under ``least``, or 0.

    ``n`` of them seldom sum to over ``c√n``, so this solves ``c√n + m − n < √least``.
    """
    c = 0.9 * math.sqrt(peak / m)
    n = (c + math.sqrt(c * c + 4 * (m - math.sqrt(least)))) ** 2 / 4
    some = 4 * int(n / 4 + 1)
    return some if some < m - 2 else 0


@kernel
def _scan_ties(offsets: Ints, minutes: Ints, sigma: float, energy: Floats, cycles: Ints) -> None:
    room = min(_SCAN_LIMIT, offsets[-1] - offsets[0]) + 3
    around, phases = np.zeros(room * 2 * _HALF), np.empty((2, room), np.complex128)
    sums, power = np.empty(4 * _HALF), np.zeros(2 * _HALF + 2)
    for tie in range(len(energy)):
        T = minutes[offsets[tie] : offsets[tie + 1]]
        if 2 <= len(T) <= _SCAN_LIMIT:
            centre, turn = phases[0, : (len(T) + 3) // 4 * 4], phases[1, : (len(T) + 3) // 4 * 4]
            _scan(T, sigma, around, centre, turn, sums, power, energy[tie], cycles[tie])


@step
def _scan(
    T: Ints,
    sigma: float,
    around: Floats,
    centre: Complexes,
    turn: Complexes,
    sums: Floats,
    power: Floats,
    energy: Floats,
    cycles: Ints,
) -> None:
    m, N = len(T), T[-1] - T[0] + 1
    last = N // 2 if m > 2 else min(N // 2, 1)  # Two contacts give a spectrum that only falls.
    decay = (2 * math.pi * sigma / N) ** 2
    _set_phases(T, N, around, centre, turn)
    # `power` starts at bin k. It opens with the last two bins of the block before.
    for k in range(-1, last, 2 * _HALF):
        least = max(energy[-1], FLOOR) * math.exp(decay * (k + 1) ** 2)
        if least > m * m:
            break
        power[0], power[1] = power[-2], power[-1]
        for d in range(4 * _HALF):
            sums[d] = 0.0
        some = _sample_size(m, least, energy[-1]) if power[1] < least else 0
        _sum_phases(around, centre[:some], sums)
        if some and not _power(sums, power[2:], (math.sqrt(least) - (m - some)) ** 2):
            power[-1] = 0.0  # The other contacts could not make up the rest, even all in phase.
        else:
            _sum_phases(around[2 * _HALF * some :], centre[some:], sums)
            if _power(sums, power[2:], least) or power[1] >= least:
                _keep_peaks(power, k, last, decay, energy, cycles)
        for j in range(m):
            centre[j] *= turn[j]


def _spectrum_by_fft(T: Ints, sigma: float) -> Floats:
    """``E(k)`` for every bin that can reach the floor, with −1 on either side.

    The pulses are Gaussian, so the signal is band-limited. Sampled at a rate that puts the aliases
    under the rounding error, its FFT is the spectrum itself.
    """
    import scipy.fft

    N = int(T[-1]) + 1
    band = math.sqrt(math.log(len(T) ** 2 / FLOOR)) / (2 * math.pi * sigma)
    bins = min(N // 2, int(band * N) + 2)
    rate = band + math.sqrt(band**2 + 1.6 / sigma**2)
    samples = scipy.fft.next_fast_len(int(rate * N) + 8, real=True)
    transform: Complexes
    if samples < N:
        transform = scipy.fft.rfft(sample_pulses(T * (samples / N), sigma * samples / N, samples))
        E = np.abs(transform[1 : bins + 1]) ** 2
    else:
        transform = scipy.fft.rfft(np.bincount(T).astype(np.float64))
        f = np.arange(1, bins + 1) / N
        E = np.abs(transform[1 : bins + 1]) ** 2 * np.exp(-((2 * math.pi * sigma * f) ** 2))
    return np.concatenate([[-1.0], E, [-1.0]])


@kernel
def pulse_reach(width: float) -> int:
    """How many samples from its centre a Gaussian of this width falls under the rounding error."""
    return int(8.5 * width) + 1


@kernel
def sample_pulses(centres: Floats, width: float, samples: int) -> Floats:
    """Gaussians of unit area on a circle of samples."""
    signal, reach = np.zeros(samples), pulse_reach(width)
    decay, area = 1 / (2 * width**2), width * math.sqrt(2 * math.pi)
    change = math.exp(-2 * decay)
    for centre in centres:
        start = int(centre) - reach
        gauss = math.exp(-decay * (start - centre) ** 2) / area
        ratio, at = math.exp(-decay * (2 * (start - centre) + 1)), start % samples
        for _ in range(2 * reach + 2):
            signal[at] += gauss
            gauss, ratio, at = gauss * ratio, ratio * change, at + 1 if at + 1 < samples else 0
    return signal


@kernel
def _keep_all_peaks(E: Floats, energy: Floats, cycles: Ints) -> None:
    _keep_peaks(E, 0, len(E) - 2, 0.0, energy, cycles)
