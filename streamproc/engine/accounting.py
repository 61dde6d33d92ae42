"""What became of each event. `status`, metrics, pulses and `Processor` all count in this way."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

import numpy as np

from streamproc.arrays import Mask
from streamproc.reading import Events

_USED, _FILTERED, _LATE, _FIRST_REASON = range(4)


class EventCounts(TypedDict):
    """Each event is in exactly one of these."""

    used: int  # It gave a contact in the window, new or not.
    filtered: int  # The input settings or an erasure left it out.
    late: int  # It was older than the window.
    rejected: dict[str, int]  # It could not be used, by reason.


def add_counts(parts: Iterable[EventCounts]) -> EventCounts:
    """The sum of any number of counts.

    >>> add_counts([])
    {'used': 0, 'filtered': 0, 'late': 0, 'rejected': {}}
    """
    total = EventCounts(used=0, filtered=0, late=0, rejected={})
    rejected: Counter[str] = Counter()
    for part in parts:
        total["used"] += part["used"]
        total["filtered"] += part["filtered"]
        total["late"] += part["late"]
        rejected.update(part["rejected"])
    total["rejected"] = dict(rejected.most_common())
    return total


def total_events(counts: EventCounts) -> int:
    return counts["used"] + counts["filtered"] + counts["late"] + sum(counts["rejected"].values())


class Outcomes:
    """The outcome of every event of one batch.

    Parameters
    ----------
    events
        What the reader made of the batch.
    window_start
        The window's first second, once the clock has seen this batch.
    kept
        Which of the batch's contacts are of people who have not been erased. Default: all.
    """

    def __init__(self, events: Events, window_start: int, kept: Mask | None = None) -> None:
        with_contacts = np.count_nonzero(np.bincount(events.indexes))
        size = with_contacts + len(events.rejects) + events.filtered
        self._codes = np.full(size, _FILTERED)
        is_late = events.contacts["second"].to_numpy() < window_start
        chosen = slice(None) if kept is None else kept
        self._codes[events.indexes[chosen]] = np.where(is_late, _LATE, _USED)[chosen]
        self._reasons = sorted({reject.reason for reject in events.rejects})
        for reject in events.rejects:
            self._codes[reject.index] = _FIRST_REASON + self._reasons.index(reject.reason)

    def count(self, start: int = 0, stop: int | None = None) -> EventCounts:
        """Count the events from one place in the batch up to another. Default: all."""
        counts = np.bincount(self._codes[start:stop], minlength=_FIRST_REASON).tolist()
        rejected = zip(self._reasons, counts[_FIRST_REASON:], strict=False)
        return EventCounts(
            used=counts[_USED],
            filtered=counts[_FILTERED],
            late=counts[_LATE],
            rejected={reason: count for reason, count in rejected if count},
        )
