"""The stream processor as an object in the caller's own program."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from streamproc.basis import BUILT_IN, Basis
from streamproc.embedded.engine import Engine
from streamproc.engine.messages import Sink
from streamproc.errors import StreamprocError
from streamproc.reading import EventReader, Reject
from streamproc.settings import Input, Model, split_keywords
from streamproc.ties.gather import pairs
from streamproc.ties.table import DETAILS, describe, no_ties


@dataclass(frozen=True)
class Update:
    """What one call changed."""

    ties: pl.DataFrame  # New and changed ties, with the columns of ties.parquet.
    removed: pl.DataFrame  # `a` and `b` of ties that have left the window.
    rejects: list[Reject]  # The index and reason of each event that could not be used.


class Processor:
    """Takes batches of events and returns the ties that changed, with no broker.

    The keywords are the flags of the Model and Input groups. With ``state``, ties are kept in that
    folder from one run to the next. ``sink(topic, keys, values)`` gets the messages that Kafka
    would, before they are stored.

    >>> event = {"source": "bo", "target": "ann", "time": "2024-01-13T12:00Z"}
    >>> with Processor(timezone="Europe/Helsinki", window="26w") as processor:
    ...     update = processor.process([event])
    >>> update.ties.select("a", "b", "contacts", "share_weekend_daytime").rows()
    [('ann', 'bo', 1, 1.0)]
    """

    def __init__(
        self,
        *,
        basis: Basis | str | Path = BUILT_IN,
        state: str | Path | None = None,
        sink: Sink | None = None,
        **settings: Any,
    ) -> None:
        model, options = split_keywords(settings, Model, Input)
        self._reader = EventReader(options, model.timezone)
        folder = None if state is None else Path(state)
        self._engine: Engine | None = Engine(model, _as_basis(basis), state=folder, sink=sink)

    def process(self, events: Any) -> Update:
        """Apply events: a dict, several, or a Polars or pandas frame. Order and repeats do not
        matter."""
        read = self._reader.read_records(
            [events] if isinstance(events, Mapping) else events, time.time()
        )
        return self._step(read.contacts, read.rejects)

    def use_basis(self, basis: Basis | str | Path) -> Update:
        """Refit every tie against another basis."""
        self._open().basis = _as_basis(basis)
        return self._step(None, [])

    def ties(self) -> pl.DataFrame:
        """Every tie in the window."""
        engine = self._open()
        return self._table(describe(ties, engine.model, engine.basis) for ties in engine.ties())

    def close(self) -> None:
        if self._engine is not None:
            engine, self._engine = self._engine, None
            engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _open(self) -> Engine:
        if self._engine is None:
            raise StreamprocError(
                "This Processor is closed. Make a new one; a state folder carries on."
            )
        return self._engine

    def _step(self, contacts: pl.DataFrame | None, rejects: list[Reject]) -> Update:
        try:
            changes = list(self._open().step(contacts))
        except BaseException:  # What is in memory may now be ahead of the store.
            self.close()
            raise
        ties = self._table(change.ties for change in changes)
        removed = pairs(
            pl.concat([pl.Series("key", [], pl.String), *(change.gone for change in changes)])
        )
        if len(changes) > 1:  # A tie may have been refitted and then swept.
            ties = (
                ties.unique(["a", "b"], keep="last")
                .join(removed, on=["a", "b"], how="anti")
                .sort("a", "b")
            )
        return Update(ties, removed, rejects)

    def _table(self, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
        engine = self._open()
        tables = list(parts) or [describe(no_ties(engine.model), engine.model, engine.basis)]
        return pl.concat(tables).drop(DETAILS)


def _as_basis(basis: Basis | str | Path) -> Basis:
    return basis if isinstance(basis, Basis) else Basis.load(basis)
