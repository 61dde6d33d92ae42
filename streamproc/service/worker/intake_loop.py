"""Reads events, writes frames, and commits once those are acknowledged."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from aiokafka import ConsumerRecord, TopicPartition, errors

from streamproc.engine.intake import Intake
from streamproc.engine.messages import Messages
from streamproc.service.kafka import clients
from streamproc.service.kafka.wire import Batch, Sender
from streamproc.service.worker.feed import Feed
from streamproc.service.worker.runtime import Runtime
from streamproc.settings import Input

BACKLOG = 50_000  # Events.


class IntakeLoop:
    def __init__(self, runtime: Runtime, options: Input, events_topic: str | None) -> None:
        self._runtime, self._deployment = runtime, runtime.deployment
        self._own_topic = self._deployment.cluster.topic("events")
        self._topics = sorted({self._own_topic, events_topic or self._own_topic})
        self._feed = Feed(options, self._deployment.model.timezone, events_topic or self._own_topic)

    async def run(self) -> None:
        runtime, cluster = self._runtime, self._deployment.cluster
        intake, committed = Intake(self._deployment.shards), dict[TopicPartition, int]()
        runtime.backlog = False
        async with (
            clients.producer(cluster, compression_type="zstd") as producer,
            clients.consumer(
                cluster, metadata_max_age_ms=30_000, **runtime.group_options("intake")
            ) as consumer,
        ):
            consumer.subscribe(self._topics)
            sender = Sender(cluster, producer)
            while True:
                began = time.monotonic()
                try:
                    fetched = await consumer.getmany(timeout_ms=500, max_records=100_000)
                    reached = {p: await consumer.position(p) for p in consumer.assignment()}
                except (errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError):
                    await self._reposition(consumer)
                    continue
                self._note_lag(consumer, reached)
                chunks = self._pack(fetched, intake, sender)
                while (
                    fetched and (batches := await asyncio.to_thread(next, chunks, None)) is not None
                ):
                    await sender.deliver(batches)
                # Another worker may own these partitions by now. It reads the batch again.
                with suppress(
                    errors.CommitFailedError,
                    errors.IllegalStateError,
                    errors.RebalanceInProgressError,
                ):
                    if reached != committed:
                        await consumer.commit(reached)
                        committed = reached
                if fetched and not runtime.backlog:  # Fewer, fuller frames are cheaper to keep.
                    await asyncio.sleep(
                        began + min(runtime.refit_interval / 10, 1) - time.monotonic()
                    )

    def _pack(
        self, fetched: dict[TopicPartition, list[ConsumerRecord]], intake: Intake, sender: Sender
    ) -> Iterator[list[Batch]]:
        metrics, now = self._runtime.metrics, time.time()
        stamps = [records[0].timestamp for records in fetched.values()]
        sent = min([now, *(stamp / 1000 for stamp in stamps if stamp and stamp > 0)])
        for topic in {partition.topic for partition in fetched}:
            records = [
                r for partition, own in fetched.items() if partition.topic == topic for r in own
            ]
            metrics.events.inc(len(records))
            for chunk in self._feed.read(records, self._deployment.control.erasures, now):
                metrics.filtered.inc(chunk.filtered)
                for reason, _ in chunk.rejects:
                    metrics.rejects.labels(reason).inc()
                rejects = Messages(
                    "rejects", [None] * len(chunk.rejects), [m for _, m in chunk.rejects]
                )
                yield sender.pack_frames(intake.route(chunk.contacts, sent)) + sender.pack(
                    [rejects]
                )

    def _note_lag(self, consumer: Any, reached: dict[TopicPartition, int]) -> None:
        owned = consumer.assignment()
        lag = sum(
            max(0, (consumer.highwater(p) or 0) - at) for p, at in reached.items() if p in owned
        )
        self._runtime.metrics.events_lag.set(lag)
        self._runtime.backlog = lag > BACKLOG

    async def _reposition(self, consumer: Any) -> None:
        """Go to the earliest event that is still to be read, and say if some can no longer be."""
        partitions = list(consumer.assignment())
        first, end = (
            await consumer.beginning_offsets(partitions),
            await consumer.end_offsets(partitions),
        )
        for partition in partitions:
            name, due = (
                f"{partition.topic}[{partition.partition}]",
                await consumer.committed(partition),
            )
            if due is None:  # Somebody else's topic had a past before this deployment.
                due = 0 if partition.topic == self._own_topic else first[partition]
            if due < first[partition]:
                lost = first[partition] - due
                self._runtime.metrics.lost.inc(lost)
                message = f"Up to {lost:,} events were deleted from {name} before they were read."
                await self._runtime.alert(
                    "data_loss", f"{message} Replay them from files.", events=lost
                )
            elif due > end[partition]:
                message = (
                    f"{name} is shorter than what was read from it, so it is read from its start."
                )
                await self._runtime.alert("data_loss", message)
            if not first[partition] <= due <= end[partition]:
                due = first[partition]
                await consumer.commit({partition: due})
            if partition in consumer.assignment():
                consumer.seek(partition, due)
