"""One row for each person, computed from the table of ties."""

from streamproc.people.columns import COLUMNS, PersonColumn
from streamproc.people.ends import Ends, ends_of
from streamproc.people.table import (
    is_fading,
    is_new,
    people_of_ends,
    people_table,
    tie_columns,
    unknown_columns,
    with_nulls,
)

__all__ = [
    "COLUMNS",
    "Ends",
    "PersonColumn",
    "ends_of",
    "is_fading",
    "is_new",
    "people_of_ends",
    "people_table",
    "tie_columns",
    "unknown_columns",
    "with_nulls",
]
