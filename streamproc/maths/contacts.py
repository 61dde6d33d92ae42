"""Contacts with what is known of them besides their second: direction, duration and offset.

A contact's *attributes* are one integer with three fields, each 0 when it is unknown:

======  =========  ====================================================
Bits    Field      Holds
======  =========  ====================================================
0-1     direction  1 from ``a`` to ``b``, 2 from ``b`` to ``a``, 3 both
2-34    duration   The seconds plus 1
35-46   offset     2048 less the minutes east of UTC
======  =========  ====================================================

Two reports of one contact merge to either direction, the longer duration and the smaller offset.
That rule ignores order and repeats, and an unknown field never hides a known one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamproc.arrays import Ints, Mask
from streamproc.maths.histories import Histories, offsets_of
from streamproc.maths.kernels import kernel, step
from streamproc.zones import local_hours, wall_clock_hours

A_TO_B = 1
B_TO_A = 2
DURATION_SHIFT = 2
OFFSET_SHIFT = 35
OFFSET_ORIGIN = 2048
DIRECTION_BITS = A_TO_B | B_TO_A
DURATION_BITS = (1 << OFFSET_SHIFT) - 1 - DIRECTION_BITS
OFFSET_BITS = 0xFFF << OFFSET_SHIFT
_NEVER = 1 << 62  # Later than any contact.


@dataclass(frozen=True, eq=False)
class Contacts(Histories):
    """The contacts of a batch of ties. The times are Unix seconds.

    Parameters
    ----------
    offsets, times
        As in `Histories`.
    attributes
        Those of each contact, or None if nothing is known of any.

    Examples
    --------
    Two legs of one call, logged a second apart, of which one knows the duration:

    >>> legs = np.array([A_TO_B, A_TO_B | 91 << DURATION_SHIFT])
    >>> call = Contacts(np.array([0, 2]), np.array([60, 61]), legs).merge_within(5)
    >>> call.times, call.directions(), call.durations()
    (array([60]), array([1]), array([90]))
    """

    attributes: Ints | None = None

    @classmethod
    def from_reports(cls, packed: Ints, attributes: Ints | None, ties: int) -> Self:
        """The contacts of this many ties, with the reports of each merged.

        Parameters
        ----------
        packed
            The tie and second of each report, as `pack` gives them, ascending.
        attributes
            Those of each report, or None.
        ties
            The number of ties.
        """
        if attributes is None:
            return cls.unpack(packed, ties)
        reports = offsets_of(np.bincount(packed >> 32, minlength=ties))
        return cls(*_merge_runs(reports, packed & 0xFFFFFFFF, attributes, 0))

    def attributes_or_zeros(self) -> Ints:
        """Each contact's attributes, also if none is known."""
        return np.zeros(len(self.times), np.int64) if self.attributes is None else self.attributes

    def directions(self) -> Ints:
        """For each contact, `A_TO_B`, `B_TO_A`, both bits, or 0 if it is unknown."""
        return self.attributes_or_zeros() & DIRECTION_BITS

    def durations(self) -> Ints:
        """Each contact's duration in seconds, or -1 if it is unknown."""
        return ((self.attributes_or_zeros() & DURATION_BITS) >> DURATION_SHIFT) - 1

    def has(self, field: int) -> bool:
        """Whether any contact has a known value in these bits of its attributes."""
        return self.attributes is not None and bool(np.bitwise_or.reduce(self.attributes) & field)

    def local_hours(self, zone: str) -> Ints:
        """Each contact's hour since a Monday midnight, on its own clock or else on the zone's."""
        hours = local_hours(self.times, zone)
        if not self.has(OFFSET_BITS):
            return hours
        field = self.attributes_or_zeros() >> OFFSET_SHIFT
        own_hours = wall_clock_hours(self.times + 60 * (OFFSET_ORIGIN - field))
        return np.where(field > 0, own_hours, hours)

    def merge_within(self, gap: int) -> Self:
        """Merge each contact that is at most ``gap`` after the one before it into that one.

        The first second of such a run is kept. Its attributes merge like reports of one contact.
        """
        if self.attributes is None or not gap:
            return super().merge_within(gap)
        return type(self)(*_merge_runs(self.offsets, self.times, self.attributes, gap))

    def union(self, other: "Contacts") -> "Contacts":
        """Each tie's contacts in both batches, which must have the same ties."""
        offsets, times, attributes = _union(*self._arrays(), *other._arrays())
        is_any_known = self.attributes is not None or other.attributes is not None
        return Contacts(offsets, times, attributes if is_any_known else None)

    def news_to(self, known: "Contacts") -> tuple[Mask, Mask]:
        """Which of these contacts ``known`` lacks, and which would change it if they were merged.

        A repeat changes it only if it adds to the contact's attributes.
        """
        return _news(*self._arrays(), *known._arrays())

    def _arrays(self) -> tuple[Ints, Ints, Ints]:
        return self.offsets, self.times, self.attributes_or_zeros()

    def _part(self, offsets: Ints, which: Mask | slice) -> Self:
        attributes = None if self.attributes is None else self.attributes[which]
        return type(self)(offsets, self.times[which], attributes)


