"""Small numbers for people and ties, so that what is known of them can be held in arrays."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.dashboard.storage import lengthened

K = TypeVar("K", bound=Hashable)


class Numbering(Generic[K]):
    """Gives each key a small number, and reuses the numbers of keys that have left."""

    def __init__(self) -> None:
        self.numbers: dict[K, int] = {}
        self._free: list[int] = []

    @property
    def end(self) -> int:
        """One more than the highest number that was ever given."""
        return len(self.numbers) + len(self._free)

    def assign(self, keys: Sequence[K]) -> Ints:
        """The number of each key. A new key gets one."""
        numbers = self.numbers
        for key in keys:
            if key not in numbers:
                numbers[key] = self._free.pop() if self._free else len(numbers)
        return np.array([numbers[key] for key in keys], np.int64)

    def release(self, keys: Sequence[K]) -> None:
        self._free += [self.numbers.pop(key) for key in keys]


class People:
    """Each person's id and degree, by their number. A person leaves with their last tie."""

    def __init__(self) -> None:
        self.degree = np.zeros(0, np.int32)
        self._numbering: Numbering[str] = Numbering()
        self._ids = pl.Series(dtype=pl.String)

    def __len__(self) -> int:
        return len(self._numbering.numbers)

    def number(self, person: str) -> int | None:
        return self._numbering.numbers.get(person)

    def ids(self, numbers: NDArray[np.integer] | pl.Series) -> pl.Series:
        return self._ids.gather(numbers)

    def add(self, ids: list[str]) -> Ints:
        """The numbers of these people. Call `link` next, with both ends of each new tie."""
        numbers = self._numbering.assign(ids)
        self.degree = lengthened(self.degree, self._numbering.end)
        if missing := len(self.degree) - len(self._ids):
            self._ids = self._ids.extend_constant(None, missing).rechunk()
        if len(new := np.flatnonzero(self.degree[numbers] == 0)):
            self._ids.scatter(numbers[new], pl.Series([ids[at] for at in new.tolist()]))
        return numbers

    def link(self, ends: NDArray[np.integer]) -> None:
        """Count one more tie for each of these people."""
        np.add.at(self.degree, ends, 1)

    def unlink(self, ends: NDArray[np.integer]) -> None:
        """Count one tie fewer for each of these people, and forget those who have none left."""
        np.subtract.at(self.degree, ends, 1)
        self._numbering.release(self.ids(np.unique(ends[self.degree[ends] == 0])).to_list())

    def matching(self, pattern: str) -> Ints:
        """The numbers of those in whose id this regular expression is found."""
        found = self.degree > 0
        if pattern:
            matches = self._ids.head(self._numbering.end).str.contains(pattern)
            found[: len(matches)] &= matches.fill_null(False).to_numpy()
        return np.flatnonzero(found)
