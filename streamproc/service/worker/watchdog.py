"""Ends a loop that has stopped making progress, whatever it is waiting for."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

LONGEST_WORK = 300  # Seconds for one step of computing, such as a first compile or a purge.


class Watchdog:
    """One run of one loop. With a ``patience``, it must report `progress` that often."""

    def __init__(self, patience: float | None, problem: str = "is starting") -> None:
        self._patience = patience
        self._problem: str | None = problem
        self._deadline = asyncio.timeout(patience)
        self._reason = f"no progress for {patience or 0:g} s"
        self._watching = False
        self.began = time.monotonic()
        self.is_computing = False

    @property
    def problem(self) -> str | None:
        """Why the loop does not count as working, or None if it does."""
        return self._reason if self._deadline.expired() else self._problem

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Run the loop inside this. It is cancelled, with a TimeoutError, if it gets stuck."""
        try:
            async with self._deadline:
                self._watching = True
                yield
        except TimeoutError:
            if self._deadline.expired():
                raise TimeoutError(self._reason) from None
            raise
        finally:
            self._watching = False

    def progress(self) -> None:
        """The loop is alive."""
        if self._deadline.expired():  # A client has swallowed the cancellation.
            raise TimeoutError
        self._allow(self._patience)

    def working(self) -> None:
        """The loop is alive, and has shown that it can do its job."""
        self.progress()
        self._problem = None

    def failed(self, problem: str) -> None:
        self._problem = problem

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Allow more time, for a wait that is not on Kafka."""
        self._allow(self._patience and max(self._patience, LONGEST_WORK))
        self.is_computing = True
        try:
            yield
        finally:
            self.is_computing = False
            self._allow(self._patience)

    def restart(self, reason: str) -> None:
        """End the loop from outside: it is alive, but its work is not getting done."""
        if self._watching and not self._deadline.expired():
            self._reason = reason
            self._deadline.reschedule(0)
            self._watching = False

    def _allow(self, seconds: float | None) -> None:
        if seconds is not None and self._watching and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + seconds)
