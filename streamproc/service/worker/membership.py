"""Shares the shards among the workers, through a consumer group that reads nothing."""

import asyncio
import time
from collections.abc import Collection
from functools import partial
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from streamproc.engine.store import Store
from streamproc.service.kafka import clients
from streamproc.service.worker.runtime import Runtime, log
from streamproc.service.worker.shard_loop import ShardLoop, store_path

_KEEP_STORES = 3600  # Seconds for which the store of a shard that went elsewhere may be of use.


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """A shard keeps running through a rebalance that leaves it here. Fencing makes that safe."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._consumer: Any = None
        self._assigned: set[int] | None = None
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._loops: dict[int, ShardLoop] = {}
        self._last_owned = dict.fromkeys(range(runtime.deployment.shards), time.monotonic())

    @property
    def ready(self) -> bool:
        return self._assigned is not None and all(
            n in self._loops and self._loops[n].serving for n in self._assigned
        )

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """The assignment that follows says which shards really go."""

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self._assigned = {partition.partition for partition in assigned}
        self._runtime.shards = len(assigned)
        log.info("This worker has shards %s.", sorted(self._assigned))

    async def run(self) -> None:
        cluster = self._runtime.deployment.cluster
        options = self._runtime.group_options("shards") | {
            "partition_assignment_strategy": [StickyPartitionAssignor],
            "auto_offset_reset": "latest",  # Its positions are never used.
        }
        try:
            async with clients.consumer(cluster, **options) as self._consumer:
                self._consumer.subscribe([cluster.topic("contacts")], listener=self)
                while True:
                    await self._consumer.getmany(timeout_ms=100)
                    await self._follow_assignment()
        finally:
            self._assigned = None
            await self._stop(list(self._tasks))

    async def _follow_assignment(self) -> None:
        if self._assigned is None:
            return
        await self._stop(self._tasks.keys() - self._assigned)
        for number in self._assigned - self._tasks.keys():
            self._tasks[number] = asyncio.create_task(
                self._runtime.keep_running(f"shard {number}", partial(self._run_shard, number))
            )
        for number, task in self._tasks.items():
            self._last_owned[number] = time.monotonic()
            if task.done():
                task.result()
        for number, since in list(self._last_owned.items()):
            if time.monotonic() - since > _KEEP_STORES:
                del self._last_owned[number]
                await asyncio.to_thread(Store.destroy, store_path(self._runtime.state, number))

    async def _run_shard(self, number: int) -> None:
        self._loops[number] = ShardLoop(self._runtime, number, self._confirm)
        await self._loops[number].run()

    async def _confirm(self, partition: TopicPartition, offset: int) -> None:
        """The broker takes a commit only from a member of the group's current generation."""
        await self._consumer.commit({partition: offset})

    async def _stop(self, numbers: Collection[int]) -> None:
        tasks = [self._tasks.pop(number) for number in numbers]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
