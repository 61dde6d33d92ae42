"""A tie as the bytes that RocksDB keeps: a run of varints. See ``state/README.md``."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from streamproc.arrays import Bytes, Ints
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import kernel, step
from streamproc.maths.spectrum import Peaks
from streamproc.ties.stored import Ties


def encode(ties: Ties) -> list[bytes]:
    (starts, seconds), (bins, hours, counts), (energy, cycles) = ties[1:]
    data, ends = _encode(starts, seconds, bins, hours, counts, cycles, energy.view(np.int64))
    joined = data.tobytes()
    return [joined[a:b] for a, b in pairwise(ends.tolist())]


def decode(keys: pl.Series, records: Sequence[bytes], peaks: int) -> Ties:
    data = np.frombuffer(b"".join(records), np.uint8)
    cycles, energy = np.zeros((2, len(records), peaks), np.int64)
    starts, seconds, bins, hours, counts = _decode(data, cycles, energy)
    spectrum = Peaks(energy.view(np.float64), cycles)
    return Ties(keys, Histories(starts, seconds), Histograms(bins, hours, counts), spectrum)


@step
def _put(data: Bytes, at: int, value: int) -> int:
    while value >= 0x80:
        data[at], at, value = value & 0x7F | 0x80, at + 1, value >> 7
    data[at] = value
    return at + 1


@step
def _get(data: Bytes, at: int) -> tuple[int, int]:
    value, shift = np.int64(0), 0
    while data[at] >= 0x80:
        value, at, shift = value | np.int64(data[at] & 0x7F) << shift, at + 1, shift + 7
    return int(value | np.int64(data[at]) << shift), at + 1


@kernel
def _encode(
    starts: Ints, seconds: Ints, bins: Ints, hours: Bytes, counts: Ints, cycles: Ints, energy: Ints
) -> tuple[Bytes, Ints]:
    data = np.empty(
        5 * len(seconds) + 7 * len(hours) + 14 * cycles.size + 7 * len(cycles), np.uint8
    )
    ends, at = np.zeros_like(starts), 0
    for tie in range(len(cycles)):
        at, before = _put(data, at, starts[tie + 1] - starts[tie]), 0
        for i in range(starts[tie], starts[tie + 1]):
            at, before = _put(data, at, seconds[i] - before), seconds[i]
        at, before = _put(data, at, bins[tie + 1] - bins[tie]), 0
        for i in range(bins[tie], bins[tie + 1]):
            at, before = _put(data, at, hours[i] - before), hours[i]
            at = _put(data, at, counts[i])
        for i in range(cycles.shape[1]):
            at = _put(data, _put(data, at, cycles[tie, i]), energy[tie, i])
        ends[tie + 1] = at
    return data[:at], ends


@kernel
def _decode(data: Bytes, cycles: Ints, energy: Ints) -> tuple[Ints, Ints, Ints, Bytes, Ints]:
    starts, bins = np.zeros(len(cycles) + 1, np.int64), np.zeros(len(cycles) + 1, np.int64)
    seconds, at = np.empty(len(data), np.int64), 0
    hours, counts = np.empty(len(data) // 2, np.uint8), np.empty(len(data) // 2, np.int64)
    for tie in range(len(cycles)):
        size, at = _get(data, at)
        starts[tie + 1], value = starts[tie] + size, 0
        for i in range(starts[tie], starts[tie + 1]):
            gap, at = _get(data, at)
            seconds[i] = value = value + gap
        size, at = _get(data, at)
        bins[tie + 1], value = bins[tie] + size, 0
        for i in range(bins[tie], bins[tie + 1]):
            gap, at = _get(data, at)
            hours[i] = value = value + gap
            counts[i], at = _get(data, at)
        for i in range(cycles.shape[1]):
            cycles[tie, i], at = _get(data, at)
            energy[tie, i], at = _get(data, at)
    return starts, seconds[: starts[-1]], bins, hours[: bins[-1]], counts[: bins[-1]]
