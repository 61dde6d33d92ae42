"""Sums and other summaries over each person's ties."""

import numpy as np
import polars as pl

from streamproc.arrays import Floats, Ints


class Ends:
    """The two people of each tie, numbered in the order of their ids.

    The methods take a value for each tie, with NaN for unknown, and give one for each person.

    Parameters
    ----------
    ties
        A table with the columns ``a`` and ``b``.
    others
        More people, who need not have a tie.
    """

    def __init__(self, ties: pl.DataFrame, others: pl.Series) -> None:
        self.ids = pl.concat([ties["a"].unique(), ties["b"].unique(), others]).unique().sort()
        numbers = np.arange(len(self.ids))
        self.a: Ints = ties["a"].replace_strict(self.ids, numbers).cast(pl.Int64).to_numpy()
        self.b: Ints = ties["b"].replace_strict(self.ids, numbers).cast(pl.Int64).to_numpy()
        self.ties = self._add(None, None)

    def _add(self, for_a: Floats | None, for_b: Floats | None) -> Floats:
        size = len(self.ids)
        return np.add(
            np.bincount(self.a, for_a, size), np.bincount(self.b, for_b, size), dtype=np.float64
        )

    def sum(self, values: Floats, for_b: Floats | None = None) -> Floats:
        """The sum of the known values. It is unknown if all of a person's are, or everybody's.

        With ``for_b``, a tie gives ``values`` to its ``a`` and those to its ``b``.
        """
        for_b = values if for_b is None else for_b
        unknown = np.isnan(values)
        if not unknown.any():
            return self._add(values, for_b)
        if unknown.all():
            return np.full(len(self.ids), np.nan)
        sums = self._add(np.nan_to_num(values), np.nan_to_num(for_b))
        missing = self._add(unknown.astype(np.float64), unknown.astype(np.float64))
        return np.where((missing == self.ties) & (self.ties > 0), np.nan, sums)

    def greatest(self, values: Floats) -> Floats:
        """The greatest known value."""
        found = np.full(len(self.ids), np.nan)
        np.fmax.at(found, self.a, values)
        np.fmax.at(found, self.b, values)
        return found

    def fewest_holding(self, counts: Floats, percent: int) -> Floats:
        """How many of a person's largest ties it takes to reach this part of their counts."""
        # One sort puts each person's ties together, from the smallest to the largest.
        whole = np.nan_to_num(counts).astype(np.int64)
        packed = np.concatenate([self.a << 32 | whole, self.b << 32 | whole])
        packed.sort()
        person = packed >> 32
        totals = self._add(whole.astype(np.float64), whole.astype(np.float64)).astype(np.int64)
        # A tie is needed if it and the smaller ones hold more than the part that can be spared.
        with_smaller = np.cumsum(packed & 0xFFFFFFFF) - (np.cumsum(totals) - totals)[person]
        needed = 100 * with_smaller > (100 - percent) * totals[person]
        return np.bincount(person[needed], minlength=len(self.ids)).astype(np.float64)
