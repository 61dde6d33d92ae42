"""Shares the shards among the workers, through a consumer group that reads nothing."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from streamproc.engine.store import Store
from streamproc.service.kafka import clients
from streamproc.service.worker.runtime import Runtime, log
from streamproc.service.worker.shard_loop import ShardLoop, run_shard
from streamproc.service.worker.take_over import store_path
from streamproc.service.worker.watchdog import Watchdog

_KEEP_STORES = 3600  # Seconds for which the store of a shard that went elsewhere may be of use.


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """A shard keeps running through a rebalance that leaves it here. Fencing makes that safe."""

    def __init__(self, runtime: Runtime) -> None:
        self.assigned: set[int] | None = None
        self._runtime = runtime
        self._reassigned = asyncio.Event()
        self._consumer: Any = None
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._serving: dict[int, ShardLoop] = {}
        self._last_owned = dict.fromkeys(range(runtime.deployment.shards), time.monotonic())

    def positions(self) -> dict[int, int]:
        """The next frame that each shard in service will read."""
        return {number: loop.shard.offset for number, loop in self._serving.items()}

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """The assignment that follows says which shards really go."""

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self.assigned = {partition.partition for partition in assigned}
        self._reassigned.set()
        self._runtime.shards = len(assigned)
        log.info("This worker has shards %s.", sorted(self.assigned))

    async def run(self, watchdog: Watchdog) -> None:
        cluster = self._runtime.deployment.cluster
        options = self._runtime.group_options("shards") | {
            "partition_assignment_strategy": [StickyPartitionAssignor],
            "auto_offset_reset": "latest",  # Its positions are never used.
        }
        try:
            async with clients.consumer(cluster, **options) as self._consumer:
                self._consumer.subscribe([cluster.topic("contacts")], listener=self)
                while True:
                    await self._consumer.getmany()  # It raises what has gone wrong in the group.
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._reassigned.wait(), 1)
                    self._reassigned.clear()
                    if self.assigned is not None:
                        with watchdog.computing():  # A shard that goes may be in a long refit.
                            await self._follow_assignment(self.assigned)
                        watchdog.working()
        finally:
            self.assigned = None
            await self._stop(list(self._tasks))

    async def _follow_assignment(self, assigned: set[int]) -> None:
        runtime = self._runtime
        await self._stop(self._tasks.keys() - assigned)
        for number in assigned - self._tasks.keys():
            loop = partial(run_shard, runtime, number, self._confirm, self._serving)
            self._tasks[number] = asyncio.create_task(runtime.keep_running(f"shard {number}", loop))
        for number, task in self._tasks.items():
            self._last_owned[number] = time.monotonic()
            if task.done():
                task.result()
        for number, since in list(self._last_owned.items()):
            if time.monotonic() - since > _KEEP_STORES:
                del self._last_owned[number]
                await asyncio.to_thread(Store.destroy, store_path(runtime.state, number))

    async def _confirm(self, partition: TopicPartition) -> None:
        """The broker takes a commit only from a member of the group's current generation."""
        await self._consumer.commit({partition: 0})

    async def _stop(self, numbers: Collection[int]) -> None:
        tasks = [self._tasks.pop(number) for number in numbers]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
