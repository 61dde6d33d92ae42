"""The people who have a tie, numbered so that ties can be held as arrays."""

from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Ints

K = TypeVar("K", bound=Hashable)


def grown(column: NDArray[Any], size: int) -> NDArray[Any]:
    """The column, lengthened with zeros if it is shorter than ``size``."""
    if size <= len(column):
        return column
    longer = np.zeros(size + size // 2, column.dtype)
    longer[: len(column)] = column
    return longer


class Slots(Generic[K]):
    """Gives each key a small number, and gives out again the numbers of keys that have left."""

    def __init__(self) -> None:
        self.of: dict[K, int] = {}
        self._free: list[int] = []

    @property
    def end(self) -> int:
        return len(self.of) + len(self._free)

    def take(self, keys: Sequence[K]) -> Ints:
        of, free = self.of, self._free
        for key in keys:
            if key not in of:
                of[key] = free.pop() if free else len(of)
        return np.array([of[key] for key in keys], np.int64)

    def release(self, keys: Sequence[K]) -> None:
        self._free += [self.of.pop(key) for key in keys]


class People:
    """Ids and degrees by number. A person leaves with their last tie."""

    def __init__(self) -> None:
        self.degree = np.zeros(0, np.int32)
        self._slots: Slots[str] = Slots()
        self._ids = pl.Series(dtype=pl.String)

    def __len__(self) -> int:
        return len(self._slots.of)

    def number(self, person: str) -> int | None:
        return self._slots.of.get(person)

    def ids(self, numbers: NDArray[np.integer]) -> pl.Series:
        return self._ids.gather(numbers)

    def add(self, ids: list[str]) -> Ints:
        """Their numbers. Call ``link`` next with the ends of each new tie."""
        numbers = self._slots.take(ids)
        self.degree = grown(self.degree, self._slots.end)
        if missing := len(self.degree) - len(self._ids):
            self._ids = self._ids.extend_constant(None, missing).rechunk()
        if len(new := np.flatnonzero(self.degree[numbers] == 0)):
            self._ids.scatter(numbers[new], pl.Series([ids[at] for at in new.tolist()]))
        return numbers

    def link(self, ends: NDArray[np.integer]) -> None:
        np.add.at(self.degree, ends, 1)

    def unlink(self, ends: NDArray[np.integer]) -> None:
        np.subtract.at(self.degree, ends, 1)
        self._slots.release(self.ids(np.unique(ends[self.degree[ends] == 0])).to_list())

    def containing(self, text: str) -> Ints:
        """The numbers of those whose id holds the text, in any case."""
        found = self.degree > 0
        if text:
            matches = self._ids.head(self._slots.end).str.contains("(?i)" + pl.escape_regex(text))
            found[: len(matches)] &= matches.fill_null(False).to_numpy()
        return np.flatnonzero(found)
