"""Reads events, writes frames, and commits once those are acknowledged."""

import asyncio
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition, errors
from msgspec.structs import replace

from streamproc.engine.accounting import Outcomes, add_counts
from streamproc.engine.intake import Intake
from streamproc.engine.messages import Messages
from streamproc.prefetch import with_last
from streamproc.reading import Events
from streamproc.service.control import note
from streamproc.service.feed_progress import CommitNote, PartitionProgress, read_progress
from streamproc.service.kafka import clients
from streamproc.service.kafka.wire import Batch, Sender
from streamproc.service.worker.feed import Feed
from streamproc.service.worker.feed_alerts import GapWatch, RejectWatch, gap_message
from streamproc.service.worker.runtime import Runtime, log
from streamproc.service.worker.watchdog import Watchdog
from streamproc.settings import Input
from streamproc.ties.gather import keyed

BACKLOG = 50_000  # Events.
_FULL_FETCH = 500_000  # Bytes.

Fetched = dict[TopicPartition, list[ConsumerRecord]]


class IntakeLoop(ConsumerRebalanceListener):  # type: ignore[misc]
    """The consumer never looks its own positions up. After each rebalance or `reread`, this loop
    reads the group's commits and seeks to them."""

    _consumer: Any
    _frames: Sender
    _rejects: Sender
    _intake: Intake
    _gaps: GapWatch

    def __init__(self, runtime: Runtime, options: Input) -> None:
        self._runtime = runtime
        self._deployment = runtime.deployment
        self._own_topic = self._deployment.cluster.topic("events")
        mapped_topic = runtime.service.events_topic or self._own_topic
        self.topics = sorted({self._own_topic, mapped_topic})
        options = self._deployment.reading(options)
        self._feed = Feed(options, self._deployment.model.timezone, mapped_topic)
        self._reject_watch = RejectWatch()
        self._notes: dict[TopicPartition, CommitNote] = {}  # Of the partitions that it reads.
        self._committed: dict[TopicPartition, int] = {}
        self._positioned_for: object = None  # The `reread` note, or None after a rebalance.

    @property
    def partitions(self) -> Collection[TopicPartition]:
        return self._notes.keys()

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._positioned_for = None

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._positioned_for = None

    async def run(self, watchdog: Watchdog) -> None:
        runtime = self._runtime
        runtime.backlog = False
        runtime.clock = (await self._deployment.clock()).joined(runtime.clock)
        self._intake = Intake(self._deployment.shards)
        self._gaps = GapWatch(runtime.clock)
        self._positioned_for = None
        # The broker holds a fetch until it is full or this time is up. Each fetch, frame and commit
        # has a fixed cost, so two for each refit are enough.
        gathering = min(runtime.refit_interval / 2, 1)
        options = runtime.group_options("intake") | {
            "metadata_max_age_ms": 30_000,
            "fetch_min_bytes": _FULL_FETCH,
            "fetch_max_wait_ms": int(1000 * gathering),
        }
        async with (
            self._deployment.sender(compression_type="zstd") as self._frames,
            self._deployment.sender() as self._rejects,  # Any client must be able to read these.
            clients.consumer(self._deployment.cluster, **options) as self._consumer,
        ):
            self._consumer.subscribe(self.topics, listener=self)
            while True:
                watchdog.progress()
                if (fetched := await self._fetch()) is None:
                    await self._reposition()
                    continue
                reached = {p: await self._consumer.position(p) for p in self._notes}
                lag = sum(max(0, (self._consumer.highwater(p) or 0) - reached[p]) for p in reached)
                runtime.backlog = lag > BACKLOG
                if fetched:
                    await self._forward(fetched, watchdog)
                    await self._raise_alerts(caught_up=not lag)
                await self._commit(reached)
                watchdog.working()

    async def _fetch(self) -> Fetched | None:
        """The next records, or None if the consumer's positions cannot be trusted."""
        try:
            wait = 2000 if self._is_positioned() else 50
            fetched: Fetched = await self._consumer.getmany(timeout_ms=wait, max_records=100_000)
        except (errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError):
            return None
        return fetched if self._is_positioned() else None

    def _is_positioned(self) -> bool:
        return bool(
            self._positioned_for == self._deployment.control.notes.get("reread", {})
            and self._consumer.assignment() == self._notes.keys()
        )

    async def _forward(self, fetched: Fetched, watchdog: Watchdog) -> None:
        parts = with_last(self._pack(fetched))
        is_last = False
        while not is_last:
            with watchdog.computing():
                (frames, rejects), is_last = await asyncio.to_thread(parts.__next__)
            await self._frames.deliver(frames)
            await self._rejects.deliver(rejects)

    def _pack(self, fetched: Fetched) -> Iterator[tuple[list[Batch], list[Batch]]]:
        """The batches of frames and of rejects, for a few megabytes of events at a time."""
        now = time.time()
        stamps = [records[0].timestamp for records in fetched.values()]
        sent = min([now, *(stamp / 1000 for stamp in stamps if stamp and stamp > 0)])
        for topic in {partition.topic for partition in fetched}:
            of_topic = [r for p, records in fetched.items() if p.topic == topic for r in records]
            for records, events in self._feed.read(of_topic, now):
                contacts = keyed(events.contacts)
                kept = self._deployment.control.erasures.keeps(contacts["key"])
                if not kept.all():
                    contacts = contacts.filter(kept)
                seconds = contacts["second"].to_numpy()
                self._gaps.add(seconds)
                self._runtime.clock = clock = self._runtime.clock.seeing(seconds)
                start = clock.window_start(self._deployment.model.weeks)
                self._count(records, events, Outcomes(events, start, kept))
                rejects = [
                    self._feed.reject_message(records[reject.index], reject, now)
                    for reject in events.rejects
                ]
                yield (
                    self._frames.pack_frames(self._intake.route(contacts, sent)),
                    self._rejects.pack([Messages("rejects", [None] * len(rejects), rejects)]),
                )

    def _count(self, records: Sequence[ConsumerRecord], events: Events, outcomes: Outcomes) -> None:
        counts = outcomes.count()
        self._runtime.metrics.count_events(counts)
        self._reject_watch.add(counts, events.rejects)
        start = 0
        for number, own in groupby(map(attrgetter("partition"), records)):
            stop = start + len(list(own))
            partition = TopicPartition(records[0].topic, number)
            before = self._notes[partition]
            total = add_counts([before.events, outcomes.count(start, stop)])
            self._notes[partition] = replace(before, events=total)
            start = stop

    async def _commit(self, reached: dict[TopicPartition, int]) -> None:
        moved = {p: offset for p, offset in reached.items() if self._committed.get(p) != offset}
        # Another worker may own these partitions by now. It reads the batch again.
        with suppress(
            errors.CommitFailedError, errors.IllegalStateError, errors.RebalanceInProgressError
        ):
            if moved:
                commits = {p: (offset, self._notes[p].encode()) for p, offset in moved.items()}
                await self._consumer.commit(commits)
                self._committed |= moved

    async def _raise_alerts(self, caught_up: bool) -> None:
        runtime = self._runtime
        if message := self._reject_watch.message(time.monotonic()):
            await runtime.alert("many_rejects", message)
        gap = self._gaps.gap(runtime.clock) if caught_up else None
        # A feed that goes on before a stray batch narrows the gap each day, and that is no news.
        if gap and gap[1] not in self._deployment.control.notes.get("gap", ()):
            await runtime.alert("clock_gap", gap_message(*gap, runtime.service.trim_after))
            await self._deployment.control.write(note("gap", gap))

    async def _reposition(self) -> None:
        """Go to the earliest event that is still to be read in each assigned partition."""
        self._positioned_for = self._deployment.control.notes.get("reread", {})
        look = partial(read_progress, deployment=self._deployment, also=self.topics)
        feed = await clients.administer(self._deployment.cluster, look)
        self._notes = {}
        self._committed = {}
        for partition in self._consumer.assignment():
            if (progress := feed.partitions.get(partition)) is None:
                raise errors.UnknownTopicOrPartitionError(partition.topic)
            position = await self._position_in(partition, progress)
            if partition in self._consumer.assignment():
                self._consumer.seek(partition, position)
                self._notes[partition] = progress.note
                await self._commit({partition: position})

    async def _position_in(self, partition: TopicPartition, progress: PartitionProgress) -> int:
        """Where to go on. Raises an alert if some events can no longer be read."""
        name = f"{partition.topic}[{partition.partition}]"
        due = progress.next
        if due is None:  # Somebody else's topic had a past before this deployment.
            due = 0 if partition.topic == self._own_topic else progress.first
        if progress.rewound:
            log.info("Reading %s again from offset %d.", name, due)
        if (lost := progress.first - due) > 0:
            self._runtime.metrics.lost.inc(lost)
            message = f"Up to {lost:,} events were deleted from {name} before they were read."
            await self._runtime.alert(
                "data_loss", f"{message} Replay them from files.", events=lost
            )
        elif due > progress.end:
            message = f"{name} is shorter than what was read from it, so it is read from its start."
            await self._runtime.alert("data_loss", message)
        return due if progress.first <= due <= progress.end else progress.first