@step
def _merge(x: int, y: int) -> int:
    """The attributes of a contact that was reported with both."""
    direction = (x | y) & DIRECTION_BITS
    duration = max(x & DURATION_BITS, y & DURATION_BITS)
    offset = max(x & OFFSET_BITS, y & OFFSET_BITS)
    return direction | duration | offset


@kernel
def _union(
    x_offsets: Ints,
    x_times: Ints,
    x_attributes: Ints,
    y_offsets: Ints,
    y_times: Ints,
    y_attributes: Ints,
) -> tuple[Ints, Ints, Ints]:
    """Merge each tie's two ascending runs of contacts, ``x`` and ``y``."""
    offsets = np.zeros_like(x_offsets)
    times = np.empty(len(x_times) + len(y_times), np.int64)
    attributes = np.zeros_like(times)
    n = 0
    for tie in range(len(offsets) - 1):
        i = x_offsets[tie]
        j = y_offsets[tie]
        while i < x_offsets[tie + 1] or j < y_offsets[tie + 1]:
            x = x_times[i] if i < x_offsets[tie + 1] else _NEVER
            y = y_times[j] if j < y_offsets[tie + 1] else _NEVER
            times[n] = min(x, y)
            if x <= y:
                attributes[n] = x_attributes[i]
                i += 1
            if y <= x:
                attributes[n] = _merge(attributes[n], y_attributes[j])
                j += 1
            n += 1
        offsets[tie + 1] = n
    return offsets, times[:n], attributes[:n]


@kernel
def _news(
    offsets: Ints,
    times: Ints,
    attributes: Ints,
    known_offsets: Ints,
    known_times: Ints,
    known_attributes: Ints,
) -> tuple[Mask, Mask]:
    is_new = np.ones(len(times), np.bool_)
    is_change = np.ones(len(times), np.bool_)
    for tie in range(len(offsets) - 1):
        place = known_offsets[tie]
        end = known_offsets[tie + 1]
        for at in range(offsets[tie], offsets[tie + 1]):
            while place < end and known_times[place] < times[at]:
                place += 1
            if place < end and known_times[place] == times[at]:
                before = known_attributes[place]
                is_new[at] = False
                is_change[at] = _merge(before, attributes[at]) != before
    return is_new, is_change


@kernel
def _merge_runs(offsets: Ints, times: Ints, attributes: Ints, gap: int) -> tuple[Ints, Ints, Ints]:
    """Make one contact of each run of times that are at most ``gap`` apart."""
    kept_offsets = np.zeros_like(offsets)
    kept_times = np.empty_like(times)
    merged = np.empty_like(attributes)
    n = 0
    for tie in range(len(offsets) - 1):
        for at in range(offsets[tie], offsets[tie + 1]):
            if at == offsets[tie] or times[at] - times[at - 1] > gap:
                kept_times[n] = times[at]
                merged[n] = attributes[at]
                n += 1
            else:
                merged[n - 1] = _merge(merged[n - 1], attributes[at])
        kept_offsets[tie + 1] = n
    return kept_offsets, kept_times[:n], merged[:n]
