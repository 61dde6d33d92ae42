"""Kafka as a source."""

import asyncio
import logging
from contextlib import aclosing

from streamproc.dashboard.mirror import TOPICS, TopicMirror
from streamproc.service.kafka.failures import KAFKA_ERRORS, explain
from streamproc.settings import Cluster
from streamproc.sink import subscriber

log = logging.getLogger(__name__)

BEHIND_SECONDS = 3.0  # A mirror that has not reached the topics' ends for this long is not live.
DEADLINE_SECONDS = 8.0  # For an answer from Kafka, and for progress while there is more to read.
RETRY_SECONDS = 1.0
STEP_MESSAGES = 3000  # Few enough that requests do not wait long for the event loop.


class Subscriber:
    """Keeps a mirror current from a deployment's topics, through any failure of Kafka.

    Parameters
    ----------
    cluster
        Where Kafka is, and the deployment's prefix.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._prefix = cluster.prefix
        self._topics = subscriber.Subscriber(cluster, TOPICS, DEADLINE_SECONDS, STEP_MESSAGES)
        self._bookmark: subscriber.Bookmark | None = None

    async def __call__(self, mirror: TopicMirror) -> None:
        def cut_off(error: BaseException) -> None:
            _cut_off(mirror, f"Kafka does not answer as it should: {explain(error)}")

        while True:
            try:
                async with aclosing(self._topics.follow(self._bookmark, cut_off)) as steps:
                    async for step in steps:
                        await self._store(step, mirror)
            except subscriber.TopicsMissing:
                mirror.clear()
                self._bookmark = None
                note = f"Waiting for a worker to make the topics under --prefix {self._prefix}."
                _cut_off(mirror, note)
            except KAFKA_ERRORS as error:
                cut_off(error)
            await asyncio.sleep(RETRY_SECONDS)

    async def _store(self, step: subscriber.Step, mirror: TopicMirror) -> None:
        if step.starts_again:
            mirror.clear()
            mirror.set_state("catching_up", "Reading the topics.")
        for messages in step.messages:
            await mirror.receive(*messages)
        self._bookmark = step.bookmark
        if not step.unread:
            mirror.set_state("live")
        elif step.messages and (mirror.state != "live" or step.bookmark.age() > BEHIND_SECONDS):
            mirror.set_state("catching_up", f"Up to {step.unread:,} messages are still to be read.")


def _cut_off(mirror: TopicMirror, note: str) -> None:
    if mirror.state != "cut_off":
        log.warning(note)
    mirror.set_state("cut_off", note)
