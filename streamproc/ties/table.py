"""The table of ties: one row a tie, with the columns of ``ties.parquet`` and a few lists."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints
from streamproc.basis import Basis
from streamproc.maths.entropy import entropy
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories, offsets_of
from streamproc.maths.shares import bic_shares, nnls_shares
from streamproc.maths.spectrum import periodicity
from streamproc.settings import Model
from streamproc.ties.gather import pairs
from streamproc.ties.measure import Ties
from streamproc.units import DAY

TIME = pl.Datetime("ms", "UTC")
DETAILS = ["hours", "hour_contacts", "peaks"]  # Lists, which ties.parquet leaves out.


def flat_columns(names: tuple[str, ...]) -> list[str]:
    """The columns of ``ties.parquet`` for layers of these names."""
    return [
        *("a", "b", "contacts", "first", "last", "layers"),
        *(f"{kind}_{name}" for kind in ("share", "weight", "nnls") for name in names),
        *("entropy", "entropy_nnls", "focal_entropy"),
        *("regularity", "period_minutes", "cycles", "active_days", "periodicity"),
    ]


def lists(offsets: Ints, values: NDArray[Any] | pl.Series) -> pl.Series:
    """A list column over rows that lie end to end."""
    # By way of Polars, since pyarrow imports pandas to look at a NumPy array.
    arrays = (pl.Series(array).to_arrow() for array in (offsets, values))
    return pl.Series(pa.LargeListArray.from_arrays(*arrays))


def rows(column: pl.Series) -> tuple[Ints, NDArray[Any]]:
    """The offsets and values of a list column."""
    sizes = column.list.len().to_numpy().astype(np.int64)
    return offsets_of(sizes), column.explode(empty_as_null=False).to_numpy(writable=True)


def histograms_of(table: pl.DataFrame) -> Histograms:
    return Histograms(*rows(table["hours"]), rows(table["hour_contacts"])[1])


def timing_columns(ties: Ties, model: Model) -> dict[str, pl.Series | NDArray[Any]]:
    """The columns that do not depend on the basis."""
    counted, (energy, cycles) = ties.seconds.merge_within(model.merge_within), ties.peaks
    first, last = counted.first(), counted.last()
    minutes = counted.distinct(counted.times // 60).sizes()
    days = counted.distinct(counted.times // DAY).sizes()
    found = cycles > 0
    periods = np.where(found, (last // 60 - first // 60 + 1)[:, None], np.nan) / np.maximum(
        cycles, 1
    )
    peaks = pl.DataFrame({"period_minutes": periods[found], "energy": energy[found]}).to_struct()
    return {
        **pairs(ties.keys).to_dict(),
        "contacts": counted.sizes(),
        "first": pl.Series(first * 1000).cast(TIME),
        "last": pl.Series(last * 1000).cast(TIME),
        "regularity": energy[:, : model.peaks].sum(axis=1),
        "period_minutes": pl.Series(periods[:, 0], nan_to_null=True),
        "cycles": cycles[:, 0],
        "active_days": days,
        "periodicity": periodicity(ties.peaks, minutes, days),
        "hours": lists(ties.histograms.offsets, ties.histograms.hours),
        "hour_contacts": lists(ties.histograms.offsets, ties.histograms.counts),
        "peaks": lists(offsets_of(found.sum(axis=1)), peaks),
    }


def layer_columns(histograms: Histograms, basis: Basis) -> dict[str, Floats | Ints]:
    """The columns that do."""
    w = histograms.totals()
    shares, nnls = bic_shares(histograms, basis.profiles), nnls_shares(histograms, basis.profiles)
    by_layer = {"share": shares, "weight": shares * w[:, None], "nnls": nnls}
    observed = entropy(shares)
    return {
        "layers": np.count_nonzero(shares, axis=1),
        **{
            f"{kind}_{name}": np.ascontiguousarray(values[:, j])
            for kind, values in by_layer.items()
            for j, name in enumerate(basis.names)
        },
        "entropy": observed,
        "entropy_nnls": entropy(nnls),
        "focal_entropy": observed - basis.chance_entropy(w),
    }


def describe(ties: Ties, model: Model, basis: Basis) -> pl.DataFrame:
    columns = timing_columns(ties, model) | layer_columns(ties.histograms, basis)
    return pl.DataFrame({name: columns[name] for name in flat_columns(basis.names) + DETAILS})


def no_ties(model: Model) -> Ties:
    nothing = Histories(np.zeros(1, np.int64), np.zeros(0, np.int64))
    return Ties.measure(pl.Series("key", [], pl.String), nothing, model)
