"""Watches the feed's traffic for a change, and for silence.

Both signals come from the last 168 hours pooled into one weekly profile, which is free of the
daily and weekly cycle: its shares of the layers, and how far the basis is from explaining it.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from river.drift import ADWIN

from streamproc.arrays import Floats
from streamproc.basis import Basis
from streamproc.units import DAY, HOUR, HOURS
from streamproc.zones import local_hours

_REMEMBERED = 5 * HOURS  # Up to four weeks of profiles to compare with.
_LEAST_CONTACTS = 1000  # A week with fewer says too little.
_LEAST_CHANGE = 0.02  # Smaller changes are of no interest, however large the feed.
_NOISE = 5.0  # Over √contacts, the change that bursty contacts can give by chance.
_MISSED = 30  # Contacts that must have been due before a silence is one.


class Alert(NamedTuple):
    kind: str
    message: str


class Traffic(msgspec.Struct):
    """New contacts by hour since 1970, from the shards' pulses. It is small enough to publish."""

    shards: int
    offset: int = -1  # The last pulse taken.
    counts: dict[int, int] = {}
    clocks: dict[int, int] = {}  # By shard, in days.
    judged: int = 0  # Hours before this one are complete, and have been judged.
    since: int = 0  # Hours before this one belong to the time before the last drift.
    heard: float = 0.0  # When a contact last came, on the wall clock.
    silent: bool = False

    def hear(
        self, shard: int, clock: int | None, activity: Iterable[tuple[int, int]], now: float
    ) -> None:
        for hour, count in activity:
            self.counts[hour] = self.counts.get(hour, 0) + count
            self.heard, self.silent = now, False
        if clock is not None:
            self.clocks[shard] = clock

    @property
    def day(self) -> int:
        """The clock that every shard has reached, or 0."""
        return min(self.clocks.values()) if len(self.clocks) == self.shards else 0

    def drift(self, day: int, basis: Basis, zone: str) -> list[Alert]:
        """Judge the days before this one that have not been judged yet."""
        if not day or not self.counts:
            return []
        alerts, complete = list[Alert](), 24 * day
        self.since = self.since or 24 * (min(self.counts) // 24 + 1)
        for end in range(
            max(self.judged, self.since, complete - 53 * HOURS) + 24, complete + 1, 24
        ):
            if found := self._judge(max(self.since, end - _REMEMBERED), end, basis, zone):
                alerts, self.since = alerts + found, end
        self.judged = max(self.judged, complete)
        self.counts = {
            h: count for h, count in self.counts.items() if h >= self.judged - _REMEMBERED
        }
        return alerts

    def silence(self, now: float, patience: float) -> list[Alert]:
        """One alert when nothing has come for a while in which, a week before, much did."""
        quiet = now - self.heard
        if self.silent or not self.counts or quiet < patience:
            return []
        last = min(self.heard / HOUR, max(self.counts) + 1)  # In the feed's hours.
        hours = np.arange(math.floor(last), math.ceil(last + min(quiet / HOUR, HOURS)))
        covered = np.clip(
            np.minimum(hours + 1, last + quiet / HOUR) - np.maximum(hours, last), 0, 1
        )
        if min(self.counts) <= hours[0] - HOURS:
            usual = np.array([self.counts.get(hour - HOURS, 0) for hour in hours.tolist()])
        else:  # With no week to go by, suppose the dead of night.
            usual = np.full(len(hours), 0.01 * max(self.counts.values()))
        if (due := float(usual @ covered)) < _MISSED:
            return []
        self.silent = True
        return [
            Alert(
                "silence", f"No new contact for {quiet:,.0f} s, in which about {due:,.0f} were due."
            )
        ]

    def _judge(self, start: int, end: int, basis: Basis, zone: str) -> list[Alert]:
        if end - start < HOURS + 48:
            return []
        hours = np.arange(start, end)
        by_bin = np.zeros((len(hours) + 1, HOURS))
        bins = local_hours(hours * HOUR, zone) % HOURS
        by_bin[np.arange(len(hours)) + 1, bins] = [
            self.counts.get(hour, 0) for hour in hours.tolist()
        ]
        running = by_bin.cumsum(axis=0)
        weeks = running[HOURS:] - running[:-HOURS]
        if (contacts := weeks.sum(axis=1).min()) < _LEAST_CONTACTS:
            return []
        shares, misfit = _explain(weeks / weeks.sum(axis=1, keepdims=True), basis.profiles)
        unit = max(_LEAST_CHANGE, _NOISE / math.sqrt(contacts))
        day, alerts = np.datetime64(end * HOUR // DAY, "D"), []
        if moved := [j for j in range(shares.shape[1]) if _has_changed(shares[:, j] / unit)]:
            changes = ", ".join(
                f"{basis.names[j]} {shares[0, j]:.0%} to {shares[-1, j]:.0%}" for j in moved
            )
            alerts.append(
                Alert("mix_drift", f"The layer mix changed in the week to {day}: {changes}.")
            )
        if misfit[-1] > misfit[0] and _has_changed(misfit / unit):
            change = f"{misfit[0]:.3f} to {misfit[-1]:.3f} nats"
            alerts.append(Alert("fit_drift", f"The basis fits the week to {day} worse: {change}."))
        return alerts


def _explain(profiles: Floats, H: Floats) -> tuple[Floats, Floats]:
    """Each weekly profile's likeliest shares, and its divergence from the curve that they give."""
    shares = np.full((len(profiles), H.shape[1]), 1 / H.shape[1])
    for _ in range(30):
        shares *= (profiles / (shares @ H.T)) @ H
    return shares, (profiles * np.log(np.maximum(profiles, 1e-12) / (shares @ H.T))).sum(axis=1)


def _has_changed(signal: Floats) -> bool:
    """Neighbouring values share 167 of their 168 hours, which ADWIN does not expect, so the signal
    must also have moved by a whole unit."""
    if abs(signal[-1] - np.median(signal)) < 1:
        return False
    detector = ADWIN(clock=4)
    for value in (4 * signal).tolist():
        detector.update(value)
        if detector.drift_detected:
            return True
    return False
