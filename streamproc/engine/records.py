"""A tie as the bytes that RocksDB keeps: a run of varints. ``state/README.md`` has the format."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from streamproc.arrays import Bytes, Ints
from streamproc.maths.contacts import (
    DIRECTION_BITS,
    DURATION_BITS,
    DURATION_SHIFT,
    OFFSET_BITS,
    OFFSET_SHIFT,
    Contacts,
)
from streamproc.maths.kernels import kernel, step
from streamproc.maths.spectrum import Peaks
from streamproc.maths.spectrum_bound import Bounds
from streamproc.settings import Model
from streamproc.ties.stored import Ties, kept_peaks

_FORMAT_2 = 0  # The first varint. In format 1 it is the number of contacts, which is never 0.

# The second varint has a flag for each part that the record has, and above them its contacts.
_HAS_DIRECTIONS = 1
_HAS_DURATIONS = 2
_HAS_OFFSETS = 4
_HAS_BOUND = 8
_FLAG_BITS = 4


def encode(ties: Ties) -> list[bytes]:
    """Each tie's record, in format 2."""
    contacts = ties.seconds
    data, ends = _encode(
        contacts.offsets,
        contacts.times,
        contacts.attributes_or_zeros(),
        ties.peaks.cycles,
        ties.peaks.energy.view(np.int64),
        *ties.bounds,
    )
    joined = data.tobytes()
    return [joined[start:end] for start, end in pairwise(ends.tolist())]


def decode(keys: pl.Series, records: Sequence[bytes | None], model: Model) -> Ties:
    """The ties of these records, which may be of either format.

    Parameters
    ----------
    keys
        The key of each record.
    records
        None stands for a tie that is not stored. It gets no contacts.
    model
        The settings that the records were made with.
    """
    is_stored = np.fromiter(map(bool, records), bool, len(records))
    data = np.frombuffer(b"".join(filter(None, records)), np.uint8)
    cycles, energy_bits = np.zeros((2, len(records), kept_peaks(model)), np.int64)
    offsets, seconds, attributes, bound_offsets, bounds = _decode(
        data, is_stored, cycles, energy_bits
    )
    contacts = Contacts(offsets, seconds, attributes if attributes.any() else None)
    peaks = Peaks(energy_bits.view(np.float64), cycles)
    return Ties(keys, contacts, peaks, Bounds(bound_offsets, bounds), model)


@step
def _put(data: Bytes, at: int, value: int) -> int:
    """Write a varint, and return the position after it."""
    while value >= 0x80:
        data[at] = value & 0x7F | 0x80
        at += 1
        value >>= 7
    data[at] = value
    return at + 1


@step
def _get(data: Bytes, at: int) -> tuple[int, int]:
    """A varint, and the position after it."""
    value = np.int64(0)
    shift = 0
    while data[at] >= 0x80:
        value |= np.int64(data[at] & 0x7F) << shift
        at += 1
        shift += 7
    return int(value | np.int64(data[at]) << shift), at + 1


@kernel
def _encode(
    offsets: Ints,
    seconds: Ints,
    attributes: Ints,
    cycles: Ints,
    energy_bits: Ints,
    bound_offsets: Ints,
    bounds: Ints,
) -> tuple[Bytes, Ints]:
    """All the records end to end, and where each starts and the last ends."""
    most_bytes = 14 * len(seconds) + 14 * cycles.size + 9 * len(bounds) + 16 * len(cycles)
    data = np.empty(most_bytes, np.uint8)
    ends = np.zeros_like(offsets)
    at = 0
    for tie in range(len(cycles)):
        own = slice(offsets[tie], offsets[tie + 1])
        bound = bounds[bound_offsets[tie] : bound_offsets[tie + 1]]
        flags = _attribute_flags(attributes[own]) | (_HAS_BOUND if len(bound) else 0)
        at = _put(data, at, _FORMAT_2)
        at = _put(data, at, len(seconds[own]) << _FLAG_BITS | flags)
        at = _put_contacts(data, at, flags, seconds[own], attributes[own])
        for peak in range(cycles.shape[1]):
            at = _put(data, at, cycles[tie, peak])
            at = _put(data, at, energy_bits[tie, peak])
        if len(bound):
            at = _put(data, at, len(bound))
            for number in bound:
                at = _put(data, at, number)
        ends[tie + 1] = at
    return data[:at], ends


