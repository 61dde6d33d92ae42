"""Who contacts whom."""

import numpy as np
import polars as pl

from streamproc.maths.contacts import A_TO_B, B_TO_A
from streamproc.measures import Column, Inputs, Values, measure


@measure(
    Column(
        "a_to_b",
        pl.Int64,
        "layers",
        "From a to b",
        "Contacts known to go from a to b. Null if no contact has a direction.",
        nullable=True,
        minimum=0,
    ),
    Column(
        "b_to_a",
        pl.Int64,
        "layers",
        "From b to a",
        "Contacts known to go from b to a. Null if no contact has a direction.",
        nullable=True,
        minimum=0,
    ),
    Column(
        "reciprocity",
        pl.Float64,
        "layers",
        "Reciprocity",
        "Twice the smaller of the two directions over their sum: 0 is one way, and 1 is even.",
        nullable=True,
        minimum=0,
        maximum=1,
    ),
)
def direction(ties: Inputs) -> Values:
    directions = ties.counted.directions()
    a_to_b = ties.counted.totals(directions & A_TO_B > 0)
    b_to_a = ties.counted.totals(directions & B_TO_A > 0)
    known = np.where(a_to_b + b_to_a > 0, 1.0, np.nan)
    return {
        "a_to_b": a_to_b * known,
        "b_to_a": b_to_a * known,
        "reciprocity": 2 * np.minimum(a_to_b, b_to_a) / ((a_to_b + b_to_a) * known),
    }
