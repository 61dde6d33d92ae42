"""The peaks of a tie's energy spectrum (Shinkuma, Sugimoto and Inagaki, 2017).

With contact minutes ``T_1 < … < T_m``, ``N = T_m − T_1 + 1`` and ``θ_j = 2π (T_j − T_1) / N``,

    E(k) = exp(−decay · k²) · power(k),    power(k) = |Σ_j exp(i k θ_j)|²,    k = 1 … ⌊N/2⌋,

where ``decay = (2πσ / N)²``. The power is at most ``m²``, so a scan from ``k = 1`` can stop, with
the exact answer, once that is too little for a bin to pass the smallest peak that it keeps.

The scan takes the bins in blocks of 128. A block's centre ``c`` lies between two bins, so its bins
are ``c ± (d + ½)`` for ``d = 0 … 63``, and a contact adds to each

    exp(i c θ) · (cos (d + ½)θ ± i sin (d + ½)θ).

The first factor is the contact's *phase*, which one multiplication takes to the next block. The
cosines and sines are its *waves*. They are the same in every block, and on both sides of a centre.
Most blocks are passed over after a rough sum, which shows that they hold no peak worth keeping.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import fma, in_parallel, kernel, step

FLOOR = 1e-9  # The least energy of a peak. Under it lies rounding noise.
LEAST_CYCLES = 4  # A period that fits fewer times in a span says little.
_SCAN_LIMIT = 1024  # Past this many minutes an FFT is quicker than the scan.
_ROUNDING = 2.0**-22  # In single precision, a sum of m waves is off by under this × m (m + 8).
_HALF = 64  # The bins on either side of a block's centre.
_BLOCK = 2 * _HALF
_GROUP = 4  # Contacts that are added at a time, which keeps the processor's multipliers busy.
_CHAINS = 8  # Waves that are worked out at a time, for the same reason.

Complexes = NDArray[np.complex128]
AnyPrecision = NDArray[Any]  # Numba compiles a function once for each precision that it is given.


class Peaks(NamedTuple):
    """One row a tie, largest peak first. Where a tie has no more peaks, both are 0."""

    energy: Floats
    cycles: Ints  # The peak's bin, k.


class _Scratch(NamedTuple):
    """Working arrays, shared by the ties of one call."""

    waves: Floats  # For each contact in turn, 64 cosines and then 64 sines.
    phases: Complexes  # Each contact's phase at the centre of the current block.
    turns: Complexes  # The factor that takes each phase to the next block.
    sums: Floats  # Over the contacts: the waves times the real, and then the imaginary phase.
    power: Floats  # Of the last two bins of the block before, and then of the block's own.
    # The same in single precision, for `_may_reach`.
    rough_waves: NDArray[np.float32]
    rough_phases: NDArray[np.complex64]
    rough_sums: NDArray[np.float32]
    rough_power: NDArray[np.float32]


def largest_peaks(minutes: Histories, n: int, sigma: float) -> Peaks:
    """The largest peaks of each tie's spectrum.

    Parameters
    ----------
    minutes
        Each tie's distinct contact minutes.
    n
        The number of peaks.
    sigma
        The width of a pulse, in minutes.
    """
    sizes = minutes.sizes()
    peaks = Peaks(np.zeros((len(sizes), n)), np.zeros((len(sizes), n), np.int64))

    def search(start: int, stop: int) -> None:
        energy = peaks.energy[start:stop]
        cycles = peaks.cycles[start:stop]
        _scan_ties(minutes.offsets[start : stop + 1], minutes.times, sigma, energy, cycles)
        for tie in np.flatnonzero(sizes[start:stop] > _SCAN_LIMIT).tolist():
            T = minutes.between(start + tie, start + tie + 1).times
            _keep_all_peaks(_spectrum_by_fft(T - T[0], sigma), energy[tie], cycles[tie])

    in_parallel(search, len(sizes), grain=512)
    return peaks


@kernel
def _scan_ties(offsets: Ints, minutes: Ints, sigma: float, energy: Floats, cycles: Ints) -> None:
    longest = 0
    for tie in range(len(energy)):
        longest = max(longest, offsets[tie + 1] - offsets[tie])
    room = _whole_groups(min(_SCAN_LIMIT, longest))
    s = _Scratch(
        waves=np.zeros(room * _BLOCK),
        phases=np.empty(room, np.complex128),
        turns=np.empty(room, np.complex128),
        sums=np.empty(2 * _BLOCK),
        power=np.zeros(2 + _BLOCK),
        rough_waves=np.zeros(room * _BLOCK, np.float32),
        rough_phases=np.zeros(room, np.complex64),
        rough_sums=np.zeros(2 * _BLOCK, np.float32),
        rough_power=np.zeros(_BLOCK, np.float32),
    )
    for tie in range(len(energy)):
        T = minutes[offsets[tie] : offsets[tie + 1]]
        if 2 <= len(T) <= _SCAN_LIMIT:
            _scan(T, sigma, s, energy[tie], cycles[tie])


@step
def _scan(T: Ints, sigma: float, s: _Scratch, energy: Floats, cycles: Ints) -> None:
    """Find one tie's largest peaks, block by block."""
    m = len(T)
    N = T[-1] - T[0] + 1
    last_bin = N // 2 if m > 2 else min(N // 2, 1)  # Two contacts give a spectrum that only falls.
    decay = (2 * math.pi * sigma / N) ** 2
    _start_scan(T, N, s)
    for first_bin in range(1, last_bin + 2, _BLOCK):
        # A bin is judged once both its neighbours are known, so the block before left one over.
        needed = max(energy[-1], FLOOR) * math.exp(decay * (first_bin - 1) ** 2)
        if needed > m * m:
            break
        s.power[0] = s.power[-2]
        s.power[1] = s.power[-1]
        is_left_over_high = s.power[1] >= needed
        if first_bin == 1 or is_left_over_high or _may_reach(needed, m, energy[-1], s):
            s.sums.fill(0)
            _add_contacts(0, m, s.waves, s.phases, s.sums)
            if _find_power(s.sums, s.power[2:], needed) or is_left_over_high:
                _keep_peaks(s.power, first_bin - 2, last_bin, decay, energy, cycles)
        else:
            s.power[-1] = 0.0  # It is too low to be a peak, or to hide one beside it.
        for j in range(m):
            s.phases[j] *= s.turns[j]


