"""The stream processor as an object in the caller's own program."""

import math
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from streamproc.basis import BUILT_IN, Basis
from streamproc.embedded import notes
from streamproc.embedded.engine import Engine
from streamproc.engine.accounting import EventCounts, Outcomes, add_counts
from streamproc.engine.messages import Sink
from streamproc.errors import StreamprocError
from streamproc.reading import EventReader, Reject, time_range
from streamproc.settings import Input, Model, split_keywords
from streamproc.ties.gather import pairs
from streamproc.ties.table import DETAILS, at_date, describe, no_ties


@dataclass(frozen=True)
class Update:
    """What one call changed.

    Attributes
    ----------
    ties
        New and changed ties, with the columns of ``ties.parquet``.
    removed
        ``a`` and ``b`` of the ties that have left the window.
    rejects
        The index and reason of each event that could not be used.
    events
        How many of the call's events were ``used``, ``filtered``, ``late`` (older than the
        window), and ``rejected`` for each reason.
    """

    ties: pl.DataFrame
    removed: pl.DataFrame
    rejects: list[Reject]
    events: EventCounts


class Processor:
    """Takes batches of events and returns the ties that changed, with no broker.

    Threads may share one. Their calls take turns.

    Parameters
    ----------
    basis
        A `Basis`, or the path of a ``basis.json``. Default: the one that ``state`` was last used
        with, or else the built-in one.
    state
        A folder in which ties are kept from one run to the next.
    sink
        A function of ``(topic, keys, values)``. It gets the messages that Kafka would, before
        they are stored.
    **settings
        The flags of the Model and Input groups, with underscores.

    Examples
    --------
    >>> event = {"source": "bo", "target": "ann", "time": "2024-01-13T12:00Z"}
    >>> with Processor(timezone="Europe/Helsinki", window="26w") as processor:
    ...     update = processor.process([event])
    >>> update.ties.select("a", "b", "contacts", "share_weekend_daytime").rows()
    [('ann', 'bo', 1, 1.0)]
    """

    def __init__(
        self,
        *,
        basis: Basis | str | Path | None = None,
        state: str | Path | None = None,
        sink: Sink | None = None,
        **settings: Any,
    ) -> None:
        model, options = split_keywords(settings, Model, Input)
        self._reader = EventReader(options, model.timezone)
        self._lock = threading.RLock()
        given = None if basis is None else _as_basis(basis)
        until = time_range(options, model.timezone).until
        folder = None if state is None else Path(state)
        engine = Engine(model, given or BUILT_IN, state=folder, sink=sink, until=until)
        self._engine: Engine | None = engine
        with self._closing_on_error():
            window_end = int(until) if model.weeks and until != math.inf else None
            notes.check_input(engine.shards[0], options, window_end)
            if given is None:
                engine.basis = notes.stored_basis(engine.shards[0])
            else:
                notes.store_basis(engine.shards[0], given)

    def process(self, events: Any) -> Update:
        """Apply events. Their order and repeats do not matter.

        Parameters
        ----------
        events
            A dict, an iterable of dicts, or a Polars or pandas frame.
        """
        with self._lock:
            records = [events] if isinstance(events, Mapping) else events
            read = self._reader.read_records(records, time.time())
            outcomes = Outcomes(read, self._open().window_start_after(read.contacts))
            return self._step(read.contacts, read.rejects, outcomes.count())

    def use_basis(self, basis: Basis | str | Path) -> Update:
        """Refit every tie against another basis.

        Parameters
        ----------
        basis
            A `Basis`, or the path of a ``basis.json``.
        """
        basis = _as_basis(basis)
        with self._lock:
            engine = self._open()
            notes.store_basis(engine.shards[0], basis)
            engine.basis = basis
            return self._step(None, [], add_counts([]))

    def ties(self) -> pl.DataFrame:
        """Every tie in the window."""
        with self._lock:
            engine = self._open()
            return self._table(describe(ties, engine.model, engine.basis) for ties in engine.ties())

    def close(self) -> None:
        with self._lock:
            if self._engine is not None:
                engine = self._engine
                self._engine = None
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

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        """After an error, what is in memory may be ahead of the store."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _step(
        self, contacts: pl.DataFrame | None, rejects: list[Reject], events: EventCounts
    ) -> Update:
        with self._closing_on_error():
            changes = list(self._open().step(contacts, events))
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
        return Update(ties, removed, rejects, events)

    def _table(self, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
        engine = self._open()
        tables = list(parts) or [describe(no_ties(engine.model), engine.model, engine.basis)]
        table = at_date(pl.concat(tables), engine.date)
        for name in DETAILS:
            table.drop_in_place(name)
        return table


def _as_basis(basis: Basis | str | Path) -> Basis:
    return basis if isinstance(basis, Basis) else Basis.load(basis)
