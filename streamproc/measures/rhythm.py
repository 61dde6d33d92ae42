"""Whether a tie keeps a rhythm."""

import numpy as np
import polars as pl

from streamproc.maths.spectrum import LEAST_CYCLES
from streamproc.measures import Column, Inputs, Values, measure


@measure(
    Column(
        "periodicity",
        pl.Float64,
        "regularity",
        "Periodicity",
        "How well the tie keeps the period of its strongest peak. It is 0 under four cycles.",
        minimum=0,
    )
)
def rhythm(ties: Inputs) -> Values:
    minutes = ties.counted.distinct(ties.counted.times // 60).sizes()
    strength = np.sqrt(ties.days.sizes()) * ties.peaks.energy[:, 0] / minutes**2
    return {"periodicity": np.where(ties.peaks.cycles[:, 0] >= LEAST_CYCLES, strength, 0.0)}
