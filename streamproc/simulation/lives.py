"""When each simulated tie is alive."""

from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Floats, Ints, Mask
from streamproc.units import DAY

WEEK = 7 * DAY
# A tie that has died is born again after this long, by when it has left the default window.
# So a feed of any length has the same share of living ties throughout.
ABSENCE = 26 * WEEK


class Lives(NamedTuple):
    """For each tie, the first of its lives that reaches into the feed.

    Attributes
    ----------
    born
        The Unix second at which it starts, which may be before the feed does.
    length
        Its length in seconds. The tie's later lives are as long.
    """

    born: Ints
    length: Ints

    @classmethod
    def draw(cls, ties: int, mean_weeks: float, start: int, rng: np.random.Generator) -> Self:
        """Exponential lengths, with each tie at a random point of its cycle at second ``start``."""
        length = 1 + rng.exponential(mean_weeks * WEEK, ties).astype(np.int64)
        died = start + 1 + rng.integers(length + ABSENCE)
        return cls(died - length, length)

    def alive(self, rows: Ints, times: Floats) -> Mask:
        """Whether the tie of each row is alive at the Unix time beside it."""
        length = self.length[rows]
        return np.less((times - self.born[rows]) % (length + ABSENCE), length)
