"""Intake and shards in one process, with no broker."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from streamproc.basis import Basis
from streamproc.engine import messages
from streamproc.engine.erasures import Erasures
from streamproc.engine.frames import ContactBatch
from streamproc.engine.intake import Intake
from streamproc.engine.messages import Sink
from streamproc.engine.pulse import pulse_message
from streamproc.engine.shard import Changes, Shard
from streamproc.errors import StreamprocError
from streamproc.settings import Model
from streamproc.ties.gather import keyed
from streamproc.ties.measure import Ties

_NOBODY = Erasures()


class Engine:
    """Changes reach the sink before they are stored. After a crash, open the same folder and send
    the last batch again: nothing is lost, though the sink may see a change twice."""

    def __init__(
        self,
        model: Model,
        basis: Basis,
        *,
        state: Path | None = None,
        shards: int = 1,
        sink: Sink | None = None,
        now: Callable[[], float] = time.time,
    ) -> None:
        self.model, self.basis, self._sink, self._now = model, basis, sink, now
        self._intake, self._announced = Intake(shards), ""
        self._durable = state is not None
        with ExitStack() as stack:
            folder = state or Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="streamproc-"))
            )
            self.shards, origin = [], f"embedded/{shards}"
            for number in range(shards):
                shard = Shard(folder / f"shard-{number}", model, origin, self._durable)
                stack.callback(shard.store.close)
                if shard.committed.origin != origin:
                    raise StreamprocError(
                        f"The state in {folder} is a worker's, or has another number of --shards. "
                        "Use another folder."
                    )
                self.shards.append(shard)
            self.close = stack.pop_all().close

    def step(self, contacts: pl.DataFrame | None = None) -> Iterator[Changes]:
        """Apply these contacts and the current basis, and yield all that changes."""
        if self._sink and self._announced != self.basis.version:
            for message in messages.basis_messages(self.basis):
                self._sink(*message)
            self._announced = self.basis.version
        frames = {} if contacts is None else self._intake.route(keyed(contacts), self._now())
        for number, shard in enumerate(self.shards):
            if unfinished := shard.store.held():
                yield from self._refit(number, ContactBatch.decode(unfinished))
            if number in frames:
                if self._durable:
                    shard.store.hold(frames[number].encode())
                yield from self._refit(number, frames[number])
            while not shard.is_settled(self.basis, _NOBODY):
                yield from self._publish(shard.sweep(self.basis, _NOBODY))
                shard.commit()

    def run(self, contacts: pl.DataFrame | None = None) -> None:
        """A `step` whose changes only the sink sees."""
        for _ in self.step(contacts):
            pass

    def ties(self) -> Iterator[Ties]:
        return (ties for shard in self.shards for ties in shard.ties())

    def _refit(self, number: int, frame: ContactBatch) -> Iterator[Changes]:
        shard, refitted = self.shards[number], 0
        shard.add(frame)
        for changes in self._publish(shard.refit(self.basis, _NOBODY)):
            refitted += len(changes.ties)
            yield changes
        if self._sink:
            now = self._now()
            self._sink(
                *pulse_message(
                    number,
                    shard,
                    self.basis,
                    now,
                    refitted=refitted,
                    lag=0,
                    freshness=now - frame.sent,
                )
            )
        shard.commit()

    def _publish(self, slices: Iterator[Changes]) -> Iterator[Changes]:
        for changes in slices:
            if self._sink:
                for message in messages.tie_messages(changes, self.basis):
                    self._sink(*message)
            yield changes
