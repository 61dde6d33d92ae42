"""Kafka as a source. It reads the public topics as any client would, and writes nothing."""

import asyncio
import logging
import time
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from streamproc.dashboard.board import TOPICS, Board
from streamproc.engine.messages import TIE_TOPICS
from streamproc.service.kafka import clients, topics
from streamproc.settings import Cluster

log = logging.getLogger(__name__)

CHECK_SECONDS = 3  # How often the broker is asked for its topics and their ends.
PATIENCE_SECONDS = 8  # With no answer by then, it counts as away.
LONGEST_ABSENCE_SECONDS = 3600  # Well within the day for which tombstones are kept.
RECENT_PULSES = 5000

# The id of the topic of each partition. A topic that is made anew gets another.
TopicIds = dict[TopicPartition, str]


class Subscriber:
    """Keeps its place through a short absence. After a long one it may have missed deletions, so
    it starts again from the beginning, as it does when a topic is made anew or trimmed."""

    def __init__(self, cluster: Cluster) -> None:
        clients.connection(cluster)  # Refuses bad security settings now.
        self._cluster = cluster
        self._names = {cluster.topic(name): name for name in TOPICS}
        self._topic_ids: TopicIds = {}
        self._positions: dict[TopicPartition, int] = {}
        self._heard = 0.0

    async def __call__(self, board: Board) -> None:
        while True:
            try:
                async with clients.consumer(self._cluster, fetch_max_wait_ms=100) as consumer:
                    await self._follow(consumer, board)
            except OffsetOutOfRangeError:
                self._topic_ids = {}
            except clients.KAFKA_ERRORS as error:
                self._cut_off(
                    board,
                    f"Kafka does not answer as it should ({type(error).__name__}), so this may be "
                    "out of date. Trying again.",
                )
            await asyncio.sleep(1)

    def _cut_off(self, board: Board, note: str) -> None:
        if board.state != "cut_off":
            log.warning(note)
        board.announce("cut_off", note)

    async def _follow(self, consumer: Any, board: Board) -> None:
        """Read until the topics are no longer the ones that this consumer began with."""
        topic_ids = await self._describe()
        if not self._can_resume(topic_ids):
            board.clear()
            self._topic_ids, self._positions = topic_ids, {}
        self._heard = time.time()
        if not {self._names[partition.topic] for partition in topic_ids} >= {*TIE_TOPICS}:
            prefix = self._cluster.prefix
            self._cut_off(
                board, f"Waiting for a worker to make the topics under --prefix {prefix}."
            )
            return
        consumer.assign(list(topic_ids))
        self._positions = self._positions or await self._starts(consumer)
        for partition, position in self._positions.items():
            consumer.seek(partition, position)
        board.announce("catching_up", "Reading the topics.")
        while True:
            ends = await self._ends(consumer)  # First, as it notices a silent broker soonest.
            if not self._can_resume(await self._describe()):
                return
            self._heard = time.time()
            await self._read(consumer, board, ends)

    def _can_resume(self, topic_ids: TopicIds) -> bool:
        return topic_ids == self._topic_ids and time.time() - self._heard < LONGEST_ABSENCE_SECONDS

    async def _describe(self) -> TopicIds:
        found = await clients.administer(
            self._cluster, lambda admin: topics.describe(admin, self._names)
        )
        return {
            TopicPartition(name, number): str(topic["topic_id"])
            for name, topic in found.items()
            for number in range(len(topic["partitions"]))
        }

    async def _ends(self, consumer: Any) -> dict[TopicPartition, int]:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return dict(await consumer.end_offsets(list(self._topic_ids)))

    async def _starts(self, consumer: Any) -> dict[TopicPartition, int]:
        """The beginning of each partition, but only the recent pulses."""
        starts: dict[TopicPartition, int] = await consumer.beginning_offsets(list(self._topic_ids))
        for partition, end in (await self._ends(consumer)).items():
            if self._names[partition.topic] == "pulse":
                starts[partition] = max(starts[partition], end - RECENT_PULSES)
        return starts

    async def _read(self, consumer: Any, board: Board, ends: dict[TopicPartition, int]) -> None:
        """Read for a while. The board is live if these ends are reached in that time."""
        until, behind = time.monotonic() + CHECK_SECONDS, 0
        while time.monotonic() < until:
            batches = await consumer.getmany(timeout_ms=100, max_records=1000)
            for partition, records in batches.items():
                keys, values = [r.key for r in records], [r.value for r in records]
                await board.receive(self._names[partition.topic], keys, values)
            self._positions = {p: await consumer.position(p) for p in ends}
            if not (behind := sum(max(0, ends[p] - self._positions[p]) for p in ends)):
                board.announce("live")
        if behind:
            board.announce("catching_up", f"Up to {behind:,} messages are still to be read.")
