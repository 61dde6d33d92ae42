"""A whole log: its contacts, and an account of every row."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from streamproc.reading.files.result import TableResult
from streamproc.reading.files.sources import open_tables
from streamproc.reading.files.spool import Scratch, regrouped, sorted_by_second
from streamproc.reading.rows import RowOutcome
from streamproc.reading.rules import CONTACTS, Rules
from streamproc.reading.values.written import DayOrder
from streamproc.settings import Input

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
    """The contacts of some files. Close it, or use `with`, to remove its temporary files."""

    def __init__(self, parts: list[TableResult], scratch: Scratch) -> None:
        self.parts, self._scratch = parts, scratch
        self.contacts = sum(part.contacts.height for part in parts)
        counts = sum((part.counts for part in parts), np.zeros(len(RowOutcome), np.int64)).tolist()
        rejected = {
            f.reason: counts[f] for f in RowOutcome if f > RowOutcome.FILTERED and counts[f]
        }
        self.tally = Tally(
            sum(counts), counts[RowOutcome.USED], counts[RowOutcome.FILTERED], rejected
        )

    def batches(self) -> Iterator[pl.DataFrame]:
        """The contacts, duplicates included, in no particular order."""
        frames = (frame.drop("line") for part in self.parts for frame in part.contacts)
        return regrouped(frames, _BATCH_ROWS)

    def in_time_order(self, rows: int) -> Iterator[pl.DataFrame]:
        """The contacts from first to last, `rows` at a time."""
        if self.contacts > SORTED_IN_MEMORY:
            return regrouped(sorted_by_second(self.batches(), CONTACTS, self._scratch), rows)
        return pl.concat([CONTACTS.to_frame(), *self.batches()]).sort("second").iter_slices(rows)

    def why_empty(self) -> str | None:
        """Sentences that say why the log gave no contact. None if it gave some."""
        if self.contacts:
            return None
        tally = self.tally
        if not tally.rows:
            return "The log has no rows."
        lines = [f"None of the {tally.rows:,} rows gave a contact."]
        if tally.filtered:
            lines.append(f"  {tally.filtered:,} filtered by an option.")
        for reason, count in tally.rejected.items():
            lines.append(f"  {count:,} rejected as {reason}: {RowOutcome[reason.upper()].detail}")
        return "\n".join(lines)

    def write_rejects(self, path: Path | str) -> None:
        """Write the file, line and reason of each rejected row as CSV."""
        reasons = pl.Series([outcome.reason for outcome in RowOutcome])
        with Path(path).open("wb") as file:
            file.write(b"file,line,reason\n")
            for part in self.parts:
                name = pl.lit(part.table.name.encode(errors="replace").decode())
                for rejects in regrouped(iter(part.rejects), _BATCH_ROWS):
                    rejects.select(
                        file=spreadsheet_safe(name),
                        line="line",
                        reason=reasons.gather(rejects["outcome"]),
                    ).sort("line").write_csv(file, include_header=False)

    def close(self) -> None:
        self._scratch.close()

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
) -> Log:
    """Read a path, several paths, folders, "-" for standard input, or a Polars or pandas frame.

    `progress` is called with the number of rows just read.

    >>> frame = pl.DataFrame({"From": ["bo", "bo"], "To": ["ann", "bo"], "Time": 1704708000})
    >>> with read_log(frame, Input(), "UTC") as log:
    ...     next(log.batches()).rows(), log.tally.rejected
    ([('ann', 'bo', 1704708000)], {'self': 1})
    """
    now = time.time() if now is None else now
    rules, scratch = Rules(options, timezone), Scratch()
    try:
        parts = []
        for table in open_tables(sources, options, scratch):
            parts.append(TableResult(table, scratch, DayOrder(learns=True)))
            parts[-1].read(rules, now, progress)
        for index, day_first in _misread(parts).items():
            parts[index].discard()
            parts[index] = TableResult(parts[index].table, scratch, DayOrder(day_first))
            parts[index].read(rules, now, None)
        for part in parts:
            part.check(encoding_given=options.encoding is not None)
            part.reject_strays(rules)
    except BaseException:
        scratch.close()
        raise
    return Log(parts, scratch)


def _misread(parts: list[TableResult]) -> dict[int, bool]:
    """The parts that were read before their order of day and month was known, with that order.

    A file that does not show its order, such as one day's, takes the one that all others show.
    """
    own = [part.own_order() for part in parts]
    shown = {order for order in own if order is not None}
    shared = shown.pop() if len(shown) == 1 else None
    orders = [shared if order is None else order for order in own]
    return {
        index: order
        for index, (part, order) in enumerate(zip(parts, orders, strict=True))
        if order is not None and (part.order.guessed or part.order.day_first not in (None, order))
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
