"""Logs and feeds as users have them, turned into contacts. The rules are in docs/input.md.

`files` and `feeds` cut their input into `Rows` of cells. `rules` turns those into contacts, and
leaves the meaning of each cell to `values`.
"""

from streamproc.reading.feeds.events import EventReader, Events, Reject, as_events
from streamproc.reading.feeds.registry import RegistryUnavailable
from streamproc.reading.files.log import Log, Tally, read_log, spreadsheet_safe
from streamproc.reading.files.summary import summarise
from streamproc.reading.values.ids import canonical_ids, read_ids
from streamproc.reading.values.times import time_range

__all__ = [
    "EventReader",
    "Events",
    "Log",
    "RegistryUnavailable",
    "Reject",
    "Tally",
    "as_events",
    "canonical_ids",
    "read_ids",
    "read_log",
    "spreadsheet_safe",
    "summarise",
    "time_range",
]
