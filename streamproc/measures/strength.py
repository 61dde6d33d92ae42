"""How many contacts a tie has, and when."""

import polars as pl

from streamproc.measures import EVERY_TOPIC, TIME, Column, Inputs, Values, measure


@measure(
    Column(
        "contacts", pl.Int64, EVERY_TOPIC, "Contacts", "Contacts counted in the window.", minimum=1
    ),
    Column("first", TIME, "regularity", "First contact", "The first counted contact, in UTC."),
    Column("last", TIME, EVERY_TOPIC, "Last contact", "The last counted contact, in UTC."),
)
def strength(ties: Inputs) -> Values:
    counted = ties.counted
    return {"contacts": counted.sizes(), "first": counted.first(), "last": counted.last()}