@step
def _may_reach(needed: float, m: int, peak: float, s: _Scratch) -> bool:
    """A quick look at a block. It gives False only if no bin has the ``needed`` power.

    It works in single precision, and first on a sample of the contacts. The others could add no
    more than their number to the square root of the power, even if all were in phase.
    """
    amplitude = math.sqrt(needed) - _ROUNDING * m * (m + 8)
    for j in range(_whole_groups(m)):
        s.rough_phases[j] = s.phases[j]
    s.rough_sums.fill(0)
    sample = _sample_size(m, needed, peak)
    _add_contacts(0, sample, s.rough_waves, s.rough_phases, s.rough_sums)
    if sample and not _sums_reach(amplitude - (m - sample), s):
        return False
    _add_contacts(sample, m, s.rough_waves, s.rough_phases, s.rough_sums)
    return _sums_reach(amplitude, s)


@step
def _sums_reach(amplitude: float, s: _Scratch) -> bool:
    """Whether the rough sums so far give any bin the square of this as its power."""
    return amplitude <= 0 or _find_power(s.rough_sums, s.rough_power, np.float32(amplitude**2))


@step
def _whole_groups(contacts: int) -> int:
    return (contacts + _GROUP - 1) // _GROUP * _GROUP


@step
def _start_scan(T: Ints, N: int, s: _Scratch) -> None:
    """Set each contact's waves and turn, and its phase in the first block."""
    for j in range(len(T)):
        half_theta = math.pi * (T[j] - T[0]) / N
        half_bin = complex(math.cos(half_theta), math.sin(half_theta))
        last_wave = _set_waves(half_bin, s.waves[_BLOCK * j :])  # exp(63.5 iθ)
        s.phases[j] = last_wave * (half_bin * half_bin)  # exp(64.5 iθ)
        s.turns[j] = last_wave * s.phases[j]  # exp(128 iθ)
    for i in range(_BLOCK * len(T)):
        s.rough_waves[i] = s.waves[i]
    for j in range(len(T), _whole_groups(len(T))):
        s.phases[j] = 0  # These fill the last group, and add nothing.


@step
def _set_waves(half_bin: complex, waves: Floats) -> complex:
    """From ``exp(iθ/2)``, write the cosines and sines of ``(d + ½)θ``, and return the last pair."""
    one_bin = half_bin * half_bin
    wave = half_bin
    for d in range(_CHAINS):
        waves[d] = wave.real
        waves[_HALF + d] = wave.imag
        wave *= one_bin
    eight_bins = one_bin
    for _ in range(3):
        eight_bins *= eight_bins
    for d in range(_HALF - _CHAINS):
        wave = complex(waves[d], waves[_HALF + d]) * eight_bins
        waves[_CHAINS + d] = wave.real
        waves[_HALF + _CHAINS + d] = wave.imag
    return complex(waves[_HALF - 1], waves[_BLOCK - 1])


@step
def _sample_size(m: int, needed: float, peak: float) -> int:
    """How many of the ``m`` contacts will likely show that a block stays under ``needed``, or 0.

    ``n`` of them seldom sum to over ``c√n``, where ``c`` is taken from a peak that has been seen.
    So this solves ``c√n + m − n < √needed``.
    """
    c = 0.9 * math.sqrt(peak / m)
    n = (c + math.sqrt(c * c + 4 * (m - math.sqrt(needed)))) ** 2 / 4
    sample = _GROUP * int(n / _GROUP + 1)
    return sample if sample < m - 2 else 0


