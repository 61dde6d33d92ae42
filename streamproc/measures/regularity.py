"""The peaks of a tie's energy spectrum (Shinkuma, Sugimoto and Inagaki, 2017)."""

import numpy as np
import polars as pl

from streamproc.maths.histories import offsets_of
from streamproc.measures import Column, Inputs, Values, lists, measure, structs


@measure(
    Column(
        "regularity",
        pl.Float64,
        "regularity",
        "Regularity",
        "The summed energy of the --peaks strongest spectral peaks, or 0 with no peak.",
        minimum=0,
    ),
    Column(
        "period_minutes",
        pl.Float64,
        "regularity",
        "Strongest spectral peak",
        "The period of the strongest spectral peak, in minutes. It need not be a rhythm.",
        nullable=True,
    ),
    Column(
        "cycles",
        pl.Int64,
        "regularity",
        "Cycles",
        "How often that period fits in the tie's span, or 0 with no peak.",
        minimum=0,
    ),
    Column(
        "active_days", pl.Int64, "regularity", "Active days", "UTC days with a contact.", minimum=1
    ),
    Column(
        "peaks",
        pl.List(pl.Struct({"period_minutes": pl.Float64, "energy": pl.Float64})),
        "regularity",
        "Spectral peaks",
        "The strongest peaks, strongest first: up to three, or --peaks if that is more.",
    ),
)
def regularity(ties: Inputs) -> Values:
    energy = ties.peaks.energy
    cycles = ties.peaks.cycles
    found = cycles > 0
    span_minutes = ties.counted.last() // 60 - ties.counted.first() // 60 + 1
    periods = np.where(found, span_minutes[:, None], np.nan) / np.maximum(cycles, 1)
    peaks = structs({"period_minutes": periods[found], "energy": energy[found]})
    return {
        "regularity": energy[:, : ties.model.peaks].sum(axis=1),
        "period_minutes": periods[:, 0],
        "cycles": cycles[:, 0],
        "active_days": ties.days.sizes(),
        "peaks": lists(offsets_of(found.sum(axis=1)), peaks),
    }
