"""Which way a contact went."""

from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.reading.rows import by_distinct

Directions = NDArray[np.uint8]


class Direction(IntEnum):
    """In a row, FORWARD is from source to target. In a table of contacts, it is from a to b."""

    UNKNOWN = 0
    FORWARD = 1
    BACKWARD = 2
    BOTH = 3


_REVERSED = np.array(
    [Direction.UNKNOWN, Direction.BACKWARD, Direction.FORWARD, Direction.BOTH], np.uint8
)
# What bandicoot's `direction` and FlowKit's `outgoing` hold.
_WORDS = dict.fromkeys(("out", "true", "t", "1"), Direction.FORWARD.value)
_WORDS |= dict.fromkeys(("in", "false", "f", "0"), Direction.BACKWARD.value)


def reversed_directions(directions: Directions) -> Directions:
    """The directions as they are seen once the two ends have changed places."""
    return _REVERSED[directions]


def read_directions(cells: pl.Series) -> Directions:
    """The directions in the column that a known format has for them."""

    def code(word: str) -> int:
        return _WORDS.get(word.strip().lower(), Direction.UNKNOWN.value)

    return by_distinct(cells.fill_null(""), code, pl.UInt8).to_numpy()
