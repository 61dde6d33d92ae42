"""Follows the shards' pulses, and raises the alerts that they call for."""

import asyncio
import time
from datetime import date

import msgspec

from streamproc.engine.drift import Alert, Traffic
from streamproc.service.control import note
from streamproc.service.kafka import wire
from streamproc.service.worker.runtime import Runtime

_SAVE_INTERVAL = 30.0
_BEHIND = 50  # Frames.


class _Pulse(msgspec.Struct):
    shard: int
    clock: date | None
    lag: int
    activity: list[tuple[int, int]]


_decode = msgspec.json.Decoder(_Pulse).decode


class Watch:
    """What it has heard is saved on the ``control`` topic, for whichever worker leads next."""

    def __init__(self, runtime: Runtime, silence: float) -> None:
        self._runtime, self._deployment, self._silence = runtime, runtime.deployment, silence
        self.traffic = Traffic(self._deployment.shards)
        self._unheard: list[tuple[int, _Pulse]] = []
        self._alerts: list[Alert] = []
        self._saved_at, self._resuming = 0.0, True
        self._reached = 0, 0.0  # A day of the clock, and when it was seen.

    def hear(self, offset: int, value: bytes) -> None:
        self._unheard.append((offset, _decode(value)))

    def resume(self) -> None:
        """After a rebalance Faust goes on from its own commit, which may be ahead of the save."""
        self._unheard, self._resuming = [], True

    async def _missed(self, before: int) -> list[tuple[int, _Pulse]]:
        cluster, (partition,) = self._deployment.cluster, self._deployment.partitions("pulse")
        first, _ = await wire.span(cluster, partition)
        span = max(first, self.traffic.offset + 1), before
        return [
            (record.offset, _decode(record.value))
            async for records in wire.read(cluster, {partition: span})
            for record in records
        ]

    async def _topic_was_made_anew(self) -> bool:
        (partition,) = self._deployment.partitions("pulse")
        _, end = await wire.span(self._deployment.cluster, partition)
        return end <= self.traffic.offset

    async def tick(self) -> None:
        deployment, now = self._deployment, time.time()
        saved = deployment.control.notes.get("rhythm")
        if saved and saved["offset"] > self.traffic.offset:
            self.traffic = msgspec.convert(saved, Traffic, str_keys=True)
        if self._resuming and (heard := self._unheard):
            heard[:0] = await self._missed(before=heard[0][0])
            if heard is not self._unheard:  # Another rebalance came meanwhile.
                return
            self._resuming = False
        traffic = self.traffic
        pulses = self._unheard
        self._unheard = []
        if pulses and pulses[0][0] <= traffic.offset and await self._topic_was_made_anew():
            traffic.offset = -1
            await deployment.control.write(note("rhythm", traffic))
        for offset, pulse in pulses:
            if offset > traffic.offset:
                day = None if pulse.clock is None else (pulse.clock - date(1970, 1, 1)).days
                traffic.hear(pulse.shard, day, pulse.activity, now)
                traffic.offset = offset
        day, seen = self._reached
        if self._runtime.backlog or any(pulse.lag > _BEHIND for _, pulse in pulses):
            self._reached = 0, now
        elif now - seen > 2 * self._runtime.refit_interval + 2:
            # Partitions are read unevenly, so a day is judged a while after the clock has left it.
            self._reached = traffic.day, now
            self._alerts += await asyncio.to_thread(
                traffic.drift, day, deployment.basis, deployment.model.zone
            )
        self._alerts += traffic.silence(now, self._silence)
        if self._alerts or now - self._saved_at > _SAVE_INTERVAL:
            while self._alerts:
                await self._runtime.alert(*self._alerts[0])
                del self._alerts[0]
            await wire.publish(deployment.cluster, [note("rhythm", traffic)])
            self._saved_at = now
