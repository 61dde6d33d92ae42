"""One row for each person, computed from the table of ties."""

from streamproc.people.columns import COLUMNS, PersonColumn
from streamproc.people.table import is_fading, is_new, people_table, tie_columns

__all__ = ["COLUMNS", "PersonColumn", "is_fading", "is_new", "people_table", "tie_columns"]
