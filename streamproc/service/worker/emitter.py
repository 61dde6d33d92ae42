"""Emits a shard's changes in transactions, and stores them only afterwards."""

import time
from collections.abc import Iterator

from streamproc.engine import messages
from streamproc.engine.pulse import pulse_message
from streamproc.engine.shard import Changes, OutputSpec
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
        pulse = await self._thread.run(self._pack_pulse, spec, 0, None)
        async with self._sender.transaction():
            await self._sender.send(pulse)

    async def _transact(
        self, slices: Iterator[Changes], spec: OutputSpec, sent: float | None
    ) -> None:
        parts = self._pack(slices, spec, sent)
        async with self._sender.transaction():
            while (part := await self._thread.run(next, parts, None)) is not None:
                await self._sender.send(part)
        await self._thread.run(self._shard.commit)

    def _pack(
        self, slices: Iterator[Changes], spec: OutputSpec, sent: float | None
    ) -> Iterator[list[Batch]]:
        """The changes a slice at a time, and then the pulse and the checkpoint."""
        refitted = 0
        for changes in slices:
            refitted += len(changes.ties)
            yield self._sender.pack(messages.tie_messages(changes, spec.basis), self._number)
        checkpoint = messages.one(
            "checkpoints", str(self._number), self._shard.staged.without_ids()
        )
        yield self._pack_pulse(spec, refitted, sent) + self._sender.pack([checkpoint], self._number)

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
