"""A workspace whose tasks run on threads of this process."""

import shutil
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, Self, TypeVar

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.workspace.tables import Part, PartedTable

S = TypeVar("S")
T = TypeVar("T")

MEMORY_BYTES = 2**29  # Tables go to files once they would take more.
_SPARE_DISK_BYTES = 2**30  # Left for others, such as the worker whose nightly job this is.
_MOST_THREADS = 8  # Each task needs memory of its own, and its kernels use the other cores.


class Workspace:
    """A budget of memory, a private folder for what exceeds it, and a way to run tasks.

    A task reads parts and saves new ones. It changes nothing that exists, so it can be run again.

    Parameters
    ----------
    scratch
        Where the folder is made, once it is needed. Default: the system's place for such files.
    """

    runs_here = True  # Whether tasks share this process's memory.

    def __init__(self, scratch: Path | None = None) -> None:
        if scratch is not None and not scratch.is_dir():
            raise StreamprocError(f"--scratch {scratch} is not a folder. Make it, or name another.")
        self._scratch = scratch
        self._free_bytes = MEMORY_BYTES
        self._lock = threading.Lock()
        self._folder: Path | None = None
        self._owned: tempfile.TemporaryDirectory[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove the folder."""
        if self._owned:
            self._owned.cleanup()

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process it is the same folder, with no budget of memory."""
        return _in_folder, (self._folder,)

    def map(
        self,
        task: Callable[[S], T],
        items: Sequence[S],
        on_done: Callable[[S], None] = lambda _: None,
        *,
        uses_all_cores: bool = False,
    ) -> list[T]:
        """Call ``task(item)`` for each item, and return the results in order.

        Parameters
        ----------
        task, items
            On a cluster they are pickled, and so are the results.
        on_done
            Is called here with each item that is done.
        uses_all_cores
            One task keeps a machine busy, so a second beside it would only take memory.
        """
        threads = 1 if uses_all_cores else min(pl.thread_pool_size(), _MOST_THREADS, len(items))
        results = []
        pool = ThreadPoolExecutor(max(threads, 1), "task")
        try:
            outcomes = pool.map(task, items) if threads > 1 else map(task, items)
            for item, result in zip(items, outcomes, strict=True):
                results.append(result)
                on_done(item)
        finally:  # Wait, so that no task writes to a folder that is being removed.
            pool.shutdown(cancel_futures=True)
        return results

    def save(self, table: pl.DataFrame) -> Part:
        """Keep a table, in memory while the budget lasts."""
        if (charged := self._charge(table)) is not None:
            return Part(table.height, table, charged_bytes=charged)
        with self.new_file() as path, path.open("wb") as file:
            _write(table, file)
        return Part(table.height, path=path)

    def save_together(self, tables: Sequence[pl.DataFrame]) -> list[Part]:
        """Keep many small tables in one file. They can only be discarded together."""
        parts = []
        with self.new_file() as path, path.open("wb") as file:
            for table in tables:
                start = file.tell()
                _write(table, data := BytesIO())
                file.write(data.getbuffer())
                parts.append(Part(table.height, path=path, span=(start, file.tell())))
        return parts

    def discard(self, table: PartedTable) -> None:
        """Free the memory and the files of a table's parts, and empty it."""
        for path in {part.path for part in table.parts if part.path}:
            path.unlink(missing_ok=True)
        with self._lock:
            self._free_bytes += sum(part.charged_bytes for part in table.parts)
        table.parts.clear()

    @contextmanager
    def new_file(self) -> Iterator[Path]:
        """A path in the folder, to write to inside the block."""
        try:
            folder = self._make_folder()
            disk = shutil.disk_usage(folder)
            if disk.free < min(_SPARE_DISK_BYTES, disk.total // 20):
                raise OSError(f"the disk of {folder.parent} is nearly full")
            yield folder / uuid.uuid4().hex
        except OSError as error:
            raise StreamprocError(
                f"Cannot write a temporary file: {error}. "
                "Set --scratch or TMPDIR to a folder with more room."
            ) from None

    def _make_folder(self) -> Path:
        with self._lock:
            if self._folder is None:
                make = partial(tempfile.TemporaryDirectory, ignore_cleanup_errors=True)
                self._owned = make(prefix="streamproc-", dir=self._scratch)
                self._folder = Path(self._owned.name).absolute()
            return self._folder

    def _charge(self, table: pl.DataFrame) -> int | None:
        """Take a table's size from the budget, if there is room."""
        size = int(table.estimated_size()) + 32 * table.height  # The estimate omits string views.
        with self._lock:
            if size > self._free_bytes or not self.runs_here:
                # Later tables go to files too, since a small one can keep a large buffer alive.
                self._free_bytes = -MEMORY_BYTES
                return None
            self._free_bytes -= size
            return size


def _in_folder(folder: Path) -> Workspace:
    workspace = Workspace()
    workspace._folder = folder
    workspace._free_bytes = -1
    return workspace


def _write(table: pl.DataFrame, file: Any) -> None:
    table.write_ipc(file, compression="lz4", compat_level=pl.CompatLevel.oldest())
