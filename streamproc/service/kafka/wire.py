"""Sending and reading in bulk."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from streamproc.arrays import Ints
from streamproc.engine.frames import ContactBatch
from streamproc.engine.messages import Messages
from streamproc.service.kafka import clients
from streamproc.service.kafka.topics import USUAL_MESSAGE_BYTES
from streamproc.settings import Cluster

T = TypeVar("T")
Span = tuple[int, int]  # A partition's first offset, and the one after its last.
PATIENCE = 400  # Seconds without progress before a read gives up: longer than any transaction.


class Batch(NamedTuple):
    topic: str
    partition: int
    records: Any


class Sender:
    """Sends batches, and keeps their futures until they are `delivered`."""

    def __init__(
        self, cluster: Cluster, producer: Any, message_bytes: int = USUAL_MESSAGE_BYTES
    ) -> None:
        self.producer = producer
        self.most_bytes = message_bytes * 3 // 4  # For one message, even if uncompressed.
        self._cluster = cluster
        self._pending: list[asyncio.Future[Any]] = []

    def pack(self, messages: Iterable[Messages], partition: int = 0) -> list[Batch]:
        """Lay messages out in batches. It touches no connection, so any thread may call it."""
        batches, now = [], int(time.time() * 1000)
        for topic, keys, values in messages:
            append = None
            for key, value in zip(keys, values, strict=True):
                while append is None or append(timestamp=now, key=key, value=value) is None:
                    batches.append(
                        Batch(self._cluster.topic(topic), partition, self.producer.create_batch())
                    )
                    append = batches[-1].records.append
        return batches

    def pack_frames(self, frames: Mapping[int, ContactBatch]) -> list[Batch]:
        batches = []
        for shard, frame in frames.items():
            parts = [part.encode() for part in frame.split(self.most_bytes)]
            batches += self.pack([Messages("contacts", [None] * len(parts), parts)], shard)
        return batches

    async def send(self, batches: Iterable[Batch]) -> None:
        for topic, partition, records in batches:
            async with clients.deadline(f"room to send to {topic}"):
                delivery = await _unless_failed(
                    self.producer.send_batch(records, topic, partition=partition)
                )
            self._pending.append(delivery)

    async def delivered(self) -> None:
        """Wait for every batch, and raise if one failed. A transaction must do so before its
        commit, as aiokafka would commit the others."""
        pending, self._pending = self._pending, []
        async with clients.deadline("messages to be acknowledged"):
            outcomes = await asyncio.gather(*pending, return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        """Commit what is sent inside. After a failure, the next producer of this id aborts it."""
        await _unless_failed(self.producer.begin_transaction())
        yield
        await self.delivered()
        async with clients.deadline("a transaction to commit"):
            await _unless_failed(self.producer.commit_transaction())

    async def deliver(self, batches: Iterable[Batch]) -> None:
        await self.send(batches)
        await self.delivered()


@asynccontextmanager
async def sender(
    cluster: Cluster, message_bytes: int = USUAL_MESSAGE_BYTES, **options: Any
) -> AsyncIterator[Sender]:
    """A `Sender` for topics that take batches of up to this size, with a producer of its own."""
    batch_bytes = message_bytes * 7 // 8
    async with clients.producer(cluster, max_batch_size=batch_bytes, **options) as producer:
        yield Sender(cluster, producer, message_bytes)


async def _unless_failed(step: Awaitable[T]) -> T:
    try:
        return await step
    except AssertionError as error:  # How aiokafka says that the producer has already failed.
        raise KafkaError(str(error)) from None


async def publish(cluster: Cluster, messages: Iterable[Messages]) -> None:
    """Deliver a few messages, in order, each to the first partition of its topic."""
    async with sender(cluster) as own:
        for message in messages:
            await own.deliver(own.pack([message]))


async def spans(
    cluster: Cluster, partitions: Iterable[TopicPartition], committed: bool = False
) -> dict[TopicPartition, Span]:
    """What each partition holds now. Open transactions count, unless ``committed``."""
    partitions = list(partitions)
    isolation = "read_committed" if committed else "read_uncommitted"
    async with (
        clients.consumer(cluster, isolation_level=isolation) as consumer,
        clients.deadline("the ends of partitions"),
    ):
        first = await consumer.beginning_offsets(partitions)
        end = await consumer.end_offsets(partitions)
    return {partition: (first[partition], end[partition]) for partition in partitions}


async def span(cluster: Cluster, partition: TopicPartition) -> Span:
    return (await spans(cluster, [partition]))[partition]


async def read(
    cluster: Cluster, wanted: Mapping[TopicPartition, Span]
) -> AsyncGenerator[list[ConsumerRecord]]:
    """The committed records in these spans, each list from one partition.

    It waits for transactions that are open within a span, and fails if a span's start is trimmed.
    """
    left = {partition: end for partition, (first, end) in wanted.items() if first < end}
    if not left:
        return
    async with clients.consumer(
        cluster, max_partition_fetch_bytes=4 << 20, fetch_max_wait_ms=50
    ) as consumer:
        consumer.assign(list(left))
        for partition in left:
            consumer.seek(partition, wanted[partition][0])
        deadline = time.monotonic() + PATIENCE
        while left:
            for partition, records in (
                await consumer.getmany(*left, timeout_ms=20, max_records=50_000)
            ).items():
                if records := [record for record in records if record.offset < left[partition]]:
                    yield records
                deadline = time.monotonic() + PATIENCE
            for partition in [p for p, end in left.items() if await consumer.position(p) >= end]:
                consumer.pause(partition)
                del left[partition]
            if time.monotonic() > deadline:
                raise TimeoutError(f"nothing came from {min(left).topic} in {PATIENCE} s")


async def latest(cluster: Cluster, partitions: Iterable[TopicPartition]) -> dict[bytes, bytes]:
    """The last value of each key of small compacted partitions."""
    wanted = await spans(cluster, partitions)
    values = {
        record.key: record.value async for records in read(cluster, wanted) for record in records
    }
    return {key: value for key, value in values.items() if value is not None}


def unpack(records: list[ConsumerRecord]) -> tuple[pl.DataFrame, Ints]:
    """The contacts of these frames, and the seconds that they bring for the clock."""
    frames = [ContactBatch.decode(record.value) for record in records]
    newest = np.array([second for frame in frames for second in frame.newest], np.int64)
    return pl.concat([frame.contacts for frame in frames], rechunk=True), newest
