"""What every kind of file offers to the rules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from streamproc.reading.rows import Rows


@dataclass(frozen=True)
class Table:
    """A file, a sheet or a Polars table whose columns have been chosen."""

    name: str
    kind: str
    columns: dict[str, str]  # The name or position of each role's column.
    sample: Mapping[str, Sequence[str]]  # Each column's first values, by its name or position.
    read: Callable[[], Iterator[Rows]]  # May be called again.


def empty_table(name: str) -> Table:
    return Table(name, "empty", {}, {}, lambda: iter(()))
