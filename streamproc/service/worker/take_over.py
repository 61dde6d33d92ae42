"""The steps by which a worker becomes the only one that emits a shard's ties."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

from aiokafka import TopicPartition

from streamproc.engine.recovery import Recovery
from streamproc.engine.shard import Shard
from streamproc.service.deployment import vital_topic_lost
from streamproc.service.kafka import wire
from streamproc.service.worker.runtime import Runtime, log
from streamproc.service.worker.shard_thread import ShardThread
from streamproc.service.worker.watchdog import LONGEST_WORK, Watchdog

# Raises unless the group has assigned this partition to this worker.
ConfirmOwnership = Callable[[TopicPartition], Awaitable[None]]


class OwnedShard(NamedTuple):
    shard: Shard
    sender: wire.Sender  # Transactional, under the shard's id.
    end: int  # Of the shard's frames, at the time of the take-over.


def store_path(state: Path, number: int) -> Path:
    return state / f"shard-{number}"


def note_rebuild(runtime: Runtime, number: int, reason: str) -> None:
    log.warning("Rebuilding the store of shard %d from Kafka: %s.", number, reason)
    runtime.metrics.rebuilds.inc()


async def take_over(
    runtime: Runtime,
    number: int,
    confirm: ConfirmOwnership,
    thread: ShardThread,
    watchdog: Watchdog,
    stack: AsyncExitStack,
) -> OwnedShard:
    """Fence the last owner, and catch the store up. The producer lives as long as ``stack``."""
    deployment = runtime.deployment
    partition = deployment.partitions("contacts")[number]

    # 1. Fence the last owner, which also aborts what it had not committed.
    sender = await stack.enter_async_context(
        deployment.sender(
            transactional_id=deployment.group(f"shard-{number}"),
            transaction_timeout_ms=LONGEST_WORK * 1000,
        )
    )
    watchdog.progress()
    # 2. Make sure that we are not the one who should have been fenced.
    await confirm(partition)
    watchdog.progress()
    # 3. Only now can the checkpoint no longer move.
    checkpoint = (await deployment.checkpoints(number)).get(number)
    watchdog.progress()
    await deployment.control.refresh()
    watchdog.progress()
    first, end = await wire.span(deployment.cluster, partition)
    if checkpoint is not None and checkpoint.offset > end:
        raise vital_topic_lost(deployment.cluster, "contacts")

    # 4. Bring the store level with the checkpoint.
    def open_store() -> Recovery:
        path = store_path(runtime.state, number)
        erasures = deployment.control.erasures
        recovery = Recovery(path, deployment.model, deployment.origin, checkpoint, first, erasures)
        thread.shard = recovery.shard
        return recovery

    recovery = await thread.run(open_store)
    if recovery.discarded:
        note_rebuild(runtime, number, recovery.discarded)
    async for records in wire.read(deployment.cluster, {partition: recovery.missed}):
        frames = [(record.offset, record.value) for record in records]
        with watchdog.computing():
            async with runtime.refitting:
                await thread.run(recovery.add, frames, runtime.most_waiting)
    shard = await thread.run(recovery.finish)
    stored = recovery.stored.offset
    log.info(
        "Shard %d has %d ties: offset %d came from the store, and %d from Kafka.",
        *(number, shard.committed.ties, stored, shard.offset - stored),
    )
    return OwnedShard(shard, sender, end)
