"""Tables that stay in memory while they are few, and go to private files after that."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from streamproc.errors import StreamprocError

MEMORY_BYTES = 2**29
_SORT_LIMITS = {"memory_limit": "512MB", "threads": "2"}  # Each thread needs memory of its own.


class Scratch:
    """A budget of memory, and a temporary folder that is made when it is first needed."""

    def __init__(self) -> None:
        self.free_bytes = MEMORY_BYTES
        self.overflowed = False
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._numbers = itertools.count()

    @contextmanager
    def new_file(self) -> Iterator[Path]:
        try:
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="streamproc-")
            yield Path(self._folder.name, str(next(self._numbers)))
        except OSError as error:
            raise StreamprocError(
                f"Cannot write a temporary file: {error}. Set TMPDIR to a folder with more room."
            ) from None

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


class Spool:
    """A list of tables, each held in memory or in a file."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._pieces: list[pl.DataFrame | Path] = []
        self._held_bytes = 0
        self.height = 0

    def append(self, table: pl.DataFrame) -> None:
        if table.is_empty():
            return
        self.height += table.height
        size = int(table.estimated_size()) + 32 * table.height  # The estimate omits string views.
        if size <= self._scratch.free_bytes and not self._scratch.overflowed:
            self._scratch.free_bytes -= size
            self._held_bytes += size
            self._pieces.append(table)
        else:
            # Later tables go to disk too: a small one can keep a large buffer alive.
            self._scratch.overflowed = True
            with self._scratch.new_file() as path:
                table.write_ipc(path, compression="lz4", compat_level=pl.CompatLevel.oldest())
            self._pieces.append(path)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for piece in self._pieces:
            yield pl.read_ipc(piece.read_bytes()) if isinstance(piece, Path) else piece

    def clear(self) -> None:
        for piece in self._pieces:
            if isinstance(piece, Path):
                piece.unlink(missing_ok=True)
        self._scratch.free_bytes += self._held_bytes
        self._pieces = []
        self._held_bytes = 0
        self.height = 0


def regrouped(tables: Iterator[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """The same rows in tables of one size, but for the last."""
    held: list[pl.DataFrame] = []
    height = 0
    for table in tables:
        held.append(table)
        height += table.height
        if height >= rows:
            joined = pl.concat(held)
            whole = height - height % rows
            yield from joined[:whole].iter_slices(rows)
            held = [joined[whole:]]
            height -= whole
    if height:
        yield pl.concat(held)


def sorted_by_second(
    tables: Iterator[pl.DataFrame], schema: pl.Schema, scratch: Scratch
) -> Iterator[pl.DataFrame]:
    """Sort more rows than fit in memory. DuckDB keeps the excess in the temporary folder."""
    import duckdb
    import pyarrow as pa

    batches = (batch for table in tables for batch in table.to_arrow().to_batches())
    source = pa.RecordBatchReader.from_batches(schema.to_frame().to_arrow().schema, batches)
    with (
        scratch.new_file() as folder,
        duckdb.connect(config={**_SORT_LIMITS, "temp_directory": str(folder)}) as database,
    ):
        try:
            yield from map(
                pl.DataFrame, database.from_arrow(source).order("second").to_arrow_reader()
            )
        except duckdb.Error as error:
            raise OSError(error) from None
