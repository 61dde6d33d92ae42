"""Follows the shards' pulses, and raises the alerts that they call for."""

import asyncio
import time
from datetime import date

import msgspec

from streamproc.engine.drift import Alert, Rhythm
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
        self.rhythm = Rhythm(self._deployment.shards)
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
        span = max(first, self.rhythm.offset + 1), before
        return [
            (record.offset, _decode(record.value))
            async for records in wire.read(cluster, {partition: span})
            for record in records
        ]

    async def tick(self) -> None:
        deployment, now = self._deployment, time.time()
        saved = deployment.control.notes.get("rhythm")
        if saved and saved["offset"] > self.rhythm.offset:
            self.rhythm = msgspec.convert(saved, Rhythm, str_keys=True)
        if self._resuming and (heard := self._unheard):
            heard[:0] = await self._missed(before=heard[0][0])
            if heard is not self._unheard:  # Another rebalance came meanwhile.
                return
            self._resuming = False
        rhythm, pulses, self._unheard = self.rhythm, self._unheard, []
        for offset, pulse in pulses:
            if offset > rhythm.offset:
                day = None if pulse.clock is None else (pulse.clock - date(1970, 1, 1)).days
                rhythm.hear(pulse.shard, day, pulse.activity, now)
                rhythm.offset = offset
        day, seen = self._reached
        if self._runtime.backlog or any(pulse.lag > _BEHIND for _, pulse in pulses):
            self._reached = 0, now
        elif now - seen > 2 * self._runtime.refit_interval + 2:
            # Partitions are read unevenly, so a day is judged a while after the clock has left it.
            self._reached = rhythm.day, now
            self._alerts += await asyncio.to_thread(
                rhythm.drift, day, deployment.basis, deployment.model.zone
            )
        self._alerts += rhythm.silence(now, self._silence)
        if self._alerts or now - self._saved_at > _SAVE_INTERVAL:
            while self._alerts:
                await self._runtime.alert(*self._alerts[0])
                del self._alerts[0]
            await wire.publish(deployment.cluster, [note("rhythm", rhythm)])
            self._saved_at = now
