"""One shard on Kafka: reads its frames, and decides when to refit, sweep or pulse."""

import asyncio
import time
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from aiokafka import ConsumerRecord

from streamproc.engine.frames import ContactBatch
from streamproc.engine.pulse import PULSE_INTERVAL
from streamproc.engine.store import Store, StoreError
from streamproc.service.kafka import clients
from streamproc.service.worker import take_over
from streamproc.service.worker.emitter import Emitter
from streamproc.service.worker.runtime import Runtime
from streamproc.service.worker.shard_thread import ShardThread
from streamproc.service.worker.trim import Trimmer
from streamproc.service.worker.watchdog import Watchdog

LONGEST_WAIT = 30.0  # Seconds for which a backlog may put a refit off.
_IDLE_WAIT = 1.0  # Seconds between looks at the basis and the erasures, while no frame comes.
_SMALL_FETCH = 20_000  # Bytes. Less is quicker to decode than to hand to the shard's thread.
# A refit may be early or late by this share of its interval, so that it follows a frame's arrival.
_LEEWAY = 0.1
_FULL_FETCH = 500_000  # Bytes. A fetch this large with frames behind it means a backlog.


async def run_shard(
    runtime: Runtime,
    number: int,
    confirm: take_over.ConfirmOwnership,
    serving: dict[int, "ShardLoop"],
    watchdog: Watchdog,
) -> None:
    """Take a shard over and serve it until the first error. Meanwhile it is in ``serving``."""
    thread = ShardThread(number, watchdog)
    try:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(thread.close)
            owned = await take_over.take_over(runtime, number, confirm, thread, watchdog, stack)
            consumer = await stack.enter_async_context(
                clients.consumer(
                    runtime.deployment.cluster, fetch_max_wait_ms=5000, **clients.QUIET
                )
            )
            trimmer = Trimmer(runtime, number, owned.shard)
            trimming = asyncio.create_task(
                runtime.keep_running("trim", trimmer.run, essential=False)
            )
            stack.callback(trimming.cancel)
            stack.callback(watchdog.failed, "is stopping")
            serving[number] = ShardLoop(runtime, number, owned, thread, watchdog)
            stack.callback(partial(serving.pop, number))
            await serving[number].serve(consumer, trimming)
    except StoreError as error:
        if error.damaged:
            take_over.note_rebuild(runtime, number, "it is damaged")
            await asyncio.to_thread(Store.destroy, take_over.store_path(runtime.state, number))
        raise
    finally:
        runtime.metrics.drop_shard(number)


class ShardLoop:
    def __init__(
        self,
        runtime: Runtime,
        number: int,
        owned: take_over.OwnedShard,
        thread: ShardThread,
        watchdog: Watchdog,
    ) -> None:
        self.shard = owned.shard
        self._runtime = runtime
        self._partition = runtime.deployment.partitions("contacts")[number]
        self._thread = thread
        self._watchdog = watchdog
        self._emitter = Emitter(runtime, number, owned, thread)
        self._end_at_take_over = owned.end
        self._refitted_at = -float("inf")
        self._waiting_since = 0.0
        self._sent: float | None = None  # When the oldest waiting event was sent.

    async def serve(self, consumer: Any, trimming: asyncio.Task[None]) -> None:
        runtime = self._runtime
        consumer.assign([self._partition])
        consumer.seek(self._partition, self.shard.offset)
        while True:
            self._watchdog.progress()
            settled = self.shard.is_settled(runtime.deployment.output_spec)
            offset = self.shard.offset
            behind = await self._read(consumer, settled) or runtime.backlog
            if trimming.done():
                trimming.result()
            if self._sent is not None and self._refit_is_due(behind, self.shard.offset > offset):
                await self._refit(self._sent)
                behind = False
            if not (settled or behind or runtime.sweeping.locked()):
                async with runtime.sweeping:  # One shard at a time, so that refits come first.
                    await self._emitter.sweep()
                self._watchdog.working()
            elif time.monotonic() - self._emitter.pulsed_at > PULSE_INTERVAL - _IDLE_WAIT:
                await self._emitter.pulse()
                # A shard that has frames to read must get a refit through to count as working.
                if self.shard.committed.offset >= self._end_at_take_over:
                    self._watchdog.working()

    async def _read(self, consumer: Any, settled: bool) -> bool:
        """Take the frames that have come, and tell whether many more are waiting."""
        fetched = await consumer.getmany(timeout_ms=self._wait_ms(settled), max_records=2000)
        records = fetched.get(self._partition, [])
        size = sum(record.serialized_value_size for record in records)
        if size > _SMALL_FETCH:
            await self._thread.run(self._add, records)
        else:
            self._add(records)
        lag = max(0, (consumer.highwater(self._partition) or 0) - self.shard.offset)
        self._emitter.lag = lag
        return lag > 0 and size > _FULL_FETCH

    def _wait_ms(self, settled: bool) -> int:
        """How long to wait for frames."""
        runtime = self._runtime
        if not settled:
            return 20 if runtime.sweeping.locked() or runtime.backlog else 0
        until_refit = self._refitted_at + (1 + _LEEWAY) * runtime.refit_interval - time.monotonic()
        is_awaited = self._sent is not None and 0 < until_refit < _IDLE_WAIT
        return int(1000 * (until_refit if is_awaited else _IDLE_WAIT)) + 1

    def _refit_is_due(self, behind: bool, has_new_frames: bool) -> bool:
        now = time.monotonic()
        if self.shard.waiting >= self._runtime.most_waiting or self._watchdog.problem:
            return True
        if behind and now - self._waiting_since < LONGEST_WAIT:
            return False
        share = 1 - _LEEWAY if has_new_frames else 1 + _LEEWAY
        return now - self._refitted_at >= share * self._runtime.refit_interval

    async def _refit(self, sent: float) -> None:
        with self._watchdog.computing():
            await self._runtime.refitting.acquire()
        try:
            self._refitted_at = time.monotonic()
            await self._emitter.refit(sent)
        finally:
            self._runtime.refitting.release()
        self._sent = None
        self._runtime.clock = self._runtime.clock.joined(self.shard.clock)
        self._watchdog.working()

    def _add(self, records: list[ConsumerRecord]) -> None:
        if self._sent is None:
            self._waiting_since = time.monotonic()
        for record in records:
            batch = ContactBatch.decode(record.value)
            self.shard.add(batch)
            self.shard.offset = record.offset + 1
            self._sent = batch.sent if self._sent is None else min(batch.sent, self._sent)
