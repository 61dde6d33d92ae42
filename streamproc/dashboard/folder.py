"""A result folder as a source: its ties are read as the messages that they would have been."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from streamproc.basis import Basis
from streamproc.dashboard.mirror import TopicMirror
from streamproc.engine.messages import Messages, basis_messages, tie_messages
from streamproc.engine.shard import Changes
from streamproc.errors import StreamprocError
from streamproc.ties.table import DETAILS

ROWS = 2000
_ADVICE = "Give a folder that analyze, replay or export wrote with --out."


class Folder:
    def __init__(self, path: Path) -> None:
        for name in "ties.parquet", "details.parquet", "basis.json":
            if not (path / name).is_file():
                raise StreamprocError(f"There is no {name} in {path}. {_ADVICE}")
        self._path, self._basis = path, Basis.load(path / "basis.json")

    async def __call__(self, mirror: TopicMirror) -> None:
        mirror.set_state("catching_up", "Reading the folder.")
        messages = self._messages()
        try:
            while batch := await asyncio.to_thread(next, messages, None):
                await mirror.receive(*batch)
        except (pa.ArrowException, pl.exceptions.PolarsError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise StreamprocError(f"Cannot read {self._path}: {cause}. {_ADVICE}") from None
        mirror.set_state("finished")

    def _messages(self) -> Iterator[Messages]:
        yield from basis_messages(self._basis)
        if (report := self._path / "report.json").is_file():
            yield Messages("reports", [b"current"], [report.read_bytes()])
        for ties, details in zip(self._rows("ties"), self._rows("details"), strict=True):
            if not ties["a", "b"].equals(details["a", "b"]):
                raise ValueError("ties.parquet and details.parquet hold different ties")
            changes = Changes(ties.hstack(details[DETAILS]), gone=pl.Series(dtype=pl.String))
            yield from tie_messages(changes, self._basis)

    def _rows(self, name: str) -> Iterator[pl.DataFrame]:
        with pq.ParquetFile(self._path / f"{name}.parquet", pre_buffer=False) as file:
            yield from map(pl.DataFrame, file.iter_batches(ROWS, use_threads=False))
