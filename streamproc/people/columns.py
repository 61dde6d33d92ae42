"""The columns of the table of people."""

from typing import NamedTuple

import polars as pl

from streamproc.measures import TIME


class PersonColumn(NamedTuple):
    """One column of the table of people, after ``id``.

    Parameters
    ----------
    name
        Its name in the table.
    dtype
        Its Polars type.
    label
        A few words for a heading.
    meaning
        One line, for the manual and the dashboard.
    by_layer
        Whether the table has a column ``NAME_LAYER`` for each layer.
    """

    name: str
    dtype: pl.DataType | type[pl.DataType]
    label: str
    meaning: str
    by_layer: bool = False

    def names(self, layers: tuple[str, ...]) -> list[str]:
        """Its columns in the table, for layers of these names."""
        return [f"{self.name}_{layer}" for layer in layers] if self.by_layer else [self.name]


COLUMNS = (
    PersonColumn("ties", pl.Int64, "Ties", "The people they had a contact with."),
    PersonColumn("contacts", pl.Int64, "Contacts", "The contacts of all their ties."),
    PersonColumn("first", TIME, "First contact", "Their first contact in the window."),
    PersonColumn("last", TIME, "Last contact", "Their last contact."),
    PersonColumn("sent", pl.Int64, "Sent", "Contacts that went from them."),
    PersonColumn("received", pl.Int64, "Received", "Contacts that went to them."),
    PersonColumn("duration_seconds", pl.Int64, "Duration", "The length of all their contacts."),
    PersonColumn("reciprocal_ties", pl.Int64, "Reciprocal ties", "Ties with contacts both ways."),
    PersonColumn("share", pl.Float64, "Share", "The layer's share of their contacts.", True),
    PersonColumn("ties", pl.Int64, "Ties", "Their ties that are in the layer.", True),
    PersonColumn("entropy", pl.Float64, "Entropy", "The entropy of their shares, in nats."),
    PersonColumn(
        "multiplex_share", pl.Float64, "Multiplex", "The share of their ties in several layers."
    ),
    PersonColumn(
        "evenness",
        pl.Float64,
        "Evenness",
        "The entropy of their contacts over their ties, from 0 to 1 for equal ties. It needs two.",
    ),
    PersonColumn(
        "core_ties", pl.Int64, "Core ties", "The fewest ties that hold 80% of their contacts."
    ),
    PersonColumn(
        "new_ties",
        pl.Int64,
        "New ties",
        "Ties whose first contact in the window is in the 28 days before the result's date.",
    ),
    PersonColumn("rhythmic_ties", pl.Int64, "Rhythmic ties", "Ties that keep a rhythm."),
    PersonColumn(
        "fading_ties",
        pl.Int64,
        "Fading ties",
        "Ties that were strong, and whose outlook has fallen under a half.",
    ),
    PersonColumn(
        "expected_ties",
        pl.Float64,
        "Expected ties",
        "How many of their ties should have a contact in the next 28 days: the sum of outlooks.",
    ),
)
