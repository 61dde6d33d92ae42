"""Checks the worker's loops from outside, against what the brokers say is waiting for them.

A loop can be alive and yet get nothing, for example when its fetches are lost on the way. Only
the offsets on the broker show that.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Hashable
from functools import partial

from streamproc.service.feed_progress import FeedProgress, read_progress
from streamproc.service.kafka import clients, topics
from streamproc.service.worker.intake_loop import IntakeLoop
from streamproc.service.worker.membership import Membership
from streamproc.service.worker.runtime import Runtime, log
from streamproc.service.worker.watchdog import Watchdog

LOOK_INTERVAL = 3.0
_LOOK_INTERVAL_WHILE_UNREADY = 0.5


class _Waits:
    """How long each of several readers has had work, and not moved."""

    def __init__(self) -> None:
        self._since: dict[Hashable, tuple[int | None, float]] = {}
        self.proven: set[Hashable] = set()  # Those that have been seen to move, or without work.

    def seconds(self, reader: Hashable, position: int | None, has_work: bool) -> float:
        now = time.monotonic()
        before = self._since.get(reader)
        has_moved = before is not None and before[0] != position
        if has_moved or not has_work:
            self.proven.add(reader)
        if not has_work:
            self._since.pop(reader, None)
            return 0.0
        if before is None or has_moved:
            self._since[reader] = position, now
        return now - self._since[reader][1]


class Monitor:
    def __init__(self, runtime: Runtime, intake: IntakeLoop, membership: Membership) -> None:
        self._runtime = runtime
        self._deployment = runtime.deployment
        self._intake = intake
        self._membership = membership
        self._waits = _Waits()
        self._stalls: list[str] = []
        self._has_seen_the_feed_move = False
        self._alerted = False

    def problems(self) -> list[str]:
        """Why the worker is not ready, in sentences that hold no id. None if it is."""
        watchdogs = self._runtime.watchdogs
        shards = self._membership.assigned or ()
        names = dict.fromkeys(["monitor", *watchdogs, *(f"shard {number}" for number in shards)])
        states = {n: watchdogs[n].problem if n in watchdogs else "is starting" for n in names}
        problems = [f"{name}: {state}" for name, state in states.items() if state] + self._stalls
        if not (problems or self._has_seen_the_feed_move):
            return ["The feed has not been read yet."]
        return problems

    async def run(self, watchdog: Watchdog) -> None:
        runtime = self._runtime
        look = partial(read_progress, deployment=self._deployment, also=self._intake.topics)
        try:
            async with clients.Admin(self._deployment.cluster) as admin:
                while True:
                    feed = await admin.run(look)
                    self._stalls = self._check_feed(feed) + await self._check_readers(admin)
                    self._show(feed)
                    watchdog.working()
                    await self._alert_once()
                    unready = self.problems() and not self._stalls
                    await asyncio.sleep(_LOOK_INTERVAL_WHILE_UNREADY if unready else LOOK_INTERVAL)
        finally:
            runtime.seen = runtime.seen._replace(events_lag=None)

    def _check_feed(self, feed: FeedProgress) -> list[str]:
        """The feed counts as stalled for every worker, whichever of them should be reading it."""
        stuck: defaultdict[str, int] = defaultdict(int)
        for partition, progress in feed.partitions.items():
            waited = self._waits.seconds(partition, progress.next, progress.unread > 0)
            if waited > self._runtime.patience:
                stuck[partition.topic] += progress.unread
                if partition in self._intake.partitions:
                    self._restart("intake", f"{partition.topic} has unread events")
        self._has_seen_the_feed_move |= self._waits.proven >= feed.partitions.keys()

        own = self._deployment.cluster.topic("events")
        retire = f"If that feed has ended, start a worker with --events-topic {own}."
        stalls = [
            f"The feed's topic {name} does not exist. {retire}" for name in feed.missing_topics
        ]
        for topic, unread in stuck.items():
            stall = f"{unread:,} events wait in {topic}, and intake is not reading them."
            if topic not in self._intake.topics:
                stall += f" This worker lacks --events-topic {topic}. {retire}"
            stalls.append(stall)
        return stalls

    async def _check_readers(self, admin: clients.Admin) -> list[str]:
        """The loops that read `contacts` and `control`, where each knows its own position."""
        readers = {p: ("control", at) for p, at in self._deployment.control.positions.items()}
        contacts = self._deployment.partitions("contacts")
        for number, position in self._membership.positions().items():
            readers[contacts[number]] = f"shard {number}", position
        stalls = []
        for partition, end in (await admin.run(partial(topics.offsets, wanted=readers))).items():
            name, position = readers[partition]
            watchdog = self._runtime.watchdogs.get(name)
            has_work = position < end and watchdog is not None and not watchdog.is_computing
            if self._waits.seconds(partition, position, has_work) > self._runtime.patience:
                stalls.append(f"{name} is not reading {partition.topic}.")
                self._restart(name, f"{partition.topic} has unread messages")
        return stalls

    def _restart(self, name: str, work: str) -> None:
        watchdog = self._runtime.watchdogs.get(name)
        patience = self._runtime.patience
        if watchdog and not watchdog.is_computing and time.monotonic() - watchdog.began > patience:
            watchdog.restart(f"no progress for {patience:g} s, though {work}")

    def _show(self, feed: FeedProgress) -> None:
        runtime = self._runtime
        runtime.seen = runtime.seen._replace(
            events=feed.events,
            events_lag=feed.unread,
            stalled=bool(self._stalls),
            phone_region=min(self._deployment.control.phone_regions, default=None),
        )
        own = [p.unread for name, p in feed.partitions.items() if name in self._intake.partitions]
        runtime.metrics.events_lag.set(sum(own) if own else feed.unread * bool(self._stalls))

    async def _alert_once(self) -> None:
        if self._stalls and not self._alerted:
            await self._runtime.alert("stalled", " ".join(self._stalls))
        elif self._alerted and not self._stalls:
            log.info("The feed is moving again.")
        self._alerted = bool(self._stalls)
