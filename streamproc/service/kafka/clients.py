"""Kafka clients, all with the same security settings. No wait on one is without a deadline."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, TypeVar

import aiokafka.client
import kafka.errors
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from kafka import KafkaAdminClient

from streamproc.errors import StreamprocError
from streamproc.service.kafka.failures import KAFKA_ERRORS, explain
from streamproc.service.kafka.security import connection, token_source
from streamproc.settings import Cluster

__all__ = ["KAFKA_ERRORS", "connection"]

T = TypeVar("T")

DEADLINE = 60  # Seconds for any one step. A worker's loops have watchdogs that act sooner.
# For a consumer that takes all that it is given. By default it wakes five times a second.
QUIET = {"consumer_timeout_ms": 3000}
_RETRY_FOR = 20  # Seconds, while a leader or a coordinator is on its way.


def _is_abort_marker(_: Any, batch: Any) -> bool:
    record = next(batch, None)
    return record is not None and bool(ControlRecord.parse(record.key) == ABORT_MARKER)


# Compaction can leave a transaction's marker as a batch with no record. Java's client passes over
# it (KAFKA-7467). aiokafka 0.14 raises, and could then never read beyond it.
PartitionRecords._contains_abort_marker = _is_abort_marker
# aiokafka has no setting for this. A default broker would make a deleted topic anew, with the
# wrong partitions and retention, as soon as any client asked about it.
aiokafka.client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)


@asynccontextmanager
async def deadline(what: str, seconds: float = DEADLINE) -> AsyncIterator[None]:
    """Fail if the block takes too long, with an error that says what it waited for."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError as error:
        raise TimeoutError(str(error) or f"waited {seconds:g} s for {what}") from None


@asynccontextmanager
async def _started(
    cluster: Cluster, client: Any, close_sockets: Callable[[], Any]
) -> AsyncIterator[Any]:
    try:
        async with deadline("a client to start"):
            if tokens := token_source(cluster):  # The client would hide why there is none.
                await asyncio.to_thread(tokens.token)
            await client.start()
        yield client
    finally:  # With the broker away, a client would wait for ever to say goodbye.
        for goodbye in client.stop, close_sockets:
            leaving = asyncio.ensure_future(goodbye())
            await asyncio.wait([leaving], timeout=3)
            leaving.cancel()
            leaving.add_done_callback(lambda task: task.cancelled() or task.exception())


def consumer(cluster: Cluster, **options: Any) -> Any:
    """A started consumer, for ``async with``. It sees committed data only, commits nothing by
    itself, and never moves its position in silence."""
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
    }
    client = AIOKafkaConsumer(client_id="streamproc", **connection(cluster), **defaults | options)
    return _started(cluster, client, client._client.close)


def producer(cluster: Cluster, **options: Any) -> Any:
    """A started producer, for ``async with``: idempotent, and so with ``acks=all``."""
    defaults = {"enable_idempotence": True, "max_batch_size": 900_000}
    client = AIOKafkaProducer(client_id="streamproc", **connection(cluster), **defaults | options)
    return _started(cluster, client, client.client.close)


@contextmanager
def admin(cluster: Cluster) -> Iterator[Any]:
    """kafka-python's admin client, whose calls block."""
    client = _connect_admin(cluster)
    try:
        yield client
    finally:
        client.close()


def _connect_admin(cluster: Cluster) -> Any:
    if tokens := token_source(cluster):
        tokens.token()
    return KafkaAdminClient(
        client_id="streamproc", bootstrap_timeout_ms=8000, **connection(cluster, blocking=True)
    )


def in_daemon_thread(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread does not keep the process alive if the broker hangs."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


class Admin:
    """One admin client, for ``async with``. Its blocking calls run off the event loop."""

    def __init__(self, cluster: Cluster) -> None:
        self._client = in_daemon_thread(partial(_connect_admin, cluster))

    async def __aenter__(self) -> "Admin":
        return self

    async def __aexit__(self, *error: object) -> None:
        in_daemon_thread(lambda: self._client.result().close())

    async def run(self, work: Callable[[Any], T]) -> T:
        """Call ``work`` with the client. It is called again after a failure that may pass, since
        kafka-python does not itself wait for a coordinator or a leader that is starting."""

        def patiently() -> T:
            client = self._client.result()
            give_up_at = time.monotonic() + _RETRY_FOR
            while True:
                try:
                    return work(client)
                except kafka.errors.RetriableError:
                    if time.monotonic() > give_up_at:
                        raise
                time.sleep(0.25)

        async with deadline("an answer about topics or offsets"):
            return await asyncio.wrap_future(in_daemon_thread(patiently))


async def administer(cluster: Cluster, work: Callable[[Any], T]) -> T:
    """`Admin.run`, with a client of its own."""
    async with Admin(cluster) as client:
        return await client.run(work)


def _report_orphan(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A client that was given up on can leave a request behind, whose failure is no news."""
    if not isinstance(context.get("exception"), KAFKA_ERRORS):
        loop.default_exception_handler(context)


def run(cluster: Cluster, command: Coroutine[Any, Any, T]) -> T:
    """Run a command, and put Kafka's failures in the user's terms."""
    try:
        with asyncio.Runner() as runner:
            runner.get_loop().set_exception_handler(_report_orphan)
            return runner.run(command)
    except StreamprocError:
        raise
    except KAFKA_ERRORS as error:
        advice = "Check that it is running, and that the --tls and --sasl options suit that port."
        raise StreamprocError(
            f"Kafka at {cluster.broker} failed: {explain(error, advice)}"
        ) from None
