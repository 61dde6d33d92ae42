"""The sink's loop: it reads and decodes one step while the database stores the one before."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, TypeVar

from streamproc.errors import StreamprocError
from streamproc.service.kafka import clients
from streamproc.service.kafka.failures import KAFKA_ERRORS, explain
from streamproc.settings import Cluster
from streamproc.sink.changes import TOPICS, changes_of
from streamproc.sink.dialect import Connection, DatabaseUnavailable
from streamproc.sink.store import SCAN_SECONDS, Replaced, State, Store
from streamproc.sink.subscriber import Step, Subscriber, TopicsMissing

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = 1.0
STAND_BY_SECONDS = 10.0  # For how long the writer must be silent before another takes over.
HEARTBEAT_SECONDS = 2.0  # How often a sink with nothing to store says that it has caught up.


class _Session:
    """One connection, for ``async with``. Its calls run in turn, each with a deadline."""

    def __init__(self, connect: Callable[[], Connection], prefix: str, patience: float) -> None:
        self._patience = patience
        self._prefix = prefix
        self._connection = clients.in_daemon_thread(connect)
        self._call: Future[Any] = self._connection
        self._seconds = patience
        self._is_awaited = False

    async def __aenter__(self) -> "_Session":
        self.store = Store(await self.finish(), self._prefix, self._patience)
        return self

    async def __aexit__(self, *error: object) -> None:
        self._call.add_done_callback(lambda _: self._connection.result().close())

    async def begin(self, work: Callable[[], Any], seconds: float | None = None) -> None:
        """Start a call, once the one before it has finished."""
        await self.finish()
        self._seconds = seconds or self._patience
        self._call = clients.in_daemon_thread(work)
        self._is_awaited = False

    async def finish(self) -> Any:
        """Wait for the running call, if any. The deadline covers a frozen server too."""
        if self._is_awaited:
            return None
        self._is_awaited = True
        try:
            async with asyncio.timeout(self._seconds):
                return await asyncio.wrap_future(self._call)
        except TimeoutError:
            raise DatabaseUnavailable(
                f"The database did not answer within {self._seconds:g} s."
            ) from None

    async def call(self, work: Callable[[], T], seconds: float | None = None) -> T:
        await self.begin(work, seconds)
        result: T = await self.finish()
        return result


class Sink:
    """Keeps a database equal to a deployment's topics.

    Parameters
    ----------
    cluster
        Where Kafka is, and the deployment's prefix.
    connect
        Opens the database. See `address.connector`.
    patience
        Seconds to wait for any one answer of Kafka or the database.
    """

    def __init__(
        self, cluster: Cluster, connect: Callable[[], Connection], patience: float
    ) -> None:
        self._subscriber = Subscriber(cluster, TOPICS, patience)
        self._session = partial(_Session, connect, cluster.prefix, patience)
        self._patience = patience
        self._last_news = ""

    async def follow(self) -> None:
        """Run for ever, through failures of either side. Only the first connection must work."""
        async with self._session():
            pass
        while True:
            try:
                await self._subscriber.ends()  # A sink that cannot read must not replace another.
                async with self._session() as session:
                    await self._write_until_replaced(session)
                    await self._stand_by(session)
            except (DatabaseUnavailable, TopicsMissing) as error:
                self._tell(f"{error} Trying again.", logging.WARNING)
            except KAFKA_ERRORS as error:
                self._tell(f"Kafka failed: {explain(error)} Trying again.", logging.WARNING)
            await asyncio.sleep(RETRY_SECONDS)

    async def _write_until_replaced(self, session: _Session) -> None:
        with suppress(Replaced):
            async with aclosing(self._store(session)) as steps:
                async for _ in steps:
                    self._tell("The database has caught up, and follows the topics.")

    async def _stand_by(self, session: _Session) -> None:
        """Wait until no other sink writes."""
        self._tell("Another sink has taken over. This one stands by.")
        seen = None
        while seen != (latest := await session.call(session.store.last_write)):
            seen = latest
            await asyncio.sleep(STAND_BY_SECONDS)

    async def catch_up(self) -> State:
        """Return once all that was sent before the call is stored, and every tie is whole."""
        goal = await self._subscriber.ends()
        give_up_at = None
        async with self._session() as session, aclosing(self._store(session)) as steps:
            async for step in steps:
                if not _reaches(step, goal):
                    problem = "a transaction on the topics is still open. Is a worker down?"
                elif count := await session.call(session.store.count_incomplete, SCAN_SECONDS):
                    problem = (
                        f"one of the topics lacks {count:,} of the ties. If it was made anew, run "
                        "`streamproc status --wait`, and then this again."
                    )
                else:
                    break
                give_up_at = give_up_at or time.monotonic() + self._patience
                if time.monotonic() > give_up_at:
                    raise StreamprocError(f"The database has not caught up: {problem}")
        return session.store.state

    async def _store(self, session: _Session) -> AsyncGenerator[Step]:
        """Take over and store the steps. Give those that reach the ends, once they are stored."""
        await session.call(session.store.take_over)
        heartbeat_at = 0.0
        async with aclosing(self._subscriber.follow(session.store.state.bookmark)) as steps:
            async for step in steps:
                if step.unread:
                    await self._begin_write(session, step)
                    heartbeat_at = 0.0
                elif step.messages or time.monotonic() >= heartbeat_at:
                    await self._begin_write(session, step)
                    await session.finish()
                    heartbeat_at = time.monotonic() + HEARTBEAT_SECONDS
                    yield step

    async def _begin_write(self, session: _Session, step: Step) -> None:
        changes = changes_of(step.messages)
        if step.starts_again:
            self._tell("Reading the topics from the beginning.")
        if changes.unreadable:
            log.warning("Left out %d messages that break the topics' schemas.", changes.unreadable)
        await session.finish()  # The deadline depends on the state that the last write left.
        store = session.store
        await session.begin(partial(store.write, step, changes), store.seconds_for(step))

    def _tell(self, news: str, level: int = logging.INFO) -> None:
        """Log a change of condition, once."""
        if news != self._last_news:
            log.log(level, news)
        self._last_news = news


def _reaches(step: Step, goal: dict[str, list[int]]) -> bool:
    return all(
        offset >= end
        for topic, offsets in step.bookmark.offsets.items()
        for offset, end in zip(offsets, goal.get(topic, ()), strict=False)
    )
