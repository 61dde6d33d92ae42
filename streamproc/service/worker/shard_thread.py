"""The one thread that does all work on a shard's store, in order."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from streamproc.engine.shard import Shard
from streamproc.service.worker.watchdog import Watchdog

T = TypeVar("T")


class ShardThread:
    def __init__(self, number: int, watchdog: Watchdog) -> None:
        self._executor = ThreadPoolExecutor(1, f"shard-{number}")
        self._watchdog = watchdog
        self.shard: Shard | None = None  # Set in the thread, so that no cancellation leaks it.

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        with self._watchdog.computing():
            return await asyncio.wrap_future(self._executor.submit(function, *arguments))

    async def close(self) -> None:
        """Close the store, once the work that is under way has ended."""

        def close_store() -> None:
            if self.shard is not None:
                self.shard.store.close()

        closing = asyncio.wrap_future(self._executor.submit(close_store))
        self._executor.shutdown(wait=False)
        await asyncio.shield(closing)
