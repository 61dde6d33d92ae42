"""Emits a shard's changes in transactions, and stores them only afterwards."""

import time
from collections.abc import Iterator

from streamproc.engine import messages
from streamproc.engine.pulse import pulse_message
from streamproc.engine.shard import Changes, OutputSpec
from streamproc.prefetch import with_last
from streamproc.service.kafka.wire import Batch
from streamproc.service.worker.runtime import Runtime
from streamproc.service.worker.shard_thread import ShardThread
from streamproc.service.worker.take_over import OwnedShard


class Emitter:
    def __init__(
        self, runtime: Runtime, number: int, owned: OwnedShard, thread: ShardThread
    ) -> None:
        self._runtime = runtime
        self._number = number
        self._shard = owned.shard
        self._sender = owned.sender
        self._thread = thread
        self.lag = 0  # Frames that the shard has not read, for its pulse.
        self.pulsed_at = -float("inf")

    async def refit(self, sent: float) -> None:
        """Emit the ties that have contacts waiting. The oldest of those was ``sent`` then."""
        spec = self._runtime.deployment.output_spec
        await self._transact(self._shard.refit(spec), spec, sent)
        self._runtime.metrics.observe_freshness(time.time() - sent)

    async def sweep(self) -> None:
        """Emit the next slice of a sweep."""
        spec = self._runtime.deployment.output_spec
        await self._transact(self._shard.sweep(spec), spec, sent=None)

    async def pulse(self) -> None:
        """Say that the shard is alive. Being a transaction, this also finds out if it is fenced."""
        spec = self._runtime.deployment.output_spec
        pulse = self._pack_pulse(spec, refitted=0, sent=None)
        async with self._sender.transaction():
            await self._sender.send(pulse)

    async def _transact(
        self, slices: Iterator[Changes], spec: OutputSpec, sent: float | None
    ) -> None:
        parts = self._pack(slices, spec, sent)
        is_last = False
        async with self._sender.transaction():
            while not is_last:
                batches, is_last = await self._thread.run(parts.__next__)
                await self._sender.send(batches)
        await self._thread.run(self._shard.commit)

    def _pack(
        self, slices: Iterator[Changes], spec: OutputSpec, sent: float | None
    ) -> Iterator[tuple[list[Batch], bool]]:
        """The changes a slice at a time, and whether they are the last.

        The pulse and the checkpoint go with the last, so a small refit is one turn of the thread.
        """
        refitted = 0
        batches = []
        for changes, is_last in with_last(slices):
            refitted += len(changes.ties)
            batches = self._sender.pack(messages.tie_messages(changes, spec.basis), self._number)
            if not is_last:
                yield batches, False
        checkpoint = messages.one(
            "checkpoints", str(self._number), self._shard.staged.without_ids()
        )
        batches += self._pack_pulse(spec, refitted, sent)
        yield batches + self._sender.pack([checkpoint], self._number), True

    def _pack_pulse(self, spec: OutputSpec, refitted: int, sent: float | None) -> list[Batch]:
        shard = self._shard
        metrics = self._runtime.metrics
        metrics.refits.inc(refitted)
        metrics.contacts.inc(shard.activity.total())
        metrics.lag.labels(self._number).set(self.lag)
        metrics.dirty.labels(self._number).set(shard.dirty())
        metrics.ties.labels(self._number).set(shard.staged.ties)
        self.pulsed_at = time.monotonic()
        pulse = pulse_message(
            self._number,
            shard,
            spec.basis,
            self._runtime.seen,
            refitted=refitted,
            lag=self.lag,
            freshness=None if sent is None else time.time() - sent,
            most_bytes=self._sender.most_bytes,
        )
        return self._sender.pack([pulse])
