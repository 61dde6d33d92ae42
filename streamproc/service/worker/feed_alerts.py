"""Notices a feed that is mostly rejected, or that leaps ahead in time."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from streamproc.arrays import Ints
from streamproc.engine.accounting import EventCounts, add_counts, total_events
from streamproc.reading import Reject
from streamproc.ties.window import LONGEST_GAP, Clock, days_of
from streamproc.units import DAY, HOUR, iso

_RECENT = 200  # Events.
_FEWEST = 10  # Fewer events say nothing about the feed.
_NO_FAULT = "unanswered", "service"  # A sound feed of calls may consist mostly of these.


class RejectWatch:
    """Follows the outcomes of the most recent events."""

    def __init__(self) -> None:
        self._batches: deque[EventCounts] = deque()
        self._events = 0
        self._details: dict[str, str] = {}
        self._said_at = -math.inf

    def add(self, counts: EventCounts, rejects: Sequence[Reject]) -> None:
        self._details.update((reject.reason, reject.detail) for reject in rejects)
        self._batches.append(counts)
        self._events += total_events(counts)
        while self._events - total_events(self._batches[0]) >= _RECENT:
            self._events -= total_events(self._batches.popleft())

    def message(self, now: float) -> str | None:
        """An alert when most are rejected, and again each hour for as long as that lasts."""
        rejected = add_counts(self._batches)["rejected"]
        faults = {reason: count for reason, count in rejected.items() if reason not in _NO_FAULT}
        if self._events < _FEWEST or 2 * sum(faults.values()) <= self._events:
            if not faults:
                self._said_at = -math.inf
            return None
        if now - self._said_at < HOUR:
            return None
        self._said_at = now
        reason = next(iter(faults))
        return (
            f"{sum(faults.values()):,} of the last {self._events:,} events were rejected, most as "
            f"{reason}. {self._details[reason]} Once the workers' settings suit the feed, "
            "`streamproc reread` reads those events again."
        )


class GapWatch:
    """Finds a stretch of over a week with no contact, ahead of the clock."""

    def __init__(self, clock: Clock) -> None:
        self._days = set(clock.days)
        self._from_day = clock.day

    def add(self, seconds: Ints) -> None:
        if len(seconds):
            self._days.update(days_of(seconds).tolist())

    def gap(self, clock: Clock) -> tuple[int, int] | None:
        """The days before and after a gap that enough contacts lie beyond.

        Ask only when no event is waiting, since partitions are read unevenly.
        """
        if clock.day is None or clock.witnessed_day is None:
            return None
        from_day = self._from_day or clock.day
        days = sorted(day for day in self._days | set(clock.days) if day >= from_day)
        self._days = {day for day in days if day >= clock.day}
        self._from_day = clock.day
        gaps = [(a, b) for a, b in pairwise(days) if a + LONGEST_GAP < b <= clock.witnessed_day]
        return gaps[-1] if gaps else None


def gap_message(before: int, after: int, trim_after: float) -> str:
    last, first, until = (iso(day * DAY)[:10] for day in (before, after, before + 2))
    return (
        f"The feed leaps from {last} to {first}. The window follows once contacts fall on three "
        "days beyond that gap, and older ties then leave it. If those contacts are a mistake, "
        f"`streamproc rebuild --until {until}` undoes that, within {trim_after:g} days."
    )
