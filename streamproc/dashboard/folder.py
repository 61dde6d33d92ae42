"""A result folder as a source: its ties are read as the messages that they would have been."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from streamproc.basis import Basis
from streamproc.batch.folder import check_whole
from streamproc.dashboard.mirror import TopicMirror
from streamproc.engine.messages import Messages, basis_messages, tie_messages
from streamproc.engine.shard import Changes
from streamproc.errors import StreamprocError

ROWS_AT_A_TIME = 2000
_ADVICE = "Give a folder that analyze, replay or export wrote with --out."
# The columns of people.parquet that cannot be computed from the ties.
_MORE_ABOUT_PEOPLE = "clustering", "subscriber", "set_aside"


class Folder:
    """A source that reads a result once.

    Parameters
    ----------
    path
        A folder that ``analyze``, ``replay`` or ``export`` wrote, in any release.
    """

    def __init__(self, path: Path) -> None:
        check_whole(path)
        for name in "ties.parquet", "details.parquet", "basis.json":
            if not (path / name).is_file():
                raise StreamprocError(f"There is no {name} in {path}. {_ADVICE}")
        self._path = path
        self._basis = Basis.load(path / "basis.json")

    async def __call__(self, mirror: TopicMirror) -> None:
        mirror.set_state("catching_up", "Reading the folder.")
        if (history := self._path / "history" / "ties.parquet").is_file():
            mirror.history = pl.scan_parquet(history, glob=False)
        messages = self._messages()
        try:
            mirror.more_about_people = await asyncio.to_thread(self._more_about_people)
            while batch := await asyncio.to_thread(next, messages, None):
                await mirror.receive(*batch)
        except (pa.ArrowException, pl.exceptions.PolarsError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise StreamprocError(f"Cannot read {self._path}: {cause}. {_ADVICE}") from None
        mirror.set_state("finished")

    def _more_about_people(self) -> pl.DataFrame | None:
        if not (path := self._path / "people.parquet").is_file():
            return None
        wanted = pl.selectors.by_name("id", *_MORE_ABOUT_PEOPLE, require_all=False)
        return pl.scan_parquet(path, glob=False).select(wanted).collect()

    def _messages(self) -> Iterator[Messages]:
        yield from basis_messages(self._basis)
        if (report := self._path / "report.json").is_file():
            yield Messages("reports", [b"current"], [report.read_bytes()])
        for ties, details in zip(self._slices("ties"), self._slices("details"), strict=True):
            if not ties["a", "b"].equals(details["a", "b"]):
                raise ValueError("ties.parquet and details.parquet hold different ties")
            changes = Changes(ties.hstack(details.drop("a", "b")), gone=pl.Series(dtype=pl.String))
            yield from tie_messages(changes, self._basis)

    def _slices(self, name: str) -> Iterator[pl.DataFrame]:
        with pq.ParquetFile(self._path / f"{name}.parquet", pre_buffer=False) as file:
            yield from map(pl.DataFrame, file.iter_batches(ROWS_AT_A_TIME, use_threads=False))
