"""The columns of a tie that the dashboard holds."""

from streamproc.measures import all_columns

# These would take a number for each layer of each tie. A weight is the share times the contacts.
_LEFT_OUT = "weight", "nnls"
COLUMNS = [column for column in all_columns() if column.name not in _LEFT_OUT]
