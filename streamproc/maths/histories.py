"""The contact seconds of a batch of ties."""

from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Ints, Mask
from streamproc.maths.kernels import kernel


def offsets_of(sizes: Ints) -> Ints:
    """Where each row starts when rows of these sizes lie end to end, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


class Histories(NamedTuple):
    """Tie ``i`` has the times ``times[offsets[i]:offsets[i + 1]]``, distinct and ascending.

    >>> histories = Histories(np.array([0, 1, 4]), np.array([5, 10, 12, 70]))
    >>> histories.sizes(), histories.merge_within(2).times
    (array([1, 3]), array([ 5, 10, 70]))
    """

    offsets: Ints
    times: Ints

    @classmethod
    def unpack(cls, packed: Ints, ties: int) -> Self:
        """From ascending values of ``tie << 32 | time``, which may repeat."""
        packed = packed[np.diff(packed, prepend=-1) != 0]
        return cls(offsets_of(np.bincount(packed >> 32, minlength=ties)), packed & 0xFFFFFFFF)

    def pack(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1) << 32, self.sizes()) | self.times

    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    def first(self) -> Ints:
        return self.times[self.offsets[:-1]]

    def last(self) -> Ints:
        return self.times[self.offsets[1:] - 1]

    def between(self, start: int, stop: int) -> "Histories":
        """The ties from ``start`` up to ``stop``, without a copy of their times."""
        offsets = self.offsets[start : stop + 1]
        return Histories(offsets - offsets[0], self.times[offsets[0] : offsets[-1]])

    def select(self, ties: Mask) -> "Histories":
        sizes = self.sizes()
        return Histories(offsets_of(sizes[ties]), self.times[np.repeat(ties, sizes)])

    def where(self, keep: Mask) -> "Histories":
        """The same ties with only the marked times. Some may be left with none."""
        return Histories(offsets_of(keep.astype(np.int64))[self.offsets], self.times[keep])

    def since(self, start: int) -> "Histories":
        return self.where(self.times >= start) if start else self

    def merge_within(self, gap: int) -> "Histories":
        """Without each time that is at most ``gap`` after the one before it, counted or not."""
        return Histories(*_spaced(self.offsets, self.times, gap)) if gap else self

    def distinct(self, values: Ints) -> "Histories":
        """Replace each time by its value, such as its minute, and drop the repeats."""
        return Histories(*_spaced(self.offsets, values, 0))

    def union(self, other: "Histories") -> "Histories":
        both = np.concatenate([self.pack(), other.pack()])
        return self.unpack(np.sort(both, kind="stable"), len(self.offsets) - 1)

    def without(self, other: "Histories") -> "Histories":
        """Each tie's times that it does not have in ``other``."""
        mine, theirs = self.pack(), other.pack()
        return self.where(np.append(theirs, -1)[np.searchsorted(theirs, mine)] != mine)


@kernel
def _spaced(offsets: Ints, times: Ints, gap: int) -> tuple[Ints, Ints]:
    kept_offsets, kept, n = np.zeros_like(offsets), np.empty_like(times), 0
    for tie in range(len(offsets) - 1):
        for at in range(offsets[tie], offsets[tie + 1]):
            kept[n] = times[at]
            n += at == offsets[tie] or times[at] - times[at - 1] > gap
        kept_offsets[tie + 1] = n
    return kept_offsets, kept[:n]
