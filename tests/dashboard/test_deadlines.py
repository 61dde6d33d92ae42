"""The subscriber against a stand-in for Kafka that leaves one kind of request unanswered."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from streamproc.dashboard import subscriber
from streamproc.dashboard.mirror import TopicMirror
from streamproc.service.kafka import clients, topics
from streamproc.settings import Cluster
from tests.dashboard.running import key, value

CLUSTER = Cluster(broker="localhost:1")
LAYERS = TopicPartition(CLUSTER.topic("layers"), 0)


class StandIn:
    """Both the broker and its consumer. Only `layers` holds messages."""

    def __init__(self):
        self._fetcher, self._paused = SimpleNamespace(), set()
        self.unanswered = None
        self.metadata = {"partitions": [0], "topic_id": "an id"}
        self.pairs = ["ab"]
        self.positions = {}

    async def answer(self, request, answer):
        await asyncio.sleep(1000 if request == self.unanswered else 0.001)
        return answer

    @asynccontextmanager
    async def consumer(self, cluster, **options):
        yield await self.answer("start", self)

    @asynccontextmanager
    async def admin(self, cluster):
        yield self

    async def run(self, work):
        return await self.answer("describe", work(self))

    def describe(self, admin, names):
        return {name: {"name": name, **self.metadata} for name in names}

    def pause(self, *partitions):
        self._paused = self._paused | set(partitions)

    def resume(self, *partitions):
        self._paused = self._paused - set(partitions)

    def paused(self):
        return self._paused

    def assign(self, partitions):
        self.positions = {}

    def seek(self, partition, position):
        self.positions[partition] = position

    async def beginning_offsets(self, partitions):
        return await self.answer("beginning_offsets", dict.fromkeys(partitions, 0))

    async def end_offsets(self, partitions):
        ends = dict.fromkeys(partitions, 0) | {LAYERS: len(self.pairs)}
        return await self.answer("end_offsets", ends)

    async def position(self, partition):
        return await self.answer("position", self.positions[partition])

    async def getmany(self, partition, **limits):
        await self.answer("getmany", None)
        if self.unanswered == "fetch":  # aiokafka then returns nothing, on time.
            return {}
        unread = self.pairs[self.positions[LAYERS] :]
        self.positions[LAYERS] += len(unread)
        return {LAYERS: [SimpleNamespace(key=key(*p), value=value(*p, 1)) for p in unread]}


@pytest.fixture
def kafka(monkeypatch):
    kafka = StandIn()
    monkeypatch.setattr(clients, "consumer", kafka.consumer)
    monkeypatch.setattr(clients, "Admin", kafka.admin)
    monkeypatch.setattr(topics, "describe", kafka.describe)
    monkeypatch.setattr(topics, "configurations", lambda *_: {})
    for name, seconds in {"DEADLINE": 0.2, "RETRY": 0.02}.items():
        monkeypatch.setattr(subscriber, f"{name}_SECONDS", seconds)
    return kafka


def follow(*steps):
    """Take each step, and wait for the state that it names."""
    mirror = TopicMirror("test")

    async def run():
        following = asyncio.create_task(subscriber.Subscriber(CLUSTER)(mirror))
        for step, state in steps:
            step()
            async with asyncio.timeout(10):
                while mirror.state != state:
                    assert not following.done(), following.exception()
                    await asyncio.sleep(0.001)
        following.cancel()

    asyncio.run(run())
    return mirror


@pytest.mark.parametrize(
    "request_",
    ["start", "describe", "beginning_offsets", "end_offsets", "getmany", "position", "fetch"],
)
def test_a_request_with_no_answer_cuts_off_until_kafka_answers_again(kafka, request_):
    mirror = follow(
        (lambda: vars(kafka).update(unanswered=request_), "cut_off"),
        (lambda: vars(kafka).update(unanswered=None), "live"),
    )
    assert len(mirror.ties) == 1


@pytest.mark.parametrize("metadata", [{}, {"topic_id": None}])
def test_without_topic_ids_a_topic_that_was_replaced_in_an_absence_is_read_anew(kafka, metadata):
    kafka.metadata = {"partitions": [0], **metadata}
    mirror = follow(
        (lambda: None, "live"),
        (lambda: vars(kafka).update(unanswered="end_offsets"), "cut_off"),
        (lambda: vars(kafka).update(unanswered=None, pairs=["cd", "ef"]), "live"),
    )
    assert [mirror.ties.row(*pair) is not None for pair in ("ab", "cd", "ef")] == [0, 1, 1]
