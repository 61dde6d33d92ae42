"""Tables that may be too large for memory, and are therefore used a part at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Self

import polars as pl


@dataclass(frozen=True)
class Part:
    """Some rows, in memory or in a file. `Workspace.save` makes them.

    Parameters
    ----------
    height
        The number of rows.
    held
        The columns that are in memory.
    path
        The Arrow file with the other columns, if there is one.
    span
        Where the part's bytes start and end, if several parts share that file.
    charged_bytes
        What it took from the workspace's budget of memory.
    """

    height: int
    held: pl.DataFrame = field(default_factory=pl.DataFrame)
    path: Path | None = None
    span: tuple[int, int] | None = None
    charged_bytes: int = 0

    def load(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """The rows, with these columns. Default: all."""
        if columns is None:
            return self.held if self.path is None else self._read(None).hstack(self.held)
        in_file = [name for name in columns if name not in self.held.columns]
        table = self._read(in_file).hstack(self.held) if in_file else self.held
        return table[list(columns)]

    def _read(self, columns: list[str] | None) -> pl.DataFrame:
        assert self.path is not None, f"no column {columns}"
        with self.path.open("rb") as file:
            if self.span is None:
                return pl.read_ipc(file, columns=columns)
            start, end = self.span
            file.seek(start)
            return pl.read_ipc(file.read(end - start), columns=columns)


class PartedTable:
    """The rows of some parts, in order. Iterating over it loads one part after another.

    Parameters
    ----------
    parts
        More may be appended to the attribute of this name.

    Examples
    --------
    >>> table = PartedTable.of(pl.DataFrame({"n": [1, 2]}), pl.DataFrame({"n": [3]}))
    >>> table.height, table.read(["n"], start=1)["n"].to_list()
    (3, [2, 3])
    """

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self.parts = list(parts)

    @classmethod
    def of(cls, *tables: pl.DataFrame) -> Self:
        """Tables that are in memory already."""
        return cls(Part(table.height, table) for table in tables)

    @classmethod
    def joined(cls, tables: Iterable["PartedTable"]) -> Self:
        """The rows of one table after those of another."""
        return cls(part for table in tables for part in table.parts)

    @property
    def height(self) -> int:
        return sum(part.height for part in self.parts)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (part.load() for part in self.parts)

    def with_first_rows(self) -> list[tuple[int, Part]]:
        """Each part, after the number of its first row."""
        first_rows = accumulate((part.height for part in self.parts), initial=0)
        return list(zip(first_rows, self.parts, strict=False))

    def read(
        self, columns: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> pl.DataFrame:
        """These columns of the rows from ``start`` up to ``stop``, as one table in memory."""
        stop = self.height if stop is None else stop
        tables = [
            part.load(columns)[max(0, start - first) : stop - first]
            for first, part in self.with_first_rows()
            if start < first + part.height and first < stop
        ]
        return pl.concat(tables or [self.parts[0].load(columns).clear()])

    def with_column(self, column: pl.Series) -> "PartedTable":
        """The same table with one more column, which stays in memory."""
        return PartedTable(
            replace(part, held=pl.DataFrame([*part.held, column.slice(first, part.height)]))
            for first, part in self.with_first_rows()
        )

    def in_groups(self, rows: int) -> list["PartedTable"]:
        """The parts in runs, each of which ends with the part that brings it to so many rows."""
        groups: list[PartedTable] = []
        height = rows
        for part in self.parts:
            if height >= rows:
                groups.append(PartedTable())
                height = 0
            groups[-1].parts.append(part)
            height += part.height
        return groups

    def write_parquet(self, path: Path, columns: Sequence[str] | None = None) -> None:
        """Write these columns. Only a few parts are in memory at a time."""
        import pyarrow.parquet as pq

        tables = (part.load(columns).to_arrow() for part in self.parts)
        first = next(tables)
        with pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)
