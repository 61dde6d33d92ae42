"""Keeps ``contacts`` from growing for ever, and takes erased people out of it.

Kafka can delete only a partition's first frames. So both jobs take the same three steps:

1. Copy what must stay of those frames to the partition's end.
2. Wait until a checkpoint covers the copies, since a recovery reads no further.
3. Delete the frames.

The end of step 1 is noted on ``control``, so that a retry never copies the same frames again.
"""

import asyncio
import time
from contextlib import aclosing
from operator import methodcaller

import kafka
import kafka.errors
import polars as pl
from aiokafka import ConsumerRecord

from streamproc.engine.frames import ContactBatch
from streamproc.engine.shard import Shard
from streamproc.service.kafka import clients, wire
from streamproc.service.kafka.failures import explain
from streamproc.service.retention import Retention, Rewrite
from streamproc.service.worker.runtime import Runtime
from streamproc.service.worker.watchdog import Watchdog
from streamproc.units import DAY, HOUR

_MOST_COPIED = 1_000_000  # Contacts in one step, which bounds memory.
_FEW = 0.25  # Frames are trimmed if at most this share of their contacts must be copied.
_REFUSALS = kafka.errors.TopicAuthorizationFailedError, kafka.errors.PolicyViolationError


class _Prefix:
    """Finds the longest run of first frames that is worth deleting.

    Parameters
    ----------
    horizon
        Contacts from this second on must be copied.
    most_copied_share
        The share of the run's contacts that may need copying.
    written_before
        The run ends at a frame that is newer than this Unix time.
    """

    def __init__(self, horizon: int, most_copied_share: float, written_before: float) -> None:
        self.horizon = horizon
        self._share = most_copied_share
        self._written_before_ms = 1000 * written_before
        self._contacts = 0
        self._live = 0
        self._tables: list[pl.DataFrame] = []
        self._tables_in_run = 0
        self.end = 0  # The offset after the run, or 0 if there is none.

    def extend(self, records: list[ConsumerRecord]) -> bool:
        """Look at more frames, and tell whether to go on."""
        for record in records:
            if record.timestamp > self._written_before_ms or self._live >= _MOST_COPIED:
                return False
            contacts = ContactBatch.decode(record.value).contacts
            live = contacts.filter(contacts["second"] >= self.horizon)
            self._contacts += len(contacts)
            self._live += len(live)
            if len(live) or not self._tables:
                self._tables.append(live)
            if (
                len(live) <= self._share * len(contacts)
                and self._live <= self._share * self._contacts
            ):
                self.end = record.offset + 1
                self._tables_in_run = len(self._tables)
        return True

    def live(self) -> pl.DataFrame:
        return pl.concat(self._tables[: self._tables_in_run])


class Trimmer:
    _retention: Retention

    def __init__(self, runtime: Runtime, number: int, shard: Shard) -> None:
        self._runtime = runtime
        self._deployment = runtime.deployment
        self._number = number
        self._partition = self._deployment.partitions("contacts")[number]
        self._shard = shard
        self._trim_after = runtime.service.trim_after * DAY
        self._erase_within = runtime.service.erase_within * DAY
        self._tried_horizon = 0
        self._tried_at = 0.0
        self._alerted_at = 0.0

    async def run(self, _: Watchdog) -> None:
        control = self._deployment.control
        first, _end = await self._span()
        self._retention = retention = Retention.of(control, self._number) or Retention.assumed(
            first, self._shard.committed
        )
        while True:
            now = time.time()
            settled = self._shard.committed.settled
            if retention.see_window(settled.start, now, self._trim_after):
                await self._save()
            horizon = retention.horizon(settled.start, now, self._trim_after)
            if retention.cut:
                await self._delete_copied_frames()
            elif retention.rewrite:
                await self._rewrite_next_part(retention.rewrite, horizon)
            elif settled.forgotten == len(control.erasures) and retention.rewrite_is_due(
                control, now, self._erase_within
            ):
                retention.begin_rewrite(control, settled.forgotten, (await self._span())[1], now)
            elif horizon > self._tried_horizon or (horizon and now - self._tried_at > HOUR):
                await self._trim(horizon, now)
            else:
                await asyncio.sleep(1)

    async def _trim(self, horizon: int, now: float) -> None:
        first, _ = await self._span()
        prefix = _Prefix(horizon, _FEW, written_before=now - self._trim_after)
        await self._find(prefix, (first, self._shard.committed.offset))
        if prefix.end:
            await self._copy(prefix)
        self._tried_horizon = horizon
        self._tried_at = now

    async def _rewrite_next_part(self, rewrite: Rewrite, horizon: int) -> None:
        first, _ = await self._span()
        if first < rewrite.end:
            prefix = _Prefix(horizon, most_copied_share=1, written_before=float("inf"))
            await self._find(prefix, (first, rewrite.end))
            await self._copy(prefix)
            return
        self._retention.rewrite = None
        self._retention.erased = rewrite.erasures
        self._retention.erased_from_disk = rewrite.from_disk
        await self._save()

    async def _find(self, prefix: _Prefix, span: wire.Span) -> None:
        async with aclosing(wire.read(self._deployment.cluster, {self._partition: span})) as reader:
            async for records in reader:
                if not await asyncio.to_thread(prefix.extend, records):
                    break

    async def _copy(self, prefix: _Prefix) -> None:
        checkpoint = self._shard.committed
        # A recovery needs a person's contacts for as long as the outputs may hold their ties.
        erased = self._deployment.control.erasures.first(checkpoint.settled.forgotten)
        live = await asyncio.to_thread(erased.drop_from, prefix.live())
        copies = {self._number: ContactBatch(live, checkpoint.clock.newest, time.time())}
        async with self._deployment.sender(compression_type="zstd") as sender:
            await sender.deliver(await asyncio.to_thread(sender.pack_frames, copies))
        self._retention.cut = prefix.end
        self._retention.trimmed_before = max(self._retention.trimmed_before, prefix.horizon)
        _, self._retention.copies_end = await self._span()
        await self._save()

    async def _delete_copied_frames(self) -> None:
        while self._shard.committed.offset < self._retention.copies_end:
            await asyncio.sleep(0.2)
        cut = {kafka.TopicPartition(*self._partition): self._retention.cut}
        try:
            await clients.administer(self._deployment.cluster, methodcaller("delete_records", cut))
        except _REFUSALS as error:
            if time.time() - self._alerted_at > HOUR:
                self._alerted_at = time.time()
                await self._runtime.alert(
                    "trim_failed",
                    f"{self._partition.topic} keeps growing, and keeps erased people, until this "
                    f"user may Delete from it: {explain(error)}",
                )
            await asyncio.sleep(self._runtime.patience)
            return
        self._retention.cut = 0
        await self._save()

    async def _span(self) -> wire.Span:
        return await wire.span(self._deployment.cluster, self._partition)

    async def _save(self) -> None:
        await wire.publish(self._deployment.cluster, [self._retention.as_note(self._number)])
