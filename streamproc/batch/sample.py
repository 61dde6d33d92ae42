"""The ties that a basis is learnt from."""

import polars as pl

from streamproc.basis.learning import MOST_TIES, Sample
from streamproc.maths.histories import Histories
from streamproc.measures import lists
from streamproc.settings import Model
from streamproc.ties.stored import Ties
from streamproc.ties.table import histograms_of, rows


class Sampler:
    """Keeps the ties of least hash, so that the sample does not depend on the order of the ties.

    Parameters
    ----------
    model
        The settings that the ties were made with.
    seed
        Of the hash.
    """

    def __init__(self, model: Model, seed: int) -> None:
        self._model = model
        self._seed = seed
        self._tables: list[pl.DataFrame] = []

    def add(self, ties: Ties) -> None:
        """Offer some more ties."""
        histograms = ties.histograms
        columns = {
            "key": ties.keys,
            "hash": ties.keys.hash(self._seed),
            "active": lists(*ties.active_hours(self._model)),
            "hours": lists(histograms.offsets, histograms.hours),
            "hour_contacts": lists(histograms.offsets, histograms.counts),
        }
        self._tables.append(pl.DataFrame(columns))
        if sum(map(len, self._tables)) > 2 * MOST_TIES:
            self._tables = [self._thinned()]

    def sample(self) -> Sample:
        """The sample of the ties so far, in the order of their keys."""
        table = self._thinned().sort("key")
        return Sample(Histories(*rows(table["active"])), histograms_of(table))

    def _thinned(self) -> pl.DataFrame:
        table = pl.concat(self._tables)
        return table.bottom_k(MOST_TIES, by="hash") if len(table) > MOST_TIES else table
