"""A run of times for each tie of a batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamproc.arrays import Ints, Mask
from streamproc.maths.kernels import kernel


def offsets_of(sizes: Ints) -> Ints:
    """Where each row starts when rows of these sizes lie end to end, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


@dataclass(frozen=True, eq=False)
class Histories:
    """The times of a batch of ties, end to end in one array. It unpacks as its two arrays.

    Parameters
    ----------
    offsets
        Tie ``i`` has the times ``times[offsets[i]:offsets[i + 1]]``.
    times
        Seconds, minutes, hours or days. Each tie's are distinct and ascending.

    Examples
    --------
    >>> histories = Histories(np.array([0, 1, 4]), np.array([5, 10, 12, 70]))
    >>> histories.sizes(), histories.merge_within(2).times
    (array([1, 3]), array([ 5, 10, 70]))
    """

    offsets: Ints
    times: Ints

    def __iter__(self) -> Iterator[Ints]:
        return iter((self.offsets, self.times))

    @classmethod
    def unpack(cls, packed: Ints, ties: int) -> Self:
        """The histories of this many ties, from ascending values of `pack`, which may repeat."""
        packed = packed[np.diff(packed, prepend=-1) != 0]
        return cls(offsets_of(np.bincount(packed >> 32, minlength=ties)), packed & 0xFFFFFFFF)

    def pack(self) -> Ints:
        """Each time with its tie's number, as ``tie << 32 | time``. These sort by tie and time."""
        return np.repeat(np.arange(len(self.offsets) - 1) << 32, self.sizes()) | self.times

    def sizes(self) -> Ints:
        """How many times each tie has."""
        return self.offsets[1:] - self.offsets[:-1]

    def first(self) -> Ints:
        """Each tie's first time. No tie may be empty."""
        return self.times[self.offsets[:-1]]

    def last(self) -> Ints:
        """Each tie's last time. No tie may be empty."""
        return self.times[self.offsets[1:] - 1]

    def totals(self, values: Ints | Mask) -> Ints:
        """For each tie, the sum of the values that belong to its times."""
        return _totals(self.offsets, values)

    def between(self, start: int, stop: int) -> Self:
        """The ties from ``start`` up to ``stop``, without a copy of their times."""
        offsets = self.offsets[start : stop + 1]
        return self._part(offsets - offsets[0], slice(offsets[0], offsets[-1]))

    def select(self, ties: Mask) -> Self:
        """Only the marked ties."""
        if ties.all():
            return self
        sizes = self.sizes()
        return self._part(offsets_of(sizes[ties]), np.repeat(ties, sizes))

    def where(self, keep: Mask) -> Self:
        """The same ties with only the marked times. Some may be left with none."""
        return self._part(offsets_of(self.totals(keep)), keep)

    def since(self, start: int) -> Self:
        """The same ties without the times before ``start``."""
        return self.where(self.times >= start) if start else self

    def merge_within(self, gap: int) -> Self:
        """Without each time that is at most ``gap`` after the one before it, counted or not."""
        return type(self)(*_spaced(self.offsets, self.times, gap)) if gap else self

    def distinct(self, values: Ints) -> "Histories":
        """Replace each time by its value, such as its minute, and drop the repeats.

        A tie's values must not fall. `distinct_sorted` takes them in any order.
        """
        return Histories(*_spaced(self.offsets, values, 0))

    def distinct_sorted(self, values: Ints) -> "Histories":
        """Like `distinct`, for values in any order."""
        if _never_fall(self.offsets, values):
            return self.distinct(values)
        packed = Histories(self.offsets, values).pack()
        return Histories.unpack(np.sort(packed), len(self.offsets) - 1)

    def _part(self, offsets: Ints, which: Mask | slice) -> Self:
        return type(self)(offsets, self.times[which])


@kernel
def _totals(offsets: Ints, values: Ints | Mask) -> Ints:
    totals = np.zeros(len(offsets) - 1, np.int64)
    for tie in range(len(totals)):
        totals[tie] = values[offsets[tie] : offsets[tie + 1]].sum()
    return totals


@kernel
def _never_fall(offsets: Ints, values: Ints) -> bool:
    """Whether each of a tie's values is at least the one before it, for every tie."""
    for tie in range(len(offsets) - 1):
        for at in range(offsets[tie] + 1, offsets[tie + 1]):
            if values[at] < values[at - 1]:
                return False
    return True


@kernel
def _spaced(offsets: Ints, times: Ints, gap: int) -> tuple[Ints, Ints]:
    """The offsets and times that are over ``gap`` after the time before, or a tie's first."""
    kept_offsets = np.zeros_like(offsets)
    kept = np.empty_like(times)
    n = 0
    for tie in range(len(offsets) - 1):
        for at in range(offsets[tie], offsets[tie + 1]):
            kept[n] = times[at]
            n += at == offsets[tie] or times[at] - times[at - 1] > gap
        kept_offsets[tie + 1] = n
    return kept_offsets, kept[:n]
