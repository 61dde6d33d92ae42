"""What the loops of one worker share."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aiokafka.errors import InvalidSessionTimeoutError

from streamproc.engine.messages import one
from streamproc.engine.pulse import DeploymentState
from streamproc.engine.store import StoreError
from streamproc.reading import RegistryUnavailable
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import clients, wire
from streamproc.service.kafka.failures import KAFKA_ERRORS, explain
from streamproc.service.worker.metrics import Metrics
from streamproc.service.worker.watchdog import Watchdog
from streamproc.settings import Service
from streamproc.ties.window import Clock
from streamproc.units import iso

log = logging.getLogger("streamproc")

Loop = Callable[[Watchdog], Awaitable[None]]


@dataclass
class Runtime:
    deployment: Deployment
    service: Service
    state: Path
    refit_interval: float
    seen: DeploymentState  # The whole deployment at the monitor's last look, for the pulses.
    metrics: Metrics = field(default_factory=Metrics)
    watchdogs: dict[str, Watchdog] = field(default_factory=dict)  # Of the loops that health needs.
    clock: Clock = field(default_factory=Clock)  # Of all contacts that this worker knows of.
    shards: int = 0  # How many this worker has.
    backlog: bool = False  # Intake is far behind, so refits had better wait for more.
    refitting: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    sweeping: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def patience(self) -> float:
        """Seconds without progress that count as a stall. A rebalance must fit well within it."""
        return max(3 * self.service.session_timeout, 10)

    @property
    def heartbeat_interval(self) -> float:
        """Seconds between a member's signs of life, and so until it hears of a rebalance."""
        return min(self.service.session_timeout / 5, 2)

    @property
    def most_waiting(self) -> int:
        """Contacts that a shard may hold in memory before it must refit."""
        return min(max(8_000_000 // max(self.shards, 1), 50_000), 1_000_000)

    def group_options(self, name: str) -> dict[str, Any]:
        timeout = self.service.session_timeout
        return {
            "group_id": self.deployment.group(name),
            "session_timeout_ms": int(timeout * 1000),
            "heartbeat_interval_ms": int(self.heartbeat_interval * 1000),
            "request_timeout_ms": int(self.patience * 1000),
            **clients.QUIET,
        }

    async def alert(self, kind: str, message: str, **details: Any) -> None:
        log.error("Alert (%s): %s", kind, message)
        self.metrics.alerts.labels(kind).inc()
        content = {"time": iso(time.time()), "kind": kind, "message": message, **details}
        await wire.publish(self.deployment.cluster, [one("alerts", None, content)])

    async def keep_running(self, name: str, loop: Loop, essential: bool = True) -> None:
        """Start a loop afresh whenever Kafka or the disk fails it. Any other error ends the worker.

        Each loop begins by finding out where it stands, so this is all the recovery there is. An
        ``essential`` loop is also restarted when it makes no progress, and the worker is ready
        only while it works.
        """
        pause = 0.1
        problem = "is starting"
        try:
            while True:
                watchdog = Watchdog(self.patience if essential else None, problem)
                if essential:
                    self.watchdogs[name] = watchdog
                try:
                    async with watchdog.watching():
                        await loop(watchdog)
                except InvalidSessionTimeoutError:
                    raise
                except (*KAFKA_ERRORS, StoreError, RegistryUnavailable) as error:
                    log.warning("Restarting %s after %s", name, explain(error))
                    self.metrics.restarts.labels(name).inc()
                    problem = f"is restarting after {type(error).__name__}"
                    watchdog.failed(problem)
                pause = min(2 * pause, 5) if time.monotonic() - watchdog.began < 30 else 0.2
                await asyncio.sleep(pause)
        finally:
            self.watchdogs.pop(name, None)
