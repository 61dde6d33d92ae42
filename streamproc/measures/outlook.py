"""Whether a tie will have a contact in the next 28 days."""

import numpy as np
import polars as pl

from streamproc.measures import Column, Inputs, Values, dated_measure, measure
from streamproc.outlook import SILENCES, chance_after, days_until_fading, tie_features
from streamproc.units import DAY


@measure(
    Column(
        "outlook_curve",
        pl.List(pl.Float64),
        "regularity",
        "Outlook curve",
        "The chance of a contact in the next 28 days, after 0, 7, 14, 28, 56, 112 and 182 days of "
        "silence. It never rises.",
        minimum=0,
        maximum=1,
    ),
    Column(
        "fades_on",
        pl.Date,
        "regularity",
        "Fades on",
        "For a curve that starts at 0.8 or more, the UTC day on which it falls under 0.5 if the "
        "tie stays silent.",
        nullable=True,
    ),
    needs_basis=True,
)
def outlook_curve(ties: Inputs) -> Values:
    curves = ties.basis.outlook.curves(tie_features(ties.counted))
    fades_on = np.floor(ties.counted.last() / DAY + days_until_fading(curves))
    return {"outlook_curve": curves, "fades_on": fades_on}


@dated_measure(
    Column(
        "outlook",
        pl.Float64,
        None,
        "Outlook",
        "The chance of a contact in the 28 days from the result's date.",
        nullable=True,
        minimum=0,
        maximum=1,
    )
)
def outlook(table: pl.DataFrame, second: int) -> Values:
    given = table["outlook_curve"]
    whole = given.list.len().to_numpy() == len(SILENCES)  # An earlier release's ties have none.
    curves = np.full((len(table), len(SILENCES)), np.nan)
    curves[whole] = given.filter(whole).cast(pl.Array(pl.Float64, len(SILENCES))).to_numpy()
    silent_days = (np.datetime64(second, "s") - table["last"].to_numpy()) / np.timedelta64(1, "D")
    return {"outlook": chance_after(curves, silent_days)}
