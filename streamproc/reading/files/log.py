"""A whole log: its contacts, and an account of every row."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from streamproc.reading.files.advice import check_options, what_filtered
from streamproc.reading.files.batching import regrouped, sorted_by_second
from streamproc.reading.files.result import TableResult
from streamproc.reading.files.sources import open_tables
from streamproc.reading.rows import RowOutcome
from streamproc.reading.rules import Rules, contacts_schema, with_schema
from streamproc.reading.values.written import DayOrder
from streamproc.settings import Input
from streamproc.workspace import PartedTable, Workspace

SORTED_IN_MEMORY = 2**22  # Contacts
_BATCH_ROWS = 1_000_000


@dataclass(frozen=True)
class Tally:
    """Each row is used, filtered or rejected for one reason."""

    rows: int
    used: int
    filtered: int
    rejected: dict[str, int]


class Log:
    """The contacts of some files, as `read_log` returns them.

    Close it, or use `with`, to remove its temporary files. Its counts stay.

    Attributes
    ----------
    contacts
        How many there are, duplicates included.
    schema
        The columns of its tables of contacts: `a`, `b`, `second`, `direction`, and `duration` and
        `offset` if any row has one.
    tally
        What became of the rows.
    """

    def __init__(
        self, results: list[TableResult], rules: Rules, workspace: Workspace, is_own: bool
    ) -> None:
        self.results = results
        self._rules = rules
        self._workspace = workspace
        self._owns_workspace = is_own
        self.contacts = sum(result.contacts.height for result in results)
        self.schema = contacts_schema(name for one in results for name in one.contact_columns)
        counts = sum((one.counts for one in results), np.zeros(len(RowOutcome), np.int64)).tolist()
        rejected = {
            outcome.reason: counts[outcome]
            for outcome in RowOutcome
            if outcome > RowOutcome.FILTERED and counts[outcome]
        }
        self.tally = Tally(
            sum(counts), counts[RowOutcome.USED], counts[RowOutcome.FILTERED], rejected
        )

    @property
    def parts(self) -> PartedTable:
        """The contacts as they were read. A part may lack the optional columns of `schema`."""
        return PartedTable.joined(result.contacts for result in self.results)

    def batches(self) -> Iterator[pl.DataFrame]:
        """The contacts, duplicates included, in no particular order."""
        return regrouped((with_schema(table, self.schema) for table in self.parts), _BATCH_ROWS)

    def in_time_order(self, rows: int) -> Iterator[pl.DataFrame]:
        """The contacts from first to last, `rows` at a time."""
        if self.contacts > SORTED_IN_MEMORY:
            return regrouped(sorted_by_second(self.batches(), self.schema, self._workspace), rows)
        return pl.concat([self.schema.to_frame(), *self.batches()]).sort("second").iter_slices(rows)

    def why_empty(self) -> str | None:
        """Sentences that say why the log gave no contact. None if it gave some."""
        if self.contacts:
            return None
        tally = self.tally
        if not tally.rows:
            return "The log has no rows."
        lines = [f"None of the {tally.rows:,} rows gave a contact."]
        lines += [f"  {line}" for line in what_filtered(self.results, self._rules, tally.filtered)]
        for reason, count in tally.rejected.items():
            lines.append(f"  {count:,} rejected as {reason}: {RowOutcome[reason.upper()].detail}")
        return "\n".join(lines)

    def write_rejects(self, path: Path | str) -> None:
        """Write the file, line and reason of each rejected row as CSV."""
        reasons = pl.Series([outcome.reason for outcome in RowOutcome])
        with Path(path).open("wb") as file:
            file.write(b"file,line,reason\n")
            for result in self.results:
                name = pl.lit(result.table.name.encode(errors="replace").decode())
                for rejects in regrouped(iter(result.rejects), _BATCH_ROWS):
                    rejects.select(
                        file=spreadsheet_safe(name),
                        line="line",
                        reason=reasons.gather(rejects["outcome"]),
                    ).sort("line").write_csv(file, include_header=False)

    def close(self) -> None:
        for result in self.results:
            result.discard()
        if self._owns_workspace:
            self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def read_log(
    sources: Any,
    options: Input,
    timezone: str | None,
    *,
    now: float | None = None,
    progress: Callable[[int], None] | None = None,
    workspace: Workspace | None = None,
) -> Log:
    """Read a log through, and account for each of its rows.

    Parameters
    ----------
    sources
        A path, several paths, folders, "-" for standard input, or a Polars or pandas table.
    options
        The input settings.
    timezone
        Where the people live. With None, times must be wall-clock times, and are kept as they are.
    now
        The Unix time by which a row is in the future. By default, this machine's.
    progress
        Called with the number of rows just read.
    workspace
        Holds the contacts, and runs a task for each file. Default: one of the log's own.

    Examples
    --------
    >>> table = pl.DataFrame({"From": ["bo", "bo"], "To": ["ann", "bo"], "Time": 1704708000})
    >>> with read_log(table, Input(), "UTC") as log:
    ...     next(log.batches()).rows(), log.tally.rejected
    ([('ann', 'bo', 1704708000, 2)], {'self': 1})
    """
    now = time.time() if now is None else now
    rules = Rules(options, timezone)
    is_own = workspace is None
    workspace = workspace or Workspace()
    try:
        tables = open_tables(sources, options, workspace)
        results = [TableResult(table, workspace, DayOrder(learns=True)) for table in tables]
        results = _read(results, rules, now, workspace, progress)
        for index, day_first in _to_read_again(results).items():
            results[index].discard()
            again = TableResult(results[index].table, workspace, DayOrder(day_first))
            [results[index]] = _read([again], rules, now, workspace, None)
        for result in results:
            result.check(encoding_given=options.encoding is not None)
            result.reject_strays(rules)
        check_options(results, rules)
    except BaseException:
        if is_own:
            workspace.close()
        raise
    return Log(results, rules, workspace, is_own)


def _read(
    results: list[TableResult],
    rules: Rules,
    now: float,
    workspace: Workspace,
    progress: Callable[[int], None] | None,
) -> list[TableResult]:
    """Read each table through. A task on another machine tells of its rows only at the end."""
    as_it_goes = progress if workspace.runs_here else None

    def read(result: TableResult) -> TableResult:
        result.read(rules, now, as_it_goes)
        return result

    results = workspace.map(read, results, uses_all_cores=True)
    if progress and not as_it_goes:
        progress(sum(result.rows for result in results))
    return results


def _to_read_again(results: list[TableResult]) -> dict[int, bool]:
    """The results that were read before their order of day and month was known, with that order.

    A file that does not show its order, such as one day's, takes the one that all others show.
    """
    own = [result.own_order() for result in results]
    shown = {order for order in own if order is not None}
    shared = shown.pop() if len(shown) == 1 else None
    orders = [shared if order is None else order for order in own]
    return {
        index: order
        for index, (result, order) in enumerate(zip(results, orders, strict=True))
        if order is not None
        and (result.order.left_open or result.order.day_first not in (None, order))
    }


def spreadsheet_safe(expr: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run. Signed numbers are left alone.

    >>> cells = pl.DataFrame({"id": ["=1+1", "+447700900001", "ann"]})
    >>> cells.select(spreadsheet_safe(pl.col("id")))["id"].to_list()
    ["'=1+1", '+447700900001', 'ann']
    """
    is_formula = expr.str.contains(r"^(\s*[=+\-@]|[\t\r\n])")
    is_number = expr.str.contains(r"^[+-][0-9]+(\.[0-9]+)?$")
    return pl.when(is_number | ~is_formula).then(expr).otherwise("'" + expr)
