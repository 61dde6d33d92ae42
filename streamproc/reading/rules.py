"""The rules that turn rows into contacts, for files and events alike."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from streamproc.arrays import Ints, Mask
from streamproc.reading.conditions import parse_condition
from streamproc.reading.fields import layout_of
from streamproc.reading.rows import RowOutcome, Rows, mark, merge
from streamproc.reading.values.ids import IdRules
from streamproc.reading.values.participants import find_pairs
from streamproc.reading.values.times import TimeReader, time_range
from streamproc.reading.values.written import DayOrder
from streamproc.settings import Input

CONTACTS = pl.Schema({"a": pl.String(), "b": pl.String(), "second": pl.Int64()})


class Timed(NamedTuple):
    """Each row's Unix second, and whether it has one."""

    seconds: Ints
    valid: Mask


class Rules:
    """Applied in two steps, `choose` and then `contacts`, which both fill in the rows' outcomes."""

    def __init__(self, options: Input, timezone: str | None) -> None:
        self._options, self._timezone = options, timezone
        self._ids = IdRules(options)
        self._conditions = [parse_condition(text) for text in options.where]
        self._services = list(layout_of(options).services)
        self.since, self.until = time_range(options, timezone)
        self.start(DayOrder())

    def start(self, order: DayOrder) -> None:
        """Begin a column of times, with what is known of its order of day and month."""
        self._times = TimeReader(self._options, self._timezone, order)

    def choose(self, rows: Rows, now: float) -> Timed:
        """Apply every rule but those about ids."""
        cells, outcomes = rows.cells, rows.outcomes
        for condition in self._conditions:
            if not condition.value.isascii():
                mark(outcomes, cells[condition.role].str.contains("\ufffd"), RowOutcome.ENCODING)
            mark(outcomes, ~condition.passes(cells[condition.role]), RowOutcome.FILTERED)
        seconds, faults = self._times.read(cells["time"], now)
        merge(outcomes, faults)
        mark(outcomes, (seconds < self.since) | (seconds >= self.until), RowOutcome.FILTERED)
        if "answer" in cells:
            answers = cells["answer"].fill_null("").str.strip_chars()
            mark(outcomes, answers.is_in(["", "0"]), RowOutcome.UNANSWERED)
        if self._services:
            mark(
                outcomes,
                cells["target"].str.strip_chars().is_in(self._services),
                RowOutcome.SERVICE,
            )
        return Timed(seconds, faults == 0)

    def contacts(self, rows: Rows, seconds: Ints) -> Iterator[pl.DataFrame]:
        """Frames of contacts with their lines. The outcomes are final once the last is taken."""
        cells = rows.cells
        for used, one, other in find_pairs(
            cells["source"], cells["target"], rows.outcomes, self._ids
        ):
            in_order = one < other
            yield pl.DataFrame(
                {
                    "a": one.zip_with(in_order, other),
                    "b": other.zip_with(in_order, one),
                    "second": seconds[used],
                    "line": rows.lines[used],
                }
            )
