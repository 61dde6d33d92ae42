"""How long two people talk."""

import numpy as np
import polars as pl

from streamproc.maths.contacts import DURATION_BITS
from streamproc.measures import Column, Inputs, Values, measure


@measure(
    Column(
        "duration_seconds",
        pl.Int64,
        "layers",
        "Duration",
        "The sum of the known durations of the contacts, in seconds. Null if none is known.",
        nullable=True,
        minimum=0,
    )
)
def duration(ties: Inputs) -> Values:
    counted = ties.counted
    if not counted.has(DURATION_BITS):
        return {"duration_seconds": np.full(len(counted.sizes()), np.nan)}
    durations = counted.durations()
    total = counted.totals(np.maximum(durations, 0))
    return {"duration_seconds": np.where(counted.totals(durations >= 0) > 0, total, np.nan)}
