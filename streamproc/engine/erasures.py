"""People who have been erased, known only by a digest of their id."""

import hashlib
from collections.abc import Iterable

import numpy as np
import polars as pl

from streamproc.arrays import Mask
from streamproc.ties.gather import pairs


def digest(person: str) -> str:
    return hashlib.blake2b(person.encode(), digest_size=16, person=b"streamproc").hexdigest()


class Erasures:
    """The list only grows, so its length says how much of it a shard has acted on."""

    def __init__(self, digests: Iterable[str] = ()) -> None:
        self.digests = dict.fromkeys(digests)

    def __len__(self) -> int:
        return len(self.digests)

    def first(self, count: int) -> "Erasures":
        """The list as it was when it had this length."""
        return Erasures(list(self.digests)[:count])

    def keeps(self, keys: pl.Series) -> Mask:
        """Which of these ties have no erased person."""
        if not self.digests:
            return np.ones(len(keys), bool)
        a, b = pairs(keys)
        gone = [person for person in pl.concat([a, b]).unique() if digest(person) in self.digests]
        return (~a.is_in(gone) & ~b.is_in(gone)).to_numpy()

    def drop_from(self, contacts: pl.DataFrame) -> pl.DataFrame:
        """These `keyed` contacts, without those of erased people."""
        return contacts.filter(self.keeps(contacts["key"])) if self.digests else contacts
