"""The feed's rate, freshness and health, from the shards' pulses."""

import time
from collections import defaultdict
from datetime import date
from typing import Any

from streamproc.engine.pulse import PULSE_INTERVAL
from streamproc.sink.messages import Pulse

HISTORY_SECONDS = 600
RATE_SECONDS = 10  # The rate is a mean over this time.
# Three missed pulses, less the second that a page waits between two requests.
SILENT_SECONDS = 3 * PULSE_INTERVAL - 1


class Feed:
    """What the latest pulses say. Each shard's pulses arrive in order, but shards interleave."""

    def __init__(self) -> None:
        self.newest: Pulse | None = None
        self._latest: dict[int, Pulse] = {}  # By shard.
        self._heard: dict[int, float] = {}  # By shard, on this machine's clock.
        self._contacts: defaultdict[int, float] = defaultdict(float)  # By Unix second.
        self._freshness: dict[int, float] = {}  # By Unix second.

    def add(self, pulse: Pulse, just_sent: bool) -> None:
        """Take in a pulse.

        Parameters
        ----------
        pulse
            The shard's next pulse.
        just_sent
            Whether it was read as soon as it was written. Its age then counts from now, so a
            worker whose clock is wrong does not look silent.
        """
        previous = self._latest.get(pulse.shard)
        self._latest[pulse.shard] = pulse
        now = time.time()
        self._heard[pulse.shard] = now if just_sent else min(now, pulse.time.timestamp())
        if self.newest is None or just_sent or pulse.time >= self.newest.time:
            self.newest = pulse
        self._extend_history(pulse, previous)

    def _extend_history(self, pulse: Pulse, previous: Pulse | None) -> None:
        end = int(pulse.time.timestamp())
        if previous:
            # Its contacts are spread over the time since the previous pulse, but not over an
            # outage, of which nothing is known.
            gap = end - int(previous.time.timestamp())
            span = max(1, gap) if gap <= SILENT_SECONDS else int(PULSE_INTERVAL)
            for second in range(end - span, end):
                self._contacts[second] += pulse.contacts / span
        if pulse.freshness_seconds is not None:
            worst = self._freshness.get(end - 1, 0)
            self._freshness[end - 1] = max(worst, pulse.freshness_seconds)
        for series in (self._contacts, self._freshness):
            if len(series) > 2 * HISTORY_SECONDS:
                for second in sorted(series)[:-HISTORY_SECONDS]:
                    del series[second]

    @property
    def age(self) -> float | None:
        """Seconds since the last pulse of any shard."""
        return time.time() - max(self._heard.values()) if self._heard else None

    @property
    def clock(self) -> date | None:
        """The UTC day that the feed has reached."""
        return max((pulse.clock for pulse in self._latest.values() if pulse.clock), default=None)

    def problem(self) -> str | None:
        """Why the workers cannot be trusted to keep the ties current, if there is a reason."""
        now = time.time()
        pulsing = [shard for shard, heard in self._heard.items() if now - heard <= SILENT_SECONDS]
        if self.newest is None or not pulsing:
            return "No worker has sent a pulse lately. Is one running?"
        shards = self.newest.shards or len(self._latest)
        if len(pulsing) < shards:
            silent = shards - len(pulsing)
            return f"No pulse has come lately from {silent} of {shards} shards. Is a worker down?"
        if any(pulse.stalled for pulse in self._latest.values()):
            return "A worker has work to do and makes no progress. See its log."
        return None

    def summary(self) -> dict[str, Any] | None:
        """The ``feed`` of ``/api/overview``, or None before the first pulse."""
        if self.newest is None or (age := self.age) is None:
            return None
        last_heard = max(self._heard.values())
        pulses = [
            pulse
            for shard, pulse in self._latest.items()
            if last_heard - self._heard[shard] <= SILENT_SECONDS
        ]
        complete_until = int(min(pulse.time.timestamp() for pulse in pulses))
        recent = range(complete_until - HISTORY_SECONDS, complete_until)
        seconds = [second for second in recent if second in self._contacts]
        rates = [self._contacts[second] for second in seconds]
        latest_rates = [self._contacts[s] for s in recent[-RATE_SECONDS:] if s in self._contacts]
        freshness = [p.freshness_seconds for p in pulses if p.freshness_seconds is not None]
        return {
            "shards": len(pulses),
            "last_pulse": max(pulse.time for pulse in pulses),
            "age_seconds": age,
            "stale": age > SILENT_SECONDS,
            "clock": self.clock,
            "window_start": max((p.window_start for p in pulses if p.window_start), default=None),
            "lag": sum(pulse.lag for pulse in pulses) + (self.newest.events_lag or 0),
            "events_lag": self.newest.events_lag,
            "events": self.newest.events,
            "dirty": sum(pulse.dirty for pulse in pulses),
            "contacts_per_second": sum(latest_rates) / len(latest_rates) if latest_rates else None,
            "freshness_seconds": max(freshness, default=None),
            "history": {
                "second": seconds,
                "contacts_per_second": rates,
                "freshness_seconds": [self._freshness.get(second) for second in seconds],
            },
        }
