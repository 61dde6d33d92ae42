"""Groups contacts by tie."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.maths.histories import Histories
from streamproc.maths.kernels import in_parallel

# A tie's key. No id holds a NUL, and keys sort as the pairs do.
KEY = pl.concat_str("a", "b", separator="\0").alias("key")


def keyed(contacts: pl.DataFrame) -> pl.DataFrame:
    """Contacts as ``key`` and ``second``."""
    return contacts.select(KEY, "second")


def pairs(keys: pl.Series) -> pl.DataFrame:
    """The columns ``a`` and ``b`` of these keys."""
    return keys.str.splitn("\0", 2).struct.rename_fields(["a", "b"]).struct.unnest()


class Gatherer:
    """Holds contacts in 8 bytes each, and each key once."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        self._chunks: list[tuple[pl.Series, NDArray[np.uint32]]] = []
        self.contacts = 0

    def add(self, contacts: pl.DataFrame) -> None:
        """Take `keyed` contacts."""
        keys, seconds = contacts["key"], contacts["second"].to_numpy().astype(np.uint32)
        coded = pl.Categorical(self._categories)
        self._chunks += in_parallel(
            lambda a, b: (keys[a:b].cast(coded), seconds[a:b]), len(keys), grain=100_000
        )
        self.contacts += len(contacts)

    def parts(self, ties: int, contacts: int = 8_000_000) -> Iterator[tuple[pl.Series, Histories]]:
        """All the ties in key order, a part at a time. The gatherer is spent afterwards.

        A part has at most this many ties and, but for one huge tie, about this many contacts.
        """
        if not self.contacts:
            return
        keys = self._categories.to_series()
        order = keys.arg_sort().to_numpy()
        rank = np.empty(len(order), np.int64)
        rank[order] = np.arange(len(order))
        rank <<= 32
        packed, at = np.empty(self.contacts, np.int64), 0
        while self._chunks:
            codes, seconds = self._chunks.pop()
            packed[at : at + len(codes)] = rank.take(codes.to_physical().to_numpy()) | seconds
            at += len(codes)
        packed.sort()
        keys, start, at = keys.gather(order), 0, 0
        while start < len(keys):
            stop = min(start + ties, int(packed[min(at + contacts, len(packed) - 1)] >> 32) + 1)
            end = int(np.searchsorted(packed, stop << 32))
            yield keys[start:stop], Histories.unpack(packed[at:end] - (start << 32), stop - start)
            start, at = stop, end
