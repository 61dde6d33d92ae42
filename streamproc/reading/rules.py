"""The rules that turn rows into contacts, for files and events alike."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from streamproc.arrays import Ints, Mask
from streamproc.errors import StreamprocError
from streamproc.reading.conditions import parse_condition
from streamproc.reading.fields import layout_of
from streamproc.reading.ids import IdRules
from streamproc.reading.participants import find_pairs
from streamproc.reading.rows import Fate, Rows, mark, merge
from streamproc.reading.times import TimeReader, moment
from streamproc.reading.written import DayOrder
from streamproc.settings import Input

CONTACTS = pl.Schema({"a": pl.String(), "b": pl.String(), "second": pl.Int64()})


class Timed(NamedTuple):
    """Each row's Unix second, and whether it has one."""

    seconds: Ints
    valid: Mask


class Rules:
    """Applied in two steps, `choose` and then `contacts`, which both fill in the rows' fates."""

    def __init__(self, options: Input, timezone: str | None) -> None:
        self._options, self._timezone = options, timezone
        self._ids = IdRules(options)
        self._conditions = [parse_condition(text) for text in options.where]
        self._services = list(layout_of(options).services)
        zone = timezone or "UTC"
        self.since = moment("since", options.since, zone) if options.since else -math.inf
        self.until = moment("until", options.until, zone) if options.until else math.inf
        if self.since >= self.until:
            raise StreamprocError("--since must be before --until, or no contact is left.")
        self.start(DayOrder())

    def start(self, order: DayOrder) -> None:
        """Begin a column of times, with what is known of its order of day and month."""
        self._times = TimeReader(self._options, self._timezone, order)

    def choose(self, rows: Rows, now: float) -> Timed:
        """Apply every rule but those about ids."""
        cells, fates = rows.cells, rows.fates
        for condition in self._conditions:
            if not condition.value.isascii():
                mark(fates, cells[condition.role].str.contains("\ufffd"), Fate.ENCODING)
            mark(fates, ~condition.passes(cells[condition.role]), Fate.FILTERED)
        seconds, faults = self._times.read(cells["time"], now)
        merge(fates, faults)
        mark(fates, (seconds < self.since) | (seconds >= self.until), Fate.FILTERED)
        if "answer" in cells:
            answers = cells["answer"].fill_null("").str.strip_chars()
            mark(fates, answers.is_in(["", "0"]), Fate.UNANSWERED)
        if self._services:
            mark(fates, cells["target"].str.strip_chars().is_in(self._services), Fate.SERVICE)
        return Timed(seconds, faults == 0)

    def contacts(self, rows: Rows, seconds: Ints) -> Iterator[pl.DataFrame]:
        """Frames of contacts with their lines. The fates are final once the last is taken."""
        cells = rows.cells
        for used, one, other in find_pairs(cells["source"], cells["target"], rows.fates, self._ids):
            in_order = one < other
            yield pl.DataFrame(
                {
                    "a": one.zip_with(in_order, other),
                    "b": other.zip_with(in_order, one),
                    "second": seconds[used],
                    "line": rows.lines[used],
                }
            )
