"""Intake and shards in one process, with no broker."""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from streamproc.basis import Basis
from streamproc.engine import messages
from streamproc.engine.accounting import EventCounts, add_counts
from streamproc.engine.frames import ContactBatch
from streamproc.engine.intake import Intake
from streamproc.engine.messages import Sink
from streamproc.engine.pulse import DeploymentState, pulse_message
from streamproc.engine.shard import Changes, OutputSpec, Shard
from streamproc.engine.store import allow_open_files, stored_ties
from streamproc.errors import StreamprocError
from streamproc.settings import Model
from streamproc.ties.gather import keyed
from streamproc.ties.stored import Ties
from streamproc.ties.window import result_date


class Engine:
    """Applies batches of contacts, and hands the changes to a sink before it stores them.

    After a crash, open the same folder and send the last batch again: nothing is lost, though the
    sink may see a change twice.

    Parameters
    ----------
    model
        The settings to measure ties with.
    basis
        The basis to fit them against. It may be replaced between steps.
    state
        A folder in which ties are kept from one run to the next. Default: a temporary one.
    shards
        How many shards to divide the ties among.
    sink
        Gets the messages that Kafka would.
    until
        A Unix second at which the window ends. Default: it follows the clock.
    """

    def __init__(
        self,
        model: Model,
        basis: Basis,
        *,
        state: Path | None = None,
        shards: int = 1,
        sink: Sink | None = None,
        until: float = math.inf,
    ) -> None:
        self.model = model
        self.basis = basis
        self.events = add_counts([])  # Since the engine was opened.
        self.shards: list[Shard] = []
        self._sink = sink
        self._until = until
        self._intake = Intake(shards)
        self._announced_basis = ""
        self._durable = state is not None
        allow_open_files(shards)
        with ExitStack() as stack:
            folder = state or Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="streamproc-"))
            )
            origin = f"embedded/{shards}"
            for number in range(shards):
                shard = Shard(folder / f"shard-{number}", model, origin, self._durable, until)
                stack.callback(shard.store.close)
                if shard.committed.origin != origin:
                    raise StreamprocError(
                        f"The state in {folder} is a worker's, or has another number of --shards. "
                        "Use another folder."
                    )
                self.shards.append(shard)
            self.close = stack.pop_all().close

    @property
    def date(self) -> int:
        """The Unix second that the ties are as of."""
        return result_date(self.shards[0].clock, self._until)

    def window_start_after(self, contacts: pl.DataFrame) -> int:
        """Where the window will start once these contacts have been applied."""
        shard = self.shards[0]
        return shard.window_start(shard.clock.seeing(contacts["second"].to_numpy()))

    def step(self, contacts: pl.DataFrame | None, events: EventCounts) -> Iterator[Changes]:
        """Apply contacts and the current basis, and yield all that changes.

        ``events`` says what became of the events that the contacts came from.
        """
        self.events = add_counts([self.events, events])
        if self._sink and self._announced_basis != self.basis.version:
            for message in messages.basis_messages(self.basis):
                self._sink(*message)
            self._announced_basis = self.basis.version
        batches = {} if contacts is None else self._intake.route(keyed(contacts), time.time())
        spec = OutputSpec(self.basis)
        for number, shard in enumerate(self.shards):
            if unfinished := shard.store.held():
                yield from self._refit(number, ContactBatch.decode(unfinished), spec)
            if number in batches:
                if self._durable:
                    shard.store.hold(batches[number].encode())
                yield from self._refit(number, batches[number], spec)
            elif contacts is not None:  # No event gave it a contact, and the pulse says why.
                self._pulse(number, refitted=0, freshness=None)
            while not shard.is_settled(spec):
                yield from self._publish(shard.sweep(spec))
                shard.commit()

    def run(self, contacts: pl.DataFrame | None = None) -> None:
        """A `step` whose changes only the sink sees. Each contact counts as one event."""
        events = add_counts([])
        if contacts is not None:
            events["late"] = int((contacts["second"] < self.window_start_after(contacts)).sum())
            events["used"] = len(contacts) - events["late"]
        for _ in self.step(contacts, events):
            pass

    def ties(self) -> Iterator[Ties]:
        """All that is stored, in key order."""
        return stored_ties([shard.store for shard in self.shards])

    def _refit(self, number: int, batch: ContactBatch, spec: OutputSpec) -> Iterator[Changes]:
        shard = self.shards[number]
        shard.add(batch)
        refitted = 0
        for changes in self._publish(shard.refit(spec)):
            refitted += len(changes.ties)
            yield changes
        self._pulse(number, refitted, freshness=time.time() - batch.sent)
        shard.commit()

    def _pulse(self, number: int, refitted: int, freshness: float | None) -> None:
        if self._sink:
            pulse = pulse_message(
                number,
                self.shards[number],
                self.basis,
                DeploymentState(len(self.shards), self.events, events_lag=0),
                refitted=refitted,
                lag=0,
                freshness=freshness,
            )
            self._sink(*pulse)

    def _publish(self, slices: Iterator[Changes]) -> Iterator[Changes]:
        for changes in slices:
            if self._sink:
                for message in messages.tie_messages(changes, self.basis):
                    self._sink(*message)
            yield changes
