"""Sums and other summaries over each person's ties."""

from collections.abc import Collection

import numpy as np
import polars as pl

from streamproc.arrays import Floats, Ints, Mask


def ends_of(ties: pl.DataFrame) -> pl.DataFrame:
    """Each tie twice, once for each of its people.

    That person is ``id``, and ``sent`` and ``received`` replace the two directions. In a sorted
    table a person is ``b`` before they are ``a``. So with the ``b`` ends first, their ties keep
    their order however the table is cut, and sums over them agree to the last bit.
    """
    rest = pl.exclude("a", "b", "a_to_b", "b_to_a")
    return pl.concat(
        [
            ties.select(rest, id="b", sent="b_to_a", received="a_to_b"),
            ties.select(rest, id="a", sent="a_to_b", received="b_to_a"),
        ]
    )


class Ends:
    """The person at each end of a tie, numbered in the order of their ids.

    The methods take a value for each end, with NaN for unknown, and give one for each person.

    Parameters
    ----------
    ids
        The id of each end.
    others
        More people, who need not have a tie.
    """

    def __init__(self, ids: pl.Series, others: Collection[str] = ()) -> None:
        self.ids = pl.concat([ids.unique(), pl.Series(list(others), dtype=ids.dtype)])
        self.ids = self.ids.unique().sort()
        numbers = np.arange(len(self.ids))
        self.person: Ints = ids.replace_strict(self.ids, numbers).cast(pl.Int64).to_numpy()
        self.ties = self._add(None)

    def _add(self, values: Floats | Mask | None) -> Floats:
        return np.bincount(self.person, values, len(self.ids)).astype(np.float64)

    def sum(self, values: Floats) -> Floats:
        """The sum of the known values. It is unknown if a person has ties, and all theirs are."""
        unknown = np.isnan(values)
        if not unknown.any():
            return self._add(values)
        sums = self._add(np.nan_to_num(values))
        return np.where((self._add(unknown) == self.ties) & (self.ties > 0), np.nan, sums)

    def greatest(self, values: Floats) -> Floats:
        """The greatest known value."""
        found = np.full(len(self.ids), np.nan)
        np.fmax.at(found, self.person, values)
        return found

    def fewest_holding(self, counts: Floats, percent: int) -> Floats:
        """How many of a person's largest ties it takes to reach this part of their counts."""
        # One sort puts each person's ties together, from the smallest to the largest.
        whole = np.nan_to_num(counts).astype(np.int64)
        packed = self.person << 32 | whole
        packed.sort()
        person = packed >> 32
        totals = self._add(whole.astype(np.float64)).astype(np.int64)
        # A tie is needed if it and the smaller ones hold more than the part that can be spared.
        with_smaller = np.cumsum(packed & 0xFFFFFFFF) - (np.cumsum(totals) - totals)[person]
        needed = 100 * with_smaller > (100 - percent) * totals[person]
        return np.bincount(person[needed], minlength=len(self.ids)).astype(np.float64)
