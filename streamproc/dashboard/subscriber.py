"""Kafka as a source. It reads the public topics as any client would, and writes nothing."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from typing import Any, TypeVar

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from streamproc.dashboard.mirror import TOPICS, TopicMirror
from streamproc.engine.messages import TIE_TOPICS
from streamproc.service.kafka import clients, topics
from streamproc.service.kafka.failures import explain
from streamproc.settings import Cluster

log = logging.getLogger(__name__)

T = TypeVar("T")

CHECK_SECONDS = 3.0  # How often the broker is asked for its topics and their ends.
DEADLINE_SECONDS = 8.0  # For an answer from Kafka, and for progress while there is more to read.
RETRY_SECONDS = 1.0
LONGEST_ABSENCE_SECONDS = 3600  # Well within the day for which tombstones are kept.
RECENT_PULSES = 5000

Offsets = dict[TopicPartition, int]
# The id of each partition's topic, which changes if the topic is deleted and created again.
# It is None where the broker gives no ids.
TopicIds = dict[TopicPartition, str | None]


async def _in_time(request: Awaitable[T]) -> T:
    """Wait for Kafka's answer, and raise `TimeoutError` at the deadline."""
    async with asyncio.timeout(DEADLINE_SECONDS):
        return await request


class Subscriber:
    """Keeps a mirror current from a deployment's topics, through any failure of Kafka.

    After a short absence it goes on from where it was. It starts again from the beginning if it
    may have missed deletions: after a long absence, or when a topic was created again or trimmed.
    Without topic ids it cannot rule that out, so there it starts again after every absence.

    Parameters
    ----------
    cluster
        Where Kafka is, and the deployment's prefix.
    """

    def __init__(self, cluster: Cluster) -> None:
        clients.connection(cluster)  # Refuses bad security settings now.
        self._cluster = cluster
        self._names = {cluster.topic(name): name for name in TOPICS}
        self._topic_ids: TopicIds = {}
        self._positions: Offsets = {}
        self._last_answer = 0.0

    async def __call__(self, mirror: TopicMirror) -> None:
        while True:
            # A failure is shown before the consumer is stopped, which can take seconds.
            async with AsyncExitStack() as stack:
                try:
                    starting = clients.consumer(self._cluster, fetch_max_wait_ms=100)
                    consumer = await _in_time(stack.enter_async_context(starting))
                    await self._follow(consumer, mirror)
                except OffsetOutOfRangeError:
                    self._topic_ids = {}
                    mirror.set_state("catching_up", "Reading the topics again.")
                except clients.KAFKA_ERRORS as error:
                    _cut_off(mirror, f"Kafka does not answer as it should: {explain(error)}")
            await asyncio.sleep(RETRY_SECONDS)

    async def _follow(self, consumer: Any, mirror: TopicMirror) -> None:
        """Read until the topics are no longer the ones that this consumer began with."""
        topic_ids = await self._describe()
        if not (all(topic_ids.values()) and self._can_go_on(topic_ids)):
            mirror.clear()
            self._topic_ids = topic_ids
            self._positions = {}
        self._last_answer = time.time()
        if not {self._names[partition.topic] for partition in topic_ids} >= {*TIE_TOPICS}:
            prefix = self._cluster.prefix
            _cut_off(mirror, f"Waiting for a worker to make the topics under --prefix {prefix}.")
            return
        consumer.assign(list(topic_ids))
        self._positions = self._positions or await self._starts(consumer)
        for partition, position in self._positions.items():
            consumer.seek(partition, position)
        mirror.set_state("catching_up", "Reading the topics.")
        while True:
            ends = await self._ends(consumer)  # First, as it notices a silent broker soonest.
            if not self._can_go_on(await self._describe()):
                mirror.set_state("catching_up", "Reading the topics again.")
                return
            self._last_answer = time.time()
            await self._read(consumer, mirror, ends)

    def _can_go_on(self, topic_ids: TopicIds) -> bool:
        absence = time.time() - self._last_answer
        return topic_ids == self._topic_ids and absence < LONGEST_ABSENCE_SECONDS

    async def _describe(self) -> TopicIds:
        found = await _in_time(
            clients.administer(self._cluster, lambda admin: topics.describe(admin, self._names))
        )
        return {
            TopicPartition(name, number): topics.topic_id(topic)
            for name, topic in found.items()
            for number in range(len(topic["partitions"]))
        }

    async def _ends(self, consumer: Any) -> Offsets:
        return dict(await _in_time(consumer.end_offsets(list(self._topic_ids))))

    async def _starts(self, consumer: Any) -> Offsets:
        """The beginning of each partition, but only the recent pulses."""
        starts: Offsets = await _in_time(consumer.beginning_offsets(list(self._topic_ids)))
        for partition, end in (await self._ends(consumer)).items():
            if self._names[partition.topic] == "pulse":
                starts[partition] = max(starts[partition], end - RECENT_PULSES)
        return starts

    async def _read(self, consumer: Any, mirror: TopicMirror, ends: Offsets) -> None:
        """Read for a while. The mirror is live if these ends are reached in that time."""
        began = time.monotonic()
        unread = unread_at_first = self._unread(ends)
        while (
            elapsed := time.monotonic() - began
        ) < CHECK_SECONDS or unread == unread_at_first > 0:
            if elapsed > DEADLINE_SECONDS:
                raise TimeoutError("there are messages to read, and none comes")
            batches = await _in_time(consumer.getmany(timeout_ms=100, max_records=1000))
            for partition, records in batches.items():
                keys = [record.key for record in records]
                values = [record.value for record in records]
                await mirror.receive(self._names[partition.topic], keys, values)
            self._positions = {p: await _in_time(consumer.position(p)) for p in ends}
            if not (unread := self._unread(ends)):
                mirror.set_state("live")
        if unread:
            mirror.set_state("catching_up", f"Up to {unread:,} messages are still to be read.")

    def _unread(self, ends: Offsets) -> int:
        return sum(max(0, end - self._positions[partition]) for partition, end in ends.items())


def _cut_off(mirror: TopicMirror, note: str) -> None:
    if mirror.state != "cut_off":
        log.warning(note)
    mirror.set_state("cut_off", note)
