"""Reads the public topics as any client would, and knows when a copy of them must start again."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from typing import Any, NamedTuple, TypeVar

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError
from msgspec import Struct

from streamproc.engine.messages import TIE_TOPICS, Messages
from streamproc.errors import StreamprocError
from streamproc.service.kafka import clients, topics
from streamproc.settings import Cluster
from streamproc.units import DAY

T = TypeVar("T")
Offsets = dict[TopicPartition, int]

STEP_MESSAGES = 30_000
IDLE_SECONDS = 0.25  # Between two looks at the topics' ends, when all has been read.
RECENT_PULSES = 5000


class TopicsMissing(StreamprocError):
    """No worker has made the topics of ties yet, or one has been deleted."""


class Bookmark(Struct, frozen=True):
    """How far a copy of the topics has got. Topics are named with their prefix.

    Parameters
    ----------
    topic_ids
        Each topic's id, which changes if it is made anew. None where the broker gives no ids.
    offsets
        By topic, the next offset to read in each partition.
    complete_at
        A Unix time such that the copy has missed no deletion from before it.
    """

    topic_ids: dict[str, str | None]
    offsets: dict[str, list[int]]
    complete_at: float

    def age(self) -> float:
        """Seconds since ``complete_at``. A clock that was set back makes it old too."""
        return abs(time.time() - self.complete_at)


class Step(NamedTuple):
    """Some messages for a copy to store.

    Parameters
    ----------
    messages
        Those of one partition each, in order.
    bookmark
        Where the copy is once it has stored them.
    unread
        At most this many messages lie before the ends that the topics had when last asked.
    starts_again
        Whether the topics are now read from the beginning. Nothing will then delete what the copy
        already holds, so it must drop whatever does not come again.
    """

    messages: list[Messages]
    bookmark: Bookmark
    unread: int
    starts_again: bool = False


class Subscriber:
    """Follows a deployment's topics. It joins no group, and writes nothing to Kafka.

    Parameters
    ----------
    cluster
        Where Kafka is, and the deployment's prefix.
    names
        The topics, without the prefix. Those of ties must be among them.
    patience
        Seconds to wait for an answer from Kafka, or for a message that is known to be there.
    step_messages
        About the most messages in a step.
    """

    def __init__(
        self,
        cluster: Cluster,
        names: Sequence[str],
        patience: float,
        step_messages: int = STEP_MESSAGES,
    ) -> None:
        clients.connection(cluster)  # Refuses bad security settings now.
        self._cluster = cluster
        self._names = {cluster.topic(name): name for name in names}
        self._patience = patience
        self._step_messages = step_messages

    async def follow(
        self, bookmark: Bookmark | None, on_failure: Callable[[Exception], None] | None = None
    ) -> AsyncGenerator[Step]:
        """Give steps until Kafka fails, several a second even if there is nothing to read.

        It starts again from the beginning if deletions may have been missed: when a topic was
        made anew or trimmed, or after half the time for which tombstones are kept.

        Parameters
        ----------
        bookmark
            Where to go on from. Without topic ids, it is never trusted.
        on_failure
            Hears of a failure at once. It is raised after the consumer has stopped, which can
            take seconds.
        """
        if bookmark and not all(bookmark.topic_ids.values()):
            bookmark = None
        while True:
            async with AsyncExitStack() as stack:
                try:
                    # By default, aiokafka stops fetching for 200 ms while any buffer has records.
                    starting = clients.consumer(
                        self._cluster, fetch_max_wait_ms=100, consumer_timeout_ms=5
                    )
                    consumer = await self._in_time(stack.enter_async_context(starting))
                    # It also holds each fetch for 100 ms after the last, and has no setting for it.
                    consumer._fetcher._prefetch_backoff = 0
                    admin = await stack.enter_async_context(clients.Admin(self._cluster))
                    async with aclosing(self._steps(admin, consumer, bookmark)) as steps:
                        async for step in steps:
                            yield step
                except OffsetOutOfRangeError:
                    pass
                except clients.KAFKA_ERRORS as error:
                    if on_failure:
                        on_failure(error)
                    raise
            bookmark = None

    async def ends(self) -> dict[str, list[int]]:
        """The offsets at which everything sent so far is read, open transactions included."""
        async with clients.Admin(self._cluster) as admin:
            partitions = topics.partitions_of((await self._describe(admin)).values())
            ends = await self._in_time(admin.run(lambda client: topics.offsets(client, partitions)))
        return _by_topic(ends)

    async def _steps(
        self, admin: clients.Admin, consumer: Any, bookmark: Bookmark | None
    ) -> AsyncGenerator[Step]:
        """Give steps for as long as the bookmark can be trusted."""
        found = await self._describe(admin)
        topic_ids = _ids(found)
        partitions = topics.partitions_of(found.values())
        longest_absence = await self._tombstone_seconds(admin) / 2
        consumer.assign(partitions)
        if bookmark is None:
            bookmark = Bookmark(topic_ids, await self._starts(consumer, partitions), time.time())
            yield Step([], bookmark, unread=1, starts_again=True)
        elif bookmark.age() > longest_absence:
            return
        positions = {
            TopicPartition(topic, number): offset
            for topic, offsets in bookmark.offsets.items()
            for number, offset in enumerate(offsets)
        }
        if positions.keys() != set(partitions):
            return
        for partition, position in positions.items():
            consumer.seek(partition, position)

        while True:
            # The ends of committed data lie between transactions, so a copy that stops exactly
            # there has each tie from one refit.
            asked_at = time.time()
            ends: Offsets = await self._in_time(consumer.end_offsets(partitions))
            went_back = any(positions[partition] > end for partition, end in ends.items())
            if went_back or _ids(await self._describe(admin)) != bookmark.topic_ids:
                return
            unread = None
            while unread != 0:
                messages = await self._read(consumer, positions, ends)
                unread = sum(max(0, end - positions[partition]) for partition, end in ends.items())
                if bookmark.age() > longest_absence:  # It is too slow, or it was suspended.
                    raise TimeoutError(
                        f"reading took over {longest_absence:g} s, so tombstones may have gone "
                        "unread. If that happens again, raise the topics' delete.retention.ms"
                    )
                complete_at = bookmark.complete_at if unread else asked_at
                bookmark = Bookmark(topic_ids, _by_topic(positions), complete_at)
                yield Step(messages, bookmark, unread)
            await asyncio.sleep(min(IDLE_SECONDS, asked_at + IDLE_SECONDS - time.time()))

    async def _read(self, consumer: Any, positions: Offsets, ends: Offsets) -> list[Messages]:
        """Read equally many messages of each partition, and move the positions.

        The topics of ties list their keys in the same order, so a tie's messages come together.
        """
        behind = [partition for partition, end in ends.items() if positions[partition] < end]
        # The broker holds a fetch for partitions with nothing new, and the next one waits for it.
        consumer.pause(*ends.keys() - behind)
        consumer.resume(*consumer.paused().intersection(behind))
        most = max(1, self._step_messages // max(1, len(behind)))
        messages = []
        for partition in behind:
            end = ends[partition]
            records: list[Any] = []
            while len(records) < most and positions[partition] < end:
                fetching = _fetch(consumer, partition, most - len(records))
                records += await self._in_time(fetching, f"a message of {partition.topic}")
                positions[partition] = await self._in_time(consumer.position(partition))
            if positions[partition] > end:
                records = [record for record in records if record.offset < end]
                positions[partition] = end
                consumer.seek(partition, end)
            keys = [record.key for record in records]
            values = [record.value for record in records]
            messages.append(Messages(self._names[partition.topic], keys, values))
        return messages

    async def _describe(self, admin: clients.Admin) -> dict[str, topics.Metadata]:
        found = await self._in_time(admin.run(lambda client: topics.describe(client, self._names)))
        if missing := {self._cluster.topic(name) for name in TIE_TOPICS} - found.keys():
            raise TopicsMissing(
                f"There is no topic {min(missing)}. Check --prefix, or start a worker to make it."
            )
        return found

    async def _tombstone_seconds(self, admin: clients.Admin) -> float:
        """For how long tombstones are kept. It is the usual day if this user may not ask."""
        configs = await self._in_time(
            admin.run(lambda client: topics.configurations(client, self._cluster, TIE_TOPICS))
        )
        kept = [config.get("delete.retention.ms") for config in configs.values()]
        return min((int(milliseconds) / 1000 for milliseconds in kept if milliseconds), default=DAY)

    async def _starts(
        self, consumer: Any, partitions: list[TopicPartition]
    ) -> dict[str, list[int]]:
        """The beginning of each partition, but only the recent pulses."""
        starts: Offsets = await self._in_time(consumer.beginning_offsets(partitions))
        for partition, end in (await self._in_time(consumer.end_offsets(partitions))).items():
            if self._names[partition.topic] == "pulse":
                starts[partition] = max(starts[partition], end - RECENT_PULSES)
        return _by_topic(starts)

    async def _in_time(self, request: Awaitable[T], what: str = "an answer") -> T:
        async with clients.deadline(what, self._patience):
            return await request


async def _fetch(consumer: Any, partition: TopicPartition, most: int) -> list[Any]:
    """Wait until the position moves. It passes transaction markers without giving a record."""
    position = await consumer.position(partition)
    while True:
        batches = await consumer.getmany(partition, timeout_ms=20, max_records=most)
        if batches or await consumer.position(partition) != position:
            return list(batches.get(partition, ()))


def _ids(found: dict[str, topics.Metadata]) -> dict[str, str | None]:
    return {name: topics.topic_id(topic) for name, topic in found.items()}


def _by_topic(offsets: Offsets) -> dict[str, list[int]]:
    by_topic: dict[str, list[int]] = {}
    for partition, offset in sorted(offsets.items()):
        by_topic.setdefault(partition.topic, []).append(offset)
    return by_topic
