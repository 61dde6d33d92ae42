"""What the loops of one worker share."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamproc.engine.messages import one
from streamproc.engine.store import StoreError
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import clients, wire
from streamproc.service.worker.metrics import Metrics
from streamproc.units import iso

log = logging.getLogger("streamproc")


@dataclass
class Runtime:
    deployment: Deployment
    state: Path
    refit_interval: float
    session_timeout: float
    metrics: Metrics = field(default_factory=Metrics)
    shards: int = 0  # How many this worker has.
    backlog: bool = False  # Intake is far behind, so refits had better wait for more.
    refitting: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    sweeping: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def most_waiting(self) -> int:
        """Contacts that a shard may hold in memory before it must refit."""
        return min(max(8_000_000 // max(self.shards, 1), 50_000), 1_000_000)

    def group_options(self, name: str) -> dict[str, Any]:
        return {
            "group_id": self.deployment.group(name),
            "session_timeout_ms": int(self.session_timeout * 1000),
            "heartbeat_interval_ms": int(min(self.session_timeout / 5, 1) * 1000),
        }

    async def alert(self, kind: str, message: str, **details: Any) -> None:
        log.error("Alert (%s): %s", kind, message)
        self.metrics.alerts.labels(kind).inc()
        content = {"time": iso(time.time()), "kind": kind, "message": message, **details}
        await wire.publish(self.deployment.cluster, [one("alerts", None, content)])

    async def keep_running(self, name: str, loop: Callable[[], Awaitable[None]]) -> None:
        """Start a loop afresh whenever Kafka or the disk fails it. Any other error ends the worker.

        Each loop begins by finding out where it stands, so this is all the recovery there is.
        """
        pause = 0.1
        while True:
            began = time.monotonic()
            try:
                await loop()
            except (*clients.KAFKA_ERRORS, StoreError) as error:
                log.warning("Restarting %s after %s: %s", name, type(error).__name__, error)
                self.metrics.restarts.labels(name).inc()
            pause = min(2 * pause, 5) if time.monotonic() - began < 30 else 0.2
            await asyncio.sleep(pause)