@step
def _attribute_flags(attributes: Ints) -> int:
    known = 0
    for value in attributes:
        known |= value
    directions = _HAS_DIRECTIONS if known & DIRECTION_BITS else 0
    durations = _HAS_DURATIONS if known & DURATION_BITS else 0
    return directions | durations | (_HAS_OFFSETS if known & OFFSET_BITS else 0)


@step
def _put_contacts(data: Bytes, at: int, flags: int, seconds: Ints, attributes: Ints) -> int:
    for i in range(len(seconds)):
        gap = seconds[i] - (seconds[i - 1] if i else 0)
        if flags & _HAS_DIRECTIONS:
            gap = gap << 2 | attributes[i] & DIRECTION_BITS
        at = _put(data, at, gap)
    if flags & _HAS_DURATIONS:
        for value in attributes:
            at = _put(data, at, (value & DURATION_BITS) >> DURATION_SHIFT)
    if flags & _HAS_OFFSETS:
        run_start = 0
        for i in range(1, len(seconds) + 1):
            offset = attributes[run_start] >> OFFSET_SHIFT
            if i == len(seconds) or attributes[i] >> OFFSET_SHIFT != offset:
                at = _put(data, at, i - run_start)
                at = _put(data, at, offset)
                run_start = i
    return at


@kernel
def _decode(
    data: Bytes, is_stored: Bytes, cycles: Ints, energy_bits: Ints
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Fill in the peaks, and return the arrays of `Contacts` and of `Bounds`."""
    offsets = np.zeros(len(cycles) + 1, np.int64)
    bound_offsets = np.zeros_like(offsets)
    seconds = np.empty(len(data), np.int64)
    attributes = np.empty_like(seconds)
    bounds = np.empty_like(seconds)
    at = 0
    for tie in range(len(cycles)):
        offsets[tie + 1] = offsets[tie]
        bound_offsets[tie + 1] = bound_offsets[tie]
        if not is_stored[tie]:
            continue
        count, at = _get(data, at)
        is_format_1 = count != _FORMAT_2
        flags = 0
        if not is_format_1:
            header, at = _get(data, at)
            count, flags = divmod(header, 1 << _FLAG_BITS)
        offsets[tie + 1] += count
        own = slice(offsets[tie], offsets[tie + 1])
        at = _get_contacts(data, at, flags, seconds[own], attributes[own])
        if is_format_1:
            at = _skip_histogram(data, at)
        for peak in range(cycles.shape[1]):
            cycles[tie, peak], at = _get(data, at)
            energy_bits[tie, peak], at = _get(data, at)
        if flags & _HAS_BOUND:
            count, at = _get(data, at)
            bound_offsets[tie + 1] += count
            for i in range(bound_offsets[tie], bound_offsets[tie + 1]):
                bounds[i], at = _get(data, at)
    end = offsets[-1]
    return offsets, seconds[:end], attributes[:end], bound_offsets, bounds[: bound_offsets[-1]]


@step
def _get_contacts(data: Bytes, at: int, flags: int, seconds: Ints, attributes: Ints) -> int:
    second = 0
    for i in range(len(seconds)):
        gap, at = _get(data, at)
        attributes[i] = 0
        if flags & _HAS_DIRECTIONS:
            attributes[i] = gap & DIRECTION_BITS
            gap >>= 2
        second += gap
        seconds[i] = second
    if flags & _HAS_DURATIONS:
        for i in range(len(seconds)):
            duration, at = _get(data, at)
            attributes[i] |= duration << DURATION_SHIFT
    run_start = 0
    while flags & _HAS_OFFSETS and run_start < len(seconds):
        length, at = _get(data, at)
        offset, at = _get(data, at)
        for i in range(run_start, run_start + length):
            attributes[i] |= offset << OFFSET_SHIFT
        run_start += length
    return at


@step
def _skip_histogram(data: Bytes, at: int) -> int:
    """Format 1 holds the histogram, which is as quick to count again as to read."""
    hours, at = _get(data, at)
    for _ in range(2 * hours):
        _, at = _get(data, at)
    return at
