"""Keeps ``contacts`` from growing for ever."""

import asyncio
import time
from contextlib import aclosing
from operator import methodcaller

import kafka
import polars as pl
from aiokafka import ConsumerRecord, TopicPartition

from streamproc.engine.frames import ContactBatch
from streamproc.engine.shard import Shard
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import clients, wire
from streamproc.units import DAY

MARGIN = 7 * DAY  # Contacts are kept for this long after they leave the window.
_MOST_LIVE = 1_000_000
_FEW = 0.25  # A prefix is trimmed if at most this share of its contacts must be written again.


class _Prefix:
    """Finds the longest run of first frames that is mostly behind the horizon."""

    def __init__(self, horizon: int) -> None:
        self._horizon, self._all, self._live = horizon, 0, 0
        self._frames: list[pl.DataFrame] = []
        self._kept = 0
        self.end: int | None = None

    def extend(self, records: list[ConsumerRecord]) -> bool:
        """Look at more frames, and tell whether to go on."""
        for record in records:
            contacts = ContactBatch.decode(record.value).contacts
            live = contacts.filter(contacts["second"] >= self._horizon)
            self._all, self._live = self._all + len(contacts), self._live + len(live)
            if len(live) or not self._frames:
                self._frames.append(live)
            if len(live) <= _FEW * len(contacts) and self._live <= _FEW * self._all:
                self.end, self._kept = record.offset + 1, len(self._frames)
        return self._live < _MOST_LIVE

    def live(self) -> pl.DataFrame:
        return pl.concat(self._frames[: self._kept])


async def trim(deployment: Deployment, partition: TopicPartition, shard: Shard) -> None:
    """Each time the shard's outputs have followed the window, delete the frames far behind it."""
    cluster, done = deployment.cluster, 0
    while True:
        checkpoint = shard.committed
        if (horizon := checkpoint.settled.start - MARGIN) <= done:
            await asyncio.sleep(1)
            continue
        first, _ = await wire.span(cluster, partition)
        prefix, done = _Prefix(horizon), horizon
        async with aclosing(wire.read(cluster, {partition: (first, checkpoint.offset)})) as reader:
            async for records in reader:
                if not await asyncio.to_thread(prefix.extend, records):
                    break
        if prefix.end is None:
            continue

        # 1. Write the clock and the prefix's live contacts again.
        erased = deployment.control.erasures.first(checkpoint.settled.forgotten)
        frame = ContactBatch(erased.drop_from(prefix.live()), checkpoint.clock.newest, time.time())
        async with clients.producer(cluster, compression_type="zstd") as producer:
            sender = wire.Sender(cluster, producer)
            await sender.deliver(
                await asyncio.to_thread(sender.pack_frames, {partition.partition: frame})
            )
        # 2. Wait until a checkpoint covers the copies, since a recovery reads no further.
        _, end = await wire.span(cluster, partition)
        while shard.committed.offset < end:
            await asyncio.sleep(0.2)
        # 3. Delete the prefix.
        cut = {kafka.TopicPartition(*partition): prefix.end}
        await clients.administer(cluster, methodcaller("delete_records", cut))