@step
def _add_contacts(
    start: int, stop: int, waves: AnyPrecision, phases: AnyPrecision, sums: AnyPrecision
) -> None:
    """Add these contacts' waves times their phases to the sums, a group at a time."""
    for j in range(start, stop, _GROUP):
        p = phases[j], phases[j + 1], phases[j + 2], phases[j + 3]
        real = p[0].real, p[1].real, p[2].real, p[3].real
        imaginary = p[0].imag, p[1].imag, p[2].imag, p[3].imag
        rows = waves[_BLOCK * j :]
        for i in range(_BLOCK):
            wave = rows[i], rows[_BLOCK + i], rows[2 * _BLOCK + i], rows[3 * _BLOCK + i]
            sums[i] = _add_products(sums[i], real, wave)
            sums[_BLOCK + i] = _add_products(sums[_BLOCK + i], imaginary, wave)


@step
def _add_products(total: float, x: tuple[float, ...], y: tuple[float, ...]) -> Any:
    return fma(x[0], y[0], fma(x[1], y[1], fma(x[2], y[2], fma(x[3], y[3], total))))


@step
def _find_power(sums: AnyPrecision, power: AnyPrecision, needed: float | np.float32) -> bool:
    """Set the power of a block's bins from the sums, and tell whether any reaches ``needed``."""
    reached: bool | np.bool_ = False
    for d in range(_HALF):
        real_cos = sums[d]
        real_sin = sums[_HALF + d]
        imaginary_cos = sums[_BLOCK + d]
        imaginary_sin = sums[_BLOCK + _HALF + d]
        above = _norm(real_cos - imaginary_sin, imaginary_cos + real_sin)
        below = _norm(real_cos + imaginary_sin, imaginary_cos - real_sin)
        power[_HALF + d] = above
        power[_HALF - 1 - d] = below
        reached |= (above >= needed) | (below >= needed)
    return bool(reached)


@step
def _norm(real: float, imaginary: float) -> float:
    return real * real + imaginary * imaginary


@step
def _keep_peaks(
    power: Floats, first_bin: int, last_bin: int, decay: float, energy: Floats, cycles: Ints
) -> None:
    """Merge the peaks among these bins into the largest so far.

    ``power[0]`` is of ``first_bin``. It and ``power[-1]`` are only there as neighbours.
    """
    undamping = math.exp(decay * (first_bin + 1) ** 2)
    steepest_damping = math.exp(-decay * (2 * (first_bin + len(power)) + 1))  # From bin to bin.
    needed = max(energy[-1], FLOOR) * undamping
    for i in range(max(1, 1 - first_bin), min(len(power) - 1, last_bin - first_bin + 1)):
        if power[i] < needed:
            continue
        k = first_bin + i
        before = power[i - 1] if k > 1 else -1.0
        after = power[i + 1] if k < last_bin else -1.0
        if power[i] <= before or power[i] < after * steepest_damping:
            continue  # No damping could make it a peak.
        E = power[i] * math.exp(-decay * k**2)
        if energy[-1] >= E or E < FLOOR:
            continue
        E_before = before * math.exp(-decay * (k - 1) ** 2)
        if E_before < E and after * math.exp(-decay * (k + 1) ** 2) <= E:
            _insert_peak(E, k, energy, cycles)
            needed = max(energy[-1], FLOOR) * undamping


@step
def _insert_peak(E: float, k: int, energy: Floats, cycles: Ints) -> None:
    """Put a peak in its rank. The smallest drops out."""
    rank = len(energy) - 1
    while rank > 0 and energy[rank - 1] < E:
        energy[rank] = energy[rank - 1]
        cycles[rank] = cycles[rank - 1]
        rank -= 1
    energy[rank] = E
    cycles[rank] = k


@kernel
def _keep_all_peaks(E: Floats, energy: Floats, cycles: Ints) -> None:
    _keep_peaks(E, 0, len(E) - 2, 0.0, energy, cycles)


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
    else:  # Narrow pulses need a sample in each minute, so transform the minutes and then damp.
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
    """The sum of Gaussians of unit area, on a circle of samples.

    Parameters
    ----------
    centres, width
        Of the Gaussians, in samples.
    samples
        The length of the circle.
    """
    signal = np.zeros(samples)
    reach = pulse_reach(width)
    decay = 1 / (2 * width**2)
    area = width * math.sqrt(2 * math.pi)
    # From one sample to the next a Gaussian changes by a ratio, and that ratio by a constant.
    ratio_change = math.exp(-2 * decay)
    for centre in centres:
        start = int(centre) - reach
        height = math.exp(-decay * (start - centre) ** 2) / area
        ratio = math.exp(-decay * (2 * (start - centre) + 1))
        at = start % samples
        for _ in range(2 * reach + 2):
            signal[at] += height
            height *= ratio
            ratio *= ratio_change
            at = at + 1 if at + 1 < samples else 0
    return signal
