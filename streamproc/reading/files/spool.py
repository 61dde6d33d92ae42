"""Frames that stay in memory while they are few, and go to private files after that."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from streamproc.arrays import Ints
from streamproc.errors import StreamprocError

MEMORY_BYTES = 2**29
SORTED_AT_ONCE = 2**22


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
    """A list of frames."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._pieces: list[pl.DataFrame | Path] = []
        self._held_bytes = 0
        self.height = 0

    def append(self, frame: pl.DataFrame) -> None:
        if frame.is_empty():
            return
        self.height += frame.height
        size = int(frame.estimated_size()) + 32 * frame.height  # The estimate omits string views.
        if size <= self._scratch.free_bytes and not self._scratch.overflowed:
            self._scratch.free_bytes -= size
            self._held_bytes += size
            self._pieces.append(frame)
        else:
            self._scratch.overflowed = True  # From now on, as a small frame can pin a large buffer.
            with self._scratch.new_file() as path:
                frame.write_ipc(path, compression="lz4", compat_level=pl.CompatLevel.oldest())
            self._pieces.append(path)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for piece in self._pieces:
            yield pl.read_ipc(piece.read_bytes()) if isinstance(piece, Path) else piece

    def clear(self) -> None:
        for piece in self._pieces:
            if isinstance(piece, Path):
                piece.unlink(missing_ok=True)
        self._scratch.free_bytes += self._held_bytes
        self._pieces, self._held_bytes, self.height = [], 0, 0


def regrouped(frames: Iterator[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """The same rows in frames of one size, but for the last."""
    held: list[pl.DataFrame] = []
    height = 0
    for frame in frames:
        held.append(frame)
        height += frame.height
        if height >= rows:
            joined, whole = pl.concat(held), height - height % rows
            yield from joined[:whole].iter_slices(rows)
            held, height = [joined[whole:]], height - whole
    if height:
        yield pl.concat(held)


def sorted_by_second(
    frames: Callable[[], Iterator[pl.DataFrame]], height: int, scratch: Scratch
) -> Iterator[pl.DataFrame]:
    """Deal frames out to runs of time that fit in memory, and sort each run.

    The frames are gone through twice: to choose the runs' bounds, and to deal. A bound's own
    second is a run by itself, which needs no sorting however many contacts share it.
    """
    bounds = _bounds(frames()) if height > SORTED_AT_ONCE else np.empty(0, np.int64)
    runs = [Spool(scratch) for _ in range(2 * len(bounds) + 1)]
    try:
        for frame in frames():
            seconds = frame["second"].to_numpy()
            run = np.searchsorted(bounds, seconds) + np.searchsorted(bounds, seconds, "right")
            parts = frame.with_columns(run=run).partition_by("run", as_dict=True, include_key=False)
            for (number,), part in parts.items():
                runs[number].append(part)
        for number, spool in enumerate(runs):
            if number % 2:
                yield from spool
            elif spool.height:
                yield pl.concat(spool).sort("second")
            spool.clear()
    finally:
        for spool in runs:
            spool.clear()


def _bounds(frames: Iterator[pl.DataFrame]) -> Ints:
    step = max(1, SORTED_AT_ONCE // 2**10)
    samples = np.sort(np.concatenate([np.sort(frame["second"])[::step] for frame in frames]))
    per_run = SORTED_AT_ONCE // step
    return np.unique(samples[per_run::per_run])
