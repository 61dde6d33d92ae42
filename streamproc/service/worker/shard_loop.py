"""One shard on Kafka: take it over, catch up, then refit and sweep in transactions."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from aiokafka import ConsumerRecord, TopicPartition

from streamproc.basis import Basis
from streamproc.engine import messages
from streamproc.engine.checkpoint import Checkpoint
from streamproc.engine.frames import ContactBatch
from streamproc.engine.pulse import DeploymentState, pulse_message
from streamproc.engine.shard import Changes, OutputSpec, Shard
from streamproc.engine.store import Store, StoreError
from streamproc.errors import StreamprocError
from streamproc.service.kafka import clients, wire
from streamproc.service.kafka.wire import Batch, Sender
from streamproc.service.worker.runtime import Runtime, log
from streamproc.service.worker.trim import trim

T = TypeVar("T")

LONGEST_WAIT = 30.0  # Seconds for which a backlog may put a refit off.
PULSE_INTERVAL = 5.0
TRANSACTION_TIMEOUT = 300


def store_path(state: Path, number: int) -> Path:
    return state / f"shard-{number}"


class ShardLoop:
    """Lives until its first error. A new one then finds out afresh where the shard stands."""

    _shard: Shard
    _sender: Sender

    def __init__(
        self,
        runtime: Runtime,
        number: int,
        confirm: Callable[[TopicPartition, int], Awaitable[None]],
    ) -> None:
        self._runtime, self._deployment, self._number = runtime, runtime.deployment, number
        self._confirm, self._path = confirm, store_path(runtime.state, number)
        self._partition = self._deployment.partitions("contacts")[number]
        self._thread = ThreadPoolExecutor(1, f"shard-{number}")  # All work on the store, in order.
        self._refitted = self._pulsed = self._waiting_since = 0.0
        self._sent: float | None = None  # When the oldest waiting event was sent.
        self._lag = 0
        self.serving = False

    async def run(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                stack.push_async_callback(self._close)
                await self._take_over(stack)
                self.serving = True
                await self._serve(stack)
        except StoreError as error:
            if error.damaged:
                await asyncio.to_thread(self._discard, "it is damaged")
            raise
        finally:
            self.serving = False
            self._runtime.metrics.drop_shard(self._number)

    async def _take_over(self, stack: AsyncExitStack) -> None:
        deployment, cluster = self._deployment, self._deployment.cluster
        await self._in_thread(self._open)
        async with asyncio.timeout(TRANSACTION_TIMEOUT):
            # 1. Fence the last owner, which also aborts what it had not committed.
            producer = await stack.enter_async_context(
                clients.producer(
                    cluster,
                    transactional_id=deployment.group(f"shard-{self._number}"),
                    transaction_timeout_ms=TRANSACTION_TIMEOUT * 1000,
                )
            )
            self._sender = Sender(cluster, producer)
            # 2. Make sure that we are not the one who should have been fenced.
            await self._confirm(self._partition, self._shard.offset)
            # 3. Only now can the checkpoint no longer move.
            checkpoint = (await deployment.checkpoints(self._number)).get(self._number)
            await deployment.control.refresh()
            first, _ = await wire.span(cluster, self._partition)
        await self._recover(checkpoint, first)

    async def _recover(self, checkpoint: Checkpoint | None, first: int) -> None:
        """Bring the store level with the checkpoint. ``first`` is the oldest frame there is."""
        if checkpoint is not None and checkpoint.offset < first:
            raise StreamprocError(
                f"Frames that shard {self._number} never read were deleted from "
                f"{self._partition.topic}. Start under another --prefix, and replay the history."
            )
        if reason := self._unusable(checkpoint, first):
            await self._in_thread(self._shard.store.close)
            await self._in_thread(self._discard, reason)
            await self._in_thread(self._open)
        shard, forgotten = self._shard, self._deployment.control.erasures
        stored, shard.offset = shard.committed, max(shard.offset, first)
        if checkpoint is not None and checkpoint.commits != stored.commits:
            missed = {self._partition: (shard.offset, checkpoint.offset)}
            async for records in wire.read(self._deployment.cluster, missed):
                await self._in_thread(self._add, records)
                if shard.waiting >= self._runtime.most_waiting:
                    async with self._runtime.refitting:
                        await self._in_thread(shard.catch_up, checkpoint, forgotten)
            shard.offset, self._sent = checkpoint.offset, None
            await self._in_thread(shard.catch_up, checkpoint, forgotten)
        log.info(
            "Shard %d has %d ties: offset %d came from the store, and %d from Kafka.",
            *(self._number, shard.committed.ties, stored.offset, shard.offset - stored.offset),
        )

    def _unusable(self, checkpoint: Checkpoint | None, first_offset: int) -> str | None:
        """Why the store cannot be carried on from, if so."""
        stored = self._shard.committed
        if stored.origin != self._deployment.origin:
            return "it belongs to another deployment"
        if stored.offset > (checkpoint.offset if checkpoint else 0):
            return "it is ahead of the checkpoint"
        if 0 < stored.offset < first_offset:
            return "the frames that it lacks have been trimmed"
        return None

    async def _serve(self, stack: AsyncExitStack) -> None:
        runtime, shard, control = self._runtime, self._shard, self._deployment.control
        consumer = await stack.enter_async_context(clients.consumer(self._deployment.cluster))
        consumer.assign([self._partition])
        consumer.seek(self._partition, shard.offset)
        trimming = asyncio.create_task(
            runtime.keep_running("trim", lambda: trim(self._deployment, self._partition, shard))
        )
        stack.callback(trimming.cancel)
        while True:
            settled = shard.is_settled(OutputSpec(self._deployment.basis, control.erasures))
            fetched = await consumer.getmany(timeout_ms=self._patience(settled), max_records=2000)
            records = fetched.get(self._partition, [])
            if records:
                await self._in_thread(self._add, records)
            self._lag = max(0, (consumer.highwater(self._partition) or 0) - shard.offset)
            behind = runtime.backlog or (
                self._lag > 0 and sum(r.serialized_value_size for r in records) > 500_000
            )
            if trimming.done():
                trimming.result()
            if self._refit_is_due(behind):
                async with runtime.refitting:
                    await self._transact(shard.refit, refit=True)
                behind = False
            if not (settled or behind or runtime.sweeping.locked()):
                async with runtime.sweeping:  # One shard at a time, so that refits come first.
                    await self._transact(shard.sweep, refit=False)
            elif time.monotonic() - self._pulsed > PULSE_INTERVAL:
                await self._transact(None, refit=False)

    def _patience(self, settled: bool) -> int:
        """How many milliseconds to wait for frames."""
        until_refit = self._refitted + self._runtime.refit_interval - time.monotonic()
        if not settled:
            return 20 if self._runtime.sweeping.locked() or self._runtime.backlog else 0
        return int(1000 * min(until_refit, 0.25)) + 1 if until_refit > 0 else 250

    def _refit_is_due(self, behind: bool) -> bool:
        shard, now = self._shard, time.monotonic()
        if shard.offset == shard.committed.offset:
            return False
        if shard.waiting >= self._runtime.most_waiting:
            return True
        if behind and now - self._waiting_since < LONGEST_WAIT:
            return False
        return now - self._refitted >= self._runtime.refit_interval

    async def _transact(self, work: Callable[..., Iterator[Changes]] | None, refit: bool) -> None:
        """Emit what the work changes, with a checkpoint and a pulse, and only then store it."""
        shard, sender, basis = self._shard, self._sender, self._deployment.basis
        changes = work(OutputSpec(basis, self._deployment.control.erasures)) if work else iter(())
        if refit:
            self._refitted = time.monotonic()
        batches = self._pack(
            changes, basis, checkpoint=work is not None, sent=self._sent if refit else None
        )
        async with asyncio.timeout(TRANSACTION_TIMEOUT), sender.transaction():
            while (part := await self._in_thread(next, batches, None)) is not None:
                await sender.send(part)
        if work:
            await self._in_thread(shard.commit)
        if refit and self._sent is not None:
            self._runtime.metrics.observe_freshness(time.time() - self._sent)
            self._sent = None

    def _pack(
        self, slices: Iterator[Changes], basis: Basis, checkpoint: bool, sent: float | None
    ) -> Iterator[list[Batch]]:
        shard, number, metrics, refitted = self._shard, self._number, self._runtime.metrics, 0
        for changes in slices:
            refitted += len(changes.ties)
            yield self._sender.pack(messages.tie_messages(changes, basis), number)
        metrics.refits.inc(refitted)
        metrics.contacts.inc(shard.activity.total())
        for gauge, value in (
            (metrics.lag, self._lag),
            (metrics.dirty, shard.dirty()),
            (metrics.ties, shard.staged.ties),
        ):
            gauge.labels(number).set(value)
        now, self._pulsed = time.time(), time.monotonic()
        freshness = None if sent is None else now - sent
        pulse = pulse_message(
            number,
            shard,
            basis,
            DeploymentState(self._deployment.shards),
            refitted=refitted,
            lag=self._lag,
            freshness=freshness,
        )
        mark = (
            [messages.one("checkpoints", str(number), shard.staged.without_ids())]
            if checkpoint
            else []
        )
        yield self._sender.pack([pulse]) + self._sender.pack(mark, number)

    def _add(self, records: list[ConsumerRecord]) -> None:
        if self._sent is None:
            self._waiting_since = time.monotonic()
        for record in records:
            frame = ContactBatch.decode(record.value)
            self._shard.add(frame)
            self._shard.offset = record.offset + 1
            self._sent = min(frame.sent, self._sent or frame.sent)

    def _open(self) -> None:
        self._shard = Shard(self._path, self._deployment.model, self._deployment.origin)

    def _discard(self, reason: str) -> None:
        log.warning("Rebuilding the store of shard %d from Kafka: %s.", self._number, reason)
        self._runtime.metrics.rebuilds.inc()
        Store.destroy(self._path)

    async def _close(self) -> None:
        def close() -> None:
            with suppress(AttributeError):  # It may never have opened.
                self._shard.store.close()

        await asyncio.shield(self._in_thread(close))
        self._thread.shutdown(wait=False)

    def _in_thread(self, function: Callable[..., T], *arguments: Any) -> Awaitable[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
