"""What every container offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from streamproc.reading.rows import Rows


@dataclass(frozen=True)
class Table:
    """A file, a sheet or a frame whose columns have been chosen."""

    name: str
    kind: str
    columns: dict[str, str]  # The name or position of each role's column.
    others: Callable[[], pl.DataFrame]  # The first values of the columns that have no role.
    read: Callable[[], Iterator[Rows]]  # May be called again.


def empty_table(name: str) -> Table:
    return Table(name, "empty", {}, pl.DataFrame, lambda: iter(()))
