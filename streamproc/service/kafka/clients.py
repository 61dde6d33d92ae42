"""Kafka clients, all with the same security settings."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeVar

import aiokafka.errors
import kafka.errors
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from kafka import KafkaAdminClient

from streamproc.errors import StreamprocError
from streamproc.settings import Cluster

T = TypeVar("T")

# What a broker that is away, slow or has changed its mind can cause.
KAFKA_ERRORS = (
    aiokafka.errors.KafkaError,
    aiokafka.errors.ConsumerStoppedError,
    aiokafka.errors.IllegalOperation,  # Sending with a producer that was fenced a moment ago.
    kafka.errors.KafkaError,
    TimeoutError,
    ConnectionError,
)
_COORDINATOR_ERRORS = (
    kafka.errors.CoordinatorNotAvailableError,
    kafka.errors.CoordinatorLoadInProgressError,
    kafka.errors.NotCoordinatorError,
)
BATCH_BYTES = 900_000  # Brokers refuse batches over 1 MiB by default.


def _is_abort_marker(_: Any, batch: Any) -> bool:
    record = next(batch, None)
    return record is not None and bool(ControlRecord.parse(record.key) == ABORT_MARKER)


# Compaction can leave a transaction's marker as a batch with no record. Java's client passes over
# it (KAFKA-7467). aiokafka 0.14 raises, and could then never read beyond it.
PartitionRecords._contains_abort_marker = _is_abort_marker


def _tls(cluster: Cluster) -> ssl.SSLContext | None:
    if not (cluster.tls or cluster.tls_ca or cluster.tls_cert or cluster.tls_key):
        return None
    try:
        context = ssl.create_default_context(cafile=cluster.tls_ca)
        if cluster.tls_cert or cluster.tls_key:
            password = os.environ.get("STREAMPROC_TLS_KEY_PASSWORD", "")
            context.load_cert_chain(cluster.tls_cert or "", cluster.tls_key, password)
    except OSError as error:
        raise StreamprocError(
            f"Cannot load --tls-ca, --tls-cert or --tls-key: {error}. They must be PEM files, and "
            "an encrypted key needs STREAMPROC_TLS_KEY_PASSWORD."
        ) from None
    return context


def connection(cluster: Cluster) -> dict[str, Any]:
    """The keywords that aiokafka and kafka-python both take."""
    if cluster.broker is None:
        raise StreamprocError("Say where Kafka is, with --broker HOST:PORT.")
    context = _tls(cluster)
    protocol = "PLAINTEXT" if context is None else "SSL"
    keywords = {"bootstrap_servers": cluster.broker.split(","), "ssl_context": context}
    if cluster.sasl_mechanism is None and cluster.sasl_user is None:
        return keywords | {"security_protocol": protocol}
    file = cluster.sasl_password_file
    password = (
        file.read_text("utf-8-sig").rstrip("\r\n")
        if file
        else os.environ.get("STREAMPROC_SASL_PASSWORD")
    )
    if not (cluster.sasl_mechanism and cluster.sasl_user and password):
        raise StreamprocError(
            "SASL needs --sasl-mechanism, --sasl-user, and a password in --sasl-password-file or "
            "STREAMPROC_SASL_PASSWORD."
        )
    return keywords | {
        "security_protocol": f"SASL_{protocol}",
        "sasl_mechanism": cluster.sasl_mechanism,
        "sasl_plain_username": cluster.sasl_user,
        "sasl_plain_password": password,
    }


@asynccontextmanager
async def _started(client: Any, close_socket: Callable[[], Any]) -> AsyncIterator[Any]:
    try:
        await client.start()
        yield client
    finally:  # With the broker away, a client would wait for ever to say goodbye.
        stopping = asyncio.ensure_future(client.stop())
        await asyncio.wait([stopping], timeout=3)
        stopping.cancel()
        stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
        with suppress(*KAFKA_ERRORS):
            await close_socket()


def consumer(cluster: Cluster, **options: Any) -> Any:
    """A started consumer, for ``async with``. It sees committed data only, commits nothing by
    itself, and never moves its position in silence."""
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
    }
    client = AIOKafkaConsumer(client_id="streamproc", **connection(cluster), **defaults | options)
    return _started(client, client._client.close)


def producer(cluster: Cluster, **options: Any) -> Any:
    """A started producer, for ``async with``: idempotent, and so with ``acks=all``."""
    client = AIOKafkaProducer(
        client_id="streamproc",
        enable_idempotence=True,
        max_batch_size=BATCH_BYTES,
        **connection(cluster),
        **options,
    )
    return _started(client, client.client.close)


@contextmanager
def admin(cluster: Cluster) -> Iterator[Any]:
    client = KafkaAdminClient(
        client_id="streamproc", bootstrap_timeout_ms=8000, **connection(cluster)
    )
    try:
        yield client
    finally:
        client.close()


async def administer(cluster: Cluster, work: Callable[[Any], T]) -> T:
    """Run blocking calls on an admin client, off the event loop."""

    def run() -> T:
        with admin(cluster) as client:
            for _ in range(40):  # kafka-python does not wait for a coordinator that is starting.
                with suppress(*_COORDINATOR_ERRORS):
                    return work(client)
                time.sleep(0.25)
            return work(client)

    return await asyncio.to_thread(run)


def run(cluster: Cluster, command: Coroutine[Any, Any, T]) -> T:
    """Run a command, and put Kafka's failures in the user's terms."""
    try:
        return asyncio.run(command)
    except KAFKA_ERRORS as error:
        kind = type(error).__name__
        if "Authorization" in kind:
            advice = "This user lacks an ACL; the operations manual lists them."
        elif "Authentication" in kind:
            advice = "Check the --sasl options and the password."
        else:
            advice = (
                "Check that it is running, and that the --tls and --sasl options suit that port."
            )
        cause = str(error) if kind in str(error) else f"{kind} {error}".strip()
        raise StreamprocError(f"Kafka at {cluster.broker} failed: {cause}. {advice}") from None
