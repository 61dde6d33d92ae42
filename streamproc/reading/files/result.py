"""One table of a log, read through, with the rules that need its whole column of times."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import polars as pl

from streamproc.arrays import Ints
from streamproc.errors import StreamprocError
from streamproc.prefetch import prefetch
from streamproc.reading.files.strays import range_without_strays
from streamproc.reading.files.table import Table
from streamproc.reading.files.text import wrong_encoding
from streamproc.reading.rows import RowOutcome, Rows
from streamproc.reading.rules import Rules
from streamproc.reading.values.durations import count_points, may_have_thousands_points
from streamproc.reading.values.written import DayOrder, patterns_for
from streamproc.units import DAY
from streamproc.workspace import PartedTable, Workspace

_EXAMPLES = 3
_MOST_MISFITS = 0.01  # A share of the rows. More than this are no slips.
_YEAR_2001 = 10**9
_SHOWN_ROLE = {RowOutcome.BAD_DURATION: "duration", RowOutcome.BAD_ZONE: "zone"}


class TableResult:
    """The contacts and rejects of one table, each with its line."""

    def __init__(self, table: Table, workspace: Workspace, order: DayOrder) -> None:
        self.table = table
        self.order = order
        self.contacts = PartedTable()
        self.rejects = PartedTable()
        self.contact_columns: set[str] = set()
        self.effects: Counter[str] = Counter()  # How many rows each option acted on.
        self.counts = np.zeros(len(RowOutcome), np.int64)
        self.first_time: object = None
        self.stray_span: tuple[int, int] | None = None
        self._workspace = workspace
        self._points: Counter[str] = Counter()  # See `count_points`.
        self.rows_by_day: Counter[int] = Counter()  # Of all rows with a readable time.
        self._examples: dict[RowOutcome, list[tuple[int, str]]] = {}

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    def read(self, rules: Rules, now: float, progress: Callable[[int], None] | None) -> None:
        columns = self.table.columns
        rules.start(self.order, f"{columns.get('date', '')} {columns.get('time', '')}".strip())
        runs = prefetch(filter(len, self.table.read()))
        for rows, values in prefetch((rows, rules.choose(rows, now)) for rows in runs):
            self._count_days(values.seconds[values.has_time] // DAY)
            self.contact_columns.update(values.optional)
            for contacts in rules.contacts(rows, values):
                self._append(self.contacts, contacts)
            self._account(rows)
            if rules.options.duration and self.table.kind.endswith("separated"):
                self._points.update(count_points(rows.cells["duration"]))
            if self.first_time is None and values.has_time.any():
                self.first_time = rows.cells["time"][int(values.has_time.argmax())]
            if progress:
                progress(len(rows))

    def _append(self, table: PartedTable, rows: pl.DataFrame) -> None:
        if rows.height:
            table.parts.append(self._workspace.save(rows))

    def _count_days(self, days: Ints) -> None:
        counts = np.bincount(days)
        self.rows_by_day.update({int(day): int(counts[day]) for day in np.flatnonzero(counts)})

    def _account(self, rows: Rows) -> None:
        counts = np.bincount(rows.outcomes, minlength=len(RowOutcome))
        self.counts += counts
        self.effects += rows.effects
        rejected = rows.outcomes > RowOutcome.FILTERED
        found = pl.DataFrame({"line": rows.lines[rejected], "outcome": rows.outcomes[rejected]})
        self._append(self.rejects, found)
        for outcome in RowOutcome:
            if outcome >= RowOutcome.MALFORMED and counts[outcome]:
                self._keep_examples(rows, outcome)

    def _keep_examples(self, rows: Rows, outcome: RowOutcome) -> None:
        """Keep the first few lines with this outcome, each with the cell to show in a refusal."""
        examples = self._examples.setdefault(outcome, [])
        cells = rows.cells.get(_SHOWN_ROLE.get(outcome, "time"), rows.cells["time"])
        indexes = np.flatnonzero(rows.outcomes == outcome)[: _EXAMPLES - len(examples)]
        shown = cells.gather(indexes).cast(pl.String).fill_null("")
        examples.extend(zip(rows.lines[indexes].tolist(), shown, strict=True))

    def own_order(self) -> bool | None:
        """Whether the table's dates put the day first, if they show it."""
        few, many = sorted([self.order.only_day_first, self.order.only_month_first])
        if few > _MOST_MISFITS * many:
            raise StreamprocError(
                f"{self.table.name} has dates with the day first and dates with the month first. "
                "Export it again, or give --time-format day-first or month-first."
            )
        return self.order.only_day_first == many if many else None

    def check(self, encoding_given: bool) -> None:
        """Refuse a table that an option would put right, or that is mostly unreadable."""
        if self.counts[RowOutcome.ENCODING] and not encoding_given:
            line = self._examples[RowOutcome.ENCODING][0][0]
            raise wrong_encoding(f"Line {line} of {self.table.name}")
        if self.counts[RowOutcome.AMBIGUOUS_DATE]:
            patterns = patterns_for(self._examples[RowOutcome.AMBIGUOUS_DATE][0][1].strip())
            raise self._refusal(
                "could have the day or the month first. Give --time-format day-first or month-first"
                + (", or the pattern: {!r} or {!r}".format(*patterns) if patterns else ""),
                [RowOutcome.AMBIGUOUS_DATE],
            )
        if may_have_thousands_points(self._points):
            raise StreamprocError(
                f"{self.table.name} has durations such as 1.250, whose point could mark thousands "
                "or decimals. Save them as whole seconds, with no separator."
            )
        small = self.counts[RowOutcome.SMALL_NUMBER]
        # Times that count from a study's start pass for the 1970s once they are large enough.
        none_recent = max(self.rows_by_day, default=0) * DAY < _YEAR_2001
        if none_recent and small > _MOST_MISFITS * self.rows:
            raise self._refusal(
                "has times that are too small for Unix time. If they count seconds from some "
                "start, give it, as in --time-origin 2024-01-08T00:00. If they are a spreadsheet's "
                "day numbers, give --time-format excel. Otherwise, choose --time",
                [RowOutcome.SMALL_NUMBER],
            )
        unreadable = int(self.counts[RowOutcome.MALFORMED :].sum())
        if 2 * unreadable > self.rows:
            commonest = sorted(self._examples, key=lambda outcome: -self.counts[outcome])
            raise self._refusal(
                f"has {unreadable:,} unreadable rows of {self.rows:,}", commonest[:2]
            )

    def _refusal(self, problem: str, outcomes: list[RowOutcome]) -> StreamprocError:
        lines = [f"{self.table.name} {problem}."]
        for outcome in outcomes:
            for line, cell in self._examples[outcome]:
                shown = f" ({_SHOWN_ROLE.get(outcome, 'time')} {cell[:60]!r})" if cell else ""
                lines.append(f"  line {line}{shown}: {outcome.detail}")
        return StreamprocError("\n".join(lines))

    def reject_strays(self, rules: Rules) -> None:
        first, last = range_without_strays(self.rows_by_day, self.rows, rules.since, rules.until)
        if np.isinf(first) and np.isinf(last):
            return
        is_kept = pl.col("second").is_between(first, last)
        kept = PartedTable()
        found = []
        for contacts in self.contacts:
            self._append(kept, contacts.filter(is_kept))
            found.append(contacts.filter(~is_kept).select("line", "second").unique())
        self._workspace.discard(self.contacts)
        self.contacts = kept
        strays = pl.concat(found).unique().sort("line") if found else pl.DataFrame()
        if strays.height:
            outcome = pl.lit(RowOutcome.STRAY.value, pl.UInt8)
            self._append(self.rejects, strays.select("line", outcome=outcome))
            self.counts[[RowOutcome.USED, RowOutcome.STRAY]] += [-strays.height, strays.height]
            seconds = strays["second"].to_numpy()
            self.stray_span = int(seconds.min()), int(seconds.max())

    def discard(self) -> None:
        self._workspace.discard(self.contacts)
        self._workspace.discard(self.rejects)
