"""On how many days of their own calendar two people were in contact."""

import polars as pl

from streamproc.measures import Column, Inputs, Values, measure


@measure(
    Column(
        "local_days",
        pl.Int64,
        "regularity",
        "Days",
        "Days with a contact, on the local clock.",
        minimum=1,
    )
)
def local_days(ties: Inputs) -> Values:
    return {"local_days": ties.hours.distinct_sorted(ties.hours.times // 24).sizes()}
